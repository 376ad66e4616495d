"""The method of combining/method.py in plain Python, one row at a time, for one group with integer times."""

import math
from collections import defaultdict
from statistics import fmean, median
from types import SimpleNamespace

import numpy as np

from tests.forecasts.slow_feed_levels import SlowLevels
from tests.forecasts.slow_intervals import SlowIntervals
from tests.forecasts.slow_sums import Memories, pinball
from tests.learners.slow_feeds import SlowFeeds
from tests.learners.slow_learners import MlPoly, blend, shares


def clip(value):
    return max(-10, min(10, value))


def weighted_median(values, weights):
    tied = {value: fmean(weights[name] for name in values if values[name] == value) for value in values.values()}
    rising = sorted(values.values())
    masses = np.array([tied[value] for value in rising])
    return float(np.interp(0.5, masses.cumsum() - masses / 2, rising))


class Slow:
    def __init__(self, experts, loss, prior, levels):
        self.experts, self.loss, self.prior, self.members = experts, loss, prior, range(7 if loss == "pinball" else 9)
        self.sizes, self.reach, self.updates, self.learners = defaultdict(list), defaultdict(float), 0, {}
        self.regressions, self.largest, self.started_again = defaultdict(list), defaultdict(dict), set()
        self.faded, self.intervals = Memories(), SlowIntervals(experts, levels)

    def poly(self, *scope):
        return self.learners.setdefault(scope, MlPoly(self.members if scope[0] == "top" else self.experts))

    def favoured(self, scope, names, otherwise):
        learner = self.poly("poly", scope)
        return learner.weights(names) if any(learner.regrets[name] > 0 for name in names) else otherwise

    def unit(self, series):
        return math.sqrt(fmean(size**2 for size in self.sizes[series])) if self.sizes[series] else 0

    def loss_of(self, row, error):
        return (
            error**2 if self.loss == "square" else abs(error) if self.loss == "absolute" else pinball(error, row.level)
        )

    def slope(self, row, error):
        return (
            2 * error
            if self.loss == "square"
            else np.sign(error)
            if self.loss == "absolute"
            else (error > 0) - row.level
        )

    def memories(self, row):
        scopes = ((0.02, row.cell), (0.3, row.cell), (0.3, row.scope), (1, row.scope))
        return [self.faded[forget, "bias", scope] for forget, scope in scopes]

    def believed(self, row):
        reference_scale = max(self.unit(row.scope), row.spread)
        losses = {name: self.faded[0.02, "leader"].sums[name] for name in row.forecasts}
        fences = {name: 100 if min(losses.values()) == x < max(losses.values()) else 10 for name, x in losses.items()}
        return {
            name: value
            for name, value in row.forecasts.items()
            if not reference_scale
            or abs(value - row.median) <= max(fences[name] * reference_scale, 2 * self.reach[row.scope, name])
        }

    def blends(self, row):
        def tilted(weights):
            return shares(
                {name: w * self.prior.get(name, 1) ** (10 / (10 + self.updates)) for name, w in weights.items()}
            )

        names, in_series = row.kept, self.faded[0.02, "loss", row.scope]
        cautious = [tilted(dict.fromkeys(names, 1)), tilted(self.faded[0.1, "loss"].weights(names, 3))]
        others = [self.faded[0.02, "loss"].weights(names, 3 if self.loss == "pinball" else 20)]
        if self.loss != "pinball":
            others.append(self.favoured("group", names, others[-1]))
        others.append(in_series.weights(names, 3) if in_series.count else others[-1])
        for scope in (row.scope, row.cell):
            others.append(self.favoured(scope, names, others[-1]))
        found = [value for each in cautious for value in (blend(each, names), weighted_median(names, each))]
        return found + [blend(tilted(each), names) for each in others[self.loss == "pinball" :]]

    def screen(self, rows):
        """The rows of one cutoff."""
        for row in rows:
            row.forecasts = {x: value for x, value in row.forecasts.items() if x not in row.feed.aside}
            row.scope = (row.series, "again" if row.series in self.started_again else "first")
            row.cell = (row.scope, row.lead)
            row.median = median(row.forecasts.values())
            row.spread = median(abs(value - row.median) for value in row.forecasts.values())
            row.kept = self.believed(row)
        aside = {name: [name not in row.kept for row in rows if name in row.forecasts] for name in self.experts}
        failed = {name for name, each in aside.items() if sum(each) >= 20 and fmean(each) > 0.25}
        for row in rows:
            row.kept = {name: value for name, value in row.kept.items() if name not in failed} or row.kept

    def issue(self, row):
        row.blends = dict(enumerate(self.blends(row)))
        top = self.poly("top", row.level).weights(self.members)
        row.blend = row.forecast = blend(top, row.blends)
        row.blend_disagreement = math.sqrt(
            blend(top, {member: (x - row.blend) ** 2 for member, x in row.blends.items()})
        )
        row.features = np.array([each.sums[0] / (each.count + 1) for each in self.memories(row)])
        if self.loss == "square" and (past := self.regressions[row.lead]):
            times, features, residuals = map(np.array, zip(*past, strict=True))
            ridge = 30 * (residuals @ residuals) / len(set(times))
            row.forecast += row.features @ np.linalg.solve(
                features.T @ features + ridge * np.eye(4), features.T @ residuals
            )
        if row.quantiles:
            self.intervals.issue(row, self.unit(row.scope))

    def learn(self, rows):
        pending = defaultdict(lambda: defaultdict(float))
        for row in rows:
            size = median(abs(value - row.outcome) for value in row.forecasts.values() if value != row.outcome)
            self.largest[row.series][row.time] = max(size, self.largest[row.series].get(row.time, 0))
            limit = 10 * (self.unit(row.scope) or row.spread) or math.inf
            self.sizes[row.scope].append(min(size, limit))
            unit, damping = self.unit(row.scope), min(1, limit / size)

            def measured(value, row=row, factor=damping / unit):
                return clip((value - row.outcome) * factor)

            for name, value in row.feed.forecasts.items():
                if abs(value - row.outcome) < abs(row.median - row.outcome) / 2:
                    self.reach[row.scope, name] = max(self.reach[row.scope, name], abs(value - row.median))
            for judged, keys in (
                (row.forecasts, [(0.02, "leader")]),
                (row.kept, [(0.1, "loss"), (0.02, "loss"), (0.02, "loss", row.scope)]),
            ):
                losses = {name: self.loss_of(row, measured(value)) for name, value in judged.items()}
                for key in keys:
                    self.faded[key].add(row.time, dict.fromkeys(self.experts, fmean(losses.values())) | losses)
            polys = {self.poly("poly", scope): row.kept for scope in ("group", row.scope, row.cell)}
            for learner, values in (polys | {self.poly("top", row.level): row.blends}).items():
                errors = {name: measured(value) for name, value in values.items()}
                mixed = blend(learner.weights(errors), errors)
                for name, error in errors.items():
                    pending[learner][name] += self.slope(row, mixed) * (mixed - error) * (abs(mixed - error) > 1e-9)
            for memory in self.memories(row):
                memory.add(row.time, {0: -measured(row.blend) * unit})
            self.regressions[row.lead].append((row.time, row.features / unit, -measured(row.blend)))
            if row.quantiles:
                self.intervals.learn(row, measured, unit, damping)
        for learner, regrets in pending.items():
            learner.update(regrets)
        for series, by_time in self.largest.items():
            sizes = list(by_time.values())
            if len(sizes) <= 13 and 30 * max(sizes[-3:]) < sizes[0]:
                self.started_again.add(series)
        self.updates += 1


def combine(request):
    """The rows, each with its `forecast` and `quantiles`. There is no range, and no sorting of levels."""
    count, loss = (
        len(request["outcomes"]),
        request.get("loss", {"type": "pinball" if "levels" in request else "square"}),
    )
    rows = [
        SimpleNamespace(
            forecasts={name: column[row] for name, column in request["forecasts"].items() if column[row] is not None},
            outcome=request["outcomes"][row],
            series=request["series"][row],
            time=request["times"][row],
            cutoff=request["cutoffs"][row],
            level=request.get("levels", [loss.get("quantile")] * count)[row],
            forecast=None,
            quantiles=[None] * len(request.get("quantiles", ())),
        )
        for row in range(count)
    ]
    for row in rows:
        row.lead = len(
            {o.time for o in rows if (o.series, o.cutoff) == (row.series, row.cutoff) and o.time <= row.time}
        )
    slow = Slow(list(request["forecasts"]), loss["type"], request.get("prior", {}), request.get("quantiles", []))
    times, learned = sorted({row.time for row in rows}), 0
    ordered = sorted((row for row in rows if row.forecasts), key=lambda row: (row.cutoff, row.level or 0))
    levels = SlowLevels()
    feeds = defaultdict(lambda: SlowFeeds(is_live=False, are_quantiles=loss["type"] == "pinball"))
    earlier = {}
    for cutoff in sorted({row.cutoff for row in rows}):
        while learned < sum(time <= cutoff for time in times) - request.get("delay", 0):
            if update := [each for each in ordered if each.time == times[learned] and each.outcome is not None]:
                slow.learn(update)
                for row in update:
                    levels.learn(row.feed)
                    feeds[row.series].learn(row.feed)
            learned += 1
        now = defaultdict(list)
        for row in sorted((row for row in rows if row.cutoff == cutoff), key=lambda row: (row.time, row.level or 0)):
            row.feed = SimpleNamespace(**vars(row))
            now[row.series].append(row.feed)
        levels.judge([row for own in now.values() for row in own], times[:learned])
        for series, own in now.items():
            feeds[series].remember(*feeds[series].judge(own, earlier.get(series, [])))
        earlier |= now
        slow.screen(batch := [row for row in ordered if row.cutoff == cutoff])
        for row in batch:
            slow.issue(row)
    return rows

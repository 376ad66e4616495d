"""The method of docs/combining.md in plain Python, one row at a time, for one group with integer times."""

import math
from collections import defaultdict
from statistics import fmean, median
from types import SimpleNamespace

import numpy as np
from scipy.stats import t as student

from tests.learners.slow_learners import MlPoly, blend, shares

EDGES = np.sinh(np.linspace(-6, 6, 241))
JUDGED = [0.025, 0.1, 0.9, 0.975]


def clip(value):
    return max(-10, min(10, value))


def pinball(error, level):
    return error * ((error > 0) - level)


def weighted_median(values, weights):
    tied = {value: fmean(weights[name] for name in values if values[name] == value) for value in values.values()}
    rising = sorted(values.values())
    masses = np.array([tied[value] for value in rising])
    return float(np.interp(0.5, masses.cumsum() - masses / 2, rising))


class Faded:
    """Sums that fade once in each lesson that adds to them."""

    def __init__(self, forget):
        self.keep, self.sums, self.count, self.time = 1 - forget, defaultdict(float), 0, None

    def add(self, time, values):
        fade, self.time = self.keep if time != self.time else 1, time
        self.count = self.count * fade + 1
        for name in {*values, *self.sums}:
            self.sums[name] = self.sums[name] * fade + values.get(name, 0)

    def weights(self, names, power):
        cushion = min(self.sums[name] for name in names) / max(self.count, 1)
        if not cushion:
            return shares({name: self.sums[name] == 0 for name in names})
        return shares({name: (self.sums[name] + cushion) ** -power for name in names})


class Slow:
    def __init__(self, experts, loss, prior, levels):
        self.experts, self.loss, self.prior, self.levels = experts, loss, prior, levels
        self.sizes, self.reach, self.lessons, self.learners = defaultdict(list), defaultdict(float), 0, {}
        self.regressions = defaultdict(list)

    def faded(self, forget, *scope):
        return self.learners.setdefault((forget, *scope), Faded(forget))

    def poly(self, *scope):
        return self.learners.setdefault(scope, MlPoly(range(7) if scope[0] == "top" else self.experts))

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
        return [
            self.faded(forget, "bias", scope)
            for forget, scope in ((0.02, row.cell), (0.3, row.cell), (0.3, row.series), (1, row.series))
        ]

    def issue(self, row):
        row.median = median(row.forecasts.values())
        row.spread = median(abs(value - row.median) for value in row.forecasts.values())
        yardstick = max(self.unit(row.series), row.spread)
        row.kept = {
            name: value
            for name, value in row.forecasts.items()
            if not yardstick or abs(value - row.median) <= max(10 * yardstick, 2 * self.reach[row.series, name])
        }
        equal, pooled, *others = (
            shares({name: w * self.prior.get(name, 1) ** (10 / (10 + self.lessons)) for name, w in weights.items()})
            for weights in (
                dict.fromkeys(row.kept, 1),
                self.faded(0.1, "loss").weights(row.kept, 3),
                self.faded(0.02, "loss", row.series).weights(row.kept, 3),
                self.poly("poly", row.series).weights(row.kept),
                self.poly("poly", row.cell).weights(row.kept),
            )
        )
        blends = [
            how(each)
            for each in (equal, pooled)
            for how in (lambda w: blend(w, row.kept), lambda w: weighted_median(row.kept, w))
        ]
        row.blends = dict(enumerate(blends + [blend(each, row.kept) for each in others]))
        row.blend = row.forecast = blend(self.poly("top", row.level).weights(range(7)), row.blends)
        row.features = np.array([each.sums[0] / (each.count + 1) for each in self.memories(row)])
        if self.loss == "square" and (past := self.regressions[row.lead]):
            times, features, residuals = map(np.array, zip(*past, strict=True))
            ridge = 30 * (residuals @ residuals) / len(set(times))
            row.forecast += row.features @ np.linalg.solve(
                features.T @ features + ridge * np.eye(4), features.T @ residuals
            )
        self.issue_quantiles(row)

    def learn(self, rows):
        pending = defaultdict(lambda: defaultdict(float))
        for row in rows:
            size = median(abs(value - row.outcome) for value in row.forecasts.values() if value != row.outcome)
            limit = 10 * (self.unit(row.series) or row.spread) or math.inf
            self.sizes[row.series].append(min(size, limit))
            unit = self.unit(row.series)

            factor = min(1, limit / size) / unit

            def measured(value, row=row, factor=factor):
                return clip((value - row.outcome) * factor)

            for name, value in row.forecasts.items():
                if abs(value - row.outcome) < abs(row.median - row.outcome) / 2:
                    self.reach[row.series, name] = max(self.reach[row.series, name], abs(value - row.median))
            errors = {name: measured(value) for name, value in row.kept.items()}
            losses = {name: self.loss_of(row, error) for name, error in errors.items()}
            for learner in (self.faded(0.1, "loss"), self.faded(0.02, "loss", row.series)):
                learner.add(row.time, dict.fromkeys(self.experts, fmean(losses.values())) | losses)
            of_blends = {member: measured(value) for member, value in row.blends.items()}
            for learner, each in (
                (self.poly("poly", row.series), errors),
                (self.poly("poly", row.cell), errors),
                (self.poly("top", row.level), of_blends),
            ):
                mixed = blend(learner.weights(each), each)
                for name, error in each.items():
                    pending[learner][name] += self.slope(row, mixed) * (mixed - error) * (abs(mixed - error) > 1e-9)
            for memory in self.memories(row):
                memory.add(row.time, {0: -measured(row.blend) * unit})
            self.regressions[row.lead].append((row.time, row.features / unit, -measured(row.blend)))
            self.learn_quantiles(row, -measured(row.forecast) * unit, unit)
        for learner, regrets in pending.items():
            learner.update(regrets)
        self.lessons += 1

    def usual(self, row, what, forget):
        cell, series = (self.faded(forget, "usual", scope) for scope in (row.cell, row.series))
        return (cell.sums[what] + 10 * series.sums[what] / series.count) / (cell.count + 10)

    def issue_quantiles(self, row):
        row.disagreement = median(abs(value - row.forecast) for value in row.kept.values())
        row.errors_known, row.scales = self.faded(0, "usual", row.cell).count, []
        row.quantiles = [None] * len(self.levels)
        if not self.faded(0, "usual", row.series).count:
            return
        widening = 0.3 + 0.7 * min(10, row.disagreement / self.usual(row, "spread", 0.05))
        row.scales = [
            self.usual(row, "error", 0),
            self.usual(row, "error", 0.2),
            self.usual(row, "error", 0.05) * widening,
        ]
        row.candidates = {}
        for place, scale in enumerate(row.scales):
            seen = self.faded(0.005, "shape", place, row.lead).sums
            mass = np.append(
                0, (50 * np.diff(student.cdf(EDGES, 5)) + [seen.get(bin, 0) for bin in range(240)]).cumsum()
            )
            levels = np.array(JUDGED + self.levels)
            skewed, mirrored = (np.interp(each * mass[-1], mass, EDGES) for each in (levels, 1 - levels))
            row.candidates |= {(place, "skewed"): scale * skewed, (place, "even"): scale * (skewed - mirrored) / 2}
        mixed = blend(self.faded(0, "candidates").weights(row.candidates, 10), row.candidates)
        row.quantiles = (row.forecast + mixed[len(JUDGED) :]).tolist()

    def learn_quantiles(self, row, error, unit):
        for forget in (0, 0.2, 0.05):
            for scope in (row.cell, row.series):
                self.faded(forget, "usual", scope).add(row.time, {"error": abs(error), "spread": row.disagreement})
        for place, scale in enumerate(row.scales if row.errors_known > 4 else ()):
            at = np.interp(math.asinh(error / scale), np.linspace(-5.975, 5.975, 240), range(240))
            self.faded(0.005, "shape", place, row.lead).add(row.time, {int(at): 1 - at % 1, int(at) + 1: at % 1})
        if row.scales:
            losses = {key: pinball(each[:4] - error, np.array(JUDGED)).sum() for key, each in row.candidates.items()}
            self.faded(0, "candidates").add(row.time, {key: min(30, loss / unit) for key, loss in losses.items()})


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
        row.cell = (row.series, row.lead)
    slow = Slow(list(request["forecasts"]), loss["type"], request.get("prior", {}), request.get("quantiles", []))
    times, learned = sorted({row.time for row in rows}), 0
    ordered = sorted((row for row in rows if row.forecasts), key=lambda row: (row.cutoff, row.level or 0))
    for row in ordered:
        while learned < sum(time <= row.cutoff for time in times) - request.get("delay", 0):
            if lesson := [each for each in ordered if each.time == times[learned] and each.outcome is not None]:
                slow.learn(lesson)
            learned += 1
        slow.issue(row)
    return rows

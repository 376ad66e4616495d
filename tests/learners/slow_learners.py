"""The adaptive learners in plain Python, one expert at a time, from their formulas."""

import math
from types import SimpleNamespace

from tests.learners.slow_feeds import SlowFeeds

SLOPES = {
    "square": lambda blend, outcome: 2 * (blend - outcome),
    "absolute": lambda blend, outcome: math.copysign(1, blend - outcome),
    "percentage": lambda blend, outcome: math.copysign(1 / outcome, blend - outcome),
    "log": lambda blend, outcome: (1 - outcome) / (1 - blend) - outcome / blend,
    "pinball": lambda blend, outcome: (outcome < blend) - 0.8,
}
LOSSES = {
    "square": lambda forecast, outcome: (forecast - outcome) ** 2,
    "absolute": lambda forecast, outcome: abs(forecast - outcome),
    "percentage": lambda forecast, outcome: abs(forecast - outcome) / abs(outcome),
    "log": lambda forecast, outcome: -outcome * math.log(forecast) - (1 - outcome) * math.log(1 - forecast),
    "pinball": lambda forecast, outcome: (forecast - outcome) * ((outcome < forecast) - 0.8),
}


def shares(scores):
    total = sum(scores.values())
    return {name: score / total if total else 1 / len(scores) for name, score in scores.items()}


def blend(weights, values):
    return sum(weights[name] * value for name, value in values.items())


class Average:
    def weights(self, present):
        return shares(dict.fromkeys(present, 1))

    def issue(self, values):
        """What must be kept of a round until it is learned."""

    def learn(self, values, slope, issued=None, limit=math.inf):
        """`slope` takes the blend, and gives the factor that turns values into losses."""
        weights = self.weights(values)
        losses = {name: slope(blend(weights, values)) * value for name, value in values.items()}
        regrets = {name: blend(weights, losses) - loss for name, loss in losses.items()}
        noise = 1e-12 * max(map(abs, losses.values()))
        scale = min(1, limit / (max(map(abs, regrets.values())) or 1))
        self.update({name: regret * scale for name, regret in regrets.items() if abs(regret) > noise})

    def update(self, regrets):
        pass


class MlPoly(Average):
    def __init__(self, names, forget=0):
        self.keep, self.largest = 1 - forget, 0
        self.regrets, self.squares = dict.fromkeys(names, 0), dict.fromkeys(names, 0)

    def weights(self, present):
        return shares({n: self.regrets[n] > 0 and self.regrets[n] / (self.largest + self.squares[n]) for n in present})

    def update(self, regrets):
        for name in self.regrets:
            self.regrets[name] = self.keep * self.regrets[name] + regrets.get(name, 0)
            self.squares[name] = self.keep * self.squares[name] + regrets.get(name, 0) ** 2
        self.largest = max([self.keep * self.largest, *(regret**2 for regret in regrets.values())])

    def shrink(self, most):
        factor = min(1, most / max(*map(abs, self.regrets.values()), *map(math.sqrt, self.squares.values())))
        self.regrets = {name: regret * factor for name, regret in self.regrets.items()}
        self.squares = {name: square * factor**2 for name, square in self.squares.items()}
        self.largest *= factor**2


class AdaHedge(Average):
    def __init__(self, names, forget=0):
        self.keep, self.gap, self.regrets = 1 - forget, 0, dict.fromkeys(names, 0)

    def scores(self, names):
        lead = max(self.regrets[name] for name in names)
        if not self.gap:
            return {name: self.regrets[name] == lead for name in names}
        return {name: len(self.regrets) ** ((self.regrets[name] - lead) / self.gap) for name in names}

    def weights(self, present):
        return shares(self.scores(present))

    def potential(self):
        spread = math.log(sum(self.scores(self.regrets).values()), len(self.regrets))
        return max(self.regrets.values()) + self.gap * spread

    def update(self, regrets):
        self.regrets = {name: self.keep * regret for name, regret in self.regrets.items()}
        self.gap *= self.keep
        before = self.potential()
        self.regrets = {name: regret + regrets.get(name, 0) for name, regret in self.regrets.items()}
        self.gap += max(0, self.potential() - before)


class Auto:
    def __init__(self, names):
        self.names, self.round = names, 1
        self.restart()

    def restart(self):
        polys, hedges = (MlPoly(self.names, f) for f in (0, 0.01, 0.1)), (AdaHedge(self.names, f) for f in (0, 0.1))
        self.ensemble = dict(enumerate([*polys, *hedges, Average()]))
        self.top = MlPoly(self.ensemble)

    def weights(self, present):
        top = self.top.weights(self.ensemble)
        members = {key: member.weights(present) for key, member in self.ensemble.items()}
        return {name: blend(top, {key: weights[name] for key, weights in members.items()}) for name in present}

    def issue(self, values):
        return {key: blend(member.weights(values), values) for key, member in self.ensemble.items()}

    def learn(self, values, slope, issued=None):
        issued = issued or self.issue(values)
        first, ends = self.ensemble[0], (min(values.values()), max(values.values()))
        possible = (ends[1] - ends[0]) * max(abs(slope(end)) for end in ends)
        if self.round == 11:
            usual = max(max(first.squares.values()) - first.largest, possible**2)
            if first.largest > 1000 * usual:
                self.restart()
                self.ensemble[0].largest = usual
        for learner in (self.top, self.ensemble[1]):
            if possible and learner.largest > 1000 * max(self.ensemble[2].largest, possible**2):
                learner.shrink(possible)
        limit = 10 * math.sqrt(self.ensemble[0].largest) if self.round > 10 and self.ensemble[0].largest else math.inf
        self.top.learn(issued, slope, limit=limit)
        for member in self.ensemble.values():
            member.learn(values, slope, limit=limit)
        self.round += 1


def forecasts_of(learner, rows, outcomes, known):
    """Each row's blend under square loss, when row k is issued with the first `known(k)` rows learned."""
    issued, blends, learned = [], [], 0
    feeds, last = SlowFeeds(is_live=True), SimpleNamespace(forecasts={})

    def watched(row):
        seen = SimpleNamespace(forecasts=rows[row], widespread={}, time=row, outcome=outcomes[row])
        found = feeds.judge([seen], [last])
        return seen, found, {x: v for x, v in rows[row].items() if x not in seen.aside or not isinstance(learner, Auto)}

    for row in range(len(rows)):
        for late in range(learned, known(row)):
            seen, found, values = watched(late)
            learner.learn(values, lambda blend, y=outcomes[late]: 2 * (blend - y), issued[late])
            feeds.remember(*found)
            feeds.learn(seen)
            last.forecasts = last.forecasts | rows[late]
        learned, values = known(row), watched(row)[2]
        issued.append(learner.issue(values))
        blends.append(blend(learner.weights(values), values))
    return blends


def build(names, algorithm, **parameters):
    return {"auto": Auto, "ml_poly": MlPoly, "adahedge": AdaHedge}[algorithm](names, **parameters)

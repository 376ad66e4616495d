"""How the time and memory of one request grow, in-process."""

import itertools
from functools import partial

import numpy as np

import horizonless
from horizonless.core.routes.point import POINT
from horizonless.core.routes.weights import WEIGHTS
from horizonless.learners.routes.replay import REPLAY
from tests.benchmarks.measuring import interleaved, peak_bytes, seconds
from tests.support import SCALE_FREE, forecast_data

# The machine's speed drifts within a second, so quick work takes many short turns.
FEWEST_TURNS, SHORTEST_TURN, ALL_TURNS = 7, 0.02, 1.2
# The smaller size of each pair. The larger is ten times it, and still fits the processor's cache: a ratio across that
# edge shows the machine, and not the method.
SIZES = dict.fromkeys(["exp_weights", "first_order", "ball"], 2000) | {"anytime": 200, "scale_free": 1000}
SIZES |= dict.fromkeys(["minimax", "near_minimax", "fpl"], 20)
LEARNERS = ("auto", "ml_poly", "adahedge")


def decision(algorithm, actions, round):
    """A function that answers one request, with another round and other losses each time."""
    random, bodies = np.random.default_rng(0), []
    for offset in range(20):
        losses = random.multinomial(round + offset - 1, np.full(actions, 1 / actions)).astype(float)
        field = (
            {"cumulative_gradient": losses - losses.mean()} if algorithm == "ball" else {"cumulative_losses": losses}
        )
        bodies.append(
            {"strategy": {"algorithm": algorithm}, "round": round + offset} | {k: v.tolist() for k, v in field.items()}
        )
        if algorithm == "scale_free":
            bodies[-1]["own_loss"] = float(losses.mean())
    turns, operation = itertools.cycle(bodies), POINT if algorithm == "ball" else WEIGHTS
    return lambda: operation.answer(next(turns), max_seconds=60)


def stepping(algorithm, round):
    random = np.random.default_rng(0)
    state = horizonless.step(strategy={"algorithm": algorithm}, observations=[{"losses": random.random(10)}])["state"]
    return lambda: horizonless.step(state=state | {"round": round}, observations=[{"losses": random.random(10)}])


def timed(turns=FEWEST_TURNS, /, **works):
    """Each side runs for as long as the slowest needs, so that noise falls on both alike."""
    span = max(SHORTEST_TURN, *map(seconds, works.values()))
    measures = {name: partial(seconds, work, span) for name, work in works.items()}
    return interleaved(measures, max(turns, round(ALL_TURNS / span))).values()


def peaks(**works):
    return [[peak_bytes(work)] for work in works.values()]


def playouts(losses, round, random, draws=100_000, d=2.35):
    """The paper's method, vectorised, and spared the exact distribution of T that `estimate` has to draw from."""
    later = np.minimum(round * random.pareto(d - 1, draws), 1e15).astype(np.int64)
    totals = losses + random.multinomial(later, np.full(len(losses), 1 / len(losses)))
    least = totals == totals.min(axis=1, keepdims=True)
    alone = least[least.sum(axis=1) == 1].sum(axis=0) / draws
    return alone + (1 - alone.sum()) / len(losses)


def measure_decisions(table):
    random = np.random.default_rng(0)
    losses = random.multinomial(10**6 - 1, [0.1] * 10)
    times = timed(exact=decision("minimax", 10, 10**6), sampled=lambda: playouts(losses, 10**6, random))
    table.ratio("Exact `minimax`, 10 actions, round 10^6, against 100,000 playouts", *times, "ms", at_most=0.15)

    late_and_early = {
        name: [decision(name, 2 if name == "anytime_two" else 10, round) for round in (10**9, 1000)]
        for name in (*SIZES, "anytime_two")
    } | {name: [stepping(name, round) for round in (10**9, 1000)] for name in LEARNERS}
    times = {name: timed(late=late, early=early) for name, (late, early) in late_and_early.items()}
    table.ratios("Round 10^9 against 1,000", times, "ms", at_most=1.5)

    works = {
        name: {"large": decision(name, 10 * size, 10**6), "small": decision(name, size, 10**6)}
        for name, size in SIZES.items()
    } | {
        name: {str(experts): replaying(name, random.random((100, experts + 1))) for experts in (1000, 100)}
        for name in LEARNERS
    }
    quadratic = works.pop("fpl")
    for kind, measure, unit in (("Time", timed, "ms"), ("Memory", peaks, "MB")):
        pairs = {name: measure(**each) for name, each in works.items()}
        table.ratios(f"{kind} with ten times the actions", pairs, unit, at_most=11)
    compare_sizes(table, "`fpl`, 200 actions against 20", quadratic, None)
    game = {"cumulative_losses": list(range(10)), "round": 1000}
    works = {
        str(d): partial(horizonless.weights, strategy={"algorithm": "exp_weights", "delay": d}, **game)
        for d in (100, 0)
    }
    table.ratio("`exp_weights`, 10 actions: a delay of 100 against none", *timed(**works), "ms", at_most=1.05)


def measure_bandits_and_arrays(table):
    random = np.random.default_rng(0)
    pulls, rewards = np.array([[120, 95, 0, 400, 12], [31, 33, 0, 130, 2]])
    arms = [{"pulls": count, "reward": won} for count, won in zip(pulls.tolist(), rewards.tolist(), strict=True)]
    times = timed(
        exact=lambda: horizonless.bandit(strategy={"algorithm": "thompson"}, arms=arms),
        sampled=lambda: np.bincount(random.beta(1 + rewards, 1 + pulls - rewards, (100_000, 5)).argmax(axis=1)),
    )
    table.ratio("Exact `thompson`, 5 arms, against 100,000 sampled draws", *times, "ms", at_most=0.25)

    def asking(algorithm, arms):
        return lambda: horizonless.bandit(strategy={"algorithm": algorithm}, arms=arms)

    def by_period(periods):
        pulls = random.multinomial(600, 0.5 ** np.arange(1, 11) + 2**-10 / 10, periods).T
        rewards = random.binomial(pulls, np.linspace(0.6, 0.5, 10)[:, None])
        return [{"pulls": n, "reward": r, "squares": r} for n, r in zip(pulls.tolist(), rewards.tolist(), strict=True)]

    arms = by_period(336)
    totals = [{name: sum(arm[name]) for name in ("pulls", "reward")} for arm in arms]
    times = timed(tracking=asking("tracking", arms), thompson=asking("thompson", totals))
    table.ratio("`tracking`, 10 arms and 336 periods, against `thompson` on their totals", *times, "ms", at_most=3)
    times = timed(long=asking("tracking", by_period(10_000)), short=asking("tracking", by_period(1000)))
    table.ratio("`tracking`, 10,000 periods against 1,000", *times, "ms", at_most=11)

    def by_segment(count):
        return {segment: dict(enumerate(by_period(168))) for segment in range(count)}

    many, few = by_segment(100), by_segment(10)
    together, apart, tenth = timed(
        together=lambda: horizonless.bandit_segments(segments=many),
        apart=lambda: [asking("tracking", each)() for each in many.values()],
        tenth=lambda: horizonless.bandit_segments(segments=few),
    )
    table.ratio("100 segments of 10 arms and 168 periods, against 100 calls", together, apart, "ms", at_most=1)
    table.ratio("The same against 10 segments", together, tenth, "ms", at_most=11)

    def with_own_arms(count):
        arms = [{"pulls": [9, 9], "reward": [3, clicks]} for clicks in range(5)]
        segments = {name: {f"{name}-{place}": arm for place, arm in enumerate(arms)} for name in range(count)}
        return lambda: horizonless.bandit_segments(segments=segments)

    times = timed(many=with_own_arms(1000), few=with_own_arms(100))
    table.ratio("1,000 segments, each with five arms of its own, against 100", *times, "ms", at_most=11)

    strategy, losses = {"algorithm": "exp_weights"}, random.binomial(99, 0.5, (10_000, 2)).astype(float)
    for name, rounds in {"one round": np.full(10_000, 100), "many rounds": 100 + np.arange(10_000)}.items():
        games = [
            {"cumulative_losses": row, "round": at} for row, at in zip(losses.tolist(), rounds.tolist(), strict=True)
        ]
        times = timed(
            batch=lambda games=games: horizonless.weights_batch(strategy=strategy, games=games),
            arrays=lambda rounds=rounds: horizonless.decide(strategy, losses, rounds),
        )
        table.ratio(f"A batch of 10,000 games of two in {name}, in-process, against `decide`", *times, "ms", at_least=5)

    losses = random.normal(size=(1000, 10))
    times = timed(
        calls=lambda: [horizonless.decide(SCALE_FREE, game, 1, own_loss=0) for game in losses],
        together=lambda: horizonless.decide(SCALE_FREE, losses, 1, own_loss=0),
    )
    table.ratio(
        "`scale_free`, 10 actions: 1,000 calls of `decide` against one of 1,000 games", *times, "ms", at_least=20
    )


def compare_sizes(table, name, works, at_most):
    table.ratio(f"{name}: time", *timed(**works), "ms", at_most=at_most)
    table.ratio(f"{name}: memory", *peaks(**works), "MB", at_most=at_most)


def bare_ml_poly(forecasts, outcomes):
    """The formula and nothing else: no checks, guards, absences, totals or state."""
    regrets, squares, largest = np.zeros(forecasts.shape[1]), np.zeros(forecasts.shape[1]), 1e-300
    for row, outcome in zip(forecasts, outcomes, strict=True):
        scores = np.maximum(regrets, 0) / (largest + squares)
        total = scores.sum()
        weights = scores / total if total else np.full(len(row), 1 / len(row))
        blend = weights @ row
        regret = 2 * (blend - outcome) * (blend - row)
        regrets += regret
        square = regret * regret
        squares += square
        largest = max(largest, square.max())
    return regrets


def replaying(algorithm, data):
    body = {
        "strategies": [{"algorithm": algorithm}],
        "forecasts": data[:, :-1].tolist(),
        "outcomes": data[:, -1].tolist(),
    }
    return lambda: REPLAY.answer(body, max_seconds=600)


def measure_replays(table, data, name):
    """`data` has a column for each expert, and then the outcomes."""
    forecasts, outcomes = forecast_data(100_000, 6)
    times = timed(
        ours=lambda: horizonless.replay(strategies=[{"algorithm": "auto"}], forecasts=forecasts, outcomes=outcomes),
        bare=lambda: bare_ml_poly(forecasts, outcomes),
    )
    table.ratio("`auto` on arrays of 100,000 rows of 6, against a bare numpy `ml_poly`", *times, "ms", at_most=0.5)
    times = timed(ours=replaying("ml_poly", data), bare=lambda: bare_ml_poly(data[:, :-1], data[:, -1]))
    table.ratio(f"Replay of {name} with `ml_poly`, against a bare numpy loop", *times, "ms", at_most=0.5)
    works = {"large": replaying("ml_poly", data), "small": replaying("ml_poly", data[: len(data) // 10])}
    compare_sizes(table, "The same against a tenth of its rows", works, 11)
    times = timed(3, scale_free=replaying("scale_free", data), ml_poly=replaying("ml_poly", data))
    table.ratio(f"Replay of {name} with `scale_free`, which is not compiled, against `ml_poly`", *times, "ms")

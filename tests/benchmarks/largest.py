"""The largest request of each kind that the default limits accept, found by bisection."""

import json
import re
from functools import cache, partial
from itertools import product

import numpy as np

import horizonless
from horizonless import Refusal
from horizonless.common.validation import validated
from horizonless.server.parts import operations
from horizonless.server.settings import Settings

BY_NAME = {route.name: route for route in operations()}
SETTINGS = Settings()
LATE = 10**9


def limit(route):
    return SETTINGS.max_long_seconds if route.is_long else SETTINGS.max_seconds


def encoded(body):
    return json.dumps(body, separators=(",", ":")).encode()


def estimate(route, body):
    """None if it is refused, for its size, its estimated cost or anything else."""
    if len(encoded(body)) > SETTINGS.max_body_bytes:
        return None
    try:
        (job := route.plan(validated(route.request, body))).check_cost(limit(route))
    except Refusal:
        return None
    return job.seconds


def largest(route, build):
    """The body of the greatest size that is accepted, to within 6%, with that size and its estimated cost."""
    accepted = cache(lambda size: estimate(route, build(size)))
    low, high = 1, 4
    while accepted(high) is not None and high < 10**12:
        low, high = high, 4 * high
    while high > 1.06 * low and high > low + 1:
        middle = max(int((low * high) ** 0.5), low + 1)
        low, high = (middle, high) if accepted(middle) is not None else (low, middle)
    return build(low), low, accepted(low)


def digits(*shape):
    """Numbers of one character, so that a body holds the most of them."""
    return np.random.default_rng(0).integers(0, 2, shape).tolist()


def spread(actions, scale):
    return np.random.default_rng(0).integers(0, scale, actions).tolist()


def names(count):
    return [f"{index:x}" for index in range(count)]


def table(count, first=1, step=1):
    return {"type": "table", "entries": [{"rounds": first + step * index, "weight": 1} for index in range(count)]}


def strategy(algorithm, horizon=None, **more):
    return {"strategy": {"algorithm": algorithm, **({"horizon": horizon} if horizon else {}), **more}}


def uniform(low, high):
    return {"type": "uniform", "low": low, "high": high}


def fixed(rounds):
    return {"type": "fixed", "rounds": rounds}


HORIZONS = {
    "default": None,
    "heaviest tail": {"type": "power_law", "d": 1.501},
    "lightest tail": {"type": "power_law", "d": 20},
    "near end": fixed(20_000),
    "far end": fixed(10**12),
    "geometric": {"type": "geometric", "mean": 1e12},
    "uniform": uniform(1, 3000),
    "table": table(40, 1000, 400),
}


def decision_cases():
    for algorithm in ("exp_weights", "first_order", "fpl", "minimax", "anytime", "near_minimax"):
        for name, horizon in HORIZONS.items():
            chosen, what = strategy(algorithm, horizon), f"{algorithm}, {name}"
            yield (
                "weights",
                f"{what}: actions",
                lambda n, c=chosen: c | {"cumulative_losses": ([1, 2, 9] + [0] * n)[:n], "round": 20},
            )
            for size in (2, 3):
                yield (
                    "weights_batch",
                    f"{what}: games of {size}",
                    lambda n, c=chosen, size=size: (
                        c | {"games": [{"cumulative_losses": [1, 0, 0][:size], "round": 2 + i % 997} for i in range(n)]}
                    ),
                )
            yield (
                "audit",
                f"{what}: rounds of 2",
                lambda n, c=chosen: c | {"actions": 2, "rounds": n, "loss_space": "binary"},
            )
            yield (
                "replay",
                f"{what}: rows",
                lambda n, c=chosen: {"strategies": [c["strategy"]], "losses": [[i % 2, 0, 0] for i in range(n)]},
            )
        late = strategy(algorithm) | {"round": LATE}
        yield (
            "weights",
            f"{algorithm}: spread actions, late",
            lambda n, c=late: c | {"cumulative_losses": spread(n, 900)},
        )
        yield (
            "guarantee",
            f"{algorithm}: table entries",
            lambda n, a=algorithm: strategy(a, table(n, 1, 10**8)) | {"actions": 3, "rounds": 1 + (n - 1) * 10**8},
        )

    longest_table = strategy("near_minimax", table(10_000, 1000, 10**5))
    yield (
        "weights",
        "near_minimax, longest table: actions",
        lambda n: longest_table | {"cumulative_losses": spread(n, 900), "round": 1000},
    )
    yield (
        "weights_batch",
        "near_minimax, longest table: games",
        lambda n: longest_table | {"games": [{"cumulative_losses": [1, 0], "round": 2 + i} for i in range(n)]},
    )
    yield (
        "weights_batch",
        "anytime: games of every size",
        lambda n: (
            strategy("anytime") | {"games": [{"cumulative_losses": spread(i + 1, 3), "round": 9} for i in range(n)]}
        ),
    )
    yield (
        "weights",
        "exp_weights: underflowing actions",
        lambda n: strategy("exp_weights", b=1e3) | {"cumulative_losses": spread(n, 99), "round": 100},
    )
    yield (
        "weights",
        "exp_weights: names",
        lambda n: (
            strategy("exp_weights", fixed(9)) | {"cumulative_losses": dict.fromkeys(names(n), 0), "round": 2, "seed": 1}
        ),
    )
    for actions in (2, 3, 20):
        for low in (1, 10**6):
            yield (
                "weights",
                f"minimax of {actions}: uniform from {low}",
                lambda n, a=actions, low=low: (
                    strategy("minimax", uniform(low, low + n)) | {"cumulative_losses": [0] * a, "round": 1}
                ),
            )
    for algorithm in ("minimax", "fpl"):
        yield (
            "weights",
            f"{algorithm}: draws",
            lambda n, a=algorithm: strategy(a) | {"cumulative_losses": [0] * 3, "round": 100, "estimate": {"draws": n}},
        )
        yield (
            "weights",
            f"{algorithm}: estimated actions",
            lambda n, a=algorithm: (
                strategy(a) | {"cumulative_losses": [0] * n, "round": LATE, "estimate": {"draws": 100}}
            ),
        )
    yield (
        "weights_batch",
        "games of every size",
        lambda n: (
            strategy("exp_weights") | {"games": [{"cumulative_losses": [0] * (i + 1), "round": 1} for i in range(n)]}
        ),
    )
    yield (
        "weights_batch",
        "anytime_two: seeded games",
        lambda n: strategy("anytime_two") | {"games": [{"cumulative_losses": [0, 1], "round": 9, "seed": 1}] * n},
    )
    yield "point", "dimensions", lambda n: strategy("ball") | {"cumulative_gradient": digits(n), "round": LATE}
    for algorithm in ("exp_weights", "minimax", "ball"):
        for name, horizon in {
            "default": None,
            "uniform": uniform(1, 10**12),
            "geometric": HORIZONS["geometric"],
        }.items():
            yield (
                "guarantee",
                f"{algorithm}, {name}: rounds",
                lambda n, a=algorithm, h=horizon: strategy(a, h) | {"actions": 3, "rounds": n},
            )


def scale_free_cases():
    chosen = strategy("scale_free")

    def game(actions, **more):
        return {"cumulative_losses": spread(actions, 9), "own_loss": 4, "round": 1, **more}

    def with_everything(actions):
        named = dict(zip(names(actions), spread(actions, 9), strict=True))
        prior = {name: 1 + loss for name, loss in named.items()}
        trailing = [name for name, loss in named.items() if loss > 4] or ["0"]
        return game(actions, cumulative_losses=named, prior=prior, available=trailing, seed=1, sticky=True)

    def with_absences(actions, count):
        return game(actions, cumulative_losses=[0] + [9] * (actions - 1), available=list(range(1, count + 1)))

    yield "weights", "scale_free: actions", lambda n: chosen | game(n)
    yield "weights", "scale_free: names, priors, absences", lambda n: chosen | with_everything(n)
    yield "weights_batch", "scale_free: games of 3", lambda n: chosen | {"games": [with_everything(3)] * n}
    yield "weights_batch", "scale_free: every size", lambda n: chosen | {"games": [game(i + 1) for i in range(n)]}
    yield (
        "weights_batch",
        "scale_free: every count of absences",
        lambda n: chosen | {"games": [with_absences(n + 1, i + 1) for i in range(n)]},
    )
    for experts in (4, 300):
        yield (
            "replay",
            f"scale_free, {experts} experts with an absent leader: rows",
            lambda n, e=experts: {
                "strategies": [chosen["strategy"]],
                "losses": [[0] + [9] * (e - 1)] + [[None, *row] for row in digits(n, e - 1)],
            },
        )


def game_cases():
    random = np.random.default_rng(0)
    spaces = [(1, "basis"), (2, "binary"), (3, "binary"), (3, "basis"), (6, "binary"), (12, "one_winner")]
    spaces += [(3, random.random((4, 3)).tolist()), (2, (random.integers(0, 5, (9, 2)) / 4).tolist())]
    for actions, space in spaces:
        what = f"{actions} actions on {space if isinstance(space, str) else f'{len(space)} vectors'}: rounds"
        yield (
            "solve",
            what,
            lambda n, a=actions, s=space: {
                "cumulative_losses": [0] * a,
                "round": 1,
                "horizon": uniform(1, n),
                "loss_space": s,
            },
        )
        yield (
            "audit",
            what,
            lambda n, a=actions, s=space: (
                strategy("exp_weights", {"type": "last_round"}) | {"actions": a, "rounds": n, "loss_space": s}
            ),
        )
    for actions, delay in ((2, 1), (2, 6), (2, 11), (3, 2), (6, 1)):
        yield (
            "audit",
            f"{actions} actions with a delay of {delay}: rounds",
            lambda n, a=actions, d=delay: (
                strategy("exp_weights", delay=d) | {"actions": a, "rounds": n, "loss_space": "binary"}
            ),
        )
    yield (
        "audit",
        "minimax of 3: rounds",
        lambda n: strategy("minimax") | {"actions": 3, "rounds": n, "loss_space": "basis"},
    )
    yield (
        "audit",
        "minimax of 4, known end: rounds",
        lambda n: strategy("minimax", fixed(n)) | {"actions": 4, "rounds": n, "loss_space": "basis"},
    )
    for space in ("basis", "one_winner", "binary"):
        yield (
            "solve",
            f"{space}: actions",
            lambda n, s=space: {"cumulative_losses": [0] * n, "round": 1, "horizon": fixed(1), "loss_space": s},
        )
        yield (
            "audit",
            f"{space}: actions",
            lambda n, s=space: strategy("first_order") | {"actions": n, "rounds": 1, "loss_space": s},
        )
    for shape in (lambda n: (n, n), lambda n: (n, 3)):
        yield (
            "solve",
            f"a list shaped {shape('n')}",
            lambda n, shape=shape: {
                "cumulative_losses": [0] * shape(n)[1],
                "round": 1,
                "horizon": fixed(1),
                "loss_space": np.random.default_rng(0).random(shape(n)).round(3).tolist(),
            },
        )


def with_tickets(chosen, experts, count):
    experts = 2 if chosen["strategy"]["algorithm"] == "anytime_two" else experts
    ticket = horizonless.step(**chosen, next_forecasts=digits(experts), ticket=True)["ticket"]
    return chosen | {"observations": [{"ticket": ticket, "outcome": 1}] * count}


def learner_cases():
    for algorithm in ("auto", "ml_poly", "adahedge", "anytime_two", "fixed_share"):
        chosen = strategy(algorithm)
        many = {"strategies": [chosen["strategy"]]}
        yield (
            "step",
            f"{algorithm}: observations",
            lambda n, c=chosen: c | {"observations": [{"losses": row} for row in digits(n, 2)]},
        )
        yield "step", f"{algorithm}: experts", lambda n, c=chosen: c | {"experts": n, "next_forecasts": digits(n)}
        yield (
            "step",
            f"{algorithm}: joins",
            lambda n, c=chosen: c | {"observations": [{"losses": {name: 1, "": 0}} for name in names(n)]},
        )
        yield (
            "step",
            f"{algorithm}: sparse rounds of 2,000",
            lambda n, c=chosen: c | {"experts": names(2000), "observations": [{"losses": {"0": 1, "1": 0}}] * n},
        )
        yield (
            "replay",
            f"{algorithm}: late log-loss rows",
            lambda n, m=many: (
                m | {"forecasts": [[0.3, None, 0.6]] * n, "outcomes": digits(n), "loss": {"type": "log"}, "delay": 2}
            ),
        )
        yield (
            "replay",
            f"{algorithm}: traced rows of 2",
            lambda n, m=many: m | {"losses": digits(n, 2), "experts": names(2), "trace": True},
        )
        yield (
            "replay",
            f"{algorithm}: traced rows of 500",
            lambda n, m=many: m | {"losses": digits(n, 500), "experts": names(500), "trace": True},
        )
        yield (
            "replay",
            f"{algorithm}: forecasts of 500",
            lambda n, m=many: m | {"forecasts": digits(n, 500), "outcomes": digits(n)},
        )
        for experts in (2, 500):
            yield "step", f"{algorithm}: tickets of {experts}", lambda n, c=chosen, e=experts: with_tickets(c, e, n)
        yield (
            "step",
            f"{algorithm}: experts on a ticket",
            lambda n, c=chosen: c | {"next_forecasts": digits(n), "ticket": True},
        )
        yield (
            "replay",
            f"{algorithm}: 32 strategies on rows of 6",
            lambda n, c=chosen: {"strategies": [c["strategy"]] * 32, "forecasts": digits(n, 6), "outcomes": digits(n)},
        )
        yield "replay", f"{algorithm}: experts", lambda n, m=many: m | {"losses": digits(1, n)}
    for experts in (2, 200):
        for name, switches in {"3 switches": 3, "any switches": 10**9}.items():
            yield (
                "replay",
                f"{name} among {experts}: rows",
                lambda n, e=experts, m=switches: {
                    "strategies": [{"algorithm": "fixed_share"}],
                    "losses": np.random.default_rng(0).integers(0, 10, (n, e)).tolist(),
                    "loss_range": [0, 9],
                    "switches": m,
                    "delay": 1,
                },
            )
    yield (
        "replay",
        "long traced names",
        lambda n: {
            "strategies": [{"algorithm": "ml_poly"}],
            "experts": ["\x01" * 10_000],
            "losses": [[0]] * n,
            "trace": True,
        },
    )
    yield (
        "replay",
        "rows of one",
        lambda n: {"strategies": [{"algorithm": "exp_weights", "horizon": fixed(10**9)}], "losses": [[0]] * n},
    )


def forecast_table(rows, experts=3, **more):
    columns = np.random.default_rng(0).integers(0, 10, (experts + 1, rows)).tolist()
    return {"forecasts": dict(zip(names(experts), columns, strict=False)), "outcomes": columns[-1], **more}


def table_cases():
    many_levels = [level / 201 for level in range(1, 201)]
    shapes = {
        "rows of 1": lambda n: forecast_table(n, 1),
        "rows of 7": lambda n: forecast_table(n, 7),
        "rows of 500": lambda n: forecast_table(n, 500),
        "experts of 1 row": lambda n: forecast_table(1, n),
        "experts of 100 rows in 10 series": lambda n: forecast_table(100, n, series=[i % 10 for i in range(100)]),
        "as many experts as rows, in 2 series": lambda n: forecast_table(n, n, series=[i % 2 for i in range(n)]),
        "series": lambda n: forecast_table(n, series=list(range(n))),
        "series of 20 rows and 30 experts": lambda n: forecast_table(n, 30, series=[i // 20 for i in range(n)]),
        "groups": lambda n: forecast_table(n, groups=list(range(n))),
        "leads": lambda n: forecast_table(n, update_every=n),
        "dates": lambda n: forecast_table(n, times=np.arange(n).astype("datetime64[m]").astype(str).tolist()),
    }
    options = {"": {}, ", with everything": {"weights": True, "champion": "0", "quantiles": [0.025, 0.1, 0.9, 0.975]}}
    for shape, build in shapes.items():
        for name, more in options.items():
            yield "combine", shape + name, lambda n, build=build, more=more: build(n) | more
    yield "combine", "rows with 200 quantiles", lambda n: forecast_table(n, quantiles=many_levels)
    yield "combine", "levels", lambda n: forecast_table(n, levels=[round((i + 1) / (n + 1), 7) for i in range(n)])
    yield "combine", "rows with a prior", lambda n: forecast_table(n, 7, prior={"0": 3}, weights=True)


def arms_of_every_scale(count):
    random = np.random.default_rng(0)
    failures, rewards = 10 ** random.uniform(-6, 11, count), 10 ** random.uniform(-6, 0, count)
    return [{"pulls": lost + won, "reward": won} for lost, won in zip(failures.tolist(), rewards.tolist(), strict=True)]


def arms_by_period(count, periods):
    random = np.random.default_rng(0)
    pulls = (10 ** random.uniform(0, 6, (count, periods))).astype(int)
    rewards = random.binomial(pulls, random.uniform(0.4, 0.6, (count, 1)) + random.normal(0, 0.003, pulls.shape))
    return [{"pulls": n, "reward": r} for n, r in zip(pulls.tolist(), rewards.tolist(), strict=True)]


def ranked_and_capped(count):
    arms = [{"pulls": 1e9, "reward": 1e9 * x / count, "weighted_loss": 1e12 * (1 - x / count)} for x in range(count)]
    return {"arms": arms, "caps": [None] + [0.5 / count] * (count - 1)}


def segments_of(count, arms, periods):
    cells = iter(arms_by_period(arms * (count := min(count, 1 + 2 * 10**6 // (arms * periods))), periods))
    return {"segments": {segment: {arm: next(cells) for arm in names(arms)} for segment in names(count)}}


def log_of(rows, policies):
    rewards = np.random.default_rng(0).random(rows).round(6).tolist()
    log = {"actions": [each % 2 for each in range(rows)], "probabilities": [0.5] * rows, "rewards": rewards}
    return log | {"floor": 0.5, "policies": {name: {"0": 0.3, "1": 0.7} for name in names(policies)}}


def with_arms_of_their_own(count, arms, periods):
    segments = segments_of(count, arms, periods)["segments"]
    return {"segments": {name: {f"{name}-{arm}": x for arm, x in sums.items()} for name, sums in segments.items()}}


def with_a_lost_period(periods):
    """One arm with small real rewards, none of which were recorded in the period before the last."""
    rewards = [0.9] * (periods - 2) + [0, 0.9]
    return {"pulls": [99] * periods, "reward": [99 * x for x in rewards], "squares": [99 * x * x for x in rewards]}


def capped_segments(count, arms):
    ranked = ranked_and_capped(arms)
    by_name = {
        name: {x: [arm[x]] * 2 for x in ("pulls", "reward")}
        for name, arm in zip(names(arms), ranked["arms"], strict=True)
    }
    return {
        "segments": dict.fromkeys(names(count), by_name),
        "caps": dict(zip(names(arms), ranked["caps"], strict=True)),
    }


def log_of_distinct_actions(actions, policies, count):
    """Every action but the first has that count."""
    log = {"actions": list(range(actions)), "probabilities": [1] * actions, "rewards": [1] * actions}
    return log | {"counts": [1] + [count] * (actions - 1), "policies": {name: {"0": 1} for name in names(policies)}}


def easily_missed_cases():
    """Shapes whose work is not in proportion to their bodies."""
    lost = with_a_lost_period(10_000)
    for name in ("tracking", "thompson"):
        yield (
            "bandit",
            f"{name}: empty arms beside a long one",
            lambda n, a=name: strategy(a) | {"arms": [lost] + [{}] * n},
        )
    yield (
        "bandit",
        "thompson: arms of 10^12 pulls",
        lambda n: strategy("thompson") | {"arms": [{"pulls": 1e12, "reward": 3e11 + x} for x in range(n)]},
    )
    yield (
        "bandit",
        "tsallis_inf: arms that join in turn",
        lambda n: (
            strategy("tsallis_inf")
            | {"arms": [{"pulls": [0] * x + [1] * (min(n, 2000) - x)} for x in range(min(n, 2000))]}
        ),
    )
    yield (
        "bandit_segments",
        "empty segments beside a long one",
        lambda n: {"segments": {"long": {"a": lost}} | {x: {"a": {}} for x in names(n)}},
    )
    yield (
        "bandit_segments",
        "segments with a lost period",
        lambda n: {"segments": dict.fromkeys(names(n), dict.fromkeys("ab", with_a_lost_period(4)))},
    )
    yield "bandit_segments", "segments of five arms of their own", partial(with_arms_of_their_own, arms=5, periods=2)
    yield (
        "bandit_segments",
        "arms that two segments share",
        lambda n: {"segments": {str(x): {str(x): {"pulls": [1, 1]}, str(x + 1): {}} for x in range(n)}},
    )
    yield (
        "bandit_segments",
        "one pull among empty arms",
        lambda n: {"segments": {"a": {"a": {"pulls": 1}}, "b": {x: {} for x in names(n)}}},
    )
    for arms in (5, 30):
        yield (
            "bandit_segments",
            f"segments of {arms} arms that fill their caps in turn",
            partial(capped_segments, arms=arms),
        )
    yield "evaluate", "actions with a count of 0", partial(log_of_distinct_actions, policies=1000, count=0)
    yield "evaluate", "policies of 100,000 actions", partial(log_of_distinct_actions, 100_000, count=1)
    yield (
        "evaluate",
        "policies by row",
        lambda n: log_of(2000, 1) | {"policies": dict.fromkeys(names(n), [1, 0] * 1000)},
    )
    yield "evaluate", "lifts of 10 rows", lambda n: log_of(10, n + 1) | {"baseline": names(1)[0]}


def traffic_cases():
    yield from easily_missed_cases()
    for name, periods in product(("tracking", "thompson"), (1, 2, 20, 336, 10_000)):
        yield (
            "bandit",
            f"{name}: arms of {periods} periods",
            lambda n, a=name, t=periods: strategy(a) | {"arms": arms_by_period(min(n, 2 * 10**6 // t), t)},
        )
    empty = strategy("tsallis_inf")
    yield "bandit", "empty arms beside a long one", lambda n: empty | {"arms": [{"pulls": [1] * 10_000}] + [{}] * n}
    for name in ("tracking", "thompson", "tsallis_inf"):
        yield (
            "bandit",
            f"{name}: arms that fill their caps in turn",
            lambda n, a=name: strategy(a) | ranked_and_capped(n),
        )
    sticky = strategy("tsallis_inf") | {"arms": {x: {} for x in names(30)}, "seed": 1, "sticky": True}
    yield "bandit", "sticky keys", lambda n: sticky | {"keys": names(n)}
    for arms, periods in ((1, 1), (10, 1), (10, 2), (10, 168), (2, 5000), (200, 2)):
        yield (
            "bandit_segments",
            f"segments of {arms} arms and {periods} periods",
            partial(segments_of, arms=arms, periods=periods),
        )
    yield "bandit_segments", "arms", lambda n: segments_of(2, n, 2)
    yield "bandit_segments", "arms of their own", lambda n: {"segments": {x: {x: {"pulls": [1, 1]}} for x in names(n)}}
    yield "evaluate", "lifts", lambda n: log_of(20_000, n + 1) | {"baseline": names(1)[0]}
    yield "evaluate", "rows", lambda n: log_of(n, 1)
    for rows in (10, 20_000):
        yield "evaluate", f"policies of {rows} rows", lambda n, rows=rows: log_of(rows, n)


def bandit_cases():
    for name, chosen in {
        "thompson": strategy("thompson", alpha=1e-6, beta=1e-6),
        "tsallis_inf": strategy("tsallis_inf"),
    }.items():
        yield "bandit", f"{name}: arms", lambda n, c=chosen: c | {"arms": arms_of_every_scale(n)}
        for length in (1, 10_000):
            arms = {"\x01" * length: {}}
            yield (
                "bandit",
                f"{name}: keys, with a name of {length}",
                lambda n, c=chosen, a=arms: c | {"arms": a, "seed": 1, "keys": names(n)},
            )
    for least in (0.5, 1e-300):
        game = {"cumulative_losses": [0, 1], "round": 2, "prior": [least, 1]}
        yield (
            "weights_batch",
            f"games with a prior of {least}",
            lambda n, g=game: strategy("exp_weights") | {"games": [g] * n},
        )
        yield (
            "weights",
            f"actions with a prior of {least}",
            lambda n, least=least: (
                strategy("exp_weights") | {"cumulative_losses": [0] * n, "round": 2, "prior": [least] + [1] * (n - 1)}
            ),
        )
    yield (
        "audit",
        "rounds of 3 with a prior",
        lambda n: strategy("exp_weights") | {"actions": 3, "rounds": n, "loss_space": "binary", "prior": [1, 2, 3]},
    )


def cases(pattern):
    """Each route with a name, the largest body, its size and its cost. Kinds refused at any size are left out."""
    kinds = (decision_cases, scale_free_cases, game_cases, learner_cases, table_cases, bandit_cases, traffic_cases)
    for route, name, build in (case for kind in kinds for case in kind()):
        if not re.search(pattern, f"{route}, {name}"):
            continue
        body, size, seconds = largest(BY_NAME[route], build)
        if seconds is not None and size > 1:
            yield BY_NAME[route], name, body, size, seconds

"""The checkable claims of Luo and Schapire (2014), each computed through the library."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

import horizonless

EXACT = 1e-8
# The paper gives its constants to three decimals.
THREE_DECIMALS = 1e-3
LONG_GAME = 10**12


class Claim(NamedTuple):
    source: str
    what: str
    paper: str
    computed: str
    holds: bool


def equal(source: str, what: str, paper: Any, computed: Any, tolerance: float = EXACT, above: float = 0) -> Claim:
    """`above` is a share by which the computed value may also exceed the paper's."""
    wanted = np.array(paper, dtype=float)
    error = np.array(computed) - wanted
    holds = bool(((error >= -tolerance) & (error <= tolerance + above * wanted)).all())
    return Claim(source, what, _shown(paper), _shown(computed), holds)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f"({', '.join(map(_shown, value))})"
    return str(value) if isinstance(value, Fraction | int) else f"{round(value, 9) + 0:.5g}"


def fixed(rounds: int) -> dict[str, Any]:
    return {"type": "fixed", "rounds": rounds}


def value(actions: int, horizon: dict[str, Any], space: str = "basis") -> float:
    return horizonless.solve(cumulative_losses=[0] * actions, round=1, horizon=horizon, loss_space=space)["value"]


def minimax(horizon: dict[str, Any], losses: Any, round: int) -> Any:
    strategy = {"algorithm": "minimax", "horizon": horizon}
    return horizonless.weights(strategy=strategy, cumulative_losses=losses, round=round)["probabilities"]


def c(actions: int) -> float:
    return math.sqrt(2 * (actions - 1) * math.log(actions)) / actions


@cache
def expected_least(losses: tuple[int, ...], rounds: int) -> Fraction:
    """The paper's R(M, r)."""
    if not rounds:
        return Fraction(min(losses))
    following = (tuple(sorted((*losses[:i], loss + 1, *losses[i + 1 :]))) for i, loss in enumerate(losses))
    return sum((expected_least(state, rounds - 1) for state in following), Fraction()) / len(losses)


def theorem_1() -> Iterator[Claim]:
    formula = float(Fraction(12, 3) - expected_least((0, 0, 0), 12))
    solved = value(3, fixed(12))
    limit = c(3) * 12**0.5
    strategy = {"algorithm": "minimax", "horizon": fixed(12)}
    worst = horizonless.audit(strategy=strategy, actions=3, rounds=12, loss_space="basis")["worst_regret"]
    yield equal("Theorem 1", "V(0,T) = T/N − R(0,T), at N = 3, T = 12", formula, solved)
    yield Claim("Theorem 1", "V(0,T) ≤ c_N √T", f"≤ {limit:.5g}", _shown(solved), solved <= limit)
    yield equal("Theorem 1", "the strategy's worst case is V(0,T)", formula, worst)


def theorem_2() -> Iterator[Claim]:
    low = 3
    high = 8
    horizon = {"type": "uniform", "low": low, "high": high}
    mean_value = float(np.mean([value(3, fixed(rounds)) for rounds in range(low, high + 1)]))

    @cache
    def worst_mean_regret(losses: tuple[int, ...], round: int) -> float:
        stop = 1 / (high - round + 1) if round >= low else 0
        regrets = []
        for action, paid in enumerate(minimax(horizon, losses, round)):
            after = tuple(loss + (i == action) for i, loss in enumerate(losses))
            later = worst_mean_regret(after, round + 1) if round < high else 0
            regrets.append(paid - stop * min(after) + (1 - stop) * later)
        return float(max(regrets))

    yield equal("Theorem 2", "the value is E[V(0,T)], at N = 3, T in 3…8", mean_value, value(3, horizon))
    yield equal("Theorem 2", "the averaged strategy attains it", mean_value, worst_mean_regret((0, 0, 0), 1))


def theorem_3() -> Iterator[Claim]:
    def scale(rounds: int) -> Fraction:
        return Fraction(rounds * math.comb(rounds - 1, rounds // 2), 2**rounds)

    # G_t(L) = (L + shift)/divisor. Each step back meets (L + p)/S(t) with G_{t+2}(L + 1/2 − p).
    shift = Fraction(0)
    divisor = scale(100)
    for round in range(98, 0, -2):
        shift = (shift + Fraction(1, 2)) / 2
        divisor = (divisor + scale(round)) / 2
    yield equal("Theorem 3", "the recursion G tends to √2", math.sqrt(2), float((Fraction(1, 2) + shift) / divisor))

    def greatest_ratio(algorithm: str) -> float:
        request: dict[str, Any] = {"strategy": {"algorithm": algorithm}, "actions": 2, "loss_space": "binary"}
        return max(horizonless.audit(**request, rounds=S)["worst_regret"] / float(scale(S)) for S in range(1, 21))

    least = min(map(greatest_ratio, ("anytime", "near_minimax", "minimax", "exp_weights", "first_order", "fpl")))
    yield Claim("Theorem 3", "each anytime strategy reaches √2·V(0,S)", "≥ 1.4142", _shown(least), least >= 2**0.5)


def leading_constants() -> Iterator[Claim]:
    """A served bound may be up to 2% above its exact sum, so these may be too."""

    def constant(algorithm: str, unit: float, d: float | None = None) -> float:
        strategy = {"algorithm": algorithm, "horizon": {"type": "power_law", "d": d}}
        bound = horizonless.guarantee(strategy=strategy, actions=10, rounds=LONG_GAME)["regret_bound"]
        return (bound or math.nan) / (unit * math.sqrt(LONG_GAME))

    root_log = math.sqrt(math.log(10))
    best_d = float(minimize_scalar(lambda d: constant("minimax", 1, d), bounds=(1.6, 4), options={"xatol": 1e-3}).x)
    yield equal("Theorem 5", "minimax: bound / (c_N √S)", 2.987, constant("minimax", c(10)), THREE_DECIMALS, 0.02)
    yield equal("Theorem 5", "the best d", 2.35, best_d, 0.01)
    yield equal("Theorem 6", "ball: bound / √S", math.pi, constant("ball", 1), THREE_DECIMALS, 0.02)
    yield equal("Theorem 7", "fpl: bound / √(SN)", 4.559, constant("fpl", math.sqrt(10)), THREE_DECIMALS)
    hedge = constant("exp_weights", root_log)
    first_order = constant("first_order", root_log)
    yield equal(
        "Theorem 8", "exp_weights, d = 4: bound / √(S ln N)", 3 / math.sqrt(3.5 * 2.5), hedge, THREE_DECIMALS, 0.02
    )
    yield equal("Theorem 9", "first_order: bound / √(m ln N)", 1.5 + math.sqrt(2), first_order, THREE_DECIMALS)


def theorem_10() -> Iterator[Claim]:
    yield equal(
        "Theorem 10", "N = 2, T = 9: binary has the basis value", value(2, fixed(9)), value(2, fixed(9), "binary")
    )
    yield equal("Theorem 10", "N = 3, T = 4: basis", Fraction(8, 9), value(3, fixed(4)))
    yield equal("Theorem 10", "N = 3, T = 4: binary", Fraction(9, 8), value(3, fixed(4), "binary"))


def example_1() -> Iterator[Claim]:
    half = Fraction(1, 2)
    ninth = Fraction(1, 9)
    plays = []
    for name, horizon, worth, play in (
        ("T = 3", fixed(3), -half, [half, half, 0]),
        ("T = 4", fixed(4), -4 * ninth, [4 * ninth, 4 * ninth, ninth]),
        ("T = 3 or 4", {"type": "uniform", "low": 3, "high": 4}, -half, [half, half, 0]),
    ):
        solved = horizonless.solve(cumulative_losses=[1, 1, 2], round=3, horizon=horizon, loss_space="one_winner")
        plays.append(solved["probabilities"])
        yield equal("Example 1", f"{name}: value", worth, solved["value"])
        yield equal("Example 1", f"{name}: play", play, solved["probabilities"])
    average = [Fraction(17, 36), Fraction(17, 36), Fraction(1, 18)]
    yield equal("Example 1", "which is not the average play", average, np.mean(np.array(plays[:2]), axis=0).tolist())


def examples_2_and_3(rounds: int = 100) -> Iterator[Claim]:
    last_round = {"type": "last_round"}
    paid = sum(minimax(last_round, [t // 2, (t - 1) // 2], t)[(t - 1) % 2] for t in range(1, rounds + 1))
    yield equal("Example 2", "minimax with last_round: regret / T", Fraction(1, 4), (paid - rounds / 2) / rounds)

    paid = 0
    for t in range(1, rounds + 1):
        strategy = {"algorithm": "ball", "horizon": last_round}
        point: Any = horizonless.point(strategy=strategy, cumulative_gradient=[(t - 1) % 2], round=t)["point"]
        paid += point[0] * (1 if t % 2 else -1)
    yield equal("Example 3", "ball with last_round: regret / T", math.sqrt(2) / 4, paid / rounds)


def claims() -> Iterator[Claim]:
    for group in (theorem_1, theorem_2, theorem_3, leading_constants, theorem_10, example_1, examples_2_and_3):
        yield from group()

"""Estimated costs in seconds, from counts of work. common/costs.py says how the rates were found."""

from horizonless.common.costs import memory_cost


def beta_nodes(arms: int, nodes: int) -> float:
    return 1.5e-3 + arms * 2e-5 + nodes * 7e-8


def arms(count: int, periods: int) -> float:
    return count * 1e-5 + memory_cost(count * periods * 24)


def beliefs(cells: int) -> float:
    return 1e-3 + cells * 2e-7


def normal_integral(nodes: int) -> float:
    return 3e-4 + nodes * 9e-9


def linear_systems(count: int, cells: int, segments: int, arms: int) -> float:
    """`arms` is the size of a system."""
    one = 3e-4 + cells * 1e-7 + segments * arms * 5e-8 + (segments + arms) * arms**2 * 2e-10
    return count * one + memory_cost(48 * (segments + arms) * arms)


def bets(rows: int, stakes: int) -> float:
    return 2e-3 + rows * stakes * 2e-8


def likelihood_ratio(rows: int) -> float:
    """A search of some 25 steps. Only one side of a policy's weights can need it."""
    return 3e-4 + rows * 3e-7


def newton_steps(steps: int, arms: int) -> float:
    return steps * (5e-6 + arms * 1e-8)


def draws(count: int) -> float:
    return count * 6e-6


def repeated(seconds: float, repeats: int) -> float:
    """A decision is made again only when a few arms hold nearly all, and few contenders are quick to integrate."""
    return seconds + repeats * (2e-4 + seconds / 8)

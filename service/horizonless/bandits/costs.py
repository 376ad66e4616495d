"""Estimated costs in seconds, from counts of work. common/costs.py says how the rates were found."""

from horizonless.common.costs import memory_cost


def reading_sums(arms: int, periods: int) -> float:
    """Checking the arms' sums, and making arrays of them."""
    return arms * 1e-5 + memory_cost(arms * periods * 24)


def beta_integral(arms: int, nodes: int) -> float:
    """The probability of being best among Beta variables, whose densities are worked out `nodes` times."""
    return 1.5e-3 + arms * 2e-5 + nodes * 7e-8


def normal_integral(nodes: int) -> float:
    """The same among mixtures of normal distributions."""
    return 3e-4 + nodes * 9e-9


def kalman_filters(steps: int) -> float:
    """A step is one period of one arm."""
    return 1e-3 + steps * 2e-7


def linear_systems(count: int, cells: int, segments: int, shared_arms: int) -> float:
    """`count` fits of the hierarchical model, each with a system that has a row for each shared arm."""
    rows = segments + shared_arms
    one_fit = 3e-4 + cells * 1e-7 + segments * shared_arms * 5e-8 + rows * shared_arms**2 * 2e-10
    return count * one_fit + memory_cost(48 * rows * shared_arms)


def newton_steps(steps: int, arms: int) -> float:
    """Solving for the probabilities of Tsallis-INF."""
    return steps * (5e-6 + arms * 1e-8)


def with_reallocations(seconds: float, reallocations: int) -> float:
    """A decision that takes `seconds`, and is made again for arms that fill their caps.

    That happens only when a few arms hold nearly all the probability, and so few contenders are quick to integrate.
    """
    return seconds + reallocations * (2e-4 + seconds / 8)


def draws(count: int) -> float:
    """Drawing an arm for each key."""
    return count * 6e-6


def bets(rows: int, stakes: int) -> float:
    """One confidence interval from a log."""
    return 2e-3 + rows * stakes * 2e-8


def likelihood_ratio(rows: int) -> float:
    """One policy's sample ratio test. It is a search of some 25 steps, which only one of its two sides can need."""
    return 3e-4 + rows * 3e-7

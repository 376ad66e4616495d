"""Estimated costs in seconds, from counts of work. common/costs.py says how the rates were found."""

from horizonless.common.costs import memory_cost


def reading_sums(arms: int, periods: int) -> float:
    """Checking the arms' sums, and making arrays of them."""
    return arms * 1e-5 + memory_cost(arms * periods * 24)


def beta_integral(arms: int, nodes: int) -> float:
    """Integrating the probability of being best among Beta variables. `nodes` counts the evaluations of a density."""
    return 1.5e-3 + arms * 2e-5 + nodes * 7e-8


def normal_integral(nodes: int) -> float:
    """Integrating the probability of being best among normal mixtures. `nodes` counts the evaluations of a density."""
    return 3e-4 + nodes * 9e-9


def kalman_filters(steps: int) -> float:
    """Running the Kalman filters of `tracking`. A step is one period of one arm."""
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
    """A decision that takes `seconds`, and is repeated among the other arms each time that some fill their caps.

    A repeat costs a fraction of the first decision. It happens only when a few arms hold nearly all the probability,
    and so few contenders are quick to integrate.
    """
    return seconds + reallocations * (2e-4 + seconds / 8)


def draws(count: int) -> float:
    """Drawing an arm for each key."""
    return count * 6e-6


def bets(rows: int, stakes: int) -> float:
    """The confidence intervals of /v1/evaluate, which try each of `stakes` bets on each row of the log."""
    return 2e-3 + rows * stakes * 2e-8


def likelihood_ratio(rows: int) -> float:
    """One policy's sample ratio test. At most one of the test's two sides needs a search, of about 25 passes."""
    return 3e-4 + rows * 3e-7

"""Estimated costs in seconds, from counts of work. common/costs.py says how the rates were found."""

from horizonless.common.costs import memory_cost, numbers_cost


def state(experts: int) -> float:
    """Writing the experts into a state and a reply. The rate is high enough to cover the memory that they take."""
    return experts * 2e-5


def trace(rounds: int, experts: int) -> float:
    """Writing each round's weights into a replay's reply."""
    return rounds * (1e-5 + numbers_cost(experts, named=True))


def observations(count: int, batches: int, experts: int) -> float:
    """Reading a step's observations, which are learned in so many batches."""
    return count * 2.5e-5 + batches * (5e-4 + experts * 2e-6)


def tickets(count: int, experts: int, members: int) -> float:
    """Reading or writing tickets."""
    return count * (5e-4 + experts * (members + 1) * 2.5e-6)


def scoring(rounds: int, experts: int) -> float:
    """Scoring needs more memory than time, so the cost of its memory covers both."""
    return memory_cost(rounds * (128 + 64 * experts))


def ensemble_rounds(rounds: int, experts: int, ml_polys: int, adahedges: int) -> float:
    return rounds * (ml_polys * (1.5e-7 + 1e-8 * experts) + adahedges * (2e-7 + 4e-8 * experts))


def scale_free_rounds(rounds: int, experts: int) -> float:
    """Each round is a search in numpy, or two if the leaders are absent."""
    return rounds * (2e-4 + 1e-6 * experts)


def fixed_share_rounds(rounds: int, experts: int) -> float:
    return rounds * (1e-7 + 6e-8 * experts)


def best_sequence(rounds: int, experts: int, switches: int) -> float:
    """Each switch that is allowed takes a pass, and may keep three numbers a round."""
    passes = min(switches, rounds - 1) + 1
    return max(passes * (4e-5 + rounds * (1.5e-8 + 2e-9 * experts)), memory_cost(passes * rounds * 24))


def feed_monitor(rounds: int, experts: int) -> float:
    return rounds * (2e-7 + 6e-8 * experts)

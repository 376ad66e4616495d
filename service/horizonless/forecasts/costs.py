"""Estimated costs, from counts of work. Time and memory are limited apart, so that a refusal gives the true figure."""

from typing import Literal, NamedTuple


class Cost(NamedTuple):
    seconds: float
    # Bytes held at once.
    memory: float


def total(*costs: Cost) -> Cost:
    return Cost(sum(cost.seconds for cost in costs), sum(cost.memory for cost in costs))


def table(rows: int, experts: int, series: int, series_leads: int) -> Cost:
    """Combining a table, with no intervals or weights. `series_leads` counts the pairs of series and lead.

    The memory of the chunks stops growing once they are full.
    """
    seconds = 3e-3 + experts * 2e-4 + rows * (8e-7 + 1.5e-7 * experts) + series_leads * 3e-6
    in_chunks = min(rows * (experts + 9) * 80, 5e7)
    held = rows * (260 + 12 * experts) + experts * (32 * series + 24 * series_leads) + in_chunks
    return Cost(seconds, held)


def learning_by_lead(group_leads: int, experts: int) -> Cost:
    """The sums that are kept for each pair of a group and a lead. There are `group_leads` such pairs."""
    return Cost(0.0, group_leads * (400 + 60 * experts))


def weights(rows: int, experts: int) -> Cost:
    """Keeping each expert's final weight in each row."""
    return Cost(rows * experts * 4e-8, rows * experts * 16)


def exact_blend(rows: int, experts: int, series: int) -> Cost:
    """The best blend in hindsight, by least squares."""
    fitted = min(rows, series * experts) if series > 1 else rows / 2
    return Cost(rows * experts * 5e-8 + (series > 1) * fitted * experts * 2.5e-7, fitted * experts * 32)


def descended_blend(rows: int, experts: int) -> Cost:
    """The same for many experts, by descent."""
    return Cost(rows * experts * 1.5e-7, rows * experts * 20)


def intervals(rows: int, experts: int, levels: int, leads: int, groups: int, cutoffs: int) -> Cost:
    """Each lead has three histograms, and each group one for each class of disagreement. Each is read once a cutoff."""
    histograms = 3 * leads + min(rows, groups * (2 * experts + 7))
    readings = min(rows, cutoffs * (leads / groups + 2 * experts + 7))
    seconds = (
        3e-3 + levels * 2e-4 + rows * (1.2e-6 + 4e-8 * experts + 3e-8 * levels) + readings * (3e-6 + 5e-8 * levels)
    )
    return Cost(seconds, rows * (60 + 12 * levels) + histograms * 1920 + readings * (500 + 120 * levels))


def absences(rows: int, experts: int, leads: int) -> Cost:
    """For intervals: each lead has the products of the experts' errors."""
    return Cost(rows * experts**2 * 1e-9, leads * experts**2 * 8)


def columns(cells: int, format: Literal["json", "csv", "parquet"]) -> Cost:
    """Writing a reply."""
    seconds, size = {"json": (6e-7, 120), "csv": (1.3e-7, 20), "parquet": (3e-8, 12)}[format]
    return Cost(cells * seconds, cells * size)


def arrays(cells: int, dates: int) -> float:
    """Reading a table from JSON's lists. Each distinct date is parsed in Python."""
    return cells * 2e-7 + dates * 5e-6

"""A combined table as one figure: a few series with their bands, the weights over time, and the ratio by lead."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import dates
from matplotlib.figure import Figure

from horizonless_client.shared.pictures import elements
from horizonless_client.shared.pictures.champion import ChampionComparison
from horizonless_client.shared.scores import Scores
from horizonless_client.shared.values import InputError

_MOST_SERIES = 3
# Only this many last times of a series are drawn, so that single outcomes can still be seen.
_LAST_TIMES = 80
_BLUE = "C0"
_BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False, "fontsize": "small"}


def figure(
    columns: Mapping[str, Any],
    weights: Mapping[str, Any],
    title: str,
    scores: Scores | None,
    chosen: Sequence[Any] | None,
) -> Any:
    """The figure of the route's compact `columns`. `title` stands over a series that has no name."""
    rows = _Rows(columns, title)
    shown = rows.choose(chosen)
    experts = list(weights)
    # (rows, experts)
    shares = np.nan_to_num(np.array(list(weights.values()), dtype=float).T)
    coloured = elements.heaviest(shares.sum(axis=0))
    drawn_names = [experts[index] for index in coloured] + shown
    heights = [1.9 * len(shown), 3.2]
    comparison = None
    if scores and scores.champion and scores.champion.series:
        comparison = ChampionComparison(columns, rows.series, rows.times, rows.outcomes, scores.champion)
        drawn_names += comparison.names
        heights.insert(0, comparison.height)
    lettering = elements.Lettering(drawn_names)
    with lettering.style():
        picture = Figure(figsize=(11, sum(heights)), layout="constrained")
        *top, middle, bottom = picture.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        if comparison:
            comparison.draw(top[0], lettering)
        for axes, name in zip(middle.subplots(len(shown), squeeze=False)[:, 0], shown, strict=True):
            _draw_series(axes, rows, name)
            heading = lettering(name)
            if name == shown[0] and len(rows.by_series) > len(shown):
                heading += f", of {len(rows.by_series):,} series"
            axes.set_title(heading, loc="left", fontsize="medium")
        middle.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=5, frameon=False)
        left, right = bottom.subplots(1, 2, width_ratios=[2.2, 1])
        left.set_title("Weights over time, as a mean over series and leads", loc="left", fontsize="medium")
        _tidy(left, rows)
        edges, means = _weights_over_time(rows, shares)
        left.legend(*elements.stack(left, edges, means, coloured, experts, lettering), **_BESIDE)
        _draw_leads(right, scores)
    lettering.print_key()
    return picture


class _Rows:
    """The compact columns as (rows,) arrays, and each series' rows."""

    def __init__(self, columns: Mapping[str, Any], title: str) -> None:
        self._columns = columns
        self.outcomes = self.numbers("outcome")
        self.series = columns.get("series", [title] * len(self.outcomes))
        self.by_series: dict[str, list[int]] = {}
        for row, name in enumerate(self.series):
            self.by_series.setdefault(name, []).append(row)
        self.levels = self.numbers("level") if "level" in columns else None
        if "time" in columns:
            self.times = _times(columns["time"])
        else:
            self.times = np.zeros(len(self.outcomes), dtype=int)
            for rows in self.by_series.values():
                self.times[rows] = np.arange(len(rows))
        # The rank of each row's cutoff. A row with none sorts last, and is the latest.
        _, self.recency = np.unique(_times(columns.get("cutoff", self.times)), return_inverse=True)
        self.interval_widths = [name.split("-lo-")[1] for name in columns if name.startswith("combined-lo-")]

    def latest(self, among: Any) -> Any:
        """Of those rows, the one with the latest cutoff for each of the last times, in order of time."""
        order = among[np.lexsort((self.recency[among], self.times[among]))]
        times = self.times[order]
        is_last_of_its_time = np.append(times[1:] != times[:-1], True)
        return order[is_last_of_its_time][-_LAST_TIMES:]

    def choose(self, chosen: Sequence[Any] | None) -> list[str]:
        """The names of the series to draw. By default they are the largest, a middling one and a small one."""
        if chosen is not None:
            listed = [chosen] if isinstance(chosen, str) else chosen
            names = [", ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in listed]
            if not names or not set(names) <= self.by_series.keys():
                raise InputError(f"Name series of the table, such as {next(iter(self.by_series))!r}.")
            return names
        sizes = np.nan_to_num(abs(self.outcomes))
        ranked = sorted(self.by_series, key=lambda name: -sizes[self.by_series[name]].mean())
        count = min(_MOST_SERIES, len(ranked))
        return [ranked[place * len(ranked) // count] for place in range(count)]

    def numbers(self, name: str) -> Any:
        return np.array(self._columns[name], dtype=float)


def _times(column: Any) -> Any:
    """A column of times as an array. From JSON it is a list, with dates as text."""
    if hasattr(column, "dtype"):
        return column
    holds_dates = any(isinstance(cell, str) for cell in column)
    return np.array(column, dtype="datetime64[us]" if holds_dates else float)


class _Band(NamedTuple):
    label: str
    # (times,): the rows that give its times, and its two edges.
    rows: Any
    low: Any
    high: Any


def _draw_series(axes: Any, rows: _Rows, name: str) -> None:
    """Draw one series: its outcomes, and each time's latest forecast with its bands."""
    own = np.array(rows.by_series[name])
    if rows.levels is None:
        middle = rows.latest(own)
        bands = _interval_bands(rows, middle)
    else:
        levels = np.unique(rows.levels[own])
        by_level = {level: rows.latest(own[rows.levels[own] == level]) for level in levels}
        middle = by_level[levels[abs(levels - 0.5).argmin()]]
        bands = _quantile_bands(rows, by_level)
    for index, band in enumerate(bands):
        opacity = 0.14 + 0.1 * index
        times = rows.times[band.rows]
        axes.fill_between(times, band.low, band.high, color=_BLUE, alpha=opacity, linewidth=0, label=band.label)
    axes.plot(rows.times[middle], rows.numbers("combined")[middle], color=_BLUE, linewidth=1.4, label="combined")
    axes.plot(rows.times[middle], rows.outcomes[middle], ".", color="black", markersize=4, label="outcome")
    _tidy(axes, rows)


def _interval_bands(rows: _Rows, shown: Any) -> list[_Band]:
    """The intervals in those rows, from the widest."""
    bands = []
    for width in sorted(rows.interval_widths, key=float, reverse=True):
        low = rows.numbers(f"combined-lo-{width}")[shown]
        high = rows.numbers(f"combined-hi-{width}")[shown]
        bands.append(_Band(f"{width}% interval", shown, low, high))
    return bands


def _quantile_bands(rows: _Rows, by_level: Mapping[float, Any]) -> list[_Band]:
    """For a table with a row for each quantile: the outermost pair of levels, and one pair halfway in."""
    combined = rows.numbers("combined")
    levels = sorted(by_level)
    pairs = [(low, high) for low, high in zip(levels, reversed(levels), strict=True) if low < high]
    halfway = max(len(pairs) // 2, 1)
    return [
        _Band(f"{low:g} to {high:g}", by_level[low], combined[by_level[low]], combined[by_level[high]])
        for low, high in pairs[::halfway][:2]
        if np.array_equal(rows.times[by_level[low]], rows.times[by_level[high]])
    ]


def _weights_over_time(rows: _Rows, shares: Any) -> tuple[Any, Any]:
    """The edges of the steps of time, (steps + 1,), and the mean weights in each step, (steps, experts)."""
    times, rank = np.unique(rows.times, return_inverse=True)
    sums = np.zeros((len(times), shares.shape[1]))
    np.add.at(sums, rank, shares)
    span = elements.span_for(len(times))
    last_step = times[-1] - times[-2] if len(times) > 1 else 1
    return np.append(times[::span], times[-1] + last_step), elements.averaged(sums, span)


def _draw_leads(axes: Any, scores: Scores | None) -> None:
    by_lead = scores.by_lead if scores else []
    known = [score for score in by_lead if score.ratio is not None]
    axes.axhline(1, color=elements.GREY, linewidth=1)
    axes.plot([score.lead for score in known], [score.ratio for score in known], ".-", color=_BLUE)
    axes.set(xlabel="lead")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title("Error over the plain average's", loc="left", fontsize="medium")


def _tidy(axes: Any, rows: _Rows) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    if rows.times.dtype.kind == "M":
        locator = dates.AutoDateLocator(maxticks=9)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))

"""Draws a combined table as one figure: a few series with their bands, the weights over time, and the ratio by lead."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import dates
from matplotlib.figure import Figure

from horizonless_client.shared.pictures import elements
from horizonless_client.shared.pictures.champion import ChampionComparison
from horizonless_client.shared.scores import Scores
from horizonless_client.shared.values import InputError

_DEFAULT_SERIES_COUNT = 3
# Only this many last times of a series are drawn, so that single outcomes can still be seen.
_LAST_TIMES = 80
# In inches: the figure's width, the height of one series' panel, and the height of the weights' panel.
_WIDTH = 11
_SERIES_HEIGHT = 1.9
_WEIGHTS_HEIGHT = 3.2
# The opacity of the widest band, and how much more each narrower band has.
_WIDEST_BAND_OPACITY = 0.14
_OPACITY_STEP = 0.1
_BLUE = "C0"
_LEGEND_AT_THE_RIGHT: dict[str, Any] = {
    "loc": "upper left",
    "bbox_to_anchor": (1, 1),
    "frameon": False,
    "fontsize": "small",
}


def figure(
    columns: Mapping[str, Any],
    weights: Mapping[str, Any],
    title: str,
    scores: Scores | None,
    chosen: Sequence[Any] | None,
) -> Any:
    """Draw the figure, with a comparison with any champion at its top.

    `columns` are the compact columns of a result, and `weights` has each expert's column among them. `title` names the
    series of a table that has only one. `chosen` names the series to draw, or is None to have a few chosen.
    """
    rows = _Rows(columns, title)
    shown = rows.choose_series(chosen)
    experts = list(weights)
    # (rows, experts)
    shares = np.nan_to_num(np.array(list(weights.values()), dtype=float).T)
    coloured = elements.heaviest_experts(shares.sum(axis=0))
    drawn_names = [experts[index] for index in coloured] + shown
    heights = [_SERIES_HEIGHT * len(shown), _WEIGHTS_HEIGHT]
    comparison = None
    if scores and scores.champion and scores.champion.series:
        comparison = ChampionComparison(columns, rows.series, rows.times, rows.outcomes, scores.champion)
        drawn_names += comparison.names
        heights.insert(0, comparison.height)
    lettering = elements.Lettering(drawn_names)
    with lettering.style():
        picture = Figure(figsize=(_WIDTH, sum(heights)), layout="constrained")
        sections = picture.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        if comparison:
            comparison.draw(sections[0], lettering)
        _draw_chosen_series(sections[-2], rows, shown, lettering)
        weight_axes, lead_axes = sections[-1].subplots(1, 2, width_ratios=[2.2, 1])
        elements.set_panel_title(weight_axes, "Weights over time, as a mean over series and leads")
        _format_time_axes(weight_axes, rows)
        edges, means = _weights_over_time(rows, shares)
        handles, labels = elements.draw_stacked_weights(weight_axes, edges, means, coloured, experts, lettering)
        weight_axes.legend(handles, labels, **_LEGEND_AT_THE_RIGHT)
        _draw_leads(lead_axes, scores)
    lettering.print_key()
    return picture


class _Rows:
    """The rows of a result, as the arrays of (rows,) that drawing needs. `by_series` lists each series' rows."""

    def __init__(self, columns: Mapping[str, Any], title: str) -> None:
        self._columns = columns
        self.outcomes = self.numbers("outcome")
        self.series = columns.get("series", [title] * len(self.outcomes))
        self.by_series: dict[str, list[int]] = {}
        for row, name in enumerate(self.series):
            self.by_series.setdefault(name, []).append(row)
        self.levels = self.numbers("level") if "level" in columns else None
        if "time" in columns:
            self.times = _times_as_array(columns["time"])
        else:
            # With no column of times, each series' rows are numbered from 0.
            self.times = np.zeros(len(self.outcomes), dtype=int)
            for rows in self.by_series.values():
                self.times[rows] = np.arange(len(rows))
        # The rank of each row's cutoff. A row with no cutoff sorts last, and so counts as the latest.
        _, self.cutoff_ranks = np.unique(_times_as_array(columns.get("cutoff", self.times)), return_inverse=True)
        # Each interval's percentage as text: "80" for the column combined-lo-80.
        self.interval_widths = [name.split("-lo-")[1] for name in columns if name.startswith("combined-lo-")]

    def latest_forecasts(self, among: Any) -> Any:
        """The rows to draw from `among`, in order of time: for each of the last times, the row with the latest cutoff.

        A backtest forecasts the same time from several cutoffs, and a line can show only one of those forecasts.
        """
        order = among[np.lexsort((self.cutoff_ranks[among], self.times[among]))]
        times = self.times[order]
        is_last_of_its_time = np.append(times[1:] != times[:-1], True)
        return order[is_last_of_its_time][-_LAST_TIMES:]

    def choose_series(self, chosen: Sequence[Any] | None) -> list[str]:
        """The names of the series to draw. By default they are the largest, a middling one and a small one.

        A series that several columns name is chosen by a tuple, such as ("north", "milk").
        """
        if chosen is not None:
            listed = [chosen] if isinstance(chosen, str) else chosen
            names = [", ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in listed]
            if not names or not set(names) <= self.by_series.keys():
                raise InputError(f"Name series of the table, such as {next(iter(self.by_series))!r}.")
            return names
        sizes = np.nan_to_num(abs(self.outcomes))
        ranked = sorted(self.by_series, key=lambda name: -sizes[self.by_series[name]].mean())
        count = min(_DEFAULT_SERIES_COUNT, len(ranked))
        return [ranked[place * len(ranked) // count] for place in range(count)]

    def numbers(self, name: str) -> Any:
        return np.array(self._columns[name], dtype=float)


def _times_as_array(column: Any) -> Any:
    """A column of times as an array. From JSON it is a list, with dates as text."""
    if hasattr(column, "dtype"):
        return column
    holds_dates = any(isinstance(cell, str) for cell in column)
    return np.array(column, dtype="datetime64[us]" if holds_dates else float)


class _Band(NamedTuple):
    """A shaded range around a series' forecasts. The arrays are (times,)."""

    label: str
    # The rows whose times the band covers, and its lower and upper edge at each.
    rows: Any
    low: Any
    high: Any


def _draw_chosen_series(section: Any, rows: _Rows, shown: list[str], lettering: elements.Lettering) -> None:
    """Draw a panel for each of the series `shown`, one under another, with one legend for all."""
    panels = section.subplots(len(shown), squeeze=False)[:, 0]
    for axes, name in zip(panels, shown, strict=True):
        _draw_series(axes, rows, name)
        heading = lettering(name)
        if name == shown[0] and len(rows.by_series) > len(shown):
            heading += f", of {len(rows.by_series):,} series"
        elements.set_panel_title(axes, heading)
    section.legend(*panels[-1].get_legend_handles_labels(), loc="outside upper right", ncols=5, frameon=False)


def _draw_series(axes: Any, rows: _Rows, name: str) -> None:
    """Draw one series: its outcomes, and each time's latest forecast with its bands."""
    own = np.array(rows.by_series[name])
    if rows.levels is None:
        middle = rows.latest_forecasts(own)
        bands = _interval_bands(rows, middle)
    else:
        levels = np.unique(rows.levels[own])
        by_level = {level: rows.latest_forecasts(own[rows.levels[own] == level]) for level in levels}
        nearest_to_median = levels[abs(levels - 0.5).argmin()]
        middle = by_level[nearest_to_median]
        bands = _quantile_bands(rows, by_level)
    for index, band in enumerate(bands):
        opacity = _WIDEST_BAND_OPACITY + _OPACITY_STEP * index
        times = rows.times[band.rows]
        axes.fill_between(times, band.low, band.high, color=_BLUE, alpha=opacity, linewidth=0, label=band.label)
    axes.plot(rows.times[middle], rows.numbers("combined")[middle], color=_BLUE, linewidth=1.4, label="combined")
    axes.plot(rows.times[middle], rows.outcomes[middle], ".", color="black", markersize=4, label="outcome")
    _format_time_axes(axes, rows)


def _interval_bands(rows: _Rows, shown: Any) -> list[_Band]:
    """A band for each interval of the result, over the rows `shown`, with the widest first."""
    bands = []
    for width in sorted(rows.interval_widths, key=float, reverse=True):
        low = rows.numbers(f"combined-lo-{width}")[shown]
        high = rows.numbers(f"combined-hi-{width}")[shown]
        bands.append(_Band(f"{width}% interval", shown, low, high))
    return bands


def _quantile_bands(rows: _Rows, by_level: Mapping[float, Any]) -> list[_Band]:
    """Up to two bands for a table with a row for each quantile: the outermost pair of levels, and a pair halfway in.

    `by_level` has the rows to draw for each level. A pair is skipped if its two levels are not given for the same
    times.
    """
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
    """Average the rows' weights, (rows, experts), over steps of one or more consecutive times.

    Returns the edges of the steps, (steps + 1,), and the mean weights in each step, (steps, experts).
    """
    times, rank = np.unique(rows.times, return_inverse=True)
    sums = np.zeros((len(times), shares.shape[1]))
    np.add.at(sums, rank, shares)
    span = elements.rows_per_point(len(times))
    last_step = times[-1] - times[-2] if len(times) > 1 else 1
    return np.append(times[::span], times[-1] + last_step), elements.average_weights(sums, span)


def _draw_leads(axes: Any, scores: Scores | None) -> None:
    """Draw the combination's error over the plain average's at each lead, with a line at 1, where they are equal."""
    by_lead = scores.by_lead if scores else []
    known = [score for score in by_lead if score.ratio is not None]
    axes.axhline(1, color=elements.GREY, linewidth=1)
    axes.plot([score.lead for score in known], [score.ratio for score in known], ".-", color=_BLUE)
    axes.set(xlabel="lead")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    elements.hide_top_and_right_borders(axes)
    elements.set_panel_title(axes, "Error over the plain average's")


def _format_time_axes(axes: Any, rows: _Rows) -> None:
    """Style a panel whose horizontal axis is time. Dates get short labels that do not overlap."""
    elements.hide_top_and_right_borders(axes)
    if rows.times.dtype.kind == "M":
        locator = dates.AutoDateLocator(maxticks=9)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))

"""A combined table as one figure: a few series with their bands, the weights over time, and the ratio by lead."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.figure import Figure

from horizonless_client import pictures, values
from horizonless_client.errors import InputError
from horizonless_client.frames import Frame, as_list, as_time
from horizonless_client.layout import COMBINED, Layout
from horizonless_client.scores import Scores

_MOST_SERIES = 3
# Of each series, so that single outcomes can still be seen.
_LAST_TIMES = 80
_BLUE = "C0"
_BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False, "fontsize": "small"}
_ZONE = re.compile(r"(?<=:\d\d)(\.\d+)?(Z|[-+]\d\d:?\d\d)$")


def figure(
    layout: Layout, frames: list[Any], weights: Mapping[str, Any], scores: Scores | None, chosen: Sequence[Any] | None
) -> Any:
    rows = _Rows(layout, [Frame(frame) for frame in frames if frame is not None])
    shown = rows.choose(chosen)
    names = list(weights)
    shares = np.nan_to_num(np.array(list(weights.values()), dtype=float).T)
    named = pictures.heaviest(shares.sum(axis=0))
    lettering = pictures.Lettering([*(names[index] for index in named), *shown])
    with lettering.style():
        picture = Figure(figsize=(11, 1.9 * len(shown) + 3.2), layout="constrained")
        above, below = picture.subfigures(2, height_ratios=[1.9 * len(shown), 3.2], squeeze=False)[:, 0]
        for axes, name in zip(above.subplots(len(shown), squeeze=False)[:, 0], shown, strict=True):
            _draw_series(axes, rows, name)
            of = f", of {len(rows.by_series):,} series" if name == shown[0] and len(rows.by_series) > len(shown) else ""
            axes.set_title(f"{lettering(name)}{of}", loc="left", fontsize="medium")
        above.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=5, frameon=False)
        left, right = below.subplots(1, 2, width_ratios=[2.2, 1])
        left.legend(*_draw_weights(left, rows, shares, named, names, lettering), **_BESIDE)
        _draw_leads(right, scores)
    lettering.print_key()
    return picture


class _Rows:
    """The result's columns as arrays, through `frame` and `future`."""

    def __init__(self, layout: Layout, frames: list[Frame]) -> None:
        self._frames, self.size = frames, sum(map(len, frames))
        keys = zip(*map(self._cells, layout.series), strict=True) if layout.series else [(layout.outcome,)] * self.size
        self.by_series: dict[str, list[int]] = {}
        for row, key in enumerate(keys):
            self.by_series.setdefault(", ".join(map(str, key)), []).append(row)
        self.outcomes = self.numbers(layout.outcome)
        self.outcomes[len(frames[0]) :] = np.nan
        self.levels = None if layout.level is None else self.numbers(layout.level)
        self.times = np.zeros(self.size, dtype=int) if layout.time is None else self._times(layout.time)
        for rows in self.by_series.values() if layout.time is None else ():
            self.times[rows] = np.arange(len(rows))
        # A future with no cutoff is the latest.
        cutoffs = self.times if layout.cutoff is None else self._times(layout.cutoff)
        self.recency = np.unique(cutoffs, return_inverse=True)[1] + self.size * (np.arange(self.size) >= len(frames[0]))
        self.bands = [name.split("-lo-")[1] for name in frames[0].columns if name.startswith(f"{COMBINED}-lo-")]

    def choose(self, chosen: Sequence[Any] | None) -> list[str]:
        """By default the largest series, a middling one and a small one."""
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
        return np.array(values.floats(self._cells(name), name, texts=True), dtype=float)

    def _cells(self, name: str) -> list[Any]:
        return [cell for each in self._frames for cell in (as_list(each[name]) if name in each else [None] * len(each))]

    def _times(self, name: str) -> Any:
        cells = self._cells(name)
        # Drawn on the local clock.
        plain = {cell: as_time(cell) for cell in set(cells)}
        if any(isinstance(time, str) for time in plain.values()):
            parsed = {cell: np.datetime64(time and _ZONE.sub("", time), "s") for cell, time in plain.items()}
            return np.array([parsed[cell] for cell in cells])
        return np.array([plain[cell] or 0 for cell in cells])


def _draw_series(axes: Any, rows: _Rows, name: str) -> None:
    """Each time's latest forecast."""

    def latest(among: Any) -> Any:
        order = among[np.lexsort((rows.recency[among], rows.times[among]))]
        return order[np.append(rows.times[order][1:] != rows.times[order][:-1], True)][-_LAST_TIMES:]

    own, combined = np.array(rows.by_series[name]), rows.numbers(COMBINED)
    if rows.levels is None:
        middle = latest(own)
        bands = [
            (
                f"{width}% interval",
                middle,
                rows.numbers(f"{COMBINED}-lo-{width}")[middle],
                rows.numbers(f"{COMBINED}-hi-{width}")[middle],
            )
            for width in sorted(rows.bands, key=float, reverse=True)
        ]
    else:
        levels = np.unique(rows.levels[own])
        at = {level: latest(own[rows.levels[own] == level]) for level in levels}
        middle = at[levels[abs(levels - 0.5).argmin()]]
        pairs = [(low, high) for low, high in zip(levels, levels[::-1], strict=True) if low < high]
        bands = [
            (f"{low:g} to {high:g}", at[low], combined[at[low]], combined[at[high]])
            for low, high in pairs[:: max(len(pairs) // 2, 1)][:2]
            if np.array_equal(rows.times[at[low]], rows.times[at[high]])
        ]
    for place, (label, at_rows, low, high) in enumerate(bands):
        axes.fill_between(
            rows.times[at_rows], low, high, color=_BLUE, alpha=0.14 + 0.1 * place, linewidth=0, label=label
        )
    axes.plot(rows.times[middle], combined[middle], color=_BLUE, linewidth=1.4, label=COMBINED)
    axes.plot(rows.times[middle], rows.outcomes[middle], ".", color="black", markersize=4, label="outcome")
    _tidy(axes, rows)


def _draw_weights(axes: Any, rows: _Rows, shares: Any, named: Any, names: list[str], lettering: Any) -> Any:
    times, place = np.unique(rows.times, return_inverse=True)
    sums = np.zeros((len(times), len(names)))
    np.add.at(sums, place, shares)
    span = pictures.span_for(len(times))
    step = times[-1] - times[-2] if len(times) > 1 else 1
    edges = np.append(times[::span], times[-1] + step)
    axes.set_title("Weights over time, as a mean over series and leads", loc="left", fontsize="medium")
    _tidy(axes, rows)
    return pictures.stack(axes, edges, pictures.averaged(sums, span), named, names, lettering)


def _draw_leads(axes: Any, scores: Scores | None) -> None:
    known = [each for each in (scores.by_lead if scores else []) if each.ratio is not None]
    axes.axhline(1, color=pictures.GREY, linewidth=1)
    axes.plot([each.lead for each in known], [each.ratio for each in known], ".-", color=_BLUE)
    axes.set(xlabel="lead")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title("Error over the plain average's", loc="left", fontsize="medium")


def _tidy(axes: Any, rows: _Rows) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    if rows.times.dtype.kind == "M":
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(maxticks=9))
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))

"""A combined table as one figure: a few series with their bands, the weights over time, and the ratio by lead."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.figure import Figure

from horizonless_client import pictures
from horizonless_client.errors import InputError
from horizonless_client.pictures.champion import ChampionComparison
from horizonless_client.scores import Scores

_MOST_SERIES = 3
# Of each series, so that single outcomes can still be seen.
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
    """`columns` are the route's compact ones. `title` stands over a series that has no name."""
    rows = _Rows(columns, title)
    shown = rows.choose(chosen)
    names = list(weights)
    shares = np.nan_to_num(np.array(list(weights.values()), dtype=float).T)
    named = pictures.heaviest(shares.sum(axis=0))
    champion = scores and scores.champion
    series = columns.get("series", [title] * len(rows.outcomes))
    comparison = (
        ChampionComparison(columns, series, rows.times, rows.outcomes, champion)
        if champion and champion.series
        else None
    )
    lettering = pictures.Lettering(
        [*(names[index] for index in named), *shown, *(comparison.names if comparison else ())]
    )
    with lettering.style():
        heights = [*([comparison.height] if comparison else []), 1.9 * len(shown), 3.2]
        picture = Figure(figsize=(11, sum(heights)), layout="constrained")
        *top, above, below = picture.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        if comparison:
            comparison.draw(top[0], lettering)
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
    def __init__(self, columns: Mapping[str, Any], title: str) -> None:
        self._columns = columns
        self.outcomes = np.array(columns["outcome"], dtype=float)
        self.by_series: dict[str, list[int]] = {}
        for row, name in enumerate(columns.get("series", [title] * len(self.outcomes))):
            self.by_series.setdefault(name, []).append(row)
        self.levels = self.numbers("level") if "level" in columns else None
        self.times = _times(columns.get("time", np.zeros(len(self.outcomes), dtype=int)))
        for rows in () if "time" in columns else self.by_series.values():
            self.times[rows] = np.arange(len(rows))
        # A row with no cutoff sorts last, and is the latest.
        self.recency = np.unique(_times(columns.get("cutoff", self.times)), return_inverse=True)[1]
        self.bands = [name.split("-lo-")[1] for name in columns if name.startswith("combined-lo-")]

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
        return np.array(self._columns[name], dtype=float)


def _times(column: Any) -> Any:
    """JSON has dates as text."""
    if hasattr(column, "dtype"):
        return column
    return np.array(column, dtype="datetime64[us]" if any(isinstance(each, str) for each in column) else float)


def _draw_series(axes: Any, rows: _Rows, name: str) -> None:
    """Each time's latest forecast."""

    def latest(among: Any) -> Any:
        order = among[np.lexsort((rows.recency[among], rows.times[among]))]
        return order[np.append(rows.times[order][1:] != rows.times[order][:-1], True)][-_LAST_TIMES:]

    own = np.array(rows.by_series[name])
    combined = rows.numbers("combined")
    if rows.levels is None:
        middle = latest(own)
        bands = [
            (
                f"{width}% interval",
                middle,
                rows.numbers(f"combined-lo-{width}")[middle],
                rows.numbers(f"combined-hi-{width}")[middle],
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
    axes.plot(rows.times[middle], combined[middle], color=_BLUE, linewidth=1.4, label="combined")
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

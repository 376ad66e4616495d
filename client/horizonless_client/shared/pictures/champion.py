"""Draws the combination against a champion: over time, by lead, and in the series that gained and lost most.

Every panel shows the *change* in the error: the combination's error over the champion's, less 1. So −10% is a gain.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.colors import TwoSlopeNorm
from matplotlib.ticker import PercentFormatter

from horizonless_client.shared.pictures import elements
from horizonless_client.shared.scores import Champion

# This many series that gained most are shown, and this many that lost most.
_SERIES_AT_EACH_END = 6
# Time is cut into this many spans. Within those limits, each has enough times to show more than noise.
_MIN_SPANS = 3
_MAX_SPANS = 12
_MIN_TIMES_IN_A_SPAN = 3
# A change of this size or more gets the darkest colour.
_DARKEST_CHANGE = 0.5
# On the colour of a larger change than this, text must be white to be read.
_WHITE_TEXT_FROM = 0.6 * _DARKEST_CHANGE
_GAIN_COLOUR = "#2166ac"
_LOSS_COLOUR = "#b2182b"
# Heights in inches: of the bar charts; of all the panels without the heat map's rows; and of each of those rows.
_BARS_HEIGHT = 2.2
_FIXED_HEIGHT = 3.4
_SERIES_HEIGHT = 0.26
# About this many characters of labels fit under a bar chart. Some labels are skipped if there are more.
_LABEL_CHARACTERS = 70


class ChampionComparison:
    """The combination's losses beside the champion's, in the rows in which both were scored.

    `columns` are the compact columns of a result, and `series`, `times` and `outcomes` each have an entry for each row.
    """

    def __init__(self, columns: Mapping[str, Any], series: Any, times: Any, outcomes: Any, champion: Champion) -> None:
        self.champion = champion
        losses = np.array(columns["loss"], dtype=float)
        champion_losses = np.array(columns["champion_loss"], dtype=float)
        is_scored = ~np.isnan(losses + champion_losses)
        losses = losses[is_scored]
        champion_losses = champion_losses[is_scored]
        self._series_names, self._series_of_row = np.unique(
            np.asarray(series, dtype=object)[is_scored], return_inverse=True
        )
        # Divide by each series' mean loss, so that a small series counts as much as a large one.
        scales = np.bincount(self._series_of_row, losses + champion_losses) / np.bincount(self._series_of_row)
        scale_of_row = np.where(scales > 0, scales, 1)[self._series_of_row]
        self._losses = losses / scale_of_row
        self._champion_losses = champion_losses / scale_of_row
        self._outcome_sizes = abs(outcomes[is_scored])
        self._leads = np.array(columns["lead"], dtype=float)[is_scored].astype(int)
        self._span_of_row, self._span_starts = _split_into_spans(times[is_scored])
        self._change_of_series = self._error_change(self._series_of_row)
        self._shown_series = _best_and_worst(self._change_of_series)

    @property
    def names(self) -> list[str]:
        """The users' names that will be drawn, for which fonts must be found."""
        return [*self._series_names[self._shown_series], self.champion.name]

    @property
    def height(self) -> float:
        """The height that the panels need, in inches."""
        return _FIXED_HEIGHT + _SERIES_HEIGHT * len(self._shown_series)

    def draw(self, figure: Any, lettering: Any) -> None:
        """Draw the verdict as a title, bars of the change over time and by lead, and a heat map of the series."""
        champion = self.champion
        figure.suptitle(
            f"Against {lettering(champion.name)}, the error is lower in {champion.series_better:,} of "
            f"{champion.series:,} series. The verdict, by {champion.loss} loss: {champion.verdict}.",
            x=0.01,
            ha="left",
            fontweight="bold",
        )
        above, below = figure.subfigures(2, height_ratios=[_BARS_HEIGHT, self.height - _BARS_HEIGHT])
        over_time, by_lead = above.subplots(1, 2, width_ratios=[2.2, 1])
        leads, lead_of_row = np.unique(self._leads, return_inverse=True)
        _draw_bars(
            over_time,
            self._error_change(self._span_of_row),
            self._span_labels(),
            "Change in the error over time. Below 0 is better.",
        )
        _draw_bars(by_lead, self._error_change(lead_of_row), list(map(str, leads)), "By lead")
        self._draw_series(below.subplots(), lettering)

    def _draw_series(self, axes: Any, lettering: Any) -> None:
        """Draw a heat map of the change, with a row for each series shown and a column for each span of time."""
        spans = len(self._span_starts)
        changes = self._error_change(self._series_of_row * spans + self._span_of_row, len(self._series_names) * spans)
        # (series shown, spans)
        cells = changes.reshape(-1, spans)[self._shown_series]
        colours = TwoSlopeNorm(0, -_DARKEST_CHANGE, _DARKEST_CHANGE)
        axes.imshow(cells.clip(-1, 1), cmap="RdBu_r", norm=colours, aspect="auto")
        for (row, span), change in np.ndenumerate(cells):
            shade = "white" if abs(change) > _WHITE_TEXT_FROM else "black"
            axes.text(span, row, _format_change(change), ha="center", va="center", fontsize="x-small", color=shade)
        named = [
            f"{lettering(self._series_names[code])}  {_format_change(self._change_of_series[code])}"
            for code in self._shown_series
        ]
        axes.set_yticks(range(len(named)), named, fontsize="small")
        axes.set_xticks(range(spans), self._span_labels(), fontsize="x-small")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        has_a_hidden_middle = np.count_nonzero(~np.isnan(self._change_of_series)) > len(self._shown_series)
        if has_a_hidden_middle:
            axes.axhline(_SERIES_AT_EACH_END - 0.5, color="white", linewidth=5)
        title = (
            "The series that gained and lost most: in all, and in each period. Blue is better. Blank: not comparable."
        )
        elements.set_panel_title(axes, title)

    def _error_change(self, groups: Any, count: int = 0) -> Any:
        """The change in the error for each group of rows. Under square loss, it is the change in the RMSE.

        `groups` is (rows,), and numbers each row's group from 0. The result is (groups,), with at least `count`
        entries. It is NaN for a group whose outcomes are all 0, since there a tiny forecast can be many times worse
        than another.
        """
        losses = np.bincount(groups, self._losses, count)
        champion_losses = np.bincount(groups, self._champion_losses, count)
        sizes = np.bincount(groups, self._outcome_sizes, count)
        power = 0.5 if self.champion.loss == "square" else 1
        with np.errstate(all="ignore"):
            return np.where(sizes > 0, losses / champion_losses, np.nan) ** power - 1

    def _span_labels(self) -> list[str]:
        """Each span's first time as text: a number, a date, or a date and a time if two spans start on one day."""
        if self._span_starts.dtype.kind != "M":
            return [f"{start:.10g}" for start in self._span_starts]
        is_daily = len(np.unique(self._span_starts.astype("M8[D]"))) == len(self._span_starts)
        return [str(start).replace("T", "\n") for start in self._span_starts.astype("M8[D]" if is_daily else "M8[m]")]


def _best_and_worst(changes: Any) -> Any:
    """The indices of the series to show, from the greatest gain to the greatest loss. `changes` is (series,)."""
    # NaN sorts last, and is dropped. One series is always kept, so that the heat map is never empty.
    comparable = np.count_nonzero(~np.isnan(changes))
    ranked = np.argsort(changes, kind="stable")[: max(comparable, 1)]
    if len(ranked) > 2 * _SERIES_AT_EACH_END:
        return np.delete(ranked, slice(_SERIES_AT_EACH_END, -_SERIES_AT_EACH_END))
    return ranked


def _split_into_spans(times: Any) -> tuple[Any, Any]:
    """Cut time into spans with about equally many distinct times.

    Return each row's span, and each span's first time.
    """
    distinct, rank = np.unique(times, return_inverse=True)
    count = int(np.clip(len(distinct) // _MIN_TIMES_IN_A_SPAN, min(len(distinct), _MIN_SPANS), _MAX_SPANS))
    span_of_time = np.arange(len(distinct)) * count // len(distinct)
    return span_of_time[rank], distinct[np.searchsorted(span_of_time, range(count))]


def _draw_bars(axes: Any, changes: Any, labels: list[str], title: str) -> None:
    """Draw a bar for each change, in blue for a gain and in red for a loss."""
    shown = np.where(np.isinf(changes), np.nan, changes)
    axes.bar(range(len(shown)), shown, color=np.where(shown < 0, _GAIN_COLOUR, _LOSS_COLOUR))
    axes.axhline(0, color=elements.GREY, linewidth=1)
    step = 1 + len(labels) * max(map(len, labels)) // _LABEL_CHARACTERS
    axes.set_xticks(range(0, len(labels), step), labels[::step], fontsize="x-small")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    elements.hide_top_and_right_borders(axes)
    elements.set_panel_title(axes, title)


def _format_change(change: float) -> str:
    """A change as a signed percentage that fits in a cell. NaN gives a blank."""
    if np.isnan(change):
        return ""
    return "over +999%" if change > 9.99 else f"{change:+z.0%}"

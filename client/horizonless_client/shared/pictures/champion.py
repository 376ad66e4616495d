"""The combination against a champion: over time, by lead, and in the series that gained and lost most."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.colors import TwoSlopeNorm
from matplotlib.ticker import PercentFormatter

from horizonless_client.shared.pictures import elements
from horizonless_client.shared.scores import Champion

# This many series that gained most are shown, and this many that lost most.
_MOST_SERIES = 6
# Time is cut into at most this many spans. Each should have this many times, or it shows only chance.
_MOST_SPANS = 12
_FEWEST_TIMES = 3
# The colours end at this change in the error.
_DARKEST = 0.5


class ChampionComparison:
    """The combination's losses beside the champion's, in the rows in which both were scored."""

    def __init__(self, columns: Mapping[str, Any], series: Any, times: Any, outcomes: Any, champion: Champion) -> None:
        self.champion = champion
        losses = np.array(columns["loss"], dtype=float)
        champion_losses = np.array(columns["champion_loss"], dtype=float)
        is_scored = ~np.isnan(losses + champion_losses)
        losses = losses[is_scored]
        champion_losses = champion_losses[is_scored]
        self._names, self._series = np.unique(np.asarray(series, dtype=object)[is_scored], return_inverse=True)
        # Divide by each series' mean loss, so that a small series counts as much as a large one.
        scales = np.bincount(self._series, losses + champion_losses) / np.bincount(self._series)
        scale_of_row = np.where(scales > 0, scales, 1)[self._series]
        self._losses = losses / scale_of_row
        self._champion_losses = champion_losses / scale_of_row
        self._sizes = abs(outcomes[is_scored])
        self._leads = np.array(columns["lead"], dtype=float)[is_scored].astype(int)
        self._span, self._starts = _spans(times[is_scored])
        self._changes = self._change(self._series)
        # From the greatest gain to the greatest loss. Series with no change to show sort last, and are dropped.
        comparable = np.count_nonzero(~np.isnan(self._changes))
        self._shown = np.argsort(self._changes, kind="stable")[: max(comparable, 1)]
        if len(self._shown) > 2 * _MOST_SERIES:
            self._shown = np.delete(self._shown, slice(_MOST_SERIES, -_MOST_SERIES))

    @property
    def names(self) -> list[str]:
        return [*self._names[self._shown], self.champion.name]

    @property
    def height(self) -> float:
        return 3.4 + 0.26 * len(self._shown)

    def draw(self, figure: Any, lettering: Any) -> None:
        champion = self.champion
        figure.suptitle(
            f"Against {lettering(champion.name)}, the error is lower in {champion.series_better:,} of "
            f"{champion.series:,} series. The verdict, by {champion.loss} loss: {champion.verdict}.",
            x=0.01,
            ha="left",
            fontweight="bold",
        )
        above, below = figure.subfigures(2, height_ratios=[2.2, self.height - 2.2])
        over_time, by_lead = above.subplots(1, 2, width_ratios=[2.2, 1])
        leads, place = np.unique(self._leads, return_inverse=True)
        _bars(over_time, self._change(self._span), self._labels(), "Change in the error over time. Below 0 is better.")
        _bars(by_lead, self._change(place), list(map(str, leads)), "By lead")
        self._draw_series(below.subplots(), lettering)

    def _draw_series(self, axes: Any, lettering: Any) -> None:
        spans = len(self._starts)
        changes = self._change(self._series * spans + self._span, len(self._names) * spans)
        # (series shown, spans)
        cells = changes.reshape(-1, spans)[self._shown]
        colours = TwoSlopeNorm(0, -_DARKEST, _DARKEST)
        axes.imshow(cells.clip(-1, 1), cmap="RdBu_r", norm=colours, aspect="auto")
        for (row, span), change in np.ndenumerate(cells):
            shade = "white" if abs(change) > 0.6 * _DARKEST else "black"
            axes.text(span, row, _percent(change), ha="center", va="center", fontsize="x-small", color=shade)
        named = [f"{lettering(self._names[code])}  {_percent(self._changes[code])}" for code in self._shown]
        axes.set_yticks(range(len(named)), named, fontsize="small")
        axes.set_xticks(range(spans), self._labels(), fontsize="x-small")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        if len(self._shown) < len(self._names):
            axes.axhline(_MOST_SERIES - 0.5, color="white", linewidth=5)
        title = (
            "The series that gained and lost most: in all, and in each period. Blue is better. Blank: no outcome but 0."
        )
        axes.set_title(title, loc="left", fontsize="medium")

    def _change(self, scope: Any, count: int = 0) -> Any:
        """The combination's error over the champion's, less 1, for each code of `scope`. Square loss gives the RMSE's.

        `scope` is (rows,), and the result has at least `count` entries. It is NaN where every outcome is 0, since any
        forecast there is many times worse than 0.
        """
        losses = np.bincount(scope, self._losses, count)
        champion_losses = np.bincount(scope, self._champion_losses, count)
        sizes = np.bincount(scope, self._sizes, count)
        power = 0.5 if self.champion.loss == "square" else 1
        with np.errstate(all="ignore"):
            return np.where(sizes > 0, losses / champion_losses, np.nan) ** power - 1

    def _labels(self) -> list[str]:
        if self._starts.dtype.kind != "M":
            return [f"{start:.10g}" for start in self._starts]
        is_daily = len(np.unique(self._starts.astype("M8[D]"))) == len(self._starts)
        return [str(start).replace("T", "\n") for start in self._starts.astype("M8[D]" if is_daily else "M8[m]")]


def _spans(times: Any) -> tuple[Any, Any]:
    """Cut time into spans of about equally many times. Return each row's span, and each span's first time."""
    distinct, rank = np.unique(times, return_inverse=True)
    count = int(np.clip(len(distinct) // _FEWEST_TIMES, min(len(distinct), _FEWEST_TIMES), _MOST_SPANS))
    span_of_time = np.arange(len(distinct)) * count // len(distinct)
    return span_of_time[rank], distinct[np.searchsorted(span_of_time, range(count))]


def _bars(axes: Any, changes: Any, labels: list[str], title: str) -> None:
    shown = np.where(np.isinf(changes), np.nan, changes)
    axes.bar(range(len(shown)), shown, color=np.where(shown < 0, "#2166ac", "#b2182b"))
    axes.axhline(0, color=elements.GREY, linewidth=1)
    step = 1 + len(labels) * max(map(len, labels)) // 70
    axes.set_xticks(range(0, len(labels), step), labels[::step], fontsize="x-small")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(title, loc="left", fontsize="medium")


def _percent(change: float) -> str:
    if np.isnan(change):
        return ""
    return "over +999%" if change > 9.99 else f"{change:+z.0%}"

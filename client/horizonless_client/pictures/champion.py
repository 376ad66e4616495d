"""The combination against a champion: over time, by lead, and in the series that gained and lost most."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.colors import TwoSlopeNorm
from matplotlib.ticker import PercentFormatter

from horizonless_client import pictures
from horizonless_client.scores import Champion

# Of the series at each end, and of the spans of time. Fewer times in a span show only chance.
_MOST_SERIES = 6
_MOST_SPANS = 12
_FEWEST_TIMES = 3
# The colours end at this change in the error.
_DARKEST = 0.5


class ChampionComparison:
    """The rows in which both were scored."""

    def __init__(self, columns: Mapping[str, Any], series: Any, times: Any, outcomes: Any, champion: Champion) -> None:
        ours, theirs, leads = (np.array(columns[name], dtype=float) for name in ("loss", "champion_loss", "lead"))
        both = ~np.isnan(ours + theirs)
        self.champion = champion
        self._names, self._series = np.unique(np.asarray(series, dtype=object)[both], return_inverse=True)
        # Each series in its own units, so that a small one counts as much as a large one.
        units = np.bincount(self._series, ours[both] + theirs[both]) / np.bincount(self._series)
        self._ours, self._theirs = (each[both] / np.where(units > 0, units, 1)[self._series] for each in (ours, theirs))
        self._sizes = abs(outcomes[both])
        self._leads = leads[both].astype(int)
        (self._times, place) = np.unique(times[both], return_inverse=True)
        spans = int(np.clip(len(self._times) // _FEWEST_TIMES, min(len(self._times), _FEWEST_TIMES), _MOST_SPANS))
        self._span = place * spans // len(self._times)
        self._starts = self._times[
            np.searchsorted(np.arange(len(self._times)) * spans // len(self._times), range(spans))
        ]
        self._changes = self._change(self._series)
        ranked = np.argsort(self._changes, kind="stable")[: max(np.count_nonzero(~np.isnan(self._changes)), 1)]
        self._shown = (
            ranked if len(ranked) <= 2 * _MOST_SERIES else np.delete(ranked, slice(_MOST_SERIES, -_MOST_SERIES))
        )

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
        cells = self._change(self._series * spans + self._span, len(self._names) * spans).reshape(-1, spans)[
            self._shown
        ]
        colours = TwoSlopeNorm(0, -_DARKEST, _DARKEST)
        axes.imshow(cells.clip(-1, 1), cmap="RdBu_r", norm=colours, aspect="auto")
        for (row, span), change in np.ndenumerate(cells):
            shade = "white" if abs(change) > 0.6 * _DARKEST else "black"
            axes.text(span, row, _percent(change), ha="center", va="center", fontsize="x-small", color=shade)
        named = [f"{lettering(self._names[each])}  {_percent(self._changes[each])}" for each in self._shown]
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
        """In each scope, the combination's error over the champion's, less 1. Under square loss it is the RMSE.

        NaN where every outcome is 0, since any forecast there is many times worse than 0.
        """
        ours, theirs, sizes = (np.bincount(scope, each, count) for each in (self._ours, self._theirs, self._sizes))
        with np.errstate(all="ignore"):
            return np.where(sizes > 0, ours / theirs, np.nan) ** (0.5 if self.champion.loss == "square" else 1) - 1

    def _labels(self) -> list[str]:
        if self._starts.dtype.kind != "M":
            return [f"{each:.10g}" for each in self._starts]
        is_daily = len(np.unique(self._starts.astype("M8[D]"))) == len(self._starts)
        return [str(each).replace("T", "\n") for each in self._starts.astype("M8[D]" if is_daily else "M8[m]")]


def _bars(axes: Any, changes: Any, labels: list[str], title: str) -> None:
    shown = np.where(np.isinf(changes), np.nan, changes)
    axes.bar(range(len(shown)), shown, color=np.where(shown < 0, "#2166ac", "#b2182b"))
    axes.axhline(0, color=pictures.GREY, linewidth=1)
    step = 1 + len(labels) * max(map(len, labels)) // 70
    axes.set_xticks(range(0, len(labels), step), labels[::step], fontsize="x-small")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(title, loc="left", fontsize="medium")


def _percent(change: float) -> str:
    return "" if np.isnan(change) else "over +999%" if change > 9.99 else f"{change:+z.0%}"

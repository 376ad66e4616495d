"""Each model's scores by series, lead or cutoff."""

from collections.abc import Collection
from typing import Any

import numpy as np

from horizonless.common.arrays import Floats, Ints, factorize, first_rows
from horizonless.forecasts.combining.panel import Arranged
from horizonless.forecasts.scoring.scorer import Scorer
from horizonless.tables.forecasts import Forecasts

FIGURES = ("rows", "mean_loss", "wape", "bias")


def model_names(ours: list[str], experts: list[str]) -> list[str]:
    """The names of rows of scores: ours, and then the experts'. An expert with one of ours is `average (expert)`."""
    names = list(ours)
    for expert in experts:
        name = expert
        while name in ours or (name != expert and name in experts):
            name += " (expert)"
        names.append(name)
    return names


class Breakdown:
    """A part is a value of the keys that has an outcome. It has an entry for each model."""

    def __init__(self, rows: Arranged, read: Forecasts, by: Collection[str]) -> None:
        timeline = rows.timeline
        self._rows = rows
        self._known = np.flatnonzero(~np.isnan(rows.outcomes))
        keys = {"series": timeline.series, "lead": factorize(timeline.steps_ahead), "cutoff": timeline.cutoff}
        keys = {name: keys[name][self._known] for name in by}
        if "lead" in by and (name := read.roles.one("lead")) is not None and len(self._known):
            # The table's own, which need not count from 1. Rows with an outcome are never the future's.
            codes = read.stack.first.codes(read.stack.first.raw.find(name))
            keys["lead"] = codes[read.source[timeline.source[self._known]]]
        self._part = factorize(*keys.values()) if len(self._known) else self._known
        self._firsts = self._known[first_rows(self._part)] if len(self._known) else self._known
        self._models = model_names(["combined", "average"], rows.table.experts)

    def __len__(self) -> int:
        return len(self._firsts) * len(self._models)

    @property
    def examples(self) -> Ints:
        """For each entry, a row of the table in its part: one of the earliest."""
        return self._rows.timeline.source[self._firsts].repeat(len(self._models))

    @property
    def leads(self) -> Ints:
        return self._rows.timeline.steps_ahead[self._firsts].repeat(len(self._models))

    def columns(self, combined: Floats) -> dict[str, Any]:
        """`combined` is in the order of issue."""
        rows = self._rows
        figures = [self._figures(combined), self._figures(rows.averages())]
        figures += [self._figures(rows.expert(name)) for name in rows.table.experts]
        found = dict(zip(FIGURES, np.stack(figures, axis=2).reshape(len(FIGURES), -1), strict=True))
        return {"model": self._models * len(self._firsts)} | found | {"rows": found["rows"].astype(np.int64)}

    def _figures(self, forecasts: Floats) -> Floats:
        """Quantiles are meant to miss, so they have no WAPE or bias."""
        losses = Scorer(self._rows).losses(forecasts)[self._known]
        outcomes = self._rows.outcomes[self._known]
        errors = forecasts[self._known] - outcomes
        counted = ~np.isnan(losses)
        rows, loss, misses, bias, size = (
            np.bincount(self._part, np.where(counted, each, 0.0))
            for each in (1, losses, abs(errors), errors, abs(outcomes))
        )
        with np.errstate(all="ignore"):
            shares = np.array([misses, bias]) / (size if self._rows.table.levels is None else np.nan)
            return np.array([rows, loss / rows, *np.where(np.isfinite(shares), shares, np.nan)])

"""Each model's scores by series, lead or cutoff."""

from collections.abc import Collection
from typing import Any

import numpy as np

from horizonless.common.arrays import Floats, Ints, factorize, first_rows
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.forecasts.scoring.scorer import Scorer
from horizonless.tables.forecasts import Forecasts

FIGURES = ("rows", "mean_loss", "wape", "bias")


def model_names(ours: list[str], experts: list[str]) -> list[str]:
    """The names of rows of scores: ours, and then the experts'.

    So that all differ, an expert that has one of our names gets a suffix: `average` becomes `average (expert)`.
    """
    names = list(ours)
    for expert in experts:
        name = expert
        while name in ours or (name != expert and name in experts):
            name += " (expert)"
        names.append(name)
    return names


class Breakdown:
    """A *subset* is the rows with an outcome that share the keys `by`. Each has an entry for each model."""

    def __init__(self, panel: SortedPanel, read: Forecasts, by: Collection[str]) -> None:
        timeline = panel.timeline
        self._panel = panel
        # The panel's rows that have an outcome.
        self._known = np.flatnonzero(~np.isnan(panel.outcomes))
        keys = {"series": timeline.series, "lead": factorize(timeline.steps_ahead), "cutoff": timeline.cutoff}
        keys = {name: keys[name][self._known] for name in by}
        if "lead" in by and (name := read.roles.one("lead")) is not None and len(self._known):
            # A column of leads decides the subsets, since it need not count from 1 as the timeline does. Only the
            # first table is read, because the second, the future, has no row with an outcome.
            codes = read.tables.first.codes(read.tables.first.raw.find(name))
            keys["lead"] = codes[read.source[timeline.source[self._known]]]
        # The subset of each of those rows, and the panel's first row in each subset. Both are empty with no outcomes.
        self._subset = factorize(*keys.values()) if len(self._known) else self._known
        self._firsts = self._known[first_rows(self._subset)] if len(self._known) else self._known
        self._models = model_names(["combined", "average"], panel.table.experts)

    def __len__(self) -> int:
        return len(self._firsts) * len(self._models)

    @property
    def key_rows(self) -> Ints:
        """For each entry, the table's row from which its keys are copied: one of the earliest in its subset."""
        return self._panel.timeline.source[self._firsts].repeat(len(self._models))

    @property
    def leads(self) -> Ints:
        """Each entry's steps ahead, which are its key where the table has no column of leads."""
        return self._panel.timeline.steps_ahead[self._firsts].repeat(len(self._models))

    def columns(self, combined: Floats) -> dict[str, Any]:
        """The table of scores, with an entry for each model within each subset. `combined` is in the panel's order."""
        panel = self._panel
        figures = [self._figures(combined), self._figures(panel.averages())]
        figures += [self._figures(panel.expert(name)) for name in panel.table.experts]
        # From (FIGURES, subsets, models) to (FIGURES, entries).
        by_entry = np.stack(figures, axis=2).reshape(len(FIGURES), -1)
        found = dict(zip(FIGURES, by_entry, strict=True))
        return {"model": self._models * len(self._firsts)} | found | {"rows": found["rows"].astype(np.int64)}

    def _figures(self, forecasts: Floats) -> Floats:
        """Of shape (FIGURES, subsets). Quantiles are meant to miss, so they have no WAPE or bias."""
        losses = Scorer(self._panel).losses(forecasts)[self._known]
        outcomes = self._panel.outcomes[self._known]
        errors = forecasts[self._known] - outcomes
        counted = ~np.isnan(losses)
        rows, loss, misses, bias, size = (
            np.bincount(self._subset, np.where(counted, values, 0.0))
            for values in (1, losses, abs(errors), errors, abs(outcomes))
        )
        with np.errstate(all="ignore"):
            shares = np.array([misses, bias]) / (size if self._panel.table.levels is None else np.nan)
            return np.array([rows, loss / rows, *np.where(np.isfinite(shares), shares, np.nan)])

"""Layer 7: at each level, the learned quantile and the models' own are combined in their turn, under pinball loss."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from horizonless.common.arrays import Flags, Floats, safe_divide
from horizonless.forecasts.combining.layers.error_scales import TINY
from horizonless.forecasts.combining.layers.steps import decayed_sums
from horizonless.forecasts.combining.losses import pinball
from horizonless.forecasts.combining.options import CombineOptions
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.learners.loss_functions import PinballLoss

# The ends of the learned interval by whose width a model's quantile is held near the learned one.
WIDTH_LEVELS = (0.1, 0.9)
# No column has an empty name.
_LEARNED = ""
# The learned quantile is calibrated on this table's own errors, and a model's need not be.
_PRIOR = 10.0
# A model's record in a series counts half after this many rows, and as at most this many times better or worse.
_HALF_ROWS = 10
_MOST_RATIO = 10.0


@dataclass(frozen=True)
class OwnQuantiles:
    panel: SortedPanel
    # Where each point forecast was used; the width of the learned 80% interval; and the range of a quantile.
    present: Flags
    widths: Floats
    limits: tuple[Floats | float, Floats | float]

    def as_a_table(self, level: float, learned: Floats) -> SortedPanel:
        """In the order of issue. A quantile is absent where its model's point forecast was set aside."""
        panel = self.panel
        columns = {_LEARNED: learned}
        for name, _, owner in (each for each in panel.own_quantiles if each.level == level):
            own = np.clip(panel.expert(name), *self.limits)
            if owner is not None:
                place = panel.blended.index(owner)
                own[~self.present[:, place] & ~np.isnan(panel.forecasts[:, place])] = np.nan
            columns[name] = self._held_near(own, learned, level)
        table = replace(panel.table, experts=[*columns], forecasts=columns.__getitem__, outcomes=panel.outcomes)
        options = CombineOptions.model_construct(
            loss=PinballLoss(type="pinball", quantile=level),
            prior={_LEARNED: _PRIOR},
            set_aside=panel.options.set_aside,
            outcome_range=[None, None],
        )
        return SortedPanel(table, options, replace(panel.timeline, source=np.arange(len(learned))))

    def _held_near(self, own: Floats, learned: Floats, level: float) -> Floats:
        """Within half a width, times the square of how much better it has been in the series.

        A model's interval is often many times too wide in a small series, and the cautious blends would take that in.
        """
        timeline = self.panel.timeline
        outcomes = self.panel.outcomes
        steps = timeline.steps(~np.isnan(own + learned + outcomes))
        (theirs, counts), (ours, _) = (
            decayed_sums(steps, timeline.series, pinball(each - outcomes, level), 0.0) for each in (own, learned)
        )
        ratios = safe_divide(ours, np.maximum(theirs, ours / _MOST_RATIO), 1.0, TINY).clip(min=1 / _MOST_RATIO)
        radii = self.widths / 2 * ratios ** (2 * counts / (counts + _HALF_ROWS))
        return np.where(np.isnan(learned), own, np.clip(own, learned - radii, learned + radii))


def in_order(quantiles: Sequence[Floats], levels: Sequence[float]) -> list[Floats]:
    """Each row's quantiles, sorted so that none cross."""
    values = np.column_stack([quantiles[each] for each in np.argsort(levels)])
    rising = np.sort(values, axis=1)
    values[~np.isnan(values)] = rising[~np.isnan(rising)]
    return [values[:, place] for place in np.argsort(np.argsort(levels))]

"""Layer 7: at each level, the learned quantile and the models' own are the experts of one more combination."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from horizonless.common.arrays import Flags, Floats, safe_divide
from horizonless.forecasts.combining.layers.error_scales import TINY
from horizonless.forecasts.combining.layers.steps import decayed_sums
from horizonless.forecasts.combining.options import CombineOptions
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.learners.loss_functions import PinballLoss, pinball

# The ends of the learned interval whose width limits how far a model's quantile may lie from the learned one.
WIDTH_LEVELS = (0.1, 0.9)
# The learned quantile's name as an expert. No column has an empty name.
_LEARNED = ""
# The learned quantile is calibrated on this table's own errors, and a model's need not be.
_LEARNED_PRIOR = 10.0
# A model's record in a series counts half after this many rows.
_HALF_TRUST_ROWS = 10
# It counts as at most this many times better or worse than the learned quantile's.
_MOST_RATIO = 10.0


@dataclass(frozen=True)
class OwnQuantiles:
    """The columns in which models give their own quantiles, such as `AutoETS-hi-80`, and what is needed to use them."""

    panel: SortedPanel
    # (rows, experts): where each point forecast was used.
    present: Flags
    # (rows,): the width of the learned 80% interval.
    widths: Floats
    # The lowest and the highest value that a quantile may have.
    limits: tuple[Floats | float, Floats | float]

    def as_a_panel(self, level: float, learned: Floats) -> SortedPanel:
        """A panel whose experts are the `learned` quantile and the models' own at that level, under pinball loss.

        A model's quantile is absent where its point forecast was set aside.
        """
        panel = self.panel
        columns = {_LEARNED: learned}
        for name, own_level, owner in panel.own_quantiles:
            if own_level != level:
                continue
            own = np.clip(panel.expert(name), *self.limits)
            if owner is not None:
                place = panel.blended.index(owner)
                own[~self.present[:, place] & ~np.isnan(panel.forecasts[:, place])] = np.nan
            columns[name] = self._held_near(own, learned, level)
        table = replace(panel.table, experts=[*columns], forecasts=columns.__getitem__, outcomes=panel.outcomes)
        options = CombineOptions.model_construct(
            loss=PinballLoss(type="pinball", quantile=level),
            prior={_LEARNED: _LEARNED_PRIOR},
            set_aside=panel.options.set_aside,
            outcome_range=[None, None],
        )
        # These columns are in the order of prediction already.
        return SortedPanel(table, options, replace(panel.timeline, source=np.arange(len(learned))))

    def _held_near(self, own: Floats, learned: Floats, level: float) -> Floats:
        """Clips a model's quantile to a radius around the learned one.

        The radius is half the width of the 80% interval, times q^(2n / (n + 10)). Here q is the learned quantile's loss
        over the model's, in the series' n earlier rows. So a model that has done better may lie further out. Without
        the clip, the cautious blends would take in an interval that is many times too wide, as a model's often is in a
        small series.
        """
        timeline = self.panel.timeline
        outcomes = self.panel.outcomes
        steps = timeline.steps(~np.isnan(own + learned + outcomes))
        own_losses, counts = decayed_sums(steps, timeline.series, pinball(own - outcomes, level), 0.0)
        learned_losses, _ = decayed_sums(steps, timeline.series, pinball(learned - outcomes, level), 0.0)
        ratios = safe_divide(learned_losses, np.maximum(own_losses, learned_losses / _MOST_RATIO), 1.0, TINY)
        ratios = ratios.clip(min=1 / _MOST_RATIO)
        radii = self.widths / 2 * ratios ** (2 * counts / (counts + _HALF_TRUST_ROWS))
        return np.where(np.isnan(learned), own, np.clip(own, learned - radii, learned + radii))


def in_order(quantiles: Sequence[Floats], levels: Sequence[float]) -> list[Floats]:
    """Sorts each row's quantiles so that none cross. The result is in the order of `levels`, and NaNs stay in place."""
    by_level = np.argsort(levels)
    values = np.column_stack([quantiles[place] for place in by_level])
    rising = np.sort(values, axis=1)
    values[~np.isnan(values)] = rising[~np.isnan(rising)]
    return [values[:, place] for place in np.argsort(by_level)]

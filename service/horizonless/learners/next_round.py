"""The round that /v1/step predicts: which experts may get weight, their weights, and the ticket that records it."""

from typing import Any, NamedTuple

import numpy as np

from horizonless.common.arrays import Flags, Floats, row_medians
from horizonless.common.errors import MOST_NAMED, Refusal, first_few, pointing_at
from horizonless.common.names import Shaped
from horizonless.common.warnings import ApiWarning
from horizonless.learners.algorithms.update_rule import Mixture
from horizonless.learners.expert_index import ExpertIndex, Values, experts_of
from horizonless.learners.feed_monitor import are_aside, are_suspect
from horizonless.learners.kernels.shared import DAMPED
from horizonless.learners.kernels.verdicts import FAULT, FAULTS, Verdicts
from horizonless.learners.learner import Learner
from horizonless.learners.rounds import Rounds, finite
from horizonless.learners.storage import tickets
from horizonless.learners.warnings import unknown_experts


class NextRound(NamedTuple):
    """The prediction of one round, with all that its ticket and its warnings need."""

    learner: Learner
    # The learner's experts, and any newcomers. They join for good only when an observation brings them.
    expert_index: ExpertIndex
    # (experts,): those that may get weight.
    eligible: Flags
    mixture: Mixture
    forecasts: Floats | None
    probabilities: Shaped
    forecast: float | None
    # The feed monitor's verdict on each forecast. One that is set aside is not eligible.
    verdicts: Verdicts

    def ticket(self) -> dict[str, Any]:
        return tickets.save(self.learner, self.expert_index, self.eligible, self.mixture, self.forecasts)

    def warnings(self) -> list[ApiWarning]:
        """Warns of names that may be misspelt and of forecasts that look wrong, once any round has been scored."""
        if not self.learner.regret_totals.any_scored:
            return []
        unknown = self.eligible & (self.expert_index.places_in(self.learner.expert_index) < 0)
        newcomers = unknown_experts([self.expert_index.names[place] for place in np.flatnonzero(unknown)])
        return newcomers + (self._broken_feeds() or self._outlying_forecast())

    def _broken_feeds(self) -> list[ApiWarning]:
        """A warning that names the forecasts which the feed monitor sets aside or doubts."""
        places = np.flatnonzero(are_suspect(self.verdicts))
        if self.forecasts is None or not len(places):
            return []
        findings = [
            f"{self.expert_index.name(place)} says {self.forecasts[place]:g} ({FAULTS[self.verdicts[place] & FAULT]})"
            for place in places[:MOST_NAMED]
        ]
        listed = first_few(findings, len(places))
        if are_aside(self.verdicts).any():
            detail = f"Set aside until outcomes bear it out: {listed}. Check that feed."
        else:
            detail = f"No forecast is sound, so all are blended: {listed}. Check those feeds."
        return [{"code": "wild_value", "detail": detail}]

    def _outlying_forecast(self) -> list[ApiWarning]:
        """Warns if `auto` would damp this round as an outlier, should the median forecast come true."""
        if self.forecasts is None or not self.learner.monitors_feeds:
            return []
        forecasts = np.where(self.eligible, self.forecasts, np.nan)[None]
        learner = self.learner.joined(self.expert_index.experts or ())
        try:
            with np.errstate(over="ignore"):
                medians = row_medians(forecasts)
                played = learner.play(Rounds(forecasts, medians, learner.config.loss))
        except Refusal:
            # The median is no outcome that this loss can score.
            return []
        if played.outlier_actions[0] != DAMPED:
            return []
        place = int(np.nanargmax(abs(forecasts[0] - medians[0])))
        name = self.expert_index.name(place)
        detail = (
            f"next_forecasts are far further apart than ever before: {name} says {forecasts[0, place]:g}, and the "
            f"median is {medians[0]:g}. All are blended. If one is wrong, ask again without it."
        )
        return [{"code": "wild_value", "detail": detail}]


def predict(learner: Learner, forecasts: Values | None, available: list[str | int] | None) -> NextRound:
    """Predicts the next round, and leaves the learner as it is.

    An expert may get weight only if it is `available`, and has a sound forecast. Either limit applies only if it is
    given.
    """
    field = "/next_forecasts" if forecasts is not None else "/available"
    with pointing_at(field):
        # Newcomers are weighed by this copy of the learner, which is not kept.
        widened = learner if forecasts is None else learner.joined(experts_of(forecasts))
    with pointing_at("/available"):
        widened, eligible = _limited_to(widened, available)
    expert_index = widened.expert_index
    loss = learner.config.loss
    with pointing_at(field):
        upcoming = None if forecasts is None else Rounds(expert_index.matrix([forecasts]), None, loss)
        if upcoming is not None:
            loss.check(upcoming.values, np.array([np.nan]))
            eligible &= upcoming.present[0]
        if not eligible.any():
            raise Refusal(
                "inconsistent_request",
                "No expert is at hand for the next round, so there is nothing to weigh. Send a forecast for at least "
                "one, or skip the round with an observation that has no values.",
            )
        verdicts = np.zeros(len(expert_index), dtype=np.uint8)
        if upcoming is not None and widened.feed_monitor is not None:
            verdicts = widened.feed_monitor.verdicts(np.where(eligible, upcoming.values[0], np.nan))
            eligible &= ~are_aside(verdicts)
        mixture = widened.mixture(eligible)
        weights = widened.weights(mixture)
        forecast = None if upcoming is None else float(finite(upcoming.blends(weights))[0])
    return NextRound(
        learner=learner,
        expert_index=expert_index,
        eligible=eligible,
        mixture=mixture,
        forecasts=None if upcoming is None else upcoming.values[0],
        probabilities=expert_index.shaped(weights),
        forecast=forecast,
        verdicts=verdicts,
    )


def _limited_to(learner: Learner, available: list[str | int] | None) -> tuple[Learner, Flags]:
    """The learner with any new names among the `available`, and which of its experts are available."""
    if available is None:
        return learner, np.ones(len(learner.expert_index), dtype=bool)
    names = {name for name in available if isinstance(name, str)}
    positions = {position for position in available if isinstance(position, int)}
    is_by_position = isinstance(learner.expert_index.experts, int)
    if positions and (names or not is_by_position or max(positions) >= len(learner.expert_index)):
        raise Refusal(
            "inconsistent_request",
            "available holds a position that this learner does not have. Send names to a named learner, and "
            "positions from 0 to a positional one.",
        )
    if names:
        learner = learner.joined(names)
    experts = learner.expert_index.names or range(len(learner.expert_index))
    return learner, np.array([expert in (names or positions) for expert in experts], dtype=bool)

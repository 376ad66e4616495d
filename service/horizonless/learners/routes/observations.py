"""The observations of /v1/step, and their way to a learner."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Discriminator, Tag

from horizonless.common.arrays import Floats, first_true
from horizonless.common.errors import Refusal, quote
from horizonless.common.fields import PerExpert
from horizonless.common.models import SHAPE_TAG, Model, NonNegative
from horizonless.learners import late_outcomes
from horizonless.learners.expert_index import ExpertIndex, Values, experts_of
from horizonless.learners.learner import Feedback, Learner, Played
from horizonless.learners.rounds import Rounds
from horizonless.learners.storage import tickets

# How far `played` may be from a probability vector over the experts present.
_PLAYED_TOLERANCE = 1e-6


class _Observation(Model):
    feedback: ClassVar[Feedback]

    ticket: dict[str, Any] | None = None
    """The `ticket` of the reply that issued this round, unchanged. Beside `forecasts` it is refused."""
    played: PerExpert[NonNegative] | None = None
    """Without a ticket: the probabilities really used, if the outcome came late. What they cost joins the bound."""

    @property
    def values(self) -> Values:
        return getattr(self, self.feedback, {})


class LossObservation(_Observation):
    feedback: ClassVar[Feedback] = "losses"

    losses: PerExpert[float]
    """Each expert's loss in one round. A null or a missing name is an absent expert."""


class RewardObservation(_Observation):
    feedback: ClassVar[Feedback] = "rewards"

    rewards: PerExpert[float]
    """Each expert's reward in one round: a negated loss."""


class ForecastObservation(_Observation):
    feedback: ClassVar[Feedback] = "forecasts"

    forecasts: PerExpert[float]
    """Each expert's forecast for one round."""
    outcome: float | None
    """What happened. Null for an outcome that will never be known: the round passes and teaches nothing."""


class TicketObservation(_Observation):
    feedback: ClassVar[Feedback] = "forecasts"

    ticket: dict[str, Any]
    """The `ticket` of a reply to `next_forecasts`, unchanged. It remembers them."""
    outcome: float | None
    """What happened. Null for an outcome that will never be known."""


def _observation_tag(observation: Any) -> str | None:
    """The tag of the model that is to validate it, by the first of these keys that it has."""
    if not isinstance(observation, dict):
        return None
    return next((SHAPE_TAG + key for key in ("forecasts", "losses", "rewards", "ticket") if key in observation), None)


Observation = Annotated[
    Annotated[LossObservation, Tag(SHAPE_TAG + "losses")]
    | Annotated[RewardObservation, Tag(SHAPE_TAG + "rewards")]
    | Annotated[ForecastObservation, Tag(SHAPE_TAG + "forecasts")]
    | Annotated[TicketObservation, Tag(SHAPE_TAG + "ticket")],
    Discriminator(
        _observation_tag,
        custom_error_type="wrong_shape",
        custom_error_message="Input should be an object with losses, with rewards, or with an outcome beside "
        "forecasts or a ticket",
    ),
]


def batches(expert_index: ExpertIndex, observations: Sequence[Observation]) -> list[range]:
    """Splits the observations into batches, which are runs of them that a learner can take in one call.

    All the observations of a batch have the same kind of feedback and the same shape, and only the first may bring new
    experts. An observation with a ticket is a batch on its own.
    """
    known = set(expert_index.names)
    starts = []
    last_kind = None
    for index, observation in enumerate(observations):
        values = observation.values
        names = values.keys() if isinstance(values, dict) else set[str]()
        kind = (observation.feedback, len(values) if isinstance(values, list) else None)
        if observation.ticket is not None:
            starts.append(index)
            last_kind = None
        elif kind != last_kind or not names <= known:
            starts.append(index)
            known.update(names)
            last_kind = kind
    return list(map(range, starts, [*starts[1:], len(observations)]))


def learn(learner: Learner, observations: Sequence[Observation], batch: range) -> Played:
    """Learns one of the `batches`. A refusal is made to point at the observation that caused it."""
    first = observations[batch.start]
    try:
        learner = learner.expecting(first.feedback)
        if first.ticket is not None:
            return _redeem(learner, first, first.ticket)
        return _play(learner.joined(experts_of(first.values)), observations[batch.start : batch.stop])
    except Refusal as refusal:
        raise refusal.under(f"/observations/{batch[refusal.row or 0]}") from None


def _redeem(learner: Learner, observation: Observation, saved: dict[str, Any]) -> Played:
    """Learns an observation that has a ticket. `saved` is the ticket as it was sent."""
    if observation.played is not None or isinstance(observation, ForecastObservation):
        extra = "forecasts" if observation.played is None else "played"
        detail = f"A ticket remembers the forecasts and the weights issued. Leave {extra} out."
        raise Refusal("inconsistent_request", detail, f"/{extra}")
    ticket = tickets.load(saved, learner)
    if not isinstance(observation, TicketObservation):
        return late_outcomes.redeem(learner, ticket, observation.values, None)
    if (forecasts := late_outcomes.forecasts_of(ticket)) is None:
        detail = (
            "This ticket was issued without next_forecasts, so an outcome has nothing to score. Send losses, or empty "
            "ones if they will never come."
        )
        raise Refusal("inconsistent_request", detail, "/outcome")
    return late_outcomes.redeem(learner, ticket, forecasts, observation.outcome)


def _play(learner: Learner, observations: Sequence[Observation]) -> Played:
    """Learns a run of observations that have no ticket, as consecutive rounds."""
    values = learner.expert_index.matrix([observation.values for observation in observations])
    outcomes = [sent.outcome for sent in observations if isinstance(sent, ForecastObservation)]
    rounds = Rounds.from_feedback(learner.feedback, values, outcomes, learner.config.loss)
    return learner.play(rounds, used=_played_weights(learner.expert_index, observations, rounds))


def _played_weights(expert_index: ExpertIndex, observations: Sequence[Observation], rounds: Rounds) -> Floats | None:
    """The weights that the caller says it `played`, of shape (rounds, experts), with NaN in the other rounds.

    None if no observation has any. Refuses weights that are no probability vector over the experts present.
    """
    given = dict(_played_rows(expert_index, observations))
    if not given:
        return None
    used = np.full_like(rounds.values, np.nan)
    # Capped at 2, so that a sum of huge weights is refused below and does not overflow.
    used[list(given)] = np.nan_to_num(np.minimum(expert_index.matrix(list(given.values())), 2))
    has_a_wrong_sum = abs(used.sum(axis=1) - 1) > _PLAYED_TOLERANCE
    weighs_the_absent = (used * ~rounds.present).sum(axis=1) > _PLAYED_TOLERANCE
    if (row := first_true((has_a_wrong_sum | weighs_the_absent) & rounds.scored)) is not None:
        raise _bad_played("must sum to 1 over the experts present in that round, so scale theirs up if one is not", row)
    # Weights that were stored with few digits would otherwise add a share of each loss to the regret.
    used *= rounds.present
    totals = used.sum(axis=1, keepdims=True)
    np.divide(used, totals, out=used, where=totals > 0)
    return used


def _played_rows(expert_index: ExpertIndex, observations: Sequence[Observation]) -> Iterator[tuple[int, Values]]:
    """The row and the `played` of each observation that has one, once its shape and its names have been checked."""
    known = set(expert_index.names)
    for row, observation in enumerate(observations):
        played = observation.played
        if played is None:
            continue
        has_a_wrong_length = isinstance(played, list) and len(played) != len(expert_index)
        if type(played) is not type(observation.values) or has_a_wrong_length:
            raise _bad_played(f"must have the shape of {observation.feedback}", row)
        if isinstance(played, dict) and (unknown := [name for name in played if played[name] and name not in known]):
            raise _bad_played(f"gives weight to {quote(min(unknown))}, which is not in that round", row)
        yield row, played


def _bad_played(fault: str, row: int) -> Refusal:
    detail = f"played {fault}. Send the probabilities that were returned for that round."
    return Refusal("inconsistent_request", detail, "/played", row=row)

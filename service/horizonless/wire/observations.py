"""The observations of /v1/step, and their way into a run."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Discriminator, Tag

from horizonless.arrays import Floats, first_true
from horizonless.errors import Refusal, quote
from horizonless.learners.run import Run
from horizonless.learners.scoring import Rounds
from horizonless.learners.state import Feedback
from horizonless.models import SHAPE_TAG, Model, NonNegative
from horizonless.wire.fields import PerExpert

Values = list[float | None] | dict[str, float | None]

# How far `played` may be from a probability vector over the experts present.
_PLAYED_TOLERANCE = 1e-6


class _Observation(Model):
    feedback: ClassVar[Feedback]

    played: PerExpert[NonNegative] | None = None
    """The probabilities really used, if the outcome came late. Totals use them, and the bound is void."""

    @property
    def values(self) -> Values:
        values: Values = getattr(self, self.feedback)
        return values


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


def _kind(observation: Any) -> str | None:
    if not isinstance(observation, dict):
        return None
    return next((SHAPE_TAG + kind for kind in ("forecasts", "losses", "rewards") if kind in observation), None)


Observation = Annotated[
    Annotated[LossObservation, Tag(SHAPE_TAG + "losses")]
    | Annotated[RewardObservation, Tag(SHAPE_TAG + "rewards")]
    | Annotated[ForecastObservation, Tag(SHAPE_TAG + "forecasts")],
    Discriminator(
        _kind,
        custom_error_type="wrong_shape",
        custom_error_message="Input should be an object with losses, with rewards, or with forecasts and outcome",
    ),
]


def roster(values: Values) -> list[str] | int:
    return len(values) if isinstance(values, list) else list(values)


def matrix(run: Run, rows: Sequence[Values]) -> Floats:
    """The rows in the order of the run's experts, with NaN for the absent."""
    names = run.names
    ordered = [row if isinstance(row, list) else list(map(row.get, names)) for row in rows]
    return np.array(ordered, dtype=float).reshape(len(rows), run.size)


def spells(run: Run, observations: Sequence[Observation]) -> list[range]:
    """Cut before each observation that brings a new expert, or another kind or shape."""
    known, starts, last_kind = set(run.names), [], None
    for index, observation in enumerate(observations):
        values = observation.values
        names = values.keys() if isinstance(values, dict) else set[str]()
        kind = (observation.feedback, len(values) if isinstance(values, list) else None)
        if kind != last_kind or not names <= known:
            starts.append(index)
            known.update(names)
            last_kind = kind
    return list(map(range, starts, [*starts[1:], len(observations)]))


def learn(run: Run, observations: Sequence[Observation], spell: range) -> None:
    """Learn one of the `spells`."""
    some = observations[spell.start : spell.stop]
    first = some[0]
    try:
        run.expect(first.feedback)
        run.join(roster(first.values))
        values = matrix(run, [observation.values for observation in some])
        outcomes = np.array([o.outcome for o in some if isinstance(o, ForecastObservation)], dtype=float)
        rounds = Rounds(
            -values if first.feedback == "rewards" else values,
            outcomes if first.feedback == "forecasts" else None,
            run.settings.loss,
        )
        run.observe(rounds, _used(run, some, rounds))
    except Refusal as refusal:
        refusal.field = f"/observations/{spell[refusal.row or 0]}{refusal.field or ''}"
        raise


def _used(run: Run, observations: Sequence[Observation], rounds: Rounds) -> Floats | None:
    late = dict(_late_rows(run, observations))
    if not late:
        return None
    used = np.full_like(rounds.values, np.nan)
    used[list(late)] = np.nan_to_num(np.minimum(matrix(run, list(late.values())), 2))
    off = (abs(used.sum(axis=1) - 1) > _PLAYED_TOLERANCE) | ((used * ~rounds.present).sum(axis=1) > _PLAYED_TOLERANCE)
    if (row := first_true(off & rounds.scored)) is not None:
        raise _bad_played("must sum to 1 over the experts present in that round", row)
    return used


def _late_rows(run: Run, observations: Sequence[Observation]) -> Iterator[tuple[int, Values]]:
    known = set(run.names)
    for row, observation in enumerate(observations):
        played = observation.played
        if played is None:
            continue
        if type(played) is not type(observation.values) or (isinstance(played, list) and len(played) != run.size):
            raise _bad_played(f"must have the shape of {observation.feedback}", row)
        if isinstance(played, dict) and (strangers := [name for name in played if played[name] and name not in known]):
            raise _bad_played(f"gives weight to {quote(min(strangers))}, which is not in that round", row)
        yield row, played


def _bad_played(fault: str, row: int) -> Refusal:
    detail = f"played {fault}. Send the probabilities that were returned for that round."
    return Refusal("inconsistent_request", detail, "/played", row=row)

"""POST /v1/step."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from horizonless.arrays import Flags, Floats
from horizonless.errors import Refusal, blaming
from horizonless.learners import AnyAlgorithm
from horizonless.learners.run import Run
from horizonless.learners.scoring import Rounds, finite
from horizonless.learners.state import Feedback, Settings
from horizonless.models import OTHER, TEXT, WHOLE, Experts, Items, Round, Seed, by_shape
from horizonless.wire.actions import Drawn, draw
from horizonless.wire.fields import PerExpert, Shaped
from horizonless.wire.learning import (
    EXPERT_SECONDS,
    LearningOptions,
    Standing,
    check_distinct,
    shaped,
    standing,
)
from horizonless.wire.observations import Observation, learn, matrix, roster, spells
from horizonless.wire.operation import Job, Operation

_SPELL_SECONDS = 5e-4
_OBSERVATION_SECONDS = 2.5e-5

_Expert = Annotated[Annotated[str, TEXT] | Annotated[int, Field(ge=0), WHOLE, OTHER], by_shape("a name or a position")]


class StepRequest(LearningOptions):
    """Learn from any number of rounds, and get the weights for the next one. The caller carries the state.

    In order: `experts` join, the observations are learned, and `remove` applies.
    """

    strategy: Annotated[AnyAlgorithm, Field(discriminator="algorithm")] | None = None
    """Needed without a `state`. With one, every setting may be left out, and must not contradict it."""
    state: dict[str, Any] | None = None
    """The `state` of the last reply, unchanged. Leave it out to start a learner."""
    feedback: Feedback | None = None
    """The kind of observation that the learner takes. Default: the kind of the first."""
    experts: Experts | None = None
    """Names to add, or the count of a positional learner."""
    round: Round | None = None
    """The round of the first observation. Catches one that is sent twice or skipped."""
    observations: Items[Observation] = Field(default_factory=list)
    remove: Items[str] = Field(default_factory=list)
    """Names to drop. One that returns starts afresh."""
    next_forecasts: PerExpert[float] | None = None
    """The forecasts to combine for the next round. Experts without one get no weight."""
    available: Items[_Expert] | None = None
    """The names, or positions, of the experts to weigh in the next round."""
    seed: Seed | None = None
    """Also draw an action for the next round, as /v1/weights does."""


class StepReply(Standing, Drawn):
    round: int
    """The next round to be played."""
    forecast: float | None
    """The blend of `next_forecasts`. Null without them, and once the horizon has ended."""


def plan(request: StepRequest) -> Job[StepReply]:
    run, observations = _open(request), request.observations
    if request.round not in (None, run.round):
        raise Refusal(
            "round_mismatch",
            f"The state expects round {run.round}, not {request.round}: an observation was sent twice or skipped. "
            "Send the latest state, and for a missed round an observation with no values.",
            "/round",
            expected_round=run.round,
        )
    try:
        run.check_rounds(len(observations))
    except Refusal as refusal:
        refusal.field = f"/observations/{refusal.row}"
        raise
    check_distinct(request.experts)
    parts = spells(run, observations)

    def work() -> StepReply:
        if request.experts is not None:
            with blaming("/experts"):
                run.join(request.experts)
        for part in parts:
            learn(run, observations, part)
        if request.remove:
            with blaming("/remove"):
                run.remove(request.remove)
        has_nobody = not run.size and request.next_forecasts is None and request.available is None
        probabilities, forecast = (None, None) if run.is_over or has_nobody else _next_round(run, request)
        drawn = {} if request.seed is None or probabilities is None else draw(probabilities, request.seed, run.round)
        return {"round": run.round, "forecast": forecast, **drawn, **standing(run, probabilities)}

    experts = _most_experts(run, request, parts)
    seconds = (
        run.cost(experts, len(observations))
        + len(observations) * _OBSERVATION_SECONDS
        + len(parts) * (_SPELL_SECONDS + experts * 2e-6)
        + experts * EXPERT_SECONDS
    )
    return Job(seconds, "Send the observations over several calls, passing the state on, or use fewer experts.", work)


def _open(request: StepRequest) -> Run:
    if request.state is None:
        if request.strategy is None:
            raise Refusal(
                "inconsistent_request",
                'There is no state and no strategy. Send the last state, or {"algorithm": "auto"} to start.',
                "/strategy",
            )
        run = request.start(request.strategy, "/strategy")
    else:
        run = Run.resume(request.state)
        stored = {name: getattr(run.settings, name) for name in Settings.model_fields} | {"feedback": run.feedback}
        for name, value in stored.items():
            if None not in (sent := getattr(request, name), value) and sent != value:
                raise Refusal(
                    "invalid_state",
                    f"{name} contradicts the state, which records every setting. Leave it out, or leave the state "
                    "out to start a new learner.",
                    f"/{name}",
                )
    if request.feedback is not None:
        run.expect(request.feedback)
    return run


def _most_experts(run: Run, request: StepRequest, parts: list[range]) -> int:
    """How many experts the request can involve."""
    rosters = [run.experts, request.experts, roster(request.next_forecasts or {})]
    rosters += [roster(request.observations[part.start].values) for part in parts]
    names = {name for experts in rosters if isinstance(experts, list) for name in experts}
    names.update(name for name in request.available or () if isinstance(name, str))
    return max([len(names), *(experts for experts in rosters if isinstance(experts, int))])


def _next_round(run: Run, request: StepRequest) -> tuple[Shaped, float | None]:
    forecasts, available = request.next_forecasts, request.available
    field = "/next_forecasts" if forecasts is not None else "/available"
    with blaming(field):
        if forecasts is not None:
            run = run.with_guests(roster(forecasts))
    if available is not None:
        with blaming("/available"):
            run, at_hand = _limit_to(run, available)
    else:
        at_hand = np.ones(run.size, dtype=bool)
    with blaming(field):
        if forecasts is None:
            return shaped(run, _weights(run, at_hand)), None
        upcoming = Rounds(matrix(run, [forecasts]), None, run.settings.loss)
        run.settings.loss.check(upcoming.values, np.array([np.nan]))
        weights = _weights(run, at_hand & upcoming.present[0])
        return shaped(run, weights), float(finite(upcoming.blends(weights))[0])


def _limit_to(run: Run, available: list[str | int]) -> tuple[Run, Flags]:
    names = {name for name in available if isinstance(name, str)}
    positions = {position for position in available if isinstance(position, int)}
    if positions and (names or not isinstance(run.experts, int) or max(positions) >= run.size):
        raise Refusal(
            "inconsistent_request",
            "available holds a position that this learner does not have. Send names to a named learner, and "
            "positions from 0 to a positional one.",
        )
    if names:
        run = run.with_guests(names)
    return run, np.array([expert in (names or positions) for expert in run.names or range(run.size)], dtype=bool)


def _weights(run: Run, at_hand: Flags) -> Floats:
    if not at_hand.any():
        raise Refusal(
            "inconsistent_request",
            "No expert is at hand for the next round, so there is nothing to weigh. Send a forecast for at least "
            "one, or skip the round with an observation that has no values.",
        )
    return run.weights(at_hand)


STEP = Operation(
    StepRequest,
    StepReply,
    plan,
    example={
        "strategy": {"algorithm": "auto"},
        "observations": [{"forecasts": {"gam": 61.2, "ar": 60.1, "gbm": None}, "outcome": 60.7}],
        "next_forecasts": {"gam": 62.0, "ar": 61.0, "gbm": 63.1},
    },
)

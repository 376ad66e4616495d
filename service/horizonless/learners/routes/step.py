"""POST /v1/step: opens a learner, gives it the observations, and predicts the next round."""

from typing import Annotated, Any, NotRequired, cast

from pydantic import Field

from horizonless.common.draws import Drawn, check_key, draw
from horizonless.common.errors import Refusal, pointing_at
from horizonless.common.fields import NameOrPosition, PerExpert
from horizonless.common.models import Experts, Items, Round, Seed
from horizonless.common.operation import Job, Operation
from horizonless.common.warnings import ApiWarning
from horizonless.learners import costs
from horizonless.learners.algorithms import AnyAlgorithm
from horizonless.learners.expert_index import experts_of
from horizonless.learners.learner import Feedback, Learner, LearnerConfig
from horizonless.learners.next_round import predict
from horizonless.learners.routes.observations import Observation, batches, learn
from horizonless.learners.routes.options import LearningOptions, check_distinct
from horizonless.learners.storage import states, tickets
from horizonless.learners.summary import Summary, summary
from horizonless.learners.warnings import WarningCollector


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
    available: Items[NameOrPosition] | None = None
    """The names, or positions, of the experts to weigh in the next round."""
    seed: Seed | None = None
    """Also draw an action for the next round, as /v1/weights does."""
    key: str | None = None
    """Beside `seed`, such as the id of a request: each key gets a draw of its own in this round."""
    ticket: bool = False
    """Also give a `ticket` for the next round, with which its outcome can be sent late."""


class StepReply(Summary, Drawn):
    round: int
    """The next round to be played."""
    forecast: float | None
    """The blend of `next_forecasts`. Null without them, and once the horizon has ended."""
    ticket: NotRequired[dict[str, Any]]
    """If asked for, beside `probabilities`. Store it, and send it unchanged in this round's observation."""
    warnings: list[ApiWarning]


def plan(request: StepRequest) -> Job[StepReply]:
    """Opens the learner, makes the checks that need no work, and estimates the cost."""
    learner = _open(request)
    if request.round not in (None, learner.round):
        raise Refusal(
            "round_mismatch",
            f"The state expects round {learner.round}, not {request.round}: an observation was sent twice or skipped. "
            "Send the latest state, and for a missed round an observation with no values.",
            "/round",
            expected_round=learner.round,
        )
    try:
        learner.check_rounds(len(request.observations))
    except Refusal as refusal:
        refusal.field = f"/observations/{refusal.row}"
        raise
    check_distinct(request.experts)
    check_key(request.seed, request.key)
    runs = batches(learner.expert_index, request.observations)
    remedy = "Send the observations over several calls, passing the state on, or use fewer experts."
    return Job(_cost(learner, request, runs), remedy, lambda: _step(learner, request, runs))


def _step(learner: Learner, request: StepRequest, runs: list[range]) -> StepReply:
    """The work of the request. `runs` are the batches in which its observations are learned."""
    if request.experts is not None:
        with pointing_at("/experts"):
            learner = learner.joined(request.experts)
    collector = WarningCollector()
    for run in runs:
        played = learn(learner, request.observations, run)
        collector.note(played)
        learner = played.learner
    if request.remove:
        with pointing_at("/remove"):
            learner = learner.without(request.remove)

    reply: dict[str, Any] = {"round": learner.round, "forecast": None, "warnings": collector.warnings()}
    has_nobody_to_weigh = not learner.expert_index and request.next_forecasts is None and request.available is None
    if learner.is_over or has_nobody_to_weigh:
        return cast(StepReply, reply | summary(learner, None))
    predicted = predict(learner, request.next_forecasts, request.available)
    reply["forecast"] = predicted.forecast
    reply["warnings"] += predicted.warnings()
    if request.seed is not None:
        reply |= draw(predicted.probabilities, request.seed, learner.round, request.key)
    if request.ticket:
        reply["ticket"] = predicted.ticket()
    return cast(StepReply, reply | summary(learner, predicted.probabilities))


def _open(request: StepRequest) -> Learner:
    """A new learner, or the one in the state. Settings sent beside a state must agree with it."""
    if request.state is None:
        if request.strategy is None:
            raise Refusal(
                "inconsistent_request",
                'There is no state and no strategy. Send the last state, or {"algorithm": "auto"} to start.',
                "/strategy",
            )
        learner = request.start(request.strategy, "/strategy")
    else:
        learner = states.load(request.state)
        stored = {name: getattr(learner.config, name) for name in LearnerConfig.model_fields}
        stored["feedback"] = learner.feedback
        for name, value in stored.items():
            sent = getattr(request, name)
            # A setting that was left out contradicts nothing, and nor does a `feedback` that is not fixed yet.
            if sent is not None and value is not None and sent != value:
                raise Refusal(
                    "invalid_state",
                    f"{name} contradicts the state, which records every setting. Leave it out, or leave the state "
                    "out to start a new learner.",
                    f"/{name}",
                )
    return learner if request.feedback is None else learner.expecting(request.feedback)


def _cost(learner: Learner, request: StepRequest, runs: list[range]) -> float:
    """Estimated seconds, as if every expert that the request names were there from the start."""
    # Only the first observation of a run can bring new experts or a ticket, so the others need not be read.
    firsts = [request.observations[run.start] for run in runs]
    redeemed = [first.ticket for first in firsts if first.ticket is not None]
    # Each entry is a list of names, a count of positional experts, or None.
    expert_lists = [learner.expert_index.experts, request.experts, experts_of(request.next_forecasts or {})]
    expert_lists += [experts_of(first.values) for first in firsts] + list(map(tickets.experts_in, redeemed))
    names = {name for experts in expert_lists if isinstance(experts, list) for name in experts}
    names.update(name for name in request.available or () if isinstance(name, str))
    expert_count = max([len(names), *(experts for experts in expert_lists if isinstance(experts, int))])
    count = len(request.observations)
    members = learner.update_rule.size
    return (
        learner.cost(expert_count, count)
        + costs.observations(count, len(runs), expert_count)
        + costs.tickets(len(redeemed) + request.ticket, expert_count, members)
        + costs.state(expert_count)
    )


STEP = Operation(
    path="/v1/step",
    name="step",
    summary="Learn, with a state that you carry",
    request=StepRequest,
    reply=StepReply,
    plan=plan,
    is_long=True,
    example={
        "strategy": {"algorithm": "auto"},
        "observations": [{"forecasts": {"gam": 61.2, "ar": 60.1, "gbm": None}, "outcome": 60.7}],
        "next_forecasts": {"gam": 62.0, "ar": 61.0, "gbm": 63.1},
    },
)

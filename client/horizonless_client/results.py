"""The replies of the routes as frozen dataclasses. A field that a later server adds is ignored."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from horizonless_client.errors import TransportError
from horizonless_client.shared.warnings import ApiWarning, emit_warnings

# Marks a field that a reply has only in some cases. `from_json` gives it None when it is absent.
_OPTIONAL = {"optional": True}

# A list for positional actions and a dict for named ones. Any, so that callers can index it either way.
PerAction = Any


@dataclass(frozen=True)
class Reply:
    """A dataclass whose fields have the names of the fields of a JSON object in a reply."""

    @classmethod
    def from_json(cls, reply: Mapping[str, Any], **more: Any) -> Self:
        """Build the dataclass from a JSON object.

        `more` gives fields that are converted already, such as nested ones.
        """
        wanted = [item for item in fields(cls) if item.name not in more]
        needed = {item.name: required(reply, item.name) for item in wanted if item.metadata != _OPTIONAL}
        optional = {item.name: reply.get(item.name) for item in wanted if item.metadata == _OPTIONAL}
        return cls(**needed, **optional, **more)

    @classmethod
    def from_optional(cls, reply: Mapping[str, Any] | None) -> Self | None:
        """As `from_json`, for an object that the reply may leave out or give as null."""
        return cls.from_json(reply) if reply else None


def required(reply: Any, name: str) -> Any:
    """A field of a reply. If it is absent, the reply did not come from this service."""
    if not isinstance(reply, Mapping) or name not in reply:
        raise TransportError(f"The reply has no field {name!r}. Check that the URL is the service's.")
    return reply[name]


@dataclass(frozen=True)
class _Drawn(Reply):
    """The fields of a reply in which an action may have been drawn at random."""

    action_index: int | None = field(metadata=_OPTIONAL)
    action_name: str | None = field(metadata=_OPTIONAL)

    @property
    def action(self) -> int | str | None:
        """The action drawn with `seed`: its name, or else its position."""
        return self.action_index if self.action_name is None else self.action_name


@dataclass(frozen=True)
class Decision(_Drawn):
    """The `probabilities` for `round`, in the shape of the losses. `standard_error` comes with an estimate."""

    strategy: dict[str, Any]
    round: int
    probabilities: PerAction
    standard_error: PerAction | None = field(metadata=_OPTIONAL)


@dataclass(frozen=True)
class Choice(_Drawn):
    """The `action` drawn for `key`, and the `probability` to log with it."""

    key: str
    probability: float


@dataclass(frozen=True)
class ArmEstimate(Reply):
    """An arm's `mean` reward now, with a 90% credible interval from `low` to `high`."""

    mean: float
    low: float
    high: float


def estimates_of(reply: Mapping[str, Any]) -> PerAction:
    """Each arm's `ArmEstimate`, by name or by position as the reply has them. None if the bandit gives none."""
    if isinstance(found := reply.get("estimates"), Mapping):
        return {name: ArmEstimate.from_json(estimate) for name, estimate in found.items()}
    return None if found is None else list(map(ArmEstimate.from_json, found))


@dataclass(frozen=True)
class Bandit(Reply):
    """Each arm's probability, and a choice for each key. tsallis_inf has no `estimates`."""

    strategy: dict[str, Any]
    probabilities: PerAction
    estimates: PerAction
    choices: list[Choice]
    regret_bound: float | None
    warnings: list[ApiWarning]


@dataclass(frozen=True)
class Segment(Reply):
    """The probabilities and the estimated mean rewards of one segment's arms, by name."""

    probabilities: dict[str, float]
    estimates: dict[str, ArmEstimate]


@dataclass(frozen=True)
class Segments:
    """Each segment's probabilities and estimates, by its name."""

    segments: dict[str, Segment]
    warnings: list[ApiWarning]


@dataclass(frozen=True)
class Lift(Reply):
    """A policy's mean reward less the baseline's. The `verdict` is "better", "worse" or "unclear"."""

    estimate: float | None
    low: float
    high: float
    verdict: str


@dataclass(frozen=True)
class PolicyValue(Reply):
    """A policy's mean reward for each request, with an interval from `low` to `high`."""

    estimate: float | None
    low: float
    high: float
    effective_rows: float
    lift: Lift | None


@dataclass(frozen=True)
class Evaluation(Reply):
    """The value of each policy, from a log of `rows` requests. `logged` is the mean reward of the log itself."""

    rows: int
    logged: float
    policies: dict[str, PolicyValue]
    warnings: list[ApiWarning]


@dataclass(frozen=True)
class Point(Reply):
    """The `point` to play in `round`."""

    strategy: dict[str, Any]
    round: int
    point: PerAction


@dataclass(frozen=True)
class Guarantee(Reply):
    """The most regret that a strategy can have, or None if no theorem applies, and the `assumptions` of that bound."""

    strategy: dict[str, Any]
    regret_bound: float | None
    assumptions: list[str]


@dataclass(frozen=True)
class Solution(Reply):
    """The game's minimax regret, and an optimal play for this round."""

    value: float
    probabilities: PerAction


@dataclass(frozen=True)
class Audit(Reply):
    """A strategy's `worst_regret` in a small game, and `losses` that attain it, with a row for each round."""

    strategy: dict[str, Any]
    worst_regret: float
    losses: list[list[float]]
    regret_bound: float | None


@dataclass(frozen=True)
class _Summary(Reply):
    """Where a learner stands after some rounds. A step and each result of a replay both have these fields."""

    strategy: dict[str, Any]
    probabilities: PerAction | None
    total_loss: float
    regret: float
    regret_bound: float | None
    state: dict[str, Any] = field(repr=False)


@dataclass(frozen=True)
class Step(_Summary, _Drawn):
    """The weights and the `forecast` for `round`, the totals so far, and the `state` to send next."""

    round: int
    forecast: float | None
    ticket: dict[str, Any] | None = field(default=None, repr=False, metadata=_OPTIONAL)
    warnings: list[ApiWarning] = field(default_factory=list)


@dataclass(frozen=True)
class Trace(Reply):
    """A replay round by round: each list has an entry for each round."""

    probabilities: list[PerAction | None]
    forecast: list[float | None]
    regret: list[float]


@dataclass(frozen=True)
class ReplayResult(_Summary):
    """How one strategy did in a replay.

    `pending_forecasts` are its forecasts for the last rows, which have no outcome yet. With `switches`,
    `switching_regret` and `switching_bound` compare it with the best sequence of experts.
    """

    mean_loss: float | None
    pending_forecasts: list[float | None]
    trace: Trace | None = field(repr=False, metadata=_OPTIONAL)
    switching_regret: float | None = field(default=None, metadata=_OPTIONAL)
    switching_bound: float | None = field(default=None, metadata=_OPTIONAL)


@dataclass(frozen=True)
class Baseline(Reply):
    """What a simple choice would have lost. The best expert has its `name`, or else its `index`."""

    total_loss: float
    mean_loss: float | None
    name: str | None = field(metadata=_OPTIONAL)
    index: int | None = field(metadata=_OPTIONAL)


@dataclass(frozen=True)
class Baselines(Reply):
    """The plain average, and the best expert in hindsight. That is None if no expert is in every scored round."""

    average: Baseline
    best_expert: Baseline | None


@dataclass(frozen=True)
class Run(Reply):
    """A stretch of the best sequence: from `round` on, it follows the expert with this `name` or `index`."""

    round: int
    name: str | None = field(metadata=_OPTIONAL)
    index: int | None = field(metadata=_OPTIONAL)


@dataclass(frozen=True)
class BestSwitching(Reply):
    """The best sequence of experts in hindsight, within the switches allowed."""

    total_loss: float
    mean_loss: float
    runs: list[Run]


@dataclass(frozen=True)
class Replay(Reply):
    """A backtest: a result for each strategy, in order, and the baselines to compare them with."""

    rounds: int
    scored_rounds: int
    results: list[ReplayResult]
    baselines: Baselines
    warnings: list[ApiWarning] = field(default_factory=list)
    best_switching: BestSwitching | None = None


@dataclass(frozen=True)
class Algorithm(Reply):
    """An entry of /v1/algorithms: the routes that take the algorithm, its parameters, and the horizons it allows."""

    algorithm: str
    description: str
    source: str
    routes: list[str]
    parameters: dict[str, str]
    defaults: dict[str, Any]
    horizons: list[str]


def replay_from_json(reply: Mapping[str, Any]) -> Replay:
    """Build a `Replay` and the results nested in it from the reply of /v1/replay, and emit its warnings."""
    results = [
        ReplayResult.from_json(result, trace=Trace.from_optional(result.get("trace")))
        for result in required(reply, "results")
    ]
    sent_baselines = required(reply, "baselines")
    baselines = Baselines(
        average=Baseline.from_json(required(sent_baselines, "average")),
        best_expert=Baseline.from_optional(required(sent_baselines, "best_expert")),
    )
    best_switching = None
    if sequence := reply.get("best_switching"):
        runs = list(map(Run.from_json, required(sequence, "runs")))
        best_switching = BestSwitching.from_json(sequence, runs=runs)
    return Replay.from_json(
        reply, results=results, baselines=baselines, warnings=emit_warnings(reply), best_switching=best_switching
    )

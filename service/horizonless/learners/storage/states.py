"""A learner to and from JSON. Callers store it, so every version must stay readable."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from horizonless.common.arrays import Floats
from horizonless.common.errors import Refusal
from horizonless.common.models import FAIL_FAST, MAX_ACTIONS, MAX_ROUND, WHOLE, Experts, Items, NonNegative
from horizonless.common.validation import validated
from horizonless.learners.algorithms.update_rule import Statistics
from horizonless.learners.expert_index import ExpertIndex
from horizonless.learners.feed_monitor import FeedMonitor
from horizonless.learners.learner import Feedback, Learner, LearnerConfig
from horizonless.learners.regret_totals import RegretTotals
from horizonless.learners.rounds import overflow_refused
from horizonless.learners.storage import feeds_v3

# Version 2 adds `lateness`, version 3 adds `feeds`, and version 4 changes what those hold. A state is written as the
# lowest version that holds it, for older servers.
VERSION = 4
_OLD_FEEDS = 3


class State(LearnerConfig):
    version: Annotated[int, Field(ge=1, le=VERSION), WHOLE]
    feedback: Feedback | None
    experts: Experts | None
    round: Annotated[int, Field(ge=1, le=MAX_ROUND + 1), WHOLE]
    total_loss: float
    regrets: Annotated[Items[float], Field(max_length=MAX_ACTIONS)]
    taught: bool
    """Whether any round has been scored."""
    bounded: bool
    rounding: NonNegative
    lateness: float | None = None
    memory: Annotated[dict[str, Annotated[dict[str, Items[float]], FAIL_FAST]], FAIL_FAST]
    """The sums, each flattened with its experts on the first axis."""
    feeds: Annotated[dict[str, Items[float | None]], FAIL_FAST] | None = None
    """What `auto` remembers of its experts' forecasts. An older state has none, and starts to watch them afresh."""


def save(learner: Learner) -> dict[str, Any]:
    """The learner as a state."""
    regret_totals = learner.regret_totals
    return {
        "version": _version(bool(regret_totals.lateness), learner.feed_monitor is not None),
        **learner.config.saved(),
        "feedback": learner.feedback,
        "experts": learner.expert_index.experts,
        "round": learner.round,
        "total_loss": regret_totals.total_loss,
        "regrets": regret_totals.regrets.tolist(),
        "taught": regret_totals.any_scored,
        "bounded": regret_totals.bounded,
        "rounding": regret_totals.rounding,
        **({"lateness": regret_totals.lateness} if regret_totals.lateness else {}),
        "memory": _memory(learner.sums),
        **({"feeds": learner.feed_monitor.saved()} if learner.feed_monitor else {}),
    }


def load(saved: dict[str, Any]) -> Learner:
    """The learner in a state of any version. Refuses a state that no release could have returned."""
    state = validated(State, saved, "invalid_state", "/state")
    try:
        with overflow_refused():
            return _learner(state)
    except Refusal as refusal:
        cause = "Its numbers are too large." if refusal.code == "unsupported" else refusal.detail
        detail = f"The state is not one that this service returned. {cause} Send a state unchanged."
        raise Refusal("invalid_state", detail, "/state") from None


def config_of(stored: LearnerConfig) -> LearnerConfig:
    """Only the settings of a state or a ticket, without its other fields."""
    return LearnerConfig.model_construct(**{name: getattr(stored, name) for name in LearnerConfig.model_fields})


def _learner(state: State) -> Learner:
    """The learner in a state whose fields have the right types. Refuses fields that do not fit each other."""
    state.strategy.check_parameters()
    count = len(ExpertIndex(state.experts))
    if len(state.regrets) != count or state.round > max(state.strategy.last_round, 0) + 1:
        raise Refusal("invalid_state", "Its regrets or its round do not fit the rest of it.")
    has_old_feeds = state.version == _OLD_FEEDS and state.feeds is not None
    if state.version != _version(state.lateness is not None, state.feeds is not None) and not has_old_feeds:
        raise Refusal("invalid_state", "Its lateness or its feeds do not fit its version.")
    blank = Learner.start(config_of(state))
    if state.experts is not None:
        blank = blank.joined(state.experts)
    if blank.expert_index.experts != state.experts:
        raise Refusal("invalid_state", "Its experts are out of order or repeated.")
    sums = _sums(state, blank)
    regret_totals = RegretTotals(
        total_loss=state.total_loss,
        regrets=np.array(state.regrets),
        any_scored=state.taught,
        bounded=state.bounded,
        rounding=state.rounding,
        lateness=state.lateness or 0.0,
    )
    learner = replace(blank, sums=sums, feedback=state.feedback, round=state.round, regret_totals=regret_totals)
    if state.feeds is None:
        return learner
    if not (learner.monitors_feeds and count):
        raise Refusal("invalid_state", "It has feeds, which only auto keeps, and only for forecasts.")
    load_feeds = feeds_v3.migrated if has_old_feeds else FeedMonitor.load
    return replace(learner, feed_monitor=load_feeds(state.feeds, count))


def _sums(state: State, blank: Learner) -> Statistics:
    """The update rule's sums from the state's `memory`. `blank` is a new learner with the same settings and experts."""
    if not state.taught and state.memory != _memory(blank.sums):
        raise Refusal("invalid_state", "Its memory holds sums, though it has had no update.")
    if state.memory.keys() != blank.sums.keys():
        raise Refusal("invalid_state", "Its memory has the wrong parts for its strategy.")
    sums = {part: _arrays(state.memory[part], zeros) for part, zeros in blank.sums.items()}
    blank.update_rule.check(sums, state.round)
    return sums


def _version(has_lateness: bool, has_feeds: bool) -> int:
    """The lowest version that can hold such a state."""
    if has_feeds:
        return 4
    return 2 if has_lateness else 1


def _memory(sums: Statistics) -> dict[str, dict[str, list[float]]]:
    """The sums as flat lists. Each array is transposed first, so that one expert's numbers stand together."""
    return {part: {name: array.T.ravel().tolist() for name, array in arrays.items()} for part, arrays in sums.items()}


def _arrays(saved: dict[str, list[float]], zeros: dict[str, Floats]) -> dict[str, Floats]:
    """The inverse of `_memory` for one part: the lists in the shapes of `zeros`. Only regrets may be negative."""
    if saved.keys() != zeros.keys():
        raise Refusal("invalid_state", "Its memory has the wrong entries for its strategy.")
    for name, values in saved.items():
        if len(values) != zeros[name].size or (name != "regrets" and min(values, default=0) < 0):
            raise Refusal("invalid_state", f"Its memory's {name} has the wrong length or a negative entry.")
    return {name: np.array(saved[name]).reshape(blank.T.shape).T.copy() for name, blank in zeros.items()}

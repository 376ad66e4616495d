"""A ticket: one predicted round, to and from JSON. Callers store it, so every version must stay readable."""

import hashlib
import json
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from horizonless.common.arrays import Flags, Floats, or_null
from horizonless.common.errors import Refusal
from horizonless.common.models import WHOLE, Experts, Items, Round
from horizonless.common.validation import validated
from horizonless.learners.algorithms.bounded_losses import BoundedLossRule
from horizonless.learners.algorithms.update_rule import Mixture
from horizonless.learners.expert_index import ExpertIndex
from horizonless.learners.learner import Feedback, Learner, LearnerConfig
from horizonless.learners.storage.states import config_of

VERSION = 1

# Each probability is exact to 1e-8, so stored weights sum to 1 well within this.
_SUM_TOLERANCE = 1e-6

# The checksum reads these as binary floats, since spelling them out would take longer than the rest of a step.
_LONG_FIELDS = ("forecasts", "members")

_Place = Annotated[int, Field(ge=0), WHOLE]
_Weights = Items[Annotated[float, Field(ge=0, le=1 + _SUM_TOLERANCE)]]


class Ticket(LearnerConfig):
    """Lists follow the order of `experts`, and places count in it."""

    version: Annotated[int, Field(ge=VERSION, le=VERSION), WHOLE]
    feedback: Feedback | None
    round: Round
    experts: Experts
    new: Items[_Place]
    """The experts that the learner did not know yet."""
    left_out: Items[_Place]
    """The experts that were not eligible for weight."""
    forecasts: Items[float | None] | None
    members: Items[_Weights]
    shares: _Weights
    checksum: str
    """Shows damage. It is no signature: a caller can only mislead its own learner."""

    @property
    def expert_index(self) -> ExpertIndex:
        return ExpertIndex(self.experts)

    @property
    def mixture(self) -> Mixture:
        return Mixture(np.array(self.members), np.array(self.shares))

    @property
    def eligible(self) -> Flags:
        eligible = np.ones(len(self.expert_index), dtype=bool)
        eligible[self.left_out] = False
        return eligible


def save(
    learner: Learner, expert_index: ExpertIndex, eligible: Flags, mixture: Mixture, forecasts: Floats | None
) -> dict[str, Any]:
    """The ticket of a predicted round. `expert_index` is the learner's, with the newcomers that were weighed."""
    ticket = {
        "version": VERSION,
        **learner.config.saved(),
        "feedback": learner.feedback,
        "round": learner.round,
        "experts": expert_index.experts,
        "new": np.flatnonzero(expert_index.places_in(learner.expert_index) < 0).tolist(),
        "left_out": np.flatnonzero(~eligible).tolist(),
        "forecasts": None if forecasts is None else or_null(forecasts),
        "members": mixture.members.tolist(),
        "shares": mixture.shares.tolist(),
    }
    return ticket | {"checksum": _checksum(ticket)}


def load(saved: dict[str, Any], learner: Learner) -> Ticket:
    """Opens a ticket. Refuses one that is damaged, from other settings, or from a later round than the learner's.

    A refusal's field is relative to the observation.
    """
    ticket = validated(Ticket, saved, "invalid_state", "/ticket")
    if not _is_consistent(ticket) or ticket.checksum != _checksum(saved):
        raise _invalid("is damaged. Store it as JSON with every digit, and send it unchanged")
    known = learner.expert_index.experts
    are_both_named = isinstance(known, list) and bool(ticket.expert_index.names)
    same_kind = known is None or are_both_named or known == ticket.experts
    if config_of(ticket) != learner.config or ticket.feedback not in (None, learner.feedback) or not same_kind:
        raise _invalid("comes from a learner with other settings or experts. Send it with the state of its own")
    if ticket.round > learner.round:
        raise _invalid(
            f"was issued in round {ticket.round}, and the state is only in round {learner.round}. Send it with the "
            "latest state of the learner that issued it"
        )
    return ticket


def check_owner(ticket: Ticket, learner: Learner, current_mixture: Mixture | None) -> None:
    """Refuses a ticket that this learner cannot have given.

    `current_mixture` is what the learner would predict for the ticket's round, if it is still in that round.
    """
    if _belongs_to_other_learner(ticket, learner, current_mixture):
        raise _invalid("has experts or weights that this learner never had. Send it with the state of its own")


def _belongs_to_other_learner(ticket: Ticket, learner: Learner, current_mixture: Mixture | None) -> bool:
    """Whether it is certain that another learner issued the ticket. In any doubt, the answer is no.

    The test relies on this: a learner whose totals are `bounded` has had the same experts since it first learned.
    """
    if not learner.expert_index:
        return False
    new = set(ticket.new)
    known_then = {name for place, name in enumerate(ticket.expert_index.names) if place not in new}
    has_lost_an_expert = not known_then <= set(learner.expert_index.names)
    # A rule for bounded losses refuses to let an expert leave, so the missing one was never this learner's.
    if isinstance(learner.update_rule, BoundedLossRule) and has_lost_an_expert:
        return True
    if not learner.regret_totals.bounded:
        return False
    # Weights are even until a learner has learned something.
    members = ticket.mixture.members
    had_learned = bool(np.ptp(members[:, ticket.eligible], axis=1).any())
    if had_learned and (has_lost_an_expert or not learner.regret_totals.any_scored):
        return True
    return current_mixture is not None and bool(abs(current_mixture.members - members).max() > _SUM_TOLERANCE)


def experts_in(saved: dict[str, Any]) -> list[str] | int:
    """The names, or the count, of the experts in a ticket that has not been checked yet. It serves to estimate cost."""
    experts = saved.get("experts")
    members = saved.get("members")
    if isinstance(experts, list):
        return [name for name in experts if isinstance(name, str)]
    return len(members[0]) if isinstance(members, list) and members and isinstance(members[0], list) else 0


def _is_consistent(ticket: Ticket) -> bool:
    """Whether its lists agree in length, and its weights sum to 1."""
    expert_index = ticket.expert_index
    return (
        ExpertIndex().joined(ticket.experts) == expert_index
        and ticket.loss_range[0] < ticket.loss_range[1]
        and len(ticket.members) == len(ticket.shares) == ticket.update_rule(None).size
        and all(len(row) == len(expert_index) for row in ticket.members)
        and (ticket.forecasts is None or len(ticket.forecasts) == len(expert_index))
        and all(abs(sum(weights) - 1) <= _SUM_TOLERANCE for weights in (*ticket.members, ticket.shares))
        and max(ticket.new + ticket.left_out, default=0) < len(expert_index)
        and len(ticket.left_out) < len(expert_index)
    )


def _checksum(ticket: dict[str, Any]) -> str:
    """A short hash of all the other fields, which does not depend on how a store spells their numbers."""
    rest = {name: value for name, value in ticket.items() if name not in ("checksum", *_LONG_FIELDS)}
    digest = hashlib.sha256(json.dumps(_canonical(rest), sort_keys=True).encode())
    for name in _LONG_FIELDS:
        # Adding 0 turns −0 into 0.
        numbers = np.array(ticket[name], dtype=float) + 0.0
        digest.update(numbers.astype("<f8").tobytes())
    return digest.hexdigest()[:16]


def _canonical(node: Any) -> Any:
    """The JSON value with each whole float as an integer. Stores write 1.0 as 1 and −0.0 as 0, which is no damage."""
    if isinstance(node, dict):
        return {key: _canonical(value) for key, value in node.items()}
    if isinstance(node, list):
        return list(map(_canonical, node))
    return int(node) if isinstance(node, float) and node.is_integer() else node


def _invalid(fault: str) -> Refusal:
    return Refusal("invalid_state", f"The ticket {fault}.", "/ticket")

"""A ticket: one issued round, to and from JSON. Callers store it, so every version must stay readable."""

import hashlib
import json
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from horizonless.common.arrays import Flags, Floats, or_null
from horizonless.common.errors import Refusal
from horizonless.common.models import WHOLE, Experts, Items, Round
from horizonless.common.validation import validated
from horizonless.learners.algorithms.bounded_losses import BoundedLossMethod
from horizonless.learners.algorithms.update_rule import Mix
from horizonless.learners.expert_index import Roster
from horizonless.learners.learner import Feedback, Learner, Setup
from horizonless.learners.storage.states import setup_of

VERSION = 1

# Each probability is exact to 1e-8, so stored weights sum to 1 well within this.
_SUM_TOLERANCE = 1e-6

# The checksum reads these as binary floats, since spelling them out would take longer than the rest of a step.
_LONG_FIELDS = ("forecasts", "members")

_Place = Annotated[int, Field(ge=0), WHOLE]
_Weights = Items[Annotated[float, Field(ge=0, le=1 + _SUM_TOLERANCE)]]


class Ticket(Setup):
    """Lists follow the order of `experts`, and places count in it."""

    version: Annotated[int, Field(ge=VERSION, le=VERSION), WHOLE]
    feedback: Feedback | None
    round: Round
    experts: Experts
    new: Items[_Place]
    """The experts that the learner did not know yet."""
    left_out: Items[_Place]
    """The experts that were not at hand."""
    forecasts: Items[float | None] | None
    members: Items[_Weights]
    shares: _Weights
    checksum: str
    """Shows damage. It is no signature: a caller can only mislead its own learner."""

    @property
    def roster(self) -> Roster:
        return Roster(self.experts)

    @property
    def mix(self) -> Mix:
        return Mix(np.array(self.members), np.array(self.shares))

    @property
    def at_hand(self) -> Flags:
        at_hand = np.ones(len(self.roster), dtype=bool)
        at_hand[self.left_out] = False
        return at_hand


def save(learner: Learner, roster: Roster, at_hand: Flags, mix: Mix, forecasts: Floats | None) -> dict[str, Any]:
    """`roster` is the learner's, with the newcomers that were weighed."""
    ticket = {
        "version": VERSION,
        **learner.setup.saved(),
        "feedback": learner.feedback,
        "round": learner.round,
        "experts": roster.experts,
        "new": np.flatnonzero(roster.places_in(learner.roster) < 0).tolist(),
        "left_out": np.flatnonzero(~at_hand).tolist(),
        "forecasts": None if forecasts is None else or_null(forecasts),
        "members": mix.members.tolist(),
        "shares": mix.shares.tolist(),
    }
    return ticket | {"checksum": _checksum(ticket)}


def load(saved: dict[str, Any], learner: Learner) -> Ticket:
    """A refusal's field is relative to the observation."""
    ticket = validated(Ticket, saved, "invalid_state", "/ticket")
    if not _is_whole(ticket) or ticket.checksum != _checksum(saved):
        raise _invalid("is damaged. Store it as JSON with every digit, and send it unchanged")
    known = learner.roster.experts
    same_kind = known is None or (isinstance(known, list) and bool(ticket.roster.names)) or known == ticket.experts
    if setup_of(ticket) != learner.setup or ticket.feedback not in (None, learner.feedback) or not same_kind:
        raise _invalid("comes from a learner with other settings or experts. Send it with the state of its own")
    if ticket.round > learner.round:
        raise _invalid(
            f"was issued in round {ticket.round}, and the state is only in round {learner.round}. Send it with the "
            "latest state of the learner that issued it"
        )
    return ticket


def check_owner(ticket: Ticket, learner: Learner, own: Mix | None) -> None:
    """`own` is what the learner would issue in the ticket's place, if it is still in that round."""
    if _belongs_to_other_learner(ticket, learner, own):
        raise _invalid("has experts or weights that this learner never had. Send it with the state of its own")


def _belongs_to_other_learner(ticket: Ticket, learner: Learner, own: Mix | None) -> bool:
    """Only what is certain. A learner that keeps its bound has had the same experts ever since it first learned."""
    new = set(ticket.new)
    mix = ticket.mix
    knew = {name for place, name in enumerate(ticket.roster.names) if place not in new}
    if isinstance(learner.method, BoundedLossMethod) and learner.roster and not knew <= set(learner.roster.names):
        return True
    has_learned = bool(np.ptp(mix.members[:, ticket.at_hand], axis=1).any())
    if not (learner.ledger.bounded and learner.roster):
        return False
    if has_learned and (not learner.ledger.any_scored or not knew <= set(learner.roster.names)):
        return True
    return own is not None and bool(abs(own.members - mix.members).max() > _SUM_TOLERANCE)


def experts_in(saved: dict[str, Any]) -> list[str] | int:
    """For the cost of a ticket that has not been opened yet."""
    experts = saved.get("experts")
    members = saved.get("members")
    if isinstance(experts, list):
        return [name for name in experts if isinstance(name, str)]
    return len(members[0]) if isinstance(members, list) and members and isinstance(members[0], list) else 0


def _is_whole(ticket: Ticket) -> bool:
    roster = ticket.roster
    return (
        Roster().joined(ticket.experts) == roster
        and ticket.loss_range[0] < ticket.loss_range[1]
        and len(ticket.members) == len(ticket.shares) == ticket.method(None).size
        and all(len(row) == len(roster) for row in ticket.members)
        and (ticket.forecasts is None or len(ticket.forecasts) == len(roster))
        and all(abs(sum(weights) - 1) <= _SUM_TOLERANCE for weights in (*ticket.members, ticket.shares))
        and max(ticket.new + ticket.left_out, default=0) < len(roster)
        and len(ticket.left_out) < len(roster)
    )


def _checksum(ticket: dict[str, Any]) -> str:
    rest = {name: value for name, value in ticket.items() if name not in ("checksum", *_LONG_FIELDS)}
    digest = hashlib.sha256(json.dumps(_canonical(rest), sort_keys=True).encode())
    for name in _LONG_FIELDS:
        digest.update((np.array(ticket[name], dtype=float) + 0.0).astype("<f8").tobytes())
    return digest.hexdigest()[:16]


def _canonical(node: Any) -> Any:
    """Stores write 1.0 as 1 and −0.0 as 0, which is no damage."""
    if isinstance(node, dict):
        return {key: _canonical(value) for key, value in node.items()}
    if isinstance(node, list):
        return list(map(_canonical, node))
    return int(node) if isinstance(node, float) and node.is_integer() else node


def _invalid(fault: str) -> Refusal:
    return Refusal("invalid_state", f"The ticket {fault}.", "/ticket")

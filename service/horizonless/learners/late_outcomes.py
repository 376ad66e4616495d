"""Learning the round of a ticket, whatever has happened to the learner since."""

import numpy as np

from horizonless.common.arrays import Flags, Floats, normalised
from horizonless.learners.algorithms.update_rule import Mixture
from horizonless.learners.expert_index import Values, experts_of, rearranged
from horizonless.learners.learner import Learner, Played
from horizonless.learners.rounds import Rounds
from horizonless.learners.storage.tickets import Ticket, check_owner

# Replicas on different processors may round the same weights differently, by far less than this.
_SAME_WEIGHTS = 1e-12


def redeem(learner: Learner, ticket: Ticket, values: Values, outcome: float | None) -> Played:
    """Learns the round that the ticket records. `values` are its losses, rewards or forecasts.

    If the learner would still predict what the ticket holds, the outcome is not late, and the round is an ordinary one.
    Otherwise it is scored by the ticket's weights, which are the ones that the caller really used.
    """
    current_mixture = _current_mixture(learner, ticket)
    check_owner(ticket, learner, current_mixture)
    known = learner.expert_index
    learner = _with_newcomers(learner, ticket, values)
    if learner.expert_index != known:
        current_mixture = _current_mixture(learner, ticket)
    # The ticket may have experts that have left since, whose part in its weights still counts in our loss.
    everyone = learner.expert_index.joined(ticket.experts)
    full_round = Rounds.from_feedback(learner.feedback, everyone.matrix([values]), [outcome], learner.config.loss)
    present = full_round.present[0]

    if current_mixture is not None and _is_undelayed(ticket, current_mixture, present):
        # An ordinary round is weighed among the experts that are present, who may be fewer than the ticket expected.
        some_are_missing = full_round.scored[0] and (present != ticket.eligible).any()
        mixture = learner.mixture(present) if some_are_missing else current_mixture
        return learner.learn_predicted(full_round, mixture, np.arange(len(everyone)), is_undelayed=True)

    places = everyone.places_in(ticket.expert_index)
    members = rearranged(ticket.mixture.members, places)
    if full_round.scored[0]:
        members = _rescaled_to_present(members, rearranged(ticket.eligible.astype(float), places) > 0, present)
    mixture = Mixture(members, ticket.mixture.shares)
    return learner.learn_predicted(full_round, mixture, learner.expert_index.places_in(everyone))


def forecasts_of(ticket: Ticket) -> Values | None:
    """The forecasts that the ticket remembers, in the form of an observation, or None if it has none."""
    names = ticket.expert_index.names
    forecasts = ticket.forecasts
    return dict(zip(names, forecasts, strict=True)) if names and forecasts else forecasts


def _with_newcomers(learner: Learner, ticket: Ticket, values: Values) -> Learner:
    """Adds the experts that were new at the ticket's round, or are new in `values`.

    Any other name on the ticket is either still known, or was removed and must not come back.
    """
    names = ticket.expert_index.names
    sent = experts_of(values)
    if not names or isinstance(sent, int):
        return learner.joined(ticket.experts).joined(sent)
    new_in_values = set(sent).difference(names)
    new_on_ticket = {names[place] for place in ticket.new}
    return learner.joined(new_in_values | new_on_ticket)


def _current_mixture(learner: Learner, ticket: Ticket) -> Mixture | None:
    """What the learner would predict now, if it is still in the ticket's round with the ticket's experts."""
    if ticket.round != learner.round or ticket.expert_index != learner.expert_index:
        return None
    return learner.mixture(ticket.eligible)


def _is_undelayed(ticket: Ticket, current_mixture: Mixture, present: Flags) -> bool:
    """Whether the learner would predict the same again, and every expert that is present could get weight then."""
    is_same = all(
        abs(now - then).max() <= _SAME_WEIGHTS for now, then in zip(current_mixture, ticket.mixture, strict=True)
    )
    return is_same and not (present & ~ticket.eligible).any()


def _rescaled_to_present(members: Floats, eligible: Flags, present: Flags) -> Floats:
    """The members' weights, (members, experts), rescaled to leave out any `eligible` expert that proved absent.

    A member that gave no weight to those present gets even weights.
    """
    if not (eligible & ~present).any():
        return members
    kept = members * present
    fallback = eligible & present if (eligible & present).any() else present
    return normalised(np.where(kept.any(axis=1, keepdims=True), kept, fallback))

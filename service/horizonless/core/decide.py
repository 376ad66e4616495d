"""`horizonless.decide`: the weights of many games at once, on arrays.

It gives what /v1/weights gives, but checks whole arrays with numpy, because validating each game as a request would
take far longer than deciding it. In the shapes below, N is the count of actions.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from horizonless.common.arrays import Flags, Floats, first_true
from horizonless.common.errors import CHECK_THE_ROUND, COMPUTING_OWN_LOSS, Refusal
from horizonless.common.fields import check_strategy
from horizonless.common.library import MAX_SECONDS, RAISE_THE_LIMIT, Json, as_request, refusing_bad_input
from horizonless.common.loss_range import LossRange
from horizonless.common.models import MAX_ROUND, Model, RangeEnds
from horizonless.common.operation import Job
from horizonless.common.validation import validated
from horizonless.core.routes.checks import needs_own_loss, only_for_scale_free
from horizonless.core.routes.decisions import scaled_losses
from horizonless.core.strategies import AnyWeightsStrategy, Decider, ScaleFree, with_prior
from horizonless_client.shared import values


class _SharedFields(Model):
    """The arguments that all the games share, which are validated as they are in a request."""

    strategy: Annotated[AnyWeightsStrategy, Field(discriminator="algorithm")]
    loss_range: RangeEnds


def decide(
    strategy: Json,
    cumulative_losses: ArrayLike,
    round: ArrayLike,
    loss_range: Sequence[float] = (0, 1),
    prior: ArrayLike | None = None,
    *,
    own_loss: ArrayLike | None = None,
    available: ArrayLike | None = None,
    max_seconds: float = MAX_SECONDS,
) -> Floats:
    """Weights as POST /v1/weights gives them, for many games at once and on arrays.

    Args:
        strategy: The algorithm and its parameters, such as {"algorithm": "anytime"}.
        cumulative_losses: An array of shape (N,) or (games, N).
        round: The round about to be played, from 1: one number, or one for each game.
        loss_range: The least and the most that an action can lose in one round. Default: (0, 1).
        prior: For exp_weights and scale_free: each action's weight before any loss, in the shape of one game or of all.
        own_loss: For scale_free, which needs it: your probabilities times the losses, summed over the same rounds. It
            is one number, one for each game, or an array in the shape of `cumulative_losses`.
        available: For scale_free: True for each action to weigh, in the shape of one game or of all. The others get 0.
        max_seconds: Refuse work that is estimated to take longer.

    Returns:
        The probabilities, in the shape of `cumulative_losses`.

    >>> decide({"algorithm": "exp_weights"}, [[0, 0], [2, 7]], round=10).round(2).tolist()
    [[0.5, 0.5], [0.93, 0.07]]
    """
    setting = validated(_SharedFields, as_request({"strategy": strategy, "loss_range": loss_range}))
    check_strategy(setting.strategy)
    with refusing_bad_input():
        cumulative_losses, actions = _values_and_names(cumulative_losses)
        round = values.align_rows(round, cumulative_losses, "The rounds")
        prior = _in_order_of_actions(prior, actions, cumulative_losses, "prior")
        available = _in_order_of_actions(available, actions, cumulative_losses, "available")
        # With as many dimensions as the losses, own_loss has a value for each action. Otherwise it has one for each
        # game, or is a single number.
        if _dimensions(own_loss) == _dimensions(cumulative_losses):
            own_loss = _in_order_of_actions(own_loss, actions, cumulative_losses, "own_loss")
        else:
            own_loss = values.align_rows(own_loss, cumulative_losses, "own_loss")
    given = _finite_array(cumulative_losses, "cumulative_losses")
    if given.ndim not in (1, 2) or not given.size:
        raise _invalid("cumulative_losses", f"has shape {given.shape}. Send one of (N,) or (games, N), not empty.")
    losses = np.atleast_2d(given)
    rounds = _checked_rounds(round, len(losses))
    priors = None if prior is None else _checked_priors(prior, losses.shape)
    loss_ends = LossRange.checked(setting.loss_range)
    chosen = setting.strategy
    # scale_free takes the losses in the caller's units. Every other strategy takes them scaled to [0, 1].
    with _naming_the_game(has_many_games=given.ndim == 2):
        if isinstance(chosen, ScaleFree):
            mask = None if available is None else _checked_mask(available, losses.shape)
            player: Decider = chosen.player(_checked_own_losses(own_loss, given.shape), priors, mask)
            scaled = losses
        elif own_loss is not None or available is not None:
            raise only_for_scale_free("available" if own_loss is None else "own_loss", chosen.algorithm)
        else:
            player = chosen if priors is None else with_prior(chosen, priors)
            scaled = scaled_losses(chosen, loss_ends, losses, rounds)
    seconds = float(player.cost(losses.shape[1], rounds).sum())
    job = Job(seconds, RAISE_THE_LIMIT, lambda: player.decide(scaled, rounds))
    job.check_cost(max_seconds)
    return job.run().reshape(given.shape)


@contextmanager
def _naming_the_game(has_many_games: bool) -> Iterator[None]:
    """Start the message of a refusal with the index of the game at fault, if there are many games."""
    try:
        yield
    except Refusal as refusal:
        game = f"Game {refusal.row}: " if has_many_games and refusal.row is not None else ""
        raise Refusal(refusal.code, game + refusal.detail, refusal.field, row=refusal.row) from None


def _values_and_names(given: Any) -> tuple[Any, list[str] | None]:
    """Split values for each action into something that numpy can read, and the actions' names if they have any.

    The values may be those of one game, such as a dict or a Series, or of many, such as a frame with a row for each
    game.
    """
    given = values.without_xarray(given)
    if (columns := values.column_labels(given)) is not None:
        return given, values.unique_names(columns)
    if _dimensions(given) == 2 and len(given) and values.action_labels(given[0]) is not None:
        return values.positional_rows(given, None)
    given = values.unpack_record(given)
    numbers = list(given.values()) if isinstance(given, Mapping) else given
    return numbers, values.action_labels(given)


def _in_order_of_actions(given: Any, actions: list[str] | None, losses: Any, field: str) -> Any:
    """Reorder a prior, a mask or own losses by name, to match the `actions` of the cumulative `losses`.

    If both are frames, the rows are matched by their index too. Values with no names, or with only the default labels
    0, 1, …, go by position. Any other names are refused, in a message that names the `field`.
    """
    if given is None:
        return None
    given, labels = _values_and_names(given)
    if values.column_labels(given) is not None and values.column_labels(losses) is not None:
        given = values.align_rows(given, losses, field)
    if labels is None or labels == actions:
        return given
    if actions is not None and set(labels) == set(actions):
        places = {label: place for place, label in enumerate(labels)}
        return np.asarray(given)[..., [places[action] for action in actions]]
    if labels != values.unique_names(range(len(labels))):
        detail = f"{field} has other names than cumulative_losses. Give both the same names, or neither any."
        raise Refusal("inconsistent_request", detail, f"/{field}")
    return given


def _dimensions(given: Any) -> int:
    """The count of dimensions of an array, a frame or nested lists, and 0 for a number.

    A list goes by its first item.
    """
    if hasattr(given, "shape"):
        # The fields of numpy's records are one more dimension.
        return len(given.shape) + bool(values.numpy_record_fields(given))
    if not values.is_collection(given):
        return 0
    if type(given) in (list, tuple) and given:
        return 1 + _dimensions(given[0])
    return 1


def _checked_rounds(given: Any, games: int) -> Floats:
    """(games,): each game's round, after checking that it is a whole number in the allowed range."""
    rounds = _broadcast_to_games(_finite_array(given, "round"), (games,), "round")
    if ((rounds < 1) | (rounds > MAX_ROUND) | (rounds % 1 > 0)).any():
        raise _invalid("round", f"must be whole, from 1 to {MAX_ROUND:g}. So {CHECK_THE_ROUND}")
    return rounds


def _checked_priors(given: Any, shape: tuple[int, ...]) -> Floats:
    """(games, N): each game's prior, after checking that every weight is above 0."""
    priors = _broadcast_to_games(_finite_array(given, "prior"), shape, "prior")
    if (priors <= 0).any():
        raise _invalid("prior", "must be above 0. Leave out an action that has no chance.")
    return priors


def _checked_own_losses(given: Any, shape: tuple[int, ...]) -> Floats:
    """The own losses that scale_free needs: (games, N) if each action has one, and otherwise (games, 1) or (1, 1).

    `shape` is that of the cumulative losses as the caller gave them, which is (N,) for a single game.
    """
    if given is None:
        raise needs_own_loss()
    own_losses = _finite_array(given, "own_loss", COMPUTING_OWN_LOSS)
    if own_losses.shape == shape:
        return np.atleast_2d(own_losses)
    if own_losses.shape in ((), shape[:-1]):
        return own_losses.reshape(-1, 1)
    detail = f"own_loss has shape {own_losses.shape}. Send a number, one for each game, or an array of {shape}."
    raise Refusal("inconsistent_request", f"{detail} {COMPUTING_OWN_LOSS}", "/own_loss")


def _checked_mask(given: Any, shape: tuple[int, ...]) -> Flags:
    """(games, N): whether each action is available, after checking that every game has at least one."""
    flags = np.array(given, dtype=object)
    # Only booleans are accepted, because the positions [0, 1] would otherwise be read as the mask [False, True].
    if not set(map(type, flags.flat)) <= {bool, np.bool_}:
        raise _invalid("available", "must be a mask. Send True or False for each action, and not names or positions.")
    mask = _broadcast_to_games(flags.astype(float), shape, "available") > 0
    if (row := first_true(mask.sum(axis=1) == 0)) is not None:
        detail = "No action is available, so there is nothing to weigh. Mark at least one, or skip this round."
        raise Refusal("inconsistent_request", detail, "/available", row=row)
    return mask


def _finite_array(given: Any, field: str, remedy: str = "Send a number for each action.") -> Floats:
    """Convert an argument to an array of finite floats, or refuse it with a message that names the `field`."""
    try:
        array = np.asarray(given)
        numbers = array.astype(float) if array.dtype.kind in "fiubO" and not np.ma.is_masked(given) else None
    except (TypeError, ValueError, OverflowError):
        numbers = None
    if numbers is None:
        raise _invalid(field, f"must be an array of numbers, with rows of one length. {remedy}")
    if (row := first_true(~np.isfinite(np.atleast_1d(numbers)))) is not None:
        raise _invalid(field, f"is not finite at index {row}. {remedy}")
    return numbers


def _broadcast_to_games(numbers: Floats, shape: tuple[int, ...], field: str) -> Floats:
    """An array of the full `shape`, from one that has that shape or that holds a single game's values for all games."""
    if numbers.shape not in (shape, shape[1:]):
        detail = f"{field} has shape {numbers.shape}. Send one of {shape[1:]} for every game, or of {shape}."
        raise Refusal("inconsistent_request", detail, f"/{field}")
    return np.broadcast_to(numbers, shape).copy()


def _invalid(field: str, fault: str) -> Refusal:
    return Refusal("invalid_request", f"{field} {fault}", f"/{field}")

"""Converts the fields of each route from a caller's values. The client and the library both use these functions.

A function that is named after a route takes the fields of a request, and returns them converted. A value that makes no
sense is usually left as it is, so that the service refuses it and points to the field. Only the fields that need a rule
of their own are converted here: `values.as_json` later converts all the others.
"""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from numbers import Integral
from typing import Any

from horizonless_client.inputs import Fixed, Horizon
from horizonless_client.shared import values
from horizonless_client.shared.frames import replay_table
from horizonless_client.shared.values import InputError, without_none

Fields = Mapping[str, Any]
# A whole number is a fixed horizon.
HorizonLike = Horizon | Mapping[str, Any] | int

# The fields of an observation or a replay that can hold the experts' values. A request uses one of them.
ROW_FIELDS = ("forecasts", "losses", "rewards")


def horizon_json(horizon: HorizonLike | None) -> Any:
    """A horizon as the routes take it. A whole number is a fixed horizon."""
    if isinstance(horizon, Integral) and not isinstance(horizon, bool):
        horizon = Fixed(int(horizon))
    return horizon.to_json() if isinstance(horizon, Horizon) else horizon


def strategy_json(algorithm: str, horizon: HorizonLike | None = None, **parameters: Any) -> dict[str, Any]:
    """The `strategy` field, from an algorithm's name and its parameters. A parameter that is None is left out."""
    return without_none({"algorithm": algorithm, "horizon": horizon_json(horizon), **parameters})


def loss_json(loss: str | None, quantile: float | None) -> dict[str, Any] | None:
    """The loss as the routes take it. A quantile alone means pinball loss."""
    if loss is None and quantile is None:
        return None
    return without_none({"type": loss or "pinball", "quantile": quantile})


def arrays_of(table: Any) -> dict[str, Any]:
    """A pyarrow table's columns as numpy arrays."""
    return {name: column.to_numpy() for name, column in zip(table.column_names, table.columns, strict=True)}


def weights(fields: Fields) -> dict[str, Any]:
    """The fields of /v1/weights, or of one game of a batch.

    `prior`, `own_loss` and `available` refer to the actions, so they are matched to the names or the order of the
    losses.
    """
    losses = fields.get("cumulative_losses")
    game = _convert_fields(fields, values.per_action, "cumulative_losses")
    if values.is_collection(losses):
        converted = game["cumulative_losses"]
        game = _convert_fields(game, lambda given: _matched_to_losses(given, losses, converted), "prior", "own_loss")
    if "available" in game:
        actions = game.get("cumulative_losses")
        game["available"] = values.available_actions(game["available"], actions if isinstance(actions, dict) else None)
    return game


def _matched_to_losses(given: Any, losses: Any, converted_losses: values.PerAction) -> values.PerAction:
    """Give a value for each action, such as a prior, the same order and names as the cumulative losses.

    `losses` is what the caller passed, and `converted_losses` is the same after `values.per_action`. For example, if
    the losses are a Series with the index ["a", "b"], the prior [1, 3] becomes {"a": 1, "b": 3}.
    """
    labels = values.action_labels(losses)
    # Unlike a Series, a mapping has no meaningful order, so a list cannot be paired with it by position.
    if isinstance(losses, Mapping) and set(values.action_labels(given) or ()) != set(converted_losses):
        return values.per_action(given)
    paired = values.in_order_of(labels, given)
    if isinstance(paired, list) and isinstance(converted_losses, dict) and len(paired) == len(converted_losses):
        return dict(zip(converted_losses, paired, strict=True))
    return paired


def games(given: Any) -> list[Fields]:
    """The fields of each game of a batch, which `weights` then converts."""
    shape = "a Game, or a mapping with cumulative_losses and round. For arrays of losses, use horizonless.decide"
    return _list_of_records(given, "games", shape)


def point(fields: Fields) -> dict[str, Any]:
    """The fields of /v1/point."""
    return _convert_fields(fields, values.per_action, "cumulative_gradient")


def guarantee(fields: Fields) -> dict[str, Any]:
    """The fields of /v1/guarantee."""
    return _convert_fields(fields, values.per_action, "prior")


def solve(fields: Fields, order: list[str] | None = None) -> dict[str, Any]:
    """The fields of /v1/games/solve.

    The route takes each loss vector as a list, so vectors with names are put in `order`. The default is the sorted
    order of the actions' names, which is the order that the service uses.
    """
    game = _convert_fields(fields, values.per_action, "cumulative_losses")
    if order is None and isinstance(game.get("cumulative_losses"), dict):
        order = sorted(game["cumulative_losses"])
    if values.is_collection(game.get("loss_space")):
        game["loss_space"], named_by = _loss_vectors(game["loss_space"], order)
        if named_by and not order:
            raise InputError("The loss vectors have names, and the cumulative losses have none. Name both, or neither.")
    return game


def audit(fields: Fields) -> dict[str, Any]:
    """The fields of /v1/games/audit, which knows the actions only by position.

    If the prior and the loss vectors both have names, the vectors are put in the prior's order before the names are
    dropped.
    """
    game = _convert_fields(fields, values.per_action, "prior")
    order = None
    if isinstance(game.get("prior"), dict):
        order = list(game["prior"])
        game["prior"] = list(game["prior"].values())
    if values.is_collection(game.get("loss_space")):
        game["loss_space"], _ = _loss_vectors(game["loss_space"], order)
    return game


def _loss_vectors(space: Any, order: list[str] | None) -> tuple[list[Any], list[str] | None]:
    """Convert a loss space, given as rows or as a frame, to lists. Also return the actions' names, or None.

    A vector with names is put in `order`, or by default in the order in which the names first appear.
    """
    if (found := replay_table(space, None, None)) is not None:
        frame, count = found
        columns = dict(islice(frame.as_lists().items(), frame.width))
        space = list(zip(*columns.values(), strict=True))
        # `count` is set only if the frame's columns are numbered. Otherwise the columns name the actions.
        if not count:
            space = [dict(zip(columns, row, strict=True)) for row in space]
    vectors, names = values.positional_rows(space, order)
    return values.array_as_json(vectors), names


def step(fields: Fields) -> dict[str, Any]:
    """The fields of /v1/step.

    Values are matched to the experts of the state, or else to those that the request adds.
    """
    request = _convert_fields(fields, _expert_names, "experts")
    request = _convert_fields(request, values.unique_names, "remove")
    experts = _known_experts(request)

    def observations(given: Any) -> list[dict[str, Any]]:
        shape = "a mapping with losses, with rewards, or with forecasts and an outcome"
        return [_observation(observation, experts) for observation in _list_of_records(given, "observations", shape)]

    request = _convert_fields(request, observations, "observations")
    request = _convert_fields(request, lambda given: values.per_expert(given, experts), "next_forecasts")
    return _convert_fields(request, lambda given: values.available_actions(given, experts), "available")


def _known_experts(request: Fields) -> list[str] | int | None:
    """The learner's experts, as names or as a count: those in the state, or else those in the field `experts`."""
    state = request.get("state")
    experts = state.get("experts") if isinstance(state, Mapping) else None
    experts = experts or request.get("experts")
    return experts if isinstance(experts, list | int) else None


def _observation(fields: Fields, experts: list[str] | int | None) -> dict[str, Any]:
    """The fields of one observation of /v1/step. A missing value, such as NaN, becomes None."""
    observation = _convert_fields(fields, lambda given: values.per_expert(given, experts), *ROW_FIELDS, "played")
    if "outcome" in observation:
        observation["outcome"] = values.number_or_none(observation["outcome"])
    return observation


def replay(fields: Fields) -> dict[str, Any]:
    """The fields of /v1/replay.

    Rows that come as a frame move to the field `table` as a `Frame`, so that the service reads their dates and column
    names as it reads a file's. `cells` then says whether they were forecasts, losses or rewards. Numeric arrays stay
    arrays, with NaN for a missing value: the library uses them as they are, and the client converts them to lists.
    """
    request = _convert_fields(fields, _expert_names, "experts")
    request = _convert_fields(request, values.without_xarray, *ROW_FIELDS, "outcomes")
    outcomes = request.get("outcomes")
    if values.is_collection(outcomes):
        request["outcomes"] = values.outcome_column(outcomes, request.get("forecasts"))
    for field in ROW_FIELDS:
        rows: Any = request.get(field)
        experts = request.get("experts")
        if not values.is_collection(rows):
            continue
        if request.get("table") is None and (found := replay_table(rows, outcomes, experts)) is not None:
            table, experts = found
            del request[field]
            request |= {"table": table, "experts": experts, "cells": field}
        else:
            rows = list(rows) if isinstance(rows, Iterator) else rows
            _check_row_labels(rows, outcomes)
            request[field], names = values.positional_rows(rows, experts if isinstance(experts, list) else None)
            request["experts"] = names if experts is None else experts
    return request


def _check_row_labels(rows: Any, outcomes: Any) -> None:
    """Refuse a list of pandas rows whose labels contradict the index of the outcomes.

    Such a list, as from `iterrows`, is paired with the outcomes by position. That would be wrong if the labels
    differed.
    """
    index = values.pandas_index(outcomes)
    if index is None or values.is_default_index(index) or not isinstance(rows, list | tuple):
        return
    labels = list(map(values.row_label, rows))
    if all(label is not None for label in labels) and not values.is_default_index(labels) and labels != list(index):
        raise InputError("The rows have other labels than the outcomes, or in another order. Send the frame itself.")


def bandit(fields: Fields) -> dict[str, Any]:
    """The fields of /v1/bandit."""
    request = _convert_fields(fields, _arms, "arms")
    return _convert_fields(request, values.per_expert, "caps")


def bandit_segments(fields: Fields) -> dict[str, Any]:
    """The fields of /v1/bandit/segments."""

    def segments(given: Any) -> Any:
        return {name: _arms(arms) for name, arms in given.items()} if isinstance(given, Mapping) else given

    request = _convert_fields(fields, segments, "segments")
    return _convert_fields(request, values.per_expert, "caps")


def _arms(given: Any) -> Any:
    """Convert the arms to a dict or a list of each arm's sums. A pandas frame has a row for each arm."""
    if values.column_labels(given) is not None:
        return _arms_of_frame(given)
    if not values.is_collection(given):
        return given
    is_named = isinstance(given, Mapping)
    sent_arms = given.values() if is_named else values.rows_as_list(given)
    arms = [_arm_sums(arm) for arm in sent_arms]
    _check_periods_agree(arms)
    return dict(zip(values.unique_names(given), arms, strict=True)) if is_named else arms


def _arms_of_frame(frame: Any) -> Any:
    """The arms of a frame with a row for each arm. Its index names them, unless it is the default index."""
    if values.pandas_index(frame) is None:
        raise InputError("Only a pandas frame can name its rows. Send the arms as a dict of each one's sums.")
    rows = frame.to_dict("records")
    if values.is_default_index(frame.index):
        return rows
    return dict(zip(values.unique_names(frame.index), rows, strict=True))


def _check_periods_agree(arms: list[Any]) -> None:
    """Refuse Series of sums that list the same periods in different orders. Nothing says which order is time's."""
    all_series = [sums for arm in arms if type(arm) is dict for sums in arm.values() if hasattr(sums, "iloc")]
    for series in all_series:
        needs_reordering = values.align_rows(series, all_series[0], "An arm's sum by period") is not series
        if needs_reordering:
            raise InputError("The arms' sums have their periods in different orders. Sort each one, oldest first.")


def _arm_sums(arm: Any) -> Any:
    """One arm's sums, as a new dict. If the arm is a frame, it has a column for each sum and a row for each period."""
    arm = values.without_xarray(arm)
    if (columns := values.column_labels(arm)) is not None:
        return {column: _oldest_first(arm[column]) for column in columns}
    arm = values.unpack_record(arm)
    return {name: _oldest_first(sums) for name, sums in arm.items()} if hasattr(arm, "items") else arm


def _oldest_first(sums: Any) -> Any:
    """Sort a Series of sums by its index if that holds dates, since the service takes the oldest period first."""
    sums = values.without_xarray(sums)
    index = values.pandas_index(sums)
    is_dated = index is not None and index.inferred_type in ("date", "datetime", "datetime64", "period")
    return sums.sort_index(kind="stable") if is_dated else sums


def evaluate(fields: Fields) -> dict[str, Any]:
    """The fields of /v1/evaluate. A column that is a Series is matched to the first such by its index labels."""
    log_fields = ("actions", "probabilities", "rewards", "counts")
    like = values.first_labelled(values.without_xarray(fields.get(name)) for name in log_fields)
    request = _convert_fields(fields, lambda given: _log_column(given, like), *log_fields)
    if isinstance(policies := request.get("policies"), Mapping):
        names = values.unique_names(policies)
        converted = [_policy(policy, like) for policy in policies.values()]
        request["policies"] = dict(zip(names, converted, strict=True))
    if request.get("baseline") is not None:
        # The names of the policies have become text, so the baseline's must too.
        request["baseline"] = str(request["baseline"])
    return request


def _log_column(given: Any, like: Any, what: str = "A column of the log") -> list[Any]:
    """A column with a value for each row of the log, as a list in the order of the column `like`."""
    column = values.align_rows(values.without_xarray(given), like, what)
    return [values.number_or_none(cell) for cell in values.as_list(column)]


def _policy(given: Any, like: Any) -> Any:
    """A policy as a dict of probabilities by action, or as a list with a probability for each row of the log.

    A Series can be either. It goes by action if its labels are text, and are not the log's own index.
    """
    given = values.unpack_record(given)
    labels = values.pandas_index(given)
    has_text_labels = labels is not None and labels.inferred_type == "string"
    if isinstance(given, Mapping) or (has_text_labels and not labels.equals(values.pandas_index(like))):
        return values.per_expert(dict(given))
    return _log_column(given, like, "A policy") if values.is_collection(given) else given


def _convert_fields(fields: Fields, convert: Callable[[Any], Any], *names: str) -> dict[str, Any]:
    """A copy of the fields, in which `convert` is applied to each of `names` that is present and holds a collection."""
    converted = dict(fields)
    for name in names:
        if name in converted and values.is_collection(converted[name]):
            converted[name] = convert(converted[name])
    return converted


def _list_of_records(given: Any, field: str, shape: str) -> list[Fields]:
    """Convert a sequence of records to a list of dicts. For the error message, `shape` describes a valid item."""
    fault = InputError(f"{field} must be a list in which each item is {shape}.")
    if not values.is_collection(given) or isinstance(given, Mapping) or values.column_labels(given) is not None:
        raise fault
    items = list(map(values.unpack_record, values.rows_as_list(given)))
    if not all(hasattr(item, "items") for item in items):
        raise fault
    return [item if type(item) is dict else dict(item.items()) for item in items]


def _expert_names(given: Any) -> list[str]:
    """The field `experts` as names. A list of text is left unchecked, so that the service can point to a repeat."""
    return given if type(given) is list and {str}.issuperset(map(type, given)) else values.expert_names(given)

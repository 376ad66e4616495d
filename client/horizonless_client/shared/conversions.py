"""The fields of each route, from a caller's values. The client and the library both call these, and so cannot disagree.

A function that is named after a route takes a request's fields and gives new ones. What it cannot make sense of stays
as it is, so that the service refuses it with a pointer to the field. `values.as_json` then does the rest.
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

ROW_FIELDS = ("forecasts", "losses", "rewards")


def horizon_json(horizon: HorizonLike | None) -> Any:
    """A horizon as the routes take it. A whole number is a fixed horizon."""
    if isinstance(horizon, Integral) and not isinstance(horizon, bool):
        horizon = Fixed(int(horizon))
    return horizon.to_json() if isinstance(horizon, Horizon) else horizon


def strategy_json(algorithm: str, horizon: HorizonLike | None = None, **parameters: Any) -> dict[str, Any]:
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
    """Also for a game of a batch. The fields that refer to the actions take the shape of the cumulative losses."""
    losses = fields.get("cumulative_losses")
    game = _converted(fields, values.per_action, "cumulative_losses")
    if values.is_many(losses):
        shaped = game["cumulative_losses"]
        game = _converted(game, lambda given: _like_the_losses(given, losses, shaped), "prior", "own_loss")
    if "available" in game:
        actions = game.get("cumulative_losses")
        game["available"] = values.available(game["available"], actions if isinstance(actions, dict) else None)
    return game


def _like_the_losses(given: Any, losses: Any, shaped_losses: values.PerAction) -> values.PerAction:
    """Values for each action, such as a prior, in the order and with the names that the losses have."""
    labels = values.action_labels(losses)
    # The order of a mapping's keys means nothing, so only the same labels can be paired with them.
    if isinstance(losses, Mapping) and set(values.action_labels(given) or ()) != set(shaped_losses):
        return values.per_action(given)
    paired = values.in_order_of(labels, given)
    if isinstance(paired, list) and isinstance(shaped_losses, dict) and len(paired) == len(shaped_losses):
        return dict(zip(shaped_losses, paired, strict=True))
    return paired


def games(given: Any) -> list[Fields]:
    """The fields of each game of a batch, which `weights` then converts."""
    shape = "a Game, or a mapping with cumulative_losses and round. For arrays of losses, use horizonless.decide"
    return _mappings(given, "games", shape)


def point(fields: Fields) -> dict[str, Any]:
    return _converted(fields, values.per_action, "cumulative_gradient")


def guarantee(fields: Fields) -> dict[str, Any]:
    return _converted(fields, values.per_action, "prior")


def solve(fields: Fields, order: list[str] | None = None) -> dict[str, Any]:
    """Named loss vectors are put in that `order`. By default it is the service's, which sorts the actions' names."""
    game = _converted(fields, values.per_action, "cumulative_losses")
    if order is None and isinstance(game.get("cumulative_losses"), dict):
        order = sorted(game["cumulative_losses"])
    if values.is_many(game.get("loss_space")):
        game["loss_space"], named_by = _loss_vectors(game["loss_space"], order)
        if named_by and not order:
            raise InputError("The loss vectors have names, and the cumulative losses have none. Name both, or neither.")
    return game


def audit(fields: Fields) -> dict[str, Any]:
    """Its actions have no names. A prior and loss vectors that both have some are matched by them."""
    game = _converted(fields, values.per_action, "prior")
    order = None
    if isinstance(game.get("prior"), dict):
        order = list(game["prior"])
        game["prior"] = list(game["prior"].values())
    if values.is_many(game.get("loss_space")):
        game["loss_space"], _ = _loss_vectors(game["loss_space"], order)
    return game


def _loss_vectors(space: Any, order: list[str] | None) -> tuple[list[Any], list[str] | None]:
    """As lists in that order; and the names that they go by, if there are any."""
    if (found := replay_table(space, None, None)) is not None:
        frame, count = found
        columns = dict(islice(frame.as_lists().items(), frame.width))
        space = list(zip(*columns.values(), strict=True))
        # Only a frame whose columns are numbered comes with a count. Any other has names.
        if not count:
            space = [dict(zip(columns, row, strict=True)) for row in space]
    vectors, names = values.table(space, order)
    return values.with_nulls(vectors), names


def step(fields: Fields) -> dict[str, Any]:
    request = _converted(fields, _experts, "experts")
    request = _converted(request, values.names, "remove")
    state = request.get("state")
    experts = (state.get("experts") if isinstance(state, Mapping) else None) or request.get("experts")
    experts = experts if isinstance(experts, list | int) else None

    def observations(given: Any) -> list[dict[str, Any]]:
        shape = "a mapping with losses, with rewards, or with forecasts and an outcome"
        return [_observation(observation, experts) for observation in _mappings(given, "observations", shape)]

    request = _converted(request, observations, "observations")
    request = _converted(request, lambda given: values.per_expert(given, experts), "next_forecasts")
    return _converted(request, lambda given: values.available(given, experts), "available")


def _observation(fields: Fields, experts: list[str] | int | None) -> dict[str, Any]:
    observation = _converted(fields, lambda given: values.per_expert(given, experts), *ROW_FIELDS, "played")
    if "outcome" in observation:
        observation["outcome"] = values.number(observation["outcome"])
    return observation


def replay(fields: Fields) -> dict[str, Any]:
    """A frame becomes the `table`, as a `Frame`. Arrays of numbers stay arrays, with NaN for what is missing."""
    request = _converted(fields, _experts, "experts")
    request = _converted(request, values.without_xarray, *ROW_FIELDS, "outcomes")
    outcomes = request.get("outcomes")
    if values.is_many(outcomes):
        request["outcomes"] = values.outcomes(outcomes, request.get("forecasts"))
    for field in ROW_FIELDS:
        rows: Any = request.get(field)
        experts = request.get("experts")
        if not values.is_many(rows):
            continue
        if request.get("table") is None and (found := replay_table(rows, outcomes, experts)) is not None:
            del request[field]
            request |= {"table": found[0], "experts": found[1], "cells": field}
        else:
            rows = list(rows) if isinstance(rows, Iterator) else rows
            _check_row_labels(rows, outcomes)
            request[field], names = values.table(rows, experts if isinstance(experts, list) else None)
            request["experts"] = names if experts is None else experts
    return request


def _check_row_labels(rows: Any, outcomes: Any) -> None:
    """Single rows of a frame pair with the outcomes by position, which their labels must allow."""
    index = values.labels_of(outcomes)
    if index is None or values.are_positions(index) or not isinstance(rows, list | tuple):
        return
    labels = list(map(values.row_label, rows))
    if all(label is not None for label in labels) and not values.are_positions(labels) and labels != list(index):
        raise InputError("The rows have other labels than the outcomes, or in another order. Send the frame itself.")


def bandit(fields: Fields) -> dict[str, Any]:
    request = _converted(fields, _arms, "arms")
    return _converted(request, values.per_expert, "caps")


def bandit_segments(fields: Fields) -> dict[str, Any]:
    def segments(given: Any) -> Any:
        return {name: _arms(arms) for name, arms in given.items()} if isinstance(given, Mapping) else given

    request = _converted(fields, segments, "segments")
    return _converted(request, values.per_expert, "caps")


def _arms(given: Any) -> Any:
    """Each arm's sums, by name or by position. A pandas frame has a row for each arm, named by its index."""
    if values.column_labels(given) is not None:
        if values.labels_of(given) is None:
            raise InputError("Only a pandas frame can name its rows. Send the arms as a dict of each one's sums.")
        rows = given.to_dict("records")
        return rows if values.are_positions(given.index) else dict(zip(values.names(given.index), rows, strict=True))
    if not values.is_many(given):
        return given
    is_named = isinstance(given, Mapping)
    arms = [_sums(arm) for arm in (given.values() if is_named else values.records(given))]
    series = [sums for arm in arms if type(arm) is dict for sums in arm.values() if hasattr(sums, "iloc")]
    # Series whose labels are in different orders are refused, since nothing says which order is that of time.
    if any(values.aligned(sums, series[0], "An arm's sum by period") is not sums for sums in series):
        raise InputError("The arms' sums have their periods in different orders. Sort each one, oldest first.")
    return dict(zip(values.names(given), arms, strict=True)) if is_named else arms


def _sums(arm: Any) -> Any:
    """One arm's sums, as a new dict. A frame has a column for each sum, and a row for each period."""
    arm = values.without_xarray(arm)
    if (columns := values.column_labels(arm)) is not None:
        return {column: _oldest_first(arm[column]) for column in columns}
    arm = values.unpacked(arm)
    return {name: _oldest_first(sums) for name, sums in arm.items()} if hasattr(arm, "items") else arm


def _oldest_first(sums: Any) -> Any:
    """A Series of sums by period, sorted if its index holds dates."""
    sums = values.without_xarray(sums)
    index = values.labels_of(sums)
    is_dated = index is not None and index.inferred_type in ("date", "datetime", "datetime64", "period")
    return sums.sort_index(kind="stable") if is_dated else sums


def evaluate(fields: Fields) -> dict[str, Any]:
    """Series pair with the actions by label, and a policy's names are made text."""
    actions = values.without_xarray(fields.get("actions"))

    def column(given: Any, what: str = "A column of the log") -> list[Any]:
        return list(map(values.number, values.listed(values.aligned(values.without_xarray(given), actions, what))))

    def policy(given: Any) -> Any:
        given = values.unpacked(given)
        labels = values.labels_of(given)
        is_named = labels is not None and labels.inferred_type == "string"
        if isinstance(given, Mapping) or (is_named and not labels.equals(values.labels_of(actions))):
            return values.per_expert(dict(given))
        return column(given, "A policy") if values.is_many(given) else given

    request = _converted(fields, column, "actions", "probabilities", "rewards", "counts")
    if isinstance(policies := request.get("policies"), Mapping):
        request["policies"] = dict(zip(values.names(policies), map(policy, policies.values()), strict=True))
    if request.get("baseline") is not None:
        request["baseline"] = str(request["baseline"])
    return request


def _converted(fields: Fields, convert: Callable[[Any], Any], *names: str) -> dict[str, Any]:
    """With `convert` applied to each of those fields that holds values."""
    converted = dict(fields)
    for name in names:
        if name in converted and values.is_many(converted[name]):
            converted[name] = convert(converted[name])
    return converted


def _mappings(given: Any, field: str, shape: str) -> list[Fields]:
    """The items of a sequence, each of which must have named fields."""
    fault = InputError(f"{field} must be a list in which each item is {shape}.")
    if not values.is_many(given) or isinstance(given, Mapping) or values.column_labels(given) is not None:
        raise fault
    items = list(map(values.unpacked, values.records(given)))
    if not all(hasattr(item, "items") for item in items):
        raise fault
    return [item if type(item) is dict else dict(item.items()) for item in items]


def _experts(given: Any) -> list[str]:
    """A list of text is left as it is, so that the service can point to a name that is repeated."""
    return given if type(given) is list and {str}.issuperset(map(type, given)) else values.expert_names(given)

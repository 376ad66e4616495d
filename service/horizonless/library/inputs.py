"""A route's fields as Python callers have them, into JSON. The conversions are the client's."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from horizonless.errors import Refusal
from horizonless_client import values
from horizonless_client.errors import InputError
from horizonless_client.frames import replay_table
from horizonless_client.inputs import Horizon

# Nobody else waits on an in-process call, so the limit only has to stop one that would never end.
MAX_SECONDS = 60.0

_HOLD_HORIZONS = ("strategy", "strategies", "horizon")


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise Refusal("invalid_request", error.args[0]) from None


def as_request(fields: dict[str, Any]) -> Any:
    with refusing_bad_input():
        return to_jsonable_python(_with_plain_horizons(fields), fallback=_unknown_type)


def with_aligned_prior(game: Any) -> Any:
    """Series lose their labels in a reply, so a prior's must first be put in the order of the losses'."""
    if not isinstance(game, Mapping) or values.labels_of(game.get("prior")) is None:
        return game
    with refusing_bad_input():
        if isinstance(game.get("cumulative_losses"), Mapping):
            return {**game, "prior": values.per_action(game["prior"])}
        return {**game, "prior": values.aligned(game["prior"], game.get("cumulative_losses"), "The prior")}


def _with_plain_horizons(value: Any) -> Any:
    """Any horizon as its JSON, wherever it stands among the fields."""
    if isinstance(value, Horizon):
        return value.to_json()
    if isinstance(value, dict):
        return {name: _with_plain_horizons(each) if name in _HOLD_HORIZONS else each for name, each in value.items()}
    return list(map(_with_plain_horizons, value)) if isinstance(value, list | tuple) else value


def _unknown_type(value: Any) -> Any:
    """For what pydantic cannot turn into JSON by itself."""
    if isinstance(value, Mapping):
        return dict(value)
    if values.is_many(value):
        return values.listed(value)
    if hasattr(value, "tolist"):
        values.number(value)
        return value.tolist()
    raise InputError(f"A {type(value).__name__} has no place in a request. Send numbers, text, lists and dicts.")


def step_fields(fields: dict[str, Any]) -> dict[str, Any]:
    fields = dict(fields)
    if values.labels_of(fields.get("experts")) is not None:
        fields["experts"] = values.expert_names(fields["experts"])
    state = fields.get("state")
    experts = (state.get("experts") if isinstance(state, dict) else None) or fields.get("experts")
    experts = values.listed(experts) if values.is_many(experts) else experts if type(experts) is int else None
    aligned = _Aligned(experts)
    if values.is_many(fields.get("observations")) and not isinstance(fields["observations"], Mapping):
        fields["observations"] = [
            values.observation({name: aligned(value) for name, value in each.items()}, experts)
            if isinstance(each, Mapping)
            else each
            for each in fields["observations"]
        ]
    if values.is_many(fields.get("next_forecasts")):
        fields["next_forecasts"] = values.per_expert(aligned(fields["next_forecasts"]), experts)
    if values.is_many(fields.get("available")) and not isinstance(fields["available"], Mapping):
        fields["available"] = values.available(fields["available"], experts)
    return fields


def replay_fields(fields: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fields; and apart, the arrays and the table that are known to be valid, and need not become lists."""
    fields, checked, given = dict(fields), dict[str, Any](), fields.get("outcomes")
    if values.is_many(given):
        fields["outcomes"] = values.outcomes(given, fields.get("forecasts"))
    for name in ("forecasts", "losses", "rewards"):
        rows: Any = fields.get(name)
        experts = fields.get("experts")
        names = [str(each) for each in experts] if isinstance(experts, Iterable) else None
        if not checked and (found := replay_table(rows, given, names or experts)) is not None:
            checked["table"] = found[0].as_arrow()
            fields |= {name: None, "cells": name, "experts": found[1]}
        elif values.is_many(rows):
            rows = list(map(_Aligned(None), rows)) if isinstance(rows, list | tuple) else rows
            fields[name], names = values.table(rows, names)
            if experts is None:
                fields["experts"] = names
    dimensions = {"losses": 2, "rewards": 2, "forecasts": 2, "outcomes": 1}
    arrays = {name: fields.pop(name) for name, ndim in dimensions.items() if _is_valid(fields.get(name), ndim)}
    return fields, checked | arrays


def _is_valid(array: Any, ndim: int) -> bool:
    return type(array) is np.ndarray and array.ndim == ndim and array.size > 0 and not np.isinf(array).any()


class _Aligned:
    """Turns each Series of one call into a list in the order of the first, unless its labels are the learner's own."""

    def __init__(self, experts: list[Any] | int | None) -> None:
        self._experts = experts
        self._first: Any = None

    def __call__(self, sent: Any) -> Any:
        if isinstance(self._experts, list) or (labels := values.labels_of(sent)) is None:
            return sent
        if self._experts == len(labels) and set(labels) == set(range(len(labels))):
            return sent
        if self._first is None:
            self._first = sent
        return values.listed(values.aligned(sent, self._first, "A Series"))

"""The keywords of `combine`, as the parameters of /v1/combine/table."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, TypedDict, cast

from horizonless_client import values
from horizonless_client.errors import InputError

Query = list[tuple[str, str]]

# What None says for these, where leaving them out asks for a guess.
_NONE = {"series": "no_series", "time": "keep_order", "cutoff": "no_cutoff"}


class RowKeywords(TypedDict, total=False):
    time: str | None
    keep_order: bool
    dates: Literal["day-first", "month-first", "year-first"]
    decimal: Literal["point", "comma"]


class CombineKeywords(RowKeywords, total=False):
    outcome: str
    series: str | Sequence[str] | None
    cutoff: str | None
    lead: str | None
    level: str | None
    group: str | None
    experts: Iterable[str] | None
    model: str | None
    value: str | None
    delay: int | str | timedelta
    update_every: int
    loss: str | Mapping[str, Any]
    quantile: float
    prior: Mapping[str, float]
    offset: bool
    set_aside: bool
    outcome_range: Sequence[float | None]
    quantiles: Iterable[float]
    intervals: Iterable[float]
    champion: str
    weights: bool
    only_pending: bool


def query_of(keywords: CombineKeywords) -> Query:
    if unknown := keywords.keys() - CombineKeywords.__optional_keys__:
        raise TypeError(f"combine() got an unexpected keyword argument {min(unknown)!r}")
    given: dict[str, Any] = {name: _listed(name, value) for name, value in keywords.items()}
    given |= {switch: True for name, switch in _NONE.items() if given.get(name, name) in (None, [])}
    if isinstance(loss := given.get("loss"), Mapping):
        given |= {"loss": loss.get("type"), "quantile": loss.get("quantile")}
    elif loss is None and given.get("quantile") is not None:
        given["loss"] = "pinball"
    given["interval"], prior = given.pop("intervals", None), given.pop("prior", None)
    priors = [] if prior is None else [("prior", f"{name}={weight}") for name, weight in prior.items()]
    return [(name, _text(value)) for name, value in given.items() if value is not None] + priors


def materialised(keywords: CombineKeywords) -> CombineKeywords:
    """So that they can be sent again, though one was a generator."""
    return cast(CombineKeywords, {name: _listed(name, value) for name, value in keywords.items()})


def _listed(name: str, value: Any) -> Any:
    if name == "experts" and value is not None and not (value := values.names(value)):
        raise InputError("experts is empty. Name the columns of forecasts, or leave it out.")
    if name == "prior" and value is not None and not hasattr(value, "items"):
        raise InputError('prior goes by name. Send a mapping, such as {"gam": 2}.')
    if name in ("prior", "loss") or not values.is_many(value):
        return [value] if name == "series" and value is not None else value
    return values.listed(value)


def _text(value: Any) -> str:
    if type(value).__name__ == "timedelta64":
        value = value.astype("m8[us]").item()
    if isinstance(value, timedelta):
        return f"P{value.days}DT{value.seconds}.{value.microseconds:06}S"
    if not isinstance(value, list):
        return str(value)
    csv.writer(line := io.StringIO(), quoting=csv.QUOTE_ALL, lineterminator="").writerow(value)
    return line.getvalue()

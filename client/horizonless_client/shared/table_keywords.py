"""The keywords of `combine`, and their conversion to the options of /v1/combine/table."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta
from inspect import cleandoc
from typing import Any, Literal, TypedDict, TypeVar

from horizonless_client.shared import values
from horizonless_client.shared.values import InputError

Function = TypeVar("Function", bound=Callable[..., Any])
# The route's options by name, as plain Python values.
Options = dict[str, Any]

# Leaving out one of these keywords asks for a guess, whereas None says that the table has no such column. The route
# cannot take None, so it has a switch for each.
_SWITCH_FOR_NONE = {"series": "no_series", "time": "keep_order", "cutoff": "no_cutoff"}
# The options whose values are converted to text, are always sent as lists, and must not be booleans.
_TAKE_NAMES = ("outcome", "series", "time", "cutoff", "lead", "level", "group", "model", "value", "champion")
_TAKE_LISTS = ("series", "interval", "quantile", "quantiles", "outcome_range")
_TAKE_NUMBERS = ("interval", "quantile", "quantiles", "outcome_range", "delay", "update_every", "prior")


class RowKeywords(TypedDict, total=False):
    """The keywords for reading a table that `replay` takes too. `CombineKeywords` describes them."""

    time: str | None
    keep_order: bool
    dates: Literal["day-first", "month-first", "year-first"]
    decimal: Literal["point", "comma"]


class CombineKeywords(RowKeywords, total=False):
    """A column that no keyword names is guessed from its name and its values.

    Keyword Args:
        outcome: The column of what happened.
        experts: The columns to combine, or in the long form the models. Default: all that look like forecasts.
        series: The column or columns that name a series. None says that the table is one series.
        time: The column of the time that a row is about. None takes the rows from the top.
        cutoff: The column of the last time whose outcome was known when a forecast was made. None says that there is
            none. Without a cutoff or a lead, a row with an outcome counts as forecast one step ahead.
        lead: In place of a cutoff or of a time: the column of how many steps ahead a row is.
        level: The column of the quantile that each row is.
        group: A column by which series are split. Different groups learn nothing from each other. It is never guessed.
        model: In the long form, the column of whose forecast a row is.
        value: In the long form, the column of forecasts.
        keep_order: Take the rows from the top, whatever their dates say.
        dates: "day-first", "month-first" or "year-first", where the table leaves that open.
        decimal: "point" or "comma", where the table leaves that open.
        delay: How late outcomes come: a count of the table's times, a timedelta, or a duration such as "P2D". Default:
            0.
        update_every: Without cutoffs: outcomes come in blocks of this many times. Default: 1.
        loss: "square", which is the default, "absolute" or "pinball".
        quantile: The level of pinball loss, such as 0.9, where the models forecast that quantile. Giving it selects
            pinball loss. To get a quantile from point forecasts, use `quantiles`.
        intervals: Percentages, such as [80], which adds the columns `combined-lo-80` and `combined-hi-80`.
        quantiles: Levels, such as [0.9], which adds the column `combined-q-0.9`.
        own_quantiles: Blend in the columns of the models' own quantiles at those levels, such as `AutoETS-lo-80`.
            Default: True.
        champion: A model to be judged against, such as the one now in production.
        prior: Weights before any evidence, such as {"gam": 2}. A model that is left out gets 1. With 0 it is
            scored, and is in no blend, average or median.
        offset: Under square loss, correct the blend's recent bias. Default: True.
        set_aside: Treat a broken feed or an outlier as absent. Default: True.
        outcome_range: (low, high), between which the result stays, with None for no limit. By default it stays at 0 or
            more if the data do.
        weights: Also give the result's `weights`, a dict with a column for each model, and its `offset`. Their rows are
            those of `frame` and then of `future`. The result's `weights_frame` has them as a frame.
        only_pending: Give only the rows that have no outcome.
    """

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
    own_quantiles: bool
    champion: str
    weights: bool
    only_pending: bool


def with_keywords_documented(combine: Function) -> Function:
    """A decorator that inserts the docstring of `CombineKeywords` before the "Returns:" of a function's docstring.

    The client's `combine` and the library's then show the same keywords in their help, from one text.
    """
    if combine.__doc__ and CombineKeywords.__doc__:
        combine.__doc__ = cleandoc(combine.__doc__).replace(
            "Returns:", f"{cleandoc(CombineKeywords.__doc__)}\n\nReturns:"
        )
    return combine


def options_of(keywords: CombineKeywords) -> Options:
    """Convert the keywords of `combine` to the route's options, with the types of JSON."""
    if unknown := keywords.keys() - CombineKeywords.__optional_keys__:
        raise TypeError(f"combine() got an unexpected keyword argument {min(unknown)!r}")
    given: dict[str, Any] = dict(keywords)
    if isinstance(loss := given.get("loss"), Mapping):
        given |= {"loss": loss.get("type"), "quantile": loss.get("quantile")}
    given["interval"] = given.pop("intervals", None)
    options = {name: _option_value(name, value) for name, value in given.items() if value is not None}
    # For some keywords, None or an empty list is a choice: series=None means no_series.
    options |= {
        switch: True for name, switch in _SWITCH_FOR_NONE.items() if name in given and options.get(name, []) == []
    }
    # Empty text or an empty list means the same as leaving the option out.
    return {name: value for name, value in options.items() if not isinstance(value, str | list) or value}


def query_of(options: Options) -> list[tuple[str, str]]:
    """The options as (name, text) pairs for a query or a form. Each expert's prior is a pair of its own."""
    priors = [("prior", f"{name}={weight}") for name, weight in options.get("prior", {}).items()]
    return [(name, _query_text(value)) for name, value in options.items() if name != "prior"] + priors


def _option_value(name: str, value: Any) -> Any:
    """Convert one keyword's value to what the option `name` takes: a list, a mapping or a single value."""
    if name == "experts":
        if not (experts := values.unique_names(value)):
            raise InputError("experts is empty. Name the columns of forecasts, or leave it out.")
        return experts
    if name == "prior":
        if not hasattr(value, "items"):
            raise InputError('prior goes by name. Send a mapping, such as {"gam": 2}.')
        return {str(expert): _option_scalar(name, weight) for expert, weight in value.items()}
    if values.is_collection(value):
        items = [_option_scalar(name, item) for item in values.as_list(value)]
        return items[0] if len(items) == 1 and name not in _TAKE_LISTS else items
    return [_option_scalar(name, value)] if name in _TAKE_LISTS else _option_scalar(name, value)


def _option_scalar(name: str, value: Any) -> Any:
    """Convert a single value of the option `name` to a plain Python value. A duration becomes ISO 8601 text."""
    if type(value).__name__ == "timedelta64":
        value = values.in_microseconds(value).item()
    if isinstance(value, timedelta):
        return f"P{value.days}DT{value.seconds}.{value.microseconds:06}S"
    if name in _TAKE_NAMES:
        return str(value)
    if name in _TAKE_NUMBERS and type(value).__name__ in ("bool", "bool_"):
        raise InputError(f"{name} takes numbers, and {value} is none.")
    # A float32 is converted through its text, so that 0.9 stays 0.9 and does not become 0.89999998.
    if type(value).__name__ == "float32":
        return float(str(value))
    return value.item() if hasattr(value, "item") else value


def _query_text(value: Any) -> str:
    """An option's value as text. A list is written as one row of CSV, so that a name may hold a comma."""
    if not isinstance(value, list):
        return str(value)
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL, lineterminator="").writerow(value)
    return line.getvalue()

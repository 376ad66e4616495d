"""A table's options as text, which is how a URL's query, a form and a command line hold them."""

import csv
from collections.abc import Iterable
from typing import Any

from horizonless.common.errors import Refusal, quote
from horizonless.common.messages import Text, advice, option
from horizonless.forecasts.table_api.options import TableOptions, checked_options

_LISTS = ("experts", "series", "interval", "quantiles", "quantile", "outcome_range", "scores_by")
_TEXTS = {"type": "array", "items": {"type": "string"}}
# For the spec: the options whose text differs from their type.
TEXT_SCHEMAS = {
    "delay": {
        "type": "string",
        "default": "0",
        "description": "Outcomes come this many of the table's times late, or after a duration such as P2D.",
    },
    "prior": _TEXTS | {"description": "An expert's weight before any evidence, as in gam=2. One left out gets 1."},
    "outcome_range": _TEXTS | {"description": "The two ends between which forecasts must stay, as in 0,none."},
}


def read_query(pairs: Iterable[tuple[str, str]]) -> TableOptions:
    """The options in the (name, value) pairs of a query. An empty value is the same as none.

    An option that takes a list may be repeated, or have commas and quotes as a line of CSV does.
    """
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name not in TableOptions.model_fields:
            raise _invalid(f"There is no parameter {quote(name)}. Check its spelling against /openapi.yaml.")
        if not value:
            continue
        if name == "prior":
            expert, _, weight = value.rpartition("=")
            if not expert:
                raise _invalid(advice("{prior} takes a name and a weight, as in gam=2."))
            prior = _number(weight, name)
            priors = fields.setdefault(name, {})
            if expert in priors and priors[expert] != prior:
                raise _invalid(option(name) + f" gives {quote(expert)} two weights. Keep one.")
            priors[expert] = prior
        elif name in _LISTS:
            fields.setdefault(name, []).extend(names_in(value))
        elif fields.setdefault(name, value) != value:
            raise _invalid(option(name) + " is given twice. Keep one.")
    if ends := fields.get("outcome_range"):
        fields["outcome_range"] = [
            None if end.strip().lower() in ("none", "null", "") else _number(end, "outcome_range") for end in ends
        ]
    return checked_options(fields)


def names_in(listed: str) -> list[str]:
    """The items of a list that is written as one line of CSV, such as `a, "b, c"`."""
    try:
        return next(csv.reader([listed], skipinitialspace=True), [])
    except csv.Error:
        raise _invalid(
            f"{quote(listed)} is no list of names. Put commas between them, and quotes around any."
        ) from None


def _number(text: str, name: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise _invalid(option(name) + f" takes numbers, and {quote(text)} is none.") from None


def _invalid(detail: Text) -> Refusal:
    return Refusal("invalid_request", detail)

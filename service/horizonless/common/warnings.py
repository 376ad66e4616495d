"""Warnings: for an answer that is valid, yet probably not what the caller meant."""

from typing import Literal

from pydantic import ConfigDict, with_config

from horizonless.common.operation import Reply

WarningCode = Literal[
    "unknown_expert",
    "one_expert_observed",
    "wild_value",
    "state_too_large",
    "short_history",
    "missing_sum",
    "similar_names",
    "table_changed",
    "column_left_out",
    "changed_input",
    "little_overlap",
]


# Generated clients name a class after each schema, so the spec keeps the name that they know.
SCHEMA_NAME = "Caution"


@with_config(ConfigDict(title=SCHEMA_NAME))
class ApiWarning(Reply):
    """A warning: the answer is valid, yet probably not what you meant."""

    code: WarningCode
    detail: str

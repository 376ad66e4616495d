"""All that a caller asks of a table, with types. Each entry point builds this from its flags, keywords or query."""

import math
import re
from typing import Any, Literal

from pydantic import ConfigDict, Field, field_validator

from horizonless.common.errors import Refusal
from horizonless.common.messages import Text, advice
from horizonless.common.models import Items
from horizonless.common.validation import validated
from horizonless.forecasts.combining.options import BlendOptions, CombineOptions, Level
from horizonless.tables.options import COMBINED, ReadingOptions


class TableOptions(BlendOptions, ReadingOptions):
    # A query and a command line hold numbers as text.
    model_config = ConfigDict(strict=False)

    interval: Items[float] = Field(default_factory=list)
    """The width of an interval to give, as a percentage such as 80."""
    quantiles: Items[Level] = Field(default_factory=list)
    """Quantiles to give, such as 0.9."""
    loss: Literal["square", "absolute", "pinball"] | None = None
    """Default: square."""
    quantile: Items[Level] = Field(default_factory=list)
    """That of pinball loss. Under another loss, a quantile to give."""
    own_quantiles: bool = True
    """Blend in the columns that hold a model's own quantiles, such as `AutoETS-lo-80`, at the levels to give."""
    scores_by: Items[Literal["series", "lead", "cutoff"]] = Field(default_factory=list)
    """Also give each model's scores for each value of these, as `scores_by`."""
    compact: bool = False
    """For a caller that has kept its table: give each row's place in it as `row`, and the new columns.

    Where cutoffs were inferred, `cutoff_row` is the row whose time is this one's cutoff, or -1.
    With `weights`, also its `series`, `time`, `cutoff`, `level` and `outcome` as they were read. With a `champion` too,
    its `lead`, `loss` and `champion_loss`. JSON has them in `columns`, in place of `rows`.
    """
    spelling: Literal["query", "keywords"] = "query"
    """How a message names these parameters: as `?cutoff=`, or as Python's `cutoff=`.

    With `keywords`, as in Python, a `quantile` with no `loss` implies pinball loss. The models must forecast it.
    """

    @field_validator("delay", mode="before")
    @classmethod
    def _digits_are_a_count(cls, delay: Any) -> Any:
        return float(delay) if isinstance(delay, str) and re.fullmatch(r"-?[0-9]{1,20}(\.0)?", delay) else delay

    @field_validator("outcome_range", mode="before")
    @classmethod
    def _infinity_is_no_limit(cls, ends: Any) -> Any:
        if not isinstance(ends, list):
            return ends
        return [None if isinstance(end, float) and math.isinf(end) else end for end in ends]

    @property
    def forecast_quantile(self) -> float | None:
        """The quantile that the experts forecast, under pinball loss."""
        return self.quantile[0] if self._is_pinball else None

    @property
    def _is_pinball(self) -> bool:
        return self.loss == "pinball" or (self.loss is None and self.spelling == "keywords" and bool(self.quantile))

    @property
    def is_loss_implied(self) -> bool:
        """Whether the loss is pinball only because a `quantile` was given."""
        return self.loss is None and self._is_pinball

    @property
    def sure_experts(self) -> list[str]:
        """The columns that must be experts, since `prior` or `champion` names them."""
        return [*self.prior] if self.champion is None else [*self.prior, self.champion]

    @property
    def own_levels(self) -> list[float]:
        """The levels at which to look for the models' own quantiles."""
        return list(self.levels().values()) if self.own_quantiles else []

    def levels(self) -> dict[str, float]:
        """The level of each new column that is a quantile. The names are Nixtla's, whose tools then take a result."""
        levels = {}
        for width in self.interval:
            if not 1 <= width < 100:
                raise _invalid(
                    advice("{interval} is a percentage from 1 to under 100, such as 80. ") + f"{width:g} is none."
                )
            levels[f"{COMBINED}-lo-{width:g}"] = round((100 - width) / 200, 12)
            levels[f"{COMBINED}-hi-{width:g}"] = round((100 + width) / 200, 12)
        asked = [*([] if self._is_pinball else self.quantile), *self.quantiles]
        return levels | {f"{COMBINED}-q-{level}": level for level in asked}

    def for_arrays(self) -> CombineOptions:
        """These options in the form that /v1/combine takes, for the arrays that the table becomes."""
        loss: dict[str, Any] | None = self.loss and {"type": self.loss}
        if self._is_pinball:
            if len(self.quantile) != 1:
                raise _invalid(
                    advice("{loss:pinball} needs one {quantile}, such as 0.9. Ask for more with {quantiles}.")
                )
            loss = {"type": "pinball", "quantile": self.forecast_quantile}
        shared = {name: getattr(self, name) for name in BlendOptions.model_fields}
        distinct_levels = list(dict.fromkeys(self.levels().values()))
        return validated(CombineOptions, shared | {"loss": loss, "quantiles": distinct_levels or None})


def checked_options(fields: dict[str, Any]) -> TableOptions:
    """The options, once every check that needs no table has passed."""
    options = validated(TableOptions, fields)
    options.for_arrays()
    return options


def checked_keywords(fields: dict[str, Any]) -> TableOptions:
    """`checked_options` for a caller in Python, whose messages spell each option as a keyword."""
    return checked_options(fields | {"spelling": "keywords"})


def _invalid(detail: Text) -> Refusal:
    return Refusal("invalid_request", detail)

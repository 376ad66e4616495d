"""Parses the names of quantiles and bounds, as the usual forecasting libraries write them.

A name such as `gbm_q90` gives a *model*, gbm, and a *level*, 0.9. A name such as `gbm_upper` gives only a *side*: −1
for below the forecast, and 1 for above it.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from horizonless.tables.columns import names

MEDIAN = 0.5
# Levels are rounded to this many decimals, so that those of gbm_q90 and gbm-hi-80 compare as equal.
LEVEL_DECIMALS = 12

# A quantile, as in gbm_q90, quantile_0.9, 90% or 0.9. A level of one digit needs a separator or a percent sign, since
# ets-q4 means a quarter.
_QUANTILE = re.compile(
    r"(?P<model>.*?)[-_ .]?(?P<word>(?<![a-z])(?:ql?|quantile)[-_ ]?|^)"
    r"(?P<level>\d{0,2}\.\d+|\d\d|(?<=[-_ ])\d|\d(?=%))%?",
    re.IGNORECASE,
)
# The end of an interval, as in gbm-lo-80, or a percentile, as in gbm_p90.
_INTERVAL_END = re.compile(
    r"((?P<model>.+?)[-_ .])?((?P<side>lo|lower|hi|upper)[-_ .]?|p)(?P<number>\d\d(\.\d+)?)", re.IGNORECASE
)
# A level that stands before its model, as in q10_GBM, p90 GBM or lo80_GBM.
_LEVEL_FIRST = re.compile(
    r"(?P<level>(ql?|quantile|p|lo|lower|hi|upper)[-_ ]?\d\d(\.\d+)?%?|\d\d?(\.\d+)?%)[-_ .](?P<model>[^\W\d_].*)",
    re.IGNORECASE,
)
# A merge of two frames adds a suffix to the names that both have, as in q90_x or 0.9_chronos.
_SUFFIXED = re.compile(r"(?P<name>.+)[_.](?P<suffix>x|y|left|right)")
_SUFFIXED_LEVEL = re.compile(r"(?P<name>.*0\.\d+)_(?P<suffix>\w+)")
# neuralforecast adds the parameter of its Huber loss to a quantile's name.
_HUBER = re.compile(r"(?<=\d)_d[\d.]+$")
# A number at the end of a name, as in gam_10 or gam_p90. It suggests a side only if it is a `_USUAL_LEVEL`.
_ENDS_IN_A_NUMBER = re.compile(r"([-_ ]|\b[pP]|_[pP])[\d.]+%?$")
_USUAL_LEVEL = re.compile(r"0\.\d+|0?5|10|2[05]|50|75|80|9[05]")
# Words that mark a model's point forecast, as in GBM_mean.
_POINT_WORDS = {"mean", "point", "predictions"}
_SIDES = dict.fromkeys(("lo", "low", "lower", "lwr", "lb", "lcl", "min"), -1)
_SIDES |= dict.fromkeys(("hi", "high", "upper", "upr", "ub", "ucl", "max"), 1)


class NamedQuantile(NamedTuple):
    """The model and the level in a column's name. Both are None if the name is not that of a quantile."""

    # The model is empty for a name such as 0.9. It includes any suffix that a merge added, so 0.9_x has the model "_x".
    model: str | None
    level: float | None

    @property
    def is_bare(self) -> bool:
        """Whether the name gives only a level, as 0.9 and q90_x do, and does not say whose quantile it is."""
        return not self.model or self.model.startswith("_")


def parse_quantile(name: str) -> NamedQuantile:
    """Parse any name that may stand for a quantile: gbm_q90, gbm-hi-80, gbm_p90 and gbm-median all do."""
    name = with_level_last(name)
    if match := _INTERVAL_END.fullmatch(name[: names.LONGEST]):
        number = float(match["number"])
        side = _SIDES.get((match["side"] or "").lower())
        # An 80% interval runs from the quantile 0.1 to 0.9.
        exact = (100 + side * number) / 200 if side else number / 100
        return NamedQuantile(match["model"] or "", round(exact, LEVEL_DECIMALS))
    if name.lower().endswith(("-median", "_median")):
        return NamedQuantile(name[: -len("-median")], MEDIAN)
    model, level = parse_explicit_quantile(name)
    return NamedQuantile(model, None if level is None else round(level, LEVEL_DECIMALS))


def parse_explicit_quantile(name: str) -> NamedQuantile:
    """Parse only a name that is clearly a quantile's, such as q24, 24% or 0.24.

    A bare 24 or p24 does not count, since it may be a model's parameter. But before a merge's suffix, any name that
    `parse_quantile` accepts does count, as p24_x does.
    """
    name = _HUBER.sub("", name[: names.LONGEST])
    merged = _SUFFIXED_LEVEL.fullmatch(name) or _SUFFIXED.fullmatch(name)
    if merged:
        model, level = parse_quantile(merged["name"])
        if level:
            return NamedQuantile(f"{model}_{merged['suffix']}", level)
    match = _QUANTILE.fullmatch(name)
    if match is None or not (match["word"] or "%" in name or float(match["level"]) < 1):
        return NamedQuantile(None, None)
    number = float(match["level"])
    is_a_percentage = number >= 1 or name.endswith("%")
    return NamedQuantile(match["model"], number / 100 if is_a_percentage else number)


def with_level_last(name: str) -> str:
    """Rewrite q10_GBM as GBM_q10, so that one set of rules reads both.

    A name such as q10_x stays as it is, because its x is a merge's suffix and no model.
    """
    match = _LEVEL_FIRST.fullmatch(name[: names.LONGEST])
    if match is None or _SUFFIXED.fullmatch(name):
        return name
    return f"{match['model']}_{match['level']}"


def side_of(name: str) -> float:
    """The side that a name suggests: negative for gam_lower or gam_10, positive for gam_hi or p90, and else 0."""
    words = names.words(name)
    last = words[-1] if words else ""
    if _ENDS_IN_A_NUMBER.search(name) and _USUAL_LEVEL.fullmatch(last) and _SIDES.keys().isdisjoint(words):
        middle = MEDIAN if "." in last else 50
        return float(np.sign(float(last) - middle))
    return sum(_SIDES.get(word, 0) for word in words)


def stem_of(name: str) -> tuple[str, ...]:
    """The words of a name without any side or level. A model and its bounds, as gam and gam_lower, share a stem."""
    ignored = {*_SIDES, "bound", "p"}
    return tuple(word for word in names.words(name) if word not in ignored and not _USUAL_LEVEL.fullmatch(word))


def owners_by_name(titles: Iterable[str], outcome: str) -> dict[str, str]:
    """Map each model that has quantile columns to the name of its point forecast, if `titles` has one.

    For example, `GBM` or `GBM_mean` is the point forecast for `GBM_p50`, and also for `GBM_y_q0.5` if the outcome is
    `y`.
    """
    quantiles = {name: parse_quantile(name) for name in titles}

    def model_words(name: str) -> tuple[str, ...]:
        """The words that identify a model in a name, without those that only say "mean" or name the outcome."""
        words = tuple(word for word in names.words(name) if word not in _POINT_WORDS)
        # Drop the outcome's name, unless nothing else is left. In predictions_y and 0.5_y, y is a merge's suffix.
        return tuple(word for word in words if word not in names.words(outcome)) or words

    points = {model_words(name): name for name, (_, level) in quantiles.items() if level is None and model_words(name)}
    owners = {}
    for model, _ in quantiles.values():
        if model:
            owner = model if model in quantiles else points.get(model_words(model))
            if owner:
                owners[model] = owner
    return owners

"""Which of a table's other columns are forecasts, and why not the rest. Naming the experts overrides every rule."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Floats, Ints
from horizonless.common.errors import quote
from horizonless.common.messages import Text, advice
from horizonless.tables.columns import counters, keys, names
from horizonless.tables.columns.keys import FEWEST_ROWS
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.experts.distributions import parts_of_distributions, unattached_parts
from horizonless.tables.experts.forecast_detection import ColumnSample, samples
from horizonless.tables.files import numbers
from horizonless.tables.files.raw_table import MOST_LISTED, unclear
from horizonless.tables.times import leads

_EMPTY = "empty"
_FLAG = "an id or a flag"
_ERROR = "a forecast's error"
_COUNTER = "a counter"
_CONSTANT = "never changes"
_UNNAMED = "no name, like a row index"
_INDEX = "an index"
_LEAD = "a lead"
_BY_NAME = (_UNNAMED, _INDEX, _LEAD)
# Few forecasts miss by so many times less than the best of the others.
_NEARER = 1.5
# A copy of the outcome may have been revised here and there.
_NEARLY_ALL = 0.95
# An error was rounded, and so were the two columns that it came from.
_ROUNDING = 0.05
# Keeps the search for an error's model quick in a very wide table.
_MOST_COMPARED = 50


class Evidence(NamedTuple):
    """What the columns are held against. With no outcome and no stand-in for it, the cells are losses."""

    outcome: str | None
    series: Ints
    # As ranks.
    times: Ints
    # The quantile that the experts are meant to forecast.
    level: float | None
    stand_in: Floats | None = None
    # Whether all the rows may have been forecast at once, so that a model's flat forecast never changes.
    is_one_window: bool = False


class ExpertSelection(NamedTuple):
    """Columns are given by their places in the raw table."""

    experts: list[int]
    # Why each other column is none; and those of them that behave like forecasts.
    reasons: Mapping[int, Text]
    doubtful: Sequence[int] = ()

    def left_out(self, reader: ColumnReader) -> dict[str, Text]:
        named = ((column, reader.header[column]) for column in sorted(self.reasons))
        return {
            name or f"column {column + 1}": self.reasons[column]
            for column, name in named
            if (name or reader.sample_cells(column)) and not name.startswith("__index_level_")
        }

    def doubts(self, reader: ColumnReader) -> list[str]:
        return [f"{quote(reader.header[each])} ({self.reasons[each]})" for each in sorted(self.doubtful)]


def named_experts(reader: ColumnReader, named: Sequence[str], free: list[int]) -> ExpertSelection:
    chosen = [reader.raw.find(name, advice("Check its spelling in {experts}.")) for name in named]
    if not set(chosen) <= set(free) or len(set(chosen)) < len(chosen):
        raise unclear(
            advice(
                "{experts} repeats a column, or names the outcome or a column that has another role. Name each "
                "column of forecasts once."
            )
        )
    return ExpertSelection(chosen, dict.fromkeys(set(free).difference(chosen), advice("not in {experts}")))


def guessed_experts(
    reader: ColumnReader,
    free: list[int],
    evidence: Evidence,
    sure: Collection[str] = (),
    expected: Collection[str] = (),
) -> ExpertSelection:
    """Those that are `sure` are experts whatever they hold. Those `expected` may be, though they are still empty."""
    header = reader.header
    reasons = {each: why for each in free if header[each] not in sure and (why := _why_not_numbers(reader, each))}
    reasons = {each: why for each, why in reasons.items() if why != _EMPTY or header[each] not in expected}
    titles = {each: header[each] for each in free if each not in reasons}
    # These are out by their names alone, which a good model may have too.
    unjudged = [column for column, why in reasons.items() if why in _BY_NAME and reader.holds_numbers(column)]
    target = [] if evidence.outcome is None else [reader.raw.find(evidence.outcome)]
    found = reader.lenient_numbers([*titles, *target]) | reader.lenient_numbers(unjudged)
    if target:
        outcomes = found.pop(*target)
    else:
        outcomes = np.full(len(reader), np.nan) if evidence.stand_in is None else evidence.stand_in
    doubtful = list[int]()
    with np.errstate(all="ignore"):
        for sample, judged in samples(found, outcomes, evidence.series, evidence.times):
            parts = parts_of_distributions(sample, titles, evidence.outcome or "", evidence.level)
            for column in (each for each in judged if header[each] not in sure and each in titles):
                reason = parts.get(column) or _why_no_forecast(column, titles, sample, evidence.outcome)
                if reason := reason or _why_no_signal(column, header[column], found[column], sample, evidence):
                    reasons[column] = reason
            explained = parts.keys() - unattached_parts(sample, titles, parts, titles.keys() - reasons.keys())
            explained |= {column for column in unjudged if counters.counts_rows(found[column])}
            for column in (each for each in judged if each in reasons and each not in explained):
                if reasons[column] == _CONSTANT or (reasons[column] not in (_FLAG, _ERROR) and sample.passes(column)):
                    doubtful.append(column)
    if np.isnan(outcomes).all() and len(free) - len(reasons) < 2:
        # Losses need a rival, so a constant is one here, as a safe action's losses are.
        reasons = {column: why for column, why in reasons.items() if why != _CONSTANT}
        doubtful = [column for column in doubtful if column in reasons]
    return ExpertSelection([each for each in free if each not in reasons], reasons, doubtful)


def _why_not_numbers(reader: ColumnReader, column: int) -> str | None:
    name = reader.header[column]
    if names.is_a_result(name):
        return "an earlier result"
    if not name.strip():
        return _UNNAMED
    if reader.holds_numbers(column):
        why = _INDEX if names.is_index(name) else _LEAD if leads.is_a_lead(reader, column) else None
        # Otherwise it may be a model, and the test decides.
        return why if why and reader.is_whole(column) and leads.is_balanced(reader, column) else None
    texts = [cell for cell in reader.sample_cells(column) if not numbers.is_number(cell)]
    return f"not numbers, such as {quote(texts[0])}" if texts else _EMPTY


def _why_no_forecast(column: int, titles: Mapping[int, str], sample: ColumnSample, outcome: str | None) -> str | None:
    name = titles[column]
    values = sample.columns[column][~np.isnan(sample.columns[column])]
    is_whole = bool(len(values)) and not (values % 1).any()
    has_outcomes = not np.isnan(sample.outcomes).all()
    if outcome is not None and _is_a_copy(sample, column):
        raise unclear(
            f"The column {quote(name)} equals the outcome, so it is no forecast. "
            + advice("Drop it, or name the experts with {experts}.")
        )
    if has_outcomes and names.is_error(name) and (sample.fails(column) or _is_an_error(sample, column)):
        return _ERROR
    # Among small counts, a flag is as near the outcome as a forecast is.
    is_a_flag = is_whole and {*values} <= {0, 1} and not {*np.nan_to_num(sample.outcomes)} <= {0, 1}
    is_a_code = is_whole and names.is_code(name)
    if (is_a_code and is_a_flag) or ((is_a_code or (is_a_flag and np.ptp(values))) and sample.fails(column)):
        return _FLAG
    if sample.is_far(column):
        return "far from the outcome"
    if has_outcomes and names.is_observation(name, outcome or ""):
        return "named as an observation"
    if names.may_be_realised(name) and _is_nearest(sample, column, titles):
        return "named as what happened, and far nearer the outcome than the forecasts"
    # R names its index X, which shows it even in a few rows.
    is_an_index = name[0] == "X" and is_whole and len(values) > 2 and set(np.diff(values)) in ({1}, {-1})
    if (is_an_index or names.is_label(name) or names.is_lead(name)) and not sample.passes(column):
        return "a date, a lead, an index or an id"
    if (names.is_feature(name) or names.may_be_realised(name)) and sample.fails(column):
        return "named as a feature, and does not behave like a forecast"
    return None


def _why_no_signal(column: int, name: str, whole: Floats, sample: ColumnSample, evidence: Evidence) -> str | None:
    """A counter or a constant must show that it is a forecast, by being a good one. `whole` has all its rows."""
    values = sample.columns[column]
    known = values[~np.isnan(values)]
    if len(known) <= FEWEST_ROWS:
        return None
    if known.min() == known.max() and np.nanmin(whole) == np.nanmax(whole):
        is_of_one_issue = evidence.is_one_window or evidence.stand_in is not None
        is_named = evidence.outcome is not None and names.is_a_forecast(name)
        is_good = sample.is_near(column) or sample.is_as_near_as_naive(column)
        return None if is_of_one_issue or is_named or is_good else _CONSTANT
    if counters.counts_training_rows(values, sample.series, sample.times):
        return _COUNTER
    are_losses = bool(np.isnan(sample.outcomes).all()) and evidence.outcome is None
    if (
        counters.counts_rows(whole)
        or counters.counts_times(values, sample.series, sample.times, any_step=are_losses)
        or counters.counts_training_rows(values, sample.series, sample.times, any_multiple=True)
    ):
        return None if sample.is_near(column) and sample.passes(column) else _COUNTER
    return None


def _is_a_copy(sample: ColumnSample, column: int) -> bool:
    """It may have been rounded, or stored in single precision."""
    both = ~np.isnan(sample.columns[column] + sample.outcomes)
    values, outcomes, spreads = (each[both] for each in (sample.columns[column], sample.outcomes, sample.spreads))
    if 2 * np.sum(keys.differ(values.round(), outcomes.round(), spreads)) >= len(values):
        return False
    # Each pair counts once, since yesterday's value is mostly right about one that seldom changes.
    rows = np.unique(values + 1j * outcomes, return_index=True)[1]
    roundings = (outcomes, *(outcomes.round(digits) for digits in (1, 2, 3, 4)))
    is_same = any(np.mean(~keys.differ(values, each, spreads)[rows]) >= _NEARLY_ALL for each in roundings)
    # A forecast of rare events can be right for a long time by saying 0.
    return is_same and int(np.sum(values != np.median(values))) >= FEWEST_ROWS


def _is_an_error(sample: ColumnSample, column: int) -> bool:
    sizes = abs(sample.columns[column])
    outcomes = sample.outcomes
    for other in sorted(sample.columns, key=lambda each: abs(each - column))[1:_MOST_COMPARED]:
        miss = abs(sample.columns[other] - outcomes)
        for errors in (miss, miss**2, miss / abs(outcomes), 100 * miss / abs(outcomes)):
            rows = np.isfinite(sizes + errors) & (sizes != 0) & (outcomes != 0)
            if rows.sum() >= FEWEST_ROWS and (abs(sizes - errors)[rows] <= _ROUNDING * sizes[rows].mean()).all():
                return True
    return False


def _is_nearest(sample: ColumnSample, column: int, titles: Mapping[int, str]) -> bool:
    def miss(column: int) -> float:
        errors = abs(sample.columns[column] - sample.outcomes)
        return float(np.nansum(errors) / np.sum(~np.isnan(errors)))

    rivals = [
        each for each, name in titles.items() if not (names.may_be_realised(name) or names.is_observation(name, ""))
    ]
    return _NEARER * miss(column) < min((each for each in map(miss, rivals[:_MOST_COMPARED]) if each > 0), default=0)


def check_guess(reader: ColumnReader, selection: ExpertSelection, has_outcome: bool) -> None:
    titles = [reader.header[column] for column in selection.experts]
    if not titles:
        listed = "".join(
            f" {quote(name)}: {why}." for name, why in list(selection.left_out(reader).items())[:MOST_LISTED]
        )
        raise unclear(
            f"No column is left to take as an expert.{listed} " + advice("Name those of forecasts with {experts}.")
        )
    counts = Counter(reader.header)
    for title in (title for title in titles if counts[title] > 1):
        reader.raw.find(title)
    counting = any(titles == [str(first + place) for place in range(len(titles))] for first in (0, 1))
    if not has_outcome and reader.raw.typed is None and all(map(numbers.is_number, titles)) and not counting:
        raise unclear(
            advice("The first line holds numbers. Add a line of column names, or confirm these names with {experts}.")
        )

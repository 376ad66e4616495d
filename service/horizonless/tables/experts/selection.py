"""Selects the experts among the columns that have no role, and gives a reason for each column that it leaves out.

If the caller names the experts, no rule applies. Otherwise every column is an expert, even a poor one, unless it is:

1. Text, empty, an earlier result, or plainly an index or a lead (`_reason_before_comparing`).
2. A bound, a quantile or a parameter of another forecast (`distributions.py`).
3. An error, a flag, an observation, a feature, or far from the outcome, as in other units (`_reason_from_comparing`).
4. A constant or a counter (`_reason_if_constant_or_counter`).

A column that is left out though it behaves like a forecast is *doubtful*, and the user is warned of it.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from horizonless.common.arrays import Floats, Ints, places_in_scope
from horizonless.common.errors import quote
from horizonless.common.messages import Text, advice
from horizonless.tables.columns import counters, keys, names
from horizonless.tables.columns.keys import FEWEST_ROWS
from horizonless.tables.columns.reader import ColumnReader
from horizonless.tables.columns.table_and_future import TableAndFuture
from horizonless.tables.experts.distributions import parts_of_distributions, unattached_parts
from horizonless.tables.experts.forecast_detection import ColumnSample, samples
from horizonless.tables.files import numbers
from horizonless.tables.files.raw_table import MOST_LISTED, unclear
from horizonless.tables.roles.assignment import Roles
from horizonless.tables.times import leads

# The reasons for leaving a column out that the rules below refer to. The report shows these texts.
_EMPTY = "empty"
_FLAG = "an id or a flag"
_ERROR = "a forecast's error"
_COUNTER = "a counter"
_CONSTANT = "never changes"
_UNNAMED = "no name, like a row index"
_INDEX = "an index"
_LEAD = "a lead"
# The reasons that are found from a column's name, before its values are compared with the outcome.
_BY_NAME = (_UNNAMED, _INDEX, _LEAD)
# A column whose error is this many times smaller than that of every other is too good to be a forecast.
_TOO_GOOD_RATIO = 1.5
# A column is a copy of the outcome if this share of its values are equal to it. A few may have been revised.
_NEARLY_ALL = 0.95
# A column of errors may be off by this share of its mean, since the error, forecast and outcome were each rounded.
_ROUNDING = 0.05
# A column is compared with at most this many others, which keeps a very wide table quick.
_MOST_COMPARED = 50


class Evidence(NamedTuple):
    """What the columns are compared with. With neither an outcome nor a stand-in, the cells are losses or rewards."""

    outcome: str | None
    # (rows,): the codes of the series, and the ranks of the times.
    series: Ints
    times: Ints
    # The quantile that the experts are meant to forecast.
    level: float | None
    # (rows,): values that take the place of the outcomes, in a future that has none.
    stand_in: Floats | None = None
    # Whether the table has a single cutoff. A flat forecast then has one value throughout, and is still a model.
    is_one_window: bool = False


class ExpertSelection(NamedTuple):
    """Which columns are experts, and why the others are not. Columns are given by their indexes."""

    experts: list[int]
    reasons: Mapping[int, Text]
    # The columns that were left out though they behave like forecasts. The user is warned of these.
    doubtful: Sequence[int] = ()

    def left_out(self, reader: ColumnReader) -> dict[str, Text]:
        """The reasons by column name, for the report. Blank columns and pandas' unnamed index are not listed."""
        reasons = {}
        for column in sorted(self.reasons):
            name = reader.header[column]
            if (name or reader.sample_cells(column)) and not name.startswith("__index_level_"):
                reasons[name or f"column {column + 1}"] = self.reasons[column]
        return reasons

    def doubts(self, reader: ColumnReader) -> list[str]:
        """Each doubtful column's name, with its reason."""
        return [f"{quote(reader.header[column])} ({self.reasons[column]})" for column in sorted(self.doubtful)]


class ExpertHints(NamedTuple):
    """What the caller has said of the experts."""

    # If any are named, they are all the experts.
    named: Sequence[str]
    # The quantile that they are meant to forecast, if any.
    level: float | None
    # `sure` columns are experts whatever they hold. `expected` columns may be experts even if they are empty.
    sure: Sequence[str] = ()
    expected: Sequence[str] = ()


def choose_experts(tables: TableAndFuture, roles: Roles, series: Ints, hints: ExpertHints) -> ExpertSelection:
    """Select the experts among the table's columns that have no role. `series` has the shape (rows,)."""
    reader = tables.first
    taken = {column for name in roles.taken for column in reader.raw.columns_named(name)}
    free = [column for column in range(len(reader.header)) if column not in taken]
    if "model" in roles.names:
        return ExpertSelection([], dict.fromkeys(free, "no role in the long form"))
    if hints.named:
        return named_experts(reader, hints.named, free)
    # A model that starts in the future has an empty column in the table.
    expected = set(hints.expected)
    future = tables.readers[-1]
    if future.is_future:
        expected.update(name for column, name in enumerate(future.header) if future.holds_numbers(column))
    selection = guessed_experts(reader, free, evidence_of(reader, roles, series, hints.level), hints.sure, expected)
    _check_guess(reader, selection, has_outcome="outcome" in roles.names)
    return selection


def evidence_of(reader: ColumnReader, roles: Roles, series: Ints, level: float | None) -> Evidence:
    """Gather what the table's columns are compared with. With no times, a row's position in its series is its time.

    `series` has the codes of the table's rows, and perhaps then the future's. `level` is the quantile that the experts
    forecast.
    """
    series = series[: len(reader)]
    times = places_in_scope(series) if roles.times is None else roles.times.ranks
    cutoff = roles.one("cutoff")
    is_one_window = cutoff is not None and len(set(reader.sample_cells(reader.raw.find(cutoff)))) == 1
    return Evidence(roles.one("outcome"), series, times, level, is_one_window=is_one_window)


def named_experts(reader: ColumnReader, named: Sequence[str], free: list[int]) -> ExpertSelection:
    """The experts that the caller named. They must be among the `free` columns, which have no other role."""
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
    """Take each `free` column as an expert, unless there is a reason to leave it out.

    Columns named in `sure` are experts whatever they hold. Those in `expected` may be experts even if they are empty.
    """
    header = reader.header
    reasons = _reasons_before_comparing(reader, [column for column in free if header[column] not in sure], expected)
    candidates = {column: header[column] for column in free if column not in reasons}
    # A good model may have the name of an index or a lead. So such columns are compared too, for a warning.
    out_by_name = [column for column, reason in reasons.items() if reason in _BY_NAME and reader.holds_numbers(column)]
    values, outcomes = values_and_outcomes(reader, list(candidates), evidence)
    values |= reader.lenient_numbers(out_by_name)
    doubtful = []
    with np.errstate(all="ignore"):
        row_counters = {column for column in out_by_name if counters.counts_rows(values[column])}
        # Columns may start at different times, so each is judged in the one sample that has its early rows.
        for sample, judged in samples(values, outcomes, evidence.series, evidence.times):
            parts = parts_of_distributions(sample, candidates, evidence.outcome or "", evidence.level)
            for column in judged:
                if column not in candidates or header[column] in sure:
                    continue
                reason = (
                    parts.get(column)
                    or _reason_from_comparing(column, candidates, sample, evidence.outcome)
                    or _reason_if_constant_or_counter(column, header[column], values[column], sample, evidence)
                )
                if reason:
                    reasons[column] = reason
            # No model is lost with a column that counts the rows, or with a bound that belongs to an expert.
            experts = candidates.keys() - reasons.keys()
            attached_parts = parts.keys() - unattached_parts(sample, candidates, parts, experts)
            explained = row_counters | attached_parts
            unexplained = [column for column in judged if column in reasons and column not in explained]
            doubtful += [column for column in unexplained if _deserves_a_warning(sample, column, reasons[column])]
    if np.isnan(outcomes).all() and len(free) - len(reasons) < 2:
        # Fewer than two columns of losses are left, so constants stay. A constant may be the loss of a safe action.
        reasons = {column: reason for column, reason in reasons.items() if reason != _CONSTANT}
        doubtful = [column for column in doubtful if column in reasons]
    return ExpertSelection([column for column in free if column not in reasons], reasons, doubtful)


def _reasons_before_comparing(reader: ColumnReader, columns: list[int], expected: Collection[str]) -> dict[int, str]:
    """The reason for each column that can be left out at first sight. An `expected` column may be empty."""
    reasons = {}
    for column in columns:
        reason = _reason_before_comparing(reader, column)
        is_awaited = reason == _EMPTY and reader.header[column] in expected
        if reason and not is_awaited:
            reasons[column] = reason
    return reasons


def values_and_outcomes(
    reader: ColumnReader, columns: list[int], evidence: Evidence
) -> tuple[dict[int, Floats], Floats]:
    """Read the columns' numbers and the outcomes together, so that they share one decimal mark. All are (rows,).

    With no outcome column, the outcomes are the evidence's stand-in, or else NaN.
    """
    if evidence.outcome is not None:
        outcome = reader.raw.find(evidence.outcome)
        values = reader.lenient_numbers([*columns, outcome])
        outcomes = values.pop(outcome)
        return values, outcomes
    outcomes = np.full(len(reader), np.nan) if evidence.stand_in is None else evidence.stand_in
    return reader.lenient_numbers(columns), outcomes


def _deserves_a_warning(sample: ColumnSample, column: int, reason: str) -> bool:
    """Whether a column that was left out for that reason may still be a forecast.

    A constant may be a flat forecast, which the test of a forecast cannot judge. A flag or an error was confirmed by
    both its name and its values, or by two other signs, so it is sure. Any other column is doubtful if it passes that
    test.
    """
    return reason == _CONSTANT or (reason not in (_FLAG, _ERROR) and sample.passes(column))


def _reason_before_comparing(reader: ColumnReader, column: int) -> str | None:
    """The reason to leave a column out that needs no comparison with the outcome, or None.

    The column is an earlier result, has no name, is text, is empty, or is plainly an index or a lead.
    """
    name = reader.header[column]
    if names.is_result(name):
        return "an earlier result"
    if not name.strip():
        return _UNNAMED
    if not reader.holds_numbers(column):
        texts = [cell for cell in reader.sample_cells(column) if not numbers.is_signed_number(cell)]
        return f"not numbers, such as {quote(texts[0])}" if texts else _EMPTY
    if names.is_index(name):
        reason = _INDEX
    elif leads.is_lead_column(reader, column):
        reason = _LEAD
    else:
        return None
    # A model may have such a name. So the values must look like labels too, or the comparison with the outcome decides.
    return reason if reader.is_whole(column) and leads.is_balanced(reader, column) else None


def _reason_from_comparing(
    column: int, titles: Mapping[int, str], sample: ColumnSample, outcome: str | None
) -> str | None:
    """The reason why a column of numbers is something other than a forecast, or None.

    The column may be an error, a flag, an observation, an id or a feature. Most reasons need both a telling name and
    values that confirm it. A copy of the outcome is refused. `titles` has the name of each candidate column.
    """
    name = titles[column]
    values = sample.columns[column][~np.isnan(sample.columns[column])]
    is_whole = len(values) > 0 and not (values % 1).any()
    has_outcomes = not np.isnan(sample.outcomes).all()
    if outcome is not None and _is_a_copy_of_the_outcome(sample, column):
        raise unclear(
            f"The column {quote(name)} equals the outcome, so it is no forecast. "
            + advice("Drop it, or name the experts with {experts}.")
        )
    if has_outcomes and names.is_error(name) and (sample.fails(column) or _is_an_error(sample, column)):
        return _ERROR
    if is_whole and _is_a_flag(sample, column, name, values):
        return _FLAG
    if sample.is_far(column):
        return "far from the outcome"
    if has_outcomes and names.is_observation(name, outcome or ""):
        return "named as an observation"
    if names.may_be_realised(name) and _is_far_nearer_than_the_rest(sample, column, titles):
        return "named as what happened, and far nearer the outcome than the forecasts"
    # R calls its row index X or X.1. With a name that starts so, even a few consecutive numbers show an index.
    is_an_index = name[0] == "X" and is_whole and len(values) > 2 and set(np.diff(values)) in ({1}, {-1})
    if (is_an_index or names.is_index_time_or_id(name) or names.is_lead(name)) and not sample.passes(column):
        return "a date, a lead, an index or an id"
    if (names.is_feature(name) or names.may_be_realised(name)) and sample.fails(column):
        return "named as a feature, and does not behave like a forecast"
    return None


def _is_a_flag(sample: ColumnSample, column: int, name: str, values: Floats) -> bool:
    """Whether a column of whole numbers is a flag or a category. `values` are its sampled values, without NaN.

    Any two of three signs decide: a name such as `is_promo`, values of only 0 and 1 beside outcomes that have other
    values, and failing the test of a forecast.
    """
    is_binary = set(values) <= {0, 1} and not set(np.nan_to_num(sample.outcomes)) <= {0, 1}
    if names.is_category_or_flag(name):
        # Among small counts, a flag is as near to the outcome as a forecast is, and may pass the test.
        return is_binary or sample.fails(column)
    return is_binary and bool(np.ptp(values)) and sample.fails(column)


def _reason_if_constant_or_counter(
    column: int, name: str, all_values: Floats, sample: ColumnSample, evidence: Evidence
) -> str | None:
    """The reason to leave out a column that never changes or only counts, or None.

    A constant stays if it is accurate, is named as a forecast, or may be one window's flat forecast. A counter stays if
    it is a good forecast, as a straight trend may be, unless it is plainly a training size. `all_values`, (rows,), is
    the whole column, of which `sample` holds only some rows.
    """
    values = sample.columns[column]
    known = values[~np.isnan(values)]
    if len(known) <= FEWEST_ROWS:
        return None
    if known.min() == known.max() and np.nanmin(all_values) == np.nanmax(all_values):
        has_one_cutoff = evidence.is_one_window or evidence.stand_in is not None
        is_named = evidence.outcome is not None and names.is_forecast(name)
        is_good = sample.is_near(column) or sample.is_as_near_as_naive(column)
        return None if has_one_cutoff or is_named or is_good else _CONSTANT
    if counters.counts_training_rows(values, sample.series, sample.times):
        return _COUNTER
    are_losses = bool(np.isnan(sample.outcomes).all()) and evidence.outcome is None
    if (
        counters.counts_rows(all_values)
        or counters.counts_times(values, sample.series, sample.times, any_step=are_losses)
        or counters.counts_training_rows(values, sample.series, sample.times, any_multiple=True)
    ):
        return None if sample.is_near(column) and sample.passes(column) else _COUNTER
    return None


def _is_a_copy_of_the_outcome(sample: ColumnSample, column: int) -> bool:
    """Whether the column is the outcome again, perhaps rounded to up to four decimals, or in single precision."""
    has_both = ~np.isnan(sample.columns[column] + sample.outcomes)
    values = sample.columns[column][has_both]
    outcomes = sample.outcomes[has_both]
    spreads = sample.spreads[has_both]
    # A quick test rules out most columns: a copy mostly equals the outcome once both are rounded to whole numbers.
    if 2 * np.sum(keys.differ(values.round(), outcomes.round(), spreads)) >= len(values):
        return False
    # Each distinct (value, outcome) pair counts once, since a naive forecast of a slow series is mostly right too.
    # Complex numbers let `np.unique` compare pairs.
    _, rows = np.unique(values + 1j * outcomes, return_index=True)
    roundings = [outcomes, *(outcomes.round(digits) for digits in (1, 2, 3, 4))]
    is_same = any(np.mean(~keys.differ(values, rounded, spreads)[rows]) >= _NEARLY_ALL for rounded in roundings)
    # A real forecast in whole numbers mostly equals the rounded outcome if that moves slowly. So such a copy must be
    # exact, in series that move by more than the rounding.
    is_same |= bool(np.median(spreads) > 1 and np.array_equal(values, outcomes.round()))
    # A forecast of rare events can be right for a long time by saying 0. So a copy must vary in enough rows.
    return is_same and int(np.sum(values != np.median(values))) >= FEWEST_ROWS


def _is_an_error(sample: ColumnSample, column: int) -> bool:
    """Whether the column is the absolute, squared, relative or percentage error of a column that stands near it."""
    sizes = abs(sample.columns[column])
    outcomes = sample.outcomes
    for other in sorted(sample.columns, key=lambda neighbour: abs(neighbour - column))[1:_MOST_COMPARED]:
        absolute_errors = abs(sample.columns[other] - outcomes)
        for errors in (
            absolute_errors,
            absolute_errors**2,
            absolute_errors / abs(outcomes),
            100 * absolute_errors / abs(outcomes),
        ):
            rows = np.isfinite(sizes + errors) & (sizes != 0) & (outcomes != 0)
            if rows.sum() >= FEWEST_ROWS and (abs(sizes - errors)[rows] <= _ROUNDING * sizes[rows].mean()).all():
                return True
    return False


def _is_far_nearer_than_the_rest(sample: ColumnSample, column: int, titles: Mapping[int, str]) -> bool:
    """Whether the column's mean absolute error is far below those of the columns that may be forecasts.

    A column such as `sales` is then another record of the outcome, and not the sales team's forecast. Columns with
    names of that kind are no rivals, and nor are those with no error. At most `_MOST_COMPARED` are compared.
    """

    def mean_error(column: int) -> float:
        errors = abs(sample.columns[column] - sample.outcomes)
        return float(np.nansum(errors) / np.sum(~np.isnan(errors)))

    rivals = [
        other for other, name in titles.items() if not (names.may_be_realised(name) or names.is_observation(name, ""))
    ]
    errors = [error for error in map(mean_error, rivals[:_MOST_COMPARED]) if error > 0]
    return _TOO_GOOD_RATIO * mean_error(column) < min(errors, default=0)


def _check_guess(reader: ColumnReader, selection: ExpertSelection, has_outcome: bool) -> None:
    """Refuse a guess that found no expert, or two of one name, or that took a row of data for the names."""
    titles = [reader.header[column] for column in selection.experts]
    if not titles:
        reasons = list(selection.left_out(reader).items())[:MOST_LISTED]
        listed = "".join(f" {quote(name)}: {reason}." for name, reason in reasons)
        raise unclear(
            f"No column is left to take as an expert.{listed} " + advice("Name those of forecasts with {experts}.")
        )
    counts = Counter(reader.header)
    for title in titles:
        if counts[title] > 1:
            # `find` raises the refusal for a name that several columns have.
            reader.raw.find(title)
    # Names that are all numbers are probably the first row of losses, unless they are 0, 1, 2, … as pandas writes them.
    are_data = all(map(numbers.is_number, titles)) and not numbers.count_up(titles)
    is_text_file = reader.raw.typed is None
    if is_text_file and not has_outcome and are_data:
        raise unclear(
            advice("The first line holds numbers. Add a line of column names, or confirm these names with {experts}.")
        )

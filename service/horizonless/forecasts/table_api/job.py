"""The data flow from raw tables to a result, which every entry point takes. Importing this imports pyarrow."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, cast

import numpy as np
import pyarrow as pa

from horizonless.common.arrays import Floats, Ints, chunks, or_null
from horizonless.common.errors import Refusal, first_few, pointing_at, quote
from horizonless.common.messages import Spelling, spelled
from horizonless.forecasts import combination, costs
from horizonless.forecasts.scoring.breakdown import FIGURES, Breakdown
from horizonless.forecasts.scoring.scorer import Scorer
from horizonless.forecasts.table_api.options import TableOptions
from horizonless.forecasts.table_api.reply import TableReply
from horizonless.tables.costs import reading_cost
from horizonless.tables.files.limits import Limits
from horizonless.tables.files.raw_table import RawTable, is_text
from horizonless.tables.forecasts import read_forecasts
from horizonless.tables.options import COMBINED
from horizonless.tables.results import as_read, as_sent, pending_keys
from horizonless.tables.spelling import left_out_warnings

NO_LIMITS = Limits()
# The most columns of `scores_by`.
_SCORES_WIDTH = 9


class TableJob:
    """A table that has been read, and has passed every check."""

    def __init__(
        self, raw_tables: Sequence[RawTable], options: TableOptions, spelling: Spelling, limits: Limits = NO_LIMITS
    ) -> None:
        self.options = options
        self._spelling = spelling
        self.read = read_forecasts(raw_tables, options, limits)
        # In a table with a column of models, the experts' names are cells of that column, and cannot be overwritten.
        expert_columns = [] if "model" in self.read.roles.names else self.read.table.experts
        new_columns = {COMBINED, *options.levels()}
        if taken := new_columns.intersection([*expert_columns, *self.read.roles.taken]):
            detail = f"The result would overwrite the column {quote(min(taken))}. Rename that column."
            raise Refusal("inconsistent_request", detail)
        # The checks point at the arrays of /v1/combine, which a table's caller did not send.
        with pointing_at(None):
            self._panel = combination.sorted_panel(self.read.table, options.for_arrays())

    def cost(self, format: Literal["json", "csv", "parquet"]) -> costs.Cost:
        """Of reading the table, combining it, and writing the reply in that format."""
        count, width = combination.reply_shape(self._panel)
        raw_tables = [reader.raw for reader in self.read.tables.readers]
        cells = sum(len(raw) * len(raw.header) for raw in raw_tables)
        columns = len(raw_tables[0].header)
        # Beside the new columns, the reply has: each row's place, or the pending rows' keys, or all that was sent.
        if self.options.compact:
            width += 1
        elif format == "json":
            count = int(np.isnan(self.read.table.outcomes).sum())
            width = width + len(self.read.roles.taken)
        else:
            width += columns
        # Text is held twice: as it came, and as numbers or dates.
        sent = [column for raw in raw_tables for column in raw.columns]
        held = sum(column.nbytes + (8 * len(column) if is_text(column) else 0) for column in sent)
        reading = costs.Cost(reading_cost(cells, columns), held)
        if self.options.scores_by:
            reading = costs.total(reading, costs.columns(len(self.breakdown) * _SCORES_WIDTH, "json"))
        return costs.total(reading, combination.cost(self._panel, costs.columns(count * width, format)))

    @cached_property
    def breakdown(self) -> Breakdown:
        return Breakdown(self._panel, self.read, self.options.scores_by)

    def losses(self, combined: Floats) -> dict[str, Any]:
        """For a picture: each row's lead, its loss and the champion's loss, in the order sent. Empty with no champion.

        `combined` is in the panel's order.
        """
        panel = self._panel
        scorer = Scorer(self._panel)
        if self.options.champion is None:
            return {}
        found = {"loss": scorer.losses(combined), "champion_loss": scorer.losses(panel.expert(self.options.champion))}
        found = {"lead": panel.timeline.steps_ahead.astype(float)} | found
        return {name: panel.as_sent(column) for name, column in found.items()}

    def in_full(self) -> "TableJob":
        """The same job, for every row and with its weights."""
        job = copy(self)
        changes = {"weights": True, "only_pending": False}
        job.options = self.options.model_copy(update=changes)
        job._panel = replace(self._panel, options=self._panel.options.model_copy(update=changes))
        return job

    def upcoming(self) -> Ints:
        """The table's rows that will be acted on."""
        return np.sort(self._panel.timeline.source[self._panel.upcoming])

    def reading(self) -> dict[str, Any]:
        """The reply's fields that say how the table was read."""
        read = self.read
        return {
            "roles": read.roles.reported(),
            "guessed": read.roles.guessed,
            "series_count": int(self._panel.timeline.series.max()) + 1,
            "experts": read.table.experts,
            "quantile_columns": [column.name for column in self._panel.own_quantiles],
            "left_out": {name: spelled(reason, self._spelling) for name, reason in read.left_out.items()},
            "rows_left_out": read.rows_left_out,
            "notes": [spelled(note, self._spelling) for note in read.notes],
        }

    def run(self, progress: Callable[[float], None] = lambda share: None, count_rows: bool = False) -> "TableResult":
        """Combines the table.

        A warning names a row as the source does, such as by its line in a file. With `count_rows`, it counts the rows
        from 0.
        """
        table = replace(self.read.table, place="row {}".format) if count_rows else self.read.table
        reply, combined = combination.reply_and_forecasts(replace(self._panel, table=table), progress)
        if alike := self.read.look_alikes:
            detail = f"These are taken as different, and may be one: {first_few(alike)}. If so, spell them alike."
            reply["warnings"].append({"code": "similar_names", "detail": detail})
        reply["warnings"] += left_out_warnings(self.read.doubts, self._spelling)
        return TableResult(self, reply, combined)


@dataclass(frozen=True)
class TableResult:
    """A combined table, and each form in which an entry point can ask for it."""

    job: TableJob
    # That of /v1/combine, with arrays for its columns.
    reply: dict[str, Any]
    # Of every row, in the order of prediction.
    combined: Floats

    def report(self) -> TableReply:
        """The JSON reply, less its rows."""
        report = self.job.reading() | {name: self.reply[name] for name in ("scores", "warnings")}
        return cast(TableReply, report | ({"scores_by": self._listed_scores()} if self.job.options.scores_by else {}))

    def scores_table(self, keys: Mapping[str, str | None]) -> Any:
        """`scores_by` as an Arrow table.

        `keys` maps the title of each key to its column in the table as sent. The titles `lead` and `row` may map to
        None, and are then worked out here.
        """
        read = self.job.read
        breakdown = self.job.breakdown
        sent = as_sent(read, np.arange(len(read.table)), {})
        found = breakdown.columns(self.combined)
        own = {"lead": breakdown.leads, "row": read.sent[breakdown.key_rows]}
        named = {
            title: own[title] if name is None else sent[name].take(breakdown.key_rows) for title, name in keys.items()
        }
        return pa.table(named | {name: pa.array(column, from_pandas=True) for name, column in found.items()})

    def _listed_scores(self) -> dict[str, list[Any]]:
        """`scores_by` as JSON columns."""
        read = self.job.read
        breakdown = self.job.breakdown
        options = self.job.options
        keys = {"row": read.sent[breakdown.key_rows].tolist()}
        keys |= {"lead": breakdown.leads.tolist()} if "lead" in options.scores_by else {}
        if not options.compact:
            keys |= {
                role: values
                for role, values in pending_keys(read, breakdown.key_rows).items()
                if role in options.scores_by
            }
        found = breakdown.columns(self.combined)
        figures = {name: or_null(found[name]) for name in FIGURES[1:]}
        return keys | {"model": found["model"], "rows": found["rows"].tolist()} | figures

    def as_sent(self) -> Any:
        """An Arrow table of the rows as they came, with the new columns."""
        return as_sent(self.job.read, self._rows, self._new_columns)

    def compact(self) -> Any:
        """An Arrow table of the new columns, and each row's place among those sent."""
        read = self.job.read
        known = as_read(read, self._rows) if self.job.options.weights else {}
        losses = self.job.losses(self.combined) if self.job.options.weights else {}
        new = {name: column[self._rows] for name, column in losses.items()} | self._new_columns
        new = {name: pa.array(values, from_pandas=True) for name, values in new.items()}
        if read.inferred is not None:
            known["cutoff_row"] = np.where(read.inferred < 0, -1, read.sent[read.inferred])[self._rows]
        return pa.table({"row": read.sent[self._rows], **known, **new})

    def pending(self) -> Iterator[list[dict[str, Any]]]:
        """The rows with no outcome. They come in batches, since as objects they take much memory."""
        among = np.flatnonzero(np.isnan(self.job.read.table.outcomes[self._rows]))
        return (self._listed(among[some]) for some in chunks(len(among), len(self._new_columns)))

    def upcoming(self, most: int) -> tuple[list[dict[str, Any]], int]:
        """The first `most` of the rows that will be acted on, as JSON objects, and how many such rows there are."""
        rows = self.job.upcoming()
        return self._listed(self._rows.searchsorted(rows[:most])), len(rows)

    def _listed(self, among: Ints) -> list[dict[str, Any]]:
        """The rows at those places of the reply's columns, as JSON objects."""
        rows = self._rows[among]
        read = self.job.read
        new = {name: or_null(values[among]) for name, values in self._new_columns.items()}
        columns = {"row": read.sent[rows].tolist(), **pending_keys(read, rows), **new}
        return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]

    @cached_property
    def _rows(self) -> Ints:
        """The table's rows that the reply's columns hold: all of them, unless `only_pending` was asked for."""
        return self.reply.get("rows", np.arange(len(self.job.read.table)))

    @cached_property
    def _new_columns(self) -> dict[str, Floats]:
        """The columns that combining adds, by their names in the result."""
        reply = self.reply
        by_level = {column["level"]: column["values"] for column in reply.get("quantiles", ())}
        new = {COMBINED: reply["forecast"]}
        new |= {name: by_level[level] for name, level in self.job.options.levels().items()}
        new |= {f"{COMBINED}-weight-{name}": weights for name, weights in reply.get("weights", {}).items()}
        return new | ({f"{COMBINED}-offset": reply["offset"]} if "offset" in reply else {})

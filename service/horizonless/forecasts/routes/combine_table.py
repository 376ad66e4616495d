"""POST /v1/combine/table: the table's bytes in, and the result's bytes out. Importing this imports pyarrow."""

import codecs
import io
import re
from contextlib import suppress
from typing import Literal, NamedTuple

from pydantic import TypeAdapter
from pydantic_core import to_json

from horizonless.common.errors import Refusal, quote
from horizonless.common.operation import Job
from horizonless.forecasts import costs
from horizonless.forecasts.table_api.formats import CSV, JSON, METADATA_KEY, PARQUET, UNSTATED
from horizonless.forecasts.table_api.job import TableJob, TableResult
from horizonless.forecasts.table_api.options import TableOptions
from horizonless.forecasts.table_api.reply import TableReply
from horizonless.tables.files.json_columns import read_json
from horizonless.tables.files.limits import Limits
from horizonless.tables.files.parquet import read_parquet
from horizonless.tables.files.raw_table import RawTable, damaged
from horizonless.tables.files.read import decompressed, format_of, read_text
from horizonless.tables.files.writing import write_csv, write_parquet
from horizonless.tables.spelling import as_keyword, as_query, spelling_options

_SEND_LESS = (
    "Split the table by groups, which learn nothing from each other, or ask for fewer columns. horizonless.combine and "
    "the command `horizonless combine` have no limit."
)
_CHARSETS = re.compile("utf-(8|16|32)|ascii|iso|cp|mac|koi8|euc|gb|big5|shift_jis|tis")
_FORMAT_NAMES: dict[str, Literal["json", "csv", "parquet"]] = {JSON: "json", CSV: "csv", PARQUET: "parquet"}
_REPLY = TypeAdapter(TableReply)


class SentTable(NamedTuple):
    """One table of a request: its body, or one part of a multipart form."""

    data: bytes
    media_type: str
    charset: str = ""


class Written(NamedTuple):
    body: bytes
    # The codes of its warnings.
    codes: list[str]


def plan(tables: list[SentTable], options: TableOptions, accept: str, limits: Limits) -> Job[Written]:
    """Reads and checks the table, and estimates what combining it will cost.

    `tables` has the table, and then any future. They share the `limits`. `accept` is the media type of the reply.
    """
    spelling = as_keyword if options.spelling == "keywords" else as_query
    with spelling_options(spelling):
        raw_tables = []
        left = limits
        for sent in tables:
            data = decompressed(sent.data, left) if format_of(sent.data) == "gzip" else sent.data
            raw = _raw_table(sent._replace(data=data), left, options.outcome)
            raw_tables.append(raw)
            limits.check_cell(raw.longest_cell())
            left = limits.after(len(data), len(raw), len(raw.header))
        job = TableJob(raw_tables, options, spelling, limits)
    seconds, memory = job.cost(_FORMAT_NAMES[accept])
    return Job(seconds, _SEND_LESS, lambda: _written(job.run(), accept), memory)


def least_job(rows: int) -> Job[None]:
    """What any table of so many rows costs at least, by which it can be refused unread."""
    seconds, memory = costs.table(rows, experts=1, series=1, series_leads=1)
    return Job(seconds, _SEND_LESS, lambda: None, memory)


def _raw_table(sent: SentTable, limits: Limits, outcome_name: str | None) -> RawTable:
    """Reads one table in the format that its media type states, or else in the one that its first bytes show.

    `outcome_name` is the column of outcomes, if the caller named it, which helps to find the header of a CSV.
    """
    data, media_type, charset = sent
    format = format_of(data)
    first_character = data[:100].lstrip(codecs.BOM_UTF8 + b" \t\r\n")[:1]
    if format == "xlsx":
        raise Refusal("unsupported_media_type", "This is a workbook or a zip file. Send its table as CSV or Parquet.")
    found = JSON if first_character in (b"{", b"[") else CSV
    if format == "parquet":
        found = PARQUET
    if media_type not in (PARQUET, CSV, JSON, *UNSTATED):
        raise Refusal(
            "unsupported_media_type", f"A table cannot be {quote(media_type)}. Send {PARQUET}, {CSV} or {JSON}."
        )
    if media_type in UNSTATED:
        media_type = found
    if media_type == JSON:
        return read_json(data, limits)
    if media_type == CSV and (found == PARQUET or data.startswith(b'{"')):
        raise damaged(f"The body is sent as {CSV}, and is {found}. Correct its Content-Type.")
    if media_type == PARQUET:
        return read_parquet(data, limits)
    return read_text(data, limits, outcome_name, _checked_charset(charset))


def _checked_charset(name: str) -> str:
    """The codec's name, or "" for UTF-8, which is tried first anyway.

    Only real charsets pass. Python has other codecs too, and some of those take very long.
    """
    # MySQL's name for UTF-8, and what the `file` command says where it cannot tell.
    name = "" if name.lower() in ("utf8mb4", "binary", "unknown-8bit") else name
    with suppress(LookupError, ValueError):
        if _CHARSETS.match(found := codecs.lookup(name or "utf-8").name):
            return "" if found == "utf-8" else found
    raise Refusal("unsupported_media_type", f"The charset {quote(name)} is not known. Send the table as UTF-8.")


def _written(result: TableResult, accept: str) -> Written:
    """The reply's bytes, in the media type `accept`. Parquet carries the JSON report in its metadata."""
    report = result.report()
    is_compact = result.job.options.compact
    if accept == JSON and is_compact:
        report["columns"] = result.compact().to_pydict()
    codes = [str(warning["code"]) for warning in _checked(report)["warnings"]]
    if accept == JSON and is_compact:
        return Written(to_json(report), codes)
    if accept == JSON:
        # Each batch is written as a list, less its brackets, and they are spliced in before the report's last brace.
        rows = b",".join(to_json(_checked(report | {"rows": batch})["rows"])[1:-1] for batch in result.pending())
        return Written(b'%s,"rows":[%s]}' % (to_json(report)[:-1], rows), codes)
    table = result.compact() if is_compact else result.as_sent()
    sink = io.BytesIO()
    if accept == CSV:
        write_csv(table, sink)
    else:
        metadata = (table.schema.metadata or {}) | {METADATA_KEY: to_json(report)}
        write_parquet(table.replace_schema_metadata(metadata), sink)
    return Written(sink.getvalue(), codes)


def _checked(report: TableReply) -> TableReply:
    """Validates the report against its schema, so that a NaN raises an error here and is never sent."""
    _REPLY.validator.validate_python(report)
    return report

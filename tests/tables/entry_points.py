"""Every entry point for a table, as a function of (table, future, **keywords) to an `Answer`. It may raise `Refused`.

A table is a pandas frame, or the bytes of a CSV file. The entry points that take frames get those as pandas reads them.
"""

import io
import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from click.testing import CliRunner

import horizonless
from horizonless.cli import main
from horizonless_client import table_calls
from horizonless_client.shared.table_keywords import options_of, query_of

FILES = Path(__file__).parent / "files"
AWKWARD = FILES.with_name("awkward_files")
PATH, PARQUET = "/v1/combine/table", "application/vnd.apache.parquet"


@dataclass
class Answer:
    roles: dict
    experts: list
    left_out: set
    combined: np.ndarray
    mean_loss: float
    warnings: dict


class Refused(Exception):
    """Its text has each option as `<name>`, and a place in a file or a frame as `<place>`."""

    def __init__(self, message):
        message = re.sub(r"(series|cutoff)=None", r"--no-\1", " ".join(message.split()))
        message = re.sub(
            r"--dates (\S+-first)|--decimal (point|comma)|--delay \d+|--loss pinball",
            lambda m: m[0].replace(" ", "="),
            message,
        )
        roles = r"--([a-z-]+)(?:=[\w-]+)?|\??\b([a-z_]+)=(?:…|'[\w-]+'|[\w-]+)"
        message = re.sub(roles, lambda match: f"<{(match[1] or match[2]).replace('-', '_')}>", message)
        super().__init__(re.sub(r"(?i)\b(line|row)s? \d+( and \d+)?", "<place>", message).replace("<future>", "future"))


def sample(name, **options):
    return pd.read_csv(FILES / name, **options)


def as_frame(table):
    return pd.read_csv(io.BytesIO(table)) if isinstance(table, bytes) else table


def as_csv(table):
    if isinstance(table, bytes):
        return table
    return table.to_csv(index=any(table.index.names) or table.index.dtype.kind not in "iu").encode()


def as_parquet(table):
    frame = as_frame(table)
    return frame.astype({name: "string" for name in frame if frame[name].dtype == object}).to_parquet()


def _answer(report, combined):
    # Each entry point has its own name for an index that has none.
    roles = {
        role: "index" if re.fullmatch(r"__index_level_0__|Unnamed: 0|", str(x)) else x
        for role, x in report["roles"].items()
    }
    left_out = {name for name in report["left_out"] if not re.fullmatch(r"Unnamed: 0|column 1", name)}
    scores, warnings = report["scores"], {each["code"]: each["detail"] for each in report["warnings"]}
    mean_loss = scores and scores["combined"]["mean_loss"]
    return Answer(roles, report["experts"], left_out, np.array(combined, float), mean_loss, warnings)


def command(folder, table, future=None, **keywords):
    flags = []
    for name, value in query_of(options_of(keywords)):
        flag = name.replace("_", "-")
        flags += {"True": [f"--{flag}"], "False": [f"--no-{flag}"]}.get(value, [f"--{flag}", value])
    if future is not None:
        (folder / "future.csv").write_bytes(as_csv(future))
        flags += ["--future", str(folder / "future.csv")]
    result = CliRunner().invoke(main, ["combine", "-", "--json", *flags], input=as_csv(table), catch_exceptions=False)
    if result.exit_code:
        raise Refused(result.stderr.removeprefix("Error: "))
    reply, printed = json.loads(result.stdout), result.stderr.replace("\n  ", " ")
    roles, experts, left_out = re.search(
        r"(?s)(Outcome: .*?)\nExperts \(\d+\): (.*?)\nLeft out: (.*?)\n", printed
    ).groups()
    pairs = [line.split(": ") for line in re.sub(r" \(guessed\)|, [\d,]+ series", "", roles).splitlines()]
    roles = {
        role.lower(): x.split(", ") if role == "Series" or ", " in x else x for role, x in pairs if x != "no column"
    }
    report = {"roles": roles, "experts": experts.split(", "), "left_out": re.findall(r"(?:^|\), )(.*?) \(", left_out)}
    return _answer(reply | report, reply["forecast"])


def python(combine, table, future=None, **keywords):
    try:
        result = combine(as_frame(table), None if future is None else as_frame(future), **keywords)
    except ValueError as refusal:
        raise Refused(refusal.detail) from None
    combined = [value for part in (result.frame, result.future) if part is not None for value in part["combined"]]
    scores = result.scores and {"combined": vars(result.scores.combined)}
    return _answer(vars(result) | {"scores": scores}, combined)


def without_pyarrow(combine, *tables, **keywords):
    with mock.patch.object(table_calls, "_can_use_parquet", return_value=False):
        return python(combine, *tables, **keywords)


def route(http, save, media_type, table, future=None, **keywords):
    body = {"data": save(table), "content_type": media_type}
    if future is not None:
        body = {"data": {name: (io.BytesIO(save(x)), name) for name, x in (("table", table), ("future", future))}}
    response = http.post(PATH, query_string=query_of(options_of(keywords)), headers={"Accept": PARQUET}, **body)
    if response.status_code != 200:
        assert response.status_code in (400, 422), response.json
        raise Refused(response.json["detail"])
    reply = pq.ParquetFile(io.BytesIO(response.data)).read()
    return _answer(json.loads(reply.schema.metadata[b"horizonless"]), reply["combined"].to_pylist())


def by_name(http, folder):
    client = horizonless.local_client()
    return {
        "command": lambda *tables, **keywords: command(folder, *tables, **keywords),
        "library": lambda *tables, **keywords: python(horizonless.combine, *tables, **keywords),
        "client": lambda *tables, **keywords: python(client.combine, *tables, **keywords),
        "client without pyarrow": lambda *tables, **keywords: without_pyarrow(client.combine, *tables, **keywords),
        "route, CSV": lambda *tables, **keywords: route(http, as_csv, "text/csv", *tables, **keywords),
        "route, Parquet": lambda *tables, **keywords: route(http, as_parquet, PARQUET, *tables, **keywords),
    }


def combined(table, future=None, **keywords):
    """For the tests of a rule, which need one entry point: a file goes to the command, and a frame to the library."""
    if not isinstance(table, bytes):
        return python(horizonless.combine, table, future, **keywords)
    with tempfile.TemporaryDirectory() as folder:
        return command(Path(folder), table, future, **keywords)

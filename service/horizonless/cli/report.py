"""A replay as text for a terminal."""

import math
import textwrap
import unicodedata
from collections.abc import Sequence
from typing import cast

from horizonless.cli.dataset import Dataset
from horizonless.wire.backtest import Baseline, ReplayReply, Result
from horizonless.wire.cautions import Caution

_WIDTH = 100


def plain(text: str) -> str:
    """A user's text with control characters spelt out, so that it cannot drive the terminal."""
    return "".join(ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cf") else char for char in text)


def describe_columns(data: Dataset) -> str:
    lines = [] if data.outcome is None else [f"Outcome: {data.outcome}"]
    lines.append(f"Experts ({len(data.experts)}): {', '.join(data.experts)}")
    lines.append(f"Left out: {', '.join(f'{name} ({why})' for name, why in data.left_out) or 'nothing'}")
    return "\n".join(_wrapped(plain(line)) for line in lines + data.notes)


def describe_replay(reply: ReplayReply, data: Dataset, loss: str, timing: str) -> str:
    scoring = "losses as given" if data.outcome is None else f"{loss} loss"
    sections = [
        _wrapped(f"{reply['scored_rounds']} of {reply['rounds']} rounds scored, with {scoring}. {timing}"),
        _scores(reply, with_rmse=data.outcome is not None and loss == "square"),
        _final_weights(reply["results"], data.experts),
    ]
    if pending := len(reply["results"][0]["pending_forecasts"]):
        sections.append(_pending(reply["results"], data.lines[-pending:]))
    return "\n\n".join(sections)


def describe_caution(caution: Caution) -> str:
    return _wrapped(plain(f"Warning ({caution['code']}): {caution['detail']}"))


def algorithm_of(result: Result) -> str:
    return str(result["strategy"]["algorithm"])


def _scores(reply: ReplayReply, with_rmse: bool) -> str:
    average, best = reply["baselines"]["average"], reply["baselines"]["best_expert"]

    def row(name: str, score: Result | Baseline, *regrets: float | None) -> list[str]:
        mean = score["mean_loss"]
        rmse = [_number(None if mean is None else math.sqrt(mean))] if with_rmse else []
        baseline = average["total_loss"]
        change = f"{score['total_loss'] / baseline - 1:+.1%}" if baseline > 0 else "-"
        return [name, *rmse, _number(mean), change, *map(_number, regrets)]

    rows = [row(algorithm_of(r), r, r["regret"], r["regret_bound"]) for r in reply["results"]]
    rows.append(row("plain average", average, None, None))
    if best is not None:
        rows.append(row(f"best expert ({plain(best['name'])})", best, None, None))
    table = _table(["", *["RMSE"] * with_rmse, "mean loss", "vs average", "regret", "bound"], rows)
    return table if best else f"{table}\nThere is no best expert: none is present in every scored round."


def _final_weights(results: list[Result], experts: list[str]) -> str:
    weights = [cast(dict[str, float], result["probabilities"]) for result in results]
    rows = [[plain(name), *(f"{each[name]:.4f}" for each in weights)] for name in experts]
    return _table(["Final weights", *map(algorithm_of, results)], rows)


def _pending(results: list[Result], lines: list[int]) -> str:
    rows = [
        [f"line {line}", *(_number(r["pending_forecasts"][row]) for r in results)] for row, line in enumerate(lines)
    ]
    return _table(["Forecasts with no outcome yet", *map(algorithm_of, results)], rows)


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.0f}" if 1e6 <= abs(value) < 1e12 else f"{value:.6g}"


def _table(header: list[str], rows: Sequence[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) for first, *rest in (header, *rows)
    )


def _wrapped(line: str) -> str:
    return textwrap.fill(line, _WIDTH, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)

"""Results as text for a terminal."""

import math
from typing import TYPE_CHECKING, Any, cast

from horizonless.wire.backtest import Baseline, ReplayReply, Result
from horizonless.wire.cautions import Caution
from horizonless_client.combining import Combination
from horizonless_client.text import number, plain, short, table, wrapped

if TYPE_CHECKING:
    from horizonless.cli.dataset import Dataset

_FIRST_PENDING = 10


def describe_experts(experts: list[str], left_out: list[tuple[str, str]]) -> list[str]:
    reasons = ", ".join(f"{name} ({why})" for name, why in left_out)
    return [f"Experts ({len(experts)}): {', '.join(experts)}", f"Left out: {reasons or 'nothing'}"]


def describe_columns(data: "Dataset", cells: str) -> str:
    lines = [] if data.outcome is None else [f"Outcome: {data.outcome}"]
    lines += describe_experts(data.experts, data.left_out) + data.notes
    if data.outcome is None:
        lines.append(f"The cells are read as {cells}. If they are forecasts, name the outcome with --outcome.")
    return "\n".join(wrapped(plain(line)) for line in lines)


def describe_replay(reply: ReplayReply, data: "Dataset", scoring: str, timing: str) -> str:
    sections = [
        wrapped(f"{reply['scored_rounds']} of {reply['rounds']} rounds scored, with {scoring}. {timing}"),
        _scores(reply, with_rmse=scoring == "square loss"),
        _final_weights(reply["results"], data.experts),
    ]
    if pending := len(reply["results"][0]["pending_forecasts"]):
        sections.append(_pending(reply["results"], data.lines[-pending:].tolist()))
    return "\n\n".join(sections)


def describe_caution(caution: Caution) -> str:
    return wrapped(plain(f"Warning ({caution['code']}): {caution['detail']}"))


def algorithm_of(result: Result) -> str:
    return str(result["strategy"]["algorithm"])


def _scores(reply: ReplayReply, with_rmse: bool) -> str:
    average, best = reply["baselines"]["average"], reply["baselines"]["best_expert"]

    def row(name: str, score: Result | Baseline, *regrets: float | None) -> list[str]:
        mean = score["mean_loss"]
        rmse = [number(None if mean is None else math.sqrt(mean))] if with_rmse else []
        baseline = average["total_loss"]
        change = f"{(score['total_loss'] - baseline) / abs(baseline):+.1%}" if baseline else "-"
        return [name, *rmse, number(mean), change, *map(number, regrets)]

    rows = [row(algorithm_of(r), r, r["regret"], r["regret_bound"]) for r in reply["results"]]
    rows.append(row("plain average", average, None, None))
    if best is not None:
        rows.append(row(f"best expert ({plain(best['name'])})", best, None, None))
    scores = table(["", *["RMSE"] * with_rmse, "mean loss", "vs average", "regret", "bound"], rows)
    return scores if best else f"{scores}\nThere is no best expert: none is present in every scored round."


def _final_weights(results: list[Result], experts: list[str]) -> str:
    weights = [cast(dict[str, float], result["probabilities"]) for result in results]
    rows = [[plain(name), *(f"{each[name]:.4f}" for each in weights)] for name in experts]
    return table(["Final weights", *map(algorithm_of, results)], rows)


def _pending(results: list[Result], lines: list[int]) -> str:
    rows = [[f"line {line}", *(number(r["pending_forecasts"][row]) for r in results)] for row, line in enumerate(lines)]
    return table(["Forecasts with no outcome yet", *map(algorithm_of, results)], rows)


def describe_combination(result: Combination, keywords: dict[str, Any], added: list[str]) -> str:
    frames = [frame for frame in (result.frame, result.future) if frame is not None]
    keys = [*(keywords["series"] or ()), *keywords["time"], keywords.get("level")]
    shown = [name for name in keys if name and name in frames[-1].column_names] + added
    outcome = keywords["outcome"]
    pending = [frames[0].filter(frames[0][outcome].is_null()), *frames[1:]]
    rows = [row for frame in pending for row in frame.select(shown)[:_FIRST_PENDING].to_pylist()][:_FIRST_PENDING]
    if not rows:
        return repr(result)
    cells = [[number(x) if x is None or isinstance(x, float) else short(str(x)) for x in row.values()] for row in rows]
    title = f"Forecasts with no outcome yet: {len(rows)} of {sum(map(len, pending))}. --out writes them all."
    return f"{result!r}\n\n{title}\n{table(list(map(short, shown)), cells)}"

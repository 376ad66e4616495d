"""Results as text for a terminal."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Any, cast

from horizonless.common.messages import spelled
from horizonless.common.warnings import ApiWarning
from horizonless.tables.spelling import as_flag
from horizonless_client.shared.reports import describe_experts, describe_scores
from horizonless_client.shared.scores import scores_from_json
from horizonless_client.shared.text import format_number, format_table, printable, short_name, wrapped

if TYPE_CHECKING:
    from horizonless.forecasts.table_api.job import TableResult
    from horizonless.learners.replay.backtest import Baseline, ReplayReply, Result
    from horizonless.learners.replay.best_switching import BestSwitching
    from horizonless.tables.rounds import Rounds

_FIRST_PENDING = 10
_FIRST_RUNS = 10


def describe_columns(data: Rounds, cells: str) -> str:
    lines = [] if data.outcome is None else [f"Outcome: {data.outcome}"]
    lines += describe_experts(data.experts, {name: spelled(why, as_flag) for name, why in data.left_out.items()})
    lines += [spelled(note, as_flag) for note in data.notes]
    if data.outcome is None:
        lines.append(f"The cells are read as {cells}. If they are forecasts, name the outcome with --outcome.")
    return "\n".join(wrapped(printable(line)) for line in lines)


def describe_replay(reply: ReplayReply, data: Rounds, scoring: str, timing: str) -> str:
    sections = [
        wrapped(f"{reply['scored_rounds']} of {reply['rounds']} rounds scored, with {scoring}. {timing}"),
        _scores(reply, with_rmse=scoring == "square loss"),
        *map(_horizon, (result for result in reply["results"] if "horizon" in result["strategy"])),
        *([_switching(reply, data)] if "best_switching" in reply else []),
        _final_weights(reply["results"], data.experts),
    ]
    if pending := len(reply["results"][0]["pending_forecasts"]):
        sections.append(_pending(reply["results"], list(map(data.place, range(-pending, 0)))))
    return "\n\n".join(sections)


def describe_warning(warning: ApiWarning) -> str:
    return wrapped(printable(f"Warning ({warning['code']}): {warning['detail']}"))


def algorithm_of(result: Result) -> str:
    return str(result["strategy"]["algorithm"])


def _scores(reply: ReplayReply, with_rmse: bool) -> str:
    average = reply["baselines"]["average"]
    best = reply["baselines"]["best_expert"]

    def row(name: str, score: Result | Baseline, *regrets: float | None) -> list[str]:
        mean = score["mean_loss"]
        rmse = [format_number(None if mean is None else math.sqrt(mean))] if with_rmse else []
        baseline = average["total_loss"]
        change = f"{(score['total_loss'] - baseline) / abs(baseline):+.1%}" if baseline else "-"
        return [name, *rmse, format_number(mean), change, *map(format_number, regrets)]

    rows = [row(algorithm_of(r), r, r["regret"], r["regret_bound"]) for r in reply["results"]]
    rows.append(row("plain average", average, None, None))
    if best is not None:
        rows.append(row(f"best expert ({printable(best['name'])})", best, None, None))
    if sequence := reply.get("best_switching"):
        rows.append(row(f"best sequence ({_switches(sequence)})", cast("Baseline", sequence), None, None))
    scores = format_table(["", *(["RMSE"] if with_rmse else []), "mean loss", "vs average", "regret", "bound"], rows)
    return scores if best else f"{scores}\nThere is no best expert: none is present in every scored round."


def _horizon(result: Result) -> str:
    horizon = json.dumps(result["strategy"]["horizon"])
    ended = " It has ended, so there are no final weights." if result["probabilities"] is None else ""
    return wrapped(f"{algorithm_of(result)} has the horizon {horizon}.{ended}")


def _switches(sequence: BestSwitching) -> str:
    return f"{len(sequence['runs']) - 1:,} switch{'es' if len(sequence['runs']) != 2 else ''}"


def _switching(reply: ReplayReply, data: Rounds) -> str:
    if (sequence := reply["best_switching"]) is None:
        return "There is no best sequence: with so few switches, none has an expert in every scored round."
    runs = [f"{printable(run['name'])} from {data.place(run['round'] - 1)}" for run in sequence["runs"][:_FIRST_RUNS]]
    more = ", and more, which --json lists" if len(sequence["runs"]) > _FIRST_RUNS else ""
    rows = [
        [algorithm_of(r), format_number(r["switching_regret"]), format_number(r["switching_bound"])]
        for r in reply["results"]
    ]
    listed = wrapped(f"The best sequence is {', '.join(runs)}{more}.")
    return f"{listed}\n{format_table(['Against it', 'regret', 'bound'], rows)}"


def _final_weights(results: list[Result], experts: list[str]) -> str:
    # There are none once a horizon has ended.
    weights = [cast(dict[str, float] | None, result["probabilities"]) for result in results]
    rows = [[printable(name), *(f"{each[name]:.4f}" if each else "-" for each in weights)] for name in experts]
    return format_table(["Final weights", *map(algorithm_of, results)], rows)


def _pending(results: list[Result], places: list[str]) -> str:
    rows = [[place, *(format_number(r["pending_forecasts"][row]) for r in results)] for row, place in enumerate(places)]
    return format_table(["Forecasts with no outcome yet", *map(algorithm_of, results)], rows)


def describe_combination(result: TableResult) -> str:
    scores = describe_scores(scores_from_json(result.reply["scores"]))
    (rows, count) = result.upcoming(_FIRST_PENDING)
    if not rows:
        return scores
    roles = result.job.read.roles.names
    shown = [name for name in rows[0] if name != "row" and not name.startswith(("combined-weight-", "combined-offset"))]
    header = [short_name(", ".join(roles.get(name, [name]))) for name in shown]
    title = f"The latest forecasts with no outcome yet: {len(rows)} of {count}. --out writes them all."
    return f"{scores}\n\n{title}\n{format_table(header, [[_cell(row[name]) for name in shown] for row in rows])}"


def _cell(value: Any) -> str:
    if value is None or isinstance(value, float):
        return format_number(value)
    return short_name(", ".join(map(str, value)) if isinstance(value, list) else str(value))

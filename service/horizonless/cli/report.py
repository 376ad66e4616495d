"""The results of `replay` and `combine` as text for a terminal.

The text that a `Combination` prints in Python too is in the client's `shared/reports.py`.
"""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Any, cast

from horizonless.common.messages import spelled
from horizonless.common.warnings import ApiWarning
from horizonless.tables.spelling import as_flag
from horizonless_client.shared.combining import is_weight_or_offset
from horizonless_client.shared.reports import describe_experts, describe_scores
from horizonless_client.shared.scores import scores_from_json
from horizonless_client.shared.text import format_number, format_table, printable, short_name, wrapped

if TYPE_CHECKING:
    from horizonless.forecasts.table_api.job import TableResult
    from horizonless.learners.replay.backtest import Baseline, ReplayReply, Result
    from horizonless.learners.replay.best_switching import BestSwitching
    from horizonless.tables.rounds import TableRounds

_MAX_PENDING_SHOWN = 10
_MAX_RUNS_SHOWN = 10


def describe_columns(data: TableRounds, cells: str) -> str:
    """How a replay's file was read. `cells` is "losses" or "rewards", and is shown only if there is no outcome."""
    lines = [] if data.outcome is None else [f"Outcome: {data.outcome}"]
    lines += describe_experts(data.experts, {name: spelled(why, as_flag) for name, why in data.left_out.items()})
    lines += [spelled(note, as_flag) for note in data.notes]
    if data.outcome is None:
        lines.append(f"The cells are read as {cells}. If they are forecasts, name the outcome with --outcome.")
    return "\n".join(wrapped(printable(line)) for line in lines)


def describe_replay(reply: ReplayReply, data: TableRounds, scoring: str, timing: str) -> str:
    """A replay's whole report. `scoring` is a phrase such as "square loss", and `timing` is a sentence on delays."""
    results = reply["results"]
    sections = [
        wrapped(f"{reply['scored_rounds']} of {reply['rounds']} rounds scored, with {scoring}. {timing}"),
        _table_of_scores(reply, with_rmse=scoring == "square loss"),
    ]
    sections += [_describe_horizon(result) for result in results if "horizon" in result["strategy"]]
    if "best_switching" in reply:
        sections.append(_describe_best_sequence(reply, data))
    sections.append(_table_of_final_weights(results, data.experts))
    if pending_count := len(results[0]["pending_forecasts"]):
        places = [data.place(row) for row in range(-pending_count, 0)]
        sections.append(_table_of_pending(results, places))
    return "\n\n".join(sections)


def describe_warning(warning: ApiWarning) -> str:
    return wrapped(printable(f"Warning ({warning['code']}): {warning['detail']}"))


def algorithm_of(result: Result) -> str:
    return str(result["strategy"]["algorithm"])


def _table_of_scores(reply: ReplayReply, with_rmse: bool) -> str:
    """A row for each algorithm, and then for each baseline: the average, the best expert and any best sequence."""
    average = reply["baselines"]["average"]
    best = reply["baselines"]["best_expert"]

    def row(name: str, score: Result | Baseline, regret: float | None = None, bound: float | None = None) -> list[str]:
        mean_loss = score["mean_loss"]
        cells = [name]
        if with_rmse:
            cells.append(format_number(None if mean_loss is None else math.sqrt(mean_loss)))
        baseline = average["total_loss"]
        change = f"{(score['total_loss'] - baseline) / abs(baseline):+.1%}" if baseline else "-"
        return [*cells, format_number(mean_loss), change, format_number(regret), format_number(bound)]

    rows = [row(algorithm_of(result), result, result["regret"], result["regret_bound"]) for result in reply["results"]]
    rows.append(row("plain average", average))
    if best is not None:
        rows.append(row(f"best expert ({printable(best['name'])})", best))
    if sequence := reply.get("best_switching"):
        rows.append(row(f"best sequence ({_count_of_switches(sequence)})", cast("Baseline", sequence)))
    header = ["", "RMSE"] if with_rmse else [""]
    scores = format_table([*header, "mean loss", "vs average", "regret", "bound"], rows)
    return scores if best else f"{scores}\nThere is no best expert: none is present in every scored round."


def _describe_horizon(result: Result) -> str:
    """The horizon that an algorithm used, which may be a default that the user never saw."""
    horizon = json.dumps(result["strategy"]["horizon"])
    ended = " It has ended, so there are no final weights." if result["probabilities"] is None else ""
    return wrapped(f"{algorithm_of(result)} has the horizon {horizon}.{ended}")


def _count_of_switches(sequence: BestSwitching) -> str:
    """Text such as "1 switch" or "3 switches"."""
    # A run is a stretch of rounds that follows one expert, so there is a switch between each run and the next.
    switches = len(sequence["runs"]) - 1
    return "1 switch" if switches == 1 else f"{switches:,} switches"


def _describe_best_sequence(reply: ReplayReply, data: TableRounds) -> str:
    """For --switches: where the best sequence of experts changes expert, and each algorithm's regret against it."""
    if (sequence := reply["best_switching"]) is None:
        return "There is no best sequence: with so few switches, none has an expert in every scored round."
    runs = [
        f"{printable(run['name'])} from {data.place(run['round'] - 1)}" for run in sequence["runs"][:_MAX_RUNS_SHOWN]
    ]
    more = ", and more, which --json lists" if len(sequence["runs"]) > _MAX_RUNS_SHOWN else ""
    rows = [
        [algorithm_of(result), format_number(result["switching_regret"]), format_number(result["switching_bound"])]
        for result in reply["results"]
    ]
    listed = wrapped(f"The best sequence is {', '.join(runs)}{more}.")
    return f"{listed}\n{format_table(['Against it', 'regret', 'bound'], rows)}"


def _table_of_final_weights(results: list[Result], experts: list[str]) -> str:
    """A row for each expert, with the weight that each algorithm would give it in the next round."""
    # There are none once a horizon has ended.
    weights = [cast(dict[str, float] | None, result["probabilities"]) for result in results]
    rows = [
        [printable(name), *(f"{by_expert[name]:.4f}" if by_expert else "-" for by_expert in weights)]
        for name in experts
    ]
    return format_table(["Final weights", *map(algorithm_of, results)], rows)


def _table_of_pending(results: list[Result], places: list[str]) -> str:
    """Each algorithm's forecasts for the last rows, which have no outcome. `places` says where each is in the file."""
    rows = [
        [place, *(format_number(result["pending_forecasts"][row]) for result in results)]
        for row, place in enumerate(places)
    ]
    return format_table(["Forecasts with no outcome yet", *map(algorithm_of, results)], rows)


def describe_combination(result: TableResult) -> str:
    """The scores of `combine`, followed by the first few of its forecasts that have no outcome yet."""
    scores = describe_scores(scores_from_json(result.reply["scores"]))
    rows, count = result.upcoming(_MAX_PENDING_SHOWN)
    if not rows:
        return scores
    roles = result.job.read.roles.names
    shown = [name for name in rows[0] if name != "row" and not is_weight_or_offset(name)]
    # A row's keys are named by role, such as "time". The header shows the file's own columns for those.
    header = [short_name(", ".join(roles.get(name, [name]))) for name in shown]
    cells = [[_format_cell(row[name]) for name in shown] for row in rows]
    title = f"The latest forecasts with no outcome yet: {len(rows)} of {count}. --out writes them all."
    return f"{scores}\n\n{title}\n{format_table(header, cells)}"


def _format_cell(value: Any) -> str:
    """A cell of a pending row as text. A series that several columns name comes as a list."""
    if value is None or isinstance(value, float):
        return format_number(value)
    return short_name(", ".join(map(str, value)) if isinstance(value, list) else str(value))

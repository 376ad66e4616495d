"""A replay as a picture: each algorithm's weights over time, and cumulative regret."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from horizonless.arrays import Floats
from horizonless.cli.report import algorithm_of, plain
from horizonless.wire.backtest import Result

# More colours than this cannot be told apart. The other experts share one grey band.
_NAMED_EXPERTS = 9
_COLOURS = [f"C{index}" for index in (0, 1, 2, 3, 4, 5, 6, 8, 9)]
_GREY = "0.8"
# Longer series are averaged down to this many points, or they draw as noise.
_POINTS = 250
_LONGEST_LABEL = 32


def draw(results: list[Result], experts: list[str], path: Path) -> None:
    # A name such as $x_1$ is text, not a formula.
    with matplotlib.rc_context({"text.parse_math": False}):
        figure(results, experts).savefig(path, dpi=120)


def figure(results: list[Result], experts: list[str]) -> Figure:
    picture = Figure(figsize=(10, 2.1 * len(results) + 2.8), layout="constrained")
    *weight_axes, regret_axes = picture.subplots(len(results) + 1, sharex=True)
    rounds = np.arange(1.0, len(results[0]["trace"]["regret"]) + 1)
    span = -(-len(rounds) // _POINTS)
    weights = [_averaged(_weights(result, experts), span) for result in results]

    ranked = np.argsort(-np.sum(weights, axis=(0, 1)), kind="stable")
    named, rest = ranked[:_NAMED_EXPERTS], ranked[_NAMED_EXPERTS:]
    labels = [_label(experts[index]) for index in named] + [f"the other {len(rest)}"] * bool(len(rest))
    edges = np.append(rounds[::span], len(rounds) + 1) - 0.5
    for axes, result, shares in zip(weight_axes, results, weights, strict=True):
        bands = np.column_stack([shares[:, named], shares[:, rest].sum(axis=1)])[:, : len(labels)]
        colours = [*_COLOURS[: len(named)], _GREY]
        handles = axes.stackplot(edges, np.vstack([bands, bands[-1]]).T, colors=colours, step="post", linewidth=0)
        averaging = f", averaged over {span} rounds" if span > 1 else ""
        axes.set(ylim=(0, 1), xlim=edges[[0, -1]], ylabel="weight")
        axes.set_title(f"{algorithm_of(result)}{averaging}", loc="left")
    picture.legend(handles[::-1], labels[::-1], title="Experts", loc="outside right upper", frameon=False)
    _draw_regret(regret_axes, results, rounds)
    return picture


def _draw_regret(axes: Any, results: list[Result], rounds: Floats) -> None:
    # Other colours than the experts', so that the two legends cannot be confused.
    axes.set_prop_cycle(color=["black", "teal", "crimson", "goldenrod"], linestyle=["-", "--", "-.", ":"])
    for result in results:
        axes.plot(rounds, result["trace"]["regret"], label=algorithm_of(result), linewidth=1.3)
    axes.axhline(0, color=_GREY, linewidth=0.8, linestyle="-", zorder=0)
    axes.set(xlabel="round", ylabel="regret")
    axes.set_title("Cumulative regret against the best expert so far (below 0 beats it)", loc="left")
    axes.legend(frameon=False)


def _weights(result: Result, experts: list[str]) -> Floats:
    rows = result["trace"]["probabilities"]
    return np.array([list(row.values()) if isinstance(row, dict) else [0.0] * len(experts) for row in rows])


def _averaged(weights: Floats, span: int) -> Floats:
    sums = np.add.reduceat(weights, np.arange(0, len(weights), span))
    means: Floats = sums / np.maximum(sums.sum(axis=1, keepdims=True), 0.5)
    return means


def _label(name: str) -> str:
    text = plain(name)
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL // 2]}…{text[-_LONGEST_LABEL // 2 :]}"

"""A replay as a picture: each algorithm's weights over time, and cumulative regret."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from horizonless.arrays import Floats
from horizonless.cli.report import algorithm_of
from horizonless.wire.backtest import Result
from horizonless_client import pictures


def figure(results: list[Result], experts: list[str]) -> Figure:
    rounds = np.arange(1.0, len(results[0]["trace"]["regret"]) + 1)
    span = pictures.span_for(len(rounds))
    weights = [pictures.averaged(_weights(result, experts), span) for result in results]
    named, edges = pictures.heaviest(np.sum(weights, axis=(0, 1))), np.append(rounds[::span], len(rounds) + 1) - 0.5
    lettering = pictures.Lettering(experts[index] for index in named)
    with lettering.style():
        picture = Figure(figsize=(10, 2.1 * len(results) + 2.8), layout="constrained")
        *weight_axes, regret_axes = picture.subplots(len(results) + 1, sharex=True)
        for axes, result, shares in zip(weight_axes, results, weights, strict=True):
            legend = pictures.stack(axes, edges, shares, named, experts, lettering)
            averaging = f", averaged over {span} rounds" if span > 1 else ""
            axes.set_title(f"{algorithm_of(result)}{averaging}", loc="left")
        picture.legend(*legend, title="Experts", loc="outside right upper", frameon=False)
        _draw_regret(regret_axes, results, rounds)
    lettering.print_key()
    return picture


def _draw_regret(axes: Any, results: list[Result], rounds: Floats) -> None:
    # Other colours than the experts', so that the two legends cannot be confused.
    axes.set_prop_cycle(color=["black", "teal", "crimson", "goldenrod"], linestyle=["-", "--", "-.", ":"])
    for result in results:
        axes.plot(rounds, result["trace"]["regret"], label=algorithm_of(result), linewidth=1.3)
    axes.axhline(0, color=pictures.GREY, linewidth=0.8, linestyle="-", zorder=0)
    axes.set(xlabel="round", ylabel="regret")
    axes.set_title("Cumulative regret against the best expert so far (below 0 beats it)", loc="left")
    axes.legend(frameon=False)


def _weights(result: Result, experts: list[str]) -> Floats:
    rows = result["trace"]["probabilities"]
    return np.array([list(row.values()) if isinstance(row, dict) else [0.0] * len(experts) for row in rows])

"""A replay as a picture: each algorithm's weights over time, and cumulative regret."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from horizonless.cli.report import algorithm_of
from horizonless.common.arrays import Floats, Ints
from horizonless.learners.replay.backtest import Curves, ReplayReply
from horizonless.learners.replay.best_switching import BestSwitching
from horizonless_client.shared.pictures import elements

# The rounds are cut into at most this many stretches, which is more than a picture has pixels across. Only the lowest
# and the highest regret of each stretch are drawn, so that no spike is lost.
_MAX_STRETCHES = 2000


class PlotData(NamedTuple):
    """One algorithm's weights and regret, reduced to what a picture can show, so that a long replay takes little
    memory.
    """

    # (points, experts): the mean weights over each span of consecutive rounds.
    weights: Floats
    # The rounds at which the regret is drawn, counted from 1, and the regret after each.
    rounds: Ints
    regrets: Floats

    @classmethod
    def of(cls, curves: Curves) -> "PlotData":
        count = len(curves.regrets)
        span = -(-count // _MAX_STRETCHES)
        stretches = np.pad(curves.regrets, (0, -count % span), "edge").reshape(-1, span)
        extremes = np.arange(0, count, span) + np.stack([stretches.argmin(axis=1), stretches.argmax(axis=1)])
        rows = np.unique(np.append(extremes, [0, count - 1]))
        return cls(
            elements.average_weights(curves.weights, elements.rows_per_point(count)), rows + 1, curves.regrets[rows]
        )


def figure(reply: ReplayReply, plots: list[PlotData], experts: list[str]) -> Figure:
    """Draw a panel of weights for each algorithm and for any best sequence, above one panel of cumulative regret."""
    count = reply["rounds"]
    best = reply.get("best_switching")
    names = list(map(algorithm_of, reply["results"]))
    span = elements.rows_per_point(count)
    edges = np.append(np.arange(0, count, span), count) + 0.5
    averaging = f", averaged over {span} rounds" if span > 1 else ""
    panels = [(f"{name}{averaging}", each.weights, 2.1) for name, each in zip(names, plots, strict=True)]
    if best is not None:
        panels.append(("The best sequence in hindsight", _weights_of_sequence(best, experts, edges), 0.6))
    named = elements.heaviest_experts(sum(each.sum(axis=0) for _, each, _ in panels))
    heights = [x for *_, x in panels]
    lettering = elements.Lettering(experts[index] for index in named)
    with lettering.style():
        picture = Figure(figsize=(10, sum(heights) + 2.8), layout="constrained")
        *weight_axes, regret_axes = picture.subplots(len(panels) + 1, sharex=True, height_ratios=[*heights, 2.1])
        for axes, (title, shares, _) in zip(weight_axes, panels, strict=True):
            legend = elements.draw_stacked_weights(axes, edges, shares, named, experts, lettering)
            axes.set_title(title, loc="left")
        if best is not None:
            weight_axes[-1].set(yticks=[], ylabel="")
        picture.legend(*legend, title="Experts", loc="outside right upper", frameon=False)
        _draw_regret(regret_axes, names, plots, "the best expert so far" if best is None else "that sequence")
    lettering.print_key()
    return picture


def _weights_of_sequence(best: BestSwitching, experts: list[str], edges: Floats) -> Floats:
    """(points, experts): the share of the rounds between each two `edges` in which the sequence follows each expert."""
    places = {name: place for place, name in enumerate(experts)}
    bounds = (edges - 0.5).astype(int)
    lengths = np.diff([*(run["round"] - 1 for run in best["runs"]), bounds[-1]])
    chosen = np.repeat([places[run["name"]] for run in best["runs"]], lengths)
    return np.array([np.bincount(some, minlength=len(experts)) / len(some) for some in np.split(chosen, bounds[1:-1])])


def _draw_regret(axes: Any, names: list[str], plots: list[PlotData], comparator: str) -> None:
    """Draw a line of cumulative regret for each algorithm. `comparator` says, for the title, what it is against."""
    # Other colours than the experts', so that the two legends cannot be confused.
    axes.set_prop_cycle(color=["black", "teal", "crimson", "goldenrod"], linestyle=["-", "--", "-.", ":"])
    for name, plot_data in zip(names, plots, strict=True):
        axes.plot(plot_data.rounds, plot_data.regrets, label=name, linewidth=1.3)
    axes.axhline(0, color=elements.GREY, linewidth=0.8, linestyle="-", zorder=0)
    axes.set(xlabel="round", ylabel="regret")
    axes.set_title(f"Cumulative regret against {comparator} (below 0 beats it)", loc="left")
    axes.legend(frameon=False)

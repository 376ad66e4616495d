"""A replay as a picture: each algorithm's weights over time, and cumulative regret."""

import math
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
# In inches: the figure's width; the height of an algorithm's panel or of the regret's; the height of the best
# sequence's panel; and the height that the figure needs beyond its panels of weights.
_WIDTH = 10
_PANEL_HEIGHT = 2.1
_SEQUENCE_HEIGHT = 0.6
_EXTRA_HEIGHT = 2.8


class PlotData(NamedTuple):
    """One algorithm's weights and regret, reduced to what a picture can show, so that they take little memory."""

    # (points, experts): the mean weights over each span of consecutive rounds.
    weights: Floats
    # The rounds at which the regret is drawn, counted from 1, and the regret after each.
    rounds: Ints
    regrets: Floats

    @classmethod
    def of(cls, curves: Curves) -> "PlotData":
        """Average the weights, and keep the regret of the first round, the last, and each stretch's two extremes."""
        count = len(curves.regrets)
        length = math.ceil(count / _MAX_STRETCHES)
        # (stretches, length). The last regret is repeated to fill the last stretch.
        stretches = np.pad(curves.regrets, (0, -count % length), "edge").reshape(-1, length)
        extremes = np.arange(0, count, length) + np.stack([stretches.argmin(axis=1), stretches.argmax(axis=1)])
        rows = np.unique(np.append(extremes, [0, count - 1]))
        weights = elements.average_weights(curves.weights, elements.rows_per_point(count))
        return cls(weights, rows + 1, curves.regrets[rows])


class _Panel(NamedTuple):
    """One stacked chart of weights."""

    title: str
    # (points, experts)
    weights: Floats
    height: float


def figure(reply: ReplayReply, plots: list[PlotData], experts: list[str]) -> Figure:
    """Draw a panel of weights for each algorithm and for any best sequence, above one panel of cumulative regret.

    `Lettering` finds fonts for the experts' names. A name that no font can draw becomes a number, and the key to those
    numbers is printed on standard error.
    """
    count = reply["rounds"]
    best = reply.get("best_switching")
    names = list(map(algorithm_of, reply["results"]))
    span = elements.rows_per_point(count)
    # Round r is drawn from r − 0.5 to r + 0.5.
    edges = np.append(np.arange(0, count, span), count) + 0.5
    averaging = f", averaged over {span} rounds" if span > 1 else ""
    panels = [_Panel(name + averaging, plot.weights, _PANEL_HEIGHT) for name, plot in zip(names, plots, strict=True)]
    if best is not None:
        weights = _weights_of_sequence(best, experts, edges)
        panels.append(_Panel("The best sequence in hindsight", weights, _SEQUENCE_HEIGHT))
    coloured = elements.heaviest_experts(sum(panel.weights.sum(axis=0) for panel in panels))
    heights = [panel.height for panel in panels]
    lettering = elements.Lettering(experts[index] for index in coloured)
    with lettering.style():
        picture = Figure(figsize=(_WIDTH, sum(heights) + _EXTRA_HEIGHT), layout="constrained")
        all_axes = picture.subplots(len(panels) + 1, sharex=True, height_ratios=[*heights, _PANEL_HEIGHT])
        *weight_axes, regret_axes = all_axes
        for axes, panel in zip(weight_axes, panels, strict=True):
            legend = elements.draw_stacked_weights(axes, edges, panel.weights, coloured, experts, lettering)
            axes.set_title(panel.title, loc="left")
        if best is not None:
            weight_axes[-1].set(yticks=[], ylabel="")
        # Every panel has the same colours, so the last one's legend serves for all.
        picture.legend(*legend, title="Experts", loc="outside right upper", frameon=False)
        _draw_regret(regret_axes, names, plots, "the best expert so far" if best is None else "that sequence")
    lettering.print_key()
    return picture


def _weights_of_sequence(best: BestSwitching, experts: list[str], edges: Floats) -> Floats:
    """(points, experts): the share of the rounds between each two `edges` in which the sequence follows each expert."""
    index_of = {name: index for index, name in enumerate(experts)}
    # How many rounds lie before each edge.
    boundaries = (edges - 0.5).astype(int)
    run_starts = [run["round"] - 1 for run in best["runs"]]
    run_lengths = np.diff([*run_starts, boundaries[-1]])
    # (rounds,)
    expert_of_round = np.repeat([index_of[run["name"]] for run in best["runs"]], run_lengths)
    spans = np.split(expert_of_round, boundaries[1:-1])
    return np.array([np.bincount(span, minlength=len(experts)) / len(span) for span in spans])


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

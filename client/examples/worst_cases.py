"""Print and draw each strategy's exact worst case, for losses of 0 or 1.

    python client/examples/worst_cases.py [--out FOLDER]

It needs the `plot` extra and no server, and takes a few minutes.
"""

import argparse
import math
from functools import cache
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

import horizonless

OPTIMUM = "optimum, fixed"
# Each name is an algorithm, and then a horizon if it is not the default. A fixed horizon is the game's true length.
COMPARED = ["anytime", "exp_weights, last_round", "near_minimax, fixed", "exp_weights, fixed", OPTIMUM]
ALSO_DRAWN = {2: ["near_minimax", "exp_weights", "minimax", "fpl", "first_order"], 3: ["exp_weights"]}
# For each number of actions, the longest game.
LONGEST = {2: 1000, 3: 200, 4: 50, 5: 16}
DRAWN_ROUNDS = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 100, 200, 500, 1000]
# first_order has a state for each pair of totals, so its audit grows with the cube of the rounds.
FIRST_ORDER_ROUNDS = 200


@cache
def worst_ratio(name: str, actions: int, rounds: int) -> float:
    """The worst regret after S rounds, over √S."""
    algorithm, _, kind = name.partition(", ")
    horizon: dict[str, Any] = {"type": kind} | ({"rounds": rounds} if kind == "fixed" else {})
    game: dict[str, Any] = {"loss_space": "binary", "max_seconds": math.inf}
    if name == OPTIMUM:
        regret = horizonless.solve(cumulative_losses=[0] * actions, round=1, horizon=horizon, **game)["value"]
    else:
        strategy = {"algorithm": algorithm} | ({"horizon": horizon} if kind else {})
        regret = horizonless.audit(strategy=strategy, actions=actions, rounds=rounds, **game)["worst_regret"]
    return regret / math.sqrt(rounds)


def print_table() -> None:
    print(f"| Actions, rounds | {' | '.join(COMPARED)} |\n{'| --- ' * (len(COMPARED) + 1)}|")
    for actions, rounds in LONGEST.items():
        cells = [f"{worst_ratio(name, actions, rounds):.3f}" for name in COMPARED]
        print(f"| {actions}, {rounds:,} | {' | '.join(cells)} |", flush=True)


def draw(path: Path) -> None:
    figure = Figure(figsize=(11, 5.2), layout="constrained")
    colours = {name: f"C{place}" for place, name in enumerate(COMPARED + ALSO_DRAWN[2])} | {OPTIMUM: "black"}
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (actions, others) in zip(panels, ALSO_DRAWN.items(), strict=True):
        for name in COMPARED + others:
            most = FIRST_ORDER_ROUNDS if name == "first_order" else LONGEST[actions]
            rounds = [length for length in DRAWN_ROUNDS if length <= most]
            axes.plot(
                rounds,
                [worst_ratio(name, actions, length) for length in rounds],
                color=colours[name],
                linestyle="--" if name.endswith("fixed") else "-",
                linewidth=2.5 if name in ("anytime", "near_minimax, fixed") else 1.2,
                label=name.replace("fixed", "S known"),
            )
        axes.set(xscale="log", xlabel="rounds played, S", title=f"{actions} actions")
    panels[0].set_ylabel("worst-case regret / √S")
    figure.suptitle("The exact worst case, for losses of 0 or 1")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path(), help="the folder for the picture")
    folder = parser.parse_args().out
    folder.mkdir(parents=True, exist_ok=True)
    print_table()
    draw(folder / "worst-case.png")

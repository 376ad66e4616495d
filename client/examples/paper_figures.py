"""The paper's Figure 1."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import horizonless
from paper_claims import Claim, equal

Floats = NDArray[np.float64]

DIMENSIONS = 10
ROUNDS = 1000
SEQUENCES = 1000
READ_OFF_THE_FIGURE = {"known horizon": 29, "power law": 35, "gradient descent": 41.5}
DOUBLING_TRICK = 41
# The largest of 1,000 random regrets moves by 2 or 3 from one run to the next.
RERUN_NOISE = 3
# The paper does not say whether its doubling trick keeps the summed losses from one epoch to the next.
RESTARTING = "doubling trick, restarting"
KEEPING = "doubling trick, keeping its sums"


def largest_regrets(seed: int) -> dict[str, Floats]:
    """For each method and round, the largest regret over random sequences of losses in the unit ball."""
    random = np.random.default_rng(seed)
    known = horizonless.Ball.model_validate({"horizon": {"type": "fixed", "rounds": ROUNDS}})
    power_law = horizonless.Ball()
    total, epoch_total, descent = np.zeros((3, SEQUENCES, DIMENSIONS))
    paid: dict[str, Floats] = defaultdict(lambda: np.zeros(SEQUENCES))
    regrets: dict[str, Floats] = defaultdict(lambda: np.zeros(ROUNDS))
    for t in range(1, ROUNDS + 1):
        # The doubling trick begins an epoch in rounds 1, 2, 4, …, and takes its end for that of the game.
        epoch = 1 << (t.bit_length() - 1)
        if t == epoch:
            epoch_total[:] = 0
        points = {
            "known horizon": known.decide(total, np.full(SEQUENCES, float(t))),
            "scale_free": _scale_free_points(total, paid["scale_free"]),
            "power law": power_law.decide(total, np.full(SEQUENCES, float(t))),
            KEEPING: -total / np.sqrt(_norms(total) ** 2 + 2 * epoch - t),
            "gradient descent": descent,
            RESTARTING: -epoch_total / np.sqrt(_norms(epoch_total) ** 2 + 2 * epoch - t),
        }
        directions = random.normal(size=total.shape)
        losses = directions / _norms(directions) * random.random((SEQUENCES, 1)) ** (1 / DIMENSIONS)
        total += losses
        epoch_total += losses
        for name, point in points.items():
            paid[name] += (point * losses).sum(axis=1)
            regrets[name][t - 1] = (paid[name] + _norms(total)[:, 0]).max()
        descent = descent - math.sqrt(2 / t) * losses
        descent /= np.maximum(_norms(descent), 1)
    return {name: regrets[name] for name in points}


def _scale_free_points(total: Floats, own_losses: Floats) -> Floats:
    """What /v1/point gives, for all the games in one call: a mixture of the best point and its opposite."""
    norms = _norms(total)
    chances = horizonless.decide({"algorithm": "scale_free"}, norms * [-1, 1], 1, own_loss=own_losses)
    return (chances[:, 1:] - chances[:, :1]) * total / np.where(norms > 0, norms, 1)


def figure_1_claims(regrets: dict[str, Floats]) -> Iterator[Claim]:
    final = {name: float(curve[-1]) for name, curve in regrets.items()}
    for name, read_off in READ_OFF_THE_FIGURE.items():
        yield equal("Figure 1", f"{name}, round 1,000 (± {RERUN_NOISE})", read_off, final[name], RERUN_NOISE)
    readings = f"{final[KEEPING]:.1f} to {final[RESTARTING]:.1f}"
    is_between = final[KEEPING] < DOUBLING_TRICK < final[RESTARTING]
    yield Claim("Figure 1", "doubling trick, between its two readings", str(DOUBLING_TRICK), readings, is_between)
    best_baseline = min(final[RESTARTING], final["gradient descent"])
    in_order = final["known horizon"] < final["power law"] < best_baseline
    yield Claim("Figure 1", "known horizon < power law < both baselines", "true", str(in_order).lower(), in_order)
    # The two curves run close together, so a rerun moves their crossing far.
    last_lead = int(np.flatnonzero(regrets["power law"] < regrets["known horizon"]).max()) + 1
    yield equal("Figure 1", "power law leads the known horizon until (± 150)", 450, last_lead, 150)


def draw_figure_1(regrets: dict[str, Floats], path: Path) -> None:
    figure = Figure(figsize=(8, 4.8), layout="constrained")
    axes = figure.subplots()
    for name, curve in reversed(regrets.items()):
        axes.plot(np.arange(1, ROUNDS + 1), curve, label=name)
    axes.set(xlabel="round", ylabel=f"largest regret over {SEQUENCES:,} sequences", xlim=(0, ROUNDS), ylim=(0, None))
    axes.set_title(f"Linear losses in the unit ball, {DIMENSIONS} dimensions")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def _norms(vectors: Floats) -> Floats:
    return np.linalg.norm(vectors, axis=1, keepdims=True)

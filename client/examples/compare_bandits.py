"""Seeded games of both bandits, on means that stay put and on means that shift. It needs no server.

python client/examples/compare_bandits.py
"""

from typing import Any, cast

import numpy as np

import horizonless

PULLS, GAMES, WINDOW = 6000, 20, 1000
# Each arm's mean in the first third of the game, and in the rest.
WORLDS = {
    "Means stay put": ([0.5, 0.4, 0.2], [0.5, 0.4, 0.2]),
    "The worst becomes the best": ([0.5, 0.4, 0.2], [0.5, 0.4, 0.9]),
}
# Thompson's integral takes a millisecond, so it is refreshed less often.
REFRESH_EVERY = {"thompson": 10, "tsallis_inf": 1}


def play(algorithm: str, world: str, pulls: int, window: int, seed: int) -> tuple[float, float | None]:
    """Expected regret against the best single arm, and the bound that the service gives at the end."""
    random, means = (
        np.random.default_rng(seed),
        np.array(WORLDS[world]).repeat([pulls // 3, pulls - pulls // 3], axis=0),
    )
    # For each arm: its pulls, reward and weighted loss up to each pull.
    sums, earned = np.zeros((pulls + 1, 3, 3)), 0.0

    def ask(pull: int) -> dict[str, Any]:
        recent = (sums[pull] - sums[max(pull - window, 0)]).tolist()
        arms = [dict(zip(("pulls", "reward", "weighted_loss"), arm, strict=True)) for arm in recent]
        return cast(dict[str, Any], horizonless.bandit(strategy={"algorithm": algorithm}, arms=arms))

    for pull, mean in enumerate(means):
        if pull % REFRESH_EVERY[algorithm] == 0:
            chances = np.array(ask(pull)["probabilities"])
        arm = random.choice(3, p=chances)
        reward = float(random.random() < mean[arm])
        sums[pull + 1] = sums[pull]
        sums[pull + 1, arm] += 1, reward, (1 - reward) / chances[arm]
        earned += chances @ mean
    return float(means.sum(axis=0).max() - earned), ask(pulls)["regret_bound"]


def main() -> None:
    print(f"| Mean regret after {PULLS:,} pulls | {' | '.join(WORLDS)} | Bound |\n| --- | --- | --- | --- |")
    for window in (PULLS, WINDOW):
        for algorithm in REFRESH_EVERY:
            games = [[play(algorithm, world, PULLS, window, seed) for seed in range(GAMES)] for world in WORLDS]
            regrets = " | ".join(f"{np.mean([regret for regret, _ in each]):.0f}" for each in games)
            bound = games[0][0][1] if window == PULLS else None
            name = f"`{algorithm}`" + f", on the last {window:,} pulls" * (window < PULLS)
            print(f"| {name} | {regrets} | {'none' if bound is None else f'{bound:.0f}'} |", flush=True)


if __name__ == "__main__":
    main()

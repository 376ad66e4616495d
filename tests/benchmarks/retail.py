"""For `make libraries`: the docs' recipes for totals and for one's own quantile models, on real sales."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from hierarchicalforecast.utils import aggregate
from sklearn.ensemble import HistGradientBoostingRegressor

import horizonless
from tests.benchmarks.events import SEER
from tests.benchmarks.own_quantiles import gain, with_quantile_models
from tests.pages import blocks

TIERS = {"The total": ["chain"], "Stores": ["chain", "store"], "Items": ["chain", "store", "item"]}
ITEMS_A_STORE, KEYS = 11, ["unique_id", "ds", "cutoff"]


def later(rows):
    cutoffs = sorted(rows.cutoff.unique())
    return rows[rows.cutoff >= cutoffs[len(cutoffs) // 4]]


def totals(table, models):
    """A total's forecasts are the sums of each model's own."""
    exec(blocks("docs/guides/libraries.md", "python")[2], recipe := {})
    store = (table.unique_id.factorize(sort=True)[0] // ITEMS_A_STORE).astype(str)
    items = table.rename(columns={"unique_id": "item"}).assign(chain="all", store=store)
    _, summing, tags = aggregate(items.drop_duplicates(["item", "ds"])[[*TIERS["Items"], "ds", "y"]], [*TIERS.values()])
    sums = [items.groupby([*tier, "cutoff", "ds"], as_index=False)[["y", *models]].sum() for tier in TIERS.values()]
    named = [
        x.assign(unique_id=x[tier].agg("/".join, axis=1)).drop(columns=tier)
        for x, tier in zip(sums, TIERS.values(), strict=True)
    ]
    before = later(horizonless.combine(pd.concat(named, ignore_index=True), intervals=[80]).frame)
    after = pd.concat(recipe["reconciled"](rows, summing, tags) for _, rows in before.groupby("cutoff"))

    def figures(rows, depth):
        own, total = (rows[rows.unique_id.str.count("/") == each] for each in (depth, 0))
        gap = own.groupby(["cutoff", "ds"]).combined.sum() / total.set_index(["cutoff", "ds"]).combined - 1
        errors = np.sqrt(((own.combined - own.y) ** 2).groupby(own.unique_id).mean())
        return abs(gap).mean(), errors, own.y.between(own["combined-lo-80"], own["combined-hi-80"]).mean()

    print(
        "| Tier | Its sum misses the total by | RMSE after / before | In the 80% interval |\n| --- | --- | --- | --- |"
    )
    for depth, name in enumerate(TIERS):
        (gap, errors, held), (new_gap, new_errors, new_held) = figures(before, depth), figures(after, depth)
        print(
            f"| {name} | {gap:.1%} → {new_gap:.1%} | {(new_errors / errors).mean():.3f} | {held:.3f} → {new_held:.3f} |"
        )
    assert after.combined.min() >= 0


def regressed(known, rows, models, level):
    """Boosted quantile regression of the sales over the seer's forecast, on the other models' over it."""

    def logs(some):
        return np.log1p(some[[*models, "y"]].clip(lower=0)).sub(np.log1p(some[SEER].clip(lower=0)), axis=0)

    model = HistGradientBoostingRegressor(loss="quantile", quantile=level, max_depth=3, random_state=0)
    model.fit(logs(known)[models], logs(known).y)
    return np.expm1(model.predict(logs(rows)[models]) + np.log1p(rows[SEER].clip(lower=0)))


def boosted_quantiles(table, models):
    pooled, by_series = gain(
        with_quantile_models(table, Boosted=lambda known, rows, x: regressed(known, rows, models, x))
    )
    print(f"\nWith a boosted model too, own quantiles give {pooled:.3f} pooled, and {by_series:.3f} by series.")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    if not (path := Path(sys.argv[1], "events", "orange_juice.csv.gz")).exists():
        sys.exit(f"There is no {path}. Name the folder of real forecasts with DATA=.")
    sales = pd.read_csv(path, parse_dates=["ds", "cutoff"])
    for measure in (totals, boosted_quantiles):
        measure(sales, sales.columns.drop([*KEYS, "y"]).tolist())

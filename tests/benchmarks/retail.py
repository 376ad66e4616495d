"""For `make libraries`: the docs' recipes for totals and for one's own quantile models, on real sales."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from hierarchicalforecast.utils import aggregate
from sklearn.ensemble import HistGradientBoostingRegressor

import horizonless
from tests.benchmarks.events import EVENT, SEER
from tests.pages import blocks

TIERS = {"The total": ["chain"], "Stores": ["chain", "store"], "Items": ["chain", "store", "item"]}
ITEMS_A_STORE, LEVELS, KEYS = 11, [0.05, 0.1, 0.5, 0.9, 0.95], ["unique_id", "ds", "cutoff"]


def later(rows):
    cutoffs = sorted(rows.cutoff.unique())
    return rows[rows.cutoff >= cutoffs[len(cutoffs) // 4]]


def totals(table, models):
    """A total's forecasts are the sums of each model's own."""
    exec(blocks("docs/libraries.md", "python")[1], recipe := {})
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


def own_quantiles(table, models):
    """Each point model is multiplied by a quantile of its past ratios of sales to forecast; and one is regressed."""
    own = pd.concat(
        rows[[*KEYS, "y"]].assign(
            level=level,
            Boosted=regressed(known, rows, models, level),
            **rows[models] * known[models].rdiv(known.y, axis=0).quantile(level),
        )
        for cutoff, rows in table.groupby("cutoff")
        if len(known := table[table.ds <= cutoff])
        for level in LEVELS
    )
    points = horizonless.combine(table, quantiles=LEVELS).frame
    points["is_event"] = points[SEER] > EVENT * points[models].median(axis=1)
    learned = pd.concat(points[[*KEYS, "is_event"]].assign(level=x, Learned=points[f"combined-q-{x}"]) for x in LEVELS)
    rows = own.merge(learned)
    blends = {"alone": [*models, "Boosted"], "with": [*models, "Boosted", "Learned"]}
    rows = later(
        rows.assign(**{name: horizonless.combine(rows, experts=x).frame.combined for name, x in blends.items()})
    )

    def loss(rows, name):
        errors = rows.y - rows[name]
        return np.maximum(rows.level * errors, (rows.level - 1) * errors).mean()

    print("\n| Quantiles | Pinball loss / that of `quantiles=` | On event rows |\n| --- | --- | --- |")
    for name, label in {
        "Boosted": "The boosted model",
        "alone": "Own models blended",
        "with": "Blended with `quantiles=` too",
    }.items():
        ratios = (f"{loss(some, name) / loss(some, 'Learned'):.3f}" for some in (rows, rows[rows.is_event]))
        print(f"| {label} | {' | '.join(ratios)} |")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    if not (path := Path(sys.argv[1], "events", "orange_juice.csv.gz")).exists():
        sys.exit(f"There is no {path}. Name the folder of real forecasts with DATA=.")
    sales = pd.read_csv(path, parse_dates=["ds", "cutoff"])
    for measure in (totals, own_quantiles):
        measure(sales, sales.columns.drop([*KEYS, "y"]).tolist())

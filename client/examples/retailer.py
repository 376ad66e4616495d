"""Makes up what a retailer has in two weeks running, for docs/guides/combining.md.

    python client/examples/retailer.py FOLDER

Three stores sell four products, and a fifth from the second week. Only the model Promo knows of the promotions.
"""

import argparse
import csv
import math
import random
from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from pathlib import Path
from statistics import NormalDist, mean

Row = dict[str, object]

STORES = ("north", "south", "west")
PRODUCTS = ("apple", "lemon", "mango", "orange")
NEW_PRODUCT = "guava"
FIRST_DAY = date(2024, 1, 7)
WARM_UP = 8
TODAY = 68
LEADS = 4


class Item:
    def __init__(self, store: str, product: str) -> None:
        self.name = f"{store}/{product}"
        noise = random.Random(f"{store}/{product}")
        level = noise.uniform(40, 400)
        self.sales = []
        self.expected = []
        for _ in range(TODAY + 2 + LEADS):
            level *= noise.lognormvariate(0, 0.04)
            lift = noise.uniform(2, 5) if noise.random() < 0.12 else 1
            self.sales.append(round(level * lift * noise.lognormvariate(0, 0.12 if lift == 1 else 0.3)))
            self.expected.append(level * lift * noise.lognormvariate(0, 0.2))

    def models(self, cutoff: int, week: int) -> Row:
        known = self.sales[: cutoff + 1]
        return {
            "Naive": known[-1],
            "Average": round(mean(known[-WARM_UP:]), 1),
            "Promo": round(self.expected[week], 1),
        }

    def candidate(self, cutoff: int, week: int) -> Row:
        return {"Median": sorted(self.sales[cutoff - 4 : cutoff + 1])[2]}

    def quantiles(self, cutoff: int, week: int) -> Row:
        """Promo knows that a promotion is less certain than a plain week."""
        recent = sorted(self.sales[cutoff + 1 - WARM_UP : cutoff + 1])
        deviation = 0.4 if self.expected[week] > 1.6 * recent[WARM_UP // 2] else 0.22
        factor = math.exp(deviation * NormalDist().inv_cdf(0.95))
        return {"Promo-q95": round(self.expected[week] * factor, 1), "Average-q95": recent[-1]}


def day(week: int) -> date:
    return FIRST_DAY + timedelta(weeks=week)


def forecasts(items: list[Item], cutoffs: Iterable[int], make: Callable[[Item, int, int], Row]) -> Iterator[Row]:
    for cutoff in cutoffs:
        for item in items:
            for week in range(cutoff + 1, cutoff + 1 + LEADS):
                yield {"unique_id": item.name, "ds": day(week), "cutoff": day(cutoff), **make(item, cutoff, week)}


def sales(items: list[Item], weeks: Iterable[int]) -> Iterator[Row]:
    return ({"unique_id": item.name, "ds": day(week), "y": item.sales[week]} for week in weeks for item in items)


def files() -> dict[str, list[Row]]:
    items = [Item(store, product) for store in STORES for product in PRODUCTS]
    new = [Item(store, NEW_PRODUCT) for store in STORES]
    so_far = range(WARM_UP, TODAY + 2)
    # Only Promo can forecast a product that has never been sold.
    launch = forecasts(new, [TODAY + 1], lambda item, cutoff, week: {"Promo": item.models(cutoff, week)["Promo"]})
    return {
        "backtest": list(forecasts(items, range(WARM_UP, TODAY), Item.models)),
        "sales": list(sales(items, range(TODAY + 1))),
        "forecasts_1": list(forecasts(items, [TODAY], Item.models)),
        "sales_2": list(sales(items, [TODAY + 1])),
        "forecasts_2": [*forecasts(items, [TODAY + 1], Item.models), *launch],
        "candidate": list(forecasts(items, so_far, Item.candidate)),
        "quantiles": list(forecasts(items, so_far, Item.quantiles)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in files().items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    main()

"""Makes up a demand planner's two files, laid out as statsforecast writes them.

    python client/examples/demand_table.py FOLDER

FOLDER/cv.csv holds 30 weekly backtests of three models on 12 shops, and FOLDER/next_week.csv their next forecasts.
"""

import argparse
import csv
import random
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from statistics import mean

SHOPS = 12
WEEKS = 30
WARM_UP = 56
FIRST_DAY = date(2025, 1, 6)
WEEKDAYS = [0.85, 0.85, 0.9, 1.0, 1.2, 1.4, 0.8]


def sales_of(shop: int) -> list[float]:
    """A drifting level, a weekly pattern, and noise."""
    noise = random.Random(shop)
    level = 40 * 1.4**shop
    sales = []
    for day in range(WARM_UP + 7 * WEEKS):
        level *= noise.gauss(1, 0.015)
        sales.append(round(level * WEEKDAYS[day % 7] * noise.gauss(1, 0.08), 1))
    return sales


def forecasts(known: list[float], lead: int) -> dict[str, float]:
    """`known` ends on a Sunday, and lead 1 is the Monday after."""
    same_weekday = known[lead - 1 - WARM_UP :: 7]
    growth = sum(known[-3:]) / mean(sum(known[end - 3 : end]) for end in range(len(known), len(known) - WARM_UP, -7))
    models = {"LastWeek": same_weekday[-1], "TwoMonths": mean(same_weekday), "Momentum": mean(same_weekday) * growth}
    return {name: round(value, 1) for name, value in models.items()}


def rows(weeks: range) -> Iterator[dict[str, object]]:
    for shop in range(SHOPS):
        sales = sales_of(shop)
        for known in (WARM_UP + 7 * week for week in weeks):
            cutoff = FIRST_DAY + timedelta(known - 1)
            for lead in range(1, 8):
                past = {"cutoff": cutoff, "y": sales[known + lead - 1]} if known < len(sales) else {}
                keys = {"unique_id": f"shop_{shop}", "ds": cutoff + timedelta(lead)}
                yield {**keys, **past, **forecasts(sales[:known], lead)}


def write(path: Path, table: list[dict[str, object]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(table[0]))
        writer.writeheader()
        writer.writerows(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    write(folder / "cv.csv", list(rows(range(WEEKS))))
    write(folder / "next_week.csv", list(rows(range(WEEKS, WEEKS + 1))))


if __name__ == "__main__":
    main()

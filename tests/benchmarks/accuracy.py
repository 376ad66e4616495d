"""`make accuracy DATA=FOLDER`: the files of benchmark.csv, events/ and quantiles/ in FOLDER, timed as in real life."""

import argparse
import math
import statistics
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import horizonless
from horizonless_client import HorizonlessWarning
from tests.benchmarks import bands, broken_feeds, events, own_quantiles

ALGORITHMS = ["auto", "ml_poly", "adahedge"]
OFFICIAL = "OFFICIAL_ENSEMBLE"


def row(*cells):
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def verdict(name, ratios, most_in_the_mean, most_on_a_file=math.inf):
    mean, target = statistics.geometric_mean(ratios), f" (target {most_on_a_file})" * (most_on_a_file < math.inf)
    print(f"\n{name}: {mean:.3f} in the geometric mean (target {most_in_the_mean}), ", end="")
    print(f"and at most {max(ratios):.3f}{target}.")
    return mean <= most_in_the_mean and max(ratios) <= most_on_a_file


def name_of(file):
    return Path(file.file).name.split(".")[0]


def is_table(file):
    return file.file.startswith("tables/")


def learners(folder, files):
    header("File", "Blocks of", "Delay", *ALGORITHMS, "opera", "auto / opera")
    ratios = []
    for file in files:
        forecasts, outcomes, timing = stream(folder, file)
        strategies = [{"algorithm": name} for name in ALGORITHMS]
        reply = horizonless.replay(strategies=strategies, forecasts=forecasts, outcomes=outcomes, **timing)
        average = reply["baselines"]["average"]["mean_loss"]
        scores = [math.sqrt(result["mean_loss"] / average) for result in reply["results"]]
        ratios.append(scores[0] / file.rival)
        row(name_of(file), file.update_every, file.delay, *scores, file.rival, ratios[-1])
    return verdict("auto / opera", ratios, 1.005, 1.03)


def combined(folder, file, **keywords):
    """The result, whose frame has Nixtla's columns even for a file of one series."""
    table = pd.read_csv(folder / file.file)
    if is_table(file):
        return horizonless.combine(table, **keywords)
    table = table.select_dtypes("number").rename(columns={"outcome": "y"})
    timing = {"update_every": file.update_every, "delay": file.delay}
    result = horizonless.combine(table, experts=table.columns.drop("y"), **timing, **keywords)
    known = np.maximum(table.index - file.delay, 0) // file.update_every * file.update_every
    lead = (table.index - file.delay) % file.update_every
    return replace(result, frame=result.frame.copy().assign(unique_id=0, ds=table.index, cutoff=known - 1, lead=lead))


def points(folder, files, rival, *targets):
    header("File", "combine", "Median", rival, f"combine / {rival}")
    ratios = []
    for file in files:
        result = combined(folder, file)
        frame = result.frame.assign(median=result.frame[result.experts].median(axis=1))
        scores = events.rmse_ratios(frame, ["combined", "median"], result.experts)
        ratios.append(scores.combined / file.rival)
        row(name_of(file), *scores, file.rival, ratios[-1])
    return verdict(f"combine / {rival}", ratios, *targets)


def hubs(folder, files):
    header("File", "Models", "combine", "Plain average", "Median")
    ratios = []
    for file in files:
        long, keys = pd.read_csv(folder / file.file), ["series", "cutoff", "time", "level"]
        columns = {name: name for name in (*keys, "model", "value", "outcome")}
        result = horizonless.combine(long[long.model != OFFICIAL], **columns)
        wide = long.pivot(index=keys, columns="model", values="value")
        official, frame = wide.pop(OFFICIAL), result.frame.set_index(keys)
        frame = frame.assign(average=wide.mean(axis=1), median=wide.median(axis=1), official=official)
        frame = frame.dropna(subset=["outcome", "combined", "official"]).reset_index()
        losses = frame[["combined", "average", "median", "official"]].apply(
            lambda forecasts, frame=frame: bands.pinball(forecasts, frame.outcome, frame.level)
        )
        scores = bands.mean_ratios(losses, "official", frame.series)
        ratios.append(scores["combined"] / file.rival)
        row(name_of(file), len(result.experts), *scores)
    return verdict("combine / the hub's ensemble", ratios, 0.99, 1.04)


def intervals(folder, files):
    header("File", "Pinball loss / bands'", "In the 80% interval", "In the 95% interval")
    found = []
    for file in files:
        found.append(bands.judged(combined(folder, file, intervals=bands.WIDTHS).frame))
        row(name_of(file), *found[-1])
    ratios, *covered = np.transpose(found)
    held = verdict("combine / symmetric bands", ratios, 0.91)
    for width, shares, most in zip(bands.WIDTHS, covered, (0.03, 0.02), strict=True):
        off = abs(shares - width / 100).mean()
        print(f"Coverage of the {width}% interval is off by {off:.3f} on average (target {most}).")
        held &= off <= most
    return held


def eventful(folder, paths):
    header("File", "RMSE / the best model's", "Pinball loss / bands'", "Event rows under the 97.5% quantile")
    found = [events.on_events(pd.read_csv(path)) for path in paths]
    for path, figures in zip(paths, found, strict=True):
        row(path.name.split(".")[0], *figures)
    errors, ratios, covered = np.transpose(found)
    held = verdict("combine / the best model", errors, 1.0, 1.0) & verdict("combine / symmetric bands", ratios, 0.945)
    print(f"The quantile covers {covered.mean():.3f} of event rows on average (target 0.94).")
    return held and covered.mean() >= 0.94


def failures(folder, paths):
    header("File", "As it is", "Without the best model", "New series", "Warned, as it is", "Warned, without it")
    found = [events.week_by_week(pd.read_csv(path)) for path in paths]
    for path, figures in zip(paths, found, strict=True):
        row(path.name.split(".")[0], *figures)
    covered, warned = np.mean(found, axis=0)[:3], np.sum(found, axis=0)[3:]
    print(f"\nThe 90% interval covers {', '.join(f'{x:.3f}' for x in covered)} on average (target 0.85 to 0.95).")
    print(f"changed_input came in {warned[0]:.0f} and {warned[1]:.0f} of {len(paths) * events.LAST_CUTOFFS} weeks.")
    return bool((abs(covered - 0.9) <= 0.05).all())


def broken_in_tables(folder, paths):
    header("File", *broken_feeds.FAULTS, "Clean")
    found = []
    for path in paths:
        found.append([*broken_feeds.in_a_table(table := pd.read_csv(path)), broken_feeds.clean_cost(table)])
        row(path.name.split(".")[0], *found[-1])
    *faults, clean = np.transpose(found)
    return survived("combine", faults) & verdict("Clean tables / nothing set aside", clean, 1.01, 1.01)


def broken_live(folder, files):
    header("File", *broken_feeds.FAULTS)
    found = []
    for file in files:
        forecasts, outcomes, timing = stream(folder, file)
        found.append(broken_feeds.in_a_stream(forecasts, outcomes, **timing))
        row(name_of(file), *found[-1])
    return survived("auto", np.transpose(found))


def broken_everywhere(folder, paths):
    header("File", "Leads", "Broken", *broken_feeds.FACTORS, "Named rightly")
    ratios = []
    named_rightly = 0
    doubled = []
    for path in paths:
        whole = pd.read_csv(path)
        for leads, table in (("All", whole), ("The first", broken_feeds.first_lead(whole))):
            ranked = broken_feeds.by_weight(table)
            for which, models in (("The best", ranked[:1]), ("Most", broken_feeds.majority(ranked))):
                found = [broken_feeds.in_every_series(table, models, x) for x in broken_feeds.FACTORS.values()]
                ratios.append([ratio for ratio, _ in found])
                right = sum(named == set(models) for _, named in found)
                named_rightly += right
                row(path.name.split(".")[0], leads, which, *ratios[-1], f"{right} of {len(found)}")
            doubled.append(ranked[0] in broken_feeds.in_every_series(table, ranked[:1], 2)[1])
    pairs = zip(broken_feeds.FACTORS, np.transpose(ratios), strict=True)
    held = [verdict(f"{fault} in every series / the cells left empty", column, 1.25, 3) for fault, column in pairs]
    print(f"\nchanged_input named the broken models, and no others, in {named_rightly} of {np.size(ratios)} cases.")
    print(f"It named a doubled best model in {sum(doubled)} of {len(doubled)} (target three in four).")
    return all(held) and named_rightly == np.size(ratios) and np.mean(doubled) >= 0.75


def most_forecasters_at_zero(folder, files):
    header("File", "auto / the cells left empty", "Trials with a warning")
    found = []
    for file in files:
        forecasts, outcomes, timing = stream(folder, file)
        found.append(broken_feeds.most_at_zero(forecasts, outcomes, **timing))
        row(name_of(file), *found[-1])
    ratios, warned = np.transpose(found)
    held = verdict("Most forecasters at 0, auto / the cells left empty", ratios, 1.5, 1.5)
    print(f"The first day's reply warned in {warned.sum():.0f} of {len(files) * broken_feeds.TRIALS} trials.")
    return held and warned.min() > 0


def false_alarms(folder, paths):
    header("File", "Weeks with changed_input", "With that or wild_value")
    found = [broken_feeds.clean_weeks(pd.read_csv(path)) for path in paths]
    for path, counts in zip(paths, found, strict=True):
        row(path.name.split(".")[0], *counts)
    changed, either = np.sum(found, axis=0)
    weeks = len(paths) * broken_feeds.CLEAN_WEEKS
    print(f"\nOf {weeks} clean weeks, {changed} have changed_input (target 5%), and {either} have either (target 10%).")
    return changed <= 0.05 * weeks and either <= 0.1 * weeks


def unattended(folder, paths):
    header("File", *(f"Week {week}" for week in range(1, 13)))
    found = [broken_feeds.twelve_weeks(pd.read_csv(path)) for path in paths]
    for path, shares in zip(paths, found, strict=True):
        row(path.name.split(".")[0], *shares)
    print(f"\nAn order is at most {np.max(found):.3f} from the one with the broken cells empty (target 0.05).")
    return np.max(found) <= 0.05


def stream(folder, file):
    table = pd.read_csv(folder / file.file).select_dtypes("number")
    timing = {"update_every": file.update_every, "delay": file.delay}
    return table.drop(columns="outcome").to_numpy(), table.outcome.to_numpy(), timing


def survived(name, ratios_by_fault):
    pairs = zip(broken_feeds.FAULTS, ratios_by_fault, strict=True)
    held = [verdict(f"{fault}, {name} / the cells left empty", ratios, 1.25, 3) for fault, ratios in pairs]
    return all(held)


def quantile_columns(folder, paths):
    header("File", "Pinball loss / the learned quantiles', pooled", "In the geometric mean over series")
    found = []
    for path in paths:
        table = pd.read_csv(path)
        found.append(own_quantiles.gain(own_quantiles.with_quantile_models(table) if "events" in path.parts else table))
        row(path.name.split(".")[0], *found[-1])
    return verdict("With own quantiles / without", np.transpose(found)[0], 0.97, 0.97)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if not (folder / "benchmark.csv").is_file():
        sys.exit(f"There is no benchmark.csv in {folder}. It lists file, update_every, delay and rival.")
    warnings.simplefilter("ignore", HorizonlessWarning)
    files = list(pd.read_csv(folder / "benchmark.csv").itertuples())
    tables, hub_files = list(filter(is_table, files)), [file for file in files if file.file.startswith("hubs/")]
    single = [file for file in files if file not in tables + hub_files]
    event_files = sorted(folder.glob("events/*.csv*"))
    panels = [folder / file.file for file in tables] + event_files
    parts = [
        (learners, single),
        (points, single, "opera", 0.97, 1.03),
        (points, tables, "ml_poly", 0.94, 1.0),
        (hubs, hub_files),
        (intervals, single + tables),
        (eventful, event_files),
        (failures, panels),
        (broken_in_tables, panels),
        (broken_everywhere, panels),
        (false_alarms, panels),
        (unattended, [path for path in panels if path.name.startswith(("orange_juice.", "retail."))]),
        (broken_live, single),
        (most_forecasters_at_zero, single),
        (quantile_columns, [*folder.glob("quantiles/*.csv*"), *folder.glob("events/orange_juice.csv*")]),
    ]
    held = [measure(folder, some, *more) for measure, some, *more in parts if some]
    return all(held)


if __name__ == "__main__":
    sys.exit(not main())

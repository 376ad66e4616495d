"""Interleaved measurements, and rows of ratios."""

import statistics
import sys
import time
import tracemalloc


def interleaved(measures, repeats):
    """Each measure's results over `repeats` turns, after one turn to warm up."""
    turns = [{name: measure() for name, measure in measures.items()} for _ in range(repeats + 1)]
    return {name: [turn[name] for turn in turns[1:]] for name in measures}


def seconds(work, at_least=0.15):
    """The mean time of `work`, over as many calls as fill `at_least` seconds."""
    calls, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < at_least or not calls:
        work()
        calls += 1
    return elapsed / calls


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


class Table:
    """Prints Markdown rows as they are measured, and remembers whether every target held."""

    def __init__(self):
        self.held = True
        print("| Measure | Medians | Ratio (range) | Target |\n| --- | --- | --- | --- |")

    def ratio(self, name, ours, theirs, unit, at_least=None, at_most=None):
        ratio, medians, spread = _compared(ours, theirs, unit)
        if at_least is not None:
            target, held = f"≥ {at_least}", ratio >= at_least
        else:
            target, held = ("report", True) if at_most is None else (f"≤ {at_most}", ratio <= at_most)
        self.row(name, medians, f"{ratio:.3g}{spread}", target, held)

    def ratios(self, name, pairs, unit, at_most):
        """One row for a ratio of each algorithm. Their own figures go to standard error."""
        found = {algorithm: _compared(*pair, unit) for algorithm, pair in pairs.items()}
        for algorithm, (ratio, medians, spread) in found.items():
            print(f"{name}, {algorithm}: {medians}, {ratio:.3g}{spread}", file=sys.stderr)
        low, high = (end(ratio for ratio, _, _ in found.values()) for end in (min, max))
        name = f"{name}, for each of {len(found)} algorithms"
        self.row(name, "", f"{low:.3g} to {high:.3g}", f"≤ {at_most}", high <= at_most)

    def row(self, name, medians, ratio, target, held):
        self.held &= held
        print(f"| {name} | {medians} | {ratio} | {target}{'' if held else ' **missed**'} |", flush=True)


def _compared(ours, theirs, unit):
    """The median ratio; and as text, each side's median and the range of the ratios."""
    scale = {"ms": 1e3, "µs": 1e6, "MB": 1e-6}.get(unit, 1)
    ratios = [mine / other for mine, other in zip(ours, theirs, strict=True)]
    medians = " against ".join(figure(statistics.median(values) * scale) for values in (ours, theirs))
    spread = f" ({min(ratios):.3g}–{max(ratios):.3g})" if len(ratios) > 1 else ""
    return statistics.median(ratios), f"{medians} {unit}", spread

"""The rule for a feed that breaks across a table, in plain Python and from its definition, for one group."""

import math
from collections import Counter, defaultdict
from statistics import fmean, median
from types import SimpleNamespace

from tests.learners.slow_feeds import Verdict, exceeds, side_of


def level_of(ratios, rows):
    """The median of the ratios that some of those rows give, and the number of series that so many rows make."""
    kept = [ratio for ratio in ratios if ratio] or ratios
    count = len(kept) * len({row.series for row in rows}) // len(rows)
    return (median(kept), count) if count >= 3 else (None, 0)


def fault_of(level, seen, factor):
    side = side_of(level, min(seen), max(seen), factor)
    return "zeros" if side == "low" and level == 0 else side


class SlowLevels:
    """A row has a `series`, a `time`, an `outcome` and `forecasts` by name. It gets `widespread` verdicts by name."""

    def __init__(self):
        self.outcomes = defaultdict(dict)
        # The levels at which each expert has been believed or right: for a cutoff, and for one time.
        self.cutoff_levels = defaultdict(lambda: [1.0])
        self.time_levels = defaultdict(lambda: [1.0])
        self.cutoff_counts = Counter()
        self.had_a_fault = set()
        self.announced = {}
        self.cutoffs = []

    def learn(self, row):
        self.outcomes[row.series].setdefault(row.time, row.outcome)

    def judge(self, rows, known_times):
        """The rows of one cutoff."""
        self.widen_where_right(known_times)
        blocks = [self.block([row for row in rows if row.time == time]) for time in sorted({row.time for row in rows})]
        names = {name for block in blocks for name in block.levels}
        levels = {name: median(block.levels[name] for block in blocks if name in block.levels) for name in names}
        # The latest outcomes are those of the series at the cutoff's first time that has enough of them.
        latest = next((block.latest for block in blocks if len({row.series for row in block.rows}) >= 3), [])
        for block in blocks:
            block.latest = latest
        self.cutoffs.append((blocks, levels))
        for row in rows:
            row.widespread = {}
        for name in names:
            verdict = self.on_cutoff(name, blocks, levels)
            for block in blocks:
                if (found := verdict or self.on_time(name, block)) and len({row.series for row in block.rows}) >= 3:
                    for row in block.rows:
                        row.widespread[name] = found
            if verdict:
                self.had_a_fault.add(name)
            else:
                self.had_a_fault.discard(name)
                self.cutoff_levels[name].append(levels[name])
            self.cutoff_counts[name] += 1

    def block(self, rows):
        recent = {row.series: [*self.outcomes[row.series].values()][-8:] for row in rows}
        usable = {series: own for series, own in recent.items() if len(own) >= 3 and (min(own) < 0) != (max(own) > 0)}

        def level(value_of):
            values = [(row.series, value_of(row)) for row in rows if row.series in usable]
            return level_of([value / fmean(usable[series]) for series, value in values if value is not None], rows)

        names = {name for row in rows for name in row.forecasts}
        found = {name: level(lambda row, name=name: row.forecasts.get(name)) for name in names}
        counts = {name: count for name, (_, count) in found.items()}
        latest, count = level(lambda row: recent[row.series][-1])
        is_typical = count and latest > 0 and 2 * count >= max(counts.values(), default=0)
        return SimpleNamespace(
            rows=rows,
            time=rows[0].time,
            levels={name: value for name, (value, count) in found.items() if count},
            counts=counts,
            outcome=level(lambda row: row.outcome)[0],
            latest=[latest] if is_typical else [],
        )

    def on_cutoff(self, name, blocks, levels):
        if not self.cutoff_counts[name]:
            return None
        said = [self.announced[name, block.time] for block in blocks if (name, block.time) in self.announced]
        seen = self.cutoff_levels[name] + blocks[0].latest + ([median(said)] if said else [])
        is_settled = self.cutoff_counts[name] >= 8 and max(block.counts.get(name, 0) for block in blocks) >= 10
        level = levels[name]
        if not (fault := fault_of(level, seen, 1.4 if is_settled else 4)):
            return None
        if said or name in self.had_a_fault or fault_of(level, seen, 3):
            return Verdict(fault, "aside")
        others = [other for owner, other in levels.items() if owner != name]
        middle = math.sqrt(level) if level >= 0 else math.nan
        is_shared = any(exceeds(other, middle) if level > 1 else exceeds(middle, other) for other in others)
        return Verdict(fault, "doubted" if is_shared else "aside")

    def on_time(self, name, block):
        if (level := block.levels.get(name)) is None:
            return None
        said = [self.announced[name, block.time]] if (name, block.time) in self.announced else []
        self.announced[name, block.time] = level
        if not (self.cutoff_counts[name] and fault_of(level, self.time_levels[name], 4)):
            self.time_levels[name].append(level)
            return None
        fault = fault_of(level, self.time_levels[name] + said + block.latest, 4)
        return Verdict(fault, "aside") if fault else None

    def widen_where_right(self, known_times):
        for blocks, levels in self.cutoffs:
            known = [block for block in blocks if block.time in known_times and block.outcome is not None]
            for name, level in levels.items():
                own = [block for block in known if name in block.levels]
                gains = [abs(1 - x.outcome) - 2 * (1 + 1e-9) * abs(x.levels[name] - x.outcome) for x in own]
                self.time_levels[name] += [x.levels[name] for x, gain in zip(own, gains, strict=True) if gain > 0]
                if sum(gains) > 0:
                    self.cutoff_levels[name].append(level)

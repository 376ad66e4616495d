"""The rule for a feed that breaks in one series, in plain Python and from its definition."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import zip_longest
from statistics import fmean, median


def exceeds(one, other):
    """Whole numbers land exactly on a threshold, and count as under it."""
    return one > other * (1 + 1e-9)


def side_of(value, lowest, highest, factor):
    factor *= 1 + 1e-9
    if value > max(highest * factor, highest / factor):
        return "high"
    return "low" if value < min(lowest * factor, lowest / factor) else None


@dataclass(frozen=True)
class Verdict:
    fault: str | None = None
    # "aside", "doubted" or "believed".
    standing: str = "believed"
    is_new: bool = False


SOUND = Verdict()


@dataclass
class Record:
    """Of one expert."""

    verdict: Verdict = SOUND
    zeros_grace: int = 3
    repeat_grace: int = 3
    largest_distance: float = 0.0
    zeros_were_right: bool = False
    own_errors: float = 0.0
    consensus_errors: float = 0.0


class SlowFeeds:
    """For one series. A row has a `time`, `forecasts` by name, and the `widespread` verdicts by name.

    It gets a `consensus`, `verdicts` by name, and the names that are `aside`.
    """

    def __init__(self, is_live, are_quantiles=False):
        self.is_live = is_live
        self.are_quantiles = are_quantiles
        self.records = defaultdict(Record)
        self.outcomes = {}
        self.error_scale = 0.0

    def judge(self, rows, earlier):
        """Returns what `remember` takes."""
        names = {name for row in rows for name in row.forecasts}
        whole = {name for name in names if all(name in row.widespread for row in rows)}
        stuck = {name: self.stuck(name, rows, earlier) for name in names}
        found = {name: rows[0].widespread[name] for name in whole}
        found |= {name: self.on_stuck(name, stuck[name], rows, earlier) for name in names - whole}
        voters = {name for name in names if self.has_a_vote(name, found[name], rows, earlier)}
        for row in rows:
            row.consensus = self.consensus(row, voters)

        gaps = {name: [abs(own - middle) for own, middle in self.pairs(name, rows)] for name in names}
        distances = {name: fmean(own) for name, own in gaps.items() if own}
        if len(self.outcomes) >= (3 if len(rows) > 1 else 8):
            for name in distances.keys() - whole:
                if found[name] == SOUND:
                    found[name] = self.on_level(name, rows, earlier, distances, voters & distances.keys())

        for row, before in zip_longest(rows, self.overlap(rows, earlier)):
            row.verdicts = {name: found[name] for name in row.forecasts if name not in row.widespread}
            row.every_verdict = {name: (found | row.widespread)[name] for name in row.forecasts}
            if rows[0].time != rows[-1].time and len(self.outcomes) >= 8 and not self.are_quantiles:
                sound = [name for name, verdict in row.every_verdict.items() if verdict == SOUND]
                row.every_verdict |= {name: self.on_lead(name, row, before, earlier) for name in sound}
            row.aside = {name for name, verdict in row.every_verdict.items() if verdict.standing == "aside"}
            if row.aside == row.forecasts.keys():
                row.aside = set()
        return [(name, found[name], stuck[name], distances[name]) for name in distances.keys() - whole], rows

    def stuck(self, name, rows, earlier):
        cells = [(place, row.forecasts[name]) for place, row in enumerate(rows) if name in row.forecasts]
        if all(value == 0 for _, value in cells):
            return "zeros"
        before = {place: row.forecasts.get(name) for place, row in enumerate(earlier)}
        return "repeated" if all(before.get(place) == value for place, value in cells) else None

    def on_stuck(self, name, fault, rows, earlier):
        record = self.records[name]
        if fault is None:
            return SOUND
        if record.verdict.fault == fault:
            return replace(record.verdict, is_new=False)
        if fault == "repeated":
            return SOUND if record.repeat_grace else Verdict(fault, "aside", is_new=True)
        if record.zeros_grace or self.revision(name, rows, earlier) == 0:
            return SOUND
        return Verdict(fault, "believed" if record.zeros_were_right else "aside", is_new=True)

    def overlap(self, rows, earlier):
        shared = [row for row in earlier if not self.is_live and row.time >= rows[0].time]
        is_aligned = 0 < len(shared) <= len(rows) and shared[-1].time == rows[len(shared) - 1].time
        return shared if is_aligned else []

    def revision(self, name, rows, earlier):
        pairs = zip(rows, self.overlap(rows, earlier) or earlier, strict=False)
        both = [(now.forecasts, then.forecasts) for now, then in pairs if name in now.forecasts.keys() & then.forecasts]
        return fmean(abs(now[name] - then[name]) for now, then in both) if both else math.inf

    def sharp_revision(self, name, rows, earlier):
        shared = zip(rows, self.overlap(rows, earlier), strict=False)
        pairs = [(now.forecasts.get(name, 0), then.forecasts.get(name, 0)) for now, then in shared]
        if len(pairs) < 2 or min(map(min, pairs)) <= 0:
            return None

        def is_sharp(more, less):
            return exceeds(more, 4 * less) or (exceeds(more, 1.4 * less) and exceeds(more - less, self.far(name)))

        if all(is_sharp(now, then) for now, then in pairs):
            return "high"
        return "low" if all(is_sharp(then, now) for now, then in pairs) else None

    def far(self, name):
        return max(10 * self.error_scale, 2 * self.records[name].largest_distance) or math.inf

    def contradiction(self, name, rows, earlier):
        side = self.sharp_revision(name, rows, earlier)
        was_believed = side and earlier[-1].every_verdict.get(name, SOUND).standing == "believed"
        return side if was_believed else None

    def on_lead(self, name, row, earlier, submission_before):
        """`earlier` is the row about the same time at the cutoff before, or None."""
        forecast = row.forecasts[name]
        lowest = min(self.outcomes.values())
        if lowest <= 0 or not (exceeds(lowest, 2 * forecast) or forecast > max(self.outcomes.values())):
            return SOUND
        believed = [before.forecasts[name] for before in submission_before if before.every_verdict.get(name) == SOUND]
        if forecast == 0 and 0 in believed:
            return SOUND
        fall = Verdict("zeros" if forecast == 0 else "low", "aside")
        if earlier is None:
            return fall if forecast <= 0 else SOUND
        said = [earlier.forecasts.get(name, 0), earlier.consensus or 0]
        if min(said) <= 0 or earlier.every_verdict[name] != SOUND:
            return SOUND
        if exceeds(min(said), 4 * forecast):
            return fall
        if not exceeds(forecast, 6 * max(said)):
            return SOUND
        return Verdict("high", "aside" if exceeds(forecast, 2 * max(self.outcomes.values())) else "doubted")

    def follows_the_outcome(self, name, rows, side):
        if not (self.outcomes and (latest := self.outcomes[max(self.outcomes)])):
            return False
        ratio = fmean(row.forecasts[name] for row in rows if name in row.forecasts) / latest
        return ratio > 0 and not (exceeds(ratio, 1) if side == "high" else exceeds(1, ratio))

    def beyond_the_outcomes(self, name, rows):
        if len(self.outcomes) < 8:
            return None
        mean = fmean(row.forecasts[name] for row in rows if name in row.forecasts)
        return side_of(mean, min(self.outcomes.values()), max(self.outcomes.values()), 2)

    def has_a_vote(self, name, verdict, rows, earlier):
        last = self.records[name].verdict
        is_aside_now = verdict.standing == "aside" and verdict.fault != "repeated"
        was_aside = last.standing == "aside" and last.fault in ("high", "low")
        side = self.contradiction(name, rows, earlier)
        contradicts_itself = side and not self.follows_the_outcome(name, rows, side)
        return not (is_aside_now or was_aside or contradicts_itself or self.beyond_the_outcomes(name, rows))

    def consensus(self, row, voters):
        if len(row.forecasts) < (3 if self.is_live else 2):
            return None
        votes = [value for name, value in row.forecasts.items() if name in voters]
        if votes and len(votes) % 2 == 0 and self.outcomes:
            votes.append(self.outcomes[max(self.outcomes)])
        return median(votes or row.forecasts.values())

    def pairs(self, name, rows):
        """The expert's forecast and the consensus, turned so that the consensus is not negative."""
        both = [(row.forecasts[name], row.consensus) for row in rows if name in row.forecasts]
        return [(own, middle) if middle >= 0 else (-own, -middle) for own, middle in both if middle is not None]

    def on_level(self, name, rows, earlier, distances, voters):
        last = self.records[name].verdict
        if not voters:
            fault = self.beyond_the_outcomes(name, rows)
            mean = fmean(row.forecasts[name] for row in rows if name in row.forecasts)
            is_far = exceeds(abs(mean - self.outcomes[max(self.outcomes)]), 10 * self.error_scale)
            return Verdict(fault, "doubted", is_new=last.fault != fault) if fault and is_far else SOUND
        distance = distances[name]
        if not (self.error_scale and 4 * (1 + 1e-9) * distance > self.error_scale):
            return SOUND
        usual_largest = fmean(self.records[voter].largest_distance for voter in voters)
        largest = max(self.records[name].largest_distance, usual_largest, self.error_scale)
        others = fmean([distances[voter] for voter in voters - {name}] or [0])
        pairs = self.pairs(name, rows)
        own, total = map(sum, zip(*pairs, strict=True))
        fault = "high" if own > total else "low"
        least_distance = min(abs(value - middle) for value, middle in pairs)

        def is_apart(factor):
            return exceeds(max(own, total), factor * min(own, total))

        def is_far(factor, leap=0):
            return exceeds(least_distance, factor * max(largest, others, leap))

        is_halfway = is_apart(2)
        if len(self.overlap(rows, earlier)) > 1 and is_apart(1.4):
            is_halfway |= exceeds(2 * least_distance, self.far(name))
        if last.fault == fault:
            has_turned = self.sharp_revision(name, rows, earlier) not in (None, fault)
            has_come_back = has_turned and exceeds(self.revision(name, rows, earlier), distance)
            return replace(last, is_new=False) if (is_halfway or is_far(2)) and not has_come_back else SOUND
        if fault == "high":
            beyond = sum(middle for value, middle in pairs if exceeds(value, 2 * middle))
        else:
            beyond = sum(middle for value, middle in pairs if exceeds(middle, 2 * value))
        ends = sorted([-min(self.outcomes.values()), max(self.outcomes.values())])
        has_other_units = (
            is_apart(4)
            and exceeds(beyond, 0.9 * total)
            and exceeds(distance, self.error_scale)
            and not exceeds(ends[0], 0.1 * ends[1])
        )
        has_jumped = not exceeds(distance, 2 * self.revision(name, rows, earlier))
        if len(pairs) == 1:
            is_unusual = exceeds(total, max(self.records[name].largest_distance, 2 * self.error_scale))
            is_extreme = is_apart(6) and min(own, total) > 0 and is_unusual
            has_jumped = exceeds(distance, 2 * largest) or (has_jumped and is_extreme)
        leap = abs(total / len(pairs) - abs(self.outcomes[max(self.outcomes)]))
        contradicts_itself = self.contradiction(name, rows, earlier) == fault
        if not (((has_other_units or is_far(4, leap)) and has_jumped) or (contradicts_itself and is_halfway)):
            return SOUND
        if self.follows_the_outcome(name, rows, fault):
            return SOUND
        may_be_an_event = not self.is_live and rows[0].time == rows[-1].time and own > 0
        return Verdict(fault, "doubted" if may_be_an_event else "aside", is_new=True)

    def remember(self, findings, rows):
        for name, verdict, stuck, distance in findings:
            record = self.records[name]
            has_one_value = name in rows[0].forecasts and rows[0].forecasts[name] == rows[-1].forecasts.get(name)
            by_chance = record.verdict.fault if record.verdict.is_new and has_one_value else None
            record.verdict = verdict
            if verdict.is_new:
                record.own_errors = 0.0
                record.consensus_errors = 0.0
            if verdict.standing == "believed":
                record.largest_distance = max(0.99 * record.largest_distance, distance)
                record.zeros_grace = 10 if (stuck or by_chance) == "zeros" else max(record.zeros_grace - 1, 0)
                record.repeat_grace = 200 if (stuck or by_chance) == "repeated" else max(record.repeat_grace - 1, 0)

    def learn(self, row):
        self.outcomes.setdefault(row.time, row.outcome)
        if row.consensus is None:
            return
        error = abs(row.consensus - row.outcome)
        for name, verdict in row.every_verdict.items():
            if verdict.fault == "zeros":
                self.records[name].zeros_were_right = row.outcome == 0
        for name, verdict in row.verdicts.items():
            if verdict.fault:
                self.review(self.records[name], verdict.fault, row.forecasts[name], row)
        scale = self.error_scale
        self.error_scale = 0.95 * scale + 0.05 * min(error, 10 * scale) if scale > 1e-9 * error else error

    def review(self, record, fault, forecast, row):
        own_error = abs(forecast - row.outcome)
        consensus_error = abs(row.consensus - row.outcome)
        if fault != "zeros" and exceeds(consensus_error, 3 * own_error):
            record.largest_distance = max(record.largest_distance, abs(forecast - row.consensus))
        if record.verdict.fault == fault:
            record.own_errors += own_error
            record.consensus_errors += consensus_error
            if 3 * (1 + 1e-9) * record.own_errors <= record.consensus_errors:
                record.verdict = replace(record.verdict, standing="believed")
            elif exceeds(record.own_errors, record.consensus_errors):
                record.verdict = replace(record.verdict, standing="aside")

"""Tells a span of the day from a time with an offset. "07:00-08:00" is an hour in one file, and California in another.

No single cell can decide, so the whole column does. It holds spans if some ending is no real offset, such as -13:00 or
-8:00. It also does if it has several different spans, each of which ends before the next one starts. Times that share
an offset never look like that, since all their "spans" would end together.
"""

import re
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from horizonless.tables.files.raw_table import Cells, is_text

_CLOCK = "[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?(?: ?[AaPp][Mm])?"
_SPAN = f"(?P<start>{_CLOCK}) ?-(?P<end>{_CLOCK})$"
_REAL_OFFSET = re.compile("(0[0-9]|1[0-2]):(00|30)")
# The longest span has this many characters: "10:00:00 am -11:00:00 am".
_LONGEST = 24
# Most columns are ruled out by this many first cells.
_TRIAL_CELLS = 20


def starts_only(cells: Cells) -> Cells:
    """The cells with each span cut to its start, if the column holds spans. Any other column is returned as it is."""
    if not is_text(cells) or not pc.match_substring_regex(cells[:_TRIAL_CELLS], _SPAN).true_count:
        return cells
    return pc.replace_substring_regex(cells, _SPAN, r"\1") if _are_spans(cells) else cells


def _are_spans(cells: Cells) -> bool:
    """Whether the endings of the cells are the ends of spans, and not offsets."""
    # A column of offsets mostly has one or two, so looking at the endings alone is quick.
    endings = pc.utf8_slice_codeunits(cells.drop_null(), -len("-08:00")).unique().to_pylist()
    if len(endings) == 1 and _REAL_OFFSET.fullmatch(endings[0][1:]):
        return False
    tails = pc.utf8_slice_codeunits(cells, -_LONGEST).unique()
    starts, ends = pc.extract_regex(tails, _SPAN).drop_null().flatten()
    if not all(_REAL_OFFSET.fullmatch(end) for end in ends.unique().to_pylist()):
        return True
    # Each end is now HH:MM, and each start is cut to that form, so they compare as text.
    pairs = pc.binary_join_element_wise(starts, ends, pa.scalar("-", starts.type)).unique().to_pylist()
    spans = []
    for pair in pairs:
        start, _, end = pair.partition("-")
        spans.append((_hours_and_minutes(start), "24:00" if end == "00:00" else end))
    spans.sort()
    run_forwards = all(start < end for start, end in spans)
    follow_each_other = all(end <= next_start for (_, end), (next_start, _) in pairwise(spans))
    return len(spans) > 1 and run_forwards and follow_each_other


def _hours_and_minutes(clock: str) -> str:
    """A time of day as HH:MM: "7:15:00" gives "07:15"."""
    hours, _, rest = clock.partition(":")
    return f"{hours:0>2}:{rest[:2]}"

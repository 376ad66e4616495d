"""What the pictures of `combine` and of a replay both use: fonts for users' names, and a stacked chart of weights."""

import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import font_manager, rc_context, rcParams

from horizonless_client.shared import text

GREY = "0.8"
# More colours than this cannot be told apart. The other experts share one grey band.
_COLOURS = [f"C{index}" for index in (0, 1, 2, 3, 4, 5, 6, 8, 9)]
# Longer series are averaged down to this many points, or they draw as noise.
_MAX_POINTS = 250
# The weight of a font that is neither light nor bold.
_REGULAR_WEIGHT = 400


class Lettering:
    """Chooses fonts that can draw users' names, which may be in any script.

    Call the object with a name to get the text to draw. A name that no installed font can draw is shown as a number,
    such as #1, and `print_key` then says what each number stands for.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self.key: dict[str, str] = {}
        self._families = list(rcParams["font.family"])
        # The characters that none of the chosen fonts can draw. Fonts are added, regular ones first, to cover them.
        self._lacking = {char for name in names for char in text.short_name(name)}
        self._lacking -= _drawable_characters(font_manager.findfont(font_manager.FontProperties()), self._lacking)
        for font in sorted(
            font_manager.fontManager.ttflist, key=lambda font: (font.weight != _REGULAR_WEIGHT, font.name)
        ):
            # matplotlib's font of last resort claims every character, but draws only a box for each.
            if (
                self._lacking
                and "Last Resort" not in font.name
                and (found := _drawable_characters(font.fname, self._lacking))
            ):
                self._families.append(font.name)
                self._lacking -= found

    def __call__(self, name: str) -> str:
        """The text to draw for a name."""
        if self._lacking.isdisjoint(text.short_name(name)):
            return text.short_name(name)
        return self.key.setdefault(text.printable(name), f"#{len(self.key) + 1}")

    def style(self) -> Any:
        """A context that applies the fonts.

        It also turns formulas off, so that a name such as $x_1$ is drawn as typed.
        """
        return rc_context({"text.parse_math": False, "font.family": self._families})

    def print_key(self) -> None:
        """Tell the user, on standard error, which names were replaced by numbers."""
        if self.key:
            numbered = ", ".join(f"{number} is {name}" for name, number in self.key.items())
            print(text.wrapped(f"No installed font has some names, so in the picture {numbered}."), file=sys.stderr)


def _drawable_characters(path: str, wanted: set[str]) -> set[str]:
    """The characters among `wanted` that the font file can draw. A file that cannot be loaded draws none."""
    try:
        font = font_manager.get_font(path)
    except (OSError, RuntimeError):
        return set()
    return {char for char in wanted if font.get_char_index(ord(char))}


def rows_per_point(points: int) -> int:
    """How many consecutive rows to average, so that few enough points are drawn."""
    return math.ceil(points / _MAX_POINTS)


def average_weights(weights: Any, span: int) -> Any:
    """Average the weights over each `span` consecutive rows: from (rows, experts) to (points, experts).

    Each point is scaled to sum to 1. A point whose rows have no weights, as after a horizon has ended, stays 0.
    """
    sums = np.add.reduceat(weights, np.arange(0, len(weights), span))
    # A row's weights sum to 1 or to 0, so any divisor between those only avoids dividing by 0.
    return sums / np.maximum(sums.sum(axis=1, keepdims=True), 0.5)


def heaviest_experts(totals: Any) -> Any:
    """The indices of the experts with the largest total weights, (experts,). Only these get a colour of their own."""
    return np.argsort(-totals, kind="stable")[: len(_COLOURS)]


def draw_stacked_weights(
    axes: Any, edges: Any, shares: Any, coloured: Any, names: Sequence[str], lettering: Lettering
) -> tuple[Any, Any]:
    """Draw the weights as stacked bands, and return a legend's handles and labels, from the top down.

    `shares` is (steps, experts), and `edges` is (steps + 1,). The experts in `coloured` get bands of their own.
    """
    rest = np.delete(shares, coloured, axis=1)
    labels = [lettering(names[index]) for index in coloured]
    if rest.shape[1]:
        labels.append(f"the other {rest.shape[1]}")
    # (steps, bands). The last column is dropped if there are no other experts.
    bands = np.column_stack([shares[:, coloured], rest.sum(axis=1)])[:, : len(labels)]
    colours = [*_COLOURS[: len(coloured)], GREY]
    # A step chart needs a value at every edge, so the last step is repeated for the final edge.
    at_edges = np.vstack([bands, bands[-1]])
    handles = axes.stackplot(edges, at_edges.T, colors=colours, step="post", linewidth=0)
    axes.set(ylim=(0, 1), xlim=edges[[0, -1]], ylabel="weight")
    return handles[::-1], labels[::-1]


def set_panel_title(axes: Any, title: str) -> None:
    axes.set_title(title, loc="left", fontsize="medium")


def hide_top_and_right_borders(axes: Any) -> None:
    axes.spines[["top", "right"]].set_visible(False)

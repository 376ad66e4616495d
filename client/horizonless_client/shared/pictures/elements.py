"""What the pictures share. Importing this imports matplotlib."""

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
_POINTS = 250


class Lettering:
    """Finds a font for users' names. A name that no installed font can draw gets a number, and a line in `key`."""

    def __init__(self, names: Iterable[str]) -> None:
        self.key: dict[str, str] = {}
        self._families = list(rcParams["font.family"])
        self._lacking = {char for name in names for char in text.short(name)}
        self._lacking -= _characters(font_manager.findfont(font_manager.FontProperties()), self._lacking)
        for font in sorted(font_manager.fontManager.ttflist, key=lambda font: (font.weight != 400, font.name)):
            # matplotlib's font of last resort has a box for every character.
            if self._lacking and "Last Resort" not in font.name and (found := _characters(font.fname, self._lacking)):
                self._families.append(font.name)
                self._lacking -= found

    def __call__(self, name: str) -> str:
        """The text to draw for a name."""
        if self._lacking.isdisjoint(text.short(name)):
            return text.short(name)
        return self.key.setdefault(text.plain(name), f"#{len(self.key) + 1}")

    def style(self) -> Any:
        """A context in which to draw. A name such as $x_1$ is text, not a formula."""
        return rc_context({"text.parse_math": False, "font.family": self._families})

    def print_key(self) -> None:
        if self.key:
            numbered = ", ".join(f"{number} is {name}" for name, number in self.key.items())
            print(text.wrapped(f"No installed font has some names, so in the picture {numbered}."), file=sys.stderr)


def _characters(path: str, wanted: set[str]) -> set[str]:
    """Those of the wanted characters that the font in that file can draw."""
    try:
        font = font_manager.get_font(path)
    except (OSError, RuntimeError):
        return set()
    return {char for char in wanted if font.get_char_index(ord(char))}


def span_for(points: int) -> int:
    """How many consecutive rows to average, so that few enough points are drawn."""
    return math.ceil(points / _POINTS)


def averaged(weights: Any, span: int) -> Any:
    """The mean weights in each run of `span` rows: (rows, experts) to (runs, experts). A run with no weight stays 0."""
    sums = np.add.reduceat(weights, np.arange(0, len(weights), span))
    return sums / np.maximum(sums.sum(axis=1, keepdims=True), 0.5)


def heaviest(totals: Any) -> Any:
    """The experts that get a colour of their own."""
    return np.argsort(-totals, kind="stable")[: len(_COLOURS)]


def stack(
    axes: Any, edges: Any, shares: Any, named: Any, names: Sequence[str], lettering: Lettering
) -> tuple[Any, Any]:
    """Draw the weights as stacked bands, and return a legend's handles and labels, from the top down.

    `shares` is (steps, experts), and `edges` is (steps + 1,). The experts that `named` indexes get bands of their own.
    """
    rest = np.delete(shares, named, axis=1)
    labels = [lettering(names[index]) for index in named]
    if rest.shape[1]:
        labels.append(f"the other {rest.shape[1]}")
    bands = np.column_stack([shares[:, named], rest.sum(axis=1)])[:, : len(labels)]
    colours = [*_COLOURS[: len(named)], GREY]
    handles = axes.stackplot(edges, np.vstack([bands, bands[-1]]).T, colors=colours, step="post", linewidth=0)
    axes.set(ylim=(0, 1), xlim=edges[[0, -1]], ylabel="weight")
    return handles[::-1], labels[::-1]

"""The colours of a tree's classes, or of its values, in pictures and on the page."""

import numpy as np

from ..._util import Array
from ..stored_tree import StoredTree

# Two sets that colour-blind readers can tell apart: Okabe and Ito's, and Paul Tol's "muted".
_SEVEN = "#E69F00 #56B4E9 #009E73 #CC79A7 #0072B2 #D55E00 #F0E442"
_NINE = "#CC6677 #332288 #DDCC77 #117733 #88CCEE #882255 #44AA99 #999933 #AA4499"
OTHER = "#BBBBBB"
# From low to high: Cynthia Brewer's yellow, green and blue, as far as black is legible on them.
SCALE = ("#FFFFD9", "#EDF8B1", "#C7E9B4", "#7FCDBB", "#41B6C4", "#1D91C0")


def class_colours(tree: StoredTree) -> list[str]:
    """No two classes have the same colour, but all beyond the nine commonest are `OTHER`."""
    counts = tree._stats.counts(np.zeros(1, np.intp))[0]
    palette = (_SEVEN if len(counts) <= len(_SEVEN.split()) else _NINE).split()
    commonest = np.sort(np.argsort(-counts, kind="stable")[: len(palette)]).tolist()
    chosen = dict(zip(commonest, palette, strict=False))
    return [chosen.get(label, OTHER) for label in range(len(counts))]


def _channels(colour: str) -> Array:
    return np.array(list(bytes.fromhex(colour[1:])), float)


def blend(first: str, second: str, share: float) -> str:
    """That share of the way from the first colour to the second."""
    mixed = (1 - share) * _channels(first) + share * _channels(second)
    return "#" + bytes(np.rint(mixed).astype(np.uint8)).hex().upper()


def value_colour(value: float, low: float, high: float) -> str:
    place = (len(SCALE) - 1) * ((value - low) / (high - low) if high > low else 0.5)
    below = min(int(place), len(SCALE) - 2)
    return blend(SCALE[below], SCALE[below + 1], place - below)

"""Other values that stand for a category, since programs give one column different types."""

from collections.abc import Collection, Iterable

import numpy as np

from .cells import Category

BOOLEAN_WORDS = ("false", "true")
_FRACTIONS_END = 2**23  # every float32 from here on is whole


def float_twin(value: Category) -> Category:
    """The float32 nearest 0.1 for 0.1, and the other way round. Any other value is its own twin."""
    if not isinstance(value, float) or value.is_integer() or not abs(value) < _FRACTIONS_END:
        return value
    single = np.float32(value)
    exact, short = float(single), float(np.format_float_scientific(single))
    return {exact: short, short: exact}.get(value, value)


def float_aliases(known: Collection[Category]) -> dict[Category, Category]:
    """The category for each twin that is not one itself."""
    taken = set(known)
    return {twin: category for category in known if (twin := float_twin(category)) not in taken}


def spellings(known: Iterable[Category], words: Collection[str]) -> list[str]:
    """The categories that are one of these words, in any case."""
    return [text for text in known if isinstance(text, str) and text.lower() in words]


def resolve(value: Category, known: Collection[Category]) -> Category:
    """The category that an unknown value stands for, or else the value."""
    if not isinstance(value, bool):
        twin = float_twin(value)
        return twin if twin in known else value
    own = spellings(known, [str(value).lower()])
    if len(own) == 1:
        return own[0]
    if not own and (opposite := spellings(known, BOOLEAN_WORDS)):
        # Text that is still unseen, spelt as its opposite is.
        cases = {opposite[0].lower(): str(value).lower(), opposite[0].upper(): str(value).upper()}
        return cases.get(opposite[0], str(value))
    return value

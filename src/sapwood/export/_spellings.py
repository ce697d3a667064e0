"""The ways to write a tidy text, for programs that cannot compose accents."""

import functools
import itertools
import unicodedata

_LAST_DECOMPOSED = 0x2FA1D
_MOST_REORDERED = 4  # marks on one letter; more are taken only in their usual order


@functools.cache
def _by_decomposition() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for character in map(chr, range(_LAST_DECOMPOSED + 1)):
        if not unicodedata.is_normalized("NFD", character):
            found.setdefault(unicodedata.normalize("NFD", character), []).append(character)
    return found


def letters(text: str) -> list[str]:
    """Each character, with the combining marks that follow it. Spaces and quotes take none."""
    found: list[str] = []
    for character in text:
        if found and unicodedata.combining(character) and found[-1] not in (" ", '"'):
            found[-1] += character
        else:
            found.append(character)
    return found


@functools.lru_cache(1 << 14)
def spellings(letter: str) -> tuple[str, ...]:
    """The texts that compose to one of `letters`: itself first, and then its other forms."""
    parts = unicodedata.normalize("NFD", letter)
    base = "" if unicodedata.combining(parts[0]) else parts[0]
    marks, found = parts.removeprefix(base), {parts}
    for order in itertools.permutations(marks) if len(marks) <= _MOST_REORDERED else ():
        for n_joined in range(len(marks) + 1):
            start, rest = base + "".join(order[:n_joined]), "".join(order[n_joined:])
            joined = _by_decomposition().get(unicodedata.normalize("NFD", start), [])
            found.update(own + rest for own in [start, *joined])
    others = {text for text in found if unicodedata.normalize("NFC", text) == letter} - {letter}
    return letter, *sorted(others)

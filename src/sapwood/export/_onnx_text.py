"""The part of an ONNX graph that matches untidy text to its category.

ONNX cannot compose accents, and onnxruntime's `StringSplit` trims only plain spaces. So patterns do
it: each matches every spelling of the categories whose number has one bit set, and the bits that a
text matches add up to its number. They run only on texts that equal no category.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from ..data.matching import NO_BREAK_SPACE, WHITESPACE
from ._onnx_graph import Graph
from ._spellings import letters, spellings

_LONGEST_PATTERN = 20_000  # characters of categories; RE2 limits a pattern's memory


def with_tidy_matches(graph: Graph, texts: str, codes: str, wanted: Mapping[str, int]) -> str:
    """`codes`, with each NaN replaced by the code that `wanted` has for its text once tidy."""
    apply, zero = graph.apply, np.array(0.0)

    def match() -> str:
        unmatched = apply("NonZero", apply("IsNaN", codes))
        rows = apply("Squeeze", unmatched, np.array([0], np.int64))
        untidy = apply("Gather", texts, rows)
        bits = [
            apply("Where", apply("RegexFullMatch", untidy, pattern=pattern), np.array(bit), zero)
            for bit, pattern in _patterns(wanted)
        ]
        number = apply("Sum", *bits)
        code = apply("Sub", number, np.array(1.0))
        found = apply("Where", apply("Equal", number, zero), np.array(np.nan), code)
        return apply("ScatterElements", codes, rows, found)

    has_any = apply("IsNaN", apply("ReduceSum", codes, keepdims=0))
    return graph.choose(has_any, match, lambda: apply("Identity", codes))


def _patterns(wanted: Mapping[str, int]) -> Iterator[tuple[float, str]]:
    """Each pattern, after its bit. A category's number is one more than its code."""
    spelt = functools.cache(lambda text, in_quotes: "".join(_spelt(text, in_quotes)))
    for place in range((max(wanted.values()) + 1).bit_length()):
        chosen = [text for text, code in wanted.items() if (code + 1) >> place & 1]
        ends = itertools.accumulate(map(len, chosen))
        batches: dict[int, list[str]] = {}
        for text, end in zip(chosen, ends, strict=True):
            batches.setdefault(end // _LONGEST_PATTERN, []).append(text)
        for batch in batches.values():
            yield 2.0**place, _untidy(batch, spelt)


def _untidy(texts: list[str], spelt: Callable[[str, bool], str]) -> str:
    """A pattern for all that `tidy` turns into one of these texts."""

    def any_of(some: list[str], in_quotes: bool = False) -> str:
        return "(?:" + "|".join(spelt(text, in_quotes) for text in some) + ")"

    blank = f"[{_escaped(WHITESPACE)}]*"
    odd_blank = f"{blank}[{_escaped(WHITESPACE.replace(' ', ''))}]{blank}"
    quoted = [text for text in texts if len(text) > 1 and text[0] == text[-1] == '"']
    ways = [f' +"{blank}{any_of(texts, in_quotes=True)}{blank}" *']
    if plain := sorted(set(texts) - set(quoted)):
        ways.append(blank + any_of(plain) + blank)
    if quoted:  # after plain spaces alone, their quotes would be taken off
        ways += [f"(?:{odd_blank})?{any_of(quoted)}{blank}", blank + any_of(quoted) + odd_blank]
    return "|".join(ways)


def _spelt(text: str, in_quotes: bool) -> Iterator[str]:
    for letter, run in itertools.groupby(letters(text)):
        count = len(list(run))
        forms = (" ", NO_BREAK_SPACE) if letter == " " else spellings(letter)
        if letter == '"' and in_quotes:  # doubled, though the last may not be
            yield '"' * (2 * count) + "?"
        elif len(forms) == 1:
            yield _escaped(letter) * count
        else:
            yield f"(?:{'|'.join(map(_escaped, forms))})" * count


def _escaped(text: str) -> str:
    return "".join(c if c.isascii() and c.isalnum() else f"\\x{{{ord(c):x}}}" for c in text)

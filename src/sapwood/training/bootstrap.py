"""The rows that a forest's trees draw: how many, and what is needed to draw them again."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.grow.sampler import Sampler
from .._core.util.parallel import Stop
from .._util import Array
from ..data.dataset import Dataset
from ..data.inference import MOST_ROWS
from .settings import Bagging, is_fraction

OTHER_ROWS = -1  # marks a tree that was grown on another table, before a warm start


class Draw(NamedTuple):
    """What repeats a tree's bootstrap sample. With no draws, it had none or it is not known."""

    seed: int = 0
    n_draws: int = 0  # or OTHER_ROWS
    number: int = 0


class GroupSampler:
    """Draws whole groups, with equal chances: as many as have `n_draws` rows on average."""

    def __init__(self, groups: Array, seed: int, n_draws: int) -> None:
        n_groups = int(groups.max()) + 1
        n_drawn = max(round(n_groups * n_draws / len(groups)), 1)
        self._groups, self._sampler = groups, Sampler(np.ones(n_groups), seed, n_drawn, Stop())

    def count_draws(self, tree: int) -> Array:
        return np.asarray(self._sampler.count_draws(tree)[self._groups])

    def in_bag(self, tree: int) -> Array:
        return np.packbits(self.count_draws(tree) > 0, bitorder="little")


def tree_weights(dataset: Dataset, counts: Array) -> Array:
    """What rows weigh in a tree that drew them so often. Only groups are not drawn by weight."""
    weights = dataset._weights
    if dataset._groups is None or weights.min() == weights.max():
        return counts
    return np.asarray(counts * (weights / weights.mean()))


class Sampling(NamedTuple):
    """What a forest's trees drew their rows from."""

    n_rows: int  # that have weight
    weights: Array | None  # theirs, unless all are alike
    places: Array | None  # theirs among the given rows, unless all have weight
    checksum: int  # of their labels
    fingerprint: int | None = None  # of their features; 0.1.0 took none
    can_redraw: bool = True  # or else only a pass over a source or a collection could
    groups: Array | None = None  # each row's, from 0 with no gaps, if whole groups are drawn

    @classmethod
    def of(cls, dataset: Dataset, fingerprint: int) -> Self:
        weights = dataset._weights
        uneven = weights if weights.min() < weights.max() else None
        checksum = zlib.crc32(np.ascontiguousarray(dataset._labels).data)
        groups = dataset._groups
        if groups is not None:
            groups = np.unique(groups, return_inverse=True)[1].astype(np.int32)
        return cls(len(weights), uneven, dataset._rows, checksum, fingerprint, groups=groups)

    def is_like(self, other: "Sampling") -> bool:
        if self is other:
            return True
        if self.fingerprint is None or other.fingerprint is None:
            other = other._replace(fingerprint=self.fingerprint)
        pairs: Iterator[tuple[Any, Any]] = zip(self, other, strict=True)
        return all(np.array_equal(mine, theirs) for mine, theirs in pairs)

    def count_draws(self, draws: Sequence[Draw]) -> Iterator[Array]:
        """For each tree, how often it drew each row. One that drew no sample has them all."""
        for sampler, number in self._samplers(draws):
            yield np.ones(self.n_rows) if sampler is None else sampler.count_draws(number)

    def _samplers(self, draws: Sequence[Draw]) -> list[tuple[Sampler | GroupSampler | None, int]]:
        ways = {(draw.seed, draw.n_draws) for draw in draws if draw.n_draws > 0}
        samplers = {(seed, n): self.sampler(seed, n) for seed, n in ways}
        return [(samplers.get((seed, n_draws)), number) for seed, n_draws, number in draws]

    def sampler(self, seed: int, n_draws: int) -> Sampler | GroupSampler:
        if self.groups is not None:
            return GroupSampler(self.groups, seed, n_draws)
        weights = np.ones(self.n_rows) if self.weights is None else self.weights
        return Sampler(weights, seed, n_draws, Stop())

    def samples(self, draws: Sequence[Draw]) -> list[Array]:
        """For each tree, the rows that it drew, sorted, and numbered among the given ones."""
        rows = np.arange(self.n_rows) if self.places is None else self.places
        counts = self.count_draws(draws)
        return [np.repeat(rows.astype(np.int32), drawn.astype(np.intp)) for drawn in counts]

    def in_bag(self, draws: Sequence[Draw], known: Mapping[Draw, Array]) -> Array:
        """A row of bits for each tree, set for the rows that it drew. Some may be `known`."""
        if not all(draw.n_draws for draw in draws):
            raise ValueError(
                "Some of the trees drew no sample, or were put in estimators_ from elsewhere, so "
                "they have no out-of-bag rows."
            )
        every_row = np.packbits(np.ones(self.n_rows, bool), bitorder="little")
        others = [draw for draw in draws if draw not in known]
        bits = dict(known)
        for draw, (sampler, number) in zip(others, self._samplers(others), strict=True):
            bits[draw] = every_row if sampler is None else sampler.in_bag(number)
        return np.array([bits[draw] for draw in draws])


def sample_size(bagging: Bagging, n_rows: int, weight: float) -> int:
    """How many rows each tree draws; 0 if it takes them all as they are."""
    if not bagging.bootstrap:
        return 0
    if bagging.max_samples is None:
        return n_rows
    if is_fraction(bagging.max_samples):
        n_draws = max(int(min(float(bagging.max_samples) * weight, 1e18)), 1)
    else:
        n_draws = int(bagging.max_samples)
    if n_draws > MOST_ROWS:
        raise ValueError(f"max_samples asks for {n_draws:,} rows; the most is {MOST_ROWS:,}.")
    return n_draws

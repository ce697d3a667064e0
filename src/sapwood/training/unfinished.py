"""What a fit that was cut short records, so that a later one can finish the very same forest."""

import dataclasses
import hashlib
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from .._util import option
from ..data.schema import Schema
from .bootstrap import Sampling
from .settings import Bagging, GrowthSettings

# Of the others, none changes a tree.
_SHAPING_BAGGING = ("bootstrap", "max_samples", "keep_targets")


class Unfinished(NamedTuple):
    """Plain values, which a pickle and a model's file hold as they are."""

    seed: int
    first: int  # the number of its first tree. Any before it were of a finished fit.
    rows: str  # these: digests
    settings: dict[str, str]

    @classmethod
    def of(
        cls,
        seed: int,
        first: int,
        rows: tuple[Sampling, Sequence[Schema]],
        settings: GrowthSettings,
        bagging: Bagging,
    ) -> Self:
        values = {own.name: getattr(settings, own.name) for own in dataclasses.fields(settings)}
        values |= {name: getattr(bagging, name) for name in _SHAPING_BAGGING}
        del values["n_jobs"]
        if not isinstance(settings.random_state, numbers.Integral):
            values["random_state"] = None  # a stream has moved on, and `seed` stands for it
        sampling, schemas = rows
        described = [(own.feature_names, own.categories, own.classes) for own in schemas]
        digests = {name: _digest(value) for name, value in values.items()}
        return cls(seed, first, _digest([*sampling, described]), digests)

    @classmethod
    def read(cls, saved: Any) -> Self:
        """From what `_asdict` gave, in a file that may be damaged."""
        types = {"seed": int, "first": int, "rows": str, "settings": dict}
        if not isinstance(saved, dict) or {k: type(own) for k, own in saved.items()} != types:
            raise ValueError("the record of the unfinished fit is malformed")
        if not 0 <= saved["seed"] < 2**64 or saved["first"] < 0:
            raise ValueError("the record of the unfinished fit is out of range")
        return cls(**saved)

    def changes(self, now: "Unfinished") -> list[str]:
        """In words, what a later fit has that this had not."""
        changed = [
            name for name, own in now.settings.items() if self.settings.get(name, own) != own
        ]
        rows = ["other rows"] if self.rows != now.rows else []
        return rows + [f"another {option(name)}" for name in changed]


def _digest(value: Any) -> str:
    return hashlib.sha256(repr(_plain(value)).encode(errors="backslashreplace")).hexdigest()[:16]


def _plain(value: Any) -> Any:
    """With a `repr` that is whole, and the same in every process."""
    if isinstance(value, Mapping):
        return sorted((repr(_plain(key)), _plain(own)) for key, own in value.items())
    if isinstance(value, list | tuple):
        return [own if type(own) is str else _plain(own) for own in value]
    if not hasattr(value, "__array__"):
        return value
    array = np.asarray(value)
    if array.size > 1 and array.dtype.kind in "fiu":
        return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
    return array.tolist()

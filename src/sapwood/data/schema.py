"""The features and classes that a model knows."""

import functools
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from .._util import Array, name_some
from .aliases import BOOLEAN_WORDS
from .cells import Category, family
from .coder import Coder
from .labels import read_labels, read_targets
from .matching import Markers, by_tidy_text, tidy

KINDS = ("numeric", "nominal", "datetime", "duration")
DATE_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True, eq=False, repr=False)
class Schema:
    """The features and classes of a model.

    Attributes
    ----------
    feature_names : tuple of str
        A frame's column names, or "x0", "x1" and so on.
    kinds : tuple of str
        For each feature, "numeric", "nominal", "datetime" or "duration".
    categories : tuple
        For each feature, a tuple of its categories, or None unless it is nominal.
    classes : ndarray
        Sorted. Empty in regression.
    class_order : tuple of int
        The indices of `classes` in their declared order, by which C4.5 breaks ties.
    target : str or None
        The name of the label column.
    named : bool
        Whether frames are matched by column name, as after training on one, or by position.
    unknown : {"missing", "error"}
        What a category that training never saw counts as.
    missing_values, date_order, decimal, encoding
        What `sapwood train` was told of its file, and the decimal mark that it found; else None.
    tidies_text : bool
        Whether text is matched as a file's cells are, whatever spaces lie around it and however
        its accents are composed, and `missing_values` are missing in any table, not only in a file.
        It is False in a model that 0.1.0 saved.

    Examples
    --------
    >>> from sapwood import Dataset
    >>> X, y = [["sunny"], ["sunny"], ["rain"], ["rain"]], ["yes", "yes", "no", "no"]
    >>> schema = Dataset(X, y).schema
    >>> schema.categories, schema.encode([["sunny"], [None]]).tolist()
    ((('rain', 'sunny'),), [[1.0], [nan]])
    """

    feature_names: tuple[str, ...]
    kinds: tuple[str, ...]
    categories: tuple[tuple[Category, ...] | None, ...]
    classes: Array
    class_order: tuple[int, ...]
    target: str | None = None
    named: bool = False
    unknown: str = "missing"
    missing_values: tuple[str, ...] | None = None
    date_order: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    tidies_text: bool = field(default=False, compare=False)

    def __post_init__(self) -> None:
        self.classes.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema, tuple(getattr(self, own.name) for own in fields(self))

    def _identity(self) -> dict[str, Any]:
        values = {own.name: getattr(self, own.name) for own in fields(self) if own.compare}
        return values | {"classes": tuple(self.classes.tolist())}

    def _differences(self, other: "Schema", *, in_any_order: bool = False) -> list[str]:
        """`in_any_order`, it does not matter how classes and categories are ranked."""
        mine, theirs = self._identity(), other._identity()
        if in_any_order:
            del mine["class_order"]
            for own in (mine, theirs):
                own["categories"] = [set(categories or ()) for categories in own["categories"]]
        return [name for name in mine if mine[name] != theirs[name]]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schema) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(tuple(self._identity().values()))

    def __repr__(self) -> str:
        features, classes = name_some(self.feature_names), name_some(self.classes.tolist())
        return f"Schema(features {features}; classes {classes})"

    @property
    def task(self) -> str:
        """Either "classification" or "regression"."""
        return "regression" if self._regression else "classification"

    @property
    def _regression(self) -> bool:
        return not len(self.classes)

    @functools.cached_property
    def _n_categories(self) -> Array:
        return np.array([-1 if c is None else len(c) for c in self.categories], np.int32)

    @functools.cached_property
    def _coder(self) -> Coder:
        return Coder(*self._coding)

    @property
    def _coding(self) -> tuple[Any, ...]:
        """What a `Coder` is made from."""
        features = self.feature_names, self.kinds, self.categories
        return *features, self.named, self.unknown, self.tidies_text, self._markers

    @functools.cached_property
    def _markers(self) -> Markers | None:
        if not self.tidies_text or self.missing_values is None:
            return None
        return Markers(self.missing_values, self.decimal, self.date_order)

    def _coded_markers(self, feature: int) -> list[float]:
        """The numbers that are missing in a feature that is not nominal."""
        return self._markers.coded.get(self.kinds[feature], []) if self._markers else []

    def _by_tidy_text(self, feature: int) -> dict[str, str]:
        """The category that a text stands for once it is tidy, if it equals none."""
        return by_tidy_text(self.categories[feature] or ()) if self.tidies_text else {}

    def _is_boolean(self, feature: int) -> bool:
        """Whether its categories are False and True, so that their codes are their numbers."""
        return tuple(str(own).lower() for own in self.categories[feature] or ()) == BOOLEAN_WORDS

    def encode(self, X: Any) -> Array:
        """The rows as the float matrix that trees test. It may be `X` itself.

        A category is its index in `categories`, a time is in microseconds, and missing is NaN.
        """
        return np.asarray(self._coder.encode(X))

    def _has_classes_of(self, other: "Schema") -> bool:
        return self._regression == other._regression and all(
            label in self._class_numbers for label in other.classes.tolist()
        )

    @functools.cached_property
    def _class_numbers(self) -> dict[Category, int]:
        return {label: k for k, label in enumerate(self.classes.tolist())}

    def _with_classes_of(self, other: "Schema") -> "Schema":
        """With the other's classes too, if they are of the same type. They come last in ties."""
        own, theirs = (s.classes[list(s.class_order)].tolist() for s in (self, other))
        families = {family(type(label)) for label in own + theirs}
        if self._has_classes_of(other) or not own or len(families) > 1:
            return self
        if other._has_classes_of(self):
            return replace(self, classes=other.classes, class_order=other.class_order)
        classes = np.union1d(self.classes, other.classes)
        numbers = {label: k for k, label in enumerate(classes.tolist())}
        order = tuple(numbers[label] for label in dict.fromkeys(own + theirs))
        return replace(self, classes=classes, class_order=order)

    def _class_numbers_in(self, wider: "Schema") -> Array:
        return np.array([wider._class_numbers[label] for label in self.classes.tolist()], np.int32)

    def _joined(self, other: "Schema") -> "Schema":
        """With the other's classes and categories too, wherever they are of the same type."""
        joined = self._with_classes_of(other)
        if self.categories == other.categories or self.kinds != other.kinds:
            return joined
        return replace(joined, categories=tuple(map(_union, self.categories, other.categories)))

    def _with_kinds_of(self, other: "Schema", is_unused: Callable[[int], bool]) -> "Schema":
        """An unused feature, such as one with no values, takes the other's kind."""
        if self.kinds == other.kinds or len(self.kinds) != len(other.kinds):
            return self
        kinds, categories = list(self.kinds), list(self.categories)
        for j, kind in enumerate(other.kinds):
            if kind != kinds[j] and is_unused(j):
                kinds[j], categories[j] = kind, other.categories[j]
        return replace(self, kinds=tuple(kinds), categories=tuple(categories))

    def _emptied(self, features: Collection[int]) -> "Schema":
        """These nominal features keep their places, but have no categories."""
        categories = list(self.categories)
        for j in features:
            categories[j] = ()
        return replace(self, categories=tuple(categories))

    def _identifiers_of(self, earlier: "Schema") -> list[int]:
        """The features that have categories here, and that an earlier fit emptied."""
        both = zip(self.categories, earlier.categories, strict=False)
        return [j for j, (now, before) in enumerate(both) if now and before == ()]

    def _encode_labels(self, y: Any, n_rows: int, *, allow_unknown: bool = False) -> Array:
        """Indices into `classes`; -1 for another class, if allowed. In regression, the targets."""
        if self._regression:
            return read_targets(y, n_rows)[0]
        cells = read_labels(y, n_rows)[0]
        place = {label: index for index, label in enumerate(self.classes.tolist())}
        if self.tidies_text:
            alike = by_tidy_text(place)
            for level in cells.levels:
                if isinstance(level, str) and level not in place and tidy(level) in alike:
                    place[level] = place[alike[tidy(level)]]
        labels = np.array([place.get(level, -1) for level in cells.levels], np.int32)[cells.values]
        if (labels < 0).all() if allow_unknown else (labels < 0).any():
            stranger = cells.levels[cells.values[labels.argmin()]]
            raise ValueError(f"y has the class {stranger!r}, which the model does not know.")
        return np.asarray(labels)


def _union(
    first: tuple[Category, ...] | None, second: tuple[Category, ...] | None
) -> tuple[Category, ...] | None:
    """Sorted if both are. Just the first, unless both are categories of one type."""
    if first is None or second is None or len({family(type(c)) for c in first + second}) > 1:
        return first
    joined = list(dict.fromkeys(first + second))
    are_sorted = all(list(own) == sorted(own) for own in (first, second))
    return tuple(sorted(joined) if are_sorted else joined)

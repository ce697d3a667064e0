"""ID5R: the tree that learns and forgets row by row."""

import io
import os
import threading
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from .._old_pickles import upgraded
from .._util import Array, PathLike, check_choice, replace_file, warn
from ..data.dataset import Dataset, Rows
from ..data.inference import forced_columns
from ..models.base import classify_in_batches
from ..models.loading import opened
from ..models.storage import archive
from ..models.tree import Tree
from ..prune._base import Grown, Pruner
from ..prune._names import find_pruner
from ..split_report.table import split_report
from ..training.incremental import Stream, StreamRules, StreamTraining
from ..training.incremental_file import read_stream, with_stream
from ..training.rows import check_dense, read_dataset
from ..training.saved_parameters import rebuild
from ..training.settings import allows_missing_tests
from .base import Classifier, settings_of
from .base_tree import BaseTree

# A batch with this many rows for each one held is worth a copy of the tree, which walks faster.
_WORTH_A_COPY = 4


class ID5RClassifier(Classifier, BaseTree):
    """An incremental tree (Utgoff 1989) that can also forget.

    After any calls of `partial_fit` and `forget`, its tree is that of
    `ID3Classifier(missing="separate")`, with the same parameters, on the rows held. It keeps those
    rows. A call that fails changes nothing, and calls from several threads take turns.

    Parameters
    ----------
    pruner : None, "pep", "mep", "ebp", "mdl", "ccp", "rep" or a pruner object, default=None
        Prunes `model_`, never the working tree. Predicting then takes a new copy after each update.
    unknown : {"missing", "error"}, default="missing"
        What a category that no held row has counts as when predicting.
    categorical_features : list of names, positions or booleans, optional
        Columns of numbers to treat as nominal. It is read when the first rows arrive.
    random_state : int or RandomState, optional
        For pruners that hold rows out.
    n_jobs : int, optional
        Threads for predicting large batches.
    split_missing : "auto" or bool, default="auto"
        Let a test part a numeric feature's known values from its missing ones, as "auto" does.
        With False, missing values always go with the highest known ones.
    nominal_splits : {"auto", "multiway"}, default="auto"
        "auto" never tests a column that the rows held show to be an identifier.

    Attributes
    ----------
    model_ : Tree
        A copy of the working tree, made when first asked for after an update.
    pruner_alpha_ : float
        With CCP, the alpha that it used.
    n_rows_ : int
        The rows held.
    classes_, n_classes_, n_features_in_, feature_names_in_, feature_importances_
        As in scikit-learn, for the rows held.

    Examples
    --------
    >>> from sapwood import ID5RClassifier
    >>> learner = ID5RClassifier().partial_fit([[1], [2], [3]], ["no", "yes", "no"])
    >>> learner.forget([[2]], ["yes"]).predict([[2]]).tolist()
    ['no']
    """

    _fixed_settings: ClassVar = {"algorithm": "id3", "criterion": "entropy", "missing": "separate"}
    _takes_sparse = False
    _lock = threading.RLock()  # for a subclass that does not call the constructor

    def __init__(
        self,
        *,
        pruner: str | Pruner | None = None,
        unknown: str = "missing",
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        split_missing: bool | str = "auto",
        nominal_splits: str = "auto",
    ) -> None:
        self.pruner = pruner
        self.unknown = unknown
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.split_missing = split_missing
        self.nominal_splits = nominal_splits
        self._lock = threading.RLock()

    def fit(self, X: Any, y: Any = None) -> Self:
        """Start again from a table and its labels, or from a `Dataset`."""
        with self._lock:
            self._start(X, y, None)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn one row or many. New categories and classes need no declaring.

        Any `classes` given stay in `classes_` for good, whether rows have them or not.
        """
        with self._lock:
            if "_stream" in vars(self):
                self._started().change(X, y, adding=True, classes=classes)
            else:
                self._start(X, y, classes)
        return self

    def forget(self, X: Any, y: Any) -> Self:
        """Remove rows, once for each time they are given. Raises ValueError if one is not held."""
        with self._lock:
            self._started().change(X, y, adding=False)
        return self

    def predict(self, X: Any) -> Array:
        """Each row's class."""
        with self._lock:
            matrix, probabilities = self._prepare_to_predict(X)
            classes = self._stream.classes
            chosen = classify_in_batches(
                matrix, len(classes), lambda rows, _: probabilities(rows).argmax(1), None
            )
            return classes.take(chosen)

    def predict_proba(self, X: Any) -> Array:
        """Each row's class probabilities, in the order of `classes_`."""
        with self._lock:
            matrix, probabilities = self._prepare_to_predict(X)
            return probabilities(matrix)

    def split_report(
        self, X: Any, y: Any = None, node: int = 0, feature: str | int | None = None
    ) -> pd.DataFrame:
        """Why a node has its test. `X` and `y` are the rows held; see `ID3Classifier`'s."""
        return split_report(settings_of(self), self.model_, X, y, None, node, feature)

    def save(self, path: PathLike) -> None:
        """Write the rows held, the parameters and the tree. See `load`, and `sapwood.load`."""
        parameters = self.get_params(deep=False)
        with self._lock:
            stream = self._started()
            contents = (
                self._tree_to_save()._contents() if stream.core.store.total else self._no_tree()
            )
            data = archive.pack(with_stream(contents, stream, parameters))
        with replace_file(path) as file:
            file.write(data)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Resume from a file that `save` wrote. This takes as long as a fit."""
        source = repr(os.fspath(path))
        with archive.open_saved(path) as file, opened(file, source) as contents:
            if "learner" in contents.settings:
                saved = rebuild(contents.settings["learner"]["parameters"])
                self = cls(**upgraded(cls, saved))
                self._check_parameters()
                self._stream = read_stream(contents, self._rules)
                return self
        raise ValueError(
            f"{source} holds a model without its rows, so it cannot learn or forget. Save an "
            "ID5RClassifier itself, or train with --model id5r."
        )

    @property
    def model_(self) -> Tree:
        return self._grown().tree

    @property
    def pruner_alpha_(self) -> float:
        if "pruner_alpha_" not in (facts := self._grown().facts):
            raise AttributeError("Only pruner='ccp' chooses an alpha.")
        return float(facts["pruner_alpha_"])

    @property
    def n_rows_(self) -> int:
        with self._lock:
            return self._started().core.store.total

    @property
    def classes_(self) -> Array:  # type: ignore[override]
        with self._lock:
            return self._started().classes.copy()

    @property
    def n_classes_(self) -> int:  # type: ignore[override]
        return len(self.classes_)

    @property
    def n_features_in_(self) -> int:  # type: ignore[override]
        return self._started().core.store.n_features

    @property
    def feature_names_in_(self) -> Array:  # type: ignore[override]
        with self._lock:
            if not (words := self._started().words).named:
                raise AttributeError("The first rows had no feature names.")
            return np.array(words.names, object)

    def __sklearn_is_fitted__(self) -> bool:
        return "_stream" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            state = super().__getstate__()
            state.pop("_lock", None)
            if "_stream" in state:
                state["_stream"] = archive.pack(with_stream(self._no_tree(), self._stream, {}))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._lock = threading.RLock()
        if "_stream" in state:
            with opened(io.BytesIO(state["_stream"]), "The pickle") as contents:
                self._stream = read_stream(contents, self._rules)

    @property
    def _rules(self) -> StreamRules:
        check_choice("nominal_splits", self.nominal_splits, ("auto", "multiway"))
        return StreamRules(allows_missing_tests(self.split_missing), self.nominal_splits)

    def _check_parameters(self) -> Pruner | None:
        check_choice("unknown", self.unknown, ("missing", "error"))
        return find_pruner(self.pruner)

    def _start(self, X: Any, y: Any, classes: Any) -> None:
        dataset = read_dataset(settings_of(self), X, y, None)
        check_dense(dataset, type(self).__name__)
        if (dataset._weights != 1).any():
            raise ValueError("ID5R takes no weights. Repeat a row to make it count for more.")
        rows = Rows(dataset._matrix(), dataset._labels, dataset._weights, dataset.schema)
        forced = forced_columns(self.categorical_features, list(rows.schema.feature_names))
        stream = Stream(rows, forced, self._rules)
        stream.declare(classes)
        stream.note_identifiers()
        if not isinstance(X, Dataset):
            stream.words.note_rounding(X)
        self._stream = stream

    def _started(self) -> Stream:
        if "_stream" not in vars(self):
            raise NotFittedError("This ID5RClassifier is not fitted yet. Call fit or partial_fit.")
        self._stream.follow(self._rules)
        return self._stream

    def _holding(self) -> Stream:
        if not self._started().core.store.total:
            raise NotFittedError("This ID5RClassifier has forgotten all its rows, so has no tree.")
        return self._stream

    def _grown(self) -> Grown:
        with self._lock:
            stream, pruner = self._holding(), self._check_parameters()
            stream.note_identifiers()
            # A pruner's parameters can change in place, and its repr may leave some out.
            key = repr((self.unknown, self.random_state, type(pruner), pruner and vars(pruner)))
            if key not in stream.kept:
                training = StreamTraining(stream, settings_of(self))
                stream.kept[key] = training.grow() if pruner is None else pruner._fit(training)
            grown: Grown = stream.kept[key]
            return grown

    def _tree_to_save(self) -> Tree:
        """A pruner that cannot work on the rows held must not stand in the way of a deletion."""
        self._check_parameters()
        try:
            return self.model_
        except ValueError as error:
            warn(f"The saved tree is not pruned. {error}")
            return self._stream.tree(self.unknown)

    def _no_tree(self) -> archive.Contents:
        return archive.Contents({"type": "empty"}, self._stream.model_schema(self.unknown), {})

    def _prepare_to_predict(self, X: Any) -> tuple[Array, Callable[[Array], Array]]:
        """The encoded rows, and a function that gives the probabilities of any of them."""
        stream, pruner = self._holding(), self._check_parameters()
        stream.note_identifiers()
        matrix = stream.encode(X, self.unknown)
        copies = pruner or len(matrix) >= _WORTH_A_COPY * stream.core.store.total
        model = self.model_ if copies else None
        return matrix, lambda rows: stream.probabilities(rows, model, self.n_jobs)

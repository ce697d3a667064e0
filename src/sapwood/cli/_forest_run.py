"""`train` on a forest: keeps the trees of a run that is cut short, and resumes from them."""

import argparse
import contextlib
import dataclasses
import os
import signal
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .._atomic_write import is_replaceable, replace_file
from .._util import counted
from ..models.forest import Forest
from ..models.loading import build_model, opened
from ..models.storage import archive
from ._common import say

if TYPE_CHECKING:
    from ..estimators.base_forest import BaseForest
    from ..training.forest import FittedForest, ForestFit

# The trees so far are saved this often, but in no more than this share of the time.
_SAVING_SECONDS, _SAVING_SHARE = 30.0, 0.05
_ENDING_SIGNALS = ("SIGTERM", "SIGHUP")


class ForestRun:
    """Unfinished trees lie beside the output, in a model's file with a record of their fit."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.started = time.monotonic()
        self._next_save = self.started + _SAVING_SECONDS
        self._fit: ForestFit | None = None
        self._earlier: FittedForest | None = None
        self.output = output = arguments.output
        is_forest = arguments.learner in ("forest", "extra-trees")
        is_file = output is not None and (is_replaceable(output) or not os.path.exists(output))
        self.partial = f"{output}.partial" if is_forest and is_file else None
        if arguments.resume and self.partial is None:
            raise ValueError("--resume needs --model forest or extra-trees, and a file after -o.")
        if self.partial is not None and os.path.exists(self.partial):
            if not arguments.resume:
                raise ValueError(
                    f"{self.partial!r} has the trees of a run that was cut short. Give --resume "
                    "to go on from them, or delete it."
                )
            if (earlier := _read_unfinished(self.partial)) is None:
                raise ValueError(f"{self.partial!r} is not of a run that was cut short.")
            self._earlier = earlier
        elif arguments.resume:
            self._earlier = _unfinished_output(output)
        if self._earlier is not None:
            say(f"going on from {counted(len(self._earlier.draws), 'tree')}")
        elif arguments.resume:
            say("there are no trees to resume from, so this starts at the first")

    def fit(self, estimator: "BaseForest", X: Any) -> "FittedForest":
        from ..estimators.base import bagging_of, settings_of
        from ..estimators.base_forest import set_forest
        from ..training.forest import ForestFit
        from ..training.source_passes import fit_on_any

        settings, bagging = settings_of(estimator), bagging_of(estimator)
        if self._earlier is not None and len(self._earlier.draws) > bagging.n_estimators:
            raise ValueError(f"--trees must be at least the {len(self._earlier.draws)} grown.")
        self._fit = ForestFit(
            settings,
            bagging,
            self._earlier,
            must_resume=True,
            on_tree=self._save_if_due,
            started=self.started,
        )
        fitted = fit_on_any(X, None, None, self._fit)
        set_forest(estimator, fitted)
        return fitted

    def save(self, fitted: "FittedForest", n_wanted: int) -> None:
        """A forest that `--max-time` cut short replaces no file but another such."""
        path = self.output
        if fitted.unfinished is not None:
            stopped = f"--max-time ended the fit after {len(fitted.draws):,} of {n_wanted:,} trees"
            if self.partial and os.path.exists(path) and _unfinished_output(path) is None:
                stopped += f". They are in {self.partial!r}, and {path!r} is as it was"
                path = self.partial
            say(stopped + ("; --resume grows the rest" if self.partial else ""))
        if path is not None:
            _write(fitted, path)
        if self.partial not in (None, path):
            with contextlib.suppress(FileNotFoundError):
                os.remove(str(self.partial))
        self._fit = None

    @contextlib.contextmanager
    def keeping_trees(self) -> Iterator[None]:
        """After Ctrl-C or a signal to end; and after an error, if the run has been long."""
        try:
            with _as_interrupts(_ENDING_SIGNALS if self.partial else ()):
                yield
        except BaseException as error:
            is_long = time.monotonic() > self.started + _SAVING_SECONDS
            if (is_long or isinstance(error, KeyboardInterrupt)) and (n := self._save_so_far()):
                say(f"kept {counted(n, 'tree')} in {self.partial!r}; --resume goes on from there")
            raise

    def _save_if_due(self) -> None:
        if (start := time.monotonic()) >= self._next_save:
            self._save_so_far()
            taken = time.monotonic() - start
            self._next_save = start + max(_SAVING_SECONDS, taken / _SAVING_SHARE)

    def _save_so_far(self) -> int:
        """Return how many trees that saved."""
        if self.partial is None or self._fit is None or (fitted := self._fit.so_far()) is None:
            return 0
        try:
            _write(fitted, self.partial)
        except OSError as error:  # which is no reason to end the run
            say(f"warning: cannot keep the trees in {self.partial!r}: {error.strerror}")
            return 0
        return len(fitted.draws)


def _write(fitted: "FittedForest", path: str) -> None:
    contents = fitted.model._contents()
    if fitted.unfinished is not None:
        contents.settings["unfinished"] = fitted.unfinished._asdict()
    with replace_file(path) as file:
        archive.write(contents, file)


def _read_unfinished(path: str) -> "FittedForest | None":
    """None if it is a finished model."""
    from ..training.forest import FittedForest
    from ..training.unfinished import Unfinished

    with archive.open_saved(path) as file, opened(file, repr(path)) as contents:
        if "unfinished" not in contents.settings:
            return None
        record, model = Unfinished.read(contents.settings["unfinished"]), build_model(contents)
        if not isinstance(model, Forest):
            raise ValueError("only a forest can be unfinished")
    return dataclasses.replace(FittedForest.without_samples(model), unfinished=record)


def _unfinished_output(path: str) -> "FittedForest | None":
    with contextlib.suppress(FileNotFoundError, ValueError):  # it may be any other file
        return _read_unfinished(path)
    return None


@contextlib.contextmanager
def _as_interrupts(names: tuple[str, ...]) -> Iterator[None]:
    """These signals do as Ctrl-C does, unless they are ignored or handled, as under nohup."""
    is_main = threading.current_thread() is threading.main_thread()
    known = [getattr(signal, name) for name in names if is_main and hasattr(signal, name)]
    taken = [own for own in known if signal.getsignal(own) == signal.SIG_DFL]
    for own in taken:
        signal.signal(own, signal.default_int_handler)
    try:
        yield
    finally:
        for own in taken:
            signal.signal(own, signal.SIG_DFL)

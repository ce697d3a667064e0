"""A process that holds one table, and times the estimators that it is sent."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from .memory import peak, reset_peak

_PREDICTIONS = 3  # of which the quickest counts


class Split(NamedTuple):
    X: Any
    y: Any
    weights: Any
    X_test: Any
    y_test: Any
    test_weights: Any


class Run(NamedTuple):
    n_trees: int
    fit_seconds: float
    predict_seconds: float
    peak_bytes: float  # that the fit added
    model_bytes: int  # of the pickled estimator
    score: float


class _Counter:
    """A file that only counts what is written to it."""

    n_bytes = 0

    def write(self, data: Any) -> None:
        self.n_bytes += memoryview(data).nbytes


def _measure(estimator: Any, rows: Split) -> Run:
    before, start = reset_peak(), time.perf_counter()
    estimator.fit(rows.X, rows.y, sample_weight=rows.weights)
    fit_seconds, added = time.perf_counter() - start, peak() - before
    seconds = []
    for _ in range(_PREDICTIONS):
        start = time.perf_counter()
        estimator.predict(rows.X_test)
        seconds.append(time.perf_counter() - start)
    pickle.dump(estimator, size := _Counter(), 5)
    score = float(estimator.score(rows.X_test, rows.y_test, rows.test_weights))
    return Run(len(estimator), fit_seconds, min(seconds), added, size.n_bytes, score)


def serve() -> None:
    """Read a `Split`, and then answer each estimator with its `Run` or its error."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends this process
    warnings.simplefilter("ignore")  # and has given any about the table
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with contextlib.suppress(EOFError):
        rows = pickle.load(sys.stdin.buffer)
        while True:
            try:
                answer: Run | Exception = _measure(pickle.load(sys.stdin.buffer), rows)
            except MemoryError as error:
                answer = MemoryError(str(error))
            except (ValueError, TypeError) as error:
                answer = ValueError(str(error))
            _send(answer, answers)


def _send(value: object, pipe: IO[bytes]) -> None:
    pickle.dump(value, pipe, 5)
    pipe.flush()


@contextlib.contextmanager
def worker(name: str, rows: Split) -> Iterator[Callable[[Any], Run]]:
    """A function that fits and scores an estimator in a process that has only these rows."""
    script = f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as own; own.serve()"
    command = [sys.executable, "-c", script]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    questions, answers = process.stdin, process.stdout
    assert questions is not None and answers is not None  # noqa: PT018
    unsent = [rows]

    def run(estimator: Any) -> Run:
        try:
            if unsent:
                _send(unsent.pop(), questions)
            _send(estimator, questions)
            answer: Run | Exception = pickle.load(answers)
        except (EOFError, OSError):
            raise ChildProcessError(
                f"The process of {name} ended with the status {process.wait()}. If it ran out of "
                "memory, try fewer rows or trees."
            ) from None
        if isinstance(answer, Exception):
            raise type(answer)(f"{name}: {answer}")
        return answer

    try:
        yield run
    finally:
        process.kill()
        process.wait()
        answers.close()
        with contextlib.suppress(OSError):
            questions.close()

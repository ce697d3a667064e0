"""Small helpers that every layer uses."""

import contextlib
import contextvars
import importlib
import math
import numbers
import os
import sys
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._atomic_write import replace_file as replace_file
from ._cgroups import memory_limit

Array = NDArray[Any]
PathLike = str | os.PathLike[str]

_PACKAGE = os.path.dirname(__file__) + os.sep
_WARNED: contextvars.ContextVar[set[str] | None] = contextvars.ContextVar("warned", default=None)
# What pip is to be given for each of pyproject.toml's extras.
_EXTRAS = {
    "dask": '"dask[dataframe,distributed]"',
    "onnx": "onnx",
    "plot": "graphviz matplotlib",
    "shap": "shap",
}


class DataWarning(UserWarning):
    """Something in a table was skipped or guessed, or is likely to mislead.

    Examples
    --------
    >>> import warnings, sapwood
    >>> with warnings.catch_warnings(action="ignore", category=sapwood.DataWarning):
    ...     sapwood.ID3Classifier().fit([[f"id {k}"] for k in range(10)], [0, 1] * 5)
    ID3Classifier()
    """

    __module__ = "sapwood"


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the user's code that called into sapwood."""
    if (warned := _WARNED.get()) is not None:
        if message in warned:
            return
        warned.add(message)
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


class Phrasebook(NamedTuple):
    """How a caller's users give parameters. Messages name one, and leave its wording to this."""

    option: Callable[[str, object], str]
    phrases: Mapping[str, str]


def _as_keyword(name: str, value: object) -> str:
    return name if value is None else f"{name}={value!r}"


_PYTHON = Phrasebook(_as_keyword, {})
PHRASEBOOK = contextvars.ContextVar("phrasebook", default=_PYTHON)


def option(name: str, value: object = None) -> str:
    """A parameter for a message, as its reader would type it: `decimal=','` in Python."""
    return PHRASEBOOK.get().option(name, value)


def phrase(topic: str, in_python: str) -> str:
    """Part of a message that only makes sense in Python, unless the caller has its own."""
    return PHRASEBOOK.get().phrases.get(topic, in_python)


@contextlib.contextmanager
def each_warning_once() -> Iterator[None]:
    """For work that fits many times, and would say the same each time."""
    token = _WARNED.set(set())
    try:
        yield
    finally:
        _WARNED.reset(token)


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"{purpose} needs {module}: pip install {_EXTRAS[extra]}") from error


def name_some(items: Collection[object], most: int = 5) -> str:
    """A list for a message: `'a', 'b' and 3 more`."""
    shown = ", ".join(repr(item) for item in list(items)[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be one of {name_some(choices, 20)}, not {value!r}.")


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, int) and type(value).__name__ not in ("bool", "bool_"):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_integer(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}.")
    return int(value)


def check_number(name: str, value: Any, least: float) -> float:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not is_number or not least <= value < math.inf:
        raise ValueError(f"{name} must be a finite number of at least {least}, not {value!r}.")
    return float(value)


def new_result(shape: tuple[int, ...], what: str) -> Array:
    """Zeros. The system may promise more memory than it has, and end the process on its use."""
    n_bytes = 8 * math.prod(shape)
    with contextlib.suppress(MemoryError):
        if not hasattr(os, "sysconf") or n_bytes <= total_memory():
            return np.zeros(shape)
    raise MemoryError(
        f"{what} would take {n_bytes / 1e9:,.1f} GB ({' x '.join(f'{n:,}' for n in shape)} "
        "numbers), which is more than there is. Give fewer rows at a time."
    )


def total_memory() -> int:
    """In bytes: the machine's, or a container's if that is less."""
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min(installed, memory_limit() or installed)


def check_writable(path: PathLike) -> None:
    if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
        raise ValueError(
            f"Cannot write {os.fspath(path)!r}: it is a folder, or its folder does not exist."
        )

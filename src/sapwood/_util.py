"""Small helpers that every layer uses."""

import contextlib
import contextvars
import importlib
import math
import numbers
import os
import sys
import warnings
from collections.abc import Collection, Iterator
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._atomic_write import replace_file as replace_file
from ._cgroups import memory_limit

Array = NDArray[Any]
PathLike = str | os.PathLike[str]

_PACKAGE = os.path.dirname(__file__) + os.sep
_WARNED: contextvars.ContextVar[set[str] | None] = contextvars.ContextVar("warned", default=None)
# Set by the command, so that messages name its flags instead of Python's keywords.
IN_COMMAND = contextvars.ContextVar("in_command", default=False)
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


def option(name: str, value: object = None) -> str:
    """An option for a message, as its reader would type it: `decimal=','` or `--decimal ','`."""
    if not IN_COMMAND.get():
        return name if value is None else f"{name}={value!r}"
    flag = name.replace("_", "-")
    if value is False:
        return f"--no-{flag}"
    if value is None or value is True:
        return f"--{flag}"
    return f"--{flag} {value}" if str(value).isalnum() else f"--{flag} {value!r}"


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
        if not hasattr(os, "sysconf") or n_bytes <= _physical_memory():
            return np.zeros(shape)
    raise MemoryError(
        f"{what} would take {n_bytes / 1e9:,.1f} GB ({' x '.join(f'{n:,}' for n in shape)} "
        "numbers), which is more than there is. Give fewer rows at a time."
    )


def _physical_memory() -> int:
    """In bytes: the machine's, or a container's if that is less."""
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min(installed, memory_limit() or installed)


def check_writable(path: PathLike) -> None:
    if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
        raise ValueError(
            f"Cannot write {os.fspath(path)!r}: it is a folder, or its folder does not exist."
        )

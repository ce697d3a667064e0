"""Progress bars on standard error, for a caller that asks for them."""

import contextlib
import contextvars
import threading
from collections.abc import Callable, Iterator

_IS_SHOWN = contextvars.ContextVar("shows_progress", default=False)
_PATIENCE_SECONDS = 0.5


@contextlib.contextmanager
def showing_progress(is_shown: bool) -> Iterator[None]:
    """Whether the work of this block, on this thread, has bars."""
    token = _IS_SHOWN.set(is_shown)
    try:
        yield
    finally:
        _IS_SHOWN.reset(token)


@contextlib.contextmanager
def progress(
    work: str, total: int | None, unit: str, *, patient: bool = False
) -> Iterator[Callable[[int], object]]:
    """A function that any thread may call with what it has done.

    A `patient` bar appears only if the work takes a while, and goes when that ends.
    """
    if not _IS_SHOWN.get():
        yield lambda _: None
        return
    from tqdm import tqdm

    lock, delay = threading.Lock(), _PATIENCE_SECONDS * patient
    with tqdm(
        total=total, desc=work, unit=unit, unit_scale=unit == "row", delay=delay, leave=not patient
    ) as bar:

        def advance(n_done: int) -> None:
            with lock:
                bar.update(n_done)

        yield advance

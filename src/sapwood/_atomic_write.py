"""Writes a file so that it is replaced whole or not at all, even if the process is killed."""

import contextlib
import hashlib
import os
import secrets
import stat
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, TypeVar

_DESCRIPTOR_FOLDERS = ("/dev/fd", "/proc/self/fd", "/proc/thread-self/fd")
_MOST_LINKS = 40
_PATIENCE_SECONDS, _PAUSE_SECONDS = 2.0, 0.01

_Result = TypeVar("_Result")


def patiently(action: Callable[[], _Result]) -> _Result:
    """Windows neither replaces a file that is open nor opens one that is being replaced."""
    if sys.platform == "win32":
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with contextlib.suppress(PermissionError):
                return action()
            time.sleep(_PAUSE_SECONDS)
    return action()


def is_replaceable(path: str | os.PathLike[str]) -> bool:
    """Whether a file is there that `replace_file` would replace, rather than write into."""
    return os.path.isfile(path) and _named_descriptor(os.fspath(path)) is None


@contextlib.contextmanager
def replace_file(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is completely written.

    A pipe, a device, or an open descriptor such as /dev/stdout is written into instead.
    """
    path = os.fspath(path)
    target = Path(os.path.realpath(path))
    try:
        if (descriptor := _named_descriptor(path)) is not None:
            # To open it by name would empty a log that the shell opened for appending.
            with open(os.dup(descriptor), "wb") as file:
                yield file
        elif os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as file:
                yield file
        else:
            with _partial_file(target) as file:
                yield file
    except OSError as error:
        is_ours = error.filename is None or str(error.filename).endswith(".part")
        if error.errno is None or not is_ours:
            raise
        raise OSError(error.errno, error.strerror, path) from error


def _named_descriptor(path: str) -> int | None:
    """The descriptor of this process that `path` stands for, through any links."""
    folders = {os.path.realpath(folder) for folder in _DESCRIPTOR_FOLDERS}
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) in folders and os.path.lexists(path):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


@contextlib.contextmanager
def _partial_file(target: Path) -> Iterator[IO[bytes]]:
    """Written beside the target, under a name that this user's next save will find."""
    user = "" if sys.platform == "win32" else os.geteuid()
    key = hashlib.sha256(os.fsencode(f"{user}/{target.name}")).hexdigest()[:16]
    # It is there while a save is, or after one was killed. Only then is the folder listed.
    marker = target.with_name(f".sapwood-{key}.saving")
    if os.path.lexists(marker):
        for other in target.parent.glob(f".sapwood-{key}-*.part"):
            # Its lock is free only if its save was killed.
            with contextlib.suppress(OSError, NotImplementedError), _lock(other):
                _remove(other)
    partial = target.with_name(f".sapwood-{key}-{secrets.token_hex(8)}.part")
    old = target.stat() if target.exists() else None
    # Until it has the old file's group, it is closed to the one that it was born with. A new file
    # follows the umask, which those of `tempfile` do not.
    mode = 0o666 if old is None else old.st_mode & stat.S_IRWXU
    with contextlib.ExitStack() as held:
        held.callback(_remove, marker)
        with contextlib.suppress(OSError):
            marker.touch(exist_ok=False)
        if target.parent.is_dir():  # or filelock would make it
            with contextlib.suppress(OSError, NotImplementedError):  # on a disk with no locks
                held.enter_context(_lock(partial))
        with open(partial, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            held.callback(_remove, partial)
            if old is not None:
                _keep_access(partial, file.fileno(), old)
            yield file
            file.flush()
            os.fsync(file.fileno())
        patiently(lambda: os.replace(partial, target))


@contextlib.contextmanager
def _lock(partial: Path) -> Iterator[None]:
    """Raises TimeoutError while a save holds it, on any host that shares the folder."""
    from filelock import FileLock

    path = partial.with_suffix(".lock")
    lock = FileLock(path)
    lock.acquire(timeout=0)
    try:
        yield
    finally:
        lock.release()
        _remove(path)  # which is safe, as no later save has this name


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        if sys.platform == "win32" and not path.is_symlink():
            path.chmod(stat.S_IWRITE)  # or the copy of a read-only file would stay
        path.unlink()


def _keep_access(partial: Path, descriptor: int, old: os.stat_result) -> None:
    """Give it the old file's group, owner and mode, as far as this user may."""
    mode = stat.S_IMODE(old.st_mode)
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.fchown(descriptor, -1, old.st_gid)  # which a member of the group may do
            os.fchown(descriptor, old.st_uid, -1)  # which only root may do
        if os.fstat(descriptor).st_gid != old.st_gid:
            # What one group was allowed must not pass to another, which gets what anyone has.
            mode = mode & ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    os.chmod(partial, mode)

"""Writes a file so that it is replaced whole or not at all, even if the process is killed."""

import contextlib
import hashlib
import os
import secrets
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

if sys.platform != "win32":
    import fcntl

_DESCRIPTOR_FOLDERS = ("/dev/fd", "/proc/self/fd", "/proc/thread-self/fd")
_MOST_LINKS = 40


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
    old = target.stat() if target.exists() else None
    # Until it has the old file's group, it is closed to the one that it was born with.
    partial, descriptor = _claim(target, 0o666 if old is None else old.st_mode & stat.S_IRWXU)
    with contextlib.ExitStack() as held:
        try:
            with open(descriptor, "wb") as file:
                if sys.platform != "win32":  # which cannot rename an open file
                    held.callback(os.close, os.dup(descriptor))  # keeps the lock
                if old is not None:
                    _keep_access(partial, descriptor, old)
                yield file
                file.flush()
                os.fsync(descriptor)
            os.replace(partial, target)
        except BaseException:
            with contextlib.suppress(OSError):
                partial.unlink()
            raise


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


def _claim(target: Path, mode: int) -> tuple[Path, int]:
    """Create and lock the partial file, under a name that this user's next save will find."""
    user = "" if sys.platform == "win32" else os.geteuid()
    key = hashlib.sha256(os.fsencode(f"{user}/{target.name}")).hexdigest()[:16]
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    while True:
        partial = target.with_name(f".sapwood-{key}.part")
        try:
            descriptor = os.open(partial, flags, mode)
        except FileExistsError:
            if not _remove_when_dead(partial):
                key = secrets.token_hex(8)
            continue
        with contextlib.suppress(OSError):  # some file systems have no locks
            _lock(descriptor)
        if _is_at(descriptor, partial):
            return partial, descriptor
        os.close(descriptor)  # before it was locked, another save took it for dead


def _remove_when_dead(partial: Path) -> bool:
    """Wait for any save that is writing it. False if it is not ours to remove."""
    try:
        if sys.platform == "win32":
            partial.unlink()  # which fails while a save has it open
            return True
        found = partial.lstat()
        if not stat.S_ISREG(found.st_mode) or found.st_uid != os.geteuid():
            return False
        # NFS locks only a file that is open for writing.
        descriptor = os.open(partial, os.O_RDWR if found.st_mode & stat.S_IWUSR else os.O_RDONLY)
        try:
            _lock(descriptor)
            if _is_at(descriptor, partial):
                partial.unlink()
        finally:
            os.close(descriptor)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return True


def _lock(descriptor: int) -> None:
    if sys.platform != "win32":
        fcntl.flock(descriptor, fcntl.LOCK_EX)


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.lstat())
    except FileNotFoundError:
        return False

"""Files are replaced whole, privately, and with nothing left behind."""

import errno
import os
import stat
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from processes import run

from sapwood import ID5RClassifier
from sapwood._atomic_write import patiently, replace_file

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes, links or descriptors")

KILLED_SAVE = """
import os, sapwood
os.umask(0)
os.fsync = lambda _: os.kill(os.getpid(), 9)  # SIGKILL, or on Windows the exit code
sapwood.ID5RClassifier.load("m").save("m")
"""


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_killed_save_leaves_a_private_file_that_the_next_update_removes(sapwood, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\nsecret,a\nplain,b\n")
    (tmp_path / "gone.csv").write_text("x,y\nsecret,a\n")
    sapwood("train", "t.csv", "--model", "id5r", "-o", "m")
    os.chmod("m", 0o600)
    private = mode(tmp_path / "m")  # which on Windows says only that it can be written
    assert abs(subprocess.run([sys.executable, "-c", KILLED_SAVE]).returncode) == 9
    (partial,) = tmp_path.glob(".*.part")
    assert (mode(partial), b"secret" in partial.read_bytes()) == (private, True)
    sapwood("update", "m", "gone.csv", "--forget")
    assert not list(tmp_path.glob(".*"))
    assert (mode(tmp_path / "m"), ID5RClassifier.load("m").n_rows_) == (private, 1)


@posix
@pytest.mark.parametrize("wanted", [0o400, 0o640, 0o666])
def test_the_mode_is_the_targets_from_the_start(tmp_path, wanted):
    (target := tmp_path / "m").touch()
    target.chmod(wanted)
    with replace_file(target):
        assert [mode(path) for path in tmp_path.glob(".*.part")] == [wanted]
    assert mode(target) == wanted


@pytest.fixture
def of_another_group(tmp_path):
    groups = {4242} if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
    if not groups:
        pytest.skip("this user has one group")
    (target := tmp_path / "m").touch()
    os.chown(target, -1, min(groups))
    target.chmod(0o664)
    return target


@posix
def test_the_group_is_kept(of_another_group):
    group = of_another_group.stat().st_gid
    with replace_file(of_another_group) as file:
        file.write(b"new")
    assert (of_another_group.stat().st_gid, mode(of_another_group)) == (group, 0o664)


@posix
def test_a_group_that_cannot_be_kept_leaves_its_rights_to_no_other(of_another_group, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "fchown", refuse)
    with replace_file(of_another_group) as file:
        file.write(b"new")
    assert (of_another_group.read_bytes(), mode(of_another_group)) == (b"new", 0o644)


def test_overlapping_saves_each_leave_a_whole_file(tmp_path):
    def save(number):
        with replace_file(tmp_path / "m") as file:
            for _ in range(4):
                file.write(bytes([number]) * 10_000)
        saved = patiently((tmp_path / "m").read_bytes)
        return len(saved), len(set(saved))

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(save, range(60))) == {(40_000, 1)}
    assert os.listdir(tmp_path) == ["m"]


def test_a_save_outlasts_a_reader(tmp_path):
    (target := tmp_path / "m").write_text("old")
    with open(target) as reader, replace_file(target) as file:
        file.write(b"new")
        (closing := threading.Timer(0.2, reader.close)).start()
    closing.join()
    assert (target.read_text(), os.listdir(tmp_path)) == ("new", ["m"])


def test_a_file_that_cannot_be_replaced_is_named_and_nothing_is_left(tmp_path, monkeypatch):
    def refuse(partial, _target):  # as Windows does a read-only file
        raise PermissionError(errno.EACCES, "Access is denied", partial)

    (target := tmp_path / "m").write_text("old")
    target.chmod(stat.S_IREAD)
    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(PermissionError) as raised, replace_file(target) as file:
        file.write(b"new")
    assert raised.value.filename == str(target)
    assert (target.read_text(), os.listdir(tmp_path)) == ("old", ["m"])


def test_a_save_that_is_under_way_keeps_its_file_from_another_process(tmp_path):
    (elsewhere := tmp_path / "temporary").mkdir()
    script = f"""
        from sapwood._atomic_write import replace_file
        with replace_file({str(tmp_path / "m")!r}) as file:
            file.write(b"second")
    """
    with replace_file(tmp_path / "m") as first:
        first.write(b"first")
        run(script, TMPDIR=str(elsewhere))
        assert (tmp_path / "m").read_text() == "second"
    assert (tmp_path / "m").read_text() == "first"
    assert sorted(os.listdir(tmp_path)) == ["m", "temporary"]


def test_a_save_neither_lists_its_folder_nor_makes_it(tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError), replace_file(tmp_path / "absent" / "m"):
        pass
    monkeypatch.delattr(Path, "glob")
    with replace_file(tmp_path / "m") as file:
        file.write(b"new")
    assert os.listdir(tmp_path) == ["m"]


def test_a_save_needs_no_temporary_folder_and_follows_the_umask(tmp_path, monkeypatch):
    (plain := tmp_path / "plain").touch()
    monkeypatch.setattr(tempfile, "tempdir", str(plain / "no folder"))
    with replace_file(tmp_path / "m") as file:
        file.write(b"new")
    assert ((tmp_path / "m").read_text(), mode(tmp_path / "m")) == ("new", mode(plain))


@posix
def test_a_link_in_the_partial_files_place_is_not_followed(tmp_path):
    with replace_file(tmp_path / "m"):
        (partial,) = tmp_path.glob(".*.part")
    (other := tmp_path / "other").write_text("other")
    partial.symlink_to(other)
    with replace_file(tmp_path / "m") as file:
        file.write(b"new")
    assert ((tmp_path / "m").read_text(), other.read_text()) == ("new", "other")


@posix
@pytest.mark.parametrize("folder", list(filter(os.path.isdir, ["/dev/fd", "/proc/self/fd"])))
def test_a_descriptor_is_written_where_it_stands(tmp_path, folder):
    (log := tmp_path / "log").write_text("0")
    with open(log, "ab") as opened:
        (tmp_path / "link").symlink_to(name := f"{folder}/{opened.fileno()}")
        for path in (name, tmp_path / "link"):
            with replace_file(path) as file:
                file.write(b"1")
        opened.write(b"2")
    assert log.read_text() == "0112"

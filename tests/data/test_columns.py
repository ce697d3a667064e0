"""A matrix of any type and layout is coded as `np.unique` ranks it, and is read where it lies."""

import _thread
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from sapwood import Dataset
from sapwood._core.table.merge_rows import merge_rows
from sapwood._core.util.thread_team import Team
from sapwood.data import columns as coding
from sapwood.data.shelf import Shelf

FLOATS = ["f4", "f8"]
TYPES = [*FLOATS, "f2", "g", ">f4", ">f8", "u1", "i1", "u2", ">i2", "i4", "i8", "u8"]


def coded(X, **options):
    return Dataset(X, np.arange(len(X)) % 2, **options)._columns


def assert_ranks(columns, X):
    """Every byte of the codes and of the values."""
    X = np.asarray(X, np.float32 if np.can_cast(X.dtype, np.float32) else float)
    codes, values = b"", []
    for column in X.T:
        distinct, ranks = np.unique(column, return_inverse=True)
        width = max(-(-(len(distinct) - 1).bit_length() // 8), 1)
        codes += ranks.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :width].tobytes()
        codes += bytes(-len(codes) % 4)
        values.append(distinct[~np.isnan(distinct)] + 0)  # and so no negative zero
    assert columns.n_values.tolist() == [len(own) for own in values]
    assert columns.n_missing.tolist() == np.isnan(X).sum(0).tolist()
    assert columns.values.dtype == X.dtype
    assert columns.values.tobytes() == np.concatenate(values).tobytes()
    assert columns.codes.tobytes() == codes + bytes(4)


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


def in_records(X):
    records = np.zeros(len(X), [("cells", X.dtype, X.shape[1:]), ("flag", "u1")])
    records["cells"] = X
    return records["cells"]


LAYOUTS = {
    "by row": np.ascontiguousarray,
    "by column": np.asfortranarray,
    "reversed": lambda X: X[::-1, ::-1],
    "strided": lambda X: X[::2, 1::3],
    "top rows": lambda X: np.asfortranarray(X)[:-7],
    "one row repeated": lambda X: np.broadcast_to(X[0], X.shape),
    "one column repeated": lambda X: np.broadcast_to(X[:, :1], X.shape),
    "unaligned": unaligned,
    "in records": in_records,
    "spelled order": lambda X: X.astype(X.dtype.newbyteorder("<")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_and_layout(dtype, layout):
    rng = np.random.default_rng(0)
    small = rng.integers(0, rng.integers(1, 120, 70), (203, 70))
    mixed = np.where(np.arange(70) % 3, small, rng.normal(40, 10, small.shape) * 9)
    for cells in (small, mixed if np.dtype(dtype).kind == "f" else mixed.astype(int) + 9):
        X = LAYOUTS[layout](cells.astype(dtype))
        before = X.copy()
        assert_ranks(coded(X), X)
        np.testing.assert_array_equal(X, before)
        X.flags.writeable = False
        weights = np.arange(len(X)) % 3
        assert_ranks(coded(X, sample_weight=weights), X[weights > 0])


def awkward_columns(n, dtype):
    rng, info = np.random.default_rng(n), np.finfo(dtype)
    normal, small = rng.normal(size=n), rng.integers(-9, 9, n)
    unsampled = np.arange(n) % 32 > 0  # the other rows set the scale for sorting
    plain = [
        normal, np.sort(normal), -np.sort(normal), normal.round(1), normal.round(3), normal**9,
        np.exp(normal), np.maximum(normal, 0), 1e6 + normal, 1 + rng.permutation(n) * info.eps,
        normal * info.smallest_subnormal * 100, rng.uniform(-1, 1, n) * info.max,
        *(np.where(unsampled, normal * factor, normal) for factor in (1e-7, 1e7)),
        *(np.where(unsampled, normal, sampled) for sampled in (0, np.nan)),
        small, small * 3, small * 0.0, np.arange(n), np.arange(n) * 2, np.full(n, np.nan),
        *(sign * 2**power + small for sign in (1, -1) for power in (22, 23, 24, 31, 32, 52)),
        np.minimum(2**22 + small, 2**22 - 1), np.maximum(small - 2**22, -(2**22)),
    ]  # fmt: skip
    for column in plain:
        yield column
        for others in ([np.nan, -np.nan], [np.inf], [-np.inf], [0.0, -0.0], [0.5]):
            yield np.where(rng.random(n) < 0.02, rng.choice(others, n), column)


@pytest.mark.parametrize("n_rows", [1, 2, 5, 31, 32, 65, 128, 1025, 9002])
@pytest.mark.parametrize("dtype", FLOATS)
def test_awkward_values(dtype, n_rows):
    X = np.column_stack(list(awkward_columns(n_rows, dtype))).astype(dtype)
    assert_ranks(coded(X, n_jobs=2), X)


@pytest.mark.parametrize("n_values", [255, 256, 257, 65_535, 65_536, 65_537])
@pytest.mark.parametrize("step", [1, 0.25])
def test_widths(n_values, step):
    column = np.random.default_rng(0).permutation(n_values + 3000) % n_values * step
    for X in (column[:, None], np.r_[column, np.nan][:, None], np.unique(column)[:, None]):
        assert_ranks(coded(X), X)


@pytest.mark.parametrize("cell", [255, -0.0, 256, -1, 0.5, 1e-30, 2**23, 2**32, np.nan, np.inf])
@pytest.mark.parametrize("dtype", FLOATS)
def test_one_late_cell_among_bytes(dtype, cell):
    X = np.random.default_rng(0).integers(1, 4, (70_003, 4)).astype(dtype)
    X[-5, 2] = cell
    assert_ranks(coded(X), X)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(301, 2100), (270_001, 3)])
def test_many_tiles_and_blocks_on_several_threads(shape, order):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.integers(0, rng.integers(2, 99, shape[1]), shape) * 2, "f4", order=order)
    assert_ranks(coded(X, n_jobs=3), X)
    X[:, 2::3] += rng.random(X[:, 2::3].shape)
    assert_ranks(coded(X, n_jobs=3), X)
    # A frame of several types is copied, and that copy then keeps the values.
    frame = pd.DataFrame(X).astype({1: int})
    assert_ranks(coded(frame, n_jobs=3), X.astype(float))


def test_a_frame_of_one_type_is_left_alone():
    X = np.asfortranarray(np.random.default_rng(0).normal(size=(500, 3)))
    frame = pd.DataFrame(X.copy("F"), copy=False)
    assert_ranks(coded(frame), X)
    np.testing.assert_array_equal(frame, X)


@pytest.mark.parametrize("lowest", [0, -5])
def test_a_memory_map_is_not_copied(tmp_path, lowest):
    cells = np.random.default_rng(0).integers(lowest, 9, (20_000, 200)).astype(float)
    np.save(tmp_path / "X.npy", cells)
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    try:
        columns = coded(X, n_jobs=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert_ranks(columns, cells)


def test_floats_of_a_column_too_long_for_the_cache():
    X = np.random.default_rng(0).standard_normal((1_100_000, 1), np.float32)
    X[:6, 0] = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-45]
    assert_ranks(coded(X), X)


def test_ctrl_c_ends_the_coding(monkeypatch):
    team, put, parts = Team(1), Shelf.put, []

    def interrupt(*arguments):
        if not parts:
            _thread.interrupt_main()
        while not team.stop.is_requested:
            pass
        parts.append(put(*arguments))

    monkeypatch.setattr(Shelf, "put", interrupt)
    with pytest.raises(KeyboardInterrupt):
        coding.code_columns(np.full((70_000, 40), 0.5), np.full(40, -1), team, None, uses_up=False)
    assert len(parts) == 2  # one column's codes and values


def test_a_shelf_takes_parts_in_any_order():
    shelf, reused = Shelf(4, 1, 3, int), np.zeros(3, int)
    for column, items in [(2, [5]), (0, [1]), (3, [6, 7]), (1, [2, 3, 4])]:
        reused[: len(items)] = items
        shelf.put(column, column + 1, reused[: len(items)])
    assert shelf.finish().tolist() == [1, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize("dtype", ["i1", "u1", "i8", "u8", ">i4"])
@pytest.mark.parametrize("classes", [[0, 1, 2], [1, 4, 127], [0]])
def test_integer_labels(dtype, classes):
    y = np.r_[np.resize(classes[:2], 5000), classes[-1]].astype(dtype)
    dataset = Dataset(np.zeros((len(y), 1)), y)
    assert dataset.schema.classes.tolist() == classes
    np.testing.assert_array_equal(dataset._labels, np.unique(y, return_inverse=True)[1])
    assert not np.shares_memory(dataset._labels, y)


@pytest.mark.parametrize(("n_columns", "n_values"), [(2, 5), (4, 300), (90, 3)])
@pytest.mark.parametrize("has_labels", [False, True])
def test_merged_rows_are_numbered_in_order_of_first_sight(n_columns, n_values, has_labels):
    rng = np.random.default_rng(0)
    X = rng.integers(0, n_values, (700, n_columns))[rng.integers(700, size=5003)]
    y = rng.integers(2, size=len(X), dtype=np.int32)
    _, numbers, firsts = merge_rows(coded(X), y if has_labels else None, 2)
    rows = np.c_[X, y * has_labels]
    assert firsts.tolist() == sorted(np.unique(rows, axis=0, return_index=True)[1])
    np.testing.assert_array_equal(rows[firsts][numbers], rows)


def test_the_checksum_tells_every_exchange_of_cells():
    X = np.arange(70.0)[:, None]
    checksums = {coded(X).checksum(), coded(X.astype("f4")).checksum()}
    assert len(checksums) == 1
    assert coded(X / 4).checksum() not in checksums
    pairs = [(i, k) for i in range(70) for k in range(i)]
    for i, k in pairs:
        other = X.copy()
        other[[i, k]] = X[[k, i]]
        checksums.add(coded(other).checksum())
    assert len(checksums) == 1 + len(pairs)

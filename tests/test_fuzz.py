"""Our own parsers and the validator of nodes, on damaged input: a ValueError, or a sound result.

Runs are seeded. SAPWOOD_FUZZ_EXAMPLES sets their length, and then they are random.
"""

import contextlib
import functools
import json
import os
import struct
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from processes import capped
from saved_models import learners, newer_learners, table
from tables import saved_bytes, with_checksum
from test_files import ARFF, DATA, NAMES

from sapwood import (
    DecisionTreeRegressor,
    ID5RClassifier,
    MultiOutput,
    RandomForestRegressor,
    RuleList,
    Tree,
    export,
    load,
    read_table,
)
from sapwood._core.tree.flat_tree import NODE, FlatTree
from sapwood.prune import CCP

LENGTH = int(os.environ.get("SAPWOOD_FUZZ_EXAMPLES", 0))
fuzz = settings(
    max_examples=LENGTH or 300,
    derandomize=not LENGTH,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
# A damaged file may well hold light weights, or numbers whose squares overflow.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

whole = st.integers(-3, 8) | st.sampled_from([127, 256, 2**15, 2**31 - 1, -(2**31)])
real = st.sampled_from([0.5, -0.0, 5e-324, 1e-7, 1e308, -1e308, np.inf, -np.inf, np.nan])
words = ["", "tree", "forest", "rules", "empty", "hard", "nominal", "numeric", "datetime", "bool"]
words += ["duration", "int8", "str", "object", "float16", "squared_error", "<f8", "<i4", "\ud800"]
plain = st.none() | st.booleans() | whole | real | st.sampled_from([*words, 2**40, 10**30])
listed = st.lists(plain | st.lists(plain, max_size=2), max_size=3)
json_values = plain | listed | st.fixed_dictionaries({"pairs": listed}) | st.builds(dict)


@functools.cache
def fitted():
    return learners() | newer_learners()


@functools.cache  # as a fixture, it would swamp the report of a failure
def files():
    models = {name: saved_bytes(estimator.model_) for name, estimator in fitted().items()}
    X, _, amount = table(40)
    options = {"missing": "fractional", "nominal_splits": "multiway", "random_state": 0}
    forest = RandomForestRegressor(2, max_depth=2, keep_targets=True, **options).fit(X, amount)
    models["quantile-forest"] = saved_bytes(forest.model_)
    with tempfile.TemporaryDirectory() as folder:
        fitted()["id5r"].save(path := Path(folder, "learner"))
        return models | {"learner": path.read_bytes()}


def take_apart(content):
    offset = 20 + struct.unpack_from("<Q", content, 12)[0]
    header, arrays = json.loads(content[20:offset]), {}
    for name, described in header["arrays"].items():
        arrays[name] = np.frombuffer(content, described["type"], sum(described["lengths"]), offset)
        offset += arrays[name].nbytes
    return header, arrays


def put_together(header, arrays):
    text = json.dumps(header).encode()
    blocks = b"".join(array.tobytes() for array in arrays.values())
    return with_checksum(b"\x89sapwood" + struct.pack("<IQ", 4, len(text)) + text + blocks)


def places(value):
    for key in range(len(value)) if isinstance(value, list) else value:
        yield value, key
        if isinstance(value[key], list | dict):
            yield from places(value[key])


def changed(data, array, values):
    """With an entry replaced, added or removed."""
    entries, at = array.tolist(), data.draw(st.integers(0, len(array)))
    entries[at : at + data.draw(st.sampled_from([1, 1, 1, 0]))] = data.draw(
        values.map(lambda value: [value]) | st.lists(values, max_size=1)
    )
    return np.array(entries, "<f8" if any(isinstance(v, float) for v in entries) else "<i4")


def damaged(data, content):
    header, arrays = take_apart(content)
    for _ in range(data.draw(st.integers(0, 2))):
        name = data.draw(st.sampled_from(list(arrays)))
        before, described = arrays[name], header["arrays"][name]
        arrays[name] = changed(data, before, whole | real if before.dtype.kind == "f" else whole)
        described["type"] = arrays[name].dtype.str
        described["lengths"][-1] += len(arrays[name]) - len(before)
    if data.draw(st.booleans()):
        part = header[data.draw(st.sampled_from(list(header)))]
        holder, key = data.draw(st.sampled_from(list(places(part))))
        holder[key] = data.draw(json_values)
        if data.draw(st.integers(0, 5)) == 5:
            del holder[key]
    return put_together(header, arrays)


def rows_for(schema):
    rng, columns = np.random.default_rng(0), []
    for kind, known in zip(schema.kinds, schema.categories, strict=True):
        values = {
            "numeric": [-1.0, 0.1, 2.0],
            # Declared categories can be of several types, which a plain column cannot.
            "nominal": [value for value in known or () if type(value) is type(known[0])],
            "datetime": [np.datetime64("2024-01-03"), np.datetime64("2024-01-09")],
            "duration": [np.timedelta64(9, "s"), np.timedelta64(500, "s")],
        }[kind]
        columns.append([[*values, None][k] for k in rng.integers(len(values) + 1, size=12)])
    return [list(row) for row in zip(*columns, strict=True)]


def use(model):
    """What has been accepted must work in every way."""
    rows = rows_for(model.schema)
    if isinstance(model, MultiOutput):
        assert model.predict(rows).shape == (len(rows), len(model.outputs))
        for output in model.outputs:
            use(output)
        return
    assert len(model.predict(rows)) == len(model.apply(rows)) == len(rows)
    if model.schema.task == "classification":
        assert model.predict_proba(rows).sum(1) == pytest.approx(1, abs=1e-4)
    assert str(model)
    assert str(model.explain(rows[0]))
    assert export.to_dict(model)
    if not isinstance(model, RuleList) and (values := refusal(model.shap_values, rows)) is not None:
        assert values.shape[:2] == (len(rows), len(rows[0]))
    if getattr(model, "_keeps_targets", False):
        assert (np.diff(model.predict_quantiles(rows, [0, 0.5, 1])) >= 0).all()
    if isinstance(model, Tree):
        assert len(model.nodes) == model.n_nodes
        assert CCP(alpha=0.01).prune(model).n_nodes <= model.n_nodes
    if isinstance(model, Tree | RuleList):
        assert str(model.rules())


def refusal(action, *arguments):
    """The action's result, or None if it raised ValueError."""
    with contextlib.suppress(ValueError):
        return action(*arguments)
    return None


def fuzzed(least_share, *strategies):
    """Make a test of a check that returns whether its input was damaged, and whether it was used.

    Refusing everything must not pass: this share of the damaged inputs has to be used.
    """

    def decorate(check):
        def test(tmp_path):
            of_damaged = []

            @fuzz
            @given(st.tuples(*strategies))
            def run(arguments):
                is_damaged, is_used = check(tmp_path, *arguments)
                assert is_used or is_damaged
                if is_damaged:
                    of_damaged.append(is_used)

            run()
            assert least_share <= np.mean(of_damaged) < 1

        return test

    return decorate


def try_model(path, content):
    path.write_bytes(content)
    with capped():
        if (model := refusal(load, path)) is not None:
            use(model)
    return model is not None


def try_learner(path, content):
    path.write_bytes(content)
    with capped():
        if (learner := refusal(ID5RClassifier.load, path)) is None:
            return False
        n_rows, (X, y, _) = learner.n_rows_, table(5, seed=1)
        if learned := refusal(learner.partial_fit, X, y):
            assert learner.forget(X, y).n_rows_ == n_rows
        if model := refusal(getattr, learner, "model_"):
            use(model)
    return learned is not None and model is not None


def try_nodes(tree, *arrays):
    with capped():
        if flat := refusal(FlatTree, *arrays, tree._flat.n_categories, tree._flat.n_classes):
            use(tree._with_nodes(flat))
    return flat is not None


def arrays_of(tree):
    flat = tree._flat
    return [flat.nodes.copy(), flat.members, flat.count_classes, flat.count_weights]


TREES = ["c45", "grouped", "id3", "regression-tree"]


def test_undamaged_models_are_used(tmp_path):
    for content in files().values():
        assert try_model(tmp_path / "m", put_together(*take_apart(content)))
        assert try_model(tmp_path / "m", with_checksum(content[:-32]))
    assert try_learner(tmp_path / "m", files()["learner"])
    for name in TREES:
        assert try_nodes(fitted()[name].model_, *arrays_of(fitted()[name].model_))


@fuzzed(0.03, st.data())
def test_saved_models(tmp_path, data):
    content = files()[data.draw(st.sampled_from(list(files())))]
    spoiled = damaged(data, content)
    return spoiled != content, try_model(tmp_path / "m", spoiled)


@fuzzed(0.03, st.data())
def test_saved_bytes(tmp_path, data):
    content = files()[data.draw(st.sampled_from(list(files())))]
    body, at = bytearray(content[:-32]), data.draw(st.integers(0, len(content) - 33))
    if data.draw(st.booleans()):  # the arrays are at the end, and survive more than the header
        at = len(body) - 1 - at
    piece = data.draw(st.binary(max_size=8))
    body[at : at + data.draw(st.sampled_from([len(piece), 0, 1, 2, 8, 10**6]))] = piece
    is_damaged = body != content[:-32]
    assert try_model(tmp_path / "m", body + content[-32:]) != is_damaged
    return is_damaged, try_model(tmp_path / "m", with_checksum(body))


@fuzzed(0.03, st.data())
def test_saved_learners(tmp_path, data):
    spoiled = damaged(data, files()["learner"])
    return spoiled != files()["learner"], try_learner(tmp_path / "m", spoiled)


@fuzzed(0.03, st.data())
def test_node_arrays(tmp_path, data):
    tree = fitted()[data.draw(st.sampled_from(TREES))].model_
    nodes, *others = arrays_of(tree)
    for _ in range(data.draw(st.integers(1, 3))):
        field = data.draw(st.sampled_from([*NODE.names, 0, 1, 2]))
        if isinstance(field, int):
            values = whole | real if field == 2 else whole
            others[field] = changed(data, others[field], values).astype(others[field].dtype)
        else:
            value = np.array(data.draw(real if field == "cut" else whole)).astype(NODE[field])
            nodes[field][data.draw(st.integers(0, len(nodes) - 1))] = value
    both = zip([nodes, *others], arrays_of(tree), strict=True)
    is_damaged = any(repr(new.tolist()) != repr(old.tolist()) for new, old in both)
    return is_damaged, try_nodes(tree, nodes, *others)


def edited(text):
    pieces = [*"{}'\"%\\,.:|?\n \t\0é", "\r\n", "{0 ", ",{2}", "1e999", "²", "9" * 5000, "-1", "x"]
    pieces += ["@data\n", "@attribute a ", "date ", "'yyyy-MM-dd yyyy'", "continuous", "ignore"]
    edits = st.tuples(st.integers(0, len(text)), st.integers(0, 6), st.sampled_from(["", *pieces]))

    def apply(edits):
        result = text
        for at, length, piece in edits:
            result = result[:at] + piece + result[at + length :]
        return result

    return st.lists(edits, max_size=4).map(apply)


def try_reading(path):
    with capped():
        try:
            X, y, weights = read_table(path, return_weights=True)
        except ValueError as error:
            message = str(error)
        else:
            assert len(X) == len(y) == len(weights) > 0
            return True
    assert message.startswith(f"Cannot read {str(path)!r}")
    return False


DATED_ARFF = "@relation r\n@attribute a date 'yyyy-MM-dd'\n@attribute b real\n@attribute c {x,y}\n"
DATED_ARFF += "@data\n2024-01-31,1,x,{2.5}\n{0 ?, 1 7, 2 y}\n"


def try_arff(folder, text):
    (folder / "t.arff").write_bytes(text.encode())
    return try_reading(folder / "t.arff")


def try_c45(folder, names, rows):
    (folder / "t.names").write_bytes(names.encode())
    (folder / "t.data").write_bytes(rows.encode())
    return try_reading(folder / "t.data")


def test_undamaged_tables_are_read(tmp_path):
    assert try_arff(tmp_path, ARFF)
    assert try_arff(tmp_path, DATED_ARFF)
    assert try_c45(tmp_path, NAMES, DATA)


def test_a_date_format_that_repeats_a_field_is_refused(tmp_path):
    assert not try_arff(tmp_path, DATED_ARFF.replace("-dd", "-MM"))


@fuzzed(0.03, edited(ARFF) | edited(DATED_ARFF))
def test_arff(tmp_path, text):
    return text not in (ARFF, DATED_ARFF), try_arff(tmp_path, text)


@fuzzed(0.03, edited(NAMES), edited(DATA))
def test_c45(tmp_path, names, rows):
    return (names, rows) != (NAMES, DATA), try_c45(tmp_path, names, rows)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("child", 0, "child is out of range"),  # a cycle
        ("child", 10**9, "child is out of range"),
        ("n_children", 2**31 - 1, "child is out of range"),
        ("feature", 6, "feature is out of range"),
        ("missing", 9, "branch that does not exist"),
    ],
)
def test_faults_of_a_node_are_named(field, value, message):
    flat = fitted()["cart"].model_._flat
    (nodes := flat.nodes.copy())[field][0] = value
    with pytest.raises(ValueError, match=message):
        FlatTree(nodes, flat.members, flat.count_classes, flat.count_weights, flat.n_categories, 3)


@pytest.mark.parametrize(
    "leaves",  # each with its weight, mean and squared error
    [
        [(1, 1e308, 0), (1, 0, 0)],
        [(1, 0, 1e308), (1, 0, 1e308)],
        [(1e300, 1e10, 0), (1e300, -1e10, 0)],
        [(5e-324, 1e308, 0), (5e-324, -1e308, 0)],
    ],
)
def test_leaves_whose_pooled_error_overflows_are_refused(leaves):
    flat = DecisionTreeRegressor().fit([[0], [1]], [0, 1]).model_._flat
    moments = np.array(leaves, float).ravel()
    with pytest.raises(ValueError, match="squared errors have no finite sum"):
        FlatTree(flat.nodes, flat.members, flat.count_classes, moments, flat.n_categories, 0)


def test_the_largest_targets_and_weights_are_saved_and_pruned(tmp_path):
    estimator = DecisionTreeRegressor().fit([[0], [1]], [-1e100, 1e100], [2.5e99, 7.5e99])
    estimator.model_.save(tmp_path / "m")
    root = CCP(alpha=1e201).prune(load(tmp_path / "m"))
    assert root.n_nodes == 1
    assert root.predict([[0]]) == pytest.approx([5e99])


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("arrays", "cut", "lengths"), [2**40], "cut array is longer than the file"),
        (("schema", "classes"), ["mid", "low", "high"], "inconsistent"),
        (("schema", "class_type"), "bool", "not of their stated type"),
        (("schema", "categories", 2), [3, 2, np.nan, 0], "inconsistent"),
    ],
)
def test_faults_of_a_header_are_named(tmp_path, path, value, message):
    header, arrays = take_apart(files()["c45"])
    assert put_together(header, arrays) == files()["c45"]
    functools.reduce(lambda part, key: part[key], path[:-1], header)[path[-1]] = value
    (tmp_path / "m").write_bytes(put_together(header, arrays))
    with capped(), pytest.raises(ValueError, match=f"is damaged.*{message}"):
        load(tmp_path / "m")


def test_huge_claims_and_huge_files_take_no_memory(tmp_path):
    content = files()["forest"]
    (tmp_path / "m").write_bytes(
        with_checksum(content[:12] + bytes(5) + b"\1\0\0" + content[20:-32])
    )
    with open(tmp_path / "zeros", "wb") as file:
        file.truncate(1 << 31)
    for name, message in (("m", "is damaged"), ("zeros", "not a sapwood model")):
        with capped(), pytest.raises(ValueError, match=message):
            load(tmp_path / name)

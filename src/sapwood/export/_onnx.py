"""Trees as an ONNX graph.

Each tree gives only the leaf that a row reaches. The leaves' probabilities are then added in tree
order, as `predict` adds them, so that near ties fall the same way.
"""

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from .._util import Array
from ..data.aliases import float_aliases
from ..data.cells import EXACT_INTEGERS
from ..data.matching import tidy
from ..data.schema import Schema
from ..models.calibration import offset
from ..models.forest import Forest
from ._common import Exportable, check_unknown, find_model, find_trees, wants_heaviest
from ._onnx_descent import descend
from ._onnx_graph import ML, Graph
from ._onnx_text import with_tidy_matches

if TYPE_CHECKING:
    import onnx

_OPSETS, _IR_VERSION = {"": 21, ML: 5}, 10
_OUTPUTS = ("prediction", "probabilities")


def _takes_matrix(schema: Schema) -> bool:
    return not schema.named and set(schema.kinds) == {"numeric"}


def _input_names(schema: Schema) -> list[str]:
    names, taken = [], set(schema.feature_names)
    for name in schema.feature_names:
        if not name or name in _OUTPUTS:
            name = next(n for k in itertools.count(1) if (n := name + "_" * k) not in taken)
        names.append(name)
    return names


def _keys(schema: Schema, feature: int) -> Array:
    """A nominal feature's categories as its input holds them."""
    known = schema.categories[feature] or ()
    if known and all(not isinstance(c, str) and abs(c) <= EXACT_INTEGERS for c in known):
        return np.array(known, float)
    if len(texts := dict.fromkeys(map(str, known))) < len(known):
        name = schema.feature_names[feature]
        raise ValueError(f"Two categories of {name!r} are the same as text. Give them one type.")
    return np.array(list(texts), object)


def onnx_inputs(model: Exportable, X: Any) -> dict[str, Array]:
    """The rows of a table as the inputs of the model's `to_onnx` graph."""
    schema = find_model(model, "onnx_inputs").schema
    matrix = schema.encode(X).astype(float)
    if _takes_matrix(schema):
        return {"X": matrix}
    inputs = {}
    for j, name in enumerate(_input_names(schema)):
        inputs[name] = matrix[:, j].copy()
        if schema.kinds[j] == "nominal":
            keys, absent = _keys(schema, j), np.array([np.nan])
            if keys.dtype == object:
                taken = set(map(tidy, keys))
                unseen = next("?" * k for k in itertools.count() if "?" * k not in taken)
                absent = np.array([unseen], object)
            inputs[name] = np.append(keys, absent)[np.nan_to_num(inputs[name], nan=-1).astype(int)]
    return inputs


def _coded(graph: Graph, schema: Schema, tested: frozenset[int]) -> str:
    if _takes_matrix(schema):
        return _unmarked(graph, graph.input("X", float, len(schema.kinds)), schema, 0)
    columns = []
    for j, name in enumerate(_input_names(schema)):
        if schema.kinds[j] != "nominal":
            column = _unmarked(graph, graph.input(name, float), schema, j)
        elif j in tested:
            column = _categories(graph, name, schema, j)
        else:  # its values are of no use, and may be private
            dtype = _keys(schema, j).dtype
            column = _looked_up(graph, graph.input(name, dtype), {}, dtype)
        columns.append(graph.apply("Unsqueeze", column, np.array([1], np.int64)))
    return graph.apply("Concat", *columns, axis=1)


def _unmarked(graph: Graph, numbers: str, schema: Schema, feature: int) -> str:
    for marker in schema._coded_markers(feature):
        is_marker = graph.apply("Equal", numbers, np.array(marker))
        numbers = graph.apply("Where", is_marker, np.array(np.nan), numbers)
    return numbers


def _categories(graph: Graph, name: str, schema: Schema, feature: int) -> str:
    keys = _keys(schema, feature)
    column = graph.input(name, keys.dtype)
    place = {key: code for code, key in enumerate(keys.tolist())}
    twins = {twin: place[key] for twin, key in float_aliases(place).items()}
    codes = _looked_up(graph, column, place | twins, keys.dtype)
    wanted = {text: place[own] for text, own in schema._by_tidy_text(feature).items()}
    return with_tidy_matches(graph, column, codes, wanted) if wanted else codes


def _looked_up(graph: Graph, column: str, codes: dict[Any, Any], dtype: np.dtype[Any]) -> str:
    """NaN for what `codes` lacks."""
    if not codes:  # the table may not be empty
        codes = {"" if dtype.kind == "O" else 0.0: np.nan}
    table: dict[str, Any] = {
        "keys_tensor": np.array(list(codes), dtype),
        "values_tensor": np.array(list(codes.values()), float),
        "default_tensor": np.array([np.nan]),
    }
    return graph.apply("LabelEncoder", column, domain=ML, **table)


def to_onnx(model: Exportable, *, missing: str = "exact") -> "onnx.ModelProto":
    """A tree or forest as an ONNX model with the outputs "prediction" and any "probabilities".

    It has an input for each feature, by name: strings for text, and otherwise doubles. A model
    trained on an array of numbers has one matrix, "X". `onnx_inputs` makes them from a table.

    A model that shares missing values among branches needs `missing="heaviest"`.
    """
    found = find_trees(model, "to_onnx")
    check_unknown(found, "ONNX")
    graph, schema = Graph(_input_names(found.schema)), found.schema
    coded = _coded(graph, schema, found._tested)
    ends, table = descend(graph, coded, found, wants_heaviest(missing))
    n_trees, classes = len(found._members()), schema.classes
    classes = classes.astype(object) if classes.dtype.kind == "U" else classes
    leaves, total = graph.apply("Identity", table), ""
    for number in range(n_trees):
        leaf = graph.apply("Gather", ends, np.array(number, np.int64), axis=1)
        votes = graph.apply("Gather", leaves, leaf)
        total = graph.apply("Add", total, votes) if total else votes
    power = found.power if isinstance(found, Forest) else None
    mean = graph.apply("Div", total, np.array(float(n_trees)), out="" if power else "probabilities")
    if power:
        raised = graph.apply("Add", mean, np.array(offset(len(classes))))
        raised = graph.apply("Pow", raised, np.array(power))
        sums = graph.apply("ReduceSum", raised, np.array([1], np.int64))
        graph.apply("Div", raised, sums, out="probabilities")
    outputs = [
        graph.describe("prediction", classes.dtype),
        graph.describe("probabilities", float, len(classes)),
    ]
    if schema._regression:
        graph.apply("Squeeze", mean, np.array([1], np.int64), out="prediction")
        outputs.pop()
    elif n_trees == 1:  # each leaf's class is known, by the tree's own rule for ties
        graph.apply("Gather", classes[found._choose(table)], leaf, out="prediction")
    else:
        best = graph.apply("ArgMax", mean, axis=1, keepdims=0)
        graph.apply("Gather", classes, best, out="prediction")
    helper = graph.onnx.helper
    proto: onnx.ModelProto = helper.make_model(
        helper.make_graph(graph.nodes, "sapwood", graph.inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="sapwood",
    )
    return proto

"""Trees as an ONNX graph.

`TreeEnsemble` gives only the leaf that each tree reaches. The leaves' probabilities are then added
in tree order, as `predict` adds them, so that near ties fall the same way.
"""

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from .._util import Array, import_extra
from ..data.cells import EXACT_INTEGERS
from ..data.schema import Schema
from ..models.walker import Walker
from ._binary import Binary, leaf_outputs
from ._common import check_unknown, find_model, find_trees, wants_heaviest

if TYPE_CHECKING:
    import onnx

_ML, _OPSETS, _IR_VERSION = "ai.onnx.ml", {"": 21, "ai.onnx.ml": 5}, 10
_OUTPUTS = ("prediction", "probabilities")
_AT_MOST, _MEMBER = 0, 6
_MOST_BYTES = 2**31 - 2**27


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


def onnx_inputs(model: Any, X: Any) -> dict[str, Array]:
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
                unseen = next("?" * k for k in itertools.count() if "?" * k not in keys)
                absent = np.array([unseen], object)
            inputs[name] = np.append(keys, absent)[np.nan_to_num(inputs[name], nan=-1).astype(int)]
    return inputs


class _Graph:
    def __init__(self, reserved: list[str]) -> None:
        self.onnx = import_extra("onnx", "onnx", "to_onnx")
        self.nodes: list[Any] = []
        self.inputs: list[Any] = []
        self.constants: list[Any] = []
        self._names = (name for k in itertools.count() if (name := f"_{k}") not in reserved)

    def describe(self, name: str, dtype: Any, *shape: int) -> Any:
        kind = self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.onnx.helper.make_tensor_value_info(name, kind, ["rows", *shape])

    def input(self, name: str, dtype: Any, *shape: int) -> str:
        self.inputs.append(self.describe(name, dtype, *shape))
        return name

    def apply(self, operator: str, *operands: str | Array, out: str = "", **attributes: Any) -> str:
        """Add a node, and return the name of its result."""
        tensor, names = self.onnx.numpy_helper.from_array, []
        for operand in operands:
            names.append(operand if isinstance(operand, str) else next(self._names))
            if not isinstance(operand, str):
                self.constants.append(tensor(operand, names[-1]))
        attributes = {
            k: tensor(v) if isinstance(v, np.ndarray) else v for k, v in attributes.items()
        }
        out = out or next(self._names)
        self.nodes.append(self.onnx.helper.make_node(operator, names, [out], **attributes))
        return out


def _coded(graph: _Graph, schema: Schema) -> str:
    if _takes_matrix(schema):
        return graph.input("X", float, len(schema.kinds))
    columns = []
    for j, name in enumerate(_input_names(schema)):
        keys = _keys(schema, j) if schema.kinds[j] == "nominal" else np.zeros(0)
        column = graph.input(name, keys.dtype)
        if schema.kinds[j] == "nominal":
            codes = np.arange(len(keys), dtype=float)
            if not len(keys):
                keys, codes = np.array([""], object), np.array([np.nan])
            table: dict[str, Any] = {
                "keys_tensor": keys,
                "values_tensor": codes,
                "default_tensor": np.array([np.nan]),
            }
            column = graph.apply("LabelEncoder", column, domain=_ML, **table)
        columns.append(graph.apply("Unsqueeze", column, np.array([1])))
    return graph.apply("Concat", *columns, axis=1)


def _ensemble(model: Walker, heaviest: bool) -> tuple[dict[str, Any], Array]:
    """`TreeEnsemble`'s attributes, and the outputs of the leaves, whose numbers it gives."""
    parts: dict[str, list[Array]] = {}
    outputs, members, n_tests, n_leaves = [], list[float](), 0, 0
    for number, tree in enumerate(model._members()):
        binary = Binary(tree, heaviest, "ONNX")
        nodes, is_leaf = binary.nodes, binary.nodes["left"] < 0
        ids = np.where(is_leaf, n_leaves + is_leaf.cumsum(), n_tests + (~is_leaf).cumsum()) - 1
        places = np.flatnonzero(~is_leaf)
        tests = nodes[places]
        if not len(tests):  # a lone leaf is both branches of a test
            tests, places = np.zeros(1, nodes.dtype), np.zeros(1, int)
        outputs.append(leaf_outputs(tree, nodes["source"][is_leaf], model._hard))
        for index in sorted(binary.sets):
            members += [*binary.sets[index], np.nan]
        for name, values in {
            "nodes_featureids": tests["feature"],
            "nodes_splits": tests["cut"],
            "nodes_modes": np.where(np.isin(places, list(binary.sets)), _MEMBER, _AT_MOST),
            "nodes_missing_value_tracks_true": tests["missing_left"],
            "nodes_truenodeids": ids[tests["left"]],
            "nodes_trueleafs": is_leaf[tests["left"]],
            "nodes_falsenodeids": ids[tests["right"]],
            "nodes_falseleafs": is_leaf[tests["right"]],
            "leaf_targetids": np.full(len(outputs[-1]), number),
            "tree_roots": np.array([n_tests]),
        }.items():
            parts.setdefault(name, []).append(values)
        n_tests, n_leaves = n_tests + len(tests), n_leaves + len(outputs[-1])
        if 50 * n_tests + 8 * (len(members) + n_leaves * outputs[0].shape[1]) > _MOST_BYTES:
            raise ValueError("An ONNX file holds at most 2 GB. Use fewer or smaller trees.")
    table, rows = np.unique(np.concatenate(outputs), axis=0, return_inverse=True)
    joined = {name: np.concatenate(values) for name, values in parts.items()}
    attributes: dict[str, Any] = {
        name: a.astype(int).tolist() for name, a in joined.items() if name != "nodes_splits"
    }
    attributes |= {
        "nodes_splits": joined["nodes_splits"],
        "nodes_modes": joined["nodes_modes"].astype(np.uint8),
        "leaf_weights": rows.ravel().astype(float),
        "n_targets": len(outputs),
    }
    return attributes | ({"membership_values": np.array(members)} if members else {}), table


def to_onnx(model: Any, *, missing: str = "exact") -> "onnx.ModelProto":
    """A tree or forest as an ONNX model with the outputs "prediction" and any "probabilities".

    It has an input for each feature, by name: strings for text, and otherwise doubles. A model
    trained on an array of numbers has one matrix, "X". `onnx_inputs` makes them from a table.

    A model that shares missing values among branches needs `missing="heaviest"`.
    """
    found = find_trees(model, "to_onnx")
    check_unknown(found, "ONNX")
    graph, schema = _Graph(_input_names(found.schema)), found.schema
    attributes, table = _ensemble(found, wants_heaviest(missing))
    n_trees, classes = attributes["n_targets"], schema.classes
    classes = classes.astype(object) if classes.dtype.kind == "U" else classes
    ends = graph.apply("TreeEnsemble", _coded(graph, schema), domain=_ML, **attributes)
    ends = graph.apply("Cast", ends, to=graph.onnx.TensorProto.INT64)
    leaves, total = graph.apply("Identity", table), ""
    for number in range(n_trees):
        leaf = graph.apply("Gather", ends, np.array(number), axis=1)
        votes = graph.apply("Gather", leaves, leaf)
        total = graph.apply("Add", total, votes) if total else votes
    mean = graph.apply("Div", total, np.array(float(n_trees)), out="probabilities")
    outputs = [
        graph.describe("prediction", classes.dtype),
        graph.describe(mean, float, len(classes)),
    ]
    if schema._regression:
        graph.apply("Squeeze", mean, np.array([1]), out="prediction")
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

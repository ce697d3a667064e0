"""An ONNX graph, built one operator at a time."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._util import Array, import_extra

ML = "ai.onnx.ml"


class Graph:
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

    def choose(self, condition: str, then: Callable[[], str], otherwise: Callable[[], str]) -> str:
        """Work out only one of two vectors of doubles."""
        helper, outer, branches = self.onnx.helper, self.nodes, {}
        for name, build in (("then_branch", then), ("else_branch", otherwise)):
            self.nodes = []
            result = self.describe(build(), float)
            branches[name] = helper.make_graph(self.nodes, name, [], [result])
        self.nodes = outer
        return self.apply("If", condition, **branches)

    def repeat(self, step: Callable[[str], tuple[str, str]], start: str, width: int) -> str:
        """Loop over a matrix of integers. `step` gives whether to go on, and the next matrix."""
        helper, types = self.onnx.helper, self.onnx.TensorProto
        turn, going, state = itertools.islice(self._names, 3)
        outer, self.nodes = self.nodes, []
        goes_on, result = step(state)
        scalar = helper.make_tensor_value_info
        inputs = [scalar(turn, types.INT64, []), scalar(going, types.BOOL, [])]
        inputs.append(self.describe(state, np.int64, width))
        outputs = [scalar(goes_on, types.BOOL, []), self.describe(result, np.int64, width)]
        body, self.nodes = helper.make_graph(self.nodes, "step", inputs, outputs), outer
        return self.apply("Loop", "", np.array(True), start, body=body)

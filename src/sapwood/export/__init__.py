"""Models in other forms. Each function takes a model or a fitted estimator.

An export gives the model's own answers, or raises ValueError and says what to do instead.
"""

from ._dict import to_dict
from ._html import to_html
from ._onnx import onnx_inputs, to_onnx
from ._picture import plot, to_dot
from ._shap import shap_explanation, to_shap
from ._sklearn import to_sklearn
from ._sql import to_sql
from ._text import to_text

__all__ = [
    "onnx_inputs",
    "plot",
    "shap_explanation",
    "to_dict",
    "to_dot",
    "to_html",
    "to_onnx",
    "to_shap",
    "to_sklearn",
    "to_sql",
    "to_text",
]

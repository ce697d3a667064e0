"""A model must answer alike wherever it goes. The plain reader of its file is the reference."""

import json
import pickle

import numpy as np
import plain_reader
from tables import saved_bytes

from sapwood.export import onnx_inputs, to_dict, to_onnx


def outputs(model, X):
    return (
        model.predict(X)[:, None] if model.schema.task == "regression" else model.predict_proba(X)
    )


def by_plain_reader(model, X):
    rows = [
        [None if cell != cell else cell for cell in row] for row in model.schema.encode(X).tolist()
    ]
    return np.array(plain_reader.outputs(saved_bytes(model), rows), float)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


def check_everywhere(model, X, *, in_onnx=True):
    expected = by_plain_reader(model, X)
    assert_close(outputs(model, X), expected)
    copy = pickle.loads(pickle.dumps(model))
    assert copy == model
    np.testing.assert_array_equal(outputs(copy, X), outputs(model, X))
    explained = model.explain(X[:1])
    assert_close(list(explained.probabilities.values()) or [explained.prediction], expected[0])
    plain = model.uncalibrated() if hasattr(model, "trees") else model
    sums = model.shap_baseline + model.shap_values(X).sum(1)
    np.testing.assert_allclose(sums.reshape(len(X), -1), outputs(plain, X), atol=1e-6)
    json.dumps(to_dict(model), allow_nan=False)
    if in_onnx:
        import onnxruntime  # here, since the build with sanitizers is tested without it

        session = onnxruntime.InferenceSession(to_onnx(model).SerializeToString())
        found = session.run(None, onnx_inputs(model, X))
        assert found[0].tolist() == model.predict(X).tolist()
        assert_close(found[-1].reshape(len(X), -1), expected)

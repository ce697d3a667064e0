"""What the models and estimators in release_7dc7d1f/ answer, as plain values."""

from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).with_name("release_7dc7d1f")
FITTED = ["oob_score_", "oob_decision_function_", "oob_prediction_", "oob_importances_"]
FITTED += ["classes_", "feature_importances_", "pruner_alpha_", "estimators_samples_", "n_rows_"]


def read_rows(name):
    return pd.read_csv(FOLDER / f"{name}.csv")


def plain(value):
    if isinstance(value, list):
        return [plain(part) for part in value]
    return np.asarray(value).tolist()


def answers_of_model(model):
    X = read_rows("new")
    found = {"predict": model.predict(X), "apply": model.apply(X)}
    if model.schema.task == "classification":
        found["predict_proba"] = model.predict_proba(X)
    if hasattr(model, "shap_values"):
        found["shap_values"] = model.shap_values(X[:2])
    if getattr(model, "_keeps_targets", False):
        found["quantiles"] = model.predict_quantiles(X, [0.1, 0.5, 0.9])
    return {name: plain(value) for name, value in found.items()}


def answers_of_estimator(estimator):
    found = {name: getattr(estimator, name) for name in FITTED if hasattr(estimator, name)}
    found["predict"] = estimator.predict(read_rows("new"))
    if "oob_prediction_" in found:
        found["oob_quantiles"] = estimator.oob_quantiles([0.1, 0.9])
    first = getattr(estimator, "estimators_", [estimator])[0]
    if hasattr(first, "tree_"):
        found["n_node_samples"] = first.tree_.n_node_samples
    return {name: plain(value) for name, value in found.items()}

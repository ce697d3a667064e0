"""No export names the values of a column that nothing tests."""

import json
import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from databases import connect

from sapwood import DecisionTreeClassifier, RandomForestClassifier, RuleClassifier, export

X = pd.DataFrame(
    {
        "name": ["secret a", "secret a", "secret b", "secret b"] * 10,
        "code": pd.Categorical([987654, 987655] * 2).repeat(10),
        "x": [1.0, 2.0] * 20,
        "nothing": pd.Series([None] * 40, dtype=object),
    }
)
Y = ["no", "yes"] * 20
LEARNERS = {
    "tree": DecisionTreeClassifier(),
    "forest": RandomForestClassifier(3, max_features=None, random_state=0),
    "rules": RuleClassifier(),
}


@pytest.fixture(params=LEARNERS)
def model(request):
    return LEARNERS[request.param].fit(X, Y).model_


def test_json_and_sql(model):
    described = export.to_dict(model)
    assert [feature["categories"] for feature in described["features"]] == [[], [], None, []]
    sql = export.to_sql(model)
    assert "secret" not in json.dumps(described) + sql
    with connect("sqlite") as database:
        database.load(X[["x"]])
        assert [row[0] for row in database.run(sql)] == Y


@pytest.mark.parametrize("model", ["tree", "forest"], indirect=True)
def test_onnx_shap_and_sklearn(model):
    graph, rows = export.to_onnx(model).SerializeToString(), X.drop(columns="nothing")
    assert b"secret" not in graph + pickle.dumps(export.to_shap(model, rows))
    assert np.float64(987654).tobytes() not in graph
    session = onnxruntime.InferenceSession(graph)
    assert session.run(None, export.onnx_inputs(model, rows))[0].tolist() == Y
    coded = pd.DataFrame(model.schema.encode(rows), columns=X.columns)
    assert export.to_sklearn(model).predict(coded).tolist() == Y


def test_a_feature_with_no_categories_may_be_absent_or_hold_anything(model):
    for rows in (X.drop(columns="nothing"), X.assign(nothing="new"), X.assign(nothing=7)):
        assert model.predict(rows).tolist() == Y
        assert model.explain(rows[1:2]).prediction == "yes"


def test_a_feature_with_no_categories_refuses_none():
    tree = DecisionTreeClassifier(unknown="error").fit(X[["x", "nothing"]], Y)
    assert "nothing" not in export.to_sql(tree)


def test_the_row_to_explain_may_lack_a_feature_with_no_categories(model):
    assert model.explain(X.drop(columns="nothing").iloc[1]).prediction == "yes"

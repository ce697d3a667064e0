"""examples/serve.py, on a loopback port."""

import http.client
import json
import runpy
import subprocess
import sys
from pathlib import Path

from tables import play_tennis

from sapwood import RandomForestClassifier

SCRIPT = Path(__file__).parents[2] / "examples" / "serve.py"
# Runs it with the heavy libraries made impossible to import.
RUNNER = """
import runpy, sys
sys.modules.update(dict.fromkeys(["pandas", "pyarrow", "scipy", "sklearn", "narwhals", "polars"]))
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def test_records_are_answered(tmp_path):
    X, y = play_tennis(numeric=True)
    forest = RandomForestClassifier(10, random_state=0).fit(X, y)
    forest.model_.save(tmp_path / "m")
    records = json.loads(X.to_json(orient="records")) * 3
    command = [sys.executable, "-c", RUNNER, SCRIPT, tmp_path / "m", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}

    def post(body, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        connection.request("POST", "/", body, headers)
        with connection.getresponse() as response:
            return response.status, json.load(response)

    with subprocess.Popen(command, **pipes) as server:
        try:
            port = int(server.stdout.readline().rpartition(":")[2])
            status, answers = post(json.dumps(records))
            assert status == 200
            assert [own["prediction"] for own in answers] == forest.predict(X).tolist() * 3
            shares = dict(zip(forest.classes_, forest.predict_proba(X)[0], strict=True))
            assert post(json.dumps(records[0]))[1]["probabilities"] == shares
            for body in ("{", "[]", "[1]", '{"a": 1}', json.dumps({key: [1] for key in X})):
                status, answer = post(body)
                assert (status, list(answer)) == (400, ["error"])
            assert post("", **{"Content-Length": "99999999"})[0] == 413
        finally:
            server.kill()


def test_several_outputs_of_classes():
    forest = RandomForestClassifier(3, bootstrap=False).fit([[0], [1]], [[0, 5], [1, 4]])
    answers = runpy.run_path(str(SCRIPT))["answer"](forest.model_, [{"x0": 1}])
    assert json.loads(json.dumps(answers)) == [
        {"prediction": [1, 4], "probabilities": [{"0": 0, "1": 1}, {"4": 1, "5": 0}]}
    ]

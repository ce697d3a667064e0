"""C4.5 with pruning beside Weka's J48. Needs SAPWOOD_DATA and WEKA_JAR, as the tests do."""

import os
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import workloads

from sapwood import C45Classifier, read_table

HERE = Path(__file__).parent
JAR = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))


@pytest.mark.skipif(not JAR.exists(), reason="needs Weka")
@pytest.mark.parametrize("file", ["c45/adult.data.gz", "arff/letter.arff.gz", "30% missing"])
def test_c45(measure, data, file, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(HERE.parent / "tests")
    from tables import write_arff

    if file == "30% missing":
        X, y = (part[:30_000] for part in workloads.awkward(file)[:2])
        X, y = (
            pd.DataFrame(X.astype(float)).add_prefix("x"),
            pd.Series(y, dtype=str).astype("category"),
        )
    else:
        X, y = read_table(data / file)
    write_arff(tmp_path / "rows.arff", X, y)
    name = Path(file).name.split(".")[0]
    info = measure(f"C4.5, {name}", "sapwood", lambda: C45Classifier().fit(X, y), 15)
    command = ["java", "-cp", JAR, HERE / "TimeJ48.java", tmp_path / "rows.arff"]
    info["timed_elsewhere"] = {"who": "J48", "time": float(subprocess.check_output(command))}

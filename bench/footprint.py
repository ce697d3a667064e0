"""Fits one forest in a process of its own, and prints its time and memory as JSON. Linux only."""

import ctypes
import gc
import json
import pickle
import re
import sys
import time
from pathlib import Path

import numpy as np
from peers import make


def memory(field):
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def main(folder, who, n_trees):
    X, y = np.load(Path(folder, "X.npy")), np.load(Path(folder, "y.npy"))
    forest = make(who, "forest", int(n_trees))
    loaded, start = memory("VmRSS"), time.perf_counter()
    forest.fit(X, y)
    result = {"time": time.perf_counter() - start, "peak": memory("VmHWM") - loaded}
    result["held"] = memory("VmRSS") - loaded
    result["saved"] = len(pickle.dumps(forest))
    if int(n_trees) == 100:
        model = getattr(forest.set_params(n_jobs=1), "model_", forest)
        rows = [X[i : i + 1] for i in range(10_000)]
        start = time.perf_counter()
        for row in rows:
            model.predict(row)
        result["row"] = (time.perf_counter() - start) / len(rows)
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])

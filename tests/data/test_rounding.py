"""Integers and times that float64 would merge are refused, and all others are told apart."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from sapwood import DecisionTreeClassifier, ID5RClassifier, RandomForestRegressor
from sapwood.training.survey import Totals, survey

START = pd.Timestamp("2024-01-31")
LAST_MOMENTS = [dt.datetime.max, dt.datetime.max.replace(microsecond=999_998)]


def times(*nanoseconds):
    return pd.DataFrame({"x": START + pd.to_timedelta(nanoseconds, "ns")})


def integers(*offsets):
    return pd.DataFrame({"x": [2**60 + offset for offset in offsets]})


MERGED = {
    "int64": integers(0, 1),
    "negative": -integers(2, 1),
    "uint64": pd.DataFrame({"x": np.array([2**64 - 1, 2**64 - 2], np.uint64)}),
    "objects": pd.DataFrame({"x": [2**70, 2**70 + 1]}),
    "polars": pl.from_pandas(integers(0, 1)),
    "times": times(0, 1),
    "zoned": times(1, 2).x.dt.tz_localize("Europe/Oslo").to_frame(),
    "timestamps": times(0, 1).astype(object),
    "arrow-times": pa.Table.from_pandas(times(0, 1)),
    "polars-times": pl.from_pandas(times(0, 1)),
    "durations": pd.DataFrame({"x": pd.to_timedelta([2**60, 2**60 + 1], "ns")}),
    "last-day": pd.DataFrame({"x": np.array(LAST_MOMENTS, "M8[us]")}),
    "last-datetimes": pd.DataFrame({"x": LAST_MOMENTS}, dtype=object),
}


@pytest.mark.parametrize("learner", [DecisionTreeClassifier, RandomForestRegressor, ID5RClassifier])
@pytest.mark.parametrize("case", MERGED)
def test_merged_values_are_refused(case, learner):
    with pytest.raises(ValueError, match=r"in 'x' are too .* to tell apart\. Subtract"):
        learner().fit(MERGED[case], [0, 1])


CLOCK = pa.array([10**13, 10**13 + 1, 10**13 + 1, None], pa.time64("ns"))
APART = {
    "integers": integers(1, 1001, 1001, 2001),
    "times": times(1, 1002, 1002, None),
    "offset": times(0, 1, 1, 2) - START,
    "clock": pa.table({"x": CLOCK}),
    "polars-clock": pl.DataFrame({"x": CLOCK}),
    "pandas-clock": pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(CLOCK)}),
}


@pytest.mark.parametrize("case", APART)
def test_other_values_are_told_apart(case):
    X, y = APART[case], [0, 1, 1, 0]
    assert DecisionTreeClassifier().fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("table", [integers, times])
def test_a_learner_refuses_what_would_merge_with_a_row_that_it_holds(table):
    learner = ID5RClassifier().fit(table(0), [0]).partial_fit(table(5001, 9001), [1, 0])
    before = learner.model_
    for change, offsets in [
        (learner.partial_fit, [1]),
        (learner.partial_fit, [5002]),
        (learner.partial_fit, [20_001, 20_002]),
        (learner.forget, [5002]),
    ]:
        with pytest.raises(ValueError, match="to tell apart"):
            change(table(*offsets), [1] * len(offsets))
        assert learner.model_ == before
    learner.partial_fit(table(5001), [1]).forget(table(5001, 5001), [1, 1])
    assert learner.partial_fit(table(5002), [1]).predict(table(0, 5002)).tolist() == [0, 1]


@pytest.mark.parametrize("table", [integers, times])
def test_a_learner_forgets_its_first_rows(table):
    learner = ID5RClassifier().fit(table(1, 5001), [0, 1])
    assert learner.forget(table(1), [0]).n_rows_ == 1


@pytest.mark.parametrize("table", [integers, times])
def test_a_learner_remembers_how_its_first_rows_were_rounded(table):
    first = ID5RClassifier().fit(table(1, 5001), [0, 1])
    for learner in (pickle.loads(pickle.dumps(first)), first):
        with pytest.raises(ValueError, match="to tell apart"):
            learner.partial_fit(table(0), [1])
        assert learner.partial_fit(table(1, 5001), [0, 1]).n_rows_ == 4


@pytest.mark.parametrize("table", [integers, times])
def test_partitions_are_compared(table):
    offsets = np.arange(5000) * 2048

    def agree(shift):
        totals = Totals("shrunk")
        for X in table(*offsets), table(*offsets[::-1] + shift):
            totals.add(survey(X, offsets % 3, None, None, False))
        return totals.n_rows

    assert agree(0) == agree(1001) == 10_000
    with pytest.raises(ValueError, match=r"in 'x' are too .* to tell apart"):
        agree(1)

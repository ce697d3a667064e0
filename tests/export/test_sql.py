"""SQL, run in real databases, gives what predict gives."""

import numpy as np
import pandas as pd
import pytest
from databases import connect
from tables import (
    awkward_table,
    play_tennis,
    random_learner,
    random_table,
    regression_learner,
    regression_table,
    shrunk_forest,
    with_strangers,
)

from sapwood import (
    AutoForestClassifier,
    C45Classifier,
    DecisionTreeClassifier,
    ID3Classifier,
    RandomForestClassifier,
    RandomForestRegressor,
    RuleClassifier,
    Tree,
    read_table,
)
from sapwood.export import _sql, _sql_size, to_sql
from sapwood.export._cases import TreeCases
from sapwood.export._dialects import Dialect

pytestmark = pytest.mark.filterwarnings("ignore:.*identifier")


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgresql"])
def database(request):
    with connect(request.param) as database:
        yield database


def answers(database, model, X, table="data", **options):
    database.load(X, table)
    sql = to_sql(
        model, table=table, dialect=database.dialect, probabilities=True, keep=["row"], **options
    )
    rows = sorted(database.run(sql), key=lambda row: row[-1])
    return [row[0] for row in rows], np.array([row[1:-1] for row in rows])


def check(database, model, X, **options):
    classes, probabilities = answers(database, model, X, **options)
    assert classes == model.predict(X).tolist()
    np.testing.assert_array_equal(probabilities, model.predict_proba(X))


@pytest.mark.parametrize("seed", range(36))
def test_random_models(database, seed):
    X, y = random_table(seed, 120)
    learner = random_learner(seed).fit(X, y)
    if learner.get_params().get("voting") == "hard" and learner.missing == "fractional":
        with pytest.raises(ValueError, match="hard voting"):
            to_sql(learner)
    else:
        check(database, learner, with_strangers(X))


@pytest.mark.parametrize("seed", range(6))
def test_shrunk_splits(database, seed):
    forest, X = shrunk_forest(seed)
    check(database, forest, with_strangers(X))


@pytest.mark.parametrize("seed", range(3))
def test_shrinkage(database, seed):
    X, y = random_table(seed, 120)
    for kind in (DecisionTreeClassifier, ID3Classifier):
        check(database, kind(shrinkage=5).fit(X, y), with_strangers(X))


def test_a_calibrated_forest(database):
    X, y = random_table(1, 150)
    forest, rows = AutoForestClassifier(10, random_state=0).fit(X, y), with_strangers(X)
    classes, probabilities = answers(database, forest, rows)
    assert forest.model_.power not in (None, 1)
    assert classes == forest.predict(rows).tolist()
    np.testing.assert_allclose(probabilities, forest.predict_proba(rows), rtol=1e-13)


@pytest.mark.parametrize("seed", range(8))
def test_regression(database, seed):
    X, y = regression_table(seed, 100)
    learner, rows = regression_learner(seed).fit(X, y), with_strangers(X)
    database.load(rows)
    found = database.run(to_sql(learner, dialect=database.dialect, keep=["row"]) + " ORDER BY 2")
    assert [row[0] for row in found] == learner.predict(rows).tolist()


@pytest.mark.parametrize("method", ["c45", "simple"])
@pytest.mark.parametrize("seed", range(6))
def test_rule_lists(database, method, seed):
    X, y = random_table(seed, 150)
    missing = ["fractional", "best_side"][seed % 2]
    learner = RuleClassifier(method=method, missing=missing, nominal_splits="grouped").fit(X, y)
    check(database, learner, with_strangers(X))


@pytest.mark.parametrize("seed", range(4))
def test_the_heaviest_branch_is_the_one_that_apply_follows(database, seed):
    X, y = random_table(seed, 150)
    tree, rows = ID3Classifier().fit(X, y).model_, with_strangers(X)
    ends = tree.apply(rows)
    counts = tree.nodes.counts[np.where(tree.nodes.weight[ends] > 0, ends, tree.nodes.parent[ends])]
    found = answers(database, tree, rows, missing="heaviest")[1]
    np.testing.assert_allclose(found, counts / counts.sum(1, keepdims=True))


@pytest.mark.parametrize(
    "learner",
    [
        C45Classifier(),
        RandomForestClassifier(20, max_depth=8, random_state=0),
        RuleClassifier(max_depth=6),
    ],
    ids=["tree", "forest", "rules"],
)
def test_adult(database, data, learner):
    learner.fit(*read_table(data / "c45/adult.data.gz"))
    X = read_table(data / "c45/adult.test.gz")[0]
    check(database, learner, pd.concat([X[:2000], with_strangers(X[2000:2500])], ignore_index=True))


def test_postgresql_does_not_compile_a_long_query(data):
    X, y = read_table(data / "c45/adult.data.gz")
    sql = to_sql(C45Classifier().fit(X, y), dialect="postgresql")
    with connect("postgresql") as database:
        database.load(X)
        database.connection.execute("ANALYZE")
        plan = database.run(f"EXPLAIN (FORMAT JSON) {sql}")[0][0][0]["Plan"]
        assert plan["Total Cost"] < float(database.run("SHOW jit_above_cost")[0][0]) / 100


@pytest.mark.parametrize("name", ["soybean", "crx", "hypo"])
def test_other_real_tables(database, data, name):
    X, y = read_table(data / f"c45/{name}.data")
    check(database, C45Classifier().fit(X, y), with_strangers(X))


@pytest.mark.parametrize("learner", [ID3Classifier(), DecisionTreeClassifier()])
def test_names_and_values_stay_text(database, learner):
    X, y = awkward_table()
    check(database, learner.fit(X, y), X, table='x"; DROP TABLE y; --')
    assert learner.score(X, y) == 1


def test_literals_are_exact(database):
    rng, dialect = np.random.default_rng(0), Dialect(database.dialect, None)
    numbers = np.concatenate(
        [
            rng.normal(size=3000) * 10.0 ** rng.integers(-22, 22, 3000),
            rng.normal(size=500) * 10.0 ** rng.integers(-320, 307, 500),
            rng.integers(10**6, size=1500) / 1000 + 1e-6,
            [0, 5e-324, 1.7976931348623157e308, np.inf, -np.inf],
        ]
    ).tolist()
    for part in (numbers[start : start + 1000] for start in range(0, len(numbers), 1000)):
        assert list(database.run(f"SELECT {', '.join(map(dialect.real, part))}")[0]) == part


def test_neighbouring_numbers_infinities_and_a_deep_tree(database):
    values = [-np.inf, -1e308, -1e-300, 0, 1, 1 + 2**-52, 1 + 2**-51, 1e308, 1.7e308, np.inf]
    X = pd.DataFrame({"x": sorted([*values, *range(2, 1500)])})
    tree = DecisionTreeClassifier().fit(X, np.arange(len(X)) % 2).model_
    assert tree.depth > 1000
    check(database, tree, pd.DataFrame({"x": [*X.x, *tree.nodes.cut]}))


@pytest.mark.parametrize(
    "column",
    [
        pd.Timestamp("2024-01-31 23:59:59.999990") + pd.to_timedelta(range(20), "us"),
        pd.date_range("1969-12-31 23:59:59", periods=20, freq="100ms", tz="Asia/Kolkata"),
        pd.to_timedelta(range(20), "h"),
        [False, True] * 10,
        pd.Categorical([3, 10] * 10),
    ],
    ids=["microseconds", "zone", "durations", "booleans", "numbers"],
)
def test_kinds_of_column(database, column):
    X, y = pd.DataFrame({"x": column}), np.arange(20) % 2 == 0
    tree = DecisionTreeClassifier().fit(X, y)
    if database.dialect == "sqlite" and X.x.dtype.kind == "m":
        with pytest.raises(ValueError, match="no type for the durations"):
            to_sql(tree)
    else:
        check(database, tree, X.astype(int) if X.x.dtype == "category" else X)


def test_a_leaf_many_trees_and_many_classes(database):
    X = pd.DataFrame({"x": np.arange(260.0)})
    check(database, DecisionTreeClassifier().fit(X, ["a"] * 260), X)
    check(database, RandomForestClassifier(1100, max_depth=1).fit(X, X.x > 99), X)
    check(database, RandomForestClassifier(2).fit(X, np.arange(260) // 2), X)


def test_an_absent_column_is_an_error(database):
    X, y = play_tennis()
    database.load(X.drop(columns="outlook"))
    with pytest.raises(Exception, match="outlook"):
        database.run(to_sql(C45Classifier().fit(X, y), dialect=database.dialect))


def test_sqlite_reads_imported_text_as_the_model_would():
    tree = DecisionTreeClassifier().fit(
        pd.DataFrame({"x": [0, 5, np.nan]}), ["low", "high", "none"]
    )
    with connect("sqlite") as database:
        database.load(pd.DataFrame({"x": ["0", "10.5", "", "NA"]}))
        assert database.run(to_sql(tree)) == [("low",), ("high",), ("none",), ("none",)]


def test_sqlite_reads_imported_text_as_nominal_numbers():
    X = pd.DataFrame({"x": pd.Categorical([3, 10, 2**60, 2**60 + 1, None])})
    tree = ID3Classifier(missing="separate").fit(X, range(5))
    with connect("sqlite") as database:
        database.load(pd.DataFrame({"x": ["3", "10.0", str(2**60), str(2**60 + 1), ""]}))
        assert database.run(to_sql(tree)) == [(k,) for k in range(5)]


def run_on(database, trained, given, sql_type=None, **options):
    """Each training value is its own class, counted from 0. A missing one has the class -1."""
    X = pd.DataFrame({"x": pd.Series([*trained, None], dtype=object)})
    tree = ID3Classifier(missing="separate", **options).fit(X, [*range(len(trained)), -1])
    database.load(pd.DataFrame({"x": given}))
    if sql_type and database.dialect != "sqlite":
        database.connection.execute(f"ALTER TABLE data ALTER x TYPE {sql_type} USING x::{sql_type}")
    sql = to_sql(tree, dialect=database.dialect, keep=["row"])
    return [row[0] for row in database.run(sql + " ORDER BY 2")]


@pytest.mark.parametrize(
    ("trained", "given", "sql_type", "expected"),
    [
        (["False", "True"], [True, False], None, [1, 0]),
        (["False", "True"], ["True", "False", "other", None], None, [1, 0, -1, -1]),
        (["n", "y"], [True, False], None, [1, 0]),
        (["0", "1"], [True, False], None, [1, 0]),
        (["TRUE", "other"], [True, False], None, [0, -1]),
        (["TRUE", "true"], ["true", "TRUE"], None, [1, 0]),
        ([False, True], ["True", "false", "t", "", None], None, [1, 0, 1, -1, -1]),
        ([False, True], [1, 0], None, [1, 0]),
        (["01234", "007", "55555", "00"], [7, 1234, 55555, 0, 8], None, [1, 0, 2, 3, -1]),
        (["1", "2.50", "-3", "x"], [1.0, 2.5, -3, np.nan, 4, np.nan], None, [0, 1, 2, -1, -1, -1]),
        (["1", "2.5"], [1.0, 2.5], "decimal(9, 3)", [0, 1]),
        (["0.10", "0.2"], [0.1, 0.2], "real", [0, 1]),
        (["1", "Inf"], [1.0, np.inf], None, [0, 1]),
        (["01", "1"], ["1", "01", "001"], None, [1, 0, -1]),
        ([str(2**60), str(2**60 + 1)], [2**60 + 1, 2**60], None, [1, 0]),
        (["a", "b"], [np.nan, np.nan], None, [-1, -1]),
        (["2024-01-31", "x"], ["2024-01-31"], "date", [0]),
        (np.float32([0.1, 0.2]).tolist(), [0.2, 0.1, 0.3], None, [1, 0, -1]),
        ([0.1, 0.2], np.float32([0.2, 0.1]).tolist(), "real", [1, 0]),
    ],
)
def test_categories_match_a_column_of_another_type(database, trained, given, sql_type, expected):
    assert run_on(database, trained, given, sql_type, categorical_features=["x"]) == expected


@pytest.mark.parametrize(
    ("trained", "given", "problem"),
    [
        (["a", "b"], [1], "is not text"),
        (["a", "b"], [True], "is not text"),
        (["False", "True"], [2], "is not text"),
        (["01", "1"], [1], "could be several"),
        (["TRUE", "true"], [True], "could be several"),
        ([str(2**60), str(2**60 + 1)], [2.0**60], "has too many digits"),
        ([False, True], ["maybe"], "is neither true nor false"),
        ([False, True], [2], "is neither true nor false"),
    ],
)
def test_a_value_that_cannot_be_matched_fails(database, trained, given, problem):
    with pytest.raises(Exception, match=f"Column x has a value that {problem}"):
        run_on(database, trained, given)


def test_times_and_text_are_not_taken_for_each_other(database):
    days = pd.to_datetime(["2024-01-31", "2024-02-01"])
    if database.dialect != "sqlite":
        with pytest.raises(Exception, match="Column x has a value that is a time"):
            run_on(database, ["31.01.2024", "01.02.2024"], days)
        return
    assert run_on(database, days, ["2024-01-31", "", "NA", None]) == [0, -1, -1, -1]
    for trained, given in [
        (days, "01.02.2024"),
        (days, "2024-13-01"),
        (days, 2024),
        ([1, 2], "1,5"),
    ]:
        with pytest.raises(Exception, match="Column x has a value that is not a"):
            run_on(database, trained, [given])


def noisy_model(learner, n_rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3))).add_prefix("x")
    return learner.fit(X, rng.integers(3, size=n_rows))


@pytest.mark.parametrize(
    ("learner", "n_rows", "most_trees"),
    [
        (RandomForestClassifier(random_state=0), 6000, 2),
        (RandomForestRegressor(random_state=0), 15_000, 2),
        (RandomForestClassifier(missing="fractional", random_state=0), 3000, 0),
    ],
)
def test_too_large_a_model_is_refused_before_it_is_written(
    monkeypatch, learner, n_rows, most_trees
):
    begun = []
    monkeypatch.setattr(_sql, "TreeCases", lambda *given: begun.append(1) or TreeCases(*given))
    with pytest.raises(ValueError, match="too large for SQL"):
        to_sql(noisy_model(learner, n_rows))
    assert len(begun) <= most_trees


@pytest.mark.parametrize("seed", range(24))
def test_a_query_that_just_fits_is_accepted(monkeypatch, seed):
    if seed % 2:
        learner = regression_learner(seed // 2, "best_side").fit(*regression_table(seed, 300))
    else:
        learner = random_learner(seed // 2, "best_side").fit(*random_table(seed, 300))
    sql = to_sql(learner)
    monkeypatch.setattr(_sql_size, "MOST_CHARACTERS", len(sql))
    monkeypatch.setattr(_sql_size, "_LEAST_LINES", 100)
    assert to_sql(learner) == sql


def test_too_large_a_tree_is_refused_before_it_is_written(monkeypatch):
    tree = noisy_model(DecisionTreeClassifier(), 3000)
    monkeypatch.setattr(_sql_size, "MOST_CHARACTERS", len(to_sql(tree)) // 4)
    monkeypatch.setattr(_sql, "TreeCases", None)
    with pytest.raises(ValueError, match="too large for SQL"):
        to_sql(tree)


def test_columns_named_true_and_false(database):
    X = pd.DataFrame({"True": [0.0, 7, 0, 7], "false": 5, "flag": [False, False, True, True]})
    check(database, ID3Classifier().fit(X, range(4)), X)


def test_text_is_compared_exactly_under_any_collation(database):
    X, run = pd.DataFrame({"x": ["a", "A", "b", "B"]}), database.connection.execute
    tree = ID3Classifier(missing="separate").fit(X.replace("B", None), range(4))
    if database.dialect == "postgresql":
        run("CREATE COLLATION nocase (provider=icu, locale='und-u-ks-level2', deterministic=false)")
    run("CREATE TABLE folded (x text COLLATE nocase)")
    run("INSERT INTO folded VALUES ('a'), ('A'), ('b'), ('B')")
    found = database.run(to_sql(tree, table="folded", dialect=database.dialect, keep=["x"]))
    assert sorted(found) == list(zip(tree.predict(X), X.x, strict=True))


@pytest.mark.parametrize("categories", [["a  ", "abc", "   "], ["a", "abc", ""]])
def test_postgresql_pads_fixed_width_text(categories):
    X = pd.DataFrame({"x": [*categories, None]})
    tree = ID3Classifier(missing="separate").fit(X, range(4))
    with connect("postgresql") as database:
        database.load(X)
        database.connection.execute("ALTER TABLE data ALTER x TYPE char(3)")
        found = database.run(to_sql(tree, dialect="postgresql", keep=["row"]))
    assert sorted(found) == [(k, k) for k in range(4)]


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
@pytest.mark.parametrize("start", ["2024-01-31", "1969-12-31 23:59:59.999998"])
def test_nanoseconds(dialect, start):
    X = pd.DataFrame({"x": pd.Timestamp(start) + pd.to_timedelta(range(0, 5000, 260), "ns")})
    tree = DecisionTreeClassifier().fit(X, np.arange(len(X)) % 2)
    with connect(dialect) as database:
        database.connection.execute("CREATE TABLE data (x timestamp_ns)")
        database.connection.executemany("INSERT INTO data VALUES (?)", [[str(t)] for t in X.x])
        found = database.run(to_sql(tree, dialect=dialect, keep=["x"]))
    assert [row[0] for row in found] == tree.predict(X).tolist()


def test_the_deepest_nesting_allowed_runs_in_sqlite():
    def complete(depth):
        bits = (np.arange(2**depth)[:, None] >> np.arange(depth)) & 1
        X = pd.DataFrame(bits * 1.0).add_prefix("x")
        forest = RandomForestClassifier(2, bootstrap=False, max_features=None, random_state=0)
        return forest.fit(X, bits.sum(1) % 2), X[:200]

    with connect("sqlite") as database:
        check(database, *complete(12))
    with pytest.raises(ValueError, match="cannot nest CASE 13 deep"):
        to_sql(complete(13)[0])


def test_refusals():
    X, y = play_tennis()
    deep = ID3Classifier().fit(np.arange(600)[:, None], np.arange(600) % 2)
    twins = pd.DataFrame({"a": [0, 0, 1, 1], "A": [0, 1, 0, 1]})
    for model, options, message in [
        (deep, {}, "too large for SQL"),
        (C45Classifier(unknown="error").fit(X, y), {}, "unseen categories"),
        (ID3Classifier().fit(twins, [0, 1, 1, 0]), {}, "cannot tell the names"),
        (ID3Classifier().fit([["a\0"], ["b"]], [0, 1]), {}, "NUL"),
        (Tree.from_counts("[1,2]"), {"dialect": "mysql"}, "dialect must be"),
        (C45Classifier(), {}, "fitted estimator"),
    ]:
        with pytest.raises(ValueError, match=message):
            to_sql(model, **options)

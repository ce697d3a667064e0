"""A rule list as a file's arrays. `RuleList` says what its figures and shares are."""

import itertools
from collections.abc import Sequence

import numpy as np

from ..._util import Array
from ..branches import Bound, Clause, Premise
from ..compact import narrow
from .archive import Contents


def rule_arrays(
    premises: Sequence[Premise], figures: Array, shares: Array
) -> dict[str, list[Array]]:
    clauses = [clause for premise in premises for clause in premise]
    bounds = [bound or Bound(np.nan, 0) for c in clauses for bound in (c.low, c.high)]
    whole = {
        "size": [len(premise) for premise in premises],
        "feature": [clause.feature for clause in clauses],
        "missing": [clause.missing for clause in clauses],
        "n_members": [-1 if c.categories is None else len(c.categories) for c in clauses],
        "members": [category for clause in clauses for category in clause.categories or ()],
        "gap": [bound.gap for bound in bounds],
    }
    arrays = {name: [narrow(np.array(numbers, np.int64))] for name, numbers in whole.items()}
    arrays["cut"] = [np.array([bound.cut for bound in bounds], float)]
    arrays |= {"figures": [figures.ravel()], "probabilities": [shares.ravel()]}
    return arrays


def read_rules(contents: Contents) -> tuple[list[Premise], Array, Array]:
    """What `rule_arrays` was given. Raises ValueError unless that makes a valid list."""
    schema, clauses = contents.schema, _read_clauses(contents)
    (sizes,), (figures,) = contents.parts("size"), contents.parts("figures", real=True)
    (shares,) = contents.parts("probabilities", real=True)
    shares = shares.astype(float).reshape(len(sizes) + 1, len(schema.classes))
    if (sizes < 1).any() or sizes.sum() != len(clauses):
        raise ValueError("the conditions do not fit the rules")
    if not (((shares >= 0) & (shares <= 1)).all() and np.allclose(shares.sum(1), 1)):
        raise ValueError("a rule's probabilities do not add up to 1")
    rest = iter(clauses)
    premises = [tuple(itertools.islice(rest, size)) for size in sizes.tolist()]
    return premises, figures.astype(float).reshape(len(sizes), 3), shares


def _read_clauses(contents: Contents) -> list[Clause]:
    (cuts,) = contents.parts("cut", real=True)
    (gaps,), (members,) = contents.parts("gap"), contents.parts("members")
    ((features,), (missing,), (sizes,)) = map(contents.parts, ("feature", "missing", "n_members"))
    pairs = zip(cuts.astype(float).tolist(), gaps.tolist(), strict=True)
    bounds = [Bound(cut, gap) if cut == cut else None for cut, gap in pairs]
    clauses, rest, n_categories = [], iter(members.tolist()), contents.schema._n_categories
    columns = features.tolist(), bounds[::2], bounds[1::2], sizes.tolist(), missing.tolist()
    for feature, low, high, size, takes_missing in zip(*columns, strict=True):
        listed = tuple(itertools.islice(rest, max(size, 0)))
        if not (
            0 <= feature < len(n_categories)
            and listed == tuple(sorted(set(listed)))
            and all(0 <= category < n_categories[feature] for category in listed)
            and not ((low or high) and (size >= 0 or n_categories[feature] >= 0))
            and not (low and low.cut == np.inf)
        ):
            raise ValueError("a condition does not fit its feature")
        clauses.append(
            Clause(feature, low, high, None if size < 0 else listed, bool(takes_missing))
        )
    if np.maximum(sizes, 0).sum() != len(members):
        raise ValueError("some categories belong to no condition")
    return clauses

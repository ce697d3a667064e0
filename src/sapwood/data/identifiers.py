"""Finds the nominal columns that only name their rows. A tree could but memorise them."""

from collections.abc import Collection

import numpy as np

from .._util import DataWarning, name_some, option, warn
from .dataset import Dataset

# By `nominal_splits`, the share of distinct values that makes an identifier. Shrunk splits are
# safe with more of them. The other kinds of split test every column.
_DISTINCT_SHARES = {"auto": 0.75, "shrunk": 0.95}
# Fewer values than the first show nothing, and up to the second they must all be distinct.
FEWEST_VALUES, _FEW_VALUES = 10, 50


def is_identifier(n_distinct: int, n_known: int, nominal_splits: str) -> bool:
    if nominal_splits not in _DISTINCT_SHARES or n_known < FEWEST_VALUES:
        return False
    if n_known <= _FEW_VALUES:
        return n_distinct == n_known
    return n_distinct >= _DISTINCT_SHARES[nominal_splits] * n_known


def find_identifiers(dataset: Dataset, nominal_splits: str) -> list[int]:
    n_categories, found = dataset.schema._n_categories, []
    for j in np.flatnonzero(n_categories >= FEWEST_VALUES).tolist():
        n_known = dataset._count_known(j)
        most_distinct = min(int(n_categories[j]), n_known)  # which spares most columns a count
        if is_identifier(most_distinct, n_known, nominal_splits):
            n_distinct = int(np.count_nonzero(dataset._count_rows(j)))
            if is_identifier(n_distinct, n_known, nominal_splits):
                found.append(j)
    return found


def note_identifiers(names: Collection[str]) -> None:
    if not names:
        return
    subject = "looks like an identifier" if len(names) == 1 else "look like identifiers"
    warn(
        f"{name_some(names)} {subject}, with nearly one value a row, and will not be tested. "
        f"{option('nominal_splits', 'multiway')} tests every column.",
        DataWarning,
    )

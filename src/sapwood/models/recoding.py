"""Rewrites a stored tree for a schema with more categories, so that it answers as it did.

A category that the tree has never known was a missing value to it, and takes that one's branch.
Only a test of two sets or of groups can say so, and any other test of the feature becomes one.
"""

import dataclasses
from typing import NamedTuple

import numpy as np

from .._core.tree.flat_tree import (
    KIND_CUT,
    KIND_GROUPED,
    KIND_LEAF,
    KIND_MULTIWAY,
    KIND_SUBSET,
    MISSING_NO_BRANCH,
    MISSING_SHARED,
)
from .._util import Array
from ..data.cells import Cells
from ..data.schema import Schema
from .compact import Compact, expand, narrow, starts


class _Entries(NamedTuple):
    """The categories that some tests list. All others take their test's last branch."""

    tests: Array  # each one's place among those tests
    codes: Array
    branches: Array


class Recoding:
    def __init__(self, before: Schema, after: Schema) -> None:
        """Each code of a changed feature, and its missing one, gets a run of the later codes."""
        self.before, self.is_changed = before, np.zeros(len(before.kinds), bool)
        coder, runs, sizes = dataclasses.replace(before, unknown="missing")._coder, [], []
        for j, (old, new) in enumerate(zip(before.categories, after.categories, strict=True)):
            earlier = np.zeros(0, np.intp)
            if old and new and old != new:
                found = coder.encode_column(j, Cells("nominal", np.arange(len(new)), new))
                earlier, self.is_changed[j] = np.nan_to_num(found, nan=len(old)).astype(int), True
            runs.append(np.argsort(earlier, kind="stable"))
            sizes.append(np.bincount(earlier, minlength=len(old or ()) + 1))
        self.first_runs = starts(np.array(list(map(len, sizes))))  # by feature
        self.later_codes, self.run_sizes = np.concatenate(runs), np.concatenate(sizes)

    def apply(self, tree: Compact) -> Compact:
        if not self.is_changed[tree.feature].any():
            return tree
        nodes = expand(tree, self.before).nodes.copy()
        is_test = nodes["kind"] != KIND_LEAF
        changed = np.flatnonzero(is_test & self.is_changed[nodes["feature"]])
        tests = nodes[changed]
        n_known = self.before._n_categories[tests["feature"]]
        entries = _listed(tests, tree.members, n_known)
        # The empty branches of a multiway test become one empty leaf, after its other children.
        is_multiway = tests["kind"] == KIND_MULTIWAY
        lacks_missing = tests["missing"] == MISSING_NO_BRANCH
        lacks_known = np.bincount(entries.tests, minlength=len(tests)) < n_known
        needs_leaf = is_multiway & (lacks_missing | lacks_known)
        self._check(tests, n_known, needs_leaf & bool(len(tree.means) or len(tree.node_values)))
        tests["missing"][lacks_missing] = tests["n_children"][lacks_missing]
        leaf_places = (tests["child"] + tests["n_children"])[needs_leaf]
        tests["n_children"] += needs_leaf
        is_grouped = is_multiway | (tests["kind"] == KIND_GROUPED)
        tests["kind"] = np.where(is_grouped, KIND_GROUPED, KIND_SUBSET)

        members, sizes = _as_members(tests, self._recoded(tests, entries, n_known))
        tests["start"], tests["size"] = len(tree.members) + starts(sizes), sizes
        was_cut = tree.kind == KIND_CUT
        nodes[changed] = tests
        kept_cuts = (nodes["kind"] == KIND_CUT)[was_cut]
        nodes["size"][~is_test] = tree.size[~is_test[~was_cut]]  # as it is stored
        nodes = np.insert(nodes, leaf_places, np.zeros((), nodes.dtype))
        tests = nodes[nodes["kind"] != KIND_LEAF]
        places = _spread(tests["start"], tests["size"])[1]
        leaf_rows = nodes["n_values"][nodes["kind"] == KIND_LEAF]
        return tree._replace(
            kind=narrow(nodes["kind"]),
            size=narrow(nodes["size"][nodes["kind"] != KIND_CUT]),
            missing=narrow(tests["missing"]),
            cut=tree.cut[kept_cuts],
            gap=tree.gap[kept_cuts],
            members=narrow(np.append(tree.members, members)[places]),
            leaf_rows=narrow(leaf_rows) if len(tree.leaf_rows) else tree.leaf_rows,
        )

    def _recoded(self, tests: Array, entries: _Entries, n_known: Array) -> _Entries:
        """By the later codes, ascending in each test."""
        missing = tests["missing"]
        listing = np.flatnonzero((missing >= 0) & (missing < tests["n_children"] - 1))
        owners = np.append(entries.tests, listing)
        runs = self.first_runs[tests["feature"][owners]] + np.append(
            entries.codes, n_known[listing]
        )
        which, places = _spread(starts(self.run_sizes)[runs], self.run_sizes[runs])
        owners, codes = owners[which], self.later_codes[places]
        branches = np.append(entries.branches, missing[listing])[which]
        order = np.lexsort((codes, owners))
        return _Entries(owners[order], codes[order], branches[order])

    def _check(self, tests: Array, n_known: Array, needs_value: Array) -> None:
        """No test can share a category among its branches, and an empty leaf has no value."""
        has_new = self.run_sizes[self.first_runs[tests["feature"]] + n_known] > 0
        for faulty, kind in (
            ((tests["missing"] == MISSING_SHARED) & has_new, "Trees with missing='fractional'"),
            (needs_value, "Regression trees, and constrained ones, with multiway splits"),
        ):
            if faulty.any():
                name = self.before.feature_names[tests["feature"][faulty][0]]
                raise ValueError(
                    f"{kind} cannot take other categories of {name!r} and still answer as they "
                    "did. Declare the same categories in every table, as with a pandas Categorical."
                )


def _listed(tests: Array, members: Array, n_known: Array) -> _Entries:
    """A cut of a nominal feature parts all its categories from a missing value."""
    kinds = tests["kind"]
    is_cut, is_grouped = kinds == KIND_CUT, kinds == KIND_GROUPED
    n_listed = np.select([is_cut, is_grouped], [n_known, tests["size"] // 2], tests["size"])
    owners, ranks = _spread(np.zeros(len(tests), int), n_listed)
    codes, branches = ranks.copy(), ranks * (kinds == KIND_MULTIWAY)[owners]
    places = tests["start"][owners] + ranks
    codes[~is_cut[owners]] = members[places[~is_cut[owners]]]
    branches[is_grouped[owners]] = members[(places + n_listed[owners])[is_grouped[owners]]]
    is_known = codes < n_known[owners]
    return _Entries(owners[is_known], codes[is_known], branches[is_known])


def _as_members(tests: Array, entries: _Entries) -> tuple[Array, Array]:
    """Those of tests of two sets or of groups, as docs/format.md lays them out; and their sizes."""
    is_grouped = tests["kind"] == KIND_GROUPED
    n_listed = np.bincount(entries.tests, minlength=len(tests))
    sizes = np.where(is_grouped, 2 * n_listed + 1, n_listed)
    members, places = np.empty(sizes.sum(), int), _spread(starts(sizes), n_listed)[1]
    members[places + (n_listed * is_grouped)[entries.tests]] = entries.branches
    members[places] = entries.codes
    members[(starts(sizes) + sizes - 1)[is_grouped]] = tests["n_children"][is_grouped]
    return members, sizes


def _spread(begins: Array, sizes: Array) -> tuple[Array, Array]:
    """For each place in a series of ranges: its range's number, and the place."""
    numbers = np.repeat(np.arange(len(sizes)), sizes)
    return numbers, np.arange(len(numbers)) + (begins - starts(sizes))[numbers]

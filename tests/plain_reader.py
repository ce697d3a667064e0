"""Reads and predicts from a saved model by docs/format.md alone, sharing no code with sapwood."""

import hashlib
import itertools
import json
import struct

LEAF, CUT, SUBSET, MULTIWAY, GROUPED = range(5)


def read(content):
    """The header, and for each tree an iterator over each of its arrays."""
    magic, version, length = struct.unpack_from("<8sIQ", content)
    assert magic == b"\x89sapwood"
    assert 1 <= version <= 4
    assert hashlib.sha256(content[:-32]).digest() == content[-32:]
    header, offset, parts = json.loads(content[20 : 20 + length]), 20 + length, {}
    for name, described in header["arrays"].items():
        letter = {"|i1": "b", "<i2": "h", "<i4": "i", "<f8": "d"}[described["type"]]
        for tree, n in enumerate(described["lengths"]):
            form = f"<{n}{letter}"
            parts.setdefault(tree, {})[name] = iter(struct.unpack_from(form, content, offset))
            offset += struct.calcsize(form)
    assert offset == len(content) - 32
    return header, list(parts.values())


def take(values, n):
    return list(itertools.islice(values, n))


def build_tree(arrays, n_classes):
    nodes = [{"kind": kind} for kind in arrays["kind"]]
    unplaced = iter(nodes[1:])
    for node in nodes:
        kind = node["kind"]
        size = 0 if kind == CUT else next(arrays["size"])
        if kind == LEAF and n_classes:
            node["sums"], node["children"] = [0] * n_classes, []
            for label in take(arrays["count_classes"], size):
                node["sums"][label] = next(arrays["count_weights"])
            node["weight"] = sum(node["sums"])
        elif kind == LEAF:
            node["weight"], node["children"] = next(arrays["count_weights"]), []
            node["sums"] = [node["weight"] * next(arrays["means"])]
        else:
            node["feature"], node["missing"] = next(arrays["feature"]), next(arrays["missing"])
            node["cut"] = next(arrays["cut"]) if kind == CUT else None
            members = node["members"] = take(arrays["members"], size)
            n_children = size if kind == MULTIWAY else members[-1] if kind == GROUPED else 2
            node["children"] = take(unplaced, n_children)
    for node in reversed(nodes):
        if children := node["children"]:
            node["weight"] = sum(child["weight"] for child in children)
            node["sums"] = list(map(sum, zip(*(child["sums"] for child in children), strict=True)))
    return nodes[0]


def branch_of(node, value):
    """Negative if the value is shared (-1) or has an empty branch (-2)."""
    members, half = node["members"], len(node["members"]) // 2
    if value is None:
        return node["missing"]
    if node["kind"] == CUT:
        return int(value > node["cut"])
    if node["kind"] == SUBSET:
        return int(value not in members)
    if node["kind"] == MULTIWAY:
        return members.index(value) if value in members else -2
    return dict(zip(members[:half], members[half:-1], strict=True)).get(value, members[-1] - 1)


def walk(node, row):
    branch = branch_of(node, row[node["feature"]]) if node["children"] else -2
    if branch == -1:
        children = [child for child in node["children"] if child["weight"]]
        shares = ([p * c["weight"] / node["weight"] for p in walk(c, row)] for c in children)
        return list(map(sum, zip(*shares, strict=True)))
    if branch >= 0 and node["children"][branch]["weight"]:
        return walk(node["children"][branch], row)
    return node.get("shrunk") or shares_at(node)


def shares_at(node):
    return [part / node["weight"] for part in node["sums"]]


def shrink(node, shrunk, shrinkage):
    node["shrunk"], factor = shrunk, node["weight"] / (node["weight"] + shrinkage)
    for child in (own for own in node["children"] if own["weight"]):
        steps = zip(shrunk, shares_at(child), shares_at(node), strict=True)
        shrink(child, [value + (own - above) * factor for value, own, above in steps], shrinkage)


def build_rules(arrays, n_classes):
    def condition():
        feature, missing, n = (next(arrays[name]) for name in ("feature", "missing", "n_members"))
        members, (low, high) = take(arrays["members"], max(n, 0)), take(arrays["cut"], 2)

        def holds(row):
            if (value := row[feature]) is None:
                return missing
            return value in members if n >= 0 else not (value <= low or value > high)

        return holds

    premises = [[condition() for _ in range(size)] for size in [*arrays["size"], 0]]
    return [(premise, take(arrays["probabilities"], n_classes)) for premise in premises]


def outputs(content, rows):
    """For coded rows, with None for missing: the probabilities, or a list of the one value."""
    header, parts = read(content)
    n_classes = len(header["schema"]["classes"])
    if header["model"]["type"] == "rules":
        rules = build_rules(parts[0], n_classes)
        return [next(p for tests, p in rules if all(t(row) for t in tests)) for row in rows]
    trees, results = [build_tree(arrays, n_classes) for arrays in parts], []
    if "shrinkage" in header["model"]:
        shrink(trees[0], shares_at(trees[0]), header["model"]["shrinkage"])
    for row in rows:
        votes = [walk(tree, row) for tree in trees]
        if header["model"].get("voting") == "hard":
            votes = [[c == vote.index(max(vote)) for c in range(n_classes)] for vote in votes]
        means = [sum(column) / len(trees) for column in zip(*votes, strict=True)]
        if "power" in header["model"]:
            raised = [(mean + 0.05 / n_classes) ** header["model"]["power"] for mean in means]
            means = [own / sum(raised) for own in raised]
        results.append(means)
    return results

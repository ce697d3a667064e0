"""Which part of a file needs which format version.

A file is written in the lowest version that holds all its parts, so that an older release opens
whatever it could have made itself. A part is named by its section and its key. The sections are
the header's "model", "schema" and "arrays", and an incremental learner's "parameters".
"""

from typing import Any

# Every part that version 1 lacks. A writer leaves such a part out unless the model needs it, and a
# reader supplies what its absence means. docs/format.md has the same table in words.
ADDED_IN = {
    ("parameters", "split_missing"): 2,
    ("arrays", "kept_sizes"): 2,
    ("arrays", "kept_targets"): 2,
    ("arrays", "kept_weights"): 2,
    ("arrays", "node_values"): 3,
    ("arrays", "node_costs"): 3,
    ("model", "outputs"): 3,
}


def newest() -> int:
    """The highest version that this release reads."""
    return max(ADDED_IN.values())


def is_optional(section: str, key: str) -> bool:
    return (section, key) in ADDED_IN


def lowest_version(header: dict[str, Any]) -> int:
    parts = [(section, key) for section, entries in header.items() for key in entries]
    if "learner" in header["model"]:
        pairs = header["model"]["learner"]["parameters"].get("pairs", [])
        parts += [("parameters", name) for name, _ in pairs]
    return max(ADDED_IN.get(part, 1) for part in parts)

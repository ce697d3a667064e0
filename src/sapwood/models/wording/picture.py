"""A tree as a Graphviz picture."""

import collections
import dataclasses
import html
import textwrap
from typing import Any

import numpy as np

from ..._core.tree.flat_tree import KIND_LEAF
from ..._util import (
    import_extra,
)
from ..branches import EMPTY, Branch, branches, joined
from ..phrases import show, show_answer, show_weight
from ..stored_tree import StoredTree
from .cuts import survivors

# Okabe and Ito's colours, which the colour-blind can tell apart, then Paul Tol's.
_COLOURS = "#E69F00 #56B4E9 #009E73 #CC79A7 #0072B2 #D55E00 #F0E442 #332288 #999933 #882255 #44AA99"
_TABLE = '<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="{}">{}</TABLE>'
_CUT, _FAINT, _INK = "#C62828", "#9E9E9E", "#333333"
_FEW_NODES, _MOST_NODES = 60, 5000
_MOST_BRANCHES, _MOST_VALUES, _MOST_SHARES = 6, 8, 3
_BAR_WIDTH, _LINE_WIDTH, _MOST_LINES = 84, 24, 8


def render(dot: str, suffix: str) -> bytes:
    graphviz = import_extra("graphviz", "plot", "A picture")
    if dot.count("<TABLE") > 2 * _MOST_NODES:
        raise ValueError(f"Graphviz would take too long over {_MOST_NODES:,} nodes. Set max_depth.")
    try:
        return bytes(graphviz.pipe("dot", suffix, dot.encode(), quiet=True))
    except graphviz.ExecutableNotFound as error:
        raise ImportError("A picture needs Graphviz's dot program: see graphviz.org.") from error
    except graphviz.CalledProcessError as error:
        raise ValueError(f"Graphviz failed: {error.stderr.decode(errors='replace')}") from error


def small_svg(tree: StoredTree) -> str | None:
    """For Jupyter, which shows the tree's text if this is None."""
    if tree.n_nodes > _FEW_NODES:
        return None
    try:
        return render(Drawing(tree, None).write("auto"), "svg").decode()
    except ImportError:
        return None


def _markup(text: str) -> str:
    lines = textwrap.wrap(
        text, _LINE_WIDTH, break_on_hyphens=False, max_lines=_MOST_LINES, placeholder=" ..."
    )
    # Graphviz expands \N and the like even in HTML labels, and 2.43 stumbles on a bare ].
    return (
        "<BR/>".join(
            html.escape(line).replace("\\", "\\\\").replace("]", "&#93;") for line in lines
        )
        or " "
    )


class Drawing:
    """A tree in Graphviz's language, with what `pruned` lacks drawn faint."""

    def __init__(self, tree: StoredTree, pruned: StoredTree | None) -> None:
        self.tree, self.pruned, self.labels = (
            tree,
            pruned,
            list(map(show, tree.schema.classes.tolist())),
        )
        self.places = None if pruned is None else survivors(tree, pruned)
        self.wording = dataclasses.replace(tree._wording, most=_MOST_VALUES)
        self.lines: list[str] = []

    def write(self, max_depth: int | str | None) -> str:
        # Each entry: a node's name here, the stored nodes that it stands for, and their parent.
        level, depth, n_drawn = [(0, [0], 0)], 0, 1
        while level:
            below = [self._groups(nodes[0]) for _, nodes, _ in level]
            too_many = max_depth == "auto" and depth and n_drawn + sum(map(len, below)) > _FEW_NODES
            following = []
            for (name, nodes, parent), groups in zip(level, below, strict=True):
                hidden = bool(groups) and bool(too_many or depth == max_depth)
                self._node(name, nodes, parent, bool(groups), hidden)
                for group in () if hidden else groups:
                    self._edge(name, n_drawn, nodes[0], group)
                    following.append((n_drawn, [branch.child for branch in group], nodes[0]))
                    n_drawn += 1
            level, depth = following, depth + 1
        style = f'fontname="Helvetica", fontsize=11, color="{_INK}"'
        head = [
            "graph [ordering=out, nodesep=0.2, ranksep=0.3];",
            f"node [shape=box, margin=0.04, {style}];",
            f"edge [arrowsize=0.6, {style}];",
        ]
        return "digraph tree {\n" + "".join(f"  {line}\n" for line in head + self.lines) + "}\n"

    def _groups(self, index: int) -> list[list[Branch]]:
        """Empty branches are drawn as one, and among many so are leaves of one class."""
        tree, kinds = self.tree, self.tree._flat.nodes["kind"]
        if index == EMPTY or kinds[index] == KIND_LEAF:
            return []
        options, groups = branches(tree._flat, index, exact=False), collections.defaultdict(list)
        for branch in options:
            key: object = branch.child
            if len(options) > _MOST_BRANCHES and (key == EMPTY or kinds[branch.child] == KIND_LEAF):
                node = np.array([index if key == EMPTY else branch.child])
                key = ("leaf", tree._answers(tree._outputs(node))[0])
            groups[key].append(branch)
        return list(groups.values())

    def _is_gone(self, index: int, parent: int) -> bool:
        if self.places is None or self.pruned is None:
            return False
        if index != EMPTY:
            return index not in self.places
        return parent not in self.places or self._is_new_leaf(parent)

    def _is_new_leaf(self, index: int) -> bool:
        if self.places is None or self.pruned is None or index not in self.places:
            return False
        return bool(self.pruned._flat.nodes["kind"][self.places[index]] == KIND_LEAF)

    def _edge(self, parent_name: int, name: int, parent: int, group: list[Branch]) -> None:
        text = self.wording.predicate(joined(group) if group[1:] else group[0].clause)
        faint = f', style=dashed, color="{_FAINT}", fontcolor="{_FAINT}"'
        is_faint = self._is_gone(group[0].child, parent) or self._is_gone(parent, parent)
        label = _markup(text.removeprefix("= ")).replace("<BR/>", " <BR/> ")
        self.lines.append(f"{parent_name} -> {name} [label=< {label} >{faint * is_faint}];")

    def _node(self, name: int, nodes: list[int], parent: int, is_test: bool, hidden: bool) -> None:
        tree, index = self.tree, nodes[0]
        counts = tree._stats.counts(np.array([k for k in nodes if k != EMPTY], np.intp)).sum(0)
        outputs = tree._outputs(np.array([parent if index == EMPTY else index]))
        is_gone, is_cut = self._is_gone(index, parent), is_test and self._is_new_leaf(index)
        title = answer = show_answer(tree._answers(outputs).tolist()[0])
        if is_test and not hidden:
            title = show(tree.schema.feature_names[tree._flat.nodes["feature"][index]])
        weight = float(counts[0] if tree.schema._regression else counts.sum())
        rows = [f"<B>{_markup(title)}</B>"]
        if weight and tree.schema._regression:
            rows += [f"mean {answer}", f"deviation {(counts[2] / weight) ** 0.5:.3g}"]
        elif weight:
            rows += self._shares(counts, is_gone)
        rows.append("1 row" if weight == 1 else f"{show_weight(weight) if weight else 'no'} rows")
        rows += ["<I>more below</I>"] * hidden
        rows += [f'<FONT COLOR="{_CUT}">pruned to {_markup(answer)}</FONT>'] * is_cut
        table = "".join(f"<TR><TD>{row}</TD></TR>" for row in rows)
        style = ",".join(["solid" if is_test else "rounded", *["dashed"] * is_gone])
        colour = (
            f', color="{_FAINT}", fontcolor="{_FAINT}"' * is_gone
            + f', color="{_CUT}", penwidth=2' * is_cut
        )
        self.lines.append(f'{name} [label=<{_TABLE.format(1, table)}>, style="{style}"{colour}];')

    def _shares(self, counts: Any, is_faint: bool) -> list[str]:
        """A bar of the classes' shares, and the largest in words."""
        weight = counts.sum()
        colours = [colour + "55" * is_faint for colour in _COLOURS.split()]
        widths = np.diff(np.rint(_BAR_WIDTH * counts.cumsum() / weight), prepend=0).astype(int)
        bar = "".join(
            f'<TD BGCOLOR="{colours[c % len(colours)]}" WIDTH="{widths[c]}" HEIGHT="7"></TD>'
            for c in np.flatnonzero(widths).tolist()
        )
        largest = np.argsort(-counts, kind="stable")[: min(_MOST_SHARES, np.count_nonzero(counts))]
        words = [
            f'<FONT COLOR="{colours[c % len(colours)]}">&#9632;</FONT> '
            f"{_markup(self.labels[c])} {counts[c] / weight:.0%}"
            for c in largest.tolist()
        ]
        return [
            _TABLE.format(0, f"<TR>{bar}</TR>"),
            *words,
        ]

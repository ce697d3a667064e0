"""A tree as a Graphviz picture."""

import collections
import dataclasses
import html
import itertools
import math
import textwrap
from typing import NamedTuple

import numpy as np

from ..._core.tree.flat_tree import KIND_LEAF
from ..._util import Array, counted, import_extra
from ..all_but import AllBut
from ..branches import EMPTY, folded_branches, joined
from ..phrases import label_separator, show, show_answer, show_share, show_weight
from ..stored_tree import StoredTree
from .colours import OTHER, blend, class_colours, value_colour
from .cuts import survivors

_TABLE = '<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="{}">{}</TABLE>'
_SMALL = '<FONT POINT-SIZE="9">{}</FONT>'
_CUT, _FAINT, _INK, _LINE, _PAPER = "#C62828", "#9E9E9E", "#222222", "#777777", "#FFFFFF"
_FEW_NODES, _MOST_NODES = 60, 5000
_MOST_BRANCHES, _MOST_VALUES, _MOST_SHARES, _MOST_IDS = 6, 8, 3, 3
_MOST_BOXES = 24  # under one test, when the size is "auto"
_BAR_WIDTH, _LINE_WIDTH, _MOST_LINES = 84, 24, 8
_LEGEND_COLUMNS, _SCALE_STEPS = 5, 24
_LEAF_TINT = 0.45  # of a pure leaf's colour, so that black stays legible on it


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


def top_as_svg(tree: StoredTree) -> str | None:
    """For a notebook, which shows the tree's size in words if this is None."""
    try:
        return render(Drawing(tree, None, False).write("auto"), "svg").decode()
    except ImportError:
        return None


def _markup(text: str) -> str:
    lines = textwrap.wrap(
        text, _LINE_WIDTH, break_on_hyphens=False, max_lines=_MOST_LINES, placeholder=" ..."
    )
    # Graphviz expands \N and the like even in HTML labels, and 2.43 stumbles on a bare ].
    escaped = (html.escape(line).replace("\\", "\\\\").replace("]", "&#93;") for line in lines)
    return "<BR/>".join(escaped) or " "


def _row(*cells: str) -> str:
    return "<TR>" + "".join(f"<TD>{cell}</TD>" for cell in cells) + "</TR>"


def _bar(colours: list[str], widths: list[int], height: int) -> str:
    cells = (
        f'<TD BGCOLOR="{colour}" WIDTH="{width}" HEIGHT="{height}"></TD>'
        for colour, width in zip(colours, widths, strict=True)
        if width
    )
    return _TABLE.format(0, f"<TR>{''.join(cells)}</TR>")


class _Box(NamedTuple):
    """One node of the picture, which may stand for several of the tree's."""

    nodes: list[int]  # stored ones, or EMPTY
    ids: list[int]  # of many empty branches, only enough to show
    parent: int  # stored
    words: str  # on the edge that leads to it
    n_branches: int = 1
    is_rest: bool = False  # it stands for the branches that there was no room for


class Drawing:
    """A tree in Graphviz's language, with what `pruned` lacks drawn faint."""

    def __init__(self, tree: StoredTree, pruned: StoredTree | None, node_ids: bool) -> None:
        self.tree, self.pruned, self.node_ids = tree, pruned, node_ids
        self.labels = list(map(show, tree.schema.classes.tolist()))
        self.separator = label_separator(self.labels)
        self.colours = [] if tree.schema._regression else class_colours(tree)
        self.places = None if pruned is None else survivors(tree, pruned)
        self.wording = dataclasses.replace(tree._wording, most=_MOST_VALUES)
        self.low = self.high = 0.0  # the ends of a regression tree's scale

    def write(self, max_depth: int | str | None) -> str:
        boxes, parents, hidden = self._lay_out(max_depth)
        if self.tree.schema._regression:
            values = [float(self._outputs(box)[0, 0]) for box in boxes]
            self.low, self.high = min(values), max(values)
        style = f'fontname="Helvetica", fontsize=11, fontcolor="{_INK}", color="{_LINE}"'
        lines = [
            "graph [ordering=out, nodesep=0.15, ranksep=0.25, labelloc=t];",
            f'graph [fontname="Helvetica", fontsize=11, label=<{self._legend()}>];',
            f"node [shape=box, margin=0.04, {style}];",
            f"edge [arrowhead=none, {style}];",
        ]
        for name, box in enumerate(boxes):
            lines.append(f"{name} [{self._node(box, name in hidden)}];")
            if name:
                lines.append(f"{parents[name]} -> {name} [{self._edge(box)}];")
        return "digraph tree {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"

    def _lay_out(self, max_depth: int | str | None) -> tuple[list[_Box], list[int], set[int]]:
        """The boxes, level by level; each one's parent; and those that have more below."""
        boxes, parents, start, depth = [_Box([0], [0], 0, "")], [0], 0, 0
        while True:
            level = range(start, len(boxes))
            below = {name: self._children(boxes[name], max_depth == "auto") for name in level}
            n_next = sum(map(len, below.values()))
            is_full = max_depth == "auto" and depth > 0 and len(boxes) + n_next > _FEW_NODES
            if not n_next or is_full or depth == max_depth:
                return boxes, parents, {name for name in level if below[name]}
            start, depth = len(boxes), depth + 1
            for name, children in below.items():
                boxes += children
                parents += [name] * len(children)

    def _is_test(self, box: _Box) -> bool:
        index = box.nodes[0]
        if box.is_rest or index == EMPTY:
            return False
        return bool(self.tree._flat.nodes["kind"][index] != KIND_LEAF)

    def _children(self, box: _Box, is_limited: bool) -> list[_Box]:
        """Empty branches are drawn as one, and among many so are leaves of one class."""
        tree, kinds, index = self.tree, self.tree._flat.nodes["kind"], box.nodes[0]
        if not self._is_test(box):
            return []
        options = folded_branches(tree._flat, index, exact=False)
        covered = {
            number: clause.categories if isinstance(clause.categories, AllBut) else [number]
            for number, (clause, _) in options.items()
        }
        are_many = sum(map(len, covered.values())) > _MOST_BRANCHES
        groups = collections.defaultdict(list)
        for number, (_, child) in options.items():
            key: object = child
            if are_many and (child == EMPTY or kinds[child] == KIND_LEAF):
                node = np.array([index if child == EMPTY else child])
                key = ("leaf", tree._answers(tree._outputs(node))[0])
            groups[key].append(number)
        children = []
        for numbers in groups.values():
            own = [options[number] for number in numbers]
            clause = joined(own) if len(own) > 1 else own[0].clause
            words = self.wording.predicate(clause).removeprefix("= ")
            firsts = (itertools.islice(covered[number], _MOST_IDS + 1) for number in numbers)
            ids = [tree._child_id(index, number) for number in sorted(itertools.chain(*firsts))]
            n_branches = sum(len(covered[number]) for number in numbers)
            children.append(_Box([branch.child for branch in own], ids, index, words, n_branches))
        if not is_limited or len(children) <= _MOST_BOXES:
            return children
        children.sort(key=lambda child: -self._weight(child))
        rest = children[_MOST_BOXES - 1 :]
        nodes, ids = [k for own in rest for k in own.nodes], [k for own in rest for k in own.ids]
        n_rest = sum(own.n_branches for own in rest)
        words = counted(n_rest, "other branch", "other branches")
        return [*children[: _MOST_BOXES - 1], _Box(nodes, ids, index, words, n_rest, True)]

    def _weight(self, box: _Box) -> float:
        return float(self.tree._weights[[k for k in box.nodes if k != EMPTY]].sum())

    def _outputs(self, box: _Box) -> Array:
        stored = np.array([k for k in box.nodes if k != EMPTY], np.intp)
        if box.is_rest and self._weight(box):
            weights = self.tree._weights[stored]
            return np.asarray(np.average(self.tree._outputs(stored), 0, weights)[None])
        return self.tree._outputs(np.array([box.parent if box.nodes[0] == EMPTY else box.nodes[0]]))

    def _is_gone(self, index: int, parent: int) -> bool:
        if self.places is None:
            return False
        if index != EMPTY:
            return index not in self.places
        return parent not in self.places or self._is_new_leaf(parent)

    def _is_new_leaf(self, index: int) -> bool:
        if self.places is None or self.pruned is None or index not in self.places:
            return False
        return bool(self.pruned._flat.nodes["kind"][self.places[index]] == KIND_LEAF)

    def _amount(self, value: float) -> str:
        """A regression tree's value, to three digits of the length of the scale."""
        if self.high > self.low:
            value = round(value, max(2 - math.floor(math.log10(self.high - self.low)), 0))
        return show_answer(value).removesuffix(".0")

    def _legend(self) -> str:
        target = f"<B>{_markup(show(self.tree.schema.target or 'prediction'))}</B> "
        if self.tree.schema._regression:
            steps = [value_colour(k, 0, _SCALE_STEPS - 1) for k in range(_SCALE_STEPS)]
            scale = _bar(steps, [6] * _SCALE_STEPS, 12)
            rows = _row(target, self._amount(self.low), scale, self._amount(self.high))
        else:
            keys = [
                pair for pair in zip(self.colours, self.labels, strict=True) if pair[0] != OTHER
            ]
            if n_others := self.colours.count(OTHER):
                keys.append((OTHER, counted(n_others, "other")))
            cells = [
                f'<TD BGCOLOR="{colour}" WIDTH="12"></TD><TD ALIGN="LEFT">{_markup(label)}  </TD>'
                for colour, label in keys
            ]
            rows = "".join(
                f"<TR><TD>{' ' if k else target}</TD>{''.join(cells[k : k + _LEGEND_COLUMNS])}</TR>"
                for k in range(0, len(cells), _LEGEND_COLUMNS)
            )
        return f'<TABLE BORDER="0" CELLSPACING="3" CELLPADDING="0">{rows}</TABLE>'

    def _edge(self, box: _Box) -> str:
        """Its width follows the share of the rows that take it."""
        label = _markup(box.words).replace("<BR/>", " <BR/> ")
        width = 0.6 + 4 * self._weight(box) / self.tree._weights[0]
        attributes = f"label=< {label} >, penwidth={width:.2f}"
        if self._is_gone(box.nodes[0], box.parent) or self._is_gone(box.parent, box.parent):
            attributes += f', style=dashed, color="{_FAINT}", fontcolor="{_FAINT}"'
        return attributes

    def _node(self, box: _Box, has_more: bool) -> str:
        tree, index, is_test = self.tree, box.nodes[0], self._is_test(box)
        counts = tree._stats.counts(np.array([k for k in box.nodes if k != EMPTY], np.intp))
        outputs, weight = self._outputs(box), self._weight(box)
        is_gone, is_cut = self._is_gone(index, box.parent), is_test and self._is_new_leaf(index)
        title = answer = show_answer(tree._answers(outputs).tolist()[0])
        if tree.schema._regression:
            title = answer = self._amount(float(outputs[0, 0]))
        asks = is_test and not has_more
        if asks:
            title = show(tree.schema.feature_names[tree._flat.nodes["feature"][index]])
        rows = [f"<B>{_markup(title)}</B>"]
        if self.node_ids:
            more = ", ..." if len(box.ids) > _MOST_IDS else ""
            rows.insert(0, _SMALL.format(f"node {', '.join(map(str, box.ids[:_MOST_IDS]))}{more}"))
        if tree.schema._regression:
            fill = value_colour(float(outputs[0, 0]), self.low, self.high)
            if asks:
                is_mean = tree._flat.values is None and not tree._shrinkage
                rows.append(f"{'mean' if is_mean else 'predicts'} {answer}")
            if weight and not box.is_rest:
                rows.append(_SMALL.format(f"deviation {(counts[:, 2].sum() / weight) ** 0.5:.3g}"))
        else:
            label = int(tree._choose(outputs)[0])
            fill = _PAPER
            if not asks:
                fill = blend(
                    _PAPER, self.colours[label], _LEAF_TINT * float(outputs[0, label]) ** 2
                )
            if weight:
                rows += self._shares(counts.sum(0), is_gone)
        size = "1 row" if weight == 1 else f"{show_weight(weight) if weight else 'no'} rows"
        rows.append(_SMALL.format(size))
        if has_more:
            rows.append(_SMALL.format("<I>more below</I>"))
        style, extra = "solid,filled" if is_test else "rounded,filled", ""
        if is_cut:
            rows.append(f'<FONT COLOR="{_CUT}">pruned to {_markup(answer)}</FONT>')
            extra = f', color="{_CUT}", penwidth=2'
        elif is_gone:
            style, fill = style + ",dashed", _PAPER
            extra = f', color="{_FAINT}", fontcolor="{_FAINT}"'
        table = _TABLE.format(1, "".join(map(_row, rows)))
        return f'label=<{table}>, style="{style}", fillcolor="{fill}"{extra}'

    def _shares(self, counts: Array, is_faint: bool) -> list[str]:
        """A bar of the classes' shares, and the largest in words."""
        weight, present = counts.sum(), np.flatnonzero(counts).tolist()
        colours = {c: blend(self.colours[c], _PAPER, 0.67 * is_faint) for c in present}
        widths = np.diff(np.rint(_BAR_WIDTH * counts[present].cumsum() / weight), prepend=0)
        words = [
            f'<FONT COLOR="{colours[c]}">&#9632;</FONT> '
            f"{_markup(self.labels[c])}{self.separator}{show_share(counts[c] / weight, 0)}"
            for c in sorted(present, key=lambda c: -counts[c])[:_MOST_SHARES]
        ]
        bar = _bar(list(colours.values()), widths.astype(int).tolist(), 7)
        return [bar, *map(_SMALL.format, words)]

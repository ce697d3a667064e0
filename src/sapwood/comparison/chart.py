"""Draws accuracy or error against the size of a tree."""

import itertools
from pathlib import Path
from typing import Any

import pandas as pd

from .._util import PathLike, check_choice, check_writable, import_extra, replace_file

_SHAPES = "osD^vPX*"


def check_chart(path: PathLike) -> None:
    """Refuse, before the long work, a chart that could not be drawn."""
    check_choice("The chart's suffix", Path(path).suffix.lower(), (".png", ".svg", ".pdf"))
    check_writable(path)
    import_extra("matplotlib", "plot", "A chart")


def draw_chart(table: pd.DataFrame, path: PathLike) -> None:
    """Of what `compare_pruners` returns."""
    axes = _size_axes(table["leaves"], "Held-out accuracy, with its standard error", shares=True)
    marks = [
        axes.errorbar(row["leaves"], row["accuracy"], row["standard_error"], fmt=shape, capsize=3)
        for (_, row), shape in zip(table.iterrows(), itertools.cycle(_SHAPES))
    ]
    _save(axes, marks, list(map(str, table.index)), path)


def draw_curve(curve: pd.DataFrame, path: PathLike, *, regression: bool) -> None:
    """Of what `size_curve` returns."""
    label = "Root mean squared error" if regression else "Error"
    choices = curve.attrs["pruners"]
    sizes = [*curve["leaves"], *(choice["leaves"] for choice in choices.values())]
    axes = _size_axes(sizes, label, shares=not regression)
    marks = axes.plot(curve["leaves"], curve["training_error"], "--", color="grey")
    marks += axes.plot(curve["leaves"], curve["held_out_error"], ".-", color="black")
    for choice, shape in zip(choices.values(), itertools.cycle(_SHAPES)):
        marks += axes.plot(
            choice["leaves"], choice["held_out_error"], shape, markersize=9, alpha=0.8
        )
    _save(axes, marks, ["training", "held out", *map(str, choices)], path)


def _size_axes(leaves: Any, label: str, *, shares: bool) -> Any:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

    axes = Figure(figsize=(7, 4), layout="constrained").subplots()
    axes.set(xscale="log", xlabel="Leaves", ylabel=label)
    axes.set_xlim(min(leaves) / 1.6, max(leaves) * 1.6)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.7g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    if shares:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    return axes


def _save(axes: Any, marks: list[Any], names: list[str], path: PathLike) -> None:
    for name in axes.figure.legend(marks, names, loc="outside right upper").get_texts():
        name.set_parse_math(False)
    with replace_file(path) as file:
        axes.figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=150)

"""Draws a comparison of pruners: size against accuracy."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._util import PathLike, check_choice, check_writable, import_extra, replace_file

if TYPE_CHECKING:
    import pandas as pd


def check_chart(path: PathLike) -> None:
    """Refuse, before the long work, a chart that could not be drawn."""
    check_choice("The chart's suffix", Path(path).suffix.lower(), (".png", ".svg", ".pdf"))
    check_writable(path)
    import_extra("matplotlib", "plot", "A chart")


def draw_chart(table: "pd.DataFrame", path: PathLike) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    marks: list[Any] = [
        axes.errorbar(row["leaves"], row["accuracy"], row["standard_error"], fmt=shape, capsize=3)
        for (_, row), shape in zip(table.iterrows(), itertools.cycle("osD^vPX*"))
    ]
    axes.set(xscale="log", xlabel="Leaves", ylabel="Held-out accuracy, with its standard error")
    axes.set_xlim(table["leaves"].min() / 1.6, table["leaves"].max() * 1.6)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.7g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    legend = figure.legend(marks, list(map(str, table.index)), loc="outside right upper")
    for name in legend.get_texts():
        name.set_parse_math(False)
    with replace_file(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=150)

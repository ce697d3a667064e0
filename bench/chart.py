"""The README's chart: how many times as fast as each peer sapwood is on the real tables."""

import numpy as np

COLOURS = {"scikit-learn": "#e69f00", "oneDAL": "#0072b2"}
PANELS = {"forest": "Fit a forest", "tree": "Fit one tree", "forest predicts": "A forest predicts"}


def draw(comparisons, path):
    from matplotlib.figure import Figure

    figure = Figure((10, 4.2), dpi=110, layout="constrained")
    panels = figure.subplots(1, len(PANELS), sharey=True)
    for axes, (work, title) in zip(panels, PANELS.items(), strict=True):
        tables = comparisons[work]
        peers = [who for who in COLOURS if who in next(iter(tables.values()))]
        for place, who in enumerate(peers):
            ratios = [entries[who]["ratio"] for entries in tables.values()]
            rows = np.arange(len(tables)) + 0.4 * place - 0.2 * (len(peers) - 1)
            bars = axes.barh(rows, ratios, 0.4, color=COLOURS[who], label=who)
            axes.bar_label(bars, fmt="%.1fx", padding=2, fontsize=8)
        axes.set_yticks(range(len(tables)), list(tables))
        axes.axvline(1, color="black", linewidth=0.8)
        axes.margins(x=0.15)
        axes.set_title(title)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    panels[0].legend(frameon=False)
    figure.supxlabel("The peer's time over sapwood's, on one thread", fontsize=10)
    figure.savefig(path)

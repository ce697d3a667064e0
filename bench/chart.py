"""The README's chart."""

COLOURS = {"scikit-learn": "#d9822b", "oneDAL": "#2b6cb0", "YDF": "#718096", "J48": "#38805a"}


def draw(works, path):
    from matplotlib.figure import Figure

    bars = [
        (work, entry)
        for work, entries in works.items()
        for entry in entries
        if entry["who"] in COLOURS and work.startswith(("dense", "coarse", "flights", "C4.5"))
    ]
    figure = Figure((8, 1 + 0.24 * len(bars)), dpi=110, layout="constrained")
    axes = figure.subplots()
    drawn = axes.barh(
        [f"{work}: {entry['who']}" for work, entry in bars],
        [entry["ratio"] for _, entry in bars],
        color=[COLOURS[entry["who"]] for _, entry in bars],
    )
    axes.bar_label(drawn, fmt="%.1fx", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.margins(x=0.1, y=0.01)
    axes.set_xlabel("The peer's time over sapwood's")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)

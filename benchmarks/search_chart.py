"""The chart of the search benchmark."""

from fractions import Fraction
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

STYLE = {"font.size": 8, "svg.hashsalt": "nearkin", "svg.fonttype": "none"}
MARKS = [("o", "#1f5fa8"), ("D", "#d9822b")]
TICKS = [2.0**power for power in range(-4, 8)]


@matplotlib.rc_context(STYLE)
def draw(timings: list[dict], path: Path) -> None:
    """One line for each shape, with a mark for each thread count."""
    thread_counts = sorted({timing["threads"] for timing in timings})
    first = [timing for timing in timings if timing["threads"] == thread_counts[0]]
    groups = list(dict.fromkeys(timing["group"] for timing in first))
    first.sort(key=lambda timing: (groups.index(timing["group"]), -timing["ratio"]))
    lines = {
        (timing["group"], timing["label"]): at + 1.5 * groups.index(timing["group"])
        for at, timing in enumerate(first)
    }
    figure = Figure(figsize=(8, 1.2 + 0.16 * max(lines.values())), layout="constrained")
    axes = figure.subplots()
    for threads, (marker, colour) in zip(thread_counts, MARKS, strict=False):
        axes.plot([], marker, color=colour, ms=4, label=f"{threads} thread" + "s" * (threads > 1))
        for timing in (timing for timing in timings if timing["threads"] == threads):
            line, fill = (
                lines[timing["group"], timing["label"]],
                "white" if timing["excused"] else colour,
            )
            axes.plot(timing["ratio"], line, marker, color=colour, mfc=fill, ms=4)
    axes.plot([], "o", color="grey", mfc="white", ms=4, label="brief, or mostly copying")
    for group in groups:
        top = min(line for (name, _), line in lines.items() if name == group)
        axes.text(
            -0.01,
            top - 1,
            group,
            transform=axes.get_yaxis_transform(),
            ha="right",
            va="center",
            weight="bold",
        )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.axvline(2, color="black", linewidth=0.8, linestyle="--", label="target")
    axes.set_xscale("log")
    limits = axes.get_xlim()
    axes.set_xticks(TICKS, [f"{Fraction(tick)}×" for tick in TICKS])
    axes.set_yticks(list(lines.values()), [label for _, label in lines])
    axes.set(xlim=limits, ylim=(max(lines.values()) + 1, -2))
    axes.set_xlabel("The fastest peer's time over nearkin's, build plus query")
    axes.minorticks_off()
    axes.grid(color="0.92")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=130, metadata={"Date": None} if path.suffix == ".svg" else None)

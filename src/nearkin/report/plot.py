"""The textbook's figure: known rows, the regions of each answer, and a row with its neighbours."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from nearkin.fitted import Fitted
from nearkin.notices import note, progress
from nearkin.report import inks
from nearkin.report.account_text import shown_target
from nearkin.report.scene import NAME_WIDTH, Panel, Scene, set_scene
from nearkin.report.words import clipped, percent
from nearkin.results import Result

PLAIN_ROW = "#8fd0c3"
TITLE_WIDTH = 44
LETTERS_ALONG_THE_BOTTOM = 56
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # $x$ in a header is text
    "svg.hashsalt": "nearkin",
    "svg.fonttype": "none",
    "font.size": 10,
    "axes.titlesize": 11,
    "text.color": inks.INK,
    "axes.labelcolor": inks.INK,
    "axes.edgecolor": "#aab1ba",
    "xtick.color": inks.MUTED,
    "ytick.color": inks.MUTED,
    "savefig.dpi": 130,
}
STAR: dict[str, Any] = {"marker": "*", "ms": 19, "mfc": "#ffe14d", "mec": inks.INK, "ls": ""}
RING: dict[str, Any] = {"marker": "o", "ms": 13, "mfc": "none", "c": inks.INK, "lw": 1}
REGION_NAME: dict[str, Any] = {
    "ha": "center",
    "va": "center",
    "style": "italic",
    "color": inks.MUTED,
    "zorder": 1.2,
    "clip_on": True,
}
SLANTED: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
SMALL_STAR: dict[str, Any] = STAR | {"ms": 9, "mew": 0.6}


class Plot(Figure):
    """A Matplotlib figure that saves the same bytes each time, and shows itself in a notebook."""

    def savefig(self, fname: Any, **options: Any) -> None:
        format = options.get("format") or Path(str(fname)).suffix[1:].lower()
        undated: dict[str, Any] = {"metadata": {"Date": None}} if format == "svg" else {}
        with style.context(["default", STYLE]), warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            super().savefig(fname, **undated | options)
        if format != "svg" and any("Glyph" in str(warning.message) for warning in warned):
            note("The plot's font lacks some of these letters. A plot ending in .svg shows them.")

    def _repr_png_(self) -> bytes:
        self.savefig(held := io.BytesIO(), format="png", dpi=90)
        return held.getvalue()


def draw_plot(
    fitted: Fitted, rows: Result | None, columns: Sequence[str] = (), positive: int | None = None
) -> Plot:
    """The first of `rows` is joined to its neighbours, and lends the other columns its values."""
    with progress("Plotting"), style.context(["default", STYLE]):
        return _Painter(fitted, set_scene(fitted, rows, columns, positive)).paint()


class _Painter:
    def __init__(self, fitted: Fitted, scene: Scene) -> None:
        self.fitted, self.scene = fitted, scene
        self.target = clipped(fitted.known.target.name, NAME_WIDTH)
        self.crowded = len(scene.targets) > 150
        self.scale: ScalarMappable | None = None
        if not fitted.classes:
            if len(scene.plane.columns) == 2:  # else the number runs up the side
                self.scale = inks.number_scale(fitted.known.targets)
            return
        voted = [int(choice) for panel in scene.panels for choice in scene.targets[panel.voters]]
        self.inks = inks.class_inks(fitted, scene.answers + voted, scene.chance_of)
        if scene.chance_of is not None:
            self.scale = inks.chance_scale(max(panel.grid.max() for panel in scene.panels))

    def paint(self) -> Plot:
        panels = self.scene.panels
        width = 11.5 if len(panels) > 1 else 8
        plot = Plot((width, 6.4), layout=ConstrainedLayoutEngine(w_pad=0.14, h_pad=0.1))
        frames = plot.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, panel in zip(frames, panels, strict=True):
            self._regions(axes, panel)
            self._known_rows(axes)
            self._new_rows(axes, panel)
            self._frame(axes, panel)
        frames[0].set_ylabel(clipped(self.scene.plane.up.column.name, TITLE_WIDTH))
        if self.scale:
            self._colour_bar(plot, frames, self.scale)
        labels, keys = zip(*self._keys(), strict=True)
        lines = math.ceil(sum(len(label) + 7 for label in labels) / (width * 11))
        per_line = math.ceil(len(labels) / lines)
        plot.legend(keys, labels, loc="outside upper left", ncols=per_line, frameon=False)
        caption = textwrap.fill(self.scene.caption, int(width * 14))
        plot.supxlabel(caption, x=0.012, ha="left", size=9, color=inks.MUTED, linespacing=1.4)
        return plot

    def _regions(self, axes: Axes, panel: Panel) -> None:
        plane, grid = self.scene.plane, panel.grid
        across, up = (np.linspace(*side.limits, len(grid)) for side in (plane.across, plane.up))
        if not self.fitted.classes and len(plane.columns) == 1:
            axes.plot(across, grid[0], color=inks.INK, lw=1.2, zorder=2.5)
            return
        if self.scale is None:
            colours = self.inks.regions(grid)
            edges = (np.diff(grid, axis=0, prepend=grid[:1]) != 0) | (
                np.diff(grid, axis=1, prepend=grid[:, :1]) != 0
            )
            if len(grid) > 200:  # on a coarser grid the edges would be bands
                colours[edges] = 0.55
            self._name_regions(axes, panel)
        else:
            colours = self.scale.to_rgba(grid)[..., :3]
        sharp = self.scale is None or len(grid) > 200 or plane.across.jitter or plane.up.jitter
        axes.imshow(
            (255 * colours).round().astype(np.uint8),
            extent=(*plane.across.limits, *plane.up.limits),
            origin="lower",
            aspect="auto",
            interpolation="antialiased" if sharp else "bilinear",
        )
        if self._crosses_even(panel):
            axes.contour(across, up, grid, [0.5], colors=inks.MUTED, linewidths=1, linestyles="--")

    def _name_regions(self, axes: Axes, panel: Panel) -> None:
        plane, places = self.scene.plane, self.scene.places
        lines = [np.linspace(panel.new[0], voter, 64) for voter in places[panel.voters]]
        taken = np.vstack([places, panel.new, *lines])
        for choice, place in plane.heartlands(panel.grid, taken).items():
            name = clipped(self.fitted.classes[choice], NAME_WIDTH // 2 + 4)
            if len(plane.columns) == 1:  # the true classes are named up the side
                name = f"predicted\n{name}"
            axes.text(*place, name, transform=axes.transAxes, **REGION_NAME)

    def _crosses_even(self, panel: Panel) -> bool:
        return self.scene.chance_of is not None and panel.grid.min() < 0.5 < panel.grid.max()

    def _known_rows(self, axes: Axes) -> None:
        (across, up), targets = self.scene.places.T, self.scene.targets
        size, rim = (15, 0.3) if self.crowded else (62, 0.8)
        if not self.fitted.classes:
            colours = self.scale.to_rgba(targets) if self.scale else PLAIN_ROW
            axes.scatter(across, up, s=size, c=colours, edgecolors=inks.INK, linewidths=rim)
            return
        row_inks = self.inks.inks[targets]
        for ink in np.argsort(-np.bincount(row_inks), kind="stable"):  # the rarest on top
            axes.scatter(
                across[row_inks == ink],
                up[row_inks == ink],
                s=size * (1.25 if inks.MARKERS[ink] in "^v" else 1),
                c=inks.COLOURS[ink],
                marker=inks.MARKERS[ink],
                edgecolors="white",
                linewidths=rim,
                alpha=0.8 if self.crowded else 1,
                zorder=1.5 if ink == len(inks.COLOURS) - 1 else 2,
            )

    def _new_rows(self, axes: Axes, panel: Panel) -> None:
        if not len(panel.new):
            return
        ring = RING | {"ms": 8} if self.crowded else RING
        for voter in self.scene.places[panel.voters]:
            ends = np.c_[panel.new[0], voter]
            axes.plot(*ends, markevery=[1], zorder=3, **ring)
        axes.plot(*panel.new[1:].T, zorder=4, **SMALL_STAR)
        axes.plot(*panel.new[0], zorder=5, **STAR)

    def _frame(self, axes: Axes, panel: Panel) -> None:
        across, up = self.scene.plane.across, self.scene.plane.up
        places, labels = zip(*across.ticks(), strict=True)
        tight = len(labels) * (max(map(len, labels)) + 1) > LETTERS_ALONG_THE_BOTTOM
        axes.set_xticks(places, labels, **SLANTED if tight else {})
        axes.set_yticks(*zip(*up.ticks(), strict=True))
        for side, draw_line in ((across, axes.axvline), (up, axes.axhline)):
            for place in side.dividers():
                draw_line(place, color="white", lw=1.5, zorder=1)
        axes.set(xlim=across.limits, ylim=up.limits)
        axes.set_xlabel(clipped(across.column.name, TITLE_WIDTH))
        axes.set_title(panel.title, loc="left", weight="bold", pad=22 if panel.subtitle else 8)
        axes.annotate(
            panel.subtitle,
            (0, 1),
            (0, 7),
            xycoords="axes fraction",
            textcoords="offset points",
            color=inks.MUTED,
        )

    def _colour_bar(self, plot: Plot, frames: np.ndarray, scale: ScalarMappable) -> None:
        bar = plot.colorbar(scale, ax=frames, aspect=30, pad=0.015, label=self.target)
        low, high = scale.get_clim()
        marks = np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high))
        marks = marks[(marks >= low) & (marks <= high * (1 + 1e-12 * np.sign(high)))].tolist()
        if self.scene.chance_of is None:
            bar.set_ticks(marks, labels=[shown_target(mark, self.fitted) for mark in marks])
        else:
            bar.set_ticks(marks, labels=list(map(percent, marks)))
            name = clipped(self.fitted.classes[self.scene.chance_of], NAME_WIDTH)
            bar.set_label(f"Chance that {self.target} is {name}")

    def _keys(self) -> list[tuple[str, Line2D]]:
        def key(ls: Any = "", ms: float = 7, **look: Any) -> Line2D:
            return Line2D([], [], ls=ls, ms=ms, **look)

        keys = [("known row", key(marker="o", mfc=PLAIN_ROW, mec=inks.INK))]
        if self.fitted.classes:
            keys = [
                (clipped(name, NAME_WIDTH), key(marker=inks.MARKERS[ink], c=inks.COLOURS[ink]))
                for ink, name in self.inks.names.items()
            ]
        elif len(self.scene.plane.columns) == 1:
            keys.append(("prediction", key(ls="-", c=inks.INK)))
        if any(map(self._crosses_even, self.scene.panels)):
            keys.append(("even chance", key(ls="--", c=inks.MUTED, lw=1)))
        panel = self.scene.panels[0]
        if len(panel.new):
            keys.append((f"{self.scene.featured}, to predict", key(**STAR | {"ms": 14})))
            nearest = "its nearest row" + "s" * (len(panel.voters) > 1)
            keys.append((nearest, key("-", **RING | {"ms": 9})))
        if len(panel.new) > 1:
            keys.append((f"{len(panel.new) - 1} more to predict", key(**SMALL_STAR)))
        return keys

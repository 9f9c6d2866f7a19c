"""The textbook's figure: known rows, the regions of each answer, and a row with its neighbours."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from nearkin.core.phrases import percent
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.report import palette
from nearkin.report.layout import clipped, told_apart
from nearkin.report.plot_data import NAME_WIDTH, Panel, PlotData

PLAIN_ROW = "#8fd0c3"
TITLE_WIDTH = 44  # letters that fit along an axis
LETTERS_ALONG_THE_BOTTOM = 56  # past this, upright labels would touch
LEGEND_LETTERS, CAPTION_LETTERS = 11, 14  # that fit in an inch
CROWDED = 150  # known rows, past which large marks would hide each other
FINE_GRID = 200  # steps, past which one step is thin enough to draw as a line
STAR: dict[str, Any] = {"marker": "*", "ms": 19, "mfc": "#ffe14d", "mec": palette.INK, "ls": ""}
RING: dict[str, Any] = {"marker": "o", "ms": 13, "mfc": "none", "c": palette.INK, "lw": 1}
REGION_NAME: dict[str, Any] = {
    "ha": "center",
    "va": "center",
    "style": "italic",
    "color": palette.MUTED,
    "zorder": 1.2,
    "clip_on": True,
}
SLANTED: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
SMALL_STAR: dict[str, Any] = STAR | {"ms": 9, "mew": 0.6}


class PlanePainter:
    def __init__(self, model: NeighbourModel, data: PlotData) -> None:
        self.model, self.data = model, data
        self.target = clipped(model.target.name, NAME_WIDTH)
        self.crowded = len(data.targets) > CROWDED
        self.scale: ScalarMappable | None = None
        if not model.target.classes:
            if len(data.plane.columns) == 2:  # else the number runs up the side
                self.scale = palette.number_scale(model.target.values)
            return
        voted = [int(choice) for panel in data.panels for choice in data.targets[panel.voters]]
        self.styles = palette.class_styles(model, data.answers + voted, data.chance_of)
        if data.chance_of is not None:
            self.scale = palette.chance_scale(max(panel.grid.max() for panel in data.panels))

    def paint(self, plot: Figure) -> None:
        panels, width = self.data.panels, plot.get_figwidth()
        frames = plot.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, panel in zip(frames, panels, strict=True):
            self._regions(axes, panel)
            self._known_rows(axes)
            self._new_rows(axes, panel)
            self._frame(axes, panel)
        frames[0].set_ylabel(self._title(self.data.plane.up.column.name))
        if self.scale:
            self._colour_bar(plot, frames, self.scale)
        labels, keys = zip(*self._keys(), strict=True)
        letters = sum(len(label) + 7 for label in labels)  # a key and its gap are as wide as seven
        lines = math.ceil(letters / (width * LEGEND_LETTERS))
        per_line = math.ceil(len(labels) / lines)
        plot.legend(keys, labels, loc="outside upper left", ncols=per_line, frameon=False)
        caption = textwrap.fill(self.data.caption, int(width * CAPTION_LETTERS))
        plot.supxlabel(caption, x=0.012, ha="left", size=9, color=palette.MUTED, linespacing=1.4)

    def _title(self, name: str) -> str:
        """A column's name, on up to about three lines."""
        names = [column.name for column in self.model.schema.columns]
        return textwrap.fill(told_apart(names, 3 * TITLE_WIDTH)[names.index(name)], TITLE_WIDTH)

    def _regions(self, axes: Axes, panel: Panel) -> None:
        plane, grid = self.data.plane, panel.grid
        across, up = (np.linspace(*side.limits, len(grid)) for side in (plane.across, plane.up))
        if not self.model.target.classes and len(plane.columns) == 1:
            axes.plot(across, grid[0], color=palette.INK, lw=1.2, zorder=2.5)
            return
        is_fine = len(grid) > FINE_GRID
        if self.scale is None:
            colours = self.styles.regions(grid)
            if is_fine:  # the edges between regions are grey
                colours[1:][grid[1:] != grid[:-1]] = 0.55
                colours[:, 1:][grid[:, 1:] != grid[:, :-1]] = 0.55
            self._name_regions(axes, panel)
        else:
            colours = self.scale.to_rgba(grid)[..., :3]
        sharp = self.scale is None or is_fine or plane.across.jitter or plane.up.jitter
        axes.imshow(
            (255 * colours).round().astype(np.uint8),
            extent=(*plane.across.limits, *plane.up.limits),
            origin="lower",
            aspect="auto",
            interpolation="antialiased" if sharp else "bilinear",
        )
        if self._crosses_even(panel):
            axes.contour(
                across, up, grid, [0.5], colors=palette.MUTED, linewidths=1, linestyles="--"
            )

    def _name_regions(self, axes: Axes, panel: Panel) -> None:
        plane, places = self.data.plane, self.data.places
        lines = [np.linspace(panel.new[0], voter, 64) for voter in places[panel.voters]]
        taken = np.vstack([places, panel.new, *lines])
        for choice, place in plane.name_places(panel.grid, taken).items():
            name = told_apart(self.model.target.classes, NAME_WIDTH // 2 + 4)[choice]
            if len(plane.columns) == 1:  # the true classes are named up the side
                name = f"predicted\n{name}"
            axes.text(*place, name, transform=axes.transAxes, **REGION_NAME)

    def _crosses_even(self, panel: Panel) -> bool:
        return self.data.chance_of is not None and panel.grid.min() < 0.5 < panel.grid.max()

    def _known_rows(self, axes: Axes) -> None:
        (across, up), targets = self.data.places.T, self.data.targets
        size, rim = (15, 0.3) if self.crowded else (62, 0.8)
        if not self.model.target.classes:
            colours = self.scale.to_rgba(targets) if self.scale else PLAIN_ROW
            axes.scatter(across, up, s=size, c=colours, edgecolors=palette.INK, linewidths=rim)
            return
        row_styles = self.styles.of_class[targets]
        for style in np.argsort(-np.bincount(row_styles), kind="stable"):  # the rarest on top
            axes.scatter(
                across[row_styles == style],
                up[row_styles == style],
                s=size * (1.25 if palette.MARKERS[style] in "^v" else 1),
                c=palette.COLOURS[style],
                marker=palette.MARKERS[style],
                edgecolors="white",
                linewidths=rim,
                alpha=0.8 if self.crowded else 1,
                zorder=1.5 if style == len(palette.COLOURS) - 1 else 2,
            )

    def _new_rows(self, axes: Axes, panel: Panel) -> None:
        if not len(panel.new):
            return
        ring = RING | {"ms": 8} if self.crowded else RING
        for voter in self.data.places[panel.voters]:
            ends = np.c_[panel.new[0], voter]
            axes.plot(*ends, markevery=[1], zorder=3, **ring)
        axes.plot(*panel.new[1:].T, zorder=4, **SMALL_STAR)
        axes.plot(*panel.new[0], zorder=5, **STAR)

    def _frame(self, axes: Axes, panel: Panel) -> None:
        across, up = self.data.plane.across, self.data.plane.up
        places, labels = zip(*across.ticks(), strict=True)
        tight = len(labels) * (max(map(len, labels)) + 1) > LETTERS_ALONG_THE_BOTTOM
        axes.set_xticks(places, labels, **SLANTED if tight else {})
        axes.set_yticks(*zip(*up.ticks(), strict=True))
        for side, draw_line in ((across, axes.axvline), (up, axes.axhline)):
            for place in side.dividers():
                draw_line(place, color="white", lw=1.5, zorder=1)
        axes.set(xlim=across.limits, ylim=up.limits)
        axes.set_xlabel(self._title(across.column.name))
        axes.set_title(panel.title, loc="left", weight="bold", pad=22 if panel.subtitle else 8)
        axes.annotate(
            panel.subtitle,
            (0, 1),
            (0, 7),
            xycoords="axes fraction",
            textcoords="offset points",
            color=palette.MUTED,
        )

    def _colour_bar(self, plot: Figure, frames: np.ndarray, scale: ScalarMappable) -> None:
        bar = plot.colorbar(scale, ax=frames, aspect=30, pad=0.015, label=self.target)
        low, high = scale.get_clim()
        marks = np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high))
        marks = marks[(marks >= low) & (marks <= high * (1 + 1e-12 * np.sign(high)))].tolist()
        if self.data.chance_of is None:
            bar.set_ticks(marks, labels=[self.model.target.show(mark) for mark in marks])
        else:
            bar.set_ticks(marks, labels=list(map(percent, marks)))
            name = clipped(self.model.target.classes[self.data.chance_of], NAME_WIDTH)
            bar.set_label(f"Chance that {self.target} is {name}")

    def _keys(self) -> list[tuple[str, Line2D]]:
        def key(ls: Any = "", ms: float = 7, **look: Any) -> Line2D:
            return Line2D([], [], ls=ls, ms=ms, **look)

        keys = [("known row", key(marker="o", mfc=PLAIN_ROW, mec=palette.INK))]
        if self.model.target.classes:
            names = told_apart(list(self.styles.names.values()), NAME_WIDTH)
            keys = [
                (name, key(marker=palette.MARKERS[style], c=palette.COLOURS[style]))
                for style, name in zip(self.styles.names, names, strict=True)
            ]
        elif len(self.data.plane.columns) == 1:
            keys.append(("prediction", key(ls="-", c=palette.INK)))
        if any(map(self._crosses_even, self.data.panels)):
            keys.append(("even chance", key(ls="--", c=palette.MUTED, lw=1)))
        panel = self.data.panels[0]
        if len(panel.new):
            keys.append((f"{self.data.featured}, to predict", key(**STAR | {"ms": 14})))
            nearest = "its nearest row" + "s" * (len(panel.voters) > 1)
            keys.append((nearest, key("-", **RING | {"ms": 9})))
        if len(panel.new) > 1:
            keys.append((f"{len(panel.new) - 1} more to predict", key(**SMALL_STAR)))
        return keys

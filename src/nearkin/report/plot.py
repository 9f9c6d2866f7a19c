"""The figure of `--plot`: which picture it holds, and how it is saved."""

import io
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text

from nearkin.core.errors import InputError
from nearkin.core.notices import note, progress
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.report import palette
from nearkin.report.plane import plain_columns
from nearkin.report.plane_plot import PlanePainter
from nearkin.report.plot_data import plot_data
from nearkin.report.vote_plot import draw_votes
from nearkin.tables.outputs import Inputs, whole_file
from nearkin.tasks.results import Result

NARROW, WIDE = 8, 11.5  # inches, for one panel and for two
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # $x$ in a header is text
    "svg.hashsalt": "nearkin",
    "svg.fonttype": "none",
    "font.size": 10,
    "axes.titlesize": 11,
    "text.color": palette.INK,
    "axes.labelcolor": palette.INK,
    "axes.edgecolor": "#aab1ba",
    "xtick.color": palette.MUTED,
    "ytick.color": palette.MUTED,
    "savefig.dpi": 130,
}


class Plot(Figure):
    """A Matplotlib figure that saves the same bytes each time, and shows itself in a notebook."""

    inputs = Inputs()

    def savefig(self, fname: Any, **options: Any) -> None:
        """As Matplotlib's, but a file is written whole or not at all, and never over an input."""
        format = options.get("format") or Path(str(fname)).suffix[1:].lower()
        if format and isinstance(fname, str | os.PathLike):
            with whole_file(Path(fname), self.inputs) as file:
                return self.savefig(file, **options | {"format": format})
        undated: dict[str, Any] = {"metadata": {"Date": None}} if format == "svg" else {}
        with style.context(["default", STYLE]), warnings.catch_warnings(action="ignore"):
            super().savefig(fname, **undated | options)  # it would warn of each missing letter
            font = get_font(findfont(FontProperties()))
        letters = set("".join(text.get_text() for text in self.findobj(Text))) - {"\n"}
        if format != "svg" and not all(map(font.get_char_index, map(ord, letters))):
            note(
                "font",
                "The plot's font lacks some of these letters. A plot ending in .svg shows them.",
            )

    def _repr_png_(self) -> bytes:
        self.savefig(held := io.BytesIO(), format="png", dpi=90)
        return held.getvalue()


def draw_plot(
    model: NeighbourModel,
    rows: Result | None,
    columns: Sequence[str] = (),
    positive: int | None = None,
    inputs: Inputs = Plot.inputs,
) -> Plot:
    """The first of `rows` is joined to its neighbours, and lends the other columns its values."""
    if rows is not None:
        rows = rows.take(np.flatnonzero(~rows.predictions.is_empty))
    plain = [model.importance[model.schema.order[place]] for place in plain_columns(model)]
    with progress("Plotting"), style.context(["default", STYLE]):
        if rows and not columns and sum(plain) < 0.5:  # two axes would show little of the answer
            plot = _blank(WIDE)
            draw_votes(plot, model, rows, positive)
        elif plain or columns:
            data = plot_data(model, rows, columns, positive)
            plot = _blank(WIDE if len(data.panels) > 1 else NARROW)
            PlanePainter(model, data).paint(plot)
        else:
            raise InputError(
                "Texts and vectors lie along no axis. Give a row to predict, and the plot shows "
                "its nearest rows."
            )
    plot.inputs = inputs
    return plot


def _blank(width: float) -> Plot:
    return Plot((width, 6.4), layout=ConstrainedLayoutEngine(w_pad=0.14, h_pad=0.1))

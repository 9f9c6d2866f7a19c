"""The plot where texts or vectors count most, which have no axis: a bar for each nearest row."""

import textwrap

import numpy as np
from matplotlib.figure import Figure

from nearkin.core.phrases import percent
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.report import palette
from nearkin.report.layout import clipped, told_apart
from nearkin.report.plot_data import MOST_VOTERS, NAME_WIDTH
from nearkin.report.sentences import headline
from nearkin.tasks.explain import explain_rows
from nearkin.tasks.results import Result

LABEL_WIDTH = 60  # letters on each of a label's two lines, which take half of the figure
TITLE_WIDTH = 120  # letters that fit across the figure


def draw_votes(plot: Figure, model: NeighbourModel, rows: Result, positive: int | None) -> None:
    explanation = explain_rows(model, rows.take(np.arange(1)), MOST_VOTERS, positive)[0]
    voters, target, chief = explanation.voters, model.target, next(iter(model.importance))

    def words(name: str, cells: dict[str, str], width: int) -> str:
        text = " ".join(f"{clipped(name, NAME_WIDTH)}: {cells[chief]}".split())
        return textwrap.fill(clipped(text, 2 * width), width, max_lines=2, placeholder=" ...")

    colours: str | list[str] = palette.COLOURS[0]
    if target.classes:
        choices = [target.classes.index(voter.target) for voter in voters]
        styles = palette.class_styles(model, choices, positive)
        colours = [palette.COLOURS[style] for style in styles.of_class[choices]]
    axes = plot.subplots()
    bars = axes.barh(range(len(voters)), [voter.share for voter in voters], 0.6, color=colours)
    answers = told_apart([target.show(voter.target) for voter in voters], NAME_WIDTH)
    pairs = zip(answers, voters, strict=True)
    axes.bar_label(bars, [f"{answer}, {percent(one.share)}" for answer, one in pairs], padding=4)
    axes.set_yticks(range(len(voters)), [words(v.name, v.cells, LABEL_WIDTH) for v in voters])
    axes.set(xticks=[], ylim=(max(len(voters), MOST_VOTERS / 2) - 0.5, -0.5))
    axes.margins(x=0.5)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.set_xlabel(f"Each row's {clipped(target.name, NAME_WIDTH)}, and its share of the vote")
    said = textwrap.fill(clipped(headline(explanation, model), 3 * TITLE_WIDTH), TITLE_WIDTH)
    title = f"{said}\n{words(explanation.name, explanation.cells, TITLE_WIDTH)}"
    plot.suptitle(title, x=0.012, ha="left", size=11, linespacing=1.5)

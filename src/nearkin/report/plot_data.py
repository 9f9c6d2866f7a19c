"""What a plot shows and says, worked out before anything is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearkin.core.numeric import Floats, Integers, sample_rows
from nearkin.core.phrases import percent
from nearkin.core.text import count_of
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.report.axes import fit_axis
from nearkin.report.inspection_text import method_sentence
from nearkin.report.layout import clipped, distance_figure, told_apart
from nearkin.report.plane import Plane, choose_columns, named_columns, plain_columns, typical_row
from nearkin.tasks.explain import RowExplanation, explain_rows
from nearkin.tasks.results import Result

# More of any of these would hide the rest of the figure.
MOST_KNOWN_ROWS, MOST_NEW_ROWS, MOST_VOTERS, MOST_HELD_NAMED = 1200, 30, 10, 5
NAME_WIDTH = 24  # two names then fit in a panel's title


@dataclass(frozen=True)
class Panel:
    """The plane under one scaling."""

    title: str
    subtitle: str
    grid: Floats
    new: Floats  # where the rows to predict lie; the first is the featured one
    voters: Integers  # its nearest, among the data's known rows


@dataclass(frozen=True)
class PlotData:
    plane: Plane
    places: Floats  # of some known rows; NaN for one outside the frame
    targets: np.ndarray
    panels: list[Panel]
    chance_of: int | None  # the class whose chance the grids hold, if not the answers
    featured: str  # the name of the row that is joined to its neighbours
    answers: list[int]  # its class in each panel
    caption: str


def plot_data(
    model: NeighbourModel, rows: Result | None, names: Sequence[str], positive: int | None
) -> PlotData:
    known, named = model.rows, named_columns(model, names)
    variants = [model, *filter(None, [model.contrast()])]
    # Where columns are held at one row's values, the regions say nothing of the other rows.
    most = MOST_NEW_ROWS if len(known.schema.order) == len(plain_columns(model)) <= 2 else 1
    new = rows.rows.take(slice(most)) if rows else known.take(slice(0))
    explanations = [
        explain_rows(one, rows.take(np.arange(1)), MOST_VOTERS)[0] for one in variants if rows
    ]
    voters = [_known_indices(model, explanation) for explanation in explanations]
    answers = [one.predict(new).answers for one in variants]
    classes = [int(found[0]) for found in answers if model.target.classes and rows]

    # The target goes last, where it stands in for a second column that the table may lack.
    drawn = np.unique(np.concatenate([sample_rows(len(known), MOST_KNOWN_ROWS), *voters]))
    voters = [np.searchsorted(drawn, indices) for indices in voters]
    table = np.c_[known.main_values[drawn], model.target.values[drawn]]
    new_tables = [np.c_[new.main_values, found] for found in answers]
    needed = np.vstack([new_tables[0][:1], *(table[some] for some in voters), *new_tables])
    towards = next(iter(classes), 0) if model.target.classes and positive is None else positive
    columns = choose_columns(model, named, towards)
    sides = [*known.schema.compared, model.target.column]
    across, up = (fit_axis(sides[i], table[:, i], needed[:, i]) for i in [*columns, -1][:2])
    plane = Plane(columns, across, up, new.take(slice(1)) if rows else typical_row(model))

    chance_of = _class_to_shade(model, positive)
    places = plane.places(table)
    panels = [
        Panel(
            *_titles(variant, explanations[index] if rows else None, chance_of),
            plane.survey(variant, chance_of),
            plane.places(new_tables[index], spread_from=1),
            voters[index] if rows else drawn[:0],
        )
        for index, variant in enumerate(variants)
    ]
    featured = clipped(explanations[0].name, NAME_WIDTH) if rows else ""
    caption = [method_sentence(model), *_held(model, plane, explanations)]
    if rows and model.index.restriction:
        caption.append(
            f"Only the known rows that are eligible for {featured} shape the background."
        )
    caption += _left_out(model, plane, places)
    return PlotData(
        plane,
        places,
        model.target.values[drawn],
        panels,
        chance_of,
        featured,
        classes,
        " ".join(caption),
    )


def _known_indices(model: NeighbourModel, explanation: RowExplanation) -> Integers:
    numbers = model.rows.row_numbers
    return np.array([np.argmax(numbers == voter.row) for voter in explanation.voters], np.int64)


def _class_to_shade(model: NeighbourModel, positive: int | None) -> int | None:
    """A rare class wins almost nowhere, so its chance says more than the regions do."""
    if not model.target.classes or model.vote.k == 1:
        return None
    if positive is None and len(model.target.classes) == 2:
        sizes = np.bincount(model.target.values, minlength=2)
        return int(sizes.argmin()) if sizes.min() < sizes.sum() / 3 else None
    return positive


def _titles(
    model: NeighbourModel, explanation: RowExplanation | None, chance_of: int | None
) -> tuple[str, str]:
    title = f"With {model.space.description}"
    if explanation is None:
        return title, ""
    answer = clipped(model.target.show(explanation.prediction), NAME_WIDTH)
    if isinstance(explanation.prediction, str):
        classes = model.target.classes
        answer = told_apart(classes, NAME_WIDTH)[classes.index(explanation.prediction)]
    if chance_of is not None:
        shaded = model.target.classes[chance_of]
        chance = percent(explanation.probabilities.get(shaded, 0))
        answer = f"{chance} chance of {clipped(shaded, NAME_WIDTH // 2)}"
    nearest = explanation.voters[0]
    return f"{title}: {answer}", (
        f"The nearest is {clipped(nearest.name, NAME_WIDTH)}, "
        f"at a distance of {distance_figure(nearest.distance)}"
    )


def _held(model: NeighbourModel, plane: Plane, explanations: list[RowExplanation]) -> list[str]:
    plotted = [model.schema.order[place] for place in plane.columns]
    held = [name for name in model.importance if name not in plotted]
    if not held:
        return []
    cells = explanations[0].cells if explanations else plane.held.shown(0)
    values = [
        f"{short}\xa0=\xa0{clipped(cells[name], NAME_WIDTH)}"
        for name, short in zip(held[:MOST_HELD_NAMED], told_apart(held, NAME_WIDTH), strict=False)
    ]
    more = f" and {len(held) - len(values):,} more" if len(held) > len(values) else ""
    listed = f"{'; '.join(values)}{more}"
    if not explanations:
        return [f"The background holds the other columns at typical values: {listed}."]
    name = clipped(explanations[0].name, NAME_WIDTH)
    return [
        f"The background holds the other columns at the values of {name}: {listed}.",
        "Neighbours are near in all columns, so they may look far here.",
    ]


def _left_out(model: NeighbourModel, plane: Plane, places: Floats) -> list[str]:
    said = []
    if len(places) < len(model.target.values):
        said.append(
            f"A sample of {len(places):,} of the {len(model.target.values):,} known rows is drawn."
        )
    if outside := int(np.isnan(places).any(axis=1).sum()):
        said.append(f"The frame leaves out {count_of(outside, 'row')} with rare values.")
    if plane.across.jitter or plane.up.jitter:
        said.append("Rows with the same value are spread apart.")
    return said

"""What a plot shows and says, worked out before anything is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearkin.accounts import Account, give_accounts
from nearkin.fitted import Fitted
from nearkin.report.account_text import shown_target
from nearkin.report.inspection_text import SCALE_NAMES, method_sentence
from nearkin.report.plane import Plane, choose_columns, named_columns, other_scaling, typical_row
from nearkin.report.rulers import fit_ruler
from nearkin.report.words import clipped, distance_figure, percent
from nearkin.results import Result
from nearkin.rows import Floats, Integers, sample_rows
from nearkin.words import count_of

MOST_KNOWN_ROWS = 1200
MOST_NEW_ROWS = 30
MOST_VOTERS = 10
MOST_HELD_NAMED = 5
NAME_WIDTH = 24


@dataclass(frozen=True)
class Panel:
    """The plane under one scaling."""

    title: str
    subtitle: str
    grid: Floats
    new: Floats  # where the rows to predict lie; the first is the featured one
    voters: Integers  # its nearest, among the scene's known rows


@dataclass(frozen=True)
class Scene:
    plane: Plane
    places: Floats  # of some known rows; NaN for one outside the frame
    targets: np.ndarray
    panels: list[Panel]
    chance_of: int | None  # the class whose chance the grids hold, if not the answers
    featured: str  # the name of the row that is joined to its neighbours
    answers: list[int]  # its class in each panel
    caption: str


def set_scene(
    fitted: Fitted, rows: Result | None, names: Sequence[str], positive: int | None
) -> Scene:
    known, named = fitted.known, named_columns(fitted, names)
    variants = [fitted, *filter(None, [other_scaling(fitted)])]
    # Where columns are held at one row's values, the regions say nothing of the other rows.
    most = MOST_NEW_ROWS if len(known.compared) <= 2 else 1
    new = rows.values[:most] if rows else known.values[:0]
    accounts = [
        give_accounts(one, rows.take(np.arange(1)), MOST_VOTERS)[0] for one in variants if rows
    ]
    voters = [_known_indices(fitted, account) for account in accounts]
    answers = [one.predictor.predict(new).answers for one in variants]
    classes = [int(found[0]) for found in answers if fitted.classes and rows]

    # The target goes last, where it stands in for a second column that the table may lack.
    drawn = np.unique(np.concatenate([sample_rows(len(known.targets), MOST_KNOWN_ROWS), *voters]))
    voters = [np.searchsorted(drawn, indices) for indices in voters]
    table = np.c_[known.values[drawn], known.targets[drawn]]
    new_tables = [np.c_[new, found] for found in answers]
    needed = np.vstack([new_tables[0][:1], *(table[some] for some in voters), *new_tables])
    towards = next(iter(classes), 0) if fitted.classes and positive is None else positive
    columns = choose_columns(fitted, named, towards)
    sides = [*known.compared, known.target]
    across, up = (fit_ruler(sides[i], table[:, i], needed[:, i]) for i in [*columns, -1][:2])
    plane = Plane(columns, across, up, new[0] if rows else typical_row(fitted))

    chance_of = _class_to_shade(fitted, positive)
    places = plane.places(table)
    panels = [
        Panel(
            *_titles(variant, accounts[index] if rows else None, chance_of),
            plane.survey(variant.predictor, chance_of),
            plane.places(new_tables[index], spread_from=1),
            voters[index] if rows else drawn[:0],
        )
        for index, variant in enumerate(variants)
    ]
    featured = clipped(accounts[0].name, NAME_WIDTH) if rows else ""
    caption = [method_sentence(fitted.rule), *_held(fitted, plane, accounts)]
    caption += _left_out(fitted, plane, places)
    return Scene(
        plane, places, known.targets[drawn], panels, chance_of, featured, classes, " ".join(caption)
    )


def _known_indices(fitted: Fitted, account: Account) -> Integers:
    numbers = fitted.known.row_numbers
    return np.array([np.argmax(numbers == voter.row) for voter in account.voters], np.int64)


def _class_to_shade(fitted: Fitted, positive: int | None) -> int | None:
    """A rare class wins almost nowhere, so its chance says more than the regions do."""
    if not fitted.classes or fitted.rule.voting.k == 1:
        return None
    if positive is None and len(fitted.classes) == 2:
        sizes = np.bincount(fitted.known.targets, minlength=2)
        return int(sizes.argmin()) if sizes.min() < sizes.sum() / 3 else None
    return positive


def _titles(fitted: Fitted, account: Account | None, chance_of: int | None) -> tuple[str, str]:
    title = f"With {SCALE_NAMES[fitted.rule.space.scale]}"
    if account is None:
        return title, ""
    answer = clipped(shown_target(account.prediction, fitted), NAME_WIDTH)
    if chance_of is not None:
        shaded = fitted.classes[chance_of]
        chance = percent(account.probabilities.get(shaded, 0))
        answer = f"{chance} chance of {clipped(shaded, NAME_WIDTH // 2)}"
    nearest = account.voters[0]
    return f"{title}: {answer}", (
        f"The nearest is {clipped(nearest.name, NAME_WIDTH)}, "
        f"at a distance of {distance_figure(nearest.distance)}"
    )


def _held(fitted: Fitted, plane: Plane, accounts: list[Account]) -> list[str]:
    compared, importance = fitted.known.compared, fitted.rule.space.importance
    held = [i for i in np.argsort(-importance, kind="stable") if i not in plane.columns]
    if not held:
        return []
    values = [
        f"{clipped(column.name, NAME_WIDTH)}\xa0=\xa0"
        + clipped(accounts[0].cells[column.name] if accounts else column.show(value), NAME_WIDTH)
        for column, value in ((compared[i], plane.held[i]) for i in held[:MOST_HELD_NAMED])
    ]
    more = f" and {len(held) - len(values):,} more" if len(held) > len(values) else ""
    whose = (
        f"the values of {clipped(accounts[0].name, NAME_WIDTH)}" if accounts else "typical values"
    )
    said = [f"The background holds the other columns at {whose}: {'; '.join(values)}{more}."]
    return said + ["Neighbours are near in all columns, so they may look far here."] * bool(
        accounts
    )


def _left_out(fitted: Fitted, plane: Plane, places: Floats) -> list[str]:
    said = []
    if len(places) < len(fitted.known.targets):
        said.append(
            f"A sample of {len(places):,} of the {len(fitted.known.targets):,} known rows is drawn."
        )
    if outside := int(np.isnan(places).any(axis=1).sum()):
        said.append(f"The frame leaves out {count_of(outside, 'row')} with rare values.")
    if plane.across.jitter or plane.up.jitter:
        said.append("Rows with the same value are spread apart.")
    return said

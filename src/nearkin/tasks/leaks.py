"""Columns that give the target away, and so were probably filled in after it was known."""

from collections.abc import Collection, Mapping

import numpy as np

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.notices import collect_notices, note
from nearkin.core.numeric import Integers, Mask, sample_rows
from nearkin.core.reading import Reading
from nearkin.core.text import GAP_WORDS, fold, quote
from nearkin.data.column_order import in_column_order
from nearkin.data.dataset import Dataset
from nearkin.data.folds import split_folds
from nearkin.data.groups import arrange
from nearkin.data.target import Target
from nearkin.neighbours.neighbour_index import NeighbourIndex
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.neighbours.vote import Vote
from nearkin.space.scaled import ScaledSpace
from nearkin.tables.table import Table
from nearkin.tasks.drift import ENOUGH_TO_JUDGE

LEAKING_SKILL = 0.9  # honest columns seldom come near this alone
FEWEST_ROWS, MOST_ROWS = 20, 4000  # fewer reach that skill by luck, and more tell nothing new
MOST_ARRANGED = 20_000  # enough to see the gaps of a class of one row in a thousand
FEWEST_MISSED = 10  # so many cells that should be filled are all blank once in 20,000 times
STRAY_SHARE = 0.05  # of the usual share of filled cells; a few slips hide no blank column
FILLED_SHARE = 0.2  # a column that is filled for fewer rows of an outcome hardly shifts the rest
# What a whole list holds in place of something that has yet to happen.
PLACEHOLDERS = GAP_WORDS | {"0", "none", "not applicable"}


def find_leaks(rows: Dataset, target: Target) -> dict[str, float]:
    """The skill of each such column alone. The rows are in content order, with their groups."""
    if len(rows) < FEWEST_ROWS or not target.varies:
        return {}
    found, by_gaps = {}, leaks_by_gaps(rows, target, rows.schema.order)
    sample = sample_rows(len(rows), MOST_ROWS)
    rows, target = rows.take(sample), target.take(sample)
    for name, is_likely in zip(rows.schema.order, _may_leak(rows, target), strict=True):
        if is_likely or name in by_gaps:
            skill = _skill_alone(rows.select([name]), target)
            if skill >= LEAKING_SKILL or name in by_gaps:
                found[name] = skill
    return found


def leak_sentence(name: str, skill: float) -> str:
    how = f"alone gives the target away, with a skill of {skill:.2f}"
    if skill < LEAKING_SKILL:
        how = "gives the target away, since it is blank for some outcomes and filled for others"
    fix = f"If it is only known afterwards, pass {Option('ignore', name)}."
    return f"Column {quote(name)} {how}. {fix}"


def without_leaks(rows: Dataset, target: Target, new: Table | None, reading: Reading) -> Dataset:
    """The known rows less the leaks that the new rows lack or leave blank. Others get a warning."""
    some = sample_rows(len(rows), MOST_ARRANGED)
    sample, truths = rows.take(some), target.take(some)
    sample, order = arrange(in_column_order(sample, truths.values), truths.values)
    for name, skill in sorted(find_leaks(sample, truths.take(order)).items()):
        others = [other for other in rows.schema.order if other != name]
        if new is None or not others or not _is_withheld(rows.select([name]), new, reading):
            note("leak", leak_sentence(name, skill), columns=[name])
            continue
        note(
            "leak left out",
            f"Predicting without {quote(name)}: it gives the target away in the known rows, and "
            "the rows to predict lack it or leave it blank.",
            columns=[name],
        )
        rows = rows.select(others)
    return rows


def refuse_blank_leaks(
    model: NeighbourModel, filled: Mapping[str, int], count: int, name: str
) -> None:
    """`filled` says how many of `count` rows to predict have each column."""
    known, target = model.rows, model.target
    usual = {
        column.name: count * (1 - column.gaps / len(known)) for column in known.schema.compared
    }
    blank = [column for column in filled if filled[column] < STRAY_SHARE * usual[column]]
    if not blank:
        return
    # Elsewhere a few blanks are only gaps, but in such a column they stand for an outcome.
    leaks = leaks_by_gaps(known, target, blank)
    if many := [column for column in blank if usual[column] >= FEWEST_MISSED]:
        leaks += find_leaks(known.select(many), target)
    if leaks:
        raise InputError(
            f"{name} lacks or leaves blank {quote(min(leaks))}, which gives {quote(target.name)} "
            "away in the known rows, so the predictions would be wrong. "
            f"Fit again from the table with {Option('ignore', min(leaks))}."
        )


def is_filled(rows: Dataset, place: int) -> Mask:
    """Of a compared column. A category that the known rows lack says no more than a blank."""
    column, values = rows.schema.compared[place], rows.values[:, place]
    if rows.schema.features[place].is_text:
        return (rows.text(place) != "").to_numpy()
    if not column.is_category:
        return ~np.isnan(values)
    return (values >= 0) & (values != column.encoder.blank_code)


def _is_withheld(alone: Dataset, new: Table, reading: Reading) -> bool:
    if new.match(alone.schema.order[0]) is None:
        return True
    with collect_notices(silent=True):  # they come again when the rows are predicted
        rows = Dataset.encode(new, alone.schema, reading)
    filled, values = is_filled(rows, 0), rows.values[:, 0]
    if len(rows) >= ENOUGH_TO_JUDGE and (values == values[0]).all():
        filled &= fold(rows.shown(0)[alone.schema.order[0]]).strip("$€£¥%") not in PLACEHOLDERS
    return bool(filled.sum() < STRAY_SHARE * len(filled) * is_filled(alone, 0).mean())


def leaks_by_gaps(rows: Dataset, target: Target, names: Collection[str]) -> list[str]:
    """Those filled for one class only, or never for the commonest value, as for no claim."""
    gappy = [i for i, c in enumerate(rows.schema.compared) if c.gaps and c.name in names]
    if not gappy:
        return []
    found, is_uncommon = [], target.values != _commonest(target.values)
    for place in gappy:
        filled = is_filled(rows, place)
        outcomes = [is_uncommon]
        if target.classes and filled.any():
            outcomes.append(target.values == np.bincount(target.values[filled]).argmax())
        if any(_is_filled_only_for(filled, outcome) for outcome in outcomes):
            found.append(rows.schema.order[place])
    return found


def _commonest(values: np.ndarray) -> float:
    distinct, counts = np.unique(values[sample_rows(len(values), MOST_ROWS)], return_counts=True)
    return float(distinct[counts.argmax()])


def _is_filled_only_for(filled: Mask, outcome: Mask) -> bool:
    inside, size = np.count_nonzero(filled & outcome), np.count_nonzero(outcome)
    strays = np.count_nonzero(filled) - inside
    by_chance = (inside + strays) * (1 - size / len(outcome))
    is_rare_outside = by_chance >= FEWEST_MISSED and strays < STRAY_SHARE * by_chance
    return bool(is_rare_outside and inside >= FILLED_SHARE * size)


def _may_leak(rows: Dataset, target: Target) -> list[bool]:
    """Sorted by a leak, each row's target is close to the next. One sort clears most columns."""
    shuffled = np.random.default_rng(0).permutation(len(rows))

    def unevenness(order: Integers) -> float:
        steps = np.diff(target.values[order])
        return float(np.mean(steps != 0 if target.classes else steps**2))

    most = unevenness(shuffled) / 2  # as at a skill of a half, which leaves room for luck
    return [
        not main.is_plain or unevenness(shuffled[values[shuffled].argsort(kind="stable")]) < most
        for main, values in zip(rows.schema.features, rows.main_values.T, strict=False)
    ]


def _skill_alone(rows: Dataset, target: Target) -> float:
    """Half the rows predict the other half."""
    half = split_folds(rows.group_of_row, 2) == 0
    if min(half.sum(), (~half).sum()) < FEWEST_ROWS // 2:
        return 0.0
    voters, truths = rows.take(half), target.take(~half)
    index = NeighbourIndex(voters, ScaledSpace.fit(voters, "rank", "euclidean"), threads=1)
    model = NeighbourModel(index, target.take(half), Vote(3, "distance"))
    return truths.skill(truths.squared_errors(model.predict(rows.take(~half)).estimates))

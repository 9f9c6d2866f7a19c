"""A workbook's second sheet: a line for each neighbour, and one for the rest of each vote."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.data.target import NumberTarget
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.report.ledger import parts_of
from nearkin.report.sheet import DISTANCE_FORMAT, SHARE_FORMAT
from nearkin.tables.sheet_cells import Numbers
from nearkin.tables.workbook_out import MOST_ROWS, SheetBatch
from nearkin.tasks.explain import RowExplanation
from nearkin.tasks.results import prefixed
from nearkin.tasks.voters import Voter


def check_neighbours_fit(model: NeighbourModel, rows: int, show: int) -> None:
    if rows * (min(show, len(model.rows)) + 1) > MOST_ROWS:
        raise InputError(
            f"The neighbours of {rows:,} rows are more than the {MOST_ROWS:,} lines that a sheet "
            f"holds. Keep fewer with {Option('top')} or {Option('show')}, or write a .json file."
        )


def neighbour_sheet(model: NeighbourModel, explanations: Sequence[RowExplanation]) -> SheetBatch:
    """A row's shares add up to 1, and its contributions to its prediction or its chance."""
    sheet, target = _Lines(explanations), model.target
    own: dict[str, Any] = {"row": pl.Series([one.row for one in sheet.rows], dtype=pl.Int64)}
    if model.rows.labels is not None:
        own["id"] = _texts([one.name for one in sheet.rows])
    own["neighbour"] = _texts([part.name for part in sheet.parts])
    own["distance"] = Numbers(sheet.of_voters(lambda voter: voter.distance), DISTANCE_FORMAT)
    votes, shares = ([getattr(part, name) for part in sheet.parts] for name in ("vote", "share"))
    share = Numbers(pl.Series(shares, dtype=pl.Float64), SHARE_FORMAT)
    contributes = share.values * pl.Series(votes, dtype=pl.Float64)
    amounts = target.encoder.sheet_predictions if isinstance(target, NumberTarget) else None
    adjusts = amounts is not None and model.index.placement.baselines is not None
    if amounts is None:
        own["target"] = sheet.of_voters(lambda voter: voter.target, pl.String)
        own |= {"share": share, "for": _texts([one.about for one in sheet.rows])}
        own["contributes"] = Numbers(contributes, SHARE_FORMAT)
    else:
        own["target"] = amounts(sheet.of_voters(lambda voter: voter.target))
        own["adjustment"] = amounts(sheet.of_voters(lambda voter: voter.adjustment))
        own["adjusted"] = amounts(pl.Series(votes, dtype=pl.Float64))
        own |= {"share": share, "contributes": amounts(contributes)}
        if adjusts:
            own["remainder"] = amounts(sheet.of_voters(lambda voter: voter.remainder))

    theirs: dict[str, Any] = {}
    coloured, places = {}, {name: place for place, name in enumerate(model.schema.order)}
    for name in model.importance:
        theirs[name], coloured[name] = sheet.cells(model, places[name])
        if amounts and adjusts:
            header = f"{name} adjustment"
            while header in places:
                header += "_"
            theirs[header] = amounts(sheet.adjustments(name))
    headers = prefixed(dict.fromkeys(own, ()), list(theirs)).columns
    columns = dict(zip(headers, own.values(), strict=True)) | theirs
    parsed = {name: column for name, column in columns.items() if isinstance(column, Numbers)}
    frame = pl.DataFrame(columns | {name: column.values for name, column in parsed.items()})
    return SheetBatch(frame, parsed | sheet.parsed, coloured, "Neighbours")


class _Lines:
    def __init__(self, explanations: Sequence[RowExplanation]) -> None:
        lines = [(one, part) for one in explanations for part in parts_of(one)]
        self.rows, self.parts = [row for row, _ in lines], [part for _, part in lines]
        self.parsed: dict[str, Numbers] = {}

    def of_voters(self, field: Callable[[Voter], Any], dtype: Any = pl.Float64) -> pl.Series:
        return pl.Series([part.voter and field(part.voter) for part in self.parts], dtype=dtype)

    def adjustments(self, name: str) -> pl.Series:
        return self.of_voters(lambda voter: voter.adjustments.get(name))

    def cells(self, model: NeighbourModel, place: int) -> tuple[pl.Series, pl.Series]:
        """A compared column's cells, and whether each differs from the predicted row's."""
        column = model.schema.compared[place]
        texts = self.of_voters(lambda voter: voter.cells[column.name], pl.String)
        values = self.of_voters(lambda voter: voter.values[place]).fill_nan(None)
        self.parsed[column.name] = column.encoder.sheet_numbers(texts, values)
        return texts, texts != _texts([one.cells[column.name] for one in self.rows])


def _texts(texts: list[Any]) -> pl.Series:
    return pl.Series(texts, dtype=pl.String)

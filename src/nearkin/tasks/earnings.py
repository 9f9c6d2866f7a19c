"""What each row on a list is expected to earn."""

import numpy as np
import polars as pl

from nearkin.columns.acceptance import accept
from nearkin.columns.cells import Cells
from nearkin.columns.detection import read_as_numbers
from nearkin.core.advice import Option
from nearkin.core.notices import note
from nearkin.core.numeric import Floats
from nearkin.core.phrases import percent
from nearkin.core.reading import Reading
from nearkin.core.settings import Listing, as_amount
from nearkin.core.text import quote
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.tables.table import Table


def row_values(table: Table, reading: Reading, listing: Listing) -> Floats | None:
    """What each row earns if it is of the positive class. NaN if its cell is blank."""
    if (value := listing["value"]) is None:
        return None
    if (amount := as_amount(value)) is not None:
        return np.full(len(table), amount)
    header = table.find(str(value))
    values = accept(read_as_numbers(Cells(table, header, reading)))
    if np.isnan(values).any():
        said = f"Rows with no {quote(header)} have no expected earnings, and come last."
        note("no value", said, columns=[header])
    return values


def expected_earnings(chances: Floats, values: Floats, listing: Listing) -> pl.Series:
    return pl.Series(chances * values - (listing["cost"] or 0), nan_to_null=True)


def note_earnings(model: NeighbourModel, positive: int, paying: int, total: int) -> None:
    target, weights = model.target, model.rows.weights
    rate = float(np.average(target.values == positive, weights=weights))
    assumption = assumed_rate(target.name, target.classes[positive], rate, weights is not None)
    said = f"Rows that are expected to earn more than they cost: {paying:,} of {total:,}."
    note("earnings", f"{said} {assumption}", columns=[target.name])


def assumed_rate(target: str, positive: str, rate: float, is_weighted: bool) -> str:
    """Advice on what pays is only as good as the share of the class that earns."""
    said = f"This assumes that {percent(rate)} of all rows have {target} = {positive}"
    if is_weighted:
        return f"{said}, as the given weights or base rate say."
    option = Option("base_rate", {positive: "SHARE"})
    return f"{said}. If the table was sampled by class, pass the real share with {option}."

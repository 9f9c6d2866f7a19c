"""SPSS, Stata and SAS files, with their value labels in place of the codes."""

from pathlib import Path

import numpy as np
import polars as pl

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.extras import import_extra
from nearkin.core.notices import note
from nearkin.core.text import quote
from nearkin.tables import limits
from nearkin.tables.files import File
from nearkin.tables.table import Table, column_of
from nearkin.tables.value_labels import Labels, as_labels, whole_if_possible

_READERS = {
    "SPSS": "read_sav",
    "Stata": "read_dta",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}
_CARD_BYTES = 80  # a transport file is a whole number of punched cards


def read_statistical(file: File, format: str) -> Table:
    """Values that the file declares missing are gaps."""
    pyreadstat = import_extra("pyreadstat", "stats", f"Reading the {format} file {file.name}")
    read = getattr(pyreadstat, _READERS[format])
    try:
        with file.on_disk() as path:
            # It states no count of rows, so its length is the only sign of a lost end.
            if format == "SAS transport" and Path(path).stat().st_size % _CARD_BYTES:
                raise ValueError("it is cut short")
            about = read(path, metadataonly=True, output_format="dict")[1]
            limits.check_columns(about.number_columns, file.name)
            limits.check_memory(about.number_rows or 0, about.number_columns, file.size, file.name)
            stored, about = read(path, output_format="polars")
        labels = about.variable_value_labels
        if format == "SAS" and (catalog := _catalog_beside(file)):
            formats = pyreadstat.read_sas7bcat(catalog, output_format="dict")[1].value_labels
            labels = {h: formats.get(name, {}) for h, name in about.variable_to_label.items()}
    except InputError:
        raise
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as why:
        raise InputError(f"{file.name} cannot be read as {format} data: {why}.") from None
    if not stored.width:
        raise InputError(f"{file.name} is empty: it has no columns.")
    columns, of_numbers = {}, dict[str, Labels]()
    for header in stored.columns:
        cells = _plain(column_of(stored, header), about.readstat_variable_types[header])
        own = labels.get(header, {})
        if cells.dtype.is_numeric():  # Stata also labels its marks for a gap, which are letters.
            own = {code: label for code, label in own.items() if not isinstance(code, str)}
            of_numbers |= {header: own} if own else {}
        columns[header] = _labelled(cells, own, file.name, header)
    numbers = np.arange(1, stored.height + 1)
    return Table(file.name, pl.DataFrame(columns), numbers, value_labels=of_numbers)


def _catalog_beside(file: File) -> Path | None:
    """SAS keeps its value labels in a file of their own."""
    if not isinstance(path := file.content, Path):
        return None
    catalogs = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    return next((catalog for catalog in catalogs if catalog.is_file()), None)


def _plain(cells: pl.Series, stored_type: str) -> pl.Series:
    if cells.dtype == pl.String:
        return cells.replace("", None)
    if not cells.dtype.is_float():
        return cells
    if stored_type == "float":  # Stata's usual type, whose 5.1 would be shown as 5.099999904632568
        cells = cells.cast(pl.Float32).cast(pl.String).cast(pl.Float64)
    return whole_if_possible(cells.fill_nan(None))


def _labelled(cells: pl.Series, labels: Labels, name: str, header: str) -> pl.Series:
    """Labels on most of the values make a category. On a few, they only remark on a scale."""
    values = set(cells.drop_nulls().unique()) if labels else set()
    used = sorted(filter(labels.__contains__, values))
    if 2 * len(used) > len(values) or any(isinstance(value, str) for value in used):
        return as_labels(cells, labels)
    if used:
        note(
            "few labels",
            f"{name}, column {quote(header)}: few values have a label, so all are read as numbers. "
            f"If {used[-1]} ({quote(labels[used[-1]])}) marks a gap, declare it missing in the "
            f"file, or pass {Option('missing', str(used[-1]))}, which holds for every column.",
            name,
            [header],
        )
    return cells

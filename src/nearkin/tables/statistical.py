"""SPSS, Stata and SAS files, with their value labels in place of the codes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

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

_READERS = {
    "SPSS": "read_sav",
    "Stata": "read_dta",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}


def read_statistical(file: File, format: str) -> Table:
    """Values that the file declares missing are gaps."""
    pyreadstat = import_extra("pyreadstat", "stats", f"Reading the {format} file {file.name}")
    read = getattr(pyreadstat, _READERS[format])
    try:
        with file.on_disk() as path:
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
    columns = {}
    for header in stored.columns:
        cells = _plain(column_of(stored, header), about.readstat_variable_types[header])
        columns[header] = _labelled(cells, labels.get(header, {}), file.name, header)
    return Table(file.name, pl.DataFrame(columns), np.arange(1, stored.height + 1))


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
    # These formats store whole numbers as floats too, and customer 1001.0 reads badly.
    cells = cells.fill_nan(None)
    whole = cells.cast(pl.Int64, strict=False)
    return whole if whole.eq_missing(cells).all() else cells


def _labelled(cells: pl.Series, labels: Mapping[Any, str], name: str, header: str) -> pl.Series:
    """Labels on most of the values make a category. On a few, they only remark on a scale."""
    values = set(cells.drop_nulls().unique()) if labels else set()
    used = sorted(values & labels.keys())
    if 2 * len(used) > len(values) or any(isinstance(value, str) for value in used):
        texts = {value: labels.get(value, str(value)) for value in values}
        return cells.replace_strict(texts, default=None, return_dtype=pl.String)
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

"""Results as CSV, JSON, Parquet or a workbook."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl

from nearkin.core.errors import InputError
from nearkin.tables.table import as_text, column_of
from nearkin.tables.workbook_out import write_workbook

FORMATS = ("csv", "tsv", "xlsx", "parquet", "json")

# A spreadsheet runs a cell that starts with = + - or @. After a sign, though, numbers, amounts and
# telephone numbers have no letters to name a function or a cell with, and must stay as typed.
_FORMULA_START = r"^[\s\x00-\x1f]*[=+\-@＝＋－＠]"
_HARMLESS = (
    r"^\s*(?:[+\-][\d\s.,'()/%\p{Sc}\-]*(?:\d[eE][+\-]?\d+|\d ?[A-Za-z°]{1,3}| (?:x|ext\.?) ?\d+)?"
    r"|@|=)\s*$"
)


def format_of(path: Path) -> str:
    return check_ending(path, *FORMATS)


def check_ending(path: Path | None, *formats: str) -> str:
    """Which of these formats the file's name asks for, if there is a file."""
    suffix = "" if path is None else path.suffix.lower().removeprefix(".")
    if path is not None and suffix not in formats:
        endings = ", ".join(f".{name}" for name in formats[:-1]) + f" or .{formats[-1]}"
        raise InputError(
            f"Cannot tell which format to write {path} in. End its name with {endings}."
        )
    return suffix


def write_frames(frames: Iterable[pl.DataFrame], file: BinaryIO, format: str) -> None:
    """Write batches of rows as one table, holding few of them at a time."""
    match format:
        case "csv" | "tsv":
            for index, frame in enumerate(frames):
                _write_text(frame, file, "," if format == "csv" else "\t", header=index == 0)
        case "json":
            _write_json(frames, file)
        case "xlsx":
            write_workbook(((frame, {}) for frame in frames), file)
        case "parquet":
            _write_parquet(frames, file)


def _guarded(text: pl.Expr) -> pl.Expr:
    formula = text.str.contains(_FORMULA_START) & ~text.str.contains(_HARMLESS)
    return pl.when(formula).then("'" + text).otherwise(text)


def _write_text(frame: pl.DataFrame, file: BinaryIO, separator: str, header: bool) -> None:
    if header:
        names = pl.DataFrame({"name": frame.columns}).select(_guarded(pl.first()))
        names.transpose().write_csv(file, separator=separator, include_header=False)
    columns = {name: _as_cells(column_of(frame, name)) for name in frame.columns}
    pl.DataFrame(columns).write_csv(file, separator=separator, include_header=False)


def _as_cells(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Time):
        return column
    column = as_text(column)
    # Comparing is several times faster than the pattern, and clears ordinary words and figures.
    ordinary = column.is_between(pl.lit("0"), pl.lit(":")) | column.is_between(
        pl.lit("A"), pl.lit("~")
    )
    if ordinary.all() or not column.str.contains(_FORMULA_START).any():
        return column
    return column.to_frame().select(_guarded(pl.first())).to_series()


def _write_json(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    file.write(b"[")
    separator = b""
    for frame in frames:
        if frame.height:  # an object to a line; line breaks inside them are escaped
            file.write(separator + frame.write_ndjson().encode().rstrip().replace(b"\n", b",\n "))
            separator = b",\n "
    file.write(b"]\n")


def _write_parquet(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    # Polars cannot append to a Parquet file, so the batches wait on the disk.
    with TemporaryDirectory(prefix="nearkin-") as folder:
        parts = []
        for index, frame in enumerate(frames):
            part = Path(folder, f"{index}.arrow")
            frame.write_ipc(part, compression="lz4")
            parts.append(pl.scan_ipc(part, glob=False))
        pl.concat(parts, how="vertical_relaxed").sink_parquet(file)

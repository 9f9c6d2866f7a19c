"""Results as CSV, JSON, Parquet or a workbook."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl

from nearkin.core.errors import InputError
from nearkin.tables.round_trip import Guard, mark_for_output
from nearkin.tables.table import as_text, column_of, common_schema, in_schema

FORMATS = ("csv", "tsv", "xlsx", "parquet", "json")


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
            _write_text(frames, file, "," if format == "csv" else "\t")
        case "json":
            _write_json(frames, file)
        case "xlsx":
            from nearkin.tables.workbook_out import write_workbook

            write_workbook(((frame, {}) for frame in frames), file)
        case "parquet":
            _write_parquet(frames, file)


def _write_text(frames: Iterable[pl.DataFrame], file: BinaryIO, separator: str) -> None:
    guard = Guard()
    for index, frame in enumerate(frames):
        if index == 0:
            file.write(mark_for_output())
            names = guard.apply(pl.Series(frame.columns), header=None).to_frame().transpose()
            names.write_csv(file, separator=separator, include_header=False)
        columns = {name: _as_cells(column_of(frame, name), name, guard) for name in frame.columns}
        pl.DataFrame(columns).write_csv(file, separator=separator, include_header=False)
    guard.tell()


def _as_cells(column: pl.Series, header: str, guard: Guard) -> pl.Series:
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Time):
        return column
    return guard.apply(as_text(column), header)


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
        schemas = {}
        for index, frame in enumerate(frames):
            batch = Path(folder, f"{index}.arrow")
            frame.write_ipc(batch, compression="lz4")
            schemas[batch] = frame.schema
        common = common_schema(list(schemas.values()))
        for batch in (batch for batch, schema in schemas.items() if schema != common):
            frame = in_schema(pl.read_ipc(batch.read_bytes()), common)
            frame.write_ipc(batch, compression="lz4")
        pl.concat([pl.scan_ipc(batch, glob=False) for batch in schemas]).sink_parquet(file)

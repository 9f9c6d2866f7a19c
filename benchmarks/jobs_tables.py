"""Tables for `jobs.py`. The columns share a few hidden factors, as real ones do."""

import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl

# How many numbers and how many categories.
SHAPES = {
    "narrow-numbers": (8, 0),
    "narrow-categories": (2, 6),
    "mixed": (14, 6),
    "wide-numbers": (48, 0),
    "wide-categories": (8, 32),
}
BESIDE_A_KIND = 4, 2  # any other shape is a kind of column, which stands beside these


def make_table(shape: str, rows: int, seed: int) -> pl.DataFrame:
    """The seed fixes how the columns relate, whatever the number of rows."""
    numbers, categories = SHAPES.get(shape, BESIDE_A_KIND)
    design, draw = np.random.default_rng(seed), np.random.default_rng([seed, rows])
    factors = draw.standard_normal((max(2, (numbers + categories) // 3), rows), np.float32)
    columns = {"customer": "C" + pl.Series(np.arange(rows)).cast(pl.String).str.zfill(8)}
    odds = np.zeros(rows)
    for index in range(numbers + categories):
        loadings = design.normal(size=len(factors))
        hidden = loadings / np.linalg.norm(loadings) @ factors + 0.4 * draw.standard_normal(rows)
        odds += design.normal() * np.tanh(hidden) * 0.8**index * 1.5
        if index >= numbers:
            levels = int(design.choice([2, 3, 5, 8, 20]))
            codes = np.searchsorted(np.sort(design.normal(size=levels - 1)), hidden)
            names = pl.Series([f"kind {letter}" for letter in "abcdefghijklmnopqrst"[:levels]])
            columns[f"category_{index}"] = names.gather(design.permutation(levels)[codes])
        else:
            forms = hidden.round(3), np.exp(10 + hidden / 2).round(), (45 + 12 * hidden).round()
            columns[f"number_{index}"] = forms[index % 3].astype(int if index % 3 else float)
    if shape not in SHAPES:
        columns |= kind_columns(shape, odds + draw.standard_normal(rows), design, draw)
    columns["bought"] = pl.Series(["No", "Yes"]).gather((draw.logistic(size=rows) < odds) * 1)
    return pl.DataFrame(columns)


def kind_columns(kind: str, signal: np.ndarray, design, draw) -> dict[str, pl.Series]:
    """One column of this kind, or two for a place, that goes with the signal."""
    rows = len(signal)
    if (
        kind == "text"
    ):  # twelve words from 5,000; common ones are Zipfian, and two follow the signal
        words = pl.Series(map("".join, design.choice(list("aeioulnrstdmkp"), (5000, 6))))
        telling = (4900 + 10 * signal[:, None] + draw.normal(0, 5, (rows, 2))).clip(0, 4999)
        chosen = np.c_[draw.zipf(1.3, (rows, 10)) % 4800, telling.astype(int)]
        return {
            "review": pl.select(pl.concat_str(map(words.gather, chosen.T), separator=" "))[:, 0]
        }
    if kind == "dates":
        moments = pl.Series((1.7e12 + 2e10 * signal).astype(np.int64)).cast(pl.Datetime("ms"))
        return {"joined": moments.dt.strftime("%d/%m/%Y %H:%M")}
    if kind == "quantities":
        grams = np.exp(7 + signal / 3)
        figures = pl.Series(np.where(grams < 1000, grams.round(), (grams / 1000).round(2)))
        return {"weight": figures.cast(pl.String) + pl.Series(np.where(grams < 1000, " g", " kg"))}
    if kind == "vectors":
        hidden = np.c_[signal, draw.standard_normal((rows, 7))].astype(np.float32)
        vectors = hidden @ design.standard_normal((8, 96), np.float32)
        return {"embedding": pl.Series(vectors + draw.standard_normal(vectors.shape, np.float32))}
    north, east = 51 + signal / 10, draw.normal(0, 0.3, rows)
    return {"latitude": pl.Series(north.round(5)), "longitude": pl.Series(east.round(5))}


def write_long_table(rows: int) -> None:
    """Six numbers and four categories, for `no_target.py`."""
    make_table("mixed", rows, seed=0)[:, [0, *range(1, 7), *range(15, 19)]].write_csv("table.csv")


def write_pair(folder: str | Path, shape: str, known: int, new: int, seed: int, source: str):
    """The known rows, and the new ones without the target.

    `source` is a file's ending, "folder", or a server's address with {} for a database's name.
    """
    table = make_table(shape, known + new, seed)
    for name, part in {"known": table[:known], "new": table[known:].drop("bought")}.items():
        if "://" in source:
            write_to_server(part, source, name)
        else:
            write(part, Path(folder, f"{name}.{source}"), source)
    return table[:known]


def write_for_all_jobs(shape: str, rows: int, seed: int, source: str) -> None:
    known = write_pair("", shape, rows, max(1, rows // 10), seed, source)
    is_gap = pl.int_range(pl.len()) % 20 == 3
    others = {
        "one": known[-1:].drop("bought").with_columns(customer=pl.lit("P1")),
        "buyers": known.sort("bought", maintain_order=True).tail(rows // 20 + 2).drop("bought"),
        "gaps": known.with_columns(pl.when(~is_gap).then(pl.col("number_0", "bought"))),
    }
    for name, table in others.items() if source in ("csv", "parquet") else ():
        write(table, Path(f"{name}.{source}"), source)


def write(table: pl.DataFrame, path: Path, ending: str) -> None:
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    if ending in ("xlsx", "parquet", "jsonl", "arrow"):
        method = {"xlsx": "excel", "jsonl": "ndjson", "arrow": "ipc"}.get(ending, ending)
        getattr(table, f"write_{method}")(path)
    elif ending in ("sav", "dta"):
        import pyreadstat

        getattr(pyreadstat, f"write_{ending}")(table.to_pandas(), path)
    elif ending == "sqlite":
        with closing(sqlite3.connect(path)) as database:
            table.to_pandas().to_sql("people", database, index=False)
    elif ending == "duckdb":
        import duckdb

        with duckdb.connect(path) as database:
            database.from_arrow(table.to_arrow()).create("people")
    elif ending == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("people.csv", table.write_csv())
    elif ending == "folder":
        path.mkdir()
        for number, part in enumerate(table.iter_slices(len(table) // 10 + 10)):
            part.write_csv(path / f"part{number}.csv")
    else:
        compression = "gzip" if ending == "csv.gz" else "uncompressed"
        table.write_csv(path, separator="\t" if ending == "tsv" else ",", compression=compression)


def write_to_server(table: pl.DataFrame, address: str, name: str) -> None:
    """As the one table of a database with that name."""
    import psycopg

    with psycopg.connect(address.format("postgres"), autocommit=True) as server:
        server.execute(f"DROP DATABASE IF EXISTS {name}")
        server.execute(f"CREATE DATABASE {name}")
    types = {pl.Float64: "float8", pl.Int64: "bigint", pl.String: "text"}
    columns = ", ".join(f"{header} {types[dtype]}" for header, dtype in table.schema.items())
    with psycopg.connect(address.format(name)) as database:
        database.execute(f"CREATE TABLE people ({columns})")
        with database.cursor().copy("COPY people FROM STDIN (FORMAT csv)") as rows:
            rows.write(table.write_csv(include_header=False))

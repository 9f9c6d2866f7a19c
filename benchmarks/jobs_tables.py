"""Tables for `jobs.py`. The columns share a few hidden factors, as real ones do."""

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


def make_table(shape: str, rows: int, seed: int) -> pl.DataFrame:
    """The seed fixes how the columns relate, whatever the number of rows."""
    numbers, categories = SHAPES[shape]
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
    columns["bought"] = pl.Series(["No", "Yes"]).gather((draw.logistic(size=rows) < odds) * 1)
    return pl.DataFrame(columns)


def write_pair(folder: Path, shape: str, known: int, new: int, seed: int, ending: str) -> None:
    """known.ENDING, and new.ENDING without the target."""
    table = make_table(shape, known + new, seed)
    for name, part in {"known": table[:known], "new": table[known:].drop("bought")}.items():
        path = folder / f"{name}.{ending}"
        if ending == "xlsx":
            part.write_excel(path)
        elif ending == "parquet":
            part.write_parquet(path)
        elif ending == "jsonl":
            part.write_ndjson(path)
        else:
            separator = "\t" if ending == "tsv" else ","
            compression = "gzip" if ending == "csv.gz" else "uncompressed"
            part.write_csv(path, separator=separator, compression=compression)

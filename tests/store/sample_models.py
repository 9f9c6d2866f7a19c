"""Write the sample models of the current format version, which every later release must open.

    python tests/store/sample_models.py

A released version's samples are never written again: `--replace` is for one not yet released.
The manual's table of records is brought up to date too.
"""

import json
import re
import sys
from collections.abc import Mapping
from datetime import date, timedelta
from pathlib import Path
from types import NoneType, UnionType
from typing import Union, get_args, get_origin

import numpy as np
import polars as pl

import nearkin
from nearkin.store.container import VERSION
from nearkin.store.records import array_type
from nearkin.store.schema import RECORDS, stored_fields

FOLDER = Path(__file__).parent / "samples"
MANUAL = Path(__file__).parents[2] / "docs" / "model-file.md"
OPTIONS = {
    "plain": {"target": "bought", "scale": "minmax", "k": 3, "weight": {"age": 2}},
    "ranked": {"target": "spent", "scale": "rank", "metric": "cosine", "vote": "distance"},
    "learned": {"target": "plan"},
    "learned-trees": {"target": "bought"},
    "learned-number": {"target": "spent"},
}


def customers(count=60, seed=0):
    """A table with every kind of column."""
    random = np.random.default_rng(seed)
    age = random.integers(20, 70, count)
    income = np.round(random.lognormal(10.5, 0.4, count), -2)
    region = random.choice(["north", "south", "Île"], count)
    score = (age - 45) / 10 + (region == "north") + random.normal(0, 0.5, count)
    return pl.DataFrame(
        {
            "customer": [f"C{seed}{number:03}" for number in range(count)],
            "age": age,
            "income": pl.Series(income).scatter(range(2, count, 9), None),
            "region": region,
            "joined": [
                date(2020, 1, 1) + timedelta(int(d)) for d in random.integers(0, 900, count)
            ],
            "remark": [f"secret {number}" for number in range(count)],
            "plan": np.array(["basic", "plus", "top"])[np.digitize(score, [-0.5, 1])],
            "bought": ((age > 45) != (region == "north")) != (random.random(count) < 0.05),
            "spent": np.round(500 + 80 * score + income / 1000, 2),
        }
    )


def fit(name):
    options = OPTIONS[name]
    others = {"plan", "bought", "spent"} - {options["target"]}
    table = customers(400 if name == "learned-trees" else 60)  # enough rows for trees to be grown
    return nearkin.fit(table, id="customer", ignore=["remark", *sorted(others)], **options)


def describe_schema():
    """Each record's fields and their types, in the words of docs/model-file.md."""
    return {
        name: {field: _describe(declared) for field, declared in stored_fields(record).items()}
        for name, record in RECORDS.items()
    }


def schema_table():
    lines = ["| record | fields |", "| --- | --- |"]
    for name, fields in describe_schema().items():
        listed = "; ".join(f"`{field}`: {kind}" for field, kind in fields.items())
        lines.append(f"| {name} | {listed} |")
    return "\n".join(lines) + "\n"


def _describe(declared):
    form, inner = get_origin(declared) or declared, get_args(declared)
    if form in (Union, UnionType):
        return " or ".join(map(_describe, inner))
    if form is tuple:
        return f"list of {_describe(inner[0])}"
    if form is Mapping:
        return f"map of {_describe(inner[1])}"
    if form is np.ndarray:
        return f"{array_type(declared) or ''} array".strip()
    plain = {NoneType: "null", str: "text", pl.Series: "series"}
    names = [name for name, record in RECORDS.items() if issubclass(record, form)]
    return plain.get(form) or " or ".join(names) or form.__name__


def write_samples(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "schema.json").write_text(json.dumps(describe_schema(), indent=1) + "\n")
    rows = customers(6, seed=1).select("age", "income", "region", "joined")
    rows.write_csv(folder / "rows.csv")
    for name in OPTIONS:
        model = fit(name)
        model.save(folder / f"{name}.nearkin")
        model.predict(folder / "rows.csv").drop(rows.columns).write_ndjson(folder / f"{name}.jsonl")


if __name__ == "__main__":
    folder = FOLDER / f"version-{VERSION}"
    if folder.exists() and "--replace" not in sys.argv:
        sys.exit(f"{folder} exists. Raise VERSION first, or pass --replace if it is not released.")
    write_samples(folder)
    table = re.compile(r"\| record \| fields \|\n(\|.*\n)*")
    MANUAL.write_text(table.sub(schema_table(), MANUAL.read_text("utf-8")), "utf-8")

"""Write the sample models of the current format version, which every later release must open.

    python tests/store/sample_models.py

A released version's samples are never written again: `--replace` is for one not yet released.
"""

import json
import sys
from dataclasses import MISSING
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

import nearkin
from nearkin.core.parts import PARTS
from nearkin.learn import boosting, network
from nearkin.store.container import VERSION

FOLDER = Path(__file__).parent / "samples"
OPTIONS = {
    "plain": {"target": "bought", "scale": "minmax", "k": 3, "weight": {"age": 2}},
    "ranked": {
        "target": "spent",
        "scale": "rank",
        "metric": "cosine",
        "vote": "distance",
        "kind": {"region": "code"},
    },
    "learned": {"target": "plan"},
    "learned-trees": {"target": "bought"},
    "learned-number": {"target": "spent"},
}
LISTING_OPTIONS = {
    "listings-learned": {"target": "price", "ignore": ["fee"]},
    "listings-derived": {"target": "fee", "ignore": ["price", "advert", "street", "photo"]},
    "listings-plain": {"target": "price", "scale": "minmax", "kind": {"advert": "text"}},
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


def listings(count=500, seed=0):
    """A table that calls for the parts that `customers` does not."""
    random = np.random.default_rng(seed)
    days, agent, street = (random.integers(0, n, count) for n in (1000, 40, 90))
    built, plot = random.uniform(50, 300, (2, count)).round()
    words = random.choice(["bright", "damp", "quiet", "noisy", "large", "new", "old"], (count, 8))
    price = 900 + 70 * (words == "bright").sum(axis=1) + 400 * (agent * 7 % 5 < 2)
    price = price + random.normal(size=count) * (2 + 250 * (agent < 6))
    return pl.DataFrame(
        {
            "listing": [f"C{seed}{number:03}" for number in range(count)],
            "listed": [date(2020, 1, 1) + timedelta(int(day) + 500 * seed) for day in days],
            "agent": agent,
            "street": [f"{('Mill', 'Park', 'Station')[n % 3]} Road {n}" for n in street],
            "built": [f"{area:.0f} m2" for area in built],
            "plot": plot,
            "photo": random.normal(size=(count, 3)).round(2).tolist(),
            "advert": ["A flat that is " + " and ".join(row) for row in words],
            "price": np.round(price * 1.3 ** (days / 365)),
            "fee": agent * 7 % 5 + 4 * (np.abs(built - plot) < 0.2 * (plot - 50)) + 0.5,
        }
    )


def fit(name):
    if name in LISTING_OPTIONS:
        table = listings(30 if name == "listings-plain" else 500)
        return nearkin.fit(table, id="listing", **LISTING_OPTIONS[name])
    options = OPTIONS[name]
    others = {"plan", "bought", "spent"} - {options["target"]}
    table = customers(400 if name == "learned-trees" else 60)  # enough rows for trees to be grown
    return nearkin.fit(table, id="customer", ignore=["remark", *sorted(others)], **options)


def describe_parts():
    """Each part's fields, and whether a file must have them."""
    return {
        tag: {name: default is MISSING for name, default in part.stored_fields().items()}
        for tag, part in sorted(PARTS.items())
    }


def rows_for(sample):
    return sample.with_name("listings.parquet" if sample.stem in LISTING_OPTIONS else "rows.csv")


def write_samples(folder):
    folder.mkdir(parents=True, exist_ok=True)
    rows = customers(6, seed=1).select("age", "income", "region", "joined")
    listings(6, seed=1).drop("listing").write_parquet(folder / "listings.parquet")
    rows.write_csv(folder / "rows.csv")
    for name in OPTIONS | LISTING_OPTIONS:
        model = fit(name)
        model.save(folder / f"{name}.nearkin")
        found = model.predict(rows_for(folder / name))
        found[:, "prediction":].write_ndjson(folder / f"{name}.jsonl")
    (folder / "parts.json").write_text(json.dumps(describe_parts(), indent=1) + "\n")


if __name__ == "__main__":
    folder = FOLDER / f"version-{VERSION}"
    if folder.exists() and "--replace" not in sys.argv:
        sys.exit(f"{folder} exists. Raise VERSION first, or pass --replace if it is not released.")
    boosting.MOST_LEAF_UPDATES, network.UNITS = 12_000, (16, 8)  # to keep the files small
    write_samples(folder)

"""An invented table of people, whose columns hang together."""

import numpy as np
import polars as pl


def people(count=300, seed=0, prefix="C"):
    rng = np.random.default_rng(seed)
    height, age = rng.normal(172, 9, count), rng.integers(20, 70, count)
    return pl.DataFrame(
        {
            "Customer ID": [f"{prefix}{number:04}" for number in range(1, count + 1)],
            "Age": age,
            "Height": height.round(1),
            "Weight": (0.9 * height - 85 + rng.normal(0, 1.5, count)).round(1),
            "Income": (900 * age + rng.normal(0, 3000, count)).round(-1),
            "Region": rng.choice(["North", "South", "East"], count),
        }
    )


def changed(table, row, **cells):
    table = table.clone()
    for name, cell in cells.items():
        table[row, name] = cell
    return table


def shuffled(table):
    """The rows and the columns in another order."""
    return table.sample(fraction=1, shuffle=True, seed=1).select(table.columns[::-1])

"""Generated tables with a known signal."""

import numpy as np
import polars as pl


def customers(rows, seed=0, rarity=0.0):
    """Buying rises with income and a gold plan, falls with age, and ignores the rest."""
    rng = np.random.default_rng(seed)
    income, age = rng.lognormal(10.8, 0.4, rows).round(-2), rng.integers(20, 80, rows)
    plan = rng.choice(["basic", "gold", "plus"], rows)
    odds = 3 * (np.log(income) - 10.8) - (age - 50) / 15 + 2 * (plan == "gold") - 1 - rarity
    return pl.DataFrame(
        {
            "customer": [f"C{seed}-{number:06}" for number in range(rows)],
            "income": income,
            "age": age,
            "plan": plan,
            "region": rng.choice(["east", "north", "south", "west"], rows),
            "bought": np.where(rng.logistic(size=rows) < odds, "Yes", "No"),
        }
    )


def prospects(rows, seed=1):
    return customers(rows, seed).drop("bought")


def spenders(rows, seed=0):
    """As `customers`, with a number to predict."""
    table = customers(rows, seed)
    noise = np.random.default_rng(seed + 100).normal(0, 40, rows)
    spend = pl.col("income") / 200 - 3 * pl.col("age") + 150 * (pl.col("plan") == "gold") + noise
    return table.drop("bought").with_columns(spend=spend.round(2))

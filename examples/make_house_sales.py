"""Write sales.csv, 600 invented sales of homes in one town, into the current folder."""

import numpy as np
import polars as pl

SALES = 600
random = np.random.default_rng(0)
area = random.integers(45, 220, SALES)
is_house = random.random(SALES) < area / 220
day = np.sort(random.integers(0, 1095, SALES))
north, east = random.normal(0, 0.02, SALES), random.normal(0, 0.03, SALES)

# Prices rise with size, towards the north and over time.
price = (2600 * area + 45_000 * is_house) * (1 + 3 * north) * (1 + day / 7000)
price *= random.lognormal(0, 0.06, SALES)

pl.DataFrame(
    {
        "Sale ID": [f"S{number:04}" for number in range(1, SALES + 1)],
        "Type": np.where(is_house, "House", "Flat"),
        "Sold": np.datetime64("2023-01-01") + day,
        "Latitude": (51.45 + north).round(4),
        "Longitude": (-2.58 + east).round(4),
        "Area": [f"{size} m2" for size in area],
        "Price": [f"£{amount:,.0f}" for amount in price.round(-3)],
    }
).write_csv("sales.csv")

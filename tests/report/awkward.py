"""Tables whose text a page, a plot or a spreadsheet might take for something else."""

import polars as pl
from samples import customers

SCRIPT = "<script>alert(1)</script>"
IMAGE = '"><img src=x onerror=alert(2)>'
MATHS = r"$x$ and $\frac{$"
ESCAPE = "\x1b[31mred"
FORMULA = "=1+1"
TEMPLATE = "{{ 7 * 7 }}"


def awkward_customers(rows, seed=0):
    return (
        customers(rows, seed)
        .with_columns(
            customer=SCRIPT + pl.col("customer"),
            plan=pl.col("plan").replace({"basic": IMAGE, "gold": FORMULA, "plus": ESCAPE}),
            region=pl.col("region").replace({"east": TEMPLATE, "west": "</style><!--"}),
            bought=pl.col("bought").replace({"Yes": "_<b>$y$</b>", "No": "</textarea>"}),
        )
        .rename({"income": MATHS, "plan": SCRIPT, "bought": "</title>&amp;"})
    )

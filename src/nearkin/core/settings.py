"""The options of the model and of each job, for the command, Python and the model file alike."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict, get_args

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.options import Details
from nearkin.core.restricting import Restricting
from nearkin.core.text import quote

Metric = Literal["euclidean", "manhattan", "chebyshev", "cosine"]
Scale = Literal["auto", "learned", "minmax", "standard", "rank", "none"]
Kind = Literal["number", "category", "code", "date", "text"]
METRICS = get_args(Metric)
ColumnName = Annotated[str | None, Details("COLUMN")]
ColumnNames = Annotated[Sequence[str], Details("COLUMN")]
ClassName = Annotated[str | int | None, Details("CLASS")]


def _share(given: object) -> float:
    """From 6% or 0.06."""
    text = str(given).strip()
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = 0
    if not 0 < share < 1:
        raise InputError(
            f"{Option('base_rate')} takes a share between 0 and 1, such as 6% or 0.06, "
            f"but was given {quote(text)}."
        )
    return share


if TYPE_CHECKING:
    Share = float | str
else:
    Share = _share  # an option's type is called to convert what was given


def _check_base_rate(options: Any) -> None:
    if (total := sum(options["base_rate"].values())) > 1 + 1e-9:
        raise InputError(f"The shares of {Option('base_rate')} add up to {total:g}, more than 1.")


def _check_scale(options: Any) -> None:
    if options["scale"] == "learned" and options["metric"] != "euclidean":
        raise InputError(
            f"{Option('scale', 'learned')} needs the Euclidean metric, not {options['metric']}. "
            f"Leave out {Option('metric')}, or pass {Option('scale', 'minmax')}."
        )


def _check_earnings(options: Any) -> None:
    both = f"{Option('value')} and {Option('cost')}"
    if None in (options["value"], options["cost"]):
        raise InputError(f"{both} go together: pass both.")
    if options["positive"] is None:
        raise InputError(f"{both} need {Option('positive')}, the class that earns.")
    if (amount := as_amount(options["value"])) is not None and not 0 <= amount < math.inf:
        raise InputError(f"{Option('value', amount)} is not a number from 0 up.")


def as_amount(value: str | float) -> float | None:
    """The option `value` as a number, unless it names a column."""
    try:
        return float(value)
    except ValueError:
        return None


class ColumnOptions(TypedDict, total=False):
    """What each column is, and how much it counts."""

    id: ColumnName
    """The column that names the rows. Not compared."""
    ignore: ColumnNames
    """A column not to compare, save or report."""
    kind: Annotated[Mapping[str, Kind], Details("COLUMN=KIND")]
    """Read a column as a number, category, date, text or code (a category kept as typed)."""
    weight: Annotated[Mapping[str, float], Details("COLUMN=W")]
    """Multiply a column's differences by a weight; 0 ignores the column."""
    threads: int | None
    """How many threads to use. By default every core."""


class ModelOptions(ColumnOptions, total=False):
    """How rows are compared, and how they vote."""

    task: Literal["category", "number"] | None
    """What the target holds. Detected by default."""
    unknown: Annotated[str | None, Details("TEXT")]
    """Text in the target column that marks a row to predict, besides ? and blank."""
    scale: Annotated[Scale, Details(default="auto", check=_check_scale)]
    """How columns are made comparable. auto learns it from 20 known rows, else uses minmax."""
    metric: Annotated[Metric, Details(default="euclidean")]
    """How the columns' differences combine."""
    k: int | None
    """How many rows vote. By default 1 under 20 known rows, else chosen on held-out rows."""
    vote: Annotated[Literal["auto", "equal", "distance", "kernel"], Details(default="auto")]
    """How voters are weighed. auto is kernel in a learned space, else equal."""
    row_weight: ColumnName
    """The column that says how many rows each known row stands for. Not compared."""
    base_rate: Annotated[Mapping[Any, Share], Details("CLASS=SHARE", check=_check_base_rate)]
    """A class's real share, such as 6% or 0.06, where the known rows were sampled by class."""


class Settings(ModelOptions, total=False):
    """All that a model is fitted with."""

    target: ColumnName
    """The column to predict. By default the one that the new rows lack, else the last."""


class NewRows(TypedDict, total=False):
    allow_shift: ColumnNames
    """Accept a column that looks as if it were in another unit."""


class Listing(NewRows, Restricting, total=False):
    """Which predicted rows are wanted, and in what order."""

    positive: ClassName
    """Rank the rows by the chance of this class, with reasons."""
    top: int | None
    """Keep only this many of the best rows, by that chance or by the predicted number."""
    value: Annotated[str | float | None, Details("N|COLUMN", check=_check_earnings)]
    """What a row of the positive class earns. Ranks by expected: chance times value, less cost."""
    cost: Annotated[float | None, Details(check=_check_earnings)]
    """What each row on the list costs."""
    ignore: ColumnNames
    """A column of the rows to predict that a page or a plot must not show."""


class Explaining(TypedDict, total=False):
    show: Annotated[int, Details(default=5)]
    """How many voters an explanation shows."""


class Testing(NewRows, Restricting, total=False):
    """How predictions are tested."""

    group: ColumnName
    """Keep rows with the same value, such as a customer, in one fold."""
    time: ColumnName
    """Test later rows on earlier ones, by this column."""
    by: ColumnName
    """Also score the rows with each value of this column."""
    positive: ClassName
    """Show gains and lift for this class."""
    value: Annotated[float | None, Details(check=_check_earnings)]
    """What one row of the positive class earns."""
    cost: Annotated[float | None, Details(check=_check_earnings)]
    """What each row on the list costs."""

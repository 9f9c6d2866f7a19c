"""The options, declared and checked once for the command line, Python and the model file."""

import codecs
import math
import numbers
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from typing import Any

from nearkin.errors import InputError

METRICS = ("euclidean", "manhattan", "chebyshev", "cosine")
KINDS = ("number", "category", "code", "date")


def option(help: str, *, form: str = "text", default: Any = None, **details: Any) -> Any:
    """Declare an option. Its form is one of text, count, amount, flag, list and pairs."""
    metadata = {"help": help, "form": form, **details}
    if form == "pairs":
        return field(default_factory=dict, metadata=metadata)
    return field(default={"list": (), "flag": False}.get(form, default), metadata=metadata)


def flag_of(name: str) -> str:
    return f"-{name}" if len(name) == 1 else "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Options:
    """Checks each declared option, and gives it one type whatever the caller passed."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            if value is None:  # not given
                value = {} if declared.default is MISSING else declared.default
            else:
                value = _checked(flag_of(declared.name), value, declared.metadata)
            object.__setattr__(self, declared.name, value)


def _checked(flag: str, value: Any, declaration: Mapping[str, Any]) -> Any:
    match declaration["form"]:
        case "flag":
            return bool(value)
        case "count":
            if isinstance(value, bool) or not isinstance(value, numbers.Integral) or value < 1:
                raise InputError(f"{flag} must be a whole number from 1 up, not {value!r}.")
            return int(value)
        case "amount":
            return _amount(flag, value)
        case "list":
            items = [value] if isinstance(value, str | numbers.Number) else value
            return tuple(str(item) for item in items)
        case "pairs":
            if not isinstance(value, Mapping):
                raise InputError(f"{flag} takes {declaration['metavar']} pairs, not {value!r}.")
            check = declaration["check"]
            return {str(name): check(name, item) for name, item in value.items()}
    choices = declaration.get("choices")
    if choices and value not in choices:
        raise InputError(f"{flag} must be one of {', '.join(choices)}, not {value!r}.")
    return str(value)


def _amount(flag: str, value: Any) -> float:
    try:
        amount = float(value)
    except (TypeError, ValueError):
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise InputError(f"{flag} must be a number from 0 up, not {value!r}.")
    return amount


def _weight(column: str, value: Any) -> float:
    return _amount(f"--weight for {column}", value)


def _kind(column: str, value: Any) -> str:
    if value not in KINDS:
        raise InputError(f"--kind {column}={value}: a kind is one of {', '.join(KINDS)}.")
    return str(value)


@dataclass(frozen=True)
class Reading(Options):
    """What a file may leave ambiguous."""

    sheet: str | None = option("The workbook's sheet to read.", metavar="NAME")
    delimiter: str | None = option("The character between cells, or 'tab'.", metavar="CHAR")
    decimal: str | None = option("The decimal mark.", choices=(".", ","))
    date_format: str | None = option("How dates are written, as in %d/%m/%Y.", metavar="FORMAT")
    encoding: str | None = option("The text encoding, if it is not UTF-8.", metavar="NAME")
    missing: tuple[str, ...] = option("Text that marks a gap.", form="list", metavar="TEXT")
    no_header: bool = option("The first row is data, not column names.", form="flag")

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"--encoding {self.encoding} is not known. Try cp1252, latin-1 or utf-16."
            ) from None


@dataclass(frozen=True)
class Settings(Options):
    """What to predict, and how rows are compared."""

    target: str | None = option(
        "The column to predict. By default the one that NEW lacks, else the last.",
        metavar="COLUMN",
    )
    task: str | None = option(
        "What the target holds. Detected by default.", choices=("category", "number")
    )
    unknown: str | None = option(
        "Text in the target column that marks a row to predict, besides ? and blank.",
        metavar="TEXT",
    )
    scale: str = option(
        "How columns are made comparable. auto learns it from 20 known rows, else uses minmax.",
        default="auto",
        choices=("auto", "learned", "minmax", "standard", "rank", "none"),
    )
    metric: str = option(
        "How the columns' differences combine.", default="euclidean", choices=METRICS
    )
    k: int | None = option(
        "How many rows vote. By default 1 under 20 known rows, else chosen on held-out rows.",
        form="count",
    )
    vote: str = option(
        "How voters are weighed. auto is kernel in a learned space, else equal.",
        default="auto",
        choices=("auto", "equal", "distance", "kernel"),
    )
    weight: Mapping[str, float] = option(
        "Multiply a column's differences by W; 0 ignores the column.",
        form="pairs",
        metavar="COLUMN=W",
        check=_weight,
    )
    id: str | None = option("The column that names the rows. Not compared.", metavar="COLUMN")
    ignore: tuple[str, ...] = option("A column not to compare.", form="list", metavar="COLUMN")
    kind: Mapping[str, str] = option(
        "Read a column as a number, category, date or code (a category kept letter for letter).",
        form="pairs",
        metavar="COLUMN=KIND",
        check=_kind,
    )
    threads: int | None = option("How many threads to use. By default every core.", form="count")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scale == "learned" and self.metric != "euclidean":
            raise InputError(
                f"--scale learned needs the Euclidean metric, not {self.metric}. "
                "Leave out --metric, or pass --scale minmax."
            )


@dataclass(frozen=True)
class NewRows(Options):
    allow_shift: tuple[str, ...] = option(
        "Accept a column that looks as if it were in another unit.", form="list", metavar="COLUMN"
    )


@dataclass(frozen=True)
class Listing(NewRows):
    """Which predicted rows are wanted, and in what order."""

    positive: str | None = option(
        "Rank the rows by the chance of this class, with reasons.", metavar="CLASS"
    )
    top: int | None = option(
        "Keep the best N rows, by that chance or by the predicted number.", form="count"
    )


@dataclass(frozen=True)
class Explaining(Options):
    explain: bool = option("Give an account of each prediction.", form="flag")
    show: int = option("How many voters an account shows.", form="count", default=5)


@dataclass(frozen=True)
class Plotting(Options):
    plot_column: tuple[str, ...] = option(
        "One of the plot's two columns. By default, those that count most.",
        form="list",
        metavar="COLUMN",
    )


@dataclass(frozen=True)
class Trial(NewRows):
    """How predictions are tested."""

    group: str | None = option(
        "Keep rows with the same value, such as a customer, in one fold.", metavar="COLUMN"
    )
    time: str | None = option("Test later rows on earlier ones, by this column.", metavar="COLUMN")
    positive: str | None = option("Show gains and lift for this class.", metavar="CLASS")
    value: float | None = option("What one row of the positive class earns.", form="amount")
    cost: float | None = option("What each row on the list costs.", form="amount")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.value is None) != (self.cost is None):
            raise InputError("--value and --cost go together: pass both.")
        if self.value is not None and self.positive is None:
            raise InputError("--value and --cost need --positive CLASS, the class that earns.")


def share_out(keywords: Mapping[str, Any], *groups: type[Options]) -> list[dict[str, Any]]:
    """The keywords that belong to each group of options. Any other is refused."""
    names = [[declared.name for declared in fields(group)] for group in groups]
    allowed = [name for group in names for name in group]
    for keyword in keywords:
        if keyword not in allowed:
            raise InputError(f"There is no option {keyword}. Here they are: {', '.join(allowed)}.")
    return [{name: keywords[name] for name in group if name in keywords} for group in names]

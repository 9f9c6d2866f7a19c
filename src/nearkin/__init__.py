"""Predict a column of a table from the rows most like it, and show those rows."""

from importlib import import_module
from typing import TYPE_CHECKING

from nearkin.core import forks  # noqa: F401  (it must be watching before any fork)
from nearkin.core.errors import InputError

if TYPE_CHECKING:
    from nearkin.api.evaluation import Evaluation, evaluate
    from nearkin.api.explanation import Explanation
    from nearkin.api.model import Model
    from nearkin.api.opening import fit, load
    from nearkin.api.questions import fill, lookalikes, similar, unusual
    from nearkin.report.page import Report
    from nearkin.report.plot import Plot
    from nearkin.search import Ball, Index, Rule
    from nearkin.tasks.evaluation.measures import Measure
    from nearkin.tasks.explain import RowExplanation, Voter

__version__ = "0.2.0"
__all__ = [
    "Ball",
    "Evaluation",
    "Explanation",
    "Index",
    "InputError",
    "Measure",
    "Model",
    "Plot",
    "Report",
    "RowExplanation",
    "Rule",
    "Voter",
    "evaluate",
    "fill",
    "fit",
    "load",
    "lookalikes",
    "similar",
    "unusual",
]

# Imported on first use: `nearkin --help` needs no NumPy, and `Index` needs no Polars.
_HOMES = {
    "api.evaluation": ("Evaluation", "evaluate"),
    "api.explanation": ("Explanation",),
    "api.model": ("Model",),
    "api.opening": ("fit", "load"),
    "api.questions": ("fill", "lookalikes", "similar", "unusual"),
    "report.page": ("Report",),
    "report.plot": ("Plot",),
    "search": ("Ball", "Index", "Rule"),
    "tasks.evaluation.measures": ("Measure",),
    "tasks.explain": ("RowExplanation", "Voter"),
}

if not TYPE_CHECKING:  # so that a type checker still finds a misspelt name

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"nearkin.{home}"), name)
        raise AttributeError(f"module 'nearkin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

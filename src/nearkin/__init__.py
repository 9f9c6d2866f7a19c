"""Predict a column of a table from the rows most like it, and show those rows."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nearkin.errors import InputError

if TYPE_CHECKING:
    from nearkin.evaluation import Evaluation, evaluate
    from nearkin.model import Model, fit, load
    from nearkin.search import Index

__all__ = ["Evaluation", "Index", "InputError", "Model", "evaluate", "fit", "load"]

# Imported on first use: `nearkin --help` needs no NumPy, and `Index` needs no Polars.
_HOMES = {
    "Evaluation": "evaluation",
    "evaluate": "evaluation",
    "Index": "search",
    "Model": "model",
    "fit": "model",
    "load": "model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nearkin' has no attribute {name!r}")
    return getattr(import_module(f"nearkin.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

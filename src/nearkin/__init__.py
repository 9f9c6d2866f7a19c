"""Predict a column of a table from the rows most like it, and show those rows."""

from nearkin.errors import InputError

__all__ = ["InputError"]

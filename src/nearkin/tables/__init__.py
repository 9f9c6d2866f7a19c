"""Files and frames in and out. Nothing here knows of prediction."""

from nearkin.tables.read import read_table
from nearkin.tables.table import Table, fold

__all__ = ["Table", "fold", "read_table"]

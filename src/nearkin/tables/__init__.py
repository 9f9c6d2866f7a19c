"""Files, databases and frames in and out. Nothing here knows of prediction."""

from nearkin.tables.folders import find_parts
from nearkin.tables.read import read_batches, read_table
from nearkin.tables.table import Table

__all__ = ["Table", "find_parts", "read_batches", "read_table"]

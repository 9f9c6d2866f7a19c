"""What each column of a table is, and its cells as numbers."""

from nearkin.columns.column import Column
from nearkin.columns.encoding import check_columns, encode, encode_ordered, encode_target, labels_of
from nearkin.columns.known import Known, understand

__all__ = [
    "Column",
    "Known",
    "check_columns",
    "encode",
    "encode_ordered",
    "encode_target",
    "labels_of",
    "understand",
]

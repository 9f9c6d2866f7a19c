"""What each column of a table is, and its cells as numbers."""

from nearkin.columns.column import Column
from nearkin.columns.known import Known, encode, encode_target, labels_of, understand

__all__ = ["Column", "Known", "encode", "encode_target", "labels_of", "understand"]

"""Exact nearest points on arrays."""

from nearkin.search.index import Index
from nearkin.search.threads import usable_threads

__all__ = ["Index", "usable_threads"]

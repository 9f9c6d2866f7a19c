"""Exact nearest points on arrays."""

from nearkin.search.index import Index

__all__ = ["Index"]

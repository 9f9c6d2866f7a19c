"""Exact nearest points on arrays."""

from nearkin.search.eligibility import Ball, Rule
from nearkin.search.index import Index

__all__ = ["Ball", "Index", "Rule"]

"""Rows to points: the scalings that make columns comparable."""

from nearkin.space.scaled import ScaledSpace, fit_scaled_space
from nearkin.space.space import EPSILON, Rounding, Space

__all__ = ["EPSILON", "Rounding", "ScaledSpace", "Space", "fit_scaled_space"]

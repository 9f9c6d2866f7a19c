"""Rows to points: the scalings and the learned metric that make columns comparable."""

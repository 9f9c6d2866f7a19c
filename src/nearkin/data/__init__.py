"""Rows as arrays, their target, and the groups and folds that they fall into."""

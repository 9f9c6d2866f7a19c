"""Honest scores: predictions of rows that no scaling, learning or choice of k has seen."""

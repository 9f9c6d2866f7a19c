"""Compiling with Numba, and its cache. Nothing else touches the private parts of Numba."""

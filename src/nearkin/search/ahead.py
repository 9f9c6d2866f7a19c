"""Compiling the search that a job will need, while it is still learning."""

import numpy as np

from nearkin.jit.beside import compile_beside
from nearkin.search import pruned_scan
from nearkin.search.grid import ROWS, empty_tiles, fit_grid
from nearkin.search.methods import Methods
from nearkin.search.scan import Scan


def compile_ahead(*, has_caps: bool = False) -> None:
    compile_beside(pruned_scan.answer, answer_nothing, has_caps)


def answer_nothing(has_caps: bool) -> None:
    """Call the slowest kernel to compile, with arguments that take no other kernel to build."""
    point, numbers = np.zeros((1, 1)), np.zeros(1, np.int32)
    job = Methods(point, "euclidean", np.full(1, 1.0 if has_caps else np.inf), 1)._job(point, 1)
    grid = fit_grid(job, point[0], 1.0)
    scan = Scan(grid, empty_tiles(grid, 1, ROWS), 0, numbers, numbers, 0)
    pruned = pruned_scan.PrunedScan(scan, 0, 0, numbers, numbers)
    pruned_scan.answer(pruned_scan.with_memory(pruned, job), 0, 0)

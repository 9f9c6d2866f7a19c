"""Choosing between the tree and the scan, and running the choice on threads.

Costs are rough counts of processor cycles. They decide how long a search takes, never its answer.
"""

from functools import cached_property
from threading import Lock

import numpy as np

from nearkin.search import scan, tree
from nearkin.search.job import METRIC_CODES, Job
from nearkin.search.splits import split_rows
from nearkin.search.threads import share
from nearkin.search.vectors import LANES

SAMPLE = 64  # rows from which to guess the points' centre and extent
PROBES = 8  # queries from which to guess a method's cost
TASK_CYCLES = 2e6  # the least that is worth a thread
PAUSE_CYCLES = 1e8  # between chances for Ctrl-C
CACHE_BYTES = 2**20


class Searcher:
    """The compiled search of some points. It builds its tree and its grid when they pay."""

    def __init__(self, points: np.ndarray, metric: str, caps: np.ndarray, threads: int) -> None:
        self.points, self.caps, self.threads = points, caps, threads
        self.metric = METRIC_CODES[metric]
        self.capped = bool(np.isfinite(caps).any())
        self._tree: tree.Tree | None = None
        self._grid: scan.Grid | None = None
        self._building = Lock()
        self._used = False

    def nearest(
        self, queries: np.ndarray, k: int, method: str | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `plain.nearest`, by the `method` named ("tree" or "scan") or else the cheaper."""
        count, width = queries.shape
        distances, rows = np.empty((count, k)), np.empty((count, k), np.int64)
        order = np.arange(count, dtype=np.int32)
        job = Job(
            self.points,
            width,
            self.metric,
            self.caps,
            self.capped,
            k,
            queries,
            order,
            distances,
            rows,
        )
        if method == "tree":
            self._search_tree(job, 0, TASK_CYCLES)
        elif method == "scan":
            self._search_grid(job, 0)
        else:
            self._search_cheaply(job)
        self._used = True
        return distances, rows

    def _search_cheaply(self, job: Job) -> None:
        count = len(job.order)
        rows, width = self.points.shape
        scan_cycles = self._scan_cycles(job.k)
        grid_cycles = 0 if self._grid else rows * (20 + width)
        # An index that is asked twice will probably be asked often, and then a tree pays.
        if not self._used and grid_cycles + count * scan_cycles < rows * (100 + 3 * width):
            self._search_grid(job, 0)
            return
        if count <= PROBES:
            self._search_tree(job, 0, TASK_CYCLES)
            return
        probes = np.arange(PROBES, dtype=np.int32) * (count // PROBES)
        reached, cycles = tree.search(
            self._built_tree(), job._replace(order=probes), 0, PROBES, PAUSE_CYCLES
        )
        tree_cycles = cycles / reached
        if count * tree_cycles > grid_cycles + count * scan_cycles:
            measured = scan.search(self._built_grid(job), job._replace(order=probes), 0, PROBES)
            if tree_cycles > scan_cycles + (measured / PROBES - job.k) * (30 + width):
                self._search_grid(job, 0)
                return
        self._search_tree(job, 0, tree_cycles)

    def _scan_cycles(self, k: int) -> float:
        """What the scan spends on a query, if its grid is fine enough."""
        rows, width = self.points.shape
        effort = 1 if self.metric <= 1 and not self.capped else 2.5
        offered = k * (1 + np.log(rows / k))
        return rows * (width * effort + 6) / (4 * LANES) + 40 * offered + k * (30 + width) + 500

    def _search_tree(self, job: Job, start: int, query_cycles: float) -> None:
        built, count = self._built_tree(), len(job.order)
        if count > 256 and built.leaves.nbytes > CACHE_BYTES:
            # Near queries visit the same leaves, so together they find them in the cache.
            job = job._replace(order=split_rows(job.queries, self.caps, 16, self.threads)[0])
        step = max(1 + int(TASK_CYCLES / query_cycles), count // (16 * self.threads))
        span = range(start, count, step)
        share(lambda a, b: tree.search(built, job, a, b, PAUSE_CYCLES)[0], span, self.threads)

    def _search_grid(self, job: Job, start: int) -> None:
        grid, count = self._built_grid(job), len(job.order)

        def search_batch(first: int, stop: int) -> None:
            scan.search(grid, job, first, stop)

        step = min(scan.batch_size(job.k), -(-count // (self.threads * 4)) * 4)
        share(search_batch, range(start, count, step), self.threads)

    def _built_tree(self) -> tree.Tree:
        with self._building:
            if self._tree is None:
                scale = 1 / self._radius(self.points)
                self._tree = tree.build(self.points, self.caps, self._centre, scale, self.threads)
            return self._tree

    def _built_grid(self, job: Job) -> scan.Grid:
        with self._building:
            if self._grid is None:
                radius = 3 * max(self._radius(self.points), self._radius(job.queries))
                self._grid = scan.build(self.points, self.caps, self._centre, radius, self.threads)
            return self._grid

    @cached_property
    def _centre(self) -> np.ndarray:
        sample = np.sort(_sample(self.points), axis=0)
        return sample[len(sample) // 2].copy()

    def _radius(self, rows: np.ndarray) -> float:
        """How far from the centre all but the furthest few rows lie."""
        with np.errstate(over="ignore"):
            lengths = np.sort(np.linalg.norm(_sample(rows) - self._centre, axis=1))
        return float(
            np.clip(lengths[len(lengths) * 31 // 32 - 1] or lengths[-1] or 1, 1e-140, 1e140)
        )


def _sample(rows: np.ndarray) -> np.ndarray:
    return rows[:: 1 + len(rows) // SAMPLE]

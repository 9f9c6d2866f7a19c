"""Choosing between the tree and the scan, and running the choice on threads.

Costs are rough counts of processor cycles. They decide how long a search takes, never its answer.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from threading import Lock

import numpy as np

from nearkin.search import scan, tree, walk
from nearkin.search.job import METRIC_CODES, Job, is_sum_of_squares
from nearkin.search.splits import split_rows
from nearkin.search.threads import share
from nearkin.search.vectors import LANES

SAMPLE = 64  # rows from which to guess the points' centre and extent
PROBES = 8  # queries from which to guess the tree's cost
THINNING = 16  # one row in so many goes into a trial tree
TASK_CYCLES = 1e6  # the least that is worth a thread
CACHE_BYTES = 2**20


class _TooCoarse(Exception):
    """The scan's grid tells so few rows apart that the tree will be quicker."""


class Searcher:
    """The compiled search of some points. It builds its tree and its grid when they pay."""

    def __init__(self, points: np.ndarray, metric: str, caps: np.ndarray, threads: int) -> None:
        self.points, self.caps, self.threads = points, caps, threads
        self.metric = metric
        self.capped = bool(np.isfinite(caps).any())
        self._tree: tree.Tree | None = None
        self._grid: scan.Scan | None = None
        self._building = Lock()
        self._asked = 0
        self._tree_cycles: dict[tuple[int, bool], float] = {}

    def nearest(
        self, queries: np.ndarray, k: int, method: str | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `plain.nearest`, by the `method` named ("tree" or "scan") or else the cheaper."""
        job = self._job(queries, k)
        if method == "scan":
            self._scan(job, np.inf)
        elif method == "tree":
            self._walk(job)
        else:
            self._search_cheaply(job)
        self._asked += len(queries)
        return job.distances, job.rows

    def _job(self, queries: np.ndarray, k: int) -> Job:
        count, width = queries.shape
        order = np.arange(count, dtype=np.int32)
        answer = np.empty((count, k)), np.empty((count, k), np.int64)
        return Job(
            self.points,
            width,
            METRIC_CODES[self.metric],
            self.caps,
            self.capped,
            k,
            queries,
            order,
            *answer,
        )

    def _search_cheaply(self, job: Job) -> None:
        """Compare the cost of a query by each method, with its share of what is not yet built."""
        count, (rows, width) = len(job.order), self.points.shape
        # An index that is asked twice will probably be asked often.
        expected = max(self._asked + count, 10_000) if self._asked else count
        by_scan = self._scan_cycles(job) + (0 if self._grid else rows * (15 + width) / expected)
        by_tree = building = 0 if self._tree else rows * (100 + 4 * width) / expected
        if by_scan / 30 < building < by_scan and rows > 256 * THINNING:
            by_tree = building + self._guess_tree_cycles(job, thinned=True)
        if by_tree < by_scan:
            by_tree = self._guess_tree_cycles(job, thinned=False)
        if by_scan < by_tree:
            with suppress(_TooCoarse):
                return self._scan(job, by_tree)
        return self._walk(job)

    def _scan_cycles(self, job: Job) -> float:
        """What the scan spends on finding a query's candidates."""
        rows, count = len(self.points), len(job.order)
        effort = 1 if is_sum_of_squares(job) else 2.5
        cycles = rows * (job.width * effort + 4) / (4 * LANES) * max(1, 2 * scan.QUERIES / count)
        return cycles + 12 * job.k * math.log(rows / job.k) + 300

    def _guess_tree_cycles(self, job: Job, *, thinned: bool) -> float:
        """What the tree spends on the same, from a few queries to it or to a tree of fewer rows."""
        key = job.k.bit_length(), thinned
        if key in self._tree_cycles and len(job.order) < 100 * PROBES:
            return self._tree_cycles[key]
        searcher, k = self, job.k
        if thinned:
            searcher = Searcher(
                self.points[::THINNING].copy(), self.metric, self.caps, self.threads
            )
            k = 1 + job.k // THINNING
        probes = searcher._job(job.queries[:: -(-len(job.order) // PROBES)].copy(), k)
        count = len(probes.order)
        cycles = sum(walk.search(searcher._built_tree(), probes, 0, count)) / count
        if thinned:
            # The more of a small tree a query visits, the faster its cost grows with the rows.
            visited = min(1, cycles / walk.cycles_of_full_walk(searcher._built_tree()))
            cycles *= THINNING ** (visited**0.5)
        self._tree_cycles[key] = cycles
        return cycles

    def _walk(self, job: Job) -> None:
        built, count = self._built_tree(), len(job.order)
        if count > 256 and built.leaves.nbytes > CACHE_BYTES:
            # Near queries visit the same leaves, so together they find them in the cache.
            job = job._replace(order=split_rows(job.queries, self.caps, 16, self.threads)[0])
        cycles = self._tree_cycles.get((job.k.bit_length(), False), 0) + 40 * job.k + 200
        step = max(1 + int(TASK_CYCLES / cycles), count // (16 * self.threads))
        share(partial(walk.search, built, job), range(0, count, step), self.threads)

    def _scan(self, job: Job, patience: float) -> None:
        """Scan, unless measuring rows takes more than `patience` cycles for each query."""
        grid, count = self._built_grid(job), len(job.order)

        def scan_batch(start: int, stop: int) -> Iterator[None]:
            for measured in scan.search(grid, job, start, stop):
                if measured * (30 + job.width) > patience * (stop - start):
                    raise _TooCoarse
                yield

        threads = min(self.threads, 1 + int(count * self._scan_cycles(job) / TASK_CYCLES))
        share(scan_batch, range(0, count, scan.batch_size(job, threads)), threads)

    def _built_tree(self) -> tree.Tree:
        with self._building:
            if self._tree is None:
                scale = 1 / self._radius(self.points)
                self._tree = tree.build(self.points, self.caps, self._centre, scale, self.threads)
            return self._tree

    def _built_grid(self, job: Job) -> scan.Scan:
        with self._building:
            if self._grid is None:
                radius = 2.5 * max(self._radius(self.points), self._radius(job.queries))
                self._grid = scan.build(job, self._centre, radius, self.threads)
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

"""Choosing among the tree, the scan and the sweep, and running the choice on threads.

Costs are rough counts of processor cycles. They decide how long a search takes, never its answer.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from threading import Lock

import numpy as np

from nearkin.core.threads import share
from nearkin.jit.vectors import LANES
from nearkin.search import scan, sweep, tree, walk
from nearkin.search.job import METRIC_CODES, Job, cycles_to_measure, job_caps
from nearkin.search.sieve import Sieve
from nearkin.search.splits import NO_GUIDE, Columns, split_rows

SAMPLE = 128  # rows from which to guess the points' centre and extent
PROBES = 8  # queries from which to guess the tree's cost
THINNING = 16  # one row in so many goes into a trial tree
TASK_CYCLES = 1e6  # the least that is worth a thread
NEAR_CACHE_CELLS, FAR_CACHE_CELLS = 2**18, 2**21
MOST_RADIUS = 1e140  # so that its square and its inverse are ordinary numbers
WORTH_A_TREE = 0.75  # of the scan's cost, at most, going by a guess
MOST_LONE_K = 4096
SCAN_CALL_CYCLES = 1e5
NEAR_QUERIES = 64  # in a group that is not sorted further


class _TooCoarse(Exception):
    """The scan's grid tells so few rows apart that the tree will be quicker."""


class Searcher:
    """The compiled search of some points. It builds its tree and its scan when they pay."""

    def __init__(self, points: np.ndarray, metric: str, caps: np.ndarray, threads: int) -> None:
        self.points, self.metric, self.caps, self.threads = points, metric, caps, threads
        self._job_caps = job_caps(metric, caps)
        self._guide = NO_GUIDE  # of the tree's first cuts
        self._tree: tree.Tree | None = None
        self._scan: scan.Scan | None = None
        self._building = Lock()
        self._asked = 0
        self._lone_walks: dict[int, walk.LoneWalk] = {}  # by k; a thread takes out the one it uses
        self._guesses: dict[tuple, float] = {}

    def nearest(
        self, queries: np.ndarray, k: int, method: str | None = None, radius: float = math.inf
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `plain.nearest`, by the `method` named (tree, scan, sweep) or else the cheapest."""
        is_lone = len(queries) == 1 and not method and radius == math.inf
        if is_lone and (lone := self._lone_walks.pop(k, None)):
            answer = lone.nearest(queries)
            self._lone_walks[k] = lone
            return answer
        job = self._job(queries, k, radius)
        if method == "scan":
            self._run_scan(job, math.inf)
        elif method == "sweep":
            self._run_sweep(job)
        elif method == "tree":
            self._run_tree(job, TASK_CYCLES)
        elif sweep.suits(job) and self._sweep_is_cheapest(job):
            self._run_sweep(job)
        else:
            self._run_cheaper(job)
        self._asked += len(queries)
        return job.distances, job.rows

    def _job(self, queries: np.ndarray, k: int, radius: float = math.inf) -> Job:
        (count, width), metric = queries.shape, METRIC_CODES[self.metric]
        order = np.arange(count, dtype=np.int32)
        answer = np.empty((count, k)), np.empty((count, k), np.int64)
        return Job(self.points, width, metric, self._job_caps, k, radius, queries, order, *answer)

    def _run_cheaper(self, job: Job) -> None:
        """Compare the cost of a query by each method, with its share of what is not yet built."""
        rows = len(self.points)
        expected = self._expected_queries(job)
        rounding = 0 if self._scan else rows * (5 + 2 * job.width) / expected
        building = 0 if self._tree else self._building_cycles / expected
        by_scan, by_tree = rounding + self._scan_cycles(job, rows), building
        # Where a needless tree would be a noticeable waste, try a thin one first.
        if by_scan / 30 < building < by_scan * WORTH_A_TREE and rows > 256 * THINNING:
            by_tree += self._tree_cycles(job, thinned=True)
        if by_tree >= by_scan * WORTH_A_TREE and self._run_scan(
            job, max(by_tree - by_scan, by_scan / 2)
        ):
            return
        by_tree = self._tree_cycles(job, thinned=False)
        if by_tree < by_scan or not self._run_scan(job, by_tree - by_scan):
            self._run_tree(job, by_tree)

    def _expected_queries(self, job: Job) -> int:
        """An index that is asked twice will probably be asked often."""
        return max(self._asked + len(job.queries), 10_000 if self._asked else 1)

    def _sweep_is_cheapest(self, job: Job) -> bool:
        """It beats the scan wherever it suits, so its rival is the tree."""
        rows = len(self.points)
        cycles = rows * (job.width + job.width % 2 + 3) / (3.5 * LANES) + 160
        building = 0 if self._tree else self._building_cycles / len(job.queries)
        return cycles < building or cycles < self._tree_cycles(job, thinned=False)

    @property
    def _building_cycles(self) -> float:
        rows, width = self.points.shape
        return rows * (60 + 5 * width) * self._slowness

    @property
    def _slowness(self) -> int:
        """A tree jumps about in memory, so it feels the size of the cache."""
        return 2 if self.points.size > FAR_CACHE_CELLS else 1

    def _scan_cycles(self, job: Job, rows: float) -> float:
        """What the scan spends on finding a query's candidates among so many rows."""
        effort = 1 if job.caps is None else 2.5
        idle = max(1, 2 * scan.QUERIES / len(job.queries))
        # Under a radius the limit is tight from the start, so no row is offered in vain.
        offering = (25 * job.k + 60) * math.log(max(rows / job.k, 1)) * (job.radius == math.inf)
        keys = rows * (job.width * effort + 5) / (4 * LANES)
        return keys * idle + offering + SCAN_CALL_CYCLES / len(job.queries)

    def _tree_cycles(self, job: Job, *, thinned: bool) -> float:
        """What the tree spends on the same, from a few queries to it or to a tree of fewer rows."""
        key = job.k.bit_length(), thinned, f"{job.radius:.0e}"
        if key in self._guesses and len(job.queries) < 100 * PROBES:
            return self._guesses[key]
        searcher, k = self, job.k
        if thinned:
            thin = self.points[::THINNING].copy()
            searcher = Searcher(thin, self.metric, self.caps, self.threads)
            k = 1 + job.k // THINNING
        probes, built = evenly(job.queries, PROBES).copy(), searcher._built_tree()
        trial = searcher._job(probes, k, job.radius)
        cycles = sum(walk.search(built, trial, 0, len(probes))) / len(probes)
        if thinned:
            # The more of a small tree a query visits, the faster its cost grows with the rows.
            visited = min(1, cycles / walk.cycles_of_full_walk(built, trial))
            cycles *= THINNING ** math.sqrt(visited)
        self._guesses[key] = cycles * self._slowness
        return self._guesses[key]

    def _run_tree(self, job: Job, cycles: float) -> None:
        built, count = self._built_tree(), len(job.queries)
        if count == 1 and job.k <= MOST_LONE_K and job.radius == math.inf:
            if len(self._lone_walks) > 3:
                self._lone_walks.clear()
            self._lone_walks[job.k] = walk.LoneWalk(built, self._job(job.queries.copy(), job.k))
        self._walk(job._replace(order=self._walking_order(job)), cycles)

    def _walking_order(self, job: Job, guide: Columns = NO_GUIDE) -> np.ndarray:
        """Near queries visit the same leaves, so together they find them in the cache."""
        if len(job.queries) > 4 * NEAR_QUERIES and self.points.size > NEAR_CACHE_CELLS:
            return split_rows(job.queries, self.caps, NEAR_QUERIES, self.threads, guide).order
        return job.order

    def _walk(self, job: Job, cycles: float, sieve: Sieve | None = None) -> None:
        count, search = len(job.order), partial(walk.search, self._built_tree(), job, sieve=sieve)
        cycles += job.k * cycles_to_measure(job.width)
        step = max(1 + int(TASK_CYCLES / cycles), count // (8 * self.threads))
        share(search, range(0, count, step), self.threads)

    def _run_scan(self, job: Job, patience: float) -> bool:
        """Scan, but give up if measuring near-ties takes over `patience` cycles a query."""
        search = partial(scan.search, self._built_scan(job), job)
        if self._in_batches(search, job, self._scan_cycles(job, len(self.points)), patience):
            return True
        self._scan = None  # A grid fitted to other queries may do better.
        return False

    def _in_batches(
        self, search: Callable[[int, int], Iterator[int]], job: Job, cycles: float, patience: float
    ) -> bool:
        count = len(job.order)

        def scan_batch(start: int, stop: int) -> Iterator[None]:
            for measured in search(start, stop):
                if measured * cycles_to_measure(job.width) > patience * (stop - start):
                    raise _TooCoarse
                yield

        cycles += job.k * cycles_to_measure(job.width)
        threads = min(self.threads, 1 + int(count * cycles / TASK_CYCLES))
        # A small first batch makes giving up cheap.
        first = 4 * PROBES if count > 128 * PROBES else 0
        try:
            share(scan_batch, range(0, first, 4 * PROBES), 1)
            share(scan_batch, range(first, count, scan.batch_size(job, threads)), threads)
        except _TooCoarse:
            return False
        return True

    def _run_sweep(self, job: Job) -> None:
        with np.errstate(all="ignore"):
            furthest = np.linalg.norm(self.points - self._centre, axis=1).max()
        radius = min(max(1.01 * furthest, 0.7 * self._radius(job.queries)), MOST_RADIUS)
        unclear = sweep.search(job, self._centre, radius, self.threads)
        if len(unclear):
            rest = self._job(job.queries.take(unclear, axis=0), 1)
            self._run_cheaper(rest)
            job.distances[unclear], job.rows[unclear] = rest.distances, rest.rows

    def _built_tree(self) -> tree.Tree:
        with self._building:
            if self._tree is None:
                scale = 1 / self._radius(self.points)
                self._tree = tree.build(
                    self.points, self.caps, self._centre, scale, self.threads, self._guide
                )
            return self._tree

    def _built_scan(self, job: Job) -> scan.Scan:
        with self._building:
            if self._scan is None:
                self._scan = self._new_scan(job)
            return self._scan

    def _new_scan(self, job: Job, order: np.ndarray | None = None) -> scan.Scan:
        radius = max(self._radius(self.points), self._radius(job.queries))
        return scan.build(job, self._centre, radius, self.threads, order)

    @cached_property
    def _centre(self) -> np.ndarray:
        """A median, which outliers do not move."""
        sample = np.sort(evenly(self.points, SAMPLE), axis=0)
        return sample[len(sample) // 2].copy()

    def _radius(self, rows: np.ndarray) -> float:
        """A distance from the centre that hardly a row exceeds, but that outliers do not set."""
        with np.errstate(all="ignore"):
            lengths = np.sort(np.linalg.norm(evenly(rows, SAMPLE) - self._centre, axis=1))
        middle, high = (float(lengths[int(len(lengths) * rank)]) for rank in (0.5, 0.98))
        # The closer the lengths are to each other, as in many columns, the less room they need.
        radius = high * (1.4 if high < 1.25 * middle else 2.5) or lengths[-1] or 1
        return min(max(float(radius), 1 / MOST_RADIUS), MOST_RADIUS)


def evenly(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[:: math.ceil(len(rows) / most)]

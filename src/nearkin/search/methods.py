"""Building what each compiled method needs, and running it on threads."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from threading import Lock
from types import ModuleType

import numba
import numpy as np

from nearkin.core.threads import share
from nearkin.search import pruned_scan, scan, sweep, tree, walk
from nearkin.search.arrays import Answer
from nearkin.search.job import METRIC_CODES, NEAR_CACHE_CELLS, Job, cycles_to_measure, job_caps
from nearkin.search.sieve import Sieve
from nearkin.search.splits import NO_GUIDE, Columns, split_rows

SAMPLE = 128  # rows that show the points' centre and extent well enough, at little cost
LARGE_SAMPLE = 2048  # for a scan in order, which is costlier to build and gains by a finer grid
MOST_RADIUS = 1e140  # so that its square and its inverse are ordinary numbers
TASK_CYCLES = 1e6  # the least that is worth a thread
TASKS = 8  # for each thread, which evens out their work
FIRST_BATCH = 32  # queries, after which a scan can give up cheaply
NEAR_QUERIES = 64  # that walk the tree in any order, as they share their leaves anyway
# Single queries keep their memory, about 100 bytes a neighbour, for a few values of k.
LONE_KINDS, MOST_LONE_K = 8, 4096

Scanning = Callable[[int, int], Iterator[int]]  # as `scan.search`, for one scan and job


class _TooCoarse(Exception):
    """A scan's grid tells so few rows apart that the tree will be quicker."""


class Lone:
    """Single queries with one k, from one thread at a time.

    Finding memory and telling the arguments' types take longer than such a search, so this does
    both once.
    """

    def __init__(self, method: ModuleType, built: tuple, job: Job) -> None:
        self._job, self._arrays = job, method.with_memory(built, job)
        self._answer = method.answer.compile((numba.typeof(self._arrays), numba.int64, numba.int64))

    def nearest(self, query: np.ndarray) -> Answer:
        self._job.queries[:] = query
        self._answer(self._arrays, 0, 1)
        return self._job.distances.copy(), self._job.rows.copy()


class Methods:
    """The compiled methods for some points. Each `_run` fills in a job's answer.

    `cycles` is a guess at a query's cost. A scan gives up, and returns False, if measuring
    near-ties takes over `patience` cycles a query.
    """

    def __init__(self, points: np.ndarray, metric: str, caps: np.ndarray, threads: int) -> None:
        self.points, self.metric, self.caps, self.threads = points, metric, caps, threads
        self._job_caps = job_caps(metric, caps)
        self._guide = NO_GUIDE  # of the tree's first cuts
        self._tree: tree.Tree | None = None
        self._scan: scan.Scan | None = None
        self._pruned: pruned_scan.PrunedScan | None = None
        self._building = Lock()
        self._lone: dict[int, list[Lone]] = {}  # by k; a thread takes out the one that it uses

    def _job(self, queries: np.ndarray, k: int, radius: float = math.inf) -> Job:
        (count, width), metric = queries.shape, METRIC_CODES[self.metric]
        order = np.arange(count, dtype=np.int32)
        answer = np.empty((count, k)), np.empty((count, k), np.int64)
        return Job(self.points, width, metric, self._job_caps, k, radius, queries, order, *answer)

    def _run_tree(self, job: Job, cycles: float = TASK_CYCLES) -> None:
        self._keep_for_lone_queries(walk, self._built_tree(job), job)
        self._walk(job._replace(order=self._walking_order(job)), cycles)

    def _run_scan(self, job: Job, cycles: float = TASK_CYCLES, patience: float = math.inf) -> bool:
        search = partial(scan.search, self._built_scan(job), job)
        if self._in_batches(search, job, cycles, patience):
            return True
        self._scan = self._pruned = None  # A grid fitted to other queries may do better.
        self._lone.clear()
        return False

    def _run_pruned(
        self, job: Job, cycles: float = TASK_CYCLES, patience: float = math.inf
    ) -> bool:
        built, order = self._built_pruned(job), job.order
        if len(order) > 2 * scan.QUERIES:
            order = split_rows(job.queries, self.caps, 2 * scan.QUERIES, self.threads).order
        search = partial(pruned_scan.search, built, job._replace(order=order))
        if is_done := _with_patience(search, job, self._tasks(job, cycles), self.threads, patience):
            self._keep_for_lone_queries(pruned_scan, built, job)
        return is_done

    def _sweep(self, job: Job) -> np.ndarray:
        """Give the numbers of the queries that are left to another method."""
        # Every point must be on the grid. A few queries may miss it, so that it can be finer.
        furthest = self._lengths(self.points)[-1]
        radius = min(max(1.01 * furthest, 0.7 * self._radius(job.queries)), MOST_RADIUS)
        return sweep.search(job, self._centre, radius, self.threads)

    def _keep_for_lone_queries(self, method: ModuleType, built: tuple, job: Job) -> None:
        if len(job.queries) == 1 and job.k <= MOST_LONE_K and job.radius == math.inf:
            if job.k not in self._lone and len(self._lone) >= LONE_KINDS:
                self._lone.clear()
            lone = Lone(method, built, self._job(job.queries.copy(), job.k))
            self._lone.setdefault(job.k, []).append(lone)

    def _walking_order(self, job: Job, guide: Columns = NO_GUIDE) -> np.ndarray:
        """Near queries visit the same leaves, so together they find them in the cache."""
        if len(job.queries) > 4 * NEAR_QUERIES and self.points.size > NEAR_CACHE_CELLS:
            return split_rows(job.queries, self.caps, NEAR_QUERIES, self.threads, guide).order
        return job.order

    def _walk(self, job: Job, cycles: float, sieve: Sieve | None = None) -> None:
        search = partial(walk.search, self._built_tree(job), job, sieve=sieve)
        share(search, self._tasks(job, cycles), self.threads)

    def _tasks(self, job: Job, cycles: float) -> range:
        count, cycles = len(job.order), cycles + job.k * cycles_to_measure(job.width)
        least = scan.QUERIES + int(TASK_CYCLES / cycles) * (TASKS if self.threads == 1 else 1)
        return range(0, count, max(least, count // (TASKS * self.threads)))

    def _in_batches(self, search: Scanning, job: Job, cycles: float, patience: float) -> bool:
        count, cycles = len(job.order), cycles + job.k * cycles_to_measure(job.width)
        threads = min(self.threads, 1 + int(count * cycles / TASK_CYCLES))
        first = FIRST_BATCH if count > FIRST_BATCH**2 else 0
        spans = range(0, first, FIRST_BATCH), range(first, count, scan.batch_size(job, threads))
        return all(_with_patience(search, job, span, threads, patience) for span in spans)

    def _threads_for(self, job: Job) -> int:
        """A single query starts no thread, not even to build."""
        return self.threads if len(job.queries) > 1 else 1

    def _built_tree(self, job: Job) -> tree.Tree:
        with self._building:
            if self._tree is None:
                scale, threads = 1 / self._radius(self.points), self._threads_for(job)
                self._tree = tree.build(
                    self.points, self.caps, self._centre, scale, threads, self._guide
                )
            return self._tree

    def _built_scan(self, job: Job) -> scan.Scan:
        with self._building:
            self._scan = built = self._scan or self._new_scan(job)
            return built

    def _built_pruned(self, job: Job) -> pruned_scan.PrunedScan:
        with self._building:
            if (built := self._pruned) is None:
                if self._tree:
                    order = self._tree.rows[: len(self.points)]
                else:
                    threads = self._threads_for(job)
                    order = split_rows(self.points, self.caps, scan.SPAN, threads).order
                self._scan = ordered = self._new_scan(job, order)  # It serves the plain scan too.
                self._pruned = built = pruned_scan.build(ordered)
            return built

    def _new_scan(self, job: Job, order: np.ndarray | None = None) -> scan.Scan:
        sample = SAMPLE if order is None else LARGE_SAMPLE
        radius = max(self._radius(self.points, sample), self._radius(job.queries, sample))
        return scan.build(job, self._centre, radius, self._threads_for(job), order)

    @cached_property
    def _centre(self) -> np.ndarray:
        """A median, which outliers do not move."""
        sample = np.sort(evenly(self.points, SAMPLE), axis=0)
        return sample[len(sample) // 2].copy()

    def _radius(self, rows: np.ndarray, sample: int = SAMPLE) -> float:
        """A distance from the centre that hardly a row exceeds, but that outliers do not set."""
        lengths = self._lengths(evenly(rows, sample))
        middle, high = (float(lengths[int(len(lengths) * rank)]) for rank in (0.5, 0.98))
        # The closer the lengths are to each other, as in many columns, the less room they need.
        radius = high * (1.4 if high < 1.25 * middle else 2.5) or lengths[-1] or 1
        if sample == LARGE_SAMPLE:  # Few rows lie a quarter further out than all of so many.
            radius = min(radius, 1.25 * lengths[-1] or 1)
        return min(max(float(radius), 1 / MOST_RADIUS), MOST_RADIUS)

    @np.errstate(all="ignore")
    def _lengths(self, rows: np.ndarray) -> np.ndarray:
        """The distances from the centre, in order."""
        gaps = rows - self._centre
        return np.sort(np.sqrt(np.einsum("ij,ij->i", gaps, gaps)))


def _with_patience(search: Scanning, job: Job, span: range, threads: int, patience: float) -> bool:
    def scan_batch(start: int, stop: int) -> Iterator[None]:
        for measured in search(start, stop):
            if measured * cycles_to_measure(job.width) > patience * min(span.step, span.stop):
                raise _TooCoarse
            yield

    try:
        share(scan_batch, span, threads)
    except _TooCoarse:
        return False
    return True


def evenly(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[:: math.ceil(len(rows) / most)]

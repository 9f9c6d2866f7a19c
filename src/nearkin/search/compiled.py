"""Choosing among the compiled methods, and running the choice on threads.

Costs are rough counts of processor cycles. They decide how long a search takes, never its answer.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from threading import Lock
from types import ModuleType

import numba
import numpy as np

from nearkin.core.threads import share
from nearkin.jit.vectors import LANES
from nearkin.search import pruned_scan, scan, sweep, tree, walk
from nearkin.search.job import (
    FAR_CACHE_CELLS,
    METRIC_CODES,
    NEAR_CACHE_CELLS,
    Job,
    cycles_to_measure,
    job_caps,
)
from nearkin.search.sieve import Sieve
from nearkin.search.splits import NO_GUIDE, Columns, split_rows

SAMPLE = 128  # rows from which to guess the points' centre and extent
PROBES = 8  # queries from which to guess the cost of pruning
THINNING = 16  # one row in so many goes into a trial
TASK_CYCLES = 1e6  # the least that is worth a thread
MOST_RADIUS = 1e140  # so that its square and its inverse are ordinary numbers
WORTH_BUILDING = 0.75  # of the scan's cost, at most, since the rival's is only a guess
SCAN_CALL_CYCLES = 1e5  # spent in Python on one batch
NEAR_QUERIES = 64  # in a group that walks the tree, and is not sorted further
# The pruned scan reads a thousand rows for any query, and the walk can do with a hundred. So the
# walk wins in `FEW_COLUMNS`. It loses in `MANY_COLUMNS`, for `MANY_NEIGHBOURS`, or if it is long.
FEW_COLUMNS, MANY_COLUMNS, MANY_NEIGHBOURS, LONG_WALK_CYCLES = 4, 10, 32, 1e4
# Single queries keep their memory for so many values of k, each no greater than this.
LONE_KINDS, MOST_LONE_K = 8, 4096

Answer = tuple[np.ndarray, np.ndarray]
Scanning = Callable[[int, int], Iterator[int]]  # as `scan.search`, for one scan and job


class _TooCoarse(Exception):
    """The scan's grid tells so few rows apart that the tree will be quicker."""


class _Lone:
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


class Searcher:
    """The compiled search of some points. It builds its tree and its scans when they pay."""

    def __init__(self, points: np.ndarray, metric: str, caps: np.ndarray, threads: int) -> None:
        self.points, self.metric, self.caps, self.threads = points, metric, caps, threads
        self._job_caps = job_caps(metric, caps)
        self._guide = NO_GUIDE  # of the tree's first cuts
        self._tree: tree.Tree | None = None
        self._scan: scan.Scan | None = None
        self._pruned: pruned_scan.PrunedScan | None = None
        self._is_coarse = False  # whether a scan in order had to measure many rows
        self._building = Lock()
        self._asked = 0
        self._lone: dict[int, list[_Lone]] = {}  # by k; a thread takes out the one that it uses
        self._guesses: dict[tuple, float] = {}

    def nearest(
        self, queries: np.ndarray, k: int, method: str | None = None, radius: float = math.inf
    ) -> Answer:
        """As `plain.nearest`, by the `method` named or else the cheapest."""
        if len(queries) == 1 and not method and radius == math.inf:
            with suppress(KeyError, IndexError):
                lone = (idle := self._lone[k]).pop()
                answer = lone.nearest(queries)
                idle.append(lone)
                return answer
        job = self._job(queries, k, radius)
        if method:
            getattr(self, f"_run_{method}")(job)
        elif sweep.suits(job) and self._sweep_is_cheapest(job):
            self._run_sweep(job)
        else:
            self._run_cheapest(job)
        self._asked += len(queries)
        return job.distances, job.rows

    def _job(self, queries: np.ndarray, k: int, radius: float = math.inf) -> Job:
        (count, width), metric = queries.shape, METRIC_CODES[self.metric]
        order = np.arange(count, dtype=np.int32)
        answer = np.empty((count, k)), np.empty((count, k), np.int64)
        return Job(self.points, width, metric, self._job_caps, k, radius, queries, order, *answer)

    def _run_cheapest(self, job: Job) -> None:
        """Compare the cost of a query by each method, with its share of what is not yet built."""
        rows, expected = len(self.points), self._expected_queries(job)
        rounding = 0 if self._scan else rows * (12 + 2 * job.width) / expected
        by_scan = rounding + self._scan_cycles(job, rows) + SCAN_CALL_CYCLES / len(job.queries)
        prunes = self._may_prune(job) and (
            job.width >= MANY_COLUMNS or job.k >= MANY_NEIGHBOURS or bool(self._pruned)
        )
        by_rival = (
            0 if (self._pruned if prunes else self._tree) else self._building_cycles / expected
        )
        # Where needless building would be a noticeable waste, try on a few of the rows first.
        if by_scan / 30 < by_rival < by_scan * WORTH_BUILDING:
            if rows > THINNING * (scan.BLOCK_ROWS if prunes else 4 * tree.LEAF):
                cycles, prunes = self._rival_cycles(job, prunes, thinned=True)
                by_rival += cycles
            elif prunes:  # Too few rows would be left to tell, so expect it to save under half.
                by_rival += 0.6 * by_scan
        if by_rival >= by_scan * WORTH_BUILDING:
            if self._run_scan(job, max(by_rival - by_scan, by_scan / 2)):
                return
            prunes = False
        by_rival, prunes = self._rival_cycles(job, prunes, thinned=False)
        if by_rival <= by_scan or not self._run_scan(job, max(by_rival - by_scan, by_scan / 2)):
            (self._run_pruned if prunes else self._run_tree)(job, by_rival)

    def _may_prune(self, job: Job) -> bool:
        return job.width > FEW_COLUMNS and not self._is_coarse

    def _rival_cycles(self, job: Job, prunes: bool, *, thinned: bool) -> tuple[float, bool]:
        """The cost of the walk or of the pruned scan, and whether it is the second."""
        if not prunes:
            cycles = self._tree_cycles(job, thinned=thinned)
            if cycles < LONG_WALK_CYCLES or not self._may_prune(job):
                return cycles, False
        return self._pruned_cycles(job, thinned=thinned), True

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

    def _scan_cycles(self, job: Job, rows: float, offered: float = 1) -> float:
        """What the scan spends on finding a query's candidates among so many rows."""
        effort = 1 if job.caps is None else 2.5
        idle = max(1, 2 * scan.QUERIES / len(job.queries))
        # Under a radius the limit is tight from the start, so no row is offered in vain.
        offering = (25 * job.k + 60) * math.log(max(rows / job.k, 1)) * (job.radius == math.inf)
        keys = rows * (job.width * effort + 5) / (4 * LANES)
        return keys * idle + offered * offering

    def _tree_cycles(self, job: Job, *, thinned: bool) -> float:
        """What the walk spends on the same."""

        def cycles_of(searcher: Searcher, trial: Job) -> float:
            built, count = searcher._built_tree(self._threads_for(job)), len(trial.order)
            cycles = sum(walk.search(built, trial, 0, count)) / count
            return _grown(cycles, cycles / walk.cycles_of_full_walk(built, trial), thinned)

        return self._guess(job, cycles_of, thinned) * self._slowness

    def _pruned_cycles(self, job: Job, *, thinned: bool) -> float:
        """What the pruned scan spends on the same."""

        def rows_of(searcher: Searcher, trial: Job) -> float:
            built = searcher._built_pruned(trial if thinned else job)
            share = pruned_scan.share_needed(built, trial)
            return _grown(share * len(searcher.points), share, thinned)

        # Four near queries need about twice the rows of one, beside the first block.
        rows = 2 * self._guess(job, rows_of, thinned) + scan.BLOCK_ROWS
        if rows < len(self.points):
            # Near rows come early, so half as many are offered in vain.
            return self._scan_cycles(job, rows, offered=0.5)
        # The plain scan takes rows block by block, which pays if they overflow the cache.
        overflows = self.points.size > 2 * NEAR_CACHE_CELLS
        return self._scan_cycles(job, len(self.points)) * (1.5 if overflows else 1)

    def _guess(self, job: Job, probe: Callable[["Searcher", Job], float], thinned: bool) -> float:
        """Probe with a few queries, on all rows or on some. Small jobs reuse an earlier guess."""
        key = probe.__name__, job.k.bit_length(), thinned, f"{job.radius:.0e}"
        if key not in self._guesses or len(job.queries) >= 100 * PROBES:
            searcher, k = self, job.k
            if thinned:
                thin = self.points[::THINNING].copy()
                searcher, k = (
                    Searcher(thin, self.metric, self.caps, self._threads_for(job)),
                    1 + k // THINNING,
                )
                k = min(k, len(thin))
            trial = searcher._job(evenly(job.queries, PROBES).copy(), k, job.radius)
            self._guesses[key] = probe(searcher, trial)
        return self._guesses[key]

    def _keep_for_lone_queries(self, method: ModuleType, built: tuple, job: Job) -> None:
        if len(job.queries) == 1 and job.k <= MOST_LONE_K and job.radius == math.inf:
            if len(self._lone) >= LONE_KINDS:
                self._lone.clear()
            lone = _Lone(method, built, self._job(job.queries.copy(), job.k))
            self._lone.setdefault(job.k, []).append(lone)

    def _run_tree(self, job: Job, cycles: float = TASK_CYCLES) -> None:
        self._keep_for_lone_queries(walk, self._built_tree(self._threads_for(job)), job)
        self._walk(job._replace(order=self._walking_order(job)), cycles)

    def _run_pruned(self, job: Job, cycles: float = math.inf) -> None:
        """Walk the tree instead, if measuring near-ties would cost more than that does."""
        built, order = self._built_pruned(job), job.order
        if len(order) > 2 * scan.QUERIES:
            order = split_rows(job.queries, self.caps, 2 * scan.QUERIES, self.threads).order
        search = partial(pruned_scan.search, built, job._replace(order=order))
        patience = 2 * cycles + 4 * (job.k + 16) * cycles_to_measure(job.width)
        patience += self._building_cycles / self._expected_queries(job)
        if self._with_patience(search, job, self._tasks(job, cycles), self.threads, patience):
            self._keep_for_lone_queries(pruned_scan, built, job)
        else:
            self._is_coarse = True
            self._run_tree(job, cycles)

    def _walking_order(self, job: Job, guide: Columns = NO_GUIDE) -> np.ndarray:
        """Near queries visit the same leaves, so together they find them in the cache."""
        if len(job.queries) > 4 * NEAR_QUERIES and self.points.size > NEAR_CACHE_CELLS:
            return split_rows(job.queries, self.caps, NEAR_QUERIES, self.threads, guide).order
        return job.order

    def _walk(self, job: Job, cycles: float, sieve: Sieve | None = None) -> None:
        search = partial(walk.search, self._built_tree(), job, sieve=sieve)
        share(search, self._tasks(job, cycles), self.threads)

    def _tasks(self, job: Job, cycles: float) -> range:
        """Eight for each thread even out their work."""
        count, cycles = len(job.order), cycles + job.k * cycles_to_measure(job.width)
        return range(0, count, max(8 + int(TASK_CYCLES / cycles), count // (8 * self.threads)))

    def _run_scan(self, job: Job, patience: float = math.inf) -> bool:
        search = partial(scan.search, self._built_scan(job), job)
        if self._in_batches(search, job, self._scan_cycles(job, len(self.points)), patience):
            return True
        self._scan = self._pruned = None  # A grid fitted to other queries may do better.
        self._lone.clear()
        return False

    def _in_batches(self, search: Scanning, job: Job, cycles: float, patience: float) -> bool:
        count, cycles = len(job.order), cycles + job.k * cycles_to_measure(job.width)
        threads = min(self.threads, 1 + int(count * cycles / TASK_CYCLES))
        # A small first batch makes giving up cheap.
        first = 4 * PROBES if count > 128 * PROBES else 0
        spans = range(0, first, 4 * PROBES), range(first, count, scan.batch_size(job, threads))
        return all(self._with_patience(search, job, span, threads, patience) for span in spans)

    @staticmethod
    def _with_patience(
        search: Scanning, job: Job, span: range, threads: int, patience: float
    ) -> bool:
        """Scan, but give up if measuring near-ties takes over `patience` cycles a query."""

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

    def _run_sweep(self, job: Job) -> None:
        with np.errstate(all="ignore"):
            furthest = np.linalg.norm(self.points - self._centre, axis=1).max()
        radius = min(max(1.01 * furthest, 0.7 * self._radius(job.queries)), MOST_RADIUS)
        unclear = sweep.search(job, self._centre, radius, self.threads)
        if len(unclear):
            rest = self._job(job.queries.take(unclear, axis=0), 1)
            self._run_cheapest(rest)
            job.distances[unclear], job.rows[unclear] = rest.distances, rest.rows

    def _threads_for(self, job: Job) -> int:
        """A single query starts no thread, not even to build, so a server's workers stay simple."""
        return self.threads if len(job.queries) > 1 else 1

    def _built_tree(self, threads: int | None = None) -> tree.Tree:
        with self._building:
            if self._tree is None:
                scale = 1 / self._radius(self.points)
                self._tree = tree.build(
                    self.points,
                    self.caps,
                    self._centre,
                    scale,
                    threads or self.threads,
                    self._guide,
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
                    order = split_rows(
                        self.points, self.caps, scan.SPAN, self._threads_for(job)
                    ).order
                self._scan = ordered = self._new_scan(job, order)  # It serves the plain scan too.
                built = self._pruned = pruned_scan.build(ordered)
            return built

    def _new_scan(self, job: Job, order: np.ndarray | None = None) -> scan.Scan:
        radius = max(self._radius(self.points), self._radius(job.queries))
        return scan.build(job, self._centre, radius, self._threads_for(job), order)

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


def _grown(cost: float, share: float, thinned: bool) -> float:
    """The more of a thinned table a query needs, the faster its cost grows with the rows."""
    return cost * THINNING ** math.sqrt(min(share, 1)) if thinned else cost


def evenly(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[:: math.ceil(len(rows) / most)]

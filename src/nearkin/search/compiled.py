"""Choosing among the compiled methods.

Costs are rough counts of processor cycles, fitted to timings of the benchmark's shapes on one
machine. They decide how long a search takes, never its answer.
"""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from nearkin.jit.compiling import is_compiled
from nearkin.jit.vectors import LANES
from nearkin.search import pruned_scan, scan, sweep, tree, walk
from nearkin.search.arrays import Answer
from nearkin.search.job import FAR_CACHE_CELLS, NEAR_CACHE_CELLS, Job, cycles_to_measure
from nearkin.search.methods import Methods, evenly

PROBES = 8  # queries that show the cost of pruning to within a half or so
THINNING = 16  # A trial takes one row in so many, and so a few hundredths of the time of building.
WORTH_BUILDING = 0.75  # of the scan's cost, at most, since its rival's is only a guess
OFTEN = 10_000  # queries that are expected of an index that is asked a second time
SCAN_CALL_CYCLES = 1e5  # spent in Python on one batch of the plain scan
PRUNING_CYCLES = 2e6  # spent in Python on building and probing the pruned scan
SMALL_CYCLES = 3e8  # a job that may take so much longer is not worth seconds of compiling
# The pruned scan reads a thousand rows for any query, and the walk can do with a hundred. So the
# walk wins in `FEW_COLUMNS`, or if it takes fewer cycles than `SHORT_WALK`. Otherwise it loses in
# `MANY_COLUMNS`, for `MANY_NEIGHBOURS`, or if it takes more than `LONG_WALK`.
FEW_COLUMNS, MANY_COLUMNS, MANY_NEIGHBOURS = 4, 10, 32
SHORT_WALK, LONG_WALK = 3200, 10_000


class Searcher(Methods):
    """The compiled search of some points. It builds its tree and its scan when they pay."""

    spare_cycles = 6 * SMALL_CYCLES  # for all of a process's small jobs together

    def __init__(self, points: np.ndarray, metric: str, caps: np.ndarray, threads: int) -> None:
        super().__init__(points, metric, caps, threads)
        self._is_coarse = False  # whether a scan in order had to measure many rows
        self._asked = 0
        self._guesses: dict[tuple, float] = {}
        self._guessed_at: dict[tuple, int] = {}  # the value of `_asked`, which tells jobs apart

    def nearest(
        self, queries: np.ndarray, k: int, method: str | None = None, radius: float = math.inf
    ) -> Answer:
        """As `plain.nearest`, by the cheapest method or one named: tree, scan, pruned or sweep."""
        if len(queries) == 1 and not method and radius == math.inf:
            with suppress(KeyError, IndexError):  # None is kept for this k, or none is idle.
                lone = (idle := self._lone[k]).pop()
                answer = lone.nearest(queries)
                idle.append(lone)
                return answer
        job = self._job(queries, k, radius)
        if method:
            getattr(self, f"_run_{method}")(job)
        elif not self._run_if_small(job):
            is_sweep = sweep.suits(job) and self._sweep_is_cheapest(job)
            (self._run_sweep if is_sweep else self._run_cheapest)(job)
        self._asked += len(queries)
        return job.distances, job.rows

    def _run_if_small(self, job: Job) -> bool:
        """While some methods are yet to be compiled, small jobs make do with one."""
        can_walk = is_compiled(walk.answer)
        if can_walk and is_compiled(scan.search_batch):
            return False
        # The most that a query can lose: reading every row, and setting out to.
        loss = self._scan_cycles(job, len(self.points), offered=0) + 2000
        building = 0 if self._pruned or self._tree else self._building_cycles + PRUNING_CYCLES
        if (total := building + loss * len(job.queries)) > min(SMALL_CYCLES, Searcher.spare_cycles):
            return False
        Searcher.spare_cycles -= total
        if can_walk and (job.width <= FEW_COLUMNS or not is_compiled(pruned_scan.answer)):
            self._run_tree(job, loss)
            return True
        patience = self._patience(job, loss) + SMALL_CYCLES / self._expected_queries(job)
        return not self._is_coarse and self._run_pruned(job, loss, patience)

    def _run_sweep(self, job: Job) -> None:
        if len(unclear := self._sweep(job)):
            rest = self._job(job.queries.take(unclear, axis=0), 1)
            self._run_cheapest(rest)
            job.distances[unclear], job.rows[unclear] = rest.distances, rest.rows

    def _run_cheapest(self, job: Job) -> None:
        """Compare a query's cost by the plain scan and by its rival: the walk or the pruned scan.

        Each includes the query's share of what is not yet built.
        """
        rows, expected = len(self.points), self._expected_queries(job)
        scanning = self._scan_cycles(job, rows) + SCAN_CALL_CYCLES / len(job.queries)
        by_scan = scanning + (0 if self._scan else rows * (5 + 2 * job.width) / expected)
        building = self._building_cycles / expected
        prunes = self._tries_pruning(job, may_build=building < by_scan * WORTH_BUILDING)
        building += prunes * PRUNING_CYCLES / expected
        by_rival = 0 if (self._pruned if prunes else self._tree) else building
        # Where needless building would be a noticeable waste, try on a few of the rows first.
        if by_scan / 30 < by_rival < by_scan * WORTH_BUILDING:
            if rows > THINNING * (scan.BLOCK_ROWS if prunes else 4 * tree.LEAF):
                cycles, prunes = self._rival_cycles(job, prunes, thinned=True)
                by_rival += cycles
            elif prunes:  # Too few rows would be left to tell, so expect it to save under half.
                by_rival += 0.6 * by_scan
        if by_rival >= by_scan * WORTH_BUILDING:
            if self._run_scan(job, scanning, max(by_rival - by_scan, by_scan / 2)):
                return
            prunes = False
        by_rival, prunes = self._rival_cycles(job, prunes, thinned=False)
        if by_rival > by_scan and self._run_scan(job, scanning, self._patience(job, by_rival)):
            return
        if prunes and self._run_pruned(job, by_rival, self._patience(job, 2 * by_rival) + building):
            return
        self._is_coarse |= prunes
        self._run_tree(job, by_rival)

    def _expected_queries(self, job: Job) -> int:
        return max(self._asked + len(job.queries), OFTEN if self._asked else 1)

    def _may_prune(self, job: Job) -> bool:
        return job.width > FEW_COLUMNS and not self._is_coarse

    def _tries_pruning(self, job: Job, *, may_build: bool) -> bool:
        """Whether the pruned scan is likelier to win than the walk."""
        if not self._may_prune(job):
            return False
        if self._pruned or job.k >= 4 * MANY_NEIGHBOURS:
            return True
        if job.width < MANY_COLUMNS and job.k < MANY_NEIGHBOURS:
            return False
        if may_build and is_compiled(walk.answer) and len(self.points) > THINNING * scan.BLOCK_ROWS:
            cycles = self._tree_cycles(job, thinned=not self._tree) / self._slowness
            return cycles + 20 * job.k > SHORT_WALK  # A trial has too small a k to show its cost.
        return True

    def _patience(self, job: Job, cycles: float) -> float:
        """However fine the grid, finding the k nearest measures a few times k rows."""
        return cycles + 4 * (job.k + 16) * cycles_to_measure(job.width)

    def _sweep_is_cheapest(self, job: Job) -> bool:
        """It beats the scans wherever it suits, so its rival is the tree."""
        cycles = len(self.points) * (job.width + job.width % 2 + 3) / (3.5 * LANES) + 160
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
        """What a scan spends on finding a query's candidates among so many rows."""
        effort = 1 if job.caps is None else 2.5  # Other metrics take more instructions to a pair.
        idle = max(1, 2 * scan.QUERIES / len(job.queries))  # Few queries wait for memory.
        keys = rows * (job.width * effort + 5) / (4 * LANES)
        # Under a radius the limit is tight from the start, so no row is offered in vain.
        offering = (25 * job.k + 60) * math.log(max(rows / job.k, 1)) * (job.radius == math.inf)
        return keys * idle + offered * offering

    def _rival_cycles(self, job: Job, prunes: bool, *, thinned: bool) -> tuple[float, bool]:
        """The same for the walk or for the pruned scan, and whether it is the second."""
        if not prunes:
            cycles = self._tree_cycles(job, thinned=thinned)
            if cycles < LONG_WALK or not self._may_prune(job):
                return cycles, False
        return self._pruned_cycles(job, thinned=thinned), True

    def _tree_cycles(self, job: Job, *, thinned: bool) -> float:
        def cycles_of(methods: Methods, trial: Job) -> tuple[float, float]:
            built, count = methods._built_tree(job), len(trial.order)
            cycles = sum(walk.search(built, trial, 0, count)) / count
            return cycles, cycles / walk.cycles_of_full_walk(built, trial)

        return self._guess(job, cycles_of, thinned) * self._slowness

    def _pruned_cycles(self, job: Job, *, thinned: bool) -> float:
        def rows_of(methods: Methods, trial: Job) -> tuple[float, float]:
            built = methods._built_pruned(trial if thinned else job)
            share = pruned_scan.share_needed(built, trial)
            return share * len(methods.points), share

        # Four near queries need about twice the rows of one, beside the first block.
        rows = 2 * self._guess(job, rows_of, thinned) + scan.BLOCK_ROWS
        if rows < len(self.points):
            return self._scan_cycles(job, rows, offered=0.5)  # as the near rows come early
        # With little to skip, the plain scan is quicker: it takes the rows block by block, and so
        # keeps them in the cache. But for many neighbours its batches are short.
        is_even = self.points.size <= 2 * NEAR_CACHE_CELLS and job.k >= MANY_NEIGHBOURS
        return self._scan_cycles(job, len(self.points)) * (1 if is_even else 1.3)

    def _needs_guess(self, key: tuple, queries: int) -> bool:
        """A guess serves until the queries since then dwarf both its probes and those before."""
        if key in self._guesses:
            before = self._guessed_at[key]
            is_stale = self._asked > before and self._asked + queries > 4 * before
            if not (is_stale and queries >= 100 * PROBES):
                return False
        self._guessed_at[key] = self._asked
        return True

    def _guess(
        self, job: Job, probe: Callable[[Methods, Job], tuple[float, float]], thinned: bool
    ) -> float:
        """Probe with a few queries, on all rows or on some.

        A probe gives its cost, and that as a share of the cost with nothing ruled out.
        """
        key = probe.__name__, job.k.bit_length(), thinned, f"{job.radius:.0e}"
        if self._needs_guess(key, len(job.queries)):
            methods: Methods = self
            k = job.k
            if thinned:
                thin = self.points[::THINNING].copy()
                methods = Methods(thin, self.metric, self.caps, self._threads_for(job))
                k = math.ceil(k / THINNING)
            trial = methods._job(evenly(job.queries, PROBES).copy(), k, job.radius)
            cost, share = probe(methods, trial)
            # The more of a thinned table a query needs, the faster its cost grows with the rows.
            self._guesses[key] = cost * THINNING ** (math.sqrt(min(share, 1)) * thinned)
        return self._guesses[key]

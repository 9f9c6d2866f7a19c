"""Searching under a rule: what to build, and which queries walk the tree and which scan.

The tree is first cut by attributes, into cells a little wider than the usual rule, and then by
the points. So most queries search a few cells in which many rows are eligible. But the fewer rows
a query keeps, the further it must walk and the less it has to scan. So queries are grouped by the
share of rows that they keep, and each group takes the cheaper way.
"""

import math
from functools import partial

import numpy as np

from nearkin.search import sieve_scan, walk
from nearkin.search.compiled import PROBES, SCAN_CALL_CYCLES, THINNING, Searcher
from nearkin.search.eligibility import Bounds
from nearkin.search.job import Job, cycles_to_measure
from nearkin.search.methods import evenly
from nearkin.search.scan import QUERIES, SPAN
from nearkin.search.sieve import Sieve, count_eligible, sieve_of
from nearkin.search.splits import split_rows, weighted
from nearkin.search.tree import LEAF

# Rows from which to guess each query's share, and queries from which to guess the usual rule.
# Testing a query against so many rows takes about a twentieth of its search.
SAMPLE = 256
# A cell's greatest width, in rules. A query enters more of narrower cells, and finds fewer eligible
# rows in wider ones. The time is least from 1 to 2.
CELL = 1.4
NARROWEST = 1e-9  # of an attribute's extent: the width of a rule that asks for one value
MISFIT = 8  # Rules so many times wider or narrower than the first are worth new cells.
ROWS_PER_QUERY = 100  # Building for so many rows takes about as long as one ill-suited query.


class SieveSearcher(Searcher):
    """The compiled search of the points that have every attribute, shaped for rules like these."""

    def __init__(
        self,
        points: np.ndarray,
        metric: str,
        caps: np.ndarray,
        threads: int,
        attributes: np.ndarray,
        bounds: Bounds,
    ) -> None:
        self._rows = None  # each point's row, and then -1 for padding, unless all rows are here
        if np.isnan(attributes).any():
            rows = np.flatnonzero(~np.isnan(attributes).any(axis=1))
            points, attributes, self._rows = points[rows], attributes[rows], np.append(rows, -1)
        super().__init__(points, metric, caps, threads)
        self.attributes = attributes
        self._sieve: Sieve | None = None  # in the tree's order
        self._sieved_scan: sieve_scan.SievedScan | None = None
        if len(points):
            # At random, since attributes such as a weekday repeat at even steps.
            rows = np.random.default_rng(0).integers(len(points), size=SAMPLE, dtype=np.int32)
            self._sample = sieve_of(attributes, rows)
            self._extent = attributes[rows].min(axis=0), attributes[rows].max(axis=0)
            self._widths = self._usual_widths(bounds)
            with np.errstate(all="ignore"):
                # Values spread evenly over a width w have the variance w² / 12.
                self._guide = weighted(attributes, 12 / (CELL * self._widths) ** 2)

    def suits(self, bounds: Bounds) -> bool:
        """Whether to answer these queries without building anew."""
        if not 0 < len(self.points) < ROWS_PER_QUERY * len(bounds.low):
            return True
        widths = self._usual_widths(bounds)
        wider, narrower = np.maximum(widths, self._widths), np.minimum(widths, self._widths)
        return not (wider / MISFIT > narrower).any()

    def nearest_eligible(
        self, queries: np.ndarray, k: int, bounds: Bounds, method: str | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `plain.nearest`, by the `method` named (tree, scan) or else the cheaper."""
        job = self._job(queries, k)
        counts = np.full(len(queries), -1)
        if len(self.points):
            count_eligible(self._sample._replace(bounds=bounds), counts)
        job.distances[counts < 0], job.rows[counts < 0] = np.inf, -1
        # Group g keeps under 2**g rows of the sample, and group -1 can keep no row at all.
        groups = np.where(counts < 0, -1, np.frexp(counts)[1])
        if groups.max() >= 0:
            self._run_groups(job, bounds, groups, method)
        self._asked += len(queries)
        return job.distances, job.rows if self._rows is None else self._rows[job.rows]

    def _run_groups(self, job: Job, bounds: Bounds, groups: np.ndarray, method: str | None) -> None:
        is_patient = self._is_coarse or method is not None
        by_scan = np.array([self._sieved_cycles(job, group) for group in range(groups.max() + 1)])
        first = self._first_to_walk(job, bounds, groups, by_scan) if method is None else 0
        first = len(by_scan) if method == "scan" else first
        with np.errstate(all="ignore"):
            middles = np.clip(bounds.low, *self._extent) + np.clip(bounds.high, *self._extent)
        guide = self._guide._replace(values=middles / 2)
        if len(some := np.flatnonzero((groups >= 0) & (groups < first)).astype(np.int32)):
            part = job._replace(order=some[self._by_attributes(guide.values[some], 2 * QUERIES)])
            search = partial(sieve_scan.search, self._built_sieved_scan(job), part, bounds)
            cycles = by_scan[first - 1]
            patience = self._patience(job, cycles)
            if not self._in_batches(search, part, cycles, math.inf if is_patient else patience):
                self._is_coarse = True
                self._run_groups(job, bounds, groups, None)
                return
        if first < len(by_scan):
            order = self._walking_order(job, guide)
            part = job._replace(order=order[groups[order] >= first])
            self._walk(part, by_scan[first], self._tree_sieve(job, bounds))

    def _first_to_walk(
        self, job: Job, bounds: Bounds, groups: np.ndarray, by_scan: np.ndarray
    ) -> int:
        """The first of the groups for which the tree is cheaper, counting what is yet to build."""
        sizes, last = np.bincount(groups[groups >= 0]), len(by_scan)
        building = self._building_cycles * len(job.queries) / self._expected_queries(job)
        # Ordering the rows for the scan and rounding them costs about as much as a tree does.
        to_order = 0 if self._sieved_scan else building
        if self._tree is None and len(self.points) > 4 * LEAF * THINNING:
            # A rule seldom makes a walk much shorter than it is with none.
            saved = sizes @ np.maximum(by_scan - self._tree_cycles(job, thinned=True), 0)
            if saved + to_order * (saved > 0) < building:
                return last
        by_tree = np.full(last, np.inf)
        for group in np.flatnonzero(sizes)[::-1]:
            by_tree[group] = self._walking_cycles(
                job, bounds, np.flatnonzero(groups == group), group
            )
            if sizes[group] * (by_tree[group] - by_scan[group]) > to_order:
                break
        by_tree[sizes == 0] = 0
        costs = [
            sizes[:first] @ by_scan[:first]
            + to_order * sizes[:first].any()
            + sizes[first:] @ by_tree[first:]
            for first in range(last + 1)
        ]
        return int(np.argmin(costs))

    def _walking_cycles(self, job: Job, bounds: Bounds, members: np.ndarray, group: int) -> float:
        key = job.k.bit_length(), group
        if self._needs_guess(key, len(members)):
            probes = job._replace(order=evenly(members, PROBES).astype(np.int32))
            sieve = self._tree_sieve(job, bounds)
            cycles = sum(walk.search(self._built_tree(job), probes, 0, len(probes.order), sieve))
            self._guesses[key] = cycles / len(probes.order) * self._slowness
        return self._guesses[key]

    def _sieved_cycles(self, job: Job, group: int) -> float:
        """What the scan spends on a query of a group."""
        # A group's shares span a factor of 2, so their middle is 0.7 of the greatest.
        rows = len(self.points) * min(1, 0.7 * 2**group / SAMPLE)
        # Each attribute adds a test, and rows that share a span with eligible ones.
        cycles = self._scan_cycles(job, rows) + SCAN_CALL_CYCLES / len(job.queries)
        cycles *= 1 + self.attributes.shape[1]
        return cycles + self._is_coarse * rows * cycles_to_measure(job.width)

    def _built_sieved_scan(self, job: Job) -> sieve_scan.SievedScan:
        with self._building:
            if self._sieved_scan is None:
                order = self._by_attributes(self.attributes, SPAN // 2)
                scan = self._new_scan(job, order)
                self._sieved_scan = sieve_scan.build(scan, self.attributes)
            return self._sieved_scan

    def _by_attributes(self, values: np.ndarray, leaf: int) -> np.ndarray:
        """An order in which runs of rows have the usual rule's shape, so that it touches few."""
        guide = weighted(values, self._guide.weights / NARROWEST)
        return split_rows(values, guide.caps, leaf, self.threads, guide).order

    @np.errstate(all="ignore")
    def _usual_widths(self, bounds: Bounds) -> np.ndarray:
        least, most = self._extent
        low, high = evenly(bounds.low, SAMPLE), evenly(bounds.high, SAMPLE)
        # An open end reaches as far as the points do.
        widths = np.where(high == np.inf, most, high) - np.where(low == -np.inf, least, low)
        widths = widths[(widths >= 0).all(axis=1)]
        usual = np.median(widths, axis=0) if len(widths) else most - least
        return np.maximum(usual, NARROWEST * np.where(most > least, most - least, 1))

    def _tree_sieve(self, job: Job, bounds: Bounds) -> Sieve:
        if self._sieve is None:
            tree = self._built_tree(job)
            rows = tree.rows[: len(self.points)]
            self._sieve = sieve_of(self.attributes, rows, tree.edges, tree.nodes)
        return self._sieve._replace(bounds=bounds)

"""Choosing, for each query under a rule, between the tree and the scan of its eligible rows.

The fewer rows a rule keeps, the further the tree must look and the less there is to scan. So
queries are grouped by the share of rows that they keep, and each group takes the cheaper way.
"""

import math
from functools import cached_property, partial

import numpy as np

from nearkin.search import sieve_scan, walk
from nearkin.search.compiled import PROBES, THINNING, Searcher
from nearkin.search.eligibility import Bounds
from nearkin.search.job import Job, cycles_to_measure
from nearkin.search.scan import QUERIES
from nearkin.search.sieve import Sieve, count_eligible, sieve_of
from nearkin.search.splits import split_rows

# Rows from which to guess each query's share. One that keeps none of them is cheap to scan.
SAMPLE = 512
NARROWEST = 1e-9  # of an attribute's extent: the width of a rule that asks for one value


class SieveSearcher(Searcher):
    """A searcher whose points have attributes."""

    def __init__(
        self,
        points: np.ndarray,
        metric: str,
        caps: np.ndarray,
        threads: int,
        attributes: np.ndarray,
    ) -> None:
        super().__init__(points, metric, caps, threads)
        self.attributes = attributes
        self._sieved_scan: sieve_scan.SievedScan | None = None
        self._is_coarse = False  # whether the scan had to measure many rows

    def nearest_eligible(
        self, queries: np.ndarray, k: int, bounds: Bounds, method: str | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `plain.nearest`, by the `method` named (tree, scan) or else the cheaper."""
        job = self._job(queries, k)
        counts = np.empty(len(queries), np.int64)
        count_eligible(self._sample_sieve._replace(bounds=bounds), counts)
        # Group g keeps under 2**g of the sample. Group -1 can keep no row at all.
        low, high = self._extent
        is_possible = (np.maximum(bounds.low, low) <= np.minimum(bounds.high, high)).all(axis=1)
        groups = np.where(is_possible, np.frexp(counts)[1], -1)
        job.distances[~is_possible], job.rows[~is_possible] = np.inf, -1
        while True:
            is_coarse = self._is_coarse
            least = (
                {"tree": 0, "scan": SAMPLE}[method]
                if method
                else self._least_walked(job, bounds, groups)
            )
            scanned = np.flatnonzero(is_possible & (groups < least))
            # With nothing left to learn about the grid, a second try is never given up.
            if self._scan_some(job, bounds, scanned, counts, patient=is_coarse or bool(method)):
                break
            self._is_coarse = True
        self._walk_some(job, bounds, np.flatnonzero(groups >= least))
        self._asked += len(queries)
        return job.distances, job.rows

    def _least_walked(self, job: Job, bounds: Bounds, groups: np.ndarray) -> int:
        """The first of the groups for which the tree is cheaper."""
        sizes = np.bincount(groups[groups > 0])
        by_scan = np.array(
            [self._sieved_cycles(job, 0.75 * 2**group) for group in range(len(sizes))]
        )
        least = len(sizes) + 1
        if self._tree is None:
            building = self._building_cycles * len(job.queries) / self._expected_queries(job)
            if sizes @ by_scan < building:
                return least
            # No rule makes a walk much shorter than it is with none.
            thinned = len(self.points) > 256 * THINNING
            if sizes @ np.maximum(by_scan - self._tree_cycles(job, thinned=thinned), 0) < building:
                return least
        for group in np.flatnonzero(sizes)[::-1]:
            key = job.k.bit_length(), group
            if key not in self._guesses or sizes[group] >= 100 * PROBES:
                members = np.flatnonzero(groups == group)
                probes = members[:: math.ceil(len(members) / PROBES)]
                sieve = self._tree_sieve._replace(bounds=bounds.take(probes))
                trial = self._job(job.queries[probes], job.k)
                cycles = sum(walk.search(self._built_tree(), trial, 0, len(probes), sieve))
                self._guesses[key] = cycles / len(probes) * self._slowness
            if self._guesses[key] > by_scan[group]:
                break
            least = group
        return least

    def _sieved_cycles(self, job: Job, count: float) -> float:
        """What the scan spends on a query that keeps `count` rows of the sample."""
        rows = len(self.points) * min(1, (count + 0.5) / SAMPLE)
        return self._scan_cycles(job, rows) + self._is_coarse * rows * cycles_to_measure(job.width)

    def _walk_some(self, job: Job, bounds: Bounds, some: np.ndarray) -> None:
        if len(some):
            part = self._job(job.queries.take(some, axis=0), job.k)
            cycles = self._sieved_cycles(job, SAMPLE / 2**4)
            self._run_tree(part, cycles, self._tree_sieve._replace(bounds=bounds.take(some)))
            job.distances[some], job.rows[some] = part.distances, part.rows

    def _scan_some(
        self, job: Job, bounds: Bounds, some: np.ndarray, counts: np.ndarray, *, patient: bool
    ) -> bool:
        if len(some) == 0:
            return True
        # In terms of the attributes' extent, which keeps every number finite.
        low, high = (self._scaled(np.clip(end[some], *self._extent)) for end in bounds[:2])
        widths = np.maximum(np.median((high - low)[:: 1 + len(some) // SAMPLE], axis=0), NARROWEST)
        built = self._built_sieved_scan(job, widths)
        some = some[self._near_together((low + high) / widths, 2 * QUERIES)]
        part = self._job(job.queries.take(some, axis=0), job.k)
        search = partial(sieve_scan.search, built, part, bounds.take(some))
        cycles = self._sieved_cycles(job, counts[some].max())
        # Sorting the k nearest measures a few times k rows, however fine the grid.
        patience = math.inf if patient else cycles + 4 * (job.k + 16) * cycles_to_measure(job.width)
        if not self._in_batches(search, part, cycles, patience):
            return False
        job.distances[some], job.rows[some] = part.distances, part.rows
        return True

    def _built_sieved_scan(self, job: Job, widths: np.ndarray) -> sieve_scan.SievedScan:
        """Spans take the shape of the first rules, so that such a rule touches few of them."""
        with self._building:
            if self._sieved_scan is None:
                rows = np.flatnonzero(~np.isnan(self.attributes).any(axis=1)).astype(np.int32)
                scaled = self._scaled(self.attributes.take(rows, axis=0)) / widths
                order = rows[self._near_together(scaled, sieve_scan.SPAN // 2)]
                self._sieved_scan = sieve_scan.build(
                    self._new_scan(job, order), order, self.attributes
                )
            return self._sieved_scan

    def _near_together(self, values: np.ndarray, leaf: int) -> np.ndarray:
        return split_rows(values, np.full(values.shape[1], np.inf), leaf, self.threads).order

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        low, high = self._extent / 2  # Halves cannot overflow when they are subtracted.
        return (values / 2 - low) / np.where(high > low, high - low, 1)

    @cached_property
    def _extent(self) -> np.ndarray:
        """Each attribute's least and greatest value, or NaN if no point has them all."""
        columns = self.attributes.T.copy()
        columns[:, np.isnan(columns).any(axis=0)] = np.nan
        return np.array([np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)])

    @cached_property
    def _sample_sieve(self) -> Sieve:
        # At random, since attributes such as a weekday repeat at even steps.
        rows = np.random.default_rng(0).integers(len(self.points), size=SAMPLE)
        return sieve_of(self.attributes, rows)

    @cached_property
    def _tree_sieve(self) -> Sieve:
        tree = self._built_tree()
        return sieve_of(self.attributes, tree.rows[: len(self.points)], tree.edges)

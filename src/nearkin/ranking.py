"""The call list: rows in order of their chance, the same whatever order they came in."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from nearkin.effects import column_effects
from nearkin.errors import InputError
from nearkin.fitted import Fitted, find_class
from nearkin.notices import note
from nearkin.reasons import reasons, similar_rows
from nearkin.results import Result, join_results
from nearkin.rows import Floats, content_order
from nearkin.settings import Listing
from nearkin.words import quote, quote_some


class Ranking:
    def __init__(self, fitted: Fitted, listing: Listing) -> None:
        if listing.positive is None and fitted.classes:
            raise InputError(
                f"--top needs to know which class of {quote(fitted.known.target.name)} to rank by. "
                f"Pass --positive with one of {quote_some(fitted.classes)}."
            )
        self.fitted, self.top = fitted, listing.top
        named = listing.positive
        self.positive = None if named is None else find_class(fitted.known, named)
        self.effects = column_effects(fitted.predictor, self.positive)

    def shortlist(self, result: Result) -> Result:
        """The rows that can still make the list, and one more to see if the cut splits a tie."""
        if self.top is None or len(result) <= self.top + 1:
            return result
        merits = self._merits(result)
        cut = np.partition(merits, -self.top - 1)[-self.top - 1]
        contenders = result.take(np.flatnonzero(merits >= cut))
        return self._ordered(contenders, self.top + 1)[0]

    def finish(self, results: Iterable[Result]) -> Result:
        """The ranked rows of all batches, with their reasons."""
        kept: list[Result] = []
        for result in results:
            kept.append(result)
            if self.top is not None and sum(map(len, kept)) > 2 * self.top:
                kept = [self.shortlist(join_results(kept))]
        candidates = join_results(kept)
        ranked, effects = self._ordered(candidates, self.top)
        if len(candidates) > len(ranked):
            last = self._merits(ranked)[-1]
            if np.count_nonzero(self._merits(candidates) >= last) > len(ranked):
                score = "the learned score, then " if self._learned else ""
                note(
                    f"The cut after {len(ranked):,} rows splits a tie. Rows with the same "
                    f"prediction were put in order by {score}their distance, then their content."
                )
        return ranked.with_extras(
            rank=pl.Series(np.arange(1, len(ranked) + 1)),
            reason=reasons(self.fitted, ranked.values, effects, ranked.evidence, self.positive),
            similar_rows=similar_rows(self.fitted, ranked.evidence),
        )

    @property
    def _learned(self) -> bool:
        return self.fitted.rule.space.scale == "learned"

    def _merits(self, result: Result) -> Floats:
        if self.positive is None:
            return result.predictions.answers
        return _without_rounding(result.predictions.probabilities[:, self.positive])

    def _ordered(self, result: Result, count: int | None) -> tuple[Result, Floats]:
        """The best rows in order, and their columns' effects."""
        effects = self.effects(result.values)
        scores = sum(effects.T) if self._learned else np.zeros(len(result))
        keys = np.column_stack([-self._merits(result), -scores, result.predictions.distances])
        order = np.lexsort(keys.T[::-1])
        level = (keys[order[1:]] == keys[order[:-1]]).all(axis=1)
        tied = np.r_[level, False] | np.r_[False, level]
        if level.any():  # only these few need their content compared
            rows = order[tied]
            cells = result.cells[rows]
            typed = [
                cells[name] for name in sorted(cells.columns) if not cells[name].dtype.is_object()
            ]
            order[tied] = rows[content_order(np.hstack([keys[rows], result.values[rows]]), *typed)]
        return result.take(order[:count]), effects[order[:count]]


def _without_rounding(chances: Floats) -> Floats:
    """Three votes of a tenth each must equal one of three tenths."""
    fractions, exponents = np.frexp(chances)
    return np.ldexp(np.round(fractions, 12), exponents)

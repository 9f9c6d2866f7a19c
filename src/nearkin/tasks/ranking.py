"""The call list: rows in order of their chance, the same whatever order they came in."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.forks import require_polars
from nearkin.core.notices import note
from nearkin.core.numeric import Floats, Integers, slices
from nearkin.core.text import quote, quote_some
from nearkin.data.groups import content_order
from nearkin.data.target import MAX_PROBABILITY_COLUMNS
from nearkin.neighbours.neighbour_model import NeighbourModel, VoteResult
from nearkin.tasks.effects import column_effects
from nearkin.tasks.reasons import EVIDENCE_WIDTH, gather_evidence, reasons, similar_rows
from nearkin.tasks.results import Result, join_results


class Ranking:
    evidence_width = EVIDENCE_WIDTH

    def __init__(self, model: NeighbourModel, positive: int | None, top: int | None) -> None:
        require_polars()
        target = model.target
        if not target.varies:
            raise InputError(
                f"Every known row has the same {quote(target.name)}, so there is nothing to rank "
                "by. Add known rows with another outcome, or use `nearkin lookalikes` to list the "
                "new rows that are most like the known ones."
            )
        if positive is None and target.classes:
            raise InputError(
                f"{Option('top')} needs to know which class of {quote(target.name)} to rank by. "
                f"Pass {Option('positive')} with one of {quote_some(target.classes)}."
            )
        self.model, self.positive, self.top = model, positive, top
        self.effects = column_effects(model, positive)
        # Holding thousands of probabilities for every row costs more than voting twice.
        self.votes_twice = len(target.classes) > MAX_PROBABILITY_COLUMNS

    def evidence(self, vote: VoteResult) -> Integers:
        """What the reasons need to keep of a vote."""
        return gather_evidence(self.model, vote)

    def shortlist(self, result: Result) -> Result:
        """The rows that can still make the list, and one more to see if the cut splits a tie."""
        if self.votes_twice:
            slim = replace(result.predictions, probabilities=np.empty((len(result), 0)))
            result = replace(result, predictions=slim)
        if self.top is None or len(result) <= self.top + 1:
            return result
        merits = self._merits(result)
        cut = np.partition(merits, -self.top - 1)[-self.top - 1]
        contenders = result.take(np.flatnonzero(merits >= cut))
        return self._ordered(contenders, self.top + 1)[0]

    def finish(self, results: Iterable[Result], batch_rows: int) -> Iterator[Result]:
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
            if last > -np.inf and np.count_nonzero(self._merits(candidates) >= last) > len(ranked):
                score = "the learned score, then " if self.effects.add_up else ""
                note(
                    "tied cut",
                    f"The cut after {len(ranked):,} rows splits a tie. Rows with the same "
                    f"prediction were put in order by {score}their distance, then their content.",
                )
        if self.votes_twice:  # no class has a column of its own, so this one gets one
            chance = f"probability_{self.model.target.answer(self.positive or 0)}"
            ranked = ranked.with_extras(**{chance: pl.Series(ranked.merits)})
        ranked = ranked.with_extras(
            rank=pl.Series(np.arange(1, len(ranked) + 1)),
            reason=reasons(self.model, ranked, effects, self.positive),
            similar_rows=similar_rows(self.model, ranked.evidence),
        )
        if not self.votes_twice:
            yield ranked
            return
        for part in map(ranked.take, slices(len(ranked) or 1, batch_rows)):
            yield replace(part, predictions=self.model.predict(part.rows))

    def _merits(self, result: Result) -> Floats:
        merits = np.where(result.predictions.is_empty, -np.inf, result.merits)
        if self.positive is None:
            return merits
        if "expected" in result.extras:
            merits = np.where(merits < 0, merits, result.extras["expected"].fill_null(-np.inf))
        # Three votes of a tenth each must equal one of three tenths.
        fractions, exponents = np.frexp(merits)
        return np.ldexp(np.round(fractions, 12), exponents)

    def _ordered(self, result: Result, count: int | None) -> tuple[Result, Floats]:
        """The best rows in order, and their columns' effects."""
        effects = self.effects.of(result.rows)
        scores = sum(effects.T) if self.effects.add_up else np.zeros(len(result))
        scores = np.where(result.predictions.is_empty, -np.inf, scores)
        keys = np.column_stack([-self._merits(result), -scores, result.predictions.distances])
        order = np.lexsort(keys.T[::-1])
        level = (keys[order[1:]] == keys[order[:-1]]).all(axis=1)
        tied = np.r_[level, False] | np.r_[False, level]
        if level.any():  # only these few need their content compared
            rows = order[tied]
            cells, values = result.cells[rows], np.hstack([keys[rows], result.rows.values[rows]])
            typed = [cells[n] for n in sorted(cells.columns) if not cells[n].dtype.is_object()]
            order[tied] = rows[content_order(values, *typed)]
        return result.take(order[:count]), effects[order[:count]]

"""The prospects most like the customers, by a model that learns to tell the two lists apart."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nearkin.columns.encoder import Column
from nearkin.columns.inference import ENOUGH_ROWS
from nearkin.columns.kinds.category import CategoryEncoder
from nearkin.core.errors import InputError
from nearkin.core.notices import note, progress
from nearkin.core.numeric import Floats, Integers, sample_rows
from nearkin.core.settings import Settings
from nearkin.core.text import count_of
from nearkin.data.dataset import Dataset
from nearkin.data.tallies import Predictions
from nearkin.data.target import ClassTarget
from nearkin.learn.fitting import fit_model
from nearkin.neighbours.neighbour_index import NeighbourIndex
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.tasks.answers import Answer, TypedRows, nearest_known, row_names
from nearkin.tasks.ranking import Ranking
from nearkin.tasks.reasons import EVIDENCE_WIDTH, SIMILAR_ROWS, gather_evidence, support_sentences
from nearkin.tasks.results import Result
from nearkin.tasks.same_people import same_people
from nearkin.tasks.two_lists import joint_rows, with_gaps_of
from nearkin.tasks.two_tables import Input

CLASSES, CUSTOMER = ("customer", "prospect"), 0
HIGHEST_ODDS = 100  # a vote cannot tell larger ones apart
TOP_SHARE = 0.2  # of the list, as the evaluation of a call list reports
MARGIN = 3  # standard errors; two are too few, since the folds share their luck
TESTED_CUSTOMERS = 2000  # the share that is found is then known to 1%


@dataclass(frozen=True, eq=False)
class Lookalikes:
    model: NeighbourModel
    ranked: Result  # the prospects on the list; their `likeness` is among the extras
    scored: int  # how many prospects were ranked, before the list was cut
    customers: int
    share: float  # of the held-out customers that would be in the top fifth of the list
    answers: list[Answer]

    @property
    def is_telling(self) -> bool:
        """Whether that share is clearly above what a random order gives."""
        variance = TOP_SHARE * (1 - TOP_SHARE) * (1 / self.customers + 1 / self.scored)
        return bool(self.share > TOP_SHARE + MARGIN * np.sqrt(variance))

    @property
    def verdict(self) -> str:
        if not self.is_telling:
            return "Nothing clearly sets the customers apart, so the order may be luck."
        return (
            f"Scored as if they were prospects, {self.share:.0%} of the customers would be in the "
            f"top {TOP_SHARE:.0%} of the list."
        )


def find_lookalikes(
    customers: Input, prospects: Input, settings: Settings, top: int | None
) -> Lookalikes:
    with progress("Reading"):
        own, other = joint_rows(customers, prospects, settings)
        same_as = same_people(customers, prospects, own, other)
    new, old = np.flatnonzero(same_as < 0), np.flatnonzero(same_as >= 0)
    if not len(new):
        raise InputError(
            f"Every row of {prospects.table.name} is in {customers.table.name} too, so there is "
            "no prospect to rank. Give the customers first, and then the prospects."
        )
    if len(old):
        where = "They are not on the list" if top else "They come last, marked and with no rank"
        note("customers", f"Already customers: {count_of(len(old), 'prospect')}. {where}.")
    other_new = other.take(new)
    model, rows = _fit(with_gaps_of(own, other_new), other_new, settings)
    result = _scored(model, rows, prospects.table.cells[new])
    ranking = Ranking(model, CUSTOMER, top)
    [ranked] = ranking.finish([ranking.shortlist(result)], len(result))
    ranked = _about_customers(model, ranked, own)
    added = {name: ranked.extras[name] for name in ("rank", "likeness", "reason", "similar_rows")}
    answers = [Answer(ranked.cells, ranked.rows, added)]
    if len(old) and not top:
        answers.append(_marked(TypedRows(prospects.table, other), old, own.names(same_as[old])))
    found = Lookalikes(model, ranked, len(new), len(own), _share_found(model, result), answers)
    note("tested", found.verdict)
    return found


def _fit(own: Dataset, other: Dataset, settings: Settings) -> tuple[NeighbourModel, Dataset]:
    """The model, and the prospects as its known rows, so that none is judged by itself."""
    rows = Dataset.joined([replace(part, labels=part.names()) for part in (own, other)])
    column = Column("Listed as", CategoryEncoder.kind, encoder=CategoryEncoder(CLASSES))
    target = ClassTarget(column, np.repeat([0, 1], [len(own), len(other)]), pl.Series(CLASSES))
    if len(rows) < ENOUGH_ROWS:  # nothing is tuned, and one voter would rank nothing
        settings = settings | {"k": len(rows) - 1, "vote": "kernel"}
    with progress("Fitting"):
        model = fit_model(rows, target, settings, calibrated=False)
    known = np.flatnonzero(model.target.values != CUSTOMER)
    known = known[np.argsort(model.rows.row_numbers[known])]
    return model, replace(model.rows.take(known), labels=other.labels, known_as=known)


def _scored(model: NeighbourModel, rows: Dataset, cells: pl.DataFrame) -> Result:
    predictions = Predictions.empty(len(rows), len(CLASSES))
    evidence = np.zeros((len(rows), EVIDENCE_WIDTH), np.int64)
    for vote in model.votes(rows):
        predictions.put(vote.neighbours.rows, vote.predictions)
        evidence[vote.neighbours.rows] = gather_evidence(model, vote)
    likeness = _likeness(predictions.probabilities[:, CUSTOMER])
    return Result(cells, rows, predictions, likeness, evidence, {"likeness": pl.Series(likeness)})


def _likeness(shares: Floats) -> Floats:
    """The odds say how much commoner such a row is among customers, whatever the lists' lengths."""
    odds = shares / (1 - shares + 1 / HIGHEST_ODDS)
    mean = np.sort(odds).mean()
    return odds / mean if mean else np.ones(len(odds))


def _share_found(model: NeighbourModel, prospects: Result) -> float:
    known = np.flatnonzero(model.target.values == CUSTOMER)
    known = known[sample_rows(len(known), TESTED_CUSTOMERS)]
    held_out = model.predict(replace(model.rows.take(known), known_as=known))
    shares = np.sort(prospects.predictions.probabilities[:, CUSTOMER])
    sides = [shares.searchsorted(held_out.probabilities[:, CUSTOMER], s) for s in ("left", "right")]
    return float(np.mean(np.mean(sides, axis=0) > (1 - TOP_SHARE) * len(shares)))


def _about_customers(model: NeighbourModel, ranked: Result, customers: Dataset) -> Result:
    """The similar rows are customers, and a reason leaves out the vote, which is no chance."""
    index = NeighbourIndex(
        customers.conformed(model.schema), model.space, None, model.index.threads
    )
    nearest, _ = nearest_known(index, replace(ranked.rows, known_as=None), SIMILAR_ROWS)
    causes = ranked.extras["reason"].str.strip_suffix(support_sentences(model, ranked, CUSTOMER))
    return ranked.with_extras(
        reason=causes.str.strip_chars().replace("", "No one value stands out."),
        similar_rows=row_names(customers, nearest),
    )


def _marked(prospects: TypedRows, chosen: Integers, names: pl.Series) -> Answer:
    return prospects.answer(
        chosen,
        rank=pl.Series(dtype=pl.Int64).clear(len(chosen)),
        likeness=pl.Series(dtype=pl.Float64).clear(len(chosen)),
        reason=pl.repeat("Already a customer.", len(chosen), eager=True),
        similar_rows=names,
    )

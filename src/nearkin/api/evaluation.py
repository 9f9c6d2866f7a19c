"""The public evaluation: how good the predictions are, beside simple baselines."""

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from nearkin.api.arguments import Data, EvaluateOptions, as_pandas, is_pandas
from nearkin.api.model import Model, restricted_core, suited_to
from nearkin.api.opening import Opened, open_known
from nearkin.core.notices import Notice, collect_notices
from nearkin.core.options import checked, documented, refuse_unknown
from nearkin.core.reading import Reading
from nearkin.core.settings import Testing
from nearkin.report.evaluation_text import evaluation_text, has_skill, verdicts
from nearkin.report.layout import text_width
from nearkin.tables import read_table
from nearkin.tables.formats import refuse_unused_choice
from nearkin.tables.outputs import Inputs
from nearkin.tables.sources import Source
from nearkin.tasks.evaluation.measures import Measure
from nearkin.tasks.evaluation.scorecard import Scorecard
from nearkin.tasks.evaluation.scoring import score_known_rows, score_table, score_test_table

if TYPE_CHECKING:
    from nearkin.report.page import Report


@dataclass(frozen=True, repr=False)
class Evaluation(Scorecard):
    """It prints as text, and draws itself in a notebook. Each score is also an attribute."""

    notices: tuple[Notice, ...] = ()
    inputs: Inputs = field(default_factory=Inputs)
    pandas_index: Any = field(default=None, compare=False)  # of the tested frame

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(map(str, self.notices))

    @property
    def predictions(self) -> pl.DataFrame | Any:
        """Each tested row and its held-out prediction, worst miss first. Pandas for pandas."""
        rows = self.tested_rows.worst_first(self.predicted)
        if self.pandas_index is None:
            return rows.table
        return as_pandas(rows.table, self.pandas_index[rows.rows.row_numbers - 1])

    def __getattr__(self, name: str) -> float:
        if name not in vars(self).get("scores", ()):
            raise AttributeError(f"This evaluation has no {name!r}.")
        return self.scores[name].value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.scores]

    def __repr__(self) -> str:
        return evaluation_text(self, text_width())

    def _repr_html_(self) -> str:
        from nearkin.report.notebook import evaluation_html

        return evaluation_html(self)

    def report(self) -> "Report":
        """The page that `evaluate --report` writes. Write it with its `save(path)`."""
        from nearkin.report.page import evaluation_report

        return replace(evaluation_report(self, self.notices), inputs=self.inputs)

    def to_dict(self) -> dict[str, Any]:
        """The object that `evaluate --format json` prints."""
        described = {
            "target": self.target,
            "rows": self.rows,
            "unscored": self.unscored,
            "known_rows": self.known_rows,
            **_flat(self.scores),
            "better_than_guessing": has_skill(self),
            "verdicts": verdicts(self),
            "giveaways": self.leaks,
            "baselines": {name: _flat(scores) for name, scores in self.baselines.items()},
            "k": self.k,
            "counts_for": self.importance,
            "error_by_k": [
                {"k": k, "error": error, "rmse": math.sqrt(error)}
                | ({"share_wrong": self.wrong_by_k[k]} if self.classes else {})
                for k, error in self.error_by_k.items()
            ],
            "calibration": [one._asdict() for one in self.calibration],
        }
        if self.classes:
            described["confusion"] = self.confusion
        if self.positive is not None:
            described |= {"positive": self.positive, "gains": [g._asdict() for g in self.gains]}
        if self.by_value:
            described["by"] = {
                value: {
                    "rows": one.rows,
                    **_flat(one.scores),
                    "predicted": one.predicted,
                    "observed": one.observed,
                }
                for value, one in self.by_value.items()
            }
        if self.best_list:
            described["best_list"] = self.best_list._asdict()
        return described


def _flat(scores: dict[str, Measure]) -> dict[str, Any]:
    margins = {name: score.margin for name, score in scores.items()}
    return {name: score.value for name, score in scores.items()} | {"margins": margins}


@documented(EvaluateOptions)
def evaluate(
    data: Data | Model, test: Data | None = None, **options: Unpack[EvaluateOptions]
) -> Evaluation:
    """Score predictions on rows that the fitting has not seen.

    `data` is a file, a frame or a `Model`. The rows of `test` are scored, or without it those of
    `data`, fold by fold.
    """
    refuse_unknown(options, EvaluateOptions)
    refuse_unused_choice(options, [data, test])
    testing = checked(Testing, options)
    found = evaluate_opened(open_known(data, options), testing, test, checked(Reading, options))
    tested: Any = data if test is None else test
    return replace(found, pandas_index=tested.index) if is_pandas(tested) else found


def evaluate_opened(opened: Opened, testing: Testing, test: Any, reading: Reading) -> Evaluation:
    """`reading` is for the table to test on."""
    with collect_notices() as notices:
        if test is not None:
            table = read_table(test, reading)
            model = restricted_core(suited_to(opened.model(), Source(table, reading)), testing)
            card = score_test_table(model, opened.settings, table, reading, testing)
            card = replace(card, fold_ks=())
        elif isinstance(opened.source, Model):
            card = score_known_rows(
                restricted_core(opened.source, testing), opened.settings, testing
            )
            card = replace(card, k=opened.source.core.vote.k, fold_ks=())
        else:
            card = score_table(opened.source, opened.settings, opened.reading, testing)
    inputs = opened.inputs + Inputs.of([test])
    return Evaluation(**vars(card), notices=(*opened.notices, *notices), inputs=inputs)

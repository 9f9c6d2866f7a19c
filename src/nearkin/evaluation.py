"""The public evaluation: how good the predictions are, beside simple baselines."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from nearkin.model import Model, Opened, open_known
from nearkin.notices import collect_notes
from nearkin.report.evaluation_text import evaluation_text, has_skill, verdicts
from nearkin.report.words import text_width
from nearkin.scores import Score
from nearkin.settings import Reading, Settings, Trial, share_out
from nearkin.tables import read_table
from nearkin.trials.run import score_known_rows, score_table, score_test_table
from nearkin.trials.scorecard import Scorecard

if TYPE_CHECKING:
    from nearkin.report.page import Report


@dataclass(frozen=True, repr=False)
class Evaluation(Scorecard):
    """It prints as text, and draws itself in a notebook. Each score is also an attribute."""

    notes: tuple[str, ...] = ()

    def __getattr__(self, name: str) -> float:
        if name not in vars(self).get("scores", ()):
            raise AttributeError(f"This evaluation has no {name!r}.")
        return self.scores[name].value

    def __repr__(self) -> str:
        return evaluation_text(self, text_width())

    def _repr_html_(self) -> str:
        from nearkin.report.notebook import evaluation_html

        return evaluation_html(self)

    def report(self) -> "Report":
        """The page that `evaluate --report` writes. Write it with its `save(path)`."""
        from nearkin.report.page import evaluation_report

        return evaluation_report(self, self.notes)

    def to_dict(self) -> dict[str, Any]:
        """The object that `evaluate --format json` prints."""
        described = {
            "target": self.target,
            "rows": self.rows,
            "known_rows": self.known_rows,
            **_flat(self.scores),
            "better_than_guessing": has_skill(self),
            "verdicts": verdicts(self),
            "giveaways": self.giveaways,
            "baselines": {name: _flat(scores) for name, scores in self.baselines.items()},
            "k": self.k,
            "error_by_k": [{"k": k, "error": error} for k, error in self.error_by_k.items()],
            "calibration": [one._asdict() for one in self.calibration],
        }
        if self.classes:
            described["confusion"] = self.confusion
        if self.positive is not None:
            described |= {"positive": self.positive, "gains": [g._asdict() for g in self.gains]}
        if self.best_list:
            described["best_list"] = self.best_list._asdict()
        return described


def _flat(scores: dict[str, Score]) -> dict[str, Any]:
    margins = {name: score.margin for name, score in scores.items()}
    return {name: score.value for name, score in scores.items()} | {"margins": margins}


def evaluate(data: Any, test: Any = None, **options: Any) -> Evaluation:
    """Score predictions on rows that the fitting has not seen.

    `data` is a file, a frame or a `Model`. The rows of `test` are scored, or without it those of
    `data`, fold by fold. The options are those of `fit`, and `group`, `time`, `positive`, `value`,
    `cost` and `allow_shift`.
    """
    trial, settings, reading = share_out(options, Trial, Settings, Reading)
    chosen = Trial(**trial)
    opened = open_known(data, settings | reading)
    return evaluate_opened(opened, chosen, test, opened.reading)


def evaluate_opened(opened: Opened, trial: Trial, test: Any, test_reading: Reading) -> Evaluation:
    with collect_notes() as notes:
        if test is not None:
            table = read_table(test, test_reading)
            card = score_test_table(opened.model().fitted, table, test_reading, trial)
        elif isinstance(opened.source, Model):
            card = score_known_rows(opened.source.fitted, trial)
        else:
            card = score_table(opened.source, opened.settings, opened.reading, trial)
    return Evaluation(**vars(card), notes=(*opened.notes, *notes))

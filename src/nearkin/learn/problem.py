"""What every learner of a member is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nearkin.core.numeric import Float32s
from nearkin.data.dataset import Dataset
from nearkin.learn.additive import Additive
from nearkin.learn.bases import Basis
from nearkin.learn.objective import Objective
from nearkin.space.derived import Derived
from nearkin.space.grids import Located
from nearkin.space.score import Member


class Effort(NamedTuple):
    threads: int
    is_quick: bool = False  # for a job that fits many models: a few coarse trees, and no more


class DerivedInput(NamedTuple):
    basis: Basis
    located: list[Located]  # for each fold's model, every row; no row's own target shows in it
    by_fold: Sequence[Derived]  # each fitted without that fold
    whole: Derived  # fitted on all rows


@dataclass(frozen=True)
class Problem:
    rows: Dataset
    bases: list[Basis]  # of the features
    derived: list[DerivedInput]
    additive: Additive

    @property
    def objective(self) -> Objective:
        return self.additive.objective

    @property
    def input_bases(self) -> list[Basis]:
        return [*self.bases, *(one.basis for one in self.derived)]

    def located(self, fold: int) -> list[Located]:
        """Every input of every row, as that fold's model is to see it."""
        return [*(b.located for b in self.bases), *(one.located[fold] for one in self.derived)]


class Learned(NamedTuple):
    """A model of the objective. Each of its lists of members adds up to a score."""

    by_fold: list[list[Member]]  # each fitted without that fold
    whole: list[Member]  # for new rows, usually the mean of the folds' models
    held_out: Float32s  # outputs × rows: each row's score by the model that did not see it

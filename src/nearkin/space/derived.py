"""Further inputs of a score, each worked out from one or more features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nearkin.core.numeric import Float32s, Floats, Integers, hash_cells
from nearkin.core.parts import Part, require, require_array, require_within
from nearkin.data.dataset import Dataset
from nearkin.space.grids import NumberGrid

Deriver = Callable[[Dataset], Floats]


@dataclass(frozen=True, eq=False)
class Derived(Part):
    sources: tuple[int, ...]  # the features, which share its part of the score equally
    grid: NumberGrid

    @classmethod
    def deriver(cls, inputs: Sequence[Self]) -> Deriver:
        """A function from rows to these inputs × rows, with NaN where there is no value."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Lookup(Derived, tag="lookup"):
    """A statistic, such as the target's mean, for each value of one source or of a pair."""

    keys: Integers
    statistics: Floats  # a combination that was never seen gets 0

    @classmethod
    def deriver(cls, inputs: Sequence[Self]) -> Deriver:
        # With its input's number added to each key, one search serves all inputs.
        numbers, sources = np.arange(len(inputs))[:, None], _pairs([one.sources for one in inputs])
        keys = np.concatenate([one.keys + number for number, one in enumerate(inputs)])
        order = np.argsort(keys)
        keys, statistics = keys[order], np.concatenate([one.statistics for one in inputs])[order]

        def derive(rows: Dataset) -> Floats:
            wanted = _keys(rows, sources) + numbers
            places = keys[:-1].searchsorted(wanted)
            return statistics.take(places) * (keys.take(places) == wanted)

        return derive

    def check(self) -> None:
        require(len(self.sources) <= 2, "a lookup has too many sources")
        require(self.keys.ndim == 1 and self.keys.size, "a lookup has no keys")
        require_array(self.statistics, "statistics", self.keys.shape)


@dataclass(frozen=True, eq=False)
class Ratio(Derived, tag="ratio"):
    """One number over another, each measured from a known value so that no unit's zero matters."""

    origins: tuple[float, ...]
    unit: float  # a typical ratio, so that the sources' units cancel

    @classmethod
    def deriver(cls, inputs: Sequence[Self]) -> Deriver:
        sources = _pairs([one.sources for one in inputs])
        origins = np.array([one.origins for one in inputs]).T[..., None]
        units = np.array([[one.unit] for one in inputs])
        return lambda rows: ratios(rows.values.T, sources, origins, units)

    def check(self) -> None:
        require(len(self.sources) == len(self.origins) == 2, "a ratio has no two sources")
        require_within([self.unit, *self.origins], "ratios")


def combination_keys(rows: Dataset, sources: tuple[int, ...]) -> Integers:
    return _keys(rows, _pairs([sources]))[0]


def _pairs(sources: list[tuple[int, ...]]) -> Integers:
    """2 × inputs. A single source stands twice."""
    return np.array([(own[0], own[-1]) for own in sources]).T


def _keys(rows: Dataset, pairs: Integers) -> Integers:
    """Inputs × rows."""
    cells = rows.values.T[pairs]
    return hash_cells(cells.reshape(2, -1).T).view(np.int64).reshape(cells.shape[1:])


@np.errstate(all="ignore")
def ratios(features: Floats, sources: Any, origins: Any, unit: Any) -> Float32s:
    """Rounded, so that equal ratios stay equal when a change of unit disturbs the last digits.

    The last three are those of one `Ratio`, or arrays of those of several.
    """
    above, below = features[sources[0]] - origins[0], features[sources[1]] - origins[1]
    return (above / below / unit).clip(-1e30, 1e30).astype(np.float32)

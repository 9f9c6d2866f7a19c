"""Further inputs of a score, each worked out from one or more features."""

from dataclasses import dataclass

import numpy as np

from nearkin.core.numeric import Float32s, Floats, Integers, hash_cells
from nearkin.core.parts import Part, require, require_array, require_within
from nearkin.data.dataset import Dataset
from nearkin.space.grids import NumberGrid


@dataclass(frozen=True, eq=False)
class Derived(Part):
    sources: tuple[int, ...]  # the features, which share its part of the score equally
    grid: NumberGrid

    def values(self, rows: Dataset) -> Floats:
        """NaN where there is none."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Lookup(Derived, tag="lookup"):
    """A statistic, such as the target's mean, for each combination of the sources' values."""

    keys: Integers  # ascending
    statistics: Floats  # a combination that was never seen gets 0

    def values(self, rows: Dataset) -> Floats:
        keys = combination_keys(rows, self.sources)
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.statistics[places], 0)

    def check(self) -> None:
        require(self.keys.ndim == 1 and self.keys.size, "a lookup has no keys")
        require_array(self.statistics, "statistics", self.keys.shape)


@dataclass(frozen=True, eq=False)
class Ratio(Derived, tag="ratio"):
    """One number over another, each measured from a known value so that no unit's zero matters."""

    origins: tuple[float, ...]
    unit: float  # a typical ratio, so that the sources' units cancel

    def values(self, rows: Dataset) -> Floats:
        return ratios(rows.values.T, self.sources, self.origins, self.unit).astype(float)

    def check(self) -> None:
        require(len(self.sources) == len(self.origins) == 2, "a ratio has no two sources")
        require_within([self.unit, *self.origins], "ratios")


def combination_keys(rows: Dataset, sources: tuple[int, ...]) -> Integers:
    return hash_cells(rows.values[:, sources]).view(np.int64)


@np.errstate(all="ignore")
def ratios(
    features: Floats, sources: tuple[int, ...], origins: tuple[float, ...], unit: float
) -> Float32s:
    """Rounded, so that equal ratios stay equal when a change of unit disturbs the last digits."""
    above, below = features[sources[0]] - origins[0], features[sources[1]] - origins[1]
    return np.clip(above / below / unit, -1e30, 1e30).astype(np.float32)

"""Ridge regression and linear support vector machines on the TF-IDF vectors of text columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nearkin.columns.cells import Spellings
from nearkin.columns.words.vocabulary import Sparse, Vocabulary
from nearkin.core.numeric import Float32s, Integers
from nearkin.data.dataset import Dataset
from nearkin.space.members.word_weights import Words

SWEEPS = 3  # for each penalty, starting from the last one's fit
STRESS = 0.25  # a power of a term's squared z-score; with more, chance terms are stressed too
MOST_LETTERS = 12_000_000  # learned from: about 200 MB of vectors and a few seconds
MOST_TERMS, MOST_WEIGHTS = 100_000, 2_000_000  # terms × outputs: 16 MB of a model file


@dataclass(frozen=True)
class TextDesign:
    """The vectors of some rows, with those of their text columns side by side."""

    picked: Integers  # the rows; all of them, unless their texts are very long
    places: Sequence[int]  # the columns
    vocabularies: list[Vocabulary]
    vectors: Sparse

    @classmethod
    def of(cls, rows: Dataset, places: Sequence[int], outputs: int) -> "TextDesign":
        from scipy.sparse import hstack

        letters = np.sum([rows.text(place).str.len_chars().to_numpy() for place in places], axis=0)
        shuffled = np.random.default_rng(0).permutation(len(rows))
        picked = np.sort(shuffled[np.cumsum(letters[shuffled]) <= MOST_LETTERS])
        most = min(MOST_TERMS, MOST_WEIGHTS // (outputs * len(places)))
        vocabularies, blocks = [], []
        for place in places:
            spellings = Spellings.of(rows.text(place)[picked])
            vocabulary, vectors = Vocabulary.fit(
                spellings.texts, most, spellings.counts, pivoted=True
            )
            vocabularies.append(vocabulary)
            blocks.append(vectors.astype(np.float32)[spellings.codes])
        return cls(picked, places, vocabularies, hstack(blocks, format="csr"))

    def members(self, weights: Float32s) -> list[Words]:
        """For each column, its part of a table of terms × outputs."""
        ends = np.cumsum([len(one.terms) for one in self.vocabularies])[:-1]
        usual = np.split(self.vectors.mean(axis=0, dtype=float), ends)
        blocks = np.split(weights.astype(float), ends)
        columns = zip(self.places, self.vocabularies, blocks, usual, strict=True)
        return [Words(place, terms, own, mean @ own) for place, terms, own, mean in columns]

    def path(
        self, training: Integers, wanted: Float32s, sides: Float32s, penalties: Sequence[float]
    ) -> Iterator[Float32s]:
        """Terms × outputs under each penalty. `wanted` and `sides` are picked rows × outputs."""
        from nearkin.learn.dual_ascent import sweep  # Numba is slow to import

        wanted, sides = (np.array(array, np.float32, order="C") for array in (wanted, sides))
        matrix, random = self.vectors, np.random.default_rng(0)
        stress = _stress(matrix[training], wanted[training])
        values = matrix.data * stress[matrix.indices]
        arrays = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), values
        duals = np.zeros_like(wanted)
        weights = np.zeros((matrix.shape[1], wanted.shape[1]), np.float32)
        for penalty in penalties:
            for _ in range(SWEEPS):
                sweep(*arrays, random.permutation(training), wanted, sides, penalty, duals, weights)
            yield weights * stress[:, None]


def _stress(vectors: Sparse, wanted: Float32s) -> Float32s:
    """A factor for each term that eases the penalty on those that tell something on their own."""
    if not vectors.nnz:
        return np.ones(vectors.shape[1], np.float32)
    wanted, squares = wanted - wanted.mean(axis=0), vectors**2
    evidence = ((vectors.T @ wanted) ** 2).sum(axis=1) / (
        squares.T @ (wanted**2).sum(axis=1) + 1e-9
    )
    stress, sizes = (1 + evidence) ** STRESS, squares.sum(axis=0) + 1e-9
    return (stress / np.sqrt(np.average(stress**2, weights=sizes))).astype(np.float32)

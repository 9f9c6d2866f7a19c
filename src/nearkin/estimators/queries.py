"""`kneighbors` and `kneighbors_graph`, as scikit-learn's neighbours estimators have them."""

from numbers import Integral
from typing import Any

import numpy as np
import sklearn
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from nearkin.core.errors import InputError
from nearkin.core.numeric import Floats, Integers


class NeighbourQueries:
    n_samples_fit_: int

    def _usual_count(self) -> int:
        raise NotImplementedError

    def _nearest(self, X: Any, count: int) -> tuple[Floats, Integers]:
        """The nearest training rows of the rows of X, or of the training rows if X is None."""
        raise NotImplementedError

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances and positions of each row's nearest training rows, nearest first.

        Equal distances go by lower position. Without X, the rows are the training rows, and none
        is its own neighbour.
        """
        check_is_fitted(self)
        most = self.n_samples_fit_ - (X is None)
        count = self._usual_count() if n_neighbors is None else n_neighbors
        if not isinstance(count, Integral) or not 1 <= count <= most:
            raise InputError(
                f"n_neighbors must be a whole number from 1 to {most}, not {count!r} "
                f"(n_samples_fit = {self.n_samples_fit_})."
            )
        distances, rows = self._nearest(X, int(count) + (X is None))
        if X is None:
            others = rows != np.arange(len(rows))[:, None]
            others[others.all(axis=1), -1] = False  # its copies crowded the row itself out
            distances, rows = (found[others].reshape(len(rows), -1) for found in (distances, rows))
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a sparse matrix of rows × training rows, holding ones or distances."""
        check_mode(mode)
        distances, rows = self.kneighbors(X, n_neighbors)
        edges = distances if mode == "distance" else np.ones_like(distances)
        starts = np.arange(0, rows.size + 1, rows.shape[1])
        as_array = sklearn.get_config().get("sparse_interface") == "sparray"
        graph = sparse.csr_matrix(
            (edges.ravel(), rows.ravel(), starts), shape=(len(rows), self.n_samples_fit_)
        )
        return sparse.csr_array(graph) if as_array else graph


def check_mode(mode: str) -> None:
    if mode not in ("connectivity", "distance"):
        raise InputError(f"mode must be connectivity or distance, not {mode!r}.")

"""The other exact searches, each in the settings that may be its best."""

import importlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import napf
import numpy as np
import sklearn.neighbors
import sklearnex.neighbors
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from threadpoolctl import threadpool_info

# faiss ships an OpenBLAS too old to recognise recent processors, on which it then runs at a third
# of its speed. NumPy's OpenBLAS knows what they are.
for library in threadpool_info():
    if library["internal_api"] == "openblas":
        os.environ.setdefault("OPENBLAS_CORETYPE", library["architecture"])
faiss = importlib.import_module("faiss")

Query = Callable[[np.ndarray, int], object]
POWERS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}


@dataclass(frozen=True)
class Peer:
    name: str
    setting: str
    build: Callable[[np.ndarray, str, int], Query]  # from points, metric and threads
    metrics: tuple[str, ...]
    dtype: type = np.float32
    most_columns: float = np.inf


def _pykdtree(points: np.ndarray, metric: str, threads: int, *, leaf: int) -> Query:
    return KDTree(points, leafsize=leaf).query


def _scipy(points: np.ndarray, metric: str, threads: int, *, leaf: int, compact: bool) -> Query:
    tree = cKDTree(points, leafsize=leaf, balanced_tree=False, compact_nodes=compact)
    return partial(tree.query, p=POWERS[metric], workers=threads)


def _nanoflann(points: np.ndarray, metric: str, threads: int, *, leaf: int) -> Query:
    return napf.KDT(points, metric=POWERS[metric], leaf_size=leaf, nthread=threads).knn_search


def _faiss(points: np.ndarray, metric: str, threads: int, *, blas: bool) -> Query:
    faiss.cvar.distance_compute_blas_threshold = 0 if blas else 2**31 - 1
    code = {
        "euclidean": faiss.METRIC_L2,
        "manhattan": faiss.METRIC_L1,
        "chebyshev": faiss.METRIC_Linf,
        "cosine": faiss.METRIC_INNER_PRODUCT,
    }[metric]

    def prepared(rows: np.ndarray) -> np.ndarray:
        if metric == "cosine":
            faiss.normalize_L2(rows := rows.copy())
        return rows

    known = prepared(points)
    return lambda queries, k: faiss.knn(prepared(queries), known, k, code)


def _estimator(
    module: object, algorithm: str, points: np.ndarray, metric: str, threads: int
) -> Query:
    search = module.NearestNeighbors(algorithm=algorithm, metric=metric, n_jobs=threads)
    return search.fit(points).kneighbors


def peers(needs_float64: bool) -> list[Peer]:
    """Where float32 or the dot-product form would give wrong answers, only trees in float64."""
    if not needs_float64:
        return list(_every_peer())
    trees = (peer for peer in _every_peer() if peer.name != "faiss" and peer.setting != "brute")
    return [replace(peer, dtype=np.float64) for peer in trees]


def _every_peer() -> Iterator[Peer]:
    every, euclidean = (*POWERS, "cosine"), ("euclidean",)
    yield Peer("faiss", "BLAS", partial(_faiss, blas=True), ("euclidean", "cosine"))
    yield Peer("oneDAL", "brute", partial(_estimator, sklearnex.neighbors, "brute"), every)
    for leaf in 16, 48:
        yield Peer(
            "pykdtree", f"leaf {leaf}", partial(_pykdtree, leaf=leaf), euclidean, most_columns=127
        )
        nanoflann = partial(_nanoflann, leaf=leaf)
        yield Peer("nanoflann", f"leaf {leaf}", nanoflann, ("euclidean", "manhattan"))
        scipy = partial(_scipy, leaf=leaf, compact=leaf == 16)
        yield Peer("SciPy", f"leaf {leaf}", scipy, tuple(POWERS), np.float64)
    yield Peer("faiss", "direct", partial(_faiss, blas=False), every)
    yield Peer("oneDAL", "tree", partial(_estimator, sklearnex.neighbors, "kd_tree"), euclidean)
    yield Peer("scikit-learn", "brute", partial(_estimator, sklearn.neighbors, "brute"), every)
    tree = partial(_estimator, sklearn.neighbors, "kd_tree")
    yield Peer("scikit-learn", "tree", tree, tuple(POWERS), np.float64)

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import DBSCAN, SpectralClustering
from sklearn.datasets import make_blobs
from sklearn.manifold import TSNE, Isomap
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline

import nearkin
from nearkin.estimators import NeighboursTransformer

X, _ = make_blobs(80, n_features=5, cluster_std=6, random_state=0)


def assert_same_graph(ours, theirs):
    assert (type(ours), ours.shape, ours.dtype) == (type(theirs), theirs.shape, theirs.dtype)
    assert_array_equal(ours.indptr, theirs.indptr)
    assert_array_equal(ours.indices, theirs.indices)
    assert_allclose(ours.data, theirs.data, atol=1e-6)


def test_it_has_the_same_parameters_and_defaults():
    assert NeighboursTransformer().get_params() == KNeighborsTransformer().get_params()


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"p": 1, "n_neighbors": 1},
        {"p": np.inf, "algorithm": "ball_tree", "leaf_size": 5},
        {"metric": "cosine", "n_jobs": -1},
        {"metric": "cityblock", "n_jobs": 2},
        {"p": None, "metric_params": {"p": 1}},
    ],
)
def test_graphs_are_scikit_learns(mode, options):
    ours = NeighboursTransformer(mode=mode, **options)
    theirs = KNeighborsTransformer(mode=mode, **options)
    assert_same_graph(ours.fit_transform(X[:60]), theirs.fit_transform(X[:60]))
    assert_same_graph(ours.transform(X[60:]), theirs.transform(X[60:]))
    assert_same_graph(ours.kneighbors_graph(mode=mode), theirs.kneighbors_graph(mode=mode))
    assert ours.get_feature_names_out()[-1] == "neighbourstransformer59"


@pytest.mark.parametrize(
    ("mode", "user"),
    [
        ("distance", Isomap(n_neighbors=20, metric="precomputed", eigen_solver="dense")),
        ("distance", DBSCAN(eps=11, metric="precomputed")),
        (
            "distance",
            TSNE(perplexity=5, metric="precomputed", init="random", max_iter=250, random_state=0),
        ),
        (
            "connectivity",
            SpectralClustering(3, affinity="precomputed_nearest_neighbors", random_state=0),
        ),
    ],
)
def test_methods_that_take_a_graph_give_the_same_result(mode, user):
    def run(kind):
        pipeline = make_pipeline(kind(n_neighbors=20, mode=mode), user)
        return (getattr(pipeline, "fit_predict", None) or pipeline.fit_transform)(X)

    ours = run(NeighboursTransformer)
    assert len(np.unique(ours)) > 1
    assert_allclose(ours, run(KNeighborsTransformer), atol=1e-4)


@pytest.mark.parametrize(
    "options", [{"p": 3}, {"metric": "hamming"}, {"metric": max}, {"metric_params": {"w": [1]}}]
)
def test_a_metric_that_the_index_lacks_is_refused(options):
    with pytest.raises(nearkin.InputError, match="metric must be one of"):
        NeighboursTransformer(**options).fit(X)

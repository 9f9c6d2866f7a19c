import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import nearkin
from nearkin.estimators import Classifier, NeighboursTransformer, Regressor


@pytest.fixture
def points():
    """Training rows, their classes and numbers, and rows to predict. No distances tie."""
    random = np.random.default_rng(0)
    X = random.normal(size=(260, 4)) * [1, 10, 0.1, 3]
    numbers = X[:200, 0] + X[:200, 1] / 10 + random.normal(size=200) / 2
    return X[:200], np.where(numbers > 0, "yes", "no"), numbers, X[200:]


@pytest.fixture
def people():
    random = np.random.default_rng(1)
    age = random.integers(18, 80, 120).astype(float)
    town = random.choice(["Ely", "Rye", "Wells"], 120).astype(object)
    spent = age + 30 * (town == "Rye") + random.normal(size=120)
    age[::11], town[::13] = np.nan, None
    X = pd.DataFrame({"town": town, "age": age, "height": random.normal(170, 9, 120).round(1)})
    return X.set_axis(random.permutation(120)), np.where(spent > 60, "high", "low"), spent


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [Classifier, Regressor, NeighboursTransformer])
def test_scikit_learns_own_checks_pass(kind):
    outcomes = check_estimator(kind())
    assert {check["check_name"] for check in outcomes if check["status"] != "passed"} <= {
        "check_array_api_input"  # runs only where SciPy's array API is switched on
    }


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "cosine"])
@pytest.mark.parametrize(("vote", "weights"), [("equal", "uniform"), ("distance", "distance")])
def test_unscaled_answers_are_scikit_learns(points, metric, vote, weights):
    X, classes, numbers, new = points
    options = {"k": 5, "scale": "none", "metric": metric, "vote": vote}
    ours = Classifier(**options).fit(X, classes)
    theirs = KNeighborsClassifier(5, metric=metric, weights=weights).fit(X, classes)
    assert_array_equal(ours.predict(new), theirs.predict(new))
    assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-9)
    for rows, count in (new, None), (None, None), (new, 12):
        assert_allclose(ours.kneighbors(rows, count), theirs.kneighbors(rows, count), atol=1e-9)
    assert (ours.kneighbors_graph(new) != theirs.kneighbors_graph(new)).nnz == 0
    assert_allclose(
        Regressor(**options).fit(X, numbers).predict(new),
        KNeighborsRegressor(5, metric=metric, weights=weights).fit(X, numbers).predict(new),
    )


@pytest.mark.parametrize(
    ("scale", "scaler"), [("minmax", MinMaxScaler), ("standard", StandardScaler)]
)
def test_a_scaling_is_that_scaler_in_a_pipeline(points, scale, scaler):
    X, _, numbers, new = points
    theirs = make_pipeline(scaler(), KNeighborsRegressor(4)).fit(X, numbers)
    assert_allclose(Regressor(4, scale=scale).fit(X, numbers).predict(new), theirs.predict(new))


def test_tied_rows_share_the_vote_whatever_their_order():
    X, y = np.array([[1.0], [-1.0], [1.0], [5.0]]), np.array(["a", "b", "a", "b"])
    for order in [0, 1, 2, 3], [3, 1, 2, 0]:
        fitted = Classifier(1, scale="none").fit(X[order], y[order])
        assert_allclose(fitted.predict_proba([[0]]), [[2 / 3, 1 / 3]])


def test_equal_rows_are_neighbours_in_order_and_never_their_own():
    fitted = Regressor(2, scale="none").fit([[7], [0], [0], [0], [0]], np.arange(5))
    assert fitted.kneighbors([[1]], 3, return_distance=False).tolist() == [[1, 2, 3]]
    assert fitted.kneighbors()[1].tolist() == [[1, 2], [2, 3], [1, 3], [1, 2], [1, 2]]
    with pytest.raises(nearkin.InputError, match="from 1 to 4, not 5"):
        fitted.kneighbors(n_neighbors=5)


@pytest.mark.parametrize("options", [{}, {"scale": "rank", "weight": {"age": 3}, "k": 4}])
def test_frames_are_predicted_as_nearkin_fit_predicts_them(people, options):
    X, classes, spent = people
    new = X[:30].assign(height=170.0)
    expected = nearkin.fit(X.assign(y=classes), "y", **options).predict(new)
    numbers = nearkin.fit(X.assign(y=spent), "y", **options).predict(new)["prediction"]
    for frame in (
        X,
        pl.DataFrame(X.astype(object).where(X.notna(), None).to_dict("list")),
        X.astype({"town": "category"}),
    ):
        fitted = Classifier(**options).fit(frame, pd.Series(classes, X.index))
        assert_array_equal(fitted.predict(new), expected["prediction"])
        assert_array_equal(fitted.predict_proba(new)[:, 0], expected["probability_high"])
        assert_array_equal(Regressor(**options).fit(frame, spent).predict(new), numbers)


def test_columns_are_matched_by_name(people):
    X, classes, _ = people
    fitted = Classifier(3, scale="minmax").fit(X, classes)
    assert fitted.feature_names_in_.tolist() == ["town", "age", "height"]
    shuffled = X[["height", "town", "age"]].assign(other=1)
    assert_array_equal(fitted.predict_proba(shuffled), fitted.predict_proba(X))
    with pytest.warns(UserWarning, match="valid feature names"):
        assert_array_equal(fitted.predict_proba(X.to_numpy()), fitted.predict_proba(X))
    with pytest.raises(nearkin.InputError, match='"age"'):
        fitted.predict(X.drop(columns="age"))


def test_neighbours_of_a_frame_are_positions_in_it(people):
    X, classes, _ = people
    distances, rows = Classifier(scale="minmax").fit(X, classes).kneighbors(X, 1)
    assert_array_equal(rows[:, 0], np.arange(len(X)))
    assert not distances.any()


@pytest.mark.parametrize(
    "classes", [["yes", "Yes", "yes ", "?", ""], [10, 9, -1, 2, 0], [True, False], [2.0, 1.0]]
)
@pytest.mark.parametrize("container", [np.array, list, pd.Series, pl.Series])
def test_classes_come_back_as_they_were_given(classes, container):
    X = pd.DataFrame({"y": np.arange(len(classes)) ** 2 / 3})
    fitted = Classifier().fit(X, container(classes))
    assert fitted.classes_.tolist() == sorted(classes)
    assert [(type(c), c) for c in fitted.predict(X).tolist()] == [(type(c), c) for c in classes]


def test_a_gap_in_the_target_is_refused():
    for y in ["a", None, "b"], pd.Series(["a", None, "b"]), [1.0, np.nan, 2.0]:
        with pytest.raises(ValueError, match=r"NaN|gap"):
            Classifier().fit([[1], [2], [3]], y)
    with pytest.raises(ValueError, match=r"NaN|gap"):
        Regressor().fit([[1], [2], [3]], [1.0, None, 2.0])


@pytest.mark.parametrize("options", [{}, {"weight": {1: 1}}])
def test_no_column_of_an_array_is_taken_for_an_identifier(options):
    X = np.column_stack([np.arange(1, 201), np.arange(200) % 2])
    fitted = Regressor(1, scale="none", **options).fit(X, X[:, 0])
    assert_array_equal(fitted.predict(X), X[:, 0])


def test_options_name_an_arrays_columns_by_position(points):
    X, _, numbers, new = points
    ours = Regressor(3, scale="none", weight={0: 4}, ignore=[1]).fit(X, numbers)
    factors = [4, 0, 1, 1]
    theirs = KNeighborsRegressor(3).fit(X * factors, numbers)
    assert_allclose(ours.predict(new), theirs.predict(new * factors))
    assert_allclose(ours.feature_importances_, np.divide(factors, 6))


def test_an_option_for_a_column_that_is_not_there_is_refused(people):
    with pytest.raises(nearkin.InputError, match='no column "y"'):
        Classifier(weight={"y": 2}).fit(*people[:2])


def test_nothing_is_said_and_no_shift_is_refused(people, caplog):
    X, classes, _ = people
    fitted = Classifier().fit(X.assign(same=1), classes)
    assert len(fitted.predict(X.assign(town="Deal", height=X["height"] * 1000, same=1))) == len(X)
    assert not caplog.records


def test_changing_the_training_array_changes_nothing(points):
    X, _, numbers, new = points
    expected = Regressor(3, scale="none").fit(X, numbers).predict(new)
    fitted = Regressor(3, scale="none").fit(X, numbers)
    X[:], numbers[:] = 0, 0
    assert_array_equal(fitted.predict(new), expected)


def test_grid_search_in_two_processes_over_a_pipeline(people):
    X, classes, _ = people
    select = ColumnTransformer([("kept", "passthrough", ["town", "age"])])
    grid = {"classifier__k": [1, 5], "classifier__scale": ["minmax", "rank"]}
    search = GridSearchCV(make_pipeline(select, Classifier()), grid, cv=3, error_score="raise")
    alone = clone(search).fit(X, classes)
    together = search.set_params(n_jobs=2).fit(X, classes)
    assert_array_equal(*(found.cv_results_["mean_test_score"] for found in (alone, together)))
    assert together.best_score_ > 0.8


def test_a_pickle_predicts_the_same_and_holds_no_index(people):
    X, _, spent = people
    fitted = Regressor().fit(X, spent)
    expected, neighbours = fitted.predict(X), fitted.kneighbors(X)
    pickled = pickle.dumps(fitted)
    assert b"nearkin.search" not in pickled
    assert_array_equal(pickle.loads(pickled).predict(X), expected)
    assert_array_equal(pickle.loads(pickled).kneighbors(X), neighbours)


def test_without_scikit_learn_the_error_names_the_extra():
    code = "import sys; sys.modules['sklearn'] = None; import nearkin.estimators"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ran.stderr.splitlines()[-1].startswith("ImportError")
    assert "nearkin[sklearn]" in ran.stderr.splitlines()[-1]

"""The methods that accuracy.py compares. Each returns rows × classes probabilities, or numbers."""

from collections.abc import Callable

import catboost
import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, neighbors
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import nearkin

Method = Callable[[pd.DataFrame, pd.Series, pd.DataFrame, int], np.ndarray]

KNN_GRID = {"n_neighbors": [1, 3, 5, 10, 20, 40], "weights": ["uniform", "distance"], "p": [1, 2]}


def renamed(columns: pd.DataFrame) -> pd.DataFrame:
    """So that no column has the name of one that nearkin adds, such as distance."""
    return columns.add_prefix("given ")


def fit_nearkin(known: pd.DataFrame, target: pd.Series, classes: int) -> nearkin.Model:
    task = "category" if classes else "number"
    table = pd.concat([renamed(known), target.rename("answer")], axis=1)
    return nearkin.fit(table, target="answer", task=task, threads=1)


def with_nearkin(
    known: pd.DataFrame, target: pd.Series, new: pd.DataFrame, classes: int
) -> np.ndarray:
    result = fit_nearkin(known, target, classes).predict(renamed(new))
    if not classes:
        return result["prediction"].to_numpy()
    names = [f"probability_{index}" for index in range(classes)]
    return result.reindex(columns=names, fill_value=0).to_numpy()


def for_catboost(rows: pd.DataFrame) -> pd.DataFrame:
    """It takes no gap in a category."""
    blanks = dict.fromkeys(rows.select_dtypes(exclude="number"), "")
    return rows.astype(dict.fromkeys(blanks, object)).fillna(blanks)


def fit_catboost(known: pd.DataFrame, target: pd.Series, classes: int) -> catboost.CatBoost:
    kind = catboost.CatBoostClassifier if classes else catboost.CatBoostRegressor
    model = kind(thread_count=1, verbose=0, allow_writing_files=False)
    categories = list(known.select_dtypes(exclude="number"))
    return model.fit(for_catboost(known), target, cat_features=categories)


def with_catboost(
    known: pd.DataFrame, target: pd.Series, new: pd.DataFrame, classes: int
) -> np.ndarray:
    return _estimates(fit_catboost(known, target, classes), for_catboost(new), classes)


def pipeline(model: BaseEstimator) -> Pipeline:
    """On standardised numbers and one-hot categories."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    one_hot = OneHotEncoder(handle_unknown="ignore", min_frequency=5, sparse_output=False)
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=one_hot
    )
    return make_pipeline(encoder, model)


def with_sklearn(classifier: BaseEstimator, regressor: BaseEstimator) -> Method:
    def method(
        known: pd.DataFrame, target: pd.Series, new: pd.DataFrame, classes: int
    ) -> np.ndarray:
        model = pipeline(clone(classifier if classes else regressor))
        return _estimates(model.fit(known, target), new, classes)

    return method


def _estimates(model: BaseEstimator, new: pd.DataFrame, classes: int) -> np.ndarray:
    if not classes:
        return model.predict(new)
    probabilities = np.zeros((len(new), classes))
    probabilities[:, model.classes_] = model.predict_proba(new)
    return probabilities


def _searched(model: BaseEstimator, scoring: str) -> GridSearchCV:
    return GridSearchCV(model, KNN_GRID, scoring=scoring, cv=KFold(3, shuffle=True, random_state=0))


METHODS: dict[str, Method] = {
    "nearkin": with_nearkin,
    "catboost": with_catboost,
    "boosting": with_sklearn(
        ensemble.HistGradientBoostingClassifier(random_state=0),
        ensemble.HistGradientBoostingRegressor(random_state=0),
    ),
    "forest": with_sklearn(
        ensemble.RandomForestClassifier(random_state=0),
        ensemble.RandomForestRegressor(random_state=0),
    ),
    "linear": with_sklearn(linear_model.LogisticRegression(max_iter=1000), linear_model.Ridge()),
    "knn-searched": with_sklearn(
        _searched(neighbors.KNeighborsClassifier(), "neg_brier_score"),
        _searched(neighbors.KNeighborsRegressor(), "neg_mean_squared_error"),
    ),
    "knn": with_sklearn(neighbors.KNeighborsClassifier(), neighbors.KNeighborsRegressor()),
}

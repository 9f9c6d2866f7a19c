"""scikit-learn estimators, described in docs/scikit-learn.md."""

try:
    import sklearn  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        "nearkin.estimators needs the extra nearkin[sklearn]. Run: pip install scikit-learn"
    ) from error

from nearkin.estimators.predictors import Classifier, Regressor
from nearkin.estimators.transformer import NeighboursTransformer

__all__ = ["Classifier", "NeighboursTransformer", "Regressor"]

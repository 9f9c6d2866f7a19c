"""Folds for cross-validation."""

import numpy as np

from nearkin.core.numeric import Integers

FOLDS = 5  # each fold's model then sees most of the rows, at five times the cost of one


def split_folds(groups: Integers, count: int, classes: Integers | None = None) -> Integers:
    """Deal the groups into folds of about equal size, at random but repeatably.

    Given the rows' classes, each fold also gets about its share of each.
    """
    _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    dealt = np.random.default_rng(0).permutation(len(sizes))
    dealt = dealt[np.argsort(-sizes[dealt], kind="stable")]
    if classes is not None:
        class_of_group = np.zeros(len(sizes), np.int64)
        np.maximum.at(class_of_group, group_of_row, classes)
        dealt = dealt[np.argsort(class_of_group[dealt], kind="stable")]
    fold_of_group = np.empty(len(sizes), np.int64)
    fold_of_group[dealt] = np.arange(len(sizes)) % count
    return fold_of_group[group_of_row]

"""The pandas and scikit-learn scripts that a user would write for `no_target.py`'s long table.

python no_target_peer.py neighbours|local|forest
"""

import sys

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.preprocessing import scale

table = pd.read_csv("table.csv")
numbers = table.select_dtypes("number")
categories = pd.get_dummies(table.drop(columns=["customer", *numbers]))
points = np.hstack([scale(numbers), categories])
if sys.argv[1] == "neighbours":
    distances, rows = NearestNeighbors(n_neighbors=5, n_jobs=-1).fit(points).kneighbors()
    result = table.iloc[rows.ravel()].assign(
        id=table["customer"].to_numpy().repeat(5), distance=distances.ravel()
    )
else:
    if sys.argv[1] == "local":
        scores = LocalOutlierFactor(n_jobs=-1).fit(points).negative_outlier_factor_
    else:
        scores = IsolationForest(n_jobs=-1).fit(points).score_samples(points)
    result = table.assign(score=-scores).sort_values("score", ascending=False)
result.to_csv("out.csv", index=False)

"""Search by measuring every pair in NumPy."""

import numpy as np


def nearest(
    points: np.ndarray, queries: np.ndarray, k: int, metric: str, caps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    distances = np.empty((len(queries), k))
    rows = np.empty((len(queries), k), np.int64)
    columns = np.ascontiguousarray(points.T)
    step = max(1, 2**16 // len(points))
    for start in range(0, len(queries), step):
        part = slice(start, start + step)
        total = np.zeros((len(queries[part]), len(points)))
        for asked, known, cap in zip(queries[part].T, columns, caps, strict=True):
            if metric == "cosine":
                total += asked[:, None] * known
                continue
            gap = np.minimum(np.abs(asked[:, None] - known), cap)
            if metric == "chebyshev":
                np.maximum(total, gap, out=total)
            else:
                total += gap * gap if metric == "euclidean" else gap
        if metric == "euclidean":
            total = np.sqrt(total)
        elif metric == "cosine":
            total = np.maximum(1 - total, 0)
        for at, line in enumerate(total, start):
            near = np.flatnonzero(line <= np.partition(line, k - 1)[k - 1])
            rows[at] = near[np.argsort(line[near], kind="stable")[:k]]
            distances[at] = line[rows[at]]
    return distances, rows

"""Turn the document of a file in format 1 into that of format 2, which is then checked as usual."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nearkin.core.numeric import BLOCK_ROWS, Floats, slices
from nearkin.core.parts import DamageError, require
from nearkin.data.dataset import Dataset
from nearkin.space.base import Space
from nearkin.space.score import Score
from nearkin.store.packing import unpack

State = dict[str, Any]
_ENCODER_FIELDS = {
    "number": ("low", "high", "whole", "prefix", "suffix", "decimal"),
    "date": ("low", "high", "whole"),
    "category": ("levels",),
    "code": ("levels",),
}


def from_version_1(document: Any) -> State:
    try:
        return _model(_retagged(document))
    except (LookupError, TypeError, ValueError, AttributeError):
        raise DamageError("it is not laid out as format 1 is") from None


def _retagged(stored: Any) -> Any:
    """Format 1 called a part a record. Parts that are not named below have kept their fields."""
    if isinstance(stored, dict):
        is_part = isinstance(stored.get("record"), str)
        return {"part" if is_part and k == "record" else k: _retagged(v) for k, v in stored.items()}
    return list(map(_retagged, stored)) if isinstance(stored, list) else stored


def _part(tag: str, old: State, *names: str, **more: Any) -> State:
    return {"part": tag, **{name: old[name] for name in names}, **more}


def _model(old: State) -> State:
    known, rule = old["known"], old["rule"]
    order = [column["name"] for column in known["compared"]]
    weights = dict(zip(order, known["weights"].tolist(), strict=True))
    columns = [_column(column, weights.get(column["name"], 1.0)) for column in known["columns"]]
    label = known["identifier"] and known["identifier"]["name"]
    schema = {"part": "schema", "columns": columns, "order": order, "label": label}
    rows = _part("dataset", known, "values", "row_numbers", "labels", schema=schema)
    rows["groups"] = old["records"]
    target = {"part": "numbers", "column": _column(known["target"]), "values": known["targets"]}
    if known["class_values"] is not None:
        target |= {"part": "classes", "typed": known["class_values"]}
    space, placement = rule["space"], old["placement"]
    if space["part"] == "scaled space":
        space = _part("scaled space", space, "metric", "scale", "axes", "weights")
    else:
        space = _learned_space(space)
        if space["adjustment"]:
            placement["baselines"] = _baselines(unpack(space, Space), unpack(rows, Dataset))
    index = {"part": "index", "rows": rows, "space": space, "given_placement": placement}
    vote = rule["voting"] | {"part": "vote"}
    model = _part("neighbour model", rule, "interval", index=index, target=target, vote=vote)
    notices = [{"part": "notice", "code": "", "text": text} for text in old["notes"]]
    model["reach"] = old["reach"]
    return _part("model", old, "settings", "reading", model=model, notices=notices)


def _column(old: State, weight: float = 1.0) -> State:
    column = _part("column", old, "name", "kind", "reason", "gaps", "missing", weight=weight)
    if old["kind"] in _ENCODER_FIELDS:
        column["encoder"] = _part(old["kind"], old, *_ENCODER_FIELDS[old["kind"]])
    return column


def _learned_space(old: State) -> State:
    """Format 1 held the score twice, once as coordinates, which are a linear map of it."""
    space = _part("learned space", old, "metric", "grids", "tables", "towards", "adjustment")
    scores = [_score(old[name]) for name in ("score", "score_coordinates")]
    sizes = [table.shape[1] for table in old["tables"]]
    (weighted, average), (coordinates, _) = (
        _tables(unpack(score, Score), sizes, weights)
        for score, weights in zip(scores, (old["weights"], np.ones(len(sizes))), strict=True)
    )
    require(
        np.isfinite(weighted).all() and np.isfinite(coordinates).all(), "its score is too large"
    )
    directions = np.ascontiguousarray(np.linalg.lstsq(weighted.T, coordinates.T)[0].T)
    more = {"directions": directions, "origin": directions @ average, "shares": old["importance"]}
    return space | more | {"score": scores[0]}


def _score(old: State) -> State:
    members = [_part("terms", old, "intercept", "terms")]
    if trees := old["trees"]:
        binnings = [bins[None] for bins in trees["bin_of_place"]]
        names = "columns", "thresholds", "leaves", "leaf_rows"
        members.append(_part("trees", trees, *names, binnings=binnings))
    return {"part": "score", "members": members, "weights": np.ones(len(members))}


def _tables(score: Score, sizes: Sequence[int], weights: Floats) -> tuple[Floats, Floats]:
    """Outputs × every weighted term and leaf, measured from the average; and that average."""
    members: Any = score.members
    average = members[0].intercept.copy()
    for member in members:
        member.check_against(sizes, len(average))
    tables = [weight * term for weight, term in zip(weights, members[0].terms, strict=True)]
    for trees in members[1:]:
        steps = np.array([trees.steps(output) for output in np.eye(len(average))])
        average += (trees.leaves[..., 0].T - steps[..., 0].sum(axis=2)).sum(axis=1)
        leaves = (steps * weights[trees.columns][..., None]).sum(axis=2)
        tables.append(leaves.reshape(len(average), -1))
    return np.hstack(tables), average


def _baselines(space: Space, rows: Dataset) -> Floats:
    """Format 1 worked these out on every opening."""
    space.check_against(rows, classes=0)
    blocks = (space.place(rows.take(some)).baselines for some in slices(len(rows), BLOCK_ROWS))
    return np.concatenate([block for block in blocks if block is not None])

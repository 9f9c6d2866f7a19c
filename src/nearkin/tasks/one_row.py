"""One row at a time, for a server: the answer and the checks of a list, with little overhead."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np

from nearkin.core.reading import Reading
from nearkin.data.given_row import GivenRow
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.tables.table import GIVEN_ROW
from nearkin.tasks.drift import DriftReference
from nearkin.tasks.known_rows import count_known, note_known, recognised, register_of
from nearkin.tasks.leaks import is_filled, leaks_by_gaps, refuse_blank_leaks
from nearkin.tasks.results import prefix_for


class OneRow:
    """It holds what every row needs of the model, and changes nothing, so threads may share it."""

    def __init__(self, model: NeighbourModel) -> None:
        self.model, self.reference = model, DriftReference(model.rows, allowed=())
        self.leaks = leaks_by_gaps(model.rows, model.target, model.schema.order)
        # Loaded now, so that no later row waits for it, and forked workers share it.
        import_module("nearkin.search.compiled")
        register_of(model.rows)  # so that no row has to look through all the known ones

    def predict(self, row: Mapping[str, Any], reading: Reading) -> dict[str, Any]:
        model, reference = self.model, self.reference
        rows = recognised(GivenRow(row, model.schema, reading).dataset(), model.rows)
        if self.leaks:
            filled = {n: int(is_filled(rows, model.schema.order.index(n))[0]) for n in self.leaks}
            refuse_blank_leaks(model, filled, 1, GIVEN_ROW)
        predictions = model.predict(rows)
        answer = model.target.result_row(predictions)
        answer["distance"] = predictions.distances.item()
        if np.count_nonzero(far := reference.far(rows)):
            reference.judge(reference.count(rows, far), GIVEN_ROW)
        if model.reach is not None:
            answer["unusual"] = reference.unusual(model, rows, predictions.distances, far).item()
        note_known(count_known(rows), 1)
        prefix = prefix_for(answer, map(str, row))
        return {prefix + name: value for name, value in answer.items()} if prefix else answer

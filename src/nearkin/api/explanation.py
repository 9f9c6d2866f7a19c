"""The explanations of some predictions, as Python users get them."""

from collections.abc import Sequence
from typing import Any, overload

from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.report.explanation_text import explanation_text
from nearkin.report.layout import text_width
from nearkin.tasks.explain import RowExplanation


class Explanation(Sequence[RowExplanation]):
    """An explanation for each row. It prints as text, and draws itself in a notebook."""

    def __init__(self, model: NeighbourModel, explanations: list[RowExplanation]) -> None:
        self.model, self.explanations = model, explanations

    def __len__(self) -> int:
        return len(self.explanations)

    @overload
    def __getitem__(self, index: int) -> RowExplanation: ...
    @overload
    def __getitem__(self, index: slice) -> "Explanation": ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Explanation(self.model, self.explanations[index])
        return self.explanations[index]

    def __repr__(self) -> str:
        width = text_width()
        texts = (
            explanation_text(explanation, self.model, width) for explanation in self.explanations
        )
        return f"\n\n{'-' * min(width, 100)}\n\n".join(texts)

    def _repr_html_(self) -> str:
        from nearkin.report.notebook import explanation_html

        return explanation_html(self.model, self.explanations)

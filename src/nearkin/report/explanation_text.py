"""The explanation of a prediction, laid out for a terminal."""

from collections.abc import Sequence
from functools import partial

from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.report.comparison import Cell, Comparison, Line, compare
from nearkin.report.layout import column_widths, fitted, wrapped
from nearkin.tasks.explain import RowExplanation

INDENT = "  "
WIDEST_CELL = 24  # two voters then fit beside the row in a terminal of 100 columns
LONGEST_REPEATED = 12  # characters of a value that a voter shares with the row


def explanation_text(explanation: RowExplanation, model: NeighbourModel, width: int) -> str:
    comparison, lines_of = compare(explanation, model), partial(wrapped, width=width)

    def table(
        rows: list[list[str]], right: Sequence[bool] = (), widest: int | None = None
    ) -> list[str]:
        return [INDENT + line for line in fitted(rows, width - len(INDENT), right, widest)]

    sections = [lines_of(f"{comparison.headline} {comparison.causes}")]
    if formulas := comparison.formulas:
        sections.append(lines_of(comparison.scaling_rule) + table([*map(list, formulas.items())]))
    if ledger := comparison.ledger:
        right = [False, False, explanation.about is None, *[True] * len(ledger.headings)]
        vote = table([ledger.headings, *(entry.cells for entry in ledger.entries)], right)
        sections += [lines_of(ledger.introduction), vote]
    if comparison.lines:
        sections.append(lines_of(comparison.introduction))
        tables = _side_by_side(comparison, width - len(INDENT))
        sections += [table(rows, widest=WIDEST_CELL) for rows in tables]
    for passage in comparison.passages:
        sections.append(
            lines_of(f"{passage.label}:") + table(_one_below_another(passage, comparison))
        )
    sections += map(lines_of, filter(None, [comparison.shared, *comparison.remarks]))
    return "\n\n".join("\n".join(section) for section in sections)


def _side_by_side(comparison: Comparison, width: int) -> list[list[list[str]]]:
    """Tables of the row beside its voters, as many to a table as the width allows."""

    def said(cell: Cell) -> str:
        text = "same" if cell.same and len(cell.text) > LONGEST_REPEATED else cell.text
        return f"{text} {cell.note}".strip()

    rows = [["", *comparison.names]]
    rows += [[line.label, line.own, *map(said, line.cells)] for line in comparison.lines]
    widths = [min(own, WIDEST_CELL) + 2 for own in column_widths(rows)]
    tables = [[0, 1]]
    for place in range(2, len(widths)):
        if len(tables[-1]) > 2 and sum(widths[i] for i in [*tables[-1], place]) - 2 > width:
            tables.append([0, 1])
        tables[-1].append(place)
    return [[[row[place] for place in places] for row in rows] for places in tables]


def _one_below_another(passage: Line, comparison: Comparison) -> list[list[str]]:
    cells = [Cell(passage.own, note="?"), *passage.cells]
    return [
        [name, cell.note, "same" if cell.same else " ".join(cell.text.split())]
        for name, cell in zip(comparison.names, cells, strict=True)
    ]

"""Where on a page each column of the predicted rows goes, and what a search may find in it."""

import re
from dataclasses import dataclass

import polars as pl

from nearkin.columns.cells import Cells, text_of
from nearkin.columns.identifiers import is_name_header
from nearkin.columns.personal import is_contact
from nearkin.core.reading import AS_DETECTED
from nearkin.core.text import GAP_WORDS, fold, header_words, name_key, plain
from nearkin.report.markup import LONGEST_TEXT, shortened
from nearkin.report.preview import Preview
from nearkin.tables.table import Table
from nearkin.tasks.explain import RowExplanation

MOST_NAMES, MOST_CONTACTS = 3, 4  # first, middle and last; two telephones, an e-mail and an address
FIRST_OTHERS = 2  # columns that take the place of contact details, where a row has none
MOST_OTHERS = 40  # more would fill the page with cells that nobody reads
_PERSONS_NAME = re.compile(r"(?:.* )?(?:first|middle|last|given|family|sur|fore|full) ?names?")


@dataclass(frozen=True)
class PageColumns:
    """Ignored columns are in none of these lists, since a row to predict may be a known row."""

    names: list[str]  # on the list, as one line
    contacts: list[str]  # on the list, a line each
    others: list[str]  # not compared; in an opened row
    left_out: list[str]
    compared: dict[str, str]  # each header, and the known rows' name for it
    typed: dict[str, list[str]]  # the cells of all that can be searched

    @classmethod
    def of(cls, preview: Preview) -> "PageColumns":
        model, result = preview.model, preview.first_rows
        table = Table("", result.cells, result.rows.row_numbers)
        hidden = set(map(name_key, preview.hidden))
        # A row that was typed in may lack some.
        compared = {header: name for name in model.importance if (header := table.match(name))}
        label = None if result.rows.labels is None else table.match(model.schema.label or "")
        target = table.match(model.target.name)
        texts = {
            header: text_of(table.column(header)).fill_null("")
            for header in result.cells.columns
            if name_key(header) not in hidden
        }
        free = [header for header in texts if header not in (label, target)]
        categories = {table.match(one.name) for one in model.schema.compared if one.is_category}
        reaching = [
            header
            for header in free
            if header not in categories and is_contact(Cells(table, header, AS_DETECTED))
        ]
        reaching.sort(key=lambda header: not _is_mostly_digits(texts[header]))  # telephones first
        # A person's name is shown even if it is compared. Others, like "Product name", only if not.
        naming = [header for header in free if _PERSONS_NAME.fullmatch(header_words(header))]
        naming = naming or [
            h for h in free if is_name_header(h) and h not in (*compared, *reaching)
        ]
        others = [h for h in dict.fromkeys([*naming, *reaching, *free]) if h not in compared]
        left_out = others[MOST_OTHERS:]
        if target in texts and not GAP_WORDS.issuperset(map(fold, texts[target])):
            left_out.append(target)
        others, names = others[:MOST_OTHERS], naming[:MOST_NAMES]
        contacts = reaching[:MOST_CONTACTS] or [h for h in others if h not in names][:FIRST_OTHERS]
        searched = [header for header in texts if header in compared or header in (label, *others)]
        typed = {
            header: [shortened(plain(cell), LONGEST_TEXT) for cell in texts[header]]
            for header in searched
        }
        return cls(names, contacts, others, left_out, compared, typed)

    @property
    def headers(self) -> str:
        """Of the cells of `searchable`."""
        return "\t".join(shortened(plain(header)) for header in self.typed)

    def beside_name(self, row: int) -> list[str]:
        name = " ".join(self.typed[header][row] for header in self.names).strip()
        return list(filter(None, [name, *(self.typed[header][row] for header in self.contacts)]))

    def other_cells(self, row: int) -> dict[str, str]:
        return {header: text for header in self.others if (text := self.typed[header][row])}

    def searchable(self, row: int, explanation: RowExplanation) -> str:
        """Cells between tabs. One that the page writes otherwise has both forms, a line each."""
        cells = []
        for header, typed in self.typed.items():
            shown = explanation.cells[self.compared[header]] if header in self.compared else ""
            forms = {
                fold(text): text
                for text in (shortened(plain(shown), LONGEST_TEXT), typed[row])
                if text
            }
            cells.append("\n".join(forms.values()))
        return "\t".join(cells)


def _is_mostly_digits(cells: pl.Series) -> bool:
    return bool(2 * cells.str.count_matches(r"\d").sum() > cells.str.len_chars().sum())

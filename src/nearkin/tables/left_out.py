"""What is said of the lines that are not rows: one note for each kind, or one refusal for all."""

from collections import Counter, defaultdict

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.notices import note
from nearkin.core.text import count_of, quote
from nearkin.tables.header import Header
from nearkin.tables.row_fit import Verdict

_MOST_DESCRIBED, _MOST_LISTED = 5, 50  # lines in a refusal, so that it fits a screen
_MOST_NOTED = 10  # lines in a note, so that it stays short
_MOST_COUNTED = 10_000  # Past this many bad lines the rest of the file is not read.
_NOUNS = {
    "header": "repeated header",
    "units": "row of units",
    "remark": "remark",
    "total": "total",
    "slid": "row that slid sideways",
    "bad": "bad row",
}


class LeftOut:
    LARGE_TABLE = 100  # rows; a smaller table is easily mended, and each of its rows counts

    def __init__(self, header: Header, place: str, skips_bad_rows: bool) -> None:
        self._header, self._place, self._skips = header, place, skips_bad_rows
        self._counts: Counter[str] = Counter()
        self._lines: dict[str, list[tuple[int, str]]] = defaultdict(list)
        self._faults: list[str] = []
        self._fixes: set[str] = set()

    @property
    def is_refused(self) -> bool:
        return bool(self._counts["bad"]) and (not self._skips or "reordered" in self._fixes)

    @property
    def is_full(self) -> bool:
        return self.is_refused and self._counts["bad"] >= _MOST_COUNTED

    def add(self, verdict: Verdict, line: int, text: str, width: int, may_drop: bool) -> None:
        is_bad = verdict in ("ragged", "reordered") or (verdict == "slid" and not may_drop)
        kind = "bad" if is_bad else verdict
        self._counts[kind] += 1
        if self._counts[kind] <= _MOST_LISTED:
            self._lines[kind].append((line, text))
        if is_bad:
            fix, fault = self._fault(verdict, width)
            if fix not in self._fixes or len(self._faults) < _MOST_DESCRIBED:
                self._faults.append(f"{line}{fault}: {quote(text)}.")
            self._fixes.add(fix)

    def tell(self, delimiter: str, rows: int) -> None:
        if self.is_refused or 0 < self._counts["bad"] == rows:
            raise self._refusal(delimiter, rows)
        for kind, noun in _NOUNS.items():
            if count := self._counts[kind]:
                lines, texts = zip(*self._lines[kind][:_MOST_NOTED], strict=True)
                what = noun.replace("row", "rows") if "row" in noun else noun + "s"
                quoted = ", ".join(map(quote, texts[:2])) + (", ..." if count > 2 else "")
                said = f"left out {count:,} {what if count > 1 else noun} ({quoted})."
                where = f"{self._place}{'s' * (count > 1)} {_listed(lines, count)}"
                note(kind + " left out", f"{where}: {said}", self._place, (), texts[:2])

    def _fault(self, verdict: Verdict, width: int) -> tuple[str, str]:
        if verdict == "slid":
            return "slid", " has cells that belong in the columns beside them"
        if verdict == "reordered":
            return "reordered", " repeats the header in another order"
        if not width:
            return "quote", ': a quote (") opens a cell and is never closed'
        columns = count_of(len(self._header.names), "column")
        fault = f" has {count_of(width, 'cell')} where the table has {columns}"
        return "short" if width < self._header.least else "long", fault

    def _refusal(self, delimiter: str, rows: int) -> InputError:
        fixes = {
            "long": f"Put quotes around any cell that holds {quote(delimiter)}.",
            "short": f"Add a {quote('?' if delimiter == ' ' else delimiter)} for each empty cell.",
            "quote": 'Close the quote, and write a quote within a quoted cell twice ("").',
            "slid": "Move the cells back under their names.",
            "reordered": "Put the columns below it in the order of the first header.",
        }
        count, unit = self._counts["bad"], self._place.rpartition(" ")[2]
        said = [f"{self._place} " + f" {unit.capitalize()} ".join(self._faults)]
        if count > len(self._faults):
            lines = _listed(tuple(line for line, _ in self._lines["bad"]), count)
            said.append(f"{'So far' if self.is_full else 'In all'} {count:,} are bad: {lines}.")
        said += [text for fix, text in fixes.items() if fix in self._fixes]
        # Skipping is no advice if it would lose much of the table, or mix up its columns.
        if 2 * count > rows and not self._fixes.isdisjoint(["long", "short"]):
            said.append(f"If another character separates the cells, pass {Option('delimiter')}.")
        elif "reordered" not in self._fixes:
            said.append(
                f"Or pass {Option('skip_bad_rows', True)} to leave out {count_of(count, 'row')}."
            )
        return InputError(" ".join(said))


def _listed(lines: tuple[int, ...], count: int) -> str:
    more = f" and {count - len(lines):,} more" if count > len(lines) else ""
    return ", ".join(map(str, lines)) + more

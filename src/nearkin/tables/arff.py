"""Weka's ARFF: the columns that it declares, and its rows rewritten as CSV."""

import re
from dataclasses import dataclass

from nearkin.core.errors import InputError
from nearkin.core.patterns import regex
from nearkin.core.text import quote
from nearkin.tables.header import Header, check_names

_START = regex(r"(?:\s*%.*\n)*+\s*@relation\s", re.IGNORECASE)
_QUOTED = r"""'(?:\\.|[^'\\\n])*+'|"(?:\\.|[^"\\\n])*+\""""
_ATTRIBUTE = regex(rf"\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_VALUE = regex(rf"{_QUOTED}|[^,\s}}]+")
_NOT_CSV = regex(
    rf"^[ \t]*\{{(?P<sparse>.*)\}}[ \t]*$|(?<![^,\s])(?:(?P<quoted>{_QUOTED})|\?(?![^,\s])|%.*)",
    re.MULTILINE,
)
_SPARSE_CELL = regex(rf"(\d+)\s+({_QUOTED}|[^,\s]+)")
_ESCAPES = {"n": " ", "r": " ", "t": "\t"}  # A line break would upset the count of lines.


def is_arff(text: str) -> bool:
    return _START.match(text) is not None


@dataclass(frozen=True)
class Arff:
    header: Header
    nominal: frozenset[str]
    # What a sparse row means by leaving out each column: 0, or the first declared value.
    defaults: list[str]

    @classmethod
    def declared_in(cls, text: str, name: str) -> "Arff":
        columns: list[tuple[str, str]] = []
        for line, content in enumerate(text.split("\n"), start=1):
            if attribute := _ATTRIBUTE.match(content):
                columns.append((_unquoted(attribute[1]), attribute[2]))
                if attribute[2].lower().startswith("relational"):
                    raise InputError(
                        f"{name}, line {line}: {quote(columns[-1][0])} holds a table in each "
                        "cell. Flatten it, as Weka's MultiInstanceToPropositional does."
                    )
            elif content.strip().lower().startswith("@data") and columns:
                names = [column for column, _ in columns]
                check_names(names, name)
                firsts = [kind[:1] == "{" and _VALUE.search(kind, 1) for _, kind in columns]
                return cls(
                    Header(names, line, line + 1, len(names), is_declared=True),
                    frozenset(column for column, kind in columns if kind.startswith("{")),
                    [first[0] if first else "0" for first in firsts],
                )
        raise InputError(f"{name} begins as ARFF, but lacks its @attribute lines or its @data.")

    def as_csv(self, block: str) -> str:
        return _NOT_CSV.sub(self._mended, block)

    def _mended(self, found: re.Match[str]) -> str:
        if found["quoted"]:
            return '"' + _unquoted(found["quoted"]).replace('"', '""') + '"'
        if found["sparse"] is None:
            return ""  # A comment, or the mark of a gap.
        # A position past the last column makes the row too long, and so it is refused.
        given = {int(position): cell for position, cell in _SPARSE_CELL.findall(found["sparse"])}
        return self.as_csv(",".join((dict(enumerate(self.defaults)) | given).values()))


def _unquoted(text: str) -> str:
    if text[0] not in "'\"":
        return text
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])

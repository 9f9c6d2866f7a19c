"""The marks of an ods workbook. Polars finds them many times faster than an XML parser would."""

import html
import re
from itertools import pairwise
from zipfile import ZipFile

import numpy as np
import polars as pl

from nearkin.tables.sheet_marks import SHORT_TEXT, Marks, Size, days_as_text, whole_rows

_PIECE_BYTES = 1 << 22  # enough that the cost of each call to Polars is small
_MOST_REPEATS = 2**31  # past any limit, and too few for a sum to overflow
_AROUND_TEXT = len("<text:p></text:p></table:table-cell>")
# A cell's text is kept as it is shown. This is a whole number with zeros, dashes or letters added.
_CODE_TEXT = r"<text:p>((?:0|[A-Z(]+-?|[0-9]+[- ])[0-9][-0-9() ]*)<"
_CODE = rf'office:value="([0-9]+)"[^>]*>\s*{_CODE_TEXT}'
_MAY_HAVE_MARK = f"rows-spanned|time-value|{_CODE_TEXT}"
# LibreOffice writes some whole hours as PT922H0-1M59.999999999S.
_TIME = r'time-value="(-?)P(?:0+Y)?(?:0+M)?(?:(\d+)D)?T?(?:(\d+)H)?(?:0?(-?\d+)M)?(?:([\d.]+)S)?"'
_STYLE = re.compile(r"(?s)<style:style(\s[^>]*)>|<number:time-style(\s[^>]*)>(.*?)</number:time-s")
_ATTRIBUTE = re.compile(r'([\w-]+)="([^"]*)"')


def ods_marks(archive: ZipFile, name: str) -> dict[str, Marks]:
    """Those of each sheet. A workbook that is too large is refused."""
    scan = _Scan(Size(name))
    if "styles.xml" in archive.namelist():
        scan.read_styles(archive.read("styles.xml").decode())
    with archive.open("content.xml") as stream:
        for piece in whole_rows(stream, b"</table:table-row>", _PIECE_BYTES):
            scan.read(piece)
    return scan.sheets


def _places(name: str, tags: pl.Series) -> np.ndarray:
    return tags.str.contains(rf"^{name}[\s/>]").arg_true().to_numpy()


def _attribute(tags: pl.Series, name: str) -> pl.Series:
    return tags.str.extract(f'^[^>]*:{name}="([^"]*)"')


class _Scan:
    def __init__(self, size: Size) -> None:
        self.size = size
        self.sheets: dict[str, Marks] = {}
        self.duration_styles: set[str] = set()
        self._begin_sheet("")

    def _begin_sheet(self, sheet: str) -> None:
        self.size.begin_sheet(sheet)
        self.marks = self.sheets[sheet] = Marks()
        self.line = 0  # the last that has been read
        self.duration_columns: list[tuple[int, int]] = []  # the start and end of each run

    def read_styles(self, xml: str) -> None:
        """Times and durations are stored alike. A duration's hours run past 24, or it has none."""
        styles = []
        for style, time_style, parts in _STYLE.findall(xml):
            given = dict(_ATTRIBUTE.findall(style or time_style))
            if style:
                styles.append(given)
            elif given.get("truncate-on-overflow") == "false" or ":hours" not in parts:
                self.duration_styles.add(given["name"])
        for given in styles:
            if given.get("data-style-name", given.get("parent-style-name")) in self.duration_styles:
                self.duration_styles.add(given["name"])

    def read(self, piece: bytes) -> None:
        """Each of the `tags` is a sheet's, column's, row's or cell's, with what follows it."""
        tags = pl.Series([piece]).cast(pl.String).str.split("<table:")[0]
        self.read_styles(tags[0])
        for start, end in pairwise([0, *_places("table", tags).tolist(), len(tags)]):
            if start:
                self._begin_sheet(html.unescape(_attribute(tags.slice(start, 1), "name")[0] or ""))
            self._read_rows(tags[start:end])

    def _read_rows(self, tags: pl.Series) -> None:
        counts = np.ones(len(tags), np.int64)
        repeated = tags.str.contains('-repeated="', literal=True).arg_true()
        repeats = tags[repeated].str.extract(r'^[^>]*-repeated="([0-9]+)"').cast(pl.Int64)
        counts[repeated] = repeats.fill_null(1).clip(1, _MOST_REPEATS).to_numpy()
        is_row = np.zeros(len(tags), bool)
        is_row[_places("table-row", tags)] = True
        is_cell = tags.str.contains("^(?:covered-)?table-cell")
        row = np.maximum.accumulate(np.where(is_row, np.arange(len(tags)), 0))
        last_line = self.line + np.cumsum(counts * is_row)
        ends = np.cumsum(counts * is_cell.to_numpy())
        if not self.line and not self.duration_columns:
            self._read_columns(tags, counts)
        self.line = int(last_line[-1])
        cells = pl.DataFrame(
            {
                "tag": tags,
                "row": row,
                "column": ends - ends[row] - counts,
                "columns": counts,
                "line": last_line - counts[row] + 1,
                "lines": counts[row],
            }
        ).filter(is_cell & tags.str.contains("value-type=|:formula="))
        if cells.height:
            self._check_size(cells)
        if (cells := cells.filter(cells["tag"].str.contains(_MAY_HAVE_MARK))).height:
            self._find_merges(cells)
            self._find_codes(cells)
            self._find_times(cells, tags)

    def _read_columns(self, tags: pl.Series, counts: np.ndarray) -> None:
        at = _places("table-column", tags)
        styles = _attribute(tags[at], "default-cell-style-name")
        runs = zip(pairwise([0, *np.cumsum(counts[at]).tolist()]), styles, strict=True)
        self.duration_columns = [run for run, style in runs if style in self.duration_styles]

    def _check_size(self, cells: pl.DataFrame) -> None:
        line, column, lines, columns, tag = map(
            pl.col, ("line", "column", "lines", "columns", "tag")
        )
        self.size.reach(*cells.select((line + lines - 1).max(), (column + columns).max()).row(0))
        text = tag.str.len_bytes().cast(pl.Int64) - tag.str.find(">", literal=True) - _AROUND_TEXT
        self.size.add_text(
            cells.select(((text > SHORT_TEXT) * text * lines * columns).sum()).item()
        )

    def _find_merges(self, cells: pl.DataFrame) -> None:
        cells = cells.filter(cells["tag"].str.contains("rows-spanned", literal=True))
        spans = _attribute(cells["tag"], "number-rows-spanned").cast(pl.Int64).fill_null(1)
        self.marks.merges += zip(
            cells["column"], cells["line"], cells["line"] + spans - 1, strict=True
        )

    def _find_codes(self, cells: pl.DataFrame) -> None:
        cells = cells.filter(cells["tag"].str.contains(_CODE))
        value, text = cells["tag"].str.extract_groups(_CODE).struct.unnest()
        digits = text.str.replace_all("[^0-9]", "")
        is_code = digits.str.strip_chars_start("0") == value.str.strip_chars_start("0")
        self._add(cells.with_columns(meaning=pl.lit("code"), text=text).filter(is_code))

    def _find_times(self, cells: pl.DataFrame, tags: pl.Series) -> None:
        cells = cells.filter(cells["tag"].str.contains("time-value", literal=True))
        sign, *parts = cells["tag"].str.extract_groups(_TIME).struct.unnest()
        days, hours, minutes, seconds = (part.cast(pl.Float64).fill_null(0) for part in parts)
        days += (hours + (minutes + seconds / 60) / 60) / 24
        is_duration = pl.lit(False)
        if self.duration_styles:  # A cell's own style comes first, then its row's and its column's.
            of_row = _attribute(tags[cells["row"]], "default-cell-style-name")
            style = _attribute(cells["tag"], "style-name").fill_null(of_row)
            runs = (pl.col("column").is_between(*run, "left") for run in self.duration_columns)
            by_column = pl.any_horizontal(is_duration, *runs)
            is_duration = pl.coalesce(style.is_in(list(self.duration_styles)), by_column)
        meaning = pl.when(is_duration).then(pl.lit("duration")).otherwise(pl.lit("time"))
        text = days_as_text(days * sign.replace_strict({"": 1, "-": -1}, return_dtype=pl.Int8))
        self._add(cells.with_columns(meaning=meaning, text=text))

    def _add(self, cells: pl.DataFrame) -> None:
        if cells.height:
            for start, count in ("column", "columns"), ("line", "lines"):
                repeated = pl.int_ranges(start, pl.col(start) + pl.col(count), dtype=pl.Int32)
                cells = cells.select(pl.exclude("tag")).with_columns(repeated).explode(start)
            self.marks.add_shown(cells)

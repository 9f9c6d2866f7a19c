from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import encode, known_rows, reading

from nearkin import InputError
from nearkin.columns.cells import Cells
from nearkin.columns.detection import ordered_values
from nearkin.core.options import checked
from nearkin.core.settings import Settings
from nearkin.data.dataset import Dataset
from nearkin.tables import read_table


def shown(cells, kind=None, **options):
    table = read_table({"x": cells, "y": "class"})
    known = known_rows(table, kind=kind and {"x": kind}, **options)
    assert known.compared[0].kind == "date"
    return [known.compared[0].show(value) for value in known.values[:, 0]]


DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d-%m-%Y"]
NAMED_DAYS = ["%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%A, %d %B %Y", "%d%b%Y"]


@given(
    moments=st.lists(st.datetimes(datetime(1971, 1, 1), datetime(2039, 1, 1)), min_size=1),
    day=st.sampled_from(DAYS + NAMED_DAYS),
    clock=st.sampled_from(["", " %H:%M", "T%H:%M:%S", " %I:%M:%S %p", " %H:%M:%S.%f"]),
)
@settings(max_examples=100)
def test_what_strftime_writes_is_read_back(moments, day, clock):
    cells = [moment.strftime(day + clock) for moment in [*moments, datetime(2024, 3, 25)]]
    seconds = [
        (datetime.strptime(cell, day + clock) - datetime(1970, 1, 1)).total_seconds()
        for cell in cells
    ]
    days = ordered_values(Cells(read_table({"x": cells}), "x", reading()))
    np.testing.assert_allclose(days * 86400, seconds, rtol=1e-15)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2024-03-01T12:00:00+02:00", "2024-03-01 10:00:00"),
        ("2024-03-01T12:00:00Z", "2024-03-01 12:00:00"),
        ("1st Sept 2024", "2024-09-01"),
        ("MARCH 3RD, 2024", "2024-03-03"),
        (" 3/25/2024 1:05 pm ", "2024-03-25 13:05:00"),
        ("2024-03", "2024-03-01"),
        ("Mar 2024", "2024-03-01"),
        ("05/05/2024", "2024-05-05"),
        ("25/03/65", "1965-03-25"),
        ("01-Jan-40", "1940-01-01"),
        ("31-Dec-39", "2039-12-31"),
        ("N/A", "blank"),
    ],
)
def test_spellings_may_be_mixed(cell, expected):
    assert shown([cell, "2020-01-02", "2020-01-03"])[0] == expected


def test_typed_dates_and_times_equal_their_text():
    assert shown([date(2024, 3, 1), None, date(1960, 1, 2)]) == [
        "2024-03-01",
        "blank",
        "1960-01-02",
    ]
    assert shown([time(9, 30), time(17)]) == shown(["9:30", "17:00"]) == ["09:30:00", "17:00:00"]


@pytest.mark.parametrize("cells", [["01/02/2024", "03/04/2024"], ["24-03-15", "23-01-02"]])
def test_the_order_is_never_guessed(cells):
    with pytest.raises(InputError, match=r'row 1, column "x".*--date-format "%d.%m.%[Yy]"'):
        shown(cells)


def test_options_settle_the_spelling():
    assert shown(["01/02/2024", "3/4/24"], date_format="%m/%d/%Y") == ["2024-01-02", "2024-03-04"]
    assert shown(["24-03-15", "23-01-02"], date_format="%y-%m-%d") == ["2024-03-15", "2023-01-02"]
    assert shown([20240301, 20240402], kind="date") == ["2024-03-01", "2024-04-02"]
    assert shown([20240301, 20240402], date_format="%Y%m%d") == ["2024-03-01", "2024-04-02"]
    with pytest.raises(InputError, match="is not a format"):
        shown(["01/02/2024", "03/04/2024"], date_format="%Q")


@pytest.mark.parametrize("slip", ["31/02/2024", "03/25/2024", "soon"])
def test_a_slip_among_dates_is_refused(slip):
    with pytest.raises(InputError, match=f'row 3, column "x": "{slip}" is not a date'):
        shown(["25/03/2024", "01/02/2024", slip])


def test_a_second_file_has_its_own_order():
    known = known_rows({"x": ["25/03/2024", "01/02/2024"], "y": "a"})
    new = encode(known.compared, read_table({"x": ["03/25/2024", "02/01/2024"]}))
    assert np.array_equal(new, known.values)


@given(
    moments=st.lists(st.datetimes(datetime(1971, 1, 1), datetime(2039, 1, 1)), min_size=1),
    format=st.sampled_from(
        [
            *("%Y-W%W-%w", "%G-%V-%u", "%Y%j", "%d/%m/%Y %H", "%c", "%x %X", "%Y%m%d%H%M%S"),
            *("%Y-%m-%d %H:%M:%S,%f", "%H:%M on %d.%m.%Y", "%d %b %Y %I %p", "%m|%Y", "%Y"),
            *("%a %d %m %Y", "%d.%m.%Y %H:%M:%S.%f", "%Y%%%m", "%d/%m/%Y %I:%M %p", "%y%m%d"),
        ]
    ),
)
@settings(max_examples=80)
def test_a_given_format_is_read_as_strptime_reads_it(moments, format):
    cells = [moment.strftime(format) for moment in moments]
    seconds = [(datetime.strptime(c, format) - datetime(1970, 1, 1)).total_seconds() for c in cells]
    days = ordered_values(Cells(read_table({"x": cells}), "x", reading(date_format=format)))
    np.testing.assert_allclose(days * 86400, seconds, rtol=1e-15)


def test_a_moment_with_no_marks_but_a_t_is_a_date():
    cells = ["20141013T000000", "20150225T173000", "20150225T1730Z", "20150225T173000+0100"]
    assert shown(cells) == ["2014-10-13", *["2015-02-25 17:30:00"] * 2, "2015-02-25 16:30:00"]


def cycles(cells, learns=True):
    table = read_table(pl.DataFrame({"x": cells}))
    rows = Dataset.infer(table, checked(Settings, {}), reading(), learns=learns)
    np.testing.assert_array_equal(Dataset.encode(table, rows.schema).values, rows.values)
    return dict(
        zip(rows.schema.compared[0].encoder.cycles, rows.values.T[1:].tolist(), strict=True)
    )


@pytest.mark.parametrize("spell", [datetime.isoformat, lambda moment: moment])
def test_weekday_season_and_hour_go_by_the_local_clock(spell):
    zone = ZoneInfo("America/St_Johns")
    start = datetime(1969, 6, 1, 23, 30, tzinfo=zone)
    moments = [start + timedelta(hours=401 * step) for step in range(40)]
    assert cycles(list(map(spell, moments))) == {
        "day": [(moment.date() - date(1970, 1, 1)).days for moment in moments],
        "weekday": [moment.weekday() for moment in moments],
        "season": [moment.timetuple().tm_yday - 1 for moment in moments],
        "hour": [moment.hour + 0.5 for moment in moments],
    }


def test_only_cycles_that_the_known_rows_go_round_are_features():
    assert list(cycles(["2024-03-01", "2024-03-12", None])) == ["weekday"]
    assert list(cycles(["2022-01", "2022-06", "2023-04"])) == ["season"]
    assert list(cycles(["2024-03-01 08:00", "2024-03-02 09:00"])) == ["hour"]
    assert not cycles(["08:00", "23:00"])
    assert not cycles(["2022-03-01 08:00", "2024-03-02 09:00"], learns=False)

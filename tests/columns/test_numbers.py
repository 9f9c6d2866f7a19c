import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import encode, known_rows

from nearkin import InputError
from nearkin.core.notices import collect_notices
from nearkin.tables import read_table

nan = np.nan


def known_of(cells, other=None, **options):
    table = {"x": cells} | ({"z": other} if other else {}) | {"y": "class"}
    return known_rows(table, **options)


def values_of(*arguments, **options):
    known = known_of(*arguments, **options)
    assert known.compared[0].kind == "number"
    return known.values[:, 0]


def new_value(known, cell, **options):
    return encode(known_of(known).compared, {"X ": cell}, **options)[0, 0]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("50,000", 50_000),
        ("50.000,50", 50_000.5),
        ("50 000", 50_000),
        ("1\u202f234,5", 1234.5),
        ("50'000", 50_000),
        ("1,23,456", 123_456),
        ("1.234.567", 1_234_567),
        ("$1,200", 1200),
        ("-$1,200.50", -1200.5),
        ("$ (300)", -300),
        ("1.200 €", 1200),
        ("CHF 1’200.50", 1200.5),
        ("Rs.500", 500),
        ("(300)", -300),
        ("300-", -300),
        ("−3", -3),
        (" $ -  ", 0),
        ("12%", 0.12),
        ("1e5", 1e5),
        ("1,5E-3", 0.0015),
        ("1.200", 1.2),
        ("0,125", 0.125),
        (".5", 0.5),
        ("１２", 12),
        ("90+", 90),
        ("<5", 5),
    ],
)
def test_spellings(cell, value):
    assert values_of([cell, "1"]).tolist() == [value, 1]


@given(
    cents=st.lists(st.integers(-(10**11), 10**11), min_size=2, max_size=8, unique=True),
    marks=st.sampled_from([",.", ".,", " ,", "'.", "\u00a0,", " ."]),
    unit=st.sampled_from(["{}", "${}", "{} €", "EUR {}", " {} "]),
    negative=st.sampled_from(["-{}", "({})", "{}-"]),
    copies=st.sampled_from([1, 700]),
)
def test_amounts_are_read_back_in_short_and_long_columns(cents, marks, unit, negative, copies):
    def written(amount):
        digits = f"{abs(amount) / 100:,.2f}".translate(str.maketrans(",.", marks))
        return (negative if amount < 0 else "{}").format(unit.format(digits))

    values = values_of([*map(written, cents), "n/a"] * copies)
    np.testing.assert_array_equal(values, [*(amount / 100 for amount in cents), nan] * copies)


def test_gaps():
    gaps = [None, "", "  ", "?", "-", "NA", "N/A", "NaN", "null", "#N/A", "Unknown", "no reply"]
    values = values_of(["1", "2", "-999.0", *gaps], missing=["No Reply", "-999"])
    np.testing.assert_array_equal(values, [1, 2] + [nan] * 13)
    np.testing.assert_array_equal(values_of([1, 2, -999], missing="-999"), [1, 2, nan])


@pytest.mark.parametrize("copies", [1, 2000])
def test_the_column_settles_the_mark_and_then_the_file_does(copies):
    assert values_of(["1,200"] * copies + ["3,5"])[0] == 1.2
    assert values_of(["1.200"] * copies + ["3,5"])[0] == 1200
    assert values_of(["1.200"] * copies + ["7"], ["1"] * copies + ["2,5"])[0] == 1200
    assert values_of(["1,200"] * copies + ["7"], ["1"] * copies + ["2.5"])[0] == 1200
    assert values_of(["1,200"] * copies + ["7"], decimal=",")[0] == 1.2


def test_a_careless_zero_settles_the_mark_only_if_nothing_else_does():
    assert values_of(["0,000", "45,000", "1,200,000"]).tolist() == [0, 45_000, 1_200_000]
    assert values_of(["0,000", "45,000"]).tolist() == [0, 45]


def test_only_a_comma_taken_for_thousands_is_noted():
    for cell, count in ("1,200", 1), ("1.200", 0):
        with collect_notices() as notes:
            values_of([cell, "7"])
        assert sum("--decimal" in str(note) for note in notes) == count


def test_conflicting_signs_ask_for_the_mark():
    table = read_table({"a": ["1,200", "3"], "b": ["1,5", "2"], "c": ["1.5", "2"], "y": "class"})
    with pytest.raises(InputError, match=r'"1,200".*"1,5".*--decimal'):
        known_rows(table)
    assert known_rows(table, decimal=",").values[0].tolist() == [1.2, 1.5, 1.5]
    with pytest.raises(InputError, match=r'row 2, column "x": "2.5".*--decimal'):
        values_of(["1,5", "2.5"])


@pytest.mark.parametrize(
    ("known", "cell", "value"),
    [
        (["30000", "130000"], "80.000", 80_000),
        (["30000", "130000"], "80,000", 80_000),
        (["0", "100000"], "120,000", 120_000),
        (["0", "100000"], "80.000", 80_000),
        (["0.5", "4.5"], "1,250", 1.25),
        (["0.5", "4.5"], "1.250", 1.25),
        (["1", "5"], "1.250", 1.25),
        (["0,5", "90.000,5"], "80.000", 80_000),
        (["30,000.5", "130,000.5"], "80.000,25", 80_000.25),
        (["0", "1"], "Yes", 1),
        (["$20", "$30"], "USD 25", 25),
        (["10%", "30%"], "0.15", 0.15),
        (["0.1", "0.3"], "15%", 0.15),
    ],
)
def test_a_second_file_is_settled_by_the_known_range(known, cell, value):
    assert new_value(known, cell) == value


@pytest.mark.parametrize(
    ("known", "cell", "message"),
    [
        (["10%", "30%"], "15", "percent sign"),
        (["10", "30"], "15%", "percent sign"),
        (["30.000", "130.000"], "80000", "--decimal ,"),
        (["1", "2"], "abc", 'the given row, column "X ": "abc" is not a number'),
        (["$20", "$30"], "¥50", "is in ¥, but the known rows are in"),
        (["US$20", "US$30"], "AU$25", "is in AU"),
        (["1", "2"], "-inf", "infinite"),
    ],
)
def test_new_cells_that_would_be_misread_are_refused(known, cell, message):
    with pytest.raises(InputError, match=message):
        new_value(known, cell)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["50000", "95OOO", "3"], 'row 2, column "x": "95OOO" is not a number, though 2 other'),
        (["1", "2", "3"] * 30 + ["4x"], "--kind x=category"),
        ([*map(str, range(20)), *["none"] * 30], '"none" is not a number'),
        (["1", "2", "10²"], "not a number"),
        (["1", "inf", "3"], "infinite"),
        ([1.0, np.inf], "infinite"),
        (["$1", "€2"], "is in €, but cells before it are in \\$"),
        (["10%", "20%", "15"], "percent sign"),
    ],
)
def test_slips_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        known_of(cells)


@pytest.mark.parametrize(
    ("cells", "value", "shown"),
    [
        (["1", "60000"], 60000, "60,000"),
        (["$1", "$2"], -1200.5, "-$1,200.50"),
        (["1,5 €", "2 €"], 1200, "1,200 €"),
        (["1%", "2%"], 0.07, "7%"),
        (["1990", "2020"], 2001, "2001"),
        (["1", "2"], nan, "blank"),
    ],
)
def test_values_are_shown_in_the_users_terms(cells, value, shown):
    assert known_of(cells).compared[0].show(value) == shown


def test_beside_bare_hundreds_a_point_before_three_digits_marks_thousands():
    with collect_notices() as notices:
        assert list(values_of(["1.886", "824", "12.778", "95"])) == [1886, 824, 12778, 95]
    assert "is read as a thousands mark" in " ".join(map(str, notices))
    assert list(values_of(["1.886", "999", "2.778"])) == [1.886, 999, 2.778]
    assert list(values_of(["1.886", "824", "2.5"])) == [1.886, 824, 2.5]

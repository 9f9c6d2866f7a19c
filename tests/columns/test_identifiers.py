import numpy as np
import polars as pl
import pytest
from reading import known_rows

from nearkin.data.groups import arrange

RANDOM = np.random.default_rng(0)
PEOPLE = RANDOM.integers(10**6, 10**7, 150).tolist()


def known_with(header, cells):
    return known_rows({header: cells, "other": np.arange(len(cells)) / 7, "y": "a"})


def groups_with(header, cells):
    known = known_with(header, cells)
    return len(set(arrange(known.rows, known.target.values)[0].groups))


@pytest.mark.parametrize("written", [int, "M{}".format])
@pytest.mark.parametrize(
    ("header", "groups"),
    [("MGR_ID", 600), ("name", 600), ("shop_no", 600), ("customer_id", 150), ("Case No", 150)],
)
def test_what_repeats_is_compared_and_only_people_or_cases_share_a_fold(header, groups, written):
    cells = [*map(written, range(150))] * 4
    assert not known_with(header, cells).columns[0].is_left_out
    assert groups_with(header, cells) == groups


def test_rows_with_no_customer_are_not_one_customer():
    assert groups_with("Customer", [f"C{n}" for n in range(30)] * 4 + [""] * 50) == 80


@pytest.mark.parametrize("header", ["ID", "Unnamed: 0.1", "Unnamed: 0.1.1", "level_0", "order_no"])
def test_an_identifier_may_have_a_few_repeats(header):
    assert known_with(header, [*range(30), 3, 4]).rows.schema.label == header


@pytest.mark.parametrize("header", ["street_number", "House No", "week_num"])
def test_the_number_of_a_place_or_a_time_names_no_row(header):
    assert known_with(header, range(30)).columns[0].kind == "number"


@pytest.mark.parametrize("dtype", [pl.String, pl.Int64])
def test_whole_numbers_too_long_for_a_float_stay_apart(dtype):
    cells = pl.Series([10**17 + 1, 10**17 + 2] * 3).cast(dtype)
    assert known_with("depot", cells).values[:, 0].tolist() == [0, 1] * 3
    assert known_with("debt", pl.Series([10**17, 10**18]).cast(dtype)).columns[0].kind == "number"


@pytest.mark.parametrize(
    ("header", "written", "copies"),
    [
        *[
            (header, written, copies)
            for copies in (1, 2, 12)
            for header, written in [
                ("Phone", "{}"),
                ("Home phone 2", "020 {}"),
                ("SSN", "12{}"),
                ("Card on file", "411111111{}"),
                ("Bank account", "9{}"),
                ("Passport", "X{}"),
                ("Billing address", "Am Markt {}"),
                ("Reach at", "+44 20 {}"),
                ("Reach at", "p{}@example.org"),
                ("Paid into", "DE8937040044053{}"),
            ]
        ],
        ("Reach at", "4152{:.6}", 1),
        ("Paid with", "411111111{}", 1),
    ],
)
def test_personal_details_are_not_kept_however_they_repeat(header, written, copies):
    cells = [written.format(str(person)) for person in PEOPLE] * copies
    for typed in [cells, *([list(map(int, cells))] if cells[0].isdigit() else [])]:
        schema = known_with(header, typed).rows.schema
        assert schema.order == ("other",)
        assert schema.label is None


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Phone minutes", RANDOM.integers(0, 900, 150)),
        ("Card spend", PEOPLE),
        ("Bank balance", RANDOM.integers(10**6, 10**9, 150)),
        ("Paid by card", PEOPLE),
        ("Market value", RANDOM.integers(2 * 10**9, 10**10, 150)),
        ("Street type", ["Road", "Lane", "Close"] * 9),
        ("Phone", [f"Model {n}" for n in range(40)] * 5),
        ("Address", ["urban", "rural"] * 9),
        ("Mobile", [0, 1] * 9),
    ],
)
def test_amounts_and_categories_under_such_headers_are_compared(header, cells):
    assert not known_with(header, cells).columns[0].is_left_out

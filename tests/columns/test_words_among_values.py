import pickle
import shlex
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from reading import encode, known_rows, reading

import nearkin
from nearkin import InputError
from nearkin.core.notices import collect_notices
from nearkin.core.options import checked
from nearkin.core.settings import Settings
from nearkin.data.target_column import read_known
from nearkin.tables import read_table

NUMBERS = [str(7 * number) for number in range(100)]
DATES = [str(date(2024, 1, 1) + timedelta(days)) for days in range(100)]
WORDS = [f"see slip {number}" for number in range(60)]


def known_of(cells, **options):
    with collect_notices() as notes:
        known = known_rows({"x": cells, "z": range(len(cells)), "y": "class"}, **options)
    return known, {note.code: str(note) for note in notes}


@pytest.mark.parametrize("values", [NUMBERS, DATES, [f"{n} kg" for n in NUMBERS]])
def test_words_among_a_hundred_values_are_gaps_in_known_and_new_rows(values):
    known, notes = known_of([*values, *WORDS])
    assert np.isnan(known.values[:, 0]).tolist() == [False] * 100 + [True] * 60
    assert "60 cells" in notes["words"]
    assert '"see slip 0"' in notes["words"]
    assert np.isnan(encode(known.compared[:1], {"x": "ask"})[0, 0])
    with pytest.raises(InputError, match="see slip 0"):
        encode(known.compared[:1], {"x": WORDS})
    with pytest.raises(InputError, match="see slip 0"):
        known_of([*values[1:], *WORDS])


def test_a_word_in_new_rows_is_a_slip_unless_their_own_list_is_long():
    columns = known_of(NUMBERS)[0].compared[:1]
    with pytest.raises(InputError, match="95OOO"):
        encode(columns, {"x": ["1", "95OOO"]})
    assert np.isnan(encode(columns, {"x": [*NUMBERS, "95OOO"]})[-1, 0])


def test_rows_with_a_word_for_a_target_are_neither_learned_from_nor_predicted():
    table = pl.DataFrame({"x": range(104), "y": [*NUMBERS, "Ask", "?", "NA", "#DIV/0!"]})
    model = nearkin.fit(table, k=1, scale="minmax")
    assert len(model.core.rows) == 100
    assert model.predict()["x"].to_list() == [101, 102, 103]


def test_a_rare_class_among_numbered_classes_is_a_class():
    known = known_rows({"x": range(203), "y": ["1", "2"] * 100 + ["other"] * 3})
    assert known.target.classes == ("1", "2", "other")


def test_a_failed_formula_is_a_gap_in_every_kind_of_column():
    known = known_rows(
        {"a": ["1", "2", "#DIV/0!", "3"], "b": ["p", "q", "#REF!", ""], "y": [*"ppq", "#N/A"]}
    )
    assert [column.gaps for column in known.compared] == [1, 1]
    assert known.target.classes == ("p", "q")


@pytest.mark.parametrize(
    "cells",
    [
        ["01", "02", "01"],
        ["2", "4", "more"] * 50,
        ["1", "2", "3", "4", *"abcdefghi"] * 2,
        ["1", "", "1"],
        [str(10**17 + 1), str(10**17 + 2)] * 2,
    ],
)
def test_numbers_never_become_a_category_in_silence(cells):
    known, notes = known_of(cells)
    assert known.columns[0].kind == "category"
    assert "--kind x=number" in notes["not numbers"]


def test_one_refusal_lists_every_column_and_its_advice_works():
    table = {
        "list price": ["5", "Free", "7", "9", "12"],
        "plan": ["Paid", "Free", "Paid", "Free", "Paid"],
        "sold": [*DATES[:4], "soon"],
        "y": ["1.5", "2", "ask", "4", "5"],
    }
    with pytest.raises(InputError) as caught:
        known_rows(table)
    message = str(caught.value)
    assert all(f'"{word}" is not' in message for word in ("Free", "soon", "ask"))
    assert "--missing" not in message
    assert str(pickle.loads(pickle.dumps(caught.value))) == message
    pasted = shlex.split(message.splitlines()[-1].partition("pass ")[2])
    known = known_rows(table, kind=dict(pair.split("=") for pair in pasted[1::2]))
    assert [column.gaps for column in known.compared] == [1, 0, 1]
    with pytest.raises(InputError, match=r'(?s)"one".*"two"'):
        encode(known_rows({"a": [1, 2], "b": [1, 2], "y": "c"}).compared, {"a": "one", "b": "two"})


def test_missing_is_advised_only_where_it_harms_no_other_column():
    for corps, is_advised in ("cav", True), ("inf", False):
        with pytest.raises(InputError, match="infinite") as caught:
            known_rows({"x": ["1", "inf"], "corps": ["art", corps], "y": "a"})
        assert ("--missing inf" in str(caught.value)) == is_advised


@pytest.mark.parametrize(
    ("changes", "to_fit", "to_predict"),
    [
        ({}, "buys", "buys"),
        ({"buys": ["no", "?", "yes", "no"]}, "pay", "buys"),
        ({"age": ["?", "2", "3", "4"]}, "pay", "pay"),
        ({"buys": ["no", "?", "yes", "no"], "pay": ["1", "2", "3", ""]}, "pay", "pay"),
        ({"class": [*"abab"]}, "class", "class"),
    ],
)
def test_the_column_with_the_marks_is_the_target_if_nothing_else_tells(changes, to_fit, to_predict):
    cells = {"age": [*"1234"], "buys": ["no", "no", "yes", " ? "], "pay": ["1", "", "3", "4"]}
    table = read_table(cells | changes)
    for asks, name in (False, to_fit), (True, to_predict):
        assert read_known(table, checked(Settings), reading(), asks=asks)[1].name == name


def test_a_remark_under_the_target_is_no_class():
    table = {"a": [1, 2, None, None], "b": [1, 2, None, None], "y": ["p", "q", "q", "rounded"]}
    known = known_rows(table)
    assert (len(known.rows), known.target.classes) == (3, ("p", "q"))

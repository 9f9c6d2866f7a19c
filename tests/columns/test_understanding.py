from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import encode, known_rows, reading

from nearkin import InputError
from nearkin.core.notices import collect_notices
from nearkin.data.target_column import read_truths
from nearkin.tables import read_table

TEN = list(range(1, 11))
WORDS = [f"w{number}" for number in TEN]


def column_of(header, cells, **options):
    return known_rows({header: cells, "other": range(len(cells)), "y": "a"}, **options).columns[0]


@pytest.mark.parametrize(
    ("header", "cells", "kind"),
    [
        ("x", TEN, "number"),
        ("Year", [2000 + number for number in TEN], "number"),
        ("paid", TEN, "number"),
        ("number of rooms", TEN, "number"),
        ("price index", TEN, "number"),
        ("id", [1.5, 2.5], "number"),
        ("id", [1, 1, 2], "number"),
        ("No", TEN, "identifier"),
        ("CUSTOMERNUMBER", TEN, "identifier"),
        ("x", ["Red", "red", "RED", " red", "Blue", "blue", "BLUE", "blue "], "category"),
        ("x", ["a@b.org", "c@d.org", "a@b.org"], "identifier"),
        ("x", ["Asked us to call back after the summer", "Has moved to a smaller house"], "text"),
        ("x", ["Dec-23", "Jan-24", "Feb-24"], "date"),
        ("customer_number", TEN, "identifier"),
        ("PassengerId", list(map(str, TEN)), "identifier"),
        ("Unnamed: 0", TEN, "identifier"),
        ("id", [10**17 + number for number in TEN], "identifier"),
        ("id", ["1", "2", "3", "4b"], "identifier"),
        ("x", WORDS[:8], "identifier"),
        ("x", WORDS[:7], "category"),
        ("x", [*WORDS, "w1"], "category"),
        ("Name", ["Ann", "Bo", "Cy"], "identifier"),
        ("product name", ["tea", "jam"] * 5, "category"),
        ("x", [f"{word}@example.com" for word in [*WORDS, "w1"]], "identifier"),
        ("x", [f"rang on Monday about the {word} offer" for word in [*WORDS, "w1"]], "text"),
        ("x", [f"C{number:05}" for number in range(3000)], "identifier"),
        ("x", ["02134", "10001", "02134"], "category"),
        ("x", ["0", "1", "2", "3+"] * 2, "category"),
        ("x", ["2", "4", "more"] * 3, "category"),
        ("x", [*map(str, TEN), "90+"], "number"),
        ("x", [*map(str, TEN), *WORDS[:6]] * 2, "category"),
        ("x", ["1.2.10", "1.3.11", "1.2.10"], "category"),
        ("x", ["May", "June", "May"], "category"),
        ("x", ["x", None, "x"], "category"),
        ("x", ["1", "NA", ""], "category"),
        ("^a.*$", ["1,5", "b", "b"], "category"),
        ("x", [True, False], "category"),
        ("x", ["7", "7.0"], "constant"),
        ("x", ["a", "A"], "constant"),
        ("x", [None, " "], "empty"),
        ("x", [[1], [2]], "category"),
    ],
)
def test_kinds(header, cells, kind):
    assert column_of(header, cells).kind == kind


def test_options_override_what_is_detected():
    assert column_of("No", TEN, kind={"no": "number"}).kind == "number"
    assert column_of("x", ["007", "08"], kind={"x": "number"}).encoder.high == 8
    assert column_of("x", TEN, weight={"x": 0}).kind == "ignored"
    assert column_of("x", [7, 7], scale="none", metric="cosine").kind == "number"
    frame = pd.DataFrame({"x": pd.Categorical([1, 2, 3]), "y": "a"})
    assert known_rows(frame).compared[0].encoder.levels == ("1", "2", "3")


def test_the_best_identifier_labels_the_rows():
    table = {"Unnamed: 0": TEN, "Name": WORDS, "x": TEN, "y": "a"}
    with collect_notices() as notes:
        assert known_rows(table).rows.labels.to_list() == WORDS
    assert any('Not comparing "Name"' in str(note) for note in notes)
    assert known_rows(table | {"z": TEN}, id="X", target="y").rows.schema.label == "x"


def test_spellings_of_a_category_are_one_and_text_is_kept():
    cells = ["Café", "cafe\u0301 ", "Café", "None", "NA", "007", "7", "", None]
    with collect_notices() as notes:
        column = column_of("x", cells * 2)
    assert column.encoder.levels == ("", "007", "7", "Café", "NA", "None")
    assert any("--kind x=code" in str(note) for note in notes)
    assert len(column_of("x", cells, kind={"x": "code"}).encoder.levels) == 7
    with collect_notices() as notes:
        new = encode([column], read_table({"x": ["CAFÉ", "teal", " "]}))
    assert new[:, 0].tolist() == [3, -1, 0]
    assert '"teal"' in str(notes[0])


def test_yes_and_no_in_any_spelling():
    column = column_of("x", ["Yes", "Y", "TRUE", "1", "Yes", "no", "0", "no"])
    assert column.encoder.levels == ("no", "Yes")
    for cells in [True, False], ["t", "N"], [1.0, 0.0]:
        assert encode([column], read_table({"x": cells}))[:, 0].tolist() == [1, 0]
    assert column_of("x", ["N", "F", "N"]).encoder.levels == ("F", "N")


pools = [["1", "2,5", "1.200", "?"], ["a", "A", "b ", ""], ["1", "2", "3+", "x"], ["1", "no", "Y"]]


@given(pool=st.sampled_from([*pools, WORDS]), seed=st.integers(0, 999), rows=st.integers(2, 600))
def test_the_order_of_rows_does_not_matter(pool, seed, rows):
    random = np.random.default_rng(seed)
    cells = random.choice(pool, rows, p=random.dirichlet([0.3] * len(pool)))
    order = np.argsort(cells)

    def outcome(cells):
        try:
            known = known_rows({"x": cells, "z": range(rows), "y": "a"})
        except InputError:
            # Only a word among numbers, or two decimal marks, may be refused.
            words, numbers = {"x", "no", "Y"} & set(cells), {"1", "2", "3+"} & set(cells)
            assert (words and numbers) or {"2,5", "1.200"} <= set(cells)
            return None, np.zeros(rows)
        return known.columns[0], known.values[:, 0] if len(known.compared) > 1 else np.zeros(rows)

    (column, values), (again, reordered) = outcome(cells), outcome(cells[order])
    assert column == again
    np.testing.assert_array_equal(values[order], reordered)


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["1", "2", "1", "?"], ("1", "2")),
        (["0", "1.0", "1", "NA", "0"], ("0", "1")),
        (["None", "NA", "b", ""], ("b", "NA", "None")),
        (["007", "7", "12"], ("007", "12", "7")),
        (["10", "20", "30"], ()),
        (["10", "20", "30", "40", "10"], ()),
        (["1.5", "1.5", "2.5", "NA"], ()),
        ([*range(11)] * 3, ()),
    ],
)
def test_the_task(cells, classes):
    known = known_rows({"x": range(len(cells)), "y": cells})
    assert known.target.classes == classes
    unknown = [cell in ("?", "") or (cell == "NA" and "b" not in cells) for cell in cells]
    answered, truths = read_truths(known.target, read_table({"y": cells}), reading(), None)
    assert answered.tolist() == np.flatnonzero(~np.array(unknown)).tolist()
    assert answered.tolist() == (known.rows.row_numbers - 1).tolist()
    assert truths.values.tolist() == known.target.values.tolist()


@pytest.mark.parametrize("classes", [[2, 10, 2], [True, False, True], [1.0, 0.0, 1.0]])
def test_classes_keep_the_frames_type(classes):
    frame = pl.DataFrame({"x": [1, 2, 3, 4], "y": [*classes, None]})
    known = known_rows(frame)
    assert known.target.typed.gather(known.target.values).equals(
        frame["y"].head(3), check_dtypes=True
    )


def test_the_target_is_what_the_new_rows_lack():
    table = {"id": [1, 2], "a": [1, 2], "b": ["p", "q"], "c": [5, 6]}
    assert known_rows(table).target.name == "c"
    assert known_rows(table, {"A": 1, "c": 2}).target.name == "b"
    assert known_rows(table, {"a": 1, "b": ["?", ""], "c": 2}).target.name == "b"
    assert known_rows(table, {"a": 1}, ignore="c").target.name == "b"
    with pytest.raises(InputError, match=r'"b", "c"\. Pass --target'):
        known_rows(table, {"a": [1, 2]})
    assert known_rows(table, {"a": 1}).target.name == "c"  # a typed row may leave out any column


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"x": [], "y": []}, {}, "no rows"),
        ({"x": [1, 2], "y": ["?", None]}, {}, "no known rows"),
        ({"x": [1, 1], "y": ["a", "b"]}, {}, "no usable column"),
        ({"y": ["a", "b"]}, {}, "no usable column.*--delimiter"),
        ({"x": [1, 2, 3], "y": ["5", "9", "Peter"]}, {}, "--unknown Peter"),
        ({"x": [1, 2], "y": ["a", "b"]}, {"task": "number"}, '"a" is not a number'),
        ({"x": [1, 2], "y": ["a", "b"]}, {"target": "y", "ignore": "Y"}, "column to predict"),
        ({"x": [1, 2], "y": ["a", "b"]}, {"weight": {"z": 2}}, 'no column "z"'),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(InputError, match=message):
        known_rows(table, **options)


def test_two_slips_among_two_numbers_are_refused():
    with pytest.raises(InputError, match='"95OOO" is not a number'):
        column_of("x", ["50000", "95OOO", "34000", "4O000"])


def test_a_typed_number_among_text_keeps_its_decimal_point():
    known = known_rows({"a": [1.125, "n/a", 2.375], "b": ["1,5", "2,5", "3"], "y": "x"})
    assert known.columns[0].encoder.ends == (1.125, 2.375)


def test_a_typed_date_may_stand_for_a_gap():
    table = read_table({"day": [date(1900, 1, 1), date(1970, 1, 2), date(1970, 1, 3)], "y": "x"})
    known = known_rows(table, missing=["1900-01-01"])
    np.testing.assert_array_equal(known.values[:, 0], [np.nan, 1, 2])

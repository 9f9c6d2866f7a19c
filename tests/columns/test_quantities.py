from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import encode, known_rows

import nearkin
from nearkin import InputError
from nearkin.core.notices import collect_notices


def known_of(cells, **options):
    return known_rows({"x": cells, "z": range(len(cells)), "y": "class"}, **options)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["23.4 kmpl", "20 kmpl"], [23.4, 20]),
        (["1.37kg", "2kg", "900g"], [1.37, 2, 0.9]),
        (["€0", "€400K", "€4.1M", "€1.2B"], [0, 4e5, 4.1e6, 1.2e9]),
        (["950", "400", "30", "1.2K"], [950, 400, 30, 1200]),
        (["₹45 Lakh", "₹1.2 Cr"], [4.5e6, 1.2e7]),
        (["1.2M views", "950 views"], [1.2e6, 950]),
        (["4.1/5", "3/5"], [4.1, 3]),
        (["2h 50m", "1h", "45m"], [170, 60, 45]),
        (["2 km", "300 m", "450 m"], [2000, 300, 450]),
        (["26:00:00", "3:10:00", "-6:00:00", "0:01:30.5"], [93_600, 11_400, -21_600, 90.5]),
        (["45:30", "7:02"], [2730, 422]),
        (["5 ft 10 in", "6 ft"], [70, 72]),
        (["45,000 kms", "-40 kms"], [45_000, -40]),
        (["512GB", "256GB", "1TB"], [512, 256, 1000]),
    ],
)
@pytest.mark.parametrize("copies", [1, 600])
def test_quantities_are_read_and_shown_again_as_written(cells, values, copies):
    known = known_of([*cells, "n/a"] * copies)
    np.testing.assert_array_equal(known.values[:, 0], [*values, np.nan] * copies)
    assert [known.columns[0].show(value) for value in values] == cells


@given(st.lists(st.integers(0, 10**6), min_size=2, max_size=6, unique=True))
def test_a_duration_is_the_same_typed_or_written(seconds):
    lengths = [timedelta(seconds=count) for count in [*seconds, 10**6 + 1]]
    in_parts = [f"{n // 3600}h {n // 60 % 60}m {n % 60}s" for n in [*seconds, 10**6 + 1]]
    forms = lengths, list(map(str, lengths)), in_parts
    for cells in forms:
        known = known_of(cells)
        assert known.values[:-1, 0].tolist() == seconds
        for new in forms:
            assert encode(known.compared[:1], {"x": new})[:-1, 0].tolist() == seconds


@pytest.mark.parametrize(
    "cells",
    [
        ["12B", "14B", "3B"],
        ["12A", "3K", "4M", "7B", "9C", "5L"],
        ["12AB", "14AB", "3CD"],
        ["1st", "2nd", "3rd", "4th", "5th"],
        ["4x4", "4x2"],
        ["3G", "4G"],
        ["2WD", "4WD", "FWD"],
        ["1 Low", "2 High"],
        ["1/2", "1/4", "3/4"],
        ["120/80", "130/80"],
        ["5 Jan", "7 Jan"],
        ["1-2 years", "3-5 years"],
        ["12 Main Street", "14 Main Street"],
    ],
)
def test_codes_and_labels_stay_categories(cells):
    assert known_of(cells).columns[0].kind == "category"


@pytest.mark.parametrize(
    ("known", "cell", "value"),
    [
        (["800 CC", "2000 CC"], "1200", 1200),
        (["800 CC", "2000 CC"], 1200, 1200),
        (["800 CC", "2000 CC"], "1.2 L", 1200),
        (["1 seat", "2 seats"], "3 Seats", 3),
        (["40K", "90K"], "55", 55_000),
        (["40K", "90K"], "55000", 55_000),
        (["€400K", "€2M"], "€1.9m", 1.9e6),
        (["1,5 kg", "2,25 kg"], "1,250 kg", 1.25),
        (["2h 50m", "1h"], "1:30:00", 90),
    ],
)
def test_new_rows_may_give_the_bare_number_or_another_unit(known, cell, value):
    assert encode(known_of(known).compared[:1], {"x": cell})[0, 0] == value


@pytest.mark.parametrize(
    ("known", "cell"),
    [(["5 kg", "6 kg"], "5 km"), (["$1M", "$2K"], "€1M"), (["1 mW", "2 mW"], "1 MW")],
)
def test_a_new_cell_in_a_unit_that_does_not_convert_is_refused(known, cell):
    with pytest.raises(InputError, match='column "x"'):
        encode(known_of(known).compared[:1], {"x": cell})


def test_units_that_do_not_convert_are_kept_apart(tmp_path):
    table = {"x": ["10 kmpl", "21 kmpl", "30 kmpl", "20 km/kg"], "y": ["a", "b", "c", "gas"]}
    with collect_notices() as notes:
        nearkin.fit(pl.DataFrame(table), k=1, scale="minmax").save(tmp_path / "m.nearkin")
    assert sorted(known_rows(table).rows.shown_column(0)) == sorted(table["x"])
    assert known_rows(table).rows.shown(3) == {"x": "20 km/kg"}
    assert "units" in [note.code for note in notes]
    new = pl.DataFrame({"x": ["20 kmpl", "21 km/kg"]})
    assert nearkin.load(tmp_path / "m.nearkin").predict(new)["prediction"].to_list() == ["b", "gas"]


def test_a_rare_unit_among_plain_numbers_is_not_taken_for_theirs():
    values = known_of([*map(str, range(500, 620)), "9 perches", "34Sq. Meter"]).values[:, 0]
    assert np.isnan(values[-2:]).all()
    assert np.isnan(known_of([*map(str, range(1900, 2020)), "150k"]).values[-1, 0])
    assert known_of([*map(str, range(1900, 2020)), "1.5k"]).values[-1, 0] == 1500


@pytest.mark.parametrize(
    ("cells", "values", "shown"),
    [
        (["3.1/5", "4.5/5", "?"], [3.1, 4.5], "3.1/5"),
        (["1h 5m", "40m", ""], [65, 40], "1h 5m"),
        (["1:30:00", "2:00:00", "NA"], [5400, 7200], "1:30:00"),
        ([timedelta(hours=26), timedelta(0), None], [93_600, 0], "26:00:00"),
    ],
)
def test_a_quantity_as_the_target(cells, values, shown):
    target = known_rows({"x": [1, 2, 3], "y": cells}).target
    assert target.values.tolist() == values
    assert target.show(values[0]) == shown


def test_a_target_is_in_one_unit():
    with pytest.raises(InputError, match='"9 km/kg" is not a number'):
        known_rows({"x": range(4), "y": ["1.5 kmpl", "2 kmpl", "3 kmpl", "9 km/kg"]})


def test_choosing_numbers_reads_their_units():
    known = known_of(["12B", "14B", "none", "nil", "no"], kind={"x": "number"})
    np.testing.assert_array_equal(known.values[:, 0], [12, 14, np.nan, np.nan, np.nan])

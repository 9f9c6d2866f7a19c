"""A score works out all its inputs and members at once. Here each is checked on its own."""

import sys
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nearkin.jit.compiling  # noqa: F401  (once it is loaded, trees use their kernel)
from nearkin.core.numeric import hash_cells
from nearkin.space.grids import CategoryGrid, Grids, NumberGrid, Tables
from nearkin.space.members import Networks, Trees
from nearkin.space.members.networks import fixed_biases, fixed_weights

ROW_COUNTS = st.sampled_from([1, 5, 63, 64, 65, 300])


@given(seed=st.integers(0, 1000), rows=ROW_COUNTS)
def test_tables_are_read_as_numpy_interpolates_them(seed, rows):
    rng = np.random.default_rng(seed)
    knots = [np.unique(rng.normal(size=count).round(2)) for count in rng.integers(1, 128, 3)]
    numbers = rng.choice(np.r_[np.nan, -9, 9, knots[0], rng.normal(size=50)], (3, rows))
    codes, place_of_code = rng.integers(-1, 4, rows), np.array([2, 0, 3, 1, 3])
    grids = [CategoryGrid(place_of_code), *(NumberGrid(own, len(own)) for own in knots)]
    tables = [rng.normal(size=(1, grid.size)) for grid in grids]
    found = Tables(tables).read(Grids(grids).locate(None, np.vstack([codes, numbers])))
    expected = [
        np.where(np.isnan(values), table[0, -1], np.interp(values, own, table[0, :-1]))
        for values, own, table in zip(numbers, knots, tables[1:], strict=True)
    ]
    assert found == pytest.approx(np.vstack([tables[0][0, place_of_code[codes]], *expected]))


@given(seed=st.integers(0, 1000), rows=ROW_COUNTS, depth=st.integers(1, 8))
def test_summed_forests_give_the_sum_of_their_leaves_compiled_or_not(seed, rows, depth):
    rng = np.random.default_rng(seed)
    grids = Grids([CategoryGrid(np.arange(200))] * 3)
    inputs = grids.locate(None, rng.integers(0, 199, (3, rows)).astype(float))
    shared = rng.integers(0, 128, (1, 200), np.uint8)
    forests = [
        Trees(
            (shared, *rng.integers(0, 128, (2, 1, 200), np.uint8)),
            rng.integers(0, 3, (count, depth)),
            rng.integers(0, 128, (count, depth), np.uint8),
            rng.normal(size=(count, 2, 2**depth)),
            np.ones((count, 2**depth)),
        )
        for count in (3, 40)
    ]
    expected = np.zeros((2, rows))
    for forest, weight in zip(forests, (0.25, 2), strict=True):
        for columns, cuts, leaves in zip(
            forest.columns, forest.thresholds, forest.leaves, strict=True
        ):
            leaf = np.zeros(rows, int)
            for column, cut in zip(columns, cuts, strict=True):
                leaf = 2 * leaf + (forest.binnings[column][0, inputs.places[column]] > cut)
            expected += weight * leaves[:, leaf]
    summed = Trees.summed(forests, (0.25, 2))
    compiled = summed.totals(inputs)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys.modules[Trees.__module__], "is_worth_loading", lambda seconds: False)
        assert np.array_equal(summed.totals(inputs), compiled)
    assert compiled == pytest.approx(expected)


@given(seed=st.integers(0, 1000), rows=ROW_COUNTS, lines=st.integers(1, 9))
def test_networks_in_fixed_point_are_near_float_ones_compiled_or_not(seed, rows, lines):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, 9, (3, rows))
    inputs = Grids([CategoryGrid(np.arange(10))] * 3).locate(range(rows), codes.astype(float))
    functions = [rng.normal(size=(count, 10)) for count in (lines, 0, 2)]
    shapes = list(pairwise([lines + 2, 70, 16, 3]))
    weights = [rng.normal(size=(2, *shape)) / np.sqrt(shape[0]) for shape in shapes]
    biases = [rng.normal(size=(2, 1, units)) for _, units in shapes]

    def outputs(units):
        for layer in 0, 1:
            units = np.maximum(units @ weights[layer] + biases[layer], 0)
        return (units @ weights[2] + biases[2]).mean(axis=0).T

    fixed = tuple(map(fixed_weights, weights)), tuple(map(fixed_biases, biases))
    networks = Networks(tuple(functions), *fixed)
    design = np.vstack([table[:, own] for table, own in zip(functions, codes, strict=True)]).T
    totals = networks.totals(inputs)
    assert totals == pytest.approx(outputs(design), abs=0.01)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys.modules[Networks.__module__], "is_worth_loading", lambda seconds: False)
        assert np.array_equal(networks.totals(inputs), totals)
    # The parts add up to the totals, less those of the average row.
    direction = np.array([1, -0.5, 0.25])
    usual = direction @ totals - networks.parts(inputs, direction).sum(axis=0)
    assert usual == pytest.approx(usual[0], abs=1e-12)
    assert usual[0] == pytest.approx(direction @ outputs(0 * design[:1])[:, 0], abs=0.01)


def test_rows_of_small_numbers_have_hashes_of_their_own():
    cells = [*np.arange(-20, 21) / 4, *range(6, 40), 0.1, 1e6, np.nan]
    rows = np.stack(np.meshgrid(cells, cells, cells), axis=-1).reshape(-1, 3)
    assert len(np.unique(hash_cells(rows))) == len(rows)
    assert hash_cells(np.array([[-0.0, -np.nan]])) == hash_cells(np.array([[0.0, np.nan]]))

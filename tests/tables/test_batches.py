"""A file read in batches gives what it gives whole, wherever the batches begin."""

import numpy as np
import polars as pl
import pytest
from reading import encode

from nearkin import InputError
from nearkin.columns.encoder import Column
from nearkin.columns.kinds import CategoryEncoder, DateEncoder, NumberEncoder
from nearkin.core.notices import collect_notices
from nearkin.tables import files, read, read_batches, read_table

COLUMNS = [
    Column("amount", "number", encoder=NumberEncoder(low=1, high=5000)),
    Column("day", "date", encoder=DateEncoder()),
    Column("plan", "category", encoder=CategoryEncoder(("a\nb", "c"))),
    Column("size", "number", encoder=NumberEncoder(low=1, high=5000)),
]


@pytest.fixture(params=[200, 1111, 1 << 20])
def small_blocks(request, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", request.param)
    monkeypatch.setattr(read, "BATCH_ROWS", 40)


def saved(tmp_path, last):
    """Only the last row can settle the decimal mark and the order of day and month."""
    rows = [f'{n % 9 + 1},250;0{n % 9 + 1}/02/2024;"a\nb";1,500;\n\n' for n in range(150)]
    path = tmp_path / "rows.csv"
    path.write_text("Title\namount;day;plan;size;\n" + "".join(rows) + last + "\nSource: us\n")
    return path


def in_batches(path):
    batches = list(read_batches(path, rows=17))
    assert max(map(len, batches)) == 17
    return batches, np.concatenate([encode(COLUMNS, batch) for batch in batches])


@pytest.mark.usefixtures("small_blocks")
def test_the_last_row_settles_the_first_batch(tmp_path):
    path = saved(tmp_path, "2,5;13/02/2024;new;2,000;remark")
    whole = read_table(path)
    with collect_notices() as notes:
        batches, values = in_batches(path)
    assert len(notes) == 3
    assert values[0].tolist() == [1.25, np.datetime64("2024-02-01").astype(int), 0, 1.5]
    assert np.array_equal(values, encode(COLUMNS, whole))
    assert pl.concat(batch.cells for batch in batches).equals(whole.cells)
    assert np.concatenate([batch.row_numbers for batch in batches]).tolist() == [*range(1, 152)]
    assert np.concatenate([batch.lines for batch in batches]).tolist() == [*range(3, 454, 3)]

    whole.cells.write_parquet(path)
    batches, again = in_batches(path)
    assert np.array_equal(values, again)
    assert batches[-1].row_numbers[-1] == 151


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("last", ["2x5;13/02/2024;c;1;", "2,5;13/02/2024;c;1;;;9"])
def test_a_late_fault_names_its_line(last, tmp_path):
    with pytest.raises(InputError, match=r"rows\.csv, line 453"):
        in_batches(saved(tmp_path, last))


def test_a_file_with_no_rows_is_one_empty_batch(tmp_path):
    (tmp_path / "none.csv").write_text("amount,day,plan,size\n")
    [batch] = read_batches(tmp_path / "none.csv")
    assert encode(COLUMNS, batch).shape == (0, 4)

"""A line is judged by whether it fits the columns, wherever it stands and however it is read."""

import random

import openpyxl
import polars as pl
import pytest
from reading import reading

from nearkin import InputError
from nearkin.core.notices import collect_notices
from nearkin.tables import files, read_batches, read_table

HEADER = "region,shop,staff,sales,kind"


def shops(count, seed=0):
    draw = random.Random(seed)
    regions = sorted(draw.choices(["East", "North", "South", "West"], k=count))
    return [
        (
            region,
            f"S{n}",
            draw.randint(1, 30),
            draw.randint(100, 9999),
            draw.choice(["mall", "street"]),
        )
        for n, region in enumerate(regions)
    ]


def line_of(row):
    return ",".join(map(str, row))


@pytest.fixture
def read(tmp_path, monkeypatch):
    """The rows as lines, and the notes. Read in batches, the file must give the same."""
    monkeypatch.setattr(files, "BLOCK_BYTES", 6000)

    def read(lines, *, in_batches=True, **options):
        path = tmp_path / "shops.csv"
        path.write_text(lines if isinstance(lines, str) else "\n".join(lines) + "\n")
        with collect_notices() as notes:
            cells = read_table(path, reading(**options)).cells
        if in_batches:
            with collect_notices() as again:
                batches = [batch.cells for batch in read_batches(path, reading(**options))]
            assert pl.concat(batches).equals(cells)
            assert again == notes
        return list(map(line_of, cells.fill_null("").rows())), " ".join(map(str, notes))

    return read


NO_ROWS = [
    HEADER,
    HEADER.upper(),
    "\ufeff" + HEADER,
    "# next week",
    "#next week,,,,",
    "# counted on Monday, 3 May",
    "# a, b, c, d, e",
    "Source: our own count, 2024",
    "* closed in the winter,,,,",
    "These shops opened in the spring,,,,",
    ",,estimated,,",
    ",,,,figures are rounded",
    ",,at the,bottom,",
    "Area,Name,People,Takings,Sort",
    f"Shops of the south, as counted in May\n\n{HEADER}\n-,-,(people),$,-",
    f"Shops\n{HEADER}\n,,-,-,",
]


@pytest.mark.parametrize("junk", NO_ROWS)
@pytest.mark.parametrize(("count", "at"), [(12, 3), (12, 12), (900, 555)])
def test_what_is_no_row_is_left_out_with_a_note(junk, count, at, read):
    rows = list(map(line_of, shops(count)))
    found, notes = read([HEADER, *rows[:at], junk, *rows[at:]])
    assert found == rows
    assert f"line {at + 2}" in notes or f"lines {at + 2}" in notes


@pytest.mark.parametrize(
    "row",
    [
        "Total,S0,5,700,mall",
        "North,Total,29,9999,",
        "North,Total Fitness,,700,",
        "North,#1 Shop,5,700,mall",
        "North,S0,#N/A,#DIV/0!,mall",
        "North,S0,few,much,mall",
        "North,,,,",
        "Central,,,,",
        ",,5,,",
        ",,,,mall",
        ",,,,?",
        ",,about 5,,",
        "-,-,-,-,-",
        "North,7,5,700,",
    ],
)
@pytest.mark.parametrize(("count", "at"), [(12, 0), (12, 12), (900, 555)])
def test_an_unusual_row_is_kept(row, count, at, read):
    rows = list(map(line_of, shops(count)))
    rows.insert(at, row)
    assert read([HEADER, *rows]) == (rows, "")


def with_totals(rows, subtotal, total, *, above=False, spell=str):
    def summed(form, part):
        staff, sales = (sum(row[at] for row in part) for at in (2, 3))
        mean = round(staff / len(part), 1)
        return [form.format(region=part[0][0], staff=staff, sales=spell(sales), mean=mean)] * bool(
            form
        )

    lines = []
    for region in sorted({row[0] for row in rows}):
        part = [row for row in rows if row[0] == region]
        own = [line_of((*row[:3], spell(row[3]), row[4])) for row in part]
        lines += summed(subtotal, part) + own if above else own + summed(subtotal, part)
    return [HEADER, *(summed(total, rows) + lines if above else lines + summed(total, rows))]


@pytest.mark.parametrize(
    ("subtotal", "total", "above"),
    [
        ("{region} Total,,{staff},{sales},", "Grand Total,,{staff},{sales},", False),
        ("{region},Subtotal,{staff},{sales},all", "", False),
        ("{region},Total,{mean},{sales},", "All,,{mean},{sales},", False),
        ("{region},,{staff},{sales},", ",,{staff},{sales},", False),
        (",,,{sales},", "", False),
        ("", ",,{staff},{sales},", False),
        ("", "Total,,{staff},{sales}", False),
        ("{region},Total,{staff},{sales},", "Total,,{staff},{sales},", True),
    ],
)
@pytest.mark.parametrize("count", [14, 900])
@pytest.mark.parametrize("spell", [str, lambda amount: f'"${amount:,.2f}"'], ids=["plain", "money"])
def test_totals_are_found_by_their_sums(subtotal, total, above, count, spell, read):
    rows = shops(count, seed=3)
    found, notes = read(with_totals(rows, subtotal, total, above=above, spell=spell))
    assert [line.split(",")[1] for line in found] == [row[1] for row in rows]
    assert "total" in notes


@pytest.mark.parametrize("seed", range(8))
def test_small_counts_that_add_up_by_chance_are_rows(seed, read):
    draw = random.Random(seed)
    losses = ["Total", "Partial", "Minor", "", "Average"]
    rows = [f"{draw.choice(losses)},{draw.randint(0, 3)},{draw.choice('ab')}" for _ in range(150)]
    assert read(["loss,claims,y", *rows], in_batches=False) == (rows, "")


@pytest.mark.parametrize("count", [12, 300])
@pytest.mark.parametrize("labels", [["Total", "Average"], ["Min", "Max", "Mean"], ["Median", "SD"]])
def test_a_block_of_statistics_below_the_rows_is_left_out(labels, count, read):
    rows = list(map(line_of, shops(count)))
    ends = [f"{label},,{7 + n}.5,{400 + n}," for n, label in enumerate(labels)]
    found, notes = read([HEADER, *rows, *ends, "", f"{count} rows selected.,,,,"])
    assert found == rows
    assert f"{len(labels)} totals" in notes


@pytest.mark.parametrize("align", [str.ljust, str.rjust])
@pytest.mark.parametrize("columns", [[0, 2, 3], [0, 1, 2, 3, 4]])
def test_a_title_and_a_count_do_not_upset_aligned_columns(align, columns, read):
    rows = [[str(row[at]) for at in columns] for row in [HEADER.split(","), *shops(20)]]
    lines = ["  ".join(align(cell, 6) for cell in row) for row in rows]
    found, _ = read(["Sales by shop and region", "", *lines, "", "20 rows selected."])
    assert found == list(map(line_of, rows[1:]))


def test_a_person_called_max_is_a_row_even_above_a_total(read):
    rows = [f"P{n},{20 + n},{3 * n}" for n in range(12)] + ["Max,50,70"]
    assert read(["name,age,score", *rows, "Total,356,268"])[0] == rows


def test_a_sheet_is_judged_as_a_text_file_is(tmp_path):
    rows = shops(30)
    lines = with_totals(rows, "{region} Total,,{staff},{sales},", "")
    book = openpyxl.Workbook()
    for line in [*lines[:9], "# checked", HEADER, *lines[9:], ",also some notes", ",,,,here!"]:
        book.active.append([int(c) if c.isdigit() else c or None for c in line.split(",")])
    book.save(tmp_path / "shops.xlsx")
    assert read_table(tmp_path / "shops.xlsx").cells.rows() == rows


SLID = ["S0,5,700,mall,", "North,S0,700,mall,", ",North,S0,5,700"]


@pytest.mark.parametrize("slid", SLID)
def test_a_row_that_slid_is_refused_or_in_a_large_table_noted(slid, read, tmp_path):
    few, many = (list(map(line_of, shops(count))) for count in (12, 900))
    with pytest.raises(InputError, match=r"line 14 has cells that belong.*--skip-bad-rows"):
        read([HEADER, *few, slid])
    found, notes = read([HEADER, *many[:700], slid, *many[700:]], in_batches=False)
    assert (found, "line 702: left out 1 row that slid" in notes) == (many, True)
    with pytest.raises(InputError, match="line 702"):  # Rows to predict are read so.
        list(read_batches(tmp_path / "shops.csv"))


def test_one_refusal_lists_every_bad_line_and_its_advice_works(read, tmp_path):
    rows = list(map(line_of, shops(900)))
    bad = {3: "East,S0,5", 250: "East,S0,5,7,000,mall", 500: 'East,"S0,5,700,mall', 880: "East,5"}
    lines = [HEADER, *rows]
    for line, text in bad.items():
        lines.insert(line - 1, text)
    for attempt in (lambda: read(lines), lambda: list(read_batches(tmp_path / "shops.csv"))):
        with pytest.raises(
            InputError, match=r"3 has 3.*250 has 6.*500: a quote.*880 has 2"
        ) as error:
            attempt()
        assert ("skip_bad_rows", True) in error.value.options
    found, notes = read(lines, skip_bad_rows=True)
    assert found == rows
    assert "lines 3, 250, 500, 880: left out 4 bad rows" in notes


@pytest.mark.parametrize("broken", ["Far,East,S99,5,700,mall", "Central,S99,mall", "Central,S99"])
def test_a_broken_row_with_new_values_is_not_taken_for_a_remark(broken, read):
    with pytest.raises(InputError, match="line 14 has"):
        read([HEADER, *map(line_of, shops(12)), broken])


def test_a_refusal_is_bounded_and_does_not_advise_losing_the_table(read):
    with pytest.raises(InputError, match=r"In all 5,000 are bad: 3, 4, .* 4,950 more") as error:
        read([HEADER, "East,S0,5,700,mall", *["East,S0,5"] * 5000])
    assert len(str(error.value)) < 1200
    assert "--skip-bad-rows" not in str(error.value)


def test_a_header_in_another_order_is_never_skipped(read):
    with pytest.raises(InputError, match="line 4 repeats the header in another order"):
        read("a,b,y\n1,2,x\n3,4,z\nb,a,y\n5,6,x\n", skip_bad_rows=True)


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        (
            'a,n\n"5\\", steel",1\n"say \\"hi\\"",2\n"c:\\\\",3\n',
            ['5", steel,1', 'say "hi",2', "c:\\,3"],
        ),
        ('a,n\n"c:\\",1\n"d:\\",2\n', ["c:\\,1", "d:\\,2"]),
        ('zip,n\n="007",1\n="",2\n', ["007,1", ",2"]),
        (
            "home town   n\nNew York    1\nRome        2\nSan Jose    3\n",
            ["New York,1", "Rome,2", "San Jose,3"],
        ),
        ('a n\n"x y" 1\nz 2\n', ["x y,1", "z,2"]),
        ("# a b\n1 2\n3 4\n", ["1,2", "3,4"]),
        ("     a  y\n0  1.5  p\n1  2.5  q\n", ["0,1.5,p", "1,2.5,q"]),
        ("a,y\n1,5,p\n2,7,q\n", ["1,5,p", "2,7,q"]),
        ("colour size y\nred S no\nblue L yes\nred L no\n", ["red,S,no", "blue,L,yes", "red,L,no"]),
        ("full name\nAnn Lee\nBo Kim\n", ["Ann Lee", "Bo Kim"]),
        ("engine size\n800 cc\n900 cc\n", ["800 cc", "900 cc"]),
        ("trip\n1h 20m\n2h 5m\n", ["1h 20m", "2h 5m"]),
        ("gross pay\n50 000\n61 500\n", ["50 000", "61 500"]),
        ("sold at\n2024-03-01 12:00\n2024-03-02 09:30\n", ["2024-03-01 12:00", "2024-03-02 09:30"]),
        ("#,tag,n\n1,#fun,5\n2,#sun,6\n", ["1,#fun,5", "2,#sun,6"]),
        ("tag,n\n#fun,5\n#sun,\n#run,7\n", ["#fun,5", "#sun,", "#run,7"]),
        ("0,1,2\n.5,1.5,2.5\n0,1,2\n.1,.2,.3\n", [".5,1.5,2.5", "0,1,2", ".1,.2,.3"]),
        ("land,2019,2020\nPeru,5,6\nland,2019,2020\nChad,7,8\n", ["Peru,5,6", "Chad,7,8"]),
        (
            "post,y\nsee you at the gate,a\n* win now *,\n",
            ["see you at the gate,a", "* win now *,"],
        ),
        ("n,firm\n1,Shell\n2,BP\n3,Total\n", ["1,Shell", "2,BP", "3,Total"]),
        ("age  pay  y\n 23       a\n 37   50\n  4    6  b\n", ["23,,a", "37,50,", "4,6,b"]),
        ("x,y\nMazda,21,6\nFiat,30,4\n", ["Mazda,21,6", "Fiat,30,4"]),
        (
            "year,x\n2023,2\n2023,3\n2023,4\n2023,1\n2023 Total,10\n",
            ["2023,2", "2023,3", "2023,4", "2023,1"],
        ),
        ("Owners;North region\nage;pay\n1;2\n7;4\n", ["1,2", "7,4"]),
        ("name,x\nAnn,1\nBo,2\n\nNAME,X\nCy,3\n", ["Ann,1", "Bo,2", "Cy,3"]),
        (
            "a,b,c\nx,y,z\nx,y,z\nx,y,z\nFigures are, of course, rounded\n",
            ["x,y,z", "x,y,z", "x,y,z"],
        ),
        ("plot\nBuilt-up  Area\nCarpet  Area\n", ["Built-up  Area", "Carpet  Area"]),
        ("# of rooms,y\n1,a\n2,b\n", ["1,a", "2,b"]),
        (
            "name,a,b\nAnn,absent,absent\nBo,1,2\nCy,3,4\nDi,5,6\n",
            ["Ann,absent,absent", "Bo,1,2", "Cy,3,4", "Di,5,6"],
        ),
    ],
)
def test_forms_and_their_lookalikes(content, rows, read):
    assert read(content)[0] == rows


def test_arff_declares_categories_and_may_be_sparse(tmp_path):
    path = tmp_path / "trees.arff"
    head = "@relation t\n@attribute 'leaf size' real\n@attribute zone {3,1}\n@attribute y string\n"
    path.write_text(
        head + "@data\n2,1,'it\\'s, \"so\" 5%'\n{2 'a b'}\n?,?,\"a very long remark, at that\"\n"
    )
    table = read_table(path)
    assert table.cells.to_dict(as_series=False) == {
        "leaf size": ["2", "0", None],
        "zone": ["1", "3", None],
        "y": ['it\'s, "so" 5%', "a b", "a very long remark, at that"],
    }
    assert (table.categorical, table.lines.tolist()) == ({"zone"}, [6, 7, 8])
    path.write_text(head)
    with pytest.raises(InputError, match="lacks"):
        read_table(path)


def summed(rows, name):
    staff, sales = (sum(row[at] for row in rows) for at in (2, 3))
    return rows[0][0], name, staff, sales, "mall"


@pytest.mark.parametrize(("count", "size"), [(24, 6), (1200, 80)])
@pytest.mark.parametrize("whole", ["none", "first", "last", "counted twice"])
def test_totals_with_no_known_word_and_no_blank_are_told_by_their_sums(read, count, size, whole):
    rows, lines = shops(count), []
    for start in range(0, count, size):
        lines += [*(own := rows[start : start + size]), summed(own, f"Razem {start}")]
    everything = [summed(rows, "Polska")]
    lines = everything * (whole == "first") + lines + everything * (whole == "last")
    lines += [summed(lines, "Total")] * (whole == "counted twice")
    assert read([HEADER, *map(line_of, lines)])[0] == list(map(line_of, rows))


def test_a_total_above_all_rows_is_left_out(read):
    lines = list(map(line_of, rows := shops(12)))
    assert read([HEADER, line_of(summed(rows, "Polska")), *lines])[0] == lines


def test_rows_of_skewed_or_equal_figures_are_never_taken_for_totals(read):
    for seed in range(40):
        draw = random.Random(seed)
        sizes = [int(draw.paretovariate(0.7) * draw.choice([1, 100])) for _ in range(80)]
        sizes = [sizes, sorted(sizes, reverse=True), draw.choices([100, 200, 300], k=80)][seed % 3]
        lines = [f"S{n},{size},mall" for n, size in enumerate(sizes)]
        assert read(["shop,sales,kind", *lines], in_batches=False)[0] == lines


@pytest.mark.parametrize("slid", ["Lumo,GmbH,East,1500", "Lumo,1500,12,"])
def test_a_row_with_one_misfit_has_slid_if_its_figures_are_their_neighbours_size(read, slid):
    header = "shop,region,sales,staff"
    lines = [line_of((shop, region, sales, staff)) for region, shop, staff, sales, _ in shops(150)]
    found = read([header, *lines[:90], slid, *lines[90:]], in_batches=False)[0]
    assert found == lines


def test_a_scale_among_units_is_no_figure(read):
    lines = list(map(line_of, shops(30)))
    assert read([HEADER, ",,hours,1000,", *lines])[0] == lines

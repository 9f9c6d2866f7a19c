"""SQLite, DuckDB and a real PostgreSQL server give what a file of the same rows gives."""

import os
import pickle
import sqlite3
import sys
import traceback
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import duckdb
import psycopg
import pytest
from commands import refusal, run, run_json, saved
from postgresql import server
from reading import reading

import nearkin
from nearkin import InputError
from nearkin.core.addresses import split_passwords
from nearkin.tables import databases, read_batches, read_table

PASSWORD = "hush@hush/hush:9"
ODD_NAME = 'new "rows"; --'
TABLES = """
    CREATE TABLE known (age INTEGER, share NUMERIC(6, 3), owns TEXT);
    INSERT INTO known VALUES
        (23, 1.125, 'no'), (37, 2.250, 'yes'), (48, NULL, 'yes'), (25, 1, 'no');
    CREATE TABLE "new ""rows""; --" (age INTEGER, share NUMERIC(6, 3));
    INSERT INTO "new ""rows""; --" VALUES (24, 1.125), (40, 2.125);
    CREATE VIEW young AS SELECT * FROM known WHERE age < 40;
"""


@pytest.fixture(scope="module")
def address():
    with server("analyst", PASSWORD) as port:
        address = f"postgresql://analyst:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/postgres"
        with psycopg.connect(address) as connection:
            connection.execute(TABLES + "CREATE SEQUENCE counter;")
        yield address


def made(engine, script=TABLES):
    with closing((sqlite3 if engine == "SQLite" else duckdb).connect("crm #1.db")) as connection:
        (connection.executescript if engine == "SQLite" else connection.execute)(script)
    return "crm #1.db"


@pytest.fixture(params=["SQLite", "DuckDB", "PostgreSQL"])
def database(request):
    if request.param == "PostgreSQL":
        return request.getfixturevalue("address")
    return made(request.param)


@pytest.fixture
def expected():
    saved("known.csv", "age,share,owns", "23,1.125,no", "37,2.25,yes", "48,,yes", "25,1,no")
    saved("new.csv", "age,share", "24,1.125", "40,2.125")
    return run_json("predict", "known.csv", "new.csv")


def test_either_source_may_be_a_database(database, expected):
    query, new_query = "SELECT * FROM known WHERE owns LIKE '%';", 'FROM "new ""rows""; --"'
    for job in [
        (database, database, "--table", "KNOWN", "--new-table", ODD_NAME),
        (database, database, "--query", query, "--new-table", ODD_NAME),
        (database, database, "--table", "known", "--new-query", f"SELECT * {new_query}"),
        (database, "new.csv", "--table", "known"),
        (database, "new.csv", "--query", query),
        ("known.csv", database, "--table", ODD_NAME),
    ]:
        assert run_json("predict", *job) == expected


def test_a_choice_with_no_database_is_refused(expected):
    assert "--query says what" in refusal("predict", "known.csv", "new.csv", "--query", "SELECT 1")
    job = ["predict", made("SQLite"), "new.csv", "--table", "known"]
    assert "--new-table says what" in refusal(*job, "--new-table", "known")
    assert "not both" in refusal(*job, "--query", "SELECT 1")
    with pytest.raises(InputError, match="says what"):
        nearkin.fit("known.csv", table="known")


@pytest.mark.parametrize("options", [(), ("--table", "known; DROP TABLE known")])
def test_the_tables_are_listed(database, options):
    said = refusal("inspect", database, *options)
    assert f'"known", "{ODD_NAME}", "young". Name one with --table' in said
    assert len(read_table(database, reading(table="young"))) == 3


@pytest.mark.parametrize("engine", ["SQLite", "DuckDB"])
def test_one_table_needs_no_name_and_its_file_is_never_written_over(engine):
    name = made(engine, "CREATE TABLE t (x INT, y TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'b');")
    assert read_table(name).cells.rows() == [(1, "a"), (2, "b")]
    assert "one of the inputs" in refusal("fit", name, "-o", name)


def test_no_query_can_write(database):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for query in [
        "DELETE FROM known RETURNING *",
        "WITH gone AS (DELETE FROM known RETURNING *) SELECT * FROM gone",
        "SELECT 1; COMMIT; DROP TABLE known",
        "SELECT nextval('counter')",
        "VACUUM INTO 'copy.db'",
        "ATTACH 'other.db' AS other",
        "COPY known TO 'copy.csv'",
    ]:
        assert "read-only" in refusal("inspect", database, "--query", query)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    assert len(read_table(database, reading(table="known"))) == 4


def test_blocks_join_into_the_whole_result(database, monkeypatch):
    options = reading(query="SELECT age, share, owns FROM known ORDER BY age")
    whole = read_table(database, options)
    monkeypatch.setattr(databases, "CELLS_PER_FETCH", 3)
    batches = list(read_batches(database, options))
    assert [batch.row_numbers.tolist() for batch in batches] == [[1], [2], [3], [4]]
    for table in (whole, read_table(database, options)):
        assert table.cells["share"].cast(float).to_list() == [1.125, 1, 2.25, None]
    assert len(read_table(database, reading(query="SELECT * FROM known WHERE age < 0"))) == 0


def test_rows_are_streamed(address):
    endless = "SELECT generate_series(1, 1000000000000) AS n"
    assert next(read_batches(address, reading(query=endless))).cells["n"][0] == 1


def test_the_types_of_a_server(address):
    query = """SELECT gen_random_uuid() AS id, n * interval '1 day' AS wait, now() AS at,
        n > 2 AS old,
        CASE WHEN n = 1 THEN 'NaN' ELSE n / 3.0 END AS part, '{"a": 1}'::jsonb AS extra,
        ARRAY[n] AS list, 'x'::bytea AS raw, current_date + n AS day, n % 2 AS y
        FROM generate_series(1, 9) n"""
    model = nearkin.fit(address, query=query)
    kinds = dict(model.inspect().select("column", "kind").rows())
    assert [kinds[name] for name in ("part", "day", "old")] == ["number", "date", "category"]
    assert model.predict(address, query=query)["prediction"].to_list() == [1, 0] * 4 + [1]


def test_a_lost_connection_leaves_no_output(address, expected, monkeypatch):
    monkeypatch.setattr(databases, "CELLS_PER_FETCH", 300)
    query = """SELECT n AS age, 1.5 AS share,
        CASE WHEN n = 950 THEN pg_terminate_backend(pg_backend_pid()) END AS cut
        FROM generate_series(1, 2000) n"""
    before = sorted(os.listdir())
    for output in [(), ("-o", "out.csv")]:
        failed = run("predict", "known.csv", address, "--query", query, *output, status=1)
        assert "the connection was lost" in failed.stderr
        assert failed.stdout == ""
    assert sorted(os.listdir()) == before


def test_neither_password_nor_query_is_kept(address, expected):
    query = "SELECT * FROM known WHERE owns <> 'confidential' UNION ALL SELECT 30, 1, NULL"
    said = run("predict", address, "--query", query, "--report", "page.html").stderr
    said += run("fit", address, "--query", query, "-o", "saved.nearkin").stderr
    pickled = pickle.dumps(nearkin.fit(address, query=query))
    for kept in (said.encode(), pickled, *(path.read_bytes() for path in Path().iterdir())):
        assert b"hush" not in kept
        assert b"confidential" not in kept


def test_a_password_may_be_unescaped_or_a_parameter(address):
    bare = split_passwords(address)[0]
    for spelt in (bare.replace("@", f":{PASSWORD}@"), f"{bare}?password={PASSWORD}"):
        assert len(read_table(spelt, reading(table="known"))) == 4


def test_no_refusal_shows_the_password(address):
    bare = split_passwords(address)[0]
    for spoilt, cause in [
        (bare.replace("@", ":hush%zz@hush@"), "password authentication failed"),
        (f"{bare}?password=hush&sslmode=disable", "password authentication failed"),
        (f"{address}?colour=red", "colour"),
        (f"{address}_absent", "does not exist"),
        (address.replace("postgresql", "mysql"), "the only addresses"),
    ]:
        with pytest.raises(InputError, match=cause) as caught:
            nearkin.fit(spoilt)
        assert "hush" not in "".join(traceback.format_exception(caught.value))
        assert "hush" not in refusal("inspect", spoilt)


@pytest.mark.parametrize(("module", "extra"), [("duckdb", "duckdb"), ("psycopg", "postgresql")])
def test_a_missing_extra_gives_the_line_to_install_it(module, extra, address, monkeypatch):
    source = made("DuckDB") if module == "duckdb" else address
    monkeypatch.setitem(sys.modules, module, None)
    assert f'pip install ".[{extra}]"' in refusal("inspect", source)


def test_no_misplaced_address_shows_its_password(address, expected):
    for job in [
        ("predict", address, "--table", "known"),  # it has no row to predict
        ("predict", "known.csv", address, "--set", "age=1"),
        ("predict", "known.csv", "new.csv", "-o", address),
        ("inspect", "known.csv", address),
        (address,),
    ]:
        assert "hush" not in refusal(*job)


def test_an_option_with_one_value_is_refused_twice(expected):
    job = ["predict", "known.csv", "new.csv"]
    assert "--target takes one value" in refusal(*job, "--target", "age", "--target=owns")
    assert "--output takes one value" in refusal(*job, "-o", "a.csv", "--output", "b.csv")
    assert "--new-table" in refusal(*job, "--table", "a", "--table", "b")
    assert run_json(*job, "--missing", "x", "--missing", "y", "-q", "-q") == expected


def test_every_verb_takes_a_database(address, expected):
    both = [address, address, "--table", "known", "--new-table", ODD_NAME]
    for verb in ("similar", "unusual", "lookalikes"):
        assert run_json(verb, *both) != []
    run("lookalikes", *both, "--report", "page.html")
    run("evaluate", address, "known.csv", "--table", "known", "--report", "scores.html")
    assert "share" in run("fill", address, "--table", "known").stdout
    for page in Path().glob("*.html"):
        assert "hush" not in page.read_text("utf-8")


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_a_block_of_nothing_but_gaps(ending, monkeypatch):
    monkeypatch.setattr(databases, "CELLS_PER_FETCH", 5)
    name = made(
        "DuckDB",
        """CREATE TABLE t (n DECIMAL(5, 2), day DATE, town TEXT, unused INT, y TEXT);
        INSERT INTO t VALUES (NULL, NULL, NULL, NULL, 'a'), (1.5, '2024-01-01', 'p', NULL, 'b'),
            (2, '2024-02-01', 'q', NULL, 'c'), (9, '2024-03-01', 'p', NULL, 'd');""",
    )
    run("predict", name, name, "--target", "y", "-o", f"out.{ending}")
    cells = read_table(f"out.{ending}").cells
    assert cells["prediction"].to_list()[1:] == ["b", "c", "d"]
    assert cells["n"].cast(float).to_list() == [None, 1.5, 2, 9]

"""The page as its readers meet it, in the system's Chromium."""

import os
import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from commands import flowed
from playwright.sync_api import expect, sync_playwright
from report.awkward import IMAGE, SCRIPT, TEMPLATE, awkward_customers
from samples import customers, prospects, spenders

import nearkin

ROWS = "#rows > tbody:visible"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("These tests need `chromium` on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a page, and fails the test if it asks for anything, complains or shows a dialog."""
    pages, trouble = [], []

    def open_page(html, **context):
        path = Path(f"{len(pages)}.html").resolve()
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(offline=True, **context)
        page.on("request", lambda asked: asked.url == path.as_uri() or trouble.append(asked.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.goto(path.as_uri())
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []


@pytest.fixture(scope="module")
def model():
    return nearkin.fit(customers(300), "bought", scale="minmax", k=15)


@pytest.fixture(scope="module")
def calls(model):
    """A page and the table that it should show."""
    rows, options = prospects(200), {"positive": "Yes", "top": 80}
    return model.report(rows, **options).html, model.predict(rows, **options)


def names(page):
    return page.locator(f"{ROWS} .name button").all_inner_texts()


def test_the_list_starts_with_the_best_and_unfolds(visit, calls):
    html, table = calls
    page = visit(html)
    assert names(page) == table["customer"][:25].to_list()
    page.get_by_role("button", name="Show all 80 rows").click()
    assert names(page) == table["customer"].to_list()
    assert (
        list(map(flowed, page.locator(".row .why").all_inner_texts())) == table["reason"].to_list()
    )


def test_headings_sort_numbers_as_numbers_and_text_as_text(visit, calls):
    html, table = calls
    page = visit(html)
    assert table["income"].max() >= 100_000 > table["income"].min()
    for heading, descending in (("income", True), ("income", False), ("customer", False)):
        page.get_by_role("button", name=heading, exact=True).click()
        ordered = table.sort([heading, "rank"], descending=[descending, False])
        assert names(page) == ordered["customer"][:25].to_list()
        assert page.locator("[aria-sort]").all_inner_texts() == [heading]


def test_search_finds_the_rows_own_values_and_not_its_neighbours(visit, calls):
    html, table = calls
    page, last = visit(html), table.row(-1, named=True)
    page.get_by_label("Search").fill(last["customer"].lower())
    assert names(page) == [last["customer"]]
    page.get_by_label("Search").fill(f"{last['income']:.0f} {last['region']}")
    assert last["customer"] in names(page)
    page.get_by_label("Search").fill(last["similar_rows"].split(", ")[0])
    expect(page.get_by_role("status")).to_have_text("Found 0 of 80 rows")
    page.get_by_label("Search").fill("")
    assert len(names(page)) == 25


def test_a_row_opens_to_its_neighbours_by_keyboard(visit, calls):
    html, table = calls
    page, best = visit(html), table.row(0, named=True)
    expect(page.locator(".beside:visible")).to_have_count(0)
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.locator(":focus").inner_text() == best["customer"]:
            break
    page.keyboard.press("Enter")
    expect(page.locator(":focus")).to_have_attribute("aria-expanded", "true")
    shown = [name.strip() for name in page.locator(".beside:visible [scope=col]").all_inner_texts()]
    assert shown[:4] == [best["customer"], *best["similar_rows"].split(", ")]
    page.keyboard.press("Space")
    expect(page.locator(".beside:visible")).to_have_count(0)


def test_print_and_a_browser_without_scripts_show_every_row(visit, calls):
    html, table = calls
    printed = visit(html)
    printed.emulate_media(media="print")
    expect(printed.get_by_label("Search")).to_be_hidden()
    assert names(printed) == names(visit(html, java_script_enabled=False)) == [*table["customer"]]


def test_nothing_runs_off_a_phone(visit, calls):
    long = {"income": "household_income_before_tax_" * 4, "spend": "Total" * 20}
    spending = nearkin.fit(spenders(60).rename(long), scale="minmax")
    evaluation = nearkin.evaluate(customers(60), positive="Yes", scale="minmax")
    numbers = spending.report(prospects(5).rename(long, strict=False))
    for html in (calls[0], numbers.html, evaluation.report().html):
        page = visit(html, viewport={"width": 340, "height": 700})
        for opener in [*page.locator(".row button").all()[:1], *page.locator("summary").all()]:
            opener.dispatch_event("click")
        assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_markup_in_cells_and_headers_stays_text(visit):
    known, new = awkward_customers(60), awkward_customers(30, seed=1)
    model = nearkin.fit(known, id="customer", scale="minmax")
    page = visit(model.report(new, positive="_<b>$y$</b>").html)
    assert page.title() == "30 rows, by their chance of </title>&amp; = _<b>$y$</b>"
    text = page.locator("main").text_content()
    for typed in (SCRIPT + "C1-000000", IMAGE, TEMPLATE, r"\x1b[31mred"):
        assert typed in text
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)

    evaluation = nearkin.evaluate(known, id="customer", positive="_<b>$y$</b>", scale="minmax")
    for cell in (model.explain(new), evaluation):
        page = visit("<meta charset=utf-8>" + cell._repr_html_())
        assert page.locator("script, img, b").count() == 0
        assert "_<b>$y$</b>" in page.locator("body").inner_text()
    assert SCRIPT in visit(evaluation.report().html).locator("#columns").inner_text()


def test_a_report_works_inside_a_notebook(visit, model):
    frame = visit(model.report(prospects(3))._repr_html_()).frame_locator("iframe")
    frame.locator(".row button").first.click()
    expect(frame.locator(".beside:visible")).to_have_count(1)


@pytest.fixture(scope="module")
def contacts(model):
    """A page whose rows have names, a telephone and many other columns, and those rows."""
    number = pl.int_range(40).cast(pl.String)
    rows = prospects(40).select(
        *(pl.lit("none").alias(f"Note {n}") for n in range(45)),
        pl.all(),
        **{
            "First name": "Ann" + number,
            "Last name": pl.lit("Test"),
            "Cars": pl.int_range(40) % 6 * 5,
        },
        Home=pl.Series(["Owner", "Non-owner", "", ">50K"] * 10),
        Ring="07700 9003" + number.str.zfill(2),
    )
    rows = rows.select("Cars", "Home", pl.exclude("Cars", "Home"))
    typed = rows.with_columns(income=pl.Series([f"£{n:,.0f}" for n in rows["income"]]))
    return model.report(typed, positive="Yes").html, rows


def test_a_search_finds_exactly_the_rows_that_it_describes(visit, contacts):
    html, rows = contacts
    page, income, column = visit(html), rows["income"][7], pl.col
    searches = {
        "Cars = 5": column("Cars") == 5,
        "cars=0": column("Cars") == 0,
        "Cars = 2": pl.lit(False),
        "5": (column("Cars") == 5) | (column("First name") == "Ann5"),
        "Home = Owner": column("Home") == "Owner",
        "Cars != 5 and Hom = Owner": pl.lit(False),
        "Home = blank": column("Home") == "",
        "Home = >50K": column("Home") == ">50K",
        "Home != owner and age >= 50": (column("Home") != "Owner") & (column("age") >= 50),
        "test, first_name = Ann1": column("First name") == "Ann1",
        "gold region = east": (column("plan") == "gold") & (column("region") == "east"),
        "07700900305": column("Ring") == "07700 900305",
        "Ring = +44 7700 900305": column("Ring") == "07700 900305",
        "07700 90030": column("Ring") < "07700 90031",
        f"£{income:,.0f}": column("income") == income,
        f"income = {income:.0f}": column("income") == income,
        "income < £40,000": column("income") < 40_000,
        "est": column("region") == "est",
    }
    for search, condition in searches.items():
        page.get_by_label("Search").fill(search)
        assert set(names(page)) == set(rows.filter(condition)["customer"]), search
    page.get_by_label("Search").fill("raised by plan = gold")
    reasons = page.locator(f"{ROWS} .why").all_inner_texts()
    assert reasons
    assert all("plan = gold" in reason.partition("lowered")[0] for reason in reasons)
    page.get_by_label("Search").fill("Car = 5")
    expect(page.get_by_role("status")).to_have_text(
        "Found 0 of 40 rows. No column is called “car”."
    )


def test_a_print_has_the_search_the_names_and_the_telephones(visit, contacts):
    page = visit(contacts[0])
    page.get_by_label("Search").fill("Cars = 25")
    page.emulate_media(media="print")
    printed = flowed(page.locator("#list").inner_text())
    assert "Searched for: Cars = 25" in printed
    assert "Ann5 Test 07700 900305" in printed
    assert re.search("Left out of this page: Note 35, .* and Note 44[.]", printed)


@pytest.fixture(scope="module")
def awkwardly_long():
    question = "How satisfied were you during the last twelve months with the {} at your branch?"
    names = {"income": question.format("fees"), "age": question.format("staff")}
    known = (
        spenders(61)
        .rename(names)
        .with_columns(
            pl.col("region") + "_Duplex_All_Styles_and_Ages", pl.col("plan") + " and so on" * 300
        )
    )
    model = nearkin.fit(known[1:], "spend", kind={"plan": "category"}, scale="minmax", k=30)
    return model.report(known[:1].drop("spend"), show=12).html, names.values()


def test_every_neighbour_fits_a_sheet_of_paper_with_its_names_whole(visit, awkwardly_long):
    html, questions = awkwardly_long
    page = visit(html, viewport={"width": 688, "height": 1000})  # A4, less its margins
    page.emulate_media(media="print")
    heads = page.locator(".beside [scope=col]")
    assert len(set(heads.all_inner_texts())) == 1 + 12
    assert page.evaluate("document.documentElement.scrollWidth") == 688
    assert page.evaluate(
        "[...document.querySelectorAll('.scroll')].every(s => s.scrollWidth <= s.clientWidth + 1)"
    )
    assert set(questions) < set(page.locator(".beside [scope=row]").all_inner_texts())
    assert page.locator("#plot img").evaluate("image => image.naturalWidth") > 500


def test_on_a_phone_the_rows_own_column_stays_in_view(visit, awkwardly_long):
    page = visit(awkwardly_long[0], viewport={"width": 360, "height": 700})
    table = page.locator(".beside").first
    table.evaluate("table => table.parentNode.scrollLeft = 9999")
    own, last = (table.locator("[scope=col]").nth(n).bounding_box() for n in (0, 5))
    assert 0 < own["x"] < own["x"] + own["width"] <= last["x"] < last["x"] + last["width"] <= 360
    assert page.locator(".passage tr").first.bounding_box()["height"] < 250

"""The page as its readers meet it, in the system's Chromium."""

import os
import shutil
from pathlib import Path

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

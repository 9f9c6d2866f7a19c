import base64
import html
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from commands import EXAMPLE, flowed, run
from samples import customers, prospects, spenders

import nearkin
from nearkin.core.notices import Notice
from nearkin.report import preview
from nearkin.tasks import prediction

QUICK = {"scale": "minmax", "k": 9}


def words(page):
    page = re.sub(r"<(style|script)>.*?</\1>", "", page, flags=re.DOTALL)
    return flowed(html.unescape(re.sub(r"<[^>]*>", " ", page)))


def rows_in(page):
    return page.count('<tr class="row">')


def test_the_opening_agrees_with_the_result_table(monkeypatch):
    monkeypatch.setattr(prediction, "BATCH_CELLS", 600)
    model, new = nearkin.fit(customers(300), **QUICK), prospects(450)
    chances = model.predict(new)["probability_Yes"]
    text = words(model.report(new, positive="Yes", top=60).html)
    assert "The 60 rows most likely to have bought = Yes" in text
    assert f"about {chances.top_k(60).sum():.0f} of these 60" in text
    assert f"against {60 * chances.mean():.0f} of as many picked at random" in text
    assert "60 on the list, of 450 rows" in text
    for part in ("contains known rows", "Gains", "Calibration", "Error against k", "an identifier"):
        assert part in text

    sizes = dict(model.predict(new)["prediction"].value_counts().rows())
    unranked = model.report(new).html
    assert f"No for {sizes['No']}, Yes for {sizes['Yes']}" in words(unranked)
    assert rows_in(unranked) == 450


def test_numbers_come_with_their_range_and_intervals():
    model, new = nearkin.fit(spenders(200), **QUICK), prospects(40)
    best = model.predict(new, top=5)
    text = words(model.report(new, top=5).html)
    assert "The 5 rows with the highest predicted spend They were chosen from 40 rows" in text
    low, high = map(float, re.search(r"run from ([\d.]+) to ([\d.]+),", text).groups())
    assert [low, high] == pytest.approx(best["prediction"][[-1, 0]].to_list(), abs=0.06)
    assert "90% interval" in text
    assert "Gains" not in text


def test_the_textbook_page_says_why_it_has_no_test():
    run("predict", EXAMPLE, "--report", "house.html")
    text = words(Path("house.html").read_text("utf-8"))
    assert "Row 11: House ownership status is predicted to be Owner, with 1 of 1 votes." in text
    assert "left out. A test needs 20 known rows" in text


def test_a_k_too_large_for_the_folds_still_gets_a_page():
    page = nearkin.fit(customers(40), k=40, scale="minmax").report(prospects(3)).html
    assert "left out. Too few different known rows" in words(page)


def test_a_model_without_skill_is_flagged_before_the_list():
    noise = customers(200).with_columns(pl.col("bought").shuffle(seed=1))
    text = words(nearkin.fit(noise, **QUICK).report(prospects(20), positive="Yes").html)
    assert 0 < text.find("Take care. No skill") < text.find("The list")


def test_the_command_python_and_a_saved_model_give_one_page():
    customers(120).write_csv("known.csv")
    prospects(30).write_csv("new.csv")
    listing = ("new.csv", "--positive", "Yes", "--report")
    run("predict", "known.csv", *listing, "table.html", "--target", "bought")
    run("fit", "known.csv", "--target", "bought", "-o", "m.nearkin")
    run("predict", "m.nearkin", *listing, "saved.html")
    nearkin.fit("known.csv", "bought").report("new.csv", positive="Yes").save("python.html")
    assert len({path.read_bytes() for path in Path().glob("*.html")}) == 1
    assert "Gains" in Path("saved.html").read_text("utf-8")


def test_the_evaluation_page_has_the_scores_and_the_best_list():
    customers(200).write_csv("known.csv")
    options = ("--positive", "Yes", "--value", 10, "--cost", 4, "--scale", "minmax")
    printed = flowed(run("evaluate", "known.csv", *options, "--report", "test.html").stdout)
    text = words(Path("test.html").read_text("utf-8")).replace("±", "+/-")
    for pattern in ("this model .*? the average", r"The best 20% hold \d+%", "The list .*=SHARE"):
        assert re.search(pattern, printed)[0] in text
    assert "income 25%" in text


def test_advice_on_weighted_rows_counts_whole_rows():
    known = customers(201).with_columns(
        w=pl.when(pl.col("bought") == "Yes").then(1).otherwise(1.37)
    )
    found = nearkin.evaluate(
        known, target="bought", row_weight="w", positive="Yes", value=10, cost=4, **QUICK
    )
    assert found.best_list.rows % 1
    said = f"about {round(found.best_list.rows)} of the {round(known['w'].sum())} rows that these"
    assert said in flowed(str(found))


def test_a_few_of_many_voters_are_called_examples():
    known, row = customers(200), prospects(1)
    many, few = (nearkin.fit(known, scale="minmax", k=k).explain(row) for k in (100, 7))
    assert "Those listed are examples, with 5% of the vote." in flowed(str(many))
    assert "examples" not in str(few)


def test_a_lookalike_opens_to_the_customers_that_the_table_names():
    customers(300).filter(bought="Yes").drop("bought").write_csv("buyers.csv")
    prospects(200).write_csv("new.csv")
    run("lookalikes", "buyers.csv", "new.csv", "--top", 8, "-o", "o.csv", "--report", "o.html")
    opened = Path("o.html").read_text("utf-8").split('class="opened"')[1:]
    for part, names in zip(opened, pl.read_csv("o.csv")["similar_rows"], strict=True):
        assert re.findall(r'scope="col">(C[\d-]+)', part)[1:4] == names.split(", ")
    assert "share of vote" not in "".join(opened)


@pytest.mark.parametrize("verb", ["predict", "evaluate"])
def test_ignored_columns_stay_out_even_in_notes(verb):
    secret = pl.Series("Diagnosis", ["gout", "GOUT", "asthma"] * 20)
    table = customers(60).insert_column(0, secret).write_csv()
    Path("known.csv").write_text(f"{table}* rickets is under review\n")
    command = (verb, "known.csv", "known.csv", "--target", "bought", "--report", "page.html")
    secrets = re.compile("gout|rickets|diagnosis", re.IGNORECASE)
    run(*command)
    assert {"GOUT", "rickets"} < set(secrets.findall(Path("page.html").read_text("utf-8")))
    run(*command, "--ignore", "diagnosis")
    assert secrets.findall(Path("page.html").read_text("utf-8")) == []
    assert "left out 1 remark" in Path("page.html").read_text("utf-8")


def test_a_note_that_names_an_ignored_column_stays_out():
    model = nearkin.fit(customers(30), ignore="region", **QUICK)
    notes = ('Column "Region" has "north".', 'Column "plan" has "silver".')
    notices = [Notice("", note, columns=(note.split('"')[1],)) for note in notes]
    text = words(replace(model, notices=notices).report(prospects(1)).html)
    assert [note in text for note in notes] == [False, True]


def test_a_shifted_column_is_flagged_before_the_list():
    younger = prospects(200).with_columns(pl.col("age") // 2)
    text = words(nearkin.fit(customers(200), **QUICK).report(younger).html)
    assert re.search('Take care. In [^.]* "age" have shifted.*The list', text)


def test_columns_that_play_no_part_show_for_the_new_rows_only():
    known = customers(60).insert_column(1, pl.Series("phone", [f"+44 1 {n}" for n in range(60)]))
    new = prospects(2).with_columns(phone=pl.lit("+44 20 7946 0000"))
    page = nearkin.fit(known, id="customer", **QUICK).report(new).html
    assert "phone: +44 20 7946 0000" in words(page)
    assert "+44 1 " not in page


def test_a_long_list_is_cut_and_says_so():
    page = nearkin.fit(customers(60), **QUICK).report(prospects(3000)).html
    assert rows_in(page) == 1000
    assert "only the first 1,000 of the 3,000 rows" in words(page)


def test_wide_rows_of_long_text_stay_under_five_megabytes():
    random = np.random.default_rng(0)
    cells = ["&" * 300 + letter for letter in "abc"]
    table = pl.DataFrame({'"' * 200 + str(n): random.choice(cells, 460) for n in range(30)})
    known = table[:60].with_columns(answer=pl.Series(["<" * 9000, ">" * 9000] * 30))
    kinds = dict.fromkeys(table.columns, "category")
    page = nearkin.fit(known, kind=kinds, **QUICK).report(table[60:], show=50).html
    assert 3e6 < len(page.encode()) < 5e6
    assert f"only the first {rows_in(page)} of the 400 rows" in words(page)


@pytest.mark.parametrize(
    "targets",
    [
        ["same"] * 30,
        [2.5] * 30,
        [1e15 + 1000 * n for n in range(30)],
        [-1e-9 * n for n in range(30)],
        [f"class {n // 2}" for n in range(30)],
    ],
    ids=["one class", "one number", "huge", "tiny", "many classes"],
)
def test_odd_targets_get_finite_charts(targets):
    known = pl.DataFrame({"x": np.sqrt(range(30)), "y": targets})
    new = pl.DataFrame({"x": [None, 2.0]})
    reports = (
        nearkin.fit(known, **QUICK).report(new),
        nearkin.evaluate(known, known, **QUICK).report(),
    )
    for page in (report.html for report in reports):
        places = [float(place) for place in re.findall(r' c[xy]="([^"]*)"', page)]
        assert 0 < min(places) < max(places) < 360
        assert not re.search(r"\b(nan|inf)\b", words(page))


def test_explanations_draw_themselves():
    cell = nearkin.fit(EXAMPLE).explain()._repr_html_()
    assert "Age 50 40 [0.097656] Annual income in USD 80,000 60,000 [0.04]" in words(cell)
    assert "mathjax_ignore" in cell
    many = nearkin.fit(customers(40), **QUICK).explain(prospects(50))._repr_html_()
    assert many.count("<details") == 20
    assert "30 more rows" in words(many)


def test_the_textbook_page_has_the_plot_and_the_formulas():
    page = nearkin.fit(EXAMPLE).report().html
    assert "(50 - 20) / (52 - 20) = 0.9375" in words(page)
    picture = base64.b64decode(re.search(r'<img src="data:image/svg\+xml;base64,([^"]*)', page)[1])
    assert b"With no scaling: Non-owner" in picture


def test_one_prospect_is_headed_by_the_chance_that_was_asked_for():
    model, new = nearkin.fit(customers(19), k=10), prospects(1)
    answer, *chances = model.predict(new).select("prediction", "^probability_.*$").row(0)
    rival, chance = ("Yes", chances[1]) if answer == "No" else ("No", chances[0])
    assert (
        f"<h1>Chance of bought = {rival}: {chance:.0%}</h1>"
        in model.report(new, positive=rival).html
    )


def test_a_cut_list_counts_only_the_unusual_rows_that_it_shows(monkeypatch):
    monkeypatch.setattr(preview, "MOST_ROWS", 25)
    new = prospects(29).with_columns(prospects(29)["age"].scatter([0, 26, 27], 200))
    model = nearkin.fit(customers(100), **QUICK)
    shown = model.predict(new)["unusual"][:25].sum()
    assert f"Trust the {shown} row" in words(model.report(new).html)


def test_a_profit_comes_with_its_value_and_cost_and_k_with_its_owner():
    options = {"positive": "Yes", "value": 120, "cost": 15, "scale": "minmax"}
    text = words(nearkin.evaluate(customers(80), **options).report().html)
    pattern = (
        r"It earns ([\d,]+): a value of 120 for each of its (\d+) .* of 15 for each of the (\d+)"
    )
    profit, found, listed = (int(one.replace(",", "")) for one in re.search(pattern, text).groups())
    assert profit == 120 * found - 15 * listed
    assert "The model uses" not in text
    model = nearkin.fit(customers(80), scale="minmax")
    assert f"The model uses k = {model.core.vote.k}." in nearkin.evaluate(model).report().html


def test_a_miss_is_in_the_targets_currency():
    known = spenders(40).with_columns(spend="$" + pl.col("spend").abs().cast(pl.String))
    assert re.search(
        r"\$[\d.]+ average miss", words(nearkin.evaluate(known, **QUICK).report().html)
    )

"""An explanation can be checked from what it prints."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from commands import EXAMPLE, flowed, run, run_json
from samples import customers, prospects, spenders

import nearkin
from nearkin.core.merging import merged_notices
from nearkin.core.notices import collect_notices, note
from nearkin.report.layout import told_apart
from nearkin.tasks.nearest_rows import count_majority, nearest_rows

QUESTION = "How satisfied were you during the last twelve months with the {} at your branch?"


@pytest.fixture(scope="module")
def spending():
    return nearkin.fit(spenders(400), "spend")


def numbers(line):
    return [float(text.replace(",", "")) for text in re.findall(r"(?<![\w.-])[-+]?\d[\d,.]*", line)]


def table_after(text, start):
    """The lines of the table whose first line starts so."""
    return re.search(rf"^  {start}.*\n((?:  .*\n?)+)", text, re.MULTILINE)[1].splitlines()


def test_the_printed_comparables_add_up_to_the_prediction(spending, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    rows = prospects(6)
    for explanation, prediction in zip(
        (spending.explain(rows[n]) for n in range(6)),
        spending.predict(rows)["prediction"],
        strict=True,
    ):
        *parts, total = map(numbers, table_after(str(explanation), "known row"))
        assert total == pytest.approx([100, prediction], abs=0.06)
        assert sum(part[-2] for part in parts) == pytest.approx(100, abs=0.4)
        assert sum(part[-1] for part in parts) == pytest.approx(prediction, abs=0.4)
        for *_, adjusted, share, contributes in parts:
            assert adjusted * share / 100 == pytest.approx(
                contributes, abs=0.1 + abs(adjusted) / 1900
            )
        for _, price, adjustment, adjusted, _, _ in parts[:5]:
            assert price + adjustment == pytest.approx(adjusted, abs=0.11)


def test_the_rest_is_the_average_of_the_voters_that_are_not_shown(spending):
    few, every = (spending.explain(prospects(1), show=show)[0] for show in (2, 400))
    held = sum(voter.share * voter.adjusted for voter in every.voters[2:])
    assert few.other_share * few.other_average == pytest.approx(held)


def test_the_printed_shares_add_up_to_the_chance():
    known = customers(300)
    model, new = nearkin.fit(known, "bought"), prospects(1)
    explanation = model.explain(new, positive="Yes")
    *_, others, farther, total = map(flowed, table_after(str(explanation), "known row"))
    [row] = model.explain(new, positive="Yes", show=300)
    held = [(voter.share, voter.target == "Yes") for voter in row.voters[5:]]
    share, for_yes = (100 * sum(s * (yes or every) for s, yes in held) for every in (True, False))
    assert numbers(others) == pytest.approx(
        [len(held), 100 * for_yes / share, share, for_yes], abs=0.051
    )
    assert numbers(farther)[0] == 50
    assert sum(voter.share for voter in row.voters) + row.rest_share == pytest.approx(1)
    chance = 100 * model.predict(new)["probability_Yes"][0]
    assert numbers(total) == pytest.approx([100, chance], abs=0.051)


def test_an_adjustment_is_itemised_as_the_data_were_made(spending):
    """Spending was made as income ÷ 200 − 3 × age + 150 for gold."""
    made, found = [], []
    for row in spending.explain(prospects(30), show=20):
        for voter in row.voters:
            own, theirs = (
                [
                    numbers(cells["income"])[0] / 200,
                    -3 * int(cells["age"]),
                    150 * (cells["plan"] == "gold"),
                ]
                for cells in (row.cells, voter.cells)
            )
            made.append(np.subtract(own, theirs))
            found.append([voter.adjustments.get(name, 0) for name in ("income", "age", "plan")])
            assert voter.adjustments.keys() <= voter.differs_in
    assert np.abs(np.subtract(made, found)).mean() < 0.3 * np.abs(made).mean()


def test_a_wide_table_shows_its_differences_and_names_the_rest_once():
    random = np.random.default_rng(0)
    known = spenders(200).with_columns(
        pl.Series(f"rare{n}", (random.random(200) < 0.03).astype(int)) for n in range(20)
    )
    new = known[:1].drop("spend").with_columns(pl.col("^rare.*$") * 0, pl.col("income") + 100)
    explanation = nearkin.fit(known, "spend").explain(new, show=2)
    text, [row] = str(explanation), explanation
    differing = {n for n, own in row.cells.items() if any(v.cells[n] != own for v in row.voters)}
    assert {name for name in row.cells if f"\n  {name} " in text} == differing
    assert re.search(
        rf"All 3 rows share .* and {len(row.cells) - len(differing) - 8} more", flowed(text)
    )
    assert "[" not in text
    assert "overall score" not in text


def test_all_ten_of_peters_distances_are_listed_with_the_voters_marked():
    table = pl.read_csv(EXAMPLE)[:, :2].to_numpy()
    distances = np.hypot(*((table[:10] - table[10]) / np.ptp(table[:10], axis=0)).T)
    text = run("predict", EXAMPLE, "--explain", "--show", 10, "-k", 3).stdout
    lines = table_after(text, "known row")[:10]
    assert [numbers(line)[0] for line in lines] == list(np.argsort(distances) + 1)
    assert [numbers(line)[1] for line in lines] == pytest.approx(np.sort(distances), abs=1e-5)
    assert ["no vote" in line for line in lines] == [False] * 3 + [True] * 7
    [peter] = run_json("predict", EXAMPLE, "--explain", "--show", 10, "-k", 3)
    assert (len(peter["neighbours"]), len(peter["next_nearest"])) == (3, 7)


def test_the_share_wrong_for_each_k_is_that_of_leaving_one_out():
    random = np.random.default_rng(1)
    x = random.random(20)
    y = x + random.normal(0, 0.3, 20) > 0.5
    found = nearkin.evaluate(pl.DataFrame({"x": x, "y": np.where(y, "a", "b")}), scale="minmax")
    by_k = {one["k"]: one for one in found.to_dict()["error_by_k"]}
    nearest = np.argsort(np.abs(x[:, None] - x), axis=1)[:, 1:]
    for k in range(1, 16, 2):
        wrong = np.mean((y[nearest[:, :k]].mean(axis=1) > 0.5) != y)
        assert by_k[k]["share_wrong"] == pytest.approx(wrong)
        assert by_k[k]["rmse"] ** 2 == pytest.approx(by_k[k]["error"])
        assert f" {k} {wrong:.0%} " in flowed(str(found))


def test_a_tie_is_never_quoted_as_a_count_of_heads():
    known = pl.DataFrame({"x": [0, 2, 2, 2, 9], "y": ["Yes", "No", "No", "No", "Yes"]})
    [reason] = nearkin.fit(known, k=2).predict({"x": 0}, positive="Yes")["reason"]
    assert "The vote is 50% for y = Yes; the nearest 2 rows hold most" in reason


def test_rows_are_listed_and_counted_without_the_one_left_out():
    random = np.random.default_rng(0)
    known = pl.DataFrame({"x": random.integers(0, 9, 30) ** 2, "y": random.choice(["a", "b"], 30)})
    model = nearkin.fit(known, scale="none", k=5).core
    x = model.rows.values[:, 0]
    for vote in model.votes(replace(model.rows, known_as=np.arange(30))):
        found = nearest_rows(model.index.placement, vote.neighbours, 5)
        for place, own in enumerate(vote.neighbours.rows):
            rows = found.known[place]
            assert len({own, *rows}) == 6
            assert list(np.abs(x[rows] - x[own])) == sorted(np.abs(np.delete(x, own) - x[own]))[:5]
            shares = np.repeat(vote.shares[place], vote.neighbours.counts[place])
            assert count_majority(vote)[place] == 1 + np.argmax(np.cumsum(shares) > 0.500001)


@pytest.mark.parametrize("table", [customers, spenders])
def test_a_workbook_has_a_line_for_each_neighbour(table):
    table(150).rename({"age": "share"}).write_csv("known.csv")
    prospects(3).rename({"age": "share"}).write_csv("new.csv")
    command = ("predict", "known.csv", "new.csv", "--explain", "--show", 2)
    run(*command, "-o", "comps.xlsx")
    lines = pl.read_excel("comps.xlsx", sheet_name="Neighbours", infer_schema_length=None)
    for row in run_json(*command):
        own = lines.filter(nearkin_id=row["id"])
        assert own["nearkin_neighbour"][:2].to_list() == [one["id"] for one in row["neighbours"]]
        assert own["nearkin_share"].sum() == pytest.approx(1)
        outcome = (
            row["probabilities"][row["prediction"]] if table is customers else row["prediction"]
        )
        assert own["nearkin_contributes"].sum() == pytest.approx(outcome)
        assert own["share"][0] == table(150)["age"][row["neighbours"][0]["row"] - 1]
        if table is spenders:
            items = own[0].select("^.* adjustment$", "nearkin_remainder").cast(float)
            assert items.sum_horizontal()[0] == pytest.approx(row["neighbours"][0]["adjustment"])


def test_notes_that_differ_only_in_their_column_become_one():
    with collect_notices() as notices, merged_notices():
        for name, value in [*((f"c{n}", "a blank") for n in range(38)), ("odd", '"x"')]:
            note("unseen", f'No row has {value} in column "{name}".', columns=[name])
    blanks, odd = notices
    assert blanks.text.endswith('"c7" and 30 more.')
    assert (len(blanks.columns), odd.columns) == (38, ("odd",))


def test_long_names_and_cells_are_printed_whole():
    names = {"income": QUESTION.format("fees"), "age": QUESTION.format("staff")}
    story = "It began " + "and went on " * 20 + "to the end"
    known = customers(15).rename(names).with_columns(pl.col("plan") + " " + story)
    model = nearkin.fit(known, "bought", kind={"plan": "category"}, k=3)
    text = str(model.explain(known[:1].with_columns(plan=pl.lit("New " + story))))
    assert max(map(len, text.splitlines())) <= 100
    assert "..." not in text
    assert flowed(text).count(story) >= 4
    assert {"fees", "staff"} < set(text.partition("Where they differ")[2].split())


def test_clipped_names_are_told_apart():
    names = [QUESTION.format(topic) for topic in ("fees", "staff", "staff room")] + [
        "a" * 30,
        "a" * 31,
        "b",
    ]
    short = told_apart(names, 24)
    assert len(set(short)) == len(names)
    assert max(map(len, short)) <= 27


def test_money_keeps_the_sign_that_only_the_new_rows_show():
    model = nearkin.fit(customers(15), "bought", k=2)
    new = prospects(1).with_columns(income=pl.lit("£47,500"))
    [row] = model.explain(new)
    assert row.cells["income"] == "£47,500"
    assert all(voter.cells["income"].startswith("£") for voter in row.voters)


def test_a_text_is_explained_by_its_own_words():
    random = np.random.default_rng(0)
    filler = ["please", "the", "my", "account", "today", "card", "was", "thanks", "hello", "order"]
    asks = random.random(200) < 0.4
    texts = [" ".join([*random.choice(filler, 12), "refund" if one else "balance"]) for one in asks]
    known = pl.DataFrame({"Text": texts, "team": np.where(asks, "billing", "other")})
    model = nearkin.fit(known, "team", kind={"Text": "text"})
    new = pl.DataFrame({"Text": ["hello I would like a refund today", "what is my balance"]})
    assert model.predict(new, positive="billing")["reason"][0].startswith('Raised by "refund"')
    explanation = model.explain(new)
    assert explanation[1].causes.startswith('Raised by "balance"')
    for voter in explanation[0].voters:
        assert texts[voter.row - 1] in flowed(str(explanation))

"""What is learned from words and from the cycles of dates, and which text a model keeps."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from reading import known_rows
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

import nearkin
from nearkin.core.notices import collect_notices
from nearkin.data.dataset import Dataset
from nearkin.learn.sparse_linear import TextDesign
from nearkin.tables import read_table

LEXICON = ["".join(w) for w in np.random.default_rng(0).choice(list("bdgklmnpsaeiou"), (400, 6))]


def chatter(count, seed):
    return [" ".join(words) for words in np.random.default_rng(seed).choice(LEXICON, (count, 7))]


def tickets(count=250):
    random = np.random.default_rng(0)
    cross = random.random(count) < 0.4
    cues = np.where(cross, random.choice(["refund", "charged twice"], count), "")
    texts = [f"{a[:20]} {cue} {a[21:]}" for a, cue in zip(chatter(count, 1), cues, strict=True)]
    return pl.DataFrame(
        {
            "Text": texts,
            "Remarks": [f"xyzzy {text}" for text in chatter(count, 2)],
            "Age": random.integers(20, 70, count),
            "Left": np.where(cross, "yes", "no"),
        }
    )


def encoded(model, **cells):
    return Dataset.encode(read_table(pl.DataFrame(cells)), model.core.schema)


@pytest.fixture(scope="module")
def model():
    with collect_notices(silent=True):
        return nearkin.fit(tickets())


def test_only_text_that_helps_is_compared_and_saved(model):
    assert set(model.core.schema.order) == {"Age", "Text"}
    assert any("did not help" in str(one) and "Remarks" in one.columns for one in model.notices)
    model.save("model.nearkin")
    stored = Path("model.nearkin").read_bytes()
    assert b"charged twice" in stored
    assert b"xyzzy" not in stored
    new = tickets().drop("Left", "Remarks")[:20]
    assert nearkin.load("model.nearkin").predict(new).equals(model.predict(new))


def test_text_that_is_left_out_changes_no_answer(model):
    new = tickets().drop("Left")[:20]
    assert nearkin.fit(tickets(), ignore=["Remarks"]).predict(new).equals(model.predict(new))


def test_answers_depend_on_no_order_of_rows_and_no_batch(model):
    new = pl.DataFrame({"Text": ["refunds", "", "🙂🙂", "never seen", *chatter(4, 3)], "Age": 40})
    result = model.predict(new)
    assert result["prediction"].to_list() == ["yes", *["no"] * 7]
    assert pl.concat([model.predict(new[i : i + 1]) for i in range(8)]).equals(result)
    assert nearkin.fit(tickets().reverse()).predict(new).equals(result)


def test_a_cause_quotes_the_words_that_matter(model):
    texts = [f"{LEXICON[0]} Refund {LEXICON[1]} I was charged twice", ""]
    rows = encoded(model, Text=texts, Age=[30, 30])
    first, blank = model.core.space.causes(rows, rows.schema.order.index("Text"), 1)
    assert set(first.removesuffix(" in Text").split(" and ")) == {'"refund"', '"charged twice"'}
    assert blank is None


def test_free_text_stays_out_of_a_space_that_is_not_learned():
    assert nearkin.fit(tickets(), scale="minmax").core.schema.order == ("Age",)


def test_a_table_of_nothing_but_random_words_is_refused():
    with pytest.raises(nearkin.InputError, match="did not help"):
        nearkin.fit(tickets().select("Remarks", "Left"))


def test_text_that_only_repeats_another_column_is_left_out():
    table = tickets().with_columns(Cross=pl.col("Left") == "yes")
    noisy = table.with_columns(Left=pl.col("Cross") + pl.col("Age").shuffle(0) / 50)
    assert "Text" not in nearkin.fit(noisy, "Left").core.schema.order


@pytest.mark.parametrize(
    ("header", "cell", "is_tried"),
    [
        ("Product", "{A} {B}", True),
        ("Name", "{A} {B} {n}00 ml", True),
        ("Customer comment", "{a} {b} came late again", True),
        ("内容", "退款太慢{n}", True),
        ("Name", "{a} {b}", False),
        ("Who", "{A} van {B}", False),
        ("Traveller", "{A}, Mrs. {B} {A} ({B} {A})", False),
        ("Authors", "{A} {B}, {B} {A}, {A} {A}", False),
        ("Where", "{n} {A} Road, {B}", False),
        ("Notes", "ring {a} on 07700 900{n:03} after six", False),
        ("Notes", "write to {a} at {b}@example.com today", False),
        ("Token", "{a}-{b}-{n}", False),
        ("Ticket ID", "{a} {b}", False),
    ],
)
def test_what_tells_who_a_row_is_is_never_tried_as_text(header, cell, is_tried):
    pairs = enumerate(zip(LEXICON[:60], LEXICON[60:], strict=False))
    cells = [cell.format(n=n, a=a, b=b, A=a.title(), B=b.title()) for n, (a, b) in pairs]
    rows = known_rows({header: cells, "x": [1.5, 2.5, 4.0] * 20, "y": ["p", "q"] * 30}).rows
    assert (header in rows.schema.order) == is_tried


@pytest.mark.parametrize("hinge", [False, True])
def test_the_linear_model_is_scikit_learns(hinge, monkeypatch):
    monkeypatch.setattr("nearkin.learn.sparse_linear.STRESS", 0)
    rows, target = known_rows(tickets(120).select("Text", "Left"))
    design, wanted = TextDesign.of(rows, [0], 1), 2.0 * target.values[:, None] - 1
    *_, weights = design.path(np.arange(120), wanted, wanted * hinge, [0.5] * 10)
    peer = LinearSVC(C=1, tol=1e-8) if hinge else Ridge(0.5)
    peer.set_params(fit_intercept=False).fit(design.vectors.toarray(), wanted[:, 0])
    np.testing.assert_allclose(weights[:, 0], peer.coef_.ravel(), atol=1e-4)


def test_words_tell_very_many_classes_apart():
    classes = np.arange(900) % 45
    texts = [f"{text} {LEXICON[k]}x" for text, k in zip(chatter(900, 4), classes, strict=True)]
    table = pl.DataFrame({"Text": texts, "Class": [f"class {k}" for k in classes]})
    result = nearkin.fit(table[:810]).predict(table[810:].drop("Class"))
    assert (result["prediction"] == table["Class"][810:]).mean() > 0.9


def test_hours_go_round_and_a_cause_names_them():
    random = np.random.default_rng(0)
    sent = [datetime(2024, 1, 1) + timedelta(hours=int(h)) for h in random.integers(0, 4000, 290)]
    load = [5 * (t.weekday() == 4) + 5 * (t.hour in (16, 17, 18)) for t in sent]
    model = nearkin.fit(pl.DataFrame({"Sent": sent, "Load": load + random.normal(size=290)}))
    rows = encoded(model, Sent=[datetime(2024, 3, 8, hour) for hour in (17, 23, 1, 12)])
    assert model.core.space.causes(rows, 0, 0)[0] == "Sent = Friday, 17:00"
    hour = model.core.space.place(rows).points[:, -1 - model.core.space.widths[2] : -1]
    assert np.linalg.norm(hour[1] - hour[2]) < np.linalg.norm(hour[1] - hour[3])


def test_a_many_valued_category_is_learned_value_by_value_and_through_a_slip():
    random = np.random.default_rng(0)
    jobs = [f"{a} {b}" for a, b in zip(LEXICON[:48], LEXICON[48:], strict=False)]
    pay, picks = random.normal(size=48), np.arange(290) % 48
    known = {"Job": [jobs[i] for i in picks], "Pay": pay[picks] + 0.3 * random.normal(size=290)}
    new = pl.DataFrame({"Job": [job[:-2] + job[-1] for job in jobs]})
    found = nearkin.fit(pl.DataFrame(known)).predict(new)["prediction"].to_numpy()
    assert np.mean((found - pay) ** 2) < 0.1

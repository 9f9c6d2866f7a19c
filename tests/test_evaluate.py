"""Scores agree with scikit-learn's, and nothing flatters them."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from commands import EXAMPLE, flowed, refusal, run, run_json
from samples import customers, spenders
from sklearn import metrics

import nearkin


def test_category_scores_match_scikit_learn():
    known, test = customers(500), customers(400, seed=1)
    card = nearkin.evaluate(known, test, target="bought", positive="Yes", value=10, cost=4)
    result = nearkin.fit(known, "bought").predict(test)
    truth, chance = (test["bought"] == "Yes").to_numpy(), result["probability_Yes"].to_numpy()
    assert card.rows == 400
    assert card.skill == pytest.approx(metrics.r2_score(truth, chance))
    assert card.auc == pytest.approx(metrics.roc_auc_score(truth, chance.round(12)))
    assert card.log_loss == pytest.approx(metrics.log_loss(truth, chance), rel=1e-3)
    assert card.accuracy == metrics.accuracy_score(test["bought"], result["prediction"])
    table = metrics.confusion_matrix(test["bought"], result["prediction"])
    assert [list(row.values()) for row in card.confusion.values()] == table.tolist()
    found = np.cumsum(truth[np.argsort(-chance)])
    assert [gain.found for gain in card.gains] == pytest.approx(
        found[39::40] / truth.sum(), abs=0.01
    )
    assert card.best_list.profit == pytest.approx((10 * found - 4 * np.arange(1, 401)).max())
    textbook_margin = 1.96 * (card.accuracy * (1 - card.accuracy) / 400) ** 0.5
    assert card.scores["accuracy"].margin == pytest.approx(textbook_margin, rel=0.35)


def test_number_scores_match_scikit_learn():
    model, test = nearkin.fit(spenders(500), "spend"), spenders(300, seed=1)
    card, predicted = nearkin.evaluate(model, test), model.predict(test)["prediction"]
    assert card.skill == card.r2 == pytest.approx(metrics.r2_score(test["spend"], predicted))
    assert card.rmse == pytest.approx(metrics.root_mean_squared_error(test["spend"], predicted))
    assert card.mae == pytest.approx(metrics.mean_absolute_error(test["spend"], predicted))


def test_the_command_prints_scores_beside_baselines():
    customers(400).write_csv("known.csv")
    text = flowed(run("evaluate", "known.csv", "--positive", "Yes").stdout)
    for expected in (
        "bought can be predicted",
        "AUC",
        "log loss",
        "the average",
        "unscaled neighbours",
        "min-max neighbours",
        "The best 20% hold",
    ):
        assert expected in text
    assert "gives the target away" not in text
    card = run_json("evaluate", "known.csv")
    assert card["rows"] == 400
    assert card["skill"] > card["baselines"]["unscaled neighbours"]["skill"] > 0
    assert 0.5 < card["accuracy"] < card["auc"] < 1


def test_the_order_of_the_file_changes_no_score():
    known = customers(200)
    cards = [
        nearkin.evaluate(table, target="bought").to_dict() for table in (known, known.reverse())
    ]
    assert cards[0] == cards[1]


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("number", [False, True])
def test_noise_has_no_skill(repeats, number):
    rng = np.random.default_rng(repeats)
    rows = 1800 // repeats
    table = pl.DataFrame(
        {
            "a": rng.normal(size=rows),
            "shop": [f"s{code}" for code in rng.integers(0, 1000, rows)],
            "y": rng.normal(size=rows) if number else rng.choice(["u", "v"], rows),
        }
    )
    card = nearkin.evaluate(pl.concat([table] * repeats), target="y")
    assert -0.05 < card.skill < 0.01
    assert "no better than guessing" in flowed(str(card))


@pytest.mark.parametrize("copies", [2, 3, 6])
@pytest.mark.parametrize("levels", [(1000,), (1000, 3), (50, 3, 100)])
def test_copies_of_categories_are_not_taken_for_different_people(levels, copies):
    rng = np.random.default_rng(copies)
    columns = {f"c{size}": [f"v{code}" for code in rng.integers(0, size, 700)] for size in levels}
    table = pl.DataFrame(columns).with_columns(y=rng.choice(["u", "v"], 700))
    assert nearkin.evaluate(pl.concat([table] * copies), target="y", scale="minmax").skill < 0.02


def test_a_customer_number_that_repeats_keeps_its_rows_together():
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(150), 4)
    table = pl.DataFrame({"customer_id": who, "x": rng.random(600), "y": rng.normal(size=150)[who]})
    assert nearkin.evaluate(table, target="y").skill < 0.05


def test_equal_rows_of_few_categories_are_different_people():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 3, (3000, 3))
    chance = np.where(codes[:, 0] == codes[:, 1], 0.8, 0.25)
    truth = rng.random(3000) < chance
    table = pl.DataFrame(np.array(list("pqr"))[codes], list("abc")).with_columns(y=truth)
    assert nearkin.evaluate(table, target="y").skill > metrics.r2_score(truth, chance) - 0.03


@pytest.mark.parametrize("option", ["group", "id"])
def test_the_rows_of_one_customer_stay_in_one_fold(option):
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(100), 5)
    near = rng.random((100, 2))[who] + rng.normal(0, 1e-3, (500, 2))
    table = pl.DataFrame(
        {"who": who, "a": near[:, 0], "b": near[:, 1], "y": rng.normal(size=100)[who]}
    )
    assert nearkin.evaluate(table, target="y", ignore="who", scale="minmax").skill > 0.9
    assert nearkin.evaluate(table, target="y", scale="minmax", **{option: "who"}).skill < 0.1


def test_by_time_the_future_is_never_seen():
    days = pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 12, 31), eager=True)
    walk = np.sin(np.arange(len(days)) / 6)
    table = pl.DataFrame({"y": walk, "day": days}).sample(fraction=1, shuffle=True, seed=0)
    assert nearkin.evaluate(table, target="y", scale="minmax").skill > 0.9
    by_time = nearkin.evaluate(table, scale="minmax", time="day")
    assert (by_time.rows, by_time.skill < 0) == (183, True)


def test_a_column_that_gives_the_target_away_is_named():
    table = customers(300).with_columns(refund=(pl.col("bought") == "Yes") * pl.col("income"))
    card = nearkin.evaluate(table, target="bought", scale="minmax")
    assert list(card.leaks) == ["refund"]
    assert '"refund" alone gives the target away' in flowed(str(card))


def test_testing_on_the_known_rows_is_called_out():
    table = customers(100)
    assert "100% of the tested rows are copies" in flowed(str(nearkin.evaluate(table, table)))


def test_a_class_never_seen_is_always_wrong():
    test = customers(40, seed=1).with_columns(bought=pl.lit("Maybe"))
    card = nearkin.evaluate(customers(100), test, target="bought")
    assert card.accuracy == 0
    assert "skill cannot be measured" in flowed(str(card))


def test_small_tables_leave_one_row_out():
    assert run_json("evaluate", EXAMPLE)["rows"] == 10
    assert "9 rows" in refusal("evaluate", EXAMPLE, "-k", 10)


def test_the_verdict_says_when_a_baseline_wins():
    said = nearkin.evaluate(customers(500), target="bought", scale="minmax", k=1).to_dict()
    assert "A baseline wins: min-max neighbours" in said["verdicts"][1]
    assert "luck" not in said["verdicts"][1]
    assert "baseline wins" not in str(nearkin.evaluate(spenders(300), scale="minmax"))


def test_the_verdict_says_when_the_predictions_are_far_from_the_actual_mean():
    known, test = customers(1500, rarity=3), customers(500, seed=1, rarity=3)
    sampled = pl.concat([known.filter(bought="Yes"), known.filter(bought="No").head(200)])
    model = nearkin.fit(sampled, "bought", scale="minmax")
    chance, rate = model.predict(test)["probability_Yes"].mean(), (test["bought"] == "Yes").mean()
    card = nearkin.evaluate(model, test)
    assert card.bias == ("Yes", pytest.approx(chance), pytest.approx(rate))
    assert f"its actual rate is {rate * 100:g}%" in flowed(str(card))
    assert nearkin.evaluate(known, test, target="bought", scale="minmax").bias is None
    dearer = spenders(200, seed=1).with_columns(pl.col("spend") + 100)
    assert "predictions are off" in str(nearkin.evaluate(spenders(200), dearer, scale="minmax"))


def test_the_worst_misses_are_the_wrong_labels():
    table, wrong = spenders(300), [7, 100, 250]
    table = table.with_columns(table["spend"].scatter(wrong, table["spend"][wrong] + 500))
    table.write_csv("known.csv")
    card = run_json("evaluate", "known.csv", "--scale", "minmax", "-o", "tested.csv")
    tested = pl.read_csv("tested.csv")
    assert sorted(tested["row"][:3]) == [row + 1 for row in wrong]
    assert tested.sort("row").select(table.columns).equals(table)
    misses = (tested["spend"] - tested["prediction"]).abs()
    assert tested["miss"].to_list() == pytest.approx(sorted(misses, reverse=True))
    assert misses.mean() == pytest.approx(card["mae"])
    run("evaluate", "known.csv", "--scale", "minmax", "-o", "tested.xlsx")
    assert "known.csv" in refusal("evaluate", "known.csv", "-o", "known.csv")


def test_python_gives_the_tested_rows_of_any_source():
    known, test = customers(200), customers(80, seed=1).with_columns(region=pl.lit("private"))
    frame = pd.DataFrame(test.to_dict(as_series=False), index=range(500, 580))
    model = nearkin.fit(known, "bought", scale="minmax", ignore="region")
    card = nearkin.evaluate(model, frame)
    tested = card.predictions
    assert tested.sort_index()["probability_Yes"].equals(model.predict(frame)["probability_Yes"])
    assert list(tested["miss"]) == pytest.approx(
        sorted(abs(tested["probability_Yes"] - (tested["bought"] == "Yes")), reverse=True)
    )
    assert b"private" not in pickle.dumps(card)
    own = nearkin.evaluate(model).predictions.sort("row")
    assert own["customer", "plan", "bought"].equals(known["customer", "plan", "bought"])


def test_each_value_of_a_column_gets_its_own_scores():
    spenders(300).write_csv("known.csv")
    arguments = "evaluate", "known.csv", "--scale", "minmax", "--by", "Plan"
    card, tested = run_json(*arguments, "-o", "tested.csv"), pl.read_csv("tested.csv")
    for (plan,), rows in tested.group_by("plan"):
        own = card["by"].pop(plan)
        assert own["rows"] == len(rows)
        assert own["r2"] == pytest.approx(metrics.r2_score(rows["spend"], rows["prediction"]))
        assert own["observed"] == pytest.approx(rows["spend"].mean())
    assert not card["by"]
    assert "gold" in run(*arguments).stdout
    with pytest.raises(nearkin.InputError, match="1,001 different values"):
        nearkin.evaluate(spenders(1001), by="customer")


def test_known_rows_in_a_test_table_do_not_flatter_the_scores():
    table = spenders(200).with_columns(spend=np.random.default_rng(9).normal(size=200))
    card = nearkin.evaluate(table, table, scale="minmax", k=1)
    assert (card.skill < 0, card.known_share, card.copied_share) == (True, 1, 0)


def _weighted(table, seed):
    return table.with_columns(w=np.random.default_rng(seed).integers(0, 6, len(table)))


def _figures(card):
    """All that is measured, but for margins and counts of tested rows."""
    scores = [one.value for own in (card.scores, *card.baselines.values()) for one in own.values()]
    tables = [(gain.found, gain.rate) for gain in card.gains] + [b[:2] for b in card.calibration]
    tables += [
        (one.scores["skill"].value, one.observed) for _, one in sorted(card.by_value.items())
    ]
    return [*scores, *np.ravel(tables), *card.error_by_k.values(), *(card.best_list or ())]


@pytest.mark.parametrize(
    ("sample", "options"), [(customers, {"positive": "Yes", "value": 9, "cost": 4}), (spenders, {})]
)
def test_a_tested_row_counts_as_often_as_its_weight_says(sample, options):
    known, test = _weighted(sample(300), 5), _weighted(sample(200, seed=1), 6)
    model = nearkin.fit(known, known.columns[-2], scale="minmax", row_weight="w")
    repeated = test[np.repeat(np.arange(200), test["w"])].drop("w")
    weighted, plain = (
        nearkin.evaluate(model, one, by="plan", **options) for one in (test, repeated)
    )
    assert _figures(weighted) == pytest.approx(_figures(plain))
    assert weighted.confusion == plain.confusion
    assert weighted.rows == (test["w"] > 0).sum()


def test_advice_from_a_sample_holds_at_the_real_rate_and_states_it():
    everyone = customers(3000, rarity=3)
    rate = (everyone["bought"] == "Yes").mean()
    sample = pl.concat([everyone.filter(bought="Yes"), everyone.filter(bought="No").head(400)])
    options = {"target": "bought", "scale": "minmax", "positive": "Yes", "value": 10, "cost": 2}
    whole, naive = (nearkin.evaluate(table, **options) for table in (everyone, sample))
    told = nearkin.evaluate(sample, base_rate={"Yes": rate}, **options)
    earned = whole.best_list.profit / len(everyone)
    assert naive.best_list.profit / len(sample) > 5 * earned
    assert told.best_list.profit / len(sample) == pytest.approx(earned, rel=0.35)
    assert naive.best_list.profit_of_all > 0 > told.best_list.profit_of_all
    assert told.best_list.rate == pytest.approx(rate)
    assert told.baselines["the average"]["skill"].value == pytest.approx(0)
    assert f"assumes that {rate:.0%} of all rows" in flowed(str(told))
    assert "sampled by class" in flowed(str(naive))


def test_twenty_rows_are_tested_with_the_method_that_predicts_from_them():
    for rows in (19, 20):
        card = nearkin.evaluate(spenders(rows))
        assert card.is_learned == ("coverage" in card.scores) == (rows == 20)
        assert (max(card.fold_ks) > 1) == (rows == 20)

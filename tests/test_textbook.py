import subprocess
import sys
from pathlib import Path

import pytest
from commands import EXAMPLE, flowed, refusal, run, run_json


def test_scaled_the_nearest_row_says_owner():
    [peter] = run_json("predict", EXAMPLE, "--explain")
    assert (peter["row"], peter["prediction"]) == (11, "Owner")
    assert peter["probabilities"] == {"Non-owner": 0, "Owner": 1}
    [nearest] = peter["neighbours"]
    assert (nearest["row"], nearest["target"], nearest["share"]) == (10, "Owner", 1)
    assert nearest["distance"] == peter["distance"] == pytest.approx((0.3125**2 + 0.2**2) ** 0.5)


def test_unscaled_income_swamps_age():
    text = flowed(run("predict", EXAMPLE, "--scale", "none", "--explain").stdout)
    assert "predicted to be Non-owner" in text
    assert "sqrt(625 + 4,000,000) = 2000.156" in text


def test_the_account_can_be_checked_by_hand():
    text = flowed(run("predict", EXAMPLE, "--explain").stdout)
    for expected in (
        "Owner, with 1 of 1 votes",
        "(50 - 20) / (52 - 20) = 0.9375",
        "(80,000 - 30,000) / (130,000 - 30,000) = 0.5",
        "80,000 60,000 [0.04]",
        "0.37102",
        "the answer would be Non-owner",
    ):
        assert expected in text
    assert "would be" not in run("predict", EXAMPLE, "--explain", "-k", 3).stdout


def test_the_scaled_table_stands_beside_the_original():
    text = flowed(run("inspect", EXAMPLE, "--scaled", "--format", "text").stdout)
    assert "23 0.09375 50000 0.2 Non-owner 37 0.53125 34000 0.04" in text
    assert text.endswith("50 0.9375 80000 0.5 ?")


def test_a_name_in_place_of_the_answer_is_noticed():
    Path("named.csv").write_text(EXAMPLE.read_text().replace("?", "Peter"))
    message = refusal("predict", "named.csv")
    assert all(way in message for way in ("second file", "--set", "--unknown Peter"))
    assert run_json("predict", "named.csv", "--unknown", "Peter")[0]["prediction"] == "Owner"


@pytest.mark.parametrize("again", [(), ("--set",)])
def test_one_row_can_be_typed(again):
    [row] = run_json("predict", EXAMPLE, "--set", "age=50", *again, "Annual income in USD=80,000")
    assert row["distance"] == pytest.approx(0.37102, abs=1e-5)


def test_the_example_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "nearkin", "predict", EXAMPLE, "--explain"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "polars" in imported
    assert not imported & {"numba", "matplotlib", "pandas", "sklearn", "jinja2", "dask"}
    assert not imported & {f"nearkin.{name}" for name in ("learn.metric", "store.saved", "cluster")}

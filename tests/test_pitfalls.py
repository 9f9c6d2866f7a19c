"""Small tables on which a careless nearest-neighbour tool gives a wrong answer."""

import pytest
from commands import refusal, run, run_json, saved

RAW = ("--scale", "none")


def answer(rows, *options, header="x,y"):
    [result] = run_json("predict", saved("known.csv", header, *rows.split()), *options)
    return result


def voted(result):
    return {name: round(chance, 6) for name, chance in result["probabilities"].items() if chance}


@pytest.mark.parametrize(
    "rows",
    [
        "1,fig 5,yew 30,yew 3,?",
        "0.7,fig 0.1,yew 3.3,yew 0.4,?",
        "8000000.7,fig 8000000.1,yew 8000003.3,yew 8000000.4,?",
    ],
)
@pytest.mark.parametrize("scale", ["none", "minmax", "standard"])
def test_rows_equally_far_as_typed_share_the_vote_and_the_commoner_class_wins(rows, scale):
    result = answer(rows, "--scale", scale)
    assert (result["prediction"], voted(result)) == ("yew", {"fig": 0.5, "yew": 0.5})


def test_tied_rows_share_only_the_votes_that_are_left():
    result = answer("21,yew 18,yew 25,fig 15,fig 25,fig 15,box 15,box 20,?", *RAW, "-k", 3)
    assert voted(result) == {"yew": 0.666667, "fig": 0.2, "box": 0.133333}


def test_any_number_of_rows_can_tie():
    rows = " ".join(["4,70"] * 5 + ["4,10"] * 2995 + ["0,900", "9,800", "4,?"])
    result = answer(rows, "-k", 2, "--scale", "minmax", "--task", "number")
    assert result["prediction"] == pytest.approx(10.1)


def test_copies_each_have_a_vote():
    assert voted(answer("3,yew 3,yew 0,fig 5,fig 40,fig 2,?", "-k", 3))["yew"] == 0.666667


def test_a_level_vote_goes_to_the_nearer_voters_and_last_to_the_alphabet():
    assert answer("0,a 7,b 30,a 40,a 6,?", "-k", 2)["prediction"] == "b"
    assert answer("1,yew 9,fig 5,?", "-k", 2)["prediction"] == "fig"


def test_exact_matches_share_the_whole_distance_vote():
    assert answer("2,11 2,14 3,80 7,99 2,?", "-k", 3, "--vote", "distance")["prediction"] == 12.5


def test_the_distance_vote_uses_distances_and_not_their_squares():
    result = answer(
        "6,8,fig 16,0,yew 0,16,yew 90,90,fig 0,0,?",
        *RAW,
        "-k",
        3,
        "--vote",
        "distance",
        header="a,b,y",
    )
    assert (result["prediction"], result["distance"]) == ("yew", 10)


def test_large_numbers_keep_their_last_digit():
    result = answer("1800000000026,fig 1800000000015,yew 1800000000009,fig 1800000000020,?", *RAW)
    assert (result["prediction"], result["distance"]) == ("yew", 5)


def test_a_large_column_that_agrees_does_not_blur_a_small_one():
    rows = "4e15,0.001,fig 4e15,0.004,yew 5e15,0.5,fig 4e15,0.003,?"
    assert voted(answer(rows, *RAW, header="a,b,y")) == {"yew": 1}


@pytest.mark.parametrize("outlier", ["1e30", "-1e30"])
def test_an_outlier_does_not_make_the_other_rows_tie(outlier):
    assert voted(answer(f"1,fig 2,fig 6,yew {outlier},fig 5,?")) == {"yew": 1}


def test_a_constant_column_is_left_out_but_a_tiny_one_is_not():
    assert answer("3,0,fig 3,10,fig 3,6,yew 8,5,?", header="c,x,y")["distance"] == pytest.approx(
        0.1
    )
    rows = "1e-22,4,fig 8e-22,6,yew 2e-22,0,fig 3e-22,9,fig 8e-22,4,?"
    assert answer(rows, header="c,x,y")["prediction"] == "yew"


def test_new_values_are_scaled_by_the_known_rows_alone_and_not_clipped():
    known = saved("known.csv", "x,y", "0,low", "5,mid", "10,top")
    results = run_json("predict", known, saved("new.csv", "x", 4, 40))
    assert [row["distance"] for row in results] == pytest.approx([0.1, 3])


def test_an_unseen_category_differs_from_all_and_gets_a_note():
    known = saved("known.csv", "c,x,y", "aa,0,fig", "bb,8,yew", "cc,10,box", "aa,1,fig", "zz,8,?")
    result = run("predict", known, "--explain")
    assert "zz" in result.stderr
    assert "predicted to be yew" in result.stdout
    assert "zz" in result.stdout


def test_gaps_drop_no_row_and_spoil_no_range():
    known = saved("known.csv", "a,b,y", ",50,box", "0,5,fig", "10,7,yew", "4,0,fig")
    results = run_json("predict", known, saved("new.csv", "a,b", "10,5", ",48", "4,1"))
    assert [row["prediction"] for row in results] == ["yew", "box", "fig"]
    assert results[0]["distance"] == pytest.approx(0.04)


def test_columns_are_matched_by_name():
    known = saved("known.csv", "long,wide,y", "0,8,fig", "8,0,yew", "4,4,box")
    assert (
        run_json("predict", known, saved("new.csv", "wide,long", "1,7"))[0]["prediction"] == "yew"
    )
    lacking = saved("lacking.csv", "long,deep", "7,1")
    assert '"wide"' in refusal("predict", known, lacking, "--target", "y")


def test_classes_are_kept_as_typed():
    assert answer("0,None 1,None 7,NA 9,Some 0.4,?")["prediction"] == "None"
    result = answer("1,03 2,03 4,3 30,11 1.5,?", "-k", 3, "--task", "category")
    assert voted(result) == {"03": 0.666667, "3": 0.333333}


def test_amounts_are_numbers():
    assert answer('$90,low $700,low "$2,500",mid "$9,000",top "$2,400",?')["prediction"] == "mid"


@pytest.mark.parametrize("option", ["--id ref", "--ignore ref", "--weight ref=0"])
def test_a_column_can_be_kept_out_of_the_distance(option):
    rows = "10,1,fig 11,8,fig 90,6,yew 91,7,yew 92,1.5,?"
    assert answer(rows, *RAW, *option.split(), header="ref,x,y")["prediction"] == "fig"


def test_an_all_zero_row_is_at_cosine_distance_one():
    cosine = (*RAW, "--metric", "cosine")
    assert answer("0,0,fig 2,1,yew 1,2,?", *cosine, header="a,b,y")["prediction"] == "yew"
    result = answer("1,3,fig 2,1,yew 4,0,yew 0,0,?", *cosine, header="a,b,y")
    assert (result["distance"], voted(result)) == (1, {"fig": 0.333333, "yew": 0.666667})

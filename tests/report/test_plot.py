import io
from datetime import date, timedelta
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import polars as pl
import pytest
from commands import EXAMPLE, flowed, refusal, run
from report.awkward import MATHS, SCRIPT, awkward_customers
from samples import customers, prospects, spenders

import nearkin
from nearkin.report.plot_data import plot_data

QUICK = {"scale": "minmax", "k": 5}


def texts(plot):
    plot.savefig(svg := io.BytesIO(), format="svg")
    found = ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")
    return [element.text for element in found]


def ticks(labels):
    return [label.get_text() for label in labels]


def test_the_textbook_figure_joins_the_row_to_each_scalings_nearest():
    scaled, unscaled = nearkin.fit(EXAMPLE).plot().axes
    assert (scaled.get_xlabel(), scaled.get_ylabel()) == ("Age", "Annual income in USD")
    assert scaled.get_title("left") == "With min-max scaling: Owner"
    assert unscaled.get_title("left") == "With no scaling: Non-owner"
    assert scaled.lines[0].get_xydata().tolist() == [[50, 80_000], [40, 60_000]]
    assert unscaled.lines[0].get_xydata().tolist() == [[50, 80_000], [25, 78_000]]


def test_the_regions_are_those_of_the_nearest_row():
    table = pl.read_csv(EXAMPLE)[:10]
    points, owners = table[:, :2].to_numpy(), (table[:, 2] == "Owner").to_numpy()
    data = plot_data(nearkin.fit(EXAMPLE).core, None, (), None)
    for panel, spans in zip(data.panels, (np.ptp(points, axis=0), 1), strict=True):
        sides = (data.plane.across, data.plane.up)
        steps = [np.linspace(*side.limits, len(panel.grid))[::3] for side in sides]
        places = np.stack(np.meshgrid(*steps), axis=-1)
        nearest = (((places[:, :, None] - points) / spans) ** 2).sum(axis=-1).argmin(axis=-1)
        assert len(panel.grid) > 500
        assert np.mean(panel.grid[::3, ::3] == owners[nearest]) > 0.9999


def test_other_columns_are_held_at_the_first_rows_values():
    model, new = nearkin.fit(customers(300), **QUICK), prospects(20)
    best = model.predict(new, positive="Yes").row(0, named=True)
    plot = model.plot(new, positive="Yes", columns=["PLAN", "region"])
    said = flowed(" ".join(texts(plot)))
    held = said.partition(f"values of {best['customer']}: ")[2].partition(". ")[0]
    assert set(held.split("; ")) == {f"age = {best['age']}", f"income = {best['income']:,.0f}"}
    assert ticks(plot.axes[0].get_xticklabels()) == ["basic", "gold", "plus"]
    across = ticks(plot.axes[0].get_xticklabels()).index(best["plan"])
    up = ticks(plot.axes[0].get_yticklabels()).index(best["region"])
    image = plot.axes[0].images[0].get_array()
    under = image[int((up + 0.5) / 4 * len(image)), int((across + 0.5) / 3 * len(image))]
    expected = plot.axes[-1]._colorbar.mappable.to_rgba(best["probability_Yes"])[:3]
    assert under.tolist() == pytest.approx(255 * np.array(expected), abs=1)


@pytest.mark.parametrize("scale", ["auto", "minmax"])
def test_columns_that_count_are_chosen_over_noise(scale):
    known = spenders(400).with_columns(a_noise=np.random.default_rng(0).normal(size=400))
    axes = nearkin.fit(known, "spend", scale=scale).plot().axes[0]
    assert {axes.get_xlabel(), axes.get_ylabel()} < {"income", "age", "plan"}


def test_one_column_is_drawn_against_the_target():
    (axes,) = nearkin.fit(spenders(80).select("age", "spend"), **QUICK).plot({"age": 30}).axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("age", "spend")
    (axes,) = nearkin.fit(customers(80).select("plan", "bought"), k=1).plot().axes
    assert ticks(axes.get_yticklabels()) == ["No", "Yes"]


def test_dates_blanks_and_new_values_have_their_places():
    days = [None, *(date(2020, 1, 1) + timedelta(25 * n) for n in range(59))]
    known = customers(60).select("plan", pl.Series("joined", days), "bought")
    axes = nearkin.fit(known, **QUICK).plot({"plan": "platinum", "joined": None}).axes[0]
    assert ticks(axes.get_xticklabels()) == ["a new value", "basic", "gold", "plus"]
    assert ticks(axes.get_yticklabels())[0] == "blank"
    assert "2022-01-01" in ticks(axes.get_yticklabels())
    assert axes.lines[0].get_xydata()[0].tolist() == [0, axes.get_yticks()[0]]


def test_many_rows_and_classes_are_thinned_and_say_so():
    x, y = np.random.default_rng(0).random((2, 3000))
    x[0] = 1e6
    known = pl.DataFrame({"x": x, "y": y, "cell": [f"c{int(40 * one)}" for one in y]})
    plot = nearkin.fit(known, scale="rank", k=1).plot({"x": 0.5, "y": 0.99})
    legend = ticks(plot.legends[0].get_texts())
    assert {"c39", "33 other classes"} <= set(legend)
    assert sum(len(dots.get_offsets()) for dots in plot.axes[0].collections) < 1250
    assert "of the 3,000 known rows is drawn" in flowed(" ".join(texts(plot)))
    assert plot.axes[0].get_xlim()[1] < 2


def test_markup_mathematics_and_escapes_stay_text():
    model = nearkin.fit(awkward_customers(60), id="customer", **QUICK)
    plot = model.plot(awkward_customers(1, seed=1), columns=[MATHS, SCRIPT])
    assert {MATHS, SCRIPT, "=1+1", r"\x1b[31mred", "_<b>$y$</b>"} <= set(texts(plot))
    assert plot._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("ending", ["png", "SVG"])
def test_files_repeat_whatever_the_users_own_style(ending):
    run("predict", EXAMPLE, "--plot", f"command.{ending}")
    with matplotlib.rc_context({"font.size": 30, "savefig.bbox": "tight", "text.usetex": True}):
        nearkin.fit(EXAMPLE).plot().savefig(f"python.{ending}")
        assert matplotlib.rcParams["font.size"] == 30
    assert Path(f"command.{ending}").read_bytes() == Path(f"python.{ending}").read_bytes()


def test_letters_that_the_font_lacks_get_a_note():
    pl.read_csv(EXAMPLE).rename({"Age": "年齢"}).write_csv("known.csv")
    assert ".svg shows them" in run("predict", "known.csv", "--plot", "a.png").stderr
    assert ".svg shows them" not in run("predict", "known.csv", "--plot", "a.svg").stderr


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["Agee"], 'Did you mean "Age"'),
        (["House ownership status"], "is not compared"),
        (["Age", "age"], "twice"),
        (["Age", "Age", "Age"], "3 are named"),
    ],
)
def test_wrong_columns_are_refused(columns, message):
    named = [part for name in columns for part in ("--plot-column", name)]
    assert message in refusal("predict", EXAMPLE, "--plot", "a.png", *named)
    assert list(Path().iterdir()) == []


def test_texts_are_plotted_as_their_own_words_and_never_along_an_axis():
    notes = ["please refund the fee", "refund my fee now", "the card is lost", "lost my card today"]
    known = pl.DataFrame({"note": notes, "team": ["billing", "billing", "cards", "cards"]})
    model = nearkin.fit(known, kind={"note": "text"}, k=2)
    said = texts(model.plot({"note": "refund the fee"}))
    assert {"row 1: please refund the fee", "row 2: refund my fee now", "billing, 50%"} < set(said)
    for options in ({}, {"rows": {"note": "fee"}, "columns": ["note"]}):
        with pytest.raises(nearkin.InputError, match="no axis"):
            model.plot(**options)

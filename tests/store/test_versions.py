import json
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from store.sample_models import FOLDER, customers, describe_parts, fit, rows_for

import nearkin
from nearkin.core.parts import PARTS
from nearkin.neighbours.vote import Vote
from nearkin.store.container import VERSION, read_container, write_container

SAMPLES = sorted(FOLDER.glob("version-*/*.nearkin"))


def test_a_part_keeps_its_fields_and_gains_only_ones_with_defaults():
    nearkin.load(SAMPLES[0])
    released, now = (
        json.loads((FOLDER / f"version-{VERSION}/parts.json").read_text()),
        describe_parts(),
    )
    for tag, fields in released.items():
        assert fields.keys() <= now[tag].keys()
        assert [name for name, needed in now[tag].items() if needed and not fields.get(name)] == []


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_model_of_any_version_predicts_as_it_did_and_saves_again(path):
    model, rows = nearkin.load(path), rows_for(path)
    expected = pl.read_ndjson(path.with_suffix(".jsonl"))
    found = model.predict(rows)
    assert_frame_equal(found.select(expected.columns), expected, rel_tol=1e-9, abs_tol=1e-12)
    assert "C0" in str(model.explain(rows))
    model.save("again.nearkin")
    assert_frame_equal(nearkin.load("again.nearkin").predict(rows), found, check_exact=True)


def test_a_model_of_version_1_keeps_its_kinds():
    kinds = dict(nearkin.load(FOLDER / "version-1/learned.nearkin").inspect()[:, :2].rows())
    wanted = {"customer": "identifier", "age": "number", "region": "category", "joined": "date"}
    assert wanted.items() <= kinds.items()


def test_the_samples_hold_every_part():
    samples = b"".join(path.read_bytes() for path in SAMPLES if str(VERSION) in path.parent.name)
    assert [tag for tag in describe_parts() if f'"part": "{tag}"'.encode() not in samples] == []


def changed(change):
    fit("plain").save("model.nearkin")
    with open("model.nearkin", "rb") as file:
        _, document, arrays = read_container(file)
    change(document)
    with open("model.nearkin", "wb") as file:
        write_container(file, document, arrays)
    return "model.nearkin"


@pytest.mark.parametrize(
    "change",
    [lambda file: file["settings"].pop("vote"), lambda file: file["settings"].update(new=1)],
)
def test_an_option_more_or_less_needs_no_new_format(change):
    rows = customers(5, seed=3)
    assert_frame_equal(nearkin.load(changed(change)).predict(rows), fit("plain").predict(rows))


def test_a_field_added_later_takes_its_default_in_an_older_file(monkeypatch):
    path = changed(lambda file: None)
    monkeypatch.setitem(PARTS, "vote", Vote)

    @dataclass(frozen=True)
    class RenamedVote(Vote, tag="vote"):
        patience: float = np.pi

    assert nearkin.load(path).core.vote == RenamedVote(3, "equal")


def test_a_field_from_a_later_release_asks_for_an_upgrade():
    with pytest.raises(nearkin.InputError, match=r"newer nearkin.*vote"):
        nearkin.load(changed(lambda file: file["model"]["vote"].update(patience=3)))

import json
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from store.sample_models import FOLDER, MANUAL, OPTIONS, describe_schema, schema_table

import nearkin
from nearkin.store.container import VERSION
from nearkin.store.schema import RECORDS


def test_no_stored_field_changes_without_a_new_version():
    released = json.loads((FOLDER / f"version-{VERSION}" / "schema.json").read_text())
    assert describe_schema() == released, 'See "Changing the format" in docs/model-file.md.'


def test_the_manual_lists_every_record():
    assert schema_table() in MANUAL.read_text("utf-8")


@pytest.mark.parametrize("name", OPTIONS)
@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_model_of_any_version_predicts_as_it_did(version, name):
    folder = FOLDER / f"version-{version}"
    model = nearkin.load(folder / f"{name}.nearkin")
    expected = pl.read_ndjson(folder / f"{name}.jsonl")
    found = model.predict(folder / "rows.csv").select(expected.columns)
    assert_frame_equal(found, expected, rel_tol=1e-9, abs_tol=1e-12)
    assert "C0" in str(model.explain(folder / "rows.csv"))


def test_the_samples_hold_every_record():
    samples = b"".join(map(Path.read_bytes, (FOLDER / f"version-{VERSION}").glob("*.nearkin")))
    assert [name for name in RECORDS if f'"record": "{name}"'.encode() not in samples] == []

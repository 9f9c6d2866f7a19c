import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from store.sample_models import FOLDER, OPTIONS, describe_schema

import nearkin
from nearkin.store.container import VERSION


def test_no_stored_field_changes_without_a_new_version():
    released = json.loads((FOLDER / f"version-{VERSION}" / "schema.json").read_text())
    assert describe_schema() == released, 'See "Changing the format" in docs/model-file.md.'


@pytest.mark.parametrize("name", OPTIONS)
@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_model_of_any_version_predicts_as_it_did(version, name):
    folder = FOLDER / f"version-{version}"
    model = nearkin.load(folder / f"{name}.nearkin")
    expected = pl.read_ndjson(folder / f"{name}.jsonl")
    found = model.predict(folder / "rows.csv").select(expected.columns)
    assert_frame_equal(found, expected, rel_tol=1e-9, abs_tol=1e-12)
    assert "C00" in str(model.explain(folder / "rows.csv"))

import pytest
from hypothesis import HealthCheck, settings

from nearkin.core.advice import spelt_as_flags

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def as_the_command():
    """Messages spell their options as the command does."""
    with spelt_as_flags():
        yield

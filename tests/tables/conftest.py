import pytest


@pytest.fixture(autouse=True)
def _spelling(as_the_command):
    pass

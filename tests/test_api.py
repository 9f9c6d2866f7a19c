"""What a Python user sees of the interface: help, types and messages."""

import inspect
import pickle
import pydoc
from importlib.metadata import version

import numpy as np
import pytest
from commands import EXAMPLE, refusal, run
from learning import dataset
from scipy.spatial.distance import cdist

import nearkin
from nearkin.cli import main
from nearkin.neighbours.neighbour_index import NeighbourIndex
from nearkin.space.scaled import ScaledSpace


def test_help_shows_every_option_of_the_command_with_its_meaning():
    shown = " ".join(pydoc.render_doc(nearkin.fit, renderer=pydoc.plaintext).split())
    options = [
        one for one in main.get_command(None, "fit").params if one.name not in ("known", "output")
    ]
    for option in options:
        if option.name not in ("quiet", "target"):
            assert option.name in inspect.signature(nearkin.fit).parameters
            assert f"{option.name}: {option.help[:18]}" in shown
    assert len(options) > 15


def test_every_public_name_exists():
    assert all(getattr(nearkin, name).__name__ == name for name in nearkin.__all__)
    assert nearkin.__version__ == version("nearkin")
    assert nearkin.__version__ in run("--version").stdout


def test_each_front_spells_an_option_its_own_way():
    with pytest.raises(nearkin.InputError, match=r"^k=99 asks") as caught:
        nearkin.fit(EXAMPLE, k=99)
    assert pickle.loads(pickle.dumps(caught.value)).options == (("k", 99),)
    assert "-k 99 asks" in refusal("predict", EXAMPLE, "-k", 99)
    with pytest.raises(nearkin.InputError, match=r'kind=\{"a b": "category"\}') as caught:
        nearkin.fit({"a b": ["50", "9O", "34", "12", "7"], "y": "p"})
    assert caught.value.options[-1].as_flag() == '--kind "a b=category"'


def test_an_index_needs_no_target():
    values = np.random.default_rng(0).normal(size=(50, 3))
    rows = dataset(values)
    index = NeighbourIndex(rows, ScaledSpace.fit(rows, "none", "euclidean"))
    (found,) = index.nearest(dataset(values[:5] + 0.1), k=3)
    assert found.points[:, :3].tolist() == cdist(values[:5] + 0.1, values).argsort()[:, :3].tolist()

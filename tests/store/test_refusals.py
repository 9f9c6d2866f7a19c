"""Damaged files, and files that a stranger has made with the right checksums."""

import json
import pickle
import re
import zlib
from random import Random

import numpy as np
import pytest
from store.sample_models import FOLDER, rows_for

import nearkin
from nearkin.core.parts import PARTS
from nearkin.store.container import (
    CHECKSUM,
    OPENING,
    SIGNATURE,
    VERSION,
    read_container,
    write_container,
)

SAMPLES = FOLDER / f"version-{VERSION}"
PLAIN = (SAMPLES / "plain.nearkin").read_bytes()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "theirs.nearkin"


def refusal(path, content):
    path.write_bytes(content)
    with pytest.raises(nearkin.InputError, match=re.escape(str(path))) as caught:
        nearkin.load(path)
    return str(caught.value)


def sealed(document, version=VERSION, length=None):
    opening = OPENING.pack(SIGNATURE, version, length or len(document), zlib.crc32(document))
    return opening + CHECKSUM.pack(zlib.crc32(opening)) + document


def some_places():
    return [*range(40), *range(40, len(PLAIN), 53), len(PLAIN) - 1]


def test_a_cut_file_is_refused(path):
    for length in some_places():
        assert "cut short" in refusal(path, PLAIN[:length])


def test_a_changed_bit_is_refused(path):
    for place in some_places():
        changed = bytearray(PLAIN)
        changed[place] ^= 1 << place % 8
        assert ("checksum" if place >= 8 else "not a saved model") in refusal(path, changed)


def test_other_files_are_refused(path):
    assert "newer nearkin" in refusal(path, sealed(b"anything", VERSION + 1))
    assert "past its end" in refusal(path, PLAIN + b"\0")
    assert "damaged" in refusal(path, PLAIN.replace(b"\r\n", b"\n"))
    assert "not a saved model" in refusal(path, b"age,plan\n30,top\n")
    assert "not a saved model" in refusal(path, pickle.dumps(print))
    for document in b"[" * 100_000, b"\xff", b"[]", b"9" * 9000, b'{"model": 1, "arrays": []}':
        assert "damaged" in refusal(path, sealed(document))
    for missing in path.parent, path.with_name("absent.nearkin"):
        with pytest.raises(nearkin.InputError, match="Cannot open"):
            nearkin.load(missing)


@pytest.mark.parametrize(
    "change",
    [
        {"shape": [10**6] * 3},
        {"shape": [0, 10**30]},
        {"shape": [-1]},
        {"shape": [1.5]},
        {"type": "object"},
        {"order": "K"},
    ],
)
def test_sizes_are_not_believed(change, path):
    entry = {"type": "float64", "shape": [0], "order": "C", "crc32": 0} | change
    document = json.dumps({"model": None, "arrays": [entry]}).encode()
    assert re.search("cut short|wrongly described", refusal(path, sealed(document)))
    assert "cut short" in refusal(path, sealed(document, length=2**63))


def slots(holder):
    """Every place in a JSON value, as its container and its key. Long lists give only a few."""
    for key in list(holder) if isinstance(holder, dict) else range(len(holder))[:8]:
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from slots(holder[key])


NUMBERS = [0, 1, -1, 2, 59, 61, 10**9, 2**62, 10**400, 0.5, -0.5, 1e308, -1e308, 5e-324]
WORDS = ["", "nan", "inf", "-inf", "\ud800", "cosine", "learned", "number", "date", "code", "age"]
OTHERS = [
    None,
    True,
    [],
    [""],
    [1],
    {},
    {"array": 0},
    {"array": -1},
    "Date",
    "Object",
    *sorted(PARTS),
]
ARRAY_CHANGES = [
    lambda array: array[:-1],
    lambda array: array[:0],
    lambda array: array[..., :-1],
    lambda array: array[::-1],
    lambda array: array[None],
    lambda array: array.T,
    lambda array: np.concatenate([array, array]),
    lambda array: np.zeros_like(array),
    lambda array: array.astype(np.uint8),
    lambda array: array.astype(np.int64 if array.dtype == float else float),
]


def tamper(model, arrays, random):
    if random.random() < 0.6:
        places = list(slots(model))
        holder, key = random.choice(places)
        other_holder, other_key = random.choice(places)
        alike = WORDS if isinstance(holder[key], str) else NUMBERS
        borrowed = json.loads(json.dumps(other_holder[other_key]))
        holder[key] = random.choice(random.choice([alike, alike, OTHERS, [borrowed]]))
        if random.random() < 0.1:
            del holder[key]
        return
    place = random.randrange(len(arrays))
    array = arrays[place].copy()
    if array.size and random.random() < 0.6:
        odd = [np.nan, np.inf, -np.inf, 1e308, -1e308, 0.5] if array.dtype == float else [2**62]
        number = np.array(random.choice([0, -1, 1, 7, 60, 10**9, *odd]))
        array.flat[random.randrange(array.size)] = number.astype(array.dtype)
    else:
        array = random.choice(ARRAY_CHANGES)(array)
    arrays[place] = array


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # absurd numbers may overflow
@pytest.mark.parametrize("sample", sorted(FOLDER.glob("*/*.nearkin")), ids=lambda path: path.stem)
def test_a_tampered_model_predicts_or_is_refused(sample, path, monkeypatch):
    with sample.open("rb") as file:
        version, original, arrays = read_container(file)
    monkeypatch.setattr("nearkin.store.container.VERSION", version)
    random, refused = Random(0), []
    for changes in [0, *[1, 2] * 30]:
        model, changed = json.loads(json.dumps(original)), list(arrays)
        for _ in range(changes):
            tamper(model, changed, random)
        with path.open("wb") as file:
            write_container(file, model, changed)
        try:
            loaded, rows = nearkin.load(path), rows_for(sample)
            assert len(loaded.predict(rows)) == 6
            assert str(loaded.explain(rows))
            assert len(loaded.inspect())
            refused.append(False)
        except nearkin.InputError:
            refused.append(True)
    # The file as it was opens, and so do those whose change did no harm.
    assert not refused[0]
    assert 10 < sum(refused) < len(refused) - 3

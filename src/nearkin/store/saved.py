"""Save a model, and open one."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nearkin.core.errors import InputError
from nearkin.core.forks import require_polars
from nearkin.core.notices import Notice, shareable
from nearkin.core.parts import DamageError, Part
from nearkin.core.reading import Reading
from nearkin.core.settings import Settings
from nearkin.neighbours.neighbour_model import NeighbourModel
from nearkin.space import (  # noqa: F401  (so that a file can name them)
    learned,
    noise,
    scaled,
)
from nearkin.store.container import read_container, write_container
from nearkin.store.packing import NewerError, pack, unpack, with_arrays
from nearkin.store.version_1 import from_version_1
from nearkin.tables.outputs import Inputs, whole_file


@dataclass(frozen=True, eq=False)
class StoredNotice(Part, tag="notice"):
    code: str
    text: str
    columns: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class ModelFile(Part, tag="model"):
    """All that a file holds."""

    model: NeighbourModel
    settings: Settings
    reading: Reading
    notices: tuple[StoredNotice, ...] = ()


def save_model(
    path: Path,
    model: NeighbourModel,
    settings: Settings,
    reading: Reading,
    notices: tuple[Notice, ...],
    inputs: Inputs,
) -> None:
    """Write the model whole, or else leave whatever is at the path as it was."""
    kept = [
        StoredNotice(notice.code, notice.text, notice.columns)
        for notice in shareable(notices, model.schema.unshown)
        if not notice.source
    ]
    settings = settings.copy()
    del settings["threads"]  # it is for the machine that opens the file to say
    arrays: list[np.ndarray] = []
    document = pack(ModelFile(model, settings, reading, tuple(kept)), arrays)
    try:  # never write a file that would be refused
        unpack(with_arrays(document, dict(enumerate(arrays))), ModelFile)
    except DamageError as error:
        raise InputError(f"Cannot save this model as {path}: {error}.") from error
    with whole_file(path, inputs) as file:
        write_container(file, document, arrays)


def load_model(
    path: str | os.PathLike[str], threads: int | None
) -> tuple[NeighbourModel, Settings, Reading, tuple[Notice, ...]]:
    """What `save_model` was given, to be run on that many threads."""
    require_polars()
    try:
        with Path(path).expanduser().open("rb") as file:
            version, document, arrays = read_container(file)
        state = with_arrays(document, dict(enumerate(arrays)))
        saved: ModelFile = unpack(from_version_1(state) if version == 1 else state, ModelFile)
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from None
    except NewerError as error:
        raise InputError(
            f"{path} was saved by a newer nearkin, which has added to {error}. "
            "Upgrade nearkin to open it."
        ) from None
    except (DamageError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged: {error}. Copy it afresh, or fit the model again."
        ) from None
    model = replace(saved.model, index=replace(saved.model.index, threads=threads))
    notices = tuple(Notice(one.code, one.text, columns=one.columns) for one in saved.notices)
    return model, saved.settings | {"threads": threads}, saved.reading, notices

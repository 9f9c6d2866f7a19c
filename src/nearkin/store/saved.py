"""Save a fitted model, and open one."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from nearkin.errors import InputError
from nearkin.fitted import Fitted, rows_of
from nearkin.predictor import Predictor
from nearkin.settings import Reading
from nearkin.store.checks import check_contents
from nearkin.store.container import DamageError, read_container, write_container
from nearkin.store.privacy import shareable_known, shareable_notes
from nearkin.store.records import pack, unpack
from nearkin.store.schema import Contents
from nearkin.tables.write import whole_file


def save_model(
    path: str | os.PathLike[str], fitted: Fitted, reading: Reading, notes: Sequence[str]
) -> None:
    """Write the model whole, or else leave whatever is at the path as it was."""
    contents = Contents(
        fitted.settings,
        reading,
        shareable_notes(notes, fitted.known),
        shareable_known(fitted.known),
        fitted.predictor.rows.records,
        fitted.rule,
        fitted.reach,
        fitted.predictor.known.placement if fitted.rule.space.scale == "learned" else None,
    )
    arrays: list[np.ndarray] = []
    model = pack(contents, arrays)
    try:
        check_contents(contents)  # never write a file that would be refused
    except DamageError as error:
        raise InputError(f"Cannot save this model as {path}: {error}.") from error
    with whole_file(Path(path)) as file:
        write_container(file, model, arrays)


def load_model(
    path: str | os.PathLike[str], threads: int | None = None
) -> tuple[Fitted, Reading, tuple[str, ...]]:
    """What `save_model` was given, to be run on that many threads."""
    contents = _read(path)
    settings = replace(contents.settings, threads=threads)
    rows = rows_of(contents.known, contents.records)
    predictor = Predictor(rows, contents.rule, threads, contents.placement)
    fitted = Fitted(contents.known, predictor, settings, contents.reach)
    return fitted, contents.reading, contents.notes


def _read(path: str | os.PathLike[str]) -> Contents:
    try:
        with open(path, "rb") as file:
            model, arrays = read_container(file)
        contents = unpack(model, Contents, dict(enumerate(arrays)), "model")
        check_contents(contents)
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from None
    except DamageError as error:
        raise InputError(
            f"{path} is damaged: {error}. Copy it afresh, or fit the model again."
        ) from None
    return contents

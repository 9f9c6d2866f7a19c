"""The bytes of a model file: a fixed opening, a JSON document, then arrays, all checksummed."""

import json
import math
import os
import struct
import zlib
from collections.abc import Sequence
from io import BufferedReader
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from nearkin.core.errors import InputError
from nearkin.core.parts import require

VERSION = 2
SUFFIX = ".nearkin"
# As in PNG, the first byte is not text, and the line ends show a transfer that rewrote them.
SIGNATURE = b"\x89nearkin\r\n\x1a\n"
# The signature, the version, the document's length and its checksum. No version may change this.
OPENING = struct.Struct("<12sIQI")
CHECKSUM = struct.Struct("<I")
ARRAY_TYPES = {"float64": "<f8", "int64": "<i8", "int32": "<i4", "int16": "<i2", "uint8": "u1"}


def is_model(source: Any) -> bool:
    """Whether this is the path of a saved model, whole or not, rather than a table."""
    if not isinstance(source, str | os.PathLike):
        return False
    if Path(source).suffix.lower() == SUFFIX:
        return True
    source = os.path.expanduser(source)
    if not os.path.isfile(source):  # looking into a pipe would use up its first bytes
        return False
    try:
        with open(source, "rb") as file:
            return file.read(8) == SIGNATURE[:8]
    except OSError:  # the table reader says why
        return False


def write_container(file: BinaryIO, model: Any, arrays: Sequence[np.ndarray]) -> None:
    entries, blocks = [], []
    for array in arrays:
        order: Any = "F" if np.isfortran(array) else "C"
        little_endian = array.astype(ARRAY_TYPES[array.dtype.name], copy=False)
        blocks.append(little_endian.ravel(order))
        entry = {"type": array.dtype.name, "shape": array.shape, "order": order}
        entries.append(entry | {"crc32": zlib.crc32(blocks[-1].data)})
    document = json.dumps({"model": model, "arrays": entries}, allow_nan=False).encode()
    opening = OPENING.pack(SIGNATURE, VERSION, len(document), zlib.crc32(document))
    file.write(opening + CHECKSUM.pack(zlib.crc32(opening)) + document)
    for block in blocks:
        file.write(block.data)


def read_container(file: BufferedReader) -> tuple[int, Any, list[np.ndarray]]:
    """The version, the JSON and the arrays. No length is believed until it is seen in the file."""
    size = os.fstat(file.fileno()).st_size

    def read(count: int, checksum: int | None = None) -> np.ndarray:
        require(count <= size - file.tell(), "it is cut short")
        block = np.empty(count, np.uint8)
        file.readinto(block.data)
        require(checksum in (None, zlib.crc32(block.data)), "a checksum does not match")
        return block

    if not SIGNATURE.startswith(file.read(8)):
        raise InputError(f"{file.name} is not a saved model. Make one with `nearkin fit`.")
    file.seek(0)
    opening = read(OPENING.size).tobytes()
    (checksum,) = CHECKSUM.unpack(read(CHECKSUM.size).data)
    require(checksum == zlib.crc32(opening), "a checksum does not match")
    _, version, length, checksum = OPENING.unpack(opening)
    if version > VERSION:
        raise InputError(
            f"{file.name} was saved by a newer nearkin, in format {version}; "
            f"this one reads up to format {VERSION}. Upgrade nearkin to open it."
        )
    require(version > 0, "there is no format 0")
    model, entries = _parse(read(length, checksum).tobytes())
    arrays = []
    for entry in entries:
        stored, shape, order, checksum = _layout(entry, size)
        block = read(math.prod(shape) * stored.itemsize, checksum)
        array = block.view(stored).reshape(shape, order=order)
        arrays.append(array.astype(stored.newbyteorder("="), copy=False))
    require(file.tell() == size, "it goes on past its end")
    return version, model, arrays


def _parse(document: bytes) -> tuple[Any, list[Any]]:
    try:
        parsed = json.loads(document.decode())
    except (ValueError, RecursionError):
        parsed = None
    require(isinstance(parsed, dict) and set(parsed) == {"model", "arrays"}, "its JSON is not ours")
    require(isinstance(parsed["arrays"], list), "its arrays are not listed")
    return parsed["model"], parsed["arrays"]


def _layout(entry: Any, size: int) -> tuple[np.dtype, list[int], Any, int]:
    match entry:
        case {"type": str(name), "shape": [*shape], "order": "C" | "F", "crc32": int(checksum)}:
            whole = all(type(side) is int and 0 <= side < max(size, 2**20) for side in shape)
            valid = name in ARRAY_TYPES and 1 <= len(shape) <= 3 and whole
        case _:
            valid = False
    require(valid, "an array is wrongly described")
    return np.dtype(ARRAY_TYPES[name]), shape, entry["order"], checksum

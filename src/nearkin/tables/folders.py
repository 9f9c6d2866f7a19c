"""The parts of a list that is given as a folder or a pattern."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from nearkin.core.addresses import is_address, shown
from nearkin.core.errors import InputError
from nearkin.core.patterns import regex
from nearkin.tables.files import START_BYTES, File, is_marker

_WILDCARD = regex(r"[*?\[]")
_PARTITION = regex(r"([^=]+)=(.*)")
_NO_VALUE = ("", "__HIVE_DEFAULT_PARTITION__")


@dataclass(frozen=True)
class FilePart:
    """A file or an address, with the cells that folders such as region=N give to all its rows."""

    name: str = field(repr=False)  # an address may hold a password
    partition: Mapping[str, str | None] = field(default_factory=dict)

    def __fspath__(self) -> str:
        return self.name

    def __str__(self) -> str:
        return shown(self.name)


def find_parts(source: str | os.PathLike[str]) -> list[FilePart]:
    """The source itself, or a folder's or a pattern's parts, with part 2 before part 10."""
    if isinstance(source, FilePart):
        return [source]
    name = os.fspath(source)
    path = Path(os.path.expanduser(name))
    if not name:
        raise InputError("The name of a table is empty. Give a file, a folder or an address.")
    if name != "-" and os.path.isdir(path):
        root, matches = path, [path]
    elif os.path.exists(path) or is_address(name) or not _WILDCARD.search(name):
        return [FilePart(name)]
    else:
        root = Path(*takewhile(lambda step: not _WILDCARD.search(step), path.parts))
        matches = [Path(match) for match in glob.glob(str(path), recursive=True)]
        matches = [one for one in matches if not any(map(is_marker, one.parts[len(root.parts) :]))]
    # Links, and a pattern that matches a folder and its files, lead to some files twice.
    files = {os.path.realpath(file): file for one in matches for file in _files_in(one, set())}
    parts = sorted((file for file in files.values() if not _is_empty(file)), key=_natural_order)
    if not parts:
        raise InputError(f"{name}: there is no such file, and no part with anything in it there.")
    partitions = [_partition(part, root) for part in parts]
    blanks = dict.fromkeys(key for partition in partitions for key in partition)
    return [FilePart(str(part), blanks | own) for part, own in zip(parts, partitions, strict=True)]


def _files_in(path: Path, above: set[str]) -> Iterator[Path]:
    if not os.path.isdir(path):
        yield path
    elif (real := os.path.realpath(path)) not in above:
        try:
            names = sorted(os.listdir(path))
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        for name in (name for name in names if not is_marker(name)):
            yield from _files_in(path / name, above | {real})


def _is_empty(path: Path) -> bool:
    if not os.path.isfile(path):  # a pipe or a socket holds no part, but a broken link is refused
        return os.path.exists(path)
    try:
        start = File(str(path), path).start
    except InputError:  # it is said when the part is read
        return False
    return len(start) < START_BYTES and start.strip(b"\xef\xbb\xbf \t\r\n") in (b"", b"[]")


def _natural_order(path: Path) -> tuple[str, Path]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)), path


def _partition(part: Path, root: Path) -> dict[str, str | None]:
    """From the folders below the root, and from its own last ones, as in sales/region=N."""
    own = list(takewhile(_PARTITION.fullmatch, reversed(root.parts)))[::-1]
    pairs = filter(None, map(_PARTITION.fullmatch, [*own, *part.parts[len(root.parts) : -1]]))
    return {unquote(p[1]): None if p[2] in _NO_VALUE else unquote(p[2]) for p in pairs}

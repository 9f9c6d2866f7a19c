"""The one way to write a file: whole or not at all, never over an input, and no less private."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from nearkin.core.errors import InputError
from nearkin.tables.folders import find_parts

_ANYONE = 0o666
_OWNER = 0o700


@dataclass(frozen=True)
class Inputs:
    """The files that an output is made from."""

    paths: tuple[Path, ...] = ()
    redirected: os.stat_result | None = None  # the file behind standard input
    mode: int = 0o777  # the rights that all of them give

    @classmethod
    def of(cls, sources: Iterable[Any]) -> "Inputs":
        """From paths, folders, patterns and `-`. Anything else, such as a frame, is no file."""
        inputs = cls()
        for source in sources:
            # A file that is missing or unreadable is refused by its reader.
            with suppress(OSError, ValueError, RuntimeError):
                if isinstance(source, str | os.PathLike):
                    for part in find_parts(source):
                        with suppress(OSError):
                            inputs += cls._of_file(part.name)
        return inputs

    @classmethod
    def _of_file(cls, name: str) -> "Inputs":
        path = Path(name).expanduser().resolve()
        status = os.fstat(sys.stdin.fileno()) if name == "-" else path.stat()
        if not stat.S_ISREG(status.st_mode):
            return cls()
        mode = _OWNER | (status.st_mode & 0o044) * 3 // 2  # who may read may also be let to write
        return cls((), status, mode) if name == "-" else cls((path,), None, mode)

    def __add__(self, other: "Inputs") -> "Inputs":
        redirected = self.redirected or other.redirected
        return Inputs(self.paths + other.paths, redirected, self.mode & other.mode)

    def include(self, path: Path) -> bool:
        if not path.exists():
            return False
        statuses = [own.stat() for own in self.paths if own.exists()]
        statuses += [self.redirected] if self.redirected else []
        return any(os.path.samestat(path.stat(), status) for status in statuses)


def check_output(path: Path, inputs: Inputs) -> Path:
    """The file that the path leads to, unless it cannot or must not be written."""
    file = path.expanduser().resolve()  # a link keeps pointing to the file
    if inputs.include(file):
        raise InputError(f"{path} is one of the inputs, and would be lost. Pick another name.")
    if file.exists() and not file.is_file():
        raise InputError(f"{path} is not an ordinary file. Pick another name.")
    if not file.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not os.access(file.parent, os.W_OK) or (file.exists() and not os.access(file, os.W_OK)):
        raise InputError(f"Cannot write {path}: it or its folder is read-only.")
    return file


@contextmanager
def whole_file(path: Path, inputs: Inputs) -> Iterator[BinaryIO]:
    """A file that takes the path's place only once it is complete and on the disk."""
    path = check_output(path, inputs)
    draft = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.part")
    mode = inputs.mode & (path.stat().st_mode if path.exists() else _ANYONE)
    try:
        with open(draft, "x+b", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if path.exists():  # it keeps rights that the umask would take away
                draft.chmod(mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

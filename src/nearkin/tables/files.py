"""A file's bytes and text, whether it is on disk, gzipped, zipped or piped in."""

import codecs
import gzip
import io
import itertools
import shutil
import signal
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, cast

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.core.text import quote_some
from nearkin.tables import limits

BLOCK_BYTES = 4 << 20  # enough to keep Polars' threads busy, and little to hold
START_BYTES = 4096  # enough to tell a file's format by
_ZIP_MARK = b"PK\x03\x04"
_GZIP_MARK = b"\x1f\x8b"
_WORKBOOK_MEMBERS = ("[Content_Types].xml", "xl/workbook.xml", "mimetype", "content.xml")
# UTF-32 comes first, since its mark begins like that of UTF-16.
_MARKED_ENCODINGS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8": (codecs.BOM_UTF8,),
}


def is_marker(name: str) -> bool:
    """Whether a file or folder is hidden, or is one that tools leave beside the data.

    _SUCCESS and _temporary are such, but _late.csv and _region=N hold rows.
    """
    is_own = name.startswith("_") and "." not in name and "=" not in name
    is_listed = name.lower() in ("thumbs.db", "desktop.ini") or name.endswith("_$folder$")
    return is_own or is_listed or name.startswith((".", "~$"))


@dataclass
class File:
    """Bytes that can be read more than once. A pipe's are held in memory for that."""

    name: str
    content: Path | bytes
    # Whether the text read so far has one. If not, no cell needs to be searched for our guard.
    has_apostrophes: bool = False

    @classmethod
    def named(cls, name: str) -> "File":
        if hasattr(signal, "siginterrupt"):  # Polars' handler lets a wait for a pipe outlast Ctrl-C
            signal.siginterrupt(signal.SIGINT, True)
        if name == "-":
            return cls("standard input", sys.stdin.buffer.read())
        with _refusing_errors(name):
            path = Path(name).expanduser()
            return cls(name, path.absolute() if path.is_file() else path.read_bytes())

    @contextmanager
    def _open_packed(self) -> Iterator[IO[bytes]]:
        content = self.content
        with (
            _refusing_errors(self.name),
            content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as stream,
        ):
            yield stream

    @cached_property
    def _packed_start(self) -> bytes:
        with self._open_packed() as stream:
            return stream.read(START_BYTES)

    @property
    def _is_gzipped(self) -> bool:
        return self._packed_start.startswith(_GZIP_MARK)

    @cached_property
    def _member(self) -> str | None:
        """The one file in a zip archive. A workbook is a zip too, and is read as it is."""
        members = []
        if self._packed_start.startswith(_ZIP_MARK):
            with self._open_packed() as stream, suppress(zipfile.BadZipFile):
                members = zipfile.ZipFile(stream).infolist()
        if not members or any(member.filename in _WORKBOOK_MEMBERS for member in members):
            return None
        names = [member.filename for member in members if member.file_size]
        names = [name for name in names if not any(map(is_marker, name.split("/")))]
        if len(names) != 1:
            holds = f"{len(names):,} files: {quote_some(names)}" if names else "no file"
            raise InputError(f"{self.name} holds {holds}. Unpack it, or zip one table alone.")
        if any(member.flag_bits & 1 for member in members):
            raise InputError(f"{self.name} is locked with a password. Unpack it first.")
        return names[0]

    @property
    def is_packed(self) -> bool:
        return self._is_gzipped or self._member is not None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self._open_packed() as stream:
            if self._member is not None:
                with zipfile.ZipFile(stream) as archive, archive.open(self._member) as member:
                    yield member
            else:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if self._is_gzipped else stream

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    @cached_property
    def start(self) -> bytes:
        """The first few thousand bytes, unpacked."""
        return self.read(START_BYTES) if self.is_packed else self._packed_start

    @cached_property
    def size(self) -> int:
        """Unpacked bytes are counted up to the limit, since the size that a gzip states wraps."""
        with self.open() as stream:
            if not self.is_packed:
                return stream.seek(0, io.SEEK_END)
            size = 0
            for size in itertools.accumulate(map(len, limits.chunks_of(stream))):
                limits.check_unpacked(size, self.name)
            return size

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """The unpacked bytes as a file, for a library that takes only a path."""
        if isinstance(self.content, Path) and not self.is_packed:
            yield self.content
            return
        limits.check_unpacked(self.size, self.name)
        with TemporaryDirectory(prefix="nearkin-") as folder:
            path = Path(folder, "unpacked")
            with path.open("wb") as copy, self.open() as stream:
                shutil.copyfileobj(stream, copy)
            yield path

    @cached_property
    def marked_encoding(self) -> str | None:
        """What a byte order mark states. It outranks an option, which may be for another file."""
        marked = (name for name, marks in _MARKED_ENCODINGS.items() if self.start.startswith(marks))
        return next(marked, None)

    def blocks(self, encoding: str | None, scale: int = 1) -> Iterator[str]:
        """The text in blocks of whole lines, each `scale` times the usual size."""
        encoding = self.marked_encoding or encoding
        strict = codecs.getincrementaldecoder(encoding or "utf-8")()
        decoder = io.IncrementalNewlineDecoder(strict, translate=True)
        rest, done = "", 0
        with self.open() as stream:
            for chunk in itertools.chain(limits.chunks_of(stream, scale * BLOCK_BYTES), [b""]):
                try:
                    text = decoder.decode(chunk, final=not chunk)
                except UnicodeError as error:
                    raise self._undecodable(error, encoding, done + len(chunk)) from None
                text = rest + (text if done else text.removeprefix("\ufeff"))
                done += len(chunk)
                self.has_apostrophes |= "'" in text
                end = text.rfind("\n") + 1
                rest = text[end:]
                if len(rest) > limits.MOST_ROW_BYTES:
                    raise InputError(
                        f"{self.name}, line {self._line_at(done)} is longer than the limit of "
                        f"{limits.MOST_ROW_BYTES:,} characters. Is it a table?"
                    )
                if end:
                    yield text[:end]
        if rest:
            yield rest + "\n"

    def _line_at(self, offset: int) -> int:
        feeds = returns = 0
        with self.open() as stream:
            while offset > 0 and (chunk := stream.read(min(offset, BLOCK_BYTES))):
                feeds, returns = feeds + chunk.count(b"\n"), returns + chunk.count(b"\r")
                offset -= len(chunk)
        return max(feeds, returns) + 1

    def _undecodable(self, error: UnicodeError, encoding: str | None, end: int) -> InputError:
        place = self.name
        if isinstance(error, UnicodeDecodeError):
            line = self._line_at(end - len(error.object) + error.start)
            place += f", line {line} (byte 0x{error.object[error.start]:02X})"
        if self.marked_encoding:
            return InputError(
                f"{place}: the text is not {encoding}, though its byte order mark says so. "
                "Save it again as UTF-8."
            )
        return InputError(
            f"{place}: the text is not {encoding or 'UTF-8'}. "
            f"Pass {Option('encoding', 'cp1252')} for a CSV saved on Western Windows, "
            f"{Option('encoding', 'utf-16')} for Excel's Unicode text, or save it as UTF-8."
        )


@contextmanager
def _refusing_errors(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{name}: there is no such file.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile):
        raise InputError(f"{name} is a compressed file that is damaged or cut short.") from None
    except NotImplementedError:
        raise InputError(f"{name} is zipped in a way that cannot be read. Unpack it.") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from None

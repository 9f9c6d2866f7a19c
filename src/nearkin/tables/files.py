"""A file's bytes and text, whether it is on disk, gzipped or piped in."""

import codecs
import gzip
import io
import itertools
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from nearkin.core.advice import Option
from nearkin.core.errors import InputError
from nearkin.tables import limits

BLOCK_BYTES = 4 << 20
_GZIP_MARK = b"\x1f\x8b"
_GZIP_BEST_RATIO = 1032


@dataclass(frozen=True)
class File:
    """Bytes that can be read more than once. A pipe's are held in memory for that."""

    name: str
    content: Path | bytes

    @classmethod
    def named(cls, name: str) -> "File":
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

    @property
    def is_gzipped(self) -> bool:
        with self._open_packed() as stream:
            return stream.read(2) == _GZIP_MARK

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self._open_packed() as stream:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if self.is_gzipped else stream

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def check_unpacked_size(self) -> None:
        """Count a gzip's bytes without keeping them: the size that it states can wrap around."""
        with self._open_packed() as stream:
            may_be_too_large = stream.seek(0, 2) * _GZIP_BEST_RATIO > limits.MOST_UNPACKED_BYTES
        if may_be_too_large and self.is_gzipped:
            with self.open() as stream:
                for size in itertools.accumulate(map(len, limits.chunks_of(stream))):
                    limits.check_unpacked(size, self.name)

    def blocks(self, encoding: str | None) -> Iterator[str]:
        """The text in blocks of whole lines, each line ending in a line feed."""
        strict = codecs.getincrementaldecoder(encoding or "utf-8")()
        decoder = io.IncrementalNewlineDecoder(strict, translate=True)
        rest, done = "", 0
        with self.open() as stream:
            for chunk in itertools.chain(limits.chunks_of(stream, BLOCK_BYTES), [b""]):
                try:
                    text = decoder.decode(chunk, final=not chunk)
                except UnicodeError as error:
                    raise self._undecodable(error, encoding, done + len(chunk)) from None
                text = rest + (text if done else text.removeprefix("\ufeff"))
                done += len(chunk)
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
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{name} is a gzip file that is damaged or cut short.") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from None

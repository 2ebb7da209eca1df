"""Files and standard input as lines of text: decompressed, decoded and bounded."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any

import chardet

from qeserve.errors import InputError
from qeserve.terminal import say
from qeserve.zstandard import zstd

STDIN = Path("-")
LONGEST_LINE = 2**20
LONG_LINE_PROBLEM = f"it is over {LONGEST_LINE:,} characters long, and its text is left out"
# Stands for a line that was too long to keep. No decoder gives this half of a surrogate pair.
LONG_LINE = "\ud800"
COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": partial(gzip.compress, compresslevel=3),
    ".zst": zstd.compress,
    ".xz": partial(lzma.compress, preset=1),
    ".bz2": bz2.compress,
}
# By the bytes that a file starts with.
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"\x28\xb5\x2f\xfd": zstd.open,
    rb"\xfd7zXZ\0": lzma.open,
    rb"BZh\d(1AY&SY|\x17rE8P\x90)": bz2.open,
}
# What `surrogateescape` makes of a byte that does not fit the encoding.
UNDECODED = re.compile("[\ud800-\udfff]")
_SAMPLE = 2**16


def extension_of(path: Path) -> str:
    """The extension in lower case, ignoring compression: "tsv" for a.TSV.gz."""
    suffixes = [suffix.lower() for suffix in path.suffixes if suffix.lower() not in COMPRESSORS]
    return suffixes[-1][1:] if suffixes else ""


def display_name(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


class _Replayed(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest, self.position = io.BytesIO(head), rest, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._head.readinto(buffer) or int(self._rest.readinto(buffer))  # type: ignore[attr-defined]
        self.position += count
        return count


class _Decompressed(io.RawIOBase):
    """Names the file in an error, which bzip2 raises as a bare `OSError`."""

    def __init__(self, stream: Any, name: str) -> None:
        self._stream, self._name = stream, name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._stream.readinto(buffer))
        except (EOFError, OSError, zlib.error, zstd.ZstdError, lzma.LZMAError) as error:
            raise InputError(f"{self._name} is damaged or cut short: {error}") from None


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    with _open_counted(path) as (stream, _):
        yield stream


@contextmanager
def _open_counted(path: Path) -> Iterator[tuple[IO[bytes], Callable[[], float | None]]]:
    """The content, and a function that gives the share of the file that has been read."""
    with ExitStack() as stack:
        file = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
        size = path.stat().st_size if path != STDIN and path.is_file() else 0
        raw = _Replayed(magic := file.read(10), file)
        stream: IO[bytes] = io.BufferedReader(raw, _SAMPLE)
        for pattern, decompress in _DECOMPRESSORS.items():
            if re.match(pattern, magic):
                content = _Decompressed(stack.enter_context(decompress(stream)), display_name(path))
                stream = io.BufferedReader(content, _SAMPLE)
        yield stream, lambda: raw.position / size if size else None


@dataclass
class Text:
    name: str
    # Each with its line ending. Only "\n" ends a line, as for `wc -l`.
    lines: Iterator[str]
    encoding: str
    newline: str
    # Its first 64 KiB.
    sample: str
    share_read: Callable[[], float | None]


@contextmanager
def open_text(
    path: Path, encoding: str | None, *, table: bool = True, skip_long: bool = False
) -> Iterator[Text]:
    """A line past the limit is an error or, with `skip_long`, is replaced by `LONG_LINE`."""
    name = display_name(path)
    with _open_counted(path) as (binary, share_read):
        head = binary.read(_SAMPLE)
        stream = io.BufferedReader(_Replayed(head, binary), _SAMPLE)
        encoding = _codec(encoding) if encoding else _detect(head, name)
        sample = head.decode(encoding, "replace").removeprefix("\ufeff")
        first_line, feed, _ = sample.partition("\n")
        # Excel for Mac ended a table's rows with a lone CR.
        ending = "\r" if table and "\r" in sample.rstrip() and not feed else "\n"
        newline = "\r\n" if feed and first_line.endswith("\r") else ending
        text = io.TextIOWrapper(stream, encoding, "surrogateescape", newline=ending)
        lines = _lines(text, name, ending, skip_long)
        yield Text(name, lines, encoding, newline, sample, share_read)


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    return codecs.lookup(encoding).name


@lru_cache(maxsize=16)  # line-aligned files are opened twice
def _detect(head: bytes, name: str) -> str:
    # chardet rules out UTF-8 at the first stray byte, and would misread every other line for it.
    valid = head.decode("utf-8", "ignore")
    valid_letters = len(valid) - len(valid.encode("ascii", "ignore"))
    stray_bytes = len(head) - len(valid.encode())
    if 0 < stray_bytes <= valid_letters:
        return "utf-8"
    # It would load 20 MB of models only to name the language. UTF-16 has zero bytes.
    if valid_letters and not stray_bytes and b"\0" not in head:
        return "utf-8-sig" if head.startswith(codecs.BOM_UTF8) else "utf-8"
    found = chardet.detect(head, encoding_era=chardet.EncodingEra.MODERN_WEB)
    if found["encoding"] is None and stray_bytes:
        if head.startswith(b"PAR1"):
            raise InputError(f"{name} is not text but Parquet: score it alone, as a .parquet file")
        kind = found["mime_type"]
        raise InputError(f"{name} is not text but {kind}: name its --format, or its --encoding")
    # It names no encoding for text with control characters, which crawls have.
    encoding = "utf-8" if found["encoding"] in (None, "ascii") else _codec(str(found["encoding"]))
    if not encoding.startswith("utf"):
        say(f"{name}: reading it as {encoding}; --encoding sets another")
    return encoding


def _lines(text: IO[str], name: str, ending: str, skip_long: bool) -> Iterator[str]:
    number = 0
    try:
        while line := text.readline(LONGEST_LINE + 1):
            number += 1
            if len(line) > LONGEST_LINE:
                if not skip_long:
                    raise InputError(f"{name}, line {number}: over {LONGEST_LINE} characters long")
                quotes = line.count('"')
                while line and not line.endswith(ending):
                    quotes += (line := text.readline(LONGEST_LINE)).count('"')
                # In CSV it may have opened or closed a quoted cell.
                line = LONG_LINE + '"' * (quotes % 2) + ending
            yield line.removeprefix("\ufeff") if number == 1 else line
    except UnicodeError as error:
        raise InputError(f"{name}, after line {number}: {error}") from None


def chomp(line: str) -> str:
    """The line without its ending."""
    return line.removesuffix("\n").removesuffix("\r")

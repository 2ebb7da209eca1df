"""The file formats, each declared once, and the choice of one for an input and an output."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from qeserve.errors import InputError, missing_extra
from qeserve.files.destinations import Destination
from qeserve.files.formats import delimited, json_lines
from qeserve.files.formats.sniffing import structure_of
from qeserve.files.output import Output, Writer
from qeserve.files.streams import COMPRESSORS, extension_of, open_text
from qeserve.files.table import Layout, Table


@dataclass(frozen=True, kw_only=True)
class Format:
    """The reader and the writer are given as "module:name" in this package.

    They are imported on first use, so that no job waits for the libraries of other formats.
    """

    name: str
    extensions: tuple[str, ...]
    help: str
    reader: str
    writer: str
    # Written a line at a time, so a job can resume, and it suits standard output.
    is_text: bool = False
    # Written by annotating the input, so it cannot be made from another format.
    is_localisation: bool = False
    # It shows the wrong words to a reviewer, with or without `--explain`.
    shows_errors: bool = False

    def open_table(self, path: Path, layout: Layout) -> AbstractContextManager[Table]:
        opened: AbstractContextManager[Table] = self._load(self.reader)(path, layout)
        return opened

    def open_writer(self, table: Table, output: Output, destination: Destination) -> Writer:
        writer: Writer = self._load(self.writer)(table, output, destination)
        return writer

    def _load(self, function: str) -> Any:
        try:
            return resolve_name(f"{__name__}.{function}")
        except ModuleNotFoundError as error:
            raise InputError(missing_extra(error, self.name)) from None


FORMATS = (
    TSV := Format(
        name="tsv",
        extensions=("tsv", "tab"),
        help="tab-separated",
        reader="delimited:open_tsv",
        writer="delimited:open_tsv_writer",
        is_text=True,
    ),
    Format(
        name="csv",
        extensions=("csv",),
        help="comma-separated",
        reader="delimited:open_csv",
        writer="delimited:open_csv_writer",
        is_text=True,
    ),
    JSON_LINES := Format(
        name="jsonl",
        extensions=("jsonl", "ndjson", "json"),
        help="JSON Lines",
        reader="json_lines:open_table",
        writer="json_lines:open_writer",
        is_text=True,
    ),
    Format(
        name="xlsx",
        extensions=("xlsx", "xlsm"),
        help="Excel",
        reader="xlsx:open_table",
        writer="xlsx:open_writer",
        shows_errors=True,
    ),
    Format(
        name="parquet",
        extensions=("parquet", "pq"),
        help="with the `parquet` extra",
        reader="parquet:open_table",
        writer="parquet:open_writer",
    ),
    Format(
        name="xliff",
        extensions=("xliff", "xlf", "sdlxliff", "mqxliff", "mxliff"),
        help="XLIFF 1.2 or 2",
        reader="xliff:open_table",
        writer="localisation:open_writer",
        is_localisation=True,
        shows_errors=True,
    ),
    Format(
        name="tmx",
        extensions=("tmx",),
        help="a translation memory",
        reader="tmx:open_table",
        writer="localisation:open_writer",
        is_localisation=True,
        shows_errors=True,
    ),
    Format(
        name="po",
        extensions=("po",),
        help="gettext",
        reader="po:open_table",
        writer="localisation:open_writer",
        is_localisation=True,
        shows_errors=True,
    ),
)
# The output of `--score-only`. It is never read, and no extension chooses it.
_SCORES = Format(
    name="scores", extensions=(), help="", reader="", writer="scores:open_writer", is_text=True
)
_BY_NAME = {entry.name: entry for entry in FORMATS}
_BY_EXTENSION = {extension: entry for entry in FORMATS for extension in entry.extensions}
# These promise a format that is not written. Any other name, such as .txt or .de, promises none.
_FOREIGN = re.compile(
    "x?html?|xml|pdf|rtf|md|docx?|pptx?|xls[b]?|xlt[xm]?|od[st]|numbers|arrow|feather|orc|avro|"
    "db|sqlite3?|pkl|pickle|np[yz]|h5|ya?ml|toml|arb|properties|strings|resx|srt|vtt|ass|tbx|"
    "mo|pot|zip|tar|tgz|7z|rar|lz4|lzma|png|jpe?g|svg"
)


def open_table(path: Path, layout: Layout) -> AbstractContextManager[Table]:
    """Open a file in the format that the user names, or that its extension or content shows."""
    if layout.format and layout.format.lower() not in _BY_EXTENSION:
        raise InputError(f"unknown format {layout.format!r}: choose from {', '.join(_BY_NAME)}")
    named = _BY_EXTENSION.get(layout.format.lower() if layout.format else extension_of(path))
    return named.open_table(path, layout) if named else _open_by_content(path, layout)


@contextmanager
def _open_by_content(path: Path, layout: Layout) -> Iterator[Table]:
    with open_text(path, layout.encoding, skip_long=True) as text:
        if re.match(r'\{\s*"', text.sample):
            yield json_lines.read(path, text, layout)
        elif structure := structure_of(path, text):
            raise InputError(
                f"{text.name} holds {structure}. If it is one of {', '.join(_BY_NAME)}, "
                "name its --format"
            )
        else:
            yield delimited.read(text, "tsv", layout)


def output_format(output: Output, table: Table, input_path: Path) -> Format:
    """The format of the output's extension or, failing that, of the input where that suits."""
    own = _BY_NAME.get(table.format)  # None for line-aligned files
    named = None
    if output.path:
        extension = extension_of(output.path)
        # With the input's extension goes its real format: a .csv that holds tabs keeps them.
        is_like_input = own and extension == extension_of(input_path)
        named = own if is_like_input else _BY_EXTENSION.get(extension)
        _check_name(output.path, named, input_path)
        if extension == "json" and not is_like_input:
            raise InputError(f"{output.path}: results are written as JSON Lines, so name it .jsonl")

    if output.score_only:
        if output.explain or output.only_accepted or (named and not named.is_text):
            raise InputError("--score-only writes one number for each pair, as plain text")
        return _SCORES
    if named:
        chosen = named
    elif output.explain and not (own and own.is_localisation and output.path):
        chosen = JSON_LINES
    elif own and (own.is_text or (own.is_localisation and output.path)):
        chosen = own
    else:
        chosen = TSV

    if chosen.is_localisation and chosen is not own:
        name = chosen.name
        raise InputError(f"only {name} can be written as {name}: name the output .tsv or .xlsx")
    if chosen.is_localisation and output.only_accepted:
        raise InputError("--only-accepted would drop units from a file that must re-import")
    return chosen


def is_input_name(path: Path) -> bool:
    """Whether a file in a folder is scored. JSON there is rarely JSON Lines."""
    return extension_of(path) in _BY_EXTENSION.keys() - {"json"}


def _check_name(path: Path, named: Format | None, input_path: Path) -> None:
    """Refuse a name that would promise another format than the one that is written."""
    extension, like_input = extension_of(path), extension_of(input_path)
    if _FOREIGN.fullmatch(extension) and not named:
        usual = ", ".join(f".{entry.name}" for entry in FORMATS if not entry.is_localisation)
        raise InputError(f"{path}: .{extension} cannot be written. Choose from {usual}")
    if (
        path.suffix.lower() in COMPRESSORS
        and named
        and not (named.is_text or named.is_localisation)
    ):
        raise InputError(f"{path}: .{extension} is compressed already, so drop the {path.suffix}")
    if extension == "xlsm" != like_input or (extension, like_input) == ("xlsx", "xlsm"):
        raise InputError(f"{path}: a workbook with macros is .xlsm, and only such a one")

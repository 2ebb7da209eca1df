"""What every reader makes of a file: rows, each with at most one pair."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any

from qeserve.results import Flag, Result

# What only the file's format can tell about a pair, such as a lost inline tag, and its message.
Fault = tuple[Flag, str]


class Hold(IntEnum):
    """What keeps a unit from being accepted, whatever its score."""

    NONE = 0
    REVIEW = 1  # someone else marked it for review; `--promote` lifts this
    ALWAYS = 2  # above all, a reviewer's rejection

    @property
    def reason(self) -> str:
        if self is Hold.REVIEW:
            return "fuzzy or marked for review by someone else; --promote accepts these"
        return "rejected by a reviewer or, in PO, carried over by msgmerge or not sure to compile"


@dataclass(slots=True)
class Row:
    line: int
    cells: list[Any]
    # None in a row that is skipped, such as an empty one.
    pair: tuple[str, str] | None = None
    # The row as it stands in a text file, without its line ending.
    raw: str = ""
    # Why the pair could not be read.
    problem: str | None = None
    # The keys of a JSON object, which may differ from row to row.
    names: list[str] | None = None
    # The file that `line` is in, where a table is made of several.
    file: str | None = None
    languages: tuple[str | None, str | None] | None = None
    # The remaining fields are set only for localisation files.
    faults: Sequence[Fault] = ()
    hold: Hold = Hold.NONE
    annotate: Callable[[Result], None] | None = None


@dataclass
class Table:
    name: str
    format: str
    rows: Iterator[Row]
    names: list[str]
    # Where each role, such as "source", stands among the cells.
    columns: dict[str, int] = field(default_factory=dict)
    # The header comes last, after any title rows. A file without a header has none of them.
    heading: list[Row] = field(default_factory=list)
    delimiter: str = "\t"
    encoding: str = "utf-8"
    newline: str = "\n"
    # The workbook or Parquet file, and the sheet, that the rows come from.
    path: Path | None = None
    sheet: str | None = None
    # The number of rows, where it is known beforehand.
    size: int | None = None
    # Otherwise the share of the file that has been read, where that is known.
    share_read: Callable[[], float | None] = lambda: None
    # Reads the whole file for its column names, where `names` has only those of the first rows.
    find_all_names: Callable[[], list[str]] | None = None
    # Gives the bytes of a localisation file, with its annotations.
    serialise: Callable[[], Iterable[bytes]] | None = None
    # How many units give no row, by a reason that reads after the number, such as "locked".
    skipped: Counter[str] = field(default_factory=Counter)

    @property
    def is_localisation(self) -> bool:
        return self.serialise is not None


@dataclass(frozen=True)
class Layout:
    """How the user says a file is to be read. Whatever is None is detected from the file."""

    # A name or a number, from 1, for each role that is given.
    columns: dict[str, str] = field(default_factory=dict)
    format: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    source_language: str | None = None
    target_language: str | None = None

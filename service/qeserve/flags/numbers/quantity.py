"""A number with all that is attached to it."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum

Value = Decimal | int


class Need(IntEnum):
    """What the other side has to do about a quantity."""

    # Nothing. It only accounts for a number over there: "first", "both".
    NOTHING = 0
    # It may leave it out or reword it, but not put another in its place: "two", "May", "G20".
    NO_OTHER = 1
    SAME = 2


@dataclass(slots=True, eq=False)
class Quantity:
    start: int
    end: int
    # Every reading, with its multiplier and without its sign.
    values: set[Value]
    need: Need
    # Its readings without the multiplier, where it has one, and that one's powers of ten.
    mantissas: Set[Value] = frozenset()
    powers: frozenset[int] = frozenset()
    # Every unit, currency or role that it may have.
    units: frozenset[str] = frozenset()
    # Those of the other end of what may be a range: "5 to 10 kg".
    shared_units: frozenset[str] = frozenset()
    # How far into its text it stands, from 0 to 1.
    place: float = 0
    has_symbol: bool = False
    # A word beside it sounds like "million" or "billion", and gives it a second value.
    has_loanword: bool = False
    is_word: bool = False
    is_negative: bool = False
    comparison: str | None = None
    # Its runs of digits, where the separators between them may differ by language: "1.2.3".
    groups: tuple[str, ...] = ()
    # What it may be instead: a list, a time as hours and minutes, or two numbers in a row.
    pieces: Sequence["Quantity"] = ()


def is_year(value: Value) -> bool:
    return 1900 <= value < 2100

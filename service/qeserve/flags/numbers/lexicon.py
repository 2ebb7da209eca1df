"""All that one language writes in and beside its numbers.

`scripts/cldr_tables.py` gathers it from CLDR. A table keeps its forms as lines of text, under their
first letters, so that it loads in a millisecond and takes little memory.
"""

import io
import re
import unicodedata
from copy import copy
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

import orjson

from qeserve.flags.numbers.affixes import Affixes
from qeserve.flags.numbers.units import MONTH
from qeserve.languages import Language

TABLES = Path(__file__).parents[1] / "tables" / "cldr.zip"
# Words are listed under this many of their first letters.
START = 3
MIN_STEM, _MAX_ENDING = 4, 5
# Soft hyphens, joiners and the vowel marks of Arabic.
OPTIONAL_MARKS = "\u00ad\u200b-\u200d\u064b-\u0652"
# Hebrew, Arabic and Ethiopic join prepositions to the next word.
_TAKES_PREFIXES = re.compile("[\u0590-\u06ff\u1200-\u137f]").match
_NOT_PART_OF_WORDS = re.compile(rf"[\s{OPTIONAL_MARKS}'’-]")


class Table(NamedTuple):
    # Multipliers, units and currencies. Those that stand before a number are written backwards.
    after: dict[str, str]
    before: dict[str, str]
    # Number words, months and weekdays. The start of a month's stem or a multiplier is a key too.
    words: dict[str, str]
    month_stems: dict[str, int]
    # The other way round: the forms of each of those.
    spellings: dict[str, str]
    minus_words: list[str]
    # The powers of ten, and the units, that it has words of its own for.
    named: list[str | int]
    # Arabic and Hebrew say "two days" by an ending of the noun.
    has_dual: bool
    # Otherwise a currency goes by many other names and spellings than CLDR's.
    has_settled_names: bool


class Formats(NamedTuple):
    """What differs between a language's regions. None allows either."""

    decimal: str | None = None
    group: str | None = None
    is_day_first: bool | None = None
    # Dutch writes "$ 1".
    spaces_currency: bool = False


class Word(NamedTuple):
    values: frozenset[int]
    # MONTH or WEEKDAY, or nothing for a number.
    role: frozenset[str]
    # It is not also an article, an ordinal such as "second", or an abbreviation.
    is_plain: bool


def squeeze(words: str) -> str:
    """Spaces, hyphens and case vary, so number words are compared without them."""
    if words.isascii() and words.isalpha():
        return words.lower()
    return unicodedata.normalize("NFC", _NOT_PART_OF_WORDS.sub("", words).replace("İ", "i").lower())


class Lexicon:
    def __init__(self, name: str, formats: Formats) -> None:
        self.table, self.formats = _table(name), formats
        self.is_english = name.partition("_")[0] == "en"
        self.spells_numbers = bool(self.spellings(1))
        self.named = set(self.table.named)
        self.after = Affixes(self.table.after, is_inflected=True)
        self.before = Affixes(self.table.before, is_inflected=False)
        self.names = cache(self._names)

    @cached_property
    def with_any_separators(self) -> "Lexicon":
        lenient = copy(self)
        lenient.formats = Formats()
        return lenient

    @cached_property
    def as_a_guess(self) -> "Lexicon":
        """For a text that may be in another language, whose words would not be recognised."""
        lenient = copy(self.with_any_separators)
        lenient.spells_numbers, lenient.named = False, set()
        return lenient

    def look_up(self, form: str) -> Word | None:
        _, found, rest = self.table.words.get(form[:START], "").partition(f"\n{form}\t")
        return _word(rest[: rest.index("\n")]) if found else None

    def starts_word(self, form: str) -> bool:
        lines = self.table.words.get(form[:START])
        return lines is not None and (len(form) < START or f"\n{form}" in lines)

    def inflected_month(self, form: str) -> Word | None:
        """Such a form counts only beside a numeral."""
        stems = self.table.month_stems
        for end in range(len(form), max(MIN_STEM, len(form) - _MAX_ENDING) - 1, -1):
            if month := stems.get(form[:end]):
                return _word(f"{month} {MONTH} 0")
        return None

    def number_like(self, form: str) -> int | None:
        """The number from 3 to 12 whose word this is, with another ending or a short prefix."""
        starts = range(3 if _TAKES_PREFIXES(form) else 1)
        stems = (form[n:end] for n in starts for end in range(len(form), len(form) - 5, -1))
        return next(filter(None, map(self._number_stems.get, stems)), None)

    @cached_property
    def _number_stems(self) -> dict[str, int]:
        stems = {}
        for number in range(3, 13):
            for form in self.spellings(number):
                word = self.look_up(form)
                stem = form[:-1] if len(form) > 4 else form
                if word and word.is_plain and (len(stem) > 3 or len(stem.encode()) > 5):
                    stems[stem] = number
        return stems

    def spellings(self, value: int, role: str = "") -> list[str]:
        """The forms of a common number, a month or a weekday."""
        listed = self.table.spellings.get(f"{role}{value}")
        return listed.split("|") if listed else []

    def has_name_of(self, role: str, text: str) -> bool:
        """Whether any month, or any weekday, is in a text in lower case."""
        return any(name in text for value in range(13) for name in self.spellings(value, role))

    def _names(self, meaning: str | int) -> list[str]:
        """Each way to write a unit, or the multiplier of a power of ten."""
        backwards = self.before.forms(meaning)
        return sorted({*self.after.forms(meaning), *(form[::-1] for form in backwards)})


@lru_cache(maxsize=1024)
def lexicon_of(language: Language | None) -> Lexicon:
    """Without a language it knows English words and symbols, and takes any separators."""
    if language is None:
        return _lexicon("en", Formats()).as_a_guess
    code, script, region = language
    for parts in ((code, script, region), (code, script), (code, region), (code,)):
        if found := _index().get("_".join(filter(None, parts))):
            return _lexicon(found[0], Formats(*found[1]))
    return _lexicon("root", Formats())


@cache
def english_tokens() -> dict[str, Word]:
    """English number words, months and weekdays as a text writes them, but not "may" or "a"."""
    lines = re.findall("(.+)\t(.+)", "".join(_table("en").words.values()))
    return {
        case(form): word
        for form, line in lines
        if (word := _word(line)).is_plain or word.role
        for case in (str.title, str.upper, *[str.lower] * (not word.role))
    }


_lexicon = cache(Lexicon)


@cache
def _word(line: str) -> Word:
    values, role, is_plain = line.split(" ")
    return Word(frozenset(map(int, values.split(","))), frozenset(role.split()), is_plain == "1")


@cache
def _table(name: str) -> Table:
    return Table(**_read(name))


@cache
def _index() -> Any:
    """Each locale's table and formats."""
    return _read("index")


def _read(name: str) -> Any:
    return orjson.loads(_archive().read(f"{name}.json"))


@cache
def _archive() -> ZipFile:
    """It is held in memory, since forked workers would share the offset of an open file."""
    return ZipFile(io.BytesIO(TABLES.read_bytes()))

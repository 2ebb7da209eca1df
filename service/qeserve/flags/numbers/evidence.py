"""One side's quantities, and what else in its text may stand for a quantity of the other side."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from qeserve.flags.numbers.affixes import fold
from qeserve.flags.numbers.lexicon import Lexicon, squeeze
from qeserve.flags.numbers.loanwords import month_like, sounds_like
from qeserve.flags.numbers.matching import family, keys
from qeserve.flags.numbers.quantity import Need, Quantity, Value, is_year
from qeserve.flags.numbers.reading import attach_loanword, read_numerals, read_words, words_beside
from qeserve.flags.numbers.units import MONTH, WEEKDAY
from qeserve.flags.side import Side
from qeserve.text.scripts import HAN, HANGUL, LETTER, UNSPACED

_CLOCK = re.compile(r"\d\s?(?:[ap]\.?m\b|h\b|uhr|uur|o.clock|[時时点點시])|\d:\d\d", re.IGNORECASE)
_ONE = re.compile(r"\b(?:one|once|single)\b", re.IGNORECASE)
_AMBIGUOUS = re.compile(r"(?<![\d.,])\d{1,3}[.,]\d{3}(?![\d.,]?\d)")
_WORD = re.compile(f"(?:{LETTER}|[{UNSPACED}]){{1,40}}")
_IS_HAN = re.compile(f"[{HAN}]").match
_SIGN = re.compile("[-−–－(△▲]")
# In these, with Hebrew and Arabic, a number word need not follow a space.
_JOINS_WORDS = re.compile(f"[{UNSPACED}{HANGUL}\u0590-\u06ff]").match
# How many characters on each side of a number are searched for a word that belongs to it.
_NEARBY = 40
# Larger numbers are written in several words, which are read one by one.
_MAX_SPELLED = 10**6
_MAX_PART_LENGTH = 10


class Evidence:
    def __init__(self, side: Side, lexicon: Lexicon) -> None:
        self.side, self.text, self.lexicon = side, side.prose, lexicon
        self._spelled: dict[int, bool] = {}
        self.numerals = read_numerals(side.prose, lexicon)

    @cached_property
    def quantities(self) -> list[Quantity]:
        for numeral in self.numerals if not self.lexicon.is_english else ():
            attach_loanword(numeral, self.text)
        words = read_words(self.text, self.lexicon, self.numerals)
        quantities = sorted(self.numerals + words, key=lambda quantity: quantity.start)
        for quantity in quantities:
            for part in (quantity, *quantity.pieces):
                part.place = quantity.start / len(self.text)
        return quantities

    def quote(self, quantity: Quantity) -> str:
        return self.side.text[quantity.start : quantity.end].strip().rstrip(".")

    def ambiguous_digits(self, quantity: Quantity) -> str | None:
        """Its digits as they are written, if they have one separator and three more: "1,500"."""
        found = _AMBIGUOUS.search(self.text, quantity.start, quantity.end)
        return found[0] if found and not quantity.powers else None

    @property
    def ambiguous_numerals(self) -> set[str | None]:
        return {self.ambiguous_digits(q) for q in self.numerals if q.end - q.start > 4} - {None}

    @cached_property
    def by_key(self) -> dict[object, Quantity]:
        parts = (part for quantity in self.quantities for part in (quantity, *quantity.pieces))
        return {key: part for part in parts if family(part) in (None, MONTH) for key in keys(part)}

    @cached_property
    def short_years(self) -> set[Value]:
        return {key % 100 for key in self.by_key if isinstance(key, int) and is_year(key)}

    @cached_property
    def hundreds_of_years(self) -> set[int]:
        return {key // 100 for key in self.by_key if isinstance(key, int) and key % 10 == 0}

    @property
    def has_word_for_one(self) -> bool:
        """In English "a" does not count. Other languages do not tell it from "one"."""
        return 1 in self.by_key and (not self.lexicon.is_english or bool(_ONE.search(self.text)))

    def has_short_year(self, value: Value) -> bool:
        """A translation may expand the 19 of "SS19", but its "COVID-19" or September is no year."""
        found = self.by_key.get(value)
        if not found or self.side.name == "source":
            return bool(found)
        return found.need == Need.SAME or (found.is_word and value > 12)

    @cached_property
    def weekday_numbers(self) -> set[Value]:
        """Monday is day 1 in Chinese, and day 2 in Vietnamese and Portuguese."""
        days = (min(q.values) for q in self.quantities if family(q) == WEEKDAY)
        return {day + first for day in days for first in (1, 2)}

    @cached_property
    def has_clock(self) -> bool:
        return bool(_CLOCK.search(self.text))

    def may_be_negative(self, quantity: Quantity) -> bool:
        """By a sign that was not read as one, an accountant's brackets, or a word."""
        before, after = (
            self.text[max(quantity.start - 2, 0) : quantity.start],
            self.text[quantity.end : quantity.end + 1],
        )
        nearby = squeeze(self._nearby(quantity))
        words = self.lexicon.table.minus_words
        return bool(_SIGN.search(before)) or after in ("-", "−") or any(w in nearby for w in words)

    def _nearby(self, quantity: Quantity, reach: int = _NEARBY) -> str:
        return fold(self.text[max(quantity.start - reach, 0) : quantity.end + reach])

    @cached_property
    def _squeezed(self) -> str:
        return "".join(map(squeeze, re.findall(r"\S{1,64}", self.text)))

    @cached_property
    def _other_words(self) -> str:
        """The text, squeezed, without the number words that were read."""
        letters = list(self.text)
        for word in self.quantities:
            if word.is_word and word.need:
                letters[word.start : word.end] = "|" * (word.end - word.start)
        words = re.findall(r"\S{1,64}", "".join(letters))
        return " " + " ".join(map(squeeze, words))

    def spells(self, number: int) -> bool:
        """Whether the number is there in a form that was not read, or inside a longer word."""
        if not 0 < number < _MAX_SPELLED:
            return False
        if number not in self._spelled:
            self._spelled[number] = self._search_spelled(number)
        return self._spelled[number]

    def _search_spelled(self, number: int) -> bool:
        for form in self.lexicon.spellings(number):
            if len(form) > 7:
                found = form[:-2] in self._squeezed
            elif _JOINS_WORDS(form):
                found = form[: max(len(form) - 1, 3)] in self._other_words
            else:
                found = f" {form[: max(len(form) - 1, 3)]}" in self._other_words
            if found:
                return True
        # A compound has the words of its parts close together.
        text, parts = self._squeezed, _parts_of(number)
        reach = _MAX_PART_LENGTH * len(parts)
        for part in parts if len(parts) > 1 else ():
            places = [text.index(stem) for stem in self._stems(part) if stem in text]
            if not places:
                return False
            text = text[max(min(places) - reach, 0) : min(places) + reach]
        return len(parts) > 1

    def _stems(self, number: int) -> set[str]:
        return {_stem(form, 2 if number > 10 else 3) for form in self.lexicon.spellings(number)}

    def misspelled_months(self) -> Iterator[Quantity]:
        """Words beside a numeral that sound like a month."""
        beside = {word for numeral in self.numerals for word in words_beside(numeral, self.text)}
        return self._unread(lambda word: word in beside and month_like(word, self.lexicon))

    def inflected_numbers(self) -> Iterator[Quantity]:
        return self._unread(lambda word: self.lexicon.number_like(squeeze(word)))

    def _unread(self, value_of: Callable[[str], int | None]) -> Iterator[Quantity]:
        for match in _WORD.finditer(self.text):
            if (value := value_of(match[0])) and not self.lexicon.look_up(squeeze(match[0])):
                yield Quantity(*match.span(), {value}, Need.NOTHING, is_word=True)

    def has_beside(self, unit: str, quantity: Quantity) -> bool:
        """Whether one of the next few words is surely the unit's name."""
        names = [name for name in self.lexicon.names(unit) if len(name) > 2]
        return any(
            unit in sounds_like(word)
            or any(word.startswith(_stem(name, 2)) and len(word) < len(name) + 5 for name in names)
            for word in map(fold, words_beside(quantity, self.text))
        )

    def mentions(self, meaning: str | int, quantity: Quantity, reach: int = _NEARBY) -> bool:
        """Whether a word near the quantity may be the name of the unit or multiplier."""
        nearby = self._nearby(quantity, reach)
        return any(_may_have(name, nearby) for name in self.lexicon.names(meaning)) or any(
            meaning in sounds_like(word) for word in _WORD.findall(nearby)
        )


def _stem(name: str, ending: int) -> str:
    return name[: max(3, len(name) - ending)]


def _may_have(name: str, text: str) -> bool:
    if _IS_HAN(name[-1]) and not _IS_HAN(name):  # か月 is also written ヶ月
        return name[-1] in text
    if len(name.encode()) > 2 or not name.isalpha():
        return _stem(name, 3) in text
    return len(name) > 1 and bool(re.search(rf"\b{name}|\d{name}", text))


def _parts_of(number: int) -> list[int]:
    """The numbers whose words make up another's: 200, 50 and 4."""
    thousands, rest = divmod(number, 1000)
    if thousands > 10:
        return _parts_of(thousands) + _parts_of(rest) + [1000]
    low = [rest % 100] if rest % 100 < 20 else [rest % 100 // 10 * 10, rest % 10]
    return list(filter(None, (thousands * 1000, rest // 100 * 100, *low)))

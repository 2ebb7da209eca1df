"""What CLDR says that a language writes beside its numbers, read through Babel."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cache
from itertools import product

from babel import Locale
from babel.core import get_global
from babel.dates import format_timedelta
from babel.numbers import get_currency_name
from babel.units import format_unit

from qeserve.flags.numbers.units import MEANINGS, MONTH, SIZES

# A form that stands before its number, one that stands after it, and what they mean.
Pattern = tuple[str, str, str | int]

_NUMBER = re.compile(r"\d(?:[\d.,٫]*\d)?")
# Between them, these take every plural form of every language.
_COUNTS = (1, 2, 3, 5, 11, 21, 100, 1.5)
# CLDR's narrow symbols, which Babel leaves out, by the English names of their currencies.
_SHARED_SYMBOLS = {
    "$": "Dollar|Peso",
    "£": "Pound",
    "¥": "Yen|Yuan",
    "￥": "Yen|Yuan",
    "Rs": "Rupee",
}


def multiplier_patterns(locale: Locale) -> Iterator[Pattern]:
    """Such as "0 Mio." and "0万". A multiplier of two words is read as one after the other."""
    for by_count in locale.compact_decimal_formats.values():
        for by_size in by_count.values():
            for size, pattern in by_size.items():
                written = pattern.pattern.partition(";")[0].replace("'", "")
                before, zeros, after, *_ = *re.split("(0+)", written, maxsplit=1), "", ""
                if zeros and len(f"{before} {after}".split()) == 1:
                    yield before, after, len(size) - len(zeros)


def unit_patterns(
    locale: Locale, lengths: Sequence[str] = ("long", "short", "narrow")
) -> Iterator[Pattern]:
    counts = {locale.plural_form(count): count for count in _COUNTS}.values()
    for unit, meanings in MEANINGS.items():
        for length in lengths:
            for count in counts:
                written = format_unit(count, unit, length, locale=locale)
                before, *after = _NUMBER.split(written, maxsplit=1)
                # Narrow forms in letters, such as "d" for a day, are too ambiguous.
                is_vague = length == "narrow" and re.fullmatch(r"\W*[^\W\d]\W*", "".join(after))
                if after and unit not in written and not (is_vague and written.isascii()):
                    yield from ((before, after[0], meaning) for meaning in meanings)
                    if unit == "mass-pound" and length == "long":
                        yield before, after[0], "GBP"


def period_patterns(locale: Locale) -> Iterator[Pattern]:
    """The noun of "in 5 days" and "5 days ago", which is often in another case than the unit's.

    Some languages have only these. The noun is the word that no other period's phrases have.
    """
    counts = {locale.plural_form(count): count for count in _COUNTS if count % 1 == 0}.values()
    periods = defaultdict(set)
    for period in ("second", "minute", "hour", "day", "week", "month", "year"):
        unit = f"duration-{period}"
        for count, sign in product(counts, (1, -1)):
            delta = timedelta(seconds=sign * count * SIZES[unit].factor)
            # With this threshold, Babel moves on to no larger period.
            phrase = format_timedelta(delta, period, math.inf, add_direction=True, locale=locale)
            before, *after = _NUMBER.split(phrase.lower(), maxsplit=1)
            for is_before, words in ((True, before), (False, "".join(after))):
                for word in words.split() if after else ():
                    periods[word.strip(".")].add((unit, is_before))
    for word, uses in periods.items():
        if len({unit for unit, _ in uses}) == 1 and len(word.encode()) > 2:
            for unit, is_before in uses:
                yield (word, "", unit) if is_before else ("", word, unit)


def currency_symbols(locale: Locale) -> Iterator[tuple[str, str]]:
    english = Locale("en").currencies
    for code in _currencies():
        yield code, code
        if symbol := locale.currency_symbols.get(code):
            yield symbol, code
        for symbol, names in _SHARED_SYMBOLS.items():
            if re.search(names, english.get(code, "")):
                yield symbol, code


def currency_names(locale: Locale) -> Iterator[tuple[str, str]]:
    """Whole names, and words such as "dollar" that several of them share or that end one."""
    counts = {locale.plural_form(count): count for count in _COUNTS}.values()
    by_word = defaultdict(set)
    for code in _currencies() & locale.currencies.keys():
        for name in {get_currency_name(code, count, locale) for count in (None, *counts)}:
            yield name, code
            for word in re.split(r"[\s・-]", name.lower()):
                by_word[word].add(code)
    for word, codes in by_word.items():
        if len(word.encode()) > 3 and (len(codes) > 1 or not codes.isdisjoint(_MOST_TRADED)):
            yield from ((word, code) for code in codes)


_MOST_TRADED = {"USD", "EUR", "JPY", "GBP", "CNY"}


@cache
def _currencies() -> frozenset[str]:
    """Those that are legal tender today."""
    periods = get_global("territory_currencies").values()
    return frozenset(
        code for some in periods for code, _, end, tender in some if tender and not end
    )


def month_names(locale: Locale, width: str) -> Iterator[tuple[str, int]]:
    for by_width in locale.months.values():
        yield from ((name, month) for month, name in by_width[width].items())


def weekday_names(locale: Locale) -> Iterator[tuple[str, int]]:
    for by_width in locale.days.values():
        yield from ((name, day) for day, name in by_width["wide"].items())
        # Chinese writes 周六 as often as 星期六. Other languages' short forms are ambiguous.
        if locale.language in ("zh", "yue"):
            yield from ((name, day) for day, name in by_width["abbreviated"].items())


def month_patterns(locale: Locale) -> Iterator[Pattern]:
    """For languages that number their months: "3月", "tháng 3"."""
    for width in ("wide", "abbreviated"):
        for name, month in month_names(locale, width):
            before, *after = _NUMBER.split(name, maxsplit=1)
            if after and month == 3:
                yield before, after[0], MONTH


def is_day_first(locale: Locale) -> bool | None:
    """The order in a date that ends in its year, or None if the language has no such dates."""
    pattern = locale.date_formats["short"].pattern
    day, month, year = (pattern.find(field) for field in "dMy")
    return day < month if year > max(day, month) else None

"""Write the tables that `qeserve.flags.numbers.lexicon` reads, from CLDR.

Gathering one language takes Babel and unicode-rbnf 50 ms and 1.4 MB, and reading its table a
twentieth of that. Run this after upgrading either, or after a change to the units.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from babel import Locale, localedata
from babel.numbers import get_decimal_symbol, get_group_symbol
from unicode_rbnf import RbnfEngine

import cldr_patterns as cldr
from cldr_spelling import LISTED, Spelling
from qeserve.flags.numbers.affixes import MIN_NAME_LENGTH, fold
from qeserve.flags.numbers.lexicon import MIN_STEM, START, TABLES, Formats, Table, squeeze
from qeserve.flags.numbers.units import CELSIUS, FAHRENHEIT, MONTH, PERCENT, WEEKDAY

# Symbols are used in any language, and CLDR has only one way to write each.
_MORE_SYMBOLS = {
    **dict.fromkeys(("ºC", "° C", "℃"), CELSIUS),
    **dict.fromkeys(("ºF", "° F", "℉"), FAHRENHEIT),
    **dict.fromkeys(("µg", "mcg"), "mass-microgram"),
    **dict.fromkeys(("%", "％", "٪"), PERCENT),
    "lbs": "mass-pound",
    "kph": "speed-kilometer-per-hour",
}
_ABBREVIATED_MULTIPLIERS = {"k": 3, "m": 6, "mn": 6, "b": 9, "bn": 9, "tn": 12}
# English that CLDR lacks. Most pairs have an English side, and other languages use digits here.
_ENGLISH_AFFIXES: dict[str, str | int] = {
    "per cent": PERCENT,
    "percentage": PERCENT,
    "lakh": 5,
    "crore": 7,
    "quid": "GBP",
}
_ENGLISH_WORDS = {
    **dict.fromkeys(("a", "an", "once", "single"), (1,)),
    **dict.fromkeys(("twice", "both", "couple", "pair", "double", "doubled", "twin"), (2,)),
    **dict.fromkeys(("thrice", "triple", "tripled", "trio"), (3,)),
    **dict.fromkeys(("decade", "decades"), (10,)),
    **dict.fromkeys(("century", "centuries"), (100,)),
    **dict.fromkeys(("noon", "midday", "midnight"), (0, 12, 24)),
    "dozen": (6, 12),
    "half": (2, 30, 50),
    "quarter": (4, 15, 25),
    "fortnight": (2, 14, 15),
}
_IS_THAI_OR_KIN = re.compile("[\u0e00-\u109f\u1780-\u17ff]").match
# A tag without a script takes either.
_ALSO = {"zh": ["zh_Hant"], "sr": ["sr_Latn"]}
ENGLISH = Locale("en")
# British "metres", and "tonnes".
ALL_ENGLISH = [ENGLISH, Locale("en", "001")]


@cache
def symbols() -> list[cldr.Pattern]:
    """What any language may write."""
    # "5 in" is rarely a length.
    patterns = [
        (before, after, unit)
        for before, after, unit in cldr.unit_patterns(ENGLISH, ["short"])
        if after.strip() not in ("in", "st", "c", "day", "days", "byte", "bar", "ha")
    ]
    patterns += [("", symbol, unit) for symbol, unit in _MORE_SYMBOLS.items()]
    patterns += [("", symbol, power) for symbol, power in _ABBREVIATED_MULTIPLIERS.items()]
    for symbol, code in cldr.currency_symbols(ENGLISH):
        patterns += [(symbol, "", code), ("", symbol, code)]
    return [*patterns, ("%", "", PERCENT), ("٪", "", PERCENT)]


def patterns_of(locale: Locale) -> Iterator[cldr.Pattern]:
    yield from cldr.multiplier_patterns(locale)
    yield from cldr.unit_patterns(locale)
    yield from cldr.period_patterns(locale)
    yield from cldr.month_patterns(locale)
    yield from (("", name, code) for name, code in cldr.currency_names(locale))
    for symbol, code in cldr.currency_symbols(locale):
        yield from ((symbol, "", code), ("", symbol, code))
    if locale == ENGLISH:
        yield from (("", word, meaning) for word, meaning in _ENGLISH_AFFIXES.items())


def pack_affixes(forms: Iterable[tuple[str, str | int]], *, is_inflected: bool) -> dict[str, str]:
    """A line for each form and its meanings, under its first two letters, longest first."""
    meanings = defaultdict(set)
    for written, meaning in forms:
        form = " ".join(written.replace("‑", " ").replace("-", " ").split())
        form = form.strip(" .\u200e\u200f\u061c")
        # Inflection changes the last vowel: "milione", "milioni".
        if (
            is_inflected
            and len(form.rpartition(" ")[2]) > MIN_NAME_LENGTH
            and form[-1] in "aeëiouyаеиіоыяьαοიի"
        ):
            form = form[:-1]
        # One letter of Thai, Khmer or Burmese is the start of many words.
        if form and not (len(form) == 1 and _IS_THAI_OR_KIN(form)):
            meanings[form if len(form) < MIN_NAME_LENGTH else fold(form)].add(str(meaning))
    packed: dict[str, str] = defaultdict(str)
    for form in sorted(meanings, key=lambda form: (-len(form), form)):
        packed[fold(form[:2])] += f"{form}\t{' '.join(sorted(meanings[form]))}\n"
    # A form of one letter is also under each two letters that start with it.
    return {start: lines + packed.get(start[:-1], "") for start, lines in packed.items()}


def pack_words(locales: list[Locale], spelling: Spelling | None) -> dict[str, str]:
    """A line for each number word, month and weekday, under its first letters."""
    values, plain = defaultdict(set), set()
    roles: dict[str, str] = {}
    for written, value, is_cardinal in spelling.words() if spelling else ():
        values[form := squeeze(written)].add(value)
        if is_cardinal and value > 1:
            plain.add(form)
    for form, more in _ENGLISH_WORDS.items() if ENGLISH in locales else ():
        values[form].update(more)
    for locale in locales:
        for role, names, is_plain in (
            (MONTH, cldr.month_names(locale, "wide"), True),
            (WEEKDAY, cldr.weekday_names(locale), True),
            (MONTH, cldr.month_names(locale, "abbreviated"), False),
        ):
            for name, value in names:
                form = squeeze(name).rstrip(".")
                if form in values and roles.get(form) != role:  # "sept", "segunda"
                    values[form].add(value)
                    roles.pop(form, None)
                    plain.discard(form)
                elif form not in values and not any(map(str.isdigit, form)):
                    values[form], roles[form] = {value}, role
                    plain |= {form} if is_plain else set()
    packed: dict[str, str] = defaultdict(lambda: "\n")
    for form in sorted(values):
        listed = ",".join(map(str, sorted(values[form])))
        packed[form[:START]] += f"{form}\t{listed} {roles.get(form, '')} {form in plain:d}\n"
    return packed


def pack_spellings(locales: list[Locale], spelling: Spelling | None) -> dict[str, str]:
    forms = defaultdict(set, {str(n): spelling.forms(n) for n in LISTED} if spelling else {})
    for locale in locales:
        for name, day in cldr.weekday_names(locale):
            forms[f"{WEEKDAY}{day}"].add(name.lower())
        for name, month in cldr.month_names(locale, "wide"):
            if not any(map(str.isdigit, name)):
                forms[f"{MONTH}{month}"].add(name.lower())
    return {key: "|".join(sorted(some)) for key, some in forms.items()}


def month_stems(locales: list[Locale]) -> dict[str, int]:
    """English names are among them, since many translators keep those."""
    months = defaultdict(set)
    for locale in [] if ENGLISH in locales else [*locales, ENGLISH]:
        for name, month in cldr.month_names(locale, "wide"):
            form = squeeze(name)
            months[form[: max(len(form) - 2, MIN_STEM)]].add(month)
    return {stem: min(values) for stem, values in months.items() if len(values) == 1}


def table_of(locale: Locale | None) -> Table:
    """Without a locale, it has only symbols and English months."""
    locales = [locale, *map(Locale.parse, _ALSO.get(str(locale), ()))] if locale else []
    locales += ALL_ENGLISH * bool(locale and locale.language == "en")
    rules = locale and rules_of(locale)
    spelling = Spelling(rules) if rules else None
    patterns = [*symbols(), *(pattern for each in locales for pattern in patterns_of(each))]
    patterns += [("", *multiplier) for multiplier in spelling.multipliers()] if spelling else []
    multipliers = {
        (squeeze(before + after), meaning)
        for before, after, meaning in patterns
        if isinstance(meaning, int) and len((before + after).strip().encode()) > 2
    }
    fallbacks = set(cldr.unit_patterns(Locale("root"), ["long"]))
    # In Thai, Khmer, Lao and Burmese, a word is spelled and spaced in many ways.
    named_units = {
        unit
        for each in locales
        for before, after, unit in (
            *cldr.period_patterns(each),
            *cldr.unit_patterns(each, ["long"]),
        )
        if len((name := (before + after).strip()).encode()) > 2 and not _IS_THAI_OR_KIN(name)
        if (before, after, unit) not in fallbacks
    }
    words, stems = pack_words(locales, spelling), month_stems(locales)
    for form in (*words, *stems, *(form for form, _ in multipliers)):
        for length in range(1, START + 1):
            words.setdefault(form[:length], "\n")
    return Table(
        # A unit such as 摂氏5度 is told by what stands before the number.
        after=pack_affixes(((a, m) for b, a, m in patterns if not b), is_inflected=True),
        before=pack_affixes(((b[::-1], m) for b, _, m in patterns), is_inflected=False),
        words=words,
        month_stems=stems,
        spellings=pack_spellings(locales, spelling),
        minus_words=sorted(spelling.minus_words()) if spelling else ["minus"],
        named=sorted({power for _, power in multipliers} | named_units, key=str)
        if multipliers
        else [],
        has_dual=bool(locale and "two" in locale.plural_form.tags),
        has_settled_names=bool(
            locale
            and locale.character_order == "left-to-right"
            and locale.language not in ("km", "lo", "my", "th")
        ),
    )


def rules_of(locale: Locale) -> str | None:
    """The name of its rules for spelling numbers out."""
    names = (f"{locale.language}_{part}" for part in (locale.script, locale.territory))
    supported = RbnfEngine.get_supported_languages()
    return next((name for name in (*names, locale.language) if name in supported), None)


def owner_of(locale: Locale) -> Locale:
    """A region shares its language's table, unless it has other number words or multipliers."""
    name = "_".join(filter(None, (locale.language, locale.script)))
    parent = Locale.parse(name) if localedata.exists(name) else locale

    def particulars(one: Locale) -> tuple[object, ...]:
        return rules_of(one), set(cldr.multiplier_patterns(one))

    return parent if particulars(parent) == particulars(locale) else locale


def formats_of(locale: Locale) -> Formats:
    # Text that is tagged only as English may be American or British.
    is_day_first = None if locale == ENGLISH else cldr.is_day_first(locale)
    spaces_currency = locale.currency_formats["standard"].pattern[1] == "\xa0"
    decimal, group = get_decimal_symbol(locale), get_group_symbol(locale)
    return Formats(decimal, group, is_day_first, spaces_currency)


def main() -> None:
    locales = [Locale.parse(name) for name in sorted(localedata.locale_identifiers())]
    owners = {locale: owner_of(locale) for locale in locales if not locale.variant}
    contents = {
        "index": {str(one): (str(owner), formats_of(one)) for one, owner in owners.items()},
        "root": table_of(None)._asdict(),
        **{str(owner): table_of(owner)._asdict() for owner in dict.fromkeys(owners.values())},
    }
    with ZipFile(TABLES, "w") as archive:
        for name, content in contents.items():
            text = json.dumps(content, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
            archive.writestr(ZipInfo(f"{name}.json"), text, ZIP_DEFLATED, 9)


if __name__ == "__main__":
    main()

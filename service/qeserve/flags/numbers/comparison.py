"""The faults in the quantities of a pair whose languages are known or guessed."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice, zip_longest

from qeserve.flags.finding import Finding
from qeserve.flags.numbers.evidence import Evidence
from qeserve.flags.numbers.matching import (
    Match,
    family,
    is_converted,
    keys,
    pair_up,
    swapped_units,
    units_conflict,
)
from qeserve.flags.numbers.quantity import Need, Quantity, Value, is_year
from qeserve.flags.numbers.units import DAY, MONTH, PERCENT, PERIODS, SIZES, WEEKDAY

# Where a language's number words are not known, a number up to these may be one of them: in a text
# without digits, and in one that has some.
_MAX_SPELLED_OUT, _MAX_SPELLED_AMONG_DIGITS = 20, 12
# Each costs a search of the other text, so a long text is not searched for more than this many.
_MAX_UNACCOUNTED = 200
# A translation never leaves these to be understood, as it may "miles" or "years".
_DOSES = {f"mass-{size}gram" for size in ("micro", "milli", "", "kilo")} | {"volume-milliliter"}
_LIST = re.compile(r"(?<![\d,.，])[1-9]\d\d(?:[,，][1-9]\d\d)+(?![,.，]?\d)")
# Units that are mistaken for one another.
_RIVALS = [
    PERIODS,
    frozenset(("USD", "EUR", "GBP")),
    frozenset(("length-mile", "length-kilometer")),
]
# A language has one word for each of these, which a translation has within so many characters.
_NAMED, _SENTENCE = {"duration-week", "duration-month", "length-kilometer"}, 300


def compare(source: Evidence, translation: Evidence) -> Iterator[Finding]:
    changed = partial(_changed, source, translation)
    find_more = partial(_other_readings, source, translation)
    matches, missing, added = pair_up(source.quantities, translation.quantities, find_more)
    yield from compare_matches(matches, source, translation)

    # These are no fault alone, but each may have taken the place of a word that is missing.
    lost_values = {value for q in missing for value in q.values}
    spare = [q for q in added if (q.is_word or family(q)) and q.values.isdisjoint(lost_values)]
    missing, added = (
        _unaccounted(missing, added, source, translation),
        _unaccounted(added, missing, translation, source),
    )
    for kind in (None, MONTH, WEEKDAY):
        sides = ([q for q in side if family(q) == kind] for side in (missing, added))
        others = _stand_ins(kind, spare, source, translation)
        for lost, new in zip_longest(*(sorted(side, key=lambda q: -q.need) for side in sides)):
            if lost and new:
                yield changed(lost, new)
            elif lost and _must_be_there(lost, source, translation):
                message = f"The translation lacks {source.quote(lost)}."
                yield Finding("source", lost.start, lost.end, message)
            elif lost and lost.is_word and (other := next(others, None)):
                yield changed(lost, other)
            elif new and _must_be_there(new, translation, source):
                message = f"The source does not have {translation.quote(new)}."
                yield Finding("translation", new.start, new.end, message)


def _stand_ins(
    kind: str | None, spare: list[Quantity], source: Evidence, translation: Evidence
) -> Iterator[Quantity]:
    """The translation's words that nothing in the source accounts for."""
    if kind == MONTH:
        # A long word is no abbreviation, but an inflected name.
        months = (q for q in spare if family(q) == MONTH)
        yield from (q for q in months if q.need or q.end - q.start > 6)
        named = {value for q in source.quantities if family(q) == MONTH for value in q.values}
        names = set(source.side.tokens)
        for word in translation.misspelled_months():
            if named.isdisjoint(word.values) and translation.quote(word) not in names:
                yield word
    elif kind is None and translation.lexicon.spells_numbers:
        yield from (q for q in spare if not family(q) and min(q.values) > 2)
        for word in translation.inflected_numbers():
            if not (word.values & source.by_key.keys() or source.spells(int(min(word.values)))):
                yield word


def compare_matches(
    matches: list[Match], source: Evidence, translation: Evidence
) -> Iterator[Finding]:
    """What differs between quantities of the same value."""
    differing = (match for match in matches if _attachments_differ(*match, source, translation))
    for match in chain(differing, swapped_units(matches)):
        yield _changed(source, translation, *match)


def _changed(source: Evidence, translation: Evidence, ours: Quantity, theirs: Quantity) -> Finding:
    quoted = source.quote(ours)
    message = f"The source has {quoted}."
    looks_the_same = quoted.split()[:1] == translation.quote(theirs).split()[:1]
    is_plain = len(theirs.values) == len(ours.values) == 1 and not (ours.powers or theirs.powers)
    if looks_the_same and is_plain and ours.values != theirs.values:
        # The smaller one has its separator read as a decimal mark, which is the surprise.
        value = min(*ours.values, *theirs.values)
        language = "this language" if value in theirs.values else "the source's language"
        message += f" In {language}, these digits mean {float(value):g}."
    return Finding("translation", theirs.start, theirs.end, message)


def _attachments_differ(a: Quantity, b: Quantity, source: Evidence, translation: Evidence) -> bool:
    if not (a.need and b.need):
        return False
    if a.comparison and b.comparison and a.comparison != b.comparison:
        return True
    if a.is_negative != b.is_negative:
        signed, own, other = (a, source, translation) if a.is_negative else (b, translation, source)
        # A dash before a bare number may be punctuation, or a bullet.
        is_dash = own.text[signed.start] == "–" or signed.start == 0 or own is translation
        if not other.may_be_negative(b if signed is a else a) and (signed.units or not is_dash):
            return True
    if a.units and not (b.units or b.shared_units or b.is_word):
        return _lacks_unit(a, b, source, translation)
    return units_conflict(a, b)


def _lacks_unit(a: Quantity, b: Quantity, source: Evidence, translation: Evidence) -> bool:
    """Whether the source's unit is missing, where none was read beside the translation's number."""
    rivals = next((group for group in _RIVALS if not group.isdisjoint(a.units)), frozenset())
    is_needed = a.has_symbol and all(u.isupper() or u == PERCENT or u in _DOSES for u in a.units)
    units = a.units & rivals or a.units
    if not (rivals or is_needed) or any(translation.mentions(unit, b) for unit in units):
        return False
    # A language may put a unit at a distance: "weeks, 5 of them".
    if any(translation.has_beside(u, b) and not source.mentions(u, a) for u in rivals - a.units):
        return True
    lexicon = translation.lexicon
    if a.units <= _NAMED & lexicon.named:
        return not any(translation.mentions(unit, b, _SENTENCE) for unit in units)
    is_known = lexicon.spells_numbers and lexicon.table.has_settled_names
    return is_needed and is_known and not any(translation.mentions(u, b) for u in a.units - units)


def _other_readings(
    source: Evidence, translation: Evidence, missing: list[Quantity], added: list[Quantity]
) -> Iterator[Match]:
    """Pairs that have the same value if one of them is read in another way."""
    yield from _among_bare_numbers(missing, source, added, translation)
    yield from ((b, a) for a, b in _among_bare_numbers(added, translation, missing, source))
    # Where CLDR knows little of a language, its separators are not the only ones in use.
    if not (source.lexicon.named and translation.lexicon.named):
        by_digits = {translation.ambiguous_digits(q): q for q in added}
        for quantity in missing:
            digits = source.ambiguous_digits(quantity)
            if digits and digits in by_digits and not quantity.units & _DOSES:
                yield quantity, by_digits[digits]


def _among_bare_numbers(
    quantities: list[Quantity], own: Evidence, others: list[Quantity], other: Evidence
) -> Iterator[Match]:
    """ "249,289" may be a list, and "5 million" a 5 whose multiplier was not read."""
    bare = {value: q for q in others if not (q.powers or q.has_loanword) for value in q.values}
    for quantity in quantities:
        listed = _LIST.search(own.quote(quantity))
        items = [bare.get(int(item)) for item in re.split("[,，]", listed[0])] if listed else [None]
        if all(items):
            yield from ((quantity, item) for item in items if item)
            continue
        mantissas, powers = quantity.mantissas, quantity.powers
        if not powers:  # 16,000 may be "16 thousand"
            whole = (int(value) for value in quantity.values if value == int(value))
            mantissas = {number // 1000 for number in whole if number % 1000 == 0}
            powers = frozenset([3])
        found = next((bare[mantissa] for mantissa in mantissas if mantissa in bare), None)
        if not found or (not quantity.powers and other.ambiguous_digits(found)):
            continue
        needs_name = not quantity.powers and (found.units or not other.side.language)
        if _may_have_multiplier(found, powers, other) and (
            not needs_name or other.mentions(3, found)
        ):
            yield quantity, found


def _may_have_multiplier(quantity: Quantity, powers: frozenset[int], reading: Evidence) -> bool:
    lexicon = reading.lexicon
    if powers == {2} and PERCENT in quantity.units:  # "80 y cant"
        return True
    if not lexicon.spells_numbers and powers.isdisjoint(lexicon.named):
        return not quantity.units or not quantity.has_symbol or min(quantity.units).isupper()
    # With a unit right after the digits, there is no room for one.
    has_room = not quantity.units or min(quantity.units).isupper()
    return has_room and any(reading.mentions(power, quantity) for power in powers)


def _unaccounted(
    quantities: list[Quantity], others: list[Quantity], own: Evidence, other: Evidence
) -> list[Quantity]:
    """Those that the other side has in no form. It may have a number once for twice."""
    # "3 weeks" is no repeat of another 3, if the other side has "2 weeks" left over.
    contested = {unit for q in others if q.need for unit in q.units}
    left = (
        q
        for q in quantities
        if q.need
        and not (contested.isdisjoint(q.units) and _is_repeat(q, other))
        and not _is_reworded(q, own, other)
    )
    return list(islice(left, _MAX_UNACCOUNTED))


def _is_repeat(quantity: Quantity, other: Evidence) -> bool:
    for key in keys(quantity) if family(quantity) != WEEKDAY else ():
        same = other.by_key.get(key)
        has_other_unit = same and same.units and quantity.units and not same.units & quantity.units
        if same and family(same) == family(quantity) and not has_other_unit:
            return True
    return False


def _is_reworded(quantity: Quantity, own: Evidence, other: Evidence) -> bool:
    """Whether the other side has it shortened, converted or in words."""
    if family(quantity):
        return False
    if is_converted(quantity, other.quantities):
        return True
    # One side alone may give an amount in both systems: "800 km/h (497 mph)".
    if own.text[quantity.start - 1 : quantity.start] in ("(", "（") and is_converted(
        quantity, own.quantities
    ):
        return True
    has_unit = quantity.units & SIZES.keys() - {"duration-year", "duration-decade"}
    may_be_year = not has_unit and (
        min(quantity.values, default=0) > 9 or own.quote(quantity)[:1] == "0"
    )
    is_money = any(map(str.isupper, quantity.units))
    for value in quantity.values:
        number = int(value)
        if value != number:
            if is_money and value < 1 and value * 100 in other.by_key:  # $0.50 is 50 cents
                return True
            if value - number == 0.5 and other.spells(number):  # "zweieinhalb"
                return True
        elif (
            # "2019-20" and "the '90s" shorten a year.
            (number in other.short_years and may_be_year)
            or (is_year(number) and other.has_short_year(number % 100))
            or (number in other.weekday_numbers and not (quantity.units or quantity.is_word))
            or (not has_unit and _is_century(number, other))
            or (other.has_clock and number <= 24 and (number + 12) % 24 in other.by_key)
            or other.spells(number)
        ):
            return True
    return False


def _is_century(number: int, other: Evidence) -> bool:
    """The 19th century is the 1800s, and Chinese names it for the 1880s too."""
    if 10 < number < 23:
        return number - 1 in other.hundreds_of_years
    return number % 100 == 0 and 1000 <= number < 2200 and number // 100 + 1 in other.by_key


def _must_be_there(quantity: Quantity, own: Evidence, other: Evidence) -> bool:
    """Whether it is a fault that nothing on the other side stands for the quantity."""
    lexicon, values = other.lexicon, quantity.values
    if quantity.need < Need.SAME:
        return False
    if values == {1} and other.side.name == "translation" and lexicon.spells_numbers:
        return True
    if quantity.has_symbol and quantity.units <= _DOSES:
        return True
    # "100% sure" is an idiom.
    if values == {100} and PERCENT in quantity.units:
        return False
    # Japanese writes "between the countries" with a 2.
    if values == {2} and other.side.name == "source" and not other.has_word_for_one:
        return False
    # An article may stand for 1, "no" for 0, a dual for 2, and many languages have a word for 1.5.
    if not values.isdisjoint((0, 0.5, 1, 1.5)) or (2 in values and lexicon.table.has_dual):
        return False
    if lexicon.spells_numbers:
        return True
    # Some translators spell out every number.
    if len(own.numerals) > 1 and not other.numerals:
        return False
    limit = _MAX_SPELLED_AMONG_DIGITS if other.numerals else _MAX_SPELLED_OUT
    return quantity.units == {DAY} or not any(_could_be_words(value, limit) for value in values)


def _could_be_words(value: Value, limit: int) -> bool:
    """Small numbers and round ones, such as fifty or two thousand."""
    number = int(value)
    return value == number and (number <= limit or len(str(number).strip("0")) == 1)

"""Reading a run of digits and separators as a language writes them."""

import re
from decimal import Decimal

from qeserve.flags.numbers.lexicon import Formats
from qeserve.flags.numbers.quantity import Need, Quantity, Value
from qeserve.flags.numbers.units import AM, DAY, MONTH, PM

_SPACES = " \u00a0\u202f\u2009"
_FRACTIONS = {"½": Decimal("0.5"), "¼": Decimal("0.25"), "¾": Decimal("0.75")}
NUMBER = re.compile(
    rf"""
      \d{{4}}-\d\d-\d\d(?!\d) | \d\d?-\d\d?-\d{{4}}(?!\d)
    | \d{{0,3}}\s?[½¼¾]
    | (?: \d\d? (?:[:：h]\d\d){{1,2}} | \d{{1,4}} (?:/\d{{1,4}}){{1,2}} ) (?![\d/]|[.,]\d)
    | \d{{1,30}} (?: (?: [.,٫٬'’·．،] | (?: [{_SPACES}，] | (?<![.,]\d)(?<![.,]\d\d)[.,][ ] )
                                       (?=\d{{3}}(?!\d)) )
                     \d{{1,30}} ){{0,8}}
    """,
    re.VERBOSE,
)
_DIGITS = re.compile(r"\d+")
_MERIDIEM = re.compile(r"\s?(?:([AaPp])\.?\s?[Mm]\b\.?)")
# In German, "5 am Montag" is no time.
_GERMAN_AM = re.compile(" am [A-ZÄÖÜ]")
_DATE_ROLES = frozenset([DAY]), frozenset([MONTH]), frozenset([DAY, MONTH])


def read_digits(match: re.Match[str], formats: Formats) -> list[Quantity]:
    """One quantity, or for a date its three parts."""
    written, (start, end) = match[0], match.span()
    if written.isdecimal():
        quantity = Quantity(start, end, {int(written)}, Need.SAME)
        is_hour = len(written) < 3 and _MERIDIEM.match(match.string, end)
        return [_with_clock(quantity, match.string, [int(written)], "") if is_hour else quantity]
    if written[-1] in _FRACTIONS:
        value = int(written[:-1].strip() or 0) + _FRACTIONS[written[-1]]
        return [Quantity(start, end, {value}, Need.NO_OTHER)]
    groups = tuple(str(int(group)).zfill(len(group)) for group in _DIGITS.findall(written))
    marks, numbers = _DIGITS.split(written)[1:-1], list(map(int, groups))
    if roles := _date_roles(groups, marks, formats):
        return [
            Quantity(start, end, {n}, Need.NO_OTHER if MONTH in role else Need.SAME, units=role)
            for n, role in zip(numbers, roles, strict=True)
        ]
    values, is_certain = _values(groups, marks, formats)
    quantity = Quantity(start, end, values, Need.SAME)
    if not values:
        quantity.groups = groups
    if marks == ["/"] and 0 < numbers[0] < numbers[1] <= 10:
        quantity.values, quantity.need = {Decimal(numbers[0]) / numbers[1]}, Need.NO_OTHER
    # A version or an address keeps its order, so it is not taken apart.
    if not is_certain and marks[:2] != [".", "."]:
        quantity.pieces = [Quantity(start, end, {number}, Need.SAME) for number in numbers]
    return [_with_clock(quantity, match.string, numbers, marks[0] if len(groups[1]) == 2 else "?")]


def _values(groups: tuple[str, ...], marks: list[str], formats: Formats) -> tuple[set[Value], bool]:
    """Each value that some locale gives these digits, and whether they are surely one number."""
    last = marks[-1].replace("．", ".").replace("，", ",").replace("،", ",")
    whole = _is_grouped(groups, marks)
    fraction = last in ".,٫·'’" and _is_grouped(groups[:-1], marks[:-1]) and last not in marks[:-1]
    if last in "'’" and formats.group in ("'", "’"):
        fraction = False
    if whole and fraction:  # "1,500": only the language can tell
        whole, fraction = last not in (formats.decimal, "٫"), last != formats.group
        # Failing that, three zeros are hardly ever decimals.
        fraction &= bool(formats.decimal) or groups[-1] != "000"
    values: set[Value] = set()
    if whole or all(mark in _SPACES for mark in marks):  # or a phone number
        values.add(int("".join(groups)))
    if fraction:
        values.add(Decimal(f"{''.join(groups[:-1])}.{groups[-1]}"))
    has_space = any(mark[-1] in _SPACES for mark in marks)
    is_foreign = formats.decimal and not whole and last != formats.decimal
    return values, bool(values) and not has_space and not is_foreign


def _is_grouped(groups: tuple[str, ...], marks: list[str]) -> bool:
    """Whether the digits are grouped like 1,234,567 or, in India, 12,34,567."""
    return len(groups) == 1 or (
        len(groups[-1]) == 3
        and len(groups[0]) <= 4 - (marks[0][-1] in _SPACES)
        and groups[0][0] != "0"
        and all(len(group) in (2, 3) for group in groups[1:])
        and len({mark.strip() for mark in marks}) == 1
        and marks[0] not in "/:：h"
    )


def _date_roles(
    groups: tuple[str, ...], marks: list[str], formats: Formats
) -> list[frozenset[str]] | None:
    if len(groups) != 3 or marks[0] != marks[1] or marks[0] not in "./-":
        return None
    day, month, either = _DATE_ROLES
    year: frozenset[str] = frozenset()
    first, second, third = map(int, groups)
    if len(groups[0]) == 4 and 0 < second <= 12 and 0 < third <= 31:
        return [year, month, day]
    has_year = len(groups[2]) == 4 or (len(groups[2]) == 2 and (marks[0] == "/" or groups[1] < "1"))
    if not (has_year and 0 < min(first, second) <= 12 and max(first, second) <= 31):
        return None
    is_day_first = first > 12 if max(first, second) > 12 else formats.is_day_first
    if is_day_first is None:
        return [either, either, year]
    return [day, month, year] if is_day_first else [month, day, year]


def _with_clock(quantity: Quantity, text: str, numbers: list[int], mark: str) -> Quantity:
    """A time has the value hours.minutes, as some languages write it, on either clock."""
    hour, minute, *_ = *numbers, 0
    if hour > 24 or minute > 59 or mark not in ".:：h" or any(numbers[2:]):
        return quantity
    meridiem = _MERIDIEM.match(text, quantity.end) if 0 < hour <= 12 else None
    if meridiem and not mark and _GERMAN_AM.match(text, quantity.end):
        meridiem = None
    if not meridiem and mark in ("", "."):
        return quantity
    hours = {hour}
    if meridiem:
        is_after_noon = meridiem[1] in "Pp"
        quantity.end = meridiem.end()
        quantity.units = frozenset([PM if is_after_noon else AM])
        hours.add(hour % 12 + 12 * is_after_noon)
    elif hour > 12:
        quantity.units = frozenset([PM])
        hours.add(hour - 12)
    quantity.values = {each + Decimal(minute) / 100 for each in hours}
    place = quantity.start, quantity.end
    # "Half past seven" has no 30.
    minutes = Quantity(*place, {minute}, Need.SAME if minute % 15 else Need.NO_OTHER)
    quantity.pieces = [Quantity(*place, set(hours), Need.SAME), minutes] if minute else []
    return quantity

"""Pairing the quantities of two sides, and judging the pairs."""

from bisect import bisect
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain, islice, product

from qeserve.flags.numbers.quantity import Quantity
from qeserve.flags.numbers.units import (
    DAY,
    MONTH,
    PERIODS,
    SIZES,
    USUAL_CONVERSIONS,
    WEEKDAY,
    dimension,
    is_conversion,
)

Match = tuple[Quantity, Quantity]
# So many quantities are tried for each, which keeps the time linear.
_MAX_CANDIDATES = 12
_FAMILIES = {frozenset([role]): role for role in (MONTH, WEEKDAY)}


def pair_up(
    ours: list[Quantity],
    theirs: list[Quantity],
    find_more: Callable[[list[Quantity], list[Quantity]], Iterable[Match]],
) -> tuple[list[Match], list[Quantity], list[Quantity]]:
    """The pairs that have the same value or that `find_more` makes, and the rest of each side."""
    matches: list[Match] = []
    while True:
        for fits in (is_identical, _is_compatible, _is_needed, _is_comparable):
            ours, theirs = _take_matches(ours, theirs, fits, matches)
        more = list(find_more(ours, theirs)) if ours and theirs else []
        matches += more
        taken = set(chain.from_iterable(more))
        ours, theirs = ([q for q in side if q not in taken] for side in (ours, theirs))
        if not any(quantity.pieces for quantity in (*ours, *theirs)):
            return matches, ours, theirs
        whole = (
            [q for q in ours if q.pieces and q.units],
            [q for q in theirs if q.pieces and q.units],
        )
        converted = {q for q in whole[0] if is_converted(q, theirs)}
        converted |= {q for q in whole[1] if is_converted(q, ours)}
        for quantity in converted:
            quantity.pieces = []
        ours, theirs = ([p for q in side for p in q.pieces or [q]] for side in (ours, theirs))


def keys(quantity: Quantity) -> list[Hashable]:
    return [*quantity.values, quantity.groups] if quantity.groups else [*quantity.values]


def _take_matches(
    ours: list[Quantity],
    theirs: list[Quantity],
    fits: Callable[[Quantity, Quantity], bool],
    matches: list[Match],
) -> tuple[list[Quantity], list[Quantity]]:
    if not (ours and theirs):
        return ours, theirs
    by_key: dict[Hashable, deque[Quantity]] = defaultdict(deque)
    for quantity in theirs:
        for key in keys(quantity):
            by_key[key].append(quantity)
    taken: set[Quantity] = set()
    left = []
    for quantity in ours:
        queues = [by_key[key] for key in keys(quantity) if key in by_key]
        for queue in queues:
            while queue and queue[0] in taken:
                queue.popleft()
        candidates = (other for queue in queues for other in islice(queue, _MAX_CANDIDATES))
        if other := next((o for o in candidates if o not in taken and fits(quantity, o)), None):
            taken.add(other)
            matches.append((quantity, other))
        else:
            left.append(quantity)
    return left, [quantity for quantity in theirs if quantity not in taken]


def is_identical(a: Quantity, b: Quantity) -> bool:
    has_same_units = not a.units.isdisjoint(b.units) or not (a.units or b.units)
    has_same_signs = a.is_negative == b.is_negative and a.comparison == b.comparison
    return has_same_units and has_same_signs and a.is_word == b.is_word


def _is_compatible(a: Quantity, b: Quantity) -> bool:
    has_same_units = not a.units.isdisjoint(b.units) or not (a.units and b.units)
    return has_same_units and _is_needed(a, b)


def _is_needed(a: Quantity, b: Quantity) -> bool:
    return bool(a.need and b.need) and _is_comparable(a, b)


def _is_comparable(a: Quantity, b: Quantity) -> bool:
    """The name of a month may stand for a numeral, but not for a number word."""
    return family(a) == family(b) or (WEEKDAY not in a.units | b.units and a.is_word != b.is_word)


def family(quantity: Quantity) -> str | None:
    """MONTH, WEEKDAY, or None for a number."""
    return _FAMILIES.get(quantity.units)


def units_conflict(a: Quantity, b: Quantity) -> bool:
    """Units of different dimensions are often words that were misread, so few of those count."""
    if not (a.units and b.units) or not a.units.isdisjoint(b.units):
        return False
    if any(SIZES.get(x, 0) == SIZES.get(y, 1) for x, y in product(a.units, b.units)):
        return False
    if is_converted(a, [b]):
        return False
    ours, theirs = ({dimension(unit) for unit in q.units} for q in (a, b))
    both = ours | theirs
    are_symbols = a.has_symbol and b.has_symbol and both.isdisjoint({"duration", "clock"})
    # "27 March" is no "27 minutes", but "27日" and Vietnamese "27 tháng 3" are read as periods.
    units = a.units | b.units
    is_misdated = DAY in units and units.isdisjoint(PERIODS) and not units.isdisjoint(SIZES)
    return bool(ours & theirs) or are_symbols or is_misdated or both == {"mass", "volume"}


def swapped_units(matches: list[Match]) -> Iterator[Match]:
    """Where a unit has moved from one number to another: the source's and the translation's."""
    lost: dict[str, Quantity] = {}
    for ours, theirs in matches:
        if ours.need and ours.units.isdisjoint(theirs.units | theirs.shared_units):
            lost |= dict.fromkeys(ours.units, ours)
    for ours, theirs in matches if lost else ():
        if theirs.need and theirs.units.isdisjoint(ours.units | ours.shared_units):
            moved = [lost[unit] for unit in sorted(theirs.units) if unit in lost]
            if moved and moved[0].values.isdisjoint(theirs.values):
                yield moved[0], theirs


def is_converted(quantity: Quantity, others: list[Quantity]) -> bool:
    """Whether one of the others is the same amount in another unit."""
    if len(others) > 2 * _MAX_CANDIDATES:
        others = _nearest(quantity, others)
    if not (quantity.units or quantity.shared_units):
        others = [other for other in others if other.units or other.shared_units]
    return any(
        is_conversion(*a, *b) or is_conversion(*b, *a)
        for a in _amounts(quantity)
        for other in others
        for b in _amounts(other)
    ) or any(_is_usual_conversion(quantity, o) or _is_usual_conversion(o, quantity) for o in others)


def _is_usual_conversion(quantity: Quantity, bare: Quantity) -> bool:
    return not bare.units and any(
        is_conversion(value, unit, float(other_value), other_unit)
        for value, unit in _amounts(quantity)
        for other_unit in USUAL_CONVERSIONS.get(unit, ())
        for other_value in bare.values
    )


def _amounts(quantity: Quantity) -> list[tuple[float, str]]:
    sign = -1 if quantity.is_negative else 1
    units = SIZES.keys() & (quantity.units or quantity.shared_units)
    return [(sign * float(value), unit) for value in quantity.values for unit in units]


def _nearest(quantity: Quantity, others: list[Quantity]) -> list[Quantity]:
    middle = bisect(others, quantity.place, key=lambda other: other.place)
    return others[max(middle - _MAX_CANDIDATES, 0) : middle + _MAX_CANDIDATES]

"""Quantities that stand together: a sum, a range, or an amount and its equivalent."""

import re

from qeserve.flags.numbers.quantity import Need, Quantity, Value
from qeserve.flags.numbers.units import SIZES, dimension
from qeserve.text.scripts import LETTER, UNSPACED

_RANGE = re.compile(rf"\W{{0,3}}(?:(?:{LETTER}{{1,6}}|[{UNSPACED}]{{1,3}})\W{{0,3}})?")
_CONNECTOR = re.compile(rf"\s?|\s{LETTER}{{1,3}}\s")


def relate(quantities: list[Quantity], text: str) -> list[Quantity]:
    """Join "1億2000万" into one quantity, and let "5 to 6 million" share its multiplier."""
    related = quantities[:1]
    for after in quantities[1:]:
        before = related[-1]
        gap = text[before.end : after.start] if 0 <= after.start - before.end < 10 else None
        if gap is None or not (before.values and after.values):
            pass
        elif _CONNECTOR.fullmatch(gap) and _continues(before, after):
            related[-1] = _sum(before, after)
            continue
        elif gap.strip() in ("(", "（") and _is_equivalent(before, after):
            after.need = min(after.need, Need.NO_OTHER)
        elif _RANGE.fullmatch(gap):
            _share(before, after, text)
        related.append(after)
    return related


def _is_equivalent(before: Quantity, after: Quantity) -> bool:
    """Whether an amount in brackets only repeats the last for other readers: "€3 ($3.60)"."""
    ours, theirs = (set(map(dimension, quantity.units)) for quantity in (before, after))
    return "currency" in ours & theirs and before.units.isdisjoint(after.units)


def _continues(before: Quantity, after: Quantity) -> bool:
    """Whether the second is the rest of the first, as in "3万5000" and "6 ft 2 in"."""
    large, small = min(before.values), min(after.values)
    if len(before.pieces) > 8 or after.is_negative:
        return False
    sizes = [SIZES.get(min(quantity.units, default="")) for quantity in (before, after)]
    if sizes[0] and sizes[1]:
        return sizes[0].dimension == sizes[1].dimension and sizes[0].factor > sizes[1].factor
    is_hundreds = before.is_word and large >= 100 and large % 100 == 0
    place = 10 ** min(before.powers) if before.powers else 100 if is_hundreds else 0
    # In "2千5百万", the last multiplier is for both.
    return not sizes[0] and (small < place or 0 < min(after.mantissas, default=0) < place < 10**4)


def _sum(before: Quantity, after: Quantity) -> Quantity:
    large, small = min(before.values), min(after.values)
    units = before.units or after.units
    if min(before.units, default="") in SIZES:
        ratio = SIZES[min(before.units)].factor / SIZES[min(after.units)].factor
        large, units = large * round(ratio), after.units
    elif small > large and after.powers:
        power = max(after.powers)
        # Chinese, Japanese and Korean count in steps of 10,000.
        step = 4 if power % 3 or (power == 6 and not after.is_word) else 3
        large *= 10 ** (power - power % step)
    total = Quantity(before.start, after.end, {large + small}, max(before.need, after.need))
    total.powers, total.units, total.is_word = after.powers, units, before.is_word
    total.is_negative, total.comparison = before.is_negative, before.comparison
    total.pieces = [*(before.pieces or [before]), after]
    return total


def _share(low: Quantity, high: Quantity, text: str) -> None:
    if high.powers and not low.powers and min(low.values) < max(high.mantissas, default=0):
        multiply(low, high.powers, is_certain=False)
    if low.powers and not high.powers and max(high.values) > min(low.mantissas, default=0):
        multiply(high, low.powers, is_certain=False)
    # The first has the second's unit. The reverse holds only as in "$5 to 6" and "6-foot-2".
    is_mutual = not text[low.start].isdecimal() or high.start - low.end < 2
    for bare, full in [(low, high)] + [(high, low)] * is_mutual:
        if not bare.units and all(dimension(unit) != "date" for unit in full.units):
            bare.shared_units = full.units


def multiply(quantity: Quantity, powers: frozenset[int], *, is_certain: bool = True) -> None:
    scaled: set[Value] = {value * 10**power for value in quantity.values for power in powers}
    if is_certain:
        quantity.mantissas = quantity.mantissas or quantity.values
        quantity.powers = frozenset(a + b for a in quantity.powers or [0] for b in powers)
        quantity.values = scaled
    else:
        quantity.values = quantity.values | scaled
    for piece in quantity.pieces[-1:]:
        multiply(piece, powers, is_certain=is_certain)

"""Finding a text's quantities, each with its sign, multiplier and unit."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate, chain, pairwise, zip_longest

from qeserve.flags.numbers.affixes import Affix
from qeserve.flags.numbers.digits import NUMBER, read_digits
from qeserve.flags.numbers.lexicon import OPTIONAL_MARKS, START, Lexicon, squeeze
from qeserve.flags.numbers.loanwords import sounds_like
from qeserve.flags.numbers.quantity import Need, Quantity
from qeserve.flags.numbers.relations import multiply, relate
from qeserve.flags.numbers.units import AM, DAY, MONTH, PM
from qeserve.text.scripts import HAN, HANGUL, LETTER, UNSPACED

_find_digit = re.compile(r"[\d½¼¾]").search
_split_at_digits = re.compile(r"\d").split
_find_letters = re.compile(f"(?:{LETTER}|[{UNSPACED}])+").findall
_split_words = re.compile(f"({LETTER}{{1,40}}|[{UNSPACED}])").split
_HAS_MARKS = re.compile(f"[{OPTIONAL_MARKS}]").search
_GAP = re.compile(r"[\s\u200b\u200e\u200f]{0,2}[-‑]?")
_PARTICLE = re.compile(rf"[\s-]{LETTER}{{1,2}}[\s'’]|\s?[多余餘]")
_COMPARISON = re.compile(r"(?<![-=<>])([<>]=?|[≤≥≦≧＜＞⩽⩾])\s?$")
_COMPARISONS = {"<=": "≤", ">=": "≥", "≦": "≤", "≧": "≥", "＜": "<", "＞": ">", "⩽": "≤", "⩾": "≥"}
_MINUS = re.compile(rf"(?:^|(?<![\d%])\s|[(\[=:<>≤≥：，（]|(?<!\d)[{UNSPACED}])[-−–－]$")
# Digits in a name, such as G20 or COVID-19.
_NAME = re.compile(r"(?:[A-Za-z]|[A-Z]{2}[-‑]|[Cc]ovid[-‑])$")
_LIST_NUMBER = re.compile(
    r"""^ \d\d? (?: [.．]\s(?=\D) | [.．、](?=[^\s\d]) )
    | (?: ^ | (?<=[。：；]) | (?<=[.:;]\s) ) [(（]? \d\d? [)）]""",
    re.VERBOSE | re.MULTILINE,
)
_DATE_GAP = re.compile(rf"[.,º°]?-?{LETTER}{{0,3}}\W{{0,2}}(?:{LETTER}{{1,3}}\W)?")
_RUNS_ON = re.compile(f"[{UNSPACED}{HANGUL}]").match
_IS_HAN = re.compile(f"[{HAN}]").match
# Chinese writes a year digit by digit, and the name of an event by its date: 二〇一八, 九二共识.
_ONE_TO_NINE = "一二三四五六七八九"
_HAN_DIGITS = re.compile(f"[〇零{_ONE_TO_NINE}]{{2,4}}(?![十百千万萬])")
_TENS = re.compile("[十십][万萬亿億만억]")
_ROMAN = re.compile(r"\b(?=[IVX])(X{0,3})(IX|IV|V?I{0,3})(?:e|ème|er)?\b")
_ROMAN_UNITS = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
# Burmese is commonly typed with these digits in place of letters that look the same.
_BURMESE_LETTER = re.compile("[\u1090-\u1099]|၄င|၀(?!\\d|[.,]\\d)")
# A word that is spelled like a symbol: "5 in May", "the 21st", "5 l'an".
_NOT_A_UNIT = re.compile(r"(?:in|[aeioy])\s+\w|st\b|[a-z]['’]\w")
_HALF = re.compile(r"[ -]and[ -]a[ -]half")
_MAX_MULTIPLIERS = 3
# How many characters on each side of a number count as beside it.
_CLOSE = 30


def read_numerals(text: str, lexicon: Lexicon) -> list[Quantity]:
    """The quantities that are written in digits."""
    quantities: list[Quantity] = []
    done = floor = 0
    # Searching for NUMBER itself would take five times as long.
    while (digit := _find_digit(text, done)) and (match := NUMBER.match(text, digit.start())):
        done = match.end()
        if match.start() < floor or _BURMESE_LETTER.match(text, match.start()):  # or the 2 of "m2"
            continue
        found = read_digits(match, lexicon.formats)
        if len(found) == 1:
            _attach_before(found[0], text, floor, lexicon)
        if len(found) == 1 and found[0].units.isdisjoint((AM, PM)):
            attach_after(found[0], text, lexicon)
        quantities += found
        floor = found[-1].end
    return relate(quantities, text)


def read_words(text: str, lexicon: Lexicon, numerals: list[Quantity]) -> list[Quantity]:
    """Number words, months and weekdays. It also marks the numerals that are days of a month."""
    taken = {place for numeral in numerals for place in range(numeral.start, numeral.end)}
    words: list[Quantity] = []
    for word in _find_words(text, lexicon):
        if word.start not in taken and not (words and word.start < words[-1].end):
            if not word.units:
                attach_after(word, text, lexicon)
            words.append(word)
    for before, after in pairwise(sorted(numerals + words, key=lambda q: q.start)):
        if after.start - before.end < 9 and _DATE_GAP.fullmatch(text, before.end, after.start):
            _mark_date(before, after)
            _mark_date(after, before)
    # A short word only resembles a month, as "mayor" does "mayo", unless a numeral is beside it.
    words = [w for w in words if w.need or w.units != {MONTH} or w.end - w.start > 5]
    for run in _HAN_DIGITS.finditer(text):
        digits = "".join(str(int(unicodedata.numeric(digit))) for digit in run[0])
        words.append(
            Quantity(*run.span(), {int(digits), int(digits[-2:])}, Need.NOTHING, is_word=True)
        )
    for roman in _ROMAN.finditer(text) if "I" in text or "X" in text or "V" in text else ():
        value = 10 * len(roman[1]) + _ROMAN_UNITS.index(roman[2])
        words.append(Quantity(*roman.span(), {value}, Need.NOTHING, is_word=True))
    return relate(words, text)


def _find_words(text: str, lexicon: Lexicon) -> Iterator[Quantity]:
    """The longest form that starts at each word. A form may be several: "treinta y cinco"."""
    parts = _split_words(text.replace("İ", "i").lower())
    gaps, forms = parts[::2], parts[1::2]
    if not text.isascii() and (_HAS_MARKS(text) or not unicodedata.is_normalized("NFC", text)):
        forms = list(map(squeeze, forms))
    starts = lexicon.table.words
    edges: list[int] = []
    for first in [n for n, form in enumerate(forms) if form[:START] in starts]:
        form, last, stop = forms[first], first, first
        word = lexicon.look_up(form) or lexicon.inflected_month(form)
        while last + 1 < len(forms) and gaps[last + 1] in " -" and lexicon.starts_word(form):
            last += 1
            form += forms[last]
            if longer := lexicon.look_up(form):
                word, stop = longer, last
        if not word and not _is_multiplier(forms[first], lexicon):
            continue
        edges = edges or list(accumulate(map(len, parts)))
        start, end = edges[2 * first], edges[2 * stop + 1]
        if not word:  # "millions" has no number of its own
            yield Quantity(start, start, {1}, Need.NOTHING, is_word=True)
            continue
        # In English, "may" and "march" are verbs.
        is_plain = word.is_plain and not (word.role and lexicon.is_english and text[start] > "Z")
        # Without spaces, a short form is as likely to be a part of another word.
        is_plain &= not _RUNS_ON(text[start]) or end - start > 2 or bool(_IS_HAN(text[start]))
        # Two digits in their order are an estimate, and no name: 三四天.
        run = not word.role and _HAN_DIGITS.search(text, max(start - 1, 0), start + 2)
        is_plain &= not run or run[0] in _ONE_TO_NINE
        need = Need.NO_OTHER if is_plain else Need.NOTHING
        yield Quantity(start, end, set(word.values), need, units=word.role, is_word=True)


@lru_cache(maxsize=4096)
def _is_multiplier(form: str, lexicon: Lexicon) -> bool:
    affix = lexicon.after.match(form, 0)
    return bool(affix and affix.powers and not affix.is_symbol)


def _mark_date(month: Quantity, number: Quantity) -> None:
    if month.units != {MONTH} or number.is_word:
        return
    month.need = max(month.need, Need.NO_OTHER)
    is_day = (
        all(value <= 31 and value == int(value) for value in number.values)
        and len(number.values) == 1
    )
    if is_day and number.units <= {"duration-day"}:
        number.units, number.need = frozenset([DAY]), Need.SAME


def _attach_before(quantity: Quantity, text: str, floor: int, lexicon: Lexicon) -> None:
    """Read leftwards from the digits, but not into the quantity that ends at `floor`."""
    start = quantity.start
    if text[start - 1 : start] == "." and text[start - 2 : start - 1] in ("", " ", "$", "("):
        digits = text[start : quantity.end]  # ".5 mg"
        quantity.values |= {Decimal(f"0.{digits}")} if digits.isdecimal() else set()
    start = _attach_minus(quantity, text, start, floor)
    for _ in range(2):  # a multiplier, and then a unit
        backwards = text[max(floor, start - 30) : start][::-1]
        gap = len(backwards) - len(backwards.lstrip(" \u00a0\u202f."))
        affix = lexicon.before.match(backwards, gap) if gap < 3 else None
        if not affix or quantity.units or (gap and backwards[gap] in "%٪" and floor):
            break
        start -= gap + affix.length
        if affix.powers:
            multiply(quantity, affix.powers)
        else:
            _set_units(quantity, affix)
    # Most numbers follow a word and a space.
    if start > 1 and text[start - 1] == " " and text[start - 2].isalpha():
        quantity.start = start
        return
    start = _attach_minus(quantity, text, start, floor)
    before = text[max(start - 6, 0) : start]
    if comparison := _COMPARISON.search(before):
        quantity.comparison = _COMPARISONS.get(comparison[1], comparison[1])
        start -= len(comparison[0])
    elif not quantity.units and (_NAME.search(before) or _is_list_number(quantity, text)):
        quantity.need = Need.NO_OTHER
    quantity.start = start


def _is_list_number(quantity: Quantity, text: str) -> bool:
    """As in "1. Open the lid" and "(2) Press Start". A translation may leave these out."""
    is_bracketed = text[quantity.start - 1 : quantity.start] in ("(", "（")
    return bool(_LIST_NUMBER.match(text, quantity.start - is_bracketed))


def _attach_minus(quantity: Quantity, text: str, start: int, floor: int) -> int:
    """A dash right after the last quantity makes a range: "2月1日-2月28日"."""
    is_dash = start and text[start - 1] in "-−–－" and (not floor or start - 1 > floor)
    if is_dash and _MINUS.search(text, max(start - 2, 0), start):
        quantity.is_negative = True
        return start - 1
    return start


def attach_after(quantity: Quantity, text: str, lexicon: Lexicon) -> None:
    if half := _HALF.match(text, quantity.end):
        quantity.values, quantity.end = (
            {value + Decimal("0.5") for value in quantity.values},
            half.end(),
        )
    for _ in range(_MAX_MULTIPLIERS + 1):
        gap = _GAP.match(text, quantity.end)
        start = gap.end() if gap else quantity.end
        if tens := _TENS.match(text, start):
            affix: Affix | None = Affix(1, frozenset(), frozenset([1]), False)
        else:
            affix = lexicon.after.match(text, start)
            affix = None if affix and _NOT_A_UNIT.match(text, start) else affix
        if not affix:
            start, affix = _affix_after_particle(quantity, text, lexicon)
        if not affix:
            return
        has_currency = any(map(str.isupper, quantity.units))
        # "5m" may be metres or millions, but "$5m" only millions.
        is_letter = affix.length == 1 and text[start].isascii()
        may_multiply = affix.powers and not (is_letter and quantity.is_word)
        if may_multiply and (tens or has_currency or not (is_letter or affix.units)):
            if text[quantity.start - 1 : quantity.start] == "제":  # 제5조 is Article 5
                return
            multiply(quantity, affix.powers)
            quantity.end = start + affix.length
            continue
        if may_multiply and (start == quantity.end or text[start] != "m"):
            multiply(quantity, affix.powers, is_certain=False)
        if affix.units and (not quantity.units or (affix.is_symbol and not quantity.has_symbol)):
            _set_units(quantity, affix)
        if affix.units or may_multiply:
            quantity.end = start + affix.length
        return


def _affix_after_particle(
    quantity: Quantity, text: str, lexicon: Lexicon
) -> tuple[int, Affix | None]:
    """As in "5 millions de dollars", Romanian's "50 de milioane" and Chinese "30多万"."""
    particle = _PARTICLE.match(text, quantity.end)
    if not particle or (not quantity.powers and (quantity.is_word or lexicon.is_english)):
        return quantity.end, None
    affix = lexicon.after.match(text, particle.end())
    is_name = (
        affix
        and (affix.length > 3 or _IS_HAN(text, particle.end()))
        and not (affix.powers and quantity.powers)
    )
    return particle.end(), affix if is_name else None


def attach_loanword(quantity: Quantity, text: str) -> None:
    """A multiplier that CLDR lacks may stand a few words away: "mirioni e 5"."""
    if quantity.powers or (quantity.units and not min(quantity.units).isupper()):
        return
    for word in words_beside(quantity, text):
        if powers := frozenset(n for n in sounds_like(word) if isinstance(n, int)):
            quantity.has_loanword = True
            multiply(quantity, powers, is_certain=False)
            return


def words_beside(quantity: Quantity, text: str) -> list[str]:
    """The words around it, nearest first, but none beyond another number."""
    before = _split_at_digits(text[max(quantity.start - _CLOSE, 0) : quantity.start])[-1]
    after = _split_at_digits(text[quantity.end : quantity.end + _CLOSE])[0]
    nearest = zip_longest(_find_letters(after)[:3], _find_letters(before)[:-4:-1])
    return list(filter(None, chain.from_iterable(nearest)))


def _set_units(quantity: Quantity, affix: Affix) -> None:
    quantity.units, quantity.has_symbol = affix.units, affix.is_symbol
    for piece in quantity.pieces[-1:]:
        _set_units(piece, affix)
    if MONTH in affix.units:
        quantity.need = min(quantity.need, Need.NO_OTHER)
        if all(value <= 12 for value in quantity.values):
            quantity.units = frozenset([MONTH])
    # "2018年" is a year, and no length of time.
    if "duration-year" in affix.units and any(1000 < value < 2200 for value in quantity.values):
        quantity.units = frozenset()

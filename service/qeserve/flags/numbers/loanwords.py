"""International words, told by their sound in any script.

CLDR lacks many a language's "million" or "dollar", and has one spelling of a month among several.
"""

import re
from functools import lru_cache

from anyascii import anyascii

from qeserve.flags.numbers.lexicon import Lexicon, lexicon_of
from qeserve.flags.numbers.units import MONTH

# The "illi" of "million": miliyoni, miriona, or mlywn in a script without vowels.
_ILLI = "(?:[iy]+(?:l+|r)[iyej]+|ly|yl(?=w))"
_SOUNDS: list[tuple[str, set[str | int]]] = [
    (f"m{_ILLI}[aouvw]*n|^mln", {6}),
    (f"m{_ILLI}a*r|^mlrd", {9}),
    (f"[bp]{_ILLI}[aouvw]*n", {9, 12}),
    (f"tr{_ILLI}[aouvw]*n", {12, 18}),
    ("d[aouw]*l+[aiw]*r|dol+a|dora[lr]", {"USD"}),
    ("^.?[pf][aouw]+[nm][dt]|sterlin", {"GBP"}),
    ("^(?:eu|ev|ew|y[uw])r[ow]", {"EUR"}),
    ("^(?:.{0,6}ma[iye]+l.{0,2}|my?i?l[aeiy]{0,2})$", {"length-mile"}),
    ("(?:k|qu)[iy]*[lr][aow]*m[eiy]*t", {"length-kilometer"}),
]
_SOUND_SEARCHES = [(re.compile(sound).search, frozenset(meant)) for sound, meant in _SOUNDS]
# Consonants that stand for one another when a word is borrowed.
_ALIKE = str.maketrans("bfvdgqcz", "ppptkkks", "aeiouywh")


@lru_cache(maxsize=4096)
def sounds_like(word: str) -> frozenset[str | int]:
    """The units, or powers of ten, that the word may be borrowed for."""
    latin = _romanised(word)
    return next((meant for search, meant in _SOUND_SEARCHES if search(latin)), frozenset())


def month_like(word: str, lexicon: Lexicon) -> int | None:
    """The month whose name, in this language or in English, has the word's consonants."""
    return _months(lexicon).get(_consonants(word)[:4])


@lru_cache(maxsize=256)
def _months(lexicon: Lexicon) -> dict[str, int | None]:
    months: dict[str, int | None] = {}
    for month in range(1, 13):
        for name in lexicon.spellings(month, MONTH) + lexicon_of(None).spellings(month, MONTH):
            if len(key := _consonants(name)[:4]) > 2:
                months[key] = month if months.get(key, month) == month else None
    return months


def _consonants(word: str) -> str:
    return re.sub(r"(.)\1", r"\1", _romanised(word)).translate(_ALIKE)


def _romanised(word: str) -> str:
    return re.sub("[^a-gi-z]", "", anyascii(word).lower())

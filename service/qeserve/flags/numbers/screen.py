"""A quick test that lets most pairs out, without reading each word. One that fails may be right."""

import re

from qeserve.flags.numbers.comparison import compare_matches
from qeserve.flags.numbers.evidence import Evidence
from qeserve.flags.numbers.lexicon import english_tokens
from qeserve.flags.numbers.matching import Match, family, is_identical
from qeserve.flags.numbers.quantity import Need, Quantity
from qeserve.flags.numbers.reading import attach_after
from qeserve.flags.numbers.units import MONTH, PERIODS
from qeserve.flags.side import Side

# Each number is compared with all the others, so a longer pair is not screened.
_MAX_CHARACTERS = 2000


def has_english_words(side: Side) -> bool:
    """Whether it has a number word, a month or a weekday of English."""
    return not english_tokens().keys().isdisjoint(side.tokens)


def is_plainly_same(source: Evidence, translation: Evidence) -> bool:
    ours, theirs = list(source.numerals), list(translation.numerals)
    if len(source.text) + len(translation.text) > _MAX_CHARACTERS:
        return False
    if source.lexicon.is_english == translation.lexicon.is_english:
        ours, theirs = ([q for q in side.quantities if q.need] for side in (source, translation))
    elif source.lexicon.is_english:
        if not _add_words(source, ours, translation, theirs):
            return False
    elif not _add_words(translation, theirs, source, ours):
        return False
    if len(ours) != len(theirs):
        return False
    unlike: list[Match] = []
    for a in ours:
        same = [b for b in theirs if a.values == b.values and a.groups == b.groups]
        if not same:
            return False
        theirs.remove(b := same[0])
        if not is_identical(a, b):
            # The bare one may be the day of a month, which only a full reading tells.
            may_be_day = a.units != b.units and PERIODS.isdisjoint(a.units | b.units)
            if family(a) != family(b) or (may_be_day and _has_month(source, translation)):
                return False
            unlike.append((a, b))
    return not (unlike and any(compare_matches(unlike, source, translation)))


def _has_month(source: Evidence, translation: Evidence) -> bool:
    words = map(english_tokens().get, source.side.tokens + translation.side.tokens)
    return any(word and MONTH in word.role for word in words)


def _add_words(
    english: Evidence, own: list[Quantity], other: Evidence, others: list[Quantity]
) -> bool:
    """Add the English side's words to its quantities, and their translations to the other's.

    It returns False where that takes a full reading.
    """
    words = english_tokens()
    for token in sorted(words.keys() & english.side.tokens):
        [value, *_], role, _ = words[token]
        spellings = other.lexicon.spellings(value, *role)
        if role:
            lower = other.text.lower()
            if max(
                (_count(name, lower) for name in spellings), default=0
            ) >= english.side.tokens.count(token):
                continue
            if MONTH in role and (english.numerals or other.numerals):
                own.append(Quantity(0, 0, {value}, Need.NO_OTHER, units=role))
            elif other.lexicon.has_name_of(min(role), lower):
                return False
            continue
        if not _add_word(english, token, value, own):
            return False
        if token[0].isupper():
            spellings += map(str.title, spellings.copy())
        twins = set(spellings).intersection(other.side.tokens)
        if not all(_add_word(other, twin, value, others) for twin in twins):
            return False
    return True


def _count(name: str, text: str) -> int:
    """A long name may be part of a compound, as in "Samstagabend", but "mayor" is no "mayo"."""
    if len(name.encode()) > 4 or name not in text:
        return text.count(name)
    return len(re.findall(rf"\b{re.escape(name)}\b", text))


def _add_word(evidence: Evidence, token: str, value: int, quantities: list[Quantity]) -> bool:
    """It returns False if the word may be part of a longer number."""
    text, tokens, lexicon = evidence.text, evidence.side.tokens, evidence.lexicon
    n = tokens.index(token)
    nearby = map(str.lower, tokens[max(n - 2, 0) : n] + tokens[n + 1 : n + 3])
    if text.count(token) != 1 or any(
        word.is_plain and not word.role for word in filter(None, map(lexicon.look_up, nearby))
    ):
        return False
    start = text.index(token)
    quantities.append(Quantity(start, start + len(token), {value}, Need.NO_OTHER, is_word=True))
    attach_after(quantities[-1], text, lexicon)
    return True

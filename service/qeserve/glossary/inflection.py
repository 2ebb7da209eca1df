"""Whether a word is a form of a term's word. All words here are case-folded.

The source is read strictly and the translation leniently, since either kind of mistake the other
way would be a false alarm.
"""

import re
from functools import lru_cache

import Stemmer

from qeserve.text.normalising import normalise
from qeserve.text.scripts import HANGUL

# Accents, and the vowel points of Hebrew and Arabic.
_DIACRITICS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_IS_KOREAN = re.compile(f"[{HANGUL}]").match
# Hebrew and Arabic join articles and prepositions to the front of a word.
_TAKES_PREFIXES = re.compile("[\u0590-\u06ff]").match
# Other short prefixes, such as "un" and "de", change the meaning.
_INFLECTING_PREFIXES = ("", "ge", "di", "me")
# These chain endings, and the first may change the end of the stem: asiakas, asiakkaalle.
_AGGLUTINATIVE = {"az", "et", "eu", "fi", "hu", "kk", "kn", "ky", "ml", "ta", "te", "tr", "uz"}
_VOWELS = frozenset("aeiouyаеиоуыэюяьαεηιουω")
# What stands before an ending, whose first group is kept, the ending, and what takes its place.
_ENGLISH_ENDINGS = [
    (ending, re.compile(f"{before}{ending}").fullmatch, base)
    for before, ending, base in [
        ("(?!news$)(.{2,}[^s])", "s", ""),
        ("(.*[sxzho])", "es", ""),
        ("(.{2,})", "ies", "y"),
        ("(.{2,})", "ied", "y"),
        ("(.{3,}e)", "d", ""),
        ("(.{4,})", "ed", ""),
        (r"(.{2,}(.))\2", "ed", ""),
        ("(.{5,}[^aeiou]{2})", "en", ""),  # for German sources whose language is not given
    ]
]
_ANY_ENGLISH_ENDING = tuple(ending for ending, _, _ in _ENGLISH_ENDINGS)


def stems(words: list[str], language: str) -> list[str] | None:
    """Snowball's stems, or None if it does not know the language."""
    try:
        return list(Stemmer.Stemmer(language, 0).stemWords(words))
    except KeyError:
        return None


def base_forms(word: str) -> list[str]:
    """What the word may be an inflection of, without a stemmer.

    It serves English too, whose stemmer would find "custom" in "customer".
    """
    if not word.isascii():
        shortest = 2 if _IS_KOREAN(word) else 5
        return [word[:end] for end in range(max(shortest, len(word) - 3), len(word))]
    if not word.endswith(_ANY_ENGLISH_ENDING):
        return []
    return [
        kept[1] + base
        for ending, fits, base in _ENGLISH_ENDINGS
        if word.endswith(ending) and (kept := fits(word))
    ]


def differs_by_ending(word: str, term: str) -> bool:
    """Such as "Konten" from "Konto", or "Verträge" from "Vertrag", but not "Kontakt"."""
    if len(term) > 3:
        word, term = without_diacritics(word), without_diacritics(term)
    differences = (n for n, (a, b) in enumerate(zip(word, term, strict=False)) if a != b)
    shared = next(differences, min(len(word), len(term)))
    if shared < max(len(term) - 2, min(len(term), 3)):
        return False
    ending = word[shared:]
    is_long = shared >= min(len(term), 5) or ending[-1:] in _VOWELS
    return len(ending) <= (3 if is_long else 2)


@lru_cache(maxsize=2**14)
def is_in_translation(word: str, term: str, language: str | None) -> bool:
    """Whether the word is the term, a form of it, or a compound that holds it."""
    if differs_by_ending(word, term):
        return True
    if language in _AGGLUTINATIVE and word.startswith(term[: max(len(term) - 2, 4)]):
        return True
    if _IS_KOREAN(term):
        return re.sub("(?<=.)[하되]?다$", "", term) in word
    if _TAKES_PREFIXES(term):
        word, term = without_diacritics(word), without_diacritics(term).removeprefix("ال")
        return term.rstrip("ةה") in word
    if len(term) > 3:
        word_letters, term_letters = without_diacritics(word), without_diacritics(term)
        start = word_letters.find(term_letters[:-2] if len(term) > 7 else term_letters)
        if start >= 3 or (start >= 0 and word[:start] in _INFLECTING_PREFIXES):
            rest = word_letters[start:]
            if rest.startswith(term_letters) or differs_by_ending(rest, term_letters):
                return True
    both = stems([word, term], language) if language and word[:2] == term[:2] else None
    return both is not None and both[0] == both[1]


@lru_cache(maxsize=2**14)
def constant_start(term: str) -> str:
    """Letters that every form of the term has, by which most words are ruled out quickly."""
    return without_diacritics(term).removeprefix("ال")[: 1 if _IS_KOREAN(term) else 2]


def without_diacritics(word: str) -> str:
    if word.isascii():
        return word
    return normalise("NFC", _DIACRITICS.sub("", normalise("NFD", word)))

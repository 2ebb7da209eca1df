"""`terminology`: a term of the glossary is not translated as the glossary says."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice

from qeserve.flags.finding import Finding
from qeserve.flags.side import Side
from qeserve.glossary import Glossary, Term
from qeserve.glossary.index import WORD, fold, term_words
from qeserve.glossary.inflection import constant_start, is_in_translation, without_diacritics
from qeserve.text.scripts import UNSPACED

_HAS_UNSPACED = re.compile(f"[{UNSPACED}]").search
_MAX_NAMED_TRANSLATIONS = 5
# Inflection may put a word between those of a term, as an article or a reflexive pronoun.
_MAX_WORDS_BETWEEN = 1
# To keep the time linear, a term is looked for in the block of this many characters that lies as
# far into the translation as the term does into the source, and in the blocks beside it.
_BLOCK = 2500
_cached_words = lru_cache(maxsize=2**14)(term_words)
_cached_letters = lru_cache(maxsize=2**15)(without_diacritics)


def find_missed_terms(source: Side, translation: Side, glossary: Glossary) -> Iterator[Finding]:
    words: list[str] = WORD.findall(source.prose)
    passages: dict[int, _Passage] = {}
    # The words' places are found only as far as a miss needs them.
    matches = WORD.finditer(source.prose)
    places: list[re.Match[str]] = []
    covered = 0
    for start, stop, terms in glossary.index.find(words, source.code):
        # A term inside a longer one is translated as part of it.
        if stop <= covered or not (terms := _applying(terms, words[start:stop])):
            continue
        covered = stop
        block = len(translation.prose) * start // len(words) // _BLOCK
        if block not in passages:
            text = translation.prose[max(block - 1, 0) * _BLOCK : (block + 2) * _BLOCK]
            passages[block] = _Passage(text, translation.code)
        if not any(map(passages[block].follows, terms)):
            places += islice(matches, max(stop - len(places), 0))
            yield Finding("source", places[start].start(), places[stop - 1].end(), _message(terms))


def _applying(terms: list[Term], written: list[str]) -> list[Term]:
    """Case tells a name or an acronym from a common word: "Apple", "IT"."""

    def applies(term: Term) -> bool:
        if term.get("target") and not term["source"].isupper():
            return True
        return all(
            word.startswith(_cases(own))
            for word, own in zip(written, WORD.findall(term["source"]), strict=False)
        )

    return list(filter(applies, terms))


def _cases(name: str) -> tuple[str, ...]:
    """As it is, in capitals, and at the start of a sentence."""
    return name, name.upper(), name.capitalize() if name.islower() else name


def _message(terms: list[Term]) -> str:
    allowed = list(dict.fromkeys(target for term in terms for target in term.get("target") or []))
    if not allowed:
        return f"The glossary says to keep “{terms[0]['source']}” as it is."
    named = " or ".join(f"“{target}”" for target in allowed[:_MAX_NAMED_TRANSLATIONS])
    return f"The glossary translates “{terms[0]['source']}” as {named}."


class _Passage:
    """A stretch of the translation, in which each term is looked for once."""

    def __init__(self, text: str, language: str | None) -> None:
        self._written: list[str] = WORD.findall(text)
        self._language = language
        self._words = fold("\n".join(self._written)).split("\n") if self._written else []
        self._spaced = f" {' '.join(self._words)} "
        self._found: dict[str, bool] = {}

    def follows(self, term: Term) -> bool:
        targets = term.get("target")
        return any(map(self._has, targets)) if targets else self._keeps(term["source"])

    def _keeps(self, term: str) -> bool:
        """A name may take an ending or be set in capitals, but keeps its spelling."""
        written, name = " ".join(self._written), " ".join(WORD.findall(term))
        return self._has(term) and any(form in written for form in _cases(name))

    def _has(self, term: str) -> bool:
        if term not in self._found:
            self._found[term] = self._search(term)
        return self._found[term]

    def _search(self, term: str) -> bool:
        wanted = _cached_words(term)
        if f" {' '.join(wanted)} " in self._spaced or not wanted:
            return True
        if _HAS_UNSPACED(term):
            return "".join(wanted) in self._spaced.replace(" ", "")
        if len(wanted) > 1 and f" {''.join(wanted)}" in self._spaced:  # written as one word
            return True
        ends = self._places(wanted[0])
        for word in wanted[1:]:
            steps = range(1, _MAX_WORDS_BETWEEN + 2)
            ends = ends and self._places(word) & {end + step for end in ends for step in steps}
        return bool(ends)

    def _places(self, wanted: str) -> set[int]:
        """Where the forms of a word stand."""
        start = constant_start(wanted)
        return {
            n
            for n, letters in enumerate(self._letters)
            if start in letters and is_in_translation(self._words[n], wanted, self._language)
        }

    @cached_property
    def _letters(self) -> list[str]:
        return list(map(_cached_letters, self._words))

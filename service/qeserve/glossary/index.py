"""Finding a glossary's terms in a source, in a time that does not grow with the glossary."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import compress, repeat

from qeserve.glossary import Term
from qeserve.glossary.inflection import base_forms, differs_by_ending, stems
from qeserve.text.normalising import normalise
from qeserve.text.scripts import HAN, KATAKANA, LETTER_OR_DIGIT

# In scripts without spaces each character is a word, except in a run of katakana. Punctuation
# counts too, so that no term reaches across it, but hyphens and apostrophes are like spaces.
WORD = re.compile(rf"{LETTER_OR_DIGIT}{{1,64}}|[{KATAKANA}]{{1,64}}|[^\s'’‐‑_\u00ad\u200b-]")
# The ending of a Japanese verb or adjective, which inflects.
_OKURIGANA = re.compile(rf"(?<=[{HAN}{KATAKANA}])(?:する|[うくぐすつぬぶむるい])$")


def fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    # Turkish has a dotted and a dotless i in both cases.
    folded = normalise("NFKC", word).replace("İ", "i").casefold().replace("ı", "i")
    return folded.replace(" ", "")  # a few characters, such as ´, normalise to a space and more


def term_words(term: str) -> list[str]:
    if term.isascii():
        return [term.lower()] if term.isalnum() else WORD.findall(term.lower())
    return [fold(word) for word in WORD.findall(_OKURIGANA.sub("", term.strip()))]


class Index:
    def __init__(self, terms: list[Term]) -> None:
        # A key is a term's words, joined with spaces. `_starts` has the beginnings of the keys.
        self._terms: dict[str, list[Term]] = {}
        self._starts: set[str] = set()
        self._vocabulary: set[str] = set()
        for term in terms:
            words = term_words(term["source"])
            self._vocabulary.update(words)
            key = words[0] if words else ""
            for word in words[1:]:
                self._starts.add(key)
                key = f"{key} {word}"
            self._terms.setdefault(key, []).append(term)
        self._by_stem = lru_cache(maxsize=8)(self._group_by_stem)
        self._forms = lru_cache(maxsize=2**16)(self._find_forms)

    def find(self, words: list[str], language: str | None) -> Iterator[tuple[int, int, list[Term]]]:
        """The start and stop among the words of each term, by start and then the longest first."""
        forms = list(map(self._forms, words, repeat(language)))
        forms.append([])
        known, starts = self._terms, self._starts
        for start, keys in compress(enumerate(forms), forms):
            found, stop = [], start + 1
            while keys:
                terms: list[Term] = []
                longer: list[str] = []
                for key in keys:
                    if key in known:
                        terms += known[key]
                    if forms[stop] and key in starts:
                        for form in forms[stop]:
                            longer.append(f"{key} {form}")
                if terms:
                    found.append((start, stop, terms))
                keys, stop = longer, stop + 1
            if found:
                yield from reversed(found)

    def _find_forms(self, written: str, language: str | None) -> list[str]:
        """The glossary's words that this one may stand for."""
        word = fold(written)
        by_stem = self._by_stem(language) if language and language != "en" else None
        if language and by_stem:
            related = by_stem.get((stems([word], language) or [word])[0], [])
            forms = [form for form in related if differs_by_ending(word, form)]
        else:
            forms = base_forms(word)
        return list(filter(self._vocabulary.__contains__, dict.fromkeys([word, *forms])))

    def _group_by_stem(self, language: str) -> dict[str, list[str]]:
        words = sorted(self._vocabulary)
        groups: dict[str, list[str]] = {}
        for stem, word in zip(stems(words, language) or [], words, strict=False):
            groups.setdefault(stem, []).append(word)
        return groups

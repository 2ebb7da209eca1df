"""Looking up the words and symbols that stand beside a number."""

import re
from collections import defaultdict
from functools import cache, lru_cache
from typing import NamedTuple

from qeserve.flags.numbers.units import PERIODS
from qeserve.text.scripts import HANGUL, LETTER, UNSPACED

# A Korean particle is no part of the word before it.
_LETTERS = re.compile(f"(?:(?![{HANGUL}]){LETTER})*").match
_NEEDS_NO_BOUNDARY = re.compile(rf"[{UNSPACED}{HANGUL}]|(?!{LETTER}).").match
# An international symbol, as opposed to a word of the language.
_SYMBOL = re.compile(rf"(?:[A-Za-zµμ]|(?!{LETTER}|[{UNSPACED}])\S){{1,3}}").fullmatch
# Greek loses its accent, which inflection moves.
_FOLDED = str.maketrans("İάέήίόύώ\u00a0\u202f\u2009‑-", "iαεηιουω     ")
_NEEDS_FOLDING = re.compile(f"[{''.join(map(chr, _FOLDED))}]").search
_MAX_LENGTH = 32
# A shorter form is a symbol, which is not inflected and whose case may matter: mW, MW.
MIN_NAME_LENGTH = 4


class Affix(NamedTuple):
    length: int
    # Units, and for a multiplier its powers of ten.
    units: frozenset[str]
    powers: frozenset[int]
    is_symbol: bool


class _Entry(NamedTuple):
    stem: str
    # How many letters may follow, or None in a script that runs words together.
    max_ending: int | None
    # What it means in another case than CLDR's. "5 KG" is a mass, but "5 a" is no current, nor
    # "5 all" an amount of Albanian lek.
    in_any_case: Affix | None
    by_case: dict[str, Affix]


class Affixes(NamedTuple):
    # A line for each form and its meanings, under its first two letters, longest first.
    lines: dict[str, str]
    is_inflected: bool

    def match(self, text: str, start: int) -> Affix | None:
        """The longest form that the text has at this place."""
        written = text[start : start + _MAX_LENGTH]
        folded = fold(written)
        lines = self.lines.get(folded[:2]) or self.lines.get(folded[:1])
        if not lines:
            return None
        stems, entries = _entries(lines, self.is_inflected)
        for stem, max_ending, in_any_case, by_case in entries if folded.startswith(stems) else ():
            if not folded.startswith(stem):
                continue
            end = len(stem)
            if max_ending is not None and (ending := _LETTERS(written, end)):
                end = ending.end()
                if end - len(stem) > max_ending:
                    continue
            if affix := by_case.get(written[: len(stem)], in_any_case):
                return Affix(end, affix.units, affix.powers, affix.is_symbol)
        return None

    def forms(self, meaning: str | int) -> list[str]:
        pattern = rf"(?m)^(.*)\t(?:.* )?{meaning}(?: |$)"
        return list(map(fold, re.findall(pattern, "".join(self.lines.values()))))


def fold(text: str) -> str:
    """Lower case, with plain spaces for hyphens. It keeps the length."""
    if text.isascii():
        return text.lower().replace("-", " ")
    return (text.translate(_FOLDED) if _NEEDS_FOLDING(text) else text).lower()


@lru_cache(maxsize=2048)
def _entries(lines: str, is_inflected: bool) -> tuple[tuple[str, ...], list[_Entry]]:
    meanings: dict[str, dict[str, str]] = defaultdict(dict)
    for line in lines.splitlines():
        form, listed = line.split("\t")
        meanings[fold(form)][form] = listed
    entries = []
    for stem, cases in meanings.items():
        is_symbol = bool(_SYMBOL(stem))
        affix = _affix(" ".join(cases.values()), is_symbol)
        needs_case = len(stem) == 1 or all(len(form) == 3 and form.isupper() for form in cases)
        by_case = {form: _affix(listed, is_symbol) for form, listed in cases.items()}
        max_ending = _max_ending(stem, affix) if is_inflected else 0
        entries.append(
            _Entry(
                stem,
                None if _NEEDS_NO_BOUNDARY(stem[-1]) else max_ending,
                None if needs_case else affix,
                by_case,
            )
        )
    return tuple(meanings), entries


def _max_ending(stem: str, affix: Affix) -> int:
    length = len(stem.rpartition(" ")[2])
    if length >= MIN_NAME_LENGTH:
        return {4: 2, 5: 4, 6: 5}.get(length, 7)
    # Many languages have words of three letters for a period, which are inflected: "günlük".
    return 3 if length == 3 and affix.units & PERIODS else 0


@cache
def _affix(listed: str, is_symbol: bool) -> Affix:
    """All languages share these, which saves memory. A match gives it its length."""
    meanings = set(listed.split())
    powers = set(filter(str.isdecimal, meanings))
    return Affix(0, frozenset(meanings - powers), frozenset(map(int, powers)), is_symbol)

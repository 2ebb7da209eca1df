"""A language's number words, from CLDR's rules for spelling numbers out."""

import re
from collections.abc import Iterator
from functools import cache

from unicode_rbnf import RbnfEngine
from unicode_rbnf.engine import RbnfError

from qeserve.flags.numbers.lexicon import squeeze

LISTED = (*range(101), *range(200, 1000, 100), *range(1000, 10_001, 1000))


class Spelling:
    def __init__(self, name: str) -> None:
        self._engine = RbnfEngine.for_language(name)
        self._rule_sets = [
            name
            for name, rules in self._engine.rulesets.items()
            if name.startswith("spellout") and not rules.is_private and "financial" not in name
        ]
        self.forms = cache(self._forms)

    def words(self) -> Iterator[tuple[str, int, bool]]:
        """Each form of the common numbers, its value, and whether it is a cardinal."""
        for number in LISTED:
            for rule_set, words in self._spell(number):
                yield words, number, "ordinal" not in rule_set

    def multipliers(self) -> Iterator[tuple[str, int]]:
        """What follows "three" in "three hundred" or "dreitausend", and its power of ten."""
        for digit in (3, 5):
            starts = sorted(self.forms(digit), key=lambda form: (-len(form), form))
            for power in (2, 3, 6, 9, 12):
                for rule_set, words in self._spell(digit * 10**power):
                    start = next((s for s in starts if squeeze(words).startswith(s)), None)
                    if (
                        start
                        and len(words.split()) <= 2
                        and not re.search("ordinal|year", rule_set)
                    ):
                        yield squeeze(words).removeprefix(start), power

    def minus_words(self) -> set[str]:
        """Words for "minus", and for zero as in "below zero"."""
        ones = self.forms(1)
        negative = {words.removesuffix(one) for words in self.forms(-1) for one in ones}
        return {"minus", min(sorted(negative), key=len, default="-"), *self.forms(0)}

    def _forms(self, number: int) -> frozenset[str]:
        return frozenset(squeeze(words) for _, words in self._spell(number))

    def _spell(self, number: int) -> Iterator[tuple[str, str]]:
        try:
            spelled = self._engine.format_number(number, ruleset_names=self._rule_sets)
        except (RbnfError, RecursionError):  # some rules have no negative or no large numbers
            return
        for rule_set, words in spelled.text_by_ruleset.items():
            if words and not re.search(r"\d", words):
                yield rule_set, words

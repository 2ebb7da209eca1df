"""Errors that are put into a right translation by rule, so that their labels are known."""

import re
from collections.abc import Callable
from dataclasses import replace
from random import Random

from qeserve.text.words import Tokens
from qeserve_training.data import synthetic
from qeserve_training.data.examples import Example, Spans
from qeserve_training.shipped.accurate.labels import (
    GOOD,
    MAJOR,
    RUINED,
    Labelled,
    Rivals,
    right,
    wrong,
)
from qeserve_training.shipped.accurate.written import Written

Corruption = Callable[[Labelled, Labelled, Written, Random], Labelled | None]

_LANGUAGE_NAMES = ("English", "German", "French", "Spanish", "Chinese", "Japanese", "Russian")
# A whole number that is no part of a word, a decimal, a date or a time.
_NUMBER = re.compile(r"(?<![0-9A-Za-z%$])(?<![0-9][.,:/ -])[0-9]{2,4}(?![0-9A-Za-z]|[.,:/ -][0-9])")
_FENCES = (("```\n", "\n```"), ("```text\n", "\n```"), ("<translation>", "</translation>"))


def _by_rule(error: synthetic.Corruption) -> Corruption:
    """A kind that `fast` learns too. Here it costs at least as much as a major error does."""

    def corrupt(good: Labelled, other: Labelled, _: Written, random: Random) -> Labelled | None:
        if not (bad := error(good, other, random)) or bad.translation == good.translation:
            return None
        share = bad.score / good.score if good.score else 0.0
        # A copied title or citation is not surely wrong.
        if error is synthetic.copied and bad.translation_error is None:
            return None
        ruined = error in (synthetic.unrelated, synthetic.copied)
        score = RUINED if ruined else max(good.score * MAJOR * min(share + 0.2, 1), RUINED)
        spans = bad.translation_error if ruined or good.score >= GOOD else None
        return Labelled(
            *bad.pair,
            score,
            good.group,
            source_error=bad.source_error,
            translation_error=spans,
            source_major=bad.source_error or ([] if spans else None),
            translation_major=spans,
        )

    return corrupt


def mixed(good: Labelled, _: Labelled, __: Written, random: Random) -> Labelled | None:
    """Some words stay in the source language."""
    source, translation = Tokens(good.source), Tokens(good.translation).offsets()
    words = [
        n
        for n, token in enumerate(source.tokens)
        if token.isalpha() and token.lower() not in good.translation.lower()
    ]
    if not words or len(translation) < 2:
        return None
    first = random.choice(words)
    last = min(first + random.choice([0, 0, 1, 2, 4]), words[-1])
    offsets, ratio = source.offsets(), len(translation) / len(source.tokens)
    start, stop = translation[int(first * ratio)][0], translation[int(last * ratio)][1]
    kept = good.source[offsets[first][0] : offsets[last][1]]
    return wrong(good, good.translation[:start], kept, good.translation[stop:], MAJOR * 0.8)


def confused(good: Labelled, _: Labelled, written: Written, random: Random) -> Labelled | None:
    """A word becomes one that the written examples have as an error for it."""
    confusions = written.confusions.get(synthetic.target_language(good), {})
    text = Tokens(good.translation)
    found = [
        (start, start + size, errors)
        for size in (1, 2, 3)
        for start in range(len(text.tokens) - size + 1)
        if (errors := confusions.get(tuple(text.tokens[start : start + size])))
    ]
    if not found:
        return None
    # Long words first: the frequent short ones would otherwise be nearly all of the errors.
    weights = [len("".join(text.tokens[a:b])) ** 2 for a, b, _ in found]
    [(start, stop, errors)] = random.choices(found, weights)
    offsets = text.offsets()
    before, after = text.text[: offsets[start][0]], text.text[offsets[stop - 1][1] :]
    return wrong(good, before, random.choice(errors), after)


def chatty(good: Labelled, _: Labelled, written: Written, random: Random) -> Labelled | None:
    """What a chat model adds: a preface, a note, a refusal or a code fence."""
    text = good.translation
    if random.random() < 0.12:
        opening, closing = random.choice(_FENCES)
        fenced = wrong(good, "", opening, text + closing)
        end = len(fenced.translation)
        spans: Spans = [(0, len(opening), 1.0), (end - len(closing), end, 1.0)]
        return replace(fenced, translation_error=spans, translation_major=spans)
    language = random.choice(["en", *good.group.split("-")])
    place, addition = random.choice(written.additions.get(language) or written.additions["en"])
    addition = addition.replace("{language}", random.choice(_LANGUAGE_NAMES))
    gap = random.choice([" ", "\n", "\n\n"])
    if place == "instead":
        return replace(wrong(good, "", addition, "", RUINED), source_major=None)
    parts = ("", addition, gap + text) if place == "before" else (text + gap, addition, "")
    return wrong(good, *parts, MAJOR * 0.7)


# Each kind, and how often it is drawn. Even poor MT output has to score above its gross ones.
GROSS: dict[Corruption, float] = {
    _by_rule(synthetic.unrelated): 8,
    _by_rule(synthetic.copied): 7,
    _by_rule(synthetic.cut_short): 8,
}
ALL: dict[Corruption, float] = GROSS | {
    _by_rule(synthetic.half_copied): 2,
    _by_rule(synthetic.dropped): 7,
    _by_rule(synthetic.added): 4,
    _by_rule(synthetic.repeated): 2,
    _by_rule(synthetic.replaced): 5,
    _by_rule(synthetic.changed_number): 40,
    _by_rule(synthetic.changed_name): 8,
    _by_rule(synthetic.negated): 4,
    _by_rule(synthetic.scrambled): 2,
    mixed: 6,
    confused: 40,
    chatty: 5,
}


def corrupt(
    good: Labelled,
    pool: list[Labelled],
    kinds: dict[Corruption, float],
    written: Written,
    random: Random,
) -> Rivals:
    """`good` with one error, if a kind applies. `pool` lends the words of other translations."""
    for kind in random.choices(list(kinds), list(kinds.values()), k=12):
        # The nearest in length of a few, so that length does not give an error away.
        others = random.choices(pool, k=3)
        other = min(others, key=lambda e: abs(len(e.translation) - len(good.translation)))
        if bad := kind(good, other, written, random):
            return [replace(bad, weight=0.4, word_weight=0.4)]
    return []


def near_numbers(good: Labelled, random: Random) -> Rivals:
    """`good` with another number on both sides, and the same with a slip in the translation's."""
    ours, theirs = (_NUMBER.findall(text) for text in good.pair)
    if not (shared := [n for n in ours if ours.count(n) == theirs.count(n) == 1]):
        return []
    old = random.choice(shared)
    # A year stays in its century.
    century = old[:2] if len(old) == 4 else ""
    number = century + str(random.randint(10, 99 if century or random.random() < 0.7 else 999))
    n = random.randrange(len(number) - 1)
    swapped = number[:n] + number[n + 1] + number[n] + number[n + 2 :]
    other_digit = number[:-1] + str(random.randrange(10))
    slip = random.choice([swapped, swapped, other_digit, number + "0", number[:-1]])

    def around(text: str) -> tuple[str, str]:
        found = next(found for found in _NUMBER.finditer(text) if found[0] == old)
        return text[: found.start()], text[found.end() :]

    source, (before, after) = map(around, good.pair)
    good = right(number.join(source), before + number + after, good.group, 0.6)
    return [good] if slip == number else [good, wrong(good, before, slip, after)]


def restyled(rivals: Rivals, random: Random) -> Rivals:
    """The same examples as people also type them: in another case, or with no final mark."""

    def unmarked(text: str) -> str:
        return text.rstrip(".。") or text

    styles: list[Callable[[str], str]] = [str, unmarked, str.upper, str.lower, str.title]
    [style] = random.choices(styles, [85, 6, 5, 2, 2])

    def styled(text: str) -> str:
        # "ß" in capitals is two letters, which would shift the spans.
        return style(text) if len(style(text)) <= len(text) else text

    return [replace(e, source=styled(e.source), translation=styled(e.translation)) for e in rivals]


def joined(sentences: list[Labelled]) -> Labelled:
    """A paragraph, whose penalty is the sum of its sentences' penalties."""

    def spans(label: str, side: str) -> Spans | None:
        shifted, start = [], 0
        for sentence in sentences:
            if (own := getattr(sentence, label)) is None:
                return None
            shifted += [(a + start, b + start, value) for a, b, value in own]
            start += len(getattr(sentence, side)) + 1
        return shifted

    score = GOOD
    for sentence in sentences:
        score *= sentence.score / GOOD
    return replace(
        sentences[0],
        source=" ".join(sentence.source for sentence in sentences),
        translation=" ".join(sentence.translation for sentence in sentences),
        score=max(score, RUINED),
        source_error=spans("source_error", "source"),
        source_major=spans("source_major", "source"),
        translation_error=spans("translation_error", "translation"),
        translation_major=spans("translation_major", "translation"),
    )


def left_out(good: Labelled) -> Labelled:
    """A sentence of a paragraph that has no translation."""
    whole = [(0, len(good.source), 1.0)]
    return replace(good, translation="", score=MAJOR / 2, source_error=whole, source_major=whole)


def marked_up(first: Example, second: Example, random: Random) -> tuple[str, str]:
    """Two right pairs inside markup that is the same on both sides."""
    name = random.choice(["count", "n", "num_items", "total", "files", "gender", "role", "type"])
    pattern = random.choice(
        [
            "{{{name}, plural, one {{{0}}} other {{{1}}}}}",
            "{{{name}, plural, =0 {{{0}}} one {{# {1}}} other {{# {1}}}}}",
            "{{{name}, select, female {{{0}}} male {{{1}}} other {{{0}}}}}",
            "<b>{0}</b> {1}",
            '<a href="/{name}">{0}</a><br/>{1}',
            "**{0}** [{1}](https://example.org/{name})",
            "{0}: {{{name}}}",
            "{0} (%s) {1}",
            "{{{{{name}}}}} – {0}",
        ]
    )
    sides = zip(first.pair, second.pair, strict=True)
    source, translation = (pattern.format(*texts, name=name) for texts in sides)
    return source, translation

"""The rules that raise flags, one in each module or folder. A rule that is unsure raises none."""

from collections.abc import Iterator, Mapping
from itertools import islice

from qeserve.bundles.manifest import Languages
from qeserve.flags.finding import MAX_FINDINGS, Finding
from qeserve.flags.numbers import find_changed_numbers
from qeserve.flags.placeholders import take_placeholders
from qeserve.flags.side import Side
from qeserve.flags.terminology import find_missed_terms
from qeserve.flags.untranslated import find_copies
from qeserve.flags.wrong_language import find_other_languages
from qeserve.languages import parse_tag
from qeserve.options import Options
from qeserve.results import ErrorSpan, Flag, SideName
from qeserve.text.words import Tokens

Flags = dict[Flag, list[Finding]]


def find_flags(
    source: Tokens, translation: Tokens, options: Options, supported: Languages
) -> Flags:
    """The flags that the pair raises, each with at least one finding."""
    ours = _side("source", source, options.source_language)
    theirs = _side("translation", translation, options.target_language)
    flags = {}
    for flag, findings in _rules(ours, theirs, options, supported):
        if flag not in options.ignore_flags and (first := next(findings, None)):
            flags[flag] = [first, *islice(findings, MAX_FINDINGS - 1)]
    return flags


def flag_spans(flags: Mapping[Flag, list[Finding]], pair: tuple[str, str]) -> list[ErrorSpan]:
    return [
        ErrorSpan(side, start, end, pair[side != "source"][start:end], "major", flag.value, message)
        for flag, findings in flags.items()
        for side, start, end, message in findings
    ]


def _rules(
    source: Side, translation: Side, options: Options, supported: Languages
) -> Iterator[tuple[Flag, Iterator[Finding]]]:
    """The rules are generators, so one whose flag is ignored does no work."""
    if source.tokens and translation.tokens:
        placeholders = take_placeholders(source, translation)
        yield Flag.UNTRANSLATED, find_copies(source, translation)
        yield Flag.NUMBERS, find_changed_numbers(source, translation)
        yield Flag.PLACEHOLDERS, iter(placeholders)
        if options.glossary:
            yield Flag.TERMINOLOGY, find_missed_terms(source, translation, options.glossary)
        if source.language or translation.language:
            yield Flag.WRONG_LANGUAGE, find_other_languages(source, translation)
    else:
        empty = (side for side in (source, translation) if not side.tokens)
        yield Flag.EMPTY, (Finding.whole(s.name, s.text, f"The {s.name} is empty.") for s in empty)
    if source.language or translation.language:
        yield Flag.UNSUPPORTED_LANGUAGE, _find_unsupported(source, translation, supported)


def _side(name: SideName, text: Tokens, tag: str | None) -> Side:
    language = parse_tag(tag) if tag else None
    return Side(name, text.text, text.tokens, language, text.text, language and language.code)


def _find_unsupported(source: Side, translation: Side, supported: Languages) -> Iterator[Finding]:
    for side, codes in ((source, supported.source), (translation, supported.target)):
        if codes and side.code and side.code not in codes:
            message = f"The model does not support {side.code} as the {side.name}'s language."
            yield Finding.whole(side.name, side.text, message)

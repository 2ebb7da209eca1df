"""`wrong_language`: a text is clearly not in the language, or the script, that was named."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

import regex

from qeserve.flags.english import is_english
from qeserve.flags.finding import Finding
from qeserve.flags.identifier import MAX_CHARACTERS, letter_bytes, load_identifier, lookalikes
from qeserve.flags.placeholders.placeholder import BLANK
from qeserve.flags.side import Side
from qeserve.text.scripts import HAN

# Shorter texts cannot be told apart.
_MIN_BYTES = 24
_MIN_MARGIN = 3.5
# ISO 15924's codes for what Unicode counts as several scripts, or as part of one.
_SCRIPTS = {
    **dict.fromkeys(("Hans", "Hant"), ("Han",)),
    **dict.fromkeys(("Jpan", "Hrkt"), ("Han", "Hira", "Kana")),
    **dict.fromkeys(("Kore", "Hang"), ("Han", "Hang")),
    "Aran": ("Arab",),
}
_CHARSETS = {"Hans": "gb2312", "Hant": "big5hkscs"}
_HAN = re.compile(f"[{HAN}]+")
_ANY_LETTER = regex.compile(r"\p{L}")


def find_other_languages(source: Side, translation: Side) -> Iterator[Finding]:
    for side, other in ((translation, source), (source, translation)):
        if side.language and (
            message := _script_fault(side, other) or _language_fault(side, other)
        ):
            yield Finding.whole(side.name, side.text, message)


def _language_fault(side: Side, other: Side) -> str | None:
    assert side.language is not None
    code, script, _ = side.language
    text = side.prose[:MAX_CHARACTERS].replace(BLANK, "")
    if code == "en" and is_english(side.tokens) and text.isascii():
        return None
    if len(text.encode(errors="replace")) < _MIN_BYTES:
        return None
    identifier, expected = load_identifier(), lookalikes(code)
    if code not in identifier.languages or identifier.guess(text) in expected:
        return None
    text = _without_shared_names(text, other)
    if letter_bytes(text) < _MIN_BYTES:
        return None
    # The identifier has not seen Hindi in Latin letters. It can only tell that it is not English.
    is_unseen = script and not _is_usual_script(code, script)
    best, margin = identifier.identify(text, None if is_unseen else expected)
    if best == "zxx" or best in expected or margin <= _MIN_MARGIN:
        return None
    return f"This reads as {_name(best)}, not as {_name(code)}."


def _script_fault(side: Side, other: Side) -> str | None:
    script = side.language and side.language.script
    if not script or not (own_letters := _letters_of(script)):
        return None
    text = side.prose[:MAX_CHARACTERS]
    if script in _CHARSETS:
        han = "".join(_HAN.findall(text))
        if len(han.encode(_CHARSETS[script], "ignore")) == 2 * len(han) > len(text):
            return None
        variants = list(map(_chinese_script, han))
        wrong = "Hant" if script == "Hans" else "Hans"
        if variants.count(wrong) > variants.count(script):
            return f"This is in {_name(wrong)} Chinese, not in {_name(script)} Chinese."
    if (script == "Latn" and text.isascii()) or len(own_letters.findall(text[:48])) > 24:
        return None
    # Names and terms stay in their own script.
    shared = set(other.tokens[:MAX_CHARACTERS])
    rest = "".join(token for token in side.tokens[:MAX_CHARACTERS] if token not in shared)
    own, letters = len(own_letters.findall(rest)), len(_ANY_LETTER.findall(rest))
    # Latin words stand in text of any script, but the reverse is rare.
    if letters - own > max(own, 3) if script == "Latn" else letters - own > max(9 * own, 11):
        return f"This is not in {_name(script)} script."
    return None


@lru_cache(maxsize=2**14)
def _chinese_script(character: str) -> str | None:
    """Hans or Hant, if only one of the two scripts' national character sets has the character."""
    simplified, traditional = (character.encode(name, "ignore") for name in _CHARSETS.values())
    if simplified and not traditional:
        return "Hans"
    # Big5's rarer characters, which come after these, are also in simplified names.
    return "Hant" if not simplified and b"\xa4" <= traditional < b"\xc6\x80" else None


def _without_shared_names(text: str, other: Side) -> str:
    """Names and titles that occur on both sides are no evidence of the language."""
    for token in sorted(
        {t for t in other.tokens[:MAX_CHARACTERS] if t[0].isupper() and len(t) > 2}
    ):
        text = text.replace(token, "")
    return text


@lru_cache(maxsize=256)
def _letters_of(script: str) -> regex.Pattern[str] | None:
    classes = "".join(rf"\p{{Script={name}}}" for name in _SCRIPTS.get(script, [script]))
    try:
        return regex.compile(f"[{classes}]")
    except regex.error:  # no script that Unicode knows
        return None


@lru_cache(maxsize=256)
def _is_usual_script(code: str, script: str) -> bool:
    import langcodes

    usual = langcodes.Language.get(code).maximize().script or script
    is_same = _SCRIPTS.get(usual, (usual,)) == _SCRIPTS.get(script, (script,))
    return is_same or (code, script) == ("sr", "Latn")


@cache
def _name(code: str) -> str:
    from babel import Locale

    english = Locale("en")
    return str(english.languages.get(code) or english.scripts.get(code) or code)

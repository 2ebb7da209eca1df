"""`untranslated`: the translation, or a whole sentence of it, is a copy of the source."""

import re
import unicodedata
from collections.abc import Iterator

from qeserve.flags.english import COMMANDS, SENTENCE_WORDS
from qeserve.flags.finding import Finding
from qeserve.flags.identifier import load_identifier
from qeserve.flags.side import Side
from qeserve.text.scripts import HAN, HIRAGANA, LETTER_OR_DIGIT, UNSPACED

# The share of each side's words that the other side must have too.
_MIN_SHARED_WORDS = 0.9
_WORD = re.compile(f"{LETTER_OR_DIGIT}{{1,64}}|[{HAN}]|(?:(?![{HAN}])[{UNSPACED}]){{1,64}}")
# Scripts that run a sentence's words together, in which one token may be a whole clause.
_IN_CLAUSE = re.compile(f"[{HIRAGANA}\u0e00-\u109f\u1780-\u17ff]")
# A file name, a path or an identifier is not prose.
_CODE = re.compile(r"(?<!\S)(?=\S*?[A-Za-z0-9][._/\\=:][A-Za-z0-9])[!-~]++(?!\S)")
# Not the full stop of an initial or of "Dr.", nor one that a small letter follows.
_SENTENCE_END = re.compile(
    r"""[.!?。！？।؟\n] (?<![\s.][A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|Jr|No)\.)(?<!Mrs\.)
    (?: (?<=[。！？\n]) | ["”»’)]?\s ) (?![a-z])""",
    re.VERBOSE,
)
_OPENING_QUOTES = '"“„«‘「『《'


def find_copies(source: Side, translation: Side) -> Iterator[Finding]:
    # From one variety of a language to another, most sentences rightly stay as they are.
    if source.code and source.code == translation.code:
        return
    distinct = set(translation.tokens)
    shared = len(distinct.intersection(source.tokens))
    may_be_copy = shared * 2 >= len(distinct) or (
        len(source.text) == len(translation.text)
        and source.text.lower() == translation.text.lower()
    )
    if may_be_copy and _is_copy(source, translation):
        yield Finding.whole("translation", translation.text, "This is a copy of the source.")
    elif shared >= 3 and _SENTENCE_END.search(source.prose):
        yield from _copied_sentences(source, translation, distinct)


def _is_copy(source: Side, translation: Side) -> bool:
    """Names, single terms and code may stay as they are, so the copy has to read as prose."""
    words, copied = _words(source.prose), _words(translation.prose)
    ours, theirs = ([word.lower() for word in side] for side in (words, copied))
    for side, other in ((ours, set(theirs)), (theirs, set(ours))):
        if sum(word in other for word in side) < _MIN_SHARED_WORDS * len(side):
            return False
    return _is_prose(words, source.prose, source.code)


def _copied_sentences(source: Side, translation: Side, tokens: set[str]) -> Iterator[Finding]:
    text = source.prose
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    places: dict[tuple[str, ...], int] = {}
    matches: list[re.Match[str]] = []
    for start, end in zip([0, *ends], [*ends, len(text)], strict=True):
        sentence = text[start:end]
        first = _WORD.search(sentence)
        if not first or (first[0] not in tokens and not _IN_CLAUSE.search(sentence)):
            continue
        words = _WORD.findall(sentence)
        if not all(word in tokens or _IN_CLAUSE.search(word) or word > "\u3000" for word in words):
            continue
        if not matches:
            matches = list(_WORD.finditer(translation.prose))
            copied = [match[0] for match in matches]
            for size in (1, 2, 3):
                places |= {tuple(copied[n : n + size]): n for n in reversed(range(len(copied)))}
        runs = [tuple(words[n : n + 3]) for n in range(max(len(words) - 2, 1))]
        if all(run in places for run in runs) and _is_sentence(sentence, source.code):
            first_word = places[runs[0]]
            last_word = min(first_word + len(words), len(matches)) - 1
            place = matches[first_word].start(), matches[last_word].end()
            yield Finding("translation", *place, "This sentence is a copy of the source.")


def _is_sentence(text: str, language: str | None) -> bool:
    """A title or a motto in quotation marks may stay as it is."""
    words = _words(text)
    is_quoted = text.strip()[0] in _OPENING_QUOTES and len(words) < 7
    is_title = all(word[0].isupper() or len(word) < 4 for word in words) and not text.isupper()
    return not is_quoted and not (is_title and len(words) < 7) and _is_prose(words, text, language)


def _words(text: str) -> list[str]:
    words = [word for word in _WORD.findall(_CODE.sub(" ", text)) if word[0].isalpha()]
    return words if text.isascii() else [unicodedata.normalize("NFC", word) for word in words]


def _is_prose(words: list[str], text: str, language: str | None) -> bool:
    lowercase = sum(word.islower() and word not in _IN_NAMES for word in words)
    caseless = [word for word in words if word.lower() == word.upper()]
    # A Chinese character is a token, and a name takes up to about six.
    caseless_words = sum(min(len(word), 3) for word in caseless) / 2.5
    return (
        (len(words) >= 3 and lowercase >= 2)
        or len(words) >= 7
        or caseless_words >= 3
        or len(_IN_CLAUSE.findall("".join(caseless))) >= 12
        or (len(words) >= 2 and _is_prose_in_capitals(words, text, language))
    )


_IN_NAMES = frozenset({"of", "the", "and"})


def _is_prose_in_capitals(words: list[str], text: str, language: str | None) -> bool:
    """Tell "Forgot Your Password?" from "Visual Studio Code"."""
    lower = [word.lower() for word in words]
    if language in (None, "en"):
        if lower[0] in COMMANDS or (len(words) > 2 and not SENTENCE_WORDS.isdisjoint(lower)):
            return True
        if words[1].islower() and not SENTENCE_WORDS.isdisjoint(lower):  # "Thank you"
            return True
    if len(words) < 3:
        return False
    if text.rstrip(' "”')[-1] in "?!" or (len(words) > 3 and text.rstrip(' "”')[-1] == "."):
        return True
    # A long name has capitals and digits that read as no language: "NVIDIA GEFORCE RTX TI".
    if text.isupper() or not text.isascii():
        found, margin = load_identifier().identify(" ".join(lower))
        is_name_like = len(words) < 4 and text.isascii() and language in (None, "en")
        return margin > _MIN_MARGIN and language in (None, found) and not is_name_like
    return False


_MIN_MARGIN = 1.0

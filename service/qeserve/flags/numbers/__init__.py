"""`numbers`: a quantity or a date was changed, dropped or made up.

Most pairs pass a quick `screen`. Of the others, each side is read into quantities by its language's
lexicon (`reading`). Those with the same value are paired (`matching`), and what differs or is left
over is judged (`comparison`).
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice

from qeserve.flags.english import is_english
from qeserve.flags.finding import MAX_FINDINGS, Finding
from qeserve.flags.identifier import load_identifier, lookalikes
from qeserve.flags.numbers.comparison import compare
from qeserve.flags.numbers.evidence import Evidence
from qeserve.flags.numbers.lexicon import Lexicon, lexicon_of
from qeserve.flags.numbers.reading import read_numerals
from qeserve.flags.numbers.screen import has_english_words, is_plainly_same
from qeserve.flags.side import Side
from qeserve.languages import Language

_HAS_DIGIT = re.compile(r"\d").search
# With a smaller margin, an identified language's words are used, but nothing is held against a
# text for lacking them.
_MIN_MARGIN = 1.0
# A guess needs this many Latin letters.
_MIN_GUESSED = 40


def find_changed_numbers(source: Side, translation: Side) -> Iterator[Finding]:
    if not (_HAS_DIGIT(source.prose + translation.prose) or _may_have_words(source, translation)):
        return
    # Being sure of a language takes longer than guessing it, so that waits for a doubt.
    ours, theirs = _evidence(source, _guessed_lexicon), _evidence(translation, _guessed_lexicon)
    is_guess = not (source.language and translation.language)
    # What 1,500 means cannot be left to a guess.
    is_doubtful = is_guess and not ours.ambiguous_numerals.isdisjoint(theirs.ambiguous_numerals)
    if not is_doubtful and is_plainly_same(ours, theirs):
        return
    if is_guess:
        if not (ours.ambiguous_numerals or theirs.ambiguous_numerals or any(compare(ours, theirs))):
            return
        ours, theirs = (_evidence(side, _identified_lexicon) for side in (source, translation))
    yield from dict.fromkeys(islice(compare(ours, theirs), 3 * MAX_FINDINGS))


def numbers_differ(source: str, translation: str) -> bool:
    return any(find_changed_numbers(*Side.of_pair(source, translation)))


def _may_have_words(source: Side, translation: Side) -> bool:
    """A word is a fault only if both sides have one, so an English side can rule that out."""
    if source.code == "en" or translation.code == "en":
        return has_english_words(source if source.code == "en" else translation)
    is_named = bool(source.language or translation.language)
    return is_named or has_english_words(source) or has_english_words(translation)


def _evidence(side: Side, find_lexicon: Callable[[Side], Lexicon]) -> Evidence:
    return Evidence(side, lexicon_of(side.language) if side.language else find_lexicon(side))


def _guessed_lexicon(side: Side) -> Lexicon:
    if is_english(side.tokens):
        return _lexicon_for("en")
    if len(side.prose) < _MIN_GUESSED and side.prose.isascii():
        return _identified_lexicon(side)
    return _lexicon_for(load_identifier().guess(side.prose)).with_any_separators


def _identified_lexicon(side: Side) -> Lexicon:
    code, margin = load_identifier().identify(side.prose)
    lexicon = _lexicon_for(code)
    if margin < _MIN_MARGIN:
        # A short text in Latin letters is English more often than the identifier assumes.
        is_vague = side.prose.isascii() and _has_english_names(side)
        return lexicon_of(None) if is_vague else lexicon.as_a_guess
    # Half of those who write Spanish have a decimal point, and half a comma.
    return lexicon.with_any_separators if code == "es" else lexicon


@cache
def _lexicon_for(code: str) -> Lexicon:
    """Chinese may be identified as Wu, which CLDR lacks."""
    lexicons = (lexicon_of(Language(each)) for each in (code, *sorted(lookalikes(code))))
    return max(lexicons, key=lambda lexicon: bool(lexicon.formats.decimal))


def _has_english_names(side: Side) -> bool:
    numerals = read_numerals(side.prose, lexicon_of(None))
    named = (q.units or q.powers for q in numerals if not q.has_symbol)
    return has_english_words(side) or any(named)

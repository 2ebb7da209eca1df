"""Variables in braces, and those that start with %, $ or a colon and are not printf's."""

import re
from collections.abc import Iterator
from itertools import count

from qeserve.flags.finding import Finding
from qeserve.flags.numbers.lexicon import lexicon_of
from qeserve.flags.placeholders.addresses import ESCAPED_ADDRESS
from qeserve.flags.placeholders.placeholder import Placeholder, blank_out, differences, unmatched
from qeserve.flags.placeholders.printf import without_added_count
from qeserve.flags.side import Side

_VARIABLE = re.compile(
    r"""(?=[{$%#:])(?:
      \{\{\{? [^{}]{1,128} \}?\}\}                       # {{name}} {{- name, format}} {{{html}}}
    | \{% [^{}]{1,128} %\}                               # {% url 'home' %}
    | \{ \s? [$-][A-Za-z][\w.-]{0,64} \s? \}             # Fluent's { $name }
    | [$%#]? \{ (?P<field> [\w.\[\]$@-]{0,64} ) (?P<format> (?:[:!]|,-?\d)[^{}]{0,32} )? \}
    | \$t\( [^()]{1,128} \) | \$\( \w{1,64} \)           # i18next's $t(key), and $(name)
    | \$ [^\W\d]\w{0,64} \$ | % [A-Z][A-Z\d_]{2,64} % | % [a-z]{2}[a-z\d_]{1,64} %(?![A-Za-z(])
    | (?P<bare> \$ [A-Za-z_][A-Za-z\d_]{0,64} | : [A-Za-z][A-Za-z\d_]{0,64} )
    | (?P<numbered> %L?\d\d?(?![\d$]|[.,]\d) | \$\d(?!\d|[.,]\d) )
    )""",
    re.VERBOSE,
)
# A width of printf's, as in %2d, %5s and %02x.
_PRINTF_WIDTH = re.compile(r"%(?:0\d|\d\d?(?:l{0,2}[diuxX]|[sfc])(?![A-Za-z]{2}))")
_BROKEN = re.compile(r"[%${] \d\b")
_MAY_PRECEDE_A_NAME = " \n\t\"'“„«‘(>"
# These write 50% as %50.
_PERCENT_FIRST = ("tr", "eu", "ku", "az")


def compare_variables(source: Side, translation: Side, *, as_sets: bool) -> Iterator[Finding]:
    ours, theirs = _find(source), _find(translation)
    if not (ours or theirs):
        return
    ours, theirs = _settle_numbered(ours, theirs, source, translation)
    missing = unmatched(ours, theirs, as_sets=as_sets)
    added = without_added_count(unmatched(theirs, ours, as_sets=as_sets), source, translation)
    yield from differences(source, missing, translation, added)

    shared = {p.key for p in (*ours, *theirs) if p.is_certain}
    for side, found in ((source, ours), (translation, theirs)):
        blank_out(side, [(p.start, p.end) for p in found if p.key in shared])
    if missing:  # the digit of a broken "% 1" is no number
        blank_out(translation, [match.span() for match in _BROKEN.finditer(translation.prose)])
    has_braces = any(source.text[p.end - 1] == "}" for p in ours)
    if has_braces and not (missing or added or re.search("[{}]", source.prose)):
        for brace in re.finditer("[{}]", translation.prose):
            yield Finding("translation", *brace.span(), "This brace belongs to no variable.")


def _find(side: Side) -> list[Placeholder]:
    text = side.prose
    if "%" in text:
        text = ESCAPED_ADDRESS.sub(lambda address: " " * len(address[0]), text)
    found, positions = [], count()
    for match in _VARIABLE.finditer(text):
        start, key, is_certain = match.start(), match[0].replace(" ", ""), True
        if match["field"] == "":  # "{} {}" may become "{1} {0}"
            key = key.replace("{", f"{{{next(positions)}", 1)
        elif match["bare"]:
            # It is prose in "Note:this" and "Ke$ha", and French puts a space before a colon.
            stands_apart = text[start - 1 : start] in _MAY_PRECEDE_A_NAME and len(key) > 2
            is_certain = stands_apart and (key[0] == "$" or side.name == "source")
            is_certain &= not (
                (key[0] == ":" and key[1].isupper()) or re.fullmatch(r"\$[A-Z]{1,3}\d*", key)
            )
        elif match["numbered"] and _PRINTF_WIDTH.match(text, start):
            continue
        found.append(Placeholder(start, match.end(), key, True, is_certain))
    return found


def _settle_numbered(
    ours: list[Placeholder], theirs: list[Placeholder], source: Side, translation: Side
) -> tuple[list[Placeholder], list[Placeholder]]:
    """Decide whether %1 is Qt's or a percentage, and whether $1 is a variable or a price."""
    keys = {p.key for p in ours}
    digits = set(re.findall(r"(?<![%$\d])\d+", translation.prose))
    in_source = set(re.findall(r"(?<![%$\d])\d+", source.prose))
    if source.code:
        is_qt = source.code not in _PERCENT_FIRST or {"%1", "%2"} <= keys
    else:
        is_qt = "%1" in keys or "%L1" in keys
    has_dollars = "$1" in keys and not _may_be_price(translation, has_second="$2" in keys)

    def settled(placeholder: Placeholder, is_ours: bool) -> Placeholder:
        numbered = re.fullmatch(r"([%$])L?(\d+)", str(placeholder.key))
        if not numbered:
            return placeholder
        if numbered[1] == "$":
            is_certain = has_dollars and (is_ours or numbered[2] not in in_source)
        elif is_ours:
            is_certain = is_qt or (len(numbered[2]) == 1 and numbered[2] not in digits)
        else:
            is_certain = "%" in source.prose and numbered[2] not in in_source and is_percent_last
        return placeholder._replace(is_certain=is_certain)

    is_percent_last = translation.code not in _PERCENT_FIRST or "%1" in keys
    return [settled(p, True) for p in ours], [settled(p, False) for p in theirs]


def _may_be_price(translation: Side, *, has_second: bool) -> bool:
    """Whether the translation takes the source's $1 for one dollar."""
    lexicon, text = lexicon_of(translation.language), translation.prose.lower()
    words = (name for name in lexicon.names("USD") if len(name.encode()) > 3)
    if any(word[:5] in text for word in words) or re.search(r"d[oó]l+ar|1\s\$(?!\s?\d)", text):
        return True
    one = r"(?<![%$\d])1" if lexicon.formats.spaces_currency else r"(?<![%$\d])(?<!\$\s)1"
    return not has_second and bool(re.search(one, text))

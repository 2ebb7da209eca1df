"""`placeholders`: variables, tags, addresses or line breaks differ between the sides."""

import re
from collections.abc import Iterator

from qeserve.flags.finding import Finding
from qeserve.flags.placeholders.addresses import compare_addresses
from qeserve.flags.placeholders.icu import IS_MESSAGE, compare_messages
from qeserve.flags.placeholders.printf import compare_conversions
from qeserve.flags.placeholders.tags import compare_tags
from qeserve.flags.placeholders.variables import compare_variables
from qeserve.flags.side import Side

# It starts with one class of characters, which `re` finds several times faster than alternatives.
_MAY_HAVE_ANY = re.compile(
    r"""[%{$<@\[&*\n\\:/.]
    (?: (?<![:/.]) | (?<=:)[/A-Za-z] | (?<=\.[a-z]{3}/) | (?<=\.io/) | (?<=[Ww]{3}\.) )""",
    re.VERBOSE,
).search
# In this order: a tag may hold a variable, and an address.
_KINDS = [
    (re.compile(r"[{$%]|:[A-Za-z]").search, compare_variables),
    (re.compile("%").search, compare_conversions),
    (re.compile(r"[<\[&]|\*\*|\{\w{1,3}>").search, compare_tags),
    (re.compile(r"[/@]|\]\(|[Ww]{3}\.").search, compare_addresses),
]


def take_placeholders(source: Side, translation: Side) -> list[Finding]:
    """Compare the placeholders, and blank them out of each side's prose."""
    both = source.text + translation.text
    if not _MAY_HAVE_ANY(both):
        return []
    findings = list(_compare_line_breaks(source, translation))
    # Each language has branches of its own, which repeat the variables and tags.
    if is_message := bool(IS_MESSAGE(source.text)):
        findings += compare_messages(source, translation)
    for may_have, compare in _KINDS:
        if may_have(both):
            findings += compare(source, translation, as_sets=is_message)
    return findings


def placeholders_differ(source: str, translation: str) -> bool:
    return bool(take_placeholders(*Side.of_pair(source, translation)))


def _compare_line_breaks(source: Side, translation: Side) -> Iterator[Finding]:
    """A message that is printed or joined to another depends on them. So does `msgfmt`."""
    for edge, has in (("start", str.startswith), ("end", str.endswith)):
        ours, theirs = (has(s.text, ("\n", "\r\n", "\\n")) for s in (source, translation))
        if ours != theirs:
            side, other = (source, translation) if ours else (translation, source)
            start = 0 if edge == "start" else len(side.text) - 1
            message = f"The {other.name} does not {edge} with a line break."
            yield Finding(side.name, start, start + 1, message)

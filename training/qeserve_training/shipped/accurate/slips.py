"""Slips of grammar, put into a right translation by rule. They teach fluency in many languages."""

from dataclasses import replace
from random import Random

from qeserve.text.words import Tokens
from qeserve_training.shipped.accurate.labels import MINOR, Labelled, wrong

# By language, each word's other forms.
Inflections = dict[str, dict[str, list[str]]]
# Another form or order of a word can change the meaning, so a slip costs more than a minor error.
_SCORE = 0.8 * MINOR


def slipped(good: Labelled, forms: dict[str, list[str]], random: Random) -> Labelled | None:
    """`good` with one word in another form, or with two neighbouring words swapped."""
    parts = Tokens(good.translation).parts
    words = [n for n in range(1, len(parts), 2) if parts[n].isalpha()]
    inflected = [n for n in words if forms.get(parts[n])]
    adjacent = [n for n in words[1:] if n + 2 in words and parts[n + 1] == " "]
    if inflected and random.random() < 0.75:
        first = last = random.choice(inflected)
        error = random.choice(forms[parts[first]])
    elif adjacent:
        first = random.choice(adjacent)
        last, error = first + 2, f"{parts[first + 2]} {parts[first]}"
    else:
        return None
    bad = wrong(good, "".join(parts[:first]), error, "".join(parts[last + 1 :]), _SCORE)
    # Whether the error is a major one is not known.
    return None if bad.pair == good.pair else replace(bad, translation_major=None)

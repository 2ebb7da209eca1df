"""One side of a pair, as the rules see it."""

from dataclasses import dataclass

from qeserve.languages import Language
from qeserve.results import SideName
from qeserve.text.words import Tokens


@dataclass(slots=True)
class Side:
    name: SideName
    text: str
    tokens: list[str]
    language: Language | None
    # The text with its placeholders blanked out. It has the same length, so offsets hold in both.
    prose: str
    # The code of `language`, which every rule asks for.
    code: str | None = None

    @classmethod
    def of_pair(cls, source: str, translation: str) -> tuple["Side", "Side"]:
        return (
            cls("source", source, Tokens(source).tokens, None, source),
            cls("translation", translation, Tokens(translation).tokens, None, translation),
        )

"""The project's model-written examples, which are in the repository's `data` folder."""

import lzma
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import orjson

from qeserve.text.words import Tokens
from qeserve_training.shipped.accurate.labels import MAJOR, MINOR, Labelled, Rivals, right, wrong

MINOR_KINDS = {"grammar", "style", "spelling"}
# Errors of these kinds stay errors when the same words are swapped in another sentence.
_PORTABLE_KINDS = {"related-word", "antonym", "entity", "number-word", "relation"}

# A source's right translations, and its wrong ones with their kinds.
Source = tuple[Rivals, list[tuple[str, Labelled]]]


@dataclass
class Written:
    sources: list[Source]
    # Sources with a word whose right translation is not its usual one.
    collocations: list[Source]
    # By language, for one to three tokens, the texts that were written as errors for them.
    confusions: dict[str, dict[tuple[str, ...], list[str]]]
    # By language, what a chat model adds: whether "before", "after" or "instead", and the text.
    additions: dict[str, list[tuple[str, str]]]

    @classmethod
    def read(cls, folder: Path) -> Self:
        written = cls([], [], defaultdict(dict), defaultdict(list))
        content = lzma.decompress((folder / "meaning-errors.train.jsonl.xz").read_bytes())
        for row in map(orjson.loads, content.splitlines()):
            written.sources.append(written._source(row))
        for row in map(orjson.loads, (folder / "collocations.jsonl").read_bytes().splitlines()):
            written.collocations.append(written._source(row))
        for row in map(orjson.loads, (folder / "llm-additions.jsonl").read_bytes().splitlines()):
            written.additions[row["language"]].append((row["place"], row["text"]))
        return written

    def _source(self, row: Any) -> Source:
        good = [right(row["source"], text, row["lp"]) for text in row["good"]]
        bad = []
        for kind, marked in row["bad"]:
            before, _, rest = marked.partition("[[")
            error, _, after = rest.rpartition("]]")
            error = error.replace("[[", "").replace("]]", "")
            score = MINOR if kind in MINOR_KINDS else MAJOR
            bad.append((kind, wrong(good[0], before, error, after, score)))
            if kind in _PORTABLE_KINDS and error:
                self._add_confusion(row["lp"].split("-")[1], good, before, error, after)
        return good, bad

    def _add_confusion(
        self, language: str, good: Rivals, before: str, error: str, after: str
    ) -> None:
        for text in (example.translation for example in good):
            if text.startswith(before) and text.endswith(after):
                tokens = tuple(Tokens(text[len(before) : len(text) - len(after)]).tokens)
                # One Chinese character, or one letter, is more often a part of another word.
                if 0 < len(tokens) <= 3 and len("".join(tokens)) > 1:
                    self.confusions[language].setdefault(tokens, []).append(error)

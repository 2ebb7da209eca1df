"""The frozen table of piece vectors: what each piece means in any language, and its form."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qeserve.bundles.manifest import Side
from qeserve.terminal import progress_bar
from qeserve.text.pieces import Encoder, Floats
from qeserve.text.subwords import Vocabulary, pack
from qeserve.text.words import Tokens
from qeserve_training.shipped.accurate.labse import download, piece_embeddings
from qeserve_training.shipped.fast.labse import Labse

# The dimensions of a piece's meaning vector and of its form vector.
MEANING, FORM = 96, 48
SIDE = Side(vocabulary="pieces.txt.gz", kind="wordpiece", unknown=100)
# The ids of [PAD], [UNK] and the like, which no text matches.
_RESERVED = 106
# A word gets its own vector if it occurs this often, and has at most this many pieces.
_RECURRING, _MOST_PIECES = 3, 6
_CHUNK = 4096
# The ids of frequent pieces. The vocabulary starts with single characters, most of them rare, and
# then lists pieces by frequency.
_FREQUENT = slice(15_000, 65_536)
# The step, in standard deviations, of the 4-bit quantiser with the least error on normal values.
_STEP = 0.335


@dataclass
class Inventory:
    """LaBSE's pieces, and after them whole words that it would split, each with its pieces."""

    entries: list[str]
    words: list[list[int]]

    @property
    def pieces(self) -> list[str]:
        return self.entries[: len(self.entries) - len(self.words)]


def take_inventory(sentences: Iterable[str], terms: Iterable[str]) -> Inventory:
    """Add the words that recur in these sentences, and all words of these interface terms.

    A word's pieces often mean nothing alone, and a one-word string has no context to help.
    """
    entries = download("vocab.txt").read_bytes().decode().removesuffix("\n").split("\n")
    entries[:_RESERVED] = [""] * _RESERVED
    vocabulary = Vocabulary(SIDE, pack(entries))
    counts = Counter(token for text in sentences for token in Tokens(text).tokens)
    wanted = {word for word, count in counts.items() if count >= _RECURRING}
    wanted |= {token for text in terms for token in Tokens(text).tokens}
    split = {
        word: pieces
        for word in {unicodedata.normalize("NFC", word) for word in wanted}
        if 1 < len(pieces := vocabulary.encode(Tokens(word))[0]) <= _MOST_PIECES
        and SIDE.unknown not in pieces
        and not any(map(str.isdigit, word))
    }
    words = sorted(split, key=lambda word: (len(split[word]), word))
    return Inventory(entries + words, [split[word] for word in words])


def build_table(inventory: Inventory, cache: Path) -> NDArray[np.uint8]:
    """(pieces, bytes), as `PieceTable` reads it. LaBSE's output is kept in `cache` as it comes."""
    texts = [[piece] for piece in range(len(inventory.pieces))] + inventory.words
    meaning = _unit(_principal(_encode(Labse(), texts, cache), MEANING, whitening=0.8))
    embeddings = _unit(piece_embeddings())
    form = _principal(embeddings, FORM, whitening=1.0)[[pieces[0] for pieces in texts]]
    return np.concatenate([_pack(meaning), _pack(form)], axis=1)


def text_meaning(table: NDArray[np.uint8], vocabulary: Encoder, text: str) -> Floats:
    """The direction of the mean of a text's meaning vectors."""
    packed = table[vocabulary.encode(Tokens(text))[0], : MEANING // 2]
    total = (np.concatenate([packed // 16, packed % 16], axis=1) - np.float32(7.5)).sum(0)
    return np.asarray(total / (np.linalg.norm(total) + 1e-9))


def _encode(labse: Labse, words: list[list[int]], cache: Path) -> Floats:
    """`words` are in the order of their number of pieces."""
    cache.mkdir(parents=True, exist_ok=True)
    chunks = []
    with progress_bar() as bar:
        for start in bar.track(range(0, len(words), _CHUNK), description="LaBSE"):
            chunk = words[start : start + _CHUNK]
            path = cache / f"{hashlib.sha256(repr(chunk).encode()).hexdigest()[:16]}.npy"
            if not path.exists():
                alike = (np.array(list(same)) for _, same in groupby(chunk, len))
                batches = (ids[n : n + 256] for ids in alike for n in range(0, len(ids), 256))
                vectors = np.concatenate([labse.encode(batch) for batch in batches])
                np.save(cache / "partial.npy", vectors.astype(np.float16))
                (cache / "partial.npy").replace(path)
            chunks.append(np.load(path))
    return np.concatenate(chunks).astype(np.float32)


def _principal(vectors: Floats, count: int, whitening: float) -> Floats:
    """PCA, fitted on frequent pieces. A whitening of 1 gives all components the same variance."""
    sample = vectors[_FREQUENT]
    variances, axes = np.linalg.eigh(np.cov(sample, rowvar=False))
    axes = (axes / variances.clip(1e-12) ** (whitening / 2))[:, ::-1][:, :count].astype(np.float32)
    return np.asarray(vectors @ axes - sample.mean(0) @ axes)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _pack(vectors: Floats) -> NDArray[np.uint8]:
    step = _STEP * vectors[_FREQUENT].std()
    high, low = np.split(np.floor(vectors / step + 8).clip(0, 15).astype(np.uint8), 2, axis=1)
    return np.asarray(high * 16 + low, np.uint8)

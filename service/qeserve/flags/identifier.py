"""The language identifier: py3langid's naive Bayes model of byte n-grams, in a smaller form.

`scripts/identifier_table.py` writes the table. It is loaded on first use.
"""

import math
import unicodedata
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

TABLE = Path(__file__).parent / "tables" / "identifier.npz"
# A weight in the table is a log-probability in steps of this size.
WEIGHT_STEP = 0.05
# The start of a long text is enough.
MAX_CHARACTERS = 600
NGRAM_LENGTHS = (2, 3, 4, 5)
# What leaves only the last bytes of a window of eight, for each length.
_SHIFTS = np.array([[64 - 8 * length] for length in NGRAM_LENGTHS], np.uint64)
# The hash table's size, a prime. One n-gram in 20 loses its slot to another, and is not counted.
_SLOTS = np.uint64(1_000_003)
# A guess reads every second n-gram of this many bytes, in a third of the time of a whole sentence.
_SAMPLE_BYTES = 96
# The identifier confuses the members of each group.
_LOOKALIKES = [
    {"bs", "hr", "sr", "cnr"},
    {"id", "ms"},
    {"no", "nn", "da"},
    {"zh", "yue", "wuu"},
    {"zu", "xh", "nd", "nr", "ss"},
    {"st", "nso", "tn"},
    {"ku", "ckb", "sdh"},
    {"ar", "ary", "arz"},
    {"en", "pcm"},
    {"es", "ext", "an"},
    {"he", "hbo"},
    {"el", "grc"},
    {"lv", "ltg"},
]
_GROUPS = {code: frozenset(group) for group in _LOOKALIKES for code in group}


class Identifier:
    def __init__(self) -> None:
        with np.load(TABLE) as table:
            self._ngrams, self._weights = table["ngrams"], table["weights"]
            self._priors = table["priors"]
            self._codes: list[str] = table["languages"].tolist()
        self._rows = np.zeros(_SLOTS, np.int32)
        np.maximum.at(self._rows, self._ngrams % _SLOTS, np.arange(len(self._ngrams), dtype="i4"))
        self.languages = frozenset(self._codes)

    def guess(self, text: str) -> str:
        """The likeliest language of a sample from the middle of the text."""
        data = text[:MAX_CHARACTERS].encode(errors="replace")
        start = max(len(data) - _SAMPLE_BYTES, 0) // 2
        rows = self._find_ngrams(data[start : start + _SAMPLE_BYTES], step=2)
        return self._codes[int(np.add.reduce(self._weights.take(rows, 0), 0, np.uint16).argmax())]

    def identify(self, text: str, rivals: frozenset[str] | None = None) -> tuple[str, float]:
        """The likeliest language, and its margin over the best of the rivals or of all others.

        The margin is a difference of log-probabilities, over the square root of the text's length.
        """
        text = unicodedata.normalize("NFC", text[:MAX_CHARACTERS])
        text = text.lower() if text.isupper() else text
        found = self._find_ngrams(text.encode(errors="replace"), step=1)
        rows, counts = np.unique(found, return_counts=True)
        log_likelihoods = np.log1p(counts, dtype=np.float32) @ self._weights.take(rows, 0)
        scores = WEIGHT_STEP * log_likelihoods + self._priors
        ranked = (-scores).argsort().tolist()
        best = self._codes[ranked[0]]
        others = rivals or self.languages - lookalikes(best)
        rival = next(n for n in ranked if self._codes[n] in others)
        return best, float(scores[ranked[0]] - scores[rival]) / math.sqrt(letter_bytes(text) or 1)

    def _find_ngrams(self, data: bytes, step: int) -> NDArray[np.int32]:
        """The row of the longest n-gram that ends at each byte. Longer ones have later rows."""
        windows = np.ndarray(len(data) // step, "<u8", bytes(7) + data, 0, (step,))
        ngrams = windows >> _SHIFTS
        rows = self._rows.take((ngrams % _SLOTS).view(np.int64))
        rows *= self._ngrams.take(rows) == ngrams
        longest: NDArray[np.int32] = np.maximum.reduce(rows)
        return longest


load_identifier = cache(Identifier)


def lookalikes(code: str) -> frozenset[str]:
    """The language, and those that it cannot be told from."""
    return _GROUPS.get(code) or frozenset([code])


def letter_bytes(text: str) -> int:
    return len("".join(filter(str.isalpha, text)).encode())

"""Examples as arrays: labels for each token, and the pieces packed into rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qeserve.text.tokenizer import Tokenizer
from qeserve.text.words import Tokens
from qeserve_export.architectures.cross_encoder import (
    FIRST,
    SEPARATOR,
    SOURCE,
    SPECIAL_PIECES,
    TRANSLATION,
)
from qeserve_training.data.examples import Spans, spread
from qeserve_training.shipped.accurate.labels import Labelled, Rivals

Arrays = dict[str, NDArray[Any]]

# A row holds this many pieces, of at most this many pairs.
LENGTH, PAIRS = 256, 16
# A batch has this many rows. Rivals are packed into one batch, since they are ranked there.
ROWS = 12
# This many batches are filled side by side, so that few gaps are left.
_OPEN_BATCHES = 4
SIDES = ("source", "translation")


def make_shard(groups: list[Rivals], tokenizer: Tokenizer, raters: list[str]) -> Arrays:
    """A pair that is blank or too long is in none of the rows."""
    examples = [example for rivals in groups for example in rivals]
    rivals = np.arange(len(groups)).repeat([len(own) for own in groups])
    shard: Arrays = {
        "rivals": rivals.astype(np.int32),
        "raters": np.array([raters.index(example.raters) for example in examples], np.int32),
        **{
            name: np.array([getattr(example, name) for example in examples], np.float32)
            for name in ("score", "weight", "word_weight")
        },
        **_token_labels(examples),
        **_encode(examples, tokenizer),
    }
    sizes = shard["lengths"].sum(1) + SPECIAL_PIECES
    fits = (shard["lengths"].min(1) > 0) & (sizes <= LENGTH)
    return shard | {"rows": _pack(sizes * fits, rivals)}


def _token_labels(examples: list[Labelled]) -> Arrays:
    """For the tokens of each source and then its translation, with NaN where there is no label."""
    labels: dict[str, list[float]] = {"error": [], "major": []}
    for example in examples:
        for side in SIDES:
            offsets = Tokens(getattr(example, side)).offsets()
            for name, values in labels.items():
                spans: Spans | None = getattr(example, f"{side}_{name}")
                values += [np.nan] * len(offsets) if spans is None else spread(spans, offsets)
    return {name: np.array(values, np.float16) for name, values in labels.items()}


def _encode(examples: list[Labelled], tokenizer: Tokenizer) -> Arrays:
    """All pieces end to end, the token of each, and each side's length."""
    ids: list[int] = []
    counts: list[int] = []
    lengths = []
    for example in examples:
        for text in example.pair:
            pieces, own = tokenizer.source.encode(Tokens(text))
            ids += pieces
            counts += own
            lengths.append(len(pieces))
    return {
        "ids": np.array(ids, np.int32),
        "tokens": np.arange(len(counts), dtype=np.int32).repeat(counts),
        "lengths": np.array(lengths, np.int32).reshape(-1, 2),
    }


def _pack(sizes: NDArray[np.integer], rivals: NDArray[np.integer]) -> NDArray[np.int32]:
    """The examples in each row, as (rows, PAIRS) with -1 for none. Each takes the first gap."""
    packed: list[list[list[int]]] = []
    size_of: list[int] = sizes.tolist()

    def with_group(batch: list[list[int]], group: list[int]) -> list[list[int]] | None:
        rows = [list(row) for row in batch]
        for example in group:
            room = LENGTH - size_of[example]
            gaps = (r for r in rows if len(r) < PAIRS and sum(size_of[n] for n in r) <= room)
            if (row := next(gaps, None)) is None:
                return None
            row.append(example)
        return rows

    for own in np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(rivals)) + 1):
        group = own[sizes[own] > 0][:ROWS].tolist()
        for n in range(max(len(packed) - _OPEN_BATCHES, 0), len(packed) + 1):
            if batch := with_group(packed[n] if n < len(packed) else [[]] * ROWS, group):
                packed[n : n + 1] = [batch]
                break
    rows = (row + [-1] * (PAIRS - len(row)) for batch in packed for row in batch)
    return np.array(list(rows), np.int32)


def batches(
    shard: Arrays, specials: tuple[int, int]
) -> Iterator[tuple[Arrays, NDArray[np.int32], NDArray[np.int32]]]:
    """The model's inputs for each batch, and the example and the token at each place.

    Where there is no example or token, its index is -1. `specials` are [CLS] and [SEP].
    """
    ids, tokens, lengths, rows = (shard[name] for name in ("ids", "tokens", "lengths", "rows"))
    starts = np.cumsum(lengths.sum(1)) - lengths.sum(1)
    for examples in np.split(rows, len(rows) // ROWS):
        sizes = np.where(examples < 0, 0, lengths[examples].sum(2) + SPECIAL_PIECES)
        ends = sizes.cumsum(1)
        # Padding belongs to the pair after the last, which does not exist.
        pairs = (np.arange(LENGTH)[None, :, None] >= ends[:, None]).sum(2)
        present, slot = pairs < PAIRS, np.minimum(pairs, PAIRS - 1)
        example, end, first = (
            np.take_along_axis(x, slot, 1) for x in (examples, ends, ends - sizes)
        )
        position = (np.arange(LENGTH) - first) * present
        middle = lengths[example, 0] + 1
        last = np.arange(LENGTH) == end - 1
        roles = np.select(
            [~present | last | (position == middle), position == 0, position < middle],
            [SEPARATOR, FIRST, SOURCE],
            TRANSLATION,
        )
        is_piece = (roles == SOURCE) | (roles == TRANSLATION)
        piece = (starts[example] + position - 1 - (roles == TRANSLATION)) * is_piece
        inputs = {
            "ids": np.where(is_piece, ids[piece], np.where(roles == FIRST, *specials)),
            "positions": position,
            "segments": (position > middle) & present,
            "roles": roles,
            "pairs": pairs,
        }
        inputs = {name: values.astype(np.int32) for name, values in inputs.items()}
        yield inputs, examples, np.where(is_piece, tokens[piece], -1)


def labels(shard: Arrays, examples: NDArray[np.int32], tokens: NDArray[np.int32]) -> Arrays:
    """A batch's labels: a pair's as (rows, pairs), and a word's as (rows, length)."""

    def at(indices: NDArray[np.int32], name: str, missing: float) -> NDArray[Any]:
        values = np.where(indices < 0, missing, shard[name][indices])
        return values.astype(np.int32 if shard[name].dtype == np.int32 else np.float32)

    of_pairs = {"score": np.nan, "rivals": -1, "raters": 0, "weight": 0, "word_weight": 0}
    return {name: at(examples, name, missing) for name, missing in of_pairs.items()} | {
        name: at(tokens, name, np.nan) for name in ("error", "major")
    }

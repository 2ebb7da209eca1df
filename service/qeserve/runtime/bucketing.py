"""Bucketing by length: choosing which rows share a run, since padding costs as much as text."""

from bisect import insort
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class _Costs(NamedTuple):
    # The fixed cost of one run of the graph, as the number of pieces that take the same time.
    run_overhead: int
    # The most pieces in one run. On a CPU, this keeps a run's arrays in the cache.
    max_pieces: int
    # The same for a transformer, whose arrays are wider.
    max_joined_pieces: int


_COSTS = {
    "cpu": _Costs(64, 2048, 512),
    # OpenVINO's LSTM ignores `sequence_lens`. With no overhead, no row is ever padded.
    "openvino": _Costs(0, 2048, 512),
}
_ACCELERATOR_COSTS = _Costs(4096, 16_384, 16_384)


def bucket_rows(lengths: NDArray[np.intp], provider: str) -> Iterator[NDArray[np.intp]]:
    """The row indices of each bucket, given each row's source and translation length.

    A bucket is split for as long as the padding that this saves costs more than another run.
    """
    run_overhead, max_pieces, _ = _COSTS.get(provider, _ACCELERATOR_COSTS)
    pending = [np.arange(len(lengths))] if len(lengths) else []
    while pending:
        rows = pending.pop()
        if len(rows) == 1:
            yield rows
            continue
        row_lengths = lengths[rows]
        padded_size = len(rows) * int(row_lengths.max(0).sum())
        if padded_size - row_lengths.sum() > run_overhead:
            split_size, first, second = _best_split(row_lengths)
            if padded_size - split_size > run_overhead:
                pending += [rows[first], rows[second]]
                continue
        yield from _cut_evenly(rows, padded_size // max_pieces + 1)


def bucket_by_total(
    lengths: NDArray[np.intp], step: int, provider: str
) -> Iterator[NDArray[np.intp]]:
    """Buckets of rows whose total lengths round up to the same multiple of `step`."""
    most = _COSTS.get(provider, _ACCELERATOR_COSTS).max_joined_pieces
    widths = -(-lengths.sum(1) // step) * step
    for width in np.unique(widths).tolist():
        rows = (widths == width).nonzero()[0]
        yield from _cut_evenly(rows, len(rows) * width // most + 1)


def balance(
    buckets: Iterable[NDArray[np.intp]], lengths: NDArray[np.intp], threads: int
) -> Iterator[NDArray[np.intp]]:
    """The buckets, cut and ordered so that threads that each take the next one finish together.

    `lengths` has a column for each part of a row that is padded by itself. Every run has a fixed
    cost, so a bucket is cut only where it would take a thread past its share.
    """
    if threads == 1:
        yield from buckets
        return

    def padded_size(rows: NDArray[np.intp]) -> int:
        return len(rows) * max(int(lengths[rows].max(0).sum()), 1)

    pending, loads = sorted(buckets, key=padded_size), [0] * threads
    total = sum(map(padded_size, pending))
    while pending:
        rows, thread = pending.pop(), loads.index(min(loads))
        size, room = padded_size(rows), total / threads - loads[thread]
        taken, left = np.split(rows, [max(round(len(rows) * room / size), 1)])
        if len(left):
            insort(pending, left, key=padded_size)
            total += padded_size(taken) + padded_size(left) - size
        loads[thread] += padded_size(taken)
        yield taken


def _cut_evenly(rows: NDArray[np.intp], parts: int) -> list[NDArray[np.intp]]:
    return [rows] if parts == 1 else np.array_split(rows, min(parts, len(rows)))


def _best_split(lengths: NDArray[np.intp]) -> tuple[int, NDArray[np.intp], NDArray[np.intp]]:
    """The smallest padded size of two buckets, and their rows.

    It sorts the rows by the length of each side in turn, and tries every cut.
    """
    orders = lengths.argsort(0).T  # (2, rows)
    ordered = lengths[orders]  # (2, rows, 2)
    width_before_cut = np.maximum.accumulate(ordered, 1).sum(2)[:, :-1]
    width_after_cut = np.maximum.accumulate(ordered[:, ::-1], 1).sum(2)[:, -2::-1]
    rows_before_cut = np.arange(1, len(lengths))
    sizes = width_before_cut * rows_before_cut + width_after_cut * rows_before_cut[::-1]
    side, cut = divmod(int(sizes.argmin()), len(rows_before_cut))
    return int(sizes[side, cut]), orders[side, : cut + 1], orders[side, cut + 1 :]

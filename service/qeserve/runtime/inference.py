"""Inference: cut long pairs into windows, pad them into batches, and collect the outputs."""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, starmap

import numpy as np
from numpy.typing import NDArray

from qeserve.bundles.manifest import Manifest
from qeserve.runtime.bucketing import balance, bucket_by_total, bucket_rows
from qeserve.text.pieces import Floats, Ids, Pieces
from qeserve.text.windows import Window, align, sentence_ends

# Runs a model on padded source and translation ids, and returns its outputs by name.
Run = Callable[[Ids, Ids], dict[str, Floats]]
Values = NDArray[np.float64]
# Lays pieces out as the rows of a batch, when it indexes `Pieces.ids`.
_Layout = NDArray[np.intp] | tuple[None, slice]
# Keeps a window's penalty finite.
_LOWEST_SCORE = 1e-6


class PieceOutputs:
    """The model's outputs for each piece of one side, indexed like `Pieces.ids`.

    The last element receives the outputs for padding, and means nothing.
    """

    def __init__(self, pieces: Pieces) -> None:
        self.attention = np.zeros(len(pieces.ids))
        self.error_probability = np.zeros(len(pieces.ids))
        # Of a major error, if the model tells severities apart.
        self.major_probability: Values | None = None

    def store(self, layout: _Layout, outputs: dict[str, Floats], side: str) -> None:
        self.attention[layout] = outputs[f"{side}_attention"]
        if (errors := outputs.get(f"{side}_error")) is not None:
            self.error_probability[layout] = errors
        if (majors := outputs.get(f"{side}_major")) is not None:
            if self.major_probability is None:
                self.major_probability = np.zeros(len(self.attention))
            self.major_probability[layout] = majors


@dataclass(slots=True)
class Prediction:
    # One for each pair. It is NaN where a side is blank, since the model is not run on those.
    scores: Values
    source: PieceOutputs
    translation: PieceOutputs


def predict(
    run: Run,
    source: Pieces,
    translation: Pieces,
    manifest: Manifest,
    provider: str = "cpu",
    explain: bool = True,
    parallel_runs: int = 1,
) -> Prediction:
    """Run the model on every pair, and on a long one window by window.

    Without `explain`, only the scores are collected.
    """
    windows_of_pair = list(_windows(source, translation, manifest))
    # A row is one window of one pair, and most pairs have just one.
    rows = list(chain.from_iterable(windows_of_pair))
    row_scores = [0.0] * len(rows)
    s_outputs, t_outputs = PieceOutputs(source), PieceOutputs(translation)
    batches = list(_batches(rows, source, translation, manifest, provider, parallel_runs))
    inputs = [(source.ids[ours], translation.ids[theirs]) for _, ours, theirs in batches]
    all_outputs = _run_all(run, inputs, parallel_runs)
    for (bucket, s_layout, t_layout), outputs in zip(batches, all_outputs, strict=True):
        for row, score in zip(bucket, outputs["score"].tolist(), strict=True):
            row_scores[row] = score
        if explain:
            s_outputs.store(s_layout, outputs, "source")
            t_outputs.store(t_layout, outputs, "translation")
    if not math.isfinite(sum(row_scores)):
        raise FloatingPointError("the model gave a score that is not a number")

    scores, unused_scores = [], iter(row_scores)
    for pair, own in enumerate(windows_of_pair):
        if len(own) == 1:
            scores.append(next(unused_scores))
        elif own:
            lengths = [max(b - a + d - c, 1) for a, b, c, d in own]
            own_scores = np.fromiter(unused_scores, np.float64, len(own))
            scores.append(_combine(own_scores, lengths, manifest.penalty_power))
            # A window's attention counts as much as its length does.
            for (s_start, s_stop, t_start, t_stop), length in zip(own, lengths, strict=True):
                s_outputs.attention[s_start:s_stop] *= length
                t_outputs.attention[t_start:t_stop] *= length
        else:
            scores.append(math.nan)
            # Opposite a blank side, every word is an omission or an addition.
            s_outputs.error_probability[slice(*source.spans[pair])] = 1
            t_outputs.error_probability[slice(*translation.spans[pair])] = 1
    return Prediction(np.array(scores), s_outputs, t_outputs)


def _windows(source: Pieces, translation: Pieces, manifest: Manifest) -> Iterator[list[Window]]:
    """For each pair, the windows that the model has to score."""
    size, by_sentence = manifest.window, manifest.penalty_power is not None
    for pair, (s_text, t_text) in enumerate(zip(source.texts, translation.texts, strict=True)):
        whole = s_start, s_stop, t_start, t_stop = source.spans[pair] + translation.spans[pair]
        if not (s_text.tokens and t_text.tokens):
            yield []
        elif (
            size is None
            or (s_stop - s_start <= size and t_stop - t_start <= size and not by_sentence)
            or s_stop - s_start + t_stop - t_start <= manifest.whole_pair
        ):
            yield [whole]
        else:
            s_ends = [s_start + n for n in sentence_ends(s_text, source.counts[pair])]
            t_ends = [t_start + n for n in sentence_ends(t_text, translation.counts[pair])]
            yield list(align(whole, s_ends, t_ends, size, by_sentence=by_sentence))


def _batches(
    rows: list[Window],
    source: Pieces,
    translation: Pieces,
    manifest: Manifest,
    provider: str,
    parallel_runs: int,
) -> Iterator[tuple[list[int], _Layout, _Layout]]:
    """For each run of the model, the indices of its rows and the layout of each side."""
    if len(rows) == 1 and not (source.side.length or translation.side.length):
        s_start, s_stop, t_start, t_stop = rows[0]
        # A lone row needs no padding, unless a side has no pieces.
        if s_start < s_stop and t_start < t_stop:
            yield [0], np.s_[None, s_start:s_stop], np.s_[None, t_start:t_stop]
            return
    bounds = np.array(rows, np.intp).reshape(-1, 4)
    lengths, step = bounds[:, 1::2] - bounds[:, ::2], manifest.length_step
    buckets = bucket_by_total(lengths, step, provider) if step else bucket_rows(lengths, provider)
    padded_apart = lengths.sum(1, keepdims=True) if step else lengths
    for bucket in balance(buckets, padded_apart, parallel_runs):
        s_starts, s_stops, t_starts, t_stops = bounds[bucket].T
        s_layout = source.padded_indices(s_starts, s_stops)
        yield bucket.tolist(), s_layout, translation.padded_indices(t_starts, t_stops)


def _run_all(run: Run, inputs: list[tuple[Ids, Ids]], at_once: int) -> Iterable[dict[str, Floats]]:
    """onnxruntime releases the GIL. Whole runs side by side gain more than threads in each run."""
    if at_once == 1 or len(inputs) < 2:
        return starmap(run, inputs)
    with ThreadPoolExecutor(at_once) as threads:
        return threads.map(run, *zip(*inputs, strict=True))


def _combine(scores: Values, lengths: list[int], penalty_power: float | None) -> float:
    """A pair's score from those of its windows, as `Manifest.penalty_power` describes it."""
    if penalty_power is None:
        return float(np.average(scores, weights=lengths))
    penalties = -np.log(scores.clip(_LOWEST_SCORE, 1))
    return math.exp(-np.linalg.norm(penalties, penalty_power))

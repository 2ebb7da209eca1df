"""Distillation. A teacher's labels are less noisy than human ones, so a student learns more."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import keras
import numpy as np
from numpy.typing import NDArray

from qeserve.runtime.bucketing import bucket_rows
from qeserve.runtime.graph import INPUTS
from qeserve.text.pieces import Floats
from qeserve.text.tokenizer import Tokenizer
from qeserve.text.words import Tokens
from qeserve_export.architectures.transformer import Tensor
from qeserve_export.onnx.conversion import keras_runner
from qeserve_training.data.examples import STATE_WIDTH, Example, Spans, spread


@dataclass
class TeacherLabels:
    """A teacher's predictions for one pair.

    A side has a row for each token: its error probability, then its hidden-state target.
    """

    score: float
    source: NDArray[np.float16]
    translation: NDArray[np.float16]


class Teacher:
    """Labels pairs. Its hidden-state targets are principal components of its error heads' input."""

    def __init__(self, model: keras.Model, tokenizer: Tokenizer, sample: Sequence[Example]) -> None:
        """`model` also gives each side's states. The components are fitted on `sample`."""
        self._tokenizer = tokenizer
        self._run = keras_runner(model)
        self._axes = [
            _principal_axes(np.concatenate(side)[:, 1:]) for side in self._predict(sample)[1]
        ]

    def label(self, examples: Sequence[Example]) -> list[TeacherLabels]:
        scores, sides = self._predict(examples)
        reduced = (
            [np.hstack([x[:, :1], (x[:, 1:] - mean) @ axes]).astype(np.float16) for x in side]
            for side, (mean, axes) in zip(sides, self._axes, strict=True)
        )
        return list(map(TeacherLabels, scores.tolist(), *reduced))

    def _predict(self, examples: Sequence[Example]) -> tuple[Floats, list[list[Floats]]]:
        """The scores, and for each side and text its tokens' errors and states."""
        sides = self._tokenizer([example.pair for example in examples])
        edges = np.array([side.edges for side in sides])  # (2, examples + 1)
        scores, pieces = np.empty(len(examples), np.float32), dict[str, Floats]()
        for rows in bucket_rows(np.diff(edges).T, "cpu"):
            indices = [
                s.padded_indices(e[rows], e[rows + 1]) for s, e in zip(sides, edges, strict=True)
            ]
            outputs = self._run(
                *(side.ids[index] for side, index in zip(sides, indices, strict=True))
            )
            scores[rows] = outputs["score"]
            for name, side, index in zip(INPUTS, sides, indices, strict=True):
                values = np.dstack([outputs[f"{name}_error"], outputs[f"{name}_states"]])
                if name not in pieces:
                    pieces[name] = np.zeros((len(side.ids), values.shape[2]), np.float32)
                pieces[name][index] = values
        return scores, [_by_token(pieces[n], s.counts) for n, s in zip(INPUTS, sides, strict=True)]


def student(model: keras.Model) -> keras.Model:
    """The same layers, with further outputs that learn the teacher's hidden-state targets."""
    states = {
        f"{side}_state": keras.layers.Dense(STATE_WIDTH, name=f"{side}_state")(_states(model, side))
        for side in INPUTS
    }
    return keras.Model(model.inputs, {**model.output, **states})


def distil(example: Example, labels: TeacherLabels, share: float) -> Example:
    """Blend in the teacher's labels with weight `share`. Missing labels are taken whole."""

    def mix(own: float, teachers: float) -> float:
        return teachers if math.isnan(own) else own + share * (teachers - own)

    def words(text: str, spans: Spans | None, side: NDArray[np.float16]) -> Spans:
        offsets = Tokens(text).offsets()
        own = [math.nan] * len(offsets) if spans is None else spread(spans, offsets)
        values = map(mix, own, side[:, 0].tolist())
        return [(a, b, value) for (a, b), value in zip(offsets, values, strict=True)]

    return replace(
        example,
        score=mix(example.score, labels.score),
        source_error=words(example.source, example.source_error, labels.source),
        translation_error=words(example.translation, example.translation_error, labels.translation),
        source_state=labels.source[:, 1:],
        translation_state=labels.translation[:, 1:],
    )


def _states(model: keras.Model, side: str) -> Tensor:
    return model.get_layer(f"{side}_error_head").input


def _principal_axes(states: Floats) -> tuple[Floats, Floats]:
    """The mean, and half-whitened principal axes, scaled so that the mean variance is 1."""
    variances, axes = (x[..., -STATE_WIDTH:] for x in np.linalg.eigh(np.cov(states, rowvar=False)))
    deviations = np.sqrt(variances.clip(1e-9))
    return states.mean(0), (axes / np.sqrt(deviations * deviations.mean())).astype(np.float32)


def _by_token(pieces: Floats, counts: list[list[int]]) -> list[Floats]:
    """For each text, the mean over each token's pieces."""
    flat = np.array([count for text in counts for count in text])
    pieces[-1] = 0  # the row that all padding was written to
    means = np.add.reduceat(pieces, np.cumsum(flat) - flat) / flat.clip(1)[:, None].astype("f4")
    return np.split(means, list(accumulate(map(len, counts)))[:-1])

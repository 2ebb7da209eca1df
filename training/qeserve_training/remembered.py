"""A frozen encoder's states, worked out once and kept on disk, so that epochs on top are cheap."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from qeserve.cpus import available_cpus
from qeserve.graph import INPUTS, OUTPUTS
from qeserve.pieces import Floats, Ids
from qeserve.reader import read
from qeserve.terminal import progress_bar
from qeserve.tokenizer import Tokenizer
from qeserve_export.bert import Bert
from qeserve_export.conversion import onnx_runner
from qeserve_export.layers import Tensor

_CHUNK = 512
_STATES = [f"{side}_states" for side in INPUTS]


class Remembered(keras.layers.Layer):
    """Stands in for `encoder` on the pairs that were given to `learn`."""

    def __init__(self, encoder: Bert, folder: Path) -> None:
        super().__init__(name="remembered")
        self._width, self._folder = encoder.width, folder
        self._memory = _Memory(encoder)
        folder.mkdir(parents=True, exist_ok=True)

    def learn(self, pairs: Sequence[tuple[str, str]], tokenizer: Tokenizer) -> None:
        chunks = [pairs[start : start + _CHUNK] for start in range(0, len(pairs), _CHUNK)]
        with ThreadPoolExecutor(available_cpus()) as pool, progress_bar() as bar:
            paths = pool.map(partial(self._stored, tokenizer), chunks)
            for path in bar.track(paths, len(chunks), description="encoding"):
                with np.load(path) as saved:
                    self._memory.states.update(saved)

    def compute_output_spec(self, sides: list[Tensor]) -> Any:
        return [keras.KerasTensor((None, None, self._width)) for _ in sides]

    def call(self, sides: list[Tensor]) -> list[Tensor]:
        states = tf.numpy_function(self._recall, sides, [tf.float16] * 2, stateful=False)
        return [tf.ensure_shape(tf.cast(x, tf.float32), (None, None, self._width)) for x in states]

    def _stored(self, tokenizer: Tokenizer, pairs: Sequence[tuple[str, str]]) -> Path:
        path = self._folder / f"{hashlib.sha256(repr(pairs).encode()).hexdigest()[:16]}.npz"
        states: dict[str, Any] = {}

        def run(*sides: Ids) -> dict[str, Floats]:
            outputs = self._memory.encode(*sides)
            encoded = np.concatenate([outputs[name] for name in _STATES], 1)
            for row, *ids in zip(encoded, *sides, strict=True):
                states[_key(*ids)] = row[np.concatenate(ids) > 0].astype(np.float16)
            zeros = [np.zeros(side.shape, np.float32) for side in sides]
            return dict(zip(OUTPUTS, (zeros[0][:, 0], *zeros), strict=True))

        if not path.exists():
            read(run, *tokenizer(pairs), None)
            np.savez(path.with_suffix(".partial.npz"), **states)
            path.with_suffix(".partial.npz").replace(path)
        return path

    def _recall(self, *sides: Ids) -> list[NDArray[np.float16]]:
        ids = np.concatenate(sides, 1)
        # Padding needs a direction too, though nothing reads it.
        states = np.ones((*ids.shape, self._width), np.float16)
        rows = [self._memory.states[_key(*row)] for row in zip(*sides, strict=True)]
        states[ids > 0] = np.concatenate(rows)
        return np.split(states, [sides[0].shape[1]], 1)


class _Memory:
    """Keras would take the layer's own attributes for parts of the model."""

    def __init__(self, encoder: Bert) -> None:
        self.states: dict[str, NDArray[np.float16]] = {}
        ids = [keras.Input((None,), dtype="int32", name=side) for side in INPUTS]
        self.encode = onnx_runner(
            keras.Model(ids, dict(zip(_STATES, encoder(ids)[1:], strict=True)))
        )


def _key(source: Ids, translation: Ids) -> str:
    ids = source[source > 0].tolist(), translation[translation > 0].tolist()
    return hashlib.sha256(repr(ids).encode()).hexdigest()[:20]

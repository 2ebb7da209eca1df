"""LaBSE's sentence vectors, from all twelve of its layers."""

from dataclasses import replace

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from safetensors.numpy import load_file

from qeserve.text.pieces import Floats
from qeserve_export.architectures.transformer import Tensor, Transformer, pretrained_weights
from qeserve_training.shipped.accurate import labse


class Labse:
    def __init__(self) -> None:
        shape = replace(labse.SHAPE, depth=12, stages=())
        transformer = Transformer(shape)
        transformer.build()
        variables = {variable.path: variable for variable in transformer.weights}
        for name, values in pretrained_weights(labse.tensor, shape):
            variables[name].assign(values)

        def first_state(ids: Tensor) -> Tensor:
            positions, visible = tf.range(tf.shape(ids)[1])[None], (ids > 0)[:, None, None]
            return transformer(ids, positions, ids * 0, visible)[-1][:, 0]

        self._first = tf.function(first_state, [tf.TensorSpec((None, None), tf.int32)])
        self._dense = load_file(labse.download("2_Dense/model.safetensors"))

    def encode(self, texts: NDArray[np.integer]) -> Floats:
        """A unit vector for each row of piece ids."""
        specials = [(0, 0), (labse.SETTINGS.cls, labse.SETTINGS.sep)]
        ids = np.pad(texts.astype(np.int32), [(0, 0), (1, 1)], constant_values=specials)
        first = self._first(ids).numpy()
        vectors = np.tanh(first @ self._dense["linear.weight"].T + self._dense["linear.bias"])
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

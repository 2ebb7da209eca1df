"""Low-rank adapters (LoRA) beside frozen int8 matrices, which train quickly on a CPU.

Nearly all of the arithmetic is then in 8 bits, forward and backward. The activations are rounded
as the served graph rounds them, so the model also learns to bear that.
"""

import math

import keras
import numpy as np

from qeserve.text.pieces import Floats
from qeserve_export.architectures.transformer import Tensor
from qeserve_export.int8 import quantise
from qeserve_training.shipped.accurate import kernels

RANK = 64
# The adapter's product is multiplied by this.
_GAIN = 0.5


class Adapter(keras.layers.Layer):
    """Stands in for a dense layer. With `frozen`, it only computes that layer in int8."""

    def __init__(self, kernel: Floats, *, frozen: bool, name: str) -> None:
        super().__init__(name=name)
        values, scales = quantise(kernel, 127)
        self.int8 = [
            self.add_weight(array.shape, "zeros", array.dtype.name, trainable=False)
            for array in (values, values.T, scales)
        ]
        for variable, array in zip(self.int8, (values, values.T, scales), strict=True):
            variable.assign(array)
        self.factors = []
        if not frozen:
            inputs, outputs = kernel.shape
            uniform = keras.initializers.RandomUniform(
                -1 / math.sqrt(inputs), 1 / math.sqrt(inputs)
            )
            self.factors = [
                self.add_weight((inputs, RANK), uniform, name="down"),
                self.add_weight((RANK, outputs), "zeros", name="up"),
            ]
        self.built = True

    def call(self, x: Tensor) -> Tensor:
        flat = x.reshape(-1, x.shape[-1])
        y = kernels.frozen_product(flat, *(variable.value for variable in self.int8))
        if self.factors:
            down, up = (variable.value for variable in self.factors)
            y += kernels.thin_product(kernels.thin_product(flat, down) * _GAIN, up)
        return y.reshape(*x.shape[:-1], -1)

    def change(self) -> Floats:
        """What has to be added to the dense layer's kernel."""
        down, up = map(np.asarray, self.factors)
        return np.asarray(_GAIN * down @ up, np.float32)

"""The layers that the architectures share."""

from typing import Any

import keras
import tensorflow as tf
from keras import ops

from qeserve_export.architectures.transformer import Tensor

Shape = tuple[int | None, ...]

register = keras.saving.register_keras_serializable("qeserve")


@register
def clipped_sigmoid(x: Tensor) -> Tensor:
    """What Keras 2 called `hard_sigmoid`. Keras 3 gives that name a slope of 1/6."""
    return ops.clip(0.2 * x + 0.5, 0.0, 1.0)


class MaskEnding(keras.layers.Layer):
    """A layer that takes masked input and passes no Keras mask on."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor = None) -> None:
        return None


@register
class PaddingMask(keras.layers.Layer):
    """True on pieces, false on padding."""

    def call(self, ids: Tensor) -> Tensor:
        return ops.not_equal(ids, 0)


@register
class AttentionLayer(MaskEnding):
    """Pools states as sum_j alpha_j h_j, where alpha = softmax(W_a h).

    It takes `states` or `[states, mask]`, and returns the pooled vector and alpha. Masked steps
    weigh exactly 0, also in a row that is all padding.
    """

    def build(self, input_shape: Shape | list[Shape]) -> None:
        shape: Any = input_shape[0] if isinstance(input_shape[0], list | tuple) else input_shape
        self.attention_param = self.add_weight(
            name="attention_param", shape=(shape[-1], 1), initializer="random_uniform"
        )

    def call(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        states, *masks = inputs if isinstance(inputs, list | tuple) else [inputs]
        logits = ops.squeeze(tf.matmul(states, self.attention_param), 2)  # (batch, steps)
        if masks:
            mask = ops.cast(masks[0], logits.dtype)
            mask = ops.squeeze(mask, 2) if len(mask.shape) == 3 else mask
            weights = ops.softmax(logits + (mask - 1) * 1e30) * mask
        else:
            weights = ops.softmax(logits)
        pooled = ops.matmul(ops.expand_dims(weights, 1), states)  # (batch, 1, units)
        return ops.squeeze(pooled, 1), ops.expand_dims(weights, 2)


@register
class TimeAttention(MaskEnding):
    """EncSent's attention: a softmax over time for each feature, averaged into pooling weights."""

    def build(self, input_shape: Shape) -> None:
        steps = input_shape[1]
        self.kernel = self.add_weight(name="kernel", shape=(steps, steps))
        self.bias = self.add_weight(name="bias", shape=(steps,), initializer="zeros")

    def call(self, states: Tensor) -> tuple[Tensor, Tensor]:
        features = ops.transpose(states, (0, 2, 1))  # (batch, units, steps)
        weights = ops.mean(ops.softmax(tf.matmul(features, self.kernel) + self.bias), axis=1)
        pooled = ops.matmul(ops.expand_dims(weights, 1), states)  # (batch, 1, units)
        return ops.squeeze(pooled, 1), weights


@register
class TokenNormalization(keras.layers.Layer):
    """Mode 1 of deepQuest's batch normalisation, which standardises each token by itself."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True

    def build(self, input_shape: Shape) -> None:
        self.gamma = self.add_weight(name="gamma", shape=input_shape[-1:], initializer="ones")
        self.beta = self.add_weight(name="beta", shape=input_shape[-1:], initializer="zeros")

    def call(self, x: Tensor) -> Tensor:
        centred = x - ops.mean(x, axis=-1, keepdims=True)
        variance = ops.mean(centred * centred, axis=-1, keepdims=True)
        return centred / (ops.sqrt(variance + 1e-3) + 1e-3) * self.gamma + self.beta


def hold_last(states: Tensor, last: Tensor, mask: Tensor) -> Tensor:
    """Put `last`, (batch, units), on the padded steps of `states`, which are zero there."""
    padding = ops.expand_dims(1 - ops.cast(mask, states.dtype), 2)  # (batch, steps, 1)
    return states + padding * ops.expand_dims(last, 1)


@register
class HoldForwardState(MaskEnding):
    """Keras 2.0's BiRNN output on padding: the last forward state, and a zero backward state."""

    def call(self, inputs: list[Tensor]) -> Tensor:
        states, forward, mask = inputs
        return hold_last(states, ops.concatenate([forward, forward * 0], axis=1), mask)

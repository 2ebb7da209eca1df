"""Training masked BiLSTMs on TensorFlow's fused CPU kernel, in place of Keras's step loop."""

from contextlib import AbstractContextManager
from typing import Any

import keras
import tensorflow as tf
from keras import layers

from qeserve_export.architectures.transformer import Tensor
from qeserve_export.onnx.fusion import replaced_calls


def block_lstms(model: keras.Model) -> AbstractContextManager[None]:
    """Inside this context, the model's standard BiLSTMs are traced as the fused kernel."""
    return replaced_calls(filter(_is_plain, model.layers), _call)


def _is_plain(layer: Any) -> bool:
    return (
        isinstance(layer, layers.Bidirectional)
        and isinstance(lstm := layer.forward_layer, layers.LSTM)
        and lstm.recurrent_activation is keras.activations.sigmoid
        and lstm.return_sequences
        and not lstm.return_state
    )


def _call(layer: Any, sequences: Tensor, mask: Tensor, **_: Any) -> Tensor:
    lengths = tf.reduce_sum(tf.cast(mask, tf.int32), 1)
    steps = tf.transpose(sequences, (1, 0, 2))  # (steps, batch, width)

    def reverse(x: Tensor) -> Tensor:
        return tf.reverse_sequence(x, lengths, seq_axis=0, batch_axis=1)

    forward = _run(layer.forward_layer.cell, steps)
    backward = reverse(_run(layer.backward_layer.cell, reverse(steps)))
    states = tf.transpose(tf.concat([forward, backward], 2), (1, 0, 2))
    return states * tf.cast(mask, tf.float32)[..., None]


def _run(cell: Any, steps: Tensor) -> Tensor:
    shape = tf.shape(steps)
    start, no_peephole = tf.zeros((shape[1], cell.units)), tf.zeros(cell.units)
    return tf.raw_ops.BlockLSTMV2(
        seq_len_max=tf.cast(shape[0], tf.int64),
        x=steps,
        cs_prev=start,
        h_prev=start,
        w=tf.concat([cell.kernel.value, cell.recurrent_kernel.value], 0),
        wci=no_peephole,
        wcf=no_peephole,
        wco=no_peephole,
        b=cell.bias.value,
    ).h

"""Turning any Keras LSTM or GRU, and a transformer's normalisation, into one ONNX node.

tf2onnx converts a masked recurrent layer to a `Loop`, which is many times slower. So while a model
is traced, each such layer emits a stand-in operation with the ONNX node's inputs and outputs, and
after conversion the stand-in is given the node's name and attributes.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import keras
import numpy as np
import onnx
import tensorflow as tf
from keras import layers

from qeserve.errors import InputError
from qeserve_export.architectures.layers import clipped_sigmoid, hold_last
from qeserve_export.architectures.transformer import Block, Tensor, Transformer
from qeserve_export.keras_internals import nested_layers

STAND_IN = "PyFunc"
DOMAIN = "qeserve"

# For each of ONNX's gates, its index in Keras's kernels. An LSTM's order is i o f c in ONNX and
# i f c o in Keras. A GRU's is z r h in bidirectional.
_GATES = {"LSTM": [0, 3, 1, 2], "GRU": [0, 1, 2]}
_ACTIVATIONS = {
    keras.activations.sigmoid: ("Sigmoid",),
    keras.activations.tanh: ("Tanh",),
    keras.activations.relu: ("Relu",),
    keras.activations.softsign: ("Softsign",),
    keras.activations.linear: ("Affine", 1.0, 0.0),
    keras.activations.hard_sigmoid: ("HardSigmoid", 1 / 6, 0.5),
    clipped_sigmoid: ("HardSigmoid", 0.2, 0.5),
}
_MERGES = {
    "concat": lambda a, b: tf.concat([a, b], -1),
    "sum": lambda a, b: a + b,
    "ave": lambda a, b: (a + b) / 2,
    "mul": lambda a, b: a * b,
}


@contextmanager
def replaced_calls(
    chosen: Iterable[layers.Layer], call: Callable[..., Any], method: str = "call"
) -> Iterator[None]:
    """Inside this context, `method` of each chosen layer is replaced by `call(layer, ...)`."""
    chosen = list(chosen)
    for layer in chosen:
        setattr(layer, method, partial(call, layer))
    try:
        yield
    finally:
        for layer in chosen:
            delattr(layer, method)


@contextmanager
def stand_ins(model: keras.Model) -> Iterator[None]:
    """Make the model's recurrent layers and transformers, at any depth, trace as stand-ins."""
    nested = nested_layers(model)
    parts = [x for layer in nested if isinstance(layer, Transformer) for x in nested_layers(layer)]
    blocks = [part for part in parts if isinstance(part, Block)]
    with (
        replaced_calls(
            (x for x in nested if isinstance(x, layers.Bidirectional | layers.RNN)), _recurrent_call
        ),
        replaced_calls((x for x in parts if isinstance(x, layers.LayerNormalization)), _layer_norm),
        replaced_calls(blocks, _gelu, "gelu"),
        replaced_calls(blocks, _attend, "attend"),
    ):
        yield


def fuse(model: onnx.ModelProto) -> None:
    """Make each stand-in the node that it stands for."""
    for node in model.graph.node:
        if node.op_type == STAND_IN:
            token = next(a.s for a in node.attribute if a.name == "token")
            node.op_type, attributes = json.loads(token)
            node.domain = ""
            del node.attribute[:]
            node.attribute.extend(onnx.helper.make_attribute(*item) for item in attributes.items())
    standard = [opset for opset in model.opset_import if not opset.domain]
    del model.opset_import[:]
    model.opset_import.extend(standard)


def _stand_in(kind: str, inputs: list[Tensor], attributes: dict[str, Any], outputs: int) -> Any:
    token = json.dumps([kind, attributes])
    return tf.raw_ops.PyFunc(input=inputs, token=token, Tout=[tf.float32] * outputs)


def _layer_norm(layer: layers.LayerNormalization, x: Tensor) -> Tensor:
    inputs = [x, layer.gamma.value, layer.beta.value]
    [normal] = _stand_in("LayerNormalization", inputs, {"epsilon": layer.epsilon}, 1)
    return tf.ensure_shape(normal, x.shape)


def _attend(block: Block, qkv: Tensor, visible: Tensor) -> Tensor:
    """Keras's attention is written with `einsum`, which onnxruntime runs slowly."""
    heads, width = block.shape.heads, block.shape.width
    rows, length = tf.shape(qkv)[0], tf.shape(qkv)[1]
    by_head = tf.transpose(tf.reshape(qkv, (rows, length, 3 * heads, width // heads)), (0, 2, 1, 3))
    query, key, value = tf.split(by_head, 3, 1)
    logits = tf.matmul(query, key, transpose_b=True) * (width // heads) ** -0.5
    weights = tf.nn.softmax(logits + (tf.cast(visible, tf.float32) - 1) * 1e9)
    return tf.reshape(tf.transpose(tf.matmul(weights, value), (0, 2, 1, 3)), (rows, length, width))


def _gelu(_: Block, x: Tensor) -> Tensor:
    """onnxruntime fuses GELU only from this exact pattern, which TensorFlow would rearrange."""
    [scaled] = _stand_in("Div", [x, tf.constant(2**0.5)], {}, 1)
    [doubled] = _stand_in("Mul", [x, tf.math.erf(scaled) + 1], {}, 1)
    return tf.ensure_shape(doubled, x.shape) * 0.5


def _recurrent_call(
    layer: Any, sequences: Tensor, initial_state: Any = None, mask: Any = None, **_: Any
) -> Any:
    bidirectional = isinstance(layer, layers.Bidirectional)
    directions = [layer.forward_layer, layer.backward_layer] if bidirectional else [layer]
    first = directions[0]
    mask = mask[0] if isinstance(mask, list) else mask
    attributes = _attributes(layer.name, directions)
    kind = type(first).__name__

    shape = tf.shape(sequences)
    lengths = (
        tf.fill(shape[:1], shape[1]) if mask is None else tf.reduce_sum(tf.cast(mask, tf.int32), 1)
    )
    batch, length, _width = sequences.shape
    if length and mask is not None:
        # A fixed-length input is mostly padding. Cut it to the longest row, and pad again below.
        longest = tf.maximum(tf.reduce_max(lengths), 1)
        sequences = tf.slice(sequences, (0, 0, 0), (-1, longest, -1))
    weights = [np.stack(parts) for parts in zip(*map(_weights, directions), strict=True)]
    state_count = 2 if kind == "LSTM" else 1  # states in each direction
    initial_states = (
        [tf.stack(initial_state[n::state_count]) for n in range(state_count)]
        if initial_state
        else []
    )
    inputs = [tf.transpose(sequences, (1, 0, 2)), *weights, lengths, *initial_states]
    steps, *final_states = _stand_in(kind, inputs, attributes, 1 + state_count)
    # The shapes are set by operations, because tf2onnx discards static shapes and infers its own.
    steps = tf.ensure_shape(steps, (sequences.shape[1], len(directions), batch, first.units))
    final_states = [
        tf.ensure_shape(final, (len(directions), batch, first.units)) for final in final_states
    ]

    if not first.return_sequences:
        output = _merge(layer, tf.unstack(final_states[0])) if bidirectional else final_states[0][0]
    else:
        width = len(directions) * first.units
        output = tf.reshape(tf.transpose(steps, (2, 0, 1, 3)), (shape[0], -1, width))
        if sequences.shape[1] != length:
            output = tf.pad(output, ((0, 0), (0, length - longest), (0, 0)))
        output = tf.ensure_shape(output, (batch, length, width))
        if mask is not None and not first.zero_output_for_mask:
            output = hold_last(output, final_states[0][0], mask)
        if bidirectional and layer.merge_mode != "concat":
            output = _merge(layer, tf.split(output, 2, axis=2))
    if not first.return_state:
        return output
    states = [final[index] for index in range(len(directions)) for final in final_states]
    return (*keras.tree.flatten(output), *states)


def _merge(layer: layers.Bidirectional, outputs: list[Tensor]) -> Any:
    return _MERGES[layer.merge_mode](*outputs) if layer.merge_mode else tuple(outputs)


def _attributes(name: str, directions: list[Any]) -> dict[str, object]:
    first = directions[0]
    kind = type(first).__name__
    if type(first) not in (layers.LSTM, layers.GRU):
        raise InputError(f"layer {name} is a {kind}: only LSTM and GRU can be exported")
    if first.stateful or first.go_backwards:
        raise InputError(f"layer {name} is stateful or runs backwards, which cannot be exported")
    if len({(type(d), d.units, getattr(d, "reset_after", None)) for d in directions}) > 1:
        raise InputError(f"layer {name} has two different directions, which cannot be exported")

    attributes: dict[str, object] = {
        "hidden_size": first.units,
        "direction": "bidirectional" if len(directions) == 2 else "forward",
    }
    if kind == "GRU":
        attributes["linear_before_reset"] = int(first.reset_after)
    used = [
        activation
        for d in directions
        for activation in (d.recurrent_activation, *[d.activation] * (2 if kind == "LSTM" else 1))
    ]
    if unknown := [activation for activation in used if activation not in _ACTIVATIONS]:
        raise InputError(f"layer {name} uses {unknown[0].__name__}, which ONNX's {kind} lacks")
    # onnxruntime's CUDA kernels refuse named activations, so the defaults are left unnamed.
    usual = (keras.activations.sigmoid, keras.activations.tanh)
    if any((d.recurrent_activation, d.activation) != usual for d in directions):
        forms: list[Any] = [_ACTIVATIONS[activation] for activation in used]
        attributes["activations"] = [form[0] for form in forms]
        if scaled := [form for form in forms if len(form) == 3]:
            attributes["activation_alpha"] = [form[1] for form in scaled]
            attributes["activation_beta"] = [form[2] for form in scaled]
    return attributes


def _weights(layer: Any) -> tuple[Any, Any, Any]:
    """One direction's input weights, recurrent weights and biases: ONNX's W, R and B."""
    order = _GATES[type(layer).__name__]

    def regroup(array: Any) -> Any:
        gates = np.split(array, len(order), axis=-1)
        return np.concatenate([gates[gate] for gate in order], axis=-1)

    with tf.init_scope():
        kernel, recurrent, *bias = layer.get_weights()
    # ONNX always has an input and a recurrent bias, and Keras has none, the first, or both.
    biases = np.zeros((2, kernel.shape[1]), np.float32)
    if bias:
        given = np.atleast_2d(bias[0])
        biases[: len(given)] = given
    return regroup(kernel).T, regroup(recurrent).T, regroup(biases).ravel()

"""Giving any two-input Keras model the signature that the service runs."""

import re
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from qeserve.bundles.manifest import TOLERANCE, Scale
from qeserve.errors import InputError
from qeserve.runtime.graph import OUTPUTS
from qeserve.terminal import say
from qeserve_export import keras_internals
from qeserve_export.architectures.layers import AttentionLayer
from qeserve_export.architectures.transformer import Tensor
from qeserve_export.importers.imported import Imported
from qeserve_export.importers.keras_files import load_model
from qeserve_export.importers.vocabularies import read_vocabulary
from qeserve_export.onnx.conversion import keras_runner

_SOURCE = re.compile(r"src|source|orig", re.IGNORECASE)
_TRANSLATION = re.compile(r"trg|tgt|target|trans|hyp|(?<![a-z])mt", re.IGNORECASE)


def read(
    path: Path, vocabularies: list[Path], scale: Scale | None, padding: str | None
) -> Imported:
    loaded = load_model(path)
    inputs = _inputs(loaded)
    sides = []
    for tensor, file in zip(inputs, (vocabularies[0], vocabularies[-1]), strict=True):
        side, content = read_vocabulary(file, _embedding_rows(loaded, tensor))
        length = tensor.shape[1]
        sides.append((side.model_copy(update={"length": length, "max_pieces": length}), content))
    inner = keras.Model(inputs, _outputs(loaded, inputs))
    model = _with_ids(inner, pad_first=False)
    if all(tensor.shape[1] for tensor in inputs):
        padded_first = _with_ids(inner, pad_first=True)
        if _padding_matters(model, padded_first):
            model = padded_first if padding == "pre" else model
            if padding is None:
                say("the model reads its padding, which goes after the text unless --padding pre")
    return Imported(model, sides, scale or Scale(), f"Imported from the Keras model {path.name}.")


def _inputs(model: keras.Model) -> list[Tensor]:
    """The source's input, then the translation's: by their names, or else in the model's order."""
    inputs = list(getattr(model, "inputs", None) or [])
    if len(inputs) != 2 or any(len(tensor.shape) != 2 for tensor in inputs):
        found = ", ".join(f"{tensor.name} {tensor.shape}" for tensor in inputs) or "none"
        raise InputError(
            f"the model needs two inputs of token ids, (batch, tokens), and has: {found}. "
            "Make any mask inside the model, with keras.ops.not_equal(ids, 0)"
        )
    return sorted(
        inputs, key=lambda x: bool(_TRANSLATION.search(x.name)) - bool(_SOURCE.search(x.name))
    )


def _outputs(model: keras.Model, inputs: list[Tensor]) -> dict[str, Tensor]:
    if isinstance(model.output, dict) and model.output.keys() >= set(OUTPUTS):
        return dict(model.output)
    scores = [tensor for tensor in model.outputs if tuple(tensor.shape[1:]) in ((), (1,))]
    if len(scores) != 1:
        shapes = ", ".join(str(tensor.shape) for tensor in model.outputs)
        raise InputError(f"the model needs one output with one number a pair, and has: {shapes}")
    source, translation = _attention(model, inputs)
    score = ops.squeeze(scores[0], 1) if len(scores[0].shape) == 2 else scores[0]
    return dict(zip(OUTPUTS, (score, source, translation), strict=True))


def _attention(model: keras.Model, inputs: list[Tensor]) -> list[Tensor]:
    """Each side's attention weights, from its `AttentionLayer`. They need not be model outputs."""
    own: list[list[Tensor]] = [[], []]
    joint: list[Tensor] = []
    for node in keras_internals.nodes(model):
        if isinstance(node.operation, AttentionLayer):
            fed = [_feeds(tensor, node.input_tensors[0]) for tensor in inputs]
            (joint if all(fed) else own[fed.index(True)]).append(ops.squeeze(node.outputs[1], 2))
    lengths = [tensor.shape[1] for tensor in inputs]
    if all(len(found) == 1 for found in own) and [f[0].shape[1] for f in own] == lengths:
        return [found[0] for found in own]
    if len(joint) == 1 and all(lengths):
        weights, steps = joint[0], joint[0].shape[1]
        if lengths == [steps, steps]:  # the sides are joined by position
            return [weights, layers.Identity()(weights)]
    raise InputError(
        "no attention was found for both sides. Pool each side's tokens, or both joined by "
        "position, with one AttentionLayer that is not inside a nested model; or give the model "
        f"a dictionary of outputs named {', '.join(OUTPUTS)}"
    )


def _feeds(origin: Tensor, tensor: Tensor) -> bool:
    """Whether `tensor` is computed from `origin`."""
    pending, seen = [tensor], set()
    while pending:
        current = pending.pop()
        if current is origin:
            return True
        if id(current) not in seen:
            seen.add(id(current))
            pending += keras_internals.producing_node(current).input_tensors
    return False


def _embedding_rows(model: keras.Model, tensor: Tensor) -> int:
    for node in keras_internals.nodes(model):
        if isinstance(node.operation, layers.Layer) and any(
            x is tensor for x in node.input_tensors
        ):
            for layer in keras_internals.nested_layers(node.operation):
                if isinstance(layer, layers.Embedding):
                    return int(layer.input_dim)
    raise InputError(f"input {tensor.name} has to go straight into an Embedding layer")


class _Rotate(layers.Layer):
    """Moves each row's padding to its front, or with `back` to its end again."""

    def __init__(self, *, back: bool) -> None:
        super().__init__()
        self._sign = -1 if back else 1

    def call(self, values: Tensor, ids: Tensor) -> Tensor:
        width = ids.shape[1]
        lengths = tf.reduce_sum(tf.cast(ids != 0, tf.int32), 1, keepdims=True)
        positions = tf.range(width) + self._sign * lengths + width  # (batch, width)
        permutation = tf.one_hot(positions % width, width)  # (batch, width, width)
        moved = tf.matmul(permutation, tf.cast(values, tf.float32)[..., None])[..., 0]
        return tf.cast(moved, values.dtype)


def _with_ids(inner: keras.Model, *, pad_first: bool) -> keras.Model:
    """Wrap the model so that it takes what the service sends: int32 ids, padded at the end."""
    ids = [keras.Input(tensor.shape[1:], dtype="int32") for tensor in inner.inputs]
    fed = [_Rotate(back=False)(side, side) for side in ids] if pad_first else ids
    outputs = inner(
        [ops.cast(x, tensor.dtype) for x, tensor in zip(fed, inner.inputs, strict=True)]
    )
    for name in outputs if pad_first else ():
        if name != "score":
            outputs[name] = _Rotate(back=True)(outputs[name], ids[name.startswith("translation")])
    return keras.Model(ids, outputs)


def _padding_matters(last: keras.Model, first: keras.Model) -> bool:
    """Whether the scores differ between padding after the text and padding before it."""
    widths = [tensor.shape[1] for tensor in last.inputs]
    ids = [np.tri(width, dtype=np.int32)[[0, width // 2]] for width in widths]
    scores = [keras_runner(model)(*ids)["score"] for model in (last, first)]
    return bool(np.abs(scores[0] - scores[1]).max() > TOLERANCE / 10)

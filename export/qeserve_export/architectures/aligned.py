"""The `aligned` architecture: BiLSTMs over cross-lingual piece vectors and how they align."""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops
from numpy.typing import NDArray

from qeserve.runtime.graph import INPUTS
from qeserve_export.architectures.layers import (
    AttentionLayer,
    MaskEnding,
    PaddingMask,
    register,
)
from qeserve_export.architectures.transformer import Tensor

# Outputs that only add to the training loss, and are left out of the exported graph.
AUXILIARY_OUTPUTS = ("hter", "translation_doubt")
# L2 norm of a meaning vector, chosen so that its components match the other features in size.
MEANING_NORM = 4.0
# Added to the four counts of `Alignment` to keep their logarithms finite. The last is negative
# because a piece's count on its own side includes itself, and so is at least 1.
COUNT_OFFSETS = (0.3, 0.3, 0.3, -0.7)
# A gain and an offset for each of a piece's twelve scalar features, which bring them to that size.
GAINS = (5.0, 4.0, 6.0, 0.5, 1.0, 1.0, 1.0, 1.0, 3.0, 0.5, 1.0, 0.4)
OFFSETS = (-3.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, -1.5, 0.0, -4.4)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Bundles store these by name in keras.json, so a field cannot be renamed."""

    # A row of the piece table starts with this many bytes of meaning vector, which is compared
    # across the sides. The rest is its form vector: script, part of speech, start of a word.
    meaning_bytes: int = 48
    # The widths of a BiLSTM's input, of each of its directions, of the comparison of a piece with
    # its aligned pieces, and of the hidden layer over the pooled pair.
    projection: int = 96
    units: int = 64
    compared: int = 32
    hidden: int = 64
    dropout: float = 0.2


def normalise_meaning(vectors: Tensor) -> Tensor:
    return vectors * (MEANING_NORM / tf.sqrt(tf.reduce_sum(vectors * vectors, 2, keepdims=True)))


@register
class PieceTable(layers.Layer):
    """Looks up each piece's meaning and form vectors, which are frozen and stored in 4 bits."""

    def __init__(self, pieces: int, width: int, meaning_bytes: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pieces, self.width, self.meaning_bytes = pieces, width, meaning_bytes
        self.table = self.add_weight(
            name="table", shape=(pieces, width), dtype="uint8", initializer="zeros", trainable=False
        )

    def rows(self, ids: Tensor) -> Tensor:
        return tf.gather(self.table.value, ids)

    def call(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        packed = tf.cast(self.rows(ids), tf.float32)  # (batch, pieces, width)
        high = tf.floor(packed * (1 / 16))
        sizes = [self.meaning_bytes, self.width - self.meaning_bytes] * 2
        parts = tf.split(tf.concat([high, packed - high * 16], 2) - 7.5, sizes, 2)
        meaning, form = tf.concat(parts[::2], 2), tf.concat(parts[1::2], 2)
        return normalise_meaning(meaning), form * 0.12

    def get_config(self) -> dict[str, Any]:
        own = {"pieces": self.pieces, "width": self.width, "meaning_bytes": self.meaning_bytes}
        return {**super().get_config(), **own}


@register
class Alignment(MaskEnding):
    """Aligns the pieces of the two sides by the cosine of their meaning vectors.

    It takes both sides' ids, their meaning vectors and, optionally, their form vectors. It returns
    each side's features, then each side's soft alignment to the other. A piece's features are its
    vectors, their difference from those of its aligned pieces, and the quality of that alignment.
    """

    def build(self, input_shape: Any) -> None:
        width = input_shape[2][-1]
        self.relevance = self.add_weight(name="relevance", shape=(width,), initializer="ones")

    def call(self, inputs: list[Tensor]) -> list[Tensor]:
        vectors, forms = inputs[2:4], inputs[4:]
        # Values stay columns, (batch, pieces, 1), to save reshapes: a single pair's latency depends
        # on the number of operations.
        ids = [tf.cast(tf.expand_dims(side, 2), tf.float32) for side in inputs[:2]]
        masks = [tf.minimum(side, 1.0) for side in ids]
        lengths = [tf.maximum(tf.reduce_sum(mask, 1, keepdims=True), 1.0) for mask in masks]
        positions = [(tf.cumsum(m, 1) - 0.5) / n for m, n in zip(masks, lengths, strict=True)]
        log_lengths = [tf.math.log(length) for length in lengths]  # (batch, 1, 1)
        rarity = [tf.math.log(side + 1e3) for side in ids]  # the ids are in order of frequency

        cosine = tf.matmul(
            vectors[0] * (self.relevance / MEANING_NORM**2), vectors[1], transpose_b=True
        )
        cosine += (masks[0] * _transposed(masks[1]) - 1) * 9  # (batch, source, translation)
        best = [tf.reduce_max(x, 2, keepdims=True) for x in (cosine, _transposed(cosine))]
        # Among equally similar pieces, the one at the nearest relative position is preferred.
        logits = cosine * 14 - tf.abs(positions[0] - _transposed(positions[1])) * 2
        links = [tf.nn.softmax(logits), tf.nn.softmax(_transposed(logits))]
        properties = [tf.concat(side, 2) for side in zip(positions, best, rarity, strict=True)]

        features = []
        for own, other in ((0, 1), (1, 0)):
            link, back = links[own], _transposed(links[other] * masks[other])
            copies, repeats = (tf.equal(ids[own], _transposed(ids[n])) for n in (other, own))
            # The weight that the other side aligns to this piece, the part of it that is mutual,
            # and how often the same piece occurs on the other side and on its own.
            counts = [
                tf.reduce_sum(tf.cast(matrix, tf.float32), 2, keepdims=True)
                for matrix in (back, link * back, copies, repeats)
            ]
            scalars = [
                best[own],
                tf.matmul(link, properties[other]) - properties[own],
                tf.math.log(tf.concat(counts, 2) + COUNT_OFFSETS),
                tf.concat([log_lengths[own] - log_lengths[other], log_lengths[own]], 2)
                * masks[own],
                positions[own],
                rarity[own],
            ]
            difference = vectors[own] - tf.matmul(link, vectors[other])
            scaled = tf.concat(scalars, 2) * GAINS + OFFSETS
            features.append(tf.concat([vectors[own], *forms[own::2], difference, scaled], 2))
        return [*features, *links]


def _transposed(x: Tensor) -> Tensor:
    return tf.transpose(x, (0, 2, 1))


def aligned(settings: Settings, table: NDArray[np.uint8]) -> keras.Model:
    ids = [keras.Input((None,), dtype="int32", name=side) for side in INPUTS]
    lookup = PieceTable(len(table), table.shape[1], settings.meaning_bytes, name="pieces")
    lookup.table.assign(table)
    meanings, forms = zip(*map(lookup, ids), strict=True)
    return keras.Model(ids, estimator_head(ids, [*meanings, *forms], settings), name="aligned")


def estimator_head(
    ids: list[Tensor], vectors: list[Tensor], settings: Settings
) -> dict[str, Tensor]:
    """The BiLSTMs, attention pooling and output layers. `vectors` are as `Alignment` takes them.

    Bundles store the weights by layer name in keras.npz, so a layer cannot be renamed.
    """
    alignments = Alignment(name="alignment")([*ids, *vectors])
    links, masks, states = alignments[2:], [PaddingMask()(side) for side in ids], []
    for n, side in enumerate(INPUTS):
        x = layers.Dense(settings.projection, "relu", name=f"{side}_projection")(alignments[n])
        x = layers.Dropout(settings.dropout)(x)
        lstm = layers.LSTM(settings.units, return_sequences=True, name="lstm")
        x = layers.Bidirectional(lstm, name=f"{side}_encoder")(x, mask=masks[n])
        states.append(layers.Dropout(settings.dropout)(x))  # (batch, pieces, 2 units)

    outputs, compared, pooled = {}, {}, []
    for n, side in enumerate(INPUTS):
        # Compare each piece with its aligned pieces again, this time by their states in context.
        match = ops.matmul(
            links[n], layers.Dense(settings.compared, name=f"{side}_match")(states[1 - n])
        )
        own = layers.Dense(settings.compared, name=f"{side}_own")(states[n])
        compared[side] = layers.Concatenate()(
            [states[n], ops.relu(own + match), ops.tanh(own * match)]
        )
        vector, weights = AttentionLayer(name=f"{side}_pooling")([compared[side], masks[n]])
        pooled.append(vector)
        outputs[f"{side}_attention"] = ops.squeeze(weights, 2)

    pair = layers.Dense(settings.hidden, "relu", name="pair")(layers.Concatenate()(pooled))
    for name in ("score", "hter"):
        outputs[name] = ops.squeeze(layers.Dense(1, "sigmoid", name=f"{name}_head")(pair), 1)
    for name in ("source_error", "translation_error", "translation_doubt"):
        local = layers.Dense(1, name=f"{name}_head")(compared[name.split("_")[0]])
        overall = layers.Dense(1, name=f"{name}_level")(pair)  # (batch, 1)
        outputs[name] = ops.sigmoid(ops.squeeze(local, 2) + overall)
    return outputs

"""The two architectures that encode each side separately: `encsent` and `birnn`."""

from dataclasses import dataclass
from typing import Literal

import keras
from keras import layers, ops

from qeserve_export.architectures.layers import (
    AttentionLayer,
    HoldForwardState,
    PaddingMask,
    TimeAttention,
    TokenNormalization,
    clipped_sigmoid,
)
from qeserve_export.architectures.transformer import Tensor


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The default sizes are deepQuest's."""

    source_vocabulary: int
    translation_vocabulary: int
    embedding: int = 300
    units: int = 50
    cell: Literal["lstm", "gru"] = "lstm"
    length: int = 70  # `encsent` only
    noise: float = 0.0
    normalization: Literal["none", "batch", "token"] = "none"
    dropout: float = 0.0
    weight_decay: float = 0.0
    activation: str = "sigmoid"
    # Compute as Keras 2.0 did: hard sigmoid gates, a GRU that applies its reset gate before the
    # matrix product, and a forward state that is repeated on padding.
    keras2_cells: bool = False


def encsent(settings: Settings) -> keras.Model:
    """Both sides' states are joined by position and pooled by one set of position weights."""
    source, source_states = _encode("source", settings, settings.length)
    translation, translation_states = _encode("translation", settings, settings.length)
    states = layers.Concatenate()([source_states, translation_states])  # (batch, length, 4 units)
    pooled, weights = TimeAttention(name="pooling")(states)
    outputs = {
        "score": _score(pooled, settings),
        "source_attention": weights,
        "translation_attention": layers.Identity()(weights),
    }
    return keras.Model([source, translation], outputs, name="encsent")


def birnn(settings: Settings) -> keras.Model:
    """Each side is pooled by an attention of its own, at any length."""
    inputs, pooled, outputs = [], [], {}
    for side in ("source", "translation"):
        ids, states = _encode(side, settings, None)
        vector, weights = AttentionLayer(name=f"{side}_pooling")([states, PaddingMask()(ids)])
        inputs.append(ids)
        pooled.append(vector)
        outputs[f"{side}_attention"] = ops.squeeze(weights, 2)
    outputs["score"] = _score(layers.Concatenate()(pooled), settings)
    return keras.Model(inputs, outputs, name="birnn")


def _encode(side: str, settings: Settings, length: int | None) -> tuple[Tensor, Tensor]:
    ids = keras.Input((length,), dtype="int32", name=side)
    x = layers.Embedding(
        getattr(settings, f"{side}_vocabulary"),
        settings.embedding,
        mask_zero=True,
        embeddings_regularizer=keras.regularizers.L2(settings.weight_decay)
        if settings.weight_decay
        else None,
        name=f"{side}_embedding",
    )(ids)  # (batch, steps, embedding)
    if settings.noise:
        x = layers.GaussianNoise(settings.noise)(x)
    if settings.normalization != "none":
        kinds = {"batch": layers.BatchNormalization, "token": TokenNormalization}
        x = kinds[settings.normalization](name=f"{side}_normalization")(x)
    if settings.dropout:
        x = layers.Dropout(settings.dropout)(x)

    old = settings.keras2_cells
    shared = {
        "units": settings.units,
        "recurrent_activation": clipped_sigmoid if old else "sigmoid",
        "return_sequences": True,
        "return_state": old,
    }
    cell = layers.GRU(**shared, reset_after=not old) if settings.cell == "gru" else None
    encoder = layers.Bidirectional(cell or layers.LSTM(**shared), name=f"{side}_encoder")
    if not old:
        return ids, encoder(x)  # (batch, steps, 2 units)
    states, forward, *_ = encoder(x)
    return ids, HoldForwardState()([states, forward, PaddingMask()(ids)])


def _score(pooled: Tensor, settings: Settings) -> Tensor:
    old = settings.keras2_cells and settings.activation == "hard_sigmoid"
    activation = clipped_sigmoid if old else settings.activation
    return ops.squeeze(layers.Dense(1, activation, name="head")(pooled), 1)

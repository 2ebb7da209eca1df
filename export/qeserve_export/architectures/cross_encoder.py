"""The `cross_encoder` architecture: a transformer reads the joined pair, and attention pools it.

It runs on any of Keras's backends.
"""

from dataclasses import dataclass
from typing import Any

from keras import layers, ops

from qeserve_export.architectures.transformer import Shape, Tensor, Transformer

# What stands at a position of "[CLS] source [SEP] translation [SEP]".
SEPARATOR, SOURCE, TRANSLATION, FIRST = range(4)
SPECIAL_PIECES = 3
# A piece's usual cosine with its best match on the other side: in the embeddings, and at the top.
_USUAL_MATCHES = (0.2, 0.8)
# Cosines lie close together. They are multiplied by these to make features, and soft links.
_MATCH_GAIN, _LINK_GAIN = 8.0, 30.0


@dataclass(frozen=True, kw_only=True)
class Settings:
    shape: Shape
    cls: int
    sep: int
    head_width: int = 256
    # The served score is sigmoid(scale * logit + shift).
    score_scale: float = 1.0
    score_shift: float = 0.0


class EstimatorHead(layers.Layer):
    """Logits for each piece's error and major error, and for each pair's score.

    A piece is judged by its state, by that of its match on the other side, and by how alike the two
    are. The cosine knows that a kidney is no liver without ever having seen that error.

    Each side is pooled by attention that leans to its likely errors. The score also sees the sum
    of their probabilities, so that one wrong word counts however long the text is.
    """

    def __init__(self, width: int) -> None:
        super().__init__(name="head", dtype="float32")
        self._width = width
        self.projection = layers.Dense(width, "tanh", dtype="float32", name="projection")
        self.features = layers.Dense(width, "tanh", dtype="float32", name="features")
        self.piece = layers.Dense(3, dtype="float32", name="piece")
        self.pair = layers.Dense(width, "tanh", dtype="float32", name="pair")
        self.score = layers.Dense(1, kernel_initializer="zeros", dtype="float32", name="score")
        self.counts = layers.Dense(1, kernel_initializer="zeros", dtype="float32", name="counts")

    def build(self, states_shape: Any) -> None:
        self.projection.build(states_shape)
        self.features.build((None, None, 2 * self._width + 4))
        self.piece.build((None, None, self._width))
        self.pair.build((None, None, 3 * self._width + 4))
        self.score.build((None, None, self._width))
        self.counts.build((None, None, 4))

    def call(
        self, states: Tensor, embedded: Tensor, members: Tensor, roles: Tensor
    ) -> dict[str, Tensor]:
        """`members` is 1 at each pair's positions, as (rows, pairs, length)."""

        def positions_of(role: int) -> Tensor:
            return members * ops.expand_dims(ops.cast(ops.equal(roles, role), "float32"), 1)

        sides = [positions_of(SOURCE), positions_of(TRANSLATION)]
        opposite = ops.matmul(ops.swapaxes(sides[0], 1, 2), sides[1])
        opposite += ops.swapaxes(opposite, 1, 2)
        _, lexical = _align(embedded, opposite, _USUAL_MATCHES[0])
        links, contextual = _align(states, opposite, _USUAL_MATCHES[1])
        projected = self.projection(states)
        compared = [projected, ops.matmul(links, projected), *lexical, *contextual]
        features = self.features(ops.concatenate(compared, 2))
        error, major, relevance = ops.unstack(self.piece(features), 3, axis=2)
        # Few words are wrong, and most of those match badly, which training starts from.
        mismatch = -0.6 * ops.squeeze(contextual[0], 2)
        error, major = error + mismatch - 2, major + mismatch - 3
        probabilities = ops.sigmoid(ops.stack([error, major], 2))

        pooled, counts, attention = [ops.matmul(positions_of(FIRST), features)], [], 0.0
        for side in sides:
            logits = ops.expand_dims(relevance + major, 1) + (side - 1) * 1e4
            weights = ops.softmax(logits) * side
            pooled.append(ops.matmul(weights, features))
            counts.append(ops.log(ops.matmul(side, probabilities) + 0.1))
            attention += ops.sum(weights, 1)
        pair = self.pair(ops.concatenate([*pooled, *counts], 2))
        score = self.score(pair) + self.counts(ops.concatenate(counts, 2))
        score = ops.squeeze(score, 2) - 0.5 * counts[1][:, :, 0] + 1
        by_piece = {"error": error, "major": major, "attention": attention, "states": features}
        return {"score": score, **by_piece}


def _align(states: Tensor, opposite: Tensor, usual: float) -> tuple[Tensor, list[Tensor]]:
    """Each piece's soft links to the other side, and two features, each as (rows, length, 1).

    They say how good its best match is, and how much better that match's own best is.
    `opposite` is 1 for two pieces on different sides of one pair, as (rows, length, length).
    """
    norms = ops.sqrt(ops.sum(states * states, 2, keepdims=True) + 1e-6)
    cosines = ops.matmul(states, ops.swapaxes(states, 1, 2)) / norms / ops.swapaxes(norms, 1, 2)
    cosines += (opposite - 1) * 9
    has_match = ops.max(opposite, 2, keepdims=True)
    best = (ops.max(cosines, 2, keepdims=True) - usual) * _MATCH_GAIN * has_match
    links = ops.softmax(cosines * _LINK_GAIN) * has_match
    return links, [best, ops.matmul(links, best) - best]


class CrossEncoder(layers.Layer):
    """Reads rows of joined pairs. Training packs several pairs into a row; serving gives one."""

    def __init__(self, settings: Settings, dropout: float = 0.0) -> None:
        super().__init__(name="cross_encoder", autocast=False)
        self.settings = settings
        self.transformer = Transformer(settings.shape, dropout)
        self.head = EstimatorHead(settings.head_width)
        self.build()

    def build(self, _: Any = None) -> None:
        self.transformer.build()
        self.head.build((None, None, self.settings.shape.width))

    def call(
        self, rows: dict[str, Tensor], members: Tensor, visible: Tensor, training: bool = False
    ) -> dict[str, Tensor]:
        """`rows` has the `ids`, `positions`, `segments` and `roles`, each as (rows, length)."""
        inputs = (rows[name] for name in ("ids", "positions", "segments"))
        states = self.transformer(*inputs, visible, training=training)
        return dict(self.head(states[-1], states[0], members, rows["roles"]))

    def named_weights(self) -> dict[str, Any]:
        return {variable.path.removeprefix(f"{self.name}/"): variable for variable in self.weights}

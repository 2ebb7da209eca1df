"""A cross-encoder with adapters over packed rows, and its loss."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from qeserve_export.architectures.cross_encoder import CrossEncoder, Settings
from qeserve_export.architectures.transformer import Tensor
from qeserve_training.shipped.accurate import kernels
from qeserve_training.shipped.accurate.adapters import Adapter
from qeserve_training.shipped.accurate.shards import PAIRS

# The raters' few parameters have far to go, at a learning rate that is made for a transformer.
_RATER_GAIN = 8.0
# Word losses are summed over a pair and divided by this, so that every piece counts alike.
_PIECES = 12.0
_PAIRS_IN_A_ROW = 5.0
# A difference in labels at which a ranking counts in full.
_CLEAR_DIFFERENCE = 0.3


class PackedModel(keras.Model):
    """The embeddings and the lowest `frozen` blocks stay as they are in `weights`."""

    def __init__(
        self, settings: Settings, weights: Mapping[str, NDArray[Any]], raters: int, frozen: int
    ) -> None:
        super().__init__(name="packed")
        self.encoder, self.adapters = CrossEncoder(settings), {}
        variables = self.encoder.named_weights()
        for name, values in weights.items():
            variables[name].assign(values)
        transformer = self.encoder.transformer
        for layer in (transformer.pieces, transformer.positions, transformer.segments):
            layer.trainable = False
        transformer.norm.trainable = False
        blocks: list[Any] = transformer.blocks
        for n, block in enumerate(blocks):
            block.trainable, block.project = n >= frozen, self._project
            block.attend = partial(kernels.attend, heads=settings.shape.heads)
            # This is quicker than the exact GELU, and differs from it by less than int8 does.
            block.gelu = partial(ops.gelu, approximate=True)
            for dense in (
                block.qkv,
                block.attention_output,
                block.intermediate,
                block.output_dense,
            ):
                dense.kernel.trainable = False
                self.adapters[dense.kernel.path] = Adapter(
                    np.asarray(dense.kernel), frozen=n < frozen, name=f"{dense.name}_{n}"
                )
        # For each set of raters: the score's scale and shift, and the shifts of the word logits.
        self.strictness = self.add_weight(
            (raters, 4), "zeros", "float32", autocast=False, name="strictness"
        )
        self.built = True

    def _project(self, dense: keras.layers.Dense, x: Tensor) -> Tensor:
        return self.adapters[dense.kernel.path](x) + dense.bias

    def merged_weights(self) -> dict[str, NDArray[Any]]:
        """The encoder's weights by name, with the adapters added in."""
        weights = {name: np.array(v) for name, v in self.encoder.named_weights().items()}
        for path, adapter in self.adapters.items():
            if adapter.factors:
                weights[path.removeprefix(f"{self.encoder.name}/")] += adapter.change()
        return weights

    def call(self, rows: dict[str, Tensor], training: bool = False) -> dict[str, Tensor]:
        pairs = rows["pairs"]
        visible = ops.expand_dims(ops.equal(pairs[:, :, None], pairs[:, None, :]), 1)
        logits = self.encoder(rows, _members(pairs), visible, training=training)
        return {name: logits[name] for name in ("score", "error", "major")}

    def compute_loss(
        self, x: Any = None, y: Any = None, y_pred: Any = None, *_: Any, **__: Any
    ) -> Tensor:
        """`y` has the labels that `shards.labels` describes, with NaN where one is missing."""
        members = _members(x["pairs"])

        def at_pieces(values: Tensor) -> Tensor:
            return ops.einsum("rp,rpl->rl", values, members)

        # Set 0 has no raters, and stays as it is.
        rated = ops.cast(y["raters"] > 0, "float32")[:, :, None] * _RATER_GAIN
        scale, shift, *word_shifts = ops.unstack(
            ops.take(self.strictness, y["raters"], axis=0) * rated, axis=2
        )
        score = y_pred["score"]
        pair_losses = y["weight"] * _entropy(y["score"], score * ops.exp(scale) + shift) * 2
        piece_losses = 0.0
        for name, word_shift in zip(("error", "major"), word_shifts, strict=True):
            losses = _entropy(y[name], y_pred[name] + at_pieces(word_shift))
            piece_losses += losses * at_pieces(y["word_weight"])

        def flat(values: Tensor) -> Tensor:
            return ops.reshape(values, (-1,))

        rivals = ops.cast(ops.equal(*_both_ways(flat(y["rivals"]))), "float32")
        rivals *= ops.cast(flat(y["rivals"]) >= 0, "float32")
        rivals /= ops.maximum(ops.sum(rivals, 1, keepdims=True), 1.0)
        ranking = _ranking(flat(score), flat(y["score"]), flat(y["weight"]), rivals)
        total = ops.sum(pair_losses) + ranking + ops.sum(piece_losses) / _PIECES
        return total / (_PAIRS_IN_A_ROW * score.shape[0])


def _members(pairs: Tensor) -> Tensor:
    return ops.cast(ops.equal(pairs[:, None, :], ops.arange(PAIRS)[None, :, None]), "float32")


def _known(labels: Tensor) -> Tensor:
    return ops.where(ops.isnan(labels), 0.0, labels)


def _entropy(labels: Tensor, logits: Tensor) -> Tensor:
    return ops.where(ops.isnan(labels), 0.0, ops.softplus(logits) - _known(labels) * logits)


def _both_ways(values: Tensor) -> tuple[Tensor, Tensor]:
    return values[:, None], values[None, :]


def _ranking(logits: Tensor, labels: Tensor, weights: Tensor, rivals: Tensor) -> Tensor:
    """A logistic loss on each two rivals, weighted by how much better the first is labelled."""
    better = ops.clip(_known(ops.subtract(*_both_ways(labels))) / _CLEAR_DIFFERENCE, 0.0, 1.0)
    weight = ops.sqrt(ops.multiply(*_both_ways(weights)))
    return 4 * ops.sum(rivals * better * weight * ops.softplus(-ops.subtract(*_both_ways(logits))))

"""One model under training: its loss, its optimizer and a running average of its weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
import tensorflow as tf

from qeserve.text.pieces import Floats, Ids
from qeserve_export.architectures.transformer import Tensor
from qeserve_export.architectures.weights import assign, is_frozen
from qeserve_training.train.batches import PAIR_LABELS, STATE_LABELS, Batch
from qeserve_training.train.block_lstm import block_lstms

_LOSS_WEIGHTS = {
    "score": 25.0,
    "hter": 6.0,
    "source_error": 0.5,
    "translation_error": 3.0,
    "source_major": 0.5,
    "translation_major": 3.0,
    "translation_doubt": 2.0,
    "source_state": 10.0,
    "translation_state": 20.0,
}
# The pieces in a typical side. Word losses are summed and divided by this constant, not by a pair's
# own length, so that every piece has the same weight.
_PIECES_PER_SIDE = 26


class Trainer:
    def __init__(self, model: keras.Model, batch_size: int, averaged_steps: int) -> None:
        self.model = model
        self.labels = [name for name in _LOSS_WEIGHTS if name in model.output]
        self._batch_size = batch_size
        self._optimizer = keras.optimizers.Muon(
            weight_decay=0.05,
            adam_weight_decay=0.05,
            global_clipnorm=2.0,
            # Muon orthogonalises an update, which suits neither embeddings nor one-unit layers.
            exclude_layers=["embedding", "head", "level", "pooling"],
            ns_steps=4,
        )
        self._optimizer.build(model.trainable_variables)
        self._averages = [tf.Variable(variable.value) for variable in model.trainable_variables]
        self._averaged_steps = averaged_steps

        ids = [tf.TensorSpec(tensor.shape, tf.int32) for tensor in model.inputs]
        signature = {
            "source": ids[0],
            "translation": ids[1],
            "weight": tf.TensorSpec([None]),
            "word_weight": tf.TensorSpec([None]),
            **{name: tf.TensorSpec(model.output[name].shape) for name in self.labels},
        }
        with block_lstms(model):
            self._step = tf.function(self._train_step, autograph=False).get_concrete_function(
                signature, tf.TensorSpec([])
            )
            self._predict = tf.function(
                lambda *sides: model(list(sides), training=False), autograph=False
            ).get_concrete_function(*ids)

    def step(self, batch: Batch, rate: float) -> float:
        tensors = {name: tf.constant(values) for name, values in batch.items()}
        return float(self._step(tensors, tf.constant(rate, tf.float32)))

    def run(self, source: Ids, translation: Ids) -> dict[str, Floats]:
        outputs = self._predict(tf.constant(source), tf.constant(translation))
        return {name: value.numpy() for name, value in outputs.items()}

    @property
    def state(self) -> list[Any]:
        """Every variable that a resumed run needs."""
        # Dropout's seeds are variables, but not weights.
        changing = [v for v in self.model.variables if not is_frozen(v)]
        return [*changing, *self._optimizer.variables, *self._averages]

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Inside this context, the model has the running average of its weights."""
        variables = self.model.trainable_variables
        current = [variable.numpy() for variable in variables]
        assign(variables, self._averages)
        try:
            yield
        finally:
            assign(variables, current)

    def _train_step(self, batch: dict[str, Tensor], rate: Tensor) -> Tensor:
        with tf.GradientTape() as tape:
            outputs = self.model([batch["source"], batch["translation"]], training=True)
            losses = [
                _LOSS_WEIGHTS[name] * _loss(name, batch, outputs[name]) for name in self.labels
            ]
            loss = tf.add_n([tf.add_n(losses) / self._batch_size, *self.model.losses])
        variables = self.model.trainable_variables
        gradients = [tf.convert_to_tensor(g) for g in tape.gradient(loss, variables)]
        self._optimizer.learning_rate.assign(rate)
        self._optimizer.apply(gradients, variables)
        # The average spans few steps at first, so that the random initial weights fade quickly.
        steps = tf.cast(self._optimizer.iterations.value, tf.float32)
        share = 1 / tf.minimum(1 + steps / 5, float(self._averaged_steps))
        for average, variable in zip(self._averages, variables, strict=True):
            average.assign_add(share * (variable.value - average))
        return loss


def _loss(name: str, batch: dict[str, Tensor], predicted: Tensor) -> Tensor:
    known = tf.math.is_finite(batch[name])
    wanted, counted = tf.where(known, batch[name], 0.0), tf.cast(known, tf.float32)
    if name in PAIR_LABELS:
        weight = batch["weight"] if name == "score" else 1.0
        return tf.reduce_sum(tf.square(predicted - wanted) * counted * weight)
    if name in STATE_LABELS:
        squares = tf.reduce_mean(tf.square(predicted - wanted) * counted, 2)
        return tf.reduce_sum(squares) / _PIECES_PER_SIDE
    entropy = keras.ops.binary_crossentropy(wanted, predicted)  # (batch, pieces)
    return tf.reduce_sum(entropy * counted * batch["word_weight"][:, None]) / _PIECES_PER_SIDE

"""The training stage, on JAX. An interrupted run goes on from its last checkpoint."""

import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count, islice
from pathlib import Path
from random import Random
from typing import Any

import keras
from keras import ops

from qeserve.terminal import say
from qeserve_export.architectures.cross_encoder import Settings
from qeserve_export.architectures.transformer import Tensor
from qeserve_training.shipped.accurate import labse, prepared, shards
from qeserve_training.shipped.accurate.losses import PackedModel
from qeserve_training.shipped.accurate.shards import Arrays

_RATER_SETS = 24


@dataclass(frozen=True, kw_only=True)
class Plan:
    settings: Settings = labse.SETTINGS
    # How many of the lowest blocks are not trained.
    frozen: int = 2
    steps: int = 5_200
    # The learning rate rises over the first `warm_up` steps. After `level` steps it falls with the
    # square root of the step, and over the last `decay` steps also linearly, to 0.
    rate: float = 1e-3
    warm_up: int = 30
    level: int = 1_000
    decay: int = 3_000
    # The steps and the rate of each later stage. There the rate rises, and falls linearly to 0.
    later_stages: tuple[tuple[int, float], ...] = ((2_400, 4e-4), (350, 2e-4))
    steps_between_reports: int = 25
    seconds_between_checkpoints: float = 240

    @property
    def all_steps(self) -> int:
        return self.steps + sum(steps for steps, _ in self.later_stages)


def train(plan: Plan, work: Path) -> None:
    model = start(plan, work)
    if (checkpoint := work / "checkpoint.weights.h5").exists():
        model.load_weights(checkpoint)
    done = int(model.optimizer.iterations)
    model.fit(
        (batch for batch in islice(_training_batches(plan, work), done, None)),
        epochs=plan.all_steps // plan.steps_between_reports,
        initial_epoch=done // plan.steps_between_reports,
        steps_per_epoch=plan.steps_between_reports,
        shuffle=False,
        verbose=0,
        callbacks=[_Progress(plan, checkpoint)],
    )
    prepared.save_arrays(work / prepared.TRAINED, model.merged_weights())


def start(plan: Plan, work: Path) -> PackedModel:
    """The model before its first step."""
    keras.utils.set_random_seed(0)
    weights = prepared.load_arrays(work / prepared.START)
    model = PackedModel(plan.settings, weights, _RATER_SETS, plan.frozen)
    # Muon trains the adapters, and Adam the rest.
    optimizer = keras.optimizers.Muon(
        _Schedule(plan),
        adam_beta_2=0.98,
        adam_lr_ratio=0.5,
        momentum=0.9,
        weight_decay=0.02,
        adam_weight_decay=0.0,
        global_clipnorm=1.0,
        exclude_layers=["head", "strictness"],
    )
    optimizer.build(model.trainable_variables)
    model.compile(optimizer)
    return model


class _Schedule(keras.optimizers.schedules.LearningRateSchedule):
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def __call__(self, step: Tensor) -> Tensor:
        plan, step = self._plan, ops.cast(step, "float32")
        share = ops.minimum((step + 1) / plan.warm_up, ops.sqrt(plan.level / (step + 1)))
        rate = plan.rate * ops.minimum(share, 1) * ops.minimum((plan.steps - step) / plan.decay, 1)
        in_stage = step - plan.steps
        for steps, peak in plan.later_stages:
            share = ops.minimum((in_stage + 1) / plan.warm_up, 1 - in_stage / steps)
            rate = ops.where(in_stage < 0, rate, peak * share)
            in_stage -= steps
        return rate


class _Progress(keras.callbacks.Callback):
    """Reports the loss, and writes a checkpoint every few minutes."""

    def __init__(self, plan: Plan, checkpoint: Path) -> None:
        super().__init__()
        self._plan, self._checkpoint, self._saved = plan, checkpoint, time.monotonic()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        step = (epoch + 1) * self._plan.steps_between_reports
        say(f"Step {step} of {self._plan.all_steps}: loss {logs['loss']:.3f}")
        if step == self._plan.all_steps - self._plan.later_stages[-1][0]:
            path = self._checkpoint.with_name(prepared.BEFORE_LAST_STAGE)
            prepared.save_arrays(path, self.model.merged_weights())
        if time.monotonic() - self._saved > self._plan.seconds_between_checkpoints:
            self.model.save_weights(partial := self._checkpoint.with_name("partial.weights.h5"))
            partial.replace(self._checkpoint)
            self._saved = time.monotonic()


def _training_batches(plan: Plan, work: Path) -> Iterator[tuple[Arrays, Arrays]]:
    for number in count():
        if not (path := work / f"shard-{number}.npz").exists():
            prepared.save_arrays(path, _make_shard(work, number))
        shard = prepared.load_arrays(path)
        for inputs, *indices in shards.batches(shard, (plan.settings.cls, plan.settings.sep)):
            yield inputs, shards.labels(shard, *indices)


@cache
def _sources(work: Path) -> Any:
    mixture = prepared.load(work)[0]
    rated = (*mixture.assessed, *mixture.mqm, *mixture.biomedical, mixture.critical)
    raters = sorted({"", *(example.raters for rivals in rated for example in rivals)})
    return mixture, labse.tokenizer(work), raters


def _make_shard(work: Path, number: int) -> Arrays:
    mixture, tokenizer, raters = _sources(work)
    groups = mixture.shard(number)
    Random(number).shuffle(groups)
    return shards.make_shard(groups, tokenizer, raters)


if __name__ == "__main__":
    train(Plan(), Path(sys.argv[1]))

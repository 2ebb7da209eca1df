"""Training `accurate`, in two stages that together pass each pair through LaBSE once.

First the adapters and the layers on top learn together, from a quarter of the data. Then the
encoder is frozen, its states for the rest are kept, and the top trains on those for some epochs.
"""

from functools import partial
from pathlib import Path
from random import Random

import keras
import numpy as np

from qeserve.base import derive
from qeserve.bundle import Bundle
from qeserve.manifest import Manifest
from qeserve.tokenizer import Tokenizer
from qeserve.vocabulary import pack
from qeserve_export.bert import Bert
from qeserve_export.bundling import base_files, make_bundle
from qeserve_export.conversion import keras_runner
from qeserve_export.joined import copy_top, joined
from qeserve_training.distillation import taught
from qeserve_training.examples import Example
from qeserve_training.fitting import Schedule, fit
from qeserve_training.remembered import Remembered
from qeserve_training.shipped import labse
from qeserve_training.shipped.material import Material
from qeserve_training.shipped.mixture import Amounts
from qeserve_training.shipped.vectors import SIDE

DEPTH, ADAPTED = 5, 4
# LaBSE has 512 positions, and a pair takes three more than its pieces.
_MOST_PIECES = 509
MANIFEST = Manifest(name="accurate", source=SIDE, translation=SIDE, window=128, cost=150)

# Each "epoch" of the first stage is a new share of the data.
ADAPTING = Schedule(epochs=4, rate=3e-3, batch_size=20, averaged_steps=40, patience=None)
_JUDGED_A_SHARE = 3_000
_MADE_A_SHARE = Amounts(
    bio_mqm=40,
    spoiled=100,
    post_edits=(40, 30),
    sentences=(100, 100),
    strings=(200, 150),
    invariants=30,
    paragraphs=4,
    terms=150,
    phrases=40,
    longest=18,
    word_weight=0.2,
)

TOPPING = Schedule(epochs=3, rate=3e-3, last_rate=0.05, batch_size=64, averaged_steps=400)
_MADE = Amounts(
    bio_mqm=500,
    spoiled=1_200,
    post_edits=(700, 400),
    sentences=(1_100, 1_000),
    strings=(2_800, 2_000),
    invariants=400,
    paragraphs=80,
    terms=2_000,
    phrases=500,
    refrains=16,
    longest=18,
    word_weight=0.2,
)


def train(material: Material, work: Path) -> tuple[Bundle, list[Example]]:
    """The bundle, and the second stage's examples with the model's own labels mixed in."""
    files = {SIDE.vocabulary: pack(material.inventory.pieces)}
    tokenizer = Tokenizer(MANIFEST, files)
    judged = Random(0).sample(material.mixture.judged, len(material.mixture.judged))
    adapted = _adapt(material, judged, tokenizer, work)
    adapters = adapted.get_layer("bert").adapters()
    encoder = Bert(partial(derive, labse.download(), adapters), DEPTH)

    dev = material.dev[::2]
    made = _fitting(material.made(_MADE, "top"), tokenizer)
    parts = [made, judged[ADAPTING.epochs * _JUDGED_A_SHARE :]]
    remembered = Remembered(encoder, work / "states")
    for part in (dev, *parts):
        remembered.learn([example.pair for example in part], tokenizer)
    examples = [example for part in parts for example in part]
    top = copy_top(adapted, joined(remembered))
    fit(top, tokenizer, lambda _: examples, dev, TOPPING, work / "topping.npz")

    files |= base_files(labse.BASE, adapters)
    bundle = make_bundle(copy_top(top, joined(encoder)), MANIFEST, files, "Not yet measured.")
    return bundle, taught(examples, keras_runner(top), tokenizer)


def _adapt(
    material: Material, judged: list[Example], tokenizer: Tokenizer, work: Path
) -> keras.Model:
    def share(n: int) -> list[Example]:
        made = _fitting(material.made(_MADE_A_SHARE, f"adapting {n}"), tokenizer)
        return [*judged[n * _JUDGED_A_SHARE : (n + 1) * _JUDGED_A_SHARE], *made]

    keras.utils.set_random_seed(ADAPTING.seed)
    encoder = Bert(partial(derive, labse.download(), {}), DEPTH, ADAPTED)
    model = joined(encoder)
    sample = tokenizer([example.pair for example in judged[:150]])
    ids = [side.ids[side.places(*np.array([side.edges[:-1], side.edges[1:]]))] for side in sample]
    states = np.concatenate(encoder(ids)[1:], 1)[np.concatenate(ids, 1) > 0]
    model.get_layer("standardising").adapt(states)
    fit(model, tokenizer, share, material.dev[::25], ADAPTING, work / "adapting.npz")
    return model


def _fitting(examples: list[Example], tokenizer: Tokenizer) -> list[Example]:
    source, translation = tokenizer([example.pair for example in examples])
    sizes = np.diff(source.edges) + np.diff(translation.edges)
    return [example for example, size in zip(examples, sizes, strict=True) if size <= _MOST_PIECES]

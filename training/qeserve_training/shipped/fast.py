"""Training `fast`: first on people's labels and rules, then with `accurate` as its teacher."""

from dataclasses import replace
from pathlib import Path

import keras

from qeserve.bundle import Bundle
from qeserve.manifest import Manifest
from qeserve.tokenizer import Tokenizer
from qeserve_export import aligned
from qeserve_export.bundling import make_bundle
from qeserve_export.weights import keras_files
from qeserve_training.examples import Example
from qeserve_training.fitting import Schedule, fit
from qeserve_training.shipped.material import Material
from qeserve_training.shipped.mixture import Amounts
from qeserve_training.shipped.vectors import SIDE

MANIFEST = Manifest(name="fast", source=SIDE, translation=SIDE, window=160)

MAIN = Schedule(
    epochs=10, rate=5e-3, last_rate=0.25, batch_size=96, averaged_steps=1000, patience=10
)
_MAIN_MADE = Amounts(
    bio_mqm=4_000,
    spoiled=9_000,
    post_edits=(9_000, 5_000),
    sentences=(13_000, 13_000),
    strings=(9_000, 7_000),
    invariants=2_000,
    paragraphs=2_200,
)

FINISHING = replace(MAIN, epochs=6, rate=4e-3, last_rate=0.05, averaged_steps=600)
_FINISHING_MADE = Amounts(
    bio_mqm=500,
    spoiled=5_000,
    post_edits=(2_000, 1_000),
    sentences=(3_500, 3_000),
    strings=(2_500, 2_000),
    invariants=600,
    paragraphs=400,
    terms=5_000,
    phrases=2_500,
    refrains=250,
    word_weight=0.25,
)
# In the finishing loss, of a judgement's score and of all word labels that are not by rule alone.
_JUDGED_WEIGHT, _WORD_WEIGHT = 2.0, 3.0


def train(material: Material, lessons: list[Example], work: Path) -> Bundle:
    """`lessons` carry the teacher's labels. Each stage is kept in `work`, and not run again."""
    keras.utils.set_random_seed(MAIN.seed)
    settings, files = aligned.Settings(), {SIDE.vocabulary: material.vocabulary}
    model, tokenizer = aligned.aligned(settings, material.table), Tokenizer(MANIFEST, files)
    judged = material.mixture.judged

    def main(epoch: int) -> list[Example]:
        return [*judged, *material.made(_MAIN_MADE, f"main {epoch}")]

    taught = {example.pair: example for example in lessons}
    labelled = [
        replace(taught.get(e.pair, e), weight=e.weight * _JUDGED_WEIGHT, word_weight=_WORD_WEIGHT)
        for e in judged
    ]
    pairs = {example.pair for example in judged}
    labelled += [example for example in lessons if example.pair not in pairs]

    def finishing(epoch: int) -> list[Example]:
        return [*labelled, *material.made(_FINISHING_MADE, f"finishing {epoch}")]

    for epochs, schedule in ((main, MAIN), (finishing, FINISHING)):
        checkpoint = work / f"{epochs.__name__}.npz"
        fit(model, tokenizer, epochs, material.dev, schedule, checkpoint, MANIFEST.window)
    return make_bundle(model, MANIFEST, files | keras_files(model, settings), "Not yet measured.")

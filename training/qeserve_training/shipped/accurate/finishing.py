"""The last stage: the trained weights become an int8 bundle."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from qeserve.bundles.bundle import SHIPPED, Bundle, read_manifest
from qeserve.bundles.manifest import Manifest, Ranges, SpanThresholds
from qeserve_export.architectures import joined
from qeserve_export.architectures.cross_encoder import SPECIAL_PIECES, CrossEncoder
from qeserve_export.architectures.weights import cross_encoder_files
from qeserve_export.bundling import make_bundle
from qeserve_training.shipped.accurate import labse, prepared
from qeserve_training.shipped.accurate.shards import LENGTH

# The ranges, the power, the span thresholds and the score's scale and shift were chosen on the dev
# sets. Other trained weights need them chosen again.
MANIFEST = Manifest(
    name="accurate",
    source=labse.SIDE,
    translation=labse.SIDE,
    window=(LENGTH - SPECIAL_PIECES - joined.LENGTH_STEP) // 2,
    ranges=Ranges(good=0.7, doubtful=0.6),
    penalty_power=8,
    span_thresholds=SpanThresholds(minor=0.35, major=0.3),
    precision="int8",
    tolerance=0.1,
    length_step=joined.LENGTH_STEP,
    cost=50,
    # The matrices' values have fewer than 7 bits, so these files shrink by a fifth.
    compressed=["weights0.bin", "weights1.bin"],
)
SETTINGS = replace(labse.SETTINGS, score_scale=0.7, score_shift=0.7)
# The share of the last stage's change that is kept. With all of it, the dev set's AUC is lower.
_LAST_STAGE = 2 / 3


def bundle(work: Path) -> Bundle:
    """It lists the languages of `fast`, since its sample of NTREX is too small to decide on one."""
    encoder, weights = CrossEncoder(SETTINGS), prepared.load_arrays(work / prepared.TRAINED)
    for name, earlier in prepared.load_arrays(work / prepared.BEFORE_LAST_STAGE).items():
        if not np.array_equal(earlier, weights[name]):
            weights[name] = earlier + _LAST_STAGE * (weights[name] - earlier)
    for name, variable in encoder.named_weights().items():
        variable.assign(weights[name])
    vocabulary = labse.SIDE.vocabulary
    files = {vocabulary: (work / vocabulary).read_bytes()} | cross_encoder_files(SETTINGS)
    manifest = MANIFEST.model_copy(update={"languages": read_manifest(SHIPPED / "fast").languages})
    return make_bundle(joined.served(encoder), manifest, files, "Not yet measured.")

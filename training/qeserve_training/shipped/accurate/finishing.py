"""The last stage: the trained weights become an int8 bundle."""

from dataclasses import replace
from pathlib import Path

from qeserve.bundles.bundle import SHIPPED, Bundle, read_manifest
from qeserve.bundles.manifest import Manifest, SpanThresholds
from qeserve_export.architectures import joined
from qeserve_export.architectures.cross_encoder import SPECIAL_PIECES, CrossEncoder
from qeserve_export.architectures.weights import cross_encoder_files
from qeserve_export.bundling import make_bundle
from qeserve_training.shipped.accurate import labse, prepared
from qeserve_training.shipped.accurate.shards import LENGTH

# The power, the thresholds and the score's scale and shift are to be chosen on the dev sets, for
# each set of trained weights.
MANIFEST = Manifest(
    name="accurate",
    source=labse.SIDE,
    translation=labse.SIDE,
    window=(LENGTH - SPECIAL_PIECES - joined.LENGTH_STEP) // 2,
    penalty_power=3,
    span_thresholds=SpanThresholds(minor=0.4, major=0.4),
    precision="int8",
    tolerance=0.05,
    length_step=joined.LENGTH_STEP,
    cost=50,
)
SETTINGS = replace(labse.SETTINGS, score_scale=1.0, score_shift=0.0)


def bundle(work: Path) -> Bundle:
    """It lists the languages of `fast`, since its sample of NTREX is too small to decide on one."""
    encoder, weights = CrossEncoder(SETTINGS), prepared.load_arrays(work / prepared.TRAINED)
    for name, variable in encoder.named_weights().items():
        variable.assign(weights[name])
    vocabulary = labse.SIDE.vocabulary
    files = {vocabulary: (work / vocabulary).read_bytes()} | cross_encoder_files(SETTINGS)
    manifest = MANIFEST.model_copy(update={"languages": read_manifest(SHIPPED / "fast").languages})
    return make_bundle(joined.served(encoder), manifest, files, "Not yet measured.")

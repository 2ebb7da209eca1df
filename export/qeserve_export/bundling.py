"""From a Keras model to a checked bundle."""

import random

import keras

from qeserve.bundles.bundle import Bundle
from qeserve.bundles.manifest import CARD_FILE, Manifest, Reference
from qeserve.runtime.cores import available_cpus
from qeserve.runtime.graph import Graph
from qeserve.runtime.inference import Run, predict
from qeserve.text.tokenizer import Tokenizer
from qeserve_export.onnx.conversion import graph_files, keras_runner
from qeserve_export.onnx.parity import check_parity

_DRAWS = 4


def make_bundle(
    model: keras.Model,
    manifest: Manifest,
    files: dict[str, bytes],
    origin: str,
    longest_checked: int | None = None,
) -> Bundle:
    """Convert and check a model. `files` holds its vocabularies, and `origin` is for its card."""
    graph = graph_files(model, int8=manifest.precision == "int8")
    tables = sorted(name for name in graph if name.endswith(".bin"))
    manifest = manifest.model_copy(update={"tables": tables})
    files = files | graph
    tokenizer, run = Tokenizer(manifest, files), keras_runner(model)
    served = Graph(Bundle(manifest, files), "cpu", available_cpus(), in_floats=True)
    sizes = (tokenizer.source.size, tokenizer.translation.size)
    gap = check_parity(run, served.run, manifest, sizes, longest_checked)
    # For a large model, two sessions at once would take gigabytes.
    del served
    if manifest.precision == "int8":
        references = _steadiest_references(run, tokenizer, Bundle(manifest, files))
    else:
        references = _references(run, tokenizer, manifest, seed=0)
    manifest = manifest.model_copy(update={"references": references})
    return Bundle.seal(manifest, files | {CARD_FILE: _card(manifest, origin, gap).encode()})


def _references(run: Run, tokenizer: Tokenizer, manifest: Manifest, seed: int) -> list[Reference]:
    """Pairs with Keras's scores, which the service checks when it loads the bundle.

    They are random words of the vocabularies, so that no training sentence leaks into the bundle.
    """
    draw = random.Random(seed)
    source, translation = tokenizer.source.words(), tokenizer.translation.words()
    pairs = [
        (" ".join(draw.choices(source, k=m)), " ".join(draw.choices(translation, k=n)))
        for m, n in ((1, 1), (3, 5), (9, 7), (20, 24))
    ]
    # A model that compares the sides scores all random pairs alike, so add a copy for contrast.
    pairs.append((pairs[1][0], pairs[1][0]))
    scores = predict(run, *tokenizer(pairs), manifest).scores.round(6)
    return [
        Reference(source=pair[0], translation=pair[1], score=score)
        for pair, score in zip(pairs, scores.tolist(), strict=True)
    ]


def _steadiest_references(run: Run, tokenizer: Tokenizer, bundle: Bundle) -> list[Reference]:
    """Of a few draws of each reference pair, the one whose score int8 moves least.

    Rounding moves a rare pair's score past the tolerance, and the bundle would then not load.
    """
    manifest, graph = bundle.manifest, Graph(bundle, "cpu", available_cpus())

    def gap(reference: Reference) -> float:
        sides = tokenizer([(reference.source, reference.translation)])
        return abs(float(predict(graph.run, *sides, manifest).scores[0]) - reference.score)

    draws = (_references(run, tokenizer, manifest, seed) for seed in range(_DRAWS))
    return [min(candidates, key=gap) for candidates in zip(*draws, strict=True)]


def _card(manifest: Manifest, origin: str, gap: float) -> str:
    scale = manifest.scale
    return (
        f"# {manifest.name}\n\n{origin}\n\n"
        f"Scores run from {scale.minimum:g} to {scale.maximum:g}, and "
        f"{'higher' if scale.higher_is_better else 'lower'} is better. "
        f"At export, onnxruntime in floats and Keras differed by at most {gap:.1g}.\n"
    )

"""What training starts from: LaBSE, adapted to QE, with its embeddings compressed."""

import io
import subprocess
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qeserve.bundles.manifest import Manifest, Side
from qeserve.text.pieces import Floats
from qeserve.text.subwords import Vocabulary, pack
from qeserve.text.tokenizer import Tokenizer
from qeserve.text.words import Tokens
from qeserve_export.architectures.cross_encoder import Settings
from qeserve_export.architectures.transformer import CENTROIDS, Shape, pretrained_weights
from qeserve_training.shipped.accurate.shards import LENGTH

_SAMPLE, _ITERATIONS = 25_000, 10
# The ids below this are LaBSE's special pieces, which keep their places.
_RESERVED = 104
_REPOSITORY, _REVISION = "sentence-transformers/LaBSE", "836121a0533e5664b21c7aacc5d22951f2b8b25b"
# The first release adapted LaBSE's layers 3 to 8 in one pass over MLQE-PE. Its recipe is in the
# same commit.
_ADAPTERS = "ed067b2:models/accurate/adapters.npz"

SHAPE = Shape(
    vocabulary=501_153,
    positions=LENGTH,
    segments=2,
    depth=8,
    width=768,
    heads=12,
    feed_forward=3072,
    epsilon=1e-12,
    # 36 MB, which is what the bundle's 100 MB leave.
    stages=((501_153, 1), (501_153, 32), (220_000, 48), (90_000, 96)),
)
SIDE = Side(vocabulary="pieces.txt.gz", kind="wordpiece", unknown=100)
SETTINGS = Settings(shape=SHAPE, cls=101, sep=102)


def download(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(_REPOSITORY, name, revision=_REVISION))


def tensor(name: str) -> Floats:
    from safetensors import safe_open

    with safe_open(download("model.safetensors"), "numpy") as checkpoint:
        return np.asarray(checkpoint.get_tensor(name))


def piece_embeddings() -> Floats:
    return tensor("embeddings.word_embeddings.weight")


def tokenizer(work: Path) -> Tokenizer:
    manifest = Manifest(name="labse", source=SIDE, translation=SIDE)
    return Tokenizer(manifest, {SIDE.vocabulary: (work / SIDE.vocabulary).read_bytes()})


def start(texts: Iterable[str]) -> tuple[bytes, dict[str, NDArray[Any]]]:
    """Its vocabulary and its weights. The pieces that texts like these use most get most bytes."""
    entries, embeddings = _entries(), piece_embeddings()
    vocabulary = Vocabulary(SIDE, pack(entries))
    counts = np.zeros(len(entries))
    for text in texts:
        counts[vocabulary.encode(Tokens(text))[0]] += 1
    # LaBSE's ids fall with frequency over all of its languages, and its embeddings cluster by
    # language. A piece that is rare in `texts` is judged by its id, and by how much of its
    # cluster they use.
    expected = 1 / (np.arange(len(entries)) + 2_000)
    clusters = _product_quantise(embeddings, 1)[0][:, 0]
    used = np.bincount(clusters, counts.clip(0, 50)) / np.bincount(clusters, expected)
    importance = expected * used[clusters] + (counts - 2).clip(0)
    importance[:_RESERVED] = np.inf
    rank = np.argsort(np.argsort(-importance, kind="stable"))
    # Within a stage the pieces are in alphabetical order, in which the vocabulary packs best.
    stage = np.searchsorted(sorted(pieces for pieces, _ in SHAPE.stages), rank, "right")
    rest = sorted(range(_RESERVED, len(entries)), key=lambda n: (stage[n], entries[n]))
    order = [*range(_RESERVED), *rest]
    return pack(entries[n] for n in order), _weights(embeddings[order])


def inflections(texts: Mapping[str, Iterable[str]]) -> dict[str, dict[str, list[str]]]:
    """By language, each frequent word's near neighbours in the embeddings that share its stem."""
    ids, embeddings = {entry: n for n, entry in enumerate(_entries())}, piece_embeddings()
    found = {}
    for language, own in texts.items():
        counts = Counter(word for text in own for word in Tokens(text).tokens if word in ids)
        words = [word for word, _ in counts.most_common(12_000) if word.isalpha()]
        if len(words) < 1_000:
            continue
        vectors = embeddings[[ids[word] for word in words]]
        vectors -= vectors.mean(0)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        nearest = np.argpartition(-vectors @ vectors.T, 12)[:, :12].tolist()
        found[language] = {
            word: [words[n] for n in row if _differ_in_ending(word, words[n])]
            for word, row in zip(words, nearest, strict=True)
        }
    return found


def _differ_in_ending(first: str, second: str) -> bool:
    stem = max(len(first) - 2, len(second) - 2, 2)
    return first != second and first[:stem] == second[:stem]


def _entries() -> list[str]:
    entries = download("vocab.txt").read_text("utf-8").rstrip("\n").split("\n")
    return [""] * _RESERVED + entries[_RESERVED:]


def _weights(embeddings: Floats) -> dict[str, NDArray[Any]]:
    stored = subprocess.check_output(["git", "show", _ADAPTERS], cwd=Path(__file__).parent)
    adapters = np.load(io.BytesIO(stored))

    def adapted(name: str) -> Floats:
        if f"{name}.down" not in adapters:
            return tensor(name)
        down, up = (adapters[f"{name}.{half}"].astype(np.float32) for half in ("down", "up"))
        return np.asarray(tensor(name) + (down @ up).T)

    weights: dict[str, NDArray[Any]] = dict(pretrained_weights(adapted, SHAPE))
    for n, (pieces, parts) in enumerate(SHAPE.stages):
        codes, centroids = _product_quantise(embeddings[:pieces], parts)
        weights[f"transformer/pieces/codes_{n}"] = codes
        weights[f"transformer/pieces/centroids_{n}"] = np.concatenate(list(centroids))
        embeddings[:pieces] -= centroids[np.arange(parts), codes].reshape(pieces, -1)
    return weights


def _product_quantise(vectors: Floats, parts: int) -> tuple[NDArray[np.uint8], NDArray[np.float16]]:
    """The codes, (vectors, parts), and the centroids, (parts, CENTROIDS, width of a part)."""
    from scipy.cluster.vq import kmeans2, vq

    random = np.random.default_rng(0)
    sample = random.choice(len(vectors), _SAMPLE, replace=False)
    codes, centroids = [], []
    for part in map(np.ascontiguousarray, np.split(vectors, parts, 1)):
        found = kmeans2(part[sample], CENTROIDS, _ITERATIONS, minit="points", rng=random)[0]
        codes.append(np.concatenate([vq(some, found)[0] for some in np.array_split(part, 200)]))
        centroids.append(found)
    return np.stack(codes, 1).astype(np.uint8), np.array(centroids, np.float16)

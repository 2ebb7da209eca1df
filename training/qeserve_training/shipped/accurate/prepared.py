"""The files of the work folder, which are all that training reads."""

import pickle
from pathlib import Path

import numpy as np

from qeserve_training.shipped.accurate.dev import Dev
from qeserve_training.shipped.accurate.mixture import Mixture
from qeserve_training.shipped.accurate.shards import Arrays

# The corpora, and the weights before and after training.
FILE, START, TRAINED = "data.pickle", "start.npz", "trained.npz"
BEFORE_LAST_STAGE = "before-last-stage.npz"


def save(work: Path, mixture: Mixture, dev: Dev) -> None:
    (work / "data.partial").write_bytes(pickle.dumps((mixture, dev)))
    (work / "data.partial").replace(work / FILE)


def load(work: Path) -> tuple[Mixture, Dev]:
    mixture, dev = pickle.loads((work / FILE).read_bytes())
    return mixture, dev


def save_arrays(path: Path, arrays: Arrays) -> None:
    np.savez(partial := path.with_suffix(".partial.npz"), allow_pickle=False, **arrays)
    partial.replace(path)


def load_arrays(path: Path) -> Arrays:
    with np.load(path) as arrays:
        return dict(arrays)

"""An imported checkpoint beside `unbabel-comet`: scores, speed and memory, on one core.

COMET_PYTHON is the Python of an environment that has `unbabel-comet` and `setuptools<81`.
Without --checkpoint, COMET first trains one briefly on --encoder.
"""

import csv
import random
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import typer

from driving import HERE, QESERVE, run_peer
from qeserve_training.data import mlqe
from qeserve_training.evaluation.reports import markdown
from workload import CACHE, sentences

# Training takes pairs of at most this many characters, so that it lasts minutes on a CPU.
SHORT = 150


def trained(mlqe_pe: Path, comet_python: Path, encoder: str, pairs: int) -> Path:
    folder = CACHE / f"comet-{Path(encoder).name}"
    if not (folder / "hparams.yaml").exists():
        folder.mkdir(parents=True, exist_ok=True)
        short = [x for x in mlqe.read(mlqe_pe, "train") if len("".join(x.pair)) <= SHORT]
        rows = [(*x.pair, x.score) for x in random.Random(0).sample(short, pairs)]
        with (labels := folder / "labels.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("src", "mt", "score"), *rows])
        command = [comet_python, HERE / "peers/with_comet.py", "train", encoder, labels, folder]
        subprocess.run(command, check=True)
    return folder / "checkpoints" / "model.ckpt"


def main(
    mlqe_pe: Path,
    comet_python: Path,
    checkpoint: Path | None = None,
    encoder: str = "FacebookAI/xlm-roberta-large",
    training_pairs: int = 320,
    pairs: int = 128,
) -> None:
    checkpoint = checkpoint or trained(mlqe_pe, comet_python, encoder, training_pairs)
    CACHE.mkdir(parents=True, exist_ok=True)
    warm_up = [("Good morning!", "Guten Morgen!")]
    measure = partial(run_peer, pairs=sentences(mlqe_pe)[:pairs], warm_up=warm_up)
    runs = {"COMET": measure(comet_python, "with_comet", "score", checkpoint)}
    for precision in ("fp32", "int8"):
        bundle = CACHE / f"imported-{precision}"
        export = [QESERVE, "export", checkpoint, "--out", bundle]
        subprocess.run([*export, "--precision", precision, "--overwrite"], check=True)
        runs[precision] = measure(sys.executable, "with_qeserve", bundle)

    comet = np.array(runs["COMET"]["scores"])
    rows = [
        [
            name,
            f"{np.abs(comet - run['scores']).max():.1e}",
            f"{np.corrcoef(comet, run['scores'])[0, 1]:.4f}",
            f"{run['speed']:.2f}",
            *(f"{run[stage]:,.0f}" for stage in ("loading", "scoring")),
        ]
        for name, run in runs.items()
    ]
    header = ["", "largest gap", "Pearson", "pairs/s", "peak MB, loading", "peak MB, scoring"]
    print(markdown(header, rows))
    print(f"COMET's scores have a standard deviation of {comet.std():.3f}.")


if __name__ == "__main__":
    typer.run(main)

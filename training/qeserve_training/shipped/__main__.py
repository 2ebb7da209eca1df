"""Rebuilds the shipped bundles: `python -m qeserve_training.shipped --help`."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from qeserve.bundles.bundle import Bundle, check_destination
from qeserve_training.shipped.corpora import Corpora

# `accurate` trains on JAX and is exported from TensorFlow, and a process has one Keras backend.
# The other variables make glibc keep freed memory, without which a step takes half as long again.
JAX_ENVIRONMENT = {
    "QESERVE_KERAS_BACKEND": "jax",
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(8 * 10**9),
}

app = typer.Typer(add_completion=False)


@app.command()
def build(
    model: Literal["accurate", "fast"],
    corpora: Annotated[Path, typer.Option(help="Holds a checkout of each corpus.")],
    out: Annotated[Path, typer.Option(help="The bundle's folder.")],
    work: Annotated[Path, typer.Option(help="Keeps each stage, so that a run can resume.")] = Path(
        "bundles/work"
    ),
    written: Annotated[Path, typer.Option(help="The model-written examples.")] = Path("data"),
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the bundle.")] = False,
) -> None:
    """Run every stage that --work does not hold yet, measure the model, and write its card."""
    from qeserve_training.shipped import cards

    check_destination(out, overwrite=overwrite)
    checkouts, unmeasured = Corpora.under(corpora, written), work / model
    if not unmeasured.exists():
        if model == "fast":
            _fast(checkouts, work).save(unmeasured)
        else:
            _accurate(checkouts, work).save(unmeasured)
    with_card = cards.fast if model == "fast" else cards.accurate
    with_card(checkouts, work).save(out, overwrite=overwrite)


def _accurate(corpora: Corpora, work: Path) -> Bundle:
    from qeserve_training.shipped.accurate import finishing, prepared, preparing

    preparing.prepare(corpora, work)
    if not (work / prepared.TRAINED).exists():
        command = [sys.executable, "-m", "qeserve_training.shipped.accurate.training", str(work)]
        subprocess.run(command, env=os.environ | JAX_ENVIRONMENT, check=True)
    return finishing.bundle(work)


def _fast(corpora: Corpora, work: Path) -> Bundle:
    from qeserve_training.shipped.fast import recipe
    from qeserve_training.shipped.fast.teacher_labels import label_with_teacher
    from qeserve_training.shipped.fast.training_data import TrainingData

    work.mkdir(parents=True, exist_ok=True)
    data = TrainingData.gather(corpora, work)
    return recipe.train(data, *label_with_teacher(data, work), work)


if __name__ == "__main__":
    app()

"""`qeserve train`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from qeserve.bundles.bundle import Bundle, check_destination
from qeserve.cli_flags import with_fields
from qeserve.errors import InputError
from qeserve.terminal import say
from qeserve_training.commands.data import Data

# The shares of a user's data that choose the best epoch and that the report is measured on. They
# are separate, because figures on the data that chose the epoch are too optimistic.
_DEV, _HELD_OUT = 0.1, 0.15
# The model whose piece vectors a new `aligned` model is built on.
_PIECE_VECTORS = "fast"


@with_fields(Data)
def train(
    data: Data,
    out: Annotated[Path, typer.Option(help="The folder of the new bundle, which names it.")],
    architecture: Annotated[
        Literal["encsent", "birnn", "aligned"] | None, typer.Option(help="Train a new model.")
    ] = None,
    parent: Annotated[
        str | None, typer.Option("--from", help="Fine-tune this model, such as accurate.")
    ] = None,
    cell: Annotated[Literal["lstm", "gru"], typer.Option(help="Of encsent and birnn.")] = "lstm",
    epochs: Annotated[
        int | None,
        typer.Option(min=1, help="The most passes over the data: 8, or for a transformer 3."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a bundle at --out.")
    ] = False,
) -> None:
    """Train or fine-tune a model. An interrupted run goes on when the command is run again."""
    if (architecture is None) == (parent is None):
        raise InputError("give --from accurate to fine-tune, or --architecture for a new model")
    if cell != "lstm" and architecture not in ("encsent", "birnn"):
        raise InputError("--cell applies to encsent and birnn only")
    check_destination(out, overwrite=overwrite)

    import keras

    from qeserve.scorer import Scorer
    from qeserve_training.data import mlqe
    from qeserve_training.evaluation import comparison, direction
    from qeserve_training.train import runs
    from qeserve_training.train.fitting import Schedule

    held_out = None
    if mlqe.is_checkout(data.data):
        training, dev = data.load("train"), data.load("dev")
    else:
        rest, held_out = data.load("train").split(_HELD_OUT, seed)
        training, dev = rest.split(_DEV, seed)

    keras.utils.set_random_seed(seed)
    name, base = out.resolve().name, None
    if architecture in ("encsent", "birnn"):
        start = runs.recurrent_start(architecture, cell, name, training)
    else:
        base = Bundle.load(parent or _PIECE_VECTORS)
        start = runs.start_from(base, name, training, trained=parent is not None)
    before = Scorer(base) if base and parent else None
    if before:
        direction.check_for_fine_tuning(training, before)
    origin = f"A model of the `{architecture}` architecture."
    if base and parent:
        origin = f"Fine-tuned from `{base.manifest.name}`, whose card credits its data and weights."
    schedule = Schedule(epochs or 8, seed, rate=1e-3 if parent else 2e-3)
    if start.manifest.length_step:  # a transformer, which learns in few, slow steps
        # An epoch moves it too little to show that learning is over, so it runs all of them.
        count = epochs or 3
        schedule = Schedule(count, seed, 5e-4, batch_size=16, averaged_steps=50, patience=count)
    checkpoint = out.resolve().with_name(f"{name}.checkpoint.npz")
    bundle = runs.run(start, training, dev, schedule, checkpoint, origin)
    bundle.save(out, overwrite=overwrite)
    checkpoint.unlink()
    say(f"wrote {out}")
    print(comparison.report(before, Scorer(bundle), held_out or dev, chosen_on=held_out is None))

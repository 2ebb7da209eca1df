"""`qeserve calibrate`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qeserve.bundles.bundle import DEFAULT_MODEL
from qeserve.cli_flags import with_fields
from qeserve.errors import InputError
from qeserve.files import arguments
from qeserve_training.commands.data import Data, SplitOption

if TYPE_CHECKING:
    from qeserve.scorer import Scorer
    from qeserve_training.data.datasets import Dataset
    from qeserve_training.evaluation.calibration import Segments

# The share of a scale, from its worst end, below which a label is bad by default. In MLQE-PE's
# guidelines, 70 of 100 starts the band of translations that closely keep the meaning.
_GOOD_FROM = 0.7
# The worst MQM penalty that is good by default. It allows two minor errors, and no major one that
# half of the raters found.
_GOOD_PENALTY = 2.0


@with_fields(Data)
def calibrate(
    data: Data,
    model: arguments.Model = DEFAULT_MODEL,
    risk: Annotated[
        float, typer.Option(help="The largest share of bad segments among those skipped.")
    ] = 0.05,
    good: Annotated[
        float | None,
        typer.Option(help="The worst label that is still good: 70% up the scale, or 2 for MQM."),
    ] = None,
    confidence: Annotated[float, typer.Option(help="How sure the bound has to be.")] = 0.95,
    split: SplitOption = "dev",
    plot: Annotated[
        Path | None, typer.Option(help="Plot saving against risk to this file.")
    ] = None,
) -> None:
    """Find the threshold that skips the most review at a bounded share of bad segments."""
    from qeserve.scorer import Scorer
    from qeserve_training.evaluation import calibration, direction

    if not (0 < risk < 1 and 0 < confidence < 1):
        raise InputError("--risk and --confidence lie between 0 and 1, such as 0.05 and 0.95")
    scorer = Scorer(model)
    dataset = data.load(split, scorer.manifest.scale)
    good = good_label(dataset, good)
    segments = score_segments(scorer, dataset, good)
    direction.check_for_measuring(dataset, segments.scores, scorer.manifest.scale)
    found = calibration.candidates(segments, scorer.manifest.scale, confidence)
    chosen, total = calibration.choose(found, risk), len(segments.scores)

    side = "below" if dataset.scale.higher_is_better else "above"
    print(f"{total:,} segments, {segments.bad.mean():.1%} bad (label {side} {good:g}).")
    if chosen:
        words = int(segments.words.sum())
        print(
            f"Threshold: {chosen.threshold}\n"
            f"It skips review of {chosen.segments:,} segments ({chosen.segments / total:.1%}) "
            f"and {chosen.words:,} source words ({chosen.words / max(words, 1):.1%}).\n"
            f"Of those, {chosen.risk:.1%} were bad here, and on similar text at most "
            f"{chosen.bound:.1%} will be, with {confidence:.0%} confidence."
        )
    else:
        print(f"No threshold is safe at a risk of {risk:.1%} with {confidence:.0%} confidence.")
        if best := min(found, key=lambda candidate: candidate.bound, default=None):
            print(
                f"The lowest risk that this data can bound is {best.bound:.1%}, skipping "
                f"{best.segments:,} segments. Label more segments, fine-tune, or raise --risk."
            )
    if plot:
        from qeserve_training.evaluation.plots import plot_saving

        plot_saving(found, chosen, total, risk, plot)


def good_label(dataset: "Dataset", given: float | None) -> float:
    scale = dataset.scale
    if given is not None and not scale.minimum <= given <= scale.maximum:
        raise InputError(
            f"--good must lie on the labels' scale, {scale.minimum:g} to {scale.maximum:g}"
        )
    if given is not None:
        return given
    if dataset.is_mqm:
        return math.copysign(_GOOD_PENALTY, scale.worst)
    return round(scale.worst + _GOOD_FROM * (scale.best - scale.worst), 6)


def score_segments(scorer: "Scorer", dataset: "Dataset", good: float) -> "Segments":
    import numpy as np

    from qeserve.text.words import count_words
    from qeserve_training.evaluation.calibration import Segments
    from qeserve_training.evaluation.figures import score_examples

    results = score_examples(scorer, dataset.examples, explain=False)
    return Segments(
        scores=np.array([result.score for result in results]),
        flagged=np.array([bool(result.flags) for result in results]),
        bad=np.array([not dataset.scale.reaches(e.score, good) for e in dataset.examples]),
        words=np.array([count_words(example.source) for example in dataset.examples]),
    )

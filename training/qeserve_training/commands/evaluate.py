"""`qeserve evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from qeserve.bundles.bundle import DEFAULT_MODEL
from qeserve.cli_flags import with_fields
from qeserve.files import arguments
from qeserve_training.commands.data import Data, SplitOption


@with_fields(Data)
def evaluate(
    data: Data,
    model: arguments.Model = DEFAULT_MODEL,
    split: SplitOption = "test",
    plot: Annotated[
        Path | None, typer.Option(help="Plot labels against scores to this file.")
    ] = None,
) -> None:
    """Measure a model against labels, for each language pair, with 95% bootstrap intervals."""
    from qeserve.scorer import Scorer
    from qeserve_training.evaluation import direction, figures, reports

    scorer = Scorer(model)
    scale = scorer.manifest.scale
    dataset = data.load(split, scale)
    examples = dataset.on(scale)
    results = figures.score_examples(scorer, examples, explain=figures.has_word_labels(examples))
    direction.check_for_measuring(dataset, [result.score for result in results], scale)
    groups = figures.measure(examples, results, scale)
    print(reports.figures_table(groups))
    if plot:
        from qeserve_training.evaluation.plots import plot_agreement

        plot_agreement(groups, plot)

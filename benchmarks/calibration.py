"""Whether thresholds chosen on MLQE-PE dev keep their promise on test20."""

from pathlib import Path

import typer

from qeserve import Scorer
from qeserve.bundles.bundle import DEFAULT_MODEL
from qeserve.bundles.manifest import Scale
from qeserve_training.commands.calibrate import good_label, score_segments
from qeserve_training.data import mlqe
from qeserve_training.data.datasets import Dataset
from qeserve_training.data.examples import by_group
from qeserve_training.evaluation import calibration
from qeserve_training.evaluation.reports import markdown


def main(mlqe_pe: Path, model: str = DEFAULT_MODEL) -> None:
    scorer, rows = Scorer(model), []
    scale = scorer.manifest.scale
    dev, test = (mlqe.read(mlqe_pe, split) for split in ("dev", "test"))
    good = good_label(Dataset(dev, Scale()), None)
    groups = [{**by_group(examples), "all": examples} for examples in (dev, test)]
    for name in groups[0]:
        chosen_on, tested_on = (
            score_segments(scorer, Dataset(g[name], Scale()), good) for g in groups
        )
        row = [name]
        for risk in (0.05, 0.1, 0.2):
            chosen = calibration.choose(calibration.candidates(chosen_on, scale, 0.95), risk)
            if chosen is None:
                row.append("none is safe")
                continue
            skipped = tested_on.skipped(chosen.threshold, scale)
            bad = tested_on.bad[skipped].mean()
            row.append(f"{chosen.threshold:.3f}: {skipped.mean():.0%} skipped, {bad:.1%} bad")
        rows.append(row)
    print(markdown(["group", "5% risk", "10% risk", "20% risk"], rows))


if __name__ == "__main__":
    typer.run(main)

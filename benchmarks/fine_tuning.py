"""The time and memory that `qeserve train --from` takes for each model."""

import csv
import random
import tempfile
from pathlib import Path

from driving import run_command
from qeserve_training.data import mlqe
from report import Report, duration, megabytes
from workload import MODELS, Setup


def run(setup: Setup, report: Report) -> None:
    count, rows = setup.size(2000, 50), []
    examples = random.Random(0).sample(mlqe.read(setup.corpora.mlqe_pe, "dev"), count)
    options = ["--epochs", 1] if setup.quick else []
    with tempfile.TemporaryDirectory() as folder:
        with (labels := Path(folder, "labels.csv")).open("w", newline="") as file:
            table = [(*example.pair, example.score) for example in examples]
            csv.writer(file).writerows([("source", "translation", "score"), *table])
        for model in MODELS:
            arguments = [labels, "--from", model, "--out", Path(folder, f"own-{model}"), *options]
            seconds, peak = run_command("train", *arguments, cores=2)
            rows.append([f"`{model}`", f"{count:,}", duration(seconds), megabytes(peak)])
    report.table("fine-tuning", ["model", "pairs", "time", "peak memory"], rows)

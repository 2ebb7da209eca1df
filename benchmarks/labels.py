"""Prints Bio-MQM labels that no shipped model was trained on, as a team's own labels would look."""

import csv
import random
import sys
from pathlib import Path
from typing import Annotated

import typer

from qeserve_training.data import bio_mqm


def main(
    checkout: Path,
    directions: Annotated[list[str], typer.Argument(help="Such as en-it it-en.")],
    rows: int = 5000,
) -> None:
    examples = [e for e in bio_mqm.read(checkout, "test") if e.group in directions]
    random.Random(0).shuffle(examples)
    writer = csv.writer(sys.stdout)
    writer.writerow(["source", "translation", "score"])
    writer.writerows([*example.pair, round(example.score, 3)] for example in examples[:rows])


if __name__ == "__main__":
    typer.run(main)

"""One large file or request: on one core and two, against release 0.1.0, and as a corpus grows."""

import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from driving import body, run_command, serving
from report import Report, duration, megabytes
from workload import Setup, distinct, median_seconds


def scoring(pairs: Iterable[tuple[str, str]], model: str, folder: Path) -> Callable:
    """A function that runs `qeserve score` on a TSV of these pairs."""
    path = folder / f"{model}.tsv"
    with path.open("w") as file:
        file.writelines("\t".join(pair) + "\n" for pair in pairs)
    return partial(run_command, "score", path, "--model", model, "-o", folder / "out.tsv")


def on_one_core_and_two(setup: Setup, report: Report, folder: Path) -> None:
    corpus = setup.sentences("train")[: setup.size(50_000, 50)]
    some = setup.sentences()[: setup.size(1000, 10)]

    # A first run of the release writes its bytecode.
    scoring(corpus[:50], "fast", folder)(cores=1, program=setup.release)
    score = scoring(corpus, "fast", folder)
    jobs = {cores: partial(score, cores=cores) for cores in (1, 2)}
    jobs["release"] = partial(score, cores=1, program=setup.release)
    fast = median_seconds(jobs, setup.rounds)

    score = scoring(some, "accurate", folder)
    file = median_seconds({cores: partial(score, cores=cores) for cores in (1, 2)}, setup.rounds)

    with serving(None, "accurate", cores=1) as one, serving(None, "accurate", cores=2) as two:
        jobs = {1: partial(one.ask, body(some)), 2: partial(two.ask, body(some))}
        request = median_seconds(jobs, setup.rounds)

    rows = [
        [f"`accurate`, a TSV of {len(some):,} pairs", duration(file[1]), duration(file[2])],
        [f"`accurate`, a request of {len(some):,}", duration(request[1]), duration(request[2])],
        [f"`fast`, a TSV of {len(corpus):,} pairs", duration(fast[1]), duration(fast[2])],
        ["the same with release 0.1.0", duration(fast["release"]), ""],
    ]
    report.table("cores", ["job", "one core", "two cores"], rows)
    gains = {"file": file[1] / file[2], "request": request[1] / request[2]}
    report.keep(large_jobs=gains | {"against_release": fast["release"] / fast[1]})


def as_a_corpus_grows(setup: Setup, report: Report, folder: Path) -> None:
    rows = []
    for count in (setup.size(100_000, 50), setup.size(400_000, 200)):
        seconds, peak = scoring(distinct(setup.sentences("train"), count), "fast", folder)(cores=2)
        rows.append([f"{count:,}", duration(seconds), f"{count / seconds:,.0f}", megabytes(peak)])
    report.table("corpus", ["pairs", "time", "pairs/s", "peak memory"], rows)


def run(setup: Setup, report: Report) -> None:
    with tempfile.TemporaryDirectory() as folder:
        on_one_core_and_two(setup, report, Path(folder))
        as_a_corpus_grows(setup, report, Path(folder))

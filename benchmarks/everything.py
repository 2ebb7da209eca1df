"""Runs the benchmarks one after another, and writes their tables into docs/benchmarks.md."""

import compileall
import multiprocessing
import shutil
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Annotated

import psutil
import typer

from qeserve_training.shipped.corpora import Corpora
from report import Report, duration
from workload import CACHE, CORES, ROOT, Setup

# Each is a module here, with a function `run(setup, report)`.
PARTS = ("speed", "start_up", "serving", "large_jobs", "features", "formats", "overload")
SLOW_PARTS = ("fine_tuning",)
PAGE = ROOT / "docs" / "benchmarks.md"
MAX_BUSY_PERCENT = 15


def run_part(name: str, setup: Setup, report: Report) -> None:
    import_module(name).run(setup, report)


def succeeds(name: str, setup: Setup, report: Report) -> bool:
    """Each part has a process of its own, so it inherits no memory, pinning or failure."""
    print(f"## {name}", flush=True)
    started = time.perf_counter()
    spawn = multiprocessing.get_context("spawn")
    process = spawn.Process(target=run_part, args=(name, setup, report))
    process.start()
    process.join()
    print(f"{name} took {duration(time.perf_counter() - started)}\n", flush=True)
    return process.exitcode == 0


def main(
    corpora: Annotated[Path, typer.Argument(exists=True, help="It holds mlqe-pe and NTREX.")],
    torch_python: Annotated[
        Path, typer.Option(exists=True, help="A Python with torch and transformers.")
    ],
    release: Annotated[
        Path, typer.Option(exists=True, help="The qeserve command of release 0.1.0.")
    ],
    imported: Annotated[
        Path, typer.Option(exists=True, help="The int8 bundle that imported_comet.py makes.")
    ] = CACHE / "imported-int8",
    only: Annotated[
        list[str] | None,
        typer.Option(help=f"A part to run; repeat it. One of {', '.join(PARTS + SLOW_PARTS)}."),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Try the scripts at tiny sizes, on a copy of the page.")
    ] = False,
) -> None:
    if unknown := set(only or ()) - {*PARTS, *SLOW_PARTS}:
        raise typer.BadParameter(f"there is no part {min(unknown)}")
    if len(CORES) < 2 or not all(map(shutil.which, ("wrk", "taskset", "/usr/bin/time"))):
        sys.exit("The benchmarks need two cores, wrk, taskset and GNU time.")
    if not quick and (busy := psutil.cpu_percent(2)) > MAX_BUSY_PERCENT:
        sys.exit(f"The machine is {busy:.0f}% busy, so the timings would be wrong.")

    folder = CACHE / "quick" if quick else CACHE
    folder.mkdir(parents=True, exist_ok=True)
    page = Path(shutil.copy(PAGE, folder)) if quick else PAGE
    report = Report(page, folder / "figures.json")
    if not only:
        report.figures_file.unlink(missing_ok=True)
    # An installed package has its bytecode, and start-up is much slower without it.
    compileall.compile_dir(ROOT / "service", quiet=1)

    setup = Setup(Corpora.under(corpora, ROOT / "data"), torch_python, release, imported, quick)
    failed = [name for name in (*(only or PARTS), "summary") if not succeeds(name, setup, report)]
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}. Run a part again with --only.")


if __name__ == "__main__":
    typer.run(main)

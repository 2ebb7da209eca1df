"""The tables that combine the figures of several parts. Nothing is measured here."""

import platform
import re
from importlib.metadata import version
from pathlib import Path

from qeserve.bundles.bundle import find
from report import Report, duration, megabytes
from workload import CORES, MODELS, Setup


def machine(figures: dict) -> list[str]:
    processor = Path("/proc/cpuinfo").read_text()
    name, flags = (re.search(rf"{key}\s*: (.*)", processor)[1] for key in ("model name", "flags"))
    vectors = [flag for flag in ("avx2", "avx512f", "avx512_vnni") if flag in flags.split()]
    return [
        f"{name}, {len(CORES)} cores",
        ", ".join(vectors),
        platform.python_version(),
        version("onnxruntime"),
        figures["torch_version"],
    ]


def headline(setup: Setup, figures: dict) -> list[list[str]]:
    speed = figures["pairs_per_second"]

    def row(title: str, name: str, size: float, *others: str) -> list[str]:
        rate = f"{speed[name]:,.{int(speed[name] < 100)}f}"
        return [title, rate, f"{speed[name] / speed['large']:,.1f}×", megabytes(size), *others]

    def bundle_row(title: str, name: str, folder: Path) -> list[str]:
        size = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
        start = figures["start_up"][name]
        return row(title, name, size, duration(start["seconds"]), megabytes(start["peak"]))

    weights = figures["weight_megabytes"]
    return [
        *(bundle_row(f"`{name}`", name, find(name)) for name in MODELS),
        bundle_row("XLM-R large, imported in int8", "imported", setup.imported),
        row("XLM-R large in PyTorch", "large", weights["large"], "", ""),
        row("LaBSE in PyTorch", "labse", weights["labse"], "", ""),
    ]


def targets(figures: dict) -> list[list[str]]:
    speed, http, jobs = figures["pairs_per_second"], figures["serving"], figures["large_jobs"]
    start = figures["start_up"]["accurate"]
    own, plain, mosec = http["fast"], http["plain"], http["mosec"]

    def at_least(title: str, ratio: float, target: float) -> list[str]:
        return [title, f"{ratio:.2f}×", f"at least {target}×", "yes" if ratio >= target else "no"]

    def at_most(title: str, value: float, target: float, show) -> list[str]:
        return [title, show(value), f"at most {show(target)}", "yes" if value <= target else "no"]

    return [
        at_least("`accurate`, pairs/s against 0.1.0", speed["accurate"] / speed["release"], 2.7),
        at_most("`accurate`, a worker's peak memory", start["peak"], 450, megabytes),
        at_most("`accurate`, time to the first score", start["seconds"], 2, duration),
        at_least("`accurate`, a file, two cores against one", jobs["file"], 1.7),
        at_least("`accurate`, a request, two cores against one", jobs["request"], 1.7),
        at_least("`fast`, a TSV, against 0.1.0", jobs["against_release"], 1.3),
        at_least("`fast`, one pair, against the plain service", plain["p50"] / own["p50"], 5.5),
        at_least(
            "`fast`, 64 pairs a request, against the plain service",
            own["batches"] / plain["batches"],
            2.5,
        ),
        at_least("`fast`, 64 clients, against mosec", own["singles"] / mosec["singles"], 0.85),
    ]


def run(setup: Setup, report: Report) -> None:
    figures = report.figures()
    if missing := {"pairs_per_second", "start_up", "serving", "large_jobs"} - figures.keys():
        print(f"The summary is left as it is, since it lacks {', '.join(sorted(missing))}.")
        return
    header = ["pairs/s on one core", "against XLM-R large", "size", "first score", "peak memory"]
    report.table("headline", ["model", *header], headline(setup, figures))
    report.table("targets", ["measure", "result", "target", "met"], targets(figures))
    header = ["processor", "instructions", "Python", "onnxruntime", "PyTorch"]
    report.table("machine", header, [machine(figures)])

"""How soon a server gives its first score, and how much memory its worker takes."""

import statistics

from driving import body, serving
from report import Report, duration, megabytes
from workload import MODELS, Setup


def measure(setup: Setup, model: object, count: int) -> dict[str, float]:
    times = []
    for _ in range(setup.size(4, 0)):
        with serving(None, model) as server:
            times.append(server.ready_seconds)
    with serving(None, model) as server:
        seconds = statistics.median([*times, server.ready_seconds])
        figures = {"seconds": seconds, "first": server.worker_megabytes()}
        pairs = setup.sentences()[:count]
        server.ask(body(pairs))
        figures["busy"] = server.worker_megabytes()
        server.ask(body(pairs[:8], source_language="en", target_language="de"))
        figures["languages"] = server.worker_megabytes()
        return figures | {"peak": server.worker_peak_megabytes()}


def run(setup: Setup, report: Report) -> None:
    count = setup.size(1000, 8)
    figures = {model: measure(setup, model, count) for model in MODELS}
    steps = ("first", "busy", "languages")
    rows = [
        [f"`{model}`", *(megabytes(own[step]) for step in steps)] for model, own in figures.items()
    ]
    header = ["after the first score", f"after {count:,} pairs", "after naming languages"]
    report.table("memory", ["model", *header], rows)
    figures["imported"] = measure(setup, setup.imported, setup.size(64, 1))
    for model, own in figures.items():
        print(f"{model}: first score in {duration(own['seconds'])}, {megabytes(own['peak'])}")
    report.keep(start_up=figures)

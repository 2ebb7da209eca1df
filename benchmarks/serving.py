"""qeserve beside a plain service, LitServe and mosec, each on one core."""

import signal
import statistics
from collections import defaultdict
from contextlib import ExitStack
from itertools import product
from pathlib import Path

from driving import drive, serving
from qeserve.text.subwords import pack
from qeserve_training.train.vocabularies import count_words
from report import Report
from workload import CACHE, Setup

# Pairs a request, and clients.
LOADS = {"p50": (1, 1), "singles": (1, 64), "batches": (64, 2)}
TITLES = {
    "accurate": "qeserve with `accurate`",
    "fast": "qeserve with `fast`",
    "mosec": "mosec with `fast`",
    "litserve": "LitServe with `fast`",
    "plain": "the plain service",
}


def stock_encsent(setup: Setup) -> Path:
    """EncSent at deepQuest's sizes, as stock tf2onnx converts it.

    Its weights are random, since they do not change its speed.
    """
    folder = CACHE / "encsent-stock"
    if not (folder / "model.onnx").exists():
        from qeserve_export.architectures import recurrent
        from qeserve_export.onnx import conversion

        words = count_words(text for pair in setup.sentences("dev") for text in pair)
        sizes = {"source_vocabulary": len(words), "translation_vocabulary": len(words)}
        graph = conversion.convert(recurrent.encsent(recurrent.Settings(**sizes)), fuse=False)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "words.txt.gz").write_bytes(pack(words))
        (folder / "model.onnx").write_bytes(graph.SerializeToString())
    return folder


def measure(setup: Setup, servers: dict) -> dict:
    """Each server's median under each load: the p50 in ms for one client, and else pairs/s."""
    pairs, samples = setup.sentences(), defaultdict(list)
    with ExitStack() as stack:
        running = {}
        for name, server in servers.items():
            running[name] = stack.enter_context(serving(*server))
            # Loads the data that the flags need for these languages.
            drive(running[name].url, setup.sentences("dev"), 16, 2, setup.size(4, 1))
            running[name].wait_until_idle()
            running[name].signal(signal.SIGSTOP)
        # The servers take turns, so that noise on the machine affects all of them equally.
        for _, kind, name in product(range(setup.rounds), LOADS, servers):
            size, clients = LOADS[kind]
            # wrk counts only finished requests, so a slow model needs longer.
            seconds = setup.size(8 if name == "accurate" and clients > 1 else 3, 1)
            running[name].signal(signal.SIGCONT)
            load = drive(running[name].url, pairs, size, clients, seconds)
            running[name].wait_until_idle()
            running[name].signal(signal.SIGSTOP)
            if load.refused or load.broken:
                raise RuntimeError(f"{name} failed requests: {load}")
            samples[name, kind].append(load.p50 if clients == 1 else load.rate * size)
    return {name: {k: statistics.median(samples[name, k]) for k in LOADS} for name in servers}


def run(setup: Setup, report: Report) -> None:
    servers = {
        "accurate": (None, "accurate"),
        "fast": (None, "fast"),
        "mosec": ("with_mosec", "fast"),
        "litserve": ("with_litserve", "fast"),
        "plain": ("plain", stock_encsent(setup)),
    }
    figures = measure(setup, servers)
    rows = [
        [TITLES[name], f"{own['p50']:.2f} ms", f"{own['singles']:,.0f}", f"{own['batches']:,.0f}"]
        for name, own in figures.items()
    ]
    header = ["1 client, median latency", "64 clients, pairs/s", "64 pairs a request, pairs/s"]
    report.table("serving", ["server", *header], rows)
    report.keep(serving=figures)

"""Pairs a second on one core, for each model and its peers, and onnxruntime's share of the time."""

import os
import statistics
import sys
import time
from collections import defaultdict
from itertools import islice

from driving import run_peer
from qeserve import Scorer
from report import Report
from workload import CORES, MODELS, Pairs, Setup


def pairs_per_second(setup: Setup, report: Report) -> None:
    test, dev = setup.sentences(), setup.sentences("dev")
    some, many = setup.size(256, 4), setup.size(len(test), 64)

    def in_qeserve(model: object, count: int, warm_up: int, python: object = sys.executable):
        figures = run_peer(python, "with_qeserve", model, pairs=test[:count], warm_up=dev[:warm_up])
        return figures["speed"]

    samples, released_python = defaultdict(list), setup.release.with_name("python")
    for _ in range(setup.rounds):
        samples["accurate"].append(in_qeserve("accurate", some, some))
        samples["release"].append(in_qeserve("accurate", some, some, released_python))
        samples["fast"].append(in_qeserve("fast", many, many))
    speed = {name: statistics.median(values) for name, values in samples.items()}
    few = setup.size(16, 1)
    speed["imported"] = in_qeserve(setup.imported, some, few)
    peers = {
        name: run_peer(setup.torch_python, "in_torch", name, pairs=test[:some], warm_up=dev[:few])
        for name in ("large", "labse")
    }
    speed |= {name: peer["speed"] for name, peer in peers.items()}
    print(*(f"{name}: {value:,.1f} pairs/s" for name, value in speed.items()), sep="\n")
    report.keep(
        pairs_per_second=speed,
        weight_megabytes={name: peer["weight_megabytes"] for name, peer in peers.items()},
        torch_version=peers["large"]["version"],
    )


def onnxruntime_share(scorer: Scorer, pairs: Pairs, size: int, explain: bool) -> float:
    """The part of `Scorer.score`'s time that is spent in the graph, for `size` pairs a call."""
    run_graph, inside = scorer.graph.run, []

    def timed(*batch):
        started = time.perf_counter()
        outputs = run_graph(*batch)
        inside.append(time.perf_counter() - started)
        return outputs

    scorer.graph.run = timed
    started = time.perf_counter()
    for start in range(0, len(pairs), size):
        scorer.score(pairs[start : start + size], explain=explain)
    whole = time.perf_counter() - started
    del scorer.graph.run
    return sum(inside) / whole


def run(setup: Setup, report: Report) -> None:
    pairs_per_second(setup, report)
    os.sched_setaffinity(0, CORES[:1])
    rows = []
    for model in MODELS:
        scorer = Scorer(model, threads=1)
        count = setup.size({"accurate": 256, "fast": 4096}[model], 8)
        scorer.score(setup.sentences("dev")[:count])
        # Each measurement gets new pairs, since the tokenizer remembers the words that it has seen.
        unseen = iter(setup.sentences("train"))
        for size in (1, 64, count):
            shares = [
                onnxruntime_share(scorer, list(islice(unseen, count)), size, explain)
                for explain in (False, True)
            ]
            rows.append([f"`{model}`", f"{size:,}", *(f"{share:.0%}" for share in shares)])
    report.table("onnxruntime", ["model", "pairs a call", "scores only", "with error spans"], rows)

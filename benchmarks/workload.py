"""What a run of the benchmarks is given, the sentences that it scores, and how it times a job."""

import math
import os
import random
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from qeserve_training.data import mlqe, parallel
from qeserve_training.shipped.corpora import Corpora

ROOT = Path(__file__).parents[1]
CACHE = ROOT / "bundles" / "benchmarks"
CORES = sorted(os.sched_getaffinity(0))
MODELS = ("accurate", "fast")
Pairs = list[tuple[str, str]]


@dataclass(frozen=True)
class Setup:
    corpora: Corpora
    torch_python: Path
    # The `qeserve` command of release 0.1.0.
    release: Path
    # The bundle of an imported COMET model.
    imported: Path
    quick: bool

    def size(self, usual: int, quick: int) -> int:
        return quick if self.quick else usual

    @property
    def rounds(self) -> int:
        return self.size(3, 1)

    def sentences(self, split: mlqe.Split = "test") -> Pairs:
        return sentences(self.corpora.mlqe_pe, split)

    def news(self, *tags: str) -> list[Pairs]:
        """NTREX from English into each of these languages, in one shuffled order."""
        english, references = parallel.ntrex(self.corpora.ntrex)
        order = random.Random(0).sample(range(len(english)), len(english))
        return [[(english[n], references[tag][n]) for n in order] for tag in tags]


@cache
def sentences(checkout: Path, split: mlqe.Split = "test") -> Pairs:
    """The distinct pairs of MLQE-PE, with the language pairs mixed. test20 has about 7,000."""
    pairs = list(dict.fromkeys(example.pair for example in mlqe.read(checkout, split)))
    random.Random(0).shuffle(pairs)
    return pairs


def distinct(pairs: Pairs, count: int) -> Iterator[tuple[str, str]]:
    """This many pairs, none of which is a repeat, since repeats would be scored only once.

    Each further pass over `pairs` widens the first space of each text, or adds a last one.
    """
    pairs = list(dict.fromkeys(pairs))
    for n in range(count):
        passes, index = divmod(n, len(pairs))
        parts = (text.partition(" ") for text in pairs[index])
        yield tuple(head + space + " " * passes + rest for head, space, rest in parts)


def seconds_of(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def median_seconds(jobs: dict, rounds: int, budget: float = math.inf) -> dict:
    """The jobs take turns, so that noise on the machine affects all of them equally.

    No further round starts once `budget` seconds are spent.
    """
    times = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            times[name].append(seconds_of(job))
        if sum(map(sum, times.values())) > budget:
            break
    return {name: statistics.median(values) for name, values in times.items()}

"""Each feature through Python, HTTP and the command line, on a small job and a large one."""

import gzip
import json
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from driving import Running, run_command, serving, to_json
from qeserve import Scorer
from qeserve.http.settings import Settings
from report import Report, duration, megabytes
from workload import CORES, Pairs, Setup, distinct, median_seconds

SMALL = 8
CANDIDATES = 4
MAX_CHARACTERS = Settings().max_characters
# NTREX's names for languages, and their tags.
LANGUAGES = {"deu": "de", "fra": "fr", "rus": "ru", "zho-CN": "zh", "hin": "hi"}


@dataclass
class Job:
    # Pairs or, for `rank` and `compare`, items, as a request holds them.
    rows: list[dict]
    options: dict = field(default_factory=dict)
    action: str = "score"
    gzipped: bool = False

    @property
    def keywords(self) -> dict:
        return {"explain": False} | self.options

    def in_python(self, scorer: Scorer) -> Callable | None:
        if self.gzipped or self.action == "compare":
            return None
        return partial(getattr(scorer, self.action), self.rows, **self.keywords)

    def over_http(self, server: Running) -> Callable | None:
        if self.action == "compare":
            return None
        key = "pairs" if self.action == "score" else "items"
        content = to_json({key: self.rows, **self.keywords})
        if self.gzipped:
            return partial(server.ask, gzip.compress(content), headers={"Content-Encoding": "gzip"})
        return partial(server.ask, content, self.action)

    def command(self, folder: Path) -> list:
        """Write the job's files, and return the arguments of `qeserve`."""

        def written(name: str, lines) -> Path:
            content = "".join(f"{line}\n" for line in lines).encode()
            (folder / name).write_bytes(gzip.compress(content) if self.gzipped else content)
            return folder / name

        if self.action == "score":
            name = "pairs.jsonl.gz" if self.gzipped else "pairs.jsonl"
            arguments = [written(name, (json.dumps(row, ensure_ascii=False) for row in self.rows))]
        else:
            arguments = ["-s", written("source.txt", (row["source"] for row in self.rows))]
            for n in range(CANDIDATES):
                texts = (row["candidates"][n] for row in self.rows)
                arguments += ["-t", written(f"system{n}.txt", texts)]
        for name, value in self.options.items():
            if name == "glossary":
                terms = (f"{term['source']}\t{term['target'][0]}" for term in value)
                value = written("terms.tsv", ["source\ttarget", *terms])
            flag = f"--{name.replace('_', '-')}"
            arguments += [flag] if value is True else [flag, value]
        return [self.action, *arguments]


def as_rows(pairs) -> list[dict]:
    return [{"source": source, "translation": translation} for source, translation in pairs]


def glossary(pairs: Pairs, count: int) -> list[dict]:
    """Up to 1,000 long words of the sources, and then made-up terms that never occur.

    A term's translation is the longest word of a sentence that translates it, so most are missed.
    """
    terms = {
        word: max(filter(str.isalpha, translation.split()), key=len, default=word)
        for source, translation in pairs
        for word in source.split()
        if len(word) >= 8 and word.isalpha() and word.islower()
    }
    made_up = [(f"part {n}x", f"Teil {n}x") for n in range(count)]
    chosen = [*islice(terms.items(), 1000), *made_up][:count]
    return [{"source": source, "target": [target]} for source, target in chosen]


def with_candidates(pairs: Pairs, count: int) -> list[dict]:
    """Items with `count` candidates in all. Each candidate lacks another word of the reference."""
    long_enough = [pair for pair in pairs if len(pair[1].split()) > CANDIDATES]
    items = []
    for source, translation in distinct(long_enough, count // CANDIDATES):
        words = translation.split()
        candidates = [" ".join(words[:n] + words[n + 1 :]) for n in range(CANDIDATES)]
        items.append({"source": source, "candidates": candidates})
    return items


def long_pair(pairs: Pairs, characters: int) -> tuple[str, str]:
    """Whole sentences, as many as fit."""
    sides = "", ""
    for pair in pairs:
        longer = tuple(f"{side} {text}".strip() for side, text in zip(sides, pair, strict=True))
        if max(map(len, longer)) > characters:
            break
        sides = longer
    return sides


def jobs(news: list[Pairs], count: int, characters: int) -> dict[str, Job]:
    """Each differs in one way from the first."""
    german = news[0]
    rows = as_rows(distinct(german, count))
    # Line n is in the nth language, round and round.
    mixed = [news[n % len(news)][n] for n in range(len(german) - len(german) % len(news))]
    own_languages = [
        row | {"source_language": "en", "target_language": tag}
        for row, tag in zip(as_rows(distinct(mixed, count)), cycle(LANGUAGES.values()))
    ]
    items = with_candidates(german, count)
    return {
        "scores and flags": Job(rows),
        "error spans and token detail": Job(rows, {"explain": True}),
        "the job's languages": Job(rows, {"source_language": "en", "target_language": "de"}),
        "each pair's own languages": Job(own_languages),
        "a glossary of 1,000 terms": Job(rows, {"glossary": glossary(german, 1000)}),
        "a glossary of 50,000 terms": Job(rows, {"glossary": glossary(german, 50_000)}),
        "gzip": Job(rows, gzipped=True),
        "one pair, repeated": Job(rows[:1] * count),
        "`rank`": Job(items, action="rank"),
        "`compare`": Job(items, action="compare"),
        "one long pair": Job(as_rows([long_pair(german, characters)])),
    }


def measure(job: Job, model: object, scorer: Scorer, server: Running, rounds: int) -> list[str]:
    """The times in Python, over HTTP and as a command, and the command's peak memory."""
    calls = {"python": job.in_python(scorer), "http": job.over_http(server)}
    seconds = median_seconds({name: call for name, call in calls.items() if call}, rounds, 0.5)
    with tempfile.TemporaryDirectory() as folder:
        command, peak = run_command(*job.command(Path(folder)), "--model", model, cores=1)
    cells = [duration(seconds[name]) if name in seconds else "" for name in calls]
    return [*cells, duration(command), megabytes(peak)]


def run(setup: Setup, report: Report) -> None:
    os.sched_setaffinity(0, CORES[-1:])
    news, rounds = setup.news(*LANGUAGES), setup.size(9, 1)
    small_jobs = jobs(news, SMALL, MAX_CHARACTERS // setup.size(10, 40))
    for name, model, usual, features in (
        ("accurate", "accurate", 256, list(small_jobs)),
        ("fast", "fast", 10_000, list(small_jobs)),
        ("imported", setup.imported, 64, ["error spans and token detail"]),
    ):
        large = setup.size(usual, 12)
        large_jobs = jobs(news, large, MAX_CHARACTERS // setup.size(1, 20))
        scorer, rows = Scorer(model, threads=1), []
        with serving(None, model) as server:
            for feature in features:
                small_job = small_jobs[feature]
                # Whatever a feature loads on first use is not counted, except by a command.
                for call in filter(
                    None, (small_job.in_python(scorer), small_job.over_http(server))
                ):
                    call()
                *first, _ = measure(small_job, model, scorer, server, rounds)
                *second, peak = measure(large_jobs[feature], model, scorer, server, rounds)
                rows.append([feature, *first, *second, peak])
        ways = [
            f"{count:,}: {way}" for count in (SMALL, large) for way in ("Python", "HTTP", "CLI")
        ]
        report.table(f"features of {name}", ["feature", *ways, "CLI's peak memory"], rows)

"""Each file format through `qeserve score` and through the page, on a small and a large file."""

import base64
import csv
import json
import tempfile
from functools import partial
from pathlib import Path
from xml.sax.saxutils import escape

import openpyxl
import polib
import pyarrow as pa
import pyarrow.parquet as pq

from driving import Running, run_command, serving, to_json
from qeserve.files.streams import COMPRESSORS
from qeserve.http.settings import Settings
from report import Report, duration, megabytes
from workload import Pairs, Setup, distinct, seconds_of

HEADER = ("source", "translation")
THRESHOLD = 0.7
ROWS_IN_A_CATALOG = 50
# The most that the page sends in one request.
PAGE_PAIRS = 1000


def tsv(path: Path, pairs: list) -> None:
    text = "".join("\t".join(pair) + "\n" for pair in pairs).encode()
    path.write_bytes(COMPRESSORS.get(path.suffix, bytes)(text))


def comma_separated(path: Path, pairs: list) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([HEADER, *pairs])


def json_lines(path: Path, pairs: list) -> None:
    path.write_text("".join(json.dumps(dict(zip(HEADER, p, strict=True))) + "\n" for p in pairs))


def parquet(path: Path, pairs: list) -> None:
    pq.write_table(pa.table(dict(zip(HEADER, zip(*pairs, strict=True), strict=True))), path)


def resources(path: Path, pairs: list) -> list:
    """The two files, as the arguments that name them."""
    paths = path, path.with_stem("translated")
    for file, texts in zip(paths, zip(*pairs, strict=True), strict=True):
        file.write_text(json.dumps({f"key{n}": text for n, text in enumerate(texts)}, indent=2))
    return ["-s", paths[0], "-t", paths[1]]


def workbook(path: Path, pairs: list) -> None:
    book = openpyxl.Workbook()
    for row in (HEADER, *pairs):
        book.active.append(row)
    book.save(path)


def xliff(path: Path, pairs: list) -> None:
    unit = '<trans-unit id="{}"><source>{}</source><target>{}</target></trans-unit>'.format
    units = (unit(n, escape(s), escape(t)) for n, (s, t) in enumerate(pairs))
    path.write_text(
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">'
        '<file original="news" datatype="plaintext" source-language="en" target-language="de">'
        + "\n".join(["<body>", *units, "</body></file></xliff>"])
    )


def tmx(path: Path, pairs: list) -> None:
    variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'.format
    units = (f"<tu>{variant('en', escape(s))}{variant('de', escape(t))}</tu>" for s, t in pairs)
    start = '<tmx version="1.4"><header srclang="en"/><body>'
    path.write_text("\n".join([start, *units, "</body></tmx>"]))


def gettext(path: Path, pairs: list) -> None:
    catalog = polib.POFile()
    catalog.metadata = {"Language": "de", "Content-Type": "text/plain; charset=UTF-8"}
    catalog.extend(
        polib.POEntry(msgctxt=str(n), msgid=s, msgstr=t) for n, (s, t) in enumerate(pairs)
    )
    catalog.save(str(path))


def catalogs(path: Path, pairs: list) -> None:
    path.mkdir()
    for start in range(0, len(pairs), ROWS_IN_A_CATALOG):
        gettext(path / f"{start}.po", pairs[start : start + ROWS_IN_A_CATALOG])


WRITERS = {
    **dict.fromkeys(("tsv", "tsv.gz", "tsv.zst", "tsv.xz", "tsv.bz2"), tsv),
    "csv": comma_separated,
    "jsonl": json_lines,
    "parquet": parquet,
    "xlsx": workbook,
    "xlf": xliff,
    "tmx": tmx,
    "po": gettext,
    "json": resources,
    "folder": catalogs,
}
# Each job's input and output, as extensions. A job without an output is run with --check.
COMMANDS = {
    **{name: (name, name) for name in WRITERS if name not in ("json", "folder")},
    "tsv to parquet": ("tsv", "parquet"),
    "tsv to xlsx": ("tsv", "xlsx"),
    "two json files to tsv": ("json", "tsv"),
    "two json files, `--check`": ("json", None),
    "a folder of po": ("folder", "folder"),
    "a folder of po, `--check`": ("folder", None),
}
UPLOADS = ("tsv", "parquet", "xlsx", "xlf", "po", "json")


def write(extension: str, pairs: Pairs, folder: str) -> list:
    """Write the pairs in a format, and return the arguments that name the input."""
    path = Path(folder, f"in.{extension}")
    return WRITERS[extension](path, pairs) or [path]


def by_command(given: str, wanted: str | None, pairs: Pairs) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        output = ["-o", Path(folder, f"out.{wanted}")] if wanted else ["--check"]
        options = [*output, "--threshold", THRESHOLD, "--model", "fast"]
        return run_command("score", *write(given, pairs, folder), *options, cores=2)


def by_page(server: Running, extension: str, pairs: Pairs) -> list[float]:
    """The seconds for the page's three steps: read the file, score its rows, and write it."""
    with tempfile.TemporaryDirectory() as folder:
        files = [
            {"name": path.name, "content": base64.b64encode(path.read_bytes()).decode()}
            for path in write(extension, pairs, folder)
            if isinstance(path, Path)
        ]
    rows, results = [], []

    def read() -> None:
        rows.extend(json.loads(server.ask(to_json({"files": files}), "files/read"))["rows"])

    def score() -> None:
        for start in range(0, len(rows), PAGE_PAIRS):
            content = to_json({"pairs": [row["pair"] for row in rows[start : start + PAGE_PAIRS]]})
            for result in json.loads(server.ask(content))["results"]:
                results.append({key: result[key] for key in ("score", "flags", "error_spans")})

    seconds = [seconds_of(read), seconds_of(score)]
    if len(results) != len(pairs):
        raise RuntimeError(f"{len(results)} of {len(pairs)} rows of {extension} were scored")
    content = to_json({"files": files, "threshold": THRESHOLD, "results": results})
    return [*seconds, seconds_of(partial(server.ask, content, "files/write"))]


def run(setup: Setup, report: Report) -> None:
    [german] = setup.news("deu")
    small = german[: setup.size(100, 5)]
    large, rows = list(distinct(german, setup.size(20_000, 60))), []
    for name, extensions in COMMANDS.items():
        runs = [by_command(*extensions, pairs) for pairs in (small, large)]
        times, peaks = zip(*runs, strict=True)
        rows.append([name, *map(duration, times), *map(megabytes, peaks)])
    header = [f"{len(p):,} rows: {what}" for what in ("time", "memory") for p in (small, large)]
    report.table("formats", ["format", *header], rows)

    large, rows = large[: Settings().max_pairs], []
    with serving(None, "fast", cores=2) as server:
        by_page(server, "xlf", small)  # loads the data of the flags
        for name in UPLOADS:
            steps = [seconds for p in (small, large) for seconds in by_page(server, name, p)]
            rows.append([name, *map(duration, steps)])
    steps = ("read", "score", "write")
    header = [f"{len(pairs):,} rows: {step}" for pairs in (small, large) for step in steps]
    report.table("uploads", ["format", *header], rows)

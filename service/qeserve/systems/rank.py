"""`qeserve rank`."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import orjson
import typer

from qeserve.cli_flags import with_fields, with_flags
from qeserve.errors import InputError
from qeserve.files.destinations import open_destination, refuse_to_overwrite
from qeserve.files.formats import FORMATS
from qeserve.files.streams import STDIN, display_name, extension_of
from qeserve.options import Options
from qeserve.results import Ranking
from qeserve.systems.candidates import CandidateFiles, Line, Ranker, SourceFile
from qeserve.terminal import say

_JSON_EXTENSIONS = ("jsonl", "ndjson", "json")
_MAX_LISTED_LINES = 20
# Lines are written this many at a time, because each write is compressed by itself.
_LINES_PER_WRITE = 256


@with_flags(Options)
@with_fields(Ranker)
def rank(
    ranker: Ranker,
    source: SourceFile,
    translations: Annotated[
        list[Path],
        typer.Option("-t", "--translation", help="Candidates, one a line. Repeat it for systems."),
    ],
    candidates: Annotated[
        int, typer.Option(min=1, help="How many consecutive lines of a -t file each source has.")
    ] = 1,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help="The output: plain text, or .jsonl.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Write JSON Lines, with each candidate's result.")
    ] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Add token detail, in JSON.")] = False,
    **given_options: Any,
) -> None:
    """Write the best candidate for each source. A flagged one never beats an unflagged one."""
    if len(translations) * candidates < 2:
        raise InputError("give -t for each of several files, or one n-best list and --candidates N")
    out = None if out == STDIN else out
    refuse_to_overwrite([source, *translations, *filter(None, [ranker.glossary])], out)
    as_json = _names_json(out) or as_json or explain
    files = CandidateFiles(source, translations, ranker.encoding, candidates)
    _, ranked = ranker.start(files, given_options | {"explain": explain})

    summary, pending = _Summary(files), []
    with open_destination(out, None) as destination:
        for line, ranking in ranked:
            summary.add(line, ranking)
            best = line.candidates[ranking.best]
            record = {"source": line.source, "translation": best}
            pending.append(orjson.dumps(record | ranking.as_dict()) if as_json else best.encode())
            if len(pending) == _LINES_PER_WRITE:
                destination.write(b"\n".join([*pending, b""]))
                pending.clear()
        destination.write(b"\n".join([*pending, b""]))
    summary.report(threshold=given_options["threshold"] is not None)


def _names_json(out: Path | None) -> bool:
    extension = extension_of(out) if out else ""
    if extension not in _JSON_EXTENSIONS and any(extension in f.extensions for f in FORMATS):
        raise InputError(f"rank writes plain text or JSON Lines: name {out} .txt or .jsonl")
    return extension in _JSON_EXTENSIONS


@dataclass
class _Summary:
    files: CandidateFiles
    lines: int = 0
    accepted: int = 0
    # How often each candidate was best, by its index.
    chosen: Counter[int] = field(default_factory=Counter)
    # The lines on which even the best candidate is flagged.
    flagged: list[int] = field(default_factory=list)

    def add(self, line: Line, ranking: Ranking) -> None:
        self.lines += 1
        if not line.is_blank:
            best = ranking.results[ranking.best]
            self.chosen[ranking.best] += 1
            self.accepted += bool(best.accepted)
            if best.flags:
                self.flagged.append(self.lines)

    def report(self, *, threshold: bool) -> None:
        files, ranked = self.files, self.chosen.total()
        say(f"{ranked:,} source{'s' * (ranked != 1)} ranked")
        if len(files.translations) == 1:
            say(f"best is not the first candidate: {ranked - self.chosen[0]:,}")
        else:
            by_file = Counter(index // files.per_source for index in self.chosen.elements())
            for n, path in enumerate(files.translations):
                say(f"best from {display_name(path)}: {by_file[n]:,}")
        if threshold:
            say(f"accepted: {self.accepted:,}")
        if self.flagged:
            listed = ", ".join(map(str, self.flagged[:_MAX_LISTED_LINES]))
            more = ", …" * (len(self.flagged) > _MAX_LISTED_LINES)
            say(f"every candidate is flagged: {len(self.flagged):,} (line {listed}{more})")

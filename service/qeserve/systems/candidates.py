"""Reading the candidates of each source from line-aligned files, and ranking them on all cores."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from qeserve.bundles.bundle import DEFAULT_MODEL
from qeserve.errors import InputError
from qeserve.files import arguments
from qeserve.files.formats.line_aligned import open_lines
from qeserve.files.glossaries import GlossaryFile
from qeserve.files.streams import STDIN, UNDECODED, display_name
from qeserve.options import Options
from qeserve.ranking import choose_best
from qeserve.results import Ranking
from qeserve.runtime.cores import available_cpus
from qeserve.terminal import progress_bar, say

if TYPE_CHECKING:
    from qeserve.files.parallel import Work
    from qeserve.scorer import Scorer

SourceFile = Annotated[Path, typer.Option("-s", "--source", help="Sources, one a line.")]

# About how many pairs a worker is given at a time, divided by the model's cost.
_BLOCK_PAIRS, _SMALLEST_BLOCK = 1024, 32


class Line(NamedTuple):
    source: str
    candidates: list[str]

    @property
    def is_blank(self) -> bool:
        return not any(text.strip() for text in (self.source, *self.candidates))


@dataclass(frozen=True)
class CandidateFiles:
    """A source file, and files that each have `per_source` consecutive lines for each source."""

    source: Path
    translations: Sequence[Path]
    encoding: str | None
    per_source: int = 1

    def count(self) -> int | None:
        """The number of sources, or None for a pipe. This finds bad files before any scoring."""
        paths = [self.source, *self.translations]
        if paths.count(STDIN) > 1:
            raise InputError("only one file can be standard input")
        if not all(path != STDIN and (path.is_file() or not path.exists()) for path in paths):
            return None
        with self.open() as lines:
            return sum(1 for _ in lines)

    @contextmanager
    def open(self) -> Iterator[Iterator[Line]]:
        if self.per_source == 1:
            with self._open([self.source, *self.translations]) as rows:
                yield (Line(source, candidates) for source, *candidates in rows)
        else:
            with self._open([self.source]) as sources, self._open(self.translations) as rows:
                yield self._grouped(sources, rows)

    @contextmanager
    def _open(self, paths: Sequence[Path]) -> Iterator[Iterator[list[str]]]:
        def checked(number: int, texts: list[str]) -> list[str]:
            for path, text in zip(paths, texts, strict=True):
                if number == 1 and text.startswith("0 ||| "):
                    raise InputError(
                        f"{display_name(path)} is an n-best list with fields: keep only the "
                        "translations, as `awk -F ' [|][|][|] ' '{print $2}'` does"
                    )
                if UNDECODED.search(text):
                    place = f"{display_name(path)}, line {number}"
                    raise InputError(f"{place} is not valid in its encoding (see --encoding)")
            return texts

        with open_lines(paths, self.encoding) as rows:
            yield (checked(number, texts) for number, texts in enumerate(rows, 1))

    def _grouped(self, sources: Iterator[list[str]], rows: Iterator[list[str]]) -> Iterator[Line]:
        source_count = row_count = 0
        for [source] in sources:
            group = list(islice(rows, self.per_source))
            source_count, row_count = source_count + 1, row_count + len(group)
            if len(group) == self.per_source:
                yield Line(source, [text for texts in zip(*group, strict=True) for text in texts])
        row_count += sum(1 for _ in rows)
        if row_count != source_count * self.per_source:
            raise InputError(
                f"{display_name(self.translations[0])} has {row_count} lines, but {source_count} "
                f"sources with {self.per_source} candidates each need "
                f"{source_count * self.per_source}"
            )


@dataclass(frozen=True)
class Ranker:
    """The command-line options that `rank` and `compare` share."""

    model: arguments.Model = DEFAULT_MODEL
    glossary: arguments.GlossaryPath = None
    ignore_flags: arguments.IgnoredFlags = None
    workers: arguments.Workers = None
    provider: arguments.Provider = "auto"
    encoding: arguments.Encoding = None

    def start(
        self, files: CandidateFiles, given_options: dict[str, Any]
    ) -> tuple["Scorer", Iterator[tuple[Line, Ranking]]]:
        """Check the options and the files, and only then load the model."""
        from qeserve.scorer import Scorer

        options = Options.parse(given_options | {"ignore_flags": self.ignore_flags or []})
        if self.glossary:
            languages = options.source_language, options.target_language
            terms = GlossaryFile(self.glossary).for_languages(*languages)
            options = options.model_copy(update={"glossary": terms})
        size = files.count()
        scorer = Scorer(self.model, provider=self.provider, threads=1)
        return scorer, _rank_lines(files, size, scorer, options, self.workers)


def _rank_lines(
    files: CandidateFiles, size: int | None, scorer: "Scorer", options: Options, workers: int | None
) -> Iterator[tuple[Line, Ranking]]:
    """Each line with its ranking, in order. The scorer has to run on one thread."""
    from qeserve.files.parallel import score_blocks

    scale = scorer.manifest.scale
    scale.check_threshold(options.threshold)
    if scorer.manifest.name == "fast":
        say("fast sees only gross errors: to order fluent translations, use --model accurate")
    block_pairs = max(_BLOCK_PAIRS // scorer.manifest.cost, _SMALLEST_BLOCK)
    block_lines = max(block_pairs // (files.per_source * len(files.translations)), 1)
    # Only a session on the CPU survives a fork.
    workers = (workers or available_cpus()) if scorer.graph.provider == "cpu" else 1

    def blocks(lines: Iterator[Line]) -> Iterator[tuple[list[Line], "Work"]]:
        while block := list(islice(lines, block_lines)):
            pairs = [(line.source, text) for line in block for text in line.candidates]
            yield block, (pairs, [options] * len(pairs))

    with files.open() as lines, progress_bar() as bar:
        task = bar.add_task("scoring", total=size)
        for block, results in score_blocks(scorer, blocks(lines), workers):
            scored = iter(results)
            for line in block:
                yield line, choose_best(list(islice(scored, len(line.candidates))), scale)
            bar.advance(task, len(block))

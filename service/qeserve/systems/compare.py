"""`qeserve compare`."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import orjson
import typer

from qeserve.cli_flags import with_fields, with_flags
from qeserve.errors import InputError
from qeserve.files.streams import display_name
from qeserve.options import Options
from qeserve.systems.candidates import CandidateFiles, Ranker, SourceFile
from qeserve.terminal import say

if TYPE_CHECKING:
    from qeserve.systems.comparison import Comparison, HeadToHead

# On fewer lines than this, bootstrap intervals are too narrow.
_FEW_LINES = 30


@with_flags(Options)
@with_fields(Ranker)
def compare(
    ranker: Ranker,
    source: SourceFile,
    translations: Annotated[
        list[Path],
        typer.Option("-t", "--translation", help="A system's output. Repeat it for each system."),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not tables.")] = False,
    # Token detail has no place in a comparison.
    explain: Annotated[bool, typer.Option(hidden=True)] = False,
    **given_options: Any,
) -> None:
    """Compare systems on one source file, with intervals and significance tests."""
    from qeserve.systems.comparison import compare_systems

    names = [typer.format_filename(display_name(path)) for path in translations]
    if len(names) < 2 or len(set(names)) < len(names):
        raise InputError("give two or more different files, each with -t")
    files = CandidateFiles(source, translations, ranker.encoding)
    scorer, ranked = ranker.start(files, given_options | {"explain": False})
    results = (ranking.results for line, ranking in ranked if not line.is_blank)
    scale = scorer.manifest.scale
    comparison = compare_systems(names, results, scale)

    if as_json:
        head = {"model": {"name": scorer.manifest.name, "fingerprint": scorer.fingerprint}}
        print(orjson.dumps(head | asdict(comparison), option=orjson.OPT_INDENT_2).decode())
    else:
        direction = "higher" if scale.higher_is_better else "lower"
        lines = f"{comparison.lines:,} line{'s' * (comparison.lines != 1)}"
        print(f"{lines}, scored by {scorer.manifest.name}; {direction} is better\n")
        print(_systems_table(comparison), _pairs_table(comparison), sep="\n\n")
    if comparison.lines < _FEW_LINES:
        say(f"with fewer than {_FEW_LINES} lines, the intervals are too narrow to trust")


def _systems_table(comparison: "Comparison") -> str:
    return _table(
        {
            "system": system.name,
            "mean": f"{system.mean:.4f}",
            "95% interval": "{:.4f} to {:.4f}".format(*system.interval),
            "wins": system.wins,
            "ties": system.ties,
            **({} if system.accepted is None else {"accepted": system.accepted}),
            "flagged": system.flagged,
            "flags": ", ".join(f"{flag} {count}" for flag, count in system.flags.items()),
        }
        for system in comparison.systems
    )


def _pairs_table(comparison: "Comparison") -> str:
    return _table(
        {
            "first": pair.first,
            "second": pair.second,
            "difference": f"{pair.difference:+.4f}",
            "wins": pair.wins,
            "ties": pair.ties,
            "losses": pair.losses,
            "p": f"{pair.adjusted_p_value:.4f}",
            "verdict": _verdict(pair),
        }
        for pair in comparison.pairs
    )


def _verdict(pair: "HeadToHead") -> str:
    scores = f"{pair.first} scores better" if pair.significant else "no significant difference"
    return f"{scores}, but {pair.first} is flagged more often" if pair.flagged_more else scores


def _table(records: Iterable[dict[str, object]]) -> str:
    """Columns aligned with spaces. Nothing is wrapped or cut, so a row stays one line in a pipe."""
    dictionaries = list(records)
    rows = [list(dictionaries[0]), *([str(v) for v in row.values()] for row in dictionaries)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

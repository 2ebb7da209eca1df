"""Where results go: tables into the page, and the figures that other tables need into a file."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from qeserve_training.evaluation.reports import markdown


@dataclass(frozen=True)
class Report:
    page: Path
    figures_file: Path

    def table(self, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Print a table, and put it between `<!-- table: name -->` and `<!-- end -->`."""
        table = markdown(header, rows)
        print(f"\n{table}\n", flush=True)
        place = re.compile(rf"(<!-- table: {re.escape(name)} -->).*?(<!-- end -->)", re.DOTALL)
        text, found = place.subn(lambda m: f"{m[1]}\n\n{table}\n\n{m[2]}", self.page.read_text())
        if found != 1:
            raise LookupError(f"{self.page} has {found} places for the table {name}")
        self.page.write_text(text)

    def figures(self) -> dict:
        return json.loads(self.figures_file.read_text()) if self.figures_file.exists() else {}

    def keep(self, **figures: object) -> None:
        self.figures_file.write_text(json.dumps(self.figures() | figures, indent=2))


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.{int(seconds < 0.01)}f} ms"


def megabytes(value: float) -> str:
    return f"{value:,.0f} MB"

"""The closing summary of a job."""

from collections import Counter

from pydantic import BaseModel

from qeserve.files.table import Hold, Row, Table
from qeserve.results import Result
from qeserve.terminal import say

_MAX_REPORTED_PROBLEMS = 100
# On fewer rows, a rate would mostly show the time of starting up.
_FEWEST_FOR_RATE = 2000


class Summary(BaseModel):
    rows: int = 0  # all that were read; a resumed job skips this many
    scored: int = 0
    accepted: int = 0
    problems: int = 0
    flags: Counter[str] = Counter()
    # The pairs that only their `Hold` kept from being accepted, by its name.
    held: Counter[str] = Counter()
    # The number of readable pairs and the sum of their scores, for each system.
    sums: dict[str, tuple[int, float]] = {}

    def add(self, table: Table, rows: list[Row], results: list[Result | None]) -> None:
        scores: dict[str, list[float]] = {}
        system = table.columns.get("system")
        for row, result in zip(rows, results, strict=True):
            if row.problem:
                self._report_problem(table, row)
            elif result:
                scores.setdefault(row.cells[system] if system else "", []).append(result.score)
        for name, values in scores.items():
            count, total = self.sums.get(name, (0, 0.0))
            self.sums[name] = count + len(values), total + sum(values)
        scored = [result for result in results if result]
        self.rows += len(rows)
        self.scored += len(scored)
        self.accepted += sum(bool(result.accepted) for result in scored)
        self.flags.update(flag.value for result in scored for flag in result.flags)

    def report(self, table: Table, rate: float, *, threshold: bool) -> None:
        skipped = ", ".join(f"{n:,} {reason}" for reason, n in table.skipped.items())
        if not self.scored:
            say(f"nothing to score in {table.name}: {skipped or 'it has no units'}")
            return
        speed = f", at {rate:,.0f} pairs/s" if self.scored >= _FEWEST_FOR_RATE else ""
        say(f"{self.scored:,} row{'s' * (self.scored != 1)} scored{speed}")
        if skipped:
            say(f"not scored: {skipped}")
        for name, (count, total) in self.sums.items():
            say(f"mean score: {total / count:.4f}" + (f"  {name}" if name else ""))
        if threshold:
            say(f"accepted: {self.accepted:,} ({self.accepted / max(self.scored, 1):.1%})")
        for hold, count in self.held.items():
            say(f"held back despite a good score: {count:,} {Hold[hold].reason}")
        flags = ", ".join(f"{flag} {count:,}" for flag, count in self.flags.most_common())
        say(f"flags: {flags or 'none'}")

    def _report_problem(self, table: Table, row: Row) -> None:
        self.problems += 1
        if self.problems <= _MAX_REPORTED_PROBLEMS:
            say(f"{row.file or table.name}, line {row.line}: {row.problem}")
        elif self.problems == _MAX_REPORTED_PROBLEMS + 1:
            say("further unreadable rows are only flagged")

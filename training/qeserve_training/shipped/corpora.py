"""Where the upstream checkouts are."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Corpora:
    mlqe_pe: Path
    bio_mqm: Path
    tico: Path
    django: Path
    ntrex: Path

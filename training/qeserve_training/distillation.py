"""Labels from a stronger model. They are less noisy than people's, so a small one learns more."""

import math
from collections.abc import Sequence
from dataclasses import replace

from qeserve.reader import Run, read
from qeserve.results import Detail
from qeserve.tokenizer import Tokenizer
from qeserve_training.examples import Example, Spans, spread

# The teacher's part in a label, where the example has one of its own.
_SHARE = 0.6


def taught(examples: Sequence[Example], teacher: Run, tokenizer: Tokenizer) -> list[Example]:
    """The examples with the teacher's scores and word probabilities mixed into their labels."""
    sides = tokenizer([example.pair for example in examples])
    scores = read(teacher, *sides, None, "keras").tolist()
    details = (side.details(with_errors=True) for side in sides)
    return [
        replace(
            example,
            score=score if math.isnan(example.score) else _mix(example.score, score),
            source_error=_mix_words(example.source_error, source),
            translation_error=_mix_words(example.translation_error, translation),
        )
        for example, score, source, translation in zip(examples, scores, *details, strict=True)
    ]


def _mix(own: float, teachers: float) -> float:
    return own + _SHARE * (teachers - own)


def _mix_words(spans: Spans | None, detail: Detail) -> Spans:
    values = detail.error_probability or []
    if spans is not None:
        values = list(map(_mix, spread(spans, detail.offsets), values))
    return [(a, b, value) for (a, b), value in zip(detail.offsets, values, strict=True)]

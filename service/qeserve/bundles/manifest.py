"""The contents of a bundle's manifest.json."""

import hashlib
import math
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from qeserve.errors import InputError

# Each version has added only settings with defaults, so the earlier ones are read as they are.
FORMAT_VERSION = 2
# How far a score of a graph in floats may differ from the one that Keras gives.
TOLERANCE = 1e-4
GRAPH_FILE = "model.onnx"
# An int8 bundle's second graph, which multiplies the same weights as floats.
FLOAT_GRAPH_FILE = "model.float.onnx"
CARD_FILE = "README.md"

FileName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$")]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Scale(Record):
    """The range of scores, and which end of it is good."""

    minimum: float = 0.0
    maximum: float = 1.0
    higher_is_better: bool = True

    @classmethod
    def between(cls, worst: float, best: float) -> Self:
        if worst == best or not math.isfinite(worst - best):
            raise InputError("a scale needs two different numbers: the worst score and the best")
        return cls(
            minimum=min(worst, best), maximum=max(worst, best), higher_is_better=best > worst
        )

    @property
    def worst(self) -> float:
        return self.minimum if self.higher_is_better else self.maximum

    @property
    def best(self) -> float:
        return self.maximum if self.higher_is_better else self.minimum

    def check_threshold(self, threshold: float | None) -> None:
        """A threshold outside the scale would silently accept everything or nothing."""
        if threshold is not None and not self.minimum <= threshold <= self.maximum:
            raise InputError(
                f"the threshold must lie on the model's scale, {self.minimum:g} to {self.maximum:g}"
            )

    def reaches(self, score: float, threshold: float) -> bool:
        return score >= threshold if self.higher_is_better else score <= threshold


class Ranges(Record):
    """What scores mean, as the model's card documents it. Each is the worst score of its range.

    A score that does not reach `doubtful` is poor.
    """

    good: float
    doubtful: float


class Side(Record):
    """How the text of one side becomes the graph's input. Piece 0 is padding."""

    vocabulary: FileName
    kind: Literal["words", "wordpiece", "tokenizer"] = "words"
    split: Literal["words", "spaces"] = "words"
    lowercase: bool = False
    # Characters that separate words and are dropped, like a Keras Tokenizer's `filters`.
    ignored: str = ""
    # The piece of an unknown word. Without one, such a word is dropped.
    unknown: int | None = Field(default=1, ge=1)
    # Whether a piece that reaches into further tokens shares its attention and error with them.
    # Otherwise those stay with the token that it starts in.
    shares_pieces: bool = False
    # The width of a fixed-length input, and how many of its positions may hold text.
    length: int | None = Field(default=None, ge=1)
    max_pieces: int | None = Field(default=None, ge=1)


class Languages(Record):
    """Primary language subtags. An empty list means that any language is allowed."""

    source: list[str] = []
    target: list[str] = []


class Reference(Record):
    """A pair and the score that Keras gave it."""

    source: str
    translation: str
    score: float


class SpanThresholds(Record):
    """The probabilities from which a token is in an error span.

    `major` applies to the graph's probability of a major error or, without that, of any error.
    """

    minor: float = 0.5
    major: float = 0.75


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    name: str = Field(min_length=1)
    scale: Scale = Scale()
    ranges: Ranges | None = None
    languages: Languages = Languages()
    source: Side
    translation: Side
    # A pair with more pieces than this on a side is scored in aligned windows.
    window: int | None = Field(default=None, ge=2)
    # A pair with at most this many pieces on both sides together is scored whole all the same.
    whole_pair: int = Field(default=0, ge=0)
    # With this, a text is scored sentence by sentence where both sides have matching sentences,
    # and the penalties (-log score) of its windows are combined by the norm of this power, so
    # that one wrong sentence counts. Without it, the windows' scores are averaged.
    penalty_power: float | None = Field(default=None, ge=1)
    span_thresholds: SpanThresholds = SpanThresholds()
    # The type in which the graph multiplies its large matrices.
    precision: Literal["fp32", "int8"] = "fp32"
    # How far a reference pair's score may move on another processor or provider.
    tolerance: float = Field(default=TOLERANCE, gt=0)
    # The graph joins the sides, and pads their total length to a multiple of this. Only rows of one
    # padded length share a run, because in int8 any change in padding can flip a rounding.
    length_step: int | None = Field(default=None, ge=1)
    # About how many times as long as `fast` the model takes. Its batches are that much smaller.
    cost: int = Field(default=1, ge=1)
    # Files that hold the graph's frozen tables, as ONNX external data.
    tables: list[FileName] = []
    # Files that are stored in Zstandard's format. Their hashes are of what they unpack to.
    compressed: list[FileName] = []
    files: dict[FileName, str] = {}
    references: list[Reference] = []

    @model_validator(mode="after")
    def _check_files(self) -> Self:
        if self.files and (missing := self.scoring_files - self.files.keys()):
            raise ValueError(f"no hash for {min(missing)}")
        return self

    @field_validator("ranges")
    @classmethod
    def _check_ranges(cls, ranges: Ranges | None, info: ValidationInfo) -> Ranges | None:
        if ranges and (scale := info.data.get("scale")):
            bounds = [scale.worst, ranges.doubtful, ranges.good, scale.best]
            if bounds != sorted(bounds, reverse=not scale.higher_is_better):
                raise ValueError("they must lie on the scale, with good no worse than doubtful")
        return ranges

    @property
    def scoring_files(self) -> set[str]:
        graphs = {GRAPH_FILE, self.graph_file(in_floats=True)}
        return {*graphs, self.source.vocabulary, self.translation.vocabulary, *self.tables}

    def stored_name(self, name: str) -> str:
        return f"{name}.zst" if name in self.compressed else name

    def graph_file(self, *, in_floats: bool) -> str:
        return FLOAT_GRAPH_FILE if in_floats and self.precision == "int8" else GRAPH_FILE

    @property
    def fingerprint(self) -> str:
        """A digest of all that affects a score.

        Defaults are left out, so that adding a setting in a later release does not change it.
        """
        settings = self.model_dump_json(
            include={"scale", "source", "translation", "window", "whole_pair", "penalty_power"},
            exclude_defaults=True,
        )
        hashes = [self.files[name] for name in sorted(self.scoring_files)]
        return hashlib.sha256("\n".join([settings, *hashes]).encode()).hexdigest()[:16]

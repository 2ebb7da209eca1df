"""The shapes of responses, for the OpenAPI schema. Tests check real responses against them."""

from typing import Annotated, Literal, NotRequired

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from qeserve.bundles.manifest import Languages, Ranges, Scale
from qeserve.http.api.requests import PairId
from qeserve.results import Flag, Severity, SideName

_CLOSED = ConfigDict(extra="forbid")


@with_config(_CLOSED)
class Detail(TypedDict):
    """One side of a pair, token by token."""

    tokens: Annotated[list[str], Field(examples=[["Good", "morning", "!"]])]
    offsets: Annotated[
        list[tuple[int, int]],
        Field(
            description="Code points in the text as sent: `text[start:end] == token`.",
            examples=[[[0, 4], [5, 12], [12, 13]]],
        ),
    ]
    attention: Annotated[
        list[float],
        Field(description="Where the model looked. It sums to 1.", examples=[[0.31, 0.6, 0.09]]),
    ]
    error_probability: NotRequired[
        Annotated[
            list[float],
            Field(
                description="What the model thinks is wrong, if it was trained on word labels.",
                examples=[[0.03, 0.05, 0.01]],
            ),
        ]
    ]


@with_config(_CLOSED)
class ErrorSpan(TypedDict):
    """Text that is likely wrong or, in the source, that was left out."""

    side: SideName
    start: Annotated[int, Field(description="In code points.", examples=[5])]
    end: Annotated[int, Field(examples=[12])]
    text: Annotated[str, Field(examples=["morning"])]
    severity: Severity
    cause: Annotated[str, Field(description="`model`, or a flag's name.", examples=["model"])]
    message: NotRequired[Annotated[str, Field(description="Why a flag was raised.")]]


@with_config(_CLOSED)
class Result(TypedDict):
    id: NotRequired[Annotated[PairId, Field(examples=["seg-1"])]]
    score: Annotated[float, Field(description="On the model's scale.", examples=[0.91])]
    flags: Annotated[list[Flag], Field(examples=[[]])]
    accepted: NotRequired[
        Annotated[bool, Field(description="At least as good as `threshold`, and without a flag.")]
    ]
    source: NotRequired[Detail]
    translation: NotRequired[Detail]
    error_spans: NotRequired[list[ErrorSpan]]


class ModelName(TypedDict):
    name: Annotated[str, Field(examples=["accurate"])]
    fingerprint: Annotated[str, Field(description="Changes whenever a score could.")]


@with_config(_CLOSED)
class ScoreResponse(TypedDict):
    model: ModelName
    mean_score: Annotated[float, Field(examples=[0.91])]
    results: list[Result]


@with_config(_CLOSED)
class Ranking(TypedDict):
    id: NotRequired[Annotated[PairId, Field(examples=["seg-1"])]]
    best: Annotated[int, Field(description="The best candidate's index, from 0.", examples=[0])]
    results: Annotated[list[Result], Field(description="In the candidates' order.")]


@with_config(_CLOSED)
class RankResponse(TypedDict):
    model: ModelName
    items: list[Ranking]


class Model(ModelName):
    default: bool
    provider: Annotated[str, Field(description="The provider that really runs it.")]
    scale: Scale
    ranges: Ranges | None
    languages: Languages
    max_pieces: Annotated[int | None, Field(description="A longer text is flagged `truncated`.")]
    error_probability: bool


class Models(TypedDict):
    models: list[Model]


class Health(TypedDict):
    status: Literal["ok"]


class Fault(TypedDict):
    field: Annotated[str, Field(examples=["pairs[3].source"])]
    detail: Annotated[str, Field(examples=["Field required"])]
    pair: NotRequired[Annotated[int, Field(description="The pair's index, from 0.")]]


class ProblemDetails(TypedDict):
    """An error, as RFC 9457 defines it."""

    type: str
    title: str
    status: int
    detail: str
    errors: NotRequired[list[Fault]]
    max_pairs: NotRequired[
        Annotated[int, Field(description="With 413: how many of the first pairs would fit.")]
    ]

"""The scoring options, declared once for every interface.

A field of `Options` is an argument of `Scorer.score`, a field of `POST /score`, a flag of
`qeserve score` and a parameter for Ray and OpusFilter. Its description is its help text.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from qeserve.errors import input_error
from qeserve.glossary import Glossary
from qeserve.languages import TAG_PATTERN, standard_tag
from qeserve.results import Flag

LanguageTag = Annotated[
    str, AfterValidator(standard_tag), Field(json_schema_extra={"pattern": TAG_PATTERN})
]
# A row that could not be read has no pair, so it can never be accepted.
_IGNORABLE = tuple(flag.value for flag in Flag if flag is not Flag.UNREADABLE)
_IgnorableFlag: Any = Literal[_IGNORABLE]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    explain: bool = Field(
        default=True, description="Add each token's attention and error probability."
    )
    threshold: float | None = Field(
        default=None,
        description="Accept pairs that have no flag and score at least this well, "
        "on the model's scale. It adds `accepted` to each result.",
    )
    source_language: LanguageTag | None = Field(
        default=None, description="The source's BCP 47 tag. It turns on the language flags."
    )
    target_language: LanguageTag | None = Field(
        default=None, description="The translation's BCP 47 tag. It turns on the language flags."
    )
    glossary: Glossary | None = Field(
        default=None,
        description="Terms with their allowed translations. A term without `target` has to stay "
        "as it is. A miss raises the flag `terminology`.",
    )
    ignore_flags: list[_IgnorableFlag] = Field(
        default_factory=list,  # a plain default would be deep-copied for each request
        json_schema_extra={"default": []},
        max_length=64,
        fail_fast=True,
        description="Flags that are not raised.",
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Check the options that a user gave, and raise `InputError` for the first bad one."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise input_error(error) from None

    def for_pair(self, source_language: str | None, target_language: str | None) -> Self:
        """These options with the languages that one pair names, where it names any."""
        given = {"source_language": source_language, "target_language": target_language}
        own = {name: standard_tag(tag) for name, tag in given.items() if tag is not None}
        return self.model_copy(update=own) if own else self

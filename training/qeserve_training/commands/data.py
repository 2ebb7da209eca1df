"""The options that say how to read labelled data."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from qeserve.bundles.manifest import Scale
from qeserve.files import arguments
from qeserve.files.table import Layout

if TYPE_CHECKING:
    from qeserve_training.data.datasets import Dataset

Split = Literal["train", "dev", "test"]
SplitOption = Annotated[Split, typer.Option(help="The part of MLQE-PE; test is test20.")]


def _option(help: str, **more: Any) -> Any:
    return typer.Option(help=help, rich_help_panel="Labels", **more)


@dataclass(frozen=True)
class Data:
    data: Annotated[
        Path,
        typer.Argument(
            help="A table, Google's MQM TSV, WMT's line-aligned files, or MLQE-PE's checkout."
        ),
    ]
    label: Annotated[
        Literal["da", "hter"] | None, _option("Which label to use, where the data has both.")
    ] = None
    language_pair: Annotated[
        list[str] | None,
        _option("Only this pair, such as ro-en, or the pair of data that names none. Repeatable."),
    ] = None
    scale: Annotated[
        tuple[float, float] | None, _option("The worst and the best score.", metavar="WORST BEST")
    ] = None
    score_column: Annotated[str | None, _option("The score's column: a name or a number.")] = None
    post_edit_column: Annotated[str | None, _option("The post-edit's column.")] = None
    scol: arguments.SourceColumn = None
    tcol: arguments.TranslationColumn = None
    kind: arguments.Format = None
    encoding: arguments.Encoding = None
    header: arguments.Header = None
    sheet: arguments.Sheet = None

    def load(self, split: Split, model_scale: Scale | None = None) -> "Dataset":
        """On MLQE-PE, a model that predicts an edit rate is by default held to HTER."""
        from qeserve_training.data import datasets, mlqe

        columns = arguments.given_columns(
            source=self.scol,
            translation=self.tcol,
            score=self.score_column,
            post_edit=self.post_edit_column,
        )
        layout = Layout(columns, self.kind, self.encoding, self.header, self.sheet)
        request = datasets.Request(layout, self.label, tuple(self.language_pair or ()), self.scale)
        if model_scale and not model_scale.higher_is_better and mlqe.is_checkout(self.data):
            request = replace(request, label=self.label or "hter")
        return datasets.load(self.data, split, request)

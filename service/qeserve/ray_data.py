"""Scoring a Ray Data dataset. It needs the `ray` extra."""

import os
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
import ray

from qeserve.bundles.bundle import Bundle
from qeserve.errors import InputError
from qeserve.files.formats.parquet import with_results
from qeserve.files.pair_languages import language_columns, with_languages
from qeserve.files.table import Row, Table
from qeserve.options import Options
from qeserve.results import Flag, Result
from qeserve.scorer import Scorer


def score_dataset(
    dataset: ray.data.Dataset,
    *,
    source: str = "source",
    translation: str = "translation",
    model: str | os.PathLike[str] = "fast",
    workers: int | None = None,
    **options: Any,
) -> ray.data.Dataset:
    """The dataset with `score`, `flags` and, given a threshold, `accepted`.

    The other keywords are the options of `Scorer.score`, except `explain`.
    A column `lp`, or `source_language` and `target_language`, gives each row's languages.
    The bundle is read here and sent through Ray's object store, so the nodes need no copy of it.
    Without `workers`, their number grows with the cluster.
    """
    checked_options = Options.parse(dict(explain=False, **options))
    bundle = Bundle.load(model)
    bundle.manifest.scale.check_threshold(checked_options.threshold)
    return dataset.map_batches(
        _Worker,
        # Ray would replace a bare reference with a copy of the bundle, but not one inside a list.
        fn_constructor_args=([ray.put(bundle)], (source, translation), checked_options),
        compute=ray.data.ActorPoolStrategy(size=workers),
        batch_format="pyarrow",
        batch_size=1024,
    )


class _Worker:
    def __init__(self, bundle: list[Any], columns: tuple[str, str], options: Options) -> None:
        self._scorer = Scorer(ray.get(bundle[0]), threads=1)
        self._columns, self._options = columns, options
        # All batches pass through one reader of languages, which remembers what each column holds.
        self._waiting: deque[Row] = deque()
        self._read: Iterator[Row] | None = None

    def __call__(self, batch: pa.Table) -> pa.Table:
        # A field of a struct is named as in "translation.ro".
        named = batch if set(self._columns) <= set(batch.column_names) else batch.flatten()
        if missing := set(self._columns) - set(named.column_names):
            raise InputError(f"the dataset has no column {min(missing)!r}: {named.column_names}")
        sides = (named[name].cast(pa.string()).fill_null("").to_pylist() for name in self._columns)
        rows = self._rows(batch, list(zip(*sides, strict=True)))
        keys = ("source", "translation", "source_language", "target_language")
        pairs = (
            dict(zip(keys, (*row.pair, *(row.languages or ())), strict=False))
            for row in rows
            if row.pair
        )
        scored = iter(self._scorer.score(pairs, **dict(self._options)))
        threshold = self._options.threshold is not None
        worst = self._scorer.manifest.scale.worst
        unreadable = Result(worst, [Flag.UNREADABLE], False if threshold else None)
        results = [next(scored) if row.pair else unreadable for row in rows]
        return with_results(batch, results, threshold=threshold, explain=False)

    def _rows(self, batch: pa.Table, pairs: list[tuple[str, str]]) -> list[Row]:
        """Each pair with its languages. A row whose tag is invalid loses its pair."""
        table = Table("the dataset", "ray", iter(self._waiting.popleft, None), batch.column_names)
        if not (names := language_columns(table)):
            return [Row(0, [], pair) for pair in pairs]
        self._read = self._read or with_languages(table, table.rows)
        for pair, cells in zip(pairs, batch.select(names).to_pylist(), strict=True):
            self._waiting.append(Row(0, list(cells.values()), pair, names=names))
        return list(islice(self._read, len(pairs)))

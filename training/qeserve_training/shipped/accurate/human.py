"""People's labels, as groups of rival translations on the recipe's scale."""

import lzma
import zlib
from collections import defaultdict
from dataclasses import fields, replace
from itertools import pairwise
from pathlib import Path
from statistics import fmean, pstdev
from typing import Any, Literal

import numpy as np
import orjson
import regex

from qeserve.errors import InputError
from qeserve.text.words import Tokens
from qeserve_training.data import bio_mqm, mlqe
from qeserve_training.data.examples import Example, Spans, by_group, spread
from qeserve_training.shipped.accurate.labels import Labelled, Rivals, from_penalty, right

Split = Literal["train", "dev"]

# The score for 0 to 3 votes for a critical error. MT without one is still far from perfect.
_BY_VOTES = (0.75, 0.5, 0.15, 0.05)
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc\u3000-\u303f\uff00-\uffef]"
_NEEDLESS_SPACE = regex.compile(
    rf" (?=[.,;:!?%)\]”…]|['’](?:s|t|re|ve|ll|d|m)\b|n't\b|{_UNSPACED})|(?<=[(\[„$]|{_UNSPACED}) "
)


def detokenise(text: str) -> str:
    """Undo most of a tokenizer's spaces, by which a model could tell the corpora apart."""
    return regex.sub(r'" ([^"]*) "', r'"\1"', _NEEDLESS_SPACE.sub("", text))


def direct_assessments(root: Path) -> list[Rivals]:
    """MLQE-PE's training set: each MT output, and its post-edit where that differs."""
    edits = by_group(mlqe.post_edits(root, "train"))
    groups = []
    for name, examples in by_group(mlqe.read(root, "train")).items():
        # Pearson counts each language pair alike, however little its scores vary.
        weight = 0.45 / pstdev(example.score for example in examples)
        for example, edit in zip(examples, edits[name], strict=True):
            score = float(np.clip(example.score, 0, 1))
            rivals = [_rated(example, f"mlqe {name}", score=score, weight=weight)]
            if edit.hter:
                edited = right(example.source, detokenise(edit.translation), name, 0.3)
                rivals.append(replace(edited, score=max(score, 0.9)))
            groups.append(rivals)
    return groups


def critical_errors(root: Path, split: Split) -> list[Labelled]:
    """MLQE-PE's critical errors. A score under 0.5 means that most annotators found one."""
    examples = []
    for path in sorted(root.glob(f"data/catastrophic_errors/*_majority_{split}.tsv")):
        group = f"{path.name[:2]}-{path.name[2:4]}"
        for line in path.read_text("utf-8").rstrip("\n").split("\n"):
            _, source, translation, votes, _ = line.split("\t")
            score = _BY_VOTES[votes.count("1")]
            raters = f"critical {group}"
            examples.append(
                Labelled(source, detokenise(translation), score, group, 1.5, raters=raters)
            )
    return examples


def biomedical(root: Path) -> list[Rivals]:
    groups = defaultdict(list)
    for example in bio_mqm.read(root, "train"):
        score = from_penalty(example.mqm)
        rated = _rated(example, "bio-mqm", score=score, weight=0.6, word_weight=0.5)
        groups[example.group, example.source].append(rated)
    return list(groups.values())


def mqm_rows(root: Path, years: str) -> dict[str, list[Any]]:
    """The rows of each WMT set whose two-digit year the glob `years` matches."""
    paths = sorted(root.glob(f"wmt{years}.*.jsonl.xz"))
    if not paths:
        raise InputError(f"{root} has no wmt{years}.*.jsonl.xz")
    lines = {
        path.name.removesuffix(".jsonl.xz"): lzma.decompress(path.read_bytes()).splitlines()
        for path in paths
    }
    return {name: list(map(orjson.loads, own)) for name, own in lines.items()}


def expert_mqm(root: Path, split: Split) -> tuple[list[Rivals], list[list[Rivals]]]:
    """WMT 2020 to 2022: each source's distinct translations, and the runs of a document.

    In a run, each segment has the same systems in the same order.
    """
    groups, runs = [], []
    for name, rows in mqm_rows(root, "2[012]").items():
        segments = defaultdict(list)
        for row in rows:
            document = row["doc"] or str(row["seg"] // 8)
            if (zlib.crc32(document.encode()) % 12 == 0) == (split == "dev"):
                segments[document, row["seg"]].append(row)
        documents = defaultdict(list)
        for (document, _), own in sorted(segments.items()):
            same = defaultdict(list)
            for row in own:
                same[row["translation"]].append(row)
            merged = {text: _merged(equal, name) for text, equal in same.items()}
            groups.append(list(merged.values()))
            own.sort(key=lambda row: row["system"])
            documents[document].append([merged[row["translation"]] for row in own])
        runs += [
            run for run in documents.values() if all(len(a) == len(b) for a, b in pairwise(run))
        ]
    return groups, runs


def _merged(rows: list[Any], raters: str) -> Labelled:
    """One example from all ratings of a translation, which several systems may share."""
    source, translation = rows[0]["source"], rows[0]["translation"]
    mqm = fmean(row["mqm"] for row in rows)
    example = Labelled(
        source, translation, from_penalty(mqm), rows[0]["lp"], mqm=mqm, raters=raters
    )
    if rows[0]["raters"]:
        example.translation_error = _agreement(translation, rows, "spans", ("minor", "major"))
        example.translation_major = _agreement(translation, rows, "spans", ("major",))
        example.source_major = _agreement(source, rows, "source_spans", ("major",))
    return example


def _agreement(text: str, rows: list[Any], field: str, severities: tuple[str, ...]) -> Spans:
    """For each token, the share of the ratings that mark it."""
    marked = defaultdict(list)
    for n, row in enumerate(rows):
        for start, end, severity, category, rater in row[field]:
            if severity in severities and not category.startswith("Source"):
                marked[n, rater].append((start, end, 1.0))
    offsets, ratings = Tokens(text).offsets(), sum(row["raters"] for row in rows)
    shares = sum(
        (np.array(spread(sorted(spans), offsets)) for spans in marked.values()),
        np.zeros(len(offsets)),
    )
    return [(a, b, n / ratings) for (a, b), n in zip(offsets, shares.tolist(), strict=True) if n]


def _rated(example: Example, raters: str, **changes: Any) -> Labelled:
    kept = {field.name: getattr(example, field.name) for field in fields(example)}
    return replace(Labelled(**kept), raters=raters, translation_doubt=None, **changes)

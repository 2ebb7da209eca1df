"""The first stage: read the corpora and compress LaBSE, into the work folder."""

from collections import defaultdict
from itertools import chain
from pathlib import Path
from random import Random

from qeserve.bundles.bundle import Bundle
from qeserve.languages import primary_language
from qeserve_training.data import parallel
from qeserve_training.shipped.accurate import human, labse, prepared
from qeserve_training.shipped.accurate.dev import Dev
from qeserve_training.shipped.accurate.mixture import Mixture
from qeserve_training.shipped.accurate.written import Written
from qeserve_training.shipped.corpora import Corpora


def prepare(corpora: Corpora, work: Path) -> None:
    """After this, training needs nothing but `work`."""
    work.mkdir(parents=True, exist_ok=True)
    if not (work / prepared.FILE).exists():
        mixture = _mixture(corpora)
        mixture.inflections = labse.inflections(_texts(mixture))
        prepared.save(work, mixture, Dev.read(corpora))
    if not (work / prepared.START).exists():
        texts = chain.from_iterable(_texts(prepared.load(work)[0]).values())
        vocabulary, weights = labse.start(texts)
        (work / labse.SIDE.vocabulary).write_bytes(vocabulary)
        prepared.save_arrays(work / prepared.START, weights)


def _mixture(corpora: Corpora) -> Mixture:
    def by_language(texts: parallel.Parallel) -> dict[str, list[tuple[str, str]]]:
        pairs = defaultdict(list)
        for english, translations in parallel.part(texts, "train").items():
            for tag, translation in translations.items():
                pairs[primary_language(tag)].append((english, translation))
        return dict(pairs)

    languages = set(Bundle.load("fast").manifest.languages.target)
    mqm, runs = human.expert_mqm(corpora.wmt_mqm, "train")
    return Mixture(
        assessed=human.direct_assessments(corpora.mlqe_pe),
        critical=human.critical_errors(corpora.mlqe_pe, "train"),
        mqm=mqm,
        mqm_runs=runs,
        biomedical=human.biomedical(corpora.bio_mqm),
        written=Written.read(corpora.written),
        parallel={
            "tatoeba": parallel.tatoeba(corpora.tatoeba, languages),
            "tico": by_language(parallel.tico(corpora.tico)),
            "django": by_language(parallel.django(corpora.django)),
        },
        inflections={},
    )


def _texts(mixture: Mixture) -> dict[str, list[str]]:
    """A sample of each language's distinct sentences, with all the written ones."""
    texts, written = defaultdict(set), defaultdict(set)
    for rivals in (*mixture.assessed, *mixture.mqm, *mixture.biomedical):
        for language, text in zip(rivals[0].group.split("-"), rivals[0].pair, strict=True):
            texts[language].add(text)
    for corpus in mixture.parallel.values():
        for language, pairs in corpus.items():
            texts[language].update(translation for _, translation in pairs)
            texts["en"].update(english for english, _ in pairs[::20])
    for good, bad in mixture.written.sources:
        for example in (*good, *(example for _, example in bad[:1])):
            for language, text in zip(example.group.split("-"), example.pair, strict=True):
                written[language].add(text)
    return {
        language: [
            *Random(0).sample(sorted(own), min(len(own), 60_000)),
            *sorted(written[language]),
        ]
        for language, own in sorted(texts.items())
    }

"""The path from text to result, whichever way the text came in."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any, TypeGuard

from qeserve.bundles.bundle import DEFAULT_MODEL, Bundle
from qeserve.details import TokenOutputs
from qeserve.errors import BundleError, InputError, ProviderError, one_line
from qeserve.flags import find_flags, flag_spans
from qeserve.flags.truncated import find_unread
from qeserve.options import Options
from qeserve.ranking import choose_best
from qeserve.repeats import Repeats
from qeserve.results import Flag, Ranking, Result
from qeserve.runtime.cores import available_cpus
from qeserve.runtime.graph import Graph
from qeserve.runtime.inference import predict
from qeserve.runtime.optimised import optimised
from qeserve.runtime.session import installed_providers
from qeserve.text.tokenizer import Tokenizer

# Pairs are sorted by length in blocks of this many, which bounds the working memory.
_BLOCK_PAIRS = 2048
# (source, translation), or a mapping of those two that may also name the pair's own languages.
Pair = tuple[str, str] | Mapping[str, Any]
# (source, candidates), or such a mapping.
Item = tuple[str, Sequence[str]] | Mapping[str, Any]
# Gives a call's options for a pair's own source and target language, the same object each time.
_OptionsFor = Callable[[str | None, str | None], Options]


class Scorer:
    """Scores translations with one bundle. Threads may share it."""

    def __init__(
        self,
        model: str | os.PathLike[str] | Bundle = DEFAULT_MODEL,
        *,
        provider: str = "auto",
        threads: int | None = None,
    ) -> None:
        bundle = model if isinstance(model, Bundle) else Bundle.load(model)
        self.manifest = bundle.manifest
        self.fingerprint = bundle.manifest.fingerprint
        try:
            self.tokenizer = Tokenizer(bundle.manifest, bundle.files)
        except Exception as error:  # gzip, UTF-8 and `tokenizers` each raise their own type
            name = self.manifest.name
            raise BundleError(f"bundle {name} has a bad vocabulary: {one_line(error)}") from None
        provider, threads = provider.lower(), threads or available_cpus()
        if provider == "auto" and "cuda" in installed_providers():
            with suppress(ProviderError):
                self._open_graph(bundle, "cuda", threads)
                return
        self._open_graph(bundle, "cpu" if provider == "auto" else provider, threads)

    def score(self, pairs: Iterable[Pair], **options: Any) -> list[Result]:
        """One result for each pair, in order.

        The keywords, such as `threshold`, are the fields of `qeserve.options.Options`.
        """
        asked = self._parse_options(options)
        return self._score_in_blocks(_check_pair(n, pair, asked) for n, pair in enumerate(pairs))

    def rank(self, items: Iterable[Item], **options: Any) -> list[Ranking]:
        """For each source, its candidates' results and the best one. It takes `score`'s options."""
        asked = self._parse_options(options)
        checked = [_check_item(n, item, asked) for n, item in enumerate(items)]
        pairs = (((source, text), own) for source, texts, own in checked for text in texts)
        scored, scale = iter(self._score_in_blocks(pairs)), self.manifest.scale
        return [choose_best(list(islice(scored, len(texts))), scale) for _, texts, _ in checked]

    def score_batch(
        self, pairs: Sequence[tuple[str, str]], options: Sequence[Options], parallel_runs: int = 1
    ) -> list[Result]:
        """Score pairs that each have their own options, in so many runs of the graph at once."""
        manifest, scale, graph = self.manifest, self.manifest.scale, self.graph
        source, translation = self.tokenizer(pairs)
        # Before the graph runs, while the tokens are still in the processor's cache.
        all_flags = [
            find_flags(ours, theirs, asked, manifest.languages)
            for ours, theirs, asked in zip(source.texts, translation.texts, options, strict=True)
        ]
        explain = any(asked.explain for asked in options)
        prediction = predict(
            graph.run, source, translation, manifest, graph.provider, explain, parallel_runs
        )

        results = []
        for n, (score, asked) in enumerate(zip(prediction.scores.tolist(), options, strict=True)):
            flags = all_flags[n]
            is_cut = n in source.truncated or n in translation.truncated
            if is_cut and Flag.TRUNCATED not in asked.ignore_flags:
                flags[Flag.TRUNCATED] = find_unread(source, translation, n)
            result = Result(scale.worst if math.isnan(score) else round(score, 6), list(flags))
            if asked.explain:
                result.error_spans = flag_spans(flags, pairs[n])
            if asked.threshold is not None:
                result.accepted = not flags and scale.reaches(result.score, asked.threshold)
            results.append(result)

        if explain:
            tokens = TokenOutputs(
                source, translation, prediction, graph.has_errors, graph.has_source_errors
            )
            spans = tokens.error_spans(manifest.span_thresholds)
            for n, result in enumerate(results):
                if result.error_spans is not None:
                    result.source, result.translation = tokens.source[n], tokens.translation[n]
                    result.error_spans += spans[n]
        return results

    def _parse_options(self, options: Mapping[str, Any]) -> _OptionsFor:
        checked = Options.parse(options)
        self.manifest.scale.check_threshold(checked.threshold)
        return cache(checked.for_pair)

    def _score_in_blocks(self, pairs: Iterator[tuple[tuple[str, str], Options]]) -> list[Result]:
        results: list[Result] = []
        repeats = Repeats()
        while block := list(islice(pairs, _BLOCK_PAIRS)):
            repeats.store(self.score_batch(*repeats.add(*zip(*block, strict=True))))
            results += repeats.ready()
        return results

    def _open_graph(self, bundle: Bundle, provider: str, threads: int) -> None:
        """Open the graph, and accept the provider only if it gives the scores that Keras gave."""
        self.graph = Graph(optimised(bundle) if provider == "cpu" else bundle, provider, threads)
        references = self.manifest.references
        error_type = BundleError if provider == "cpu" else ProviderError
        failure = f"bundle {self.manifest.name} fails its reference pairs on {provider}"
        try:
            pairs = [(r.source, r.translation) for r in references]
            # Without the rules that would load a language's data, and slow the start.
            results = self.score(pairs, explain=False, ignore_flags=["numbers", "untranslated"])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise error_type(f"{failure}: {type(error).__name__}") from error
        for result, reference in zip(results, references, strict=True):
            if abs(result.score - reference.score) > self.manifest.tolerance:
                raise error_type(f"{failure}: it gives {result.score} for {reference.score}")


def _check_pair(index: int, pair: object, options: _OptionsFor) -> tuple[tuple[str, str], Options]:
    match pair:
        case [str(source), str(translation)]:
            return (source, translation), options(None, None)
        case {"source": str(source), "translation": str(translation), **others}:
            return (source, translation), _own_options(f"pair {index}", others, options)
    raise InputError(f"pair {index} is not two strings, (source, translation)")


def _check_item(index: int, item: object, options: _OptionsFor) -> tuple[str, list[str], Options]:
    match item:
        case [str(source), [*texts]] if _are_candidates(texts):
            return source, texts, options(None, None)
        case {"source": str(source), "candidates": [*texts], **others} if _are_candidates(texts):
            return source, texts, _own_options(f"item {index}", others, options)
    raise InputError(f"item {index} is not a source and a list of one or more strings")


def _are_candidates(texts: list[Any]) -> TypeGuard[list[str]]:
    return bool(texts) and all(isinstance(text, str) for text in texts)


def _own_options(name: str, fields: Mapping[Any, Any], options: _OptionsFor) -> Options:
    """The options with the languages that the other fields of a pair or an item give."""
    try:
        own = Options.parse({str(key): fields[key] for key in fields if key != "id"})
        if unknown := own.model_fields_set - {"source_language", "target_language"}:
            raise InputError(f"{min(unknown)} is not an option of a single pair")
        return options(own.source_language, own.target_language)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None

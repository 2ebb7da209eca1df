"""What the model learns from. Every shard has its share of every kind."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from random import Random
from typing import TypeVar

from qeserve_training.data import synthetic
from qeserve_training.data.examples import Spans
from qeserve_training.shipped.accurate import corruptions, slips
from qeserve_training.shipped.accurate.labels import GOOD, MAJOR, Labelled, Rivals, right, turned
from qeserve_training.shipped.accurate.written import MINOR_KINDS, Written

T = TypeVar("T")
# How many shards it takes to show each source once.
_JUDGED_SHARDS, _MQM_SHARDS, _WRITTEN_SHARDS = 20, 32, 12
_MOST_RIVALS = 6
# From these shards on, a later stage adds examples of what the earlier ones left weak.
_SECOND_STAGE, _THIRD_STAGE = 20, 27


@dataclass
class Mixture:
    assessed: list[Rivals]
    critical: list[Labelled]
    mqm: list[Rivals]
    mqm_runs: list[list[Rivals]]
    biomedical: list[Rivals]
    written: Written
    # Human translations without labels, by corpus and language, as (English, translation).
    parallel: dict[str, dict[str, list[tuple[str, str]]]]
    inflections: slips.Inflections

    def shard(self, number: int) -> list[Rivals]:
        random = Random(f"shard {number}")

        def share(items: list[T], shards: int = _JUDGED_SHARDS) -> list[T]:
            order = Random(number // shards).sample(range(len(items)), len(items))
            return [items[n] for n in order[number % shards :: shards]]

        mqm = share(self.mqm + self.biomedical, _MQM_SHARDS)
        human = [
            *(self._assessed(rivals, random) for rivals in share(self.assessed)),
            *([example] for example in share(self.critical)),
            *(some for own in mqm for some in _chunks(own, random)),
            *(self._rated_paragraphs(random) for _ in range(12)),
        ]
        made = [
            *(_written(*source, random) for source in share(self.written.sources, _WRITTEN_SHARDS)),
            *(self._corrupted(self._good(random), random) for _ in range(1_200)),
            *(self._misread(random) for _ in range(200)),
            *(self._slipped(random) for _ in range(200)),
            *(self._paragraphs(random) for _ in range(110)),
            *(self._refrains(random) for _ in range(8)),
            *(self._markup(random) for _ in range(40)),
            *(self._invariants(random) for _ in range(80)),
        ]
        if number >= _SECOND_STAGE:
            human += ([example] for example in share(self.critical, _JUDGED_SHARDS // 2))
            made += (self._near_numbers(random) for _ in range(250))
            # Most errors are made up, so without these a rare word comes to look like one.
            made += (self._good(random)[:1] for _ in range(1_200))
        if number >= _THIRD_STAGE:
            made += (_written(*source, random) for source in self.written.collocations * 8)
        return [*human, *(corruptions.restyled(rivals, random) for rivals in made if rivals)]

    @cached_property
    def _pools(self) -> tuple[list[list[Labelled]], list[float]]:
        """Right translations in lists of one direction and corpus, and how often each is drawn."""
        corpora = {
            name: [[right(*pair, f"en-{tag}", 0.4) for pair in own] for tag, own in pairs.items()]
            for name, pairs in self.parallel.items()
        }
        rated = chain.from_iterable((*self.mqm, *self.biomedical))
        for name, examples in {
            "written": [example for good, _ in self.written.sources for example in good],
            "edited": [rivals[1] for rivals in self.assessed if len(rivals) == 2],
            "rated": [example for example in rated if example.score >= GOOD],
        }.items():
            directions = defaultdict(list)
            for example in examples:
                directions[example.group].append(right(*example.pair, example.group, 0.4))
            corpora[name] = [pool for pool in directions.values() if len(pool) > 20]
        shares = {"tatoeba": 46, "tico": 14, "django": 14, "written": 12, "edited": 3, "rated": 8}
        pools, weights = [], []
        for name, own in corpora.items():
            sizes = [len(pool) ** 0.6 for pool in own]
            pools += own
            weights += [shares[name] * size / sum(sizes) for size in sizes]
        return pools, weights

    def _good(self, random: Random, count: int = 12) -> Rivals:
        """Right translations in one direction and from one corpus."""
        [pool] = random.choices(*self._pools)
        drawn = random.choices(pool, k=count)
        # Most everyday sentences are very short, and teach less than the longer ones.
        drawn[:2] = sorted(drawn[:2], key=lambda example: -len(example.source))
        return list(map(turned, drawn)) if random.random() < 0.4 else drawn

    def _corrupted(self, drawn: Rivals, random: Random) -> Rivals:
        good, *pool = drawn
        bad = corruptions.corrupt(good, pool, corruptions.ALL, self.written, random)
        return [good, *bad]

    def _misread(self, random: Random) -> Rivals:
        """A word of an English source is changed, so that the translation stays fluent."""
        good = self._good(random)[0]
        good = turned(good) if good.group.startswith("en-") else good
        bad = corruptions.corrupt(good, [good], {corruptions.confused: 1}, self.written, random)
        return [turned(example) for example in (good, *bad)] if bad else []

    def _near_numbers(self, random: Random) -> Rivals:
        versions = (corruptions.near_numbers(good, random) for good in self._good(random, 60))
        return next(filter(None, versions), [])

    def _slipped(self, random: Random) -> Rivals:
        good = self._good(random)[0]
        inflections = self.inflections.get(synthetic.target_language(good), {})
        return [good, bad] if (bad := slips.slipped(good, inflections, random)) else []

    def _assessed(self, rivals: Rivals, random: Random) -> Rivals:
        """MT output, often with its post-edit, and at times with a gross error put in."""
        rivals = rivals if random.random() < 0.3 else rivals[:1]
        if random.random() > 0.12:
            return rivals
        drawn = (own[0] for own in random.choices(self.assessed, k=40))
        pool = [example for example in drawn if example.group == rivals[0].group] or rivals
        bad = corruptions.corrupt(rivals[0], pool, corruptions.GROSS, self.written, random)
        return [*rivals, *bad]

    def _rated_paragraphs(self, random: Random) -> Rivals:
        [run] = random.choices(self.mqm_runs, [len(run) for run in self.mqm_runs])
        start = random.randrange(max(len(run) - 1, 1))
        systems = list(zip(*run[start : start + 2], strict=True))
        return [corruptions.joined(list(own)) for own in random.choices(systems, k=4)]

    @cached_property
    def _written_by_direction(self) -> dict[str, list[tuple[Rivals, list[tuple[str, Labelled]]]]]:
        directions = defaultdict(list)
        for good, bad in self.written.sources:
            directions[good[0].group].append((good, bad))
        return directions

    def _paragraphs(self, random: Random) -> Rivals:
        """A right paragraph, and the same with one sentence wrong or missing."""
        size = random.choice([2, 2, 2, 3, 3, 4, 6])
        if random.random() < 0.6:
            good, bad = random.choice(self.written.sources)
            others = random.choices(self._written_by_direction[good[0].group], k=size - 1)
            sentences = [random.choice(own) for own, _ in [(good, bad), *others]]
            error = random.choice(bad)[1] if bad else sentences[0]
        else:
            drawn = self._good(random)
            sentences, error = drawn[:size], self._corrupted(drawn, random)[-1]
        first, *rest = sentences
        place = random.randrange(size)
        if random.random() < 0.25:
            error, place = corruptions.left_out(first), random.choice([place, size - 1])
        return [corruptions.joined([*rest[:place], one, *rest[place:]]) for one in (first, error)]

    def _refrains(self, random: Random) -> Rivals:
        """A text that rightly repeats itself, as forms and lists do, and the same cut short."""
        drawn = self._good(random)[1 : random.randint(2, 3)]
        sentences = random.choices(drawn, k=random.randint(2, 8))
        kept = random.randint(1, len(sentences) - 1)
        short = [*sentences[:kept], *map(corruptions.left_out, sentences[kept:])]
        return [corruptions.joined(sentences), corruptions.joined(short)]

    def _markup(self, random: Random) -> Rivals:
        drawn = sorted(self._good(random), key=lambda example: len(example.source))
        first, bad = drawn[0], self._corrupted(drawn, random)[-1]
        good = right(*corruptions.marked_up(first, drawn[1], Random(seed := random.random())), "")
        texts = corruptions.marked_up(bad, drawn[1], Random(seed))
        return [good, Labelled(*texts, bad.score, weight=0.4)]

    def _invariants(self, random: Random) -> Rivals:
        """A name, number or address that stays as it is, and at times one that does not."""
        texts = [text for e in self._good(random) if (text := synthetic.invariant(e, random))]
        same = [right(text, text, "", 0.4) for text in texts[:1]]
        if len(texts) > 1 and texts[0].lower() != texts[1].lower() and random.random() < 0.4:
            same.append(Labelled(texts[0], texts[1], MAJOR / 2, weight=0.4))
        return same


def _chunks(rivals: Rivals, random: Random) -> Iterator[Rivals]:
    shuffled, chunks = random.sample(rivals, len(rivals)), -(-len(rivals) // _MOST_RIVALS)
    return (shuffled[n::chunks] for n in range(chunks))


def _written(good: Rivals, bad: list[tuple[str, Labelled]], random: Random) -> Rivals:
    """The written examples, or at times the same in the other direction.

    There the error is in the source and the translation is as people would write it, so that
    only a comparison of the two can find it.
    """
    if random.random() < 0.72:
        return [*good, *(example for _, example in bad)]
    reverse = [turned(example) for example in good]
    for kind, example in bad:
        if kind not in MINOR_KINDS | {"untranslated", "literal"}:
            omitted = example.translation_error if kind == "addition" else None
            own: Spans | None = [] if example.translation_error else None
            reverse.append(replace(turned(example), source_major=omitted or own))
    return reverse

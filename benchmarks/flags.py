"""The flags: which faults they find, how many human translations they flag, and their time."""

import gc
import re
import shutil
import subprocess
import time
from collections import Counter, defaultdict
from functools import cache, partial
from pathlib import Path
from random import Random
from typing import Annotated

import polib
import typer

import faults
from faults import Pair
from qeserve import Glossary, Scorer
from qeserve.bundles.manifest import Languages
from qeserve.flags import find_flags
from qeserve.flags.numbers.lexicon import lexicon_of
from qeserve.flags.placeholders import placeholders_differ
from qeserve.languages import parse_tag, standard_tag
from qeserve.options import Options
from qeserve.text.words import Tokens
from qeserve_training.data import parallel
from qeserve_training.evaluation.reports import markdown

FAULTS_OF_A_KIND = 1000
# Each is repeated to the length under test, as the source and as the translation.
WORST_TEXTS = [
    ("{}", "%s"),
    ("%s ", "%d "),
    ("%1 $1 :a ", "{a} "),
    ("<b>", "</b>"),
    ("<a b ", "<a href='"),
    ("{a,plural,other{", "{a,plural,other{#}}"),
    ("[a](", "](("),
    ("http://%20", "a@a.a-"),
    ("1 ", "2 "),
    ("1,", "1."),
    ("1 mi ", "1 kg "),
    ("two hundred ", "zwei "),
    ("1万", "三"),
    ("5 months ", "5 Stück "),
    ("3 May ", "3 Sptmbr "),
    ("We do go. ", "We do go. Wir. "),
    ("\u0f73", "\u0f73"),
    ("a\u0301\u0316", "\u0316\u0301"),
]


@cache
def options_for(tag: str | None) -> Options:
    return Options(source_language="en", target_language=tag) if tag else Options()


def flags_of(pair: Pair, *, languages: bool = True) -> dict:
    options = options_for(pair.tag if languages else None)
    if pair.glossary:
        options = options.model_copy(update={"glossary": Glossary(pair.glossary)})
    return find_flags(Tokens(pair.source), Tokens(pair.translation), options, Languages())


def news(checkout: Path) -> list[Pair]:
    english, references = parallel.ntrex(checkout)
    return [
        Pair(source, translation, standard_tag(tag))
        for tag, lines in references.items()
        for source, translation in zip(english, lines, strict=True)
    ]


def health(checkout: Path) -> list[Pair]:
    texts = parallel.tico(checkout).items()
    return [Pair(s, t, standard_tag(tag)) for s, others in texts for tag, t in others.items()]


def catalogs(checkout: Path) -> list[Pair]:
    """Every translated form. A plural form goes with the source form that its variables fit."""
    pairs = []
    for path in sorted(checkout.rglob("locale/*/LC_MESSAGES/django*.po")):
        tag = standard_tag(path.parents[1].name)
        for entry in polib.pofile(str(path)).translated_entries() if tag[:2] != "en" else ():
            sources = [entry.msgid_plural or entry.msgid, entry.msgid]
            for form in entry.msgstr_plural.values() or [entry.msgstr]:
                fitting = (source for source in sources if not placeholders_differ(source, form))
                pairs.append(Pair(next(fitting, sources[0]), form, tag))
    return pairs


def share(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else "–"


def spells_numbers(pair: Pair) -> bool:
    return lexicon_of(parse_tag(pair.tag)).spells_numbers


def inject(pairs: list[Pair], fault) -> list[Pair]:
    """Only pairs that raise no flag as they are get a fault."""
    random, faulty = Random(0), []
    for pair in pairs:
        if (changed := fault(pair, random)) and not flags_of(pair):
            faulty.append(changed)
            if len(faulty) == FAULTS_OF_A_KIND:
                break
    return faulty


def term_fault(interface: list[Pair]):
    """Django's one-word messages serve as each language's glossary."""
    terms = defaultdict(dict)
    for pair in interface:
        if pair.source.isalpha() and pair.translation.isalpha() and pair.source != pair.translation:
            terms[pair.tag][pair.source.lower()] = pair.translation.lower()
    return lambda pair, _: len(terms[pair.tag]) > 9 and faults.replace_term(pair, terms[pair.tag])


def recall(sentences: list[Pair], interface: list[Pair], show: int) -> str:
    mixed = [pair for two in zip(sentences, interface, strict=False) for pair in two]
    kinds = faults.KINDS | {"terminology": {"another term": term_fault(interface)}}
    pools = {"numbers": sentences, "placeholders": interface, "terminology": interface}
    rows = []
    for flag, named in kinds.items():
        for name, fault in named.items():
            faulty = inject(pools.get(flag, mixed), fault)
            missed = [pair for pair in faulty if flag not in flags_of(pair)]
            total, lost = (sum(map(spells_numbers, some)) for some in (faulty, missed))
            unnamed = sum(flag in flags_of(pair, languages=False) for pair in faulty)
            found = len(faulty) - len(missed)
            shares = (
                share(found, len(faulty)),
                share(total - lost, total),
                share(unnamed, len(faulty)),
            )
            rows.append([f"`{flag}`", name, len(faulty), *shares])
            for pair in list(filter(spells_numbers, missed))[:show]:
                print(f"missed {name}, {pair.tag}: {pair.source!r} → {pair.translation!r}")
    header = ["flag", "fault", "pairs", "flagged", "with CLDR's number words", "no languages given"]
    return markdown(header, rows)


def false_alarms(corpora: dict[str, list[Pair]], show: int) -> str:
    names = ["untranslated", "numbers", "placeholders", "wrong_language"]
    rows = []
    for corpus, pairs in corpora.items():
        for languages in (True, False):
            flagged = [(p, flags) for p in pairs if (flags := flags_of(p, languages=languages))]
            counts = Counter(flag for _, flags in flagged for flag in flags)
            shares = (f"{n / len(pairs):.2%}" for n in (*(counts[f] for f in names), len(flagged)))
            rows.append(
                [corpus + ("" if languages else ", no languages"), f"{len(pairs):,}", *shares]
            )
            for pair, flags in flagged[:show] if languages else ():
                said = "; ".join(found[0].message for found in flags.values())
                print(f"{corpus}, {pair.tag}: {said}\n  {pair.source!r}\n  {pair.translation!r}")
    return markdown(["human translations", "pairs", *names, "any"], rows)


def against_msgfmt(interface: list[Pair]) -> str:
    """Delete or insert one character near a variable, and ask msgfmt which results are invalid."""
    random, catalog, pairs = Random(0), polib.POFile(wrapwidth=0), {}
    catalog.metadata = {"Content-Type": "text/plain; charset=UTF-8"}
    for n, pair in enumerate(p for p in interface if re.search(r"%\(|%[sd]|\{\w+\}", p.source)):
        places = [match.start() for match in re.finditer("[%{}]", pair.translation)] or [0]
        cut = random.choice(places) + random.randint(0, 2)
        inserted = random.choice(["", "", " ", "%", "x", "\n", "{", "}"])
        broken = pair.translation[:cut] + inserted + pair.translation[cut + (not inserted) :]
        kind = "python-format" if "%" in pair.source else "python-brace-format"
        catalog.append(
            polib.POEntry(msgctxt=str(n), msgid=pair.source, msgstr=broken, flags=[kind])
        )
        pairs[str(n)] = Pair(pair.source, broken, pair.tag)
    text = str(catalog)
    done = subprocess.run(
        ["msgfmt", "-c", "-o", "/dev/null", "-"], input=text.encode(), capture_output=True
    )
    contexts, context = [], None
    for line in text.split("\n"):
        context = line.split('"')[1] if line.startswith("msgctxt") else context
        contexts.append(context)
    lines = re.findall(r":(\d+): (?!warning)", done.stderr.decode(errors="replace"))
    rejected = [pairs[name] for name in sorted({contexts[int(n) - 1] for n in lines} - {None})]
    missed = [pair for pair in rejected if "placeholders" not in flags_of(pair)]
    for pair in missed[:20]:
        print(f"msgfmt alone rejects: {pair.source!r} → {pair.translation!r}")
    return (
        f"msgfmt rejects {len(rejected):,} of {len(pairs):,}; {len(missed)} of those get no flag."
    )


def cpu_seconds(job, rounds: int = 3) -> float:
    times = []
    for _ in range(rounds):
        started = time.process_time()
        job()
        times.append(time.process_time() - started)
    return min(times)


def large_glossary(pairs: list[Pair], size: int = 50_000) -> list[dict]:
    """Every twentieth long word of the sources, filled up with phrases of the sources' words."""
    words = sorted({w for pair in pairs for w in re.findall(r"\b[a-z]{5,}\b", pair.source)})
    random = Random(0)
    phrases = (" ".join(random.sample(words, random.randint(2, 3))) for _ in range(size))
    terms = [*words[::20], *phrases][:size]
    return [{"source": term, "target": [term[::-1]]} for term in terms]


def time_shares(scorer: Scorer, some: list[Pair]) -> list[str]:
    """The flags are timed alone, since a difference of two whole runs is mostly noise.

    They take turns with the scorer, on blocks of pairs that they have not seen. The first block
    loads the tables, and is not counted.
    """
    named, supported = options_for(some[0].tag), Languages()
    with_terms = named.model_copy(update={"glossary": Glossary(large_glossary(some))})
    seconds = Counter()
    for n, start in enumerate(range(0, len(some), 100)):
        pairs = [(pair.source, pair.translation) for pair in some[start : start + 100]]
        tokens = [(Tokens(source), Tokens(translation)) for source, translation in pairs]
        gc.freeze()  # or a collection would walk the corpus and the glossary, in one block's time
        options = named if n % 2 else options_for(None)

        def flags(options: Options, tokens=tokens) -> float:
            return cpu_seconds(lambda: [find_flags(*t, options, supported) for t in tokens], 1)

        taken = {("flags", n % 2): flags(options)}
        taken["whole", n % 2] = cpu_seconds(partial(scorer.score, pairs, **dict(options)), 1)
        if n % 2:
            taken["terms"] = flags(with_terms) - flags(named)
        seconds.update(taken if n > 1 else {})
    shares = (f"{seconds['flags', n] / seconds['whole', n]:.0%}" for n in (0, 1))
    return [*shares, f"{seconds['terms'] / seconds['whole', 1]:+.0%}"]


def times(sentences: list[Pair]) -> str:
    scorer = Scorer("fast", threads=1)
    rows = [
        [f"en–{tag[:2]}", *time_shares(scorer, [pair for pair in sentences if pair.tag == tag])]
        for tag in ("de", "ru", "zh-Hans-CN")
    ]
    return markdown(["share of `fast`'s time", "no languages", "languages", "50,000 terms"], rows)


def worst_texts() -> str:
    glossary = [{"source": "a", "target": ["b"]}, {"source": "two hundred", "target": ["c d"]}]
    rows = []
    for texts in WORST_TEXTS:
        seconds = []
        for length in (20_000, 200_000):
            pair = Pair(*(text * (length // len(text)) for text in texts), "de", glossary)
            seconds.append(cpu_seconds(lambda pair=pair: flags_of(pair), 1 + (length < 10**5)))
        shown = " against ".join(f"`{text!a}`" for text in texts)
        rows.append(
            [shown, *(f"{s * 1000:.0f} ms" for s in seconds), f"{seconds[1] / seconds[0]:.0f}×"]
        )
    return markdown(["repeated", "20,000 characters", "200,000", "ratio"], rows)


def main(
    ntrex: Path,
    django: Path,
    tico: Path,
    only: Annotated[str, typer.Option(help="Some of: recall alarms msgfmt time worst")] = "",
    sample: Annotated[int, typer.Option(help="Pairs of each corpus for false alarms.")] = 10**6,
    show: Annotated[int, typer.Option(help="Examples to print of misses and alarms.")] = 0,
) -> None:
    @cache
    def corpus(read, path: Path) -> list[Pair]:
        pairs = read(path)
        Random(0).shuffle(pairs)
        return pairs

    def sentences() -> list[Pair]:
        pairs = corpus(news, ntrex) + corpus(health, tico)
        return Random(0).sample(pairs, len(pairs))

    def humans() -> dict[str, list[Pair]]:
        named = {"NTREX": (news, ntrex), "Django": (catalogs, django)}
        return {name: corpus(*source)[:sample] for name, source in named.items()}

    parts = {
        "recall": lambda: recall(sentences(), corpus(catalogs, django), show),
        "alarms": lambda: false_alarms(humans(), show),
        "msgfmt": lambda: shutil.which("msgfmt") and against_msgfmt(corpus(catalogs, django)),
        "time": lambda: times(corpus(news, ntrex)),
        "worst": worst_texts,
    }
    for name in only.split() or parts:
        print(parts[name](), end="\n\n", flush=True)


if __name__ == "__main__":
    typer.run(main)

"""The shipped models, held to sentences that were written for this test."""

from pathlib import Path
from statistics import median

import onnx
import pytest

from qeserve.bundles.bundle import SHIPPED, read_manifest

PAIRS = [
    ("The bakery on the corner opens at dawn.", "Die Bäckerei an der Ecke öffnet im Morgengrauen."),
    (
        "My sister repairs old bicycles in her garage.",
        "Ma sœur répare de vieux vélos dans son garage.",
    ),
    ("The river froze early this winter.", "Этой зимой река замёрзла рано."),
    ("We planted apple trees behind the school.", "我们在学校后面种了苹果树。"),
    ("The doctor will call you tomorrow morning.", "डॉक्टर कल सुबह आपको फ़ोन करेंगे।"),
    ("Heavy rain closed the mountain road.", "أغلقت الأمطار الغزيرة الطريق الجبلي."),
    (
        "Los pescadores volvieron al puerto antes de la tormenta.",
        "The fishermen returned to the harbour before the storm.",
    ),
    ("この図書館は日曜日も開いています。", "This library is also open on Sundays."),
    ("Lapset rakensivat lumilinnan pihalle.", "The children built a snow castle in the yard."),
    ("Il treno per la capitale è in ritardo.", "O comboio para a capital está atrasado."),
]
# The operators of the shipped graphs, each in the CUDA provider's list of kernels for opset 17.
CUDA_OPERATORS = """Abs Add Cast Concat CumSum Div Equal Floor Gather GlobalMaxPool Log LSTM
MatMul Max Min Mul Not ReduceMax ReduceSum Relu Reshape Shape Sigmoid Slice Softmax Split Sqrt
Squeeze Sub Tanh Transpose Unsqueeze"""


@pytest.fixture(scope="module")
def scorer(shipped_scorer):
    return shipped_scorer


@pytest.fixture(scope="module")
def score(scorer):
    return lambda *pairs: [result.score for result in scorer.score(pairs)]


def test_a_result_does_not_depend_on_its_batch(scorer):
    for pair, together in zip(PAIRS, scorer.score(PAIRS), strict=True):
        [alone] = scorer.score([pair])
        assert together.score == pytest.approx(alone.score, abs=1e-4)
        for name in ("attention", "error_probability"):
            values = [getattr(result.translation, name) for result in (together, alone)]
            assert values[0] == pytest.approx(values[1], abs=1e-4)


@pytest.mark.parametrize("index", range(len(PAIRS)))
def test_a_translation_beats_its_spoilings(score, index):
    source, translation = PAIRS[index]
    good, unrelated, copy, half, looping = score(
        (source, translation),
        (source, PAIRS[index - 1][1]),
        (source, source),
        (source, translation[: len(translation) // 2]),
        (source, " ".join([translation] * 3)),
    )
    assert good > 0.5
    assert copy < 0.35
    assert unrelated < good
    assert max(half, looping) < good - 0.1


def test_one_scale_serves_all_languages(score):
    assert median(score(*PAIRS)) > 0.75
    assert median(score(*((s, PAIRS[n - 1][1]) for n, (s, _) in enumerate(PAIRS)))) < 0.25


@pytest.mark.parametrize("text", ["Bluetooth", "OK", "42", "https://example.org/help", "Helsinki"])
def test_what_stays_the_same_scores_well(score, text):
    assert score((text, text))[0] > 0.65


@pytest.mark.parametrize(
    ("source", "right", "wrong"),
    [
        ("Cancel", "Abbrechen", "Drucken"),
        ("Window", "Fenêtre", "Enregistrer"),
        ("New folder", "Новая папка", "Выйти"),
    ],
)
def test_short_strings(score, source, right, wrong):
    good, bad = score((source, right), (source, wrong))
    assert good > bad + 0.25


def test_the_end_of_a_long_text_counts(score):
    lines = Path(__file__).with_name("story.tsv").read_text("utf-8").splitlines()
    source, translation = zip(*(line.split("\t") for line in lines), strict=True)
    endings = (translation[12:], [], [PAIRS[0][1], "Meine Tante spielt abends gern Klavier."] * 2)
    whole, *others = score(
        *((" ".join(source), " ".join([*translation[:12], *e])) for e in endings)
    )
    assert whole > 0.65
    assert max(others) < whole - 0.08


def test_the_end_of_a_repetitive_text_counts(scorer):
    def side(pattern, numbers):
        return " ".join(pattern.format(n + 2) for n in numbers)

    source = side("The farmer sold {} sheep at the market.", range(40))
    pattern = "Der Bauer verkaufte {} Schafe auf dem Markt."
    start = side(pattern, range(30))
    endings = (side(pattern, range(30, 40)), "", "Meine Tante spielt abends gern Klavier. " * 10)
    whole, *others = scorer.score([(source, f"{start} {end}") for end in endings])
    assert (whole.flags, whole.score > 0.65) == ([], True)
    assert all(other.score < whole.score - 0.05 for other in others)


def test_the_wrong_word_has_the_highest_error_probability(scorer):
    pair = ("Der Lehrer schreibt einen langen Brief.", "The teacher writes a long potato.")
    side = scorer.score([pair])[0].translation
    assert max(zip(side.error_probability, side.tokens, strict=True))[1] == "potato"


@pytest.mark.parametrize(("name", "size"), [("fast", 45e6), ("accurate", 100e6)])
def test_a_bundle_is_small_and_knows_its_languages(name, size):
    assert sum(path.stat().st_size for path in (SHIPPED / name).iterdir()) <= size
    assert max(path.stat().st_size for path in (SHIPPED / name).iterdir()) <= 45e6
    languages = read_manifest(SHIPPED / name).languages.target
    assert len(languages) >= 80
    assert {"en", "de", "zh", "ar", "no"} <= set(languages)


def test_the_graph_has_two_fused_encoders_and_only_what_cuda_runs():
    nodes = onnx.load(SHIPPED / "fast/model.onnx", load_external_data=False).graph.node
    assert {node.op_type for node in nodes} <= set(CUDA_OPERATORS.split())
    encoders = [node for node in nodes if node.op_type == "LSTM"]
    assert [len(node.input) for node in encoders] == [5, 5]
    assert {a.name for node in encoders for a in node.attribute} == {"direction", "hidden_size"}

"""What only `accurate` catches, on sentences that were written for this test."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from qeserve import Scorer
from qeserve.bundles.bundle import SHIPPED, Bundle
from qeserve.runtime.graph import Graph
from qeserve.runtime.inference import predict

# Source, right translation, and the words that are replaced by wrong ones.
ONE_WORD = [
    ("The pharmacy opens after lunch.", "Die Apotheke öffnet nach dem Mittagessen.", "nach", "vor"),
    ("He broke his left wrist.", "Il s'est cassé le poignet gauche.", "poignet", "genou"),
    (
        "Prices rose sharply in autumn.",
        "Los precios subieron mucho en otoño.",
        "subieron",
        "bajaron",
    ),
    ("我们周三去看奶奶。", "We are going to see Grandma on Wednesday.", "Wednesday", "Saturday"),
    ("The box holds 48 candles.", "В коробке 48 свечей.", "48", "84"),
    ("DO NOT TOUCH THE GLASS", "NON TOCCARE IL VETRO", "VETRO", "CAVO"),
]
# Those of the CUDA provider's kernels for opset 17 that the graph in floats uses.
CUDA_OPERATORS = """Add Cast Concat Div Equal Erf Gather GlobalMaxPool Greater GreaterOrEqual
LayerNormalization Less Log MatMul Min Mul Not Range ReduceMax ReduceSum Reshape Shape Sigmoid Slice
Softmax Split Sqrt Squeeze Sub Tanh Transpose Unsqueeze"""


@pytest.fixture(scope="module")
def scorer():
    return Scorer()


def verdicts(scorer, source, *translations):
    results = scorer.score((source, translation) for translation in translations)
    return [result.score >= scorer.manifest.ranges.good for result in results]


def test_it_is_the_default(scorer):
    assert scorer.manifest.name == "accurate"


@pytest.mark.parametrize(("source", "right", "word", "error"), ONE_WORD)
def test_one_wrong_word_fails_and_is_marked(scorer, source, right, word, error):
    wrong = right.replace(word, error)
    assert verdicts(scorer, source, right, wrong) == [True, False]
    [result] = scorer.score([(source, wrong)])
    marked = [s.text for s in result.error_spans if (s.cause, s.severity) == ("model", "major")]
    assert any(error in text for text in marked)


@pytest.mark.parametrize(
    "pattern",
    [
        "Sure! Here's your sentence in German: {}",
        "{}\n\n(Note: I kept the polite form of address.)",
        "```\n{}\n```",
        "I'm afraid I am unable to translate that for you.",
        "Bitte gießen Sie the plants every evening.",
    ],
)
def test_what_a_chat_model_adds_or_leaves_untranslated_fails(scorer, pattern):
    source, right = (
        "Please water the plants every evening.",
        "Bitte gießen Sie jeden Abend die Pflanzen.",
    )
    assert verdicts(scorer, source, right, pattern.format(right)) == [True, False]


@pytest.mark.parametrize(
    ("source", "right"),
    [
        ("The exam was a piece of cake.", "Die Prüfung war ein Kinderspiel."),
        ("Note: the lift is out of order.", "Remarque : l'ascenseur est en panne."),
        (
            "{count, plural, one {# new photo} other {# new photos}}",
            "{count, plural, one {# neues Foto} other {# neue Fotos}}",
        ),
    ],
)
def test_an_idiom_a_note_or_a_message_that_is_right_passes(scorer, source, right):
    assert verdicts(scorer, source, right) == [True]


def test_a_paragraph_is_as_bad_as_its_one_wrong_sentence(scorer):
    lines = Path(__file__).with_name("story.tsv").read_text("utf-8").splitlines()[:9]
    sources, translations = map(list, zip(*(line.split("\t") for line in lines), strict=True))
    source, right, word, error = ONE_WORD[0]
    paragraph = " ".join([*sources[:5], source, *sources[5:]])
    lone, whole, with_error = scorer.score(
        [
            (source, right.replace(word, error)),
            *(
                (paragraph, " ".join([*translations[:5], sentence, *translations[5:]]))
                for sentence in (right, right.replace(word, error))
            ),
        ]
    )
    assert with_error.score <= lone.score < whole.score - 0.1


def test_the_graph_for_other_providers_is_within_the_tolerance(scorer):
    pairs = [(source, right) for source, right, *_ in ONE_WORD]
    floats = Graph(Bundle.load("accurate"), "cpu", 1, in_floats=True)
    expected = predict(floats.run, *scorer.tokenizer(pairs), scorer.manifest).scores
    gaps = np.abs(expected - [result.score for result in scorer.score(pairs)])
    assert 0 < gaps.max() < scorer.manifest.tolerance
    graph = onnx.load(SHIPPED / "accurate/model.float.onnx", load_external_data=False).graph
    assert {node.op_type for node in graph.node} <= set(CUDA_OPERATORS.split())

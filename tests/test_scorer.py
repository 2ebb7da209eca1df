import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qeserve import InputError, ProviderError, Scorer
from qeserve.bundles.manifest import Scale
from qeserve.runtime.session import installed_providers
from toy import toy_bundle

texts = st.text(max_size=60) | st.sampled_from(
    ["Das Haus ist rot.", "the house " * 200, "好" * 300]
)


@given(st.lists(st.tuples(texts, texts), max_size=6))
def test_a_result_is_well_formed_and_ignores_its_neighbours(shipped_scorer, pairs):
    for pair, result in zip(pairs, shipped_scorer.score(pairs), strict=True):
        [alone] = shipped_scorer.score([pair])
        assert result.score == pytest.approx(alone.score, abs=1e-4)
        assert 0 <= result.score <= 1
        assert result.flags == alone.flags
        sides = zip(
            pair,
            (result.source, result.translation),
            (alone.source, alone.translation),
            strict=True,
        )
        for text, side, single in sides:
            assert [text[a:b] for a, b in side.offsets] == side.tokens
            assert len(side.attention) == len(side.tokens)
            assert sum(side.attention) == pytest.approx(1 if side.tokens else 0, abs=1e-5)
            assert side.attention == pytest.approx(single.attention, abs=1e-4)
            assert side.error_probability == pytest.approx(single.error_probability, abs=1e-4)


def test_attention_is_the_models_own(toy_scorer):
    [result] = toy_scorer.score([("good .", "the")])
    assert result.source.attention == pytest.approx([0.880797, 0.119203], abs=1e-6)
    assert result.score == pytest.approx(0.865483, abs=1e-6)
    assert result.source.error_probability is None


@pytest.mark.parametrize("blank", ["", "   ", "\u200b", "\n\u00a0"])
def test_a_blank_side_gets_the_worst_score(toy_scorer, blank):
    first, second, third = toy_scorer.score([("good", blank), ("good", "good"), (blank, "good")])
    assert (first.score, first.flags) == (third.score, third.flags) == (0, ["empty"])
    assert first.source.attention == [1]
    assert second.score > 0.9


def test_lower_is_better_turns_threshold_and_empty_round():
    scorer = Scorer(toy_bundle(scale=Scale(higher_is_better=False)))
    results = scorer.score([("bad", "bad"), ("good", "good"), ("bad", "")], threshold=0.3)
    assert [result.accepted for result in results] == [True, False, False]
    assert results[2].score == 1


def test_a_flag_blocks_acceptance_and_an_equal_score_does_not(toy_scorer):
    results = toy_scorer.score([("good", "bad"), ("good 15", "good 50")], threshold=0.5)
    assert [(r.score >= 0.5, r.accepted) for r in results] == [(True, True), (True, False)]


def test_a_fixed_length_flags_what_it_cuts():
    fits, cut = Scorer(toy_bundle(length=3)).score([("a b c", "d"), ("d", "a b c good")])
    assert (fits.flags, cut.flags) == ([], ["truncated"])
    assert cut.translation.attention == pytest.approx([1 / 3, 1 / 3, 1 / 3, 0])


def test_windows_read_all_of_a_long_text(toy_scorer):
    start = "the house . " * 6
    pairs = [("das haus . " * 7, start + end) for end in ("good good .", "bad bad .")]
    good, bad = Scorer(toy_bundle(window=4)).score(pairs)
    assert good.score > bad.score
    assert min(good.translation.attention) > 0
    # Read whole, the two strong words would take most of the attention.
    assert good.score < toy_scorer.score(pairs)[0].score - 0.05


def test_normal_forms_score_alike(shipped_scorer):
    pair = ("Șoferul a oprit lângă pădure. 한국어 ज़रूर", "The chauffeur stopped at the café.")
    forms = [tuple(unicodedata.normalize(form, text) for text in pair) for form in ("NFC", "NFD")]
    composed, decomposed = shipped_scorer.score(forms)
    assert composed.score == decomposed.score


@pytest.mark.parametrize("special", ["[PAD]", "[UNK]", "<pad>", "[CLS]"])
def test_special_tokens_are_ordinary_text(shipped_scorer, special):
    spaced = f"{special[0]} {special[1:-1]} {special[-1]}"
    typed, apart = shipped_scorer.score([(f"a {special} b", "c"), (f"a {spaced} b", "c")])
    assert typed.score == apart.score
    assert min(typed.source.attention) > 0


@pytest.mark.parametrize("pairs", [["ab"], [("a",)], [("a", None)], ("source", "translation")])
def test_what_is_no_pair_is_refused(toy_scorer, pairs):
    with pytest.raises(InputError, match="pair 0"):
        toy_scorer.score(pairs)


@pytest.mark.parametrize(
    "option", [{"threshold": float("nan")}, {"threshold": 70}, {"target_language": "German"}]
)
def test_a_bad_option_is_refused(toy_scorer, option):
    with pytest.raises(InputError, match=r"scale|BCP 47"):
        toy_scorer.score([("a", "b")], **option)


@pytest.mark.skipif("cuda" in installed_providers(), reason="this onnxruntime has CUDA")
def test_cuda_never_falls_back(toy):
    with pytest.raises(ProviderError, match="onnxruntime-gpu"):
        Scorer(toy, provider="cuda")


def test_the_service_imports_no_training_library_and_sends_no_telemetry():
    program = (
        "import os, sys, qeserve.http.server.worker, qeserve.files.command\n"
        "qeserve.Scorer().score([('a', 'b')])\n"
        "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'\n"
        "print(*{name.split('.')[0] for name in sys.modules})"
    )
    modules = subprocess.check_output([sys.executable, "-c", program], env={}, text=True).split()
    assert "onnxruntime" in modules
    assert not {"tensorflow", "keras", "qeserve_export", "qeserve_training", "py3langid"} & set(
        modules
    )

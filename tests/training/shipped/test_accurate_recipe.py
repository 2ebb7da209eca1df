"""The recipe of `accurate`, from the committed examples through training, on a tiny encoder."""

import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest

import tiny_bert
import tiny_encoder
from qeserve.text.tokenizer import Tokenizer
from qeserve_export.architectures import joined
from qeserve_export.architectures.cross_encoder import CrossEncoder
from qeserve_export.architectures.transformer import pretrained_weights
from qeserve_export.onnx.conversion import keras_runner
from qeserve_training.shipped.__main__ import JAX_ENVIRONMENT
from qeserve_training.shipped.accurate import corruptions, prepared, shards, slips
from qeserve_training.shipped.accurate.dev import meaning_rows
from qeserve_training.shipped.accurate.labels import Labelled, right, wrong
from qeserve_training.shipped.accurate.written import Written

DATA = Path(__file__).parents[3] / "data"
TOKENIZER = Tokenizer(tiny_encoder.MANIFEST, tiny_encoder.FILES)
SHAPE = replace(tiny_encoder.SHAPE, depth=2)
SETTINGS = replace(tiny_encoder.SETTINGS, shape=SHAPE)


@pytest.fixture(scope="module")
def written():
    return Written.read(DATA)


def couples(count):
    random, groups = Random(count), []
    for _ in range(count):
        before, after = (" ".join(random.choices(["the", "good"], k=8)) for _ in range(2))
        good = right("das haus " * random.randint(1, 5), f"{before} house {after}", "de-en")
        groups.append([good, wrong(good, f"{before} ", "bad", f" {after}")])
    return groups


def test_the_written_examples_do_not_hold_the_dev_set(written):
    sources = {good[0].source for good, _ in written.sources}
    assert len(sources) > 15_000
    assert sources.isdisjoint(row["source"] for row in meaning_rows(DATA))


def test_a_corruption_scores_lower_and_its_spans_lie_in_its_text(written):
    random, made = Random(0), 0
    pool = [good[0] for good, _ in written.sources if good[0].group == "en-de"]
    for good in random.sample(pool, 300):
        for bad in corruptions.corrupt(good, pool, corruptions.ALL, written, random):
            whole = corruptions.joined([good, bad])
            assert whole.score == pytest.approx(bad.score)
            assert bad.score < 0.5
            assert bad.translation != good.translation
            texts = [
                [e.translation[a:b] for a, b, _ in e.translation_major or []] for e in (bad, whole)
            ]
            assert texts[0] == texts[1]
            assert all(map(str.strip, texts[0]))
            made += 1
    assert made > 280


def test_a_slip_marks_the_words_that_it_changed():
    good, forms = right("Er geht heim.", "He walks back home.", "de-en"), {"walks": ["walk"]}
    made = (slips.slipped(good, forms, Random(seed)) for seed in range(30))
    marked = {(e.translation, e.translation[slice(*e.translation_error[0][:2])]) for e in made}
    assert marked == {
        ("He walk back home.", "walk"),
        ("He back walks home.", "back walks"),
        ("He walks home back.", "home back"),
    }


def test_packing_keeps_each_pair_once_and_rivals_in_one_batch():
    groups = [*couples(300), [Labelled("haus", "")], [Labelled("haus", "the " * 400)]]
    rows = shards.make_shard(groups, TOKENIZER, [""])["rows"]
    assert sorted(rows[rows >= 0]) == list(range(600))
    batches = [set(batch.ravel()) - {-1} for batch in np.split(rows, len(rows) // shards.ROWS)]
    assert len(batches) > 1
    assert all(n ^ 1 in batch for batch in batches for n in batch)


def on_jax(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | JAX_ENVIRONMENT, capture_output=True, text=True)


KERNELS = """
import jax, numpy as np
from qeserve_training.shipped.accurate import kernels

normal = np.random.default_rng(0).normal
values, scales = np.rint(normal(0, 30, (24, 40))).astype(np.int8), normal(1, 0.1, 40)
visible = np.kron(np.eye(2), np.ones((3, 3)))[None, None].repeat(2, 0) > 0

def attend(qkv):
    parts = (part.reshape(2, 6, 2, 4) for part in jax.numpy.split(qkv, 3, 2))
    return jax.nn.dot_product_attention(*parts, mask=visible).reshape(2, 6, 8)

for quick, plain, shapes in [
    (kernels.thin_product, jax.numpy.matmul, [(9, 24), (24, 4)]),
    (kernels.thin_product, jax.numpy.matmul, [(9, 4), (4, 24)]),
    (
        lambda x: kernels.frozen_product(x, values, values.T, scales),
        lambda x: x @ (values * scales),
        [(9, 24)],
    ),
    (lambda qkv: kernels.attend(qkv, visible, 2), attend, [(2, 6, 24)]),
]:
    inputs = [normal(size=shape).astype(np.float32) for shape in shapes]
    (ours, our_vjp), (theirs, their_vjp) = (jax.vjp(f, *inputs) for f in (quick, plain))
    gradient = normal(size=ours.shape).astype(np.float32)
    for a, b in zip([ours, *our_vjp(gradient)], [theirs, *their_vjp(gradient)], strict=True):
        print(np.linalg.norm(a - b) / np.linalg.norm(b))
"""


def test_the_kernels_and_their_gradients_match_the_plain_formulas():
    done = on_jax(KERNELS)
    errors = list(map(float, done.stdout.split()))
    assert len(errors) == 10, done.stderr
    assert max(errors) < 0.02


TRAINING = """
import pickle, sys
from pathlib import Path
from qeserve_training.shipped.accurate import training

work, reports = Path(sys.argv[1]), []

def interrupt_once(line):
    print(line)
    reports.append(line)
    if len(reports) == 2:
        raise KeyboardInterrupt

training.say = interrupt_once
plan = training.Plan(
    settings=pickle.loads((work / "settings").read_bytes()), frozen=1, steps=60, rate=2e-2,
    warm_up=5, decay=20, later_stages=((20, 1e-2),), steps_between_reports=20,
    seconds_between_checkpoints=0,
)
try:
    training.train(plan, work)
except KeyboardInterrupt:
    training.train(plan, work)
"""


def test_interrupted_training_resumes_and_its_merged_weights_serve_what_it_learned(tmp_path):
    np.savez(tmp_path / "shard-0", **shards.make_shard(couples(5_000), TOKENIZER, [""]))
    start = dict(pretrained_weights(tiny_bert.checkpoint().__getitem__, SHAPE))
    prepared.save_arrays(tmp_path / prepared.START, start)
    (tmp_path / "settings").write_bytes(pickle.dumps(SETTINGS))
    done = on_jax(TRAINING, tmp_path)
    assert done.returncode == 0, done.stderr
    assert [line.split()[1] for line in done.stdout.splitlines()] == ["20", "40", "40", "60", "80"]

    encoder, trained = CrossEncoder(SETTINGS), prepared.load_arrays(tmp_path / prepared.TRAINED)
    for name, variable in encoder.named_weights().items():
        variable.assign(trained[name])
    changed = {name for name in start if not np.array_equal(start[name], trained[name])}
    assert changed == {name for name in start if "block_1" in name}
    earlier = prepared.load_arrays(tmp_path / prepared.BEFORE_LAST_STAGE)
    assert {name for name in start if not np.array_equal(earlier[name], trained[name])} == changed
    run = keras_runner(joined.served(encoder))
    good, bad = (run(*(s.ids[None, :-1] for s in TOKENIZER([e.pair]))) for e in couples(5)[0])
    assert good["score"][0] > 0.8 > 0.55 > bad["score"][0]
    assert bad["translation_major"][0].argmax() == 8

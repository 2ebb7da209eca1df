"""Training, evaluating and calibrating on a task that is small enough to learn at once."""

import re
import subprocess
import sys
from random import Random

import pytest

import tiny_encoder
from qeserve import InputError, Scorer
from qeserve.bundles.bundle import Bundle
from qeserve_export.architectures import joined
from qeserve_export.architectures.weights import cross_encoder_files, restore_cross_encoder
from qeserve_export.bundling import make_bundle
from qeserve_training.commands.calibrate import calibrate
from qeserve_training.commands.data import Data
from qeserve_training.commands.evaluate import evaluate
from qeserve_training.commands.train import train
from running import qeserve


def call(command, data, **options):
    command.__wrapped__(Data(data), **options)


def pearsons(report):
    return [
        float(value) for value in re.findall(r"^\| \S+ +\| \d+ +\| (\S+)", report, re.MULTILINE)
    ]


def test_train_evaluate_and_calibrate(data, tmp_path, capsys):
    out = tmp_path / "mine"
    done = qeserve("train", data, "--architecture", "birnn", "--epochs", 30, "--out", out)
    assert "held-out" in done.stdout
    assert pearsons(done.stdout)[0] > 0.9
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]
    source = "tree road bird lamp"
    clean, broken = Scorer(out).score([(source, "trees roads birds lamps"), (source, "oops " * 4)])
    # Training stops once the ranking is right, which is before the scores reach the scale's ends.
    assert 0 <= broken.score < 50 < clean.score <= 100
    with pytest.raises(InputError, match="--overwrite"):
        call(train, data, out=out, architecture="birnn")

    call(evaluate, data, model=out, plot=tmp_path / "agreement.png")
    assert re.search(r"0\.9\d+ \(0\.9\d+ to [01]\.\d+\)", capsys.readouterr().out)
    call(calibrate, data, model=out, plot=tmp_path / "saving.png")
    threshold = float(re.search(r"Threshold: (\S+)", capsys.readouterr().out)[1])
    assert broken.score < threshold < clean.score
    for plot in ("agreement.png", "saving.png"):
        assert (tmp_path / plot).read_bytes().startswith(b"\x89PNG")


def test_calibrate_says_when_no_threshold_is_safe(data, toy, capsys):
    call(calibrate, data, model=toy, good=100)
    assert "No threshold is safe" in capsys.readouterr().out


def test_fine_tuning_starts_from_the_shipped_model(data, tmp_path, capsys):
    klingon = Data(data, language_pair=["en-tlh"])
    train.__wrapped__(klingon, out=tmp_path / "tuned", parent="fast", epochs=2)
    report = capsys.readouterr().out
    before, after = pearsons(report)
    assert before < after
    assert "better than fast" in report
    tuned = Scorer(tmp_path / "tuned")
    good, bad = tuned.score(
        [("The sea is calm.", "Das Meer ist ruhig."), ("The sea is calm.", "Ich kaufe Brot.")]
    )
    assert 0 < bad.score < good.score < 1
    assert good.translation.error_probability
    assert tuned.manifest.ranges is None
    old, new = Scorer("fast").manifest.languages, tuned.manifest.languages
    assert "tlh" not in old.target
    assert (new.source, new.target) == (old.source, sorted([*old.target, "tlh"]))


def test_fine_tuning_on_reversed_labels_is_refused(tmp_path):
    rows = (
        f"I have {n} cats.,{translation},{penalty}"
        for n in range(40)
        for translation, penalty in ((f"Ich habe {n} Katzen.", 0), ("Es regnet im Wald.", 9))
    )
    (path := tmp_path / "labels.csv").write_text("\n".join(["source,mt,score", *rows]))
    with pytest.raises(InputError, match=r"correlate negatively.*give --scale 9 0"):
        call(train, path, out=tmp_path / "tuned", parent="fast")
    assert list(tmp_path.iterdir()) == [path]


def test_a_command_without_its_extra_names_it(data, tmp_path):
    program = "import sys; sys.modules['keras'] = None; from qeserve.cli import main; main()"
    arguments = ["train", data, "--from", "fast", "--out", tmp_path / "x"]
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "`train` extra" in done.stderr
    assert "wheel" in done.stderr


def test_fine_tuning_a_cross_encoder_keeps_its_int8_matrices(tmp_path, capsys):
    files = tiny_encoder.FILES | cross_encoder_files(tiny_encoder.SETTINGS)
    model = joined.served(tiny_encoder.encoder())
    make_bundle(model, tiny_encoder.MANIFEST, files, "A test.").save(tmp_path / "parent")
    rows = [
        f"{' '.join(random.choices(['das', 'haus', '.'], k=8))},{e.translation},{e.score:.1f}"
        for random in [Random(0)]
        for e in tiny_encoder.examples(600)
    ]
    (tmp_path / "own.csv").write_text("\n".join(["source,translation,score", *rows]))
    call(train, tmp_path / "own.csv", out=tmp_path / "tuned", parent=tmp_path / "parent", epochs=8)
    assert "better than tiny" in capsys.readouterr().out

    before, after = (
        restore_cross_encoder(Bundle.load(tmp_path / name)).named_weights()
        for name in ("parent", "tuned")
    )
    changed = {name for name in before if (before[name].numpy() != after[name].numpy()).any()}
    assert {"head/score/kernel", "transformer/block_1/output/bias"} <= changed
    assert not [name for name in changed if "block" in name and "kernel" in name]
    assert Scorer(tmp_path / "tuned").manifest.precision == "int8"

import json
import shutil

import pytest

from qeserve import BundleError, InputError, Scorer
from qeserve.bundles.bundle import Bundle
from qeserve.bundles.manifest import Scale
from running import qeserve
from toy import toy_bundle


def edit(**changes):
    def apply(folder):
        manifest = folder / "manifest.json"
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes))

    return apply


DAMAGE = {
    "model.onnx is damaged": lambda folder: (folder / "model.onnx").write_bytes(b"x"),
    "cannot read words.txt.gz": lambda folder: (folder / "words.txt.gz").unlink(),
    "cannot read manifest.json": lambda folder: (folder / "manifest.json").unlink(),
    "not valid JSON": lambda folder: (folder / "manifest.json").write_text("{"),
    "format version 99 is unknown": edit(format_version=99, something_new=1),
    "no hash for": edit(files={"other": "0"}),
    "files.../secret": edit(files={"../secret": "0"}),
    "ranges: .* good no worse than doubtful": edit(ranges={"good": 0.4, "doubtful": 0.6}),
    "ranges: .* must lie on the scale": edit(ranges={"good": 80, "doubtful": 50}),
    "fails its reference pairs": edit(
        references=[{"source": "a", "translation": "b", "score": 0.1}]
    ),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_damage_is_named(toy, tmp_path, message):
    DAMAGE[message](shutil.copytree(toy, tmp_path / "copy"))
    with pytest.raises(BundleError, match=message):
        Scorer(tmp_path / "copy")


@pytest.mark.parametrize("message", ["format version 99 is unknown", "fails its reference pairs"])
def test_damage_stops_the_server_with_one_line(toy, tmp_path, message):
    DAMAGE[message](shutil.copytree(toy, tmp_path / "copy"))
    done = qeserve("serve", "--port", 0, "--workers", 2, "--model", tmp_path / "copy", status=1)
    [line] = done.stderr.splitlines()
    assert message in line


@pytest.mark.parametrize("file", ["model.onnx", "words.txt.gz"])
def test_a_file_that_was_bad_before_it_was_hashed_is_named(file):
    good = toy_bundle()
    with pytest.raises(BundleError, match="bundle toy"):
        Scorer(Bundle.seal(good.manifest, good.files | {file: b"nonsense"}))


def test_a_compressed_file_is_read_whole_or_named_as_damaged(tmp_path):
    plain = toy_bundle()
    packed = Bundle(plain.manifest.model_copy(update={"compressed": ["model.onnx"]}), plain.files)
    packed.save(tmp_path)
    packed.save(tmp_path, overwrite=True)
    stored = tmp_path / "model.onnx.zst"
    assert stored.stat().st_size < len(plain.files["model.onnx"])
    assert Bundle.load(tmp_path).files == plain.files
    assert Scorer(tmp_path).fingerprint == plain.manifest.fingerprint
    stored.write_bytes(stored.read_bytes()[:-9])
    with pytest.raises(BundleError, match=r"model\.onnx\.zst is damaged"):
        Bundle.load(tmp_path)


def test_the_fingerprint_follows_what_affects_a_score():
    changes = [{}, {"bias": 1}, {"length": 5}, {"window": 9}, {"scale": Scale(maximum=2)}]
    assert len({toy_bundle(**change).manifest.fingerprint for change in changes}) == len(changes)
    assert toy_bundle("renamed").manifest.fingerprint == toy_bundle().manifest.fingerprint


def test_ranges_follow_the_scales_direction_and_leave_the_fingerprint(tmp_path):
    plain = toy_bundle(scale=Scale(higher_is_better=False))
    plain.save(tmp_path / "toy")
    edit(ranges={"good": 0.1, "doubtful": 0.4})(tmp_path / "toy")
    manifest = Bundle.load(tmp_path / "toy").manifest
    assert manifest.ranges.good == 0.1
    assert manifest.fingerprint == plain.manifest.fingerprint


def test_saving_replaces_only_a_bundle_and_only_when_asked(tmp_path):
    folder = tmp_path / "model"
    toy_bundle("first").save(folder)
    with pytest.raises(InputError, match="--overwrite"):
        toy_bundle("second").save(folder)
    toy_bundle("third").save(folder, overwrite=True)
    assert Bundle.load(folder).manifest.name == "third"
    assert [path.name for path in tmp_path.iterdir()] == ["model"]

    (folder / "notes.txt").write_text("mine")
    for target, message in ((folder, "notes.txt"), (tmp_path, "is not a bundle")):
        with pytest.raises(InputError, match=message):
            toy_bundle().save(target, overwrite=True)

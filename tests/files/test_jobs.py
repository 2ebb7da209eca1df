"""`qeserve score` as a process: pipes, workers, kills."""

import gzip
import signal
import subprocess
import time

import psutil
import pytest

from running import QESERVE, qeserve, wait_for
from toy import toy_bundle


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "corpus.tsv"
    path.write_text(
        "".join(f"{'good ' * (n % 3)}{n}\t{'bad ' * (n % 5)}{n}\n" for n in range(12_000))
    )
    return path


def test_line_aligned_files_score_as_wc_counts(toy, tmp_path):
    for name, word in (("src", "the"), ("a", "good"), ("b", "bad")):
        (tmp_path / name).write_bytes(f"{word}\rx\n{word}\u2028x\n\n{word}\x85x\n".encode())
    options = {"cwd": tmp_path}
    single = qeserve("score", "-s", "src", "-t", "a", "--model", toy, "--score-only", **options)
    first, second, blank, last = map(float, single.stdout.split())
    assert (first, blank) == (second, 0) == (last, 0)

    both = qeserve("score", "-s", "src", "-t", "a", "-t", "b", "--model", toy, **options)
    assert [line.split("\t")[2] for line in both.stdout.split("\n")[:-1]] == ["a", "b"] * 4
    assert f"mean score: {first * 3 / 4:.4f}  a\n" in both.stderr
    assert "flags: empty 2" in both.stderr
    assert "8 rows scored\n" in both.stderr

    (tmp_path / "b").write_text("one\ntwo")
    uneven = qeserve("score", "-s", "src", "-t", "b", "--model", toy, status=1, **options)
    assert (uneven.stdout, "src has 4, b has 2" in uneven.stderr) == ("", True)


def test_workers_and_standard_input_give_the_scorers_results(toy, toy_scorer, corpus):
    packed = gzip.compress(corpus.read_bytes())
    done = qeserve("score", "--model", toy, "--workers", 2, "--score-only", input=packed)
    pairs = [line.split("\t") for line in corpus.read_text().splitlines()]
    expected = [result.score for result in toy_scorer.score(pairs, explain=False)]
    assert list(map(float, done.stdout.split())) == pytest.approx(expected, abs=1e-5)
    assert "12,000 rows scored, at " in done.stderr


def test_a_closed_pipe_ends_it_quietly(toy, corpus):
    command = [QESERVE, "score", corpus, "--model", toy, "--scol", "1", "--tcol", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_killed_job_leaves_no_output_and_resumes(corpus, tmp_path):
    toy_bundle(work=2).save(tmp_path / "slow")
    out = tmp_path / "out.tsv.gz"
    arguments = ["score", corpus, "--model", tmp_path / "slow", "--workers", "2"]
    process = psutil.Popen([QESERVE, *arguments, "-o", out], stderr=subprocess.DEVNULL)
    wait_for((tmp_path / "out.tsv.gz.partial.json").exists)
    workers = process.children()
    assert len(workers) == 2
    process.kill()
    process.wait()
    wait_for(lambda: all(not w.is_running() or w.status() == "zombie" for w in workers))
    assert not out.exists()
    with (tmp_path / "out.tsv.gz.partial").open("ab") as partial:
        partial.write(b"half a block")

    resumed, whole = qeserve(*arguments, "-o", out), qeserve(*arguments)
    assert "resuming after row" in resumed.stderr
    assert gzip.decompress(out.read_bytes()).decode() == whole.stdout
    assert resumed.stderr.splitlines()[-2:] == whole.stderr.splitlines()[-2:]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.tsv.gz", "slow"]


def test_a_job_ends_even_if_it_is_interrupted_twice(corpus, tmp_path):
    toy_bundle(work=8).save(tmp_path / "slow")
    options = ["--model", tmp_path / "slow", "--workers", "2", "-o", tmp_path / "out.tsv"]
    with subprocess.Popen([QESERVE, "score", corpus, *options], stderr=subprocess.DEVNULL) as job:
        try:
            wait_for((tmp_path / "out.tsv.partial.json").exists)
            for _ in range(2):
                job.send_signal(signal.SIGINT)
                time.sleep(0.05)
            assert job.wait(30) != 0
        finally:
            job.kill()


def test_the_input_is_never_the_output(toy, tmp_path):
    (path := tmp_path / "a.tsv").write_text("good\tbad\n")
    (tmp_path / "link.tsv").symlink_to(path)
    with path.open() as stdin:
        for arguments in ([path, "-o", tmp_path / "link.tsv"], ["-o", path]):
            done = qeserve("score", *arguments, "--model", toy, status=1, stdin=stdin)
            assert "is the input" in done.stderr
    assert path.read_text() == "good\tbad\n"

"""A real Ray cluster, on this machine."""

import csv
import select
import socket

import psutil
import pytest

from running import qeserve
from toy import toy_bundle


@pytest.fixture
def loopback_only(tmp_path, monkeypatch):
    """Keeps Ray on this machine, and fails the test if it sends any HTTP request."""
    # Even with usage statistics off, Ray asks cloud metadata services where it runs, unless it
    # finds this file.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in (
        "USAGE_STATS_ENABLED",
        "ENABLE_UV_RUN_RUNTIME_ENV",
        "ENABLE_WINDOWS_OR_OSX_CLUSTER",
    ):
        monkeypatch.setenv(f"RAY_{name}", "0")
    with socket.create_server(("127.0.0.1", 0)) as trap:
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{trap.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
        yield
        assert not select.select([trap], [], [], 0)[0]


@pytest.mark.usefixtures("loopback_only")
def test_ray_gives_the_command_lines_scores_even_if_a_worker_is_killed(tmp_path):
    import ray

    from qeserve.ray_data import score_dataset

    toy_bundle(work=3).save(model := tmp_path / "slow")
    rows = [
        {"n": n, "source": "good the " * (n % 4), "mt": "bad " * (n % 3 + 1)} for n in range(12_000)
    ]
    for row in rows:
        row["lp"] = {1: "en-tlh", 2: "", 3: "no pair at all"}.get(row["n"] % 500, "en-de")
    with (tmp_path / "pairs.csv").open("w") as file:
        writer = csv.DictWriter(file, ["n", "source", "mt", "lp"])
        writer.writeheader()
        writer.writerows(rows)
    done = qeserve("score", tmp_path / "pairs.csv", "--model", model, "--threshold", 0.4)
    expected = list(csv.DictReader(done.stdout.splitlines()))

    def workers():
        family = psutil.Process().children(recursive=True)
        return [p for p in family if p.status() != "zombie" and "_Worker" in " ".join(p.cmdline())]

    ray.init(
        num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1", object_store_memory=2**28
    )
    try:
        dataset = ray.data.from_items(rows, override_num_blocks=12)
        scored = score_dataset(dataset, translation="mt", model=model, workers=1, threshold=0.4)
        found = iter(scored.iter_rows())
        results = [next(found)]
        [first] = workers()
        first.kill()
        results += found
    finally:
        ray.shutdown()
    results.sort(key=lambda row: row["n"])
    assert "unsupported_language" in results[1]["flags"]
    assert results[3]["flags"] == ["unreadable"]
    assert [row["score"] for row in results] == pytest.approx(
        [float(e["score"]) for e in expected], abs=1e-5
    )
    assert [(" ".join(row["flags"]), str(row["accepted"]).lower()) for row in results] == [
        (row["flags"], row["accepted"]) for row in expected
    ]

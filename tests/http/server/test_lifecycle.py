"""Signals, workers that die or hang, and replaced bundles."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest

from qeserve.bundles.bundle import Bundle
from running import Server, distinct, pairs_body, qeserve, wait_for
from toy import toy_bundle


@pytest.fixture(scope="module")
def hanging(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hanging") / "hanging"
    toy_bundle(hang=True).save(folder)
    return folder


def has_ended(process):
    try:
        return process.status() == "zombie"
    except psutil.NoSuchProcess:
        return True


def test_sigterm_turns_readiness_off_and_finishes_accepted_work(tmp_path):
    toy_bundle(work=12).save(tmp_path / "slow")
    with (
        Server("--model", tmp_path / "slow", "--drain-seconds", 1) as server,
        ThreadPoolExecutor() as pool,
    ):
        accepted = pool.submit(server.score, *distinct(("the house " * 5, "das haus " * 5), 700))
        wait_for(lambda: server.metric("qeserve_queue_depth"))
        server.process.terminate()
        wait_for(lambda: server.client.get("/health/ready").status_code == 503)
        assert len(accepted.result().json()["results"]) == 700
        assert server.process.wait(60) == 0


def test_what_cannot_finish_after_sigterm_gets_503(hanging):
    with (
        Server("--model", hanging, "--shutdown-seconds", 3) as server,
        ThreadPoolExecutor() as pool,
    ):
        endless = pool.submit(server.score, *distinct(("café", "bad"), 1000))
        unfinished = server.send(b"{", length=5)
        wait_for(lambda: server.metric("qeserve_queue_depth"))
        server.process.terminate()
        assert endless.result().json()["detail"] == "The server is shutting down."
        with unfinished:
            assert unfinished.recv(12) == b"HTTP/1.1 503"
        assert server.process.wait(60) == 0


@pytest.mark.parametrize(("seconds", "signals", "status"), [(1, 1, 0), (1000, 2, 143)])
def test_a_frozen_worker_ends_at_the_deadline_or_a_second_signal(toy, seconds, signals, status):
    with Server("--model", toy, "--shutdown-seconds", seconds) as server:
        [worker] = server.workers
        worker.suspend()
        for _ in range(signals):
            server.process.terminate()
            wait_for(lambda: server.events("stopping"))
        assert server.process.wait(60) == status
        wait_for(lambda: has_ended(worker))


def test_a_worker_that_hangs_is_replaced(hanging):
    with Server("--model", hanging, "--hang-seconds", 1) as server:
        server.workers[0].suspend()
        wait_for(lambda: server.events("worker_ready"))
        # Now only the model's thread hangs, while the event loop goes on answering.
        with pytest.raises(httpx.TransportError):
            server.score(("café", "bad"))
        assert server.score(("good", "bad")).is_success
        assert len(server.events("worker_hung")) >= 2


def test_the_server_exits_if_its_workers_keep_dying(toy):
    def kill_workers():
        with suppress(psutil.NoSuchProcess):
            for worker in server.workers:
                worker.kill()
        return server.process.poll() is not None

    with Server("--model", toy) as server:
        wait_for(kill_workers)
        assert server.process.returncode == 1
        assert server.log.endswith("5 workers in a row died early, so the server stops\n")


def test_sighup_at_start_up_is_harmless_and_no_temporary_folder_is_needed(toy, tmp_path):
    def hang_up():
        server.process.send_signal(signal.SIGHUP)
        return server.process.poll() is not None or server.events("ready")

    (folder := tmp_path / "temporary").mkdir()
    with Server("--model", toy, env={"TMPDIR": str(folder)}, wait=False) as server:
        # From when Python has loaded the command, long before the server can act on a signal.
        maps = psutil.Process(server.process.pid).memory_maps
        wait_for(lambda: any("pydantic_core" in mapped.path for mapped in maps()))
        wait_for(hang_up)
        server.wait_until_ready()
        assert server.score(("a", "b")).is_success
        folder.rmdir()
        # Nor does it map a file for writing, which a full disk would turn into a crash.
        shared = [m.path for m in server.workers[0].memory_maps(grouped=False) if m.perms == "rw-s"]
        assert [path for path in shared if not path.startswith(("/dev/zero", "anon_inode"))] == []
        server.workers[0].kill()
        wait_for(lambda: server.events("worker_ready"))
        assert server.score(("a", "b")).is_success
        assert server.metric("qeserve_pairs_total") == 2


def test_a_killed_worker_is_replaced_and_metrics_sum_over_workers(toy):
    def score_on_a_new_connection():
        body = pairs_body(("good", "bad"), ("15", "50"))
        return httpx.post(f"{server.url}/score", json=body, timeout=60, trust_env=False)

    with Server("--model", toy, "--workers", 2) as server:
        first, second = server.workers
        for paused in (first, second):
            paused.suspend()
            assert score_on_a_new_connection().is_success
            paused.resume()
        # A worker logs a request after it has answered.
        wait_for(lambda: len(server.events("request")) >= 2)
        first.kill()
        wait_for(lambda: server.events("worker_ready"))
        second.suspend()
        assert score_on_a_new_connection().is_success
        second.resume()

        wait_for(lambda: len({event["pid"] for event in server.events("request")}) == 3)
        assert server.metric("qeserve_pairs_total") == server.metric("qeserve_score_count") == 6
        assert server.metric('qeserve_flags_total{flag="numbers"') == 3
        assert server.metric('qeserve_request_seconds_count{route="/score"}') == 3


def test_a_bundle_is_replaced_without_a_dropped_request_unless_it_is_bad(tmp_path):
    folder, stop = tmp_path / "model", threading.Event()
    toy_bundle().save(folder)

    def traffic():
        seen = []
        while not stop.is_set():
            body = server.score(("good", "bad")).raise_for_status().json()
            seen.append((body["model"]["fingerprint"], body["mean_score"]))
        return seen

    with Server("--model", folder) as server, ThreadPoolExecutor() as pool:
        callers = [pool.submit(traffic) for _ in range(3)]
        try:
            wait_for(lambda: server.events("request"))
            (new := toy_bundle(bias=1)).save(folder, overwrite=True)
            server.process.send_signal(signal.SIGHUP)
            wait_for(lambda: server.events("reloaded"))
            (folder / "model.onnx").write_bytes(b"half a copy")
            server.process.send_signal(signal.SIGHUP)
            assert (
                "model.onnx is damaged"
                in wait_for(lambda: server.events("reload_failed"))[0]["reason"]
            )
        finally:
            stop.set()
        assert {answer for caller in callers for answer in caller.result()} == {
            (toy_bundle().manifest.fingerprint, 0.5),
            (new.manifest.fingerprint, 0.731059),
        }
        server.workers[0].kill()
        wait_for(lambda: server.events("worker_ready"))
        assert server.score(("good", "bad")).json()["mean_score"] == 0.731059


def test_all_workers_serve_one_model_whatever_happens_during_a_reload(tmp_path):
    def reload():
        before = len(server.events("reloaded"))
        server.process.send_signal(signal.SIGHUP)
        return lambda: len(server.events("reloaded")) > before

    def scores_of_each_worker():
        for paused in server.workers:
            paused.suspend()
            body = pairs_body(("good", "bad"))
            answer = httpx.post(f"{server.url}/score", json=body, timeout=60, trust_env=False)
            paused.resume()
            yield answer.json()["mean_score"]

    toy_bundle().save(folder := tmp_path / "model")
    with Server("--model", folder, "--workers", 2) as server:
        # The folder is damaged after one worker has read it, and before the other does.
        toy_bundle(bias=1).save(folder, overwrite=True)
        early, late = server.workers
        late.suspend()
        has_reloaded = reload()
        wait_for(lambda: server.score(("good", "bad")).json()["mean_score"] == 0.731059)
        (folder / "model.onnx").write_bytes(b"half a copy")
        late.resume()
        wait_for(has_reloaded)
        wait_for(lambda: server.events("worker_ready"))
        assert list(scores_of_each_worker()) == [0.731059] * 2

        # This bundle can be read, but fails its reference pairs.
        Bundle.seal(toy_bundle().manifest, toy_bundle(bias=2).files).save(folder, overwrite=True)
        wait_for(reload())
        assert "reference pairs" in server.events("reload_failed")[-1]["reason"]
        early.kill()
        wait_for(lambda: len(server.events("worker_ready")) == 2)
        assert list(scores_of_each_worker()) == [0.731059] * 2


def test_an_idle_server_sleeps_and_its_workers_end_with_it(toy):
    with Server("--model", toy, "--threads", 2) as server:
        assert server.url.startswith("http://127.0.0.1:")
        server.score(("a", "b"))
        processes = [psutil.Process(server.process.pid), *server.workers]
        time.sleep(0.3)
        before = [process.num_ctx_switches() for process in processes]
        time.sleep(0.5)
        assert [process.num_ctx_switches() for process in processes] == before

        taken = qeserve("serve", "--model", toy, "--port", httpx.URL(server.url).port, status=1)
        assert "cannot listen" in taken.stderr
        server.process.kill()
        wait_for(lambda: has_ended(processes[1]))

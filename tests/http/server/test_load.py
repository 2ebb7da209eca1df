"""Batching, bounds and stalled clients. The model is slow, so that queues form."""

import asyncio
import http.client
import json
import select
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from qeserve.http.server import admission
from qeserve.http.settings import Settings
from running import Server, distinct, pairs_body, wait_for
from toy import POISON, toy_bundle

PAIR = ("the good house " * 4, "das haus " * 5)
HUGE = pairs_body(*distinct(PAIR, 10_000), explain=False)
# So that the other limits are the ones that apply, however slow the machine is.
NO_TIME_LIMITS = ["--max-request-seconds", 10**6, "--max-wait-seconds", 10**6]


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slow") / "slow"
    toy_bundle("slow", work=12).save(folder)
    return folder


@pytest.fixture(scope="module")
def server(slow):
    limits = ["--max-queued-pairs", 12_000, "--batch-tokens", 512, *NO_TIME_LIMITS]
    with Server("--model", slow, *limits) as running:
        yield running


def client_ports(server):
    return {c.raddr.port for c in server.workers[0].net_connections() if c.raddr}


def answer(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, json.loads(response.read())


def test_a_huge_request_holds_up_no_one_and_stops_when_its_client_leaves(server):
    wait_for(lambda: server.metric("qeserve_queue_depth") == 0)
    before = server.metric("qeserve_pairs_total")
    with server.send(HUGE) as huge:
        wait_for(lambda: server.metric("qeserve_queue_depth"))
        assert server.score(PAIR).is_success
        assert server.score(*distinct(PAIR, 64)).is_success
        assert server.client.get("/health/ready").is_success
        refused = server.client.post("/score", json=HUGE)
        assert refused.status_code == 503
        assert int(refused.headers["retry-after"]) > 1
        assert not select.select([huge], [], [], 0)[0]
    wait_for(lambda: server.metric("qeserve_queue_depth") == 0)
    assert server.metric("qeserve_pairs_total") - before < 10_000
    assert server.metric('qeserve_requests_total{route="/score",status="499"}') >= 1


def test_work_is_admitted_by_its_estimated_time(tmp_path):
    # Its first batch never ends, so the rate and the queue stay as they are.
    # It is slow enough that the pairs are well over the limit, even on a fast machine.
    toy_bundle(work=30, hang=True).save(folder := tmp_path / "model")
    pairs = distinct((f"café {PAIR[0]}", PAIR[1]), 10_000)
    limits = ["--max-request-seconds", 4, "--max-wait-seconds", 1.5, "--batch-tokens", 64]
    with Server("--model", folder, *limits) as server:
        refused = server.score(*pairs).json()
        fitting = refused["max_pairs"]
        assert refused["status"] == 413
        assert f"The first {fitting} would fit" in refused["detail"]
        assert server.score(*pairs[: int(fitting * 1.25)]).status_code == 413

        with server.send(pairs_body(*pairs[:fitting])) as accepted:
            wait_for(lambda: server.metric("qeserve_queue_depth"))
            behind = server.score(*pairs[:fitting])
            # 3.6 s of work are ahead of it, or 4 s with the margin, and it may wait for 1.5 s.
            assert (behind.status_code, behind.headers["retry-after"]) == (503, "3")
            with server.send(pairs_body(PAIR)) as small:
                for _ in range(3):
                    assert server.client.get("/health/live").is_success
                assert not select.select([accepted, small], [], [], 0)[0]


def test_new_connections_go_to_the_idle_worker(slow):
    def workers(pairs):
        return [event["pid"] for event in server.events("request") if event.get("pairs") == pairs]

    with Server("--model", slow, "--workers", 2, *NO_TIME_LIMITS) as server:
        with server.send(HUGE):
            wait_for(lambda: server.metric("qeserve_queue_depth"))
            for _ in range(30):
                with server.send(pairs_body(PAIR)) as small:
                    assert answer(small)[0] == 200
        [busy] = wait_for(lambda: workers(10_000))
        # By chance it would be half.
        assert workers(1).count(busy) <= 5


def send_together(server, bodies):
    """Each request's status and body. The worker finds all of them waiting at once."""
    [worker] = server.workers
    with ExitStack() as stack:
        connections = [stack.enter_context(server.connect()) for _ in bodies]
        ports = {connection.getsockname()[1] for connection in connections}
        wait_for(lambda: ports <= client_ports(server))
        worker.suspend()
        for body, connection in zip(map(json.dumps, bodies), connections, strict=True):
            head = f"POST /score HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n\r\n"
            connection.sendall((head + body).encode())
        worker.resume()
        return [answer(connection) for connection in connections]


def test_requests_share_batches_but_not_results(server):
    bodies = [
        pairs_body(("good " * (n % 5) + "bad the", "haus"), threshold=n / 40) for n in range(40)
    ]
    alone = [(200, server.client.post("/score", json=body).json()) for body in bodies]
    before = server.metric("qeserve_batch_size_count")
    assert send_together(server, bodies) == alone
    # Without batching there would be 40.
    assert 1 <= server.metric("qeserve_batch_size_count") - before <= 5


def test_a_failing_request_fails_no_other(server):
    texts = [POISON if n % 8 == 3 else "good " * (n % 5) + "bad the" for n in range(40)]
    together = send_together(server, [pairs_body((text, "haus")) for text in texts])
    for text, (status, body) in zip(texts, together, strict=True):
        assert status == (500 if text == POISON else 200)
        assert status == 500 or body == server.score((text, "haus")).json()


def test_batches_grow_while_the_model_is_busy(server):
    before = server.metric("qeserve_batch_size_count")
    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(lambda _: server.score(PAIR).is_success, range(160)))
    assert server.metric("qeserve_batch_size_count") - before < 120


def test_a_busy_model_neither_holds_up_nor_shuts_out_another(toy, tmp_path):
    toy_bundle("slower", work=100).save(slower := tmp_path / "slower")
    body = pairs_body(*distinct(PAIR, 2_000), model="slower", explain=False)
    limits = ["--max-requests", 4, *NO_TIME_LIMITS]
    with Server("--model", toy, "--model", slower, *limits) as server, ExitStack() as s:
        waiting = [s.enter_context(server.send(body)) for _ in range(3)]
        wait_for(lambda: server.metric("qeserve_queue_depth") > 4_000)
        assert "for this model" in server.score(PAIR, model="slower").json()["detail"]
        assert all(server.score(PAIR).is_success for _ in range(5))
        assert not select.select(waiting, [], [], 0)[0]


def test_stalled_clients_lose_their_slots(toy):
    def refusal(*pairs):
        # By its answers to these, the event loop has taken in what was sent before them.
        for _ in range(3):
            assert server.client.get("/health/live").is_success
        return server.score(*pairs).json()["detail"]

    limits = ["--max-requests", 2, "--max-inflight-bytes", 1000, "--client-timeout", 3]
    with Server("--model", toy, *limits) as server:
        with server.send(b" " * 800, length=900) as first:
            assert "bytes" in refusal(*[PAIR] * 4)
            with server.send(b"{", length=5) as second, server.connect() as headless:
                headless.sendall(b"POST /score HTTP/1.1\r\nHost")
                assert "requests" in refusal(("a", "b"))
                assert answer(first)[0] == answer(second)[0] == 408
                assert headless.recv(1) == b""
        assert server.score(*[PAIR] * 4).is_success

        with server.send(pairs_body(*[("a " * 2000, "b")] * 150)) as deaf:
            deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            wait_for(lambda: [e for e in server.events("request") if e.get("pairs") == 150])
            assert server.score(*[PAIR] * 4).is_success
            # Had the response fitted into the socket's buffers, the connection would be kept alive.
            wait_for(lambda: deaf.getsockname()[1] not in client_ports(server), seconds=30)


def test_a_large_unread_response_shuts_out_only_large_requests(toy):
    with (
        Server("--model", toy, "--max-inflight-bytes", 2_000_000) as server,
        server.send(pairs_body(*[("a " * 2000, "b")] * 200)),
    ):
        wait_for(lambda: server.metric("qeserve_pairs_total") == 200)
        assert server.score(*[PAIR] * 300).status_code == 503
        assert server.score(PAIR).is_success


def test_only_a_connection_that_was_just_refused_is_paused(monkeypatch):
    async def is_paused(connection, now):
        monkeypatch.setattr(admission, "time", SimpleNamespace(monotonic=lambda: now))
        task = asyncio.create_task(full.pause_if_just_refused(connection))
        await asyncio.sleep(0)
        return not task.done()

    full = admission.Admission(Settings(), registry=None)
    tries = [("a", 5.1), ("b", 5.2), ("a", 5.3), ("a", 6.3)]
    assert [asyncio.run(is_paused(*each)) for each in tries] == [False, False, True, False]


def test_endless_headers_are_refused(server):
    with server.connect() as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nX: " + b"a" * 70_000)
        assert connection.recv(12) == b"HTTP/1.1 400"


def test_memory_levels_off():
    def round_of(seed):
        for start in range(seed * 10_000, (seed + 1) * 10_000, 500):
            pairs = [
                (f"cuvânt{n} " * (n * 7 % 11 + 1), "a " * (n % 23 + 1))
                for n in range(start, start + 500)
            ]
            assert server.score(*pairs).is_success
        return server.workers[0].memory_info().rss

    with Server("--model", "fast") as server:
        sizes = [round_of(seed) for seed in range(5)]
    assert sizes[-1] - sizes[1] < 15e6
    assert sizes[-1] < 400e6

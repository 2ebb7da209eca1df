"""One worker under more load than it can take, and a small request beside large ones."""

import asyncio
import os
import re
import time
from collections.abc import Awaitable
from contextlib import closing
from typing import NamedTuple
from urllib.parse import urlsplit

import uvloop

from driving import Running, body, drive, serving
from report import Report, duration
from workload import CORES, MODELS, Pairs, Setup

# Twice the requests that a worker holds.
CLIENTS = 1024
# About as many connections as this script can open in a second.
MAX_RATE = 3000
# For each size of request, the clients that keep a worker busy.
SATURATING_CLIENTS = {1: 64, 64: 2}


class Answer(NamedTuple):
    status: str
    seconds: float
    head: bytes


async def exchange(server: Running, line: str, content: bytes = b"") -> Answer:
    """One request on a connection of its own."""
    started = time.perf_counter()
    try:
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(server.url).port)
        with closing(writer):
            head = f"{line} HTTP/1.1\r\nHost: x\r\nContent-Length: {len(content)}\r\n\r\n"
            writer.write(head.encode() + content)
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(header(head, "content-length"))
    except (OSError, asyncio.IncompleteReadError):
        return Answer("broken", time.perf_counter() - started, b"")
    return Answer(head.split()[1].decode(), time.perf_counter() - started, head)


def header(head: bytes, name: str) -> int:
    return int(re.search(rf"{name}: (\d+)", head.decode())[1])


def slowest(answers: list[Answer]) -> str:
    return duration(max(answer.seconds for answer in answers)) if answers else ""


async def watch(server: Running, seconds: int) -> list[str]:
    """Probe the server and read its memory, ten times a second."""
    probes, memory = [], []
    for n in range(seconds * 10):
        memory.append(server.worker_megabytes())
        path = "live" if n % 2 else "ready"
        probes.append(asyncio.create_task(exchange(server, f"GET /health/{path}")))
        await asyncio.sleep(0.1)
    answers = await asyncio.gather(*probes)
    failed = sum(answer.status != "200" for answer in answers)
    half = len(memory) // 2
    return [
        slowest(answers) + (f", and {failed} failed" if failed else ""),
        f"{max(memory[:half]):.0f}, {max(memory[half:]):.0f} MB",
    ]


async def flood(server: Running, bodies: list[bytes], rate: float, seconds: int) -> list[str]:
    """Requests come at a fixed rate whether or not they are answered, as in real overload."""
    requests, started = [], time.perf_counter()
    while (elapsed := time.perf_counter() - started) < seconds:
        while len(requests) < elapsed * rate:
            content = bodies[len(requests) % len(bodies)]
            requests.append(asyncio.create_task(exchange(server, "POST /score", content)))
        await asyncio.sleep(0.005)
    answers = await asyncio.gather(*requests)
    scored, refused = ([a for a in answers if a.status == status] for status in ("200", "503"))
    counts = len(scored), len(refused), len(answers) - len(scored) - len(refused)
    return [*(f"{count:,}" for count in counts), slowest(scored), slowest(refused)]


async def crowd(server: Running, pairs: Pairs, seconds: int) -> list[str]:
    """Clients that keep their connections, and try again at once when they are refused."""
    load = await asyncio.to_thread(drive, server.url, pairs, 1, CLIENTS, seconds)
    counts = load.requests - load.refused, load.refused, load.broken
    return [*(f"{count:,.0f}" for count in counts), "", ""]


async def watched(server: Running, load: Awaitable, seconds: int) -> list[str]:
    cells, watched_cells = await asyncio.gather(load, watch(server, seconds))
    server.wait_until_idle()
    return cells + watched_cells


async def overloaded(server: Running, setup: Setup) -> list[list[str]]:
    pairs, seconds, rows = setup.sentences(), setup.size(10, 1), []
    drive(server.url, setup.sentences("dev"), 16, 2, setup.size(3, 1))  # loads the flags' data
    for size, clients in SATURATING_CLIENTS.items():
        server.wait_until_idle()
        # At least one request a second, in case a short trial finished none.
        capacity = max(drive(server.url, pairs, size, clients, setup.size(4, 1)).rate, 1)
        server.wait_until_idle()
        rate = min(setup.size(10, 2) * capacity, MAX_RATE)
        bodies = [body(pairs[n : n + size]) for n in range(0, len(pairs) - size, size)]
        cells = await watched(server, flood(server, bodies, rate, seconds), seconds)
        rows.append([f"requests of {size}, {rate / capacity:.2g} × capacity", *cells])
    cells = await watched(server, crowd(server, pairs, seconds), seconds)
    return [*rows, [f"{CLIENTS:,} insistent clients", *cells]]


async def beside_large(server: Running, setup: Setup, busy_model: str) -> list[str]:
    """One client's latency, while two others send large requests and obey `Retry-After`."""
    pairs = setup.sentences()
    content = body(pairs[: setup.size(5000, 100)], model=busy_model)

    async def send_large() -> None:
        while True:
            answer = await exchange(server, "POST /score", content)
            if answer.status == "503":
                await asyncio.sleep(header(answer.head, "retry-after"))
            elif answer.status != "200":
                raise RuntimeError(f"a request got {answer.status}")

    async with asyncio.TaskGroup() as group:
        senders = [group.create_task(send_large()) for _ in range(2)]
        await asyncio.sleep(1)
        small = await asyncio.to_thread(drive, server.url, pairs, 1, 1, setup.size(10, 1))
        for sender in senders:
            sender.cancel()
    times = (duration(milliseconds / 1000) for milliseconds in (small.p50, small.p99))
    return [*times, f"{small.refused + small.broken:,.0f} of {small.requests:,.0f}"]


def run(setup: Setup, report: Report) -> None:
    os.sched_setaffinity(0, CORES[-1:])
    floods, latencies = [], []
    for model in MODELS:
        with serving(None, model) as server:
            floods += [[f"`{model}`", *row] for row in uvloop.run(overloaded(server, setup))]
            cells = uvloop.run(beside_large(server, setup, model))
            latencies.append([f"`{model}`", f"`{model}`", *cells])
    counts = ["scored", "refused", "failed"]
    times = ["slowest score", "slowest refusal", "slowest probe"]
    report.table("overload", ["model", "load", *counts, *times, "memory in each half"], floods)

    with serving(None, "fast,accurate") as server:
        cells = uvloop.run(beside_large(server, setup, "accurate"))
        latencies.append(["`fast`", "`accurate`", *cells])
    header = ["one pair to", "large requests to", "median", "99th percentile", "refused or failed"]
    report.table("beside large requests", header, latencies)

"""Running commands and servers on chosen cores, and driving a server over loopback with wrk."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import psutil

from workload import CORES, Pairs, distinct

DIRECT = build_opener(ProxyHandler({}))
HERE = Path(__file__).parent
QESERVE = str(Path(sys.executable).with_name("qeserve"))
# Linux gives memory in KiB.
MEGABYTES_PER_KIB = 1024 / 1e6
# A command would otherwise compile its modules each time that it starts.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pinned(cores: list[int], *command: object) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, cores)), *map(str, command)]


def run_command(*arguments: object, cores: int, program: object = QESERVE) -> tuple[float, float]:
    """The seconds that `qeserve` takes, and the peak memory of its largest process, in MB."""
    timed = ["/usr/bin/time", "-f", "%e %M", *pinned(CORES[:cores], program, *arguments)]
    done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    # With --check, 1 only means that a pair failed.
    if done.returncode not in ((0, 1) if "--check" in arguments else (0,)):
        raise RuntimeError(done.stderr)
    seconds, kibibytes = done.stderr.split()[-2:]
    return float(seconds), int(kibibytes) * MEGABYTES_PER_KIB


def run_peer(python: object, peer: str, *arguments: object, pairs: Pairs, warm_up: Pairs) -> dict:
    """Run a script of peers/ on one core, and return the figures that `measuring.py` prints."""
    command = pinned(CORES[:1], python, HERE / "peers" / f"{peer}.py", *arguments)
    given = json.dumps({"pairs": pairs, "warm_up": warm_up}).encode()
    return json.loads(subprocess.check_output(command, input=given).splitlines()[-1])


def to_json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode()


def body(pairs: Pairs, **options: object) -> bytes:
    objects = [{"source": source, "translation": translation} for source, translation in pairs]
    return to_json({"pairs": objects, **options})


@dataclass
class Running:
    url: str
    process: psutil.Popen
    ready_seconds: float = 0

    def ask(self, content: bytes, route: str = "score", headers: dict | None = None) -> bytes:
        headers = {"Content-Type": "application/json"} | (headers or {})
        with DIRECT.open(Request(f"{self.url}/{route}", content, headers), timeout=600) as response:
            return response.read()

    def wait_until_idle(self) -> None:
        """Wait out the requests that wrk left behind."""
        for _ in range(300):
            before = self.cpu_seconds()
            time.sleep(0.2)
            if self.cpu_seconds() - before < 0.05:
                return
        raise RuntimeError("the server is still busy a minute after its load ended")

    def cpu_seconds(self) -> float:
        return sum(sum(member.cpu_times()[:2]) for member in self.family())

    def stop(self) -> None:
        if self.process.poll() is None:
            family = self.family()
            self.signal(signal.SIGCONT)
            self.process.terminate()
            for left in psutil.wait_procs(family, 5)[1]:
                left.kill()

    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def signal(self, number: int) -> None:
        for member in self.family():
            member.send_signal(number)

    def worker_megabytes(self) -> float:
        return max(child.memory_info().rss for child in self.process.children()) / 1e6

    def worker_peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.children()[0].pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * MEGABYTES_PER_KIB


@contextmanager
def serving(peer: str | None, model: object, cores: int = 1):
    """A running server: one of the scripts in peers/, or qeserve if none is named."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, HERE / "peers" / f"{peer}.py", port, model]
    if peer is None:
        command = [QESERVE, "serve", "--port", port, "--model", model]
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = psutil.Popen(pinned(CORES[:cores], *command), stdout=log, stderr=log)
        running = Running(f"http://127.0.0.1:{port}", process)
        try:
            while not running.ready_seconds:
                if process.poll() is not None or time.perf_counter() - started > 120:
                    log.seek(0)
                    raise RuntimeError(f"the server did not start:\n{log.read().decode()}")
                time.sleep(0.02)
                with suppress(OSError):
                    running.ask(body([("Good morning!", "Guten Morgen!")]))
                    running.ready_seconds = time.perf_counter() - started
            yield running
        finally:
            running.stop()


@dataclass
class Load:
    requests: float
    refused: float
    broken: float
    seconds: float
    p50: float
    p99: float

    @property
    def rate(self) -> float:
        """Successful requests a second."""
        return (self.requests - self.refused) / self.seconds


def drive(url: str, pairs: Pairs, size: int, clients: int, seconds: int) -> Load:
    pairs = list(distinct(pairs, max(len(pairs), size)))
    with tempfile.NamedTemporaryFile() as bodies:
        starts = range(0, len(pairs) - size + 1, size)
        bodies.write(b"\n".join(body(pairs[start : start + size]) for start in starts))
        bodies.flush()
        options = ["-t1", f"-c{clients}", f"-d{seconds}s", "--timeout=60s", "-s", HERE / "wrk.lua"]
        command = pinned(CORES[-1:], "wrk", *options, f"{url}/score", "--", bodies.name)
        return Load(*map(float, subprocess.check_output(command).splitlines()[-1].split()))

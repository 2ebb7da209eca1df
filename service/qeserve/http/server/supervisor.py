"""The parent process: it owns the socket, keeps the workers alive, and has them reload and stop.

The usual process managers cannot keep the promises in docs/deployment.md:

- On SIGHUP, Gunicorn 27 and Granian 3 stop the old workers whether or not the new ones can start,
  so a bundle that fails its reference pairs takes the server down.
- Gunicorn also ignores a second SIGTERM, and needs a temporary folder to replace a worker.
- uvicorn's manager asks a thread of the worker whether it is alive, and so misses a blocked event
  loop. It also spawns its workers, which then share no weights.
"""

import logging
import math
import multiprocessing
import signal
import socket
import time
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from qeserve.bundles.bundle import Bundle, check_files, find, read_manifest
from qeserve.errors import InputError, QeserveError
from qeserve.http.server.idle_cores import IdleCores
from qeserve.http.server.logs import LibraryHandler, log
from qeserve.http.server.messages import Ping, Reload, Serving
from qeserve.http.server.metrics import Metrics
from qeserve.http.server.shared_values import SharedValues
from qeserve.http.server.worker import work
from qeserve.http.settings import Settings
from qeserve.runtime.cores import available_cpus
from qeserve.runtime.session import installed_providers

_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_MAX_WORKERS = 16
# Each worker holds a CUDA context of its own, and two keep a GPU fed.
_MAX_CUDA_WORKERS = 2
# A worker hangs if it leaves this many pings unanswered. Counting them, rather than seconds,
# spares the workers when the whole server has been paused.
_PINGS_TO_HANG = 4
# Loading the models may take this long, if `--hang-seconds` is less.
_LOAD_SECONDS = 300
# The server exits when this many workers in a row, each replacing the last, have failed to start
# or have died within a minute.
_MAX_EARLY_DEATHS, _EARLY_SECONDS = 5, 60
# What it takes to kill the workers and exit, which has to fit into `--shutdown-seconds`.
_KILL_SECONDS = 0.3


def serve(settings: Settings) -> None:
    logging.basicConfig(level=logging.WARNING, handlers=[LibraryHandler()])
    _Supervisor(settings).run()


@dataclass
class _Worker:
    process: BaseProcess
    connection: Connection
    values: SharedValues
    # How many of the workers before it died early.
    early_deaths: int
    # None until it is ready.
    serving: Serving | None = None
    ready_at: float = math.inf
    unanswered_pings: int = 0
    is_reloading: bool = False

    def send(self, message: Ping | Reload) -> None:
        with suppress(OSError):  # it has died, and is about to be reaped
            self.connection.send(message)


class _Supervisor:
    def __init__(self, settings: Settings) -> None:
        # What the workers serve. A new worker starts from these, whatever is on disk by then.
        self._bundles = [Bundle.load(model) for model in settings.model]
        # During a reload, the bundles that the workers have been asked to serve.
        self._offered: list[Bundle] | None = None
        self._settings = _with_counts(settings)
        self._listener = _bind(settings.host, settings.port)
        self._values = [SharedValues() for _ in range(self._settings.workers or 1)]
        capacity = available_cpus() // (self._settings.threads or 1)
        self._cores = IdleCores(len(self._values), capacity)
        self._workers: dict[Connection, _Worker] = {}
        self._ping_seconds = settings.hang_seconds / _PINGS_TO_HANG
        # The time of the next ping or, when stopping, of killing the workers that are left.
        self._deadline = time.monotonic() + self._ping_seconds
        self._serving = self._stopping = self._reload_wanted = False

    def run(self) -> None:
        wakeup, alarm = socket.socketpair()
        alarm.setblocking(False)
        signal.set_wakeup_fd(alarm.fileno())
        for number in _SIGNALS:
            signal.signal(number, lambda *_: None)
        try:
            for values in self._values:
                self._start_worker(values, early_deaths=0)
            while self._workers:
                for source in wait([wakeup, *self._workers], self._deadline - time.monotonic()):
                    if isinstance(source, Connection):
                        self._on_message(self._workers[source])
                    else:
                        self._on_signal(wakeup.recv(1)[0])
                if self._stopping and time.monotonic() >= self._deadline:
                    break
                if not self._stopping:
                    self._ping()
                    self._advance_reload()
        finally:
            for worker in self._workers.values():
                worker.process.kill()
        log("stopped")

    def _start_worker(self, values: SharedValues, early_deaths: int) -> None:
        context = multiprocessing.get_context("fork")
        ours, theirs = context.Pipe()

        def in_child() -> None:
            # Otherwise the pipes would stay open when the supervisor dies.
            for connection in (ours, *self._workers):
                connection.close()
            metrics = Metrics(values, self._values)
            self._cores.join(self._values.index(values))
            work(self._settings, self._bundles, metrics, self._cores, self._listener, theirs)

        process = context.Process(target=in_child)
        # Signals are blocked until the worker has installed its own handlers.
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        process.start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
        theirs.close()
        self._workers[ours] = _Worker(process, ours, values, early_deaths)
        self._offer(self._workers[ours])

    def _on_signal(self, number: int) -> None:
        if number == signal.SIGHUP:
            self._reload_wanted = True
        elif self._stopping:
            log("stopped", "warning", reason="a second signal")
            raise SystemExit(128 + number)
        else:
            log("stopping")
            self._stopping = True
            seconds = self._settings.drain_seconds + self._settings.shutdown_seconds
            self._deadline = time.monotonic() + seconds - _KILL_SECONDS
            self._listener.close()
            for worker in self._workers.values():
                worker.process.terminate()

    def _on_message(self, worker: _Worker) -> None:
        try:
            message = worker.connection.recv()
        except (EOFError, OSError):
            self._reap(worker)
            return
        worker.unanswered_pings = 0
        if isinstance(message, Serving):
            was_ready, worker.serving = worker.serving is not None, message
            if was_ready:
                worker.is_reloading = False
            else:
                self._on_ready(worker, message)
        elif isinstance(message, QeserveError):
            if not self._serving:
                raise message
            log("worker_failed", "error", reason=str(message))

    def _on_ready(self, worker: _Worker, serving: Serving) -> None:
        worker.ready_at = time.monotonic()
        if self._serving:
            log("worker_ready", worker=worker.process.pid)
        elif not self._stopping and all(other.serving for other in self._workers.values()):
            self._serving = True
            host, port = self._listener.getsockname()[:2]
            url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
            counts = self._settings.model_dump(include={"workers", "threads"})
            log("ready", url=url, **counts, models=serving.summary)

    def _ping(self) -> None:
        if time.monotonic() < self._deadline:
            return
        self._deadline = time.monotonic() + self._ping_seconds
        for worker in self._workers.values():
            silent_seconds = worker.unanswered_pings * self._ping_seconds
            is_loading = worker.serving is None and silent_seconds < _LOAD_SECONDS
            if worker.unanswered_pings >= _PINGS_TO_HANG and not is_loading:
                log("worker_hung", "error", worker=worker.process.pid)
                worker.process.kill()
            elif worker.serving:
                worker.send(Ping())
            worker.unanswered_pings += 1

    def _reap(self, worker: _Worker) -> None:
        del self._workers[worker.connection]
        worker.connection.close()
        worker.process.join()
        if self._stopping:
            return
        status = worker.process.exitcode
        if not (self._serving or worker.serving):
            raise QeserveError(f"a worker ended with status {status} while it loaded the models")
        log("worker_died", "error", worker=worker.process.pid, status=status)
        is_early = time.monotonic() - worker.ready_at < _EARLY_SECONDS
        early_deaths = worker.early_deaths + 1 if is_early else 0
        if early_deaths >= _MAX_EARLY_DEATHS:
            raise QeserveError(f"{early_deaths} workers in a row died early, so the server stops")
        self._start_worker(worker.values, early_deaths)

    def _advance_reload(self) -> None:
        """Reloads run one at a time. The supervisor reads the bundles before any worker does."""
        if self._offered and not any(worker.is_reloading for worker in self._workers.values()):
            self._finish_reload(self._offered)
        if self._reload_wanted and not self._offered:
            self._reload_wanted = False
            self._offered = [self._read_again(index) for index in range(len(self._bundles))]
            for worker in self._workers.values():
                self._offer(worker)

    def _read_again(self, index: int) -> Bundle:
        current, model = self._bundles[index], self._settings.model[index]
        try:
            if read_manifest(folder := find(model)) != current.manifest:
                return Bundle.load(model)
            # A second copy of unchanged weights would cost memory for nothing.
            check_files(folder, current.manifest)
        except QeserveError as error:
            log("reload_failed", "error", reason=str(error))
        return current

    def _offer(self, worker: _Worker) -> None:
        if self._offered:
            worker.is_reloading = True
            worker.send(Reload([bundle.manifest for bundle in self._offered]))

    def _finish_reload(self, offered: list[Bundle]) -> None:
        """Keep each bundle that a worker took, and replace the workers that did not take it."""
        self._offered, replaced = None, 0
        reports = [(w.process, w.serving) for w in self._workers.values() if w.serving]
        for index, bundle in enumerate(offered):
            is_taken = any(serving.manifests[index] == bundle.manifest for _, serving in reports)
            if is_taken and bundle is not self._bundles[index]:
                self._bundles[index] = bundle
                replaced += 1
        summary = None
        for process, serving in reports:
            if serving.manifests == [bundle.manifest for bundle in self._bundles]:
                summary = serving.summary
            else:
                log("worker_outdated", "error", worker=process.pid)
                process.terminate()
        log("reloaded", replaced=replaced, models=summary)


def _with_counts(settings: Settings) -> Settings:
    cpus = available_cpus()
    cuda = settings.provider.lower() in ("auto", "cuda") and "cuda" in installed_providers()
    workers = settings.workers or min(cpus, _MAX_CUDA_WORKERS if cuda else _MAX_WORKERS)
    threads = settings.threads or max(1, cpus // workers)
    return settings.model_copy(update={"workers": workers, "threads": threads})


def _bind(host: str, port: int) -> socket.socket:
    """A socket that refuses connections until the first worker listens on it."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    return listener

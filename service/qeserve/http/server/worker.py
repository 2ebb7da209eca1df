"""One serving process."""

import asyncio
import gc
import os
import signal
import socket
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from qeserve.bundles.bundle import Bundle
from qeserve.errors import QeserveError
from qeserve.http.api.routes import Readiness, create_app
from qeserve.http.server.acceptor import Loop
from qeserve.http.server.idle_cores import IdleCores
from qeserve.http.server.messages import Ping, Reload, Serving
from qeserve.http.server.metrics import Metrics
from qeserve.http.server.middleware import with_middleware
from qeserve.http.server.observer import Observer
from qeserve.http.server.protocol import Protocol
from qeserve.http.server.registry import Registry
from qeserve.http.settings import Settings

# Of `--shutdown-seconds`, at most this much is kept for sending the last 503s and exiting.
_EXIT_SECONDS = 2


def work(
    settings: Settings,
    bundles: list[Bundle],
    metrics: Metrics,
    cores: IdleCores,
    listener: socket.socket,
    supervisor: Connection,
) -> None:
    """Serve until SIGTERM, or until the supervisor is gone."""
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # A terminal sends these to the whole process group, but only the supervisor acts on them.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    try:
        registry = Registry(settings, bundles, metrics, cores)
    except QeserveError as error:
        supervisor.send(error)
        return
    bundles.clear()
    tracing = None
    if settings.otlp_endpoint:
        from qeserve.http.server.tracing import Tracing

        tracing = Tracing(settings.otlp_endpoint)
    readiness = Readiness()
    app = create_app(settings, registry, readiness)
    app = Observer(app, partial(with_middleware, settings), metrics, tracing)
    server = _Server(app, settings, registry, readiness, supervisor)
    # A full collection would walk all that start-up made, in the middle of a request.
    gc.freeze()
    gc.set_threshold(20_000)
    server.run([listener])
    if tracing:
        tracing.close()
    # A normal exit would wait for a batch that no request wants any more.
    os._exit(0)


class _Server(uvicorn.Server):
    def __init__(
        self,
        app: ASGIApp,
        settings: Settings,
        registry: Registry,
        readiness: Readiness,
        supervisor: Connection,
    ) -> None:
        self._settings, self._registry = settings, registry
        self._readiness, self._supervisor = readiness, supervisor
        self._stop = asyncio.Event()
        self._reloading: asyncio.Task[None] | None = None
        Protocol.settings = settings
        finish_seconds = max(
            settings.shutdown_seconds - _EXIT_SECONDS, settings.shutdown_seconds / 3
        )
        config = uvicorn.Config(
            app,
            loop=f"{Loop.__module__}:{Loop.__name__}",
            http=Protocol,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            timeout_keep_alive=settings.keep_alive,
            timeout_lame_duck=settings.drain_seconds,  # type: ignore[arg-type]
            timeout_graceful_shutdown=finish_seconds,  # type: ignore[arg-type]
        )
        super().__init__(config)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """uvicorn's own handler would end the process with the signal's status."""
        if sig == signal.SIGTERM:
            with suppress(RuntimeError):  # the event loop has ended already
                asyncio.get_running_loop().call_soon_threadsafe(self._stop.set)

    async def main_loop(self) -> None:
        """Sleep until told to stop. uvicorn's own loop wakes ten times a second."""
        loop = asyncio.get_running_loop()
        assert isinstance(loop, Loop)
        if self._settings.workers != 1:
            loop.queued_seconds = self._registry.queued_seconds
        loop.add_reader(self._supervisor.fileno(), self._on_message)
        self._report_models()
        await self._stop.wait()
        self._readiness.ready = False

    def _on_message(self) -> None:
        try:
            message = self._supervisor.recv()
        except (EOFError, OSError):
            asyncio.get_running_loop().remove_reader(self._supervisor.fileno())
            self._stop.set()
            return
        if isinstance(message, Reload):
            self._reloading = asyncio.create_task(self._registry.reload(message.manifests))
            self._reloading.add_done_callback(lambda _: self._report_models())
        elif not self._registry.is_stuck(self._settings.hang_seconds):
            self._send(message)

    def _report_models(self) -> None:
        self._send(Serving(self._registry.manifests(), self._registry.summary()))

    def _send(self, message: Ping | Serving) -> None:
        with suppress(OSError):  # the supervisor is gone, which `_on_message` will notice
            self._supervisor.send(message)

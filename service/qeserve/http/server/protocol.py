"""uvicorn's HTTP protocol, with what it lacks: limits on clients that stall, and h2c offers.

It overrides callbacks, and keeps its own state rather than reading uvicorn's.
"""

import asyncio
import re
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from qeserve.http.settings import Settings

_MAX_HEAD_BYTES = 2**16
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_UPGRADE_HEADER = re.compile(rb"\r\nupgrade:[^\r\n]*", re.IGNORECASE)


class Protocol(HttpToolsProtocol):
    """Drops a connection whose headers take too long or never end, or that stops reading."""

    settings: Settings
    _held = b""  # the start of a head, which is parsed once it is whole
    _head_bytes: int | None = 0  # None from the end of the headers to the end of the body
    _unanswered = 0
    _reading: asyncio.TimerHandle | None = None
    _writing: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, _HeadWithBody(transport)))
        self._abort = transport.abort
        self._restart_reading(self.settings.keep_alive)

    def connection_lost(self, exc: Exception | None) -> None:
        _cancel(self._reading)
        _cancel(self._writing)
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        if self._head_bytes is None:
            if not self._unanswered:  # the rest of a body that was refused
                self._restart_reading(self.settings.client_timeout)
            super().data_received(data)
            return
        is_start = not self._head_bytes
        self._head_bytes += len(data)
        data, self._held = self._held + data, b""
        if end := _END_OF_HEAD.search(data):
            super().data_received(_without_upgrade(data, end.start()))
        elif data[:1].isalpha():
            self._held = data
        else:  # not the start of a request, such as TLS, which the parser refuses at once
            super().data_received(data)
        if self._head_bytes and self._head_bytes > _MAX_HEAD_BYTES:
            self.send_400_response("The headers are too large.")
        elif self._head_bytes and is_start:
            self._restart_reading(self.settings.client_timeout)

    def on_headers_complete(self) -> None:
        _cancel(self._reading)
        self._head_bytes = None
        self._unanswered += 1
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._unanswered -= 1
        super().on_response_complete()

    def pause_writing(self) -> None:
        self._writing = self._abort_after(self.settings.client_timeout)
        super().pause_writing()

    def resume_writing(self) -> None:
        _cancel(self._writing)
        super().resume_writing()

    def _restart_reading(self, seconds: float) -> None:
        _cancel(self._reading)
        self._reading = self._abort_after(seconds)

    def _abort_after(self, seconds: float) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(seconds, self._abort)


class _HeadWithBody:
    """A transport that sends a response's head with its body, where uvicorn writes them apart.

    That saves a packet, and waking the client twice. A head waits only until the task yields.
    """

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._head = transport, b""
        self._call_soon = asyncio.get_running_loop().call_soon

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if data.startswith(b"HTTP/") and not self._head:
            self._head = data
            self._call_soon(self._flush)
        else:
            head, self._head = self._head, b""
            self._transport.write(head + data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._head and not self._transport.is_closing():
            self.write(b"")


def _without_upgrade(data: bytes, head_size: int) -> bytes:
    """httptools drops the body of a request that offers another protocol, as Java's all do.

    A server is free to ignore the offer, so the parser is not shown it.
    """
    offer = _UPGRADE_HEADER.search(data, 0, head_size)
    return data[: offer.start()] + data[offer.end() :] if offer else data


def _cancel(timer: asyncio.TimerHandle | None) -> None:
    if timer:
        timer.cancel()

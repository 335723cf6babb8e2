"""Who is connected, and who must go. A client that only holds a connection can keep nobody else out.

uvicorn sees a connection only after its TLS handshake, has no time limit before a first request, and refuses the
newcomer when it is full. So connections are accepted here, and then handed to uvicorn's protocol.
"""

import asyncio
import os
import socket
import sys
import time
from itertools import takewhile

import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

from fastiris.service import limits

ACCEPT_RETRY_S = 0.05


def _capacity() -> int:
    """Half of the files that the process may have open are left for the gallery."""
    if sys.platform == "win32":
        return limits.MAX_CONNECTIONS
    open_files = os.sysconf("SC_OPEN_MAX")  # −1 if there is no limit
    return limits.MAX_CONNECTIONS if open_files < 0 else min(limits.MAX_CONNECTIONS, open_files // 2)


class Connection(H11Protocol):
    """One client's connection, from the moment at which it is accepted."""

    def __init__(self, connections: "Connections", client: socket.socket) -> None:
        super().__init__(connections.config, connections.server_state, app_state={"connection": self})
        self.owner = connections
        self._opening = asyncio.create_task(self._open(client))

    async def _open(self, client: socket.socket) -> None:
        try:
            await asyncio.get_running_loop().connect_accepted_socket(lambda: self, client, ssl=self.config.ssl)
        except OSError:  # the handshake failed, or the client has gone
            self.owner.forget(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self.owner.forget(self)
        super().connection_lost(exc)

    def drop(self) -> None:
        """Close it at once, whatever the client does."""
        self.owner.forget(self)
        if self.transport is None:
            self._opening.cancel()
        else:
            self.transport.abort()


class Connections:
    """The open connections. Each is idle, is uploading, or waits for its answer. Only the event loop uses them.

    A connection is idle from the moment at which its answer is ready, or the latest piece of a long answer. So a client
    that does not read is idle too.
    """

    def __init__(self, config: uvicorn.Config, server_state: ServerState) -> None:
        self.config = config
        self.server_state = server_state
        self._open: set[Connection] = set()
        self._transferring: set[Connection] = set()  # in the middle of a request's body or of a long answer
        self._idle_since: dict[Connection, float] = {}  # the longest idle comes first

    async def accept_from(self, listener: socket.socket) -> None:
        """Accept clients until cancelled. When there is no room, the connection that has been idle longest goes."""
        capacity = _capacity()
        listener.setblocking(False)
        while True:
            try:
                client, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:  # the client has gone already, or the system is short of files
                await asyncio.sleep(ACCEPT_RETRY_S)
                continue
            connection = Connection(self, client)
            self._open.add(connection)
            self.note_idle(connection)
            await asyncio.sleep(0)  # a flood of clients must not keep the loop from those that it has
            if len(self._open) > capacity and self._idle_since:
                next(iter(self._idle_since)).drop()

    def note_uploading(self, connection: Connection) -> None:
        self._idle_since.pop(connection, None)
        self._transferring.add(connection)

    def note_uploaded(self, connection: Connection) -> None:
        self._transferring.discard(connection)

    def note_idle(self, connection: Connection) -> None:
        self._transferring.discard(connection)
        if connection in self._open:
            self._idle_since.pop(connection, None)  # which moves it to the end
            self._idle_since[connection] = time.monotonic()

    def note_downloading(self, connection: Connection) -> None:
        self.note_idle(connection)
        if connection in self._open:
            self._transferring.add(connection)

    def forget(self, connection: Connection) -> None:
        self._open.discard(connection)
        self._transferring.discard(connection)
        self._idle_since.pop(connection, None)

    def drop_idle(self, idle_s: float) -> None:
        """Drop those that have been idle for so long."""
        latest = time.monotonic() - idle_s
        for connection in list(takewhile(lambda each: self._idle_since[each] < latest, self._idle_since)):
            connection.drop()

    def drop_transferring(self) -> None:
        """Drop those whose request or answer is not yet whole."""
        for connection in list(self._transferring):
            connection.drop()


def reporting_to_connections(app: ASGIApp) -> ASGIApp:
    """The application, with each request telling `Connections` how far it has come."""

    async def reporting_app(scope: Scope, receive: Receive, send: Send) -> None:
        connection: Connection = scope["state"]["connection"]
        connections = connection.owner

        async def receive_and_report() -> Message:
            message = await receive()
            if not message.get("more_body"):
                connections.note_uploaded(connection)
            return message

        async def report_and_send(message: Message) -> None:
            if message.get("more_body"):
                connections.note_downloading(connection)
            else:
                connections.note_idle(connection)
            await send(message)

        connections.note_uploading(connection)
        await app(scope, receive_and_report, report_and_send)

    return reporting_app

"""Listen on an address, and run the application until a signal stops it."""

import asyncio
import ipaddress
import signal
import socket
import ssl
import time

import uvicorn
from starlette.types import ASGIApp

from fastiris.errors import InputError
from fastiris.service import log
from fastiris.service.connections import Connections, reporting_to_connections

IDLE_CONNECTION_S = 75  # longer than proxies keep theirs, so that we do not close one that is being reused
STOPPING_IDLE_S = 1  # at a stop, the time that a client has to take its answer
STOPPING_TRANSFER_S = 5  # at a stop, the time that a long body has to finish; process managers kill after 10 s
STOPPING_CHECK_S = 0.1


def listen(host: str, port: int, is_encrypted: bool) -> socket.socket:
    """A listening socket. Eyes and tokens must not cross a network in the clear, so that needs loopback or TLS."""
    try:
        found = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
    except (OSError, UnicodeError) as error:
        raise InputError(f"the host {host!r} is not known: {error}") from None
    ipv4 = [each for each in found if each[0] == socket.AF_INET]
    family, *_, address = (ipv4 or found)[0]
    if not is_encrypted and not ipaddress.ip_address(address[0]).is_loopback:
        raise InputError(
            f"{address[0]} is not a loopback address, so it needs TLS: give --tls-cert and --tls-key, or "
            "--behind-tls-proxy if a proxy provides it"
        )
    listener = socket.create_server(address[:2], family=family, backlog=2048)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a body waits 40 ms behind its headers
    return listener


def url_of(listener: socket.socket, has_tls: bool) -> str:
    """The address that clients use."""
    address, port = listener.getsockname()[:2]
    host = f"[{address}]" if listener.family == socket.AF_INET6 else address
    return f"{'https' if has_tls else 'http'}://{host}:{port}"


class Server(uvicorn.Server):
    """uvicorn's server, with `Connections` to accept its clients and to part with them."""

    def __init__(self, config: uvicorn.Config, listener: socket.socket) -> None:
        super().__init__(config)
        self._listener = listener
        self._connections = Connections(config, self.server_state)

    def run_until_stopped(self) -> None:
        """Serve until SIGINT or SIGTERM, and then answer the requests in flight."""
        log.start_logging()
        self.run(sockets=[])

    async def main_loop(self) -> None:
        accepting = asyncio.create_task(self._connections.accept_from(self._listener))
        await super().main_loop()
        accepting.cancel()
        await asyncio.wait([accepting])
        self._listener.close()

    async def on_tick(self, counter: int) -> bool:
        self._connections.drop_idle(IDLE_CONNECTION_S)
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        dropping = asyncio.create_task(self._drop_lingering_clients())
        await super().shutdown(sockets)
        dropping.cancel()

    async def _drop_lingering_clients(self) -> None:
        """uvicorn closes politely, and would wait for a client that does not read, or that ignores the end of TLS."""
        transfers_end = time.monotonic() + STOPPING_TRANSFER_S
        while True:
            self._connections.drop_idle(STOPPING_IDLE_S)
            if time.monotonic() > transfers_end:
                self._connections.drop_transferring()
            await asyncio.sleep(STOPPING_CHECK_S)


def configure(app: ASGIApp, listener: socket.socket, certificate: str | None, key: str | None) -> Server:
    """The server, which stops at any SIGINT or SIGTERM from here on."""
    config = uvicorn.Config(
        reporting_to_connections(app),
        interface="asgi3",
        http="h11",  # httptools would take headers of any size, from anyone
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=IDLE_CONNECTION_S,
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    try:
        config.load()
    except ssl.SSLError as error:
        raise InputError(f"{certificate} and its key are not a certificate and its key in PEM: {error}") from None
    server = Server(config, listener)
    for stop in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises the signal again at its end, which would be a failure
        signal.signal(stop, server.handle_exit)
    return server

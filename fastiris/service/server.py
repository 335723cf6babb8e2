"""Listen on an address, and run the application until a signal stops it."""

import ipaddress
import logging
import signal
import socket
import ssl

import uvicorn
from starlette.types import ASGIApp

from fastiris.errors import InputError
from fastiris.service.log import logger

IDLE_CONNECTION_S = 75  # longer than proxies keep theirs, so that we do not close one that is being reused


def listen(host: str, port: int, is_encrypted: bool) -> socket.socket:
    """A listening socket. Eyes and tokens must not cross a network in the clear, so that needs loopback or TLS."""
    try:
        found = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
    except (OSError, UnicodeError) as error:
        raise InputError(f"the host {host!r} is not known: {error}") from None
    family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    if not is_encrypted and not ipaddress.ip_address(address[0]).is_loopback:
        raise InputError(
            f"{address[0]} is not a loopback address, so it needs TLS: give --tls-cert and --tls-key, or "
            "--behind-tls-proxy if a proxy provides it"
        )
    listener = socket.create_server(address[:2], family=family, backlog=1024)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a body waits 40 ms behind its headers
    return listener


def configure(app: ASGIApp, certificate: str | None, key: str | None) -> uvicorn.Server:
    """The server, which from now on stops at SIGINT or SIGTERM, once its requests in flight are answered."""
    config = uvicorn.Config(
        app,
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
    logging.basicConfig(format="%(message)s")
    logger.setLevel(logging.INFO)
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes bytes of a malformed body
    server = uvicorn.Server(config)
    for stop in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises the signal again at its end, which would be a failure
        signal.signal(stop, server.handle_exit)
    return server

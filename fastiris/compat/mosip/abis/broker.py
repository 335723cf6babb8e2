"""One connection to the broker, over STOMP. The broker delivers again whatever a lost connection had not answered."""

import queue
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import stomp  # type: ignore[import-untyped]

from fastiris.compat.mosip.abis.config import Config
from fastiris.errors import FastIrisError

PREFETCH = 256  # messages in hand, so that the records of the next batch are fetched during a search
HEARTBEAT_MS = 10_000
REPLY_TIMEOUT_S = 30
GOODBYE_TIMEOUT_S = 2

# The last is raised when stomp.py's own thread has dropped the socket meanwhile.
CONNECTION_ERRORS = (stomp.exception.StompException, OSError, AttributeError)


class BrokerError(FastIrisError):
    """The broker cannot be reached, or the connection has ended."""


class BrokerRefusal(BrokerError):
    """The broker itself has reported an error, as it does for a wrong password."""


class Delivery(NamedTuple):
    """A message from the queue. ActiveMQ states the length of a JMS bytes message, but not of a text message."""

    body: bytes
    ack_id: str
    is_bytes: bool


class _Listener(stomp.ConnectionListener):  # type: ignore[misc]
    """Hands what stomp.py's thread receives to the thread that serves."""

    def __init__(self) -> None:
        self.deliveries: queue.SimpleQueue[Delivery] = queue.SimpleQueue()
        self.has_replied = threading.Event()
        self.error: BrokerError | None = None

    def on_connected(self, frame: Any) -> None:
        self.has_replied.set()

    def on_receipt(self, frame: Any) -> None:
        self.has_replied.set()

    def on_message(self, frame: Any) -> None:
        self.deliveries.put(Delivery(frame.body, frame.headers["ack"], is_bytes="content-length" in frame.headers))

    def on_error(self, frame: Any) -> None:
        self.error = self.error or BrokerRefusal(f"the broker says: {frame.headers.get('message', '')[:200]}")
        self.has_replied.set()

    def on_disconnected(self) -> None:
        self.error = self.error or BrokerError("the connection to the broker has ended")
        self.has_replied.set()


class Connection:
    """A subscription to the queue of requests. Once it has raised `BrokerError`, it can only be closed."""

    def __init__(self, config: Config) -> None:
        self._broker = config.broker
        self._listener = _Listener()
        address = (config.broker.host, config.broker.port)
        self._stomp = stomp.Connection12(
            [address],
            try_loopback_connect=False,
            reconnect_attempts_max=1,
            timeout=REPLY_TIMEOUT_S,
            heartbeats=(HEARTBEAT_MS, HEARTBEAT_MS),
            heart_beat_receive_scale=3,
            auto_decode=False,
            auto_content_length=False,
        )
        self._stomp.set_listener("abis", self._listener)
        if config.broker.tls:
            self._stomp.set_ssl([address], ca_certs=config.ca_file, verify=True)

    def _check(self) -> None:
        if self._listener.error is not None:
            raise self._listener.error

    @contextmanager
    def _confirmed(self, timeout_s: float = REPLY_TIMEOUT_S) -> Iterator[None]:
        """Around frames of which the last asks for a reply. Any error about them comes before that reply."""
        self._listener.has_replied.clear()
        self._check()
        try:
            yield
        except CONNECTION_ERRORS as error:
            self._check()
            address = f"{self._broker.host}:{self._broker.port}"
            raise BrokerError(f"the broker at {address} cannot be reached ({type(error).__name__})") from None
        if not self._listener.has_replied.wait(timeout_s):
            raise BrokerError(f"the broker has not replied within {timeout_s} s")
        self._check()

    def open(self) -> None:
        """Log in, and subscribe as the only consumer, since a second one would break the order of requests."""
        with self._confirmed():
            self._stomp.connect(self._broker.user, self._broker.password.get_secret_value() or None)
            self._stomp.transport.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self._confirmed():
            headers = {"activemq.prefetchSize": PREFETCH, "activemq.exclusive": "true", "receipt": "subscribed"}
            self._stomp.subscribe(f"/queue/{self._broker.request_queue}", "requests", "client-individual", headers)

    def close(self) -> None:
        """End the connection, politely if it still stands."""
        with suppress(BrokerError), self._confirmed(GOODBYE_TIMEOUT_S):
            self._stomp.disconnect()
        with suppress(*CONNECTION_ERRORS):
            self._stomp.transport.disconnect_socket()

    def receive(self, timeout_s: float) -> list[Delivery]:
        """The messages that have arrived. If there are none, it waits so long for one."""
        self._check()
        deliveries = []
        with suppress(queue.Empty):
            deliveries.append(self._listener.deliveries.get(timeout=timeout_s))
            while True:
                deliveries.append(self._listener.deliveries.get_nowait())
        return deliveries

    def answer(self, answers: Sequence[tuple[Delivery, bytes]]) -> None:
        """Send the answers and acknowledge their requests, in one transaction: the broker keeps both or neither."""
        destination = f"/queue/{self._broker.answer_queue}"
        with self._confirmed():
            transaction = self._stomp.begin()
            for delivery, answer in answers:
                headers: dict[str, Any] = {"persistent": "true", "transaction": transaction}
                if delivery.is_bytes:
                    headers["content-length"] = len(answer)
                self._stomp.send(destination, answer, headers=headers)
                is_last = delivery is answers[-1][0]
                self._stomp.ack(delivery.ack_id, transaction, receipt="sent" if is_last else None)
        with self._confirmed():
            self._stomp.commit(transaction, receipt="committed")

"""What a request passes before a byte of its body is read: its token's role and limits."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from fastiris.service import limits, problems
from fastiris.service.log import RequestLog
from fastiris.service.problems import Refused
from fastiris.service.routes import Route
from fastiris.service.token_file import Token

MINUTE_S = 60


class Allowance:
    """The failed attempts that one token has left. It holds a minute's worth at most, and fills up evenly."""

    def __init__(self) -> None:
        self._used = 0.0
        self._time = time.monotonic()

    def take(self, per_minute: int) -> None:
        """Use up one attempt, or raise `Refused` if none is left."""
        now = time.monotonic()
        per_second = per_minute / MINUTE_S
        self._used = max(min(self._used, per_minute) - per_second * (now - self._time), 0)
        self._time = now
        shortfall = self._used + 1 - per_minute
        if shortfall > 0:
            wait_s = math.ceil(shortfall / per_second)
            detail = f"this token may fail {per_minute} attempts a minute, and has used them; try again in {wait_s} s"
            raise Refused(429, "too_many_attempts", detail, {"Retry-After": str(wait_s)})
        self._used += 1

    def give_back(self) -> None:
        """The attempt that was taken did not fail."""
        self._used = max(self._used - 1, 0)


class Guard:
    """The requests and attempts of each token, by its name. Only the event loop uses it, so it needs no lock."""

    def __init__(self, door_attempts: int) -> None:
        self._door_attempts = door_attempts
        self._in_flight = Counter[str]()
        self._allowances = defaultdict[str, Allowance](Allowance)

    @contextmanager
    def admitting(self, token: Token, route: Route, entry: RequestLog) -> Iterator[None]:
        """Raise `Refused`, or count the request until it is answered.

        An attempt is taken first and given back unless it fails, so that sending many at once gains nothing.
        """
        if token.role not in route.roles:
            detail = f"a token with the role {token.role} cannot use {route.path}; it needs {' or '.join(route.roles)}"
            raise Refused(403, "forbidden", detail)
        if self._in_flight[token.name] >= limits.MAX_IN_FLIGHT:
            raise problems.busy(f"{limits.MAX_IN_FLIGHT} requests are being answered already")
        attempts = self._attempts_of(token) if route.is_attempt else None
        if attempts:
            self._allowances[token.name].take(attempts)
        self._in_flight[token.name] += 1
        try:
            yield
        finally:
            self._in_flight[token.name] -= 1
            if attempts and not entry.is_failed_attempt:
                self._allowances[token.name].give_back()

    def _attempts_of(self, token: Token) -> int | None:
        """A full token has no limit unless it was given one: it may well look for many strangers."""
        if token.role == "full":
            return token.attempts
        return token.attempts or self._door_attempts

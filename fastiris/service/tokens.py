"""Whose token a request has: one of the two that the service was given, or one from the file of named tokens."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fastiris import platforms
from fastiris.errors import FastIrisError, InputError, naming
from fastiris.inputs.files import text_encoding
from fastiris.service import token_file
from fastiris.service.token_file import Token, hash_of

SAFE_LENGTH = 16  # a shorter token can be guessed
MOUNTED_SECRET_MODE = 0o440  # as Kubernetes and systemd give a secret to a service that does not own it


def _version_of(path: Path) -> tuple[int, ...] | None:
    """Something that changes whenever the file does."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class _Reading(NamedTuple):
    """One reading of the file. It is replaced as a whole, so that no thread can pair old tokens with a new version."""

    version: tuple[int, ...] | None
    tokens: dict[str, Token]


class Tokens:
    """The `full` token, the `door` token, and those in the file at `path`, which may change at any time.

    A token is looked up by its hash, so the time that this takes tells nothing of the token.
    """

    def __init__(self, full: str, door: str | None = None, path: Path | None = None) -> None:
        given = {"full": full} if door is None else {"full": full, "door": door}
        if not all(re.fullmatch(r"[!-~]+", secret) for secret in given.values()):
            raise InputError("a token is empty, or has a space or a character that is not ASCII; no header can hold it")
        if full == door:
            raise InputError("FASTIRIS_DOOR_TOKEN is the full token, so a door could enrol and erase; make another")
        self.are_guessable = any(len(secret) < SAFE_LENGTH for secret in given.values())
        self._given = _by_hash([Token(role, role, hash_of(secret.encode())) for role, secret in given.items()])
        self._path = path
        self._reading = _Reading(version=None, tokens={})

    def named(self) -> dict[str, Token]:
        """The file's tokens by their hashes. If it cannot be read, that is an error, since it may have revoked one."""
        if self._path is None:
            return {}
        version = _version_of(self._path)
        reading = self._reading
        if reading.version != version:
            try:
                reading = _Reading(version, _by_hash(token_file.read(self._path)))
            except InputError as error:
                raise FastIrisError(str(error)) from None  # the operator's fault, and not the client's
            self._reading = reading
        return reading.tokens

    def find(self, authorization: str) -> Token | None:
        """The token in an ``Authorization`` header, if it is one of these."""
        scheme, _, offered = authorization.partition(" ")
        if scheme.lower() != "bearer":
            return None
        sha256 = hash_of(offered.strip(" \t").encode())
        return self._given.get(sha256) or self.named().get(sha256)


def _by_hash(tokens: list[Token]) -> dict[str, Token]:
    return {token.sha256: token for token in tokens}


def _make_token_file(path: Path) -> None:
    platforms.make_private_folder(path.parent)
    with suppress(FileExistsError), open(path, "x", opener=platforms.private_descriptor) as file:
        file.write(token_file.new_secret())
        file.flush()
        platforms.sync(file.fileno())


def stored_token(path: Path) -> str:
    """The full token in a file, which is made for its owner only if there is none."""
    with naming(path):
        if not path.exists():
            _make_token_file(path)
        is_mounted_secret = stat.S_IMODE(path.stat().st_mode) == MOUNTED_SECRET_MODE
        if not platforms.is_private(path) and not is_mounted_secret:
            raise InputError(
                "others can read this token; delete the file, and a new one will be made, or mount it with mode 0440"
            )
        data = path.read_bytes()
        token = data.decode(text_encoding(data), "replace").strip()
        if not token:
            raise InputError("it holds no token; delete the file, and a new one will be made")
        return token


def from_environment(name: str) -> str | None:
    """A token from a variable. An empty one counts as unset."""
    return os.environ.get(name, "").strip() or None

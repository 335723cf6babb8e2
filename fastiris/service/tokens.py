"""Who may do what: one token for everything, and an optional one for doors."""

import hmac
import os
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from fastiris import platforms
from fastiris.errors import InputError, naming

Role: TypeAlias = Literal["full", "door"]

SAFE_LENGTH = 16  # a shorter token can be guessed


@dataclass(frozen=True)
class Tokens:
    """The `door` token can only identify and verify."""

    full: str = field(repr=False)
    door: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not all(re.fullmatch(r"[!-~]+", token) for token in self._given().values()):
            raise InputError("a token is empty, or has a space or a character that is not ASCII; no header can hold it")
        if self.full == self.door:
            raise InputError("FASTIRIS_DOOR_TOKEN is the full token, so a door could enrol and erase; make another")

    def _given(self) -> dict[Role, str]:
        return {"full": self.full} if self.door is None else {"full": self.full, "door": self.door}

    @property
    def are_guessable(self) -> bool:
        """Whether either token is short."""
        return any(len(token) < SAFE_LENGTH for token in self._given().values())

    def role_of(self, authorization: bytes) -> Role | None:
        """Whose ``Authorization`` header this is."""
        scheme, _, offered = authorization.partition(b" ")
        if scheme.lower() != b"bearer":
            return None
        for role, token in self._given().items():
            if hmac.compare_digest(offered.strip(), token.encode()):
                return role
        return None


def stored_token(path: Path) -> str:
    """The token in a file, which is made for its owner only if there is none."""
    with naming(path):
        platforms.make_private_folder(path.parent)
        with suppress(FileExistsError), open(path, "x", opener=platforms.private_descriptor) as file:
            file.write(secrets.token_urlsafe(32))
            file.flush()
            platforms.sync(file.fileno())
        if not platforms.is_private(path):
            raise InputError("others can read this token; delete the file, and a new one will be made")
        token = path.read_text("utf-8-sig").strip()
        if not token:
            raise InputError("it holds no token; delete the file, and a new one will be made")
        return token


def from_environment(name: str) -> str | None:
    """A token from a variable. An empty one counts as unset."""
    return os.environ.get(name, "").strip() or None

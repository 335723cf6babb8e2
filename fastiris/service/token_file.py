"""The file of named tokens: a line of JSON for each, which holds the token's hash and not the token."""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from fastiris import platforms
from fastiris.audit import timestamp
from fastiris.checks import whole_number
from fastiris.errors import InputError, naming
from fastiris.ids import normalized_id

ROLES = ("door", "replica", "monitor", "full")
RESERVED_NAMES = ("full", "door")  # under which the logs show the two tokens that are given to `fastiris serve`
MAX_NAME_LENGTH = 64
MAX_ATTEMPTS = 1_000_000


@dataclass(frozen=True)
class Token:
    """What the service knows of a token. `attempts` is its own limit of failed attempts a minute, if it has one."""

    name: str
    role: str
    sha256: str
    attempts: int | None = None
    created_at: str | None = None

    def __post_init__(self) -> None:
        if not 0 < len(self.name) <= MAX_NAME_LENGTH or not self.name.isprintable():
            raise InputError(f"a token's name is {self.name[:80]!r}; expected 1 to {MAX_NAME_LENGTH} visible letters")
        if self.role not in ROLES:
            raise InputError(f"a token's role is {self.role!r}; expected one of {', '.join(ROLES)}")
        if not re.fullmatch("[0-9a-f]{64}", self.sha256):
            raise InputError("a token's sha256 is not 64 hexadecimal digits in lower case")
        if self.attempts is not None:
            whole_number(self.attempts, "a token's attempts", 1, MAX_ATTEMPTS)


def new_secret() -> str:
    """256 random bits. Nobody can guess them, so a quick hash without salt is enough to store."""
    return secrets.token_hex(32)


def hash_of(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


def path_for(gallery_path: str, chosen: str | None) -> Path:
    """By default it lies beside the gallery, so that no backup holds it and no restore revives a revoked token."""
    return Path(os.path.abspath(chosen or f"{os.path.abspath(gallery_path)}.tokens"))


def _token_in(line: str, number: int) -> Token:
    try:
        return Token(**json.loads(line))
    except InputError as error:
        raise InputError(f"line {number}: {error}") from None
    except (ValueError, TypeError, AttributeError):
        raise InputError(f"line {number} is not as 'fastiris token add' writes it; mend it or delete it") from None


def read(path: Path) -> list[Token]:
    """The tokens in a file. There are none if it is missing."""
    with naming(path):
        try:
            lines = path.read_text("utf-8-sig").splitlines()
        except FileNotFoundError:
            return []
        return [_token_in(line, number) for number, line in enumerate(lines, 1) if line.strip()]


@contextmanager
def _changing(path: Path) -> Iterator[list[Token]]:
    """The tokens, as a list to change. The lock keeps one command from writing back a token that another revoked."""
    path = Path(os.path.realpath(path))
    platforms.make_private_folder(path.parent)
    with FileLock(f"{path}.lock"):
        tokens = read(path)
        yield tokens
        with platforms.replacing_privately(path) as file:
            platforms.give_to_folder_owner(file.fileno(), path if path.exists() else path.parent)
            file.writelines(f"{json.dumps(asdict(token))}\n".encode() for token in tokens)


def add(path: Path, name: str, role: str, attempts: int | None = None) -> str:
    """Make a token and return it. Only its hash is kept."""
    secret = new_secret()
    token = Token(normalized_id(name), role, hash_of(secret.encode()), attempts=attempts, created_at=timestamp())
    if token.name in RESERVED_NAMES:
        raise InputError(f"the name {name!r} is that of a token which 'fastiris serve' is given; choose another")
    with _changing(path) as tokens:
        if any(other.name == token.name for other in tokens):
            raise InputError(f"{path} has a token named {name!r} already; revoke it first, or choose another name")
        tokens.append(token)
    return secret


def revoke(path: Path, name: str) -> None:
    """Delete a token from the file."""
    with _changing(path) as tokens:
        kept = [token for token in tokens if token.name != normalized_id(name)]
        if len(kept) == len(tokens):
            raise InputError(f"{path} has no token named {name!r}; 'fastiris token list' shows those that it has")
        tokens[:] = kept

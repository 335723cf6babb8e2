"""Exports in the format of age (https://age-encryption.org), through pyrage. No message quotes a key."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from fastiris.errors import InputError, import_extra, naming
from fastiris.inputs.files import PathLike, text_encoding
from fastiris.store.streams import reader_of, write_chunks

MAGICS = (b"age-encryption.o", b"-----BEGIN AGE E")  # how a binary and an armoured file begin
MAGIC_BYTES = 16
SECRET_PREFIX = "AGE-SECRET-KEY-"
PUBLIC_PREFIXES = ("age1", "ssh-ed25519 ", "ssh-rsa ")
KEY_CREDENTIAL = "fastiris-key"
MAX_KEY_FILE_BYTES = 2**20


def systemd_credential(name: str) -> Path | None:
    """The file of a credential that systemd has given to this service, if it has."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return Path(folder, name) if folder and Path(folder, name).is_file() else None


def _keys_in(path: PathLike) -> list[str]:
    """The lines of a file of keys, without its comments."""
    if SECRET_PREFIX in os.fspath(path).upper():
        raise InputError("a secret key was given in place of the name of its file; put it in a file")
    with naming(path), open(path, "rb") as file:
        data = file.read(MAX_KEY_FILE_BYTES)
    lines = [line.strip() for line in data.decode(text_encoding(data), "replace").splitlines()]
    keys = [line for line in lines if line and not line.startswith("#")]
    if not keys:
        raise InputError(f"{os.fspath(path)} holds no key; make one with age-keygen")
    return keys


def _identity(key: str, path: PathLike) -> Any:
    pyrage = import_extra("pyrage", "age")
    try:
        return pyrage.x25519.Identity.from_str(key)
    except pyrage.IdentityError:
        found = "a public key" if key.startswith(PUBLIC_PREFIXES) else "something else"
        raise InputError(f"{os.fspath(path)} holds {found}; expected a secret key as age-keygen writes it") from None


def key_file(given: PathLike | None) -> PathLike:
    """The file of the secret key: the one that is given, or else systemd's credential."""
    path = given or systemd_credential(KEY_CREDENTIAL)
    if path is None:
        raise InputError(
            f"an encrypted file needs its key: give --key-file (key= in Python), or the systemd credential "
            f"{KEY_CREDENTIAL}"
        )
    return path


def _public_key(key: str) -> Any:
    pyrage = import_extra("pyrage", "age")
    kind = pyrage.ssh if key.startswith("ssh-") else pyrage.x25519
    try:
        return kind.Recipient.from_str(key)
    except pyrage.RecipientError:
        raise InputError("a recipient is no public key; expected one as `age-keygen -y` prints it") from None


def public_keys(recipients: Iterable[PathLike]) -> list[Any]:
    """Each recipient is a public key or a file of keys. A secret key in a file stands for its public half."""
    keys = []
    for recipient in recipients:
        if isinstance(recipient, str) and recipient.startswith(PUBLIC_PREFIXES) and not os.path.exists(recipient):
            keys.append(_public_key(recipient))
            continue
        for key in _keys_in(recipient):
            if key.startswith(SECRET_PREFIX):
                keys.append(_identity(key, recipient).to_public())
                continue
            with naming(recipient):
                keys.append(_public_key(key))
    return keys


class _Relay:
    """Stands between pyrage and our chunks and file, because pyrage turns any exception into a text of its own."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.error: BaseException | None = None

    def passing(self, chunks: Iterable[memoryview]) -> Iterator[memoryview]:
        try:
            yield from chunks
        except BaseException as error:
            self.error = error
            raise

    def write(self, data: bytes) -> int:
        try:
            write_chunks(self._file, [memoryview(data)])
        except BaseException as error:
            self.error = error
            raise
        return len(data)

    def flush(self) -> None:
        """The file's owner does that."""


def _pass_on_interrupt(error: Exception) -> None:
    """pyrage reports Ctrl-C as a failure of its own."""
    if str(error).startswith("KeyboardInterrupt"):
        raise KeyboardInterrupt from None


def encrypt(chunks: Iterable[memoryview], file: IO[bytes], keys: list[Any]) -> None:
    """Write the chunks to a file, for those who have the secret half of one of the `public_keys`."""
    pyrage = import_extra("pyrage", "age")
    relay = _Relay(file)
    try:
        pyrage.encrypt_io(reader_of(relay.passing(chunks)), relay, keys)
    except pyrage.EncryptError as error:
        _pass_on_interrupt(error)
        if relay.error is None:
            raise InputError(f"the export cannot be encrypted: {error}") from error
    if relay.error is not None:
        raise relay.error


def decrypt(file: IO[bytes], plain: IO[bytes], key: PathLike | None) -> None:
    """Write what an encrypted file holds into another."""
    pyrage = import_extra("pyrage", "age")
    path = key_file(key)
    identities = [_identity(line, path) for line in _keys_in(path)]
    cut = "the encrypted file is cut short or damaged"
    try:
        pyrage.decrypt_io(file, plain, identities)
    except pyrage.DecryptError as error:
        _pass_on_interrupt(error)
        is_for_others = "No matching keys" in str(error)
        raise InputError(f"it was not encrypted for the key in {os.fspath(path)}" if is_for_others else cut) from error
    except OSError as error:
        if error.errno is not None:  # of a disk, and not of the cipher
            raise
        raise InputError(cut) from error

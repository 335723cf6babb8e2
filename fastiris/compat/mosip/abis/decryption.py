"""The envelope of MOSIP's data share: an AES key under RSA-OAEP, a separator, and the record under AES-GCM."""

from collections.abc import Iterator
from contextlib import suppress

from cryptography.exceptions import InvalidTag, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import padding
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from fastiris.errors import InputError
from fastiris.inputs.files import PathLike, opened, read_all
from fastiris.inputs.safe_xml import from_base64

SEPARATOR = b"#KEY_SPLITTER#"
VERSION_MARK = b"VER_R2"  # from MOSIP 1.2.0
ASSOCIATED_BYTES = 32
NONCE_BYTES = 12
OLD_NONCE_BYTES = (16, 32)  # before 1.2.0; MOSIP's code has the first, and its documentation the second
KEY_PADDING = padding.OAEP(padding.MGF1(SHA256()), SHA256(), label=None)


def read_private_key(path: PathLike) -> RSAPrivateKey:
    """The RSA key in a PEM file."""
    with opened(path) as file:
        with suppress(ValueError, TypeError, UnsupportedAlgorithm):
            key = load_pem_private_key(read_all(file), password=None)
            if isinstance(key, RSAPrivateKey):
                return key
        raise InputError("expected an RSA private key in PEM, without a password")


def _layouts(header: bytes, sealed: bytes) -> Iterator[tuple[bytes, bytes, bytes | None]]:
    """Each way in which the data may divide into its nonce, its ciphertext and its associated data."""
    if header.startswith(VERSION_MARK):
        yield sealed[:NONCE_BYTES], sealed[ASSOCIATED_BYTES:], sealed[:ASSOCIATED_BYTES]
    else:
        for size in OLD_NONCE_BYTES:
            yield sealed[-size:], sealed[:-size], None


def decrypted(content: bytes, private_keys: list[RSAPrivateKey]) -> bytes:
    """The record in an envelope. Each key is tried, so that an old and a new certificate can overlap."""
    header, _, sealed = from_base64(content).partition(SEPARATOR)
    for private_key in private_keys:
        for nonce, ciphertext, associated in _layouts(header, sealed):
            with suppress(ValueError, InvalidTag):
                aes_key = private_key.decrypt(header[-private_key.key_size // 8 :], KEY_PADDING)
                return AESGCM(aes_key).decrypt(nonce, ciphertext, associated)
    raise InputError("it is damaged, or was encrypted for none of the private keys")

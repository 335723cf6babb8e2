"""The configuration file of the ABIS. docs/mosip.md describes its keys."""

import os
from pathlib import Path
from typing import Annotated, NamedTuple
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, ValidationError, ValidationInfo

from fastiris.errors import InputError
from fastiris.inputs.files import PathLike, opened, read_all, text_encoding
from fastiris.inputs.hosts import is_loopback
from fastiris.search.limits import DEFAULT_FPIR

DEFAULT_PORTS = {"http": 80, "https": 443}
MAX_CONFIG_BYTES = 2**20


class Origin(NamedTuple):
    """Where a URL leads."""

    scheme: str
    host: str
    port: int

    @classmethod
    def of(cls, url: str) -> "Origin":
        """Raises `ValueError` unless the URL is plain HTTP or HTTPS.

        >>> Origin.of("https://Example.org/v1/datashare")
        Origin(scheme='https', host='example.org', port=443)
        """
        try:
            parts = urlsplit(url)
            if parts.scheme in DEFAULT_PORTS and parts.hostname and "@" not in parts.netloc:
                return cls(parts.scheme, parts.hostname, parts.port or DEFAULT_PORTS[parts.scheme])
        except ValueError:  # its own message quotes the URL
            pass
        raise ValueError("expected a URL such as https://host:port, without a user's name")


def _checked_url(url: str) -> str:
    Origin.of(url)
    return url


def _checked_origin(url: str) -> str:
    if urlsplit(_checked_url(url)).path.strip("/"):
        raise ValueError("expected a scheme, a host and perhaps a port, but no path")
    return url


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "", path)


def _from_environment(variable: str) -> SecretStr:
    return Field(default_factory=lambda: SecretStr(os.environ.get(variable, "")))


File = Annotated[Path, AfterValidator(_beside_config)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class BrokerConfig(_Section):
    """The broker's STOMP connector, and the two queues."""

    host: str
    port: int = Field(61613, ge=1, le=65535)
    tls: bool = False
    user: str | None = None
    password: SecretStr = _from_environment("FASTIRIS_BROKER_PASSWORD")
    request_queue: str = "mosip-to-abis1"
    answer_queue: str = "abis1-to-mosip"


class AuthConfig(_Section):
    """Where, and as whom, the token is got."""

    url: Annotated[str, AfterValidator(_checked_url)]
    app_id: str
    client_id: str
    secret_key: SecretStr = _from_environment("FASTIRIS_MOSIP_SECRET_KEY")


class DataShareConfig(_Section):
    """Where records may be fetched from, and the keys that decrypt them. Without keys, records come unencrypted."""

    hosts: list[Annotated[str, AfterValidator(_checked_origin)]] = Field(min_length=1)
    private_keys: list[File]
    timeout_s: float = Field(30, gt=0, le=600)


class Config(_Section):
    """The whole file."""

    broker: BrokerConfig
    auth: AuthConfig
    data_share: DataShareConfig
    ca_file: File | None = None
    private_network: bool = False
    fpir: float = Field(DEFAULT_FPIR, gt=0, le=1)


def _unencrypted_hosts(config: Config) -> list[str]:
    origins = map(Origin.of, [config.auth.url, *config.data_share.hosts])
    hosts = [origin.host for origin in origins if origin.scheme == "http"]
    return hosts if config.broker.tls else [config.broker.host, *hosts]


def _check(config: Config) -> None:
    if not config.auth.secret_key.get_secret_value():
        raise InputError("auth.secret_key is missing; give it here, or in FASTIRIS_MOSIP_SECRET_KEY")
    if config.broker.request_queue == config.broker.answer_queue:
        raise InputError("broker.request_queue and broker.answer_queue are the same; expected one each way")
    for host in _unencrypted_hosts(config):
        if not config.private_network and not is_loopback(host):
            raise InputError(
                f"secrets would go to {host} unencrypted; use https and broker.tls, or set private_network to true"
            )


def read_config(path: PathLike) -> Config:
    """The configuration in a JSON file. An error names the key, and never quotes a secret."""
    with opened(path) as file:
        data = read_all(file, MAX_CONFIG_BYTES)
        text = data.decode(text_encoding(data))
        try:
            config = Config.model_validate_json(text, context=Path(path).parent)
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, each['loc'])) or 'the file'}: {each['msg']}" for each in error.errors()]
            raise InputError("; ".join(faults)) from None
        _check(config)
    return config

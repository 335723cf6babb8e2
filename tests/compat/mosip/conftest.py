import subprocess
from functools import cache

import pytest
from mosip_stand_ins import DataShareServer, new_key, write_key
from record_files import cbeff_of

from fastiris import synthetic


@pytest.fixture(scope="session")
def person():
    """From a person's number and a visit to their CBEFF record."""

    @cache
    def record(number, visit=0):
        return cbeff_of(synthetic.eye(2 * number, visit).image, synthetic.eye(2 * number + 1, visit).image, "raw")

    return record


@pytest.fixture(scope="session")
def key_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("keys") / "key.pem"
    write_key(new_key(), path)
    return path


@pytest.fixture(scope="session")
def certificate(key_path):
    """A certificate of that key for loopback. Beside it, store.p12 has both for the broker."""
    commands = [
        "openssl req -x509 -key key.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -out certificate.pem",
        "openssl pkcs12 -export -in certificate.pem -inkey key.pem -passout pass:password -out store.p12",
    ]
    for command in commands:
        subprocess.run(command.split(), cwd=key_path.parent, check=True, capture_output=True)
    return key_path.with_name("certificate.pem")


@pytest.fixture
def server(key_path):
    with DataShareServer(key_path) as running:
        yield running

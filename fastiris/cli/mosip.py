"""fastiris mosip sdk, and fastiris mosip abis"""

import signal
from contextlib import closing
from pathlib import Path

import click

from fastiris.audit import AuditLog
from fastiris.cli import options
from fastiris.cli.output import warn
from fastiris.errors import import_extra

PEM_FILE = click.Path(exists=True, dir_okay=False)


@click.group()
def mosip() -> None:
    """Serve MOSIP, the platform of national ID programmes."""


@mosip.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs --private-network.")
@click.option("--port", type=click.IntRange(0, 65535), default=9099, show_default=True, help="0 takes a free one.")
@click.option("--private-network", is_flag=True, help="Only MOSIP can reach this address, so allow any.")
@click.option("--tls-cert", type=PEM_FILE, help="Speak HTTPS, with this certificate chain in PEM.")
@click.option("--tls-key", type=PEM_FILE, help="The certificate's key, if that is a file of its own.")
@click.option("--fmr", default=1e-6, show_default=True, help="The chance that a stranger matches a record.")
@options.allow
def sdk(
    host: str,
    port: int,
    private_network: bool,
    tls_cert: str | None,
    tls_key: str | None,
    fmr: float,
    allow: frozenset[str],
) -> None:
    """Be MOSIP's biometric SDK service for irises, under /biosdk-service.

    MOSIP's client sends no token, so whoever can reach the port can use the service.
    """
    for module in ("starlette", "uvicorn", "pydantic"):
        import_extra(module, "mosip")
    from fastiris.compat.mosip.sdk.app import BASE_PATH, create_app
    from fastiris.inputs.hosts import is_loopback
    from fastiris.pipeline import ExtractionOptions
    from fastiris.service import server

    if tls_key and not tls_cert:
        raise click.UsageError("--tls-key needs --tls-cert")
    if not private_network and not is_loopback(host):
        raise click.UsageError(
            f"{host!r} is not a loopback address, and this service asks for no token; "
            "give --private-network if only MOSIP can reach it"
        )
    app = create_app(ExtractionOptions(allow=allow), fmr)
    with server.listen(host, port, is_encrypted=private_network) as listener:
        configured = server.configure(app, listener, tls_cert, tls_key)
        warn(f"serving MOSIP's SDK on {server.url_of(listener, has_tls=bool(tls_cert))}{BASE_PATH}")
        configured.run_until_stopped()


@mosip.command()
@options.gallery
@click.option("--config", "config_path", metavar="FILE", required=True, help="The broker, the hosts and the keys.")
@options.allow
@options.audit_log
def abis(gallery_path: str, config_path: str, allow: frozenset[str], audit: AuditLog) -> None:
    """Be MOSIP's ABIS: insert, identify and delete people for its ActiveMQ queues.

    The configuration is a JSON file, which docs/mosip.md describes.
    """
    for module in ("stomp", "cryptography", "starlette", "pydantic"):
        import_extra(module, "mosip")
    from fastiris.compat.mosip.abis.config import read_config
    from fastiris.compat.mosip.abis.journal import Journal
    from fastiris.compat.mosip.abis.operations import Operations
    from fastiris.compat.mosip.abis.worker import Worker
    from fastiris.decision import options_of
    from fastiris.gallery import Gallery
    from fastiris.service.log import start_logging

    config = read_config(config_path)
    journal_path = Path(f"{Path(gallery_path).resolve()}.abis")
    journal_path.parent.mkdir(parents=True, exist_ok=True)
    with Gallery(gallery_path) as gallery, closing(Journal(journal_path)) as journal:
        worker = Worker(config, Operations(gallery, journal, config.fpir, audit), options_of(gallery, allow))
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: worker.stop())
        served = gallery_path if gallery.exists() else f"{gallery_path}, a new gallery,"
        warn(f"serving {served} to the queue {config.broker.request_queue}")
        start_logging()
        worker.run()

"""fastiris serve"""

import os
import socket
from pathlib import Path
from typing import Any

import click

from fastiris.cli import options
from fastiris.cli.output import warn
from fastiris.codes.scheme import DEFAULT_FMR
from fastiris.errors import import_extra
from fastiris.gallery import Gallery
from fastiris.service.tokens import SAFE_LENGTH, Tokens, from_environment, stored_token

PEM_FILE = click.Path(exists=True, dir_okay=False)


def _tokens(gallery_path: str, token_file: str | None) -> Tokens:
    """The file lies beside the gallery and not in it, so that no backup holds it and no restore replaces it."""
    full = None if token_file else from_environment("FASTIRIS_TOKEN")
    if full is None:
        path = Path(os.path.abspath(token_file or f"{os.path.abspath(gallery_path)}.token"))
        full = stored_token(path)
        warn(f"the token is in {path}")
    tokens = Tokens(full, from_environment("FASTIRIS_DOOR_TOKEN"))
    if tokens.are_guessable:
        warn(f"a token of fewer than {SAFE_LENGTH} characters can be guessed")
    return tokens


def _url(listener: socket.socket, has_tls: bool) -> str:
    address, port = listener.getsockname()[:2]
    host = f"[{address}]" if listener.family == socket.AF_INET6 else address
    return f"{'https' if has_tls else 'http'}://{host}:{port}"


@click.command()
@options.gallery
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs TLS.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes a free one.")
@click.option("--token-file", metavar="FILE", help="Where the token is kept.  [default: GALLERY.token]")
@click.option("--tls-cert", type=PEM_FILE, help="Speak HTTPS, with this certificate chain in PEM.")
@click.option("--tls-key", type=PEM_FILE, help="The certificate's key, if that is a file of its own.")
@click.option("--behind-tls-proxy", is_flag=True, help="A proxy provides TLS, so allow any address without it.")
@click.option("--show-distances", is_flag=True, help="Put distances in the answers. They let someone climb to a match.")
@options.fpir
@click.option("--fmr", default=DEFAULT_FMR, show_default=True, help="The chance that a stranger passes /verify.")
@options.threshold
@click.option("--min-quality", type=click.FloatRange(0, 100), default=0, help="Enrol no eye of lower quality.")
@options.scheme
@options.model
@options.allow
def serve(
    gallery_path: str,
    host: str,
    port: int,
    token_file: str | None,
    tls_cert: str | None,
    tls_key: str | None,
    behind_tls_proxy: bool,
    scheme: str | None,
    model: str | None,
    **choices: Any,
) -> None:
    """Enrol, identify, verify and erase over HTTP.

    Every request needs a token: FASTIRIS_TOKEN, or else one that is made at the first start. A second one,
    FASTIRIS_DOOR_TOKEN, can only identify and verify.
    """
    for module in ("fastapi", "uvicorn", "python_multipart"):
        import_extra(module, "server")
    from fastiris.service import app, operations, server

    if tls_key and not tls_cert:
        raise click.UsageError("--tls-key needs --tls-cert")
    settings = operations.Settings(**choices)
    with (
        Gallery(gallery_path, model=model, scheme=scheme) as gallery,
        server.listen(host, port, is_encrypted=bool(tls_cert) or behind_tls_proxy) as listener,
    ):
        operations.check(gallery, settings)
        application = app.create_app(gallery, _tokens(gallery_path, token_file), settings)
        configured = server.configure(application, listener, tls_cert, tls_key)
        served = gallery_path if gallery.exists() else f"{gallery_path}, a new gallery,"
        warn(f"serving {served} on {_url(listener, has_tls=bool(tls_cert))}")
        configured.run_until_stopped()

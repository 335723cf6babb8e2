"""fastiris serve"""

import os
from pathlib import Path
from typing import Any

import click

from fastiris.audit import AuditLog
from fastiris.cli import options
from fastiris.cli.output import warn
from fastiris.cli.token import ATTEMPTS, tokens_option
from fastiris.codes.scheme import DEFAULT_FMR
from fastiris.errors import import_extra
from fastiris.gallery import Gallery
from fastiris.service import limits
from fastiris.service.token_file import path_for
from fastiris.service.tokens import SAFE_LENGTH, Tokens, from_environment, stored_token

PEM_FILE = click.Path(exists=True, dir_okay=False)


def _full_token(gallery_path: str, token_file: str | None) -> str:
    """The file lies beside the gallery and not in it, so that no backup holds it and no restore replaces it."""
    full = None if token_file else from_environment("FASTIRIS_TOKEN")
    if full is None:
        path = Path(os.path.abspath(token_file or f"{os.path.abspath(gallery_path)}.token"))
        full = stored_token(path)
        warn(f"the token is in {path}")
    return full


def _tokens(full: str, gallery_path: str, tokens_path: str | None) -> Tokens:
    path = path_for(gallery_path, tokens_path)
    tokens = Tokens(full, from_environment("FASTIRIS_DOOR_TOKEN"), path)
    if tokens.are_guessable:
        warn(f"a token of fewer than {SAFE_LENGTH} characters can be guessed")
    named_count = len(tokens.named())
    if named_count or tokens_path:
        warn(f"named tokens in {path}: {named_count}")
    return tokens


@click.command()
@options.gallery
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs TLS.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes a free one.")
@click.option("--token-file", metavar="FILE", help="Where the full token is kept.  [default: GALLERY.token]")
@tokens_option
@click.option(
    "--attempts",
    type=ATTEMPTS,
    default=limits.DOOR_ATTEMPTS,
    show_default=True,
    help="The attempts that a door's token may fail in a minute, unless it has a limit of its own.",
)
@options.audit_log
@click.option("--allow-origin", "origins", metavar="URL", multiple=True, help="Let this site's pages call the service.")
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
    tokens_path: str | None,
    audit: AuditLog,
    tls_cert: str | None,
    tls_key: str | None,
    behind_tls_proxy: bool,
    scheme: str | None,
    model: str | None,
    **choices: Any,
) -> None:
    """Enrol, identify, verify and erase over HTTP.

    Every request needs a token: FASTIRIS_TOKEN, or else one that is made at the first start. 'fastiris token'
    makes one for each door. FASTIRIS_DOOR_TOKEN is a door's token too: it can only identify and verify images.
    """
    for module in ("starlette", "pydantic", "uvicorn", "python_multipart", "prometheus_client"):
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
        tokens = _tokens(_full_token(gallery_path, token_file), gallery_path, tokens_path)
        application = app.create_app(gallery, tokens, settings, audit)
        configured = server.configure(application, listener, tls_cert, tls_key)
        served = gallery_path if gallery.exists() else f"{gallery_path}, a new gallery,"
        warn(f"serving {served} on {server.url_of(listener, has_tls=bool(tls_cert))}")
        configured.run_until_stopped()

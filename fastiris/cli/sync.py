"""fastiris sync and restore, and the options with which another command keeps its gallery in step"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, fields
from functools import wraps
from itertools import count
from pathlib import Path
from typing import IO, Any

import click

from fastiris.audit import AuditLog
from fastiris.cli import options
from fastiris.cli.output import Progress, say_facts, warn
from fastiris.cli.transfer import key_option, tidying_up_when_terminated
from fastiris.enrolment.replication import Update
from fastiris.errors import FastIrisError, InputError
from fastiris.gallery import Gallery
from fastiris.inputs.files import text_encoding
from fastiris.replica import DEFAULT_EVERY_S, Replica
from fastiris.store import ENCRYPTED_SUFFIX, RefusedSourceError, systemd_credential

SECONDS = click.FloatRange(0, min_open=True)
TOKEN_CREDENTIAL = "fastiris-token"

token_option = click.option(
    "--token-file",
    metavar="FILE",
    help=f"The token for a service.  [default: systemd's credential {TOKEN_CREDENTIAL}, or FASTIRIS_TOKEN]",
)
force_option = click.option("--force", is_flag=True, help="Take over even a source that would be refused.")


@dataclass(frozen=True, kw_only=True)
class Following:
    """The values of `replica_options`."""

    sync_source: str | None = None
    every: float | None = None
    max_age: float | None = None
    token_file: str | None = None
    key_file: str | None = None


def replica_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for `kept_in_step`, which it gets as the one argument `following`."""

    @click.option(
        "--sync",
        "sync_source",
        metavar="SOURCE",
        help="Keep GALLERY in step with this gallery, export or URL. A GALLERY named FILE.age lives in memory.",
    )
    @click.option("--every", type=SECONDS, metavar="SECONDS", help=f"Between two syncs.  [default: {DEFAULT_EVERY_S}]")
    @click.option("--max-age", type=SECONDS, metavar="SECONDS", help="Name nobody if the last sync is longer ago.")
    @token_option
    @key_option
    @wraps(command)
    def with_following(**arguments: Any) -> None:
        following = Following(**{field.name: arguments.pop(field.name) for field in fields(Following)})
        if following.every and not following.sync_source:
            raise click.UsageError("--every needs --sync")
        command(following=following, **arguments)

    return with_following


def _token(token_file: str | None) -> str | None:
    path = token_file or systemd_credential(TOKEN_CREDENTIAL)
    if path is None:
        return None
    try:
        data = Path(path).read_bytes()
    except OSError as error:  # the name is not quoted, since it may be the token itself
        raise InputError(f"the token's file cannot be read: {error.strerror}") from None
    token = data.decode(text_encoding(data), "replace").strip()
    if not token:
        raise InputError(f"{path} holds no token")
    return token


def _opened(source: str) -> str | IO[bytes]:
    return sys.stdin.buffer if source == "-" else source


@contextmanager
def _replica(gallery_path: str, following: Following) -> Iterator[Replica]:
    if "://" in gallery_path:
        raise InputError(
            "the arguments seem swapped, since GALLERY is a URL; name the replica first, and then its source"
        )
    is_in_memory = gallery_path.lower().endswith(ENCRYPTED_SUFFIX) and not os.path.isdir(gallery_path)
    source = following.sync_source
    with Gallery(None if is_in_memory else gallery_path) as gallery:
        yield Replica(
            gallery,
            _opened(source) if source else None,
            every_s=following.every or DEFAULT_EVERY_S,
            max_age_s=following.max_age,
            file=gallery_path if is_in_memory else None,
            key=following.key_file,
            token=_token(following.token_file) if source else None,
            on_failure=warn,
        )


@contextmanager
def kept_in_step(gallery_path: str, following: Following) -> Iterator[Replica]:
    """A command's gallery, which a thread syncs during the block if the options name a source."""
    if following.sync_source == "-":
        raise click.UsageError("standard input can be read only once; give --sync a gallery, a file or a URL")
    with _replica(gallery_path, following) as replica, replica:
        yield replica


def _facts_of(update: Update, gallery: Gallery) -> dict[str, Any]:
    return {"added": update.added, "removed": update.removed, "templates": len(gallery)}


def _sync_until_stopped(replica: Replica, every_s: float, as_json: bool) -> None:
    """It outlasts every failure but a source that is refused at the start, which is a mistake in the command."""
    replica.load()
    with suppress(KeyboardInterrupt):
        for turn in count():
            try:
                update = replica.sync()
            except FastIrisError as error:
                if turn == 0 and isinstance(error, RefusedSourceError):
                    raise
                warn(f"the sync has failed: {error}")
            else:
                if turn == 0 or update.added or update.removed:
                    say_facts(_facts_of(update, replica.gallery), as_json)
            time.sleep(every_s)


@click.command()
@options.gallery
@click.argument("source")
@click.option("--every", type=SECONDS, metavar="SECONDS", help="Sync again and again with this pause, until stopped.")
@token_option
@key_option
@force_option
@options.as_json
@tidying_up_when_terminated()
def sync(
    gallery_path: str,
    source: str,
    every: float | None,
    token_file: str | None,
    key_file: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Make GALLERY a replica of SOURCE, with its additions, renames and erasures.

    SOURCE is a gallery, an export, - for an export on standard input, or the URL of a service. A GALLERY named FILE.age
    is a replica in one encrypted file. Swapped arguments, a cut stream, another office and an older state are refused.
    """
    if every and (force or source == "-"):
        raise click.UsageError("--force and standard input are for a single sync; leave out --every")
    following = Following(sync_source=source, every=every, token_file=token_file, key_file=key_file)
    with _replica(gallery_path, following) as replica:
        if every:
            return _sync_until_stopped(replica, every, as_json)
        with closing(Progress(0, "template")) as bar:
            update = replica.sync(force=force, progress=bar.update)
        say_facts(_facts_of(update, replica.gallery), as_json)


@click.command()
@options.gallery
@click.argument("backup")
@key_option
@force_option
@options.audit_log
@options.as_json
@tidying_up_when_terminated()
def restore(gallery_path: str, backup: str, key_file: str | None, force: bool, audit: AuditLog, as_json: bool) -> None:
    """Take GALLERY back to a BACKUP, while others search it. People who were erased since stay erased.

    BACKUP is what backup or export wrote, or - for an export on standard input.
    """
    with Gallery(gallery_path) as gallery:
        is_new = not os.path.exists(gallery_path)
        with closing(Progress(0, "template")) as bar:
            update = gallery.restore(_opened(backup), key=key_file, force=force, progress=bar.update, audit=audit)
        say_facts({**_facts_of(update, gallery), "erased": update.erased}, as_json)
    if is_new:
        warn("the gallery is new, so it does not know who was erased after this backup was made")

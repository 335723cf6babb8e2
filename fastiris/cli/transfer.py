"""fastiris export, import, merge and backup"""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import click

from fastiris.audit import AuditLog
from fastiris.cli import options
from fastiris.cli.output import Progress, Report, as_json_line, say_facts, warn
from fastiris.enrolment.transfers import Transfer
from fastiris.gallery import Gallery

prefix_option = click.option("--prefix", default="", help="Put this in front of each id that arrives, such as north/.")
revive_option = click.option("--revive", is_flag=True, help="Also take in the people whom this gallery has erased.")
key_option = click.option(
    "--key-file",
    metavar="FILE",
    help="The secret key for an encrypted file, from age-keygen.  [default: systemd's credential fastiris-key]",
)


@contextmanager
def tidying_up_when_terminated() -> Iterator[None]:
    """Treat SIGTERM as an interrupt, so that the part of a copy that has been written is removed."""
    if threading.current_thread() is not threading.main_thread():  # no other can handle a signal
        yield
        return
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _facts_of(transfer: Transfer, gallery: Gallery) -> dict[str, Any]:
    facts = {"added": transfer.added, "skipped": transfer.skipped}
    if transfer.erased:
        facts["erased"] = transfer.erased
    facts["templates"] = len(gallery)
    return facts


def _mention_erased(count: int) -> None:
    if count:
        warn(f"{count} templates of people who were erased from this gallery were left out; --revive takes them in")


@click.command()
@options.gallery
@click.argument("file")
@click.option(
    "--recipient",
    "-r",
    "recipients",
    metavar="KEY",
    multiple=True,
    help="Encrypt it in age's format for this public key, or for the keys in this file; it may be repeated.",
)
@options.as_json
@tidying_up_when_terminated()
def export(gallery_path: str, file: str, recipients: tuple[str, ...], as_json: bool) -> None:
    """Write a gallery as one FILE, or with - to standard output. It is encrypted only with --recipient."""
    if file == "-" and sys.stdout.isatty():
        raise click.UsageError("an export is binary, and biometric data: name a FILE, or pipe it into a program")
    with Gallery(gallery_path) as gallery, closing(Progress(len(gallery), "template")) as bar:
        count = gallery.export(sys.stdout.buffer if file == "-" else file, recipients=recipients, progress=bar.update)
    if file != "-":
        return say_facts({"exported": count}, as_json)
    sys.stdout.buffer.flush()
    if as_json:
        click.echo(as_json_line({"exported": count}), err=True)
    else:
        warn(f"{count} templates exported")


@click.command("import")
@options.gallery
@click.argument("file")
@prefix_option
@options.trust_ids
@revive_option
@key_option
@options.audit_log
@options.as_json
@tidying_up_when_terminated()
def import_(
    gallery_path: str,
    file: str,
    prefix: str,
    trust_ids: bool,
    revive: bool,
    key_file: str | None,
    audit: AuditLog,
    as_json: bool,
) -> None:
    """Add an export, from a FILE or with - from standard input, creating the gallery if need be.

    It adds all or nothing, and nothing twice. It leaves out erased people, and stops at an id that may mean another
    person there.
    """
    source = sys.stdin.buffer if file == "-" else file
    with Gallery(gallery_path) as gallery, closing(Progress(0, "template")) as bar:
        transfer = gallery.import_(
            source, prefix, key=key_file, progress=bar.update, trust_ids=trust_ids, revive=revive, audit=audit
        )
        facts = _facts_of(transfer, gallery)
    say_facts(facts, as_json)
    _mention_erased(transfer.erased)


@click.command()
@options.gallery
@click.argument("others", metavar="OTHER...", nargs=-1, required=True)
@prefix_option
@options.trust_ids
@revive_option
@options.audit_log
@options.as_json
@tidying_up_when_terminated()
def merge(
    gallery_path: str,
    others: tuple[str, ...],
    prefix: str,
    trust_ids: bool,
    revive: bool,
    audit: AuditLog,
    as_json: bool,
) -> None:
    """Add other galleries to this one, creating it if need be.

    It adds all of them or nothing, and nothing twice. It leaves out erased people, and stops at an id that may mean
    different people.
    """
    with Gallery(gallery_path) as gallery:
        with closing(Progress(0, "template")) as bar:
            transfers = gallery.merge_many(
                others, prefix, progress=bar.update, trust_ids=trust_ids, revive=revive, audit=audit
            )
        erased = sum(transfer.erased for transfer in transfers)
        widths = {"path": max(map(len, others)), "added": 7, "skipped": 7}
        if erased:
            widths["erased"] = 7
        with Report(as_json, {**widths, "templates": 0}, None) as report:
            for other, transfer in zip(others, transfers, strict=True):
                report.show({"path": other, **_facts_of(transfer, gallery)})
    _mention_erased(erased)


@click.command()
@options.gallery
@click.argument("folder")
@options.as_json
@tidying_up_when_terminated()
def backup(gallery_path: str, folder: str, as_json: bool) -> None:
    """Copy a gallery to a new FOLDER, while others search and change it. The copy is a gallery."""
    with Gallery(gallery_path) as gallery, closing(Progress(len(gallery), "template")) as bar:
        count = gallery.backup(folder, progress=bar.update)
    say_facts({"path": folder, "templates": count}, as_json)

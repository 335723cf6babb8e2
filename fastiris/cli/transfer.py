"""fastiris export, import, merge and backup"""

import sys
from contextlib import closing

import click

from fastiris.cli import options
from fastiris.cli.output import Progress, Report, as_json_line, say_facts, warn
from fastiris.gallery import Gallery

prefix_option = click.option("--prefix", default="", help="Put this in front of each id that arrives, such as north/.")


@click.command()
@options.gallery
@click.argument("file")
@options.as_json
def export(gallery_path: str, file: str, as_json: bool) -> None:
    """Write a gallery as one FILE, or with - to standard output. It is not encrypted."""
    if file == "-" and sys.stdout.isatty():
        raise click.UsageError("an export is binary, and biometric data: name a FILE, or pipe it into a program")
    with Gallery(gallery_path) as gallery, closing(Progress(len(gallery), "template")) as bar:
        count = gallery.export(sys.stdout.buffer if file == "-" else file, progress=bar.update)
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
@options.as_json
def import_(gallery_path: str, file: str, prefix: str, as_json: bool) -> None:
    """Add an export, from a FILE or with - from standard input, creating the gallery if need be.

    It adds all or nothing, nothing twice, and stops at an id that means another person there.
    """
    with Gallery(gallery_path) as gallery, closing(Progress(0, "template")) as bar:
        moved = gallery.import_(sys.stdin.buffer if file == "-" else file, prefix, progress=bar.update)
        facts = {"added": moved.added, "skipped": moved.skipped, "templates": len(gallery)}
    say_facts(facts, as_json)


@click.command()
@options.gallery
@click.argument("others", metavar="OTHER...", nargs=-1, required=True)
@prefix_option
@options.as_json
def merge(gallery_path: str, others: tuple[str, ...], prefix: str, as_json: bool) -> None:
    """Add other galleries to this one, creating it if need be.

    It adds all of them or nothing, nothing twice, and stops at an id that means different people.
    """
    widths = {"path": max(map(len, others)), "added": 7, "skipped": 7, "templates": 0}
    with Gallery(gallery_path) as gallery, Report(as_json, widths, None) as report:
        with closing(Progress(0, "template")) as bar:
            transfers = gallery.merge_many(others, prefix, progress=bar.update)
        for other, moved in zip(others, transfers, strict=True):
            report.show({"path": other, "added": moved.added, "skipped": moved.skipped, "templates": len(gallery)})


@click.command()
@options.gallery
@click.argument("folder")
@options.as_json
def backup(gallery_path: str, folder: str, as_json: bool) -> None:
    """Copy a gallery to a new FOLDER, while others search and change it. The copy is a gallery."""
    with Gallery(gallery_path) as gallery, closing(Progress(len(gallery), "template")) as bar:
        count = gallery.backup(folder, progress=bar.update)
    say_facts({"path": folder, "templates": count}, as_json)

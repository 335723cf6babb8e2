"""fastiris list, rename, remove and repair"""

import sys
from dataclasses import asdict
from itertools import chain, islice
from typing import Any

import click

from fastiris.audit import AuditLog
from fastiris.cli import options
from fastiris.cli.output import Report, say, say_facts, say_json, text, warn
from fastiris.gallery import Gallery
from fastiris.ids import normalized_id
from fastiris.inputs.id_lists import read_ids

MOST_NAMED = 10
IDS_THAT_SET_THE_WIDTH = 1000  # the rest are streamed


def _warn_if_replica(gallery: Gallery) -> None:
    if gallery.is_replica:
        warn("this gallery is a replica, so its next sync undoes this; do the same at the office")


@click.command("list")
@options.gallery
@options.as_json
def list_(gallery_path: str, as_json: bool) -> None:
    """List the ids, with their eyes and when they were first enrolled."""
    with Gallery(gallery_path) as gallery:
        entries = gallery.entries()
        head = list(islice(entries, IDS_THAT_SET_THE_WIDTH))
        width = max((len(entry.id) for entry in head), default=0)
        with Report(as_json, {"id": width, "templates": 0, "sides": 10, "enrolled_at": 0}, None) as report:
            for entry in chain(head, entries):
                sides = sorted(filter(None, set(entry.sides)))
                first = min(filter(None, entry.enrolled_at), default=None)
                report.show({"id": entry.id, "templates": entry.templates, "sides": sides, "enrolled_at": first})


@click.command()
@options.gallery
@click.argument("old")
@click.argument("new")
@options.trust_ids
@options.audit_log
@options.as_json
def rename(gallery_path: str, old: str, new: str, trust_ids: bool, audit: AuditLog, as_json: bool) -> None:
    """Give the templates of OLD to the id NEW. If that exists and is the same person, the two are joined."""
    with Gallery(gallery_path) as gallery:
        is_another_id = normalized_id(new) != normalized_id(old)
        joined = is_another_id and new in gallery
        renamed = gallery.rename(old, new, trust_ids=trust_ids)
        _warn_if_replica(gallery)
    if is_another_id:
        audit.renamed(old, new)
    say_facts({"renamed": renamed, "joined": joined}, as_json)


@click.command()
@options.gallery
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--from", "list_path", metavar="FILE", help="Also these ids: one a line, or a CSV column id. - is stdin.")
@click.option("--skip-unknown", is_flag=True, help="Pass over ids that are not there.")
@options.audit_log
@options.as_json
def remove(
    gallery_path: str, ids: tuple[str, ...], list_path: str | None, skip_unknown: bool, audit: AuditLog, as_json: bool
) -> None:
    """Erase ids and their templates from a gallery. If one is unknown, none is removed.

    A later merge, import or restore leaves these people out.
    """
    if not ids and list_path is None:
        raise click.UsageError("name an ID, or a file of them with --from")
    names = list(ids)
    with Gallery(gallery_path) as gallery:
        if list_path is not None:
            source = sys.stdin.buffer if list_path == "-" else list_path
            names += read_ids(source, known=gallery, may_be_gone=skip_unknown)
        unknown = [name for name in dict.fromkeys(names) if name not in gallery] if skip_unknown else []
        facts: dict[str, Any] = {"removed": gallery.remove(names, skip_unknown=skip_unknown), "templates": len(gallery)}
        _warn_if_replica(gallery)
    audit.erased(sorted(set(map(normalized_id, set(names) - set(unknown)))))
    if unknown:
        more = ", ..." if len(unknown) > MOST_NAMED else ""
        warn(f"not in the gallery: {', '.join(unknown[:MOST_NAMED])}{more}")
    if skip_unknown:
        facts["unknown"] = unknown if as_json else len(unknown)
    say_facts(facts, as_json)


@click.command()
@options.gallery
@options.as_json
def repair(gallery_path: str, as_json: bool) -> None:
    """Mend a damaged gallery: keep every intact template, and say what is gone."""
    with Gallery(gallery_path) as gallery:
        result = gallery.repair()
    if as_json:
        return say_json(asdict(result))
    for sentence in result.mended:
        say(text(sentence))
    say(f"{result.kept} templates kept, {result.lost} lost")
    for name in result.lost_ids:
        say(f"lost a template: {text(name)}")

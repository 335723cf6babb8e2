"""fastiris info"""

from dataclasses import asdict
from datetime import datetime, timedelta, timezone
from typing import Any

import click

from fastiris import __version__, get_num_threads, kernels
from fastiris.cli import options
from fastiris.cli.output import say_facts, warn
from fastiris.cli.sync import Following, kept_in_step
from fastiris.cli.transfer import key_option


def _installation_facts() -> dict[str, Any]:
    return {
        "version": __version__,
        "tier": kernels.active_tier(),
        "available_tiers": " ".join(kernels.available_tiers()),
        "threads": get_num_threads(),
    }


def _staleness(synced_at: datetime | None, as_json: bool) -> dict[str, Any]:
    if synced_at is None:
        return {}
    age_s = round((datetime.now(timezone.utc) - synced_at).total_seconds(), 1)
    if as_json:
        return {"synced_at": synced_at, "age_s": age_s}
    return {"synced_at": synced_at, "age": timedelta(seconds=round(age_s))}


def _describe_gallery(gallery_path: str, check: bool, key_file: str | None, as_json: bool) -> None:
    with kept_in_step(gallery_path, Following(key_file=key_file)) as replica:
        gallery = replica.gallery
        if check:
            gallery.check(access=True)
        facts: dict[str, Any] = {
            "path": gallery_path,
            "ids": len(gallery.ids()),
            "templates": len(gallery),
            "scheme": str(gallery.scheme),
            "model": repr(gallery.model),
            "format": gallery.format,
            **_staleness(gallery.synced_at, as_json),
        }
        tightening = gallery.tightening()
    facts["tightening"] = asdict(tightening) if as_json else str(tightening)
    if check:
        facts["check"] = "passed"
    say_facts(facts, as_json)
    if tightening.share:
        warn("its strangers are more alike than they should be; look for a mark that a camera leaves on every eye")


@click.command()
@click.argument("gallery_path", metavar="[GALLERY]", required=False)
@click.option("--check", is_flag=True, help="Verify every file of the gallery, and that only its owner can read it.")
@key_option
@options.as_json
def info(gallery_path: str | None, check: bool, key_file: str | None, as_json: bool) -> None:
    """Describe this installation, or a gallery. Of a replica, it tells how stale it is."""
    if gallery_path is not None:
        _describe_gallery(gallery_path, check, key_file, as_json)
    elif check:
        raise click.UsageError("--check needs a GALLERY")
    else:
        say_facts(_installation_facts(), as_json)

"""fastiris info"""

from typing import Any

import click

from fastiris import __version__, get_num_threads, kernels
from fastiris.cli import options
from fastiris.cli.output import say_facts
from fastiris.gallery import Gallery


def _installation_facts() -> dict[str, Any]:
    return {
        "version": __version__,
        "tier": kernels.active_tier(),
        "available_tiers": " ".join(kernels.available_tiers()),
        "threads": get_num_threads(),
    }


def _gallery_facts(gallery_path: str, check: bool) -> dict[str, Any]:
    with Gallery(gallery_path) as gallery:
        if check:
            gallery.check(access=True)
        facts = {
            "path": gallery_path,
            "ids": len(gallery.ids()),
            "templates": len(gallery),
            "scheme": str(gallery.scheme),
            "model": repr(gallery.model),
            "format": gallery.format,
        }
    if check:
        facts["check"] = "passed"
    return facts


@click.command()
@click.argument("gallery_path", metavar="[GALLERY]", required=False)
@click.option("--check", is_flag=True, help="Verify every file of the gallery, and that only its owner can read it.")
@options.as_json
def info(gallery_path: str | None, check: bool, as_json: bool) -> None:
    """Describe this installation, or a gallery."""
    if gallery_path is not None:
        say_facts(_gallery_facts(gallery_path, check), as_json)
    elif check:
        raise click.UsageError("--check needs a GALLERY")
    else:
        say_facts(_installation_facts(), as_json)

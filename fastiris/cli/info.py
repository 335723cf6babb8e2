"""fastiris info"""

from typing import Any

import click

from fastiris import __version__, get_num_threads, kernels
from fastiris.cli import options
from fastiris.cli.output import say_facts
from fastiris.gallery import Gallery


@click.command()
@click.argument("gallery_path", metavar="[GALLERY]", required=False)
@click.option("--check", is_flag=True, help="Verify every file of the gallery, and that only its owner can read it.")
@options.as_json
def info(gallery_path: str | None, check: bool, as_json: bool) -> None:
    """Describe this installation, or a gallery."""
    facts: dict[str, Any]
    if gallery_path is None:
        if check:
            raise click.UsageError("--check needs a GALLERY")
        tiers = " ".join(kernels.available_tiers())
        facts = {
            "version": __version__,
            "tier": kernels.active_tier(),
            "available_tiers": tiers,
            "threads": get_num_threads(),
        }
    else:
        with Gallery(gallery_path) as gallery:
            if check:
                gallery.check(access=True)
            facts = {
                "path": gallery_path,
                "ids": len(gallery.ids()),
                "templates": len(gallery),
                "scheme": str(gallery.scheme),
            }
            facts |= {"model": repr(gallery.model), "format": gallery.format, **({"check": "passed"} if check else {})}
    say_facts(facts, as_json)

"""fastiris demo"""

import time
from typing import Any

import click

from fastiris import synthetic
from fastiris.cli import options
from fastiris.cli.output import FAILED, say_json, say_table, warn
from fastiris.gallery import Gallery

ENROLLED = range(12)
PROBES = (1, 4, 7, 10, 100)  # the last is a stranger


def _id_of(identity: int) -> str:
    return f"eye{identity:03}"


def _identify(gallery: Gallery, identity: int) -> dict[str, Any]:
    """The line of output for a new capture of a generated eye."""
    image = synthetic.eye(identity, capture=1).image
    start = time.perf_counter()
    found = gallery.identify(gallery.extract(image))
    elapsed_ms = 1e3 * (time.perf_counter() - start)
    return {
        "expected": _id_of(identity) if identity in ENROLLED else None,
        "id": found.id if found else None,
        "distance": found.distance if found else None,
        "ms": round(elapsed_ms, 1),
    }


def _table_cells(row: dict[str, Any]) -> list[Any]:
    return [row["expected"] or "a stranger", row["id"] or "no match", row["distance"], str(row["ms"])]


@click.command()
@options.as_json
def demo(as_json: bool) -> None:
    """Enrol generated eyes, then identify other captures of them, and one stranger. Writes no files."""
    gallery = Gallery()
    templates = [gallery.extract(synthetic.eye(identity).image) for identity in ENROLLED]
    gallery.add(map(_id_of, ENROLLED), templates)
    warn(f"enrolled {len(gallery)} generated eyes; identifying new captures")
    rows = [_identify(gallery, identity) for identity in PROBES]
    if as_json:
        for row in rows:
            say_json(row)
    else:
        say_table(["shown", "identified as", "distance", "ms"], [_table_cells(row) for row in rows])
    if any(row["id"] != row["expected"] for row in rows):
        raise click.exceptions.Exit(FAILED)

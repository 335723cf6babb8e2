"""fastiris demo"""

import time
from typing import Any

import click

from fastiris import synthetic
from fastiris.cli import options
from fastiris.cli.output import FAILED, say_json, say_table, warn
from fastiris.door.visits import visits
from fastiris.gallery import Gallery

ENROLLED = range(12)
PROBES = (1, 4, 7, 10, 100)  # the last is a stranger
VISITOR = 7
VIDEO_FPS = 20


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


def _show_visits(gallery: Gallery) -> None:
    """The same eye comes to a door twice. Only a living pupil answers the lamp."""
    warn("at a door, in generated video: a lamp comes on at a random moment, and the pupil must narrow")
    rows = []
    for name, narrowing in ((_id_of(VISITOR), 0.25), (f"a picture of {_id_of(VISITOR)}", 0.0)):
        visitor = synthetic.Visitor(VISITOR, narrowing=narrowing)
        visit = next(visits(gallery, visitor.frames(15, VIDEO_FPS), VIDEO_FPS, visitor.lamp))
        rows.append([name, visit.outcome, visit.id, f"{visit.decided_s:.1f}"])
    say_table(["visitor", "outcome", "id", "after s"], rows)


@click.command()
@options.as_json
def demo(as_json: bool) -> None:
    """Enrol generated eyes, then identify other captures of them, and one stranger. Writes no files.

    Without --json, it then shows two visits to a door.
    """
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
        _show_visits(gallery)
    if any(row["id"] != row["expected"] for row in rows):
        raise click.exceptions.Exit(FAILED)

"""One system's turn with a gallery that moves between systems: python scripts/take_turn.py GALLERY TURN

Each turn checks what the turns before it left, enrols two eyes and erases one of them.
"""

import sys

from fastiris import Gallery, synthetic


def take_turn(gallery: Gallery, turn: int) -> None:
    for identity in range(2 * turn):
        found = gallery.identify(gallery.extract(synthetic.eye(identity, capture=1).image))
        expected = None if identity % 2 else f"é{identity}"
        found_id = found.id if found else None
        if found_id != expected:
            sys.exit(f"turn {turn}: eye {identity} gave {found}; expected {expected}")
    for identity in (2 * turn, 2 * turn + 1):
        gallery.add(f"é{identity}", gallery.extract(synthetic.eye(identity).image))
    gallery.remove(f"é{2 * turn + 1}")
    gallery.check()


if __name__ == "__main__":
    with Gallery(sys.argv[1]) as opened:
        take_turn(opened, int(sys.argv[2]))

"""A gallery lists its ids in pages, each id once."""

from galleries import in_memory, noise

from fastiris import Gallery
from fastiris.store import id_hash


def test_pages_list_each_id_once_even_if_hashes_collide():
    by_hash = {}
    for number in range(10**6):
        name = f"{number * 2654435761 % 2**32:x}"
        twin = by_hash.setdefault(id_hash(name.encode()), name)
        if twin != name:
            break
    gallery = in_memory(range(7))
    gallery.add([name, twin, twin], map(noise, range(3)))
    expected = gallery.ids()
    assert gallery.id_count() == len(expected) == 9
    for limit in (1, 2, 9, 100):
        listed, cursor = gallery.page(limit=limit)
        while cursor is not None:
            gallery.add("passing", noise(20))
            gallery.remove("passing")
            entries, cursor = gallery.page(cursor, limit)
            assert len(entries) <= limit
            listed += entries
        assert sorted(entry.id for entry in listed) == expected
    assert gallery.page(2**63 - 1) == ([], None)
    assert Gallery().page() == ([], None)

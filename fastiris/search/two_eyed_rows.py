"""Which rows of a gallery share an id, and which ids hold two different eyes."""

import numpy as np

from fastiris.checks import Array
from fastiris.codes.people import UNRELATED_FMR
from fastiris.codes.scheme import Scheme
from fastiris.kernels.checksum import checksums
from fastiris.store import Snapshot

PIECE_ROWS = 8192
UNKNOWN_SIDE = 0
SLOT_BITS = np.uint64(2**32 - 1)
RARE_SHARE = 0.1  # comparing so many scattered rows in full costs about as much as sieving all for couples


def _id_keys(snapshot: Snapshot, rows: slice) -> Array:
    """A checksum of each row's id, which stands for it in far less memory."""
    keys = [np.empty(0, np.uint64)]
    for piece in snapshot.pieces(rows.start, rows.stop, PIECE_ROWS):
        ids = np.ascontiguousarray(snapshot.read("id", piece))
        keys.append(checksums(ids.view(np.uint8).reshape(len(ids), -1)))
    return np.concatenate(keys)


def _sides(snapshot: Snapshot) -> Array:
    return np.concatenate([snapshot.read("side", piece) for piece in snapshot.pieces(0, snapshot.end, PIECE_ROWS)])


def _has_unlike_rows(snapshot: Snapshot, scheme: Scheme, slots: Array) -> bool:
    """Whether some row is not even loosely like the first."""
    records = snapshot.read("codes", slots)
    (first_looks,), _ = scheme.scan([scheme.prepare(records[0])], records[1:])
    if first_looks.max() <= scheme.threshold_at():
        return False
    descriptors = snapshot.read("descriptor", slots)
    final = scheme.second_look(records[0], descriptors[0], records[1:], descriptors[1:], first_looks)
    return bool(final.max() > scheme.threshold_at(UNRELATED_FMR))


class SharedIds:
    """The live rows below `end` whose id has other rows there too."""

    def __init__(self, snapshot: Snapshot, end: int) -> None:
        self._snapshot = snapshot
        rows = slice(0, end)
        live = snapshot.live_in(rows)
        _, id_numbers, row_counts = np.unique(_id_keys(snapshot, rows)[live], return_inverse=True, return_counts=True)
        is_shared = row_counts[id_numbers] > 1
        self.slots = live[is_shared]
        self._id_numbers = id_numbers[is_shared]

    def two_eyed_slots(self, scheme: Scheme, among: Array) -> Array:
        """The rising slots of those ids that have a row `among` some slots, and whose templates add up."""
        is_wanted = np.isin(self._id_numbers, self._id_numbers[np.isin(self.slots, among)])
        if scheme.threshold is None or not is_wanted.any():  # without a threshold there is no scale to add on
            return self.slots[:0]
        order = self._id_numbers[is_wanted].argsort(kind="stable")
        id_starts = np.flatnonzero(np.diff(self._id_numbers[is_wanted][order])) + 1
        sides = _sides(self._snapshot)
        found = [self.slots[:0]]
        for slots in np.split(self.slots[is_wanted][order], id_starts):
            own_sides = set(sides[slots].tolist())
            has_both_sides = len(own_sides - {UNKNOWN_SIDE}) == 2
            if has_both_sides or (UNKNOWN_SIDE in own_sides and _has_unlike_rows(self._snapshot, scheme, slots)):
                found.append(slots)
        return np.sort(np.concatenate(found))


class IdIndex:
    """The rows of each id. Two ids count as one if 32 bits of their checksums agree, which costs a comparison."""

    def __init__(self, entries: Array, keys: Array) -> None:
        self._entries = entries  # rising: a live row's key, with its slot in the lower half
        self._keys = keys  # of each slot

    def other_rows(self, slots: Array) -> tuple[Array, Array, Array]:
        """For distinct slots: a number for each one's id; the rising slots of their fellows; and those ones' numbers.

        The fellows of a row are the other rows of its id.
        """
        keys, id_numbers, counts = np.unique(self._keys[slots], return_inverse=True, return_counts=True)
        starts = self._entries.searchsorted(keys)
        sizes = self._entries.searchsorted(keys | SLOT_BITS, side="right") - starts
        row_id_numbers = np.repeat(np.arange(len(keys)), sizes)
        places = np.arange(sizes.sum()) + (starts - (sizes.cumsum() - sizes))[row_id_numbers]
        rows = (self._entries[places] & SLOT_BITS).astype(np.int64)
        a_slot_of_each_id = np.empty(len(keys), np.int64)
        a_slot_of_each_id[id_numbers] = slots
        fellows = np.flatnonzero((counts[row_id_numbers] > 1) | (rows != a_slot_of_each_id[row_id_numbers]))
        fellows = fellows[rows[fellows].argsort()]
        return id_numbers, rows[fellows], row_id_numbers[fellows]


def id_index(snapshot: Snapshot) -> IdIndex:
    """It is worked out once for each state of a gallery."""
    entries_key = "id entries", 0, snapshot.end
    keys_key = "id keys", 0, snapshot.end
    if entries_key not in snapshot.derived:
        everything = slice(0, snapshot.end)
        keys = _id_keys(snapshot, everything) << np.uint64(32)
        live = snapshot.live_in(everything)
        snapshot.derived[keys_key] = keys
        snapshot.derived[entries_key] = np.sort(keys[live] | live.astype(np.uint64))
    return IdIndex(snapshot.derived[entries_key], snapshot.derived[keys_key])


def rare_shared_slots(snapshot: Snapshot) -> Array | None:
    """In a gallery that has one row for nearly every id: the slots of the other ids. Otherwise None."""
    for end in (min(PIECE_ROWS, snapshot.end), snapshot.end):  # the first rows tell most galleries of two eyes
        key = "shared slots", 0, end
        if key not in snapshot.derived:
            snapshot.derived[key] = SharedIds(snapshot, end).slots
        if len(snapshot.derived[key]) > RARE_SHARE * end:
            return None
    return snapshot.derived[key]

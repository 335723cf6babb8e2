"""Which rows of a damaged gallery are intact and were live.

A row vouches for itself with its checksums, and an erased one is blank, so the rows alone are enough. What is left of
the catalogue adds which slots were free, and vouches for rows whose own checksums are damaged.
"""

from dataclasses import dataclass

import numpy as np

from fastiris.checks import Array
from fastiris.store import erasures, rows
from fastiris.store.formats.layout import ROW_CHECKSUMS, Layout, catalogue_checksums
from fastiris.store.repair.salvage import SalvagedCatalogue
from fastiris.store.rows import Rows


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """For each row of a piece."""

    generations: Array  # 0 where it cannot be trusted
    is_used: Array
    is_kept: Array
    is_lost: Array  # it was live, is not known to have been erased, and is not kept
    lost_ids: list[str]


def _were_erased(slots: Array, codes: Array, generations: Array, is_intact: Array, old: SalvagedCatalogue) -> Array:
    """Which rows the log of erasures names. An intact row must have the very code that was erased."""
    was_erased = np.zeros(len(slots), np.bool_)
    for digest, generation, slot, *_ in old.erasures_in(slots).tolist():
        row = slot - int(slots[0])
        if generations[row] < generation:
            was_erased[row] |= not is_intact[row] or erasures.digests_of([codes[row]]) == [digest]
    return was_erased


def judge(layout: Layout, slots: Array, stored: Rows, old: SalvagedCatalogue) -> Verdict:
    listed = old.entries(slots)
    is_listed = listed["generation"] > 0
    row_checksums = layout.row_checksums(stored[ROW_CHECKSUMS])
    is_used = np.any([column.any(1) for column in stored.values()], axis=0)

    vouches_for_itself = ~layout.broken(layout.essential, slots, stored)
    as_listed = layout.row_checksums(layout.completed(stored, slots, listed["generation"])[ROW_CHECKSUMS])
    is_vouched_for = is_listed & (catalogue_checksums(as_listed) == listed["checksum"])
    is_intact = vouches_for_itself | is_vouched_for
    has_intact_id = ~layout.broken([layout.holder("id")], slots, stored)
    own_generations = np.where(has_intact_id, row_checksums["generation"].view(np.int64), 0)
    generations = np.where(is_vouched_for, listed["generation"], own_generations)

    # An old copy of a row file can hold someone who was erased, in a slot that has been used again since.
    is_superseded = (generations < listed["generation"]) & (catalogue_checksums(row_checksums) != listed["checksum"])
    newest_generations = np.maximum(generations, listed["generation"])
    was_erased = _were_erased(slots, stored["codes"], newest_generations, is_intact & ~is_superseded, old)
    was_live = (~old.were_dead(slots, is_listed) | old.came_later(generations)) & ~was_erased
    is_kept = was_live & is_intact & ~is_superseded
    is_lost = was_live & ~is_kept & (is_listed | is_used | old.knows_the_dead)

    ids = layout.ids_in(stored)
    lost_ids = []
    for row in np.flatnonzero(is_lost):
        fits_entry = is_listed[row] and rows.id_hash(ids[row]) == listed["id_hash"][row]
        if ids[row] and (fits_entry or (has_intact_id[row] and not is_superseded[row])):
            lost_ids.append(ids[row].decode(errors="replace"))
    return Verdict(generations=generations, is_used=is_used, is_kept=is_kept, is_lost=is_lost, lost_ids=lost_ids)

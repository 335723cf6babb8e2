"""The policy of merge, import and rename: what is known already, who stays out as erased, and which ids are guarded.

The store only moves rows. Everything is decided here before the first row is written, so a refusal changes nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import TypeVar

import numpy as np

from fastiris.audit import AuditLog
from fastiris.checks import Array
from fastiris.codes.scheme import Scheme
from fastiris.codes.template import Template
from fastiris.enrolment.person import require_joinable, require_same_person
from fastiris.enrolment.provenance import require_office
from fastiris.errors import ConflictError
from fastiris.ids import checked_id
from fastiris.kernels.checksum import checksums
from fastiris.store import (
    Delivery,
    Description,
    Rows,
    Snapshot,
    SourceChangedError,
    Store,
    Writer,
    digests_of,
    id_hash,
    ids_added_since,
    ids_in,
    to_templates,
    writing,
)

T = TypeVar("T")


@dataclass(frozen=True)
class Transfer:
    """The result of a merge or an import.

    Attributes
    ----------
    added, skipped : int
        How many templates were added, and how many were there already.
    erased : int
        How many were left out, because they belong to people whom this gallery has erased.
    """

    added: int
    skipped: int
    erased: int = 0

    def __repr__(self) -> str:
        erased = f", erased={self.erased}" if self.erased else ""
        return f"Transfer(added={self.added}, skipped={self.skipped}{erased})"


@dataclass(frozen=True, kw_only=True)
class TransferRules:
    """The options of `Gallery.merge`."""

    trust_ids: bool
    revive: bool


class _Accepted:
    """The rows of a delivery that are to be added, which later deliveries of the same change must be able to find."""

    def __init__(self, delivery: Delivery, numbers: Array) -> None:
        self.delivery = delivery
        self.numbers = numbers

    def rows_that_may_hold(self, ids: Sequence[bytes], columns: Sequence[str]) -> Iterator[Rows]:
        hashes, numbers = self._index
        wanted = np.unique(_id_hashes(ids))
        starts = hashes.searchsorted(wanted, side="left")
        stops = hashes.searchsorted(wanted, side="right")
        runs = [numbers[start:stop] for start, stop in zip(starts, stops, strict=True) if start < stop]
        if runs:
            yield from (rows for _, rows in self.delivery.batches(np.sort(np.concatenate(runs)), columns))

    @cached_property
    def _index(self) -> tuple[Array, Array]:
        """The rising hashes of the rows' ids, and the rows' numbers in that order."""
        parts = [_id_hashes(ids_in(rows)) for _, rows in self.delivery.batches(self.numbers, ("id",))]
        hashes = np.concatenate([_id_hashes([]), *parts])
        order = hashes.argsort()
        return hashes[order], self.numbers[order]


def _id_hashes(ids: Sequence[bytes]) -> Array:
    return np.array(list(map(id_hash, ids)), np.int32)


@dataclass(frozen=True)
class _Holdings:
    """What the gallery holds, with what earlier deliveries of the same change will add."""

    snapshot: Snapshot
    accepted: Sequence[_Accepted] = ()

    def _rows_that_may_hold(self, ids: Sequence[bytes], columns: Sequence[str] = ()) -> Iterator[Rows]:
        if self.snapshot.count:
            for batch in self.snapshot.batches(self.snapshot.slots_that_may_hold(ids), columns):
                yield batch.rows
        for earlier in self.accepted:
            yield from earlier.rows_that_may_hold(ids, columns)

    def codes_of(self, ids: Sequence[bytes]) -> set[tuple[bytes, int]]:
        """The id and the checksum of each code that is held under these ids, and under a few others."""
        held: set[tuple[bytes, int]] = set()
        for rows in self._rows_that_may_hold(ids, ("id", "codes")):
            held.update(zip(ids_in(rows), checksums(rows["codes"]).tolist(), strict=True))
        return held

    def templates_of(self, id: bytes) -> list[Template]:
        held: list[Template] = []
        for rows in self._rows_that_may_hold([id]):
            is_own = [each == id for each in ids_in(rows)]
            held += compress(to_templates(self.snapshot.scheme, rows), is_own)
        return held


class _Survey:
    """How the rows of a delivery stand to a gallery. It keeps the ids of only those people who need a decision."""

    def __init__(self, delivery: Delivery, holdings: _Holdings, inherited: set[bytes], rules: TransferRules) -> None:
        self._delivery = delivery
        self.is_known = np.zeros(delivery.count, np.bool_)  # for each row, whether its id holds its code
        self.growing_ids: set[bytes] = set()  # are held already, and would gain a row
        self.erased_ids: set[bytes] = set()  # have a row that was erased
        looks_for_erased = not rules.revive and (holdings.snapshot.has_erasures or bool(inherited))
        if not (looks_for_erased or holdings.snapshot.count or holdings.accepted):
            return
        for numbers, rows in delivery.batches(np.arange(delivery.count), ("id", "codes")):
            self._compare_with_held(numbers, rows, holdings)
            if looks_for_erased:
                digests = digests_of(rows["codes"])
                erased = holdings.snapshot.erased_among(digests) | inherited.intersection(digests)
                self.erased_ids.update(compress(ids_in(rows), map(erased.__contains__, digests)))

    def _compare_with_held(self, numbers: Array, rows: Rows, holdings: _Holdings) -> None:
        ids = ids_in(rows)
        held = holdings.codes_of(ids)
        if held:
            is_known = np.array([key in held for key in zip(ids, checksums(rows["codes"]).tolist(), strict=True)])
            self.is_known[numbers] = is_known
            held_ids = {name for name, _ in held}
            self.growing_ids.update(held_ids.intersection(compress(ids, ~is_known)))

    def rows_to_decide(self) -> dict[bytes, Array]:
        """The numbers of all the rows of each growing or erased id, wherever in the delivery they lie."""
        wanted = self.growing_ids | self.erased_ids
        if not wanted:
            return {}
        found = defaultdict(list)
        for numbers, rows in self._delivery.batches(np.arange(self._delivery.count), ("id",)):
            for number, name in zip(numbers.tolist(), ids_in(rows), strict=True):
                if name in wanted:
                    found[name].append(number)
        return {name: np.array(numbers) for name, numbers in found.items()}


def _templates_at(delivery: Delivery, numbers: Array, scheme: Scheme) -> list[Template]:
    templates = []
    for _, rows in delivery.batches(numbers):
        templates += to_templates(scheme, rows)
    return templates


def _is_enrolled_again(id: bytes, delivery: Delivery, numbers: Array, snapshot: Snapshot, scheme: Scheme) -> bool:
    """Whether the gallery holds this very person under the id, although it has erased a template of theirs."""
    held = _Holdings(snapshot).templates_of(id)
    if not held:
        return False
    incoming = _templates_at(delivery, numbers, snapshot.scheme)
    if set(_codes(incoming)) <= set(_codes(held)):
        return True
    try:
        require_same_person(id.decode(), held, incoming, scheme)
    except ConflictError:
        return False
    return True


def _codes(templates: Sequence[Template]) -> list[bytes]:
    return [template.record.tobytes() for template in templates]


def _decide(
    delivery: Delivery, holdings: _Holdings, inherited: set[bytes], scheme: Scheme, rules: TransferRules
) -> tuple[_Accepted, Transfer]:
    """Choose the rows of one delivery that come in, or raise `ConflictError`."""
    snapshot = holdings.snapshot
    survey = _Survey(delivery, holdings, inherited, rules)
    stays_out = np.zeros(delivery.count, np.bool_)
    for name, numbers in survey.rows_to_decide().items():
        if name in survey.erased_ids and not _is_enrolled_again(name, delivery, numbers, snapshot, scheme):
            stays_out[numbers] = True
        elif name in survey.growing_ids and not rules.trust_ids:
            incoming = _templates_at(delivery, numbers, snapshot.scheme)
            require_same_person(name.decode(), holdings.templates_of(name), incoming, scheme)
    added = np.flatnonzero(~stays_out & ~survey.is_known)
    erased = int((stays_out & ~survey.is_known).sum())
    return _Accepted(delivery, added), Transfer(added=len(added), skipped=int(survey.is_known.sum()), erased=erased)


def bring_in(writer: Writer, deliveries: Sequence[Delivery], scheme: Scheme, rules: TransferRules) -> list[Transfer]:
    """Add the rows of all the fetched deliveries in one change, or of none. `scheme` has the threshold that counts.

    - A template whose id holds the same code already is skipped.
    - A person with any template that the gallery has erased is left out whole, unless they have been enrolled again.
    - An id that the gallery or an earlier delivery has, and that would gain a template, must be the same person.
    - A new gallery inherits the erasures of its first source, so that one which is rebuilt from a copy revives nobody.
    """
    snapshot = writer.snapshot
    is_new = not snapshot.generation
    inherited = set(deliveries[0].ending.erased) if is_new else set()
    accepted: list[_Accepted] = []
    transfers = []
    for delivery in deliveries:
        try:
            holdings = _Holdings(snapshot, tuple(accepted))
            rows, transfer = _decide(delivery, holdings, inherited if accepted else set(), scheme, rules)
        except ConflictError as error:
            raise ConflictError(f"nothing was added, because of {delivery.name}: {error}", error.ids) from error
        accepted.append(rows)
        transfers.append(transfer)
    count = sum(transfer.added for transfer in transfers)
    if count or is_new:
        require_office(snapshot)
        batches = (batch for each in accepted for batch in each.delivery.arriving(each.numbers))
        writer.add_rows(count, batches, inherited, copied_from=deliveries[0].start.office if is_new else "")
    return transfers


def change_from(
    target: Store, new: Description | None, deliveries: list[Delivery], change: Callable[[Writer, list[Delivery]], T]
) -> T:
    """Make a change from fetched deliveries under the writer's lock, or from frozen ones if a source loses a row."""

    def attempt(fetched: list[Delivery]) -> T:
        with writing(target, new) as writer:
            for delivery in fetched:  # another writer may have begun the gallery meanwhile
                writer.snapshot.scheme.require(delivery.description.scheme)
            return change(writer, fetched)

    with suppress(SourceChangedError):
        return attempt(deliveries)
    return attempt([delivery.frozen() for delivery in deliveries])


@contextmanager
def recording_arrivals(writer: Writer, audit: AuditLog | None) -> Iterator[None]:
    """Tell an audit log which ids have gained templates during a block."""
    generation = writer.snapshot.generation
    yield
    if audit:
        audit.enrolled(ids_added_since(writer.snapshot, generation))


def rename(writer: Writer, slots: Array, new_id: str, scheme: Scheme, *, trust_ids: bool) -> None:
    """Give the rows at `slots`, which are all those of one id, to another. That is no erasure.

    If the gallery has the new id, the two must be one person, and a code that both hold is kept once.
    """
    snapshot = writer.snapshot
    held = snapshot.templates_of(new_id)
    incoming = snapshot.templates(slots)
    held_codes = set(_codes(held))
    is_new = np.array([code not in held_codes for code in _codes(incoming)])
    if held and is_new.any() and not trust_ids:
        require_joinable(checked_id(new_id), held, incoming, scheme)
    writer.rename(slots, new_id, kept=slots[is_new])

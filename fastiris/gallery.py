"""The gallery as its users see it."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime, timezone
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from fastiris import store
from fastiris.audit import AuditLog
from fastiris.checks import Array, whole_number
from fastiris.cluster import Cluster
from fastiris.coarse.model import Model, ModelLike, as_model
from fastiris.codes.matching import Comparison, Person, as_person, common_scheme
from fastiris.codes.registry import describe, no_laxer_than_shipped, restore
from fastiris.codes.scheme import DEFAULT_FMR, Scheme, strictest
from fastiris.codes.schemes import ma
from fastiris.codes.template import Template
from fastiris.enrolment import admission, provenance, selection, transfers
from fastiris.enrolment.admission import Admission
from fastiris.enrolment.replication import Takeover, Update
from fastiris.enrolment.transfers import Transfer, TransferRules
from fastiris.errors import ConflictError, GalleryError, IncompatibleError, InputError
from fastiris.eye.inspector import Allow
from fastiris.eye.strip import Strip
from fastiris.ids import checked_id
from fastiris.inputs.images import ImageLike, PathLike
from fastiris.pipeline import extract
from fastiris.search import duplicates, ranking
from fastiris.search.duplicate_list import Duplicate
from fastiris.search.limits import DEFAULT_FPIR
from fastiris.search.nearest import Candidate
from fastiris.search.queries import Query, nearest
from fastiris.search.sample import Sample
from fastiris.search.scanning import Scanner
from fastiris.search.stranger_margin import Tightening, survey
from fastiris.store import (
    Bookmark,
    DamageError,
    Delivery,
    Description,
    Entry,
    Feed,
    Progress,
    Repair,
    Snapshot,
    Source,
    Store,
    Writer,
    writing,
)


class Gallery:
    """Templates under string ids, in a folder or in memory. It comes into being with its first `add`.

    Any number of threads and processes may search it while one changes it.

    Parameters
    ----------
    path : path, optional
        The folder. Without one, the gallery lives in memory.
    model : Model or path, optional
    scheme : str or Scheme, optional
        For a new gallery. An existing one has its own, and these must then agree with them.
    scheduler : str or distributed.Client, optional
        Search on a Dask cluster whose workers see the same folder.

    Examples
    --------
    >>> from fastiris import synthetic
    >>> gallery = Gallery()
    >>> gallery.add(["ada", "bo"], [gallery.extract(synthetic.eye(i).image) for i in (1, 2)])
    2
    >>> gallery.identify(gallery.extract(synthetic.eye(2, capture=1).image)).id
    'bo'
    >>> gallery.exists(), gallery.ids(), "ada" in gallery, len(gallery)
    (True, ['ada', 'bo'], True, 2)
    >>> gallery.close()
    """

    def __init__(
        self,
        path: PathLike | None = None,
        *,
        model: ModelLike = None,
        scheme: str | Scheme | None = None,
        scheduler: Any = None,
    ) -> None:
        self.path = None if path is None else Path(os.path.abspath(path))
        if self.path and self.path.exists() and not self.path.is_dir():
            raise GalleryError(f"{path} is a file; a gallery is a folder")
        self._store = Store(self.path)
        self._cluster = None if scheduler is None else Cluster(scheduler)
        self._new_model = model
        self._new_scheme = scheme
        with suppress(DamageError):  # a damaged gallery opens for the sake of `repair`; any other use says so
            if self.exists():
                self._check_scheme(self._store.snapshot().scheme)
                if model is not None and as_model(model).to_bytes() != self.model.to_bytes():
                    raise IncompatibleError(f"{self._store} has a model of its own; to change it, use set_model")

    def __enter__(self) -> "Gallery":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        if self.path is None:
            raise InputError("a gallery in memory cannot go to another process; give it a path")
        model = None if self.exists() else self._new_model
        return partial(Gallery, model=model, scheme=self._new_scheme), (self.path,)

    def __len__(self) -> int:
        state = self._store.state()
        return state.count if state else 0

    def __contains__(self, id: Any) -> bool:
        return self.exists() and len(self._store.snapshot().slots_of(id)) > 0

    def close(self) -> None:
        """Let go of the files and the cluster. Every change is on disk already when its call returns."""
        self._store.close()
        if self._cluster:
            self._cluster.close()

    def exists(self) -> bool:
        """Whether anything has ever been added."""
        state = self._store.state()
        return state is not None and state.generation > 0

    @property
    def scheme(self) -> str | Scheme:
        """The scheme of its templates; before the first add, the one that was asked for."""
        state = self._store.state()
        if state and state.generation:
            return restore(state.scheme)
        return self._new_scheme or "fastiris"

    @property
    def model(self) -> Model:
        """Its own copy of the coarse model."""
        return self._store.model() if self.exists() else as_model(self._new_model)

    @property
    def format(self) -> int:
        """The format of its files: 3, or 2 until its first change, or 1 until something is added."""
        return self._store.snapshot().format

    @property
    def is_replica(self) -> bool:
        """Whether a `sync` has begun it or changed its templates. Nobody can then be added to it in any other way."""
        state = self._store.state()
        return state is not None and state.is_surely_replica

    @property
    def synced_at(self) -> datetime | None:
        """When a replica was last known to be equal to its office; None for a gallery that is no replica."""
        seconds = store.synced_at(self._store, self._store.state())
        return None if seconds is None else datetime.fromtimestamp(seconds, timezone.utc)

    @property
    def bookmark(self) -> str:
        """A text that names its present state, and is another after every change."""
        return str(self._store.snapshot().state.position.bookmark)

    def _check_scheme(self, scheme: Scheme) -> None:
        wanted = self._new_scheme
        if wanted is None:
            return
        agrees = wanted == scheme.name if isinstance(wanted, str) else scheme.is_comparable(wanted)
        if not agrees:
            raise IncompatibleError(
                f"{self._store} was asked to have the scheme {wanted}, but the templates are {scheme}"
            )

    def extract(self, image: ImageLike | Strip, *, allow: Allow = ()) -> Template:
        """`fastiris.extract` of an `image` and what to `allow`, with this gallery's model and scheme."""
        return extract(image, model=self.model, scheme=self.scheme, allow=allow)

    def add(
        self, ids: str | Iterable[str], templates: Template | Iterable[Template], *, skip_known: bool = False
    ) -> int:
        """Add all of the templates or none, and return how many. Unlike `enroll`, it does not ask whose they are.

        Parameters
        ----------
        ids : str or iterable of str
            One for each template, or one for all. An id may have several templates.
        templates : Template or iterable of Template
        skip_known : bool
            Leave out a template that its id already holds.

        Examples
        --------
        >>> from fastiris import extract, synthetic
        >>> Gallery().add(["ada", "bo"], [extract(synthetic.eye(i).image) for i in (1, 2)])
        2
        """
        batch = [templates] if isinstance(templates, Template) else list(templates)
        names = [checked_id(name) for name in ([ids] * len(batch) if isinstance(ids, str) else ids)]
        if len(names) != len(batch):
            raise InputError(f"there are {len(names)} ids for {len(batch)} templates; expected one each")
        if not batch:
            return 0
        with self._writing(batch) as writer:
            if skip_known:
                names, batch = selection.without_known(writer.snapshot, names, batch)
            if batch:
                provenance.require_office(writer.snapshot)
                writer.add(names, batch)
        return len(batch)

    def enroll(
        self, id: str, templates: Template | Iterable[Template], *, min_quality: float = 0, fpir: float = DEFAULT_FPIR
    ) -> int:
        """Add one person, or more images of one, and return how many templates were added.

        Of each eye, it adds those that are among the best three that the id then has. No other writer comes between
        the checks and the change.

        Parameters
        ----------
        id : str
        templates : Template or iterable of Template
            To give an id its other eye, state that eye's side, or include an eye that the id holds.
        min_quality : float
            Leave out templates that score less. If all do, `NoIrisError` has the reason "low_quality".
        fpir : float
            The chance that a new person is taken for one who is enrolled.

        Raises
        ------
        ConflictError
            If another id holds one of the eyes, or if the id would hold two people's. Nothing is added.

        Examples
        --------
        >>> from fastiris import extract, synthetic
        >>> gallery = Gallery()
        >>> gallery.enroll("ada", [extract(synthetic.eye(1, capture).image) for capture in range(5)])
        3
        >>> gallery.enroll("bo", extract(synthetic.eye(1, 5).image))
        Traceback (most recent call last):
        fastiris.errors.ConflictError: an eye of 'bo' is enrolled already, as 'ada': use that id, or remove it first
        """
        batch = [templates] if isinstance(templates, Template) else list(templates)
        name = checked_id(id)
        common_scheme(batch)
        (result,) = self.enroll_many([(name, selection.usable(batch, min_quality))], fpir=fpir)
        if result.error:
            raise result.error
        return len(result.added)

    def enroll_many(
        self,
        people: Iterable[tuple[str, Iterable[Template]]],
        *,
        fpir: float = DEFAULT_FPIR,
        keep: int | None = selection.KEPT_PER_EYE,
        duplicates: str = "refuse",
        trust_ids: bool = False,
    ) -> list[Admission]:
        """`enroll` for many people in one change. One who is refused does not stop the others.

        Parameters
        ----------
        people : iterable of (id, templates)
        fpir : float
            As for `enroll`.
        keep : int or None
            How many of the best of each eye to keep; None for all.
        duplicates : "refuse", "report" or "ignore"
            What to do about an eye that another id holds. "ignore" saves the search.
        trust_ids : bool
            Do not check that each id's templates are one person's.

        Returns
        -------
        list of Admission
            For each person: the templates `added` and those `known` already, the `other_ids` that hold one of the
            eyes, and the `error` that `enroll` would raise, or None.

        Examples
        --------
        >>> from fastiris import extract, synthetic
        >>> ada, bo = ([extract(synthetic.eye(1, capture).image)] for capture in (0, 1))
        >>> [each.other_ids for each in Gallery().enroll_many([("ada", ada), ("bo", bo)], duplicates="report")]
        [(), ('ada',)]
        """
        rules = admission.Rules(keep, duplicates, trust_ids, fpir)
        offers = [(name, list(templates)) for name, templates in people]
        batch = [template for _, templates in offers for template in templates]
        if not batch:
            return [Admission(name) for name, _ in offers]
        with self._writing(batch) as writer:
            results = admission.admit(writer.snapshot, self._calibrated(writer.snapshot), offers, rules)
            ids, added = admission.added_by(results)
            if added:
                provenance.require_office(writer.snapshot)
                writer.add(ids, added)
        return results

    @contextmanager
    def _writing(self, templates: list[Template]) -> Iterator[Writer]:
        """Hold the writer's lock over a gallery that takes these templates, begun for them if need be."""
        scheme = common_scheme(templates)
        new = None
        if not self.exists():
            self._check_scheme(scheme)
            new = self._first_description([template.scheme for template in templates], self.model)
        with writing(self._store, new) as writer:
            writer.snapshot.scheme.require(scheme)
            yield writer

    def _first_description(self, schemes: list[Scheme], model: Model) -> Description:
        """For a new gallery: the caller's scheme, or else that of its first templates, at its strictest."""
        scheme = strictest(schemes)
        fitted = ma.scheme_of(model)
        if isinstance(self._new_scheme, Scheme):
            scheme = self._new_scheme
        elif fitted.is_comparable(scheme):
            scheme = strictest([fitted, scheme])
        else:
            scheme = no_laxer_than_shipped(scheme)
        return Description(restore(describe(scheme)), model.to_bytes())

    def _slots_of_known(self, snapshot: Snapshot, id: str) -> Array:
        slots = snapshot.slots_of(id)
        if not len(slots):
            raise InputError(f"{self._store} has no id {id!r}")
        return slots

    def remove(self, id: str | Iterable[str], *, skip_unknown: bool = False) -> int:
        """Erase every template of one or several ids from the files, and return how many.

        The gallery remembers a digest of each, so that no merge, import or restore brings the person back.

        Parameters
        ----------
        id : str or iterable of str
        skip_unknown : bool
            Pass over an unknown id. Otherwise it is an error.

        Examples
        --------
        >>> from fastiris import synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add("ada", gallery.extract(synthetic.eye(1).image))
        >>> gallery.remove(["ada", "bo"], skip_unknown=True)
        1
        """
        names = [id] if isinstance(id, str) else list(id)
        with writing(self._store) as writer:
            found = {name: writer.snapshot.slots_of(name) for name in names}
            unknown = [name for name, slots in found.items() if not len(slots)]
            if unknown and not skip_unknown:
                raise InputError(f"{self._store} has no id {unknown[0]!r}; nothing was removed")
            slots = np.unique(np.concatenate([np.empty(0, np.int64), *found.values()]))
            writer.remove(slots)
        return len(slots)

    def templates(self, id: str) -> list[Template]:
        """The templates of an id, as they were added, under the gallery's scheme.

        Parameters
        ----------
        id : str
            An unknown one is an error.

        Examples
        --------
        >>> from fastiris import synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add("ada", gallery.extract(synthetic.eye(1).image))
        >>> gallery.templates("ada") == [gallery.extract(synthetic.eye(1).image)]
        True
        """
        while True:
            snapshot = self._store.snapshot()
            found = snapshot.templates(self._slots_of_known(snapshot, id))
            if found:  # or else it was removed meanwhile
                return found

    def entries(self) -> Iterator[Entry]:
        """Each id with the number, the sides and the times of its templates, roughly in the order of enrolment.

        Examples
        --------
        >>> from fastiris import synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add("ada", gallery.extract(synthetic.eye(1).image))
        >>> [(entry.id, entry.templates, entry.sides) for entry in gallery.entries()]
        [('ada', 1, (None,))]
        """
        return store.entries(self._store.snapshot())

    def page(self, after: int | None = None, limit: int = 100) -> tuple[list[Entry], int | None]:
        """Some `entries` and the cursor for the next, or None at the end. It takes the same time at any size.

        The order has no meaning. An id that stays is listed exactly once, whatever changes between two pages.

        Parameters
        ----------
        after : int, optional
            The cursor that came with the page before.
        limit : int
            The most entries to give.

        Examples
        --------
        >>> from fastiris import synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add(["ada", "bo"], synthetic.templates(2))
        >>> first, cursor = gallery.page(limit=1)
        >>> second, cursor = gallery.page(cursor)
        >>> sorted(entry.id for entry in first + second), cursor
        (['ada', 'bo'], None)
        """
        limit = whole_number(limit, "limit")
        return store.page(self._store.snapshot(), after, limit) if self.exists() else ([], None)

    def id_count(self) -> int:
        """How many ids it has. They are counted once after each change.

        Examples
        --------
        >>> from fastiris import synthetic
        >>> gallery = Gallery()
        >>> gallery.add("ada", synthetic.templates(2)), gallery.id_count()
        (2, 1)
        """
        return store.id_count(self._store.snapshot()) if self.exists() else 0

    def rename(self, old: str, new: str, *, trust_ids: bool = False) -> int:
        """Give an id's templates another id, and return how many. The old id is wiped from the files.

        Parameters
        ----------
        old : str
        new : str
            If the gallery has it already, the two are joined. That raises `ConflictError` unless they are one person.
        trust_ids : bool
            Join them without that check.

        Examples
        --------
        >>> from fastiris import synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add("ada", gallery.extract(synthetic.eye(1).image))
        >>> gallery.rename("ada", "lovelace"), gallery.ids()
        (1, ['lovelace'])
        """
        with writing(self._store) as writer:
            slots = self._slots_of_known(writer.snapshot, old)
            if checked_id(old) != checked_id(new):
                transfers.rename(writer, slots, new, self._calibrated(writer.snapshot), trust_ids=trust_ids)
        return len(slots)

    def merge(
        self,
        other: "Gallery | PathLike",
        prefix: str = "",
        *,
        progress: Progress = None,
        trust_ids: bool = False,
        revive: bool = False,
        audit: AuditLog | None = None,
    ) -> Transfer:
        """Add all of another gallery's templates or none, without those that their ids hold here already.

        People whom this gallery has erased are left out, and counted in the result. An id that both galleries have must
        have an eye in common, or else this raises `ConflictError`.

        Parameters
        ----------
        other : Gallery or path
        prefix : str
            Goes in front of each id that comes in.
        progress : callable, optional
            Is called with each further number of templates read.
        trust_ids : bool
            Do not check that an id which both galleries have is one person.
        revive : bool
            Take in the people whom this gallery has erased too, and forget those erasures.
        audit : AuditLog, optional
            Is told which ids have gained templates.

        Examples
        --------
        >>> from fastiris import synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add("ada", gallery.extract(synthetic.eye(1).image))
        >>> office = Gallery()
        >>> office.merge(gallery, "north/"), office.merge(gallery, "north/")
        (Transfer(added=1, skipped=0), Transfer(added=0, skipped=1))
        >>> office.remove("north/ada"), office.merge(gallery, "north/")
        (1, Transfer(added=0, skipped=0, erased=1))
        """
        return self.merge_many([other], prefix, progress=progress, trust_ids=trust_ids, revive=revive, audit=audit)[0]

    def merge_many(
        self,
        others: Iterable["Gallery | PathLike"],
        prefix: str = "",
        *,
        progress: Progress = None,
        trust_ids: bool = False,
        revive: bool = False,
        audit: AuditLog | None = None,
    ) -> list[Transfer]:
        """`merge` of several galleries in one change: all of them or none.

        Parameters
        ----------
        others : iterable of Gallery or path
        prefix, progress, trust_ids, revive, audit
            As for `merge`.

        Examples
        --------
        >>> from fastiris import synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add("ada", gallery.extract(synthetic.eye(1).image))
        >>> Gallery().merge_many([gallery, gallery])
        [Transfer(added=1, skipped=0), Transfer(added=0, skipped=1)]
        """
        sources = [other if isinstance(other, Gallery) else Gallery(other) for other in others]
        if not sources:
            return []
        with ExitStack() as resources:
            deliveries = [store.gallery_delivery(source._store, prefix, self._store, resources) for source in sources]
            return self._bring_in(deliveries, TransferRules(trust_ids=trust_ids, revive=revive), progress, audit)

    def export(
        self,
        file: PathLike | IO[bytes],
        *,
        recipients: PathLike | Iterable[PathLike] = (),
        dated: bool = True,
        progress: Progress = None,
    ) -> int:
        """Write the gallery as it is at one moment as a stream for `import_`, and return the number of templates.

        Parameters
        ----------
        file : path or binary file
            It may be a pipe. A path is written whole or not at all, for its owner only.
        recipients : str, path or iterable of them, optional
            Encrypt it in age's format for these public keys, or for the keys in these files.
        dated : bool
            State the time in it, rounded up to ten minutes, so that a later copy of the file makes no replica seem
            fresh. Without that, a gallery that has not changed always gives the same bytes.
        progress : callable, optional
            Is called with each further number of templates done.

        Examples
        --------
        >>> import io
        >>> from fastiris import synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add("ada", gallery.extract(synthetic.eye(1).image))
        >>> gallery.export(io.BytesIO())
        1
        """
        listed = [recipients] if isinstance(recipients, str | os.PathLike) else recipients
        return store.export(self._store, file, progress, listed, dated=dated)

    def import_(
        self,
        file: PathLike | IO[bytes],
        prefix: str = "",
        *,
        key: PathLike | None = None,
        progress: Progress = None,
        trust_ids: bool = False,
        revive: bool = False,
        audit: AuditLog | None = None,
    ) -> Transfer:
        """`merge`, from what `export` wrote.

        Parameters
        ----------
        file : path or binary file
            It may be a pipe, which is read to its end before any other writer has to wait.
        key : path, optional
            For an encrypted export, the file of the secret key. The default is systemd's credential ``fastiris-key``.
        prefix, progress, trust_ids, revive, audit
            As for `merge`.

        Examples
        --------
        >>> import io
        >>> from fastiris import synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add("ada", gallery.extract(synthetic.eye(1).image))
        >>> file = io.BytesIO()
        >>> _ = gallery.export(file)
        >>> Gallery().import_(io.BytesIO(file.getvalue()))
        Transfer(added=1, skipped=0)
        """
        with ExitStack() as resources:
            delivery = store.export_delivery(file, prefix, self._store, resources, key)
            return self._bring_in([delivery], TransferRules(trust_ids=trust_ids, revive=revive), progress, audit)[0]

    def _description_for(self, deliveries: list[Delivery]) -> Description | None:
        """What the gallery begins with, or None if it exists. Deliveries of another scheme are refused."""
        schemes = [delivery.description.scheme for delivery in deliveries]
        new = None
        if not self.exists():
            self._check_scheme(schemes[0])
            model = Model.from_bytes(deliveries[0].description.model) if self._new_model is None else self.model
            new = self._first_description([each for each in schemes if each.is_comparable(schemes[0])], model)
        own_scheme = new.scheme if new else self._store.snapshot().scheme
        for scheme in schemes:
            own_scheme.require(scheme)
        return new

    def _bring_in(
        self, deliveries: list[Delivery], rules: TransferRules, progress: Progress, audit: AuditLog | None
    ) -> list[Transfer]:
        """All the waiting for the sources is done before the writer's lock is taken."""
        new = self._description_for(deliveries)
        for delivery in deliveries:
            delivery.fetch(progress)

        def add(writer: Writer, fetched: list[Delivery]) -> list[Transfer]:
            with transfers.recording_arrivals(writer, audit):
                return transfers.bring_in(writer, fetched, self._calibrated(writer.snapshot), rules)

        return transfers.change_from(self._store, new, deliveries, add)

    def sync(
        self,
        source: "Gallery | PathLike | IO[bytes]",
        *,
        token: str | None = None,
        key: PathLike | None = None,
        force: bool = False,
        progress: Progress = None,
    ) -> Update:
        """Become a replica of a source, with its additions, renames and erasures, in one change.

        Anything else that was done to a replica is undone. Swapped arguments, another office and an older state raise
        `GalleryError`, and change nothing.

        Parameters
        ----------
        source : Gallery, path, binary file or str
            A gallery, an export, or the URL of a service.
        token : str, optional
            For a service. The default is ``FASTIRIS_TOKEN``.
        key : path, optional
            As for `import_`.
        force : bool
            Take over a source that would be refused.
        progress : callable, optional
            Is called with each further number of templates read.

        Examples
        --------
        >>> from fastiris import synthetic
        >>> office = Gallery()
        >>> _ = office.add(["ada", "bo"], synthetic.templates(2))
        >>> door = Gallery()
        >>> door.sync(office)
        Update(added=2, removed=0)
        >>> _ = office.remove("ada")
        >>> door.sync(office), door.ids()
        (Update(added=0, removed=1), ['bo'])
        """
        place = source._store if isinstance(source, Gallery) else source
        return self._takeover(Source(place, token, key), force, progress).sync()

    def restore(
        self,
        backup: "Gallery | PathLike | IO[bytes]",
        *,
        key: PathLike | None = None,
        force: bool = False,
        progress: Progress = None,
        audit: AuditLog | None = None,
    ) -> Update:
        """Go back to a backup in one change, while searches go on. People who were erased since stay erased.

        A damaged gallery is repaired first. Swapped arguments and another gallery's backup raise `GalleryError`.

        Parameters
        ----------
        backup : Gallery, path or binary file
            What `backup` or `export` wrote.
        key, force, progress
            As for `sync`.
        audit : AuditLog, optional
            Is told which ids have gained templates, and which have gone.

        Examples
        --------
        >>> import tempfile
        >>> from fastiris import synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add(["ada", "bo"], synthetic.templates(2))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = gallery.backup(folder)
        ...     _ = gallery.remove("ada")
        ...     _ = gallery.rename("bo", "bob")
        ...     gallery.restore(folder), gallery.ids()
        (Update(added=1, removed=1, erased=1), ['bo'])
        """
        place = backup._store if isinstance(backup, Gallery) else backup
        return self._takeover(Source(place, key=key), force, progress).restore(audit)

    def _takeover(self, source: Source, force: bool, progress: Progress) -> Takeover:
        return Takeover(
            target=self._store,
            source=source,
            description_for=self._description_for,
            repair=self.repair,
            force=force,
            progress=progress,
        )

    def changes(self, since: str | None = None) -> Feed:
        """What the service sends to a replica.

        Parameters
        ----------
        since : str, optional
            An earlier `bookmark`. Without one that the gallery knows, the feed is the whole gallery.

        Examples
        --------
        >>> from fastiris import synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add("ada", synthetic.templates(1))
        >>> gallery.changes().is_whole, gallery.changes(gallery.bookmark).chunks
        (True, None)
        """
        return store.feed(self._store, Bookmark.parse(since or ""))

    def backup(self, path: PathLike, *, progress: Progress = None) -> int:
        """Copy the gallery as it is at one moment, while others may write to it, and return the number of templates.

        Parameters
        ----------
        path : path
            A new or empty folder. It becomes a gallery once the copy is whole.
        progress : callable, optional
            Is called with each further number of templates done.

        Examples
        --------
        >>> import tempfile
        >>> from fastiris import synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add("ada", gallery.extract(synthetic.eye(1).image))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     gallery.backup(folder)
        1
        """
        return store.backup(self._store, Path(os.path.abspath(path)), progress)

    def ids(self) -> list[str]:
        """Every id, sorted."""
        return store.sorted_ids(self._store.snapshot())

    def set_model(self, model: ModelLike) -> None:
        """Move to another model without the images. That is possible if it has the same textons.

        Parameters
        ----------
        model : Model or path

        Examples
        --------
        >>> from dataclasses import replace
        >>> from fastiris import extract, synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add("ada", extract(synthetic.eye(1).image))
        >>> gallery.set_model(replace(gallery.model, centres=gallery.model.centres[:2]))
        >>> len(gallery.model.centres)
        2
        """
        new = as_model(model)
        with writing(self._store) as writer:
            if new.textons_id != self.model.textons_id:
                raise IncompatibleError(
                    "the model has other textons, and a gallery keeps no images to count them in; fit it without "
                    "learning textons, or enrol the images in a new gallery"
                )
            if writer.snapshot.scheme.name == "ma" and new.ma_version != writer.snapshot.scheme.version:
                raise IncompatibleError("the model has another projection for Ma's scheme; enrol the images anew")
            writer.replace_model(new.to_bytes())

    def check(self, *, access: bool = False) -> None:
        """Verify all the files. Raises `GalleryError` at the first damage.

        If a `remove` was killed before it had wiped its rows, this wipes them, or raises the error if it cannot.

        Parameters
        ----------
        access : bool
            Raise it too if others than the owner can get into the folder.

        Examples
        --------
        >>> from fastiris import synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add("ada", gallery.extract(synthetic.eye(1).image))
        >>> gallery.check()
        """
        store.check(self._store)
        if access:
            store.check_access(self._store)

    def repair(self) -> Repair:
        """Mend a damaged gallery. It keeps every intact template, revives no erased one, and reports what is gone.

        Examples
        --------
        >>> from fastiris import synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add("ada", gallery.extract(synthetic.eye(1).image))
        >>> gallery.repair()
        Repair(kept=1, lost=0, lost_ids=(), mended=())
        """
        return store.repair_gallery(self._store, self._new_scheme, as_model(self._new_model))

    def _scanner(self, probes: Iterable[Template] = (), ids: Iterable[str] | None = None) -> Scanner:
        snapshot = self._store.snapshot()
        common_scheme(probes, snapshot.scheme)
        return Scanner(snapshot, self._cluster).among(ids)

    def _calibrated(self, snapshot: Snapshot) -> Scheme:
        """The scheme whose threshold counts: the stricter of its own and the one that it was opened with."""
        return strictest([each for each in (snapshot.scheme, self._new_scheme) if isinstance(each, Scheme)])

    def _query(
        self, probes: list[list[Template]], fpir: float, threshold: float | None, ids: Iterable[str] | None
    ) -> Query:
        scanner = self._scanner(chain(*probes), ids)
        return Query(scanner, self._calibrated(scanner.snapshot), fpir, threshold)

    def verify(self, id: str, probe: Person, *, fmr: float = DEFAULT_FMR, threshold: float | None = None) -> Comparison:
        """Is this the person with that id? It takes the same time in a gallery of any size.

        The exception is a probe with a further eye that the id does not hold. That eye is searched for, and if it is
        another id's, the probe is no match and has that eye's distance.

        Parameters
        ----------
        id : str
            An unknown one is an error.
        probe : Template or list of Template
            A list holds one person's templates, whose evidence adds up.
        fmr : float
            The share of strangers that may be accepted, however many templates there are.
        threshold : float, optional
            A raw distance to use instead.

        Examples
        --------
        >>> from fastiris import extract, synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add("ada", extract(synthetic.eye(1).image))
        >>> gallery.verify("ada", extract(synthetic.eye(1, capture=1).image)).is_match
        True
        """
        person = as_person(probe)
        held = self.templates(id)
        return self._query([person], DEFAULT_FPIR, threshold, None).verify(id, held, person, fmr)

    def search(self, probe: Person, k: int = 10, *, ids: Iterable[str] | None = None) -> list[Candidate]:
        """Exactly the `k` closest ids, closest first, whether they match or not.

        Parameters
        ----------
        probe : Template or list of Template
            A list holds one person's templates, whose two eyes add up.
        k : int
        ids : iterable of str, optional
            Look among these alone. An unknown one is an error.

        Examples
        --------
        >>> from fastiris import extract, synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add(["ada", "bo"], [extract(synthetic.eye(i).image) for i in (1, 2)])
        >>> [each.id for each in gallery.search(extract(synthetic.eye(2, capture=1).image))]
        ['bo', 'ada']
        """
        return self.search_many([probe], k, ids=ids)[0]

    def search_many(
        self, probes: Iterable[Person], k: int = 10, *, ids: Iterable[str] | None = None
    ) -> list[list[Candidate]]:
        """`search` for many probes, which share each pass over the gallery.

        Parameters
        ----------
        probes : iterable of Template, or of lists of them
        k, ids
            As for `search`.

        Examples
        --------
        >>> from fastiris import extract, synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add(["ada", "bo"], [extract(synthetic.eye(i).image) for i in (1, 2)])
        >>> probes = [extract(synthetic.eye(i, capture=1).image) for i in (2, 1)]
        >>> [found[0].id for found in gallery.search_many(probes, 1)]
        ['bo', 'ada']
        """
        batch = list(map(as_person, probes))
        scanner = self._scanner(chain(*batch), ids)
        return nearest(scanner, self._calibrated(scanner.snapshot), batch, whole_number(k, "k"))

    def shortlist(self, probe: Template, k: int = 100) -> list[str]:
        """The `k` likeliest ids by the coarse ranking alone, for a matcher of your own to decide among.

        Parameters
        ----------
        probe : Template
        k : int

        Examples
        --------
        >>> from fastiris import extract, synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add(["ada", "bo"], [extract(synthetic.eye(i).image) for i in (1, 2)])
        >>> gallery.shortlist(extract(synthetic.eye(2, capture=1).image), 1)
        ['bo']
        """
        return ranking.shortlist(self._scanner([probe]), self.model, probe, whole_number(k, "k"))

    def identify(
        self,
        probe: Person,
        *,
        fpir: float = DEFAULT_FPIR,
        threshold: float | None = None,
        budget: float | None = None,
        strategy: str = "ranked",
        ids: Iterable[str] | None = None,
    ) -> Candidate | None:
        """Whose eye this is, or None. If a person's eyes name two different people, it raises `ConflictError`.

        Parameters
        ----------
        probe : Template or list of Template
            A list holds one person's templates, whose two eyes add up.
        fpir : float
            The share of strangers that may be given an id. The threshold tightens with the number of templates.
        threshold : float, optional
            A raw distance to use instead.
        budget : float, optional
            Compare in full only this share of the gallery (at least 8 rows), which can lose a mate.
        strategy : "ranked", "exhaustive", "qiu" or "yu"
            "ranked" tries the likeliest rows and then sieves the rest, which loses at most one in 10,000 of the matches
            that "exhaustive" finds by comparing every row in full. The others are the papers' searches by categories,
            of which "yu" can lose a mate.
        ids : iterable of str, optional
            Look among these alone. An unknown one is an error.

        Examples
        --------
        >>> from fastiris import extract, synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add(["ada", "bo"], [extract(synthetic.eye(i).image) for i in (1, 2)])
        >>> probe = extract(synthetic.eye(2, capture=1).image)
        >>> gallery.identify(probe).id, gallery.identify(probe, ids=["ada"])
        ('bo', None)
        """
        (found,) = self.identify_many(
            [probe], fpir=fpir, threshold=threshold, budget=budget, strategy=strategy, ids=ids
        )
        if isinstance(found, ConflictError):
            raise found
        return found

    def identify_many(
        self,
        probes: Iterable[Person],
        *,
        fpir: float = DEFAULT_FPIR,
        threshold: float | None = None,
        budget: float | None = None,
        strategy: str = "ranked",
        ids: Iterable[str] | None = None,
    ) -> list[Candidate | ConflictError | None]:
        """`identify` for many probes, which share each pass over the gallery. A conflict takes its probe's place.

        Parameters
        ----------
        probes : iterable of Template, or of lists of them
        fpir, threshold, budget, strategy, ids
            As for `identify`.

        Examples
        --------
        >>> from fastiris import extract, synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add(["ada", "bo"], [extract(synthetic.eye(i).image) for i in (1, 2)])
        >>> probes = [extract(synthetic.eye(i, capture=1).image) for i in (2, 3)]
        >>> [found and found.id for found in gallery.identify_many(probes)]
        ['bo', None]
        """
        batch = list(map(as_person, probes))
        return self._query(batch, fpir, threshold, ids).identify(batch, self._store.model, strategy, budget)

    def matches(
        self,
        probe: Person,
        k: int | None = None,
        *,
        fpir: float = DEFAULT_FPIR,
        threshold: float | None = None,
        ids: Iterable[str] | None = None,
    ) -> list[Candidate]:
        """Every id that matches, closest first. Like `identify`, it sieves; unlike it, it never stops early.

        Parameters
        ----------
        probe : Template or list of Template
            A list holds one person's templates, whose two eyes add up.
        k : int, optional
            Give no more than so many.
        fpir, threshold, ids
            As for `identify`.

        Examples
        --------
        >>> from fastiris import extract, synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add(["ada", "bo"], [extract(synthetic.eye(i).image) for i in (1, 2)])
        >>> _ = gallery.add("bob", extract(synthetic.eye(2, capture=1).image))
        >>> sorted(each.id for each in gallery.matches(extract(synthetic.eye(2, capture=2).image)))
        ['bo', 'bob']
        """
        return self.matches_many([probe], k, fpir=fpir, threshold=threshold, ids=ids)[0]

    def matches_many(
        self,
        probes: Iterable[Person],
        k: int | None = None,
        *,
        fpir: float = DEFAULT_FPIR,
        threshold: float | None = None,
        ids: Iterable[str] | None = None,
    ) -> list[list[Candidate]]:
        """`matches` for many probes, which share each pass over the gallery.

        Parameters
        ----------
        probes : iterable of Template, or of lists of them
        k, fpir, threshold, ids
            As for `matches`.

        Examples
        --------
        >>> from fastiris import extract, synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add(["ada", "bo"], [extract(synthetic.eye(i).image) for i in (1, 2)])
        >>> [len(found) for found in gallery.matches_many(extract(synthetic.eye(i, 1).image) for i in (2, 3))]
        [1, 0]
        """
        batch = list(map(as_person, probes))
        return self._query(batch, fpir, threshold, ids).matches(batch, None if k is None else whole_number(k, "k"))

    def duplicates(
        self,
        *,
        fpir: float = DEFAULT_FPIR,
        threshold: float | None = None,
        progress: Callable[[int], Any] | None = None,
        settled: Iterable[tuple[str, str]] = (),
        since: datetime | None = None,
    ) -> list[Duplicate]:
        """The pairs of ids that hold the same eye, closest first. All pairs of templates go through the sieve.

        Where more than 256 ids hold one eye, each of the others is listed with four of them only.

        Parameters
        ----------
        fpir : float
            The chance that any pair in the whole gallery is listed falsely.
        threshold : float, optional
            A raw distance to use instead.
        progress : callable, optional
            Is called with each further number of pairs done, which add up to `pair_count`.
        settled : iterable of (str, str)
            Pairs of ids to leave out, in either order.
        since : datetime, optional
            Do only the pairs with a template that came into this gallery at or after this time, to the second. A merge,
            an import or a rename counts as coming in. Without a time zone, it is local time.

        Examples
        --------
        >>> from fastiris import extract, synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add(["ada", "bo"], [extract(synthetic.eye(i).image) for i in (1, 2)])
        >>> _ = gallery.add("bob", extract(synthetic.eye(2, capture=1).image))
        >>> [(pair.id, pair.other_id) for pair in gallery.duplicates()], gallery.duplicates(settled=[("bob", "bo")])
        ([('bo', 'bob')], [])
        """
        scanner = self._scanner()
        scheme = self._calibrated(scanner.snapshot)
        return duplicates.find_duplicates(scanner, scheme, fpir, threshold, since, settled, progress)

    def pair_count(self, since: datetime | None = None) -> int:
        """How many pairs of templates `duplicates` compares.

        Parameters
        ----------
        since : datetime, optional
            As for `duplicates`.

        Examples
        --------
        >>> from fastiris import extract, synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add(["ada", "bo"], [extract(synthetic.eye(i).image) for i in (1, 2)])
        >>> gallery.pair_count()
        1
        """
        return duplicates.pair_count(self._store.snapshot(), since)

    def tightening(self) -> Tightening:
        """Whether its strangers are so alike that it lowers its thresholds, as when a camera marks every eye.

        Examples
        --------
        >>> from fastiris import synthetic
        >>> gallery = Gallery()
        >>> _ = gallery.add(map(str, range(50)), synthetic.templates(50))
        >>> gallery.tightening()
        Tightening(share=0.0, margin=0.0)
        """
        snapshot = self._store.snapshot()
        return survey(self._calibrated(snapshot), Sample.of_gallery(snapshot))

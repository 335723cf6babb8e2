"""The gallery as its users see it."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fastiris.checks import Array, whole_number
from fastiris.cluster import Cluster
from fastiris.coarse.model import Model, ModelLike, as_model
from fastiris.codes.bits import BitScheme
from fastiris.codes.matching import common_scheme
from fastiris.codes.registry import describe, no_laxer_than_shipped, restore
from fastiris.codes.scheme import DEFAULT_FMR, Scheme, checked_rate, strictest
from fastiris.codes.schemes import ma
from fastiris.codes.template import Template
from fastiris.errors import GalleryError, IncompatibleError, InputError
from fastiris.eye.strip import Strip
from fastiris.inputs.images import ImageLike, PathLike
from fastiris.pipeline import extract
from fastiris.search import strategies
from fastiris.search.scanning import Scanner
from fastiris.search.strategies import Candidate, Duplicate
from fastiris.store import checking, rows, writer
from fastiris.store.reader import Store
from fastiris.store.snapshot import Snapshot

DEFAULT_FPIR = 1e-3
SURE_FACTOR = 1e-3  # a search stops early at a match that is this much less likely by chance than it need be
STRATEGIES = ("ranked", "exhaustive", "qiu", "yu")
SAME_BYTES = 0.97  # one image gives all but a few of the same bytes on another instruction set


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
        self._store, self._cluster = Store(self.path), None if scheduler is None else Cluster(scheduler)
        self._new_model, self._new_scheme = model, scheme
        self._model: tuple[int, Model] | None = None
        self._categories: tuple[Snapshot, str, Array] | None = None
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
        return partial(Gallery, model=None if self.exists() else self._new_model, scheme=self._new_scheme), (self.path,)

    def __len__(self) -> int:
        state = self._store.state()
        return state.count if state else 0

    def __contains__(self, id: str) -> bool:
        return self.exists() and len(self._store.snapshot().slots_of(id)) > 0

    def close(self) -> None:
        """Let go of the files and the cluster. Every change is on disk already when its call returns."""
        self._store.catalogue.close()
        if self.path:
            self._store = Store(self.path)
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
        return restore(state.scheme) if state and state.generation else self._new_scheme or "fastiris"

    @property
    def model(self) -> Model:
        """Its own copy of the coarse model."""
        state = self._store.state()
        if state is None or not state.generation:
            return as_model(self._new_model)
        if self._model is None or self._model[0] != state.model_crc:
            self._model = state.model_crc, Model.from_bytes(self._store.model_bytes())
        return self._model[1]

    def _check_scheme(self, scheme: Scheme) -> None:
        wanted = self._new_scheme
        if wanted is not None and not (
            wanted == scheme.name if isinstance(wanted, str) else scheme.is_comparable(wanted)
        ):
            raise IncompatibleError(
                f"{self._store} was asked to have the scheme {wanted}, but the templates are {scheme}"
            )

    def extract(self, image: ImageLike | Strip) -> Template:
        """`fastiris.extract`, with this gallery's model and scheme."""
        return extract(image, model=self.model, scheme=self.scheme)

    def add(
        self, ids: str | Iterable[str], templates: Template | Iterable[Template], *, skip_known: bool = False
    ) -> int:
        """Add all of the templates or none, and return how many. An id may have several; one id serves for all.

        With `skip_known`, a template that its id already holds is left out.
        """
        batch = [templates] if isinstance(templates, Template) else list(templates)
        names = [rows.id_bytes(name) for name in ([ids] * len(batch) if isinstance(ids, str) else ids)]
        if len(names) != len(batch):
            raise InputError(f"there are {len(names)} ids for {len(batch)} templates; expected one each")
        if not batch:
            return 0
        scheme, new = common_scheme(batch), None
        if not self.exists():
            self._check_scheme(scheme)
            new = restore(describe(self._first_scheme(batch))), self.model.to_bytes()
        with writer.writing(self._store, new) as snapshot:
            snapshot.scheme.require(scheme)
            if skip_known:
                names, batch = self._unknown(snapshot, names, batch)
            if batch:
                writer.add(self._store, snapshot, names, batch)
        return len(batch)

    def _first_scheme(self, batch: list[Template]) -> Scheme:
        """The scheme of a new gallery: the caller's, or else that of its first templates, at its strictest."""
        if isinstance(self._new_scheme, Scheme):
            return self._new_scheme
        scheme, fitted = strictest([template.scheme for template in batch]), ma.scheme_of(self.model)
        return strictest([fitted, scheme]) if fitted.is_comparable(scheme) else no_laxer_than_shipped(scheme)

    def _unknown(
        self, snapshot: Snapshot, names: list[bytes], batch: list[Template]
    ) -> tuple[list[bytes], list[Template]]:
        slots = {name: snapshot.slots_of(name.decode()) for name in set(names)}
        held = {name: snapshot.read("codes", at) for name, at in slots.items() if len(at)}
        new = []
        for i, (name, template) in enumerate(zip(names, batch, strict=True)):
            if name not in held:
                held[name] = template.record[None]
            elif ((held[name] == template.record).mean(1) >= SAME_BYTES).any():
                continue
            else:
                held[name] = np.vstack([held[name], template.record])
            new.append(i)
        return [names[i] for i in new], [batch[i] for i in new]

    def remove(self, id: str | Iterable[str]) -> int:
        """Erase every template of one or several ids from the files, and return how many. An unknown id is an error."""
        names = [id] if isinstance(id, str) else list(id)
        with writer.writing(self._store) as snapshot:
            found = {name: snapshot.slots_of(name) for name in names}
            if unknown := [name for name, slots in found.items() if not len(slots)]:
                raise InputError(f"{self._store} has no id {unknown[0]!r}; nothing was removed")
            slots = np.unique(np.concatenate([np.empty(0, np.int64), *found.values()]))
            writer.remove(self._store, snapshot, slots)
        return len(slots)

    def ids(self) -> list[str]:
        """Every id, sorted."""
        snapshot, names = self._store.snapshot(), set()
        for piece in snapshot.pieces(0, snapshot.end, 8192):
            names.update(snapshot.read("id", piece)[snapshot.live_in(piece) - piece.start].tolist())
        return sorted(name.decode(errors="replace") for name in names if name)

    def set_model(self, model: ModelLike) -> None:
        """Move to another model without the images. That is possible if it has the same textons."""
        new = as_model(model)
        with writer.writing(self._store) as snapshot:
            if new.textons_id != self.model.textons_id:
                raise IncompatibleError(
                    "the model has other textons, and a gallery keeps no images to count them in; fit it without "
                    "learning textons, or enrol the images in a new gallery"
                )
            if snapshot.scheme.name == "ma" and new.ma_version != snapshot.scheme.version:
                raise IncompatibleError("the model has another projection for Ma's scheme; enrol the images anew")
            writer.replace_model(self._store, snapshot, new.to_bytes())
        self._categories = None

    def check(self) -> None:
        """Verify all the files. Raises `GalleryError` at the first damage."""
        checking.check(self._store)

    def _scanner(self, probes: Sequence[Template] = ()) -> Scanner:
        snapshot = self._store.snapshot()
        common_scheme(probes, snapshot.scheme)
        return Scanner(snapshot, self._cluster)

    def search(self, probe: Template, k: int = 10) -> list[Candidate]:
        """Exactly the `k` closest ids, closest first, whether they match or not."""
        return self.search_many([probe], k)[0]

    def search_many(self, probes: Iterable[Template], k: int = 10) -> list[list[Candidate]]:
        """`search` for many probes, which share each pass over the gallery."""
        batch = list(probes)
        return strategies.nearest_ids(self._scanner(batch), batch, whole_number(k, "k"))

    def shortlist(self, probe: Template, k: int = 100) -> list[str]:
        """The `k` likeliest ids by the coarse ranking alone, for a matcher of your own to decide among."""
        if not isinstance(self.scheme, BitScheme):
            return [candidate.id for candidate in self.search(probe, k)]
        return strategies.shortlist(self._scanner([probe]), self.model, probe, whole_number(k, "k"))

    def identify(
        self,
        probe: Template,
        *,
        fpir: float = DEFAULT_FPIR,
        threshold: float | None = None,
        budget: float | None = None,
        strategy: str = "ranked",
    ) -> Candidate | None:
        """Whose eye this is, or None.

        Parameters
        ----------
        fpir : float
            The share of strangers that may be given an id. The threshold tightens as the gallery grows.
        threshold : float, optional
            A raw distance to use instead.
        budget : float, optional
            Compare in full only this share of the gallery (at least 8 rows), which can lose a mate.
        strategy : "ranked", "exhaustive", "qiu" or "yu"
            Coarse order with an early stop; every row; or a paper's search by categories. Only "yu" can lose a mate.
        """
        return self.identify_many([probe], fpir=fpir, threshold=threshold, budget=budget, strategy=strategy)[0]

    def identify_many(
        self,
        probes: Iterable[Template],
        *,
        fpir: float = DEFAULT_FPIR,
        threshold: float | None = None,
        budget: float | None = None,
        strategy: str = "ranked",
    ) -> list[Candidate | None]:
        """`identify` for many probes, which share each pass over the gallery."""
        if strategy not in STRATEGIES:
            raise InputError(f"strategy is {strategy!r}; expected one of {', '.join(STRATEGIES)}")
        if budget is not None and not (0 < budget <= 1 and strategy == "ranked"):
            raise InputError(f"budget is {budget}; expected a share above 0 and at most 1, with the strategy 'ranked'")
        batch = list(probes)
        scanner = self._scanner(batch)
        scheme, rate = self._calibrated(scanner.snapshot), _rate(fpir, scanner.snapshot.count)
        limit = scheme.threshold_at(rate, threshold)
        if strategy in ("qiu", "yu"):
            model, categories = self.model, self._row_categories(scanner, strategy)
            results = [
                strategies.identify_by_category(scanner, model, categories, strategy, each, limit) for each in batch
            ]
        elif strategy == "ranked" and isinstance(scheme, BitScheme):
            sure = min(limit, scheme.threshold_at(rate * SURE_FACTOR)) if scheme.threshold is not None else limit / 2
            results = strategies.identify_ranked(scanner, self.model, batch, limit, sure, budget)
        else:
            results = strategies.nearest_ids(scanner, batch, 1, limit)
        return [found[0] if found else None for found in results]

    def _calibrated(self, snapshot: Snapshot) -> Scheme:
        """The scheme whose threshold counts: the stricter of its own and the one that it was opened with."""
        return strictest([each for each in (snapshot.scheme, self._new_scheme) if isinstance(each, Scheme)])

    def _row_categories(self, scanner: Scanner, strategy: str) -> Array:
        known = self._categories
        if known is None or known[:2] != (scanner.snapshot, strategy):
            known = self._categories = (
                scanner.snapshot,
                strategy,
                strategies.row_categories(scanner, self.model, strategy),
            )
        return known[2]

    def duplicates(
        self,
        *,
        fpir: float = DEFAULT_FPIR,
        threshold: float | None = None,
        progress: Callable[[int], Any] | None = None,
    ) -> list[Duplicate]:
        """The pairs of ids that hold the same eye, closest first, from a comparison of all pairs of rows.

        `fpir` is the chance that any of them is false. `progress` is called with each further number of pairs done.
        """
        scanner = self._scanner()
        count, closest = scanner.snapshot.count, dict[tuple[str, str], Duplicate]()
        limit = self._calibrated(scanner.snapshot).threshold_at(_rate(fpir, count * (count - 1) // 2), threshold)
        for pairs, found in strategies.duplicate_batches(scanner, limit):
            for each in found:
                key = each.id, each.other_id
                closest[key] = min(each, closest.get(key, each), key=lambda pair: pair.distance)
            if progress:
                progress(pairs)
        return sorted(closest.values(), key=lambda each: (each.distance, each.id, each.other_id))


def _rate(fpir: float, comparisons: int) -> float:
    return min(DEFAULT_FMR, checked_rate(fpir, "fpir") / max(comparisons, 1))

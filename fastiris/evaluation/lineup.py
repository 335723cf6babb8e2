"""The systems of an evaluation, from images or from templates, and the samples on which they failed."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from fastiris.batch import extract_many
from fastiris.coarse.model import Model
from fastiris.codes.template import Template
from fastiris.errors import FastIrisError, InputError, naming
from fastiris.evaluation.bootstrap import Figure
from fastiris.evaluation.dataset import Dataset
from fastiris.evaluation.samples import SampleFinder
from fastiris.evaluation.systems import System, Templates
from fastiris.inputs.listing import ListedImage
from fastiris.labels import check_one_eye_each

Outcome: TypeAlias = Template | FastIrisError
OnResult: TypeAlias = Callable[[ListedImage, FastIrisError | None], None]


class Lineup:
    """The `systems` that are set side by side, by name, the baseline first. A failure that they share counts once."""

    def __init__(self, data: Dataset, on_result: OnResult | None) -> None:
        self.systems: dict[str, System] = {}
        self._data = data
        self._on_result = on_result
        self._failures: dict[tuple[int, str], FastIrisError] = {}

    def add(self, name: str, system: System) -> None:
        """Add a system under a name that no other has."""
        if name in self.systems:
            raise InputError(f"two systems are named {name!r}; rename a file of scores, or its column 'system'")
        self.systems[name] = system

    def extract(self, scheme: str, model: Model, allowed: frozenset[str]) -> Templates:
        """Add a scheme, as `fastiris.extract` makes it from the images."""
        entries = (self._data.entries[sample] for sample in self._data.protocol.samples)
        system = self._add_templates(scheme, extract_many(entries, model=model, scheme=scheme, allow=allowed))
        if scheme == "fastiris":
            ids = [self._data.labels.names[sample] for sample in system.templates]
            check_one_eye_each(list(system.templates.values()), ids)
        return system

    def take(self, name: str, by_path: Mapping[str, Outcome]) -> None:
        """Add another system's templates."""
        with naming(name):
            samples = SampleFinder(self._data.names).samples(map(os.fspath, by_path))
        given = dict(zip(samples, by_path.values(), strict=True))
        missing = InputError(f"{name} has no template of it")
        outcomes = (given.get(sample, missing) for sample in self._data.protocol.samples)
        self._add_templates(name, outcomes)

    def _add_templates(self, name: str, outcomes: Iterable[Outcome]) -> Templates:
        """`outcomes` has one for each of the protocol's samples."""
        templates = {}
        for sample, outcome in zip(self._data.protocol.samples.tolist(), outcomes, strict=True):
            new_error = None
            if isinstance(outcome, Template):
                templates[sample] = outcome
            elif not isinstance(outcome, FastIrisError):
                raise InputError(f"{name}: expected a Template, not {type(outcome).__name__}; see Template.from_bits")
            elif (sample, str(outcome)) not in self._failures:
                self._failures[sample, str(outcome)] = outcome
                new_error = outcome
            if self._on_result:
                self._on_result(self._data.entries[sample], new_error)
        if not templates:
            raise InputError(f"no sample gave {name} a template; the last one says: {outcome}")
        system = Templates(len(self._data.entries), templates)
        self.add(name, system)
        return system

    def failures(self) -> Figure:
        """How many samples failed, for which reasons, and each one's error."""
        files = []
        for (sample, message), error in self._failures.items():
            entry = self._data.entries[sample]
            reason = getattr(error, "reason", "unreadable")
            files.append({"path": entry.path, "id": entry.id, "reason": reason, "error": message})
        by_reason = dict(Counter(each["reason"] for each in files))
        failed_samples = {sample for sample, _ in self._failures}
        return {"count": len(failed_samples), "by_reason": by_reason, "files": files}

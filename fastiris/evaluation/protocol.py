"""An evaluation from end to end: the samples, the systems, recognition, and then the papers' experiments."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np

import fastiris
from fastiris.batch import extract_many
from fastiris.coarse.model import Model, ModelLike, as_model
from fastiris.codes.template import Template
from fastiris.errors import FastIrisError, InputError, naming
from fastiris.evaluation import identification
from fastiris.evaluation.bootstrap import Bootstrap, Errors, Figure, differences, plain
from fastiris.evaluation.dataset import Dataset, Inputs, as_list, entries_of
from fastiris.evaluation.papers import classification
from fastiris.evaluation.papers.baseline import best_ma
from fastiris.evaluation.papers.penetration import penetration_experiment
from fastiris.evaluation.papers.study import Study
from fastiris.evaluation.papers.weights import fusion_experiment
from fastiris.evaluation.samples import Finder
from fastiris.evaluation.score_files import PairFile, ScoreWriter, score_writer
from fastiris.evaluation.suspects import suspects
from fastiris.evaluation.systems import System, Templates
from fastiris.evaluation.verification import score_pairs, verification
from fastiris.inputs.files import PathLike
from fastiris.inputs.listing import Entry
from fastiris.labels import check_one_eye_each

PAPER_SCHEMES = ("fastiris", "ma")
PARTS = ("verification", "identification", "two_eyes", "suspects")

Outcome = Template | FastIrisError


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` found.

    Attributes
    ----------
    figures : dict
        Plain data, as ``fastiris evaluate --json`` prints it. A rate is its `value`, `low` and `high`, or None where
        the pairs are too few for it.
    """

    figures: Figure
    study: Study | None


class _Systems(dict[str, System]):
    """Systems by name, and the `failures` of the samples that gave one no template."""

    def __init__(self, data: Dataset, on_result: Callable[[Entry, FastIrisError | None], None] | None) -> None:
        super().__init__()
        self._data, self._on_result, self.failures = data, on_result, dict[tuple[int, str], Figure]()

    def add(self, name: str, system: System) -> None:
        if name in self:
            raise InputError(f"two systems are named {name!r}; rename a file of scores, or its column 'system'")
        self[name] = system

    def add_templates(self, name: str, outcomes: Iterator[Outcome]) -> Templates:
        """`outcomes` has one for each of the protocol's samples."""
        templates = {}
        for sample, outcome in zip(self._data.protocol.samples.tolist(), outcomes, strict=True):
            if isinstance(outcome, Template):
                templates[sample] = outcome
            error = None if isinstance(outcome, Template) else self._note_failure(sample, outcome)
            if self._on_result:
                self._on_result(self._data.entries[sample], error)
        if not templates:
            raise InputError(f"no sample gave {name} a template; the last one says: {outcome}")
        self.add(name, system := Templates(len(self._data.entries), templates))
        return system

    def _note_failure(self, sample: int, error: FastIrisError) -> FastIrisError | None:
        """The error, unless an earlier system met the same."""
        if (sample, str(error)) in self.failures:
            return None
        entry, reason = self._data.entries[sample], getattr(error, "reason", "unreadable")
        self.failures[sample, str(error)] = {"path": entry.path, "id": entry.id, "reason": reason, "error": str(error)}
        return error

    def extract(self, scheme: str, model: Model) -> None:
        entries = (self._data.entries[sample] for sample in self._data.protocol.samples)
        made = self.add_templates(scheme, extract_many(entries, model=model, scheme=scheme)).templates
        if scheme == "fastiris":
            check_one_eye_each(list(made.values()), [self._data.labels.names[sample] for sample in made])

    def take(self, name: str, by_path: Mapping[str, Outcome]) -> None:
        with naming(name):
            given = dict(
                zip(Finder(self._data.entries).samples(map(os.fspath, by_path)), by_path.values(), strict=True)
            )
        missing = InputError(f"{name} has no template of it")
        self.add_templates(name, (given.get(sample, missing) for sample in self._data.protocol.samples))


def _recognition(
    name: str, system: System, data: Dataset, bootstrap: Bootstrap, seed: int, writer: ScoreWriter | None
) -> Figure:
    """Each of `PARTS` for one system."""
    pairs = score_pairs(system, data, seed, partial(writer.write, name, system.sign) if writer else None)
    errors = Errors(pairs, bootstrap)
    return {
        "verification": verification(system, data, pairs, errors),
        "identification": identification.one_eye(system, data, bootstrap),
        "two_eyes": identification.two_eyes(system, data, bootstrap),
        "suspects": suspects(pairs, errors.curve, data.labels),
    }


def _side_by_side(
    systems: Mapping[str, System], data: Dataset, bootstrap: Bootstrap, seed: int, path: PathLike | None
) -> Figure:
    with score_writer(path, data.names, data.labels.names) if path else nullcontext() as writer:
        found = {name: _recognition(name, each, data, bootstrap, seed, writer) for name, each in systems.items()}
    baseline, *others = found
    return {
        "systems": {name: system.note for name, system in systems.items()},
        **{part: {name: each[part] for name, each in found.items() if each[part]} for part in PARTS},
        "differences": {name: differences(found[name], found[baseline]) for name in others},
    }


def _papers(study: Study, systems: Mapping[str, System]) -> Figure:
    return {
        "textons": {name: classification.texton_experiment(study, name) for name in ("contrast", "paper")},
        "fractal": classification.fractal_experiment(study),
        "penetration": penetration_experiment(study),
        "fusion": {name: fusion_experiment(study, systems[name]) for name in PAPER_SCHEMES},
    }


def _counts(data: Dataset, failures: Mapping[tuple[int, str], Figure]) -> Figure:
    samples = data.protocol.samples
    return {
        "protocol": data.protocol.description,
        "images": len(samples),
        "eyes": len(np.unique(data.labels.eyes[samples])),
        "subjects": len(np.unique(data.labels.subjects[samples])),
        "failures": {
            "count": len({sample for sample, _ in failures}),
            "by_reason": dict(Counter(each["reason"] for each in failures.values())),
            "files": list(failures.values()),
        },
    }


def name_of_data(sources: Sequence[PathLike]) -> str:
    """The names of files and folders; of entries, that of the folder which they share."""
    paths = [os.path.abspath(each) for each in sources]
    if any(isinstance(each, Entry) for each in sources):
        paths = [os.path.commonpath([path for path in paths if path[:2] == paths[0][:2]])]  # on one drive
    return ", ".join(map(os.path.basename, paths[:3])) + (" and more" if len(paths) > 3 else "")


def evaluate(
    inputs: Inputs = None,
    *,
    probes: Inputs = None,
    pairs: PathLike | None = None,
    schemes: Sequence[str] | None = None,
    templates: Mapping[str, Mapping[str, Outcome]] | None = None,
    scores: Inputs = None,
    model: ModelLike = None,
    id_pattern: str | None = None,
    papers: bool | None = None,
    save_scores: PathLike | None = None,
    seed: int = 0,
    on_result: Callable[[Entry, FastIrisError | None], None] | None = None,
) -> Evaluation:
    """Measure how well one or several systems recognise labelled eyes. An id is one eye.

    A sample without a template, or a pair without a score, matches nothing. Each system after the first is also given
    as its difference from the first, with a paired interval.

    Parameters
    ----------
    inputs : paths or entries, optional
        Folders or manifests. Without them, the samples are those that `pairs` or `scores` names.
    probes : paths or entries, optional
        Compare these with `inputs` as a gallery, instead of all pairs.
    pairs : path, optional
        A CSV file of the pairs to compare, with the columns probe and reference.
    schemes : sequence of str, optional
        The schemes in which to extract the images; by default "fastiris". Give none for no images to be read.
    templates : dict, optional
        For each other system's name, its template (or error) of each sample, by the sample's path or the end of that.
    scores : paths, optional
        CSV files from any matcher, with the columns probe, reference, and distance, similarity or score.
    model : Model or path, optional
        For extraction.
    id_pattern : str, optional
        As for `list_inputs`.
    papers : bool, optional
        Also run the papers' experiments. By default they run if only `inputs` is given, and no system or pairs.
    save_scores : path, optional
        Write every pair's score to this CSV file.
    seed : int
        For everything random.
    on_result : callable, optional
        Called with each entry for each system, and with its error or None.

    Examples
    --------
    >>> from fastiris import extract, synthetic
    >>> mine = {f"{eye}-{n}.png": extract(synthetic.eye(eye, n).image) for eye in range(3) for n in range(2)}
    >>> result = evaluate(list(mine), id_pattern="(.)-", schemes=[], templates={"mine": mine})
    >>> result.figures["verification"]["mine"]["eer"]["value"]
    0.0
    """
    inputs, probes, scores = as_list(inputs), as_list(probes), as_list(scores)
    if papers is None:
        papers = schemes is None and not (probes or pairs or scores or templates)
    if papers and (probes or pairs or scores):
        raise InputError(
            "the papers' experiments use all pairs of the inputs; run them without probes, pairs or scores"
        )
    if schemes is None:
        schemes = ["fastiris"] if inputs or not scores else []
    wanted = [*([schemes] if isinstance(schemes, str) else schemes), *(PAPER_SCHEMES if papers else ())]
    score_files = [PairFile(path, with_scores=True) for path in scores]
    pair_file = PairFile(pairs, with_scores=False) if pairs else None
    data = Dataset(entries_of(inputs, id_pattern), entries_of(probes, id_pattern), pair_file, score_files, id_pattern)
    if papers:
        classification.given_categories([entry.category for entry in data.entries])
    from_files = [each for file in score_files for each in data.systems_in(file).items()]

    systems, chosen, bootstrap = _Systems(data, on_result), as_model(model), Bootstrap(data.labels.subjects, seed)
    for scheme in dict.fromkeys(wanted):
        systems.extract(scheme, chosen)
    for name, by_path in (templates or {}).items():
        systems.take(name, by_path)
    for name, system in from_files:
        systems.add(f"{name} (scores)" if name in wanted or name in (templates or {}) else name, system)
    if not systems:
        raise InputError("there is no system to evaluate: give a scheme, templates or scores")

    study = Study(data, systems["fastiris"], chosen, bootstrap, seed) if papers else None  # type: ignore[arg-type]
    if study:
        systems["ma"] = best_ma(systems["ma"], study, data)
    figures = {
        "data": name_of_data([*inputs, *probes] or as_list(pairs) or scores),
        "version": fastiris.__version__,
        "command": "fastiris.evaluation.evaluate",
        "seed": seed,
        **_counts(data, systems.failures),
        **_side_by_side(systems, data, bootstrap, seed, save_scores),
        **(_papers(study, systems) if study else {}),
    }
    return Evaluation(plain(figures), study)

"""An evaluation from end to end: the samples, the systems, recognition, and then the papers' experiments."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np

import fastiris
from fastiris.coarse.model import ModelLike, as_model
from fastiris.errors import InputError
from fastiris.evaluation import identification
from fastiris.evaluation.bootstrap import Bootstrap, ErrorRates, Figure, differences, plain
from fastiris.evaluation.dataset import Dataset, Inputs, as_list, entries_of
from fastiris.evaluation.lineup import Lineup, OnResult, Outcome
from fastiris.evaluation.papers import classification
from fastiris.evaluation.papers.baseline import best_ma
from fastiris.evaluation.papers.penetration import penetration_experiment
from fastiris.evaluation.papers.study import Study
from fastiris.evaluation.papers.weights import fusion_experiment
from fastiris.evaluation.score_files import PairFile, ScoreWriter, score_writer
from fastiris.evaluation.suspects import suspects
from fastiris.evaluation.systems import System
from fastiris.evaluation.verification import score_pairs, verification
from fastiris.eye.inspector import Allow, as_allowed
from fastiris.inputs.files import PathLike
from fastiris.inputs.listing import ListedImage

PARTS = ("verification", "identification", "two_eyes", "suspects")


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


def _recognition(
    name: str, system: System, data: Dataset, bootstrap: Bootstrap, seed: int, writer: ScoreWriter | None
) -> Figure:
    """Each of `PARTS` for one system."""
    on_block = partial(writer.write, name, system.sign) if writer else None
    pairs = score_pairs(system, data, seed, on_block)
    errors = ErrorRates(pairs, bootstrap)
    return {
        "verification": verification(system, data, pairs, errors),
        "identification": identification.one_eye(system, data, bootstrap),
        "two_eyes": identification.two_eyes(system, data, bootstrap),
        "suspects": suspects(pairs, errors.curve, data.labels),
    }


def _side_by_side(
    systems: Mapping[str, System], data: Dataset, bootstrap: Bootstrap, seed: int, scores_path: PathLike | None
) -> Figure:
    """Each of `PARTS` for every system that has it, and each later system's differences from the first."""
    writing = score_writer(scores_path, data.names, data.labels.names) if scores_path else nullcontext()
    results = {}
    with writing as writer:
        for name, system in systems.items():
            results[name] = _recognition(name, system, data, bootstrap, seed, writer)

    figures: Figure = {"systems": {name: system.note for name, system in systems.items()}}
    for part in PARTS:
        figures[part] = {name: result[part] for name, result in results.items() if result[part]}
    figures["tightening"] = {name: asdict(system.tightening(data.labels.eyes)) for name, system in systems.items()}
    baseline, *others = results
    figures["differences"] = {name: differences(results[name], results[baseline]) for name in others}
    return figures


def _papers(study: Study, ma: System) -> Figure:
    return {
        "textons": {name: classification.texton_experiment(study, name) for name in ("contrast", "paper")},
        "fractal": classification.fractal_experiment(study),
        "penetration": penetration_experiment(study),
        "fusion": {"fastiris": fusion_experiment(study, study.own), "ma": fusion_experiment(study, ma)},
    }


def _counts(data: Dataset) -> Figure:
    samples = data.protocol.samples
    return {
        "protocol": data.protocol.description,
        "images": len(samples),
        "eyes": len(np.unique(data.labels.eyes[samples])),
        "subjects": len(np.unique(data.labels.subjects[samples])),
    }


def name_of_data(sources: Sequence[PathLike]) -> str:
    """The names of files and folders; of entries, that of the folder which they share."""
    paths = [os.path.abspath(each) for each in sources]
    if any(isinstance(each, ListedImage) for each in sources):
        on_first_drive = [path for path in paths if path[:2] == paths[0][:2]]
        paths = [os.path.commonpath(on_first_drive)]
    names = ", ".join(map(os.path.basename, paths[:3]))
    return f"{names} and more" if len(paths) > 3 else names


def _schemes_to_extract(schemes: Sequence[str], papers: bool) -> list[str]:
    """Each scheme once. The papers' experiments need the default one."""
    wanted = [schemes] if isinstance(schemes, str) else list(schemes)
    if papers:
        wanted.append("fastiris")
    return list(dict.fromkeys(wanted))


def evaluate(
    inputs: Inputs = None,
    *,
    probes: Inputs = None,
    pairs: PathLike | None = None,
    schemes: Sequence[str] | None = None,
    templates: Mapping[str, Mapping[str, Outcome]] | None = None,
    scores: Inputs = None,
    model: ModelLike = None,
    allow: Allow = (),
    id_pattern: str | None = None,
    papers: bool | None = None,
    save_scores: PathLike | None = None,
    seed: int = 0,
    on_result: OnResult | None = None,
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
        The model with which the images are extracted.
    allow : "paper", "printed_lens", or both
        As for `extract`.
    id_pattern : str, optional
        As for `list_inputs`.
    papers : bool, optional
        Also run the papers' experiments. By default they run if only `inputs` is given, and no system or pairs.
    save_scores : path, optional
        Write every pair's score to this CSV file.
    seed : int
        The seed of everything that is random.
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
    allowed = as_allowed(allow)
    inputs = as_list(inputs)
    probes = as_list(probes)
    scores = as_list(scores)
    if papers is None:
        papers = schemes is None and not (probes or pairs or scores or templates)
    if papers and (probes or pairs or scores):
        raise InputError(
            "the papers' experiments use all pairs of the inputs; run them without probes, pairs or scores"
        )
    if schemes is None:
        schemes = ["fastiris"] if inputs or not scores else []

    # Whatever is wrong with the files shows before any image is read.
    score_files = [PairFile(path, with_scores=True) for path in scores]
    pair_file = PairFile(pairs, with_scores=False) if pairs else None
    data = Dataset(
        inputs=entries_of(inputs, id_pattern),
        probes=entries_of(probes, id_pattern),
        pairs=pair_file,
        scores=score_files,
        id_pattern=id_pattern,
    )
    if papers:
        classification.given_categories([entry.category for entry in data.entries])
    scored_systems = [data.systems_in(file) for file in score_files]

    model = as_model(model)
    lineup = Lineup(data, on_result)
    extracted = {scheme: lineup.extract(scheme, model, allowed) for scheme in _schemes_to_extract(schemes, papers)}
    for name, by_path in (templates or {}).items():
        lineup.take(name, by_path)
    with_templates = set(lineup.systems)
    for systems in scored_systems:
        for name, system in systems.items():
            lineup.add(f"{name} (scores)" if name in with_templates else name, system)
    if not lineup.systems:
        raise InputError("there is no system to evaluate: give a scheme, templates or scores")

    bootstrap = Bootstrap(data.labels.subjects, seed)
    study = None
    if papers:
        study = Study(data, extracted["fastiris"], model, bootstrap, seed)
        ma = best_ma(study, data)
        lineup.add("ma (the paper's)" if "ma" in lineup.systems else "ma", ma)
    figures = {
        "data": name_of_data([*inputs, *probes] or as_list(pairs) or scores),
        "version": fastiris.__version__,
        "command": "fastiris.evaluation.evaluate",
        "seed": seed,
        **_counts(data),
        "failures": lineup.failures(),
        **_side_by_side(lineup.systems, data, bootstrap, seed, save_scores),
    }
    if study:
        figures |= _papers(study, ma)
    return Evaluation(plain(figures), study)

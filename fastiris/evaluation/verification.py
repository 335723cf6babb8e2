"""One against one. Pairs are scored a block at a time, and only those that decide a rate are all kept."""

from collections.abc import Callable

import numpy as np

from fastiris.checks import Array
from fastiris.codes.scheme import DEFAULT_FMR
from fastiris.evaluation.bootstrap import PAIR, ErrorRates, Figure, as_pairs
from fastiris.evaluation.dataset import Dataset
from fastiris.evaluation.systems import System, Templates

FMR_POINTS = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
CLOSEST_STRANGERS = 200_000
DRAWN_STRANGERS = 200_000
WORST_PAIRS = 10
HISTOGRAM_BINS = 80
REJECTED_SHARES = (0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3)


class PairSample:
    """Of about `count` pairs: every mated one, the closest others, and a random sample that stands for the rest."""

    def __init__(self, count: int, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._drawn_share = DRAWN_STRANGERS / max(count, 1)
        self._mates = [np.empty(0, PAIR)]
        self._closest = [np.empty(0, PAIR)]
        self._drawn = [np.empty(0, PAIR)]
        self._n_strangers = 0
        self._cutoff = np.inf  # every stranger below this distance is in `_closest`

    def add(self, pairs: Array) -> None:
        """Take what is to be kept of a block of pairs."""
        mated = pairs["mated"]
        self._n_strangers += int(np.count_nonzero(~mated))
        self._mates.append(pairs[mated])
        is_drawn = self._rng.random(len(pairs)) < self._drawn_share
        self._drawn.append(pairs[~mated & is_drawn])
        self._closest.append(pairs[~mated & (pairs["distance"] < self._cutoff)])
        if sum(map(len, self._closest)) > 2 * CLOSEST_STRANGERS:
            closest = np.concatenate(self._closest)
            self._cutoff = np.partition(closest["distance"], CLOSEST_STRANGERS)[CLOSEST_STRANGERS]
            self._closest = [closest[closest["distance"] < self._cutoff]]

    def pairs(self) -> Array:
        """The pairs that were kept. Each drawn one has the weight of the strangers that it stands for."""
        closest = np.concatenate(self._closest)
        drawn = np.concatenate(self._drawn)
        rest = drawn[drawn["distance"] >= self._cutoff]
        rest["weight"] = (self._n_strangers - len(closest)) / max(len(rest), 1)
        return np.concatenate([*self._mates, closest, rest])


def score_pairs(system: System, data: Dataset, seed: int, on_block: Callable[[Array], None] | None = None) -> Array:
    """A `PairSample` of all the protocol's pairs; `on_block` sees every one."""
    sample = PairSample(data.protocol.count, seed)
    for probes, references in data.protocol.blocks():
        distances = system.distances(probes, references)
        block = as_pairs(probes, references, distances, data.are_mated(probes, references))
        sample.add(block)
        if on_block:
            on_block(block)
    return sample.pairs()


def error_rates(errors: ErrorRates) -> Figure:
    """The counts of pairs, the rates that they support, and the points of the DET curve."""
    fmr, fnmr = errors.trade_off()
    return {
        "mated_pairs": errors.mated,
        "non_mated_pairs": errors.non_mated,
        "eer": errors.eer(),
        "fnmr_at_fmr": errors.misses_at(FMR_POINTS),
        "det": {"fmr": fmr, "fnmr": fnmr},
    }


def verification(system: System, data: Dataset, pairs: Array, errors: ErrorRates) -> Figure:
    """Everything that a system's pairs show."""
    scored = pairs[np.isfinite(pairs["distance"])]
    figures = {
        **error_rates(errors),
        "failed_pairs": round(pairs["weight"].sum() - scored["weight"].sum()),
        "distributions": _distributions(scored, system.sign),
        "worst": _worst(scored, system.sign, data),
    }
    if system.scheme and system.scheme.threshold is not None:
        limits = {f"{fmr:g}": system.scheme.threshold_at(fmr) for fmr in FMR_POINTS[1:]}
        figures["at_requested_fmr"] = {name: _at_threshold(errors, limit) for name, limit in limits.items()}
        if isinstance(system, Templates) and all(each.quality is not None for each in system.templates.values()):
            figures["error_against_rejection"] = _rejection(system, data, pairs, limits[f"{DEFAULT_FMR:g}"])
    return figures


def _at_threshold(errors: ErrorRates, threshold: float) -> Figure:
    fmr, fnmr = errors.curve.rates_at(threshold)
    return {"threshold": threshold, "false_matches": round(fmr * errors.non_mated), "fnmr": fnmr}


def _distributions(pairs: Array, sign: int) -> Figure:
    scores = sign * pairs["distance"]
    edges = np.histogram_bin_edges(scores, HISTOGRAM_BINS)

    def histogram(is_counted: Array) -> list[int]:
        counts, _ = np.histogram(scores[is_counted], edges, weights=pairs["weight"][is_counted])
        return counts.round().astype(int).tolist()

    return {"edges": edges.tolist(), "mated": histogram(pairs["mated"]), "non_mated": histogram(~pairs["mated"])}


def _worst(pairs: Array, sign: int, data: Dataset) -> Figure:
    """The mates that lie furthest apart, and the strangers that lie closest."""

    def described(pair: Array) -> Figure:
        return {
            "probe": data.names[pair["probe"]],
            "reference": data.names[pair["reference"]],
            "probe_id": data.labels.names[pair["probe"]],
            "reference_id": data.labels.names[pair["reference"]],
            "score": sign * float(pair["distance"]),
        }

    ordered = pairs[np.argsort(pairs["distance"], kind="stable")]
    mates = ordered[ordered["mated"]][::-1]
    strangers = ordered[~ordered["mated"]]
    return {
        "mated": list(map(described, mates[:WORST_PAIRS])),
        "non_mated": list(map(described, strangers[:WORST_PAIRS])),
    }


def _rejection(system: Templates, data: Dataset, pairs: Array, threshold: float) -> Figure:
    """The false non-match rate at a threshold, once the samples of lowest quality are left out."""
    samples = data.protocol.samples
    quality = [system.templates[i].quality if system.usable[i] else -1.0 for i in samples.tolist()]
    worst_first = samples[np.argsort(np.array(quality), kind="stable")]
    share_below = np.zeros(len(data.entries))  # of the samples, whose quality is lower than each one's
    share_below[worst_first] = np.arange(len(samples)) / len(samples)

    mates = pairs[pairs["mated"]]
    is_missed = mates["distance"] > threshold
    kept_up_to = np.minimum(share_below[mates["probe"]], share_below[mates["reference"]])
    shares = [share for share in REJECTED_SHARES if (kept_up_to >= share).any()]
    fnmr = [float(is_missed[kept_up_to >= share].mean()) for share in shares]
    return {"rejected": shares, "fnmr": fnmr}

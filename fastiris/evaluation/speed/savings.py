"""What each way of searching saves a matcher of the user's, and how many mates it loses.

The matcher takes T1 for a probe and T3 for each row that it is given, and stops at the mate. Each way first does its
own work on the probe's image, and then gives it fewer rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastiris import fitting
from fastiris.checks import Array
from fastiris.coarse.fractal import PAPER_BORDER, border_rules, double_threshold
from fastiris.coarse.model import Model, default_model
from fastiris.codes.template import Template
from fastiris.evaluation.bootstrap import Figure
from fastiris.evaluation.cost import CostModel
from fastiris.evaluation.papers.study import PAPER_CATEGORIES
from fastiris.evaluation.samples import Labels
from fastiris.evaluation.speed import stages
from fastiris.gallery import Gallery
from fastiris.search.limits import identification_limit

SHORTLIST_SHARE = 0.01
SHORTLIST, SIEVE = "shortlist, a row", "sieve, a row"  # the stages that grow with the gallery


class Mates:
    """The `templates` of labelled images, by their number. Each later image of an eye is a probe for its first."""

    def __init__(self, labels: Labels, templates: Mapping[int, Template]) -> None:
        self.labels, self.templates, self.count = labels, templates, int(labels.later.sum())
        later = np.flatnonzero(labels.later).tolist()
        self.pairs = [(i, int(labels.firsts[i])) for i in later if i in templates and labels.firsts[i] in templates]

    @cached_property
    def model(self) -> Model:
        """Categories and thresholds that suit the camera. They need no labels."""
        templates = list(self.templates.values())
        count = min(PAPER_CATEGORIES, len({each.histograms.tobytes() for each in templates}))  # type: ignore[union-attr]
        return fitting.fit_coarse(default_model(), templates, np.arange(len(templates)), count, seed=0)

    def _each(self, name: str, samples: Sequence[int]) -> Array:
        return np.array([getattr(self.templates[sample], name) for sample in samples])

    def qiu(self) -> tuple[float, list[int]]:
        """The share of probes that fall in their mate's category, and the sizes of the categories."""
        probes, mates = (
            self.model.categories(self._each("histograms", each)) for each in zip(*self.pairs, strict=True)
        )
        sizes = np.bincount(self.model.categories(self._each("histograms", list(self.templates))))[1:]
        return float(np.sum(probes == mates) / self.count), sizes.tolist()

    def yu(self) -> tuple[int, float]:
        """How many probes search their mate's category, and the share of a gallery that they search."""
        probes, mates = (self._each("dimensions", each) for each in zip(*self.pairs, strict=True))
        first, second = self.model.thresholds
        searched = border_rules(probes, first, second, PAPER_BORDER)
        everyone = double_threshold(self._each("dimensions", list(self.templates)), first, second)
        found = searched[np.arange(len(mates)), double_threshold(mates, first, second) - 1]
        return int(found.sum()), float(searched[:, everyone - 1].mean())

    def _gallery(self, samples: Sequence[int]) -> Gallery:
        gallery = Gallery()
        gallery.add(map(str, samples), [self.templates[sample] for sample in samples])
        return gallery

    def shortlist(self) -> list[float]:
        """For each mate on its probe's shortlist, the share of the other subjects' images that come before it."""
        samples, subjects, shares = np.array(list(self.templates)), self.labels.subjects, []
        gallery = self._gallery(samples.tolist())
        for probe, mate in self.pairs:
            strangers = int(np.count_nonzero(subjects[samples] != subjects[probe]))
            length = len(samples) - strangers + int(SHORTLIST_SHARE * strangers)
            listed = list(map(int, gallery.shortlist(self.templates[probe], length)))
            if mate in listed:
                shares.append(
                    np.count_nonzero(subjects[listed[: listed.index(mate)]] != subjects[probe]) / max(strangers, 1)
                )
        return [float(share) for share in shares if share <= SHORTLIST_SHARE]

    def identified(self, size: int) -> int:
        """How many probes `identify` gives their mate, at the threshold of a gallery of this size."""
        probes, mates = zip(*self.pairs, strict=True)
        threshold = identification_limit(self.templates[mates[0]].scheme, size)
        found = self._gallery(sorted(set(mates))).identify_many(
            [self.templates[i] for i in probes], threshold=threshold
        )
        return sum(getattr(each, "id", None) == str(mate) for each, mate in zip(found, mates, strict=True))


@dataclass(frozen=True)
class Way:
    """Its own time for a probe and for a row; the shares of the rows that it passes on; and the mates that it loses."""

    probe_ms: float
    row_ms: float
    share_with_mate: float
    share_without: float
    lost: int

    def time_ms(self, size: float, t1: float, t3: float, has_mate: bool) -> float:
        """The matcher compares at least the row that it is to confirm."""
        rows = max(self.share_with_mate * size, 1) if has_mate else self.share_without * size
        return self.probe_ms + size * self.row_ms + t1 + rows * t3


def ways(mates: Mates, median_ms: Mapping[str, float], size: int) -> dict[str, Way]:
    """A probe without a template of ours counts as lost, except by Qiu's way, which goes on through the rest."""
    strip_ms, template_ms = median_ms[stages.PREPROCESSING], median_ms[stages.EXTRACTION]
    (ccr, sizes), (yu_found, yu_share), listed = mates.qiu(), mates.yu(), mates.shortlist()
    qiu_share = CostModel(0, 0, 1, ccr, len(sizes), sizes).penetration
    yu_lost, list_lost = mates.count - yu_found, mates.count - len(listed)
    list_share = (sum(listed) + list_lost * SHORTLIST_SHARE) / mates.count
    return {
        "every row": Way(0, 0, 0.5, 1, 0),
        "qiu": Way(strip_ms + median_ms[stages.TEXTONS], 0, qiu_share / 2, 1, 0),
        "yu": Way(
            strip_ms + median_ms[stages.BOXES], 0, yu_share * (1 - yu_found / mates.count / 2), yu_share, yu_lost
        ),
        "shortlist": Way(template_ms, median_ms[SHORTLIST], list_share, SHORTLIST_SHARE, list_lost),
        "sieve": Way(template_ms, median_ms[SIEVE], 0, 0, mates.count - mates.identified(size)),
    }


def savings(mates: Mates, median_ms: Mapping[str, float], t1: float, t3: float, size: int) -> Figure:
    """Each way's times at this size and at others, and its losses."""
    found, sizes = ways(mates, median_ms, size), np.geomspace(10, max(10 * size, 1e4), 60).tolist()

    def figures(way: Way) -> Figure:
        result: Figure = {"lost": way.lost, "curve_ms": [way.time_ms(n, t1, t3, True) for n in sizes]}
        for probe, has_mate in (("mate", True), ("stranger", False)):
            time_ms, plain_ms = (each.time_ms(size, t1, t3, has_mate) for each in (way, found["every row"]))
            result |= {f"{probe}_ms": time_ms, f"{probe}_saving": 1 - time_ms / plain_ms}
        return result

    each_way = {name: figures(way) for name, way in found.items()}
    return {"t1_ms": t1, "t3_ms": t3, "size": size, "probes": mates.count, "curve_sizes": sizes, "ways": each_way}

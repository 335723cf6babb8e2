"""What each way of searching saves a matcher of the user's, and how many mates it loses.

The matcher takes T1 for a probe and T3 for each row that it is given, and stops at the mate. Each way first does its
own work on the probe's image, and then gives it fewer rows.
"""

from collections.abc import Iterable, Mapping, Sequence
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
# The stages that grow with the gallery.
SHORTLIST = "shortlist, a row"
SIEVE = "sieve, a row"


class Mates:
    """The `templates` of labelled images, by their number. Each later image of an eye is a probe for its first."""

    def __init__(self, labels: Labels, templates: Mapping[int, Template]) -> None:
        self.labels = labels
        self.templates = templates
        probes = np.flatnonzero(labels.later).tolist()
        self.n_probes = len(probes)  # with those that gave no template
        self.pairs: list[tuple[int, int]] = []  # each probe and its mate, where both gave one
        for probe in probes:
            mate = int(labels.firsts[probe])
            if probe in templates and mate in templates:
                self.pairs.append((probe, mate))

    @cached_property
    def model(self) -> Model:
        """Categories and thresholds that suit the camera. They need no labels."""
        templates = list(self.templates.values())
        n_different = len(np.unique(self._stacked("histograms", self.templates), axis=0))
        n_categories = min(PAPER_CATEGORIES, n_different)
        eyes = np.arange(len(templates))  # each is taken for another eye
        return fitting.fit_coarse(default_model(), templates, eyes, n_categories, seed=0)

    def _stacked(self, field: str, samples: Iterable[int]) -> Array:
        """One field of these samples' templates, a row for each."""
        return np.array([getattr(self.templates[sample], field) for sample in samples])

    def _qiu_categories(self, samples: Iterable[int]) -> Array:
        return self.model.categories(self._stacked("histograms", samples))

    def qiu(self) -> tuple[float, list[int]]:
        """The share of probes that fall in their mate's category, and the sizes of the categories."""
        probes, mates = zip(*self.pairs, strict=True)
        agrees = self._qiu_categories(probes) == self._qiu_categories(mates)
        sizes = np.bincount(self._qiu_categories(self.templates))[1:]
        return float(agrees.sum() / self.n_probes), sizes.tolist()

    def yu(self) -> tuple[int, float]:
        """How many probes search their mate's category, and the share of a gallery that they search."""
        probes, mates = zip(*self.pairs, strict=True)
        first, second = self.model.thresholds
        searched = border_rules(self._stacked("dimensions", probes), first, second, PAPER_BORDER)
        mate_categories = double_threshold(self._stacked("dimensions", mates), first, second)
        all_categories = double_threshold(self._stacked("dimensions", self.templates), first, second)
        is_found = searched[np.arange(len(mates)), mate_categories - 1]
        return int(is_found.sum()), float(searched[:, all_categories - 1].mean())

    def _gallery(self, samples: Sequence[int]) -> Gallery:
        gallery = Gallery()
        gallery.add(map(str, samples), [self.templates[sample] for sample in samples])
        return gallery

    def shortlist(self) -> list[float]:
        """For each mate on its probe's shortlist, the share of the other subjects' images that come before it."""
        samples = list(self.templates)
        gallery = self._gallery(samples)
        shares = []
        for probe, mate in self.pairs:
            is_stranger = self.labels.subjects != self.labels.subjects[probe]
            n_strangers = int(is_stranger[samples].sum())
            n_own = len(samples) - n_strangers
            length = n_own + int(SHORTLIST_SHARE * n_strangers)
            listed = [int(id) for id in gallery.shortlist(self.templates[probe], length)]
            if mate in listed:
                ahead = listed[: listed.index(mate)]
                shares.append(int(is_stranger[ahead].sum()) / max(n_strangers, 1))
        return [share for share in shares if share <= SHORTLIST_SHARE]

    def identified(self, size: int) -> int:
        """How many probes `identify` gives their mate, at the threshold of a gallery of this size."""
        probes, mates = zip(*self.pairs, strict=True)
        threshold = identification_limit(self.templates[mates[0]].scheme, size)
        gallery = self._gallery(sorted(set(mates)))
        found = gallery.identify_many([self.templates[probe] for probe in probes], threshold=threshold)
        return sum(getattr(each, "id", None) == str(mate) for each, mate in zip(found, mates, strict=True))


@dataclass(frozen=True)
class Way:
    """One way of choosing the rows that the matcher sees.

    Attributes
    ----------
    probe_ms, row_ms : float
        Its own time for a probe, and for each row of the gallery.
    share_with_mate, share_without : float
        The share of the rows that the matcher compares, if the probe has a mate and if it has none.
    lost : int
        How many mates the matcher never sees.
    """

    probe_ms: float = 0
    row_ms: float = 0
    share_with_mate: float = 0
    share_without: float = 0
    lost: int = 0

    def time_ms(self, size: float, t1: float, t3: float, has_mate: bool) -> float:
        """The matcher compares at least the row that it is to confirm."""
        rows = max(self.share_with_mate * size, 1) if has_mate else self.share_without * size
        return self.probe_ms + size * self.row_ms + t1 + rows * t3


def ways(mates: Mates, median_ms: Mapping[str, float], size: int) -> dict[str, Way]:
    """A probe without a template of ours counts as lost, except by Qiu's way, which goes on through the rest."""
    strip_ms = median_ms[stages.PREPROCESSING]
    template_ms = median_ms[stages.EXTRACTION]

    ccr, sizes = mates.qiu()
    qiu_share = CostModel(t1=0, t2=0, t3=1, ccr=ccr, n_categories=len(sizes), shares=sizes).penetration
    qiu = Way(probe_ms=strip_ms + median_ms[stages.TEXTONS], share_with_mate=qiu_share / 2, share_without=1)

    yu_found, yu_share = mates.yu()
    yu = Way(
        probe_ms=strip_ms + median_ms[stages.BOXES],
        share_with_mate=yu_share * (1 - yu_found / mates.n_probes / 2),
        share_without=yu_share,
        lost=mates.n_probes - yu_found,
    )

    listed_shares = mates.shortlist()
    not_listed = mates.n_probes - len(listed_shares)
    shortlist = Way(
        probe_ms=template_ms,
        row_ms=median_ms[SHORTLIST],
        share_with_mate=(sum(listed_shares) + not_listed * SHORTLIST_SHARE) / mates.n_probes,
        share_without=SHORTLIST_SHARE,
        lost=not_listed,
    )

    sieve = Way(probe_ms=template_ms, row_ms=median_ms[SIEVE], lost=mates.n_probes - mates.identified(size))
    every_row = Way(share_with_mate=0.5, share_without=1)
    return {"every row": every_row, "qiu": qiu, "yu": yu, "shortlist": shortlist, "sieve": sieve}


def savings(mates: Mates, median_ms: Mapping[str, float], t1: float, t3: float, size: int) -> Figure:
    """Each way's times at this size and at others, and its losses."""
    found = ways(mates, median_ms, size)
    sizes = np.geomspace(10, max(10 * size, 1e4), 60).tolist()

    def figures(way: Way) -> Figure:
        result: Figure = {"lost": way.lost, "curve_ms": [way.time_ms(n, t1, t3, has_mate=True) for n in sizes]}
        for probe, has_mate in (("mate", True), ("stranger", False)):
            time_ms = way.time_ms(size, t1, t3, has_mate)
            every_row_ms = found["every row"].time_ms(size, t1, t3, has_mate)
            result[f"{probe}_ms"] = time_ms
            result[f"{probe}_saving"] = 1 - time_ms / every_row_ms
        return result

    each_way = {name: figures(way) for name, way in found.items()}
    return {"t1_ms": t1, "t3_ms": t3, "size": size, "probes": mates.n_probes, "curve_sizes": sizes, "ways": each_way}

"""The last step of every match in a gallery: the check that its strangers are not too alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from fastiris.codes.people import spread_of
from fastiris.codes.scheme import Scheme
from fastiris.search.comparers import Probe
from fastiris.search.judgement import Judgement
from fastiris.search.nearest import Candidate
from fastiris.search.sample import Sample
from fastiris.search.stranger_margin import LEAST_EYES, lowest_threshold, measure_margin
from fastiris.store import Snapshot

# Only a strong flaw can overturn a match that is so many standard deviations within its limit, and few eyes show that.
CLEAR_LEAD = 2.0
QUICK_COHORT_EYES = 12


@dataclass(frozen=True)
class StrangerCheck:
    """Lowers a limit for the probes whose strangers are too alike. It costs nothing for a match that is beyond doubt.

    A raw threshold is taken as it is, so then the check is not on. `newcomers` are about to join the gallery.
    """

    snapshot: Snapshot
    scheme: Scheme
    is_on: bool
    newcomers: Sample | None = None

    def is_doubtful(self, distance: float) -> bool:
        """Whether the check could overturn a match whose closest pair is at this distance."""
        has_strangers = self.snapshot.count >= LEAST_EYES or self.newcomers is not None
        return self.is_on and has_strangers and distance > lowest_threshold(self.scheme)

    def _sample_beside(self, id: str, is_quick: bool) -> Sample:
        if self.newcomers and not self.snapshot.count:
            return self.newcomers
        slots = self.snapshot.slots_of(id)
        sample = Sample.of_gallery(self.snapshot, int(slots[0]) if len(slots) else self.snapshot.end, is_quick)
        return sample + self.newcomers if self.newcomers else sample

    def margin(self, person: Sequence[Probe], matches: Sequence[Judgement], limit: float) -> float:
        """By how much each eye of these matches, which come closest first, must be closer than the limit asks."""
        scheme = self.scheme
        doubtful = [match for match in matches if self.is_doubtful(match.closest_pair)]
        if not doubtful:
            return 0.0
        closest = doubtful[0]
        probe = person[int(closest.template_distances.argmin())]
        least_lead = limit - max(match.closest_pair for match in doubtful)
        if least_lead >= CLEAR_LEAD * spread_of(scheme):
            quick_sample = self._sample_beside(closest.id, is_quick=True)
            if measure_margin(scheme, quick_sample, probe, limit, QUICK_COHORT_EYES) == 0:
                return 0.0
        margin = measure_margin(scheme, self._sample_beside(closest.id, is_quick=False), probe, limit)
        return max(min(margin, limit - lowest_threshold(scheme)), 0.0)

    def confirmed(self, person: Sequence[Probe], matches: list[Judgement], limit: float) -> list[Judgement]:
        """Those of a person's matches that stand."""
        margin = self.margin(person, matches, limit)
        return [match for match in matches if match.distance_with(margin) <= limit]

    def confirmed_for_one(self, probe: Probe, matches: list[Candidate], limit: float) -> list[Candidate]:
        """The same for the matches of one template."""
        if not matches or not self.is_doubtful(matches[-1].distance):
            return matches
        judgements = list(map(Judgement.of_one_template, matches))
        return matches[: len(self.confirmed([probe], judgements, limit))]

"""Who is in front of the camera. People are told apart by their irises, so a queue needs no empty frame between them.

An eye that is like none seen so far begins a `Track`. Most such tracks are only a poor frame of someone who is there
already, so a track counts as a person once it is distinct: seen well enough, and like nobody else.
"""

from collections import Counter, deque
from dataclasses import dataclass, field

import numpy as np

from fastiris.checks import Array
from fastiris.codes.matching import distances
from fastiris.codes.template import Template
from fastiris.decision import Decision, EyePlace
from fastiris.door.looks import Look
from fastiris.door.surroundings import Surroundings
from fastiris.enrolment.person import TELLING_QUALITY, quality_of
from fastiris.errors import HINTS
from fastiris.pipeline import Extraction, templates_of

LEAVING_S = 0.9  # unseen for so long, a person has left; a blink takes a third of a second at most
SHUT_EYES_S = 3.0  # the same, for as long as their face seems to be there
GLIMPSE_S = 0.35  # another eye for no longer, in the middle of someone's stay, is their blink misread
OUTAGE_S = 15.0  # after so long without a frame, nobody is taken to have stayed
LONGEST_LOOK_S = 0.25  # the most time that one look stands for
MOST_VIEWS = 12
REPEAT = 0.15  # of the threshold: so close a template would find nobody that a held one did not
SAME_DILATION = 0.015  # in iris radii
SAME_OPENING = 0.04  # as a share of the iris
# Two tracks are compared only once or twice, and each one's views are alike, so this can be laxer than a match.
RESEMBLANCE_FMR = 1e-4
PAIRS_PER_CHANCE = 12
PAIRED_LOOKS = 10  # an eye that stays so long beside a known one is its fellow, and not the next person's
# The evidence that a track is a person, from one look. Poor images of one eye are often unlike each other.
DISTINCT_EVIDENCE = 24
EVIDENCE_OF_TELLING = 12
EVIDENCE_OF_CONCLUSIVE = 3
EVIDENCE_OF_DOUBTFUL = 2
# Each frame is a new chance for a fake to pass the inspector, so one refusal casts doubt on the looks that follow.
FAKES = ("paper", "printed_lens")
DISTRUSTED_PER_FAKE = 3
MOST_DISTRUSTED = 12
HINT_LOOKS = 7  # a hint is shown if most of so many looks give it, and so not for a blink
HOLD_STILL = "Keep looking into the camera."


@dataclass(frozen=True, eq=False)
class View:
    """What a screen can show of a frame.

    Attributes
    ----------
    pixels : (H, W) uint8 array
        Not a copy: the camera may use it again.
    eyes : tuple of EyePlace
    hint : str or None
        What to ask of the person. It is None once they have had their answer.
    progress : float
        For `capture`, from 0 to 1, which means that it has enough.
    """

    pixels: Array
    eyes: tuple[EyePlace, ...]
    hint: str | None
    progress: float = 0.0


def _quality(eye: Extraction) -> float:
    assert eye.template is not None
    return quality_of(eye.template)


def _have_one_shape(one: Extraction, other: Extraction) -> bool:
    """Whether two images of an eye agree in the pupil's size and in how much the lids hide."""
    assert one.pupil and one.iris and one.condition and other.pupil and other.iris and other.condition
    dilation = one.pupil.radius / one.iris.radius - other.pupil.radius / other.iris.radius
    opening = one.condition.visible - other.condition.visible
    return abs(dilation) < SAME_DILATION and abs(opening) < SAME_OPENING


def _evidence(eye: Extraction) -> int:
    doubt = eye.doubt
    if doubt is None:
        return EVIDENCE_OF_TELLING if _quality(eye) >= TELLING_QUALITY else EVIDENCE_OF_CONCLUSIVE
    return 0 if doubt.reason == "blurred" else EVIDENCE_OF_DOUBTFUL


@dataclass(eq=False)
class Track:
    """The looks that showed one person's eyes. It holds no pixels.

    Attributes
    ----------
    views : list of Extraction
        The best of the eyes, no two of them alike, best first.
    faults : Counter
        Why looks were not good enough to decide on.
    conclusive_s : float
        For how long they were.
    is_settled : bool
        Whether it has been named or answered. Its views then stay as they are, so that they cannot drift to another
        person's.
    id : str or None
        Whose eyes it matched.
    """

    arrived_s: float
    seen_s: float
    views: list[Extraction] = field(default_factory=list)
    looks: int = 0
    usable_frames: int = 0
    paired_looks: int = 0
    evidence: int = 0
    faults: Counter[str] = field(default_factory=Counter)
    conclusive_s: float = 0.0
    is_distinct: bool = False
    is_settled: bool = False
    id: str | None = None

    @property
    def templates(self) -> list[Template]:
        return templates_of(self.views)

    @property
    def chief_fault(self) -> str:
        """The reason that most of its poor looks had."""
        return max(self.faults, key=self.faults.__getitem__, default="not_an_eye")

    def remember(self, eye: Extraction) -> None:
        """Add an eye to the views, in place of any poorer ones that it repeats."""
        assert eye.template is not None
        (to_views,) = distances([eye.template], self.templates)
        repeated: list[Extraction] = []
        others: list[Extraction] = []
        for view, distance in zip(self.views, to_views, strict=True):
            is_repeat = distance <= REPEAT * eye.template.scheme.threshold_at() and _have_one_shape(view, eye)
            (repeated if is_repeat else others).append(view)
        if any(_quality(view) >= _quality(eye) for view in repeated):
            return
        self.views = sorted([*others, eye], key=_quality, reverse=True)
        if len(self.views) > MOST_VIEWS:
            sides = [template.side for template in self.templates]
            commonest = max(sides, key=sides.count)
            poorest = max(place for place, side in enumerate(sides) if side == commonest)
            del self.views[poorest]

    def take_counts(self, other: "Track") -> None:
        """Count another track's looks as this one's."""
        self.arrived_s = min(self.arrived_s, other.arrived_s)
        self.looks += other.looks
        self.usable_frames += other.usable_frames
        self.faults += other.faults
        self.conclusive_s += other.conclusive_s

    def resembles(self, other: "Track") -> bool:
        if not self.views or not other.views:
            return False
        table = distances(self.templates, other.templates)
        chances = max(table.size / PAIRS_PER_CHANCE, 1)
        return bool(table.min() <= self.templates[0].scheme.threshold_at(RESEMBLANCE_FMR / chances))


class Scene:
    """The tracks of those who are there, in the order of their arrival."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self.latest: Track | None = None  # the one that was seen last
        self.is_new_view = False  # whether the last look showed more than its track held
        self.is_trusted = True  # whether the last look is free of the doubt that a fake casts
        self._time_s = 0.0
        self._empty_since_s: float | None = None
        self._surroundings: Surroundings | None = None  # of the eye that was seen last
        self._has_face = True  # whether they showed in the last look
        self._distrusted_looks = 0
        self._fake = Decision("refused")
        self._recent_hints: deque[str | None] = deque(maxlen=HINT_LOOKS)

    def has_emptied(self, look: Look) -> bool:
        """Whether everyone had left by the time of this look."""
        if look.time_s - self._time_s > OUTAGE_S:
            return True
        if self._empty_since_s is None:
            return False
        return look.time_s - self._empty_since_s >= (SHUT_EYES_S if self._has_face else LEAVING_S)

    @property
    def hint(self) -> str:
        """What the person at the camera should do."""
        if not self.tracks:
            return HINTS["not_an_eye"]
        ((hint, count),) = Counter(self._recent_hints).most_common(1)
        return hint if hint and 2 * count > len(self._recent_hints) else HOLD_STILL

    def follow(self, look: Look) -> Track | None:
        """Add a look to the track whose eyes it shows. One without a template goes to the track that was seen last."""
        duration_s = min(look.time_s - self._time_s, LONGEST_LOOK_S)
        self._time_s = look.time_s
        fitness = self._fitness_among_fakes(look)
        self._recent_hints.append(fitness.hint)
        if look.is_empty:
            if self._empty_since_s is None:
                self._empty_since_s = look.time_s
            self._has_face = self._surroundings is not None and self._surroundings.remain_in(look)
            return None
        self._empty_since_s = None
        if look.fitness.eyes:
            self._surroundings = Surroundings.of(look)

        track = self._track_of_eyes(look) if look.eyes else self.latest or self._begin_track()
        track.seen_s = look.time_s
        track.looks += 1
        if fitness.reason:
            track.faults[fitness.reason] += 1
        else:
            track.conclusive_s += max(duration_s, 1e-3)
        self.latest = track
        if track.is_distinct:
            self._forget_glimpses_during(track)
        return track

    def _forget_glimpses_during(self, track: Track) -> None:
        for other in self.people_beside(track):
            is_brief = other.seen_s - other.arrived_s <= GLIMPSE_S
            if is_brief and other.arrived_s > track.arrived_s and not other.is_settled:
                self.tracks.remove(other)

    def _fitness_among_fakes(self, look: Look) -> Decision:
        self.is_trusted = self._distrusted_looks == 0
        if look.fitness.reason in FAKES:
            self._fake = look.fitness
            self._distrusted_looks = min(self._distrusted_looks + DISTRUSTED_PER_FAKE, MOST_DISTRUSTED)
        elif look.eyes and not self.is_trusted:
            self._distrusted_looks -= 1
            return self._fake
        return look.fitness

    def _begin_track(self) -> Track:
        self.tracks.append(Track(arrived_s=self._time_s, seen_s=self._time_s))
        return self.tracks[-1]

    def _track_of_eyes(self, look: Look) -> Track:
        templates = templates_of(look.eyes)
        limit = templates[0].scheme.threshold_at()
        nearest = {track: distances(templates, track.templates).min(1, initial=np.inf) for track in self.tracks}
        linked = [track for track in self.tracks if nearest[track].min() <= limit]
        if linked:
            track = min(linked, key=lambda each: (not each.is_settled, nearest[each].min()))
            for other in linked:
                if other is not track and not other.is_settled and not other.is_distinct:
                    self.join(track, other)
        elif self.latest and not self.latest.views:
            track = self.latest
        else:
            track = self._begin_track()

        to_views = nearest.get(track, np.full(len(templates), np.inf))
        self.is_new_view = bool(to_views.max() > REPEAT * limit)
        track.usable_frames += 1
        if self.is_trusted:
            track.evidence += max(map(_evidence, look.eyes))
        if len(templates) > 1:
            track.paired_looks += 1
        for eye, distance in zip(look.eyes, to_views, strict=True):
            is_its_fellow = distance > limit and track.paired_looks >= PAIRED_LOOKS
            if is_its_fellow or not track.is_settled:
                track.remember(eye)
        return track

    def join(self, track: Track, other: Track) -> None:
        """Make `other` part of `track`, as they are one person."""
        track.take_counts(other)
        track.seen_s = max(track.seen_s, other.seen_s)
        track.evidence += other.evidence
        for view in other.views:
            track.remember(view)
        self.tracks.remove(other)
        if self.latest is other:
            self.latest = track

    def people_beside(self, track: Track) -> list[Track]:
        """The other tracks that are distinct."""
        return [other for other in self.tracks if other is not track and other.is_distinct]

    def establish(self, track: Track) -> bool:
        """Once a track has evidence enough, join it to one that it resembles or make it distinct; True for that."""
        if track.is_distinct or track.evidence < DISTINCT_EVIDENCE:
            return False
        for other in self.people_beside(track):
            if other.resembles(track):
                self.join(other, track)
                return False
        track.is_distinct = True
        return True

    def remove_departed(self) -> list[Track]:
        """The people who have made way for another. A track that never became one is counted to whoever is there."""
        departed = []
        for track in self.tracks.copy():
            if self.latest is None or self.latest.seen_s - track.seen_s < LEAVING_S:
                continue
            if not track.is_distinct:
                self.latest.take_counts(track)
                self.tracks.remove(track)
            elif any(other.seen_s - track.seen_s >= LEAVING_S for other in self.people_beside(track)):
                departed.append(track)
                self.tracks.remove(track)
        return departed

    def people(self) -> list[Track]:
        """Everyone who was there, when the scene ends: the distinct tracks or, without any, all the looks as one."""
        distinct = [track for track in self.tracks if track.is_distinct]
        if distinct or not self.tracks:
            return distinct
        first, *others = self.tracks
        for other in others:
            first.take_counts(other)
        return [first]

"""From frames to one `Visit` for each person who comes."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import NamedTuple

from fastiris.checks import whole_number
from fastiris.decision import Decision
from fastiris.door import looks
from fastiris.door.challenge import Challenge, Verdict, matched_eye
from fastiris.door.lamp import Lamp
from fastiris.door.looks import Look, Lookout, Pace
from fastiris.door.naming import Namer
from fastiris.door.tracks import HOLD_STILL, Scene, Track, View
from fastiris.errors import HINTS, InputError
from fastiris.eye.inspector import Allow
from fastiris.gallery import Gallery
from fastiris.inputs.images import ImageLike
from fastiris.pipeline import templates_of
from fastiris.search.limits import DEFAULT_FPIR

STRANGER_S = 1.8  # of looks that were good enough to match; sooner, and a poor first impression would be final
SEARCH_AGAIN_S = 0.3  # for an eye that shows nothing new
LEAST_LOOKS = 3  # fewer, and none of them good, are a flicker of the finder and no visit
MOST_STEPS = 5
LONGEST_LAG_S = 2.0

OUT_OF_ORDER = "Ask for help: this door is out of order."
VISIT_HINTS = HINTS | {
    "no_reflex": "Step back, and try again with the eye wide open.",
    "lost_sight": "Step back, and try again. Keep looking until the light goes off.",
    "lamp_failed": OUT_OF_ORDER,
    "gallery_failed": OUT_OF_ORDER,
    "stale": OUT_OF_ORDER,
    "audit_failed": OUT_OF_ORDER,
}
SIGNS_OF_A_FAKE = ("no_reflex", "paper")


@dataclass(frozen=True)
class Visit:
    """What became of one person's stay in front of the camera.

    Attributes
    ----------
    outcome : str
        "match" or "no_match"; "unclear" if it never saw enough; "not_live" for a picture, or for a pupil that did not
        answer the lamp.
    id, distance
        Of a match.
    reason, hint : str or None
        For "unclear" and "not_live": a fixed name for the cause, and what to ask the person to do.
    arrived_s, decided_s : float
        When the eye was first seen, and when the outcome was known, in the frames' time.
    usable_frames : int
        How many frames had given a template by then.
    latency_s : float or None
        How long after the lamp's step the pupil began to narrow.
    """

    outcome: str
    id: str | None = None
    distance: float | None = None
    reason: str | None = None
    hint: str | None = None
    arrived_s: float = 0.0
    decided_s: float = 0.0
    usable_frames: int = 0
    latency_s: float | None = None


def refused(visit: Visit, reason: str) -> Visit:
    """The same visit, ended for this reason and naming nobody."""
    outcome = "not_live" if reason in SIGNS_OF_A_FAKE else "unclear"
    return replace(visit, outcome=outcome, id=None, distance=None, reason=reason, hint=VISIT_HINTS.get(reason))


class _Candidate(NamedTuple):
    """Someone who has matched, and has yet to show the reflex."""

    track: Track
    match: Decision
    challenge: Challenge


class Door:
    """Turns looks into visits. `steps` and `lag_s` are those of `visits`."""

    def __init__(self, namer: Namer, lamp: Lamp | None, *, steps: int, lag_s: float) -> None:
        self._namer = namer
        self._lamp = lamp
        self._steps = steps
        self._lag_s = lag_s
        self._scene = Scene()
        self._candidate: _Candidate | None = None
        self._time_s = 0.0
        self._searched_s = -math.inf

    def run(
        self, frames: Iterable[ImageLike], fps: float | None, on_frame: Callable[[View], object] | None
    ) -> Generator[Visit, None, None]:
        """However this ends, the lamp is off."""
        lookout = Lookout()
        try:
            for time_s, frame in looks.timed(frames, fps):
                if self._lamp:
                    self._lamp.note_frame(time_s)
                if not lookout.wants(time_s, frame, self._pace()):
                    continue
                if not self._scene.tracks:
                    self._namer.refresh_options()
                look = lookout.look(time_s, frame, self._namer.options)
                if look is None:
                    continue
                decided = list(self._see(look))
                if on_frame:
                    on_frame(View(look.pixels, look.fitness.eyes, self._hint()))
                yield from decided
            yield from list(self._end_scene())
        finally:
            if self._lamp:
                self._lamp.off()

    def _pace(self) -> Pace:
        if self._candidate and self._candidate.challenge.needs_every_frame:
            return looks.MEASURING
        if self._scene.latest is None:
            return looks.WAITING
        return looks.FOLLOWING if self._scene.latest.is_settled else looks.DECIDING

    def _hint(self) -> str | None:
        if self._candidate:
            return HOLD_STILL
        people = [track for track in self._scene.tracks if track.is_distinct]
        if people and max(people, key=lambda track: track.seen_s).is_settled:
            return None
        return self._scene.hint

    def _see(self, look: Look) -> Iterator[Visit]:
        self._time_s = look.time_s
        if self._scene.has_emptied(look):
            yield from self._end_scene()
        track = self._scene.follow(look)
        if track and look.eyes and not track.is_settled:
            yield from self._identify(track, look)
        if self._candidate:
            verdict = self._candidate.challenge.observe(look)
            if verdict:
                yield self._end_challenge(verdict)
        for departed in self._scene.remove_departed():
            yield from self._close(departed)

    def _identify(self, track: Track, look: Look) -> Iterator[Visit]:
        scene = self._scene
        if scene.is_trusted and (scene.is_new_view or look.time_s - self._searched_s >= SEARCH_AGAIN_S):
            self._searched_s = look.time_s
            decision = self._namer.decide(look.extractions)
            if decision and (decision.id is not None or decision.conflict):
                yield from self._name(track, decision, look)
                return
        if scene.establish(track):
            self._namer.begin_budget()
        if track.is_distinct and track.conclusive_s >= STRANGER_S:
            yield from self._close_all_but(track)
            yield from self._close(track)

    def _name(self, track: Track, decision: Decision, look: Look) -> Iterator[Visit]:
        """A track has matched, or its eyes name two people. It may be someone who is there already."""
        for other in self._scene.people_beside(track):
            is_same = other.id == decision.id if other.id else other.resembles(track)
            if is_same and other.is_settled:
                self._scene.join(other, track)
                return
            if is_same:
                self._scene.join(track, other)
        yield from self._close_all_but(track)
        self._namer.begin_budget()
        track.is_distinct = True
        track.is_settled = True
        track.id = decision.id
        if decision.id is None:
            yield refused(self._visit(track), "several_eyes")
        elif self._lamp is None:
            yield self._visit(track, decision)
        elif held := self._namer.templates(decision.id):
            eye = matched_eye(templates_of(look.eyes), held)
            challenge = Challenge(self._lamp, eye, arrived_s=track.arrived_s, steps=self._steps, lag_s=self._lag_s)
            self._candidate = _Candidate(track, decision, challenge)
        else:
            yield self._visit(track)

    def _visit(self, track: Track, match: Decision | None = None) -> Visit:
        visit = Visit("no_match", arrived_s=track.arrived_s, decided_s=self._time_s, usable_frames=track.usable_frames)
        return replace(visit, outcome="match", id=match.id, distance=match.distance) if match else visit

    def _end_challenge(self, verdict: Verdict) -> Visit:
        assert self._candidate and self._lamp
        track, match, challenge = self._candidate
        self._candidate = None
        self._lamp.off()
        fault = verdict.fault
        has_been_replaced = any(other.seen_s > track.seen_s for other in self._scene.people_beside(track))
        if fault == "lost_sight" and has_been_replaced and challenge.has_lit_the_lamp:
            fault = "no_reflex"
        is_still_enrolled = match.id is not None and bool(self._namer.templates(match.id))
        visit = replace(self._visit(track, match if is_still_enrolled else None), latency_s=verdict.latency_s)
        return refused(visit, fault) if fault else visit

    def _close(self, track: Track) -> Iterator[Visit]:
        """The visit of someone who will be looked at no further, unless they have had it."""
        if self._candidate and self._candidate.track is track:
            yield self._end_challenge(Verdict("lost_sight"))
        if track.is_settled:
            return
        track.is_settled = True
        visit = self._visit(track)
        is_mostly_fake = 2 * track.faults["paper"] > track.looks
        if track.conclusive_s and not is_mostly_fake:
            yield refused(visit, "gallery_failed") if self._namer.has_failed else visit
        elif track.looks >= LEAST_LOOKS:
            yield refused(visit, track.chief_fault)

    def _close_all_but(self, track: Track) -> Iterator[Visit]:
        """Visits come in the order of the queue."""
        for other in self._scene.people_beside(track):
            yield from self._close(other)

    def _end_scene(self) -> Iterator[Visit]:
        for track in self._scene.people():
            yield from self._close(track)
        self._scene = Scene()
        self._namer.begin_budget()


def visits(
    gallery: Gallery,
    frames: Iterable[ImageLike],
    fps: float | None = None,
    lamp: Callable[[bool], object] | None = None,
    *,
    fpir: float = DEFAULT_FPIR,
    threshold: float | None = None,
    allow: Allow = (),
    steps: int = 1,
    lag_s: float = 0.0,
    on_frame: Callable[[View], object] | None = None,
) -> Generator[Visit, None, None]:
    """One `Visit` for each person who comes to a camera, as early as the evidence allows. It keeps no frame.

    A match comes with the first frame that matches, "no_match" after about two seconds of good frames, and "unclear"
    when the person leaves. Blinks do not end a visit, and another person's eye begins a new one.

    Parameters
    ----------
    gallery : Gallery
        It may be empty, or change meanwhile. While it cannot be searched, visits are "unclear".
    frames : iterable of images
        From `read_video`, or your own.
    fps : float, optional
        The frames a second. By default, frames from `read_video` know their time, and others are taken to be 30.
    lamp : callable, optional
        Is called with True and False to switch a visible light, and returns when it has. With a lamp, a visit matches
        only if the pupil of the eye that matched narrows in answer. If it raises an error, that is logged, and the
        visit is "unclear".
    fpir : float
        The share of strangers that may be given an id, however long they stay.
    threshold : float, optional
        A raw distance to use instead, for each frame.
    allow : "paper", "printed_lens", or both
        As for `extract`.
    steps : int
        How many steps of the lamp the pupil must answer. Each further one takes about four seconds.
    lag_s : float
        How much later than the lamp's call the frames show its light.
    on_frame : callable, optional
        Is called with a `View` of each frame that is looked at, for a screen.

    Examples
    --------
    >>> from fastiris import Gallery, extract, synthetic
    >>> gallery = Gallery()
    >>> _ = gallery.add("ada", extract(synthetic.eye(1).image))
    >>> frames = [*synthetic.Visitor(2).frames(0.5), *synthetic.Visitor(1).frames(0.5)]
    >>> [(visit.outcome, visit.id) for visit in visits(gallery, frames, fps=30)]
    [('no_match', None), ('match', 'ada')]
    """
    looks.require_video(frames, fps)
    if lamp is not None and not callable(lamp):
        raise InputError(f"lamp is a {type(lamp).__name__}; expected a function that takes True or False")
    if whole_number(steps, "steps", most=MOST_STEPS) > 1 and lamp is None:
        raise InputError(f"steps is {steps}, but there is no lamp to make them with")
    if not (isinstance(lag_s, Real) and 0 <= lag_s <= LONGEST_LAG_S):
        raise InputError(f"lag_s is {lag_s!r}; expected seconds from 0 to {LONGEST_LAG_S:g}")
    namer = Namer(gallery, fpir=fpir, threshold=threshold, allow=allow)
    door = Door(namer, None if lamp is None else Lamp(lamp), steps=steps, lag_s=lag_s)
    return door.run(frames, fps, on_frame)

"""Ask the eye that matched to prove that it lives: switch the lamp on at a random moment, and watch its pupil."""

import math
import random
from typing import NamedTuple

import numpy as np

from fastiris.checks import Array
from fastiris.codes.matching import closest_pair, distances
from fastiris.codes.template import Template
from fastiris.door.lamp import Lamp
from fastiris.door.looks import Look
from fastiris.door.reflex import Response, pupil_size, response_in
from fastiris.pipeline import templates_of

chance = random.SystemRandom()  # no seed of the program's own may make the moment foreseeable

BASELINE_S = 0.6  # of sizes before the step
DENSE_BASELINE_S = 0.3  # the last of them come from every frame
# The moment is drawn evenly. The wider its range, the less a replay can hit it; but a visit should end within 3 s.
SHORTEST_DELAY_S = 0.1
LAST_MOMENT_S = 1.85  # after the person's arrival
NARROWEST_RANGE_S = 1.5  # however long they took to be recognised
RECOVERY_S = 2.0  # before a further step, so that the pupil has widened again
FURTHER_RANGE_S = 3.0

USUAL_LATENCY_S = 0.25  # recorded pupils begin to narrow after 0.2 to 0.3 s
LATENCY_TOLERANCE_S = 0.1
MOST_BENEFIT_OF_DOUBT_S = 0.15  # or else a replay with a blink over its onset would fit too many moments
LONGEST_LATENCY_S = 0.7  # of a slow eye behind a slow camera
LEAST_NARROWING_S = 0.55  # of the narrowing are seen before it is judged
MOST_NARROWING_S = 1.3
LONGEST_GAP_S = 0.55  # without a size; a longer one could hide the onset of any recording, or an exchange

# Blur makes a pupil measure smaller, so a picture could feign a reflex by going out of focus. Blurs are in iris radii.
SHRINKAGE_PER_BLUR = 0.9
MOST_CHANGE_OF_BLUR = 0.012  # from that of the most recent sizes before the step
RECENT_SIZES = 3
LEAST_OPENNESS = 0.85  # of the usual share of the iris that shows; a lid on its way spoils the widths


class Size(NamedTuple):
    """The size of the pupil in one frame, with the blur of its edge and the share of the iris that shows."""

    time_s: float
    value: float
    blur: float
    visible: float


class Verdict(NamedTuple):
    """`fault` is None for a living eye; or else "no_reflex", "lost_sight" or "lamp_failed"."""

    fault: str | None
    latency_s: float | None = None


def matched_eye(probes: list[Template], held: list[Template]) -> list[Template]:
    """The one of a frame's eyes that is closest to what an id holds, and the held templates of that same eye."""
    table = distances(probes, held)
    row, _ = closest_pair(table)
    limit = probes[row].scheme.threshold_at()
    return [probes[row], *(template for template, distance in zip(held, table[row], strict=True) if distance <= limit)]


class Challenge:
    """The steps of the lamp for one person. A size counts only if its own frame shows the iris of `eye`."""

    def __init__(self, lamp: Lamp, eye: list[Template], *, arrived_s: float, steps: int, lag_s: float) -> None:
        self._lamp = lamp
        self._eye = eye
        self._arrived_s = arrived_s
        self._steps_left = steps
        self._latency_s = USUAL_LATENCY_S + lag_s  # what the next step should show
        self._longest_latency_s = LONGEST_LATENCY_S + lag_s
        self._sizes: list[Size] = []
        self._looked_s = -math.inf
        self._interval_s = math.inf  # between frames
        self._recovered_s: float | None = None  # None before the first step
        self._moment_s: float | None = None
        self._is_waiting = True
        self._step_s: float | None = None

    @property
    def has_lit_the_lamp(self) -> bool:
        return not self._is_waiting or self._recovered_s is not None

    @property
    def needs_every_frame(self) -> bool:
        return not self._is_waiting or self._moment_s is None or self._looked_s >= self._moment_s - DENSE_BASELINE_S

    def observe(self, look: Look) -> Verdict | None:
        """Take one more look. With a verdict, the lamp is off."""
        self._interval_s = min(self._interval_s, look.time_s - self._looked_s)
        self._looked_s = look.time_s
        self._measure(look)
        verdict = self._wait(look.time_s) if self._is_waiting else self._watch(look.time_s)
        if verdict:
            self._lamp.off()
        return verdict

    def _measure(self, look: Look) -> None:
        if not look.eyes:
            return
        to_eye = distances(templates_of(look.eyes), self._eye).min(1)
        if to_eye.min() > self._eye[0].scheme.threshold_at():
            return
        eye = look.eyes[int(to_eye.argmin())]
        assert eye.pupil and eye.iris and eye.place and eye.condition
        blur = eye.condition.blur
        value = pupil_size(eye.pupil, eye.iris, eye.place.tilt) + SHRINKAGE_PER_BLUR * blur
        self._sizes.append(Size(look.time_s, value, blur, eye.condition.visible))

    def _draw_moment(self, now_s: float) -> float:
        if self._recovered_s is not None:
            return max(now_s + SHORTEST_DELAY_S, self._recovered_s) + chance.uniform(0, FURTHER_RANGE_S)
        earliest_s = now_s + SHORTEST_DELAY_S
        return chance.uniform(earliest_s, max(self._arrived_s + LAST_MOMENT_S, earliest_s + NARROWEST_RANGE_S))

    def _wait(self, now_s: float) -> Verdict | None:
        """An eye that is hidden at the moment fails: waiting for it, or drawing again, would let a replay choose."""
        self._sizes = [size for size in self._sizes if size.time_s >= now_s - BASELINE_S]
        if self._moment_s is None:
            self._moment_s = self._draw_moment(now_s)
        if now_s < self._moment_s:
            return None
        if not self._sizes:
            return Verdict("lost_sight")
        self._lamp.on()
        self._is_waiting = False
        return None if self._lamp.is_lit else Verdict("lamp_failed")

    def _watch(self, now_s: float) -> Verdict | None:
        if not self._lamp.is_lit:
            return Verdict("lost_sight")  # the camera stalled
        if self._step_s is None:
            self._step_s = now_s - self._interval_s / 2  # a slow lamp's call has returned only just before this frame
        lit_s = now_s - self._step_s
        times_s, sizes = self._comparable_sizes(self._step_s)
        gaps_s = np.diff([0.0, *times_s[times_s > 0], lit_s])
        if gaps_s.max() > LONGEST_GAP_S:
            return Verdict("lost_sight")
        if lit_s < self._latency_s + LEAST_NARROWING_S:
            return None

        response = response_in(times_s, sizes)
        if response and times_s[-1] >= response.onset_s + LEAST_NARROWING_S - LATENCY_TOLERANCE_S:
            return self._judge(response, now_s)
        return Verdict("no_reflex") if lit_s > self._latency_s + MOST_NARROWING_S else None

    def _comparable_sizes(self, step_s: float) -> tuple[Array, Array]:
        """The times from the step, and the sizes, of the frames that are open, and as sharp as those just before it."""
        times_s, values, blurs, visibles = np.array(self._sizes).T
        usual_blur = np.median(blurs[times_s <= step_s][-RECENT_SIZES:])
        is_comparable = np.abs(blurs - usual_blur) <= MOST_CHANGE_OF_BLUR
        is_comparable &= visibles >= LEAST_OPENNESS * np.median(visibles)
        return times_s[is_comparable] - step_s, values[is_comparable]

    def _judge(self, response: Response, now_s: float) -> Verdict | None:
        """A first response that is merely slow or quick proves nothing, but a further step may show the same."""
        earliest_s = max(response.earliest_s, response.onset_s - MOST_BENEFIT_OF_DOUBT_S)
        latest_s = min(response.latest_s, response.onset_s + MOST_BENEFIT_OF_DOUBT_S)
        is_early = latest_s < self._latency_s - LATENCY_TOLERANCE_S
        is_late = earliest_s > self._latency_s + LATENCY_TOLERANCE_S
        if not is_early and not is_late:
            self._steps_left -= 1
        elif self._recovered_s is None and SHORTEST_DELAY_S <= response.onset_s <= self._longest_latency_s:
            self._latency_s = response.onset_s
        else:
            return Verdict("no_reflex", response.onset_s)
        if not self._steps_left:
            return Verdict(None, response.onset_s)
        self._lamp.off()
        self._is_waiting = True
        self._recovered_s = now_s + RECOVERY_S
        self._moment_s = None
        self._step_s = None
        return None

"""Simulated visitors, made from the stills of the real sets and from real recordings of a pupil."""

import csv
import math
from collections import defaultdict
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
from datasets import entries
from PIL import Image

import fastiris
from fastiris.synthetic.videos import Still, Visitor

SETS = ("lamp", "lashes", "mmu")
CAPTURE_S = 0.4  # a visit moves on to the eye's next capture so often
CROP_RADII = 1.7  # frames are cut to so many iris radii around the eye, which makes them quicker to draw
RECORDED_FPS = 25
RECORDED_FRAMES = 750
LIGHT_ON = 375  # the recordings' frames of darkness
LIT_FRAMES = 125
BLINK = slice(379, 382)
AROUND_THE_ONSET = slice(LIGHT_ON, 390)


@cache
def captures_by_eye():
    """The paths of each eye's captures, by the set's name and the eye's id."""
    eyes = defaultdict(list)
    for name in SETS:
        for entry in entries(name):
            eyes[f"{name}/{entry.id}"].append(entry.path)
    return dict(eyes)


@lru_cache(maxsize=64)
def still_of(path):
    image = fastiris.read_image(path)
    found = fastiris.segment(image)
    iris = found.iris
    reach = CROP_RADII * iris.radius
    top, left = (max(round(centre - reach), 0) for centre in (iris.y, iris.x))
    cropped = image[top : round(iris.y + reach), left : round(iris.x + reach)].copy()
    return Still(cropped, *(replace(edge, x=edge.x - left, y=edge.y - top) for edge in (found.pupil, iris)))


class Recordings:
    """Warsaw-BioBase-Pupil-Dynamics, as its authors' excerpt: 15 s of darkness, 5 s of light and 10 s of darkness."""

    def __init__(self, path):
        with open(path, encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
        raw = np.reshape([float(row["PUPIL_RADIUS"]) for row in rows], (-1, RECORDED_FRAMES))
        self.radii = np.reshape([float(row["PUPIL_RADIUS_DENOISED"]) for row in rows], raw.shape)
        # Both people blink as the light comes on, and the authors' smoothing spreads that over the onset.
        raw[:, BLINK] = raw[:, BLINK.start - 1, None]
        self.radii[:, AROUND_THE_ONSET] = raw[:, AROUND_THE_ONSET]

    def __len__(self):
        return len(self.radii)

    def drift(self, which, start_s, time_s):
        """The unlit radius, over what it was at `start_s`."""
        dark = self.radii[which, :LIGHT_ON]
        now, start = np.interp(np.array([start_s + time_s, start_s]) * RECORDED_FPS, np.arange(LIGHT_ON), dark)
        return now / start

    def response(self, which, lit_s):
        """From 0 as the light comes on to 1 where the pupil is narrowest."""
        lit = self.radii[which, LIGHT_ON : LIGHT_ON + LIT_FRAMES]
        return np.interp(lit_s * RECORDED_FPS, np.arange(LIT_FRAMES), (lit[0] - lit) / (lit[0] - lit.min()))


class RealVisitor(Visitor):
    """One eye's captures in turn, each with its own pupil, and with a `Visitor`'s approach, sway, blinks and noise."""

    def __init__(self, paths, seed, capture_s=CAPTURE_S):
        super().__init__(seed, narrowing=0)
        self._paths = paths
        self._capture_s = capture_s

    def _still(self, time_s):
        return still_of(self._paths[int(time_s / self._capture_s) % len(self._paths)])


class RecordedPupil(RealVisitor):
    """One capture, whose pupil drifts and narrows as a recorded one does. A replay has its own `reflex_s`."""

    def __init__(self, path, seed, recordings, narrowing, reflex_s=None):
        super().__init__([path], seed)
        self._recordings = recordings
        self._which = seed % len(recordings)
        self._start_s = self._rng.uniform(0, 7)
        self._narrowing = narrowing
        self._reflex_s = reflex_s

    def _pupil_factor(self, time_s):
        steps = self._switches if self._reflex_s is None else [(self._reflex_s, True)]
        past = [(when_s, on) for when_s, on in steps if when_s <= time_s]
        lit_at = [when_s for when_s, on in past if on]
        drifted_s = min(time_s, lit_at[0] + self._latency_s) if lit_at and self._narrowing else time_s
        factor = self._recordings.drift(self._which, self._start_s, drifted_s)  # a response has its own drift
        if not lit_at:
            return factor
        when_s, on = past[-1]
        lit_s = (time_s if on else when_s) - lit_at[-1]
        recovery = 1.0 if on else math.exp(when_s - time_s)
        return factor * (1 - self._narrowing * recovery * self._recordings.response(self._which, lit_s))


class WavedStill(RealVisitor):
    """One capture as a flawless picture in a hand: it turns, tilts, comes and goes, and is brighter in the lamp."""

    def __init__(self, path, seed):
        super().__init__([path], seed)
        self._frequencies = self._rng.uniform(0.2, 1.2, 4)
        self._phases = self._rng.uniform(0, math.tau, 4)

    def _photographed(self, image, shift_px, blur_px):
        turn, zoom, tilt, light = np.sin(math.tau * self._frequencies * self._time_s + self._phases)
        cos, sin = math.cos(0.12 * turn), math.sin(0.12 * turn)
        matrix = np.array([[cos, sin], [-sin, cos]]) * (1 + 0.1 * zoom) * [1 + 0.1 * tilt, 1]
        centre = np.array(image.shape[::-1]) / 2
        affine = np.column_stack([matrix, centre - matrix @ centre]).ravel()
        moved = Image.fromarray(image).transform(
            image.shape[::-1], Image.AFFINE, affine, Image.BILINEAR, fillcolor=int(image.mean())
        )
        is_lit = bool(self._switches) and self._switches[-1][1]
        gain = np.float32((1.2 if is_lit else 1.0) + 0.1 * light)
        return super()._photographed(np.minimum(np.asarray(moved) * gain, 255).astype(np.uint8), shift_px, blur_px)

"""One human eye, layer by layer. Lengths are in iris radii, and shades in shares of the camera's range."""

import math
from functools import cache

import cv2
import numpy as np

from fastiris.checks import Array
from fastiris.synthetic.eyes import iris_pattern
from training.canvas import Canvas, Pose, bell, blur, length, step
from training.lids import Lids
from training.shades import Shades

ALONG = np.linspace(0, 1, 5)  # the points of a lash or a hair
DEPTHS = np.linspace(0, 1, 24, dtype=np.float32)[:, None]  # the rows of an unwrapped iris


@cache
def _fibres(identity: int) -> Array:
    pattern = cv2.resize(iris_pattern(identity), (160, 24), interpolation=cv2.INTER_AREA)
    return ((pattern - pattern.mean()) / pattern.std()).astype(np.float32)


class EyeDrawing:
    """Draws an eye on a canvas that already shows skin."""

    def __init__(self, canvas: Canvas, pose: Pose, shades: Shades, closed: bool = False) -> None:
        self.canvas = canvas
        self.pose = pose
        self.shades = shades
        self.dice = dice = canvas.dice
        self.u, self.v = pose.from_pixels(canvas.x, canvas.y)
        self.dilation = dice.between(0.15, 0.5) if dice.chance(0.72) else dice.between(0.45, 0.75)
        if shades.light_pupil:
            self.dilation = dice.between(0.24, 0.74)

        from_below = dice.chance(0.3 if shades.overexposed else 0.04)
        gaze, heading = self._gaze(from_below)
        self._place_discs(gaze, heading)
        self.lids = Lids(dice, 1.5 * math.sin(gaze) * math.cos(heading), closed, from_below)

        self.under_upper = self.v - self.lids.upper(self.u)
        self.over_lower = self.lids.lower(self.u) - self.v
        self.inside = np.minimum(self.under_upper, self.over_lower)
        self.between_corners = step((1.05 - abs(self.lids.across(self.u))) * 4)
        seam_px = 0.5 if closed else 0
        self.opening = step(self.inside * pose.radius - seam_px) * step(self.between_corners * 4 - 1)
        self.cornea = step((1 - self.from_centre) * pose.radius)
        self.plain = dice.chance(0.1)  # as in a diagram or a rendering: no shadows, no folds

    def _gaze(self, from_below: bool) -> tuple[float, float]:
        """The angle between the gaze and the camera, and its direction in the picture, from the u axis."""
        dice = self.dice
        if from_below:
            return dice.between(0.1, 0.95), math.pi / 2 + dice.around(0.6)
        if dice.chance(0.75):
            return dice.around(0.15), dice.around(0.5)
        gaze = dice.between(0.2, 0.8) if dice.chance(0.75) else dice.between(0.8, 1.12)
        return dice.sign() * gaze, dice.around(0.2)

    def _place_discs(self, gaze: float, heading: float) -> None:
        """Each pixel's place on the iris, as it would be seen from the front."""
        dice = self.dice
        right = math.cos(heading)
        down = math.sin(heading)
        lost = (self.u * right + self.v * down) * (1 / math.cos(gaze) - 1)
        u = self.u + lost * right
        v = (self.v + lost * down) * dice.between(0.98, 1.05)
        self.from_centre = length(u, v)

        room = 1 - self.dilation
        refraction = room * dice.between(0, 0.2) * math.sin(gaze)  # by the cornea
        self.pupil_u = room * dice.around(0.06) - refraction * right
        self.pupil_v = room * dice.around(0.06) - refraction * down
        u = u - self.pupil_u
        v = (v - self.pupil_v) * (1 + dice.around(0.035))
        self.from_pupil = length(u, v)
        self.angle = np.arctan2(v, u)

    def draw(self) -> None:
        canvas = self.canvas
        skin = canvas.light if self.plain else canvas.light * self._folds()
        canvas.light = self._sclera()
        self._iris()
        self._pupil()
        if self.dice.chance(0.05):
            self._notch()
        if not self.plain:
            shadow = np.exp(-self.under_upper.clip(0, 2) / self.dice.scale(0.08, 0.6))
            canvas.light *= 1 - self.dice.between(0, 0.6) * shadow
        self._reflections()
        canvas.paint(1 - self.opening, skin)
        canvas.mark("opening", self.opening)
        self._margins()
        self._lashes()

    def _noise(self, grain: float) -> Array:
        return self.canvas.noise(grain * self.pose.radius)

    def _folds(self) -> Array:
        """The shading of the socket, the creases of the lids, and the pale ledge of the lower one."""
        dice = self.dice
        outside = np.maximum(-self.inside, 0) + np.maximum(abs(self.lids.across(self.u)) - 1, 0)
        shading = 1 - dice.between(-0.15, 0.5) * np.exp(-np.minimum(outside, 4) / dice.between(0.2, 1))
        for distance in (self.under_upper, self.under_upper, self.over_lower):
            if dice.chance(0.55):
                crease = bell((distance + dice.between(0.15, 0.9)) / dice.scale(0.025, 0.15))
                shading *= 1 - dice.between(-0.1, 0.5) * self.between_corners * crease
        width = dice.between(0.04, 0.13)
        return shading * (1 + dice.between(-0.15, 0.35) * self.between_corners * bell(self.over_lower / width + 1))

    def _sclera(self) -> Array:
        dice = self.dice
        if self.plain:
            return np.full(self.canvas.shape, self.shades.sclera, np.float32)
        across = self.lids.across(self.u).clip(-1.2, 1.2)
        shading = dice.around(0.12) * across - dice.between(0, 1) * across**2
        shading = shading + dice.between(0, 0.05) * self._noise(0.25)
        caruncle = step((dice.sign() * across - dice.between(0.65, 0.95)) * 10)
        return self.shades.sclera * np.exp(shading - dice.between(0, 0.5) * caruncle)

    def _texture(self, depth: Array) -> Array:
        """The logarithm of the iris's shade: fibres, zones, a collarette, crypts and freckles."""
        dice = self.dice
        turns = self.angle / (2 * math.pi) + 0.5

        def wrapped(sheet: Array) -> Array:
            rows, columns = sheet.shape
            return cv2.remap(sheet, turns * columns, depth * (rows - 1), cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)

        def random_sheet(rows: float, columns: float) -> Array:
            sheet = dice.rng.standard_normal((int(rows), int(columns)), np.float32)
            return cv2.resize(sheet, (160, 24), interpolation=cv2.INTER_CUBIC)

        sheet = dice.scale(0.015, 0.25) * random_sheet(dice.scale(2, 14), dice.scale(20, 160))
        sheet += dice.scale(0.02, 0.25) * np.roll(_fibres(dice.count(0, 63)), dice.count(0, 159), 1)
        sheet += dice.between(0, 0.13) * random_sheet(dice.count(3, 9), 1)
        if dice.chance(0.25):  # the ruff, or a dark zone that could pass for a wider pupil
            sheet -= dice.between(0.05, 0.45) * bell(DEPTHS / dice.between(0.05, 0.3))
        if dice.chance(0.5):
            rim = dice.between(0.2, 0.5) + 0.05 * random_sheet(1, 24)
            sheet += dice.around(0.2) * step((rim - DEPTHS) * 8)
        if dice.chance(0.45):
            crypts = random_sheet(dice.between(4, 10), dice.between(20, 60)) - dice.between(1, 2)
            sheet -= dice.between(0.2, 0.9) * step(2 * crypts)
        boldness = 1 if self.shades.daylight or dice.chance(0.5) else dice.between(0.25, 0.6)
        sheet *= boldness
        if dice.chance(0.15):  # fine fibres or a lace of them, as a sharp camera shows a pale iris
            fibres = random_sheet(dice.scale(3, 24), dice.between(80, 160))
            sheet += dice.between(0.12, 0.4) * (fibres if dice.chance(0.6) else 1 - 1.6 * abs(fibres))
        return wrapped(sheet) + boldness * dice.between(0, 0.1) * self._noise(0.6)

    def _iris(self) -> None:
        dice = self.dice
        beyond_pupil = np.maximum(self.from_pupil - self.dilation, 0)
        depth = beyond_pupil / (beyond_pupil + np.maximum(1 - self.from_centre, 0) + 1e-3)
        shade = self._texture(depth) + dice.around(0.1) * self.u.clip(-1, 1) + dice.around(0.08) * self.v.clip(-1, 1)
        if dice.chance(0.6 if self.shades.daylight else 0.35):  # a dark limbal ring or, in the old, a pale one
            shade -= dice.between(-0.15, 0.6) * bell((self.from_centre - 0.95) / dice.between(0.06, 0.22))
        self.canvas.paint(step((1 - self.from_centre) / dice.scale(0.035, 0.28)), self.shades.iris * np.exp(shade))
        if dice.chance(0.06):  # the rim of a contact lens
            self.canvas.light *= 1 - 0.2 * bell((self.from_centre - dice.between(1.08, 1.25)) / 0.025)
        if not self.lids.closed:
            self.canvas.mark("iris", self.cornea)

    def _pupil(self) -> None:
        dice = self.dice
        inside_px = (self.dilation - self.from_pupil) * self.pose.radius
        shade: Array | float = self.shades.pupil
        if self.shades.light_pupil and dice.chance(0.55):
            shade = self._cataract()
        elif not self.shades.light_pupil and dice.chance(0.2):  # light from the retina, or haze
            shade += dice.between(0, 0.6) * (self.shades.iris - shade / 2) * bell(self.from_pupil / self.dilation)
        if dice.chance(0.15):
            shade *= 1 + dice.around(0.2) * (self.u / self.dilation).clip(-1, 1)
        self.canvas.paint(step(inside_px / dice.scale(0.8, 2.5)), shade)
        if not self.lids.closed:
            self.canvas.mark("pupil", step(inside_px))

    def _cataract(self) -> Array:
        """The shade of a clouded lens: mottled, perhaps with spokes, and often darker towards its rim."""
        dice = self.dice
        outwards = np.minimum(self.from_pupil / self.dilation, 1)
        mottle = dice.scale(0.02, 0.25) * self._noise(dice.scale(0.06, 0.4))
        if dice.chance(0.3):
            mottle += dice.between(0, 0.2) * outwards * np.sin(dice.count(3, 14) * self.angle + 2 * self._noise(0.3))
        rim = self.shades.iris * dice.scale(0.35, 2)
        towards_rim = dice.between(0, 1) * outwards ** dice.scale(1, 5)
        return (self.shades.pupil + towards_rim * (rim - self.shades.pupil)) * np.exp(mottle)

    def _notch(self) -> None:
        """A coloboma or an iridectomy. It is no part of the pupil: like a lash, it hides the iris and the edge."""
        dice = self.dice
        direction = math.pi / 2 + dice.around(0.3) if dice.chance(0.5) else dice.between(-math.pi, math.pi)
        along = self.from_pupil * np.cos(self.angle - direction)
        across = self.from_pupil * np.sin(self.angle - direction)
        reach = dice.between(self.dilation + 0.15, 1.05)
        at_pupil = self.dilation * dice.between(0.3, 0.95)
        at_tip = at_pupil * dice.between(0.1, 1.3)
        half_width = at_pupil + (at_tip - at_pupil) * along / reach
        inside = np.minimum(half_width - abs(across), np.minimum(along, reach - length(along, across)))
        notch = step(inside * self.pose.radius) * self.cornea
        self.canvas.paint(notch * step((self.from_pupil - self.dilation) * self.pose.radius + 2), self.shades.pupil)
        widened = step((inside + 0.03) * self.pose.radius) * self.cornea
        self.canvas.mark("lashes", widened * step((self.from_pupil - self.dilation + 0.06) * self.pose.radius))

    def _lamps(self) -> Array:
        """The cover of the lamps that the cornea mirrors: a broad one, a ring of them, or a few anywhere."""
        dice = self.dice
        radius = self.pose.radius
        u = self.pupil_u + dice.around(0.07)
        v = self.pupil_v + dice.around(0.07)
        if self.shades.daylight and dice.chance(0.2):  # it fills much of the pupil, and must not pass for a light one
            size = min(self.dilation * dice.between(0.35, 0.7), 0.18)
            return self.canvas.spots(self.pose.to_pixels(u, v)[None], radius * size)
        if dice.chance(0.28):
            count = (6, 8, 8, 12, 30, 30)[dice.count(0, 5)]
            angles = np.arange(count) * 2 * np.pi / count + dice.around(1)
            ring = dice.scale(0.06, 0.32)
            centres = self.pose.to_pixels(u + ring * np.cos(angles), v + ring * np.sin(angles))
            return self.canvas.spots(centres, radius * dice.between(0.012, 0.04))
        count = dice.count(0, 4)
        scatter = dice.scale(0.04, 0.45)
        centres = self.pose.to_pixels(dice.rng.normal(u, scatter, count), dice.rng.normal(v, scatter, count))
        return self.canvas.spots(centres, radius * dice.scale(0.02, 0.11) * dice.rng.uniform(0.6, 1.2, count))

    def _reflections(self) -> None:
        dice = self.dice
        canvas = self.canvas
        if dice.chance(0.3 if self.shades.daylight else 0.1):  # the room, dimly
            room = step((self._noise(dice.between(0.15, 0.6)) - dice.between(0.3, 1.2)) * 2)
            if dice.chance(0.3):  # through the shadows of the lashes
                room *= step(canvas.noise(2, 20) + 0.3)
            room *= self.cornea * step((dice.between(-0.3, 0.5) - self.v) * 3)
            strength = dice.scale(0.02, 0.4)
            canvas.light += strength * room
            canvas.mark("glare", room * min(1, strength / self.shades.iris))
        if dice.chance(0.2 if self.shades.daylight else 0.03):  # a window
            u = self.u - dice.around(0.35)
            v = self.v + 0.15 - dice.around(0.3)
            u = u + dice.around(0.5) * v * v
            pane = np.minimum(dice.between(0.06, 0.3) - abs(u), dice.between(0.08, 0.3) - abs(v))
            pane = np.minimum(pane, abs(u) - 0.02) if dice.chance(0.5) else pane
            canvas.paint(step(pane * self.pose.radius) * self.cornea, self.shades.iris + dice.scale(0.15, 1), "glare")
        lamps = self._lamps()
        canvas.light += dice.between(0, 0.7) * blur(lamps, self.pose.radius * dice.between(0.03, 0.08))
        canvas.paint(lamps, self.shades.iris + dice.between(0.5, 1.3), "glare")

    def _margins(self) -> None:
        """The dark line at the roots of the lashes, eyeliner, and the glitter of tears."""
        dice = self.dice
        canvas = self.canvas
        for distance, chance, widest in (
            (self.under_upper, 0.5 if self.lids.hooded else 0.92, 0.2),
            (self.over_lower, 0.35, 0.12),
        ):
            if dice.chance(chance):
                width = dice.scale(0.025, widest)
                line = bell((distance + dice.between(0, 1.2) * width) / width) * self.between_corners
                line *= dice.between(0.5 if self.lids.closed else 0.1, 0.95)
                canvas.paint(line, self.shades.hair, "lashes")
        if dice.chance(0.45) and not self.plain:
            count = dice.count(2, 14)
            u = dice.rng.normal(dice.around(0.5), dice.between(0.15, 0.7), count).clip(-1.5, 1.5)
            centres = self.pose.to_pixels(u, self.lids.lower(u) + dice.rng.normal(0.01, 0.03, count))
            glitter = canvas.spots(centres, self.pose.radius * dice.rng.uniform(0.005, 0.035, count))
            canvas.paint(glitter, self.shades.skin + dice.between(0.2, 0.8), "glare")

    def _lashes(self) -> None:
        dice = self.dice
        drooping = dice.chance(0.85 if self.lids.closed else 0.45)
        fewest, shortest = (40, 0.3) if self.lids.closed and not self.plain else (12, 0.15)
        self._fringe(True, int(dice.scale(fewest, 220)), dice.scale(shortest, 0.95), 1 if drooping else -1)
        if dice.chance(0.3):
            self._fringe(True, int(dice.scale(5, 50)), dice.scale(0.15, 1.4), -1 if drooping else 1)
        if dice.chance(0.3 if self.plain else 0.8):
            self._fringe(False, int(dice.scale(5, 50)), dice.scale(0.12, 0.5), 1 if dice.chance(0.9) else -1)

    def _fringe(self, upper: bool, count: int, longest: float, downwards: int) -> None:
        """One row of lashes, which fan out from the middle of the lid and curl."""
        dice = self.dice
        lids = self.lids
        rng = dice.rng
        u = lids.middle + lids.half_width * rng.uniform(-0.92, 0.92, count)
        setback = 0 if upper and lids.hooded else dice.between(0, 0.12) + rng.uniform(0, 0.06, count)
        v = lids.upper(u) - setback if upper else lids.lower(u) + setback + 0.05
        lengths = (longest * rng.uniform(0.35, 1, count))[:, None]
        fan = lids.across(u) * dice.between(0.2, 1.3) + rng.normal(dice.around(0.25), dice.between(0.1, 0.35), count)
        if dice.chance(0.4):  # wet or painted lashes meet in tufts
            tuft = dice.between(0.15, 0.35)
            fan += (np.round(u / tuft) * tuft - u) / longest
        curl = dice.between(0, 1) if upper and downwards < 0 else 0
        drop = downwards * ALONG ** (1 + curl) + curl * dice.between(0.5, 1.6) * ALONG * (1 - ALONG)
        sweep = fan[:, None] * ALONG ** dice.between(1, 1.8)
        lines = self.pose.to_pixels(u[:, None] + lengths * sweep, v[:, None] + lengths * drop)
        width_px = self.pose.radius * dice.scale(0.01, 0.04)
        cover = np.maximum(self.canvas.strokes(lines[:, :4], width_px), self.canvas.strokes(lines[:, 3:], width_px / 2))
        if dice.chance(0.45):  # lashes are nearer than the iris, and so out of focus
            cover = blur(cover, self.pose.radius * dice.between(0.01, 0.04))
        self.canvas.paint(cover * dice.between(0.35, 1), self.shades.hair, "lashes")

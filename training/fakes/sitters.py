"""Live, bare eyes with all their fine detail, before any camera has seen them."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from fastiris import synthetic
from fastiris.checks import Array
from fastiris.eye.geometry import Boundary
from training import face, veils
from training.anatomy import EyeDrawing
from training.canvas import Canvas, Dice, Pose, bell, blur, length, step
from training.fakes.patterns import around_the_centre, random_sheet, white_noise
from training.shades import Shades

REACH_RADII = 1.35  # from the iris's centre to the picture's edge


@dataclass(frozen=True)
class Sitter:
    """An eye on a canvas. The arrays have the canvas's shape, and lengths in them are in iris radii."""

    canvas: Canvas
    pupil: Boundary
    iris: Boundary
    u: Array  # right of the iris's centre
    v: Array  # below it
    uncovered: Array  # where no lid, lash or glint is in front of the eyeball
    shown: Array  # where the iris itself is seen

    @cached_property
    def iris_shade(self) -> float:
        return float((self.canvas.light * self.shown).sum() / (self.shown.sum() + 1e-3))

    @cached_property
    def polar(self) -> tuple[Array, Array]:
        """Each point's distance from the iris's centre, and its angle in turns."""
        return length(self.u, self.v), np.arctan2(self.v, self.u) / math.tau + 0.5

    def in_pupil(self) -> Array:
        distance_px = length(self.canvas.x - self.pupil.x, self.canvas.y - self.pupil.y)
        return step(self.pupil.radius + 0.5 - distance_px)


def draw_sitter(dice: Dice) -> Sitter:
    """An eye of which enough shows to be inspected."""
    radius_px = dice.scale(85, 160)
    side = 2 * round(REACH_RADII * radius_px)
    draw = _from_the_package if dice.chance(0.15) else _from_anatomy
    sitter = draw(Canvas(dice, (side, side)), radius_px)
    if sitter.shown.sum() < 0.7 * radius_px**2:
        return draw_sitter(dice)
    return sitter


def _from_the_package(canvas: Canvas, radius_px: float) -> Sitter:
    """The eyes of `fastiris.synthetic`, on which users try the library out."""
    dice = canvas.dice
    eye = synthetic.eye(
        identity=dice.count(10_000, 20_000),
        capture=dice.count(0, 10**6),
        shape=canvas.shape,
        iris_radius_px=radius_px,
        dilation=dice.between(0.25, 0.6),
        opening=dice.between(0.5, 1.4),
        blur_px=dice.between(0, 0.8),
        noise=dice.between(0, 2),
        reflections=dice.count(0, 3),
    )
    canvas.light = eye.image / np.float32(255)
    u, v = np.broadcast_arrays((canvas.x - eye.iris.x) / radius_px, (canvas.y - eye.iris.y) / radius_px)
    shown = eye.mask.astype(np.float32)
    return Sitter(canvas, eye.pupil, eye.iris, u, v, uncovered=shown, shown=shown)


def _from_anatomy(canvas: Canvas, radius_px: float) -> Sitter:
    dice = canvas.dice
    middle = (canvas.shape[0] - 1) / 2
    pose = Pose(middle, middle, radius_px, tilt=dice.between(-3, 3) if dice.chance(0.1) else dice.around(0.12))
    shades = Shades(dice)
    face.draw_skin(canvas, shades, radius_px)
    eye = EyeDrawing(canvas, pose, shades)
    while eye.cornea.sum() < 0.85 * math.pi * radius_px**2:  # the patches' places assume a round iris
        eye = EyeDrawing(canvas, pose, shades)
    eye.draw()
    for veil in (veils.draw_soft_glare, veils.draw_stray_lashes):
        if dice.chance(0.1):
            veil(canvas, pose)
    if dice.chance(0.6):  # the camera sets its exposure
        canvas.light *= min(dice.between(0.3, 0.75) / float(canvas.light.mean()), 0.8 / shades.iris, 4)

    labels = canvas.labels
    uncovered = labels["opening"] * (1 - labels["lashes"]) * (1 - labels["glare"])
    pupil_x, pupil_y = pose.to_pixels(eye.pupil_u, eye.pupil_v).tolist()
    pupil = Boundary(pupil_x, pupil_y, eye.dilation * radius_px)
    shown = uncovered * labels["iris"] * (1 - labels["pupil"])
    return Sitter(canvas, pupil, Boundary(middle, middle, radius_px), eye.u, eye.v, uncovered, shown)


def _fine_texture(sitter: Sitter) -> Array:
    """The logarithm of what a sharp camera sees in an iris. Without it, any fine detail would mean a lens."""
    dice = sitter.canvas.dice
    sheet = np.zeros((96, 900), np.float32)
    for _ in range(dice.count(1, 2)):
        fibres = random_sheet(dice, dice.scale(4, 20), dice.scale(90, 600))
        if dice.chance(0.4):  # of one width, and so nearly regular
            fibres = 2 * (fibres - blur(fibres, dice.between(1.5, 3)))
        elif dice.chance(0.4):  # thin threads
            fibres = dice.sign() * (2 * bell(2 * fibres) - 0.8)
        sheet += dice.scale(0.02, 0.25) * fibres * np.exp(dice.between(0, 0.5) * random_sheet(dice, 4, 12))
    if dice.chance(0.3):  # contraction furrows, which cross the fibres
        sheet += dice.around(0.07) * random_sheet(dice, dice.between(15, 50), dice.between(4, 20))
    distance, turns = sitter.polar
    radius_px = sitter.iris.radius
    texture = around_the_centre(sheet, distance, turns + dice.between(0, 0.005) * sitter.canvas.noise(0.2 * radius_px))
    if dice.chance(0.2):  # a web of ridges
        texture += dice.around(0.18) * (bell(2.5 * sitter.canvas.noise(dice.scale(0.05, 0.14) * radius_px)) - 0.4)
    if dice.chance(0.3):  # small pits or speckle, in patches, and fewer towards the limbus
        speckle = sitter.canvas.noise(dice.scale(0.015, 0.05) * radius_px)
        patchy = step(0.4 * sitter.canvas.noise(0.4 * radius_px) + 2 * (dice.between(0.55, 0.85) - distance))
        texture += dice.scale(0.02, 0.12) * patchy * (speckle if dice.chance(0.4) else -3 * step(speckle - 1.3))
    return texture


def _crypts(sitter: Sitter) -> Array:
    """The logarithm of the small dark pits that crowd around the collarette, and thin out beyond it."""
    dice = sitter.canvas.dice
    radius_px = sitter.iris.radius
    reach = dice.between(0.55, 0.8) + 0.08 * sitter.canvas.noise(0.3 * radius_px)
    rarity = dice.between(0.5, 1.1) + 5 * np.maximum(sitter.polar[0] - reach, 0)
    pits = step(sitter.canvas.noise(dice.scale(0.02, 0.05) * radius_px) - rarity)
    return -dice.scale(0.1, 0.45) * pits


def appearance(sitter: Sitter) -> Array:
    """The light from one of the many live eyes that a sitter can stand for."""
    dice = sitter.canvas.dice
    light = sitter.canvas.light.astype(np.float32)
    if dice.chance(0.5):  # a brown iris in infrared: smooth but for the collarette
        outer_part = sitter.shown * step((sitter.polar[0] - dice.between(0.4, 0.7)) * 6)
        smooth = cv2.blur(light * sitter.shown, (15, 15)) / (cv2.blur(sitter.shown, (15, 15)) + 1e-3)
        light += dice.between(0.6, 1) * outer_part * (smooth - light)
        if dice.chance(0.7):
            light *= np.exp(_crypts(sitter) * sitter.shown)
    elif dice.chance(0.65):
        light *= np.exp(_fine_texture(sitter) * sitter.shown)
    if dice.chance(0.7):  # faint mottling, of all sizes
        fine, coarse = (sitter.canvas.noise(dice.scale(1, 2) * size * sitter.iris.radius) for size in (0.018, 0.045))
        light *= 1 + dice.scale(0.008, 0.032) * (dice.between(0.3, 1) * fine + coarse) * sitter.shown
    if dice.chance(0.06):  # a cataract, or light from the retina
        cover = sitter.in_pupil() * (sitter.uncovered if dice.chance(0.5) else 1)
        cloud = 1 + dice.between(0, 0.1) * dice.chance(0.5) * sitter.canvas.noise(dice.scale(6, 40))
        light += cover * (dice.between(0.25, 0.95) * cloud - light)
    if dice.chance(0.1):  # the rim of a clear lens
        light *= 1 + dice.around(0.15) * sitter.uncovered * bell((sitter.polar[0] - dice.between(0.75, 1.25)) / 0.02)
    if dice.chance(0.1):  # sparks from tears, dust and the lamps' ghosts
        points = white_noise(dice, light.shape) > dice.between(2.8, 3.8)
        sparks = blur(points.astype(np.float32), dice.between(0.7, 2))
        light += dice.scale(0.5, 6) * sparks
    return light


def masked(sitter: Sitter, picture: Array) -> Array:
    """A photograph in an eyepiece, or with the sclera and the lids painted over as in ISO/IEC 19794-6."""
    dice = sitter.canvas.dice
    size = picture.shape[::-1]
    distance = cv2.resize(sitter.polar[0], size)
    if dice.chance(0.3):
        return np.where(distance > dice.between(1.02, 1.3), np.uint8(dice.count(0, 20)), picture)
    height = abs(cv2.resize(sitter.v + dice.around(0.1), size))
    lids = step((height + 0.2 * (distance**2 - height**2) - dice.between(0.75, 1.1)) * dice.scale(25, 150))
    sclera = step((distance - dice.between(0.95, 1.05)) * dice.scale(25, 150))
    painted = picture + sclera * (np.float32(200) - picture)
    return np.rint(painted + lids * (128 - painted)).astype(np.uint8)

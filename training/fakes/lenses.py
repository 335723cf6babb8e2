"""Cosmetic lenses: layers of printed dots, whose sizes draw spokes and rings, around a clear middle."""

import math

import numpy as np

from fastiris.checks import Array
from training.canvas import Dice, bell, blur, length, step
from training.fakes.patterns import LEAST_PITCH_PX, around_the_centre, dot_screen, random_sheet, turned, wave
from training.fakes.sitters import Sitter


def _dots(sitter: Sitter, u: Array, v: Array, pitch: float) -> Array:
    """A `dot_screen` on the curved lens: a grid, a grid whose dots stray, or rings of dots."""
    dice = sitter.canvas.dice
    if dice.chance(0.1):
        rings = length(u, v) / pitch
        dots_in_ring = np.rint(math.tau * (np.rint(rings) if dice.chance(0.5) else 0.75 / pitch))
        along_ring = np.cos(np.arctan2(v, u) * dots_in_ring.astype(np.float32))
        return 0.5 - (np.cos(math.tau * rings) + along_ring) / 4
    bulge = (1 + dice.between(-0.03, 0.2) * (u * u + v * v)) / pitch
    is_level = dice.chance(0.25)  # and so easily taken for the camera's own grid
    angle = dice.around(0.1) if is_level else dice.between(0, math.pi)
    across, down = turned(u * bulge, v * bulge * dice.scale(0.8, 1.25), angle)
    if dice.chance(0.6):
        stray = dice.scale(0.04, 0.35)
        grain_px = dice.scale(1.2, 7) * pitch * sitter.iris.radius
        across += stray * sitter.canvas.noise(grain_px)
        down += stray * sitter.canvas.noise(grain_px)
    return dot_screen(dice, across, down)


def _spokes(dice: Dice, distance: Array, turns: Array) -> Array:
    """The designer's idea of an iris: random rays and blotches, or evenly spaced petals."""
    if dice.chance(0.15):
        return 1.3 * wave(dice, dice.count(12, 70) * turns + dice.around(1.5) * distance)
    return around_the_centre(random_sheet(dice, dice.scale(3, 18), dice.scale(24, 180)), distance / 1.1, turns)


def _glitter(sitter: Sitter, distance: Array, turns: Array, pitch_px: float) -> Array:
    """Where the layers leave gaps along the spokes, the pigment shines in rows of bright beads. In log brightness."""
    dice = sitter.canvas.dice
    rays = around_the_centre(random_sheet(dice, dice.scale(6, 18), dice.scale(60, 160)), distance / 1.1, turns)
    beads = sitter.canvas.noise(dice.between(0.7, 1.3) * pitch_px)
    shine = rays + dice.between(0.4, 0.9) * beads
    return dice.scale(0.035, 0.11) * (shine + dice.between(0, 1) * np.maximum(shine - 0.5, 0))


def _inked(sitter: Sitter, light: Array, cover: Array, boldness: float) -> Array:
    """Under an ink that only absorbs, or one with a shade of its own. In infrared most are much like an iris."""
    dice = sitter.canvas.dice
    if dice.chance(0.25):
        return light * (1 - boldness * dice.between(0.4, 0.9) * cover)
    contrast = dice.between(0.1, 0.65) if dice.chance(0.5) else dice.between(1.35, 2.3)
    return light + cover * (sitter.iris_shade * contrast**boldness - light)


def wear_lens(sitter: Sitter, light: Array) -> tuple[Array, float]:
    """The light from the eye in a printed lens, and the distance between its dots in pixels.

    In a dense print the layers hide the iris and each other, and leave a grain in which their grids barely show.
    """
    dice = sitter.canvas.dice
    u = sitter.u - dice.around(0.04)
    v = sitter.v - dice.around(0.05)
    distance = length(u, v)
    turns = np.arctan2(v, u) / math.tau + 0.5
    pitch = dice.scale(0.029, 0.056) if dice.chance(0.75) else dice.scale(0.026, 0.11)
    pitch = max(pitch, LEAST_PITCH_PX / sitter.iris.radius)
    pitch_px = pitch * sitter.iris.radius

    spokes = _spokes(dice, distance, turns)
    inner_edge = dice.between(0.36, 0.62) + dice.between(0, 0.06) * spokes
    outer_edge = dice.between(0.96, 1.08)
    printed = step((distance - inner_edge) / dice.between(0.03, 0.2)) * step((outer_edge - distance) / 0.03)
    is_dense = dice.chance(0.75)
    opacity = dice.between(0.55, 1) if is_dense else dice.scale(0.3, 1)
    boldness = dice.scale(0.3, 0.9) if is_dense else 1
    unevenness = dice.between(0.03, 0.18) if is_dense else dice.between(0, 0.12)  # of the dots' sizes
    dots = _dots(sitter, u, v, pitch)
    for layer in range(dice.count(2, 3) if is_dense else dice.count(1, 2)):
        if layer:
            spokes = _spokes(dice, distance, turns) if dice.chance(0.6) else spokes
            dots = _dots(sitter, u, v, pitch) if dice.chance(0.6) else np.roll(dots, dice.count(0, 4), dice.count(0, 1))
        density = (dice.between(0.4, 0.85) if is_dense else dice.between(0.25, 0.65)) + dice.between(0.03, 0.3) * spokes
        if layer and dice.chance(0.5):  # a limbal ring, or a burst around the pupil
            density += 4 * dice.sign() * (distance - dice.between(0.6, 0.92))
        density = printed * (density + unevenness * sitter.canvas.noise(dice.between(0.6, 1.3) * pitch_px))
        ink = step((density - dots) * dice.between(2, 5)) * step(8 * density - 0.6)
        ink = blur(ink, dice.between(0.3, 0.2 * pitch_px))
        light = _inked(sitter, light, opacity * ink * sitter.uncovered, boldness)
    if is_dense:
        light *= np.exp(_glitter(sitter, distance, turns, pitch_px) * printed * sitter.uncovered)
    if dice.chance(0.65):  # a dark limbal ring, ragged inside, whose dots show against the sclera
        ragged = dice.between(0.02, 0.07) * _spokes(dice, distance, turns)
        density = step((distance + ragged - dice.between(0.78, 0.92)) / 0.1) * step((outer_edge - distance) / 0.04)
        ink = blur(step((density - dots) * 3) * step(8 * density - 0.6), dice.between(0.3, 0.2 * pitch_px))
        light += ink * sitter.uncovered * dice.between(0.6, 1) * (dice.between(0.3, 0.85) * sitter.iris_shade - light)
    rim = bell((distance - dice.between(1.12, 1.28)) / 0.025)
    return light * (1 + dice.around(0.1) * rim * sitter.uncovered), pitch_px

"""The regular patterns that printers make, and the irregular ones of an iris."""

import math

import cv2
import numpy as np

from fastiris.checks import Array
from training.canvas import Dice

WHITE_NOISE = np.random.default_rng(0).standard_normal((1400, 1400), np.float32)
LEAST_PITCH_PX = 3.0  # a finer pattern cannot be drawn


def white_noise(dice: Dice, shape: tuple[int, ...]) -> Array:
    """A random piece of one large sheet, which is much quicker than new random numbers."""
    top = dice.count(0, WHITE_NOISE.shape[0] - shape[0])
    left = dice.count(0, WHITE_NOISE.shape[1] - shape[1])
    return WHITE_NOISE[top : top + shape[0], left : left + shape[1]]


def turned(x: Array, y: Array, angle: float) -> tuple[Array, Array]:
    cos = math.cos(angle)
    sin = math.sin(angle)
    return x * cos + y * sin, y * cos - x * sin


def wave(dice: Dice, cycles: Array) -> Array:
    """A cosine of a random phase."""
    return np.cos(math.tau * cycles + dice.between(0, math.tau))


def dot_screen(dice: Dice, across: Array, down: Array) -> Array:
    """The density of ink, from 0 to 1, at which each point is covered. The coordinates count dots."""
    if dice.chance(0.2):  # hexagonal
        slanted = 0.866 * down
        directions = (across, across / 2 + slanted, across / 2 - slanted)
        first, second, third = (np.cos(math.tau * cycles) for cycles in directions)
        return (3 - (first + second + third)) / 4.5
    if dice.chance(0.15):  # square dots
        return 0.5 - 0.5 * np.minimum(wave(dice, across), wave(dice, down))
    oval = dice.between(0.12, 0.38) if dice.chance(0.35) else 0.25
    return 0.5 - oval * wave(dice, across) - (0.5 - oval) * wave(dice, down)


def around_the_centre(sheet: Array, distance: Array, turns: Array) -> Array:
    """Wrap a sheet into a disc: its rows go out to a `distance` of 1, and its columns once around."""
    rows, columns = sheet.shape
    row = np.minimum(distance, 1) * (rows - 1)
    return cv2.remap(sheet, turns * columns, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def random_sheet(dice: Dice, rows: float, columns: float) -> Array:
    """Smooth noise with about so many independent values along the radius and around the circle."""
    values = white_noise(dice, (int(rows), int(columns)))
    return cv2.resize(values, (900, 96), interpolation=cv2.INTER_CUBIC)

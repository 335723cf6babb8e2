"""A picture being drawn, the brushes that draw on it, and the dice that decide what is drawn."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from fastiris.checks import Array
from fastiris.eye.networks import MAPS

SUBPIXEL_BITS = 4  # OpenCV draws at fixed-point coordinates


class Dice:
    """Random numbers as Python floats, which keep float32 pictures float32."""

    def __init__(self, *seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def at_times(self, value: float, probability: float) -> float:
        """The value with that probability, or else 0."""
        return value if self.chance(probability) else 0.0

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def scale(self, low: float, high: float) -> float:
        """Uniform in the logarithm."""
        return low * (high / low) ** self.rng.random()

    def around(self, spread: float) -> float:
        return spread * self.rng.standard_normal()

    def count(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def sign(self) -> int:
        return 1 if self.chance(0.5) else -1


def step(x: Array) -> Array:
    """0 below -1/2, 1 above 1/2, and a ramp between."""
    return np.minimum(np.maximum(x + 0.5, 0), 1)


def bell(x: Array) -> Array:
    return np.exp(-np.minimum(x * x, 30))  # smaller results would be denormal, and slow


def length(x: Array, y: Array) -> Array:
    return np.sqrt(x * x + y * y)


def blur(picture: Array, sigma_px: float) -> Array:
    return cv2.GaussianBlur(picture, (0, 0), sigma_px)


@dataclass(frozen=True)
class Pose:
    """Where an eye is in the picture. Its own coordinates (u, v) are in iris radii, right and down from the centre."""

    x: float
    y: float
    radius: float
    tilt: float = 0.0  # radians, clockwise
    stretch: tuple[float, float] = (1.0, 1.0)  # of the picture's x and y: pixels need not be square

    def to_pixels(self, u: Array | float, v: Array | float) -> Array:
        """Points with x and y along the last axis."""
        cos = self.radius * math.cos(self.tilt)
        sin = self.radius * math.sin(self.tilt)
        x = self.stretch[0] * (u * cos - v * sin)
        y = self.stretch[1] * (u * sin + v * cos)
        return np.stack([self.x + x, self.y + y], -1)

    def moved(self, u: float, v: float) -> "Pose":
        """The same size and tilt, centred on the point (u, v)."""
        x, y = self.to_pixels(u, v).tolist()
        return replace(self, x=x, y=y)

    def from_pixels(self, x: Array, y: Array) -> tuple[Array, Array]:
        cos = math.cos(self.tilt) / self.radius
        sin = math.sin(self.tilt) / self.radius
        x = (x - self.x) / self.stretch[0]
        y = (y - self.y) / self.stretch[1]
        return x * cos + y * sin, y * cos - x * sin


class Canvas:
    """Light, where 1 saturates the camera, and the share of each pixel that each of `MAPS` covers."""

    def __init__(self, dice: Dice, shape: tuple[int, int]) -> None:
        self.dice = dice
        self.shape = shape
        self.x = np.arange(shape[1], dtype=np.float32)
        self.y = np.arange(shape[0], dtype=np.float32)[:, None]
        self.light: Array = np.zeros(shape, np.float32)
        self.labels = {name: np.zeros(shape, np.float32) for name in MAPS}

    def paint(self, cover: Array, shade: Array | float, label: str | None = None) -> None:
        self.light += cover * (shade - self.light)
        if label:
            self.mark(label, cover)

    def mark(self, label: str, cover: Array) -> None:
        self.labels[label] += cover * (1 - self.labels[label])

    def hide(self, cover: Array, shade: Array | float) -> None:
        """Paint something opaque, through which no eye shows."""
        self.paint(cover, shade)
        self.labels["opening"] *= 1 - cover

    def noise(self, grain_px: float, grain_y_px: float | None = None) -> Array:
        """Smooth noise with a standard deviation of about 1."""
        height, width = self.shape
        coarse = int(height / max(grain_y_px or grain_px, 1)) + 2, int(width / max(grain_px, 1)) + 2
        values = (self.dice.rng.random(coarse, np.float32) - 0.5) * 3.5
        return cv2.resize(values, (width, height), interpolation=cv2.INTER_CUBIC)

    def strokes(self, lines: Array, width_px: float) -> Array:
        """The cover of polylines, given as (line, point, xy)."""
        layer = np.zeros(self.shape, np.uint8)
        points = list((lines * 2**SUBPIXEL_BITS).astype(np.int32))
        thickness = max(1, round(width_px - 0.4))
        cv2.polylines(layer, points, False, 255, thickness, lineType=cv2.LINE_AA, shift=SUBPIXEL_BITS)
        return layer * np.float32(min(1, width_px + 0.15) / 255)

    def spots(self, centres: Array, radii_px: Array | float) -> Array:
        """The cover of discs."""
        layer = np.zeros(self.shape, np.uint8)
        unit = 2**SUBPIXEL_BITS
        for (x, y), radius in zip(centres.tolist(), np.broadcast_to(radii_px, len(centres)).tolist(), strict=True):
            shade = 255 * min(1, 0.2 + radius)
            centre = int(x * unit), int(y * unit)
            cv2.circle(layer, centre, int(radius * unit), shade, cv2.FILLED, lineType=cv2.LINE_AA, shift=SUBPIXEL_BITS)
        return layer * np.float32(1 / 255)

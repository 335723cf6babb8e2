"""Generated eyes on paper, on a screen and in a printed lens. None of this is the code that drew the lessons."""

import numpy as np
from scipy import ndimage

from fastiris import synthetic


def as_bytes(values):
    return np.rint(values).clip(0, 255).astype(np.uint8)


def from_centre(eye):
    """Each pixel's place as x + iy, in iris radii."""
    y, x = np.indices(eye.image.shape)
    return (x - eye.iris.x + 1j * (y - eye.iris.y)) / eye.iris.radius


def grid(eye, pitch, degrees):
    """From 0 at the middle of a dot to 1 between dots, which are `pitch` iris radii apart."""
    phase = 2 * np.pi * from_centre(eye) * np.exp(1j * np.radians(degrees)) / pitch
    return 0.5 - (np.cos(phase.real) + np.cos(phase.imag)) / 4


def photographed(light, eye):
    noise = np.random.default_rng(eye.identity).normal(0, 1.5, light.shape)
    return as_bytes(ndimage.gaussian_filter(light, 0.01 * eye.iris.radius) + noise)


def laser_print(eye):
    bare_paper = np.clip(0.5 + 4 * (eye.image / 255 - grid(eye, pitch=0.04, degrees=45)), 0, 1)
    return photographed(50 + 170 * bare_paper, eye)


def pale_print(eye):
    """In infrared, with dots too fine to see, and streaks both ways."""
    rng = np.random.default_rng(eye.identity)
    height, width = eye.image.shape
    streaks = rng.normal(0, 4, (height, 1)) + rng.normal(0, 4, width) + rng.normal(0, 6, (height, width))
    return photographed(110 + 0.45 * eye.image + streaks, eye)


def screen(eye):
    return photographed((15 + eye.image * 0.9) * (1.1 - 0.5 * grid(eye, pitch=0.045, degrees=2)), eye)


def printed_lens(eye):
    place = from_centre(eye)
    density = 0.45 + 0.15 * np.sin(37 * np.angle(place)) * np.cos(11 * np.angle(place) + 9 * abs(place))
    ink = np.clip(0.5 + 3 * (density - grid(eye, pitch=0.05, degrees=20)), 0, 1)
    return photographed(eye.image * (1 - 0.5 * ink * eye.mask * (abs(place) > 0.55)), eye)


def faked(fake, identity, capture=1):
    return fake(synthetic.eye(identity, capture))

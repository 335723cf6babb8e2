"""What a camera, a lamp or a fashion can add to everyone's eye alike. `eye` has `pupil`, `iris` and `mask`."""

import numpy as np
from PIL import Image
from scipy import ndimage


def _pixels(values):
    return np.rint(values).clip(0, 255).astype(np.uint8)


def _axes(image, eye, degrees=0):
    """Every pixel's place in iris radii, along and across a direction."""
    rows, columns = np.indices(image.shape, np.float32)
    place = ((columns - eye.iris.x) + 1j * (rows - eye.iris.y)) / eye.iris.radius * np.exp(-1j * np.radians(degrees))
    return place.real, place.imag


def blur(image, eye, sigma_radii=0.035):
    return _pixels(ndimage.gaussian_filter(image * np.float32(1), sigma_radii * eye.iris.radius))


def motion(image, eye, length_radii=0.2, axis=1):
    return _pixels(ndimage.uniform_filter1d(image * np.float32(1), round(length_radii * eye.iris.radius), axis))


def stripes(image, eye, depth=0.04, period_px=16, degrees=0):
    rows, columns = np.indices(image.shape)
    across = rows * np.cos(np.radians(degrees)) + columns * np.sin(np.radians(degrees))
    return _pixels(image * (1 + depth * np.sin(2 * np.pi * across / period_px)))


def glare(image, eye, greys=120, degrees=0):
    """A bright window, and a fainter streak."""
    x, y = _axes(image, eye, degrees)
    window = np.exp(-(((x - 0.5) / 0.35) ** 2 + ((y - 0.4) / 0.2) ** 2))
    return _pixels(image + greys * (window + np.exp(-(((x + y + 0.6) / 0.08) ** 2)) / 3))


def long_lashes(image, eye, darkness=0.2):
    """The same thin lines, fanning down over the iris."""
    x, y = _axes(image, eye)
    shade, rng = np.zeros(image.shape, np.float32), np.random.default_rng(0)
    near = (np.abs(x) < 1.5) & (np.abs(y) < 1)
    for root, lean, tip in rng.uniform((-1.1, -0.12, -0.3), (1.1, 0.12, 0.8), (30, 3)):
        off = x[near] - root - (0.15 * root + lean) * (y[near] + 1)
        shade[near] = np.maximum(shade[near], np.exp(-((off / 0.017) ** 2)) * (y[near] < tip))
    return _pixels(image * (1 - darkness * shade))


def printed_lens(image, eye, from_radii=0.7):
    """One pattern on the outer ring."""
    x, y = _axes(image, eye)
    radius = np.hypot(x, y)
    ring = eye.mask & (radius < 1) & (radius > max(from_radii, 1.1 * eye.pupil.radius / eye.iris.radius))
    dots = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(256, 256)), 2.2)
    ink = ndimage.map_coordinates(dots / dots.std(), [(y[ring] + 1) * 127, (x[ring] + 1) * 127], order=1)
    worn = image.astype(np.float32)
    worn[ring] += 0.8 * (np.median(image[eye.mask]) * (1 + 0.12 * ink) - worn[ring])
    return _pixels(worn)


def mirrored_room(image, eye, depth=0.03):
    """A faint, fine reflection, which one image alone cannot tell from iris."""
    x, y = _axes(image, eye)
    room = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(200, 200)), 3)
    reflection = ndimage.map_coordinates(room / room.std(), [(y + 1) * 99, (x + 1) * 99], order=1)
    return _pixels(image * (1 + depth * reflection * eye.mask))


def blocks(image, eye, iris_px=24):
    """A thumbnail whose iris is so many pixels across, enlarged again without smoothing."""
    picture = Image.fromarray(image)
    scale = iris_px / (2 * eye.iris.radius)
    thumbnail = picture.resize((round(picture.width * scale), round(picture.height * scale)), Image.Resampling.BOX)
    return np.asarray(thumbnail.resize(picture.size, Image.Resampling.NEAREST))

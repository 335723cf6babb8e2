"""What cameras and image files do to any eye, live or not. None of it may be taken for the mark of a fake."""

import math

import cv2
import numpy as np
from PIL import Image

from fastiris.checks import Array
from training.canvas import Dice, blur
from training.fakes.patterns import turned, wave, white_noise

SMALLEST_RADIUS_PX = 34
RESOLVED_PITCH_PX = 2.7  # marks that are closer together than this leave no pattern in a picture
BAYER_MATRIX = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]], np.float32) / 16
ENLARGERS = (cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_LANCZOS4)


def photograph(dice: Dice, light: Array, radius_px: float, pitch_px: float | None) -> Array:
    """A square uint8 picture of any size. Marks that are `pitch_px` apart stay visible; a live eye has none."""
    light = _through_the_lens(dice, light.astype(np.float32), radius_px, pitch_px)
    picture = _on_the_sensor(dice, light)
    if dice.chance(0.4):
        picture += dice.scale(0.3, 3) * (picture - blur(picture, dice.scale(0.6, 2.5)))
    picture = _as_bytes(picture)
    if dice.chance(0.45):
        picture = _compressed(picture, dice.count(55, 97))
    harms = [_striped, _interlaced, _cut_off, _noisy]
    if pitch_px is None:  # these would wipe a fake's marks out
        harms += [_striped, _enlarged, _enlarged, _dithered, _washed_out, _washed_out, _overcompressed, _smoothed]
    for harm in harms:
        if dice.chance(0.06 if pitch_px is None else 0.04):
            picture = harm(dice, picture)
    return picture


def _as_bytes(picture: Array) -> Array:
    return np.rint(picture.clip(0, 255)).astype(np.uint8)


def _through_the_lens(dice: Dice, light: Array, radius_px: float, pitch_px: float | None) -> Array:
    if dice.chance(0.8):
        widest_px = 0.4 * pitch_px if pitch_px else (5 if dice.chance(0.3) else 1.3)
        light = blur(light, dice.scale(0.4, widest_px))
    if dice.chance(0.07):  # the eye moves
        streak_px = dice.count(2, int(pitch_px / 2 + 1) if pitch_px else 20)
        light = cv2.blur(light, (streak_px, 1) if dice.chance(0.6) else (1, streak_px))
    if dice.chance(0.35):
        return light
    least_zoom = max(SMALLEST_RADIUS_PX / radius_px, RESOLVED_PITCH_PX / pitch_px if pitch_px else 0)
    zoom = dice.scale(least_zoom, 1) if dice.chance(0.9) else dice.between(1, 2)
    side = round(zoom * len(light))
    method = cv2.INTER_AREA if zoom < 0.8 and dice.chance(0.7) else cv2.INTER_CUBIC
    return cv2.resize(light, (side, side), interpolation=method)


def _on_the_sensor(dice: Dice, light: Array) -> Array:
    """Grey levels: exposure, flare, noise, and the sensor's own faint lines and fixed pattern."""
    side = len(light)
    exposure = dice.scale(0.25, 1) if dice.chance(0.2) else dice.scale(0.85, 1.25)
    flare = dice.between(0, 0.25) * dice.chance(0.25)
    picture = 255 * exposure * (flare + (1 - flare) * light.clip(1e-4, 4) ** dice.scale(0.7, 1.3))
    noise = white_noise(dice, light.shape)
    if dice.chance(0.4):  # demosaicking, or a video cable, spreads it
        noise = 1.6 * cv2.GaussianBlur(noise, (5, 5), dice.between(0.4, 1.1), sigmaY=dice.between(0.3, 0.9))
    if dice.chance(0.4):  # photons are counted
        noise = noise * np.sqrt(picture / 120 + 0.1)
    picture += dice.scale(0.3, 3.5) * math.sqrt(exposure) * noise
    for shape in ((side, 1), (1, side)):
        if dice.chance(0.2):
            picture += dice.scale(0.2, 1.2) * white_noise(dice, shape)
    x = np.arange(side, dtype=np.float32)
    y = x[:, None]
    if dice.chance(0.2):  # interference, as fine as the pixels
        for _ in range(dice.count(1, 2)):
            picture += dice.scale(0.3, 1.5) * wave(dice, dice.between(-0.5, 0.5) * x + dice.between(0.2, 0.5) * y)
    if dice.chance(0.1):  # the colour filters pass unequal shares
        gains = 1 + dice.scale(0.003, 0.03) * white_noise(dice, (2, 2))
        picture *= np.tile(gains, (side // 2 + 1, side // 2 + 1))[:side, :side]
    return picture


def _compressed(picture: Array, quality: int) -> Array:
    _, file = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_GRAYSCALE))


def _overcompressed(dice: Dice, picture: Array) -> Array:
    return _compressed(picture, int(dice.scale(6, 55)))


def _noisy(dice: Dice, picture: Array) -> Array:
    if dice.chance(0.15):  # dead and hot pixels
        noise = white_noise(dice, picture.shape)
        return _as_bytes(picture + 255 * np.sign(noise) * (abs(noise) > dice.between(2.2, 3.3)))
    return _as_bytes(picture + dice.scale(3, 20) * white_noise(dice, picture.shape))


def _smoothed(dice: Dice, picture: Array) -> Array:
    return cv2.medianBlur(picture, 3) if dice.chance(0.3) else blur(picture, dice.scale(0.6, 3.5))


def _striped(dice: Dice, picture: Array) -> Array:
    """A flickering lamp or a bad cable. Stripes run one way; the grid of a printer or a screen runs two."""
    x = np.arange(len(picture), dtype=np.float32)
    angle = dice.count(0, 1) * math.pi / 2 if dice.chance(0.6) else dice.between(0, math.pi)
    across, _ = turned(x, x[:, None], angle)
    stripes = wave(dice, across / dice.scale(2, 40))
    if dice.chance(0.3):
        stripes = np.sign(stripes + dice.around(0.4))
    depth = dice.scale(0.01, 0.25)
    return _as_bytes(picture * (1 + depth * stripes) if dice.chance(0.7) else picture + 100 * depth * stripes)


def _interlaced(dice: Dice, picture: Array) -> Array:
    """The second field is moved, differs in brightness, or repeats the first."""
    frame = picture.copy()
    second_field = frame[1::2]
    if dice.chance(0.25):
        second_field[:] = picture[:-1:2]
    else:
        moved = np.roll(second_field, dice.sign() * int(dice.scale(1, 16)), axis=1)
        second_field[:] = _as_bytes(moved * np.float32(1 + dice.around(0.04)))
    return frame


def _enlarged(dice: Dice, picture: Array) -> Array:
    side = len(picture)
    factor = dice.count(2, 4) if dice.chance(0.4) else dice.scale(1.2, 5)
    small_side = max(round(side / factor), 48)
    shrinker = cv2.INTER_AREA if dice.chance(0.7) else cv2.INTER_LINEAR
    small = cv2.resize(picture, (small_side, small_side), interpolation=shrinker)
    if dice.chance(0.5):  # the small picture's own noise or blocks grow with it
        small = _as_bytes(small + dice.scale(0.5, 4) * white_noise(dice, small.shape))
    if dice.chance(0.3):
        small = _compressed(small, dice.count(30, 95))
    return cv2.resize(small, (side, side), interpolation=ENLARGERS[dice.count(0, 3)])


def _dithered(dice: Dice, picture: Array) -> Array:
    """Few grey levels, as in a GIF: rounded, ordered, or with the error diffused."""
    levels = int(dice.scale(2, 48))
    gap = 255 / (levels - 1)
    if dice.chance(0.5):
        palette = Image.new("P", (1, 1))
        palette.putpalette([round(gap * level) for level in range(levels) for _ in "RGB"])
        return np.array(Image.fromarray(picture).convert("RGB").quantize(palette=palette).convert("L"))
    side = len(picture)
    offsets = np.tile(BAYER_MATRIX, (side // 4 + 1, side // 4 + 1))[:side, :side] if dice.chance(0.6) else 0.5
    return _as_bytes(np.floor(picture / np.float32(gap) + offsets) * gap)


def _washed_out(dice: Dice, picture: Array) -> Array:
    """Low contrast alone does not make paper."""
    if dice.chance(0.3):
        return _as_bytes(255 * (picture / np.float32(255)) ** dice.between(0.35, 0.7))
    contrast = dice.between(0.2, 0.8)
    faded = np.float32(contrast) * picture + dice.between(0, 255) * (1 - contrast)
    return _as_bytes(faded + dice.between(0, 2) * dice.chance(0.5) * white_noise(dice, picture.shape))


def _cut_off(dice: Dice, picture: Array) -> Array:
    """The frame ends near the iris. Beyond it the last pixels repeat, or there is a plain border."""
    frame = picture.copy()
    for quarter_turns in range(4):
        if dice.chance(0.5):
            lost = int(dice.between(0.03, 0.25) * len(frame))
            side = np.rot90(frame, quarter_turns)
            side[:lost] = side[lost] if dice.chance(0.7) else dice.count(0, 255)
    return frame

"""Whole pictures with their labels: frames for the finder, and close-ups for the outliner."""

from dataclasses import dataclass, replace
from enum import IntEnum

import cv2
import numpy as np

from fastiris.checks import Array
from fastiris.eye.networks import MAPS
from training import face, things, veils
from training.anatomy import Eye, Shades
from training.canvas import Canvas, Dice, Pose, blur, length, step

FRAME_SHAPE = (104, 128)
CLOSE_UP_SHAPE = (128, 128)
DRAWN_RADIUS_PX = 41
EYES_APART = 10.5  # iris radii between a person's pupils


class Kind(IntEnum):
    OPEN = 0
    CLOSED = 1
    NO_EYE = 2


@dataclass(frozen=True)
class Scene:
    """A grey picture, what it shows and where, and for a close-up the `MAPS` at half its size."""

    picture: Array
    subjects: list[tuple[Kind, Pose]]
    labels: Array | None = None


def draw_frame(dice: Dice) -> Scene:
    """A camera's whole view, with irises of any size. Some frames are two pictures side by side."""
    if dice.chance(0.92):
        return _frame(dice, FRAME_SHAPE)
    half = FRAME_SHAPE[1] // 2
    left, right = (_frame(dice, (FRAME_SHAPE[0], half)) for _ in range(2))
    moved = [(kind, replace(pose, x=pose.x + half)) for kind, pose in right.subjects]
    return Scene(np.hstack([left.picture, right.picture]), left.subjects + moved)


def _frame(dice: Dice, shape: tuple[int, int]) -> Scene:
    height, width = shape
    radius = dice.scale(6, 0.53 * min(shape)) if dice.chance(0.75) else dice.between(0.28, 0.46) * min(shape)
    reach = 1.25 if dice.chance(0.1) else dice.between(0.3, 1)  # beyond 1 the frame cuts the iris
    x, y = (side / 2 + dice.between(-reach, reach) * max(side / 2 - 0.8 * radius, 5) for side in (width, height))
    tilt = dice.between(-1.15, 1.15) if dice.chance(0.3) else dice.around(0.1)
    canvas = Canvas(dice, shape)
    subjects = _draw_subject(canvas, Pose(x, y, radius, tilt, _stretch(dice)), closed=0.08, no_eye=0.17)
    inside = [(kind, pose) for kind, pose in subjects if -4 < pose.x < width + 4 and -4 < pose.y < height + 4]
    return Scene(_photograph(canvas, radius), inside)


def draw_close_up(dice: Dice) -> Scene:
    """What the finder hands on: an iris of a known size in the middle, roughly upright."""
    tilt = dice.between(-1.1, 1.1) if dice.chance(0.15) else dice.around(0.14)
    middle = (CLOSE_UP_SHAPE[0] - 1) / 2
    canvas = Canvas(dice, CLOSE_UP_SHAPE)
    subjects = _draw_subject(canvas, Pose(middle, middle, DRAWN_RADIUS_PX, tilt, _stretch(dice)), 0.04, 0.13)
    kind, pose = subjects[0]
    for veil in (veils.draw_soft_glare, veils.draw_stray_lashes):
        if kind == Kind.OPEN and dice.chance(0.1):
            veil(canvas, pose)
    picture = _photograph(canvas, DRAWN_RADIUS_PX)
    if dice.chance(0.2):
        _cut_off(picture, canvas)
    halved = [cv2.resize(canvas.labels[name], None, None, 0.5, 0.5, cv2.INTER_AREA) for name in MAPS]
    return Scene(picture, subjects[:1], np.rint(255 * np.stack(halved)).astype(np.uint8))


def _stretch(dice: Dice) -> tuple[float, float]:
    if dice.chance(0.85):
        return 1.0, 1.0
    squeezed = dice.between(0.68, 1)
    return (squeezed, 1.0) if dice.chance(0.65) else (1.0, squeezed)


def _draw_subject(canvas: Canvas, pose: Pose, closed: float, no_eye: float) -> list[tuple[Kind, Pose]]:
    """Draw an open eye or, with the given chances, a closed one or something else."""
    dice = canvas.dice
    if dice.chance(no_eye):
        _draw_thing(canvas, pose)
        return [(Kind.NO_EYE, pose)]
    shades, kind = Shades(dice), Kind.CLOSED if dice.chance(closed) else Kind.OPEN
    poses = [pose]
    if pose.radius * EYES_APART < canvas.shape[1]:
        x, y = pose.to_pixels(EYES_APART * dice.between(0.8, 1.1) * (1 if pose.x < canvas.shape[1] / 2 else -1), 0.0)
        poses += [replace(pose, x=float(x), y=float(y))] * dice.chance(0.6)
    face.draw_skin(canvas, shades, pose.radius)
    for each in poses:
        eye = Eye(canvas, each, shades, kind == Kind.CLOSED)
        eye.draw()
        if not eye.plain:
            face.draw_surroundings(eye)
    _light_unevenly(canvas, shades.iris)
    if len(poses) == 1 and kind == Kind.OPEN:
        _frame_the_eye(eye)
    return [(kind, each) for each in poses]


def _draw_thing(canvas: Canvas, pose: Pose) -> None:
    dice = canvas.dice
    if dice.chance(0.22):
        things.draw_animal_eye(canvas, pose)
    else:
        things.draw_clutter(canvas)
        if dice.chance(0.55):
            things.draw_ring(canvas, pose)
        elif dice.chance(0.5):
            things.draw_smudge(canvas, pose)
    _light_unevenly(canvas, 0.25)


def _light_unevenly(canvas: Canvas, shade: float) -> None:
    """Vignette and expose the picture, though never so much that `shade` saturates."""
    dice, (height, width) = canvas.dice, canvas.shape
    x, y = canvas.x / width - dice.between(0.3, 0.7), canvas.y / height - dice.between(0.3, 0.7)
    vignette = dice.between(0, 2.5) * dice.chance(0.45)
    canvas.light *= np.exp(dice.around(0.3) * x - vignette * x * x) * np.exp(dice.around(0.2) * y - vignette * y * y)
    automatic = dice.chance(0.65)  # and at times so generous that the sclera saturates
    gain = min(dice.between(0.3, 0.92) / float(canvas.light.mean()), 4) if automatic else dice.scale(0.7, 1.4)
    canvas.light *= min(gain, 0.85 / shade)


def _frame_the_eye(eye: Eye) -> None:
    """What equipment puts around an eye: an eyepiece, the paint of a masked ISO image, or a pasted picture's edge."""
    dice, canvas, radius = eye.dice, eye.canvas, eye.pose.radius
    if dice.chance(0.6 if eye.lids.retracted else 0.02):
        window = dice.between(1.1, 1.6) - length(eye.u - dice.around(0.08), eye.v - dice.around(0.06))
        window = np.minimum(window, dice.between(1, 1.5) - abs(eye.v))
        canvas.hide(step(-window * radius), dice.between(0, 0.08))
    elif dice.chance(0.07):
        canvas.paint(step((eye.from_centre - dice.between(1, 1.08)) * radius / 1.5), 200 / 255)
        canvas.paint(step((dice.around(0.02) - eye.inside) * radius / 1.5), 128 / 255)
    elif dice.chance(0.35 if abs(eye.pose.tilt) > 0.3 else 0.02):  # the corners of a picture that was turned
        outside = np.maximum(
            abs(eye.u - dice.around(0.2)) - dice.between(1.4, 3.4), abs(eye.v) - dice.between(1.3, 2.6)
        )
        canvas.hide(step(outside * radius), dice.between(0, 1) * dice.chance(0.4))
    elif dice.chance(0.3) and radius < 20:
        x, y = abs(canvas.x - eye.pose.x), abs(canvas.y - eye.pose.y)
        outside = np.maximum(x - radius * dice.between(1.5, 4), y - radius * dice.between(1.3, 3))
        backdrop = Canvas(dice, canvas.shape)
        things.draw_clutter(backdrop)
        canvas.hide(step(outside), backdrop.light if dice.chance(0.4) else dice.between(0, 1))


def _photograph(canvas: Canvas, radius_px: float) -> Array:
    """Bars and captions, then the lens and the sensor's range. Noise is added afresh whenever a picture is shown."""
    dice = canvas.dice
    if dice.chance(0.12):
        place, side = (canvas.x, canvas.shape[1]) if dice.chance(0.5) else (canvas.y, canvas.shape[0])
        bars = step(abs(place - side / 2) - side * dice.between(0.36, 0.49))
        canvas.hide(bars, dice.between(0, 0.08) if dice.chance(0.7) else dice.between(0, 1))
    if dice.chance(0.05):
        things.draw_caption(canvas)
    out_of_focus = radius_px * dice.scale(0.02, 0.09) if dice.chance(0.2) else dice.scale(0.35, 0.9)
    light = blur(canvas.light.astype(np.float32), max(out_of_focus, 0.45))
    if dice.chance(0.08):  # a glance, or a blink
        streak = 1 + 2 * int(radius_px * dice.between(0.03, 0.13))
        light = cv2.blur(light, (streak, 1) if dice.chance(0.5) else (1, streak))
    return np.rint(255 * light.clip(0, 1)).astype(np.uint8)


def _cut_off(picture: Array, canvas: Canvas) -> None:
    """Where a close-up reaches past the frame, the frame's last pixels repeat."""
    dice = canvas.dice
    for turns in range(4):
        if dice.chance(0.45):
            lost = dice.count(5, 26) if dice.chance(0.85) else dice.count(26, 55)
            turned = np.rot90(picture, turns)
            turned[:lost] = turned[lost]
            np.rot90(canvas.labels["opening"], turns)[:lost] = 0

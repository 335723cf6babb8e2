"""Whole pictures with their labels: frames for the finder, and close-ups for the outliner."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum

import cv2
import numpy as np

from fastiris.checks import Array
from fastiris.eye.networks import MAPS
from training import face, head, things, veils
from training.anatomy import EyeDrawing
from training.canvas import Canvas, Dice, Pose, bell, blur, length, step
from training.shades import Shades

FRAME_SHAPE = (104, 128)
CLOSE_UP_SHAPE = (128, 128)
DRAWN_RADIUS_PX = 41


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
    if dice.chance(0.1):  # a whole face
        radius = dice.scale(3.5, 8)
    elif dice.chance(0.7):
        radius = dice.scale(6, 0.53 * min(shape))
    else:
        radius = dice.between(0.28, 0.46 if dice.chance(0.6) else 0.62) * min(shape)
    reach = 1.25 if dice.chance(0.1) else dice.between(0.3, 1)  # beyond 1 the frame cuts the iris
    x = width / 2 + dice.between(-reach, reach) * max(width / 2 - 0.8 * radius, 5)
    y = height / 2 + dice.between(-reach, reach) * max(height / 2 - 0.8 * radius, 5)
    tilt = _tilt(dice, leaning=0.24, spread=0.1)
    canvas = Canvas(dice, shape)
    subjects = _draw_subject(canvas, Pose(x, y, radius, tilt, _stretch(dice)), closed=0.08, no_eye=0.19)
    picture = _photograph(canvas, radius)
    return Scene(picture, [(kind, pose) for kind, pose in subjects if _is_in_view(canvas, kind, pose)])


def _is_in_view(canvas: Canvas, kind: Kind, pose: Pose) -> bool:
    """Whether a subject is in the frame and, if it is an open eye, not wholly behind hair or a bar."""
    height, width = canvas.shape
    if not (-4 < pose.x < width + 4 and -4 < pose.y < height + 4):
        return False
    on_the_iris = length(canvas.x - pose.x, canvas.y - pose.y) < pose.radius
    return kind != Kind.OPEN or bool((canvas.labels["opening"][on_the_iris] > 0.5).any())


def draw_close_up(dice: Dice) -> Scene:
    """What the finder hands on: an iris of a known size in the middle, roughly upright."""
    tilt = _tilt(dice, leaning=0.11, spread=0.14)
    middle = (CLOSE_UP_SHAPE[0] - 1) / 2
    canvas = Canvas(dice, CLOSE_UP_SHAPE)
    subjects = _draw_subject(
        canvas, Pose(middle, middle, DRAWN_RADIUS_PX, tilt, _stretch(dice)), closed=0.035, no_eye=0.15
    )
    kind, pose = subjects[0]
    for veil in (veils.draw_soft_glare, veils.draw_stray_lashes):
        if kind == Kind.OPEN and dice.chance(0.1):
            veil(canvas, pose)
    picture = _photograph(canvas, DRAWN_RADIUS_PX)
    if dice.chance(0.24):
        _cut_off(picture, canvas)
    halved = [cv2.resize(canvas.labels[name], None, None, 0.5, 0.5, cv2.INTER_AREA) for name in MAPS]
    return Scene(picture, subjects[:1], np.rint(255 * np.stack(halved)).astype(np.uint8))


def _tilt(dice: Dice, leaning: float, spread: float) -> float:
    """Mostly upright. With the chance `leaning` the head leans, and at times the camera is on its side or its head."""
    if dice.chance(0.13):
        quarter_turns = (-1, 1, 2, 2)[dice.count(0, 3)]
        return quarter_turns * math.pi / 2 + dice.around(spread if dice.chance(0.7) else 0.5)
    return dice.between(-1.15, 1.15) if dice.chance(leaning) else dice.around(spread)


def _stretch(dice: Dice) -> tuple[float, float]:
    if dice.chance(0.85):
        return 1.0, 1.0
    if dice.chance(0.2):
        return dice.between(0.45, 0.68), 1.0
    squeezed = dice.between(0.68, 1)
    return (squeezed, 1.0) if dice.chance(0.65) else (1.0, squeezed)


def _draw_subject(canvas: Canvas, pose: Pose, closed: float, no_eye: float) -> list[tuple[Kind, Pose]]:
    """Draw an open eye or, with the given chances, a closed one or something else. The subject at `pose` is first."""
    dice = canvas.dice
    if dice.chance(no_eye):
        eyes = _draw_thing(canvas, pose)
        return [(Kind.NO_EYE, pose)] + [(Kind.OPEN, each) for each in eyes]
    shades = Shades(dice)
    kind = Kind.CLOSED if dice.chance(closed) else Kind.OPEN
    face.draw_skin(canvas, shades, pose.radius)
    poses = [pose]
    if pose.radius * head.EYES_APART < canvas.shape[1] and dice.chance(0.7):
        towards_middle = 1 if (pose.x < canvas.shape[1] / 2) == (math.cos(pose.tilt) > 0) else -1
        poses.append(pose.moved(towards_middle * head.EYES_APART * dice.between(0.8, 1.1), 0))
        head.draw_head(canvas, pose.moved(towards_middle * head.EYES_APART / 2, 0), shades)
    for each in poses:
        eye = EyeDrawing(canvas, each, shades, kind == Kind.CLOSED)
        eye.draw()
        if not eye.plain:
            face.draw_surroundings(eye)
    if shades.overexposed and dice.chance(0.6):
        _light_from_close_by(canvas, pose)
    else:
        _light_unevenly(canvas, shades.iris)
    if len(poses) == 1 and kind == Kind.OPEN:
        _frame_the_eye(eye)
    return [(kind, each) for each in poses]


def _draw_thing(canvas: Canvas, pose: Pose) -> list[Pose]:
    """Draw something that could be taken for an iris at `pose`. Returns the real eyes that come with it."""
    dice = canvas.dice
    eyes = []
    if pose.radius > 12 and dice.chance(0.3):
        eyes = head.draw_false_iris(canvas, pose)
    elif dice.chance(0.19):
        things.draw_animal_eye(canvas, pose)
    else:
        if dice.chance(0.25):
            things.draw_folds(canvas, pose)
        else:
            things.draw_clutter(canvas)
        if dice.chance(0.45):
            things.draw_ring(canvas, pose)
        elif dice.chance(0.25):
            things.draw_sign(canvas, pose)
        elif dice.chance(0.55):
            things.draw_smudge(canvas, pose)
    _light_unevenly(canvas, 0.25)
    return eyes


def _light_from_close_by(canvas: Canvas, pose: Pose) -> None:
    """An eye tracker's lamp burns out the skin on one side of the eye, and leaves the other in the dark."""
    dice = canvas.dice
    u, v = pose.from_pixels(canvas.x, canvas.y)
    lamp_u = dice.around(0.9)
    lamp_v = dice.between(-0.5, 2)
    reach = dice.between(2.2, 5)
    beam = 0.15 + bell(length(u - lamp_u, v - lamp_v) / reach)
    on_the_iris = 0.15 + math.exp(-(lamp_u**2 + lamp_v**2) / reach**2)
    canvas.light *= beam / on_the_iris


def _light_unevenly(canvas: Canvas, shade: float) -> None:
    """Vignette and expose the picture, though never so much that `shade` saturates."""
    dice = canvas.dice
    height, width = canvas.shape
    x = canvas.x / width - dice.between(0.3, 0.7)
    y = canvas.y / height - dice.between(0.3, 0.7)
    vignette = dice.at_times(dice.between(0, 2.5), 0.45)
    across = np.exp(dice.around(0.3) * x - vignette * x * x)
    down = np.exp(dice.around(0.2) * y - vignette * y * y)
    canvas.light *= across * down
    automatic = dice.chance(0.65)  # and at times so generous that the sclera saturates
    gain = min(dice.between(0.3, 0.92) / float(canvas.light.mean()), 4) if automatic else dice.scale(0.7, 1.4)
    canvas.light *= min(gain, 0.85 / shade)


def _frame_the_eye(eye: EyeDrawing) -> None:
    """What equipment puts around an eye: an eyepiece, the paint of a masked ISO image, or a pasted picture's edge."""
    dice = eye.dice
    canvas = eye.canvas
    radius = eye.pose.radius
    if dice.chance(0.45 if eye.lids.retracted else 0.02):
        window = dice.between(1.1, 1.6) - length(eye.u - dice.around(0.08), eye.v - dice.around(0.06))
        window = np.minimum(window, dice.between(1, 1.5) - abs(eye.v))
        canvas.hide(step(-window * radius), dice.between(0, 0.08))
    elif dice.chance(0.07):
        canvas.paint(step((eye.from_centre - dice.between(1, 1.08)) * radius / 1.5), 200 / 255)
        canvas.paint(step((dice.around(0.02) - eye.inside) * radius / 1.5), 128 / 255)
    elif dice.chance(
        0.35 if abs(math.sin(2 * eye.pose.tilt)) > 0.55 else 0.02
    ):  # the corners of a picture that was turned
        outside = np.maximum(
            abs(eye.u - dice.around(0.2)) - dice.between(1.4, 3.4), abs(eye.v) - dice.between(1.3, 2.6)
        )
        canvas.hide(step(outside * radius), dice.at_times(dice.between(0, 1), 0.4))
    elif dice.chance(0.3) and radius < 20:
        x = abs(canvas.x - eye.pose.x)
        y = abs(canvas.y - eye.pose.y)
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
    elif dice.chance(0.1):  # a camera that sharpens
        light += dice.between(0.5, 1.8) * (light - blur(light, dice.between(0.7, 1.5)))
    elif dice.chance(0.03) and radius_px > 20:
        light = _enlarged_thumbnail(dice, light, dice.between(7, 18) / radius_px)
    return np.rint(255 * light.clip(0, 1)).astype(np.uint8)


def _enlarged_thumbnail(dice: Dice, light: Array, shrinkage: float) -> Array:
    """Such an eye is refused, but it must be found to be refused for the right reason."""
    small = cv2.resize(light, None, None, shrinkage, shrinkage, cv2.INTER_AREA)
    method = cv2.INTER_NEAREST_EXACT if dice.chance(0.6) else cv2.INTER_CUBIC
    return cv2.resize(small, light.shape[::-1], interpolation=method)


def _cut_off(picture: Array, canvas: Canvas) -> None:
    """Where a close-up reaches past the frame, the frame's last pixels repeat."""
    dice = canvas.dice
    fills_the_frame = dice.chance(0.25)
    for turns in range(4):
        if fills_the_frame or dice.chance(0.45):
            lost = dice.count(5, 28) if fills_the_frame or dice.chance(0.85) else dice.count(26, 55)
            turned = np.rot90(picture, turns)
            turned[:lost] = turned[lost]
            np.rot90(canvas.labels["opening"], turns)[:lost] = 0

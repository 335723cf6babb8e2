"""What surrounds an eye: skin, brow, nose, hair and glasses."""

import numpy as np

from training.anatomy import ALONG, EyeDrawing
from training.canvas import Canvas, bell, blur, length, step
from training.shades import Shades


def draw_skin(canvas: Canvas, shades: Shades, radius_px: float) -> None:
    dice = canvas.dice
    shading = dice.between(0, 0.18) * canvas.noise(2.5 * radius_px)
    shading += dice.scale(0.005, 0.08) * canvas.noise(radius_px / 2)
    pores = canvas.noise(dice.between(1.5, 5), dice.between(1.5, 3))
    canvas.light = shades.skin * np.exp(shading + dice.scale(0.005, 0.08) * pores)
    if dice.chance(0.3):  # oily skin glitters
        canvas.light += dice.between(0, 0.4) * step(pores + canvas.noise(radius_px) - 2.2)


def draw_surroundings(eye: EyeDrawing) -> None:
    for chance, draw in (
        (0.06, draw_dark_socket),
        (0.75, _brow),
        (0.3, _nose),
        (0.25, _mole),
        (0.14, _hair),
        (0.16, draw_glasses),
    ):
        if eye.dice.chance(chance):
            draw(eye)


def draw_dark_socket(eye: EyeDrawing) -> None:
    """Deep shadow or make-up. From afar it looks like an iris, with the eye for its pupil."""
    dice = eye.dice
    distance = length((eye.u - eye.lids.middle) / dice.between(2.4, 4), (eye.v + 0.3) / dice.between(1.8, 3.4))
    cover = step((1 - distance + 0.06 * eye.canvas.noise(eye.pose.radius)) * dice.scale(1.5, 8))
    eye.canvas.light *= 1 - dice.between(0.35, 0.85) * cover * (1 - dice.between(0.4, 1) * eye.opening)


def _brow(eye: EyeDrawing) -> None:
    dice = eye.dice
    height = eye.lids.above + dice.between(0.9, 2.4) if not eye.lids.closed else dice.between(1.6, 3)
    off_line = abs(eye.v + height - 0.07 * (eye.u - dice.around(1)) ** 2)
    hairs = eye.canvas.noise(dice.between(2, 7), 1.5)
    cover = step((dice.between(0.2, 0.6) - off_line + 0.15 * hairs) / dice.between(0.1, 0.6))
    cover *= step((dice.between(2, 4) - abs(eye.u - eye.lids.middle)) * 1.5) * (1 - eye.opening)
    eye.canvas.paint(cover * dice.between(0.3, 1), eye.shades.hair * np.exp(0.4 * hairs))


def _nose(eye: EyeDrawing) -> None:
    """The shadow beside the nose, and a nostril, which is as dark and round as a pupil."""
    dice = eye.dice
    u = dice.sign() * eye.u
    eye.canvas.light *= 1 - dice.between(0, 0.6) * bell((u - dice.between(3, 4.5)) / dice.between(0.5, 1.5))
    nostril = length(u - dice.between(3, 5), (eye.v - dice.between(4, 7)) * dice.between(1, 2))
    eye.canvas.paint(step((dice.between(0.5, 1) - nostril) * 3), eye.shades.hair)


def _mole(eye: EyeDrawing) -> None:
    dice = eye.dice
    canvas = eye.canvas
    x = canvas.x - dice.between(0, canvas.shape[1])
    y = canvas.y - dice.between(0, canvas.shape[0])
    cover = step((dice.scale(2, 20) - length(x, y * dice.between(0.6, 1.6))) / dice.scale(1, 10))
    canvas.paint(cover * step(-4 * eye.inside - 1) * dice.between(0.4, 1), eye.shades.hair)


def _hair(eye: EyeDrawing) -> None:
    dice = eye.dice
    rng = eye.dice.rng
    count = int(dice.scale(2, 70))
    roots = rng.normal(dice.between(-3.5, 3.5), 0.6, (count, 1))
    u = roots + rng.normal(dice.around(1), 0.4, (count, 1)) * ALONG**2
    lines = eye.pose.to_pixels(u, -5 + rng.uniform(3, 8, (count, 1)) * ALONG)
    cover = eye.canvas.strokes(lines, eye.pose.radius * dice.between(0.01, 0.04))
    eye.canvas.paint(blur(cover, dice.scale(0.3, 1.5)) * dice.between(0.5, 1), eye.shades.hair, "lashes")
    if dice.chance(0.5):  # the mass of the hair, or the edge of the head
        beyond = dice.sign() * eye.u + dice.around(0.3) * eye.v - dice.between(2, 5)
        eye.canvas.hide(step(beyond * 2), eye.shades.hair * np.exp(0.3 * eye.canvas.noise(1.5, 30)))


def draw_glasses(eye: EyeDrawing) -> None:
    """A rim, round or squarish, a lens that may be tinted, and the glare on it."""
    dice = eye.dice
    canvas = eye.canvas
    is_round = dice.chance(0.4)
    half_width = dice.between(2.6, 4.5)
    half_height = half_width * dice.between(0.8, 1) if is_round else dice.between(1.5, 2.8)
    power = 2 if is_round else dice.between(2, 4.4)
    across = abs(eye.u - dice.around(0.5)) / half_width
    down = abs(eye.v - dice.around(0.6)) / half_height
    outside = ((across**power + down**power) ** (1 / power) - 1) * half_height
    lens = step(-outside * eye.pose.radius)
    if dice.chance(0.4):
        canvas.light *= 1 - dice.between(0, 0.5) * lens
    canvas.light += dice.between(0, 0.08) * eye.shades.skin * lens
    rim = step((dice.scale(0.03, 0.25) - abs(outside)) * eye.pose.radius)
    canvas.hide(rim, eye.shades.hair if dice.chance(0.75) else 1)
    for _ in range(dice.count(0, 3)):
        distance = length(eye.u - dice.around(1.2), (eye.v - dice.around(0.9)) * dice.between(0.7, 1.4))
        glare = step((dice.scale(0.08, 0.55) - distance) / dice.scale(0.04, 0.4))
        canvas.paint(glare * dice.between(0.3, 1), 1.3, "glare")

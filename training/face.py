"""What surrounds an eye: skin, brow, nose, hair and glasses."""

import numpy as np

from training.anatomy import ALONG, Eye, Shades
from training.canvas import Canvas, bell, blur, length, step


def draw_skin(canvas: Canvas, shades: Shades, radius_px: float) -> None:
    dice = canvas.dice
    shading = dice.between(0, 0.18) * canvas.noise(2.5 * radius_px) + dice.scale(0.005, 0.08) * canvas.noise(
        radius_px / 2
    )
    pores = canvas.noise(dice.between(1.5, 5), dice.between(1.5, 3))
    canvas.light = shades.skin * np.exp(shading + dice.scale(0.005, 0.08) * pores)
    if dice.chance(0.3):  # oily skin glitters
        canvas.light += dice.between(0, 0.4) * step(pores + canvas.noise(radius_px) - 2.2)


def draw_surroundings(eye: Eye) -> None:
    for chance, draw in ((0.75, _brow), (0.3, _nose), (0.25, _mole), (0.14, _hair), (0.16, _glasses)):
        if eye.dice.chance(chance):
            draw(eye)


def _brow(eye: Eye) -> None:
    dice = eye.dice
    height = eye.lids.above + dice.between(0.9, 2.4) if not eye.lids.closed else dice.between(1.6, 3)
    off_line = abs(eye.v + height - 0.07 * (eye.u - dice.around(1)) ** 2)
    hairs = eye.canvas.noise(dice.between(2, 7), 1.5)
    cover = step((dice.between(0.2, 0.6) - off_line + 0.15 * hairs) / dice.between(0.1, 0.6))
    cover *= step((dice.between(2, 4) - abs(eye.u - eye.lids.middle)) * 1.5) * (1 - eye.opening)
    eye.canvas.paint(cover * dice.between(0.3, 1), eye.shades.hair * np.exp(0.4 * hairs))


def _nose(eye: Eye) -> None:
    """The shadow beside the nose, and a nostril, which is as dark and round as a pupil."""
    dice = eye.dice
    u = dice.sign() * eye.u
    eye.canvas.light *= 1 - dice.between(0, 0.6) * bell((u - dice.between(3, 4.5)) / dice.between(0.5, 1.5))
    nostril = length(u - dice.between(3, 5), (eye.v - dice.between(4, 7)) * dice.between(1, 2))
    eye.canvas.paint(step((dice.between(0.5, 1) - nostril) * 3), eye.shades.hair)


def _mole(eye: Eye) -> None:
    dice, canvas = eye.dice, eye.canvas
    x, y = canvas.x - dice.between(0, canvas.shape[1]), canvas.y - dice.between(0, canvas.shape[0])
    cover = step((dice.scale(2, 20) - length(x, y * dice.between(0.6, 1.6))) / dice.scale(1, 10))
    canvas.paint(cover * step(-4 * eye.inside - 1) * dice.between(0.4, 1), eye.shades.hair)


def _hair(eye: Eye) -> None:
    dice, rng = eye.dice, eye.dice.rng
    count = int(dice.scale(2, 70))
    roots = rng.normal(dice.between(-3.5, 3.5), 0.6, (count, 1))
    u = roots + rng.normal(dice.around(1), 0.4, (count, 1)) * ALONG**2
    lines = eye.pose.to_pixels(u, -5 + rng.uniform(3, 8, (count, 1)) * ALONG)
    cover = eye.canvas.strokes(lines, eye.pose.radius * dice.between(0.01, 0.04))
    eye.canvas.paint(blur(cover, dice.scale(0.3, 1.5)) * dice.between(0.5, 1), eye.shades.hair, "lashes")
    if dice.chance(0.5):  # the mass of the hair, or the edge of the head
        beyond = dice.sign() * eye.u + dice.around(0.3) * eye.v - dice.between(2, 5)
        eye.canvas.hide(step(beyond * 2), eye.shades.hair * np.exp(0.3 * eye.canvas.noise(1.5, 30)))


def _glasses(eye: Eye) -> None:
    dice, canvas, radius = eye.dice, eye.canvas, eye.pose.radius
    angles, squareness = np.linspace(0, 2 * np.pi, 48), dice.between(0.45, 1)
    u, v = (np.sign(wave) * abs(wave) ** squareness for wave in (np.cos(angles), np.sin(angles)))
    rim = eye.pose.to_pixels(dice.around(0.5) + dice.between(3, 4.5) * u, dice.around(0.7) + dice.between(1.5, 2.8) * v)
    canvas.light += dice.between(0, 0.08) * eye.shades.skin
    canvas.hide(canvas.strokes(rim[None], radius * dice.scale(0.06, 0.45)), eye.shades.hair if dice.chance(0.75) else 1)
    for _ in range(dice.count(0, 3)):
        distance = length(eye.u - dice.around(1.2), (eye.v - dice.around(0.9)) * dice.between(0.7, 1.4))
        glare = step((dice.scale(0.08, 0.55) - distance) / dice.scale(0.04, 0.4))
        canvas.paint(glare * dice.between(0.3, 1), 1.3, "glare")

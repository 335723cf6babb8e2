"""A whole head, and the parts of it that pass for an iris. Lengths are in iris radii, from between the eyes."""

from dataclasses import replace

import numpy as np

from fastiris.checks import Array
from training import face, things
from training.anatomy import EyeDrawing
from training.canvas import Canvas, Pose, bell, length, step
from training.shades import Shades

EYES_APART = 10.5
EAR = (13.5, 3.0)
NOSTRIL = (1.7, 7.5)
MOUTH = (0.0, 11.5)
EYE = (EYES_APART / 2, 0.0)
# Each place, and the least and the greatest radius of the iris that it could be taken for.
FALSE_IRISES = ((EAR, 1.8, 5), (EAR, 1.8, 5), (NOSTRIL, 0.7, 2), (MOUTH, 1.5, 4.5), (EYE, 2.4, 5), (EYE, 2.4, 5))


def draw_head(canvas: Canvas, pose: Pose, shades: Shades) -> None:
    """All but the eyes, on a canvas that already shows skin."""
    dice = canvas.dice
    u, v = pose.from_pixels(canvas.x, canvas.y)
    u = abs(u)  # the two halves are alike
    skin = canvas.light.copy()
    outwards = length(u / dice.between(11.5, 13), (v - 1) / dice.between(16, 19))
    canvas.light *= 1 - dice.between(0, 0.6) * np.minimum(outwards, 1) ** 4

    backdrop = Canvas(dice, canvas.shape)
    things.draw_clutter(backdrop)
    canvas.paint(step((outwards - 1) * 12 * pose.radius), backdrop.light)
    hairline = outwards - dice.between(0.75, 1) - 0.012 * np.maximum(v + 6, 0)
    hair = step(hairline * 15) * step((dice.between(1.1, 1.7) - outwards) * 15)
    canvas.paint(hair * dice.between(0.5, 1), shades.hair * np.exp(0.3 * canvas.noise(1.5, 20)))

    ear, shading = _ear(canvas, u - EAR[0], v - EAR[1], pose.radius)
    canvas.paint(ear, skin * shading)
    _nose_and_mouth(canvas, u, v, shades)


def _ear(canvas: Canvas, u: Array, v: Array, radius_px: float) -> tuple[Array, Array]:
    """Its cover and its shading: a rim, the grooves inside it, and the dark bowl."""
    dice = canvas.dice
    warp = dice.between(0.03, 0.12) * canvas.noise(2 * radius_px)
    u = (u + dice.between(0, 0.3) * v) / dice.between(1.6, 3.4)
    v = v / dice.between(3.8, 5.2)
    outwards = length(u, v) + warp
    shading = np.full(canvas.shape, dice.between(0.6, 1.1), np.float32)
    for groove in (dice.between(0.7, 0.85), dice.between(0.4, 0.65)):
        depth = dice.between(0.1, 0.7) * step(0.3 + dice.around(0.5) * u - v)
        shading *= 1 - depth * bell((outwards - groove) / dice.between(0.05, 0.15))
    bowl = length(u + dice.between(0, 0.35), (v - dice.between(0, 0.2)) * dice.between(1, 1.7)) + 1.5 * warp
    shading *= 1 - dice.between(0.3, 0.9) * step((dice.between(0.25, 0.55) - bowl) * dice.scale(2.5, 12))
    return step((1 - outwards) * 15), shading


def _nose_and_mouth(canvas: Canvas, u: Array, v: Array, shades: Shades) -> None:
    dice = canvas.dice
    wing = length(u / 3, (v - NOSTRIL[1] + 1) / 2)
    below = v - NOSTRIL[1]
    canvas.light *= 1 - dice.between(0.1, 0.5) * bell((wing - 1) / 0.2) * step(below + 2)
    aside = u - NOSTRIL[0]
    nostril = length(aside, (below + dice.around(0.3) * aside) * dice.between(1, 2.2))
    canvas.light *= 1 - dice.between(0.4, 0.95) * step((dice.between(0.6, 1) - nostril) * dice.scale(1.2, 6))

    across = u / dice.between(3.4, 4.8)
    arch = 1 - across**2
    from_seam = abs(v - MOUTH[1] + dice.around(0.5) * np.minimum(across, 1.5) ** 2)
    gap = dice.between(0.1, 1.4) if dice.chance(0.4) else 0.1
    lips = step(((gap + dice.between(1, 1.8)) * arch - from_seam) * 3)
    canvas.light *= 1 - dice.between(0.1, 0.6) * lips
    canvas.paint(step((gap * arch - from_seam) * 5), shades.hair if dice.chance(0.7) else shades.sclera)


def draw_false_iris(canvas: Canvas, false_iris: Pose) -> list[Pose]:
    """A head with an ear, a nostril, the mouth, a socket or a spectacle lens at that pose. Returns its eyes."""
    dice = canvas.dice
    place, least, most = FALSE_IRISES[dice.count(0, len(FALSE_IRISES) - 1)]
    scaled = replace(false_iris, radius=false_iris.radius / dice.scale(least, most))
    head = scaled.moved(-place[0] + dice.around(0.3), -place[1] + dice.around(0.3))
    shades = Shades(dice)
    face.draw_skin(canvas, shades, head.radius)
    draw_head(canvas, head, shades)
    eyes = [head.moved(side * EYE[0], 0) for side in (-1, 1)]
    for pose in eyes:
        eye = EyeDrawing(canvas, pose, shades)
        eye.draw()
        if dice.chance(0.4):
            face.draw_dark_socket(eye)
        elif dice.chance(0.6):
            face.draw_glasses(eye)
        else:
            face.draw_surroundings(eye)
    canvas.light *= dice.between(0.4, 1) / max(shades.skin, 0.6)
    return eyes

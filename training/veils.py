"""Faint things in front of an iris. They show only in a close-up, and strangers who share them would seem to match."""

import math

import numpy as np

from training.anatomy import ALONG
from training.canvas import Canvas, Pose, bell, blur, step

PLAIN_GLARE = 0.2  # glare that adds this share to the light beneath it is labelled in full


def draw_soft_glare(canvas: Canvas, pose: Pose) -> None:
    """Patches and streaks of added light, through which the iris still shows."""
    dice = canvas.dice
    u, v = pose.from_pixels(canvas.x, canvas.y)
    glare = np.zeros(canvas.shape, np.float32)
    for _ in range(dice.count(1, 3)):
        turn = dice.between(0, math.pi)
        right = u - dice.around(0.45)
        down = v - dice.around(0.45)
        along = right * math.cos(turn) + down * math.sin(turn)
        across = down * math.cos(turn) - right * math.sin(turn)
        if dice.chance(0.5):
            glare += (
                dice.scale(0.12, 0.7) * bell(along / dice.between(0.15, 0.45)) * bell(across / dice.between(0.1, 0.25))
            )
        else:
            glare += dice.scale(0.06, 0.35) * bell(along / dice.scale(0.7, 8)) * bell(across / dice.between(0.03, 0.1))
    canvas.mark("glare", step(glare / (PLAIN_GLARE * (canvas.light + 0.1)) - 0.6))
    canvas.light += glare


def draw_stray_lashes(canvas: Canvas, pose: Pose) -> None:
    """Long, thin and half transparent, from above the iris to well down it. The label is broader than they are."""
    dice = canvas.dice
    rng = canvas.dice.rng
    count = int(dice.scale(4, 45))
    roots = rng.uniform(-1.2, 1.2, (count, 1))
    sweep = roots * dice.between(0, 0.5) + rng.normal(dice.around(0.15), 0.15, (count, 1))
    top = -dice.between(0.8, 1.3)
    tips = rng.uniform(-0.4, dice.between(0.3, 1.1), (count, 1))
    lines = pose.to_pixels(roots + sweep * ALONG ** dice.between(1, 1.6), top + (tips - top) * ALONG)
    cover = blur(canvas.strokes(lines, pose.radius * dice.between(0.008, 0.025)), dice.between(0.3, 0.8))
    canvas.light *= 1 - dice.between(0.25, 0.7) * cover
    canvas.mark("lashes", np.minimum(2 * cover, 1))

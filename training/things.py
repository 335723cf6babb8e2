"""Things that are no human eye, above all the round ones."""

import math

import cv2
import numpy as np

from training.canvas import Canvas, Pose, bell, blur, length, step


def draw_clutter(canvas: Canvas) -> None:
    """A background: a plain wall, cloudy noise, or overlapping shapes of all sizes, as in any photograph."""
    dice = canvas.dice
    height, width = canvas.shape
    canvas.light = np.full(canvas.shape, dice.between(0.03, 1), np.float32)
    for _ in range(int(dice.scale(1, 80)) - 1):
        centre = (dice.count(0, width), dice.count(0, height))
        size = dice.scale(2, 50)
        if dice.chance(0.5):
            axes = int(size), int(size * dice.scale(0.3, 1))
            cv2.ellipse(
                canvas.light,
                centre,
                axes,
                angle=dice.between(0, 180),
                startAngle=0,
                endAngle=360,
                color=dice.between(0, 1),
                thickness=cv2.FILLED,
            )
        else:
            corners = dice.rng.normal(centre, size, (4, 2)).astype(np.int32)
            cv2.fillPoly(canvas.light, [corners], dice.between(0, 1))
    for _ in range(dice.count(0, 3)):
        canvas.light *= np.exp(dice.scale(0.02, 0.5) * canvas.noise(dice.scale(1, 40), dice.scale(1, 40)))


def draw_ring(canvas: Canvas, pose: Pose) -> None:
    """A washer, a doughnut, a wheel or a target."""
    dice = canvas.dice
    u, v = pose.from_pixels(canvas.x, canvas.y)
    distance = length(u, v * dice.between(1, 1.15))
    hole = dice.between(0.15, 0.6)
    across = ((distance - hole) / (1 - hole)).clip(0, 1)
    cover = step((1 - distance) * pose.radius)
    if dice.chance(0.5):  # on a plain ground
        canvas.paint(np.full(canvas.shape, dice.between(0.85, 1), np.float32), dice.between(0.5, 1))
    if dice.chance(0.4):  # its shadow
        depth = dice.between(0, 0.7)
        canvas.light *= 1 - depth * step((1 - length(u - dice.around(0.1), v - 0.1)) * 6)
    brightest = dice.between(0.2, 0.9)
    roundness = dice.at_times(dice.between(0, 0.7), 0.6)
    shade = brightest * (1 - roundness * (2 * across - 1) ** 2)
    if dice.chance(0.4):  # spokes and a tyre
        spokes = np.sin(dice.count(5, 40) * np.arctan2(v, u))
        shade *= 1 - dice.between(0.25, 0.9) * step((spokes - dice.between(-0.6, 0.8)) * dice.scale(0.5, 5))
        shade *= 1 - dice.between(0, 0.9) * step((distance - dice.between(0.75, 1)) * pose.radius)
    elif dice.chance(0.6):  # sprinkles, crumbs or a grain
        for sign in (1, -1):
            sprinkles = canvas.noise(pose.radius * dice.between(0.04, 0.14)) - dice.between(0.2, 1.6)
            shade += sign * dice.scale(0.05, 0.6) * step(dice.scale(0.5, 4) * sprinkles)
    elif dice.chance(0.3):  # grooves
        shade *= 1 + dice.between(0.1, 0.6) * np.sin(across * dice.between(8, 30))
    shade = shade.clip(0.02) * np.exp(
        dice.scale(0.003, 0.1) * canvas.noise(dice.scale(1, 8)) + dice.around(0.1) * u.clip(-1, 1)
    )
    middle = step((hole - distance) * pose.radius)
    if dice.chance(0.6):
        canvas.paint(cover, shade + middle * (dice.between(0, 0.15) - shade))
    else:
        canvas.paint(cover * (1 - middle), shade)


def draw_animal_eye(canvas: Canvas, pose: Pose) -> None:
    """Fur, and an iris that fills a dark-rimmed opening around an upright pupil."""
    dice = canvas.dice
    u, v = pose.from_pixels(canvas.x, canvas.y)
    fur = canvas.noise(dice.between(1.2, 3), dice.between(2, 9))
    fur += canvas.noise(dice.between(2, 9), dice.between(1.2, 3))
    coat = dice.between(0.05, 0.4) * canvas.noise(pose.radius * dice.between(0.4, 1.2))
    canvas.light = dice.between(0.2, 0.7) * np.exp(dice.scale(0.025, 0.2) * fur + coat)
    slant = dice.around(0.3)
    opening = length(u / dice.between(1, 1.25), (v + slant * u) / dice.between(0.75, 1))
    rim = length(u / dice.between(1.15, 1.6), (v + 1.5 * slant * u) / dice.between(0.95, 1.2))
    canvas.paint(step((1 - rim + 0.03 * fur) * dice.between(3, 10)), dice.between(0.02, 0.15))
    shading = dice.between(0, 0.5) * v.clip(-1, 1) + 0.06 * canvas.noise(4)
    shading -= dice.between(0, 0.7) * opening.clip(0, 1) ** 4
    canvas.paint(step((1 - opening) * 12), dice.between(0.25, 0.75) * np.exp(shading))
    tall = dice.between(0.4, 0.8)
    pupil = length(u / (tall * dice.between(0.25, 0.9)), (v + dice.between(0, 0.2)) / tall)
    canvas.paint(step((1 - pupil) * 8), dice.between(0.02, 0.12))
    under_the_lid = bell((v + slant * u + 0.9) / 0.4)
    canvas.light *= 1 - dice.between(0, 0.8) * under_the_lid * step((1.1 - opening) * 5)
    for _ in range(dice.count(0, 2)):
        glint = length(u - dice.around(0.2), v + 0.3 - dice.around(0.2)) / dice.between(0.05, 0.25)
        canvas.paint(bell(glint**2), dice.between(0.3, 1))


def draw_smudge(canvas: Canvas, pose: Pose) -> None:
    """A dark or a pale blot, such as a nostril, a knot or a cup."""
    dice = canvas.dice
    u, v = pose.from_pixels(canvas.x, canvas.y)
    for size in (1, dice.between(0.2, 0.9))[: dice.count(1, 2)]:
        distance = length(u - dice.around(0.15), (v - dice.around(0.15)) * dice.scale(0.8, 2)) / size
        distance += dice.scale(0.01, 0.25) * canvas.noise(pose.radius * dice.between(0.2, 1))
        canvas.paint(step((1 - distance) * dice.scale(2, 30)) * dice.between(0.5, 1), dice.between(0, 1) ** 2)


def draw_sign(canvas: Canvas, pose: Pose) -> None:
    """A round letter or digit among others: printed, or glowing and out of focus."""
    dice = canvas.dice
    layer = np.zeros(canvas.shape, np.uint8)
    thickness = max(round(pose.radius * dice.between(0.15, 0.7)), 1)
    if dice.chance(0.5):
        axes = round(0.75 * pose.radius * dice.between(0.7, 1)), round(0.75 * pose.radius)
        centre = round(pose.x), round(pose.y)
        cv2.ellipse(
            layer,
            centre,
            axes,
            angle=0,
            startAngle=0,
            endAngle=360,
            color=255,
            thickness=thickness,
            lineType=cv2.LINE_AA,
        )
    else:
        text = "".join(dice.rng.choice(list("OOo0QGCD@869e"), dice.count(0, 1) * 2 + 1))
        font = cv2.FONT_HERSHEY_SIMPLEX, pose.radius / 12
        (width, height), _ = cv2.getTextSize(text, *font, thickness)
        cv2.putText(layer, text, (round(pose.x - width / 2), round(pose.y + height / 2)), *font, 255, thickness)
    wear = step(1 + dice.between(0, 0.6) * canvas.noise(0.4 * pose.radius) - 0.5)
    cover = layer * np.float32(1 / 255) * wear
    cover = blur(cover, max(pose.radius * dice.scale(0.01, 0.15), 0.4))
    glowing = dice.chance(0.5)
    ground = dice.between(0.02, 0.2) if glowing else dice.between(0.4, 1)
    canvas.paint(np.full(canvas.shape, dice.between(0.6, 1), np.float32), ground)
    canvas.paint(cover, ground + dice.scale(0.1, 0.8) if glowing else ground * dice.between(0, 0.7))


def draw_folds(canvas: Canvas, pose: Pose) -> None:
    """Cloth, knuckles, bark or curls: ridges and hollows that are lit from one side."""
    dice = canvas.dice
    height = canvas.noise(pose.radius * dice.scale(0.4, 1.6), pose.radius * dice.scale(0.4, 1.6))
    creases = bell(height / dice.scale(0.1, 0.8))
    hollows = step((height - dice.between(0.5, 1.5)) * dice.scale(0.7, 4))
    slope = np.gradient(height, axis=dice.count(0, 1)) * pose.radius
    grain = canvas.noise(dice.scale(1, 12), dice.scale(1, 12))
    shading = dice.around(0.1) * slope - dice.between(0, 1) * creases - dice.between(0, 2) * hollows
    canvas.light = dice.between(0.2, 0.9) * np.exp(shading + dice.scale(0.01, 0.3) * grain)


def draw_caption(canvas: Canvas) -> None:
    """A time stamp or a camera's name, burnt into the picture."""
    dice = canvas.dice
    height, width = canvas.shape
    text = "".join(chr(dice.count(ord("0"), ord("Z"))) for _ in range(dice.count(4, 20)))
    layer = np.zeros(canvas.shape, np.uint8)
    corner = dice.count(0, width // 2), math.floor(height * (0.55 + dice.sign() * dice.between(0.3, 0.43)))
    cv2.putText(layer, text, corner, cv2.FONT_HERSHEY_SIMPLEX, dice.between(0.2, 0.5), color=255, lineType=cv2.LINE_AA)
    canvas.hide(layer * np.float32(1 / 255), float(dice.chance(0.7)))

"""Pictures of eyes, on paper and on screens. Each function gives their light, and the size of their marks in pixels."""

import math

import cv2
import numpy as np

from fastiris.checks import Array
from training.canvas import Canvas, blur, step
from training.fakes.patterns import LEAST_PITCH_PX, dot_screen, turned, wave, white_noise
from training.fakes.sitters import Sitter

STREAK_PITCH_PX = 10.0  # streaks and mottle still show through the blur that would hide dots this far apart


def _first_photograph(canvas: Canvas, light: Array) -> Array:
    """What was sent to the printer or the screen."""
    dice = canvas.dice
    light = blur(light, dice.scale(0.4, 1.8)) + dice.scale(0.001, 0.01) * white_noise(dice, light.shape)
    return light.clip(0.001, 1) ** dice.scale(0.55, 1.4)


def _halftone(canvas: Canvas, tone: Array, pitch_px: float) -> Array:
    """A laser printer's or a press's dots: one screen for black, or one for each of several inks."""
    dice = canvas.dice
    angle = dice.count(0, 1) * math.pi / 4 + dice.around(0.05) if dice.chance(0.6) else dice.between(0, math.pi)
    inks = 1 if dice.chance(0.75) else dice.count(2, 3)
    printed = np.zeros_like(tone)
    for ink in range(inks):
        across, down = turned(canvas.x / pitch_px, canvas.y / pitch_px, angle + ink * math.pi / 6)
        ragged = dot_screen(dice, across, down) + dice.scale(0.01, 0.15) * white_noise(dice, tone.shape)
        printed += step((tone - ragged) * dice.between(2, 6)) / inks
    return printed


def _droplets(canvas: Canvas, tone: Array, pitch_px: float) -> Array:
    """An inkjet's drops, which keep their distance but form no grid."""
    scatter = canvas.noise(pitch_px / 2)
    scatter -= canvas.dice.between(0.3, 1) * blur(scatter, pitch_px / 2)
    return step((tone - 0.5 - 0.28 * scatter / float(scatter.std())) * 4)


def _streaks_and_grain(canvas: Canvas, strength: float) -> Array:
    """What the drum or the nozzles leave along and across the page, and the paper's own fibres."""
    dice = canvas.dice
    marks: Array = dice.between(0.2, 1) * canvas.noise(dice.scale(1.5, 4))
    marks += dice.between(0, 0.6) * canvas.noise(dice.scale(4, 12))
    for upright in (True, False):
        for width_px in (dice.scale(1.5, 5), dice.scale(4, 25)):
            length_px = dice.scale(25, 500)
            streaks = canvas.noise(width_px, length_px) if upright else canvas.noise(length_px, width_px)
            marks += dice.between(0.2, 1) * dice.chance(0.7) * streaks
    if dice.chance(0.5):  # the page is not held straight
        middle = canvas.shape[1] / 2, canvas.shape[0] / 2
        turn = cv2.getRotationMatrix2D(middle, dice.around(5), 1)
        marks = cv2.warpAffine(marks, turn, canvas.shape[::-1], borderMode=cv2.BORDER_REFLECT)
    return 1 + strength * marks


def on_paper(sitter: Sitter, light: Array) -> tuple[Array, float]:
    """Ink is never quite black, least of all in infrared, and a printed glint is no brighter than the paper."""
    canvas, dice = sitter.canvas, sitter.canvas.dice
    tone = _first_photograph(canvas, light)
    if dice.chance(0.55):
        pitch_px = max(dice.scale(0.025, 0.1) * sitter.iris.radius, LEAST_PITCH_PX)
        print_with = _halftone if dice.chance(0.7) else _droplets
        sharpness = dice.scale(0.25, 1)
        dots = blur(print_with(canvas, tone, pitch_px), dice.between(0.3, 0.2 * pitch_px))
        tone += sharpness * (dots - tone)
        black = dice.scale(0.04, 0.6)
        roughness = dice.scale(0.002, 0.02)
    else:  # dots too fine for the camera
        pitch_px = STREAK_PITCH_PX
        black = dice.between(0.15, 0.7)
        roughness = dice.scale(0.008, 0.03)
    page = (black + (1 - black) * tone) * _streaks_and_grain(canvas, roughness)
    page *= dice.between(0.5, 1.1) * np.exp(dice.around(0.12) * sitter.u / 2)
    if dice.chance(0.1):  # a live pupil looks through a hole, to give real glints
        page += sitter.in_pupil() * (light - page)
    return page, pitch_px


def on_screen(sitter: Sitter, light: Array) -> tuple[Array, float]:
    """A grid of pixels with dark gaps or, where that is too fine for the camera, the moiré that it makes."""
    canvas, dice = sitter.canvas, sitter.canvas.dice
    tone = _first_photograph(canvas, light)
    pitch_px = max(dice.scale(0.022, 0.09) * sitter.iris.radius, LEAST_PITCH_PX)
    angle = dice.around(0.06) * dice.chance(0.75)
    if dice.chance(0.3):  # moiré magnifies every turn and every bend of the lens
        pitch_px = dice.scale(4, 16)
        bend = dice.around(0.1) * sitter.u * sitter.u + dice.around(0.1) * sitter.u * sitter.v
        across, down = turned(sitter.u + bend, sitter.v + dice.around(1) * bend, dice.around(0.5))
        across *= sitter.iris.radius / pitch_px
        down *= sitter.iris.radius / pitch_px * dice.scale(0.7, 1.4)
        grid = 1 + dice.scale(0.025, 0.15) * (wave(dice, across) + dice.scale(0.6, 1.6) * wave(dice, down))
    else:
        across, down = turned(canvas.x / pitch_px, canvas.y / pitch_px, angle)
        if dice.chance(0.5) and pitch_px < 6:  # each of the screen's pixels has one shade
            x, y = turned(np.rint(across) * pitch_px, np.rint(down) * pitch_px, -angle)
            tone = cv2.remap(tone, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        depth = dice.scale(0.08, 0.7)
        gap = dice.scale(1, 4)  # the higher, the narrower
        grid = 1 - depth * (0.5 + 0.5 * wave(dice, across)) ** gap
        grid *= 1 - min(depth * dice.scale(0.45, 1.6), 0.9) * (0.5 + 0.5 * wave(dice, down)) ** gap
        grid /= grid.mean() ** dice.between(0.3, 1)
    black = dice.scale(0.01, 0.3)
    return (black + (1 - black) * tone) * grid * dice.between(0.6, 1.15), pitch_px

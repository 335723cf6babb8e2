"""What each network is shown of a scene, what it should answer, and how a wrong answer is scored."""

import math
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch.nn import functional

from fastiris.checks import Array
from fastiris.eye.networks import CELL_PX, CLOSE_UP_RADIUS_PX, CLOSE_UP_SIDE, MAPS, THUMBNAIL_SHAPE, standardise
from training.canvas import Dice, Pose, length
from training.scenes import DRAWN_RADIUS_PX, Kind, Scene

GRAIN = np.random.default_rng(0).standard_normal((256, 256), np.float32)
MAP_WEIGHTS = torch.tensor([3.0, 2.0, 1.0, 1.0, 1.0])  # the boundaries matter most, and the pupil's is the shortest
MOST_TILT = 1.2  # radians; a close-up that is turned further is taken again, so its maps count for less


class Viewpoint:
    """A random zoom, turn, shift and mirroring, which makes many pictures of one drawing."""

    def __init__(
        self, dice: Dice, scene: Scene, shape: tuple[int, int], zoom: float, shift_px: float, turn: float = 0.0
    ) -> None:
        self.shape = shape
        self.zoom = zoom
        self.turn = turn + dice.around(0.05)
        self.mirror = dice.sign()
        cos = zoom * math.cos(self.turn)
        sin = zoom * math.sin(self.turn)
        linear = np.array([[self.mirror * cos, -sin], [self.mirror * sin, cos]])
        source, target = ((np.array(each[::-1]) - 1) / 2 for each in (scene.picture.shape, shape))
        self.matrix = np.column_stack([linear, target + dice.rng.normal(0, shift_px, 2) - linear @ source])

    def of_picture(self, picture: Array) -> Array:
        return cv2.warpAffine(picture, self.matrix, self.shape[::-1], borderMode=cv2.BORDER_REPLICATE)

    def of_labels(self, labels: Array) -> Array:
        """Labels have half the resolution, before and after."""
        linear = self.matrix[:, :2]
        shift = self.matrix[:, 2]
        halved = np.column_stack([linear, (linear.sum(1) / 2 + shift - 0.5) / 2])
        size = self.shape[1] // 2, self.shape[0] // 2
        return np.stack([cv2.warpAffine(each, halved, size, borderMode=cv2.BORDER_REPLICATE) for each in labels])

    def of_pose(self, pose: Pose) -> Pose:
        x, y = self.matrix @ (pose.x, pose.y, 1)
        level = math.atan2(pose.stretch[1] * math.sin(pose.tilt), pose.stretch[0] * math.cos(pose.tilt))
        return replace(pose, x=x, y=y, radius=pose.radius * self.zoom, tilt=self.mirror * level + self.turn)


def _develop(dice: Dice, view: Array) -> Array:
    """A random response curve, exposure, haze and grain."""
    exposure = dice.scale(0.12, 1) if dice.chance(0.2) else dice.scale(0.8, 1.25)
    haze = dice.at_times(dice.between(-0.08, 0.3), 0.3)
    curve = 255 * exposure * (haze + (1 - haze) * np.linspace(0, 1, 256) ** dice.scale(0.48, 1.5))
    top = dice.count(0, 256 - view.shape[0])
    left = dice.count(0, 256 - view.shape[1])
    grain = dice.scale(0.2, 3.5) * math.sqrt(exposure) * GRAIN[top : top + view.shape[0], left : left + view.shape[1]]
    return standardise((cv2.LUT(view, curve.astype(np.float32)) + grain).clip(0, 255))[None]


def finder_example(dice: Dice, scene: Scene) -> tuple[Array, ...]:
    """The thumbnail; each cell's answer; and how much each part of that answer counts."""
    zoom = THUMBNAIL_SHAPE[1] / scene.picture.shape[1] * dice.scale(0.88, 1.15)
    turn = dice.at_times(math.pi, 0.27)  # far more often than any camera, or it would learn to say upright always
    viewpoint = Viewpoint(dice, scene, THUMBNAIL_SHAPE, zoom, shift_px=2, turn=turn)
    y, x = (np.arange(0, side, CELL_PX, dtype=np.float32) + (CELL_PX - 1) / 2 for side in THUMBNAIL_SHAPE)
    answer, weight = np.zeros((2, 6, len(y), len(x)), np.float32)
    weight[:2] = 1
    for kind, pose in scene.subjects:
        if kind == Kind.NO_EYE:
            continue
        pose = viewpoint.of_pose(pose)
        dx, dy = np.meshgrid(float(pose.x) - x, float(pose.y) - y)
        distance = length(dx, dy) / max(0.4 * pose.radius, 0.75 * CELL_PX)
        near = distance < 1
        weight[:2, distance < 1.6] = 0  # neither right nor wrong
        weight[:2, near] = 12 / max(near.sum(), 3)
        answer[kind, near] = 1
        around = distance < 1.3
        answer[2, around] = dx[around] / CELL_PX
        answer[3, around] = dy[around] / CELL_PX
        answer[4, around] = math.log(pose.radius / CELL_PX)
        answer[5, around] = pose.tilt
        importance = (1 if kind == Kind.OPEN else 0.2) / max(around.sum(), 1)
        weight[2:4, around] = importance * CELL_PX / max(pose.radius, 4)
        weight[4:, around] = 1.5 * importance
    return _develop(dice, viewpoint.of_picture(scene.picture)), answer, weight


def _tilt_errors(said: torch.Tensor, tilt: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The errors of the line through the eye's corners, and of which side of it is up. See `fastiris.eye.tilt`."""
    line = torch.stack([torch.cos(2 * tilt), torch.sin(2 * tilt)], 1)
    of_line = functional.smooth_l1_loss(said[:, :2], line, reduction="none", beta=0.08).sum(1) / 2
    log_odds = said[:, 2] * torch.cos(tilt) + said[:, 3] * torch.sin(tilt)
    return of_line, functional.softplus(-log_odds)


def finder_loss(output: torch.Tensor, answer: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    """The errors of presence, of place and size, and of the tilt."""
    presence = functional.binary_cross_entropy_with_logits(output[:, :2], answer[:, :2], weight[:, :2], reduction="sum")
    place = functional.smooth_l1_loss(output[:, 2:5], answer[:, 2:5], reduction="none", beta=0.03) * weight[:, 2:5]
    of_line, of_side = (torch.sum(each * weight[:, 5]) for each in _tilt_errors(output[:, 5:], answer[:, 5]))
    return torch.stack([0.08 * presence, *place.sum((0, 2, 3)), 0.6 * of_line, 0.4 * of_side]) / len(output)


def outliner_example(dice: Dice, scene: Scene) -> tuple[Array, ...]:
    """The close-up, as far off as the finder may be; its maps; and whether it is an open eye, and its tilt."""
    far_off = dice.chance(0.22)
    error = dice.scale(0.75, 1.6) if far_off else math.exp(dice.around(0.07))
    shift_px = 4 if far_off else 1.8
    zoom = CLOSE_UP_RADIUS_PX / DRAWN_RADIUS_PX * error
    viewpoint = Viewpoint(dice, scene, (CLOSE_UP_SIDE, CLOSE_UP_SIDE), zoom, shift_px)
    kind, pose = scene.subjects[0]
    assert scene.labels is not None
    facts = np.array([kind == Kind.OPEN, viewpoint.of_pose(pose).tilt], np.float32)
    return _develop(dice, viewpoint.of_picture(scene.picture)), viewpoint.of_labels(scene.labels), facts


def outliner_loss(output: torch.Tensor, maps: torch.Tensor, facts: torch.Tensor) -> torch.Tensor:
    """The error of each map, of eye or not, and of the tilt. Only an open eye has maps and a tilt to get wrong."""
    is_eye, tilt = facts.T
    truth = functional.pixel_unshuffle(maps, 2).contiguous(memory_format=torch.channels_last) / 255
    map_channels = truth.shape[1]
    errors = functional.binary_cross_entropy_with_logits(output[:, :map_channels], truth, reduction="none").mean((2, 3))
    importance = is_eye * torch.where(tilt.abs() < MOST_TILT, 1.0, 0.3)
    of_maps = (errors * importance[:, None]).reshape(len(output), len(MAPS), 4).mean((0, 2))
    said = output[:, map_channels:].mean((2, 3))
    of_eye = functional.binary_cross_entropy_with_logits(said[:, 0], is_eye)
    of_line, of_side = (torch.mean(each * is_eye) for each in _tilt_errors(said[:, 1:], tilt))
    return torch.stack([*(MAP_WEIGHTS * of_maps), 0.12 * of_eye, 0.09 * of_line, 0.06 * of_side])

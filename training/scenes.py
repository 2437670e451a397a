"""Drawn scenes that eye-tracking sets lack: search arrays, lone objects and movers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
WIDTH, HEIGHT = 480, 360
# Outlines of radius 1: a disc, a bar, a square and a triangle.
SHAPES = [
    np.array([(np.cos(a), np.sin(a)) for a in np.linspace(0, 2 * np.pi, 24, endpoint=False)]),
    np.array([(-0.3, -1.2), (0.3, -1.2), (0.3, 1.2), (-0.3, 1.2)]),
    np.array([(-0.85, -0.85), (0.85, -0.85), (0.85, 0.85), (-0.85, 0.85)]),
    np.array([(0, -1.1), (1, 0.7), (-1, 0.7)]),
]


@dataclass(frozen=True)
class Item:
    shape: int
    radius: float
    angle: float
    color: NDArray[np.float64]
    step: tuple[float, float] = (0, 0)  # pixels a frame
    appears: bool = False

    def draw(self, picture: Pixels, at: NDArray[np.float64], before: bool) -> None:
        if not (before and self.appears):
            cos, sin = np.cos(self.angle), np.sin(self.angle)
            outline = self.radius * SHAPES[self.shape] @ [[cos, sin], [-sin, cos]] + at - before * np.array(self.step)
            cv2.fillPoly(picture, [(16 * outline).astype(np.int32)], self.color.tolist(), cv2.LINE_AA, 4)


@dataclass(frozen=True)
class Scene:
    before: Pixels
    now: Pixels
    looks: NDArray[np.float64]  # one (x, y) for each imagined fixation


def color_apart(rng: np.random.Generator, *others: NDArray[np.float64]) -> NDArray[np.float64]:
    while True:
        color = np.resize(rng.uniform(0, 255, rng.choice([1, 3, 3])), 3)
        if all(np.linalg.norm(color - other) > 110 for other in others):
            return color


def scene(rng: np.random.Generator) -> Scene:
    """One odd item among others, or alone. It draws most of the looks."""
    ground, kind = color_apart(rng), rng.choice(["color", "color", "tilt", "size", "lone", "move", "move", "appear"])
    spacing = rng.uniform(50, 105)
    shape = 1 if kind == "tilt" else int(rng.integers(len(SHAPES)))
    common = Item(shape, spacing * rng.uniform(0.12, 0.24), rng.uniform(0, np.pi), color_apart(rng, ground))
    speed, heading = rng.uniform(1, 6), rng.uniform(0, 2 * np.pi)
    step = (speed * np.cos(heading), speed * np.sin(heading))
    odd = {
        "color": replace(common, color=color_apart(rng, ground, common.color)),
        "tilt": replace(common, angle=common.angle + rng.uniform(0.7, np.pi - 0.7)),
        "size": replace(common, radius=1.9 * common.radius),
        "lone": replace(common, radius=rng.uniform(3, 30), step=step if rng.random() < 0.5 else (0, 0)),
        "move": replace(common, step=step),
        "appear": replace(common, appears=True),
    }[kind]
    axes = [side / 2 + spacing * (np.arange(n := int(side / spacing)) - (n - 1) / 2) for side in (WIDTH, HEIGHT)]
    places = np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)
    places = rng.permutation(places + spacing * rng.uniform(-0.2, 0.2, places.shape))[: 1 if kind == "lone" else None]
    blotches = rng.normal(ground, rng.choice([0, 0, 4, 10]), (rng.integers(3, 12), rng.integers(4, 16), 3))
    backdrop = cv2.resize(blotches, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC).clip(0, 255).astype(np.uint8)
    before, now = backdrop.copy(), backdrop.copy()
    for index, at in enumerate(places):
        for picture in (before, now):
            (common if index else odd).draw(picture, at, picture is before)
    return Scene(before, now, np.vstack([places, *[places[:1]] * (2 * len(places))]))


def scenes(count: int, seed: int) -> Iterator[Scene]:
    rng = np.random.default_rng(seed)
    return (scene(rng) for _ in range(count))

"""Augmentation: a bank of cropped, turned and pasted views of the examples, kept on the device."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from data import DRAWN, LOG_STEPS, Example
from network import OPPONENTS, TEMPORAL_LEVEL, input_size

WIDTH, HEIGHT = input_size(4, 3)
GRID = HEIGHT // 4, WIDTH // 4  # where densities are compared
SOURCE_SIDE, DENSITY_SIDE = 448, 112  # examples are stretched to squares, so that they stack
BLUR = 0.014  # of a fixation, as a share of the picture's side: under half a degree
# How often a frame and a drawn scene are shown, against a photograph.
FRAME_WEIGHT, DRAWN_WEIGHT = 0.4, 0.25
CHUNK = 256


@dataclass
class Views:
    pixels: Tensor  # [view, row, column, RGB]
    temporal: Tensor  # [view, flicker or motion, row, column]
    looks: Tensor  # [view, *GRID]: the share of the example's fixations in each cell
    place: Tensor  # [view, *GRID, (u, v)] in the example; beyond ±1 nobody's gaze was recorded
    source: Tensor  # [view]: the index of the set

    def map(self, change: Callable[[Tensor], Tensor]) -> "Views":
        return Views(*(change(getattr(self, field.name)) for field in fields(self)))

    def __getitem__(self, index: Tensor | slice) -> "Views":
        return self.map(lambda tensor: tensor[index])

    def __setitem__(self, index: slice, views: "Views") -> None:
        for field in fields(self):
            getattr(self, field.name)[index] = getattr(views, field.name)

    def __len__(self) -> int:
        return len(self.source)


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape).uniform_(low, high)


def density(example: Example) -> Tensor:
    spread = BLUR * DENSITY_SIDE * (2 if example.temporal is not None and example.temporal.any() else 1) ** 0.5
    cells = np.arange(DENSITY_SIDE) + 0.5
    x, y = np.exp(-0.5 * ((cells - DENSITY_SIDE * example.looks.T[:, :, None]) / spread) ** 2)
    return torch.from_numpy((y.T @ x) / max(y.sum(1) @ x.sum(1), 1e-9)).float()


class Examples:
    """Tensors go to PyTorch's default device."""

    def __init__(self, examples: list[Example], sources: list[str]) -> None:
        def stack(arrays: list[np.ndarray]) -> Tensor:
            return torch.as_tensor(np.stack(arrays)).permute(0, 3, 1, 2)

        side = SOURCE_SIDE, SOURCE_SIDE
        self.pixels = stack([cv2.resize(e.picture, side, interpolation=cv2.INTER_CUBIC) for e in examples]).flip(1)
        self.temporal = (stack([np.asarray(e.temporal) for e in examples]) / LOG_STEPS).expm1()
        self.looks = torch.stack([density(e) for e in examples]).to(self.pixels.device)[:, None]
        self.aspect = torch.tensor([e.picture.shape[1] / e.picture.shape[0] for e in examples])
        self.source = torch.tensor([sources.index(e.source) for e in examples])
        _, owner, frames = np.unique([f"{e.source}/{e.stimulus}" for e in examples], False, True, True)
        weights = np.where(
            [e.source == DRAWN for e in examples], DRAWN_WEIGHT, np.where(frames[owner] > 1, FRAME_WEIGHT, 1)
        )
        self.weights = torch.as_tensor(weights)
        # Mirroring much of a drawn scene would give the odd item a twin.
        self.freedom = torch.tensor([0.4 if e.source == DRAWN else 1 for e in examples])

    def warp(self, index: Tensor, affine: Tensor) -> Views:
        """`affine` takes a view's (u, v, 1) to the example's (u, v). Beyond its edges, it is mirrored."""

        def places(height: int, width: int) -> Tensor:
            u, v = ((2 * torch.arange(side) + 1) / side - 1 for side in (width, height))
            across, down, offset = affine[:, None, None].unbind(4)
            return across * u[:, None] + down * v[:, None, None] + offset

        def sample(planes: Tensor, at: Tensor) -> Tensor:
            return functional.grid_sample(planes[index].float(), at, padding_mode="reflection", align_corners=False)

        place = places(*GRID)
        cell = (
            (affine[:, 0, 0] * affine[:, 1, 1] - affine[:, 0, 1] * affine[:, 1, 0]).abs()
            * DENSITY_SIDE**2
            / place[0, ..., 0].numel()
        )
        return Views(
            sample(self.pixels, places(HEIGHT, WIDTH)).round().byte().permute(0, 2, 3, 1),
            sample(self.temporal, places(HEIGHT >> TEMPORAL_LEVEL, WIDTH >> TEMPORAL_LEVEL)),
            sample(self.looks, place)[:, 0] * cell[:, None, None],
            place.half(),
            self.source[index],
        )

    def plain(self) -> Views:
        """Each example whole, stretched to the views' shape."""
        return self.warp(torch.arange(len(self.source)), torch.eye(2, 3).expand(len(self.source), 2, 3))

    def random(self, count: int) -> Views:
        index = torch.multinomial(self.weights, count, replacement=True)
        strength = uniform(0.1, 1, count) * self.freedom[index]
        zoom, angle = (strength * uniform(-0.55, 0.65, count)).exp(), strength * uniform(-0.3, 0.3, count)
        shape, flip = (WIDTH / HEIGHT) ** 0.5 * uniform(-0.1, 0.1, count).exp(), uniform(-1, 1, count).sign()
        turn = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], 1).view(-1, 2, 2)
        view = torch.stack([flip * shape, 1 / shape], 1) / zoom[:, None]
        example = self.aspect[index, None] ** torch.tensor([-0.5, 0.5])
        shift = strength[:, None] * uniform(-0.7, 0.7, count, 2)
        views = self.warp(index, torch.cat([example[:, :, None] * turn * view[:, None], shift[:, :, None]], 2))
        views.temporal *= (uniform(-0.5, 0.5, count).exp() * (torch.rand(count) > 0.1))[:, None, None, None]
        return views

    def pasted(self, count: int, drawn: int) -> Views:
        """Four views in ten have a part of another pasted over them. Drawn scenes stay whole."""
        views = self.random(count)
        other = views.map(lambda tensor: tensor.roll(1, 0))
        chosen = (torch.rand(count) < 0.4) & (views.source != drawn) & (other.source != drawn)
        middle, half = uniform(0, 1, 2, count, 1), uniform(0.2, 0.55, 2, count, 1)

        def box(height: int, width: int) -> Tensor:
            y, x = (((torch.arange(n) + 0.5) / n - middle[i]).abs() < half[i] for i, n in enumerate((height, width)))
            return y[:, :, None] & x[:, None] & chosen[:, None, None]

        views.pixels = torch.where(box(HEIGHT, WIDTH)[..., None], other.pixels, views.pixels)
        views.temporal = torch.where(box(*views.temporal.shape[2:])[:, None], other.temporal, views.temporal)
        views.place.masked_fill_(box(*GRID)[..., None], 2)
        return views

    def bank(self, count: int, drawn: int) -> Views:
        bank = self.random(1).map(lambda tensor: tensor.new_empty(count, *tensor.shape[1:]))
        for start in range(0, count, CHUNK):
            bank[start : start + CHUNK] = self.pasted(min(CHUNK, count - start), drawn)
        return bank


class Camera:
    """From pixels to the network's input, through a random exposure, white balance and noise."""

    def __init__(self, dtype: torch.dtype) -> None:
        self.matrix, self.gray, self.dtype = torch.tensor(OPPONENTS) / 64, torch.tensor([2.0, 0, 0]), dtype

    def plain(self, pixels: Tensor) -> Tensor:
        return (pixels.float() @ self.matrix - self.gray).permute(0, 3, 1, 2)

    def random(self, pixels: Tensor, keeps_color: Tensor) -> Tensor:
        count = len(pixels)
        saturation = uniform(-0.5, 0.35, count).exp() * ((torch.rand(count) > 0.08) | keeps_color)
        gains = torch.stack([torch.ones(count), saturation, saturation], 1) * uniform(-0.45, 0.25, count, 1).exp()
        balance = uniform(-0.1, 0.1, count, 3, 1).exp()
        matrix = (balance * self.matrix * gains[:, None]).to(self.dtype)[:, None, None]
        offset = (self.gray * (uniform(-0.25, 0.2, count, 1) - gains[:, :1])).to(self.dtype)[:, None, None]
        grain = (torch.rand(count, 1, 1, 1) ** 3 * (6 / 64)).to(self.dtype)
        out = offset.addcmul(torch.randn(pixels.shape, dtype=self.dtype), grain)
        for component, row in zip(torch.split(pixels, 1, 3), matrix.unbind(3), strict=True):
            out.addcmul_(component, row)
        return out.permute(0, 3, 1, 2)

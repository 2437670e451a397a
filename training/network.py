"""The readout. Its description is stored with the weights, and the engine follows that."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

Layer = dict[str, Any]
AREA = 352 * 256  # pixels of the network's picture, whatever its shape
MULTIPLE = 16  # of its sides
SIGMA = 0.6  # of the Gaussian that interpolates the last layer, in its cells
TEMPORAL_LEVEL = 3
# From R, G, B to luminance, R - G and B - (R + G) / 2.
OPPONENTS = ((1 / 3, 1, -0.5), (1 / 3, -1, -0.5), (1 / 3, 0, 1))


def conv(name: str, inputs: str, channels: int, kernel: int = 3, stride: int = 1, relu: bool = True) -> Layer:
    """Inputs are joined along their channels; those coarser than the first repeat their cells."""
    return {
        "name": name,
        "op": "conv",
        "inputs": inputs.split(),
        "channels": channels,
        "kernel": kernel,
        "stride": stride,
        "relu": relu,
    }


# The number in a name is the layer's stride in the picture.
LAYERS: list[Layer] = [
    {"name": "picture", "op": "picture"},
    {"name": "temporal8", "op": "temporal", "level": 3},
    {"name": "temporal16", "op": "temporal", "level": 4},
    conv("down2", "picture", 16, stride=2),
    conv("down4", "down2", 32, stride=2),
    conv("down8", "down4", 48, stride=2),
    conv("detail8", "down8", 48),
    conv("down16", "detail8", 80, stride=2),
    conv("detail16", "down16", 80),
    conv("down32", "detail16", 96, stride=2),
    conv("context32", "down32", 96),
    {"name": "gist", "op": "mean", "input": "detail16"},
    conv("join16", "detail16 context32 gist temporal16", 80, kernel=1),
    conv("up16", "join16", 64),
    conv("join8", "detail8 up16 temporal8", 32, kernel=1),
    conv("up8", "join8", 32),
    conv("logits", "up8", 1, kernel=1, relu=False),
]


def input_size(width: int, height: int) -> tuple[int, int]:
    """The width and height that the network sees a picture at."""
    sides = (AREA * width / height) ** 0.5, (AREA * height / width) ** 0.5
    across, down = (MULTIPLE * max(1, int(min(side, 2 * AREA**0.5) / MULTIPLE + 0.5)) for side in sides)
    return across, down


def interpolation(inputs: int, outputs: int) -> Tensor:
    """[output, input]: unit-sum Gaussians. Both sets of cells cover the same length."""
    at = ((torch.arange(outputs) + 0.5) * inputs / outputs - 0.5).clamp(0, inputs - 1)
    return (-0.5 * ((at[:, None] - torch.arange(inputs)) / SIGMA) ** 2).softmax(1)


def area_means(inputs: int, outputs: int) -> Tensor:
    """[output, input]: the mean over each output's share, which is widened to one input if it is less."""
    middle, half = (torch.arange(outputs)[:, None] + 0.5) * inputs / outputs, max(inputs / outputs, 1) / 2
    edges = torch.arange(inputs + 1).clamp(middle - half, middle + half)
    return functional.normalize(edges.diff(), 1)


def resample(planes: Tensor, taps: Callable[[int, int], Tensor], height: int, width: int) -> Tensor:
    return taps(planes.shape[-2], height) @ planes @ taps(planes.shape[-1], width).T


def center_bias(center: Tensor, u: Tensor, v: Tensor) -> Tensor:
    """The log-density that position alone gives; u and v run from -1 to 1 over the picture."""
    a, b, c = center[..., None, None].unbind(-3)
    return a * u * u + (b * v + c) * v


class Readout(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convs, self.norms, self.channels = nn.ModuleDict(), nn.ModuleDict(), dict[str, int]()
        for layer in LAYERS:
            name = layer["name"]
            if layer["op"] == "conv":
                inputs, outputs = sum(self.channels[source] for source in layer["inputs"]), layer["channels"]
                self.convs[name] = nn.Conv2d(
                    inputs, outputs, layer["kernel"], layer["stride"], layer["kernel"] // 2, bias=False
                )
                self.norms[name], self.channels[name] = nn.BatchNorm2d(outputs), outputs
            else:
                self.channels[name] = self.channels[layer["input"]] if layer["op"] == "mean" else 3 - ("level" in layer)

    def forward(self, opponents: Tensor, temporal: Tensor) -> dict[str, Tensor]:
        """Every layer, from (luminance - 128, RG, BY) / 64 and flicker and motion at TEMPORAL_LEVEL."""
        out: dict[str, Tensor] = {}
        for layer in LAYERS:
            name = layer["name"]
            if layer["op"] == "picture":
                value = opponents
            elif layer["op"] == "temporal":
                value = functional.avg_pool2d(temporal, 1 << layer["level"] - TEMPORAL_LEVEL).log1p()
            elif layer["op"] == "mean":
                value = out[layer["input"]].mean((2, 3), keepdim=True)
            else:
                value = self.norms[name](self.convs[name](join([out[source] for source in layer["inputs"]])))
                value = value.relu_() if layer["relu"] else value
            out[name] = value
        return out

    def export(self, center: Tensor, path: Path) -> None:
        """Folds batch normalization in, and writes half-precision weights."""
        tensors = {"center": center}
        for name, convolution in self.convs.items():
            norm = self.norms[name].state_dict()
            gain = norm["weight"] / (norm["running_var"] + 1e-5).sqrt()
            tensors[f"{name}.weight"] = convolution.state_dict()["weight"] * gain[:, None, None, None]
            tensors[f"{name}.bias"] = norm["bias"] - norm["running_mean"] * gain
        description = {"version": 1, "area": AREA, "sigma": SIGMA, "layers": LAYERS}
        halves = {name: tensor.detach().cpu().half().contiguous() for name, tensor in tensors.items()}
        save_file(halves, path, {"saliens": json.dumps(description)})

    def load(self, tensors: dict[str, Tensor]) -> None:
        """The inverse of `export`, for evaluation."""
        for name, convolution in self.convs.items():
            convolution.load_state_dict({"weight": tensors[f"{name}.weight"]})
            bias = tensors[f"{name}.bias"].float()
            identity = {"weight": torch.ones_like(bias), "running_mean": 0 * bias, "running_var": 1 - 1e-5 + 0 * bias}
            self.norms[name].load_state_dict({"bias": bias, **identity}, strict=False)
        self.eval()


def predict(weights: Path, pixels: Tensor, temporal: Tensor) -> Tensor:
    """What the engine computes from [row, column, RGB] and from flicker and motion on its grid."""
    readout, tensors, grid = Readout(), load_file(weights), temporal.shape[1:]
    readout.load(tensors)
    width, height = input_size(pixels.shape[1], pixels.shape[0])
    opponents = (pixels.float() @ torch.tensor(OPPONENTS) - torch.tensor([128, 0, 0])) / 64
    picture = resample(opponents.permute(2, 0, 1), area_means, height, width)
    temporal = resample(temporal, area_means, height >> TEMPORAL_LEVEL, width >> TEMPORAL_LEVEL)
    logits = resample(readout(picture[None], temporal[None])["logits"][0, 0], interpolation, *grid)
    v, u = ((2 * torch.arange(side) + 1) / side - 1 for side in grid)
    return (logits + center_bias(tensors["center"].float(), u, v[:, None])).flatten().softmax(0).view(grid).detach()


def join(inputs: list[Tensor]) -> Tensor:
    first, (height, width) = inputs[0], inputs[0].shape[2:]

    def repeat(coarse: Tensor) -> Tensor:
        if coarse.shape[2:] in ((height, width), (1, 1)):
            return coarse.expand(-1, -1, height, width)
        return functional.interpolate(coarse, scale_factor=2)[:, :, :height, :width]

    parts = [repeat(part).to(first.dtype).permute(0, 2, 3, 1) for part in inputs]
    return torch.cat(parts, 3).permute(0, 3, 1, 2) if parts[1:] else first

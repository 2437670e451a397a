"""The teacher: a small head on a frozen DINOv2 (Oquab et al., 2023; Apache-2.0)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

PATCH, HEAD_WIDTH = 14, 64
TAPPED_BLOCKS = (3, 6, 9, 11)


class Backbone:
    """The vision transformer, on the tensors of facebook/dinov2-small as published."""

    def __init__(self, weights: dict[str, Tensor], height: int, width: int, dtype: torch.dtype) -> None:
        self.grid = round(height / PATCH), round(width / PATCH)
        positions = weights["embeddings.position_embeddings"].float()
        self.width, side = positions.shape[2], int(positions.shape[1] ** 0.5)
        square = torch.unflatten(positions[:, 1:].mT, 2, (side, side))
        self.positions = functional.interpolate(square, self.grid, mode="bicubic").flatten(2).mT.to(dtype)
        self.first = (weights["embeddings.cls_token"] + positions[:, :1]).to(dtype)
        self.weights = {name: tensor.to(dtype) for name, tensor in weights.items()}
        self.mean, self.deviation = torch.tensor([[124, 116, 104], [58.4, 57.1, 57.4]], device=positions.device)

    def pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def block(self, x: Tensor, name: str) -> Tensor:
        def linear(x: Tensor, part: str) -> Tensor:
            return functional.linear(x, *self.pair(f"{name}.{part}"))

        y = functional.layer_norm(x, [self.width], *self.pair(f"{name}.norm1"), 1e-6)
        q, k, v = (
            torch.unflatten(linear(y, f"attention.attention.{part}"), 2, (-1, HEAD_WIDTH)).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        y = linear(
            functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2), "attention.output.dense"
        )
        x = x.addcmul(y, self.weights[f"{name}.layer_scale1.lambda1"])
        y = functional.layer_norm(x, [self.width], *self.pair(f"{name}.norm2"), 1e-6)
        return x.addcmul(
            linear(functional.gelu(linear(y, "mlp.fc1")), "mlp.fc2"), self.weights[f"{name}.layer_scale2.lambda1"]
        )

    def __call__(self, pixels: Tensor) -> Tensor:
        """From [view, row, column, RGB] to the tapped blocks' features, as [view, feature, row, column]."""
        picture = ((pixels - self.mean) / self.deviation).to(self.first.dtype).permute(0, 3, 1, 2)
        picture = functional.interpolate(picture, [PATCH * side for side in self.grid], mode="bilinear")
        patches = (
            picture.unfold(2, PATCH, PATCH).unfold(3, PATCH, PATCH).permute(0, 2, 3, 1, 4, 5).flatten(3).flatten(1, 2)
        )
        weight, bias = self.pair("embeddings.patch_embeddings.projection")
        x = functional.linear(patches, weight.flatten(1), bias) + self.positions
        x, tapped = torch.cat([self.first.expand(len(x), -1, -1), x], 1), []
        for index in range(max(TAPPED_BLOCKS) + 1):
            x = self.block(x, f"encoder.layer.{index}")
            if index in TAPPED_BLOCKS:
                tapped.append(functional.layer_norm(x[:, 1:], [self.width], *self.pair("layernorm"), 1e-6))
        return torch.unflatten(torch.cat(tapped, 2), 1, self.grid).permute(0, 3, 1, 2)


class Head(nn.Module):
    """From the backbone's features, flicker and motion to logits at the size of the last two."""

    def __init__(self, features: int, hidden: int = 128) -> None:
        super().__init__()
        self.see = nn.Sequential(
            nn.BatchNorm2d(features, affine=False), nn.Dropout2d(0.15), nn.Conv2d(features, hidden, 1)
        )
        self.move = nn.Conv2d(2, hidden, 1)
        self.decide = nn.Sequential(
            nn.GELU(), nn.Conv2d(hidden, hidden // 2, 3, padding=1), nn.GELU(), nn.Conv2d(hidden // 2, 1, 1)
        )

    def forward(self, features: Tensor, temporal: Tensor) -> Tensor:
        seen = functional.interpolate(self.see(features), temporal.shape[2:], mode="bilinear")
        logits: Tensor = self.decide(seen + self.move(temporal.log1p()))
        return logits

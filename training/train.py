#!/usr/bin/env python3
"""Trains the gaze readout on eye-tracking data. docs/training.md explains the steps."""

import argparse
import itertools
import math
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

import data
import scenes
from network import Readout, center_bias, interpolation, predict
from teacher import Backbone, Head
from views import CHUNK, GRID, HEIGHT, WIDTH, Camera, Examples, Views

TEACHER = "facebook/dinov2-small"
CUDA = torch.cuda.is_available()
DTYPE = torch.bfloat16 if CUDA else torch.float32
# The student's `join16` layer learns this many principal components of the backbone's features.
HINTS = 64
M = TypeVar("M", bound=nn.Module)


def half_precision() -> torch.autocast:
    return torch.autocast("cuda", DTYPE, enabled=CUDA, cache_enabled=False)


class Density(nn.Module):
    """From logits to a log-density on the GRID, with one center bias for each set."""

    def __init__(self, sources: int) -> None:
        super().__init__()
        self.center = nn.Parameter(torch.tensor([-1.5, -1.5, 0]).repeat(sources, 1))
        self.down, self.across = (interpolation(side // 2, side) for side in GRID)

    def enlarge(self, logits: Tensor) -> Tensor:
        return self.down @ logits[:, 0].float() @ self.across.T

    def forward(self, logits: Tensor, views: Views) -> Tensor:
        center = (views.source[:, None] == torch.arange(len(self.center))).float() @ self.center
        biased = self.enlarge(logits) + center_bias(center, *views.place.float().unbind(3))
        return biased.masked_fill(views.place.abs().amax(3) > 1, -1e4).flatten(1).log_softmax(1)

    def loss(self, logits: Tensor, views: Views) -> Tensor:
        """Cross-entropy against the fixations that a view shows."""
        looks = (views.looks * (views.place.abs().amax(3) <= 1)).flatten(1)
        return -(looks * self.forward(logits, views)).sum() / looks.sum()


def fit(
    loss: Callable[[], Tensor], modules: Iterable[nn.Module], rate: float, decay: float, steps: int, seconds: float
) -> None:
    """AdamW on a cosine schedule, which ends after `steps` or `seconds`, whichever comes first."""
    parameters = [parameter for module in modules for parameter in module.parameters()]
    groups = [
        {"params": [p for p in parameters if (p.ndim == 4) == decays], "weight_decay": decay * decays}
        for decays in (True, False)
    ]
    learning_rate = torch.tensor(0.0)
    optimizer = torch.optim.AdamW(groups, learning_rate, (0.9, 0.98), fused=True, capturable=CUDA)

    def step() -> Tensor:
        optimizer.zero_grad()
        value = loss()
        torch.autograd.backward(value)
        optimizer.step()
        return value.detach()

    # The layers are so small that launching them takes longer than running them.
    if CUDA:
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()  # type: ignore[no-untyped-call]
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            step(), step()
        with torch.cuda.graph(graph, stream=stream):
            value = step()
    start = time.monotonic()
    for done in itertools.count():
        # The clock takes over only when it is well ahead, so a run with time to spare repeats.
        progress = max(done / steps, ((time.monotonic() - start) / seconds - 0.02) / 0.98)
        if progress >= 1:
            break
        for group in optimizer.param_groups:
            group["lr"].fill_(rate * min(progress / 0.03, (1 + math.cos(math.pi * progress)) / 2))
        if CUDA:
            graph.replay()
        else:
            value = step()
        if done % 50 == 0 and not math.isfinite(value.item()):
            raise SystemExit(f"the loss is {value.item()} at step {done}")
    print(f"{done} steps in {time.monotonic() - start:.0f} s, loss {value.item():.3f}")


class Training:
    """The examples, as a bank of views to learn from and a part that is held out."""

    def __init__(self, path: Path, views: int) -> None:
        examples = data.unpack(path)
        self.sources = sorted({example.source for example in examples} | {data.DRAWN})
        self.drawn = self.sources.index(data.DRAWN)
        self.held_out = [example for example in examples if example.held_out]
        if not 0 < len(self.held_out) < len(examples):
            raise SystemExit(f"{path}: it needs examples to learn from, and some that are held out")
        self.validation = Examples(self.held_out, self.sources).plain()
        self.bank = Examples([e for e in examples if not e.held_out], self.sources).bank(views, self.drawn)

    def report(self, who: str, logits: Tensor, density: Density) -> None:
        """NSS on the held-out part: a guide only, since pictures are stretched to one shape."""
        maps = density(logits, self.validation).exp().view(-1, *GRID).cpu().numpy()
        scores: dict[str, list[float]] = {}
        for example, values in zip(self.held_out, maps, strict=True):
            x, y = (example.looks.clip(0, 0.999) * GRID[::-1]).astype(int).T
            scores.setdefault(example.source, []).append((values[y, x].mean() - values.mean()) / values.std())
        print(f"{who}: NSS", *(f"{source} {np.mean(values):.3f}" for source, values in scores.items()))

    def teach(self, weights: Path, steps: int, batch: int) -> tuple[Tensor, Tensor]:
        """Fits the teacher, and returns its logits and hints for each view of the bank."""
        backbone = Backbone(load_file(weights, str(self.bank.source.device)), HEIGHT, WIDTH, DTYPE)
        sample = backbone(self.bank.pixels[:CHUNK])
        head, density = channels_last(Head(sample.shape[1])), Density(len(self.sources))

        def loss() -> Tensor:
            views = self.bank[torch.randint(len(self.bank), [batch])]
            features = backbone(views.pixels)
            with half_precision():
                logits = head(features, views.temporal)
            return density.loss(logits, views)

        fit(loss, [head, density], 3e-3, 0.3, steps, math.inf)
        head.eval()
        tokens = sample[:, -backbone.width :].permute(0, 2, 3, 1).flatten(0, 2).float()
        variances, axes = torch.linalg.eigh(tokens.T.cov().cpu())
        projection = (axes[:, -HINTS:] / variances[-HINTS:].mean().sqrt()).to(tokens.device)
        offset = -tokens.mean(0) @ projection

        def label(views: Views) -> tuple[Tensor, Tensor]:
            features = backbone(views.pixels)
            with half_precision():
                hints = functional.conv2d(features[:, -backbone.width :], projection.T[:, :, None, None], offset)
                logits = head(features, views.temporal)
            return logits, functional.interpolate(hints, (HEIGHT // 16, WIDTH // 16), mode="bilinear")

        with torch.no_grad():
            self.report("teacher", label(self.validation)[0], density)
            logits, hints = zip(
                *(label(self.bank[i : i + CHUNK]) for i in range(0, len(self.bank), CHUNK)), strict=True
            )
        return torch.cat(logits), torch.cat(hints)

    def distill(self, labels: tuple[Tensor, Tensor], args: argparse.Namespace) -> None:
        """Fits the readout to the fixations and to the teacher, and writes it."""
        readout, density, camera = channels_last(Readout()), Density(len(self.sources)), Camera(DTYPE)
        guess = channels_last(
            nn.Sequential(nn.Conv2d(readout.channels["join16"], 256, 1), nn.ReLU(), nn.Conv2d(256, HINTS, 1))
        )

        def loss() -> Tensor:
            index = torch.randint(len(self.bank), [args.batch])
            views, (taught, hints) = self.bank[index], (label[index] for label in labels)
            drawn = views.source == self.drawn
            with half_precision():
                layers = readout(camera.random(views.pixels, drawn), views.temporal)
                guessed = guess(layers["join16"])
            wanted, found = (density.enlarge(x).flatten(1).log_softmax(1) for x in (taught, layers["logits"]))
            imitation: Tensor = args.imitation * (wanted.exp() * (wanted - found)).sum(1)
            hinting: Tensor = args.hinting * (guessed.float() - hints).square().mean((1, 2, 3))
            return density.loss(layers["logits"], views) + ((imitation + hinting) * ~drawn).mean()

        fit(loss, [readout, density, guess], args.rate, args.decay, args.steps, args.seconds)
        readout.eval()
        recorded = [index for index in range(len(self.sources)) if index != self.drawn]
        readout.export(density.center[recorded].mean(0), args.weights)
        print("center bias:", dict(zip(self.sources, density.center.detach().cpu().numpy().round(2), strict=True)))
        with torch.no_grad(), half_precision():
            logits = readout(camera.plain(self.validation.pixels), self.validation.temporal)["logits"]
        with torch.no_grad():
            self.report("readout", logits, density)


def channels_last(module: M) -> M:
    for parameter in module.parameters():
        if parameter.ndim == 4:
            parameter.data = parameter.data.contiguous(memory_format=torch.channels_last)
    return module


def prepare(args: argparse.Namespace) -> None:
    recorded = (data.recorded(args.saliens, folder, args.hold_out) for folder in args.sets)
    data.pack(itertools.chain(*recorded, data.drawn(args.saliens, args.drawn, args.seed)), args.examples)


def start(args: argparse.Namespace) -> tuple[Training, tuple[Tensor, Tensor]]:
    torch.manual_seed(args.seed)
    torch.set_default_device("cuda" if CUDA else "cpu")
    if args.teacher is None:
        from huggingface_hub import hf_hub_download

        args.teacher = Path(hf_hub_download(TEACHER, "model.safetensors"))
    training = Training(args.examples, args.views)
    return training, training.teach(args.teacher, args.teacher_steps, args.batch // 2)


def train(args: argparse.Namespace) -> None:
    training, labels = start(args)
    training.distill(labels, args)


def record(args: argparse.Namespace) -> None:
    """Two frames of a moving disc among clutter, in portrait."""
    rng = np.random.default_rng(args.seed)
    clutter = np.hstack([scenes.scene(rng).now[:352, :120] for _ in range(2)])
    frames = [cv2.circle(clutter.copy(), (x, 120), 14, (40, 200, 250), -1, cv2.LINE_AA) for x in (70, 74)]
    args.folder.mkdir(parents=True, exist_ok=True)
    for index, frame in enumerate(frames):
        cv2.imwrite(str(args.folder / f"{index}.png"), frame, [cv2.IMWRITE_PNG_COMPRESSION, 9])
    temporal = torch.from_numpy(data.flicker_and_motion(args.saliens, args.folder / "%d.png")).permute(0, 3, 1, 2)
    maps = [predict(args.weights, torch.from_numpy(f).flip(2), t) for f, t in zip(frames, temporal, strict=True)]
    np.save(args.folder / "density.npy", torch.stack(maps).numpy())


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(description=__doc__)
    top.add_argument("--seed", type=int, default=0)
    commands = top.add_subparsers(required=True)

    def command(run: Callable[[argparse.Namespace], None], summary: str) -> Callable[..., object]:
        sub = commands.add_parser(run.__name__, help=summary, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
        sub.set_defaults(run=run)
        return sub.add_argument

    add = command(prepare, "pack eye-tracking sets and drawn scenes into one file")
    add("examples", type=Path, help="the .npz file to write")
    add("sets", type=Path, nargs="+", help="folders with stimuli.csv, fixations.csv and images/ or clips/")
    add("--hold-out", nargs="*", default=[], metavar="CLIP", help="clips for validation")
    add("--drawn", type=int, default=800, help="drawn scenes")
    add("--saliens", default="saliens", help="the program")
    add = command(train, "train the teacher and then the readout")
    add("examples", type=Path, help="from `prepare`")
    add("weights", type=Path, help="the .safetensors file to write")
    add("--teacher", type=Path, help=f"the model.safetensors of {TEACHER}, in place of a download")
    add("--views", type=int, default=100_000, help="augmented views, of 0.4 MB of device memory each")
    add("--teacher-steps", type=int, default=1200, help="of half a batch")
    add("--steps", type=int, default=30_000, help="of the readout")
    add("--seconds", type=float, default=math.inf, help="a limit on the readout's training")
    add("--batch", type=int, default=64, help="views in a step")
    add("--rate", type=float, default=6e-3, help="the highest learning rate")
    add("--decay", type=float, default=0.1, help="of the weights")
    add("--imitation", type=float, default=2.0, help="the weight of the teacher's map against the fixations")
    add("--hinting", type=float, default=1.0, help="the weight of the teacher's features")
    add = command(record, "record PyTorch's maps, which a test holds the engine to")
    add("weights", type=Path, help="from `train`")
    add("folder", type=Path, help="tests/data/gaze for the built-in weights")
    add("--saliens", default="saliens", help="the program")
    return top


if __name__ == "__main__":
    arguments = parser().parse_args()
    arguments.run(arguments)

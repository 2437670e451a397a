"""Packs eye-tracking sets and drawn scenes, with the engine's flicker and motion, into one file."""

import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

import scenes
from scenes import Pixels
from sets import Points, read_set

WORKING_SIDE = 480
FRAMES_OF_A_CLIP = 15
DRAWN = "drawn"
# Flicker and motion are kept as LOG_STEPS * log(1 + value), on a square grid of this side.
LOG_STEPS, TEMPORAL_SIDE = 40, 48


@dataclass(frozen=True)
class Example:
    source: str
    stimulus: str
    held_out: bool
    picture: Pixels  # B, G, R
    looks: Points  # shares of the width and the height
    temporal: Pixels | None = None


def analyze(saliens: str, *arguments: str | Path) -> None:
    subprocess.run([saliens, "analyze", "-q", *arguments], check=True)


def flicker_and_motion(saliens: str, source: Path) -> NDArray[np.float32]:
    """[frame, row, column, channel], as the engine hands them to the readout."""
    with tempfile.TemporaryDirectory() as folder:
        analyze(saliens, source, "--preset", "gaze", "--set", "picture.remove_bars=false", "--channels", folder)
        return np.stack([np.load(Path(folder) / f"{name}.npy") for name in ("flicker", "motion")], -1)


def temporal_maps(saliens: str, source: Path) -> Pixels:
    maps = flicker_and_motion(saliens, source)
    small = np.stack([cv2.resize(frame, (TEMPORAL_SIDE,) * 2, interpolation=cv2.INTER_AREA) for frame in maps])
    return np.asarray((LOG_STEPS * np.log1p(small)).round().clip(0, 255), np.uint8)


def recorded(saliens: str, folder: Path, held_out_clips: list[str]) -> Iterator[Example]:
    for stimulus in read_set(folder):
        label = folder.name, stimulus.name, stimulus.is_held_out(held_out_clips)
        if not stimulus.fps:
            if (picture := cv2.imread(str(stimulus.path))) is None:
                raise SystemExit(f"{stimulus.path}: not a picture")
            yield Example(*label, np.asarray(picture), (stimulus.looks(0) + 0.5) / stimulus.size)
            continue
        temporal, video = temporal_maps(saliens, stimulus.path), cv2.VideoCapture(str(stimulus.path))
        watched = [frame for frame in range(len(temporal)) if len(stimulus.looks(frame))]
        chosen = {watched[int((i + 0.5) * len(watched) / FRAMES_OF_A_CLIP)] for i in range(FRAMES_OF_A_CLIP)}
        for frame in range(max(chosen) + 1):
            picture = video.read()[1]
            if frame in chosen:
                looks = (stimulus.looks(frame) + 0.5) / stimulus.size
                yield Example(*label, np.asarray(picture), looks, temporal[frame])


def drawn(saliens: str, count: int, seed: int) -> Iterator[Example]:
    """Each scene passes through the engine as two frames, with a camera's noise."""
    made, rng = list(scenes.scenes(count, seed)), np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder:
        for index, scene in enumerate(made):
            sigma = rng.choice([0, 1, 2, 4])
            for frame, picture in enumerate([scene.before, scene.now]):
                noisy = picture + sigma * rng.standard_normal((*picture.shape[:2], 1), np.float32)
                cv2.imwrite(f"{folder}/{2 * index + frame:05}.bmp", noisy.round().clip(0, 255).astype(np.uint8))
        temporal = temporal_maps(saliens, Path(folder) / "%05d.bmp")[1::2]
    for index, (scene, maps) in enumerate(zip(made, temporal, strict=True)):
        yield Example(DRAWN, str(index), index % 16 == 0, scene.now, scene.looks / (scenes.WIDTH, scenes.HEIGHT), maps)


def compress(picture: Pixels) -> Pixels:
    scale = min(1, WORKING_SIDE / max(picture.shape))
    working = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".webp", working, [cv2.IMWRITE_WEBP_QUALITY, 78])[1].ravel()


def pack(examples: Iterator[Example], path: Path) -> None:
    """The file is small enough to take to a GPU machine that has only PyTorch and OpenCV."""
    still = np.zeros((TEMPORAL_SIDE, TEMPORAL_SIDE, 2), np.uint8)
    rows = [
        (e.source, e.stimulus, e.held_out, compress(e.picture), e.looks, still if e.temporal is None else e.temporal)
        for e in examples
    ]
    source, stimulus, held_out, pictures, looks, temporal = zip(*rows, strict=True)
    with path.open("wb") as file:
        np.savez_compressed(
            file,
            version=1,
            source=source,
            stimulus=stimulus,
            held_out=held_out,
            pictures=np.concatenate(pictures),
            picture_ends=np.cumsum([len(picture) for picture in pictures]),
            looks=np.concatenate(looks).astype(np.float16),
            look_ends=np.cumsum([len(points) for points in looks]),
            temporal=temporal,
        )


def unpack(path: Path) -> list[Example]:
    file = np.load(path)
    pictures = np.split(file["pictures"], file["picture_ends"][:-1])
    looks = np.split(file["looks"].astype(float), file["look_ends"][:-1])
    columns = file["source"], file["stimulus"], file["held_out"], pictures, looks, file["temporal"]
    return [
        Example(str(source), str(name), bool(out), np.asarray(cv2.imdecode(picture, cv2.IMREAD_COLOR)), points, maps)
        for source, name, out, picture, points, maps in zip(*columns, strict=True)
    ]

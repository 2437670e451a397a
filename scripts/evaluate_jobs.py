#!/usr/bin/env python3
"""Scores `saliens reframe` and `saliens analyze --roi` against recorded fixations.

A set is a folder with fixations.csv, and with images/ or clips/. Only what the gaze model was not trained on
is scored: one picture in eight, and the clips that are named. Options that are not listed here go to saliens.
"""

import argparse
import csv
import io
import shutil
import subprocess
import tempfile
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
CRFS = (28, 36, 44, 52)
ENCODED_FRAMES = 200


@dataclass(frozen=True)
class Stimulus:
    path: Path
    width: int
    height: int
    fps: float  # 0 for a picture
    sigma: float  # about one degree, in pixels
    rows: Array  # frame, x, y, duration_ms

    def looks(self, frame: int) -> Array:
        """The x and y of the fixations that are under way in a frame."""
        start, length = self.rows[:, 0], np.maximum(1, np.ceil(self.rows[:, 3] * self.fps / 1000))
        return np.asarray(self.rows[(start <= frame) & (frame < start + length), 1:3])


def run(*command: object) -> bytes:
    done = subprocess.run([str(word) for word in command], capture_output=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr.decode())
    return done.stdout


def held_out(folder: Path, clips: list[str]) -> list[Stimulus]:
    def table(name: str) -> list[dict[str, str]]:
        return list(csv.DictReader((folder / name).read_text(encoding="utf-8-sig").splitlines()))

    rows = defaultdict(list)
    for row in table("fixations.csv"):
        rows[row["stimulus"]].append([float(row[key] or 0) for key in ("frame", "x", "y", "duration_ms")])
    paths = {path.stem: path for path in folder.glob("*/*")}
    return [
        Stimulus(paths[name], int(row["width"]), int(row["height"]), fps, float(row["sigma_px"]), np.array(rows[name]))
        for row in table("stimuli.csv")
        for name, fps in [(row["stimulus"], float(row["fps"] or 0))]
        if (name in clips if fps else zlib.crc32(name.encode()) % 8 == 0)
    ]


def missed(stimulus: Stimulus, crops: Array) -> float:
    """The share of the fixations that lie outside each frame's x, y, width and height."""
    offsets = [(stimulus.looks(frame) - crop[:2]) / crop[2:] for frame, crop in enumerate(crops)]
    shares = np.vstack(offsets)
    return float(((shares < 0) | (shares >= 1)).any(axis=1).mean())


def vips_crop(stimulus: Stimulus, size: Array, scratch: Path) -> Array:
    out = scratch / "crop.v"
    run("vips", "smartcrop", stimulus.path, out, *size.astype(int), "--interesting", "attention")
    corner = [-float(run("vipsheader", "-f", field, out)) for field in ("xoffset", "yoffset")]
    return np.array([[*corner, *size]])


def reframe(stimuli: list[Stimulus], saliens: list[str], scratch: Path) -> None:
    misses, still = defaultdict(list), []
    for stimulus in stimuli:
        text = run(saliens[0], "reframe", "-q", stimulus.path, *saliens[1:])
        crops = np.loadtxt(io.BytesIO(text), delimiter=",", skiprows=1, usecols=(2, 3, 4, 5), ndmin=2)
        size = crops[0, 2:]
        center = np.array([*((stimulus.width, stimulus.height) - size) // 2, *size])
        misses["center"].append(missed(stimulus, np.tile(center, (len(crops), 1))))
        misses["saliens"].append(missed(stimulus, crops))
        if stimulus.fps:
            still.append((np.diff(crops, axis=0) == 0).all(axis=1).mean())
            own = f"center {misses['center'][-1]:.1%}, saliens {misses['saliens'][-1]:.1%}"
            print(f"  {stimulus.path.stem}: {own}; still in {still[-1]:.0%} of the frames")
        elif shutil.which("vips"):
            misses["libvips"].append(missed(stimulus, vips_crop(stimulus, size, scratch)))
    for name, shares in misses.items():
        print(f"  {name} misses {np.mean(shares):.1%}, {1 - np.mean(shares) / np.mean(misses['center']):.0%} fewer")


def luma(video: Path, stimulus: Stimulus) -> NDArray[np.uint8]:
    data = run("ffmpeg", "-i", video, "-vsync", "passthrough", "-vf", "extractplanes=y", "-f", "rawvideo", "-")
    return np.frombuffer(data, np.uint8).reshape(-1, stimulus.height, stimulus.width)


def density(stimulus: Stimulus, frame: int) -> NDArray[np.float32]:
    x, y = (
        np.exp(-0.5 * ((np.arange(side) - at[:, None]) / stimulus.sigma) ** 2)
        for side, at in zip((stimulus.width, stimulus.height), stimulus.looks(frame).T, strict=True)
    )
    return np.asarray(y.T @ x, np.float32)


def roi(stimuli: list[Stimulus], saliens: list[str], scratch: Path) -> None:
    source, offsets, coded = scratch / "source.y4m", scratch / "roi.txt", scratch / "coded.ivf"
    for stimulus in stimuli:
        run("ffmpeg", "-y", "-i", stimulus.path, "-frames", ENCODED_FRAMES, "-pix_fmt", "yuv420p", source)
        run(saliens[0], "analyze", "-q", source, "--roi", offsets, *saliens[1:])
        original = luma(source, stimulus)
        weights = np.stack([density(stimulus, frame) for frame in range(len(original))])
        curves = []  # without and with the map: log bytes, PSNR at the fixations and PSNR of all, for each CRF
        for options in [], ["--roi-map-file", str(offsets)]:
            points = []
            for crf in CRFS:
                run("SvtAv1EncApp", "-i", source, "-b", coded, "--preset", 10, "--crf", crf, *options)
                error = (luma(coded, stimulus).astype(np.float32) - original) ** 2
                means = np.array([(error * weights).sum() / weights.sum(), error.mean()])
                points.append([np.log(coded.stat().st_size), *(10 * np.log10(255**2 / means))])
            curves.append(np.array(sorted(points)).T)
        plain, mapped = curves
        rates = np.linspace(max(plain[0, 0], mapped[0, 0]), min(plain[0, -1], mapped[0, -1]), 50)
        seen, whole = (
            np.mean(np.interp(rates, mapped[0], mapped[i]) - np.interp(rates, plain[0], plain[i])) for i in (1, 2)
        )
        changes = (np.diff(np.loadtxt(offsets)[:, 1:], axis=0) != 0).mean() * stimulus.fps
        print(f"  {stimulus.path.stem}: {seen:+.2f} dB at fixations, {whole:+.2f} dB overall;", end=" ")
        print(f"a block changes {changes:.2f} times a second", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("job", choices=["reframe", "roi"])
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--clips", nargs="*", default=[], metavar="CLIP", help="the clips that training held out")
    parser.add_argument("--saliens", default="saliens", help="the program")
    args, options = parser.parse_known_args()
    for folder in args.sets:
        stimuli = held_out(folder, args.clips)
        print(f"{folder.name}: {len(stimuli)} stimuli", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            (reframe if args.job == "reframe" else roi)(stimuli, [args.saliens, *options], Path(scratch))


if __name__ == "__main__":
    main()

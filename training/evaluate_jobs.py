#!/usr/bin/env python3
"""Scores `saliens reframe` and `saliens analyze --roi` against recorded fixations.

A set is a folder with fixations.csv, and with images/ or clips/. Only what the gaze model was not trained on
is scored: one picture in eight, and the clips that are named. Options that are not listed here go to saliens.
The crop called "people" is placed by the fixations of half of the observers, and scored on the other half.
"""

import argparse
import io
import itertools
import shutil
import subprocess
import tempfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sets import Stimulus, read_set

Array = NDArray[np.float64]
CRFS = (28, 36, 44, 52)
ENCODED_FRAMES = 200
SPLITS = 10


def run(*command: object) -> bytes:
    done = subprocess.run([str(word) for word in command], capture_output=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr.decode())
    return done.stdout


def halves(stimulus: Stimulus, seed: int) -> list[Stimulus]:
    """As seen by a random half of the observers, and by the others."""
    random = np.random.default_rng([seed, zlib.crc32(stimulus.path.name.encode())])
    subjects = random.permutation(sorted(set(stimulus.subjects), key=lambda name: (len(name), name)))
    first = np.isin(stimulus.subjects, subjects[::2])
    return [replace(stimulus, rows=stimulus.rows[half], subjects=stimulus.subjects[half]) for half in (first, ~first)]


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


def observed_crops(stimulus: Stimulus, center: Array) -> Array:
    """Each frame's crop, moved along x to where it holds most fixations, blurred by half a degree."""
    lefts, xs = np.arange(stimulus.size[0] - center[0, 2] + 1), np.arange(stimulus.size[0])[:, None]
    left, right = (np.tanh(1.7 * (xs - lefts - edge) / stimulus.sigma) for edge in (0, center[0, 2]))
    inside = left - right
    ties = 1e-6 * np.abs(lefts - center[0, 0])
    columns = [stimulus.looks(frame)[:, 0].astype(int) for frame in range(len(center))]
    best = [(np.take(inside, own, axis=0, mode="clip").sum(axis=0) - ties).argmax() for own in columns]
    return np.column_stack([best, center[:, 1:]])


def misses(stimulus: Stimulus, saliens: list[str], scratch: Path) -> dict[str, float]:
    """The share of the fixations that each way of cropping misses."""
    text = run(saliens[0], "reframe", "-q", stimulus.path, *saliens[1:])
    crops = np.loadtxt(io.BytesIO(text), delimiter=",", skiprows=1, usecols=(2, 3, 4, 5), ndmin=2)
    size = crops[0, 2:]
    center = np.tile([*(stimulus.size - size) // 2, *size], (len(crops), 1))
    pairs = [pair for seed in range(SPLITS) for pair in itertools.permutations(halves(stimulus, seed))]
    people = [missed(others, observed_crops(own, center)) for own, others in pairs]
    shares = {"center": missed(stimulus, center), "saliens": missed(stimulus, crops), "people": float(np.mean(people))}
    if stimulus.fps:
        still = (np.diff(crops, axis=0) == 0).all(axis=1).mean()
        own = ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
        print(f"  {stimulus.name}: {own}; still in {still:.0%} of the frames")
    elif shutil.which("vips"):
        shares["libvips"] = missed(stimulus, vips_crop(stimulus, size, scratch))
    return shares


def compare(stimuli: list[dict[str, float]]) -> None:
    """Prints each way's mean, and its gain over the center with the standard error of that ratio."""
    for name in [name for name in stimuli[0] if all(name in shares for shares in stimuli)]:
        own, center = np.array([(shares[name], shares["center"]) for shares in stimuli]).T
        ratio = own.mean() / center.mean()
        error = (own - ratio * center).std(ddof=1) / np.sqrt(len(own)) / center.mean()
        print(f"  {name} misses {own.mean():.1%}, {1 - ratio:.1%} ± {error:.1%} fewer")


def luma(video: Path, stimulus: Stimulus) -> NDArray[np.uint8]:
    data = run("ffmpeg", "-i", video, "-vsync", "passthrough", "-vf", "extractplanes=y", "-f", "rawvideo", "-")
    return np.frombuffer(data, np.uint8).reshape(-1, *stimulus.size[::-1])


def density(stimulus: Stimulus, frame: int) -> NDArray[np.float32]:
    x, y = (
        np.exp(-0.5 * ((np.arange(side) - at[:, None]) / stimulus.sigma) ** 2)
        for side, at in zip(stimulus.size, stimulus.looks(frame).T, strict=True)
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
        print(f"  {stimulus.name}: {seen:+.2f} dB at fixations, {whole:+.2f} dB overall;", end=" ")
        print(f"a block changes {changes:.2f} times a second", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("job", choices=["reframe", "roi"])
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--clips", nargs="*", default=[], metavar="CLIP", help="the clips that training held out")
    parser.add_argument("--saliens", default="saliens", help="the program")
    args, options = parser.parse_known_args()
    saliens, scored = [args.saliens, *options], []
    for folder in args.sets:
        stimuli = [stimulus for stimulus in read_set(folder) if stimulus.is_held_out(args.clips)]
        if not all(stimulus.sigma for stimulus in stimuli):
            raise SystemExit(f"{folder}: stimuli.csv needs sigma_px, the pixels in about one degree")
        print(f"{folder.name}: {len(stimuli)} stimuli", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            if args.job == "roi":
                roi(stimuli, saliens, Path(scratch))
            elif stimuli:
                scored += [misses(stimulus, saliens, Path(scratch)) for stimulus in stimuli]
                compare(scored[-len(stimuli) :])
    if scored:
        print(f"all: {len(scored)} stimuli")
        compare(scored)


if __name__ == "__main__":
    main()

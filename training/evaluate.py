#!/usr/bin/env python3
"""Scores the program's maps against eye-tracking sets: shuffled AUC and NSS.

Options that are not listed here, such as --preset and --set, go to `saliens analyze`.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

import data
from sets import Points, Stimulus, read_set

Maps = NDArray[np.float32]  # [frame, row, column]
FRAME_STEP = 10


def center_gaussian(stimulus: Stimulus) -> Maps:
    """A blob in the middle, whose sigma is a quarter of each side."""
    blob = np.exp(-0.5 * (np.linspace(-2, 2, 65, dtype=np.float32)) ** 2)
    return np.broadcast_to(np.outer(blob, blob), (int(stimulus.rows[:, 0].max()) + 1, len(blob), len(blob)))


def analyzed(saliens: str, stimuli: list[Stimulus], options: list[str]) -> Iterator[Maps]:
    with tempfile.TemporaryDirectory() as folder:
        data.analyze(saliens, *(s.path for s in stimuli), "--out-dir", folder, "--maps", "{stem}.npy", *options)
        yield from (np.load(Path(folder) / f"{s.name}.npy") for s in stimuli)


def scores(stimulus: Stimulus, maps: Maps, others: Points) -> Iterator[tuple[float, float]]:
    """For each scored frame. The AUC's negatives are `others`, as shares of the width and the height."""

    def at(values: NDArray[np.float64], points: Points) -> NDArray[np.float64]:
        x, y = points.astype(int).clip(0, np.array(stimulus.size) - 1).T
        return np.asarray(values[y, x])

    for frame in range(0, len(maps), FRAME_STEP):
        if len(looks := stimulus.looks(frame)):
            values = np.asarray(cv2.resize(maps[frame], stimulus.size), float)
            hits, negatives = at(values, looks), np.sort(at(values, others * stimulus.size + 1e-9))
            below = np.searchsorted(negatives, hits, "left") + np.searchsorted(negatives, hits, "right")
            yield below.mean() / (2 * len(negatives)), (hits.mean() - values.mean()) / (values.std() or np.inf)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--hold-out", nargs="*", metavar="CLIP", help="score only what training held out")
    parser.add_argument("--center", action="store_true", help="score a center Gaussian instead")
    parser.add_argument("--saliens", default="saliens", help="the program")
    args, options = parser.parse_known_args()
    for folder in args.sets:
        stimuli = read_set(folder)
        chosen = [s for s in stimuli if args.hold_out is None or s.is_held_out(args.hold_out)]
        all_maps = map(center_gaussian, chosen) if args.center else analyzed(args.saliens, chosen, options)
        shares, means = {s.name: s.rows[:, 1:3] / s.size for s in stimuli}, []
        for stimulus, maps in zip(chosen, all_maps, strict=True):
            others = np.vstack([points for name, points in shares.items() if name != stimulus.name])
            means.append(np.mean(list(scores(stimulus, maps, others)), 0))
        (auc, nss), errors = np.mean(means, 0), np.std(means, 0) / max(len(means) - 1, 1) ** 0.5
        print(f"{folder.name}: n={len(means)} sAUC={auc:.3f}±{errors[0]:.3f} NSS={nss:.2f}±{errors[1]:.2f}", flush=True)


if __name__ == "__main__":
    main()

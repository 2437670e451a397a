"""Reads eye-tracking sets, and says which stimuli training holds out."""

import csv
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]  # one (x, y) in each row


@dataclass(frozen=True)
class Stimulus:
    name: str
    path: Path
    size: tuple[int, int]
    fps: float  # 0 for a picture
    sigma: float  # about one degree, in pixels; 0 if the set does not say
    rows: NDArray[np.float64]  # frame, x, y, duration_ms
    subjects: NDArray[np.str_]  # one for each row

    def looks(self, frame: int) -> Points:
        """The fixations that are under way in a frame, in pixels."""
        start, length = self.rows[:, 0], np.maximum(1, np.ceil(self.rows[:, 3] * self.fps / 1000))
        return self.rows[(start <= frame) & (frame < start + length), 1:3]

    def is_held_out(self, clips: list[str]) -> bool:
        """Every eighth picture or so, and the clips that are named."""
        return self.name in clips if self.fps else zlib.crc32(self.name.encode()) % 8 == 0


def read_set(folder: Path) -> list[Stimulus]:
    def table(name: str) -> list[dict[str, str]]:
        with (folder / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    rows, subjects = defaultdict(list), defaultdict(list)
    for row in table("fixations.csv"):
        rows[row["stimulus"]].append([float(row.get(key) or 0) for key in ("frame", "x", "y", "duration_ms")])
        subjects[row["stimulus"]].append(row.get("subject") or "")
    paths = {path.stem: path for kind in ("images", "clips") for path in (folder / kind).glob("*")}
    stimuli = []
    for row in table("stimuli.csv"):
        if (name := row["stimulus"]) not in paths or name not in rows:
            raise SystemExit(f"{folder}: {name} needs a file in images/ or clips/, and rows in fixations.csv")
        size = int(row["width"]), int(row["height"])
        fps, sigma = (float(row.get(key) or 0) for key in ("fps", "sigma_px"))
        stimuli.append(Stimulus(name, paths[name], size, fps, sigma, np.array(rows[name]), np.array(subjects[name])))
    return stimuli

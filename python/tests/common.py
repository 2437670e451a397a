import os
import subprocess
from pathlib import Path

import numpy as np

PROGRAM = os.environ.get("SALIENS", Path(__file__).parents[2] / "target/debug/saliens")


def scene(x=200, y=60, width=321, height=239):
    """A red square around (x, y) on faint noise."""
    frame = np.random.default_rng(1).integers(120, 136, (height, width, 3), dtype=np.uint8)
    frame[y - 6 : y + 6, x - 6 : x + 6] = 255, 60, 60
    return frame


def clip(count):
    return np.stack([scene(40 + 3 * index, 100) for index in range(count)])


def command_line(*arguments):
    subprocess.run([PROGRAM, "analyze", "-q", "--backend", "cpu", *map(str, arguments)], check=True)


def make_video(path, frames, size="320x180"):
    source = ["-f", "lavfi", "-i", f"testsrc2=size={size}:rate=25", "-frames:v", str(frames)]
    subprocess.run(
        ["ffmpeg", "-v", "error", *source, "-c:v", "mpeg4", "-q:v", "4", path], check=True
    )
    return path

"""Saliens as a pysaliency model. Run it to score a folder of pictures against a table of fixations.

usage: python score_with_pysaliency.py FIXATIONS.csv [PRESET]

The table has the columns picture (a path, from the table's folder), x and y (pixels).
"""

import csv
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pysaliency
from numpy.typing import NDArray
from PIL import Image

import saliens


class Saliens(pysaliency.SaliencyMapModel):  # type: ignore[misc]
    def __init__(self, preset: str = "default", **options: Any) -> None:
        super().__init__(**options)
        self.engine = saliens.Saliency(preset, sequence=False, channels=False)

    def _saliency_map(self, stimulus: NDArray[Any]) -> NDArray[np.float64]:
        result = self.engine.process(stimulus)
        enlarged = Image.fromarray(result.saliency).resize(result.size, Image.Resampling.BILINEAR)
        return np.asarray(enlarged, dtype=float)


def main(table: str, preset: str = "default") -> None:
    with open(table, newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    pictures = sorted({row["picture"] for row in rows})
    stimuli = pysaliency.FileStimuli([str(Path(table).parent / name) for name in pictures])
    x, y = (np.array([float(row[axis]) for row in rows]) for axis in "xy")
    shown = np.array([pictures.index(row["picture"]) for row in rows])
    fixations = pysaliency.Fixations.create_without_history(x, y, shown)
    model = Saliens(preset)
    print(f"AUC {model.AUC(stimuli, fixations):.3f}")
    print(f"sAUC {model.AUC(stimuli, fixations, nonfixations='shuffled'):.3f}")
    print(f"NSS {model.NSS(stimuli, fixations):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Real-time visual saliency and attention: where a picture draws the eye.

`Saliency` takes arrays and tensors, and `analyze` takes files, cameras and streams.
"""

from ._saliens import (
    Analysis,
    DamagedError,
    DeviceMap,
    Fixation,
    Frames,
    Saliency,
    Target,
    __version__,
    analyze,
    gpus,
)

__all__ = [
    "Analysis",
    "DamagedError",
    "DeviceMap",
    "Fixation",
    "Frames",
    "Saliency",
    "Target",
    "__version__",
    "analyze",
    "gpus",
]

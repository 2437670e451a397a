from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Generic, Literal, Protocol, TypeAlias, TypedDict, final, overload

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self, TypeVar, Unpack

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
    "tasks",
]

__version__: str

_Path: TypeAlias = str | PathLike[str]
_Order: TypeAlias = Literal["rgb", "bgr", "rgbx", "bgrx"]
_Map_co = TypeVar("_Map_co", covariant=True, default=NDArray[np.float32])

class _Tensor(Protocol):
    def __dlpack_device__(self) -> tuple[Any, int]: ...

class _Image(Protocol):
    @property
    def __array_interface__(self) -> Any: ...

class _Options(TypedDict, total=False):
    config: _Path | None
    settings: Mapping[str, Any] | None
    backend: Literal["auto", "cuda", "cpu"]
    device: int
    threads: int
    top: int
    channels: bool
    mask: _Path | None
    bias: _Path | None

class DamagedError(OSError): ...

@final
class Target:
    @property
    def x(self) -> float: ...
    @property
    def y(self) -> float: ...
    @property
    def strength(self) -> float: ...
    @property
    def channel(self) -> str: ...
    @property
    def box(self) -> tuple[int, int, int, int]: ...

@final
class Fixation:
    @property
    def target(self) -> Target: ...
    @property
    def start(self) -> float: ...
    @property
    def duration(self) -> float: ...

@final
class DeviceMap:
    @property
    def shape(self) -> tuple[int, int]: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...

@final
class Analysis(Generic[_Map_co]):
    @property
    def saliency(self) -> _Map_co: ...
    @property
    def channels(self) -> Mapping[str, _Map_co]: ...
    @property
    def inhibition(self) -> _Map_co: ...
    @property
    def inertia(self) -> _Map_co: ...
    @property
    def attention(self) -> _Map_co: ...
    @property
    def targets(self) -> list[Target]: ...
    @property
    def frame(self) -> int: ...
    @property
    def time(self) -> float: ...
    @property
    def cut(self) -> bool: ...
    @property
    def size(self) -> tuple[int, int]: ...
    def scanpath(self, count: int) -> list[Fixation]: ...

@final
class Saliency:
    def __new__(
        cls, preset: str = "default", *, sequence: bool = True, **options: Unpack[_Options]
    ) -> Self: ...
    @overload
    def process(
        self, frame: _Image, *, order: _Order = "rgb", time: float | None = None
    ) -> Analysis: ...
    @overload
    def process(
        self, frame: _Tensor, *, order: _Order = "rgb", time: float | None = None
    ) -> Analysis[Any]: ...
    @overload
    def process_batch(
        self,
        frames: NDArray[Any] | Sequence[_Image],
        *,
        order: _Order = "rgb",
        times: Sequence[float] | NDArray[Any] | None = None,
    ) -> list[Analysis]: ...
    @overload
    def process_batch(
        self,
        frames: _Tensor | Sequence[_Tensor],
        *,
        order: _Order = "rgb",
        times: Sequence[float] | NDArray[Any] | None = None,
    ) -> list[Analysis[Any]]: ...
    def write(
        self,
        input: _Path,
        *,
        maps: _Path | None = None,
        channels: _Path | None = None,
        targets: _Path | None = None,
        render: _Path | None = None,
        roi: _Path | None = None,
        resume: bool = False,
    ) -> int | None: ...
    def reset(self) -> None: ...
    @property
    def backend(self) -> Literal["cuda", "cpu"]: ...
    @property
    def device(self) -> str: ...
    @property
    def config(self) -> str: ...

@final
class Frames:
    def __iter__(self) -> Self: ...
    def __next__(self) -> Analysis: ...
    def close(self) -> None: ...
    @property
    def size(self) -> tuple[int, int]: ...
    @property
    def rate(self) -> float: ...
    @property
    def duration(self) -> float | None: ...

def analyze(
    input: _Path, preset: str = "default", *, rate: float | None = None, **options: Unpack[_Options]
) -> Frames: ...
def gpus() -> list[str]: ...
def tasks(
    inputs: Sequence[_Path],
    out_dir: _Path,
    *,
    maps: str | None = None,
    channels: str | None = None,
    targets: str | None = None,
    render: str | None = None,
    roi: str | None = None,
) -> list[tuple[str, str, dict[str, Path]]]: ...

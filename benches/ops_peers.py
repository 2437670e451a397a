#!/usr/bin/env python3
"""Runs benches/ops.rs, and times each operator's equivalent beside it in the same way.

The peer is OpenCV on one core for `cpu`, and eager PyTorch for `cuda`. OpenCV writes into outputs
that it already has. Where a peer lacks a border rule, it gets its cheapest one.
"""

import argparse
import csv
import statistics
import subprocess
import time
from collections.abc import Callable
from typing import Any

BATCH_SECONDS = 2e-3
BATCHES = 7
B5 = [tap / 16 for tap in (1, 4, 6, 4, 1)]
TAPS = {3: [0.25, 0.5, 0.25], 5: B5, 9: [tap / 256 for tap in (1, 8, 28, 56, 70, 56, 28, 8, 1)]}

# Takes what the call before returned, so that it can be written again.
Call = Callable[[Any], Any]


def opencv_calls(width: int, height: int) -> dict[str, Call]:
    import cv2
    import numpy as np

    cv: Any = cv2
    cv.setNumThreads(1)
    random = np.random.default_rng(1)

    def noise(*shape: int) -> Any:
        return 255 * random.random(shape, dtype=np.float32)

    a, b, c = (noise(height, width) for _ in range(3))
    rgb, canvas = noise(height, width, 3), noise(height, width, 3)
    signed, octets, half, small = a - 128, a.astype(np.uint8), a[::2, ::2].copy(), a[::8, ::8].copy()
    inner = np.s_[7 : height - 9, 5 : width - 11]
    patch, color_patch = signed[inner].copy(), rgb[inner] - 128
    k3, k5, k11, energy = noise(3, 3), noise(5, 5), noise(11, 11), a.copy()
    taps = {n: np.array(values, np.float32) for n, values in TAPS.items()}
    taps |= {n: cv.getGaussianKernel(n, n / 6, cv.CV_32F) for n in (1, 7, 31)}
    y, x = np.mgrid[:height, :width].astype(np.float32)
    xs, ys, size, shrunk = 0.99 * x + 0.01 * y, 0.98 * y + 0.01 * x, (width, height), (width * 3 // 4, height * 3 // 4)
    zero, replicate, box = cv.BORDER_CONSTANT, cv.BORDER_REPLICATE, np.ones((8, 8), np.uint8)

    def separable(nx: int, ny: int) -> Call:
        return lambda out: cv.sepFilter2D(a, -1, taps[nx], taps[ny], out, borderType=replicate)

    def shrink(factor: int, how: int) -> Call:
        return lambda out: cv.resize(a, (width // factor, height // factor), out, interpolation=how)

    def pyramid(levels: Any) -> Any:
        levels = levels or [a] + [None] * 6
        for i in range(6):
            levels[i + 1] = cv.pyrDown(levels[i], levels[i + 1])
        return levels

    def laplacian(out: Any) -> Any:
        levels, bands = pyramid(out and out[0]), out[1] if out else [None] * 7
        blurred = [cv.GaussianBlur(level, (5, 5), 0, band) for level, band in zip(levels, bands, strict=True)]
        return levels, [cv.subtract(level, blur, blur) for level, blur in zip(levels, blurred, strict=True)]

    def normalized(out: Any) -> Any:
        out = cv.filter2D(a, -1, k11, out, borderType=zero)
        cv.sqrt(cv.sqrBoxFilter(a, -1, (11, 11), energy, normalize=False, borderType=zero), energy)
        return cv.divide(cv.absdiff(out, 0.0, out), energy, out)

    return {
        "copy": lambda out: cv.copyTo(a, None, out),
        "fill": lambda _: cv.rectangle(c, (0, 0), size, 1.0, cv.FILLED),
        "to_f32": lambda out: cv.add(octets, 0.0, out, dtype=cv.CV_32F),
        "to_u8": lambda out: cv.convertScaleAbs(a, out),
        "add": lambda out: cv.add(a, b, out),
        "subtract": lambda out: cv.subtract(a, b, out),
        "multiply": lambda out: cv.multiply(a, b, out),
        "divide": lambda out: cv.divide(a, b, out),
        "add_in_place": lambda _: cv.add(c, b, c),
        "multiply_number": lambda out: cv.multiply(a, 3.0, out),
        "divide_scalar": lambda out: cv.divide(a, 3.0, out),
        "maximum": lambda out: cv.max(a, b, out),
        "quadrature_energy": lambda out: cv.magnitude(a, b, out),
        "abs": lambda out: cv.absdiff(signed, 0.0, out),
        "square": lambda out: cv.multiply(a, a, out),
        "sqrt": lambda out: cv.sqrt(a, out),
        "clamp": lambda out: cv.min(out := cv.max(a, 80.0, out), 160.0, out),
        "rectify": lambda out: cv.threshold(signed, 0, 0, cv.THRESH_TOZERO, out)[1],
        "normalize": lambda out: cv.normalize(a, out, 0, 10, cv.NORM_MINMAX),
        **dict.fromkeys(["min", "max", "find_min", "find_max"], lambda _: cv.minMaxLoc(a)),
        "sum": lambda _: cv.sumElems(a),
        "mean": lambda _: cv.mean(a),
        **dict.fromkeys(["luminance", "luminance_ntsc"], lambda out: cv.cvtColor(rgb, cv.COLOR_RGB2GRAY, out)),
        "components": lambda out: cv.split(rgb, out),
        "to_rgb": lambda out: cv.cvtColor(a, cv.COLOR_GRAY2RGB, out),
        **{f"low_pass_{n}": separable(n, n) for n in (3, 5, 9)},
        "low_pass_9_x": separable(9, 1),
        "low_pass_9_y": separable(1, 9),
        "halve_5": lambda out: cv.pyrDown(a, out),
        **{f"separable_{n}": separable(n, n) for n in (7, 31)},
        "convolve_3x3": lambda out: cv.filter2D(a, -1, k3, out, borderType=zero),
        "convolve_5x5": lambda out: cv.filter2D(a, -1, k5, out, borderType=replicate),
        "convolve_11x11": lambda out: cv.filter2D(a, -1, k11, out, borderType=zero),
        "convolve_normalized": normalized,
        "decimate": shrink(2, cv.INTER_NEAREST),
        "average_2x2": shrink(2, cv.INTER_AREA),
        "local_average": shrink(8, cv.INTER_AREA),
        **dict.fromkeys(["local_max", "max_pool"], lambda out: cv.dilate(a, box, out, anchor=(0, 0))),
        "rescale_down": lambda out: cv.resize(a, shrunk, out),
        "rescale_up": lambda out: cv.resize(half, size, out),
        "rescale_rgb": lambda out: cv.resize(rgb, shrunk, out),
        "shift": lambda out: cv.warpAffine(a, np.array([[1, 0, 1.5], [0, 1, -0.25]]), size, out),
        "texture_sample": lambda out: cv.remap(a, xs, ys, cv.INTER_LINEAR, out, replicate),
        "gaussian_pyramid": pyramid,
        "laplacian_pyramid": laplacian,
        "center_surround": lambda out: cv.absdiff(a, out := cv.resize(small, size, out, 0, 0, cv.INTER_NEAREST), out),
        "uniform": lambda _: cv.randu(c, 0.0, 1.0),
        "crop": lambda out: cv.copyTo(a[inner], None, out),
        "crop_u8": lambda out: cv.copyTo(octets[inner], None, out),
        "paste": lambda _: cv.copyTo(patch, None, c[inner]),
        "paste_rgb": lambda _: cv.copyTo(color_patch, None, canvas[inner]),
        "overlay": lambda mask: (cv.copyTo(patch, mask := cv.compare(patch, 0.0, cv.CMP_GT, mask), c[inner]), mask)[1],
        "fill_rect": lambda _: cv.rectangle(c, (5, 7), (width - 12, height - 10), 7.0, cv.FILLED),
        "fill_rect_rgb": lambda _: cv.rectangle(canvas, (5, 7), (width - 12, height - 10), (1, 2, 3), cv.FILLED),
    }


def torch_calls(width: int, height: int) -> dict[str, Call]:
    import torch  # type: ignore[import-not-found, unused-ignore]

    f = torch.nn.functional
    torch.backends.cudnn.benchmark = True

    def noise(*shape: int) -> Any:
        return 255 * torch.rand(shape, device="cuda")

    a, b, c = (noise(1, 1, height, width) for _ in range(3))
    rgb, canvas, planar = noise(height, width, 3), noise(height, width, 3), noise(1, 3, height, width)
    signed, octets, scalar, ink = a - 128, a.to(torch.uint8), a.mean(), noise(3)
    half, small = a[..., ::2, ::2].clone(), a[..., ::8, ::8].clone()
    inner, color_inner = c[..., 7:-9, 5:-11], canvas[7:-9, 5:-11]
    patch, color_patch = noise(*inner.shape) - 128, noise(*color_inner.shape) - 128
    k = {n: noise(1, 1, n, n) for n in (3, 5, 11)}
    taps = {n: noise(n) / 128 / n for n in (3, 5, 7, 9, 31)}
    sides = [torch.linspace(-1, 1, n, device="cuda") for n in (width, height)]
    grid = 0.99 * torch.stack(torch.meshgrid(*sides, indexing="xy"), -1)[None]
    shrunk = (height * 3 // 4, width * 3 // 4)

    def along(image: Any, n: int, axes: str, stride: int = 1) -> Any:
        if "y" in axes:
            image = f.conv2d(image, taps[n].view(1, 1, n, 1), stride=(stride, 1), padding=(n // 2, 0))
        if "x" in axes:
            image = f.conv2d(image, taps[n].view(1, 1, 1, n), stride=(1, stride), padding=(0, n // 2))
        return image

    def separable(n: int, axes: str = "xy", stride: int = 1) -> Call:
        return lambda _: along(a, n, axes, stride)

    def pyramid(_: Any) -> list[Any]:
        levels = [a]
        for _ in range(6):
            levels.append(f.conv2d(levels[-1], k[5], stride=2, padding=2))
        return levels

    def normalize(_: Any) -> Any:
        low, high = torch.aminmax(a)
        return (a - low) * (10 / (high - low))

    return {
        "copy": lambda _: a.clone(),
        "fill": lambda _: c.fill_(1),
        "to_f32": lambda _: octets.float(),
        "to_u8": lambda _: a.to(torch.uint8),
        "add": lambda _: a + b,
        "subtract": lambda _: a - b,
        "multiply": lambda _: a * b,
        "divide": lambda _: a / b,
        "add_in_place": lambda _: c.add_(b),
        "multiply_number": lambda _: a * 3,
        "divide_scalar": lambda _: a / scalar,
        "maximum": lambda _: torch.maximum(a, b),
        "quadrature_energy": lambda _: torch.hypot(a, b),
        "abs": lambda _: signed.abs(),
        "square": lambda _: a.square(),
        "sqrt": lambda _: a.sqrt(),
        "clamp": lambda _: a.clamp(80, 160),
        "rectify": lambda _: signed.relu(),
        "normalize": normalize,
        "min": lambda _: a.min(),
        "max": lambda _: a.max(),
        "sum": lambda _: a.sum(),
        "mean": lambda _: a.mean(),
        "find_max": lambda _: a.argmax(),
        "find_min": lambda _: a.argmin(),
        "luminance": lambda _: planar.mean(1),
        "luminance_ntsc": lambda _: (rgb @ ink).round_(),
        "components": lambda _: rgb.permute(2, 0, 1).contiguous(),
        "to_rgb": lambda _: a[0, 0, :, :, None].expand(-1, -1, 3).contiguous(),
        **{f"low_pass_{n}": separable(n) for n in (3, 5, 9)},
        **{f"low_pass_9_{axis}": separable(9, axis) for axis in "xy"},
        **{f"halve_{n}": separable(n, "xy", 2) for n in (5, 9)},
        **{f"halve_5_{axis}": separable(5, axis, 2) for axis in "xy"},
        **{f"separable_{n}": separable(n) for n in (7, 31)},
        "convolve_3x3": lambda _: f.conv2d(a, k[3], padding=1),
        "convolve_5x5": lambda _: f.conv2d(a, k[5], padding=2),
        "convolve_11x11": lambda _: f.conv2d(a, k[11], padding=5),
        "convolve_normalized": lambda _: f.conv2d(a, k[11], padding=5).abs_() / f.avg_pool2d(a * a, 11, 1, 5).sqrt_(),
        "decimate": lambda _: a[..., ::2, ::2].contiguous(),
        "average_2x2": lambda _: f.avg_pool2d(a, 2),
        "local_average": lambda _: f.avg_pool2d(a, 8),
        "local_max": lambda _: f.max_pool2d(a, 8),
        "max_pool": lambda _: f.max_pool2d(a, 8, 4, ceil_mode=True),
        "rescale_down": lambda _: f.interpolate(a, shrunk, mode="bilinear"),
        "rescale_up": lambda _: f.interpolate(half, (height, width), mode="bilinear"),
        "rescale_rgb": lambda _: f.interpolate(planar, shrunk, mode="bilinear"),
        **dict.fromkeys(["shift", "texture_sample"], lambda _: f.grid_sample(a, grid, align_corners=True)),
        "gaussian_pyramid": pyramid,
        "laplacian_pyramid": lambda _: [level - f.conv2d(level, k[5], padding=2) for level in pyramid(None)],
        "center_surround": lambda _: (a - f.interpolate(small, (height, width))).abs_(),
        "uniform": lambda _: c.uniform_(),
        "crop": lambda _: a[..., 7:-9, 5:-11].contiguous(),
        "crop_u8": lambda _: octets[..., 7:-9, 5:-11].contiguous(),
        "paste": lambda _: inner.copy_(patch),
        "paste_rgb": lambda _: color_inner.copy_(color_patch),
        "overlay": lambda _: torch.where(patch > 0, patch, inner, out=inner),
        "fill_rect": lambda _: inner.fill_(7),
        "fill_rect_rgb": lambda _: color_inner.copy_(ink),
    }


def host_seconds(work: Callable[[], None]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def device_seconds(work: Callable[[], None]) -> float:
    import torch  # type: ignore[import-not-found, unused-ignore]

    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    work()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1e3


def microseconds(call: Call, seconds: Callable[[Callable[[], None]], float]) -> float:
    out = call(None)

    def batch(calls: int) -> float:
        def work() -> None:
            for _ in range(calls):
                call(out)

        return seconds(work) / calls

    batch(1)
    calls = min(max(int(BATCH_SECONDS / batch(1)), 1), 200)
    return 1e6 * min(batch(calls) for _ in range(BATCHES))


def compare(command: list[str], backend: str, size: str, only: list[str], rounds: int) -> None:
    width, height = map(int, size.split("x"))
    calls = (opencv_calls if backend == "cpu" else torch_calls)(width, height)
    ours: dict[str, float] = {}
    theirs: dict[str, float] = {}
    traffic: dict[str, float] = {}
    for _ in range(rounds):
        names = [*only, "copy"] if only else []
        table = subprocess.run([*command, backend, size, *names], check=True, text=True, stdout=subprocess.PIPE).stdout
        for row in csv.DictReader(table.splitlines()):
            name = row["operator"]
            ours[name] = min(float(row["microseconds"]), ours.get(name, float("inf")))
            traffic[name] = float(row["bytes"])
            if name in calls:
                spent = microseconds(calls[name], host_seconds if backend == "cpu" else device_seconds)
                theirs[name] = min(spent, theirs.get(name, float("inf")))
    print(f"\n{size:<28}{'ours µs':>10}{'peer µs':>10}{'speedup':>9}{'of copy':>9}")
    for name, spent in ours.items():
        peer = f"{theirs[name]:10.1f}{theirs[name] / spent:9.2f}" if name in theirs else " " * 19
        share = traffic[name] / spent / (traffic["copy"] / ours["copy"])
        print(f"{name:<28}{spent:10.1f}{peer}" + (f"{share:9.0%}" if share else ""))
    speedups = {name: spent / ours[name] for name, spent in theirs.items()}
    worst = min(speedups, key=speedups.__getitem__)
    mean = statistics.geometric_mean(speedups.values())
    print(f"geometric mean of {len(speedups)} speedups {mean:.2f}; the least is {speedups[worst]:.2f} ({worst})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", choices=["cpu", "cuda"])
    parser.add_argument("sizes", nargs="*", default=["640x480", "3840x2160"])
    parser.add_argument("--only", nargs="+", default=[], help="parts of the operators' names")
    parser.add_argument("--rounds", type=int, default=1, help="repeat both sides, and keep the best times")
    parser.add_argument("--binary", help="the built benchmark (default: run it through cargo)")
    args = parser.parse_args()
    command = [args.binary] if args.binary else ["cargo", "bench", "-q", "--bench", "ops", "--"]
    for size in args.sizes:
        compare(command, args.backend, size, args.only, args.rounds)


if __name__ == "__main__":
    main()

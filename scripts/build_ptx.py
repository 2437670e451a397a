#!/usr/bin/env python3
"""Compiles each kernels/NAME.cu to kernels/ptx/NAME.ptx, which the crate embeds.

Needs no GPU and no toolkit, only the NVRTC wheel in scripts/requirements.txt. Its version is the
oldest CUDA that a user's driver must support.
"""

import argparse
import ctypes
import importlib.metadata
import sys
from pathlib import Path

KERNELS = Path(__file__).resolve().parent.parent / "kernels"
OPTIONS = (
    "--gpu-architecture=compute_61",
    "--std=c++17",
    "--device-as-default-execution-space",
    f"--include-path={KERNELS}",
)


def load_nvrtc() -> ctypes.CDLL:
    wheel = importlib.metadata.distribution("nvidia-cuda-nvrtc-cu12")
    folder = Path(str(wheel.locate_file("nvidia/cuda_nvrtc/lib")))
    ctypes.CDLL(str(next(folder.glob("libnvrtc-builtins.so.*"))))
    return ctypes.CDLL(str(folder / "libnvrtc.so.12"))


def compile_to_ptx(nvrtc: ctypes.CDLL, source: Path) -> bytes:
    program = ctypes.c_void_p()

    def fetch(what: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, text)
        return text.value

    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), source.name.encode(), 0, None, None)
    options = (ctypes.c_char_p * len(OPTIONS))(*(option.encode() for option in OPTIONS))
    failed = nvrtc.nvrtcCompileProgram(program, len(OPTIONS), options)
    if (log := fetch("ProgramLog").decode().strip()) or failed:
        sys.exit(log or f"{source.name}: NVRTC error {failed}")
    return fetch("PTX")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the kernels to compile (default: all)")
    parser.add_argument("--check", action="store_true", help="fail if a PTX file is out of date")
    args = parser.parse_args()
    nvrtc = load_nvrtc()
    for source in [KERNELS / f"{name}.cu" for name in args.names] or sorted(KERNELS.glob("*.cu")):
        target, ptx = KERNELS / "ptx" / f"{source.stem}.ptx", compile_to_ptx(nvrtc, source)
        if target.exists() and target.read_bytes() == ptx:
            continue
        if args.check:
            sys.exit(f"{target.name} does not match its source; run `make ptx`")
        target.write_bytes(ptx)


if __name__ == "__main__":
    main()

"""Analyzes many videos and pictures on Ray, as `saliens analyze --out-dir` does on one machine."""

import argparse
import importlib.util
import json
import os
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import saliens
from saliens._saliens import tasks

from .connect import connect

OUTPUTS = ("maps", "channels", "targets", "render", "roi")
MANIFEST_FORMAT = 1


def absolute(text: str) -> Path:
    return Path(text).absolute()


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def setting(text: str) -> tuple[str, Any]:
    key, value = text.split("=", 1)
    try:
        return key, json.loads(value)
    except json.JSONDecodeError:
        return key, value.strip()  # Words need no quotes.


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m saliens.cluster", description=__doc__)
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="videos, pictures and folders")
    add("--out-dir", required=True, type=absolute, metavar="DIR", help="for outputs and manifest")
    add("--address", help="the cluster to join, or auto (default: start a private Ray here)")
    add("--cpus", type=positive, metavar="N", help="the CPUs of the private Ray (default: all)")
    add("--threads", type=positive, default=1, metavar="N", help="of a worker without a GPU")
    add("--workers-per-gpu", type=positive, default=2, metavar="N", help="(default: 2)")
    add = parser.add_argument_group("as for `saliens analyze`").add_argument
    for output in OUTPUTS:
        add(f"--{output}", nargs="?", const="", metavar="ENDING")
    add("--top", type=positive, default=1, metavar="K")
    add("--preset", default="default")
    for name in ("config", "mask", "bias"):
        add(f"--{name}", type=absolute, metavar="FILE")
    add("--set", type=setting, action="append", default=[], metavar="KEY=VALUE")
    add("--backend", choices=("auto", "cuda", "cpu"), default="auto")
    return parser.parse_args()


def write_manifest(path: Path, config: str, entries: list[dict[str, Any]]) -> None:
    head = {"format": MANIFEST_FORMAT, "version": saliens.__version__, "config": config}
    temporary = path.with_name(f".saliens-manifest-{os.getpid()}.tmp")
    with temporary.open("w") as file:
        json.dump({**head, "inputs": entries}, file, indent=1, default=os.fspath)
    temporary.replace(path)


def analyze(args: argparse.Namespace) -> bool:
    """Whether every input is complete."""
    options = {key: getattr(args, key) for key in ("preset", "config", "mask", "bias", "top")}
    options |= {"settings": dict(args.set), "channels": args.channels is not None}
    config = saliens.Saliency(**options, backend="cpu", threads=1).config
    planned = tasks(args.inputs, args.out_dir, **{key: getattr(args, key) for key in OUTPUTS})
    manifest = args.out_dir / "manifest.json"
    if any(outputs.get("maps") == manifest.with_suffix(".npy") for *_, outputs in planned):
        raise ValueError(f"the JSON file beside manifest.npy would overwrite {manifest}")
    args.out_dir.mkdir(parents=True, exist_ok=True)
    entries = [{"input": name, "outputs": out, "status": "unfinished"} for name, _, out in planned]

    try:
        connect(args.address, args.cpus)
    except Exception as error:  # Ray raises plain Exception when a node is late.
        raise RuntimeError(f"cannot start or reach Ray: {error}") from error
    from . import workers  # It imports Ray, which `connect` has to do first.

    crew = workers.start({**options, "backend": args.backend}, args.threads, args.workers_per_gpu)
    print(f"{len(entries)} inputs for {len(crew)} workers", file=sys.stderr)
    try:
        outcomes = workers.run([(source, outputs) for _, source, outputs in planned], crew)
        for count, (index, outcome) in enumerate(outcomes, 1):
            entries[index] |= outcome
            line = f"[{count}/{len(entries)}] {outcome['status']}: {entries[index]['input']}"
            print(line + (f" ({outcome['error']})" if "error" in outcome else ""), file=sys.stderr)
    finally:
        write_manifest(manifest, config, entries)
    counts = Counter(entry["status"] for entry in entries)
    summary = ", ".join(f"{count} {status}" for status, count in counts.items())
    print(f"{summary}; see {manifest}", file=sys.stderr)
    return counts.keys() <= {"done", "skipped"}


def main() -> None:
    args = parse()
    if importlib.util.find_spec("ray") is None:
        sys.exit("error: this needs Ray; install saliens[cluster]")
    try:
        sys.exit(0 if analyze(args) else 1)
    except (OSError, ValueError, RuntimeError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("interrupted; the same command goes on from here")


if __name__ == "__main__":
    main()

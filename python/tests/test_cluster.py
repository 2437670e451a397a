import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from common import command_line, make_video

COMMAND = [sys.executable, "-m", "saliens.cluster", "--cpus", "2", "--backend", "cpu"]
OPTIONS = ["--maps", "--targets", "csv", "--top", "2", "--set", "weights.motion=2"]
PATIENCE = {"RAY_worker_register_timeout_seconds": "300"}


def start(clips, out):
    """A driver whose Ray is up. Ray gives its agents 15 s to start, which a busy machine can miss."""
    command, log = [*COMMAND, clips, "--out-dir", out, *OPTIONS], out.with_suffix(".log")
    for _ in range(4):
        with log.open("w") as stderr:
            driver = psutil.Popen(command, stderr=stderr, env=os.environ | PATIENCE)
        while driver.poll() is None and "2 workers" not in log.read_text():
            time.sleep(0.05)
        if "2 workers" in log.read_text():
            return driver
    raise AssertionError(log.read_text())


def outcomes(out):
    entries = json.loads((out / "manifest.json").read_text())["inputs"]
    return {Path(entry["input"]).name: entry["status"] for entry in entries}


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.mp4.*")}


def writer(driver, folder):
    """The driver's worker, once it has written some maps into `folder`."""
    deadline = time.monotonic() + 600
    while driver.poll() is None and time.monotonic() < deadline:
        for process in driver.children(recursive=True):
            with suppress(psutil.Error, OSError):
                paths = [Path(file.path) for file in process.open_files()]
                if any(path.parent == folder and path.stat().st_size > 50_000 for path in paths):
                    return process
        time.sleep(0.02)
    raise AssertionError("no worker was seen writing")


def addresses(driver):
    found = set()
    for process in [driver, *driver.children(recursive=True)]:
        with suppress(psutil.Error):
            for socket in process.net_connections():
                found |= {end.ip for end in (socket.laddr, socket.raddr) if end}
    return found


def test_a_killed_worker_and_a_corrupt_input_lose_nothing_else(tmp_path):
    clips, out = tmp_path / "clips", tmp_path.resolve() / "out"
    (clips / "below").mkdir(parents=True)
    make_video(clips / "below/long.mp4", 1500)
    make_video(clips / "a.mp4", 20)
    make_video(clips / "z.mp4", 30, "200x300")
    command_line(clips, "--out-dir", tmp_path / "expected", *OPTIONS)
    (clips / "corrupt.mp4").write_bytes((clips / "a.mp4").read_bytes()[:5000])

    driver = start(clips, out)
    try:
        writer(driver, out / "below").kill()
        assert not (out / "below/long.mp4.npy").exists()
        assert addresses(driver) <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
        assert driver.wait(600) == 1
        done = dict.fromkeys(["a.mp4", "long.mp4", "z.mp4"], "done")
        assert outcomes(out) == done | {"corrupt.mp4": "failed"}
        assert len(files(out)) == 9 and files(out) == files(tmp_path / "expected")

        make_video(clips / "mended.mp4", 5).replace(clips / "corrupt.mp4")
        driver = start(clips, out)
        assert driver.wait(600) == 0
        assert outcomes(out) == dict.fromkeys(done, "skipped") | {"corrupt.mp4": "done"}
    finally:
        with suppress(psutil.NoSuchProcess):
            driver.terminate()


def test_a_bad_option_is_refused_before_ray_starts(tmp_path):
    command = [*COMMAND, "demo", "--out-dir", tmp_path / "out", "--set", "weights.colour=1"]
    ended = subprocess.run(command, capture_output=True, check=False)
    assert ended.returncode == 1 and ended.stderr.count(b"\n") == 1 and b"colour" in ended.stderr
    assert not (tmp_path / "out").exists()

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from common import command_line, make_video, scene
from numpy.testing import assert_array_equal
from PIL import Image

import saliens


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("videos") / "a video.mkv", 100)


def test_frames_equal_the_command_line(video, tmp_path):
    maps, targets = tmp_path / "a.npy", tmp_path / "a.jsonl"
    command_line(video, "--maps", maps, "--channels", tmp_path, "--targets", targets, "--top", 3)
    frames = saliens.analyze(video, backend="cpu", top=3)
    assert (frames.size, frames.rate, frames.duration) == ((320, 180), 25, pytest.approx(4))
    results, lines = list(frames), map(json.loads, targets.read_text().splitlines())
    assert_array_equal([result.saliency for result in results], np.load(maps))
    assert_array_equal([r.channels["motion"] for r in results], np.load(tmp_path / "motion.npy"))
    for result, line in zip(results, lines, strict=True):
        assert (result.frame, round(result.time, 6)) == (line["frame"], line["time"])
        for target, printed in zip(result.targets, line["targets"], strict=True):
            assert (target.x, target.y) == pytest.approx((printed["x"], printed["y"]), abs=0.006)
            assert (target.channel, list(target.box)) == (printed["channel"], printed["box"])
    assert list(frames) == []


def test_write_equals_the_command_line_and_resumes(video, tmp_path):
    command_line(video, "--maps", tmp_path / "expected.npy")
    engine = saliens.Saliency(backend="cpu")
    engine.process(scene())
    assert engine.write(video, maps=tmp_path / "a.npy") == 100
    assert (tmp_path / "a.npy").read_bytes() == (tmp_path / "expected.npy").read_bytes()
    assert engine.write(video, maps=tmp_path / "a.npy", resume=True) is None
    assert engine.process(scene()).size == (321, 239)


def test_bad_files_raise_at_once(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing\.mp4"):
        saliens.analyze(tmp_path / "missing.mp4")
    (tmp_path / "text.mp4").write_text("no video")
    with pytest.raises(OSError, match=r"text\.mp4"):
        saliens.analyze(tmp_path / "text.mp4")


def test_a_truncated_video_gives_its_frames_and_then_raises(video, tmp_path):
    (tmp_path / "half.mkv").write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    results = []
    with pytest.raises(saliens.DamagedError):
        results.extend(saliens.analyze(tmp_path / "half.mkv"))
    assert 20 < len(results) < 80


def test_leaving_early_stops_the_work(video):
    frames = saliens.analyze(video)
    assert next(frames).frame == 0
    frames.close()
    assert list(frames) == []
    script = "import saliens; frames = saliens.analyze('demo'); next(frames)"
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


@pytest.mark.parametrize("call", ["analyze", "write"])
def test_ctrl_c_ends_the_wait_for_an_input(tmp_path, call, ctrl_c_soon):
    os.mkfifo(tmp_path / "silent")
    wait = saliens.analyze if call == "analyze" else saliens.Saliency().write
    with pytest.raises(KeyboardInterrupt):
        ctrl_c_soon()
        wait(tmp_path / "silent")


def test_pysaliency_scores_the_maps(tmp_path, monkeypatch, capsys):
    # pysaliency imports all of PyTorch for a model of its own, which scoring does not need.
    monkeypatch.setitem(sys.modules, "pysaliency.external_models.deepgaze", Mock())
    rows, table = ["picture,x,y"], tmp_path / "fixations.csv"
    for index, (x, y) in enumerate([(60, 50), (250, 70), (150, 180), (270, 200)]):
        Image.fromarray(scene(x, y)).save(tmp_path / f"{index}.png")
        rows += [f"{index}.png,{x + miss},{y - miss}" for miss in (-2, 0, 2)]
    table.write_text("\n".join(rows))
    example = Path(__file__).parents[1] / "examples/score_with_pysaliency.py"
    runpy.run_path(example)["main"](table)
    printed = capsys.readouterr().out
    scores = {name: float(value) for name, value in map(str.split, printed.splitlines())}
    assert scores["AUC"] > 0.98 and scores["sAUC"] > 0.98 and scores["NSS"] > 5

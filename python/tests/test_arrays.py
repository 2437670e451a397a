import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from common import clip, command_line, scene
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import saliens


def engine(**options):
    return saliens.Saliency(backend="cpu", **options)


def saliency(frame, **options):
    return engine().process(frame, **options).saliency


def test_finds_the_red_square():
    result = engine().process(scene())
    [target] = result.targets
    left, top, width, height = target.box
    assert (target.x, target.y) == pytest.approx((200, 60), abs=2)
    assert left < 200 < left + width and top < 60 < top + height
    assert (target.channel, result.size, result.frame) == ("color", (321, 239), 0)
    assert result.saliency.dtype == np.float32 and result.saliency.flags.c_contiguous
    assert list(result.channels) == ["intensity", "color", "orientation", "flicker", "motion"]
    assert_allclose(sum(result.channels.values()), result.saliency, rtol=1e-5, atol=1e-6)
    assert result.scanpath(3)[0].target == target


def with_fourth(frame, value):
    return np.dstack([frame, np.full(frame.shape[:2], value, frame.dtype)])


class Tensor:
    """Has only DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


FORMS = {
    "reversed channels": lambda f: f[..., ::-1].copy()[..., ::-1],
    "upside down": lambda f: f[::-1].copy()[::-1],
    "mirrored": lambda f: f[:, ::-1].copy()[:, ::-1],
    "cropped": lambda f: np.pad(f, ((3, 4), (5, 6), (0, 0)))[3:-4, 5:-6],
    "every other": lambda f: f.repeat(2, 0).repeat(2, 1)[::2, ::2],
    "column major": np.asfortranarray,
    "turned": lambda f: np.rot90(np.rot90(f, -1).copy()),
    "turned back": lambda f: np.rot90(np.rot90(f).copy(), -1),
    "every fifth": lambda f: f.repeat(5, 1)[:, ::5],
    "channels first": lambda f: f.transpose(2, 0, 1).copy(),
    "reversed planes": lambda f: f.transpose(2, 0, 1)[::-1].copy()[::-1],
    "three of four": lambda f: with_fourth(f, 0)[..., :3],
    "opaque": lambda f: with_fourth(f, f.max()),
    "read only": lambda f: np.frombuffer(f.tobytes(), f.dtype).reshape(f.shape),
    "unaligned": lambda f: np.frombuffer(b"." + f.tobytes(), f.dtype, offset=1).reshape(f.shape),
    "tensor": lambda f: Tensor(f[::-1].copy()[::-1]),
    "byte swapped": lambda f: f.astype(f.dtype.newbyteorder()),
}
TYPES = {
    "uint8": lambda f: f,
    "uint16": lambda f: f.astype(np.uint16) * 257,
    "float32": lambda f: f / np.float32(255),
    "float64": lambda f: f / 255,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", TYPES)
def test_layout_and_type_do_not_matter(dtype, form):
    frame, expected = FORMS[form](TYPES[dtype](scene())), saliency(scene())
    assert_allclose(saliency(frame), expected, atol=1e-3 * expected.max())


@pytest.mark.parametrize("dtype", TYPES)
def test_transparency_is_gray_in_any_layout(dtype):
    wide = scene(1100, 60, 1301, 121)
    alpha = np.broadcast_to(np.linspace(0, 255, 1301).astype(np.uint8)[:, None], (121, 1301, 1))
    expected = saliency((wide / 255 - 128 / 255) * (alpha / 255) + 128 / 255)
    frame = TYPES[dtype](np.dstack([wide, alpha]))
    for form in ("upside down", "column major", "channels first", "every other"):
        assert_allclose(saliency(FORMS[form](frame)), expected, atol=0.02 * expected.max())


def test_the_layout_may_change_within_a_sequence():
    first, second = clip(2)
    expected = engine().process_batch([first, second])[1].channels["motion"]
    found = engine().process_batch([first, np.asfortranarray(second)])[1].channels["motion"]
    assert_allclose(found, expected, atol=1e-3 * expected.max())


def test_other_kinds_of_frame():
    frame, gray = scene(), scene()[..., 0]
    half, repeated = (frame / 255).astype(np.float16), np.broadcast_to(gray[..., None], frame.shape)
    assert_array_equal(saliency(frame[..., ::-1].copy(), order="bgr"), saliency(frame))
    assert_array_equal(saliency(with_fourth(frame[..., ::-1], 0), order="bgrx"), saliency(frame))
    assert_array_equal(saliency(Image.fromarray(frame)), saliency(frame))
    indexed = Image.fromarray(frame).quantize()
    assert_array_equal(saliency(indexed), saliency(indexed.convert("RGB")))
    assert_array_equal(saliency(half), saliency(half.astype(np.float32)))
    assert_array_equal(saliency(gray), saliency(gray.copy()[..., None]))
    assert_array_equal(saliency(repeated), saliency(repeated.copy()))
    for shape in [(1, 1), (1, 1, 3), (1, 9, 3), (9, 1, 4), (64, 64)]:
        assert engine().process(np.full(shape, 255, np.uint8)).targets == []


@pytest.mark.parametrize("preset", ["default", "ilab"])
@pytest.mark.parametrize("kind", ["gray", "rgb", "rgba"])
def test_a_picture_equals_the_command_line(tmp_path, preset, kind):
    alpha = np.broadcast_to(np.linspace(0, 255, 321).astype(np.uint8), (239, 321))
    frame = {"gray": scene()[..., 0], "rgb": scene(), "rgba": np.dstack([scene(), alpha])}[kind]
    Image.fromarray(frame).save(tmp_path / "a.png")
    command_line(tmp_path / "a.png", "--preset", preset, "--maps", tmp_path / "a.npy")
    [expected] = np.load(tmp_path / "a.npy")
    assert_array_equal(engine(preset=preset).process(frame).saliency, expected)


def test_a_batch_equals_single_frames():
    frames, times, single = clip(40), np.arange(40) / 25, engine(top=2)
    expected = [single.process(frame, time=time) for frame, time in zip(frames, times)]
    results = engine(top=2).process_batch(frames, times=times)
    assert [result.frame for result in results] == list(range(40))
    assert results[-1].channels["motion"].max() > 0
    for result, own in zip(results, expected):
        assert (result.time, result.targets) == (own.time, own.targets)
        assert_array_equal(result.attention, own.attention)
    assert engine().process_batch([]) == []


def test_what_starts_a_new_sequence():
    (first, second), small, running = clip(2), scene(50, 40, 160, 120), engine()
    unrelated = engine(sequence=False).process_batch([first, second])
    assert_array_equal(unrelated[1].saliency, saliency(second))
    assert_array_equal(running.process_batch([first, small])[1].saliency, saliency(small))
    running.process(first)
    running.reset()
    assert_array_equal(running.process(second).saliency, saliency(second))


def test_settings_win_over_the_file(tmp_path):
    (tmp_path / "a.toml").write_text("[weights]\ncolor = 9\nintensity = 0\n", "utf-8-sig")
    tuned = engine(settings={"weights.color": 0}, config=tmp_path / "a.toml")
    peaks = {name: map.max() for name, map in tuned.process(scene()).channels.items()}
    assert peaks["color"] == peaks["intensity"] == 0 < peaks["orientation"]


@pytest.mark.parametrize(
    ("frame", "error", "words"),
    [
        (None, TypeError, "not NoneType"),
        (scene().astype(np.int64), TypeError, "not int64"),
        (scene().astype(np.float32), ValueError, "0 to 1"),
        (np.full((9, 9), np.nan), ValueError, "0 to 1"),
        (clip(2), ValueError, "shape"),
        (np.zeros((9, 9, 5), np.uint8), ValueError, "shape"),
        (np.zeros((0, 9, 3), np.uint8), ValueError, "minimum size"),
        (np.broadcast_to(np.uint8(0), (1, 70_000)), ValueError, "limit"),
    ],
)
def test_a_bad_frame_is_refused_and_changes_nothing(frame, error, words):
    running, frames = engine(), clip(2)
    running.process(frames[0])
    with pytest.raises(error, match=words):
        running.process(frame)
    expected = engine().process_batch(frames)[1]
    assert_array_equal(running.process(frames[1]).saliency, expected.saliency)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"preset": "best"}, ValueError, "ilab"),
        ({"top": 0}, ValueError, "top is 0"),
        ({"settings": {"weights.colour": 1}}, ValueError, "colour"),
        ({"config": "missing.toml"}, FileNotFoundError, "missing.toml"),
        ({"thread": 1}, TypeError, "thread"),
        ({"backend": "cuda", "device": 999}, RuntimeError, "CUDA"),
    ],
)
def test_bad_options_are_refused(options, error, words):
    with pytest.raises(error, match=words):
        saliens.Saliency(**options)


def test_other_threads_run_meanwhile():
    running, frame, go, ran = engine(), scene(), threading.Event(), []
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        threading.Thread(target=lambda: ran.append(go.wait())).start()
        go.set()
        assert any(running.process(frame) and ran for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)
    with ThreadPoolExecutor(4) as pool:
        numbers = [result.frame for result in pool.map(engine().process, [frame] * 20)]
    assert sorted(numbers) == list(range(20))


def test_ctrl_c_ends_a_batch(ctrl_c_soon):
    running, frames = engine(channels=False), [scene()] * 50_000
    with pytest.raises(KeyboardInterrupt):
        ctrl_c_soon()
        running.process_batch(frames)
    assert running.process(scene()).frame < 50_000


def test_a_forked_engine_refuses_and_does_not_hang():
    running = engine()

    def use():
        with pytest.raises(RuntimeError, match="fork"):
            running.process(scene())

    child = multiprocessing.get_context("fork").Process(target=use, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0

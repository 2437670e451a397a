import importlib

import numpy as np
import pytest
from common import clip, scene
from numpy.testing import assert_allclose, assert_array_equal

import saliens

pytestmark = pytest.mark.cuda
# GPU cycles that hold up a stream for far longer than a frame takes.
DELAY = 400_000_000


@pytest.fixture
def torch():
    return importlib.import_module("torch")


@pytest.fixture
def cupy():
    return importlib.import_module("cupy")


@pytest.fixture(scope="module")
def stills():
    return saliens.Saliency(backend="cuda", sequence=False)


def test_tensors_go_in_and_come_out(torch, cupy):
    frames = clip(70)
    expected = saliens.Saliency(backend="cuda").process_batch(frames)
    batch = saliens.Saliency(backend="cuda").process_batch(torch.from_numpy(frames).cuda())
    single = map(saliens.Saliency(backend="cuda").process, cupy.asarray(frames))
    for own, first, second in zip(expected, batch, single, strict=True):
        assert own.targets == first.targets == second.targets
        assert torch.from_dlpack(first.saliency).is_cuda
        assert_array_equal(torch.from_dlpack(first.saliency).cpu().numpy(), own.saliency)
        assert_array_equal(torch.from_dlpack(first.inhibition).cpu().numpy(), own.inhibition)
        motion = cupy.from_dlpack(second.channels["motion"])
        assert_array_equal(motion.get(), own.channels["motion"])


def with_alpha(frame):
    return np.dstack([frame, frame[..., :1]])


# What to store, and the view of it to pass.
FORMS = {
    "plain": (np.copy, np.s_[:]),
    "gray": (np.copy, np.s_[..., 0]),
    "planar": (lambda frame: frame.transpose(2, 0, 1).copy(), np.s_[:]),
    "cropped": (np.copy, np.s_[3:-4, 5:-7]),
    "flipped": (np.copy, np.s_[::-1, ::-1]),
    "bgr": (np.copy, np.s_[..., ::-1]),
    "alpha": (with_alpha, np.s_[:]),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float16", "float32", "float64"])
def test_the_gpu_reads_what_the_host_reads(cupy, stills, dtype, form):
    store, view = FORMS[form]
    frame = store((scene() * {"uint8": 1.0, "uint16": 257.0}.get(dtype, 1 / 255)).astype(dtype))
    result, expected = stills.process(cupy.asarray(frame)[view]), stills.process(frame[view])
    tolerance = 1e-4 * expected.saliency.max()
    assert_allclose(cupy.from_dlpack(result.saliency).get(), expected.saliency, atol=tolerance)


@pytest.mark.parametrize("floats", [False, True])
def test_a_frame_waits_for_its_stream(torch, cupy, stills, floats):
    source = torch.from_numpy(scene() / np.float32(255) if floats else scene()).cuda()
    expected = stills.process(source).targets
    for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
        frame = torch.zeros_like(source)
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            torch.cuda._sleep(DELAY)
            frame.copy_(source)
            assert not stream.query()
            assert stills.process(frame).targets == expected != []
    frame, pixels = cupy.from_dlpack(torch.zeros_like(source)), cupy.from_dlpack(source)
    torch.cuda.synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(DELAY)
        frame[...] = pixels
        assert not stream.done
        assert stills.process(frame).targets == expected


def test_a_dropped_map_outlasts_the_work_that_is_queued_on_it(torch, stills):
    frame, other = (torch.from_numpy(scene(x)).cuda() for x in (200, 50))
    stills.process_batch([other] * 200)
    map = torch.from_dlpack(stills.process(frame).saliency)
    copy = torch.zeros_like(map)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(DELAY)
        copy.copy_(map)
    del map
    for _ in range(200):
        stills.process(other)
    torch.cuda.synchronize()
    assert_array_equal(copy.cpu().numpy(), stills.process(scene()).saliency)


def test_wrong_tensors_are_refused(torch, stills):
    frame = torch.from_numpy(scene())
    assert stills.process(frame).targets == stills.process(frame.pin_memory()).targets != []
    with pytest.raises(ValueError, match="0 to 1"):
        stills.process(frame.cuda().float())
    with pytest.raises(ValueError, match="GPU 0"):
        saliens.Saliency(backend="cpu").process(frame.cuda())

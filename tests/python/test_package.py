import multiprocessing
import os
import pickle
import signal
import threading
from importlib import resources
from pathlib import Path

import dusknet
import numpy as np
import pytest
from conftest import cfg_text, square


def load(folder):
    return dusknet.Model.load(folder / "net.cfg", str(folder / "run/last.weights"), threads=2)


def test_every_form_of_an_image_gives_the_same_boxes(folder):
    model, path, pixels = load(folder), folder / "data/valid/33.ppm", square(33)[0]
    found = model.detect(path)
    assert found[0].class_id == 1
    assert found[0].box.width == pytest.approx(0.4, abs=0.1)
    forms = [
        str(path),
        path.read_bytes(),
        bytearray(path.read_bytes()),
        pixels,
        np.asfortranarray(pixels),
        dusknet.Image.from_pixels(pixels[..., ::-1], bgr=True),
    ]
    assert all(model.detect(form) == found for form in forms)
    assert [boxes[0].class_id for boxes in model.detect(forms)] == [1] * 6
    assert pickle.loads(pickle.dumps(found)) == found
    assert model.resized(64, 32).detect(np.hstack([pixels, pixels]))[0].box.width == pytest.approx(0.2, abs=0.07)


def test_errors_are_real_exceptions(folder):
    with pytest.raises(OSError, match="absent"):
        dusknet.Model.load("absent.cfg", "absent.weights")
    with pytest.raises(ValueError, match="uint8"):
        load(folder).detect(np.zeros((8, 8, 3), np.float32))
    with pytest.raises(dusknet.Error) as caught:
        dusknet.Network.from_text("[net]\nwidth=x")
    assert (caught.value.kind, caught.value.line) == ("cfg", 2)
    with pytest.warns(UserWarning, match="did you mean 'size'"):
        dusknet.Network.from_text(cfg_text("[net] inputs=1 [conv] sise=3"))


inherited = []


def detect_with_inherited_model(seed):
    return inherited[0].detect(square(seed)[0])


def test_a_forked_child_can_use_and_free_the_parents_model(folder):
    inherited.append(load(folder))
    expected = [detect_with_inherited_model(seed) for seed in range(4)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(detect_with_inherited_model, range(4)).get(60) == expected
        pool.apply_async(free_inherited_model).get(60)


def free_inherited_model():
    inherited.clear()


def test_ctrl_c_saves_the_run_while_other_threads_go_on(folder, tmp_path):
    endless = tmp_path / "endless.cfg"
    endless.write_text((folder / "net.cfg").read_text().replace("max_batches=300", "max_batches=100000000"))

    def interrupt():  # it can run only if training releases the GIL
        while not (tmp_path / "last.ckpt").exists():
            pass
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        dusknet.train(endless, folder / "data", out=tmp_path)
    steps = len((tmp_path / "log.csv").read_text().splitlines()) - 1
    assert dusknet.train(endless, folder / "data", out=tmp_path, resume=True, on_step=lambda _: False).step == steps + 1
    answers = iter([0, "text", np.False_])
    assert (
        dusknet.train(endless, folder / "data", out=tmp_path, resume=True, on_step=lambda _: next(answers)).step
        == steps + 4
    )


def test_memory_stays_flat(folder):
    def resident_mb_after(rounds):
        for _ in range(rounds):
            load(folder).detect(square(0)[0])
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20

    before = resident_mb_after(50)
    assert resident_mb_after(1000) - before < 1


def test_pooling_and_padding_keep_the_type():
    x, window = np.array([[1, 9, 2], [4, 9, 7]], np.float64), dusknet.Pooling([2, 2], stride=[1, 1])
    y, winners = dusknet.max_pool(x, window)
    assert (y.tolist(), winners.tolist(), y.dtype) == ([[9, 9]], [[1, 1]], np.float64)
    assert dusknet.max_pool_backward(np.ones_like(y), winners, x.shape, window).tolist() == [[0, 2, 0], [0, 0, 0]]
    padded = dusknet.pad(x.astype(np.float32), dusknet.Padding([1], mode="reflect"))
    assert (padded[0].tolist(), padded.dtype) == ([9, 1, 9, 2, 9], np.float32)


def test_the_stubs_are_installed():
    assert "def detect(" in (resources.files("dusknet") / "_native.pyi").read_text()

"""Numbers and masks: from Python, in ONNX Runtime, and on two ranks."""

import dusknet
import numpy as np
import onnxruntime
import pytest
from conftest import cfg_text, run, square
from PIL import Image
from test_mpi import MPIRUN

BODY = (
    "[net] width=40 height=40 channels=3 batch=4 max_batches=120 optimizer=adamw learning_rate=.02 policy=cosine "
    "[conv] filters=8 batch_normalize=1 activation=leaky "
)


def mask_of(pixels):
    return ((pixels[..., 0] == 255) + 2 * (pixels[..., 1] == 255)).astype(np.uint8)


def as_input(*pictures):
    return np.stack(pictures).transpose(0, 3, 1, 2).astype(np.float32) / 255


def in_onnx_runtime(model, path, pixels):
    model.export_onnx(path)
    return onnxruntime.InferenceSession(path).run(None, {"images": as_input(pixels)})[0]


@pytest.fixture
def data(tmp_path):
    for name in ("images", "masks"):
        (tmp_path / "data" / name).mkdir(parents=True)
    for seed in range(20):
        Image.fromarray(square(seed)[0]).save(tmp_path / f"data/images/{seed}.png")
        Image.fromarray(mask_of(square(seed)[0])).save(tmp_path / f"data/masks/{seed}.png")
    (tmp_path / "data/prices.csv").write_text(
        "photo,price\n" + "".join(f"{i},{500 + i % 2 * 400}\n" for i in range(20))
    )
    return tmp_path / "data"


@pytest.mark.parametrize("end", ["[cost]", "[softmax] spatial=1"])
def test_masks_in_a_loop_of_ones_own(end, tmp_path):
    (tmp_path / "net.cfg").write_text(cfg_text(f"{BODY} [conv] filters=3 activation=linear {end}"))
    network = dusknet.Network.from_file(tmp_path / "net.cfg")
    for step in range(120):
        pictures = [square(4 * step + i)[0] for i in range(4)]
        network.forward(as_input(*pictures), training=True)
        network.backward_from_masks([mask_of(pixels) for pixels in pictures])
        network.update()
    network.save_weights(tmp_path / "w")
    model, pixels = dusknet.Model.load(tmp_path / "net.cfg", tmp_path / "w"), square(999)[0]
    assert model.task == "segment"
    assert (model.segment(pixels) == mask_of(pixels)).all()
    assert model.draw_mask(pixels, model.segment(pixels)).width >= 40
    exported = in_onnx_runtime(model, tmp_path / "m.onnx", pixels)
    np.testing.assert_allclose(exported, model.forward(as_input(pixels))[0], atol=1e-4, equal_nan=False)


def test_numbers_keep_their_units_in_onnx(data, tmp_path):
    (tmp_path / "net.cfg").write_text(cfg_text(f"{BODY} [avgpool] [connected] activation=linear [cost]"))
    dusknet.train(tmp_path / "net.cfg", data, out=tmp_path / "run")
    model, pixels = dusknet.Model.load(tmp_path / "run"), square(999)[0]
    assert model.regress(pixels) == {"price": pytest.approx(900, abs=30)}
    assert in_onnx_runtime(model, tmp_path / "m.onnx", pixels) == pytest.approx(model.regress(pixels)["price"], 1e-4)


@pytest.mark.parametrize("end", ["[avgpool] [connected]", "[conv] filters=3"])
def test_two_ranks_log_the_score_that_eval_gives(end, data, build, tmp_path):
    (tmp_path / "net.cfg").write_text(cfg_text(f"{BODY} {end} activation=linear [cost]"))
    run(*MPIRUN.split(), 2, build / "dusknet", "train", "net.cfg", data, "--out=run", "--threads=1", cwd=tmp_path)
    logged = float((tmp_path / "run/log.csv").read_text().rsplit(",", 1)[1])
    with pytest.warns(UserWarning, match="left out"):
        scores = dusknet.Model.load(tmp_path / "net.cfg", tmp_path / "run/last.weights").evaluate(data)
    assert logged > 0.7
    assert scores.skill + scores.mean_iou == pytest.approx(logged, abs=1e-4)

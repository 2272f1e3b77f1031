"""Exported networks in ONNX Runtime, against our own outputs."""

import json
import os
import re
from pathlib import Path

import cv2
import dusknet
import numpy as np
import onnx
import onnxruntime
import openvino
import pytest
from conftest import cfg_text, run, square

ACTIVATIONS = """linear relu leaky revleaky relie relu6 ramp logistic loggy tanh
    elu selu gelu exact_gelu swish hard_swish hard_sigmoid mish hard_mish hardtan lhtan plse stair"""
HEADS = [
    "[yolo] classes=3 num=3 mask=0,2 anchors=3,4,5,6,2,7 scale_x_y=1.2",
    "[yolo] classes=3 num=2 anchors=3,4,5,6 new_coords=1 scale_x_y=2",
    "[region] classes=3 num=2 anchors=1,2,2,1 softmax=1",
    "[region] classes=3 num=2 anchors=1,2,2,1 classfix=-1",
]
LAYERS = [
    *(f"[upsample] stride=1 scale=7 [activation] activation={name}" for name in ACTIVATIONS.split()),
    *(
        f"[padding] pad_left=3 pad_top=-1 pad_bottom=2 mode={mode} value=2"
        for mode in ("constant", "replicate", "reflect", "circular")
    ),
    *(
        f"{kind} {window}"
        for kind in ("[maxpool]", "[local_avgpool]", "[local_avgpool] count_include_pad=1")
        for window in (
            "size=2",
            "size=3 stride=2 pad_left=1 pad_bottom=-1 ceil_mode=1",
            "size_x=0 size_c=3 ceil_mode=1",
            "size=13",
            "size=0 stride_c=2",
        )
    ),
    *(f"[{kind}] stride=2 reverse={reverse}" for kind in ("reorg", "reorg3d") for reverse in (0, 1)),
    *(f"{head} [route] layers=-1 [maxpool] size=1 {head}" for head in HEADS),
    "[conv] filters=16 groups=16 size=3 stride_x=2 pad=1 dilation=2 batch_normalize=1 [batchnorm] [dropout]",
    "[conv] filters=16 [conv] filters=16 share_index=0 [route] layers=0,1 groups=2 group_id=1",
    "[connected] output=6 batch_normalize=1 [softmax] groups=2 temperature=2 [cost]",
    "[empty] [conv] filters=20 stride=2 [shortcut] from=0 alpha=.5 beta=2",
    "[conv] filters=3 stride=2 [upsample] [shortcut] from=0 alpha=3 activation=leaky",
    "[empty] [avgpool] [scale_channels] from=0 [sam] from=0 [conv] filters=1 [scale_channels] from=0 scale_wh=1",
    "[layernorm] epsilon=.01 [attention] heads=2 key_channels=3",
    "[attention] heads=2 key_channels=3 interleaved=1 scale=2 [tokens] side=5",
    "[empty] [tokens] side=3 [cells] from=0",
    "[deconv] filters=6 groups=2 size=3 stride=2 pad=1 output_padding=1 batch_normalize=1",
    "[empty] [upsample] mode=bilinear [conv] filters=2 stride=5 [upsample] mode=bilinear align_corners=1 from=0",
    "[upsample] stride=-2 [crop] crop_width=3 crop_height=2",
]


def exported(model, path, raw):
    model.export_onnx(path, raw=raw)
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])


def error_of(found, expected):
    assert found.shape == expected.shape
    return np.abs(found - expected).max() / np.sqrt(np.mean(np.square(expected, dtype=np.float64)))


def random_network(layers, weights):
    text = cfg_text(f"[net] width=8 height=12 channels=16 {layers}")
    network, random = dusknet.Network.from_text(text), np.random.default_rng(0)
    for name in network.parameter_names:
        if not name.endswith("weights"):
            network.set_parameter(name, random.uniform(0.5, 1.5, network.parameter(name).shape))
    network.save_weights(weights)
    return network, dusknet.Model.from_memory(text, weights.read_bytes())


@pytest.mark.filterwarnings("ignore:.*alpha and beta")
@pytest.mark.parametrize("layers", LAYERS)
def test_raw_outputs(layers, tmp_path):
    network, model = random_network(layers, tmp_path / "w")
    session, x = (
        exported(model, tmp_path / "net.onnx", True),
        np.random.default_rng(1).uniform(-1, 1, (3, 16, 12, 8)).astype("f"),
    )
    network.forward(x)
    for output, found in zip(session.get_outputs(), session.run(None, {"images": x}), strict=True):
        layer = int(output.name.removeprefix("layer"))
        assert error_of(found, network.output(layer) if layer >= 0 else x) < 1e-4


@pytest.mark.parametrize("head", HEADS)
def test_decoded_boxes(head, tmp_path):
    activation = "logistic" if "new_coords" in head else "linear"
    text = cfg_text(f"[net] width=8 height=12 channels=3 [conv] filters=16 stride=2 activation={activation} {head}")
    dusknet.Network.from_text(text).save_weights(tmp_path / "w")
    model, pixels = (
        dusknet.Model.from_memory(text, (tmp_path / "w").read_bytes()),
        np.random.default_rng(2).integers(0, 256, (12, 8, 3), np.uint8),
    )
    boxes, scores = exported(model, tmp_path / "net.onnx", False).run(
        None, {"images": (pixels.transpose(2, 0, 1)[None] / 255).astype("f")}
    )
    expected = model.detect(pixels, threshold=0.01, nms_threshold=1)
    assert len(expected) == np.count_nonzero(scores > 0.01) > 0
    for found in expected:
        rows = np.column_stack([scores[0, :, found.class_id], boxes[0]])
        assert (
            np.abs(rows - [found.score, found.box.x, found.box.y, found.box.width, found.box.height]).max(1).min()
            < 1e-5
        )


def in_opencv(path, x):
    net = cv2.dnn.readNetFromONNX(str(path))
    net.setInput(x)
    names = [output.name for output in onnx.load(path).graph.output]
    return net.forward(names)


def in_openvino(path, x):
    return openvino.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(x).to_tuple()


@pytest.mark.parametrize("reader", [in_opencv, in_openvino])
@pytest.mark.parametrize(
    "layers",
    [
        *(f"[conv] filters=8 stride=2 [upsample] [route] layers=-1,0 [conv] filters=16 {head}" for head in HEADS[:3]),
        "[local_avgpool] size=3 [avgpool] [connected] output=6 [softmax] groups=2",
    ],
)
def test_other_readers_agree_at_a_fixed_batch(reader, layers, build, tmp_path):
    cfg, file = tmp_path / "net.cfg", tmp_path / "net.onnx"
    cfg.write_text(cfg_text(f"[net] width=8 height=12 channels=3 [conv] filters=8 activation=mish {layers}"))
    dusknet.Network.from_file(cfg).save_weights(tmp_path / "w")
    run(build / "dusknet", "export", cfg, tmp_path / "w", file, "--batch=2")
    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    assert [value.shape[0] for value in session.get_inputs() + session.get_outputs()] in ([2, 2], [2, 2, 2])
    x = np.random.default_rng(3).uniform(0, 1, (2, 3, 12, 8)).astype("f")
    for found, expected in zip(reader(file, x), session.run(None, {"images": x}), strict=True):
        assert error_of(found, expected) < 1e-4


def is_bulky(case):
    return sum(count for count, _, _ in case["blocks"]) > 30e6


def conformance_cases():
    """DUSKNET_CORPUS is a folder of cfg files, with a case for each under expected/."""
    corpus = Path(os.environ.get("DUSKNET_CORPUS", "absent"))
    cases = {path.stem: json.loads(path.read_text()) for path in sorted(corpus.glob("expected/*/*.json"))}
    return [
        pytest.param(corpus / case["cfg"], case, id=name, marks=[pytest.mark.bulky] if is_bulky(case) else [])
        for name, case in cases.items()
        if case["check"] == "layers"
    ]


@pytest.mark.parametrize(("cfg", "case"), conformance_cases())
def test_the_conformance_set(cfg, case, build, tmp_path):
    random, weights, file = np.random.RandomState(0), tmp_path / "w", tmp_path / "net.onnx"
    blocks = [random.uniform(low, high, int(count)).astype("<f4") for count, low, high in case["blocks"]]
    weights.write_bytes(b"".join(block.tobytes() for block in [np.array([0, 2, 5, 0, 0], "<i4"), *blocks]))
    x = random.uniform(0, 1, [2, *case["input"]]).astype("f")
    np.save(tmp_path / "x.npy", x)
    run(build / "dusknet", "export", cfg, weights, file, "--raw", f"--size={x.shape[3]}x{x.shape[2]}")
    onnx.checker.check_model(file, full_check=True)
    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    layers = [re.sub("^layer", "", output.name) for output in session.get_outputs()]
    run(
        build / "dusknet",
        "forward",
        cfg,
        weights,
        "--input",
        tmp_path / "x.npy",
        "--out",
        tmp_path,
        f"--layers={','.join(layers)}",
    )
    for layer, found in zip(layers, session.run(None, {"images": x}), strict=True):
        assert error_of(found, np.load(tmp_path / f"{layer}.npy")) <= 1e-3
    for large in (weights, file):
        large.unlink()


@pytest.mark.parametrize("head", ["[yolo] classes=2 anchors=12,12 nms_merge=1", "[anchor_free] classes=3 objectness=0"])
def test_an_export_with_nms_takes_bytes_and_gives_what_detect_does(head, folder, tmp_path):
    cfg = (folder / "net.cfg").read_text()
    (tmp_path / "net.cfg").write_text(cfg[: cfg.index("[yolo]")] + head.replace(" ", "\n"))
    model = dusknet.Model.load(tmp_path / "net.cfg", folder / "run/last.weights", precision="float32")
    model.export_onnx(tmp_path / "net.onnx", nms=True)
    onnx.checker.check_model(tmp_path / "net.onnx", full_check=True)
    session = onnxruntime.InferenceSession(tmp_path / "net.onnx")
    counts = []
    for pixels in [*(square(seed)[0][4:36, 4:36] for seed in range(6)), np.zeros((32, 32, 3), np.uint8)]:
        rows = session.run(["objects"], {"pixels": np.ascontiguousarray(pixels[None])})[0]
        found = model.detect(pixels)
        counts.append(len(found))
        for row, one in zip(rows, found, strict=True):
            centre, sides = np.array([one.box.x, one.box.y]), np.array([one.box.width, one.box.height])
            corners = 32 * np.concatenate([centre - sides / 2, centre + sides / 2])
            assert row == pytest.approx([*corners, one.score, one.class_id], abs=2e-3)
    assert max(counts) > 0
    assert len(dusknet.Model.load(tmp_path / "net.onnx").detect(pixels)) == counts[-1]

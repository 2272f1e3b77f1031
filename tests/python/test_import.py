"""Imported ONNX files against ONNX Runtime. Some need DUSKNET_ONNX, a folder with YOLOX-Nano; or torch and its kin."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import dusknet
import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import cfg_text, run, with_real_statistics
from onnx import helper, numpy_helper

MEAN, DEVIATION = (np.float32(values).reshape(1, 3, 1, 1) for values in [(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)])
INPUTS = {"unit": lambda x: x, "imagenet": lambda x: (x - MEAN) / DEVIATION, "bgr255": lambda x: 255 * x[:, ::-1]}
pytestmark = pytest.mark.filterwarnings("ignore")


def as_theirs(model, x, like):
    """Our results, laid out as the graph's own output is."""
    outputs = model.forward(x)
    if not model.is_detector:
        return outputs[0].reshape(like.shape)
    if like.shape[2] == model.classes + 5:  # YOLOX
        return np.concatenate([head.reshape(*head.shape[:2], -1) for head in outputs], 2).transpose(0, 2, 1)
    height, width = x.shape[2:]
    slots = np.concatenate(model.decode(outputs, width, height), 1)
    return np.concatenate([slots[..., :4] * [width, height, width, height], slots[..., 5:]], 2).transpose(0, 2, 1)


def check_against_runtime(path, normalization, size=None, imported=None):
    session = onnxruntime.InferenceSession(path)
    model = dusknet.Model.load(imported or path)
    x = np.random.default_rng(0).random((1, 3, *(size or (model.height, model.width))), np.float32)
    expected = session.run(None, {session.get_inputs()[0].name: np.ascontiguousarray(INPUTS[normalization](x))})[0]
    found = as_theirs(model, x, expected)
    if model.task == "segment" and expected.shape[1] == 1:
        expected = 1 / (1 + np.exp(-expected))
    elif model.task == "segment":
        found, expected = (values - values.mean(1, keepdims=True) for values in (np.log(found), expected))
    if model.task == "classify" and expected.min() >= 0 and expected.sum() == pytest.approx(1):
        expected = np.log(expected)
    if model.task == "classify":  # logits, but for the constant that a softmax loses
        found, expected = (values - values.mean() for values in (np.log(found), expected))
    boxes_in_pixels = model.is_detector and expected.shape[1] == model.classes + 4
    for part in [np.s_[:, :4], np.s_[:, 4:]] if boxes_in_pixels else [np.s_[:]]:
        assert np.abs(found[part] - expected[part]).max() <= 1e-4 * np.abs(expected[part]).max()
    return model


class Graph:
    """Writes a graph as expressions, with its nodes in a random order."""

    def __init__(self):
        self.nodes, self.constants, self.random = [], [], np.random.default_rng(1)

    def __call__(self, op, *inputs, outputs=1, **attributes):
        names = [given if isinstance(given, str) else self.constant(given) for given in inputs]
        results = [f"{op}{len(self.nodes)}_{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(op, names, results, results[0], **attributes))
        return results[0] if outputs == 1 else results

    def constant(self, values):
        values = np.asarray(values)
        values = values.astype(np.float32) if values.dtype.kind == "f" else values
        self.constants.append(numpy_helper.from_array(values, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def conv(self, x, channels, filters, size=1, stride=1, **attributes):
        weights = self.random.normal(0, (channels * size * size) ** -0.5, (filters, channels, size, size))
        attributes = {"pads": [size // 2] * 4, "strides": [stride] * 2} | attributes
        return self("Conv", x, weights, self.random.normal(0, 0.3, filters), **attributes)

    def save(self, path, output, shuffled=False, sides=(64, 64), **metadata):
        nodes = random.Random(0).sample(self.nodes, len(self.nodes)) if shuffled else self.nodes
        x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", 3, *sides])
        y = helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)
        graph = helper.make_graph(nodes, "test", [x], [y], self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
        helper.set_model_props(model, metadata)
        onnx.save(model, path)
        return path


def mobile_classifier():
    g = Graph()
    x = g("HardSwish", g.conv("x", 3, 8, 3, 2, pads=[0, 0, 1, 1]))
    norm = g("BatchNormalization", g.conv(x, 1, 8, 3, group=8), *g.random.uniform(0.5, 1.5, (4, 8)))
    gate = g("HardSigmoid", g.conv(g("ReduceMean", norm, axes=[2, 3]), 8, 8), alpha=1 / 6)
    x = g("Clip", g("Add", x, g("Mul", gate, norm)), 0.0, 6.0)
    x = g("GlobalAveragePool", g("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4))
    return g, g("Gemm", g("Flatten", x), g.random.normal(0, 1, (5, 8)), np.ones(5), transB=1)


def side_detector(stride_scale=1.0):
    """Each side of a box is a distribution over 4 bins, as in YOLOv8."""
    g = Graph()
    x = g.conv("x", 3, 8, 3, 8)
    first, second = g("Split", g("Mul", x, g("Sigmoid", x)), [4, 4], axis=1, outputs=2)
    x = g("Concat", first, second, g.conv(second, 4, 4, 3), axis=1)
    sides = g("Softmax", g("Transpose", g("Reshape", g.conv(x, 12, 16), [0, 4, 4, -1]), perm=[0, 2, 1, 3]), axis=1)
    sides = g("Reshape", g("Conv", sides, np.arange(4.0).reshape(1, 4, 1, 1)), [0, 4, -1])
    before, after = g("Split", sides, axis=1, outputs=2)
    centres = np.stack(np.meshgrid(np.arange(8), np.arange(8))).reshape(1, 2, -1) + 0.5
    box = g("Concat", g("Add", centres, g("Div", g("Sub", after, before), 2.0)), g("Add", after, before), axis=1)
    scores = g("Sigmoid", g("Reshape", g.conv(x, 12, 2), [0, 2, -1]))
    return g, g("Concat", g("Mul", box, 8 * stride_scale), scores, axis=1)


@pytest.mark.parametrize(("make", "normalization"), [(mobile_classifier, "imagenet"), (side_detector, "unit")])
def test_a_graph_means_the_same_in_any_order_and_as_a_folder(make, normalization, build, tmp_path):
    g, output = make()
    plain, shuffled = g.save(tmp_path / "a.onnx", output), g.save(tmp_path / "b.onnx", output, shuffled=True)
    run(build / "dusknet", "import", shuffled, tmp_path / "b")
    for imported in (plain, tmp_path / "b"):
        check_against_runtime(plain, normalization, imported=imported)


def test_names_and_normalization(build, tmp_path):
    g, output = mobile_classifier()
    path = g.save(tmp_path / "a.onnx", output, names=str(dict(enumerate(["a b", "it's", "c", "d", "é"]))))
    with pytest.warns(match="to expect RGB less ImageNet's mean"):
        assert dusknet.Model.load(path).names == ["a b", "it's", "c", "d", "é"]
    run(build / "dusknet", "import", path, tmp_path / "bgr", "--normalization=bgr255")
    check_against_runtime(path, "bgr255", imported=tmp_path / "bgr")


def test_names_are_read_as_python_writes_them(tmp_path):
    g, output = mobile_classifier()
    names = ['it\'s "q"', "x\\y", "a\u3000b", "d", "e"]
    path = g.save(tmp_path / "a.onnx", output, names=str(dict(reversed(list(enumerate(names))))))
    with pytest.warns(match="to expect"):
        assert dusknet.Model.load(path).names == names


def row_of(count, activation=lambda g, x: x, **attributes):
    g = Graph()
    x = g("GlobalAveragePool", activation(g, g.conv("x", 3, 8, 3, **attributes)))
    return g, g("Gemm", g("Flatten", x), g.random.normal(0, 1, (count, 8)), np.ones(count), transB=1)


def test_a_row_of_outputs_gets_a_softmax_only_if_it_holds_classes(build, folder, tmp_path):
    def predict(count, *flags, **metadata):
        g, output = row_of(count)
        words = ["predict", g.save(tmp_path / "a.onnx", output, **metadata), folder / "data/valid/33.ppm", *flags]
        done = subprocess.run([build / "dusknet", *words, "--json"], capture_output=True, text=True, check=True)
        objects = sorted(json.loads(done.stdout)[0]["objects"], key=lambda found: found["class_id"])
        return np.array([found.get("confidence", found.get("value")) for found in objects]), done.stderr

    numbers, said = predict(3)
    assert len(said.splitlines()) == 1 and all(flag in said for flag in ("--outputs", "--crop 0)", "--normalization"))
    softmax = np.exp(numbers) / np.exp(numbers).sum()
    assert predict(3, "--outputs=classes")[0] == pytest.approx(softmax, abs=1e-3)
    assert predict(3, names="['a', 'b', 'c']")[0] == pytest.approx(softmax, abs=1e-3)
    assert predict(3, "--outputs=tags")[0] == pytest.approx(1 / (1 + np.exp(-numbers)), abs=1e-3)
    assert "--crop 0.875" in predict(1000)[1]


def test_a_far_clip_is_kept_and_auto_pad_is_right_at_any_size(tmp_path):
    g, output = row_of(3, lambda g, x: g("Clip", g("Mul", x, 100.0), 0.0, 64.0))
    check_against_runtime(g.save(tmp_path / "a.onnx", output), "imagenet")
    g, output = row_of(3, stride=2, pads=None, auto_pad="SAME_UPPER")
    path = g.save(tmp_path / "a.onnx", output, sides=["height", "width"])
    session = onnxruntime.InferenceSession(path)
    for side in (32, 33):
        x = np.random.default_rng(0).random((1, 3, side, side), np.float32)
        model = dusknet.Model.load(path, size=(side, side), normalization="unit")
        assert model.forward(x)[0].ravel() == pytest.approx(session.run(None, {"x": x})[0][0], abs=1e-4)
    with pytest.raises(dusknet.Error, match="padding was worked out"):
        model.forward(x[..., 1:, 1:])


def test_what_we_cannot_run_whole_is_refused_by_name(tmp_path):
    g, output = side_detector(stride_scale=1.5)
    with pytest.raises(dusknet.Error, match=r"a Concat, is neither a row or a map of scores, nor boxes.*YOLOX"):
        dusknet.Model.load(g.save(tmp_path / "a.onnx", output))
    for op, more in [("MatMul", lambda x: [x]), ("QuantizeLinear", lambda x: [0.5]), ("Sin", lambda x: [])]:
        g = Graph()
        x = g("Reshape", g.conv("x", 3, 4, 1, 32), [0, 4, 4]) if op == "MatMul" else "x"
        with pytest.raises(dusknet.Error, match=rf"node '{op}\w+', a {op}, is not supported"):
            dusknet.Model.load(g.save(tmp_path / "a.onnx", g(op, x, *more(x))))
    for op, keys in [("Elu", {"alpha": 0.5}), ("Transpose", {"perm": [0, 1, 3, 2]})]:
        g = Graph()
        with pytest.raises(dusknet.Error, match=rf"at the node '{op}\w+', a {op}"):
            dusknet.Model.load(g.save(tmp_path / "a.onnx", g(op, g.conv("x", 3, 4, 1, 8), **keys)))
    (tmp_path / "a.onnx").write_bytes((tmp_path / "a.onnx").read_bytes()[:-9])
    with pytest.raises(dusknet.Error, match="cut short"):
        dusknet.Model.load(tmp_path / "a.onnx")


BODY = (
    "[net] width=32 height=24 channels=3 {} [conv] filters=8 size=3 stride=4 pad=1 batch_normalize=1 activation=mish "
)
OWN = [
    BODY.format("") + "[conv] filters=14 activation=linear [yolo] classes=2 num=2 anchors=6,7,9,4 scale_x_y=1.1",
    BODY.format("letter_box=1") + "[conv] filters=7 activation=logistic [yolo] classes=2 anchors=6,7 new_coords=1",
    BODY.format("interpolation=linear") + "[conv] filters=7 activation=linear [region] classes=2 anchors=2,1 softmax=1",
    BODY.format("interpolation=linear letter_box=1 letter_box_place=top_left letter_box_fill=114")
    + "[conv] filters=7 activation=linear [anchor_free] classes=2",
    BODY.format("") + "[conv] filters=14 activation=linear [anchor_free] classes=2 objectness=0 bins=3",
    BODY.format("") + "[conv] filters=24 [layernorm] [attention] heads=2 [upsample] mode=bilinear "
    "[deconv] filters=6 size=2 stride=2 activation=linear [anchor_free] classes=2 objectness=0 bins=1",
    BODY.format("") + "[avgpool] [connected] output=3 activation=linear [softmax]",
    BODY.format("interpolation=linear center_crop=0") + "[connected] output=3 activation=linear [softmax]",
]


@pytest.mark.parametrize("cfg", OWN)
def test_an_export_describes_itself_and_comes_back(cfg, build, tmp_path):
    (tmp_path / "net.cfg").write_text(cfg_text(cfg))
    network = dusknet.Network.from_file(tmp_path / "net.cfg", seed=2)
    for name in (name for name in network.parameter_names if name.endswith("bias")):
        network.set_parameter(name, np.ones_like(network.parameter(name)))  # or else a fresh head finds nothing
    network.save_weights(tmp_path / "net.weights")
    (tmp_path / "net.names").write_text("one\ntwo\nthree\n" if "[softmax]" in cfg else "one\ntwo\n")
    rows, columns = np.mgrid[:30, :60]
    pixels = np.stack([128 + 127 * np.sin(rows / (2 + c) + columns / (5 - c)) for c in range(3)], 2).astype(np.uint8)
    photo, path = tmp_path / "a.png", tmp_path / "net.onnx"
    dusknet.Image.from_pixels(pixels).save(photo)

    def predict(model):
        return json.loads(run(build / "dusknet", "predict", model, photo, "--json", "--top=1"))[0]["objects"]

    expected = predict(tmp_path)
    run(build / "dusknet", "export", tmp_path, path)
    assert expected and predict(path) == expected

    edited = onnx.load(path)
    edited.graph.name = "another tool has been here"
    onnx.save(edited, tmp_path / "edited.onnx")
    found = predict(tmp_path / "edited.onnx")
    example = Path(__file__).parents[2] / "examples/onnx_runtime.py"
    theirs = [json.loads(line) for line in run(sys.executable, example, path, photo).splitlines()]
    for again, own in zip(found[:5], expected[:5], strict=True):
        other = theirs[0]
        if pixels := own.get("pixels"):  # boxes whose scores are nearly equal may come in either order
            distances = [
                abs(np.clip(one["box"][:2], 0, None) - [pixels["left"], pixels["top"]]).sum() for one in theirs
            ]
            other = theirs[
                np.argmin(np.add(distances, [1e3 * abs(one["confidence"] - own["confidence"]) for one in theirs]))
            ]
        assert again["name"] == other["name"] == own["name"]
        assert again["confidence"] == pytest.approx(own["confidence"], abs=1e-4)
        assert other["confidence"] == pytest.approx(own["confidence"], abs=3e-3)
        if box := own.get("relative_coordinates"):
            assert again["relative_coordinates"] == pytest.approx(box, abs=1e-3)
            left, top, width, height = np.array(other["box"]) / [60, 30, 60, 30]
            assert [left + width / 2, top + height / 2, width, height] == pytest.approx(list(box.values()), abs=0.01)


@pytest.mark.skipif("DUSKNET_ONNX" not in os.environ, reason="it needs the files")
@pytest.mark.parametrize(
    ("name", "normalization", "scores"),
    [("yolox-nano", "bgr255", (0.536, 0.354)), ("yolox-nano-first-release", "imagenet", (0.518, 0.336))],
)
def test_yolox(name, normalization, scores, tmp_path):
    path = Path(os.environ["DUSKNET_ONNX"]) / f"{name}.onnx"
    found = check_against_runtime(path, normalization).evaluate(path.parents[1] / "datasets/coco-sample/coco.data")
    assert (found.map50, found.map50_95) == pytest.approx(scores, abs=0.01)
    free = onnx.load(path)
    del free.graph.value_info[:]
    for side in [
        *free.graph.input[0].type.tensor_type.shape.dim[2:],
        free.graph.output[0].type.tensor_type.shape.dim[1],
    ]:
        side.dim_param = f"free{id(side)}"
    onnx.save(free, tmp_path / "free.onnx")
    check_against_runtime(tmp_path / "free.onnx", normalization, (256, 352), imported=path)


@pytest.mark.parametrize("opset", [11, 20])
@pytest.mark.parametrize(
    "name", ["resnet18", "mobilenet_v2", "mobilenet_v3_small", "efficientnet_b0", "timm/mobilenetv4_conv_small"]
)
def test_classifiers(name, opset, tmp_path):
    torch, vision, timm = (pytest.importorskip(package) for package in ("torch", "torchvision", "timm"))
    network = timm.create_model(name[5:]) if name.startswith("timm/") else vision.models.get_model(name)
    free = {"x": {0: "batch", 2: "height", 3: "width"}}
    options = {"opset_version": opset, "do_constant_folding": opset == 11, "input_names": ["x"], "dynamic_axes": free}
    torch.onnx.export(
        with_real_statistics(network), (torch.rand(1, 3, 224, 224),), tmp_path / "a.onnx", dynamo=False, **options
    )
    for size in [(224, 224), (160, 192)]:
        check_against_runtime(tmp_path / "a.onnx", "imagenet", size)


@pytest.mark.parametrize("simplify", [True, False])
@pytest.mark.parametrize("name", ["yolov8n", "yolov5n", "yolo11n", "yolo26n"])
def test_ultralytics(name, simplify, tmp_path, monkeypatch):
    monkeypatch.setenv("YOLO_OFFLINE", "1")
    monkeypatch.chdir(tmp_path)
    network = pytest.importorskip("ultralytics").YOLO(f"{name}.yaml")
    with_real_statistics(network.model)
    path = network.export(format="onnx", imgsz=320, dynamic=True, simplify=simplify)
    for size in [(320, 320), (192, 256)]:
        check_against_runtime(path, "unit", size)


def test_a_photo_with_no_model_says_what_to_type(build, folder):
    done = subprocess.run(
        [build / "dusknet", "predict", "data/valid/33.ppm"], cwd=folder, capture_output=True, text=True
    )
    assert "dusknet predict yolox-nano data/valid/33.ppm" in done.stderr

"""Programs written for darknet.py and for OpenCV 4's reader."""

import ctypes
import json
import os
import pickle
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, c_char_p, c_float, c_int, c_void_p
from pathlib import Path

import cv2
import dusknet
import dusknet.opencv
import numpy as np
import pytest
from conftest import cfg_text, run, square
from PIL import Image

CORPUS = Path(os.environ.get("DUSKNET_CORPUS", "absent"))
DETECTORS = [cfg for cfg in sorted(CORPUS.glob("models/*/*.cfg")) if "imagenet" not in cfg.parent.name]
PHOTOS = sorted(CORPUS.glob("../datasets/coco-sample/images/*.jpg"))[:12]


class Picture(ctypes.Structure):
    _fields_ = (("w", c_int), ("h", c_int), ("c", c_int), ("data", POINTER(c_float)))


class Entry(ctypes.Structure):
    _fields_ = (
        ("box", c_float * 4),
        ("classes", c_int),
        ("best", c_int),
        ("prob", POINTER(c_float)),
        ("mask", c_void_p),
        ("objectness", c_float),
        ("rest", c_int * 11),
    )


class Entries(ctypes.Structure):
    _fields_ = (("count", c_int), ("items", POINTER(Entry)))


class Names(ctypes.Structure):
    _fields_ = (("count", c_int), ("items", POINTER(c_char_p)))


BOXES = (c_int, c_int, c_float, c_float, c_void_p, c_int)
SIGNATURES = {
    "load_network_custom": (c_void_p, c_char_p, c_char_p, c_int, c_int),
    "load_network": (c_void_p, c_char_p, c_char_p, c_int),
    "free_network_ptr": (None, c_void_p),
    "get_metadata": (Names, c_char_p),
    "free_ptrs": (None, c_void_p, c_int),
    "network_width": (c_int, c_void_p),
    "network_height": (c_int, c_void_p),
    "make_image": (Picture, c_int, c_int, c_int),
    "load_image_color": (Picture, c_char_p, c_int, c_int),
    "letterbox_image": (Picture, Picture, c_int, c_int),
    "copy_image_from_bytes": (None, Picture, c_char_p),
    "rgbgr_image": (None, Picture),
    "free_image": (None, Picture),
    "network_predict_ptr": (POINTER(c_float), c_void_p, POINTER(c_float)),
    "network_predict_image": (POINTER(c_float), c_void_p, Picture),
    "network_predict_image_letterbox": (POINTER(c_float), c_void_p, Picture),
    "network_predict_batch": (POINTER(Entries), c_void_p, Picture, c_int, *BOXES, c_int),
    "get_network_boxes": (POINTER(Entry), c_void_p, *BOXES, POINTER(c_int), c_int),
    "make_network_boxes": (POINTER(Entry), c_void_p, c_float, POINTER(c_int)),
    "do_nms_sort": (None, POINTER(Entry), c_int, c_int, c_float),
    "do_nms_obj": (None, POINTER(Entry), c_int, c_int, c_float),
    "free_detections": (None, POINTER(Entry), c_int),
    "free_batch_detections": (None, POINTER(Entries), c_int),
    "cuda_set_device": (None, c_int),
    "init_cpu": (None,),
    "reset_rnn": (None, c_void_p),
}


@pytest.fixture(scope="module")
def library(build, tmp_path_factory):
    alone = shutil.copy(build / "libdarknet.so", tmp_path_factory.mktemp("alone"))
    assert set(run("nm", "--dynamic", "--defined-only", "--format=just-symbols", alone).split()) == set(SIGNATURES)
    loaded = ctypes.CDLL(alone, ctypes.RTLD_GLOBAL)
    for name, (result, *arguments) in SIGNATURES.items():
        getattr(loaded, name).restype, getattr(loaded, name).argtypes = result, arguments
    return loaded


def rows(library, entries, count):
    library.do_nms_sort(entries, count, entries[0].classes if count else 0, 0.45)
    found = [(e.prob[c], c, *e.box) for e in entries[:count] for c in range(e.classes) if e.prob[c] > 0]
    return np.array(sorted(found, reverse=True)).reshape(-1, 6)


def rows_of(found):
    return np.array([(d.score, d.class_id, d.box.x, d.box.y, d.box.width, d.box.height) for d in found]).reshape(-1, 6)


def detect(library, net, picture, letterbox=False):
    (library.network_predict_image_letterbox if letterbox else library.network_predict_image)(net, picture)
    count = c_int()
    entries = library.get_network_boxes(net, picture.w, picture.h, 0.25, 0.5, None, 0, count, letterbox)
    found = rows(library, entries, count.value) / [1, 1, picture.w, picture.h, picture.w, picture.h]
    library.free_detections(entries, count)
    library.free_image(picture)
    return found


def test_libdarknet_finds_the_librarys_boxes_from_several_threads(library, folder):
    assert (ctypes.sizeof(Entry), ctypes.sizeof(Picture)) == (88, 24)
    files = [folder / "net.cfg", folder / "run/best.weights"]
    model = dusknet.Model.load(*files)

    def work(seed):
        net, pixels = library.load_network_custom(*map(bytes, files), 0, 1), square(seed)[0][:33]
        for letterbox in (False, True):
            picture = library.make_image(40, 33, 3)
            library.copy_image_from_bytes(picture, pixels.tobytes())
            expected = rows_of(model.detect(pixels, letterbox=letterbox))
            assert detect(library, net, picture, letterbox) == pytest.approx(expected, abs=1e-4)
        library.free_network_ptr(net)
        return len(expected)

    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(work, range(12))) > 6


def test_libdarknets_batches_names_and_errors(library, build, folder, tmp_path):
    files = [bytes(folder / "net.cfg"), bytes(folder / "run/best.weights")]
    net = library.load_network_custom(*files, 0, 2)
    paths = [bytes(folder / f"data/valid/{seed}.ppm") for seed in (32, 33)]
    pictures = [
        library.load_image_color(path, library.network_width(net), library.network_height(net)) for path in paths
    ]
    both = np.concatenate([np.ctypeslib.as_array(picture.data, (3 * 32 * 32,)) for picture in pictures])
    batch = library.network_predict_batch(
        net, Picture(32, 32, 3, both.ctypes.data_as(POINTER(c_float))), 2, 32, 32, 0.25, 0.5, None, 1, 0
    )
    for own, picture in zip(batch[:2], pictures, strict=True):
        library.do_nms_obj(own.items, own.count, 2, 0.45)
        assert rows(library, own.items, own.count)[0] == pytest.approx(detect(library, net, picture)[0], abs=1e-4)
    library.free_batch_detections(batch, 2)

    (tmp_path / "a.names").write_text("red\r\ngreen\r\nspare\r\n")
    (tmp_path / "a.data").write_text("classes = 2\nnames = a.names\n")
    names = library.get_metadata(bytes(tmp_path / "a.data"))
    assert names.items[: names.count] == [b"red", b"green"]
    code = (
        f"import ctypes; ctypes.CDLL('{build}/libdarknet.so').load_network(b'gone.cfg', b'gone.weights', 0); print(1)"
    )
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (1, "") and "gone.cfg: there is no such file" in ended.stderr


@pytest.mark.parametrize("cfg", DETECTORS, ids=lambda cfg: cfg.stem)
def test_libdarknet_on_published_models(library, cfg):
    model = dusknet.Model.load(cfg, cfg.with_suffix(".weights"))
    net = library.load_network(bytes(cfg), bytes(cfg.with_suffix(".weights")), 0)
    for photo in PHOTOS[:4]:
        found, expected = (
            detect(library, net, library.load_image_color(bytes(photo), 0, 0)),
            rows_of(model.detect(photo)),
        )
        # It suppresses by plain IoU whatever the cfg says, and so may keep fewer.
        assert len(expected) - 2 <= len(found) <= len(expected)
        assert found[:1] == pytest.approx(expected[:1], abs=1e-3)


@pytest.mark.parametrize("cfg", DETECTORS, ids=lambda cfg: cfg.stem)
def test_the_two_usual_opencv_scripts(cfg):
    size = (dusknet.Model.load(cfg, weights := cfg.with_suffix(".weights")).width,) * 2
    results = []
    for dnn in (cv2.dnn, dusknet.opencv):
        net = dnn.readNet(str(weights), str(cfg))
        names = [net.getLayerNames()[i - 1] for i in net.getUnconnectedOutLayers()]
        assert names == list(net.getUnconnectedOutLayersNames())
        model = dnn.DetectionModel(dnn.readNetFromDarknet(str(cfg), str(weights)))
        model.setInputParams(scale=1 / 255, size=size, swapRB=True)
        heads, found = [], []
        for photo in map(cv2.imread, map(str, PHOTOS)):
            net.setInput(cv2.dnn.blobFromImage(photo, 1 / 255, size, swapRB=True))
            heads += net.forward(names)
            found += [model.detect(photo, 0.25, 0.45), model.detect(photo, confThreshold=0.3), model.detect(photo, 1.1)]
        results.append((names, net.getUnconnectedOutLayers().dtype, heads, found))
    (*their_names, their_heads, their_found), (*names, heads, found) = results
    assert names == their_names and any(len(ids) for ids, _, _ in found)
    for ours, theirs in zip(heads, their_heads, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        # A score at the edge of 0.2 may be zeroed by one and not the other.
        assert np.all(np.isclose(ours, theirs, 1e-3, 1e-3) | (np.abs(np.abs(ours - theirs) - 0.2) < 1e-3))
    for ours, theirs in zip(found, their_found, strict=True):
        for own, other, tolerance in zip(ours, theirs, (0, 1e-3, 1), strict=True):
            assert type(own) is type(other) and np.asarray(own).dtype == np.asarray(other).dtype
            assert own == pytest.approx(other, abs=tolerance)


def test_the_manuals_switches_run(build, folder, tmp_path):
    """Each block's lines that begin with - are the script before, and those with + the script after."""
    manual = (Path(__file__).parents[2] / "docs/darknet.md").read_text()
    spelt_out = (folder / "net.cfg").read_text().replace("[conv]", "[convolutional]") + "\nnum=1\nmask=0\n"
    (tmp_path / "my.cfg").write_text(spelt_out.replace("filters=7", "filters=7\nsize=1\nstride=1\npad=0"))
    shutil.copy(folder / "run/best.weights", tmp_path / "my.weights")
    cv2.imwrite(str(tmp_path / "photo.jpg"), square(32)[0][..., ::-1])
    *scripts, shell = re.findall(r"```diff\n(.*?)```", manual, re.S)
    assert len(scripts) == 2

    def version(block, dropped):
        return "\n".join(line[1:] for line in block.splitlines() if not line.startswith(dropped))

    for block in scripts:
        before, after = (run(sys.executable, "-c", version(block, sign), cwd=tmp_path) for sign in "+-")
        assert before == after != ""
    (tmp_path / "dusknet").mkdir()
    (tmp_path / "dusknet/build").symlink_to(build)
    (tmp_path / "my-scripts").mkdir()
    run("sh", "-ec", version(shell, "-").replace("make -C", "true"), cwd=tmp_path)
    assert ctypes.CDLL(tmp_path / "my-scripts/libdarknet.so").network_predict_image


def test_the_library_evaluates_and_checks_as_the_command_does(build, folder, tmp_path):
    model = dusknet.Model.load(folder / "run")
    printed = json.loads(run(build / "dusknet", "eval", folder / "run", folder / "data", "--json"))
    scores = model.evaluate(folder / "data")
    assert [scores.map50, scores.map50_95, scores.classes[1].recall] == pytest.approx(
        [printed["map50"], printed["map50_95"], printed["classes"][1]["recall"]], abs=1e-6
    )
    assert (scores.images, model.evaluate(folder / "data", split="train").images) == (9, 32)
    data = shutil.copytree(folder / "data", tmp_path / "data")
    (data / "train/3.txt").write_text("0 .5 .5")
    report = dusknet.check(data, cfg=folder / "net.cfg")
    assert report.train_images == 32 and [count.train for count in report.classes] == [16, 15]
    assert (
        len(report.errors) == 1 and "3.txt:1" in report.errors[0] and "ClassCount(class_id=0, name='0'" in repr(report)
    )


def test_results_have_names_and_pixels_for_any_kind_of_picture(folder, tmp_path):
    (tmp_path / "names").write_text("red\ngreen\n")
    model = dusknet.Model.load(folder / "run", names=tmp_path / "names")
    pixels = square(33)[0]
    found = model.detect(Image.fromarray(pixels))
    assert found == model.detect(pixels) == model.detect([Image.fromarray(pixels).convert("RGBA")])[0]
    grey = pixels[..., 1]
    assert model.detect(Image.fromarray(grey * np.uint16(257)), threshold=0.001)[0].score == pytest.approx(
        model.detect(grey, threshold=0.001)[0].score, abs=1e-4
    )
    best = pickle.loads(pickle.dumps(found[0]))
    assert best.name == "green" and best.pixels.width == pytest.approx(16, abs=3)
    assert re.fullmatch(r"Detection\(class_id=1, .*name='green', pixels=PixelBox\(left=\d+, .*\)\)", repr(best))
    assert dusknet.Tracker().update(found[:1]) == [1] and model.detect(pixels, classes=[0]) == []

    sheet = np.full((160, 200, 3), 30, np.uint8)
    sheet[100:140, 90:130] = pixels
    tiled = model.detect(sheet, tile_size=40)[0].pixels
    assert (tiled.left, tiled.top) == pytest.approx((90 + best.pixels.left, 100 + best.pixels.top), abs=4)


@pytest.mark.parametrize("point", ["center", "left_top"])
def test_gaussian_yolo_follows_its_formulas(tmp_path, point):
    import onnxruntime

    head = f"[Gaussian_yolo] classes=2 num=2 anchors=2,3,4,1 scale_x_y=1.2 yolo_point={point} uc_normalizer=1"
    (tmp_path / "a.cfg").write_text(
        cfg_text(f"[net] width=5 height=3 channels=3 [conv] filters=22 activation=linear {head}")
    )
    random = np.random.default_rng(0)
    bias, weights = random.normal(size=22).astype("f4"), random.normal(size=(22, 3)).astype("f4")
    (tmp_path / "a.weights").write_bytes(np.array([0, 2, 0, 0, 0], "i4").tobytes() + bias.tobytes() + weights.tobytes())
    pixels = random.integers(0, 255, (3, 5, 3), np.uint8)
    raw = (pixels / 255 @ weights.T + bias).reshape(3, 5, 2, 11)
    squashed = 1 / (1 + np.exp(-raw))
    cells = np.stack(np.meshgrid(np.arange(5), np.arange(3)), -1)[:, :, None]
    sizes = np.exp(raw[..., [4, 6]]) * [[2, 3], [4, 1]] / [5, 3]
    centres = (cells + 1.2 * squashed[..., [0, 2]] - 0.1) / [5, 3] + (point == "left_top") * sizes / 2
    boxes = np.concatenate([centres, sizes], -1).reshape(30, 4)
    scores = (squashed[..., 8:9] * squashed[..., 9:] * (1 - squashed[..., 1:8:2].mean(-1, keepdims=True))).reshape(
        30, 2
    )

    model = dusknet.Model.load(tmp_path / "a.cfg", tmp_path / "a.weights")
    expected = sorted(
        ((s, c, *box) for box, row in zip(boxes, scores, strict=True) for c, s in enumerate(row) if s > 0.1),
        reverse=True,
    )
    assert expected and rows_of(model.detect(pixels, threshold=0.1, nms_threshold=1)) == pytest.approx(
        np.array(expected), rel=1e-4, abs=1e-5
    )
    x = (pixels / 255).astype("f4").transpose(2, 0, 1)[None].copy()
    slots = model.decode(model.forward(x), 5, 3)[0][0]
    model.export_onnx(tmp_path / "a.onnx")
    exported = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(None, {"images": x})
    for found in (np.delete(slots, 4, 1), np.concatenate(exported, -1)[0]):
        assert found == pytest.approx(np.hstack([boxes, scores]), rel=1e-4, abs=1e-5)
    with pytest.raises(dusknet.Error, match=r"a.cfg:\d+: \[Gaussian_yolo\] can predict, but not be trained"):
        dusknet.train(tmp_path / "a.cfg", tmp_path, out=tmp_path / "run")

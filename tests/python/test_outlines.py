"""Outlines against pycocotools, Ultralytics' exports and ONNX Runtime."""

import json
import os
import pickle
from pathlib import Path

import cv2
import dusknet
import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import run
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from test_import_families import ultralytics  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore")


def write_rings(folder, seeds):
    """Ellipses, of which some have holes, as a COCO file with polygons, both kinds of run lengths, and crowds."""
    folder.mkdir(parents=True)
    images, annotations = [], []
    for seed in seeds:
        random = np.random.default_rng(seed)
        pixels = random.integers(0, 70, (96, 128, 3), np.uint8)
        for side in range(2):
            centre, axes = (32 + 64 * side, int(random.integers(30, 66))), random.integers(14, 30, 2).tolist()
            polygon = cv2.ellipse2Poly(centre, axes, int(random.integers(180)), 0, 360, 20) + random.random(2)
            shape = [polygon.ravel().tolist()]
            mask = coco_mask.decode(coco_mask.frPyObjects(shape, 96, 128))[..., 0].copy(order="C")
            if seed % 3:
                shape = coco_mask.encode(np.asfortranarray(cv2.circle(mask, centre, 7, 0, -1)))
                shape["counts"] = shape["counts"].decode()
            if seed % 3 == 2:
                changes = np.flatnonzero(np.diff(mask.T.ravel(), prepend=0, append=2))
                shape["counts"] = np.diff(changes, prepend=0).tolist()
            category = int(random.integers(2))
            pixels[mask > 0, category] = 230
            facts = {"bbox": cv2.boundingRect(mask), "area": int(mask.sum()), "segmentation": shape}
            facts |= {"iscrowd": int(seed % 11 == 1 and side == 0), "category_id": category + 1}
            annotations.append({"id": len(annotations) + 1, "image_id": seed, **facts})
        cv2.imwrite(str(folder / f"{seed}.png"), pixels)
        images.append({"id": seed, "file_name": f"{seed}.png", "width": 128, "height": 96})
    categories = [{"id": 1, "name": "blue"}, {"id": 2, "name": "green"}]
    coco = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
    (folder / "_annotations.coco.json").write_text(json.dumps(coco))


@pytest.fixture(scope="module")
def rings(tmp_path_factory):
    """data/, and run/, which was trained on it with no cfg."""
    if "DUSKNET_ONNX" not in os.environ:
        pytest.skip("it needs the files")
    root = tmp_path_factory.mktemp("rings")
    write_rings(root / "data/train", range(40))
    write_rings(root / "data/valid", range(40, 100))
    start = Path(os.environ["DUSKNET_ONNX"]) / "yolox_nano.onnx"
    dusknet.train(root / "data", out=root / "run", weights=start, steps=250, size=(128, 96))
    return root


def test_mask_map_agrees_with_pycocotools(rings, build, tmp_path):
    flags = ["--json", "--keep-near-copies", "--coco-json", tmp_path / "results.json"]
    ours = json.loads(run(build / "dusknet", "eval", rings / "run", rings / "data", *flags))
    coco = COCO(rings / "data/valid/_annotations.coco.json")
    theirs = COCOeval(coco, coco.loadRes(str(tmp_path / "results.json")), "segm")
    theirs.evaluate()
    theirs.accumulate()
    theirs.summarize()
    assert 0.5 < ours["mask_map50_95"] < ours["mask_map50"]
    assert [ours["mask_map50_95"], ours["mask_map50"]] == pytest.approx(theirs.stats[:2], abs=5e-4)


def test_python_gives_polygons_areas_and_masks(rings, folder):
    model, photo = dusknet.Model.load(rings / "run"), rings / "data/valid/42.png"
    found = model.detect(photo)
    assert found.mask.shape == (len(found), 96, 128) and found.mask.dtype == bool and len(found) >= 2
    assert found.mask.sum((1, 2)).tolist() == [one.area for one in found]
    assert cv2.contourArea(np.float32(found[0].outline[0])) == pytest.approx(found[0].area, rel=0.02)
    assert np.array_equal(pickle.loads(pickle.dumps(found)).mask, found.mask)
    for part in (found[1:], dusknet.Detections(one for one in found[1:])):
        assert np.array_equal(part.mask, found.mask[1:])
    assert json.loads(found.to_json())[0]["outline"] == found[0].outline
    changed = (model.draw(photo, found[:1]).rgb() != dusknet.Image.load(photo).rgb()).any(2)
    assert changed[found.mask[0]].mean() > 0.99
    assert model.detect(np.zeros((9, 7, 3), np.uint8), threshold=1).mask.shape == (0, 9, 7)
    assert dusknet.Model.load(folder / "run").detect(photo).mask is None


def mask_of(values, prototypes, size, box):
    """The sum of the prototypes and any shape, both enlarged bilinearly, where it is positive within the box."""
    coefficients, shape = np.split(values, [len(prototypes)])
    logits = cv2.resize(np.tensordot(coefficients, prototypes, 1), size)
    rows, columns = np.mgrid[: size[1], : size[0]] + 0.5
    across, down = (columns / size[0] - box.x) / box.width + 0.5, (rows / size[1] - box.y) / box.height + 0.5
    if side := round(len(shape) ** 0.5):
        places = [np.float32(share * (side - 1)) for share in (across, down)]
        logits += cv2.remap(shape.reshape(side, side), *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return (logits > 0) & (across > 0) & (across < 1) & (down > 0) & (down < 1)


def test_an_export_has_the_outlines_and_comes_back_when_edited(rings, tmp_path):
    model, photo = dusknet.Model.load(rings / "run", precision="float32"), rings / "data/valid/41.png"
    model.export_onnx(tmp_path / "a.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    x = np.float32(dusknet.Image.load(photo).rgb()).transpose(2, 0, 1)[None] / 255
    scores, coefficients, prototypes = (
        y[0] for y in session.run(["scores", "coefficients", "prototypes"], {"images": x})
    )
    found = model.detect(photo)
    theirs = mask_of(coefficients[scores.max(1).argmax()], prototypes, (128, 96), found[0].box)
    assert (theirs ^ found.mask[0]).sum() < 0.02 * theirs.sum()

    edited = onnx.load(tmp_path / "a.onnx")
    edited.graph.name = "another tool has been here"
    onnx.save(edited, tmp_path / "b.onnx")
    assert (dusknet.Model.load(tmp_path / "b.onnx", precision="float32").detect(photo).mask ^ found.mask).sum() < 3


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("yolov8n-seg", {}),
        ("yolo11n-seg", {"nms": True, "conf": 1e-5}),
        ("yolo26n-seg", {"dynamic": True, "simplify": False}),
        ("yolo26n-seg", {"nms": False}),
    ],
)
def test_ultralytics_outlines(name, options, ultralytics):  # noqa: F811
    path = ultralytics(name, **options)
    pixels = cv2.resize(np.random.default_rng(0).integers(0, 255, (8, 8, 3), np.uint8), (160, 160))
    table, prototypes = onnxruntime.InferenceSession(path).run(
        None, {"images": np.float32(pixels).transpose(2, 0, 1)[None] / 255}
    )
    rows = table[0] if "nms" in options else table[0].T
    scores = rows[:, 4] if "nms" in options else rows[:, 4:-32].max(1)
    found = dusknet.Model.load(path, precision="float32").detect(pixels, threshold=1e-5, max_boxes=5)
    wrong = inside = 0
    for one, mask in zip(found, found.mask, strict=True):
        theirs = mask_of(rows[abs(scores - one.score).argmin(), -32:], prototypes[0], (160, 160), one.box)
        wrong, inside = wrong + (theirs ^ mask).sum(), inside + theirs.sum()
    # Random prototypes change sign from cell to cell, where polygons cut corners. Another slot's would be all wrong.
    assert wrong < 0.2 * inside


@pytest.mark.parametrize("task", ["outlines", "boxes"])
def test_an_imported_model_with_outlines_trains(task, rings, ultralytics, tmp_path):  # noqa: F811
    options = {"weights": ultralytics("yolov8n-seg"), "size": (64, 64), "steps": 2, "task": task}
    dusknet.train(rings / "data", out=tmp_path / "run", **options)
    assert dusknet.Model.load(tmp_path / "run").has_outlines == (task == "outlines")
    assert ("[deconvolutional]" in (tmp_path / "run/model.cfg").read_text()) == (task == "outlines")

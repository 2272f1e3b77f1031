"""`train DATA` from YOLOX-Nano, whose file DUSKNET_ONNX must hold."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import dusknet
import numpy as np
import pytest
from conftest import run, with_real_statistics

pytestmark = pytest.mark.skipif("DUSKNET_ONNX" not in os.environ, reason="it needs the files")


@pytest.fixture
def train(build, tmp_path, monkeypatch):
    (tmp_path / "dusknet").mkdir()
    shutil.copy(Path(os.environ["DUSKNET_ONNX"]) / "yolox_nano.onnx", tmp_path / "dusknet/yolox_nano.onnx")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")

    def train(*words):
        line = [build / "dusknet", "train", *words]
        return subprocess.run(line, cwd=tmp_path, check=True, capture_output=True, text=True).stderr

    return train


def test_a_timed_run_is_repeated_by_what_it_prints(train, folder, tmp_path):
    said = train(folder / "data", "--minutes", "0.05", "--out", "timed")
    assert "chose yolox-nano" in said
    train(folder / "data", *re.search("time, (.*) repeats", said)[1].split(), "--out", "again")
    assert (tmp_path / "timed/last.weights").read_bytes() == (tmp_path / "again/last.weights").read_bytes()
    sections = set(re.findall(r"^\[(\w+)]", (tmp_path / "timed/model.cfg").read_text(), re.MULTILINE))
    assert sections <= {"net", "convolutional", "route", "shortcut", "maxpool", "upsample", "yolo"}  # Darknet's own


def test_classes_that_the_start_knows_are_found_from_the_first_step(train, build, tmp_path):
    photos = Path(os.environ["DUSKNET_ONNX"]).parent / "datasets/coco-sample"
    names = (photos / "coco.names").read_text().splitlines()
    (tmp_path / "data").mkdir()
    (tmp_path / "data/classes.txt").write_text("gizmo\nperson\n")
    for photo in photos.rglob("*.jpg"):
        rows = [line.split(" ", 1) for line in photo.with_suffix(".txt").read_text().splitlines()]
        shutil.copy(photo, tmp_path / "data")
        lines = [f"{int(names[int(number)] == 'person')} {box}\n" for number, box in rows]
        (tmp_path / "data" / f"{photo.stem}.txt").write_text("".join(lines))
    assert "1 of the 2 classes keep their weights" in train("data", "--steps", "1", "--size", "416", "--out", "run")
    found = json.loads(run(build / "dusknet", "eval", "run", "data", "--json", cwd=tmp_path))
    assert found["classes"][1]["ap50"] > 0.3


def test_small_objects_in_large_photos_are_found_with_no_flag(train, tmp_path):
    random = np.random.default_rng(1)
    for split, count in (("train", 8), ("valid", 2)):
        (tmp_path / "data" / split).mkdir(parents=True)
        for number in range(count):
            pixels, lines = random.integers(0, 90, (30, 40, 3), np.uint8).repeat(50, 0).repeat(50, 1), ""
            for left, top in random.integers(0, (1980, 1480), (6, 2)):
                pixels[top : top + 20, left : left + 20] = (255, 220, 0)
                lines += f"0 {(left + 10) / 2000} {(top + 10) / 1500} 0.01 {20 / 1500}\n"
            (tmp_path / f"data/{split}/{number}.ppm").write_bytes(b"P6 2000 1500 255\n" + pixels.tobytes())
            (tmp_path / f"data/{split}/{number}.txt").write_text(lines)
    train("data", "--steps", "200", "--out", "run")
    assert dusknet.Model.load(tmp_path / "run").evaluate(tmp_path / "data").map50 > 0.9


def test_only_the_classes_that_a_mirror_leaves_alone_are_mirrored(train, tmp_path):
    rows, columns = np.mgrid[:32, :32]
    left = abs(rows - 16) < columns / 2
    shapes = {"left": left, "right": left[:, ::-1], "disc": np.hypot(rows - 16, columns - 16) < 16}
    random = np.random.default_rng(2)
    for number in range(75):
        split = tmp_path / "data" / ("train" if number < 60 else "valid")
        split.mkdir(parents=True, exist_ok=True)
        pixels, (x, y) = (
            random.integers(0, 90, (12, 12, 3), np.uint8).repeat(8, 0).repeat(8, 1),
            random.integers(0, 64, 2),
        )
        pixels[y : y + 32, x : x + 32][list(shapes.values())[number % 3]] = 240
        (split / f"{number}.ppm").write_bytes(b"P6 96 96 255\n" + pixels.tobytes())
        (split / f"{number}.txt").write_text(f"{number % 3} {(x + 16) / 96} {(y + 16) / 96} {1 / 3} {1 / 3}\n")
    (tmp_path / "data/classes.txt").write_text("\n".join(shapes))
    assert "photos with [left, right] were not mirrored" in train(
        "data", "--steps", "700", "--size", "96", "--out", "run"
    )
    assert dusknet.Model.load(tmp_path / "run").evaluate(tmp_path / "data").map50 > 0.95


def test_a_yolov8_keeps_its_boxes_and_learns(train, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("YOLO_OFFLINE", "1")
    monkeypatch.chdir(tmp_path)
    network = pytest.importorskip("ultralytics").YOLO("yolov8n.yaml")
    with_real_statistics(network.model)
    path = network.export(format="onnx", imgsz=64, simplify=False)
    train(folder / "data", "--weights", path, "--steps", "250", "--size", "64", "--out", "run")
    assert "bins=16" in (tmp_path / "run/model.cfg").read_text()
    assert dusknet.Model.load(tmp_path / "run").evaluate(folder / "data").map50 > 0.8

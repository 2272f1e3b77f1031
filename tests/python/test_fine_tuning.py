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
from conftest import run

pytestmark = pytest.mark.skipif("DUSKNET_ONNX" not in os.environ, reason="it needs the files")


@pytest.fixture
def train(build, tmp_path, monkeypatch):
    (tmp_path / "dusknet").mkdir()
    shutil.copy(Path(os.environ["DUSKNET_ONNX"]) / "yolox-nano.onnx", tmp_path / "dusknet/yolox_nano.onnx")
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

"""Pretrained weights, from a hub of our own on the loopback address and, where that is allowed, from the real one."""

import json
import os
import re
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import dusknet
import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import cfg_text, run, square
from test_import import check_against_runtime

HEADER = json.dumps({"stem.weight": {"dtype": "F32", "shape": [7, 3, 1, 1], "data_offsets": [0, 84]}}).encode()
WEIGHTS = len(HEADER).to_bytes(8, "little") + HEADER + np.ones(21, "<f4").tobytes()
CFG = "[net] width=8 height=8 channels=3 max_batches=1 [conv] filters=7 pytorch_names=stem [yolo] classes=2 anchors=1,1"


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.split("/")[2]
        self.server.requests.append(self.headers["Authorization"])
        busy = name == "busy" and len(self.server.requests) == 1
        self.send_response(404 if name == "absent" else 503 if busy else 200)
        body = b"<html>Sign in</html>" if name == "portal" else WEIGHTS
        if self.path.endswith("config.json"):
            body = json.dumps({"pretrained_cfg": {"mean": [0.5] * 3, "std": [0.5] * 3}}).encode()
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body[:-9] if name == "dropped" else body)


@pytest.fixture
def train(build, folder, tmp_path):
    (tmp_path / "net.cfg").write_text(cfg_text(CFG))
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.requests = []
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}/", "XDG_CACHE_HOME": str(tmp_path / "cache")}

        def start(name, out, user="", **more):
            words = [build / "dusknet", "train", "net.cfg", folder / "data", f"--weights=hf:us/{name}", "--out", out]
            environment = (
                os.environ | settings | {"no_proxy": "127.0.0.1", "HF_HUB_OFFLINE": "0", "HF_TOKEN": ""} | more
            )
            environment["HF_ENDPOINT"] = environment["HF_ENDPOINT"].replace("//", f"//{user}")
            done = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
            return done, list(hub.requests)

        yield start
        hub.shutdown()


def test_a_file_is_downloaded_once(train, tmp_path):
    assert [(done.returncode, len(requests)) for done, requests in (train("a", "one"), train("a", "two"))] == [
        (0, 2)
    ] * 2
    assert (tmp_path / "cache/dusknet/us/a/model.safetensors").read_bytes() == WEIGHTS


@pytest.mark.parametrize("name", ["absent", "portal", "dropped"])
def test_a_failed_download_leaves_nothing_and_says_what_to_do(name, train, tmp_path):
    done, _ = train(name, "run")
    assert done.returncode == 1
    assert re.search(f"download http://.*/us/{name}/resolve/main/model.safetensors and save it as .*cache", done.stderr)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_busy_server_is_asked_again_with_the_token(train):
    done, requests = train("busy", "run", HF_TOKEN="sesame")
    assert done.returncode == 0 and requests == ["Bearer sesame"] * 3 and "sesame" not in done.stderr


def test_a_mirrors_password_is_sent_but_never_shown(train):
    done, requests = train("absent", "run", user="me:hunter2@")
    assert requests == ["Basic bWU6aHVudGVyMg=="] and "hunter2" not in done.stderr


def test_offline_asks_nobody(train):
    done, requests = train("a", "run", HF_HUB_OFFLINE="1")
    assert done.returncode == 1 and "HF_HUB_OFFLINE is set" in done.stderr and not requests


@pytest.mark.skipif("DUSKNET_REAL_HUB" not in os.environ, reason="it needs the network")
def test_without_yolox_the_real_backbone_stands_in_and_learns(build, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DUSKNET_MIRROR", f"http://127.0.0.1:{closed.getsockname()[1]}")
        words = [build / "dusknet", "train", folder / "data", "--steps=1", "--size=64", "--out=first"]
        done = subprocess.run(words, cwd=tmp_path, check=True, capture_output=True, text=True)
        assert "starts from detect-small instead" in done.stderr
        assert "yolox-nano" in (tmp_path / "first/run.json").read_text()
        dusknet.train(folder / "data", out=tmp_path / "run", steps=150, size=(64, 64))
    assert dusknet.Model.load(tmp_path / "run").evaluate(folder / "data").map50 > 0.4
    model = dusknet.Model.load(tmp_path / "run")
    assert (
        model.names[model.detect(folder / "data/valid/33.ppm", threshold=model.suggested_threshold)[0].class_id] == "1"
    )


@pytest.mark.skipif("DUSKNET_ONNX" not in os.environ, reason="it needs the files")
@pytest.mark.parametrize("answers", [["file"], ["hang up", "file"], ["forbid"]])
def test_the_makers_yolox_comes_from_a_release(answers, build, tmp_path):
    files, asked = Path(os.environ["DUSKNET_ONNX"]), []
    makers = (files / "yolox_nano.onnx").read_bytes()

    class Release(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            if (answer := answers[len(asked) - 1]) != "hang up":
                self.send_response(200 if answer == "file" else 403)
                self.end_headers()
                self.wfile.write(makers if answer == "file" else b"")

    with HTTPServer(("127.0.0.1", 0), Release) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = {"DUSKNET_MIRROR": f"http://127.0.0.1:{server.server_port}", "XDG_CACHE_HOME": str(tmp_path)}
        environment = os.environ | settings | {"no_proxy": "127.0.0.1", "HF_HUB_OFFLINE": "0"}
        words = [build / "dusknet", "eval", "yolox-nano", files.parent / "datasets/coco-sample/coco.data", "--json"]
        done = subprocess.run(words, env=environment, capture_output=True, text=True)
        server.shutdown()
    assert asked == ["/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/yolox_nano.onnx"] * len(answers)
    if answers == ["forbid"]:
        assert "403" in done.stderr and "HF_TOKEN" not in done.stderr
        return
    assert json.loads(done.stdout)["map50"] > 0.52
    own = makers.replace(b"pytorch", b"PyTorch")  # a user's export, of the same length
    (tmp_path / "dusknet/yolox_nano.onnx").write_bytes(own)
    subprocess.run(words, env=environment, capture_output=True, check=True)
    assert own != makers and (tmp_path / "dusknet/yolox_nano.onnx").read_bytes() == own


@pytest.mark.skipif("DUSKNET_ONNX" not in os.environ, reason="it needs the files")
def test_a_larger_yolox_by_name(build, folder, tmp_path, monkeypatch):
    """Nano's graph stands in, with each depthwise convolution made a full one of random weights."""
    model, random = onnx.load(Path(os.environ["DUSKNET_ONNX"]) / "yolox_nano.onnx"), np.random.default_rng(0)
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in model.graph.node:
        for group in (each for each in node.attribute if each.name == "group" and each.i > 1):
            weights = random.normal(0, 0.2 / group.i**0.5, (group.i, group.i, 3, 3)).astype(np.float32)
            tensors[node.input[1]].CopyFrom(onnx.numpy_helper.from_array(weights, node.input[1]))
            group.i = 1
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(dusknet.Error, match=r"0\.1\.1rc0/yolox_s\.onnx"):
        dusknet.Model.load("yolox-s")
    (tmp_path / "dusknet").mkdir(exist_ok=True)
    onnx.save(model, tmp_path / "dusknet/yolox_tiny.onnx")
    with pytest.warns(match="is not the published file"):
        check_against_runtime(tmp_path / "dusknet/yolox_tiny.onnx", "bgr255", imported="yolox-tiny")
    run(build / "dusknet", "train", folder / "data", "--model=yolox-tiny", "--steps=2", "--out", tmp_path / "run")
    assert "From yolox-tiny" in (tmp_path / "run/model.cfg").read_text()


@pytest.mark.skipif("DUSKNET_REAL_HUB" not in os.environ, reason="it needs the network")
def test_few_photos_start_from_dinov2_or_else_from_the_fast_body(build, tmp_path, monkeypatch):
    for seed in range(8):
        pixels, _ = square(seed)
        path = tmp_path / "data" / ("green" if seed % 2 else "red") / f"{seed}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        dusknet.Image.from_pixels(pixels.repeat(2, 0).repeat(2, 1)).save(path)

    def train(out, *flags):
        words = [build / "dusknet", "train", "data", "--steps=60", "--size=56", "--views=1", "--out", out, *flags]
        return subprocess.run(words, cwd=tmp_path, check=True, capture_output=True, text=True).stderr

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert "cross-validated: top1" in train("fast", "--model=classify-medium")
    with monkeypatch.context() as offline:
        offline.setenv("HF_HUB_OFFLINE", "1")
        assert "starts from classify-medium instead" in train("offline")
    assert "chose dinov2-small" in train("strong")
    model = dusknet.Model.load(tmp_path / "strong")
    assert model.names[model.classify(tmp_path / "data/red/0.png")[0].class_id] == "red"
    model.export_onnx(tmp_path / "a.onnx")
    x = np.random.default_rng(0).random((2, 3, 56, 56), np.float32)
    theirs = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(None, {"images": x})[0]
    assert model.forward(x)[0].reshape(2, 2) == pytest.approx(theirs, abs=1e-4)

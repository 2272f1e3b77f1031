import json
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path

import dusknet
from conftest import cfg_text, run, square

SOURCE = Path(__file__).parents[2]


def test_the_detectors(build, folder):
    model, image = [folder / "net.cfg", folder / "run/last.weights"], folder / "data/valid/33.ppm"
    assert "class 1" in run(build / "examples/detect_in_c", *model, image)
    assert "class 1" in run(sys.executable, SOURCE / "examples/detect.py", *model, image)
    assert run(build / "examples/threads", *model, image, image).count(": 1 objects") == 2
    frames = b"".join(square(seed)[0][..., ::-1].tobytes() for seed in (32, 33))
    output = run(build / "examples/detect_pixels", *model, 40, 40, input=frames)
    assert "frame 0: class 0" in output
    assert "frame 1: class 1" in output


def test_the_classifier(build, folder, tmp_path):
    (tmp_path / "net.cfg").write_text(cfg_text("[net] width=8 height=8 channels=3 [avgpool]"))
    dusknet.Network.from_file(tmp_path / "net.cfg").save_weights(tmp_path / "w")
    assert run(
        build / "examples/classify", tmp_path / "net.cfg", tmp_path / "w", folder / "data/valid/33.ppm"
    ).startswith("class 1")


def test_the_trainers_and_pooling(build, folder, tmp_path):
    assert "step 30:" in run(build / "examples/train", folder / "net.cfg", folder / "data", tmp_path, 0.5)
    assert "step 500" in run(build / "examples/training_loop")
    assert "batch 2 of 2x2" in run(build / "examples/pooling")


def test_layers_of_ones_own(build, tmp_path):
    for seed in range(40):
        path = tmp_path / "data" / ("train" if seed < 32 else "valid") / str(seed % 2) / f"{seed}.ppm"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"P6 40 40 255\n" + square(seed)[0].tobytes())
    for name, program in [
        ("cpp", [build / "examples/own_layer"]),
        ("python", [sys.executable, SOURCE / "examples/own_layer.py"]),
    ]:
        printed = run(*program, tmp_path / "data", 2, tmp_path / name)
        assert printed.startswith("top1 1.000") and "power of 3.00" not in printed


def test_the_ways_to_deploy(build, folder):
    assert run(build / "examples/engine_alone", folder / "run/model.cfg", folder / "run/best.weights").startswith(
        "7 x 4 x 4"
    )
    with subprocess.Popen(
        [sys.executable, SOURCE / "examples/web_handler.py", folder / "run", "0"], stdout=subprocess.PIPE
    ) as server:
        try:
            port = int(server.stdout.readline().split()[-1])
            answers = []
            for body in ((folder / "data/valid/33.ppm").read_bytes(), b"no picture"):
                connection = HTTPConnection("127.0.0.1", port)
                connection.request("POST", "/", body)
                answer = connection.getresponse()
                answers.append((answer.status, json.load(answer)))
        finally:
            server.kill()
    assert answers[0][0] == 200 and answers[0][1][0]["class_id"] == 1
    assert answers[1][0] == 400 and "damaged" in answers[1][1]["error"]

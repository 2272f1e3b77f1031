"""Python's own layers, specs and requests. examples/own_layer.py is run by test_examples.py."""

import json
import os
import shutil
import signal

import dusknet
import numpy as np
import pytest
from conftest import run


class Scale(dusknet.Layer):
    def __init__(self, start=1.0):
        self.start = start

    def parameters(self, shape):
        return {"scale": np.full((shape[1], 1, 1), self.start)}

    def forward(self, x, scale):
        return x * scale

    def backward(self, dy, x, scale):
        return dy * scale, (dy * x).sum((0, 2, 3))


def with_layer(cfg, after=1):
    """The cfg, with a [scale] after its first layers."""
    old = dusknet.NetworkSpec.load(cfg)
    spec = dusknet.NetworkSpec(**old.net)
    for number, (name, keys, _) in enumerate(old.layers):
        if number == after:
            spec.add("scale")
        spec.add(name, **keys)
    return spec


def test_a_detector_with_a_python_layer_learns_and_predicts_on_many_threads(folder, tmp_path):
    layers = {"scale": Scale}
    assert dusknet.train(with_layer(folder / "net.cfg"), folder / "data", out=tmp_path, layers=layers).score > 0.8
    photos = sorted((folder / "data/train").glob("*.ppm")) * 10
    model = dusknet.Model.load(tmp_path, layers=layers, threads=4)
    assert [found[0].class_id for found in model.detect(photos)] == [model.detect(one)[0].class_id for one in photos]


def test_ctrl_c_inside_a_layer_saves_the_run(folder, tmp_path):
    class Interrupted(Scale):
        calls = 0

        def backward(self, dy, x, scale):
            Interrupted.calls += 1
            if Interrupted.calls == 5:
                os.kill(os.getpid(), signal.SIGINT)
            return super().backward(dy, x, scale)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job begins by ignoring it
    with pytest.raises(KeyboardInterrupt):
        dusknet.train(with_layer(folder / "net.cfg"), folder / "data", out=tmp_path, layers={"scale": Interrupted})
    assert int.from_bytes((tmp_path / "last.weights").read_bytes()[12:20], "little") == 5 * 8


def test_mistakes_are_named():
    class Forgetful(Scale):
        def backward(self, dy, x, scale):
            return dy * scale

    class Transposed(Scale):
        def forward(self, x, scale):
            return x.transpose(0, 1, 3, 2)

    class Doubled(Scale):
        def backward(self, dy, x, scale):
            return dy * scale, 2 * (dy * x).sum((0, 2, 3))

    x, cfg = np.random.default_rng(0).normal(size=(2, 3, 4, 5)), "[net]\nwidth=5\nheight=4\nchannels=3\n[scale]\n"
    dusknet.check_gradients(Scale(), x)
    with pytest.raises(dusknet.Error, match="parameter 'scale'"):
        dusknet.check_gradients(Doubled(), x)
    with pytest.raises(dusknet.Error, match="a gradient for each input"):
        dusknet.check_gradients(Forgetful(), x)
    with pytest.raises(dusknet.Error, match="must give 2 of 5x4x3"):
        dusknet.Network.from_text(cfg, layers={"scale": Transposed}).forward(x)
    with pytest.raises(dusknet.Error, match=r"layer 0, \[scale\].*'strat'"):
        dusknet.Network.from_text(cfg + "strat=2", layers={"scale": Scale})


def test_every_flag_of_train_is_a_keyword(build):
    flags = {word.strip(",") for word in run(build / "dusknet", "train", "--help").split() if word.startswith("--")}
    names = {flag[2:].split(",")[0].replace("-", "_") for flag in flags} - {"help", "preview", "cache"}
    assert len(names) > 20 and all(f"\n{name}: " in dusknet.train.__doc__ for name in names)


def test_the_library_says_what_the_command_does(build, folder, tmp_path):
    sets = [shutil.copytree(folder / "data" / name, tmp_path / f"set{name[0]}") for name in ("train", "valid")]
    for data in sets:
        (data / "classes.txt").write_text("red\ngreen\n")
    asked = {"weights": "none", "size": (96, 64), "window": (64, 32), "freeze": 4, "holdout": 0, "steps": 2}
    dusknet.train(sets, out=tmp_path / "a", **asked)
    flags = "--weights none --size 96x64 --window 64x32 --freeze 4 --holdout 0 --steps 2".split()  # noqa: SIM905
    run(build / "dusknet", "train", *sets, "--out", tmp_path / "b", *flags)
    for name in ("model.cfg", "last.weights", "run.json"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    assert len(json.loads((tmp_path / "a/photos.json").read_text())["train"]) == 41
    with pytest.raises(dusknet.ArgumentError, match="freeze must be from 1 to 1024"):
        dusknet.train(sets, freeze=-1)

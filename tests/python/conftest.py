"""These suites need the installed Python package, and DUSKNET_BUILD naming a build folder."""

import os
import subprocess
from pathlib import Path

import dusknet
import numpy as np
import pytest

HALVE = "[conv] filters=16 size=3 stride=2 pad=1 batch_normalize=1 activation=leaky "
DETECTOR = (
    "[net] width=32 height=32 channels=3 batch=8 max_batches=300 burn_in=20 learning_rate=.01 policy=poly power=1 "
    f"{HALVE * 3} [conv] filters=7 activation=linear [yolo] classes=2 anchors=12,12 jitter=.1"
)


def cfg_text(words):
    return words.replace(" ", "\n")


def square(seed):
    """A red or green square on noise, and its label line."""
    random = np.random.default_rng(seed)
    pixels, (left, top) = random.integers(0, 60, (40, 40, 3), np.uint8), random.integers(0, 24, 2)
    pixels[top : top + 16, left : left + 16, seed % 2] = 255
    return pixels, f"{seed % 2} {(left + 8) / 40} {(top + 8) / 40} 0.4 0.4\n"


def run(*words, **options):
    return subprocess.run(list(map(str, words)), capture_output=True, check=True, **options).stdout.decode()


def with_real_statistics(network):
    """A fresh network's values die away, and then any importer would pass."""
    import torch

    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = None
            module.reset_running_stats()
            module.bias.data.normal_(1, 0.2)
    with torch.no_grad():
        network.train()(torch.rand(8, 3, 128, 128))
    return network.eval()


@pytest.fixture(scope="session")
def build():
    return Path(os.environ["DUSKNET_BUILD"]).resolve()


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """net.cfg, data/, and the trained run/."""
    root = tmp_path_factory.mktemp("squares")
    (root / "net.cfg").write_text(cfg_text(DETECTOR))
    for seed in range(41):
        split = root / "data" / ("train" if seed < 32 else "valid")
        split.mkdir(parents=True, exist_ok=True)
        pixels, label = square(seed)
        (split / f"{seed}.ppm").write_bytes(b"P6 40 40 255\n" + pixels.tobytes())
        (split / f"{seed}.txt").write_text(label)
    assert dusknet.train(root / "net.cfg", root / "data", out=root / "run").score > 0.8
    return root

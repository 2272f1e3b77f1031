"""Times ONNX files in dusknet, OpenVINO and ONNX Runtime, in turn on two threads, each with its defaults.

Where there is a NAME.dusknet.onnx beside NAME.onnx, dusknet runs that: our own export of the same network.
"""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from peers import DEFAULT, Case, Run, load_onnxruntime, load_openvino

THREADS, ROUNDS, RUNS = 2, 5, 20


def median_ms(run: Callable[[], object]) -> float:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def dusknet_ms(command: str, path: str, *flags: str) -> float:
    words = [command, "bench", path, f"--threads={THREADS}", f"--runs={RUNS}", "--json", *flags]
    return float(json.loads(subprocess.check_output(words, stderr=subprocess.DEVNULL))["median_ms"])


def load_peers(path: str) -> tuple[dict[str, Run], list[int]]:
    """Each peer with its defaults, and the shape of the file's input."""
    case = Case(cfg=Path(), folder=Path(path).parent, threads=THREADS, avx2=False, gpu=None, onnx=Path(path).name)
    peers = {"OpenVINO": load_openvino(case, DEFAULT), "ONNX Runtime": load_onnxruntime(case)}
    return peers, [1, *onnxruntime.InferenceSession(path).get_inputs()[0].shape[1:]]


def compare(command: str, path: str) -> dict[str, float]:
    peers, shape = load_peers(path)
    x = np.random.default_rng(0).random(shape, np.float32)
    twin = Path(path).with_suffix(".dusknet.onnx")
    ours = str(twin) if twin.exists() else path
    engines: dict[str, Callable[[], float]] = {
        "dusknet": partial(dusknet_ms, command, ours),
        "dusknet float32": partial(dusknet_ms, command, ours, "--precision=float32"),
        **{name: partial(median_ms, partial(run, x)) for name, run in peers.items()},
    }
    times: dict[str, list[float]] = {name: [] for name in engines}
    for _ in range(ROUNDS):
        for name, turn in engines.items():
            time.sleep(0.2)  # until the last one's threads have stopped spinning
            times[name].append(turn())
    return {name: round(statistics.median(each), 2) for name, each in times.items()}


if __name__ == "__main__":
    for file in sys.argv[2:]:
        print(file, compare(sys.argv[1], file), flush=True)

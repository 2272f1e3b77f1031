"""Times the work around a detector against OpenCV: python stages.py BUILD CFG WEIGHTS JPEG"""

from __future__ import annotations

import importlib.util
import json
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np


def median_ms(work: Callable[[], object], runs: int) -> float:
    return 1000 * statistics.median(timeit.repeat(work, number=1, repeat=runs))


def main(build: str, cfg: str, weights: str, path: str) -> None:
    def output(*words: str) -> bytes:
        return subprocess.check_output(words, stderr=subprocess.DEVNULL)

    sides = json.loads(output(f"{build}/dusknet", "info", cfg, "--json"))["input"]
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    assert pixels is not None

    def blob() -> np.ndarray:
        return cv2.dnn.blobFromImage(pixels, 1 / 255, (sides["width"], sides["height"]), swapRB=True)

    def load_and_run() -> None:
        net = cv2.dnn.readNet(weights, cfg)
        net.setInput(blob())
        net.forward(net.getUnconnectedOutLayersNames())

    cv2.setNumThreads(2)
    start = median_ms(lambda: output(f"{build}/dusknet", "predict", cfg, weights, path, "--threads=2"), 11)
    theirs = median_ms(load_and_run, 11)
    print(f"process start to printed boxes: {start:.1f} ms; OpenCV's load and one run: {theirs:.1f} ms")

    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        large = f"{folder}/large.jpg"
        grain = np.random.default_rng(0).integers(0, 8, (3000, 4000, 3), np.uint8)  # an enlargement alone is too smooth
        cv2.imwrite(
            large,
            cv2.add(cv2.resize(pixels, (4000, 3000), interpolation=cv2.INTER_CUBIC), grain),
            [cv2.IMWRITE_JPEG_QUALITY, 90],
        )
        whole = median_ms(lambda: output(f"{build}/dusknet", "predict", cfg, weights, large, "--threads=1"), 11)
        reading = median_ms(lambda: cv2.imread(large), 11)
        print(f"12 megapixels, process start to boxes: {whole:.1f} ms; imread alone: {reading:.1f} ms")
    ours = json.loads(output(f"{build}/bench/time_stages", cfg, weights, path))
    found = np.array(ours["candidates"]).reshape(-1, 6)
    boxes, scores, classes = found[:, 2:].tolist(), found[:, 1].tolist(), found[:, 0].astype(int).tolist()
    nms = median_ms(lambda: cv2.dnn.NMSBoxesBatched(boxes, scores, classes, 0, 0.45), 101)
    print(f"resize: {ours['resize']:.3f} ms; blobFromImage: {median_ms(blob, 301):.3f} ms")
    print(f"decoding and NMS of {len(found)} boxes: {ours['boxes']:.3f} ms; NMSBoxesBatched alone: {nms:.3f} ms")
    print(f"augmenting a training sample: {ours['augment']:.2f} ms")

    if importlib.util.find_spec("dusknet"):
        import dusknet

        model, image = dusknet.Model.load(cfg, weights, threads=1), dusknet.Image.load(path)
        from_python = median_ms(lambda: model.detect(image), 301)
        print(f"detect from C++: {ours['detect']:.3f} ms; from Python: {from_python:.3f} ms")

        import dusknet.opencv

        cv2.setNumThreads(2)
        for dnn in (cv2.dnn, dusknet.opencv):
            detector = dnn.DetectionModel(weights, cfg)
            detector.setInputParams(scale=1 / 255, size=(sides["width"], sides["height"]), swapRB=True)
            print(
                f"{dnn.__name__}.DetectionModel: {median_ms(partial(detector.detect, pixels, 0.25, 0.45), 51):.2f} ms"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])

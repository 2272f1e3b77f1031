"""Times whole jobs through the command and Python, against OpenCV with OpenVINO, on two threads.

python features.py DUSKNET PHOTOS DETECTOR.onnx...

PHOTOS is a folder of JPEGs. It needs ffmpeg and the dusknet package.
Our times include starting the command and opening the model. The peer's do not.
"""

from __future__ import annotations

import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import dusknet
import numpy as np
from onnx_peers import THREADS, load_peers

FRAMES, COPIES, THRESHOLD = 200, 4, 0.25
SEGMENTER = "[net] width=256 height=256 channels=3 [local_avgpool] size=8 stride=8 [cost]"


def compare(job: str, ours: Callable[[], object], theirs: Callable[[], object], runs: int, items: int = 1) -> None:
    """The two take turns, so that a busy spell of the machine meets both."""
    rounds = [[timeit.timeit(work, number=1) for work in (ours, theirs)] for _ in range(runs)]
    own, other = (1000 * statistics.median(times) / items for times in zip(*rounds, strict=True))
    print(f"{job}: {own:.3g} ms against {other:.3g}, or {other / own:.2f} times as fast", flush=True)


class PeerDetector:
    """A YOLOX or Ultralytics file, with the letterbox, decoding and NMS that its users write."""

    def __init__(self, path: str) -> None:
        peers, shape = load_peers(path)
        self.run, self.side = peers["OpenVINO"], shape[-1]
        grids = [(np.mgrid[: self.side // stride, : self.side // stride], stride) for stride in (8, 16, 32)]
        self.cells = np.concatenate([grid[::-1].reshape(2, -1).T for grid, _ in grids])
        self.strides = np.concatenate([np.full((grid[0].size, 1), stride) for grid, stride in grids])

    def __call__(self, photo: np.ndarray) -> object:
        zoom = self.side / max(photo.shape[:2])
        small = cv2.resize(photo, None, fx=zoom, fy=zoom)
        below, beside = self.side - small.shape[0], self.side - small.shape[1]
        square = cv2.copyMakeBorder(small, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=(114, 114, 114))
        is_yolox = self.side < 640
        table = self.run(cv2.dnn.blobFromImage(square, 1 if is_yolox else 1 / 255, swapRB=not is_yolox))[0][0]
        if is_yolox:
            kept = table[:, 4] > THRESHOLD
            rows, strides = table[kept], self.strides[kept]
            centres, sides = (rows[:, :2] + self.cells[kept]) * strides, np.exp(rows[:, 2:4]) * strides
            scores = rows[:, 4:5] * rows[:, 5:]
        else:
            rows = table[:, table[4:].max(0) > THRESHOLD].T
            centres, sides, scores = rows[:, :2], rows[:, 2:4], rows[:, 4:]
        boxes = np.hstack([centres - sides / 2, sides]) / zoom
        return cv2.dnn.NMSBoxesBatched(
            boxes.tolist(), scores.max(1).tolist(), scores.argmax(1).tolist(), THRESHOLD, 0.45
        )


def read(path: Path) -> np.ndarray:
    photo = cv2.imread(str(path))
    assert photo is not None
    return photo


def frames_of(video: Path) -> Iterator[np.ndarray]:
    capture = cv2.VideoCapture(str(video))
    while (frame := capture.read())[0]:
        yield frame[1]


def time_detector(command: str, path: str, photos: list[Path], large: np.ndarray, folder: Path) -> None:
    def predict(*words: object) -> None:
        line = [command, "predict", path, *map(str, words), "--jsonl", f"--threads={THREADS}"]
        subprocess.run(line, check=True, capture_output=True, cwd=folder)

    name, peer, model = Path(path).stem, PeerDetector(path), dusknet.Model.load(path, threads=THREADS)
    (folder / "photos.txt").write_text("".join(f"{photo}\n" for photo in photos))
    video = folder / "pan.mp4"
    compare(
        f"{name}, a folder", partial(predict, "photos.txt"), lambda: [peer(read(one)) for one in photos], 3, len(photos)
    )
    compare(f"{name}, 720p video", partial(predict, video), lambda: [peer(one) for one in frames_of(video)], 3, FRAMES)
    for size, pixels in [("a photo", read(photos[0])), ("12 megapixels", large)]:
        compare(f"{name}, Python on {size}", partial(model.detect, pixels, bgr=True), partial(peer, pixels), 15)


def time_pictures(small: np.ndarray, large: np.ndarray, folder: Path) -> None:
    """Each is what --draw, --crops or --masks does to one picture."""
    for size, pixels, runs in [
        ("a crop", small[:160, :120].copy(), 101),
        ("a photo", small, 31),
        ("12 megapixels", large, 3),
    ]:
        image = dusknet.Image.from_pixels(pixels, bgr=True)
        for ending in ("jpg", "png"):
            path = folder / f"picture.{ending}"

            def save(write: Callable[[str], object], path: Path = path) -> None:
                write(str(path))
                path.unlink()

            theirs = partial(save, partial(cv2.imwrite, img=pixels))
            compare(f"saving {size} as {ending}", partial(save, image.save), theirs, runs)

    segmenter = dusknet.Model.from_memory(SEGMENTER.replace(" ", "\n"), b"", threads=THREADS)

    def their_mask(pixels: np.ndarray) -> object:
        scores = cv2.resize(cv2.resize(pixels, (256, 256)).astype(np.float32), (32, 32), interpolation=cv2.INTER_AREA)
        first, second, third = (cv2.resize(plane, pixels.shape[1::-1]) for plane in cv2.split(scores))
        return np.where(third > np.maximum(first, second), np.uint8(2), (second > first).view(np.uint8))

    for size, pixels, runs in [("a photo", small, 31), ("12 megapixels", large, 5)]:
        compare(f"a mask of {size}", partial(segmenter.segment, pixels), partial(their_mask, pixels), runs)


def main(command: str, folder_of_photos: str, *detectors: str) -> None:
    cv2.setNumThreads(THREADS)
    photos = sorted(Path(folder_of_photos).resolve().glob("*.jpg"))
    small = read(photos[0])
    grain = np.random.default_rng(0).integers(0, 8, (3000, 4000, 3), np.uint8)  # an enlargement alone is too smooth
    large = cv2.add(cv2.resize(small, (4000, 3000), interpolation=cv2.INTER_CUBIC), grain)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        time_pictures(small, large, folder)
        pan = [
            "-loop",
            "1",
            "-i",
            str(photos[0]),
            "-vf",
            "scale=1920:1280,crop=1280:720:3*n:n",
            "-frames:v",
            str(FRAMES),
        ]
        subprocess.run(["ffmpeg", "-v", "error", *pan, "-pix_fmt", "yuv420p", folder / "pan.mp4"], check=True)
        for path in detectors:
            time_detector(str(Path(command).resolve()), str(Path(path).resolve()), COPIES * photos, large, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""OpenCV 4's reader of Darknet models, on dusknet. Pictures are still resized by cv2, of any version."""

from __future__ import annotations

import os
import re
import tempfile
import time
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._native import Model, Network
from .errors import ArgumentError

__all__ = ["DetectionModel", "Net", "dnn_DetectionModel", "readNet", "readNetFromDarknet"]

Path = str | os.PathLike[str]
LEAST_SCORE = 0.2  # OpenCV's heads zero the scores that are not above it, or above their own `thresh`
REGION_OVERLAP = 0.4  # and its [region] suppresses boxes by itself, until a DetectionModel takes the net


class Net:
    """Only its outputs can be read: a detector's heads, or else the last layer."""

    def __init__(self, model: Model, least_scores: Sequence[float]) -> None:
        self._model, self._least_scores = model, least_scores
        self._input: np.ndarray | None = None
        self._seconds = 0.0
        self._suppresses = model.output_layers[0].type == "region"
        names = {"region": "detection_out", "gaussian_yolo": "yolo_{}"}
        self._outputs = {
            layer.index: names.get(layer.type, layer.type + "_{}").format(layer.index) for layer in model.output_layers
        }

    def empty(self) -> bool:
        return False

    def setPreferableBackend(self, backendId: int) -> None:
        """It runs on the CPU, as OpenCV does when the backend that was asked for is missing."""

    def setPreferableTarget(self, targetId: int) -> None:
        """As setPreferableBackend."""

    def getLayerNames(self) -> tuple[str, ...]:
        return tuple(self._outputs.get(index, f"layer_{index}") for index in range(max(self._outputs) + 1))

    def getPerfProfile(self) -> tuple[int, np.ndarray]:
        """The last forward's time in cv2's ticks. There are no times by layer."""
        import cv2

        return round(self._seconds * cv2.getTickFrequency()), np.empty(0)

    def getUnconnectedOutLayers(self) -> np.ndarray:
        """Places in getLayerNames(), from 1."""
        return np.array(list(self._outputs), np.int32) + 1

    def getUnconnectedOutLayersNames(self) -> tuple[str, ...]:
        return tuple(self._outputs.values())

    def setInput(
        self, blob: np.ndarray, name: str = "", scalefactor: float = 1.0, mean: float | Sequence[float] = 0
    ) -> None:
        blob = np.asarray(blob, np.float32)
        if blob.ndim != 4:
            raise ArgumentError("a blob's axes are batch, channels, height and width, as blobFromImage gives")
        means = np.zeros(max(blob.shape[1], 4), np.float32)
        means[: np.size(mean)] = mean
        self._input = (blob - means[: blob.shape[1], None, None]) * np.float32(scalefactor)

    def forward(self, outBlobNames: str | Sequence[str] = "") -> Any:
        """A head gives a row for each slot: centre and size as fractions, objectness, and the classes' scores."""
        if self._input is None:
            raise ArgumentError("call setInput before forward")
        start = time.perf_counter()
        outputs = self._model.forward(self._input)
        self._seconds = time.perf_counter() - start
        if self._model.is_detector:
            outputs = self._model.decode(outputs, self._input.shape[3], self._input.shape[2])
            for slots, least in zip(outputs, self._least_scores, strict=True):
                slots[..., 5:] *= slots[..., 5:] > least
            for slots in outputs[0] if self._suppresses else ():
                boxes = np.hstack([slots[:, :2] - slots[:, 2:4] / 2, slots[:, 2:4]])
                for scores in slots[:, 5:].T:
                    found = np.flatnonzero(scores)
                    scores[np.delete(found, _survivors(boxes[found], scores[found], REGION_OVERLAP))] = 0
            outputs = [slots[0] if len(slots) == 1 else slots for slots in outputs]
        by_name = dict(zip(self._outputs.values(), outputs, strict=True))
        single = isinstance(outBlobNames, str)
        wanted = [outBlobNames or list(by_name)[-1]] if isinstance(outBlobNames, str) else outBlobNames
        if unknown := [name for name in wanted if name not in by_name]:
            raise ArgumentError(f"'{unknown[0]}' is not among {list(by_name)}; dusknet.Network reads other layers")
        return by_name[wanted[0]] if single else tuple(by_name[name] for name in wanted)


def _on_disk(file: Path | np.ndarray, spare: str) -> Path:
    if isinstance(file, str | os.PathLike):
        return file
    np.frombuffer(file, np.uint8).tofile(spare)
    return spare


def _least_scores(cfg: Path) -> list[float]:
    with open(cfg, encoding="utf-8-sig", errors="replace") as file:
        sections = re.split(r"^\s*\[", file.read().lower(), flags=re.M)
    heads = [section for section in sections if section.startswith(("yolo", "gaussian_yolo", "region"))]
    given = [re.search(r"^\s*thresh\s*=\s*([0-9.]+)", head, re.M) for head in heads]
    return [float(found[1]) if found else LEAST_SCORE for found in given]


def readNetFromDarknet(cfgFile: Path | np.ndarray, darknetModel: Path | np.ndarray) -> Net:
    """From two paths, or the two files' bytes."""
    with tempfile.TemporaryDirectory() as folder:
        cfg, weights = _on_disk(cfgFile, f"{folder}/net.cfg"), _on_disk(darknetModel, f"{folder}/net.weights")
        Model.load(cfg, weights, threads=1)  # which refuses weights that are not this cfg's, all of them

        # OpenCV's batch norm adds 1e-6 to the variance and ours 1e-5, which would move scores by over 0.001.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            network = Network.from_file(cfg, threads=1)
            network.load_weights(weights)
            for name in network.parameter_names:
                if name.endswith(".gamma"):
                    variance = network.parameter(name.removesuffix("gamma") + "rolling_variance")
                    network.set_parameter(
                        name, network.parameter(name) * np.sqrt((variance + 1e-5) / (variance + 1e-6))
                    )
            network.save_weights(f"{folder}/rescaled.weights")
            return Net(Model.load(cfg, f"{folder}/rescaled.weights"), _least_scores(cfg))


def readNet(model: Path, config: Path, framework: str = "") -> Net:
    """The weights and the cfg, in either order."""
    swapped = os.fspath(model).lower().endswith(".cfg")
    return readNetFromDarknet(model, config) if swapped else readNetFromDarknet(config, model)


def _survivors(boxes: np.ndarray, scores: np.ndarray, threshold: float) -> list[int]:
    starts, ends, areas = boxes[:, :2], boxes[:, :2] + boxes[:, 2:], boxes[:, 2:].prod(1)
    kept, waiting = [], np.argsort(-scores, kind="stable")
    while len(waiting):
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        shared = (np.minimum(ends[best], ends[waiting]) - np.maximum(starts[best], starts[waiting])).clip(0).prod(1)
        waiting = waiting[shared <= threshold * (areas[best] + areas[waiting] - shared)]
    return kept


class DetectionModel:
    def __init__(self, model: Net | Path, config: Path = "") -> None:
        self._net = model if isinstance(model, Net) else readNet(model, config)
        self._net._suppresses = self._across_classes = False
        self.setInputParams()

    def setInputParams(
        self,
        scale: float = 1.0,
        size: Sequence[int] = (),
        mean: float | Sequence[float] = 0,
        swapRB: bool = False,
        crop: bool = False,
    ) -> None:
        """Darknet's models need scale=1/255 and, for OpenCV's pictures, swapRB=True."""
        self._blob: dict[str, Any] = {"scalefactor": scale, "size": size, "mean": mean, "swapRB": swapRB, "crop": crop}

    def _set(self, **values: Any) -> DetectionModel:
        self._blob |= values
        return self

    def setInputSize(self, width: int | Sequence[int], height: int = 0) -> DetectionModel:
        return self._set(size=(width, height) if height else width)

    def setInputScale(self, scale: float) -> DetectionModel:
        return self._set(scalefactor=scale)

    def setInputMean(self, mean: float | Sequence[float]) -> DetectionModel:
        return self._set(mean=mean)

    def setInputSwapRB(self, swapRB: bool) -> DetectionModel:
        return self._set(swapRB=swapRB)

    def setInputCrop(self, crop: bool) -> DetectionModel:
        return self._set(crop=crop)

    def setPreferableBackend(self, backendId: int) -> DetectionModel:
        return self

    def setPreferableTarget(self, targetId: int) -> DetectionModel:
        return self

    def setNmsAcrossClasses(self, value: bool) -> DetectionModel:
        self._across_classes = value
        return self

    def getNmsAcrossClasses(self) -> bool:
        return self._across_classes

    def detect(self, frame: np.ndarray, confThreshold: float = 0.5, nmsThreshold: float = 0.0) -> tuple[Any, Any, Any]:
        """Each box's best class, its score, and its left, top, width and height. An nmsThreshold of 0 keeps all."""
        import cv2

        if not len(self._blob["size"]):
            raise ArgumentError("the input's size is not set; call setInputParams with size=(width, height)")
        self._net.setInput(cv2.dnn.blobFromImage(frame, **self._blob))
        slots = np.concatenate(self._net.forward(self._net.getUnconnectedOutLayersNames()))
        slots = slots[slots[:, 5:].max(1) >= confThreshold]
        classes, scores = slots[:, 5:].argmax(1).astype(np.int32), slots[:, 5:].max(1)

        # Whole pixels first. A box over the left or top edge is moved in, not shrunk.
        sides = np.array(frame.shape[1::-1], np.float32)
        centres, sizes = (slots[:, :2] * sides).astype(np.int64), (slots[:, 2:4] * sides).astype(np.int64)
        starts = (centres - sizes // 2).clip(0, sides - 1)
        boxes = np.hstack([starts, sizes.clip(1, sides - starts)]).astype(np.int32)
        kept = np.arange(len(slots))
        if nmsThreshold and len(slots):
            groups = [kept] if self._across_classes else [kept[classes == each] for each in np.unique(classes)]
            kept = np.concatenate([own[_survivors(boxes[own], scores[own], nmsThreshold)] for own in groups])
        return (classes[kept], scores[kept], boxes[kept]) if len(kept) else ((), (), ())


dnn_DetectionModel = DetectionModel

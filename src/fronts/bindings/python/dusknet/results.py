"""What Model.detect and Model.track return."""

import json
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

import numpy as np

if TYPE_CHECKING:
    from ._native import FoundObject

__all__ = ["Detections", "to_json"]


class Detections(list["FoundObject"]):
    """A list of objects, best first, that also gives them as the arrays that supervision.Detections takes."""

    _mask_shape: tuple[int, int] | None = None  # for when there is no object to say it

    @overload
    def __getitem__(self, index: SupportsIndex, /) -> "FoundObject": ...
    @overload
    def __getitem__(self, index: slice, /) -> "Detections": ...
    def __getitem__(self, index: SupportsIndex | slice, /) -> "FoundObject | Detections":
        if not isinstance(index, slice):
            return super().__getitem__(index)
        part = Detections(super().__getitem__(index))
        part._mask_shape = self._mask_shape
        return part

    @property
    def xyxy(self) -> np.ndarray:
        """Left, top, right and bottom in the picture's pixels, as float32 of shape (objects, 4)."""
        boxes = [found.pixels for found in self]
        corners = [(box.left, box.top, box.left + box.width, box.top + box.height) for box in boxes]
        return np.array(corners, np.float32).reshape(-1, 4)

    @property
    def mask(self) -> np.ndarray | None:
        """Each object's pixels, as bool of shape (objects, height, width); None if the model has no outlines."""
        shape = self[0].mask_shape() if self else self._mask_shape
        if shape is None:
            return None
        masks = np.zeros((len(self), *shape), bool)  # which takes memory only where it is written
        for found, mask in zip(self, masks, strict=True):
            found.paint(mask)
        return masks

    @property
    def confidence(self) -> np.ndarray:
        return np.array([found.score for found in self], np.float32)

    @property
    def class_id(self) -> np.ndarray:
        return np.array([found.class_id for found in self], int)

    @property
    def tracker_id(self) -> np.ndarray:
        """Zeros, unless they came from Model.track."""
        return np.array([found.track for found in self], int)

    def to_json(self) -> str:
        return to_json(self)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if not type(value).__module__.startswith("dusknet"):
        raise TypeError(f"a {type(value).__name__} is no result of dusknet's")
    fields = [name for name in dir(type(value)) if isinstance(getattr(type(value), name), property)]
    return {name: getattr(value, name) for name in fields}


def to_json(results: Any) -> str:
    """Any call's results, or lists and dicts of them, as JSON. Each record becomes an object of its fields."""
    return json.dumps(results, default=_plain)

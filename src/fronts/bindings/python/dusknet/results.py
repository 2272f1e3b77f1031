"""What Model.detect and Model.track return."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from ._native import FoundObject

__all__ = ["Detections"]


class Detections(list["FoundObject"]):
    """A list of objects, best first, that also gives them as the arrays that supervision.Detections takes."""

    @property
    def xyxy(self) -> np.ndarray:
        """Left, top, right and bottom in the picture's pixels, as float32 of shape (objects, 4)."""
        boxes = [found.pixels for found in self]
        corners = [(box.left, box.top, box.left + box.width, box.top + box.height) for box in boxes]
        return np.array(corners, np.float32).reshape(-1, 4)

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

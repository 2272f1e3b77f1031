"""Layers and losses of your own. Give their classes as `layers={"name": Class}`; a section's keys are the arguments.

Arrays are float32 of (batch, channels, height, width). Each parameter is passed to the methods as a keyword argument.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

__all__ = ["Layer", "Loss"]

Shape = tuple[int, int, int, int]


class _WithParameters:
    def parameters(self, *shapes: Shape) -> dict[str, ArrayLike]:
        """Their starting values, by name, for inputs of those shapes."""
        return {}


class Layer(_WithParameters):
    """It reads the layer before it, and then any that its section names with from=."""

    def output_shape(self, *shapes: Shape) -> Shape:
        return shapes[0]

    def forward(self, *inputs: Any, **parameters: Any) -> np.ndarray:
        raise NotImplementedError

    def backward(self, dy: np.ndarray, /, *inputs: Any, **parameters: Any) -> Any:
        """The gradient of each input, and then of each parameter in the order of parameters(); or the only one."""
        raise NotImplementedError


class Loss(_WithParameters):
    """It stands where [cost] would, and passes its first input on unchanged."""

    def loss(self, targets: Any, /, *inputs: Any, **parameters: Any) -> tuple[Any, ...]:
        """The sum over the batch, and then the gradients as Layer.backward gives them.

        The targets are an array of the output's shape; masks of (batch, height, width); or a list of Labels per image.
        """
        raise NotImplementedError


def _key_value(text: str) -> int | float | str:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            pass
    return text

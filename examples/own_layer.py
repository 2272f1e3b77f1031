"""Builds a classifier in code, with a pooling layer and a loss of your own: own_layer.py DATA CLASSES RUN"""

import sys
from typing import Any

import dusknet
import numpy as np


class GemPooling(dusknet.Layer):
    """Each channel gives mean(x^p)^(1/p), with a learned power p."""

    def __init__(self, power: float = 3) -> None:
        self.first_power = power

    def output_shape(self, *shapes: Any) -> Any:
        return (*shapes[0][:2], 1, 1)

    def parameters(self, *shapes: Any) -> dict[str, Any]:
        return {"power": self.first_power}

    def forward(self, x: np.ndarray, power: np.ndarray) -> np.ndarray:
        return (x.clip(1e-4) ** power).mean((2, 3), keepdims=True) ** (1 / power)

    def backward(self, dy: np.ndarray, x: np.ndarray, power: np.ndarray) -> Any:
        y = self.forward(x, power)
        ratio = x.clip(1e-4) / y
        dx = dy * ratio ** (power - 1) / x[0, 0].size
        return dx * (x > 1e-4), (dx * ratio * np.log(ratio) * y).sum() / power


class FocalLoss(dusknet.Loss):
    """-(1 - p)^2 log p for the right class, which spends little on the photos that are already right."""

    def loss(self, targets: np.ndarray, p: np.ndarray) -> tuple[float, np.ndarray]:
        p = p.clip(1e-7)
        gradient = targets * (1 - p) * (2 * np.log(p) - (1 - p) / p)
        return -(targets * (1 - p) ** 2 * np.log(p)).sum(), gradient


data, classes, run = sys.argv[1:]
x = np.random.default_rng(0).uniform(0.1, 0.9, (2, 3, 4, 4))
dusknet.check_gradients(GemPooling(), x)
dusknet.check_gradients(FocalLoss(), x, targets=x > 0.5)

spec = dusknet.NetworkSpec(width=32, height=32, channels=3, batch=16, max_batches=600, max_ratio=1)
spec.set_net(optimizer="adamw", learning_rate=0.005, policy="cosine")
for filters in (16, 32, 64):
    spec.add("convolutional", filters=filters, size=3, stride=2, pad=1, batch_normalize=True, activation="relu")
pooling = spec.add("gem", power=3)
spec.add("connected", output=classes, activation="linear")
spec.add("softmax")
spec.add("focal")

layers: dict[str, Any] = {"gem": GemPooling, "focal": FocalLoss}
dusknet.train(spec, data, out=run, layers=layers)
top1 = dusknet.Model.load(run, layers=layers).evaluate(data).top1
power = dusknet.Network.load(run, layers=layers).parameter(f"layers.{pooling}.power")[0]
print(f"top1 {top1:.3f}, with a power of {power:.2f}")

"""A Darknet cfg as a PyTorch module: an independent peer for timings and gradients.

It knows the sections that the benchmark networks use and refuses the rest.
A [yolo] section passes its input through, so a detector's outputs are its raw heads.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

Section = tuple[str, dict[str, str]]

ACTIVATIONS = {
    "linear": lambda x: x,
    "relu": F.relu,
    "leaky": lambda x: F.leaky_relu(x, 0.1),
    "logistic": torch.sigmoid,
    "mish": F.mish,
    "swish": F.silu,
}


def read_cfg(path: Path) -> list[Section]:
    sections: list[Section] = []
    for raw in path.read_text(encoding="utf-8-sig").splitlines():
        line = "".join(raw.split("#")[0].split())
        if line.startswith("["):
            sections.append((line.strip("[]"), {}))
        elif "=" in line and not line.startswith(";"):
            key, value = line.split("=", 1)
            sections[-1][1].setdefault(key, value)
    return sections


def sources(text: str, here: int) -> list[int]:
    return [n if n >= 0 else here + n for n in map(int, text.strip(",").split(","))]


class Twin(nn.Module):
    def __init__(self, cfg: Path) -> None:
        super().__init__()
        (_, net), *self.sections = read_cfg(cfg)
        self.shape = tuple(int(net[key]) for key in ("channels", "height", "width"))
        self.learned = nn.ModuleDict()
        self.eval()
        with torch.no_grad():
            self(torch.zeros(1, *self.shape))  # creates each layer once its input is known

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        seen: list[torch.Tensor] = []
        for kind, options in self.sections:
            x = self.step(kind, options, x, seen)
            seen.append(x)
        heads = [y for y, (kind, _) in zip(seen, self.sections, strict=True) if kind == "yolo"]
        return tuple(heads or [x])

    def step(self, kind: str, o: dict[str, str], x: torch.Tensor, seen: list[torch.Tensor]) -> torch.Tensor:
        here = len(seen)
        if kind in ("convolutional", "connected"):
            x = x.flatten(1) if kind == "connected" else x
            if str(here) not in self.learned:
                self.learned[str(here)] = make_learned(kind, o, x.shape[1]).eval()
            return ACTIVATIONS[o.get("activation", "logistic")](self.learned[str(here)](x))
        if kind == "maxpool":
            return max_pool(x, o)
        if kind == "avgpool":
            return x.mean((2, 3), keepdim=True)
        if kind == "padding":
            return F.pad(x, [int(o["padding"])] * 4, o.get("mode", "constant"))
        if kind == "route":
            parts = [seen[n] for n in sources(o["layers"], here)]
            if "groups" in o:
                width = int(parts[0].shape[1]) // int(o["groups"])
                parts = [p.narrow(1, width * int(o.get("group_id", 0)), width) for p in parts]
            return torch.cat(parts, 1) if len(parts) > 1 else parts[0]
        if kind == "shortcut":
            return ACTIVATIONS[o.get("activation", "linear")](x + seen[sources(o["from"], here)[0]])
        if kind == "upsample":
            return F.interpolate(x, scale_factor=int(o.get("stride", 2)))
        if kind == "dropout":
            return F.dropout(x, float(o.get("probability", 0.2)), self.training)
        if kind == "softmax":
            return x.flatten(1).softmax(1)
        if kind in ("yolo", "cost"):
            return x
        raise ValueError(f"layer {here}: [{kind}] is not supported")

    def save_weights(self, path: Path) -> None:
        """Write the parameters as a Darknet .weights file, version 0.2.5."""
        with path.open("wb") as out:
            np.array([0, 2, 5, 0, 0], "<i4").tofile(out)
            for block in self.learned.values():
                for tensor in file_order(block):
                    tensor.detach().contiguous().numpy().astype("<f4").tofile(out)


def make_learned(kind: str, o: dict[str, str], inputs: int) -> nn.Sequential:
    normalize = o.get("batch_normalize", "0") == "1"
    if kind == "connected":
        outputs = int(o["output"])
        op, norm = nn.Linear(inputs, outputs, bias=not normalize), nn.BatchNorm1d(outputs)
    else:
        outputs, size = int(o["filters"]), int(o.get("size", 1))
        padding = size // 2 if o.get("pad", "0") != "0" else int(o.get("padding", 0))
        stride, groups = int(o.get("stride", 1)), int(o.get("groups", 1))
        op = nn.Conv2d(inputs, outputs, size, stride, padding, groups=groups, bias=not normalize)
        norm = nn.BatchNorm2d(outputs)
    nn.init.kaiming_normal_(op.weight, a=0.7)  # keeps deep nets clear of overflow and denormals
    return nn.Sequential(op, norm) if normalize else nn.Sequential(op)


def file_order(block: nn.Sequential) -> list[torch.Tensor]:
    op = block[0]
    if len(block) == 1:
        return [op.bias, op.weight]
    norm = block[1]
    statistics = [norm.weight, norm.running_mean, norm.running_var]
    if isinstance(op, nn.Linear):
        return [norm.bias, op.weight, *statistics]
    return [norm.bias, *statistics, op.weight]


def max_pool(x: torch.Tensor, o: dict[str, str]) -> torch.Tensor:
    stride = int(o.get("stride", 1))
    size = int(o.get("size", stride))
    total = int(o.get("padding", size - 1))
    before, after = total // 2, total - total // 2
    overhangs = any((int(n) + total - size) // stride != (int(n) + 2 * before - size) // stride for n in x.shape[2:])
    if overhangs:
        return F.max_pool2d(F.pad(x, (before, after, before, after), value=-3e38), size, stride)
    return F.max_pool2d(x, size, stride, before)

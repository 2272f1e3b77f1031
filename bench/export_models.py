"""Writes the ONNX files of the newer families into a folder, for onnx_peers.py. All but DINOv2 have random weights."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import dusknet
import timm
import torch
import transformers
import ultralytics
from huggingface_hub import hf_hub_download
from torch import nn

DINOV2 = Path(__file__).resolve().parents[1] / "cfg/dinov2-small.cfg"


def double_convolution(channels: int, filters: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for given in (channels, filters):
        layers += [nn.Conv2d(given, filters, 3, padding=1, bias=False), nn.BatchNorm2d(filters), nn.ReLU()]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """The first paper's, with padding and batch norm, at half its width."""

    def __init__(self) -> None:
        super().__init__()
        widths = [32, 64, 128, 256, 512]
        self.down = nn.ModuleList(map(double_convolution, [3, *widths], widths))
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(2 * width, width, 2, 2) for width in widths[-2::-1])
        self.up = nn.ModuleList(double_convolution(2 * width, width) for width in widths[-2::-1])
        self.last = nn.Conv2d(widths[0], 2, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = []
        for level, block in enumerate(self.down):
            x = block(nn.functional.max_pool2d(x, 2) if level > 0 else x)
            skips.append(x)
        for enlarge, block, skip in zip(self.enlarge, self.up, skips[-2::-1], strict=True):
            x = block(torch.cat([skip, enlarge(x)], 1))
        return torch.as_tensor(self.last(x))


def export(network: nn.Module, side: int, name: str) -> None:
    torch.onnx.export(network.eval(), (torch.rand(1, 3, side, side),), name, verbose=False)


def main() -> None:
    os.chdir(sys.argv[1])
    for name in ("yolo11n", "yolo26n"):
        ultralytics.YOLO(f"{name}.yaml").export(format="onnx")
    export(timm.create_model("convnext_atto"), 224, "convnext-atto.onnx")
    export(UNet(), 256, "unet.onnx")
    ours = dusknet.Network.from_file(DINOV2)
    ours.load_weights(hf_hub_download("facebook/dinov2-small", "model.safetensors"))
    ours.save_weights("dinov2.weights")
    for side in (224, 448):
        export(transformers.AutoModel.from_pretrained("facebook/dinov2-small"), side, f"dinov2-{side}.onnx")
        dusknet.Model.load(DINOV2, "dinov2.weights", size=(side, side)).export_onnx(f"dinov2-{side}.dusknet.onnx")


if __name__ == "__main__":
    main()

"""Trains cfg/numbers.cfg on the number of a photo's boxes, or cfg/masks.cfg on its boxes as a mask.

PyTorch then trains the same network, with the same recipe and steps, and `dusknet eval` scores both.
"""

from __future__ import annotations

import argparse
import json
import math
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from twin import Twin, read_cfg


def boxes_of(photo: Path) -> list[list[float]]:
    labels = photo.parents[1] / "labels" / f"{photo.stem}.txt"
    return [[float(word) for word in line.split()[1:5]] for line in labels.read_text().splitlines() if line.strip()]


def make_data(task: str, source: Path, data: Path) -> None:
    """`source` has YOLO text in train/ and valid/."""
    for split in ("train", "valid"):
        shutil.copytree(source / split / "images", data / split / "images")
        photos = sorted((source / split / "images").iterdir())
        if task == "numbers":
            rows = "".join(f"{photo.name},{len(boxes_of(photo))}\n" for photo in photos)
            (data / split / "counts.csv").write_text(f"photo,count\n{rows}")
            continue
        (data / "classes.txt").write_text("background\nobject\n")
        (data / split / "masks").mkdir()
        for photo in photos:
            mask = Image.new("L", Image.open(photo).size)
            for x, y, w, h in boxes_of(photo):
                corners = np.array([x - w / 2, y - h / 2, x + w / 2, y + h / 2]) * (mask.size * 2)
                ImageDraw.Draw(mask).rectangle(corners.tolist(), fill=1)
            mask.save(data / split / "masks" / f"{photo.stem}.png")


def load(path: Path, side: int, mode: str) -> torch.Tensor:
    pixels = torch.from_numpy(np.atleast_3d(np.array(Image.open(path).convert(mode), np.float32))).permute(2, 0, 1)
    return F.interpolate(pixels[None], (side, side), mode="bilinear" if mode == "RGB" else "nearest-exact")[0]


def augmented(x: torch.Tensor, net: dict[str, str]) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns the samples, and the affine maps that made them."""
    count = len(x)
    zoom = 1 / torch.empty(count).uniform_(1, float(net.get("max_ratio", 1)))
    maps = torch.zeros(count, 2, 3)
    maps[:, 0, 0] = zoom * (1 - 2 * torch.randint(2, (count,)) * int(net.get("flip", 0)))
    maps[:, 1, 1] = zoom
    maps[:, :, 2] = (2 * torch.rand(count, 2) - 1) * (1 - zoom[:, None])
    grid = F.affine_grid(maps, [count, 3, int(net["height"]), int(net["width"])], align_corners=False)
    x = F.grid_sample(x, grid, padding_mode="border", align_corners=False)
    saturation, exposure = (
        torch.empty(count, 1, 1, 1).uniform_(1, float(net[key])) ** (1 - 2 * torch.randint(2, (count, 1, 1, 1)))
        for key in ("saturation", "exposure")
    )
    top = x.amax(1, keepdim=True)
    return (exposure * (top - saturation * (top - x))).clamp(0, 1), maps


def train_twin(cfg: Path, source: Path, data: Path, weights: Path) -> None:
    net, model = read_cfg(cfg)[0][1], Twin(cfg).train()
    for block in model.learned.values():
        block[0].reset_parameters()  # PyTorch's own start
    photos = sorted((source / "train/images").iterdir())
    side = int(net["width"]) * (2 if "max_ratio" in net else 1)
    x = torch.stack([load(photo, side, "RGB") / 255 for photo in photos])
    if cfg.stem == "numbers":
        counts = torch.tensor([float(len(boxes_of(photo))) for photo in photos])
        y = (counts - counts.mean()) / counts.std()
    else:
        y = torch.stack([load(data / "train/masks" / f"{photo.stem}.png", side, "L") for photo in photos])
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=float(net["decay"]))
    steps, batch, hold = int(net["max_batches"]), int(net["batch"]), float(net["cosine_hold"])
    order = torch.cat([torch.randperm(len(x)) for _ in range(steps * batch // len(x) + 1)])
    for step in range(1, steps + 1):
        share = min(step / int(net["burn_in"]), 1) * (1 + math.cos(math.pi * max(step / steps - hold, 0) / (1 - hold)))
        optimizer.param_groups[0]["lr"] = float(net["learning_rate"]) * share / 2
        chosen = order[(step - 1) * batch : step * batch]
        samples, maps = augmented(x[chosen], net)
        (output,) = model(samples.contiguous(memory_format=torch.channels_last))
        if cfg.stem == "numbers":
            loss = F.smooth_l1_loss(output[:, 0], y[chosen])
        else:
            grid = F.affine_grid(maps, list(output.shape), align_corners=False)
            loss = F.cross_entropy(output, F.grid_sample(y[chosen], grid, "nearest", align_corners=False)[:, 0].long())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    if cfg.stem == "numbers":
        last = list(model.learned.values())[-1][0]
        last.weight.data *= counts.std()
        last.bias.data = last.bias.data * counts.std() + counts.mean()
    model.save_weights(weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dusknet")
    parser.add_argument("task", choices=["numbers", "masks"])
    parser.add_argument("source", type=Path, help="a dataset of boxes")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    cfg = Path(__file__).parents[1] / "cfg" / f"{arguments.task}.cfg"
    score = "mean_error" if arguments.task == "numbers" else "iou"
    with tempfile.TemporaryDirectory() as work:
        data = Path(work) / "data"
        make_data(arguments.task, arguments.source, data)
        for engine in ("dusknet", "PyTorch"):
            scores, start = [], time.monotonic()
            for seed in range(arguments.seeds):
                out = Path(work) / f"{engine}{seed}"
                if engine == "dusknet":
                    training = [arguments.dusknet, "train", cfg, data, f"--out={out}", f"--seed={seed}"]
                    subprocess.run(training, check=True, capture_output=True)
                else:
                    out.mkdir()
                    torch.manual_seed(seed)
                    train_twin(cfg, arguments.source, data, out / "last.weights")
                scoring = [arguments.dusknet, "eval", cfg, out / "last.weights", data, "--json"]
                scores.append(json.loads(subprocess.check_output(scoring, stderr=subprocess.DEVNULL))["classes"][-1])
            each = ", ".join(f"{own[score]:.4f}" for own in scores)
            seconds = (time.monotonic() - start) / arguments.seeds
            mean = statistics.mean(own[score] for own in scores)
            print(f"{engine}: {score} {mean:.4f} ({each}), {seconds:.0f} s a run; {scores[0]}", flush=True)


if __name__ == "__main__":
    main()

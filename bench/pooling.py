"""Times pooling's forward plus backward against PyTorch on 2 threads: python pooling.py DUSKNET"""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F

Pool = Callable[[torch.Tensor], torch.Tensor]
WINDOWS = {"2x2 stride 2": (2, 2, 0), "3x3 stride 2": (3, 2, 1), "13x13 stride 1": (13, 1, 6), "global": (104, 104, 0)}


def time_dusknet(command: str, layer: str) -> float:
    """The layer before the pool has parameters, so that the pool must pass a gradient back."""
    with tempfile.TemporaryDirectory() as folder:
        cfg = Path(folder, "net.cfg")
        cfg.write_text(
            f"[net] width=104 height=104 channels=64 [batchnorm] {layer} [avgpool] [softmax]".replace(" ", "\n")
        )
        output = subprocess.check_output(
            [command, "bench", cfg, "--train", "--batch=8", "--threads=2", "--profile", "--json"]
        )
    return json.loads(output)["layers"][1]["ms"]


def time_pytorch(pool: Pool, layout: torch.memory_format) -> float:
    x = torch.rand(8, 64, 104, 104).contiguous(memory_format=layout).requires_grad_()
    dy = torch.rand_like(pool(x))
    return 1000 * statistics.median(timeit.repeat(lambda: torch.autograd.grad(pool(x), x, dy), number=1, repeat=7))


def main(command: str) -> None:
    torch.set_num_threads(2)
    print("| window | layer | dusknet | PyTorch |\n|---|---|--:|--:|")
    for name, (size, stride, padding) in WINDOWS.items():
        for kind, function in (("maxpool", F.max_pool2d), ("local_avgpool", F.avg_pool2d)):
            pools: list[Pool] = [partial(function, kernel_size=size, stride=stride, padding=padding)]
            if name == "global":
                pools.append(
                    partial(F.adaptive_max_pool2d if kind == "maxpool" else F.adaptive_avg_pool2d, output_size=1)
                )
            theirs = min(
                time_pytorch(pool, layout)
                for pool in pools
                for layout in (torch.channels_last, torch.contiguous_format)
            )
            ours = time_dusknet(command, f"[{kind}] size={size} stride={stride} padding={2 * padding}")
            print(f"| {name} | `[{kind}]` | {ours:.2f} | {theirs:.2f} |")


if __name__ == "__main__":
    main(sys.argv[1])

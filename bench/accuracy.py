"""Trains on each dataset from one command, and prints the median scores of the last weights over several seeds."""

from __future__ import annotations

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from xml.sax.saxutils import escape

SCORES = ("mask_map50", "mask_map50_95", "map50", "map50_95", "top1", "object_iou", "skill")
Figures = dict[str, float]


def train_once(dusknet: str, data: Path, flags: list[str], keep: Path | None) -> tuple[str, Figures]:
    """Returns what it started from, and the figures."""
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryFile() as log:
        out, start = Path(work) / "run", time.monotonic()
        child = subprocess.Popen([dusknet, "train", data, *flags, "--out", out], stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        log.seek(0)
        if status != 0:
            raise SystemExit(log.read().decode())
        cost = {"seconds": time.monotonic() - start, "peak MB": usage.ru_maxrss / 1024}
        record = json.loads((out / "run.json").read_text())
        scoring: list[str | Path] = [dusknet, "eval", out / "model.cfg", out / "last.weights", data, "--json"]
        scoring += [flag for flag in flags if flag == "--keep-near-copies" or flag.startswith("--task=")]
        scores = json.loads(subprocess.check_output(scoring, stderr=subprocess.DEVNULL))
        if keep:
            (out / "printed.txt").write_bytes(log.read())
            shutil.copytree(out, keep / "".join([data.name, *flags]))
    figures = {name: scores[name] for name in SCORES if scores.get(name) is not None}
    return record.get("start", ""), figures | {"steps": record["steps"]} | cost


def chart(curves: dict[str, dict[float, float]]) -> str:
    """Each set's score against minutes, on a logarithmic axis."""
    minutes = sorted({minute for curve in curves.values() for minute in curve})
    span = math.log(minutes[-1] / minutes[0]) or 1
    across = {minute: 50 + 400 * math.log(minute / minutes[0]) / span for minute in minutes}
    parts = ["<text x='10' y='16'>map50, or top-1</text>"]
    for tenth in range(0, 11, 2):
        y = 330 - 30 * tenth
        parts.append(f"<path d='M50 {y}H450' stroke='#ddd'/><text x='20' y='{y + 4}'>{tenth / 10}</text>")
    parts += [f"<text x='{x:.0f}' y='350' text-anchor='middle'>{minute:g} min</text>" for minute, x in across.items()]
    for number, (name, curve) in enumerate(curves.items()):
        colour = f"hsl({number * 137 % 360},65%,40%)"
        points = [(across[minute], 330 - 300 * score) for minute, score in sorted(curve.items())]
        line = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
        parts.append(f"<polyline points='{line}' fill='none' stroke='{colour}' stroke-width='2'/>")
        parts += [f"<circle cx='{x:.0f}' cy='{y:.0f}' r='3' fill='{colour}'/>" for x, y in points]
        parts.append(f"<text x='470' y='{40 + 18 * number}' fill='{colour}'>{escape(name)}</text>")
    head = "<svg xmlns='http://www.w3.org/2000/svg' width='600' height='360' font-family='sans-serif' font-size='12'>"
    return "\n".join([head, "<rect width='600' height='360' fill='white'/>", *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags, written as --model=NAME, go to train.")
    parser.add_argument("dusknet")
    parser.add_argument("data", nargs="*", type=Path)
    parser.add_argument("--folder", type=Path, help="also train on each dataset in this folder")
    parser.add_argument("--minutes", type=float, nargs="+", default=[3])
    parser.add_argument("--steps", type=int, nargs="+", help="in place of minutes")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="draw score against minutes in this SVG file")
    parser.add_argument("--keep", type=Path, help="keep the runs in this folder")
    arguments, train_flags = parser.parse_known_args()
    more = sorted(filter(Path.is_dir, arguments.folder.iterdir())) if arguments.folder else []
    curves: dict[str, dict[float, float]] = {}
    unit = "steps" if arguments.steps else "minutes"
    if arguments.steps and arguments.chart:
        parser.error("--chart needs --minutes")
    for data in arguments.data + more:
        for length in arguments.steps or arguments.minutes:
            flags = [f"--{unit}={length}", *train_flags]
            runs = [
                train_once(arguments.dusknet, data, [*flags, f"--seed={seed}"], arguments.keep)
                for seed in range(arguments.seeds)
            ]
            print(f"{data.name}, {length:g} {unit}, from {runs[0][0]}")
            for name in runs[0][1]:
                values = [figures[name] for _, figures in runs]
                each = ", ".join(f"{value:.4g}" for value in values)
                print(f"  {name}: {statistics.median(values):.4g} ({each})", flush=True)
                if name in ("map50", "top1"):
                    curves.setdefault(data.name, {})[length] = statistics.median(values)
    if arguments.chart:
        arguments.chart.write_text(chart(curves))


if __name__ == "__main__":
    main()

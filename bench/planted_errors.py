"""Spoils 30 training labels, trains, and counts those that `eval --mistakes` ranks among its first 60 rows.

python planted_errors.py DUSKNET DATA [FLAG...]     DATA has YOLO text in train/, with several classes
"""

from __future__ import annotations

import csv
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PLANTED, ROWS = 30, 60


def spoil(labels: Path, kind: int, classes: list[str]) -> None:
    """The first box gets another class, is deleted, or moves by half of its width."""
    first, *rest = labels.read_text().splitlines()
    name, x, y, width, height = first.split()
    if kind == 0:
        rest.append(f"{random.choice([other for other in classes if other != name])} {x} {y} {width} {height}")
    elif kind == 2:
        shift = float(width) / 2 if float(x) < 0.5 else -float(width) / 2
        rest.append(f"{name} {float(x) + shift} {y} {width} {height}")
    labels.write_text("\n".join(rest))


def main(dusknet: str, source: str, *flags: str) -> None:
    random.seed(0)
    with tempfile.TemporaryDirectory() as work:
        data, run, mistakes = Path(work) / "data", Path(work) / "run", Path(work) / "mistakes"
        shutil.copytree(source, data, copy_function=shutil.copyfile)
        files = [file for file in sorted((data / "train/labels").iterdir()) if file.read_text().strip()]
        classes = sorted({file.read_text().split()[0] for file in files})
        spoiled = random.sample(files, PLANTED)
        for number, file in enumerate(spoiled):
            spoil(file, number % 3, classes)
        subprocess.run([dusknet, "train", data, "--out", run, *flags], check=True, capture_output=True)
        subprocess.run([dusknet, "eval", run, data, "--split=train", "--mistakes", mistakes], check=True)
        with (mistakes / "mistakes.csv").open() as table:
            first = {Path(row["image"]).stem for row in list(csv.DictReader(table))[:ROWS]}
    print(f"{sum(file.stem in first for file in spoiled)} of {PLANTED} are in the first {ROWS} rows")


if __name__ == "__main__":
    main(*sys.argv[1:])

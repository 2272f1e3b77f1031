"""Times `dusknet check` on each layout at two sizes, to show that the time grows no faster than the dataset.

dataset_growth.py DUSKNET [PHOTOS]
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

Files = Iterator[tuple[str, str | bytes]]
Layout = Callable[[int, int], Files]  # from the numbers of photos and of classes
BOX = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>3</xmax><ymax>3</ymax></bndbox>"


def picture(number: int) -> bytes:
    return b"P5 4 4 255\n" + (number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128).to_bytes(16, "big")


def paired(labels: Callable[[int, int], tuple[str, str | bytes]]) -> Layout:
    def files(photos: int, classes: int) -> Files:
        for i in range(photos):
            yield f"images/{i}.pgm", picture(i)
            yield labels(i, i % classes)

    return files


def table(heading: str, cell: str) -> Layout:
    def files(photos: int, classes: int) -> Files:
        yield from ((f"{i}.pgm", picture(i)) for i in range(photos))
        yield "a.csv", f"file,{heading}\n" + "".join(f"{i}.pgm,{cell}{i % classes}\n" for i in range(photos))

    return files


def class_folders(photos: int, classes: int) -> Files:
    return ((f"c{i % classes}/{i // classes}.pgm", picture(i)) for i in range(photos))


def listed(photos: int, classes: int) -> Files:
    yield from LAYOUTS["YOLO text"](photos, classes)
    yield "train.txt", "".join(f"images/{i}.pgm\n" for i in range(photos))
    yield "a.data", f"classes={classes}\ntrain=train.txt\n"


def coco(photos: int, classes: int) -> Files:
    yield from ((f"images/{i}.pgm", picture(i)) for i in range(photos))
    content = {
        "images": [{"id": i, "file_name": f"{i}.pgm"} for i in range(photos)],
        "categories": [{"id": i, "name": f"c{i}"} for i in range(classes)],
        "annotations": [{"image_id": i, "category_id": i % classes, "bbox": [1, 1, 2, 2]} for i in range(photos)],
    }
    yield "annotations/instances_train.json", json.dumps(content)


LAYOUTS: dict[str, Layout] = {
    "YOLO text": paired(lambda i, c: (f"labels/{i}.txt", f"{c} .5 .5 .5 .5")),
    ".data and a list": listed,
    "Pascal VOC": paired(
        lambda i, c: (f"Annotations/{i}.xml", f"<annotation><object><name>c{c}</name>{BOX}</object></annotation>")
    ),
    "LabelMe": paired(
        lambda i, c: (f"images/{i}.json", json.dumps({"shapes": [{"label": f"c{c}", "points": [[1, 1], [3, 3]]}]}))
    ),
    "COCO": coco,
    "masks": paired(lambda i, c: (f"masks/{i}.pgm", b"P5 4 4 255\n" + bytes([0, c % 200] * 8))),
    "class folders": class_folders,
    "classes in a CSV": table("label", "c"),
    "numbers in a CSV": table("size", "0."),
}


def seconds_to_check(dusknet: str, files: Files) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files:
            path = Path(folder, name)
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        start = time.perf_counter()
        subprocess.run([dusknet, "check", folder], check=True, capture_output=True)
        return time.perf_counter() - start


if __name__ == "__main__":
    most = int(sys.argv[2]) if len(sys.argv) > 2 else 100_000
    print(f"| Layout | {most // 10:,} photos of 100 classes | {most:,} of 1,000 |\n|---|--:|--:|")
    for title, layout in LAYOUTS.items():
        small, large = (seconds_to_check(sys.argv[1], layout(most // part, 1000 // part)) for part in (10, 1))
        print(f"| {title} | {small:.2f} s | {large:.1f} s |", flush=True)

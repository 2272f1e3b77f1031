"""Proposed labels in CVAT's and Label Studio's own readers. DUSKNET_LABELLING_TOOLS names an environment with both."""

import json
import os
from pathlib import Path

import pytest
from conftest import run

pytestmark = pytest.mark.skipif("DUSKNET_LABELLING_TOOLS" not in os.environ, reason="it needs the tools")
READ_AS_CVAT_DOES = """
import json, sys, datumaro
data = datumaro.Dataset.import_from(sys.argv[1], "coco_instances")
names = data.categories()[datumaro.AnnotationType.label]
print(json.dumps({item.id: [[names[box.label].name, *box.get_bbox()] for box in item.annotations] for item in data}))
"""


@pytest.fixture
def proposed(build, folder, tmp_path):
    """The folder, and each photo's objects as a name and a box in pixels."""
    words = ["predict", folder / "run", folder / "data/valid", "--json", "--save-labels", tmp_path / "proposed"]
    frames = json.loads(run(build / "dusknet", *words))
    objects = {Path(f["filename"]).stem: [[o["name"], *o["pixels"].values()] for o in f["objects"]] for f in frames}
    assert sum(map(len, objects.values())) >= 9
    return tmp_path / "proposed", objects


def check_same(found, expected):
    assert found.keys() == expected.keys()
    for photo, objects in expected.items():
        for theirs, ours in zip(found[photo], objects, strict=True):
            assert theirs[0] == ours[0] and theirs[1:] == pytest.approx(ours[1:], abs=1.01)


def test_datumaro(proposed):
    folder, objects = proposed
    python = Path(os.environ["DUSKNET_LABELLING_TOOLS"]) / "bin/python"
    printed = run(python, "-c", READ_AS_CVAT_DOES, folder / "annotations/instances_default.json")
    check_same(json.loads(printed), objects)


def test_label_studio(proposed, tmp_path):
    folder, objects = proposed
    converter = Path(os.environ["DUSKNET_LABELLING_TOOLS"]) / "bin/label-studio-converter"
    run(converter, "import", "yolo", "-i", folder, "-o", tmp_path / "tasks.json", "--image-ext", ".ppm")
    found = {}
    for task in json.loads((tmp_path / "tasks.json").read_text()):
        boxes = [result["value"] for result in task["annotations"][0]["result"]]
        found[Path(task["data"]["image"]).stem] = [
            [*box["rectanglelabels"], *(0.4 * box[side] for side in ("x", "y", "width", "height"))] for box in boxes
        ]
    check_same(found, objects)

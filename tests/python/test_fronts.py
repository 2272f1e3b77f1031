"""Python's conveniences give what its plain calls and the command give."""

import json

import dusknet
import numpy as np
import pytest
from conftest import run, square


def test_lists_bgr_and_arrays_agree_with_the_command(build, folder):
    model, pictures = dusknet.Model.load(folder / "run"), [square(seed)[0] for seed in (32, 33)]
    printed = json.loads(run(build / "dusknet", "predict", folder / "run", folder / "data/valid", "--json"))
    together = model.detect([picture[..., ::-1] for picture in pictures], bgr=True)
    for picture, found, frame in zip(pictures, together, printed[:2], strict=True):
        assert list(found) == list(model.detect(picture)) and len(found) == len(frame["objects"]) > 0
        left, top, width, height = frame["objects"][0]["pixels"].values()
        assert found.xyxy[0] == pytest.approx([left, top, left + width, top + height], abs=1)
    with pytest.raises(dusknet.Error, match="no class 2"):
        model.detect(pictures[0], classes=[2])


def test_tracking_and_counting(folder):
    model, tracker = dusknet.Model.load(folder / "run"), dusknet.Tracker()
    counter = dusknet.Counter(lines=[(0.5, 0, 0.5, 1)], zones=[[(0, 0), (1, 0), (1, 1), (0, 1)]])
    events = []
    for left in range(25):
        frame = np.full((40, 40, 3), 30, np.uint8)
        frame[12:28, left : left + 16, 0] = 255
        events += counter.update(model.track(tracker, frame), left / 10)
    assert sorted(event.kind for event in events + counter.finish()) == ["entry", "exit", "right"]
    assert counter.visits[0].seconds == pytest.approx(2.4)

"""Python's conveniences give what its plain calls and the command give."""

import json
import subprocess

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


def random_view(pixels, random):
    """The same values, behind random strides, in any order of axes and either direction."""
    order, steps = random.permutation(pixels.ndim), random.choice([-2, -1, 1, 2, 3], pixels.ndim)
    store = np.zeros([pixels.shape[axis] * abs(steps[axis]) for axis in order], pixels.dtype)
    view = store.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
    view[...] = pixels
    return view


@pytest.mark.parametrize("seed", range(8))
def test_any_view_gives_what_its_copy_gives(seed, folder):
    model, random, pixels = dusknet.Model.load(folder / "run"), np.random.default_rng(seed), square(seed)[0]
    view, expected = random_view(pixels, random), list(model.detect(pixels))
    assert expected and list(model.detect(view)) == expected
    assert [list(found) for found in model.detect(random_view(np.stack([pixels] * 2), random))] == [expected] * 2
    assert model.track(dusknet.Tracker(), view).to_json() == model.track(dusknet.Tracker(), pixels).to_json()
    assert np.array_equal(model.draw(view, expected), model.draw(pixels, expected))
    x = random.random((1, 3, 32, 32), np.float32)
    assert np.array_equal(model.forward(random_view(x, random))[0], model.forward(x)[0])


def test_results_become_json_and_drawings_arrays(folder):
    model, pixels = dusknet.Model.load(folder / "run"), square(32)[0]
    found = model.detect(pixels)
    plain = json.loads(dusknet.to_json({"photo": [found]}))["photo"][0]
    assert plain[0]["name"] == found[0].name and plain[0]["score"] == pytest.approx(found[0].score)
    assert json.loads(dusknet.to_json(model.evaluate(folder / "data")))["map50"] > 0.8
    drawn = np.asarray(model.draw(pixels, found))
    assert drawn.shape == pixels.shape and not np.array_equal(drawn, pixels)


def test_a_far_larger_photo_gets_a_line_about_tiles(build, folder, tmp_path):
    model, large = dusknet.Model.load(folder / "run"), np.tile(square(32)[0], (3, 3, 1))
    with pytest.warns(match="learnt from photos of 40x40"):
        model.detect(large)
    dusknet.Image.from_pixels(large).save(tmp_path / "large.png")
    words = [build / "dusknet", "predict", folder / "run", tmp_path / "large.png"]
    assert "--tile 40x40" in subprocess.run(words, capture_output=True, text=True, check=True).stderr
    assert "--tile" not in subprocess.run([*words, "--tile", "40x40"], capture_output=True, text=True).stderr

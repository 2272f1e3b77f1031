"""`predict` on clips that ffmpeg makes here."""

import csv
import io
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import dusknet
import numpy as np
import pytest
from conftest import run, square

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="there is no ffmpeg")
FRAMES = 30


def encode(path, *options, frames=None, rate="30000/1001", inputs=()):
    pictures = frames or [square(seed)[0] for seed in range(FRAMES)]
    size = "{1}x{0}".format(*pictures[0].shape)
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", size, "-r", rate, "-i", "-", *inputs]
    words = ["ffmpeg", "-v", "error", *source, "-pix_fmt", "yuv420p", *options, f"file:{path}"]
    run(*words, input=b"".join(picture.tobytes() for picture in pictures))
    return path


def streams(path):
    return json.loads(run("ffprobe", "-v", "error", "-count_frames", "-show_streams", "-of", "json", path))["streams"]


def times(path):
    entries = ["-select_streams", "v", "-show_entries", "frame=pts_time", "-of", "json"]
    found = [float(f["pts_time"]) for f in json.loads(run("ffprobe", "-v", "error", *entries, path))["frames"]]
    return np.array(found) - found[0]


@pytest.fixture
def words(build, folder):
    return [str(build / "dusknet"), "predict", str(folder / "run")]


@pytest.fixture
def predict(words, tmp_path):
    def predict(*more, **options):
        return subprocess.run([*words, *map(str, more)], capture_output=True, text=True, cwd=tmp_path, **options)

    return predict


@pytest.mark.parametrize("turned", [False, True])
def test_a_frame_has_its_stills_boxes(predict, tmp_path, turned):
    clip = encode(tmp_path / "plain.mp4", frames=[square(seed)[0][:32] for seed in range(FRAMES)])
    version = run("ffmpeg", "-h", "full")
    before, after = (
        (["-display_rotation", "90"], []) if "display_rotation" in version else ([], ["-metadata:s:v", "rotate=90"])
    )
    odd = tmp_path / "-a b:c.MP4"
    run(
        "ffmpeg", "-v", "error", *before * turned, "-i", clip, "-c", "copy", *after * turned, "-f", "mp4", f"file:{odd}"
    )
    (tmp_path / "stills").mkdir()
    run("ffmpeg", "-v", "error", "-i", f"file:{odd}", tmp_path / "stills/%03d.png")
    assert dusknet.Image.load(tmp_path / "stills/001.png").width == (32 if turned else 40)
    stills = json.loads(predict("stills", "--json").stdout)
    frames = json.loads(predict("--json", "--", odd.name).stdout)
    assert [frame["frame_id"] for frame in frames] == list(range(1, FRAMES + 1))
    assert sum(len(frame["objects"]) for frame in frames) > FRAMES / 2
    for frame, still in zip(frames, stills, strict=True):
        assert [found["pixels"] for found in frame["objects"]] == [found["pixels"] for found in still["objects"]]
    assert [frame["time"] for frame in frames] == pytest.approx(np.arange(FRAMES) * 1001 / 30000, abs=1e-5)


@pytest.mark.parametrize("name", ["steady.mp4", "steady.mkv", "unsteady.mp4"])
def test_a_drawn_video_keeps_size_times_and_sound(predict, tmp_path, name):
    gaps = ["-vf", "select=lt(n\\,9)+not(mod(n\\,4))", "-fps_mode", "vfr"] if "unsteady" in name else []
    clip = encode(tmp_path / name, *gaps, inputs=["-f", "lavfi", "-i", "sine=d=0.5"])
    result = predict(clip, "--draw", "drawn", "--jsonl", "--every", "2")
    drawn = tmp_path / "drawn" / f"{clip.stem}.mp4"
    (video, sound), source = streams(drawn), streams(clip)[0]
    assert [video[key] for key in ("width", "height", "nb_read_frames")] == [40, 40, source["nb_read_frames"]]
    assert (video["codec_name"], video["pix_fmt"], sound["codec_name"]) == ("h264", "yuv420p", "aac")
    assert gaps or video["r_frame_rate"] == video["avg_frame_rate"] == "30000/1001"
    assert times(drawn) == pytest.approx(times(clip), abs=1e-3)
    frames = [json.loads(line) for line in result.stdout.splitlines()]
    assert [frame["time"] - frames[0]["time"] for frame in frames] == pytest.approx(times(clip)[::2], abs=1e-4)
    assert predict(clip, "--jsonl", "--every", "2").stdout == result.stdout

    assert predict(clip, "--draw", "drawn").returncode == 0
    shutil.copy(clip, drawn)
    assert "would be overwritten" in predict(clip, "--draw", "drawn").stderr


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
def test_a_cut_off_file_gives_its_frames_and_then_the_cause(predict, tmp_path, name):
    clip = encode(tmp_path / name, "-g", "1", *["-movflags", "faststart"] * name.endswith("mp4"))
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 3 // 4])
    result = predict(clip, "--json", "--draw", "drawn")
    assert result.returncode == 1 and f"{name}: is cut short or damaged" in result.stderr
    assert 5 < len(json.loads(result.stdout)) == int(streams(tmp_path / "drawn/a.mp4")[0]["nb_read_frames"]) < FRAMES


def test_what_is_no_video_and_a_missing_ffmpeg_are_named(predict, tmp_path):
    (tmp_path / "a.mp4").write_text("not a video")
    assert "a.mp4: gives no video" in predict("a.mp4").stderr
    assert "b.mp4: cannot open" in predict("b.mp4").stderr
    assert "apt-get install ffmpeg" in predict("a.mp4", env={"PATH": str(tmp_path)}).stderr


def test_tracks_counts_csv_and_crops(predict, tmp_path):
    frames = [np.full((40, 40, 3), 30, np.uint8) for _ in range(25)]
    for left, frame in enumerate(frames):
        frame[12:28, left : left + 16, 0] = 255
    clip = encode(
        tmp_path / "a.mkv", "-c:v", "ffv1", frames=frames[:10] + [np.full_like(frames[0], 30)] * 2 + frames[12:]
    )
    (tmp_path / "names").write_text('=red,"ü"\ngreen\n')
    options = [clip, "--names", "names", "--count", "0.5,0,0.5,1", "--agnostic"]
    last = json.loads(predict(*options, "--json", "--crops", "crops").stdout)[-1]
    assert last["counts"] == [{"class_id": 0, "name": '=red,"ü"', "direction": "right", "count": 1}]
    assert (tmp_path / "crops/=red,_ü_/a_000001_1.jpg").exists()
    rows = list(csv.DictReader(io.StringIO(predict(*options, "--csv").stdout)))
    assert len(rows) == 23 and {(row["name"], row["track_id"]) for row in rows} == {('\'=red,"ü"', "1")}
    assert predict(*options, "--csv", "--classes", "green").stdout.count("\n") == 1

    more = ["--count", "0.4,0,0.4,1", "--zone", "0.3,0,0.7,0,0.7,1,0.3,1", "--events", "events.csv", "--json"]
    last = json.loads(predict(*options, *more).stdout)[-1]
    assert [count["line"] for count in last["counts"]] == [1, 2] and last["zones"][0]["entries"] == 1
    events = sorted(csv.DictReader(io.StringIO((tmp_path / "events.csv").read_text())), key=lambda row: row["time"])
    assert [(row["event"], row["place"]) for row in events] == [
        ("entry", "zone 1"),
        ("right", "line 2"),
        ("right", "line 1"),
        ("exit", "zone 1"),
    ]
    assert float(events[-1]["seconds_inside"]) == pytest.approx(16 / 30, abs=0.1)
    assert "would be overwritten" in predict(*options, "--events", "names").stderr


def test_ctrl_c_leaves_a_video_valid_json_and_no_process(words, tmp_path):
    clip = encode(tmp_path / "long.mp4", "-vf", "loop=3000:30", "-preset", "ultrafast")
    child = subprocess.Popen(
        [*words, clip, "--json", "--draw", tmp_path / "drawn"],
        stdout=subprocess.PIPE,
        start_new_session=True,
        bufsize=0,
    )
    start = b"".join(child.stdout.readline() for _ in range(100))
    programs = Path(f"/proc/{child.pid}/task/{child.pid}/children").read_text().split()
    os.killpg(child.pid, signal.SIGINT)
    frames = json.loads(start + child.communicate()[0])
    assert child.returncode == 1 and len(programs) == 2 and not any(Path(f"/proc/{pid}").exists() for pid in programs)
    assert len(frames) == int(streams(tmp_path / "drawn/long.mp4")[0]["nb_read_frames"]) < 90000


@pytest.mark.parametrize("kind", ["empty sound", "open GOP", "between key frames", "webcam"])
def test_a_sound_file_is_read_whatever_ffmpeg_says_of_it(predict, tmp_path, kind):
    long = ["-vf", "loop=5:30", "-g", "30"]
    if kind == "empty sound":
        clip = encode(tmp_path / "a.ts", "-af", "atrim=end=0", inputs=["-f", "lavfi", "-i", "sine=d=1"])
    elif kind == "open GOP":
        clip, whole = tmp_path / "a.mp4", encode(tmp_path / "whole.mp4", *long, "-x264-params", "open-gop=1:scenecut=0")
        run("ffmpeg", "-v", "error", "-ss", "2.5", "-i", whole, "-c", "copy", clip)
    elif kind == "between key frames":
        clip = encode(tmp_path / "a.ts", *long, "-sc_threshold", "0")
        clip.write_bytes(clip.read_bytes()[188 * 20 :])
    else:
        raw, clip = encode(tmp_path / "a.mjpeg", "-strict", "-1"), tmp_path / "a.avi"
        raw.write_bytes(raw.read_bytes().replace(b"\xff\xd8\xff", b"\xff\xd8\xff\xe1\x00\x04\x00\x00\xff"))
        run("ffmpeg", "-v", "quiet", "-i", raw, "-c", "copy", clip)
    result = predict(clip, "--json", "--draw", "drawn")
    assert result.returncode == 0, result.stderr
    assert len(json.loads(result.stdout)) == int(streams(clip)[0]["nb_read_frames"]) >= FRAMES


def test_untagged_hd_keeps_its_colours(predict, tmp_path):
    green = ["-f", "lavfi", "-i", "color=0x20c040:s=1280x720:d=0.2", "-vf", "scale=out_color_matrix=bt709"]
    run("ffmpeg", "-v", "error", *green, "-pix_fmt", "yuv420p", "-colorspace", "unknown", tmp_path / "a.mp4")
    predict("a.mp4", "--draw", "drawn", "--thresh", "1")

    def planes(name):
        words = ["ffmpeg", "-v", "error", "-i", tmp_path / name, "-frames:v", "1", "-f", "rawvideo", "-"]
        return np.frombuffer(subprocess.check_output(words), np.uint8).astype(int)

    assert np.abs(planes("a.mp4") - planes("drawn/a.mp4")).max() <= 3


def test_darknets_demo_and_valid(build, folder, tmp_path):
    clip = encode(tmp_path / "a.mp4")
    (tmp_path / "a.names").write_text("red\ngreen\n")
    (tmp_path / "valid.txt").write_text(f"{folder}/data/valid/32.ppm\n")
    (tmp_path / "a.data").write_text("classes=2\nnames=a.names\nvalid=valid.txt\n")

    def darknet(verb, *more):
        model = ["a.data", folder / "net.cfg", folder / "run/best.weights"]
        return subprocess.run(
            [build / "dusknet", "detector", verb, *model, *more], capture_output=True, text=True, cwd=tmp_path
        )

    shown = darknet(
        "demo", clip, "-ext_output", "-out_filename", "o.avi", "-json_file_output", "o.json", "-prefix", "p"
    )
    assert shown.stdout.startswith(f"Demo\nvideo file: {clip}\nVideo stream: 40 x 40\nObjects:\n\nred: ")
    assert shown.stdout.count("Objects:") == FRAMES and "% \t(left_x: " in shown.stdout
    assert len(json.loads((tmp_path / "o.json").read_text())) == len(list(tmp_path.glob("p_000000??.jpg"))) == FRAMES
    assert streams(tmp_path / "o.avi")[0]["nb_read_frames"] == str(FRAMES)
    assert (
        "ffplay" in darknet("demo", clip).stderr
        and "opens no port" in darknet("demo", clip, "-mjpeg_port", "8090").stderr
    )
    assert "/dev/video99: gives no video" in darknet("demo", "-c", "99", "-dont_show").stderr

    darknet("valid")
    name, score, *edges = (tmp_path / "results/comp4_det_test_red.txt").read_text().split("\n")[0].split()
    _, x, y, _, _ = map(float, square(32)[1].split())
    assert name == "32" and float(score) > 0.5
    assert list(map(float, edges)) == pytest.approx(40 * np.array([x, y, x, y]) + [-7, -7, 9, 9], abs=3)
    (tmp_path / "a.data").write_text("classes=2\nvalid=valid.txt\neval=coco\n")
    darknet("valid", "-out", "mine")
    assert json.loads((tmp_path / "results/mine.json").read_text())[0]["image_id"] == 32


@pytest.mark.parametrize("delays", [("0.5", "0"), ("0", "0.5")])
def test_sound_stays_with_its_picture_where_the_tracks_start_apart(predict, tmp_path, delays):
    """A flash and a beep come together at 1 s."""
    flash, beep = (f"gte(t,{1 - float(delay)})" for delay in delays)
    picture = ["-itsoffset", delays[0], "-f", "lavfi", "-i", f"color=s=32x32:d=2,negate=enable='{flash}'"]
    sound = ["-itsoffset", delays[1], "-f", "lavfi", "-i", f"aevalsrc='sin(3000*t)*{beep}':d=2"]
    run("ffmpeg", "-v", "error", *picture, *sound, "-fps_mode", "vfr", tmp_path / "a.ts")
    predict("a.ts", "--draw", "drawn")

    def decoded(*options):
        return np.frombuffer(
            subprocess.check_output(["ffmpeg", "-v", "error", "-i", tmp_path / "drawn/a.mp4", *options, "-"]), np.uint8
        )

    bright = decoded("-pix_fmt", "gray", "-f", "rawvideo").reshape(-1, 1024).mean(1) > 128
    loud = decoded("-ar", "8000", "-f", "u8") > 190
    assert loud.argmax() / 8000 == pytest.approx(bright.argmax() / 25, abs=0.06) and bright.any()

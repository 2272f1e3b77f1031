"""`predict` on streams that the tests serve on the loopback address, and on addresses that reach only a stand-in."""

import contextlib
import http.server
import json
import os
import re
import resource
import shutil
import socket
import socketserver
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import run, square
from test_video import encode, predict, streams, words  # noqa: F401

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="there is no ffmpeg")
# ruff: noqa: F811


@contextlib.contextmanager
def serving(handler):
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler)
    server.daemon_threads = True
    server.handle_error = lambda *_: None  # clients hang up
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield f"127.0.0.1:{server.server_address[1]}"
    server.shutdown()
    server.server_close()


def http_server(answer):
    """answer(path, send) writes a whole reply."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            answer(self.path, self.wfile.write)

    return serving(Handler)


def mjpeg(send, pictures, pause=0.02):
    send(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=b\r\n\r\n")
    for picture in pictures:
        send(b"--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(picture), picture))
        time.sleep(pause)


def whole(send, data):
    send(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(data), data))


@pytest.fixture
def jpegs(tmp_path):
    data = encode(tmp_path / "a.mjpeg", "-strict", "-1").read_bytes()
    return [b"\xff\xd8" + picture for picture in data.split(b"\xff\xd8")[1:]]


def test_a_stream_reconnects_never_repeats_and_keeps_its_secrets(predict, tmp_path):
    """After the probe come red squares, green ones, and the green ones again."""
    red, green = (
        encode(tmp_path / f"{colour}.ts", "-g", "1", frames=[square(2 * i + colour)[0] for i in range(60)]).read_bytes()
        for colour in (0, 1)
    )
    parts = [red, red, green, green]

    def answer(_, send):
        part = parts.pop(0)
        send(b"HTTP/1.0 200 OK\r\n\r\n")
        for start in range(0, len(part), 1880):
            send(part[start : start + 1880])
            time.sleep(0.005)

    with http_server(answer) as host:
        address = f"http://me:hunter2@{host}/live/k3y4567890.ts?key=sesame"
        result = predict(address, "--json", "--agnostic", "--draw", "drawn", "--retries", "2", timeout=100)
    assert result.returncode == 1 and "2 tries to reconnect failed" in result.stderr
    (recording,) = (tmp_path / "drawn").iterdir()
    assert re.fullmatch(r"stream-\d{8}-\d{6}\.mp4", recording.name)
    written = result.stdout + result.stderr + recording.read_bytes().decode("latin-1")
    assert not re.search("hunter2|sesame|k3y4", written) and "***@127.0.0.1" in result.stdout
    frames = json.loads(result.stdout)
    for key in ("frame_id", "time"):
        assert np.all(np.diff([frame[key] for frame in frames]) > 0)
    assert "it sent old frames again" in result.stderr
    assert frames[-1]["frame_id"] == 120 and f"{120 - len(frames)} dropped" in result.stderr
    colours = [frame["objects"][0]["class_id"] for frame in frames if frame["objects"]]
    assert colours == sorted(colours) and set(colours) == {0, 1}


def test_hls_loses_no_frame_to_its_bursts_and_ends_with_its_playlist(predict, tmp_path):
    encode(tmp_path / "a.m3u8", "-vf", "loop=3:30", "-g", "30", "-sc_threshold", "0", "-hls_time", "1")
    closed, asked = (tmp_path / "a.m3u8").read_bytes(), []

    def answer(path, send):
        asked.append(path)
        if path != "/a.m3u8":
            return whole(send, (tmp_path / path[1:]).read_bytes())
        return whole(send, closed if asked.count(path) > 2 else closed[: closed.index(b"a1.ts") + 6])

    with http_server(answer) as host:
        result = predict(f"http://{host}/a.m3u8", "--json", timeout=60)
    assert result.returncode == 0 and len(json.loads(result.stdout)) == 120 and "0 dropped" in result.stderr


def test_a_served_file_with_a_length_and_no_ranges_is_not_live(predict, tmp_path):
    clip = encode(tmp_path / "a.ts").read_bytes()
    with http_server(lambda _, send: whole(send, clip)) as host:
        result = predict(f"http://{host}/a.ts", f"http://{host}/b.ts", "--json", timeout=60)
    assert result.returncode == 0 and len(json.loads(result.stdout)) == 60


def test_a_download_that_breaks_off_is_a_failure(predict, tmp_path):
    clip = encode(tmp_path / "a.ts", "-g", "1").read_bytes()
    reply = b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (2 * len(clip), clip)
    with http_server(lambda _, send: send(reply)) as host:
        result = predict(f"http://{host}/a.ts", timeout=60)
    assert result.returncode == 1 and "is cut short" in result.stderr


def test_a_still_scene_recovers_and_two_live_sources_are_refused(words, predict, jpegs):
    lengths = [60, 60, 10]
    with http_server(lambda _, send: mjpeg(send, jpegs[:1] * (lengths.pop(0) if lengths else 9999))) as host:
        assert "one dusknet for each live source" in predict(f"http://{host}/a", f"http://{host}/b").stderr
        with subprocess.Popen([*words, f"http://{host}/a", "--jsonl"], stdout=subprocess.PIPE) as child:
            assert all(child.stdout.readline() for _ in range(20))
            child.terminate()
            child.communicate()
        assert child.returncode == 0


def test_a_killed_run_leaves_its_recording_and_no_ffmpeg(words, tmp_path, jpegs):
    def answer(_, send):
        mjpeg(send, jpegs * 2)
        time.sleep(30)

    with http_server(answer) as host:
        child = subprocess.Popen([*words, f"http://{host}/a", "--jsonl", "--draw", tmp_path], stdout=subprocess.PIPE)
        while json.loads(child.stdout.readline())["frame_id"] < 55:
            pass
        tasks = Path(f"/proc/{child.pid}/task").glob("*/children")
        programs = [Path(f"/proc/{pid}/cmdline") for task in tasks for pid in task.read_text().split()]
        child.kill()
        child.communicate()

        def is_running(program):
            with contextlib.suppress(OSError):
                return program.read_bytes()

        deadline = time.time() + 10
        while any(map(is_running, programs)) and time.time() < deadline:
            time.sleep(0.05)
        assert len(programs) == 2 and not any(map(is_running, programs))
    assert int(streams(next(tmp_path.glob("stream-*.mp4")))[0]["nb_read_frames"]) > 0


def test_a_full_disk_keeps_what_was_recorded(predict, tmp_path, jpegs):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40000, 40000))

    with http_server(lambda _, send: mjpeg(send, jpegs * 100)) as host:
        result = predict(f"http://{host}/a", "--draw", "drawn", preexec_fn=limit, timeout=100)
    assert result.returncode == 1 and "cannot be written any further" in result.stderr
    assert int(streams(next((tmp_path / "drawn").iterdir()))[0]["nb_read_frames"]) > 10


def test_rtsp(predict, tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as sink:
        sink.bind(("127.0.0.1", 0))
        rtp = ["-c", "copy", "-rtpflags", "skip_rtcp", "-f", "rtp", f"rtp://127.0.0.1:{sink.getsockname()[1]}"]
        sdp = run("ffmpeg", "-v", "error", "-i", encode(tmp_path / "a.mp4", "-bf", "0"), *rtp).split("SDP:")[-1].strip()
        sink.setblocking(False)
        packets = []
        with contextlib.suppress(BlockingIOError):
            while True:
                packets.append(sink.recv(9999))

    class Camera(socketserver.StreamRequestHandler):
        def handle(self):
            verb = ""
            while verb != "PLAY":
                request = b"".join(iter(self.rfile.readline, b"\r\n")).decode()
                verb, number = request.split()[0], re.search(r"CSeq: (\d+)", request)[1]
                body = sdp + "\r\na=control:0\r\n" if verb == "DESCRIBE" else ""
                head = f"CSeq: {number}\r\nSession: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
                self.wfile.write(f"RTSP/1.0 200 OK\r\n{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            for packet in packets:
                self.wfile.write(b"$\0" + len(packet).to_bytes(2, "big") + packet)
                time.sleep(0.02)

    with serving(Camera) as host:
        result = predict(f"rtsp://{host}/a", "--json", "--retries", "0", timeout=60)
    assert "is lost" in result.stderr and json.loads(result.stdout)[-1]["frame_id"] >= 29


@pytest.fixture
def stand_in(tmp_path):
    """Programs that write down their arguments, say them as an error, and fail."""
    for name in ("ffmpeg", "ffprobe", "curl"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/called\necho "[error] $@" >&2\nexit 1\n')
        (tmp_path / name).chmod(0o755)
    return {**os.environ, "PATH": str(tmp_path)}


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://me:hunter2@camera/a",
        "rtsp:/me:hunter2@camera/a",
        "rtsp//me:hunter2@camera/a",
        "me:hunter2@camera/a",
        "rtmp://server/live/hunter2",
        "http://camera/a?user=me&password=hunter2",
    ],
)
def test_no_slip_shows_a_secret(words, tmp_path, stand_in, address):
    program, _, model = words
    for line in ([model, address], [address, model], [model, "a.mp4", "--every", address], [model, f"--{address}"]):
        result = subprocess.run([program, "predict", *line], capture_output=True, env=stand_in, cwd=tmp_path)
        assert result.returncode != 0 and b"hunter2" not in result.stdout + result.stderr


@pytest.mark.parametrize("password", ["hun@ter2", "hun#ter2", "hun/ter2", "123/ter2", "hun?ter2"])
def test_a_password_that_would_become_a_host_starts_nothing(predict, tmp_path, stand_in, password):
    result = predict(f"rtsp://me:{password}@camera/a", env=stand_in)
    assert "%40" in result.stderr and "ter2" not in result.stderr and not (tmp_path / "called").exists()


def test_an_ffmpeg_without_libx264_is_named_before_any_work(predict, tmp_path, stand_in):
    result = predict(encode(tmp_path / "a.mp4"), "--draw", "drawn", env=stand_in)
    assert "needs an ffmpeg with libx264" in result.stderr and result.stdout == ""

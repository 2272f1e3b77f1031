"""Several ranks on this machine, over shared memory. The build must have MPI."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import cfg_text, run

MPIRUN = "mpirun --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo -n"


@pytest.fixture
def train(build, folder, tmp_path):
    """The words that train a detector with no batch norm. Its wide layers make several buckets."""
    text = (folder / "net.cfg").read_text().replace("batch_normalize=1", "").replace("filters=16", "filters=256")
    text = text.replace(
        "[net]", "[net]\nmosaic=1\nsubdivisions=2\nresize_step=8\nlearning_rate=.0001\nmax_batches=100000"
    )
    (tmp_path / "net.cfg").write_text(text + "\nrandom=1")

    def words(ranks, out, *more):
        launcher = [*MPIRUN.split(), ranks] if ranks > 1 else []
        return list(
            map(
                str,
                [
                    *launcher,
                    build / "dusknet",
                    "train",
                    tmp_path / "net.cfg",
                    folder / "data",
                    "--out",
                    tmp_path / out,
                    "--threads=1",
                    *more,
                ],
            )
        )

    return words


def weights(folder):
    return np.fromfile(folder / "last.weights", "<f4", offset=20)


def test_any_number_of_ranks_gives_one_processs_weights(train, tmp_path):
    alone = run(*train(1, "alone", "--steps=24"))
    assert run(*train(2, "two", "--steps=24")).count("step 24") == alone.count("step 24") == 1
    run(*train(2, "changed", "--steps=8"))
    run(*train(4, "changed", "--steps=16", "--resume"))
    run(*train(1, "changed", "--steps=24", "--resume"))
    run(*train(1, "start", "--steps=1"))
    assert np.abs(weights(tmp_path / "start") - weights(tmp_path / "alone")).max() > 1e-3
    scores = {}
    for name in ("alone", "two", "changed"):
        assert np.abs(weights(tmp_path / name) - weights(tmp_path / "alone")).max() < 1e-5
        scores[name] = float((tmp_path / name / "log.csv").read_text().split(",")[-1])
    assert scores["two"] == pytest.approx(scores["alone"], abs=1e-3)


# Ranks sum in another order. Whitening magnifies that enough to move values across int16's steps, which then hide
# whether the ranks agree, so it is compared in float32.
@pytest.mark.parametrize(("whitening", "flags"), [(0, []), (1, ["--precision=float32"])])
def test_the_modern_recipe_on_two_ranks(train, tmp_path, whitening, flags):
    cfg = tmp_path / "net.cfg"
    keys = "optimizer=adamw eps=.01 clip_norm=5 ema_decay=.99 policy=cosine cosine_hold=.5 max_batches=24"
    keys += f" whiten_gradients={whitening}"
    text = cfg.read_text().replace("[net]", cfg_text(f"[net] {keys}")).replace("=linear", "=logistic")
    cfg.write_text(text + cfg_text(" new_coords=1 scale_x_y=2 loss=matched"))
    run(*train(1, "alone", *flags))
    run(*train(2, "two", *flags))
    assert np.abs(weights(tmp_path / "two") - weights(tmp_path / "alone")).max() < 1e-5
    run(*train(2, "timed", "--minutes=.03"))
    steps = len((tmp_path / "timed/log.csv").read_text().splitlines()) - 1
    assert f"max_batches={steps}\n" in (tmp_path / "timed/model.cfg").read_text()


def test_a_batch_that_cannot_be_divided_is_refused_once(train):
    done = subprocess.run(train(3, "out"), capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 1
    assert done.stderr.count("set it to 6 or 12, or use 1, 2, 4, 8 ranks") == 1


def test_ranks_that_differ_are_refused(train):
    first, second = train(1, "out", "--steps=2"), train(1, "out", "--steps=3")
    done = subprocess.run(
        [*MPIRUN.split(), "1", *first, ":", "-n", "1", *second], capture_output=True, text=True, timeout=60, check=False
    )
    assert "the ranks differ" in done.stderr


def test_a_dead_rank_ends_the_job_and_leaves_a_checkpoint(train, tmp_path):
    with subprocess.Popen(train(2, "out", "--save-every=1"), stderr=subprocess.DEVNULL) as job:
        while not (tmp_path / "out/last.ckpt").exists():
            assert job.poll() is None
            time.sleep(0.05)
        ranks = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
        os.kill(int(ranks[-1]), signal.SIGKILL)
        assert job.wait(60) != 0
    steps = len((tmp_path / "out/log.csv").read_text().splitlines())
    assert f"step {steps + 1}" in run(*train(1, "out", "--resume", f"--steps={steps + 1}"))

"""Times dusknet and its peers in turn on the same threads, and prints median milliseconds and relative errors."""

from __future__ import annotations

import argparse
import json
import math
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import peers
from peers import Array, Case, Run

TOLERANCE, TF32_TOLERANCE = 1e-3, 2e-2  # as a share of an output's largest value
TURN_SECONDS = 1.0
INT16 = " int16"
loaded: list[tuple[Run, Array]] = []  # in a worker process: its one peer, and the input


@dataclass
class Result:
    times: list[float] = field(default_factory=list)
    peak_mb: float = 0
    error: float = 0  # relative L2, against PyTorch in float32

    @property
    def ms(self) -> float:
        return statistics.median(self.times)


def output_error(case: Case, outputs: Sequence[Array], exact: bool) -> float:
    """Outputs must be finite, and those of an engine that is `exact` must be within the tolerance."""
    if not all(np.isfinite(output).all() for output in outputs):
        raise RuntimeError("its output is not finite")
    pairs = [(a.ravel(), b.ravel()) for a, b in zip(outputs, np.load(case.file("y.npz")).values(), strict=True)]
    for found, expected in pairs if exact else ():
        error = np.abs(found - expected).max() / np.abs(expected).max()
        if not error <= (TF32_TOLERANCE if case.gpu == "tf32" else TOLERANCE):
            raise RuntimeError(f"its output is off by {error:.2g}")
    return max(float(np.linalg.norm(found - expected) / np.linalg.norm(expected)) for found, expected in pairs)


def is_float32(name: str) -> bool:
    return not name.endswith((peers.DEFAULT, peers.INT8, peers.BF16, INT16))


def start_peer(load: Callable[[Case], Run], case: Case, training: bool, exact: bool) -> float:
    run, x = load(case), np.empty(0) if training else np.load(case.file("x.npy"))
    loaded.append((run, x))
    outputs = [run(x) for _ in range(3)][-1]  # some compile on their first calls
    return 0 if training else output_error(case, outputs, exact)


def peak_mb(process: int | str) -> float:
    """Not from getrusage, whose figure a child inherits."""
    return int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def time_peer() -> tuple[float, float]:
    run, x = loaded[0]
    times: list[float] = []
    while len(times) < 3 or sum(times) < TURN_SECONDS:
        start = time.perf_counter()
        run(x)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times), peak_mb("self")


def device_words(case: Case, name: str) -> list[str]:
    if case.gpu:
        return ["--device=cuda", f"--precision={case.gpu}"]
    return ["--precision=int16" if name.endswith(INT16) else "--precision=float32"]


def time_dusknet(command: str, name: str, case: Case, batch: int, runs: int) -> tuple[float, float]:
    words = [command, "bench", str(case.cfg), f"--threads={case.threads}", f"--runs={runs}", "--json"]
    words += device_words(case, name) if case.gpu or not batch else []  # training has its default precision
    words += ["--train", f"--batch={batch}"] if batch else [case.file("net.weights")]
    with subprocess.Popen(
        words + ["--isa=AVX2"] * case.avx2, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:
        output = child.stdout.read() if child.stdout else b""
        return json.loads(output)["median_ms"], os.wait4(child.pid, 0)[2].ru_maxrss / 1024


def check_dusknet(command: str, name: str, case: Case) -> float:
    layers = json.loads(subprocess.check_output([command, "info", case.cfg, "--json"], stderr=subprocess.DEVNULL))[
        "layers"
    ]
    outputs = [layer["index"] - 1 for layer in layers if layer["type"] == "yolo"] or [len(layers) - 1]
    files = [
        case.file("net.weights"),
        "--input",
        case.file("x.npy"),
        "--out",
        str(case.folder),
        *device_words(case, name),
    ]
    subprocess.run([command, "forward", case.cfg, *files, "--layers", ",".join(map(str, outputs))], check=True)
    return output_error(case, [np.load(case.file(f"{layer}.npy")) for layer in outputs], is_float32(name))


def new_worker() -> ProcessPoolExecutor:
    """A process for each peer, so that no two share a heap or a thread pool."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), warnings.simplefilter, ("ignore",))


def compare(command: str, case: Case, batch: int, rounds: int, names: list[str] | None) -> dict[str, Result]:
    """Each peer's result is that of its fastest configuration."""
    results = {name: Result() for name in ["dusknet"] + ["dusknet" + INT16] * (not batch and not case.gpu)}
    if not batch:
        with new_worker() as worker:
            worker.submit(peers.convert, case).result()
        for name, result in results.items():
            result.error = check_dusknet(command, name, case)
    limited = peers.limit_to_avx2() if case.avx2 else None
    rivals, failed = [], set()
    for name, load in peers.configurations(case, batch):
        if any(allowed and not name.startswith(tuple(allowed)) for allowed in (limited, names)):
            continue
        worker = new_worker()
        started = worker.submit(start_peer, load, case, batch > 0, is_float32(name))
        if error := started.exception():
            print(f"{case.cfg.stem}: a configuration of {name} is left out: {error}", file=sys.stderr)
            worker.shutdown()
            failed.add(name)
        else:
            rivals.append((name, worker, Result(error=started.result())))
    if missing := failed - {name for name, _, _ in rivals}:
        print(f"{case.cfg.stem}: {', '.join(sorted(missing))} cannot run it, and is marked so", file=sys.stderr)
    runs = max(3, round(1000 * TURN_SECONDS / time_dusknet(command, "dusknet", case, batch, 1)[0]))
    for _ in range(rounds):
        for name, turn, result in [*((name, None, ours) for name, ours in results.items()), *rivals]:
            time.sleep(0.3)  # until the last one's threads have stopped spinning
            ms, result.peak_mb = (
                turn.submit(time_peer).result() if turn else time_dusknet(command, name, case, batch, runs)
            )
            result.times.append(ms)
    for name, worker, result in rivals:
        worker.shutdown()
        results[name] = min(results.get(name, result), result, key=lambda candidate: candidate.ms)
    return results | {name: Result([math.inf]) for name in missing}


def cell(result: Result, training: bool) -> str:
    if math.isinf(result.ms):
        return "failed"
    return (
        f"{result.ms:.0f} ({result.peak_mb:.0f} MB)"
        if training
        else f"{result.ms:.{3 + (result.ms >= 999)}g} ({result.error:.0e})"
    )


def leads(results: dict[str, Result]) -> dict[str, float]:
    """Ours over the fastest peer of each kind."""
    ours, rivals = results["dusknet"].ms, {name: each.ms for name, each in results.items() if "dusknet" not in name}
    kinds = {
        "lead over float32": (ours, list(filter(is_float32, rivals))),
        "lead over bf16": (ours, [name for name in rivals if name.endswith(peers.BF16)]),
    }
    if quicker := results.get("dusknet" + INT16):
        kinds["int16 lead"] = (quicker.ms, [name for name in rivals if not name.endswith(peers.INT8)])
        kinds["int16 over int8"] = (quicker.ms, [name for name in rivals if name.endswith(peers.INT8)])
    found = {kind: min((rivals[name] for name in names), default=math.inf) / ms for kind, (ms, names) in kinds.items()}
    return {kind: lead for kind, lead in found.items() if math.isfinite(lead)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dusknet", help="the command")
    parser.add_argument("cfgs", nargs="+", help="CFG times inference; CFG:N times a training step on N images")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--peer", action="append", help="time only this one; may be repeated")
    parser.add_argument("--avx2", action="store_true", help="limit dusknet, and the peers that allow it, to AVX2")
    parser.add_argument("--gpu", choices=["float32", "tf32"], help="compare on the GPU, with eager PyTorch")
    parser.add_argument("--chart", type=Path, help="also draw the results in this SVG file")
    arguments = parser.parse_args()

    table = {}
    for word in arguments.cfgs:
        cfg, _, batch = word.partition(":")
        with tempfile.TemporaryDirectory() as folder:
            case = Case(Path(cfg).resolve(), Path(folder), arguments.threads, arguments.avx2, arguments.gpu)
            results = compare(arguments.dusknet, case, int(batch or 0), arguments.rounds, arguments.peer)
        table[case.cfg.stem + (f", batch {batch}" if batch else "")] = results

    names = list(dict.fromkeys(name for results in table.values() for name in results))
    ahead = {network: leads(results) for network, results in table.items()}
    kinds = list(dict.fromkeys(kind for found in ahead.values() for kind in found))
    print(f"| network | {' | '.join(names + kinds)} |\n|---|{'--:|' * len(names + kinds)}")
    for network, results in table.items():
        cells = [cell(results[name], "batch" in network) if name in results else "" for name in names]
        cells += [f"{ahead[network][kind]:.2f}" if kind in ahead[network] else "" for kind in kinds]
        print(f"| {network} | {' | '.join(cells)} |")
    for kind in kinds:
        mean = statistics.geometric_mean(found[kind] for found in ahead.values() if kind in found)
        print(f"\n{kind}, as a geometric mean: {mean:.2f}")
    if arguments.chart:
        import chart

        labels = {} if arguments.gpu else {"dusknet": "dusknet float32"}  # a bare name would suggest the default
        speeds = {
            net: {labels.get(name, name): result.ms for name, result in results.items() if math.isfinite(result.ms)}
            for net, results in table.items()
        }
        arguments.chart.write_text(chart.draw(speeds))


if __name__ == "__main__":
    main()

"""Each peer in each of its configurations, as a function from an NCHW array to the raw outputs."""

from __future__ import annotations

import contextlib
import logging
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

Array = np.ndarray
Run = Callable[[Array], Sequence[Array]]
# A peer's name ends in one of these unless it computes in float32. The other peers do so by default too.
DEFAULT, INT8, BF16 = " default", " int8", " bf16"


@dataclass(frozen=True)
class Case:
    """One network, with the files that convert() leaves in `folder`."""

    cfg: Path
    folder: Path
    threads: int
    avx2: bool
    gpu: str | None  # its precision
    onnx: str = "net.onnx"

    def file(self, name: str) -> str:
        return str(self.folder / name)


def convert(case: Case) -> None:
    """Gives the network random weights, and writes it in every peer's format with an input and PyTorch's outputs."""
    import torch
    from twin import Twin

    logging.disable(logging.WARNING)
    torch.manual_seed(0)
    twin = Twin(case.cfg)
    x = torch.rand(1, *twin.shape)
    twin.save_weights(case.folder / "net.weights")
    np.save(case.file("x.npy"), x.numpy())
    with torch.no_grad():
        np.savez(case.file("y.npz"), *(y.numpy() for y in twin(x)))
        torch.save(twin, case.file("net.pt"))
        if case.gpu:
            return
        names = [f"out{i}" for i in range(len(twin(x)))]
        torch.onnx.export(twin, (x,), case.file("net.onnx"), output_names=names, external_data=False, verbose=False)
    shape = ",".join(map(str, x.shape))
    pnnx = Path(sys.executable).with_name("pnnx")
    subprocess.run(
        [pnnx, "net.onnx", f"inputshape=[{shape}]", "fp16=0"], cwd=case.folder, capture_output=True, check=False
    )


def load_ncnn(case: Case, winograd63: bool, float32: bool = True) -> Run:
    import ncnn

    net = ncnn.Net()
    options = net.opt
    options.num_threads = case.threads
    options.use_winograd63_convolution = winograd63
    if float32:
        options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = False
        options.use_bf16_storage = False
    if net.load_param(case.file("net.ncnn.param")) or net.load_model(case.file("net.ncnn.bin")):
        raise RuntimeError("pnnx did not convert it")

    def run(x: Array) -> list[Array]:
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(x[0]))
            return [np.array(extractor.extract(name)[1]) for name in sorted(net.output_names())]

    return run


def load_openvino(case: Case, kind: str = "") -> Run:
    """Where the processor has bf16, OpenVINO chooses that by default, even under a limit of AVX2, and then fails."""
    import openvino

    core = openvino.Core()
    model = core.read_model(case.file(case.onnx))
    options: dict[str, object] = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": case.threads}
    if not kind or case.avx2:
        options["INFERENCE_PRECISION_HINT"] = "f32"
    if kind == INT8:
        os.environ["NNCF_CI"] = "1"  # no telemetry
        import nncf

        nncf.disable_logging()
        with contextlib.redirect_stdout(sys.stderr):
            model = nncf.quantize(model, nncf.Dataset([np.load(case.file("x.npy"))]), subset_size=1)
    request = core.compile_model(model, "CPU", options).create_infer_request()
    return lambda x: request.infer([x], share_inputs=True, share_outputs=True).to_tuple()


def load_onnxruntime(case: Case) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = case.threads
    session = onnxruntime.InferenceSession(case.file(case.onnx), options, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda x: session.run(None, {name: x})


def load_opencv(case: Case, darknet: bool) -> Run:
    import cv2

    cv2.setNumThreads(case.threads)
    net = (
        cv2.dnn.readNet(case.file("net.weights"), str(case.cfg)) if darknet else cv2.dnn.readNet(case.file("net.onnx"))
    )
    layers = net.getLayerNames()
    heads = [layers[i - 1] for i, name in enumerate(layers) if name.startswith("permute_")]
    outputs = heads or sorted(net.getUnconnectedOutLayersNames())

    def run(x: Array) -> Sequence[Array]:
        net.setInput(x)
        return net.forward(outputs)

    return run


def set_up_pytorch(case: Case) -> str:
    """Returns the device."""
    import torch

    torch.set_num_threads(case.threads)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = case.gpu == "tf32"
    return "cuda" if case.gpu else "cpu"


def load_pytorch(case: Case, compiled: bool) -> Run:
    import torch

    device, layout = set_up_pytorch(case), torch.channels_last
    torch.set_grad_enabled(False)
    twin = torch.load(case.file("net.pt"), weights_only=False).to(device, memory_format=layout)

    def flat() -> torch.nn.Module:
        """The same eager operators, without the twin's reading of cfg options."""
        return torch.export.export(twin, (torch.zeros(1, *twin.shape).to(device, memory_format=layout),)).module()

    module = torch.compile(twin, options={"freezing": True}) if compiled else flat()
    return lambda x: [y.cpu().numpy() for y in module(torch.from_numpy(x).to(device, memory_format=layout))]


def load_pytorch_training(case: Case, channels_last: bool, batch: int, bf16: bool = False) -> Run:
    """A whole SGD step. A detector's loss is a plain sum of squares, which costs less than a real one."""
    import torch
    from twin import Twin

    device = set_up_pytorch(case)
    layout = torch.channels_last if channels_last else torch.contiguous_format
    twin = Twin(case.cfg).train().to(device, memory_format=layout)
    optimizer = torch.optim.SGD(twin.parameters(), lr=1e-6, momentum=0.9, weight_decay=5e-4)
    images = torch.rand(batch, *twin.shape).contiguous(memory_format=layout)

    images = images.pin_memory() if case.gpu else images

    def step(_: Array) -> list[Array]:
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=bf16):
            outputs = [y.float() for y in twin(images.to(device, non_blocking=True))]
        loss = torch.stack([-y[:, 0].log().mean() if y.ndim == 2 else y.square().mean() for y in outputs]).sum()
        loss.backward()
        optimizer.step()
        return [loss.detach().cpu().numpy()]

    return step


def configurations(case: Case, training_batch: int) -> list[tuple[str, Callable[[Case], Run]]]:
    if training_batch:
        step = partial(load_pytorch_training, batch=training_batch)
        # Without the instructions, autocast is emulated, and many times slower.
        has_bf16 = not case.gpu and not case.avx2 and "bf16" in Path("/proc/cpuinfo").read_text()
        return [
            *(("PyTorch", partial(step, channels_last=last)) for last in (True, False)),
            *[("PyTorch" + BF16, partial(step, channels_last=True, bf16=True))] * has_bf16,
        ]
    if case.gpu:
        return [("PyTorch", partial(load_pytorch, compiled=False))]
    return [
        *(("ncnn", partial(load_ncnn, winograd63=choice)) for choice in (True, False)),
        ("ncnn" + DEFAULT, partial(load_ncnn, winograd63=True, float32=False)),
        *(("OpenVINO" + kind, partial(load_openvino, kind=kind)) for kind in ("", DEFAULT, INT8)),
        ("ONNX Runtime", load_onnxruntime),
        *(("OpenCV 4", partial(load_opencv, darknet=choice)) for choice in (True, False)),
        *(("PyTorch", partial(load_pytorch, compiled=choice)) for choice in (True, False)),
    ]


def limit_to_avx2() -> set[str]:
    """Returns the peers that this holds back. The others have no such switch."""
    # dusknet's AVX2 code uses AVX-VNNI where the processor has it, so oneDNN may too.
    os.environ.update(ONEDNN_MAX_CPU_ISA="AVX2_VNNI", ATEN_CPU_CAPABILITY="avx2", MKL_ENABLE_INSTRUCTIONS="AVX2")
    return {"OpenVINO", "PyTorch"}

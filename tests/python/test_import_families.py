"""Networks with attention, layer norm or layers that enlarge, as today's exporters write them."""

import json
from pathlib import Path

import dusknet
import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import cfg_text, run, with_real_statistics
from test_import import DEVIATION, MEAN, Graph, as_theirs, check_against_runtime

torch = pytest.importorskip("torch")
nn = torch.nn
pytestmark = pytest.mark.filterwarnings("ignore")


def exported(network, path, side=64, **options):
    torch.onnx.export(network.eval(), (torch.rand(1, 3, side, side),), path, verbose=False, **options)
    return path


@pytest.fixture
def ultralytics(tmp_path, monkeypatch):
    monkeypatch.setenv("YOLO_OFFLINE", "1")
    monkeypatch.chdir(tmp_path)

    def export(name, **options):
        torch.manual_seed(0)
        network = pytest.importorskip("ultralytics").YOLO(f"{name}.yaml")
        with_real_statistics(network.model)
        for layer in network.model.model[-1].modules():
            if isinstance(layer, nn.Conv2d) and layer.bias is not None:
                layer.bias.data.clamp_(min=-1)  # ONNX Runtime's sigmoid is coarse near 0
        return network.export(format="onnx", imgsz=160, **options)

    return export


@pytest.mark.parametrize("name", ["yolo11n-cls", "yolo26n-cls", "yolo11s"])
def test_other_ultralytics_models(name, ultralytics):
    check_against_runtime(ultralytics(name), "unit")


@pytest.mark.parametrize(
    ("name", "options", "keys"),
    [
        ("yolo26n", {"nms": False}, ["nms_overlap=1\n", "multi_label=1"]),
        ("yolo11n", {"nms": True, "conf": 1e-5, "iou": 0.6}, ["nms_overlap=0.6", "multi_label=0"]),
        ("yolo26n", {"nms": True, "conf": 1e-5, "dynamic": True, "simplify": False}, ["nms_overlap=0.7"]),
    ],
)
def test_a_selection_in_the_graph_becomes_ours(name, options, keys, ultralytics, build, tmp_path):
    path = ultralytics(name, **options)
    run(build / "dusknet", "import", path, tmp_path / "ours")
    assert all(key in (tmp_path / "ours/model.cfg").read_text() for key in keys)
    x = np.random.default_rng(0).random((1, 3, 160, 160), np.float32)
    theirs = onnxruntime.InferenceSession(path).run(None, {"images": x})[0][0, :10]
    slots = as_theirs(dusknet.Model.load(path), x, np.zeros((1, 84, 0)))[0].T
    corners = np.concatenate([slots[:, :2] - slots[:, 2:4] / 2, slots[:, :2] + slots[:, 2:4] / 2], 1)
    for *box, score, class_id in theirs:
        errors = np.abs(corners - box).max(1)
        assert errors.min() < 0.05 and slots[errors.argmin(), 4 + int(class_id)] == pytest.approx(score, rel=1e-3)


@pytest.mark.parametrize("name", ["yolo11n-obb", "yolo11n-pose"])
def test_outputs_that_we_would_drop_are_refused(name, ultralytics):
    with pytest.raises(dusknet.Error, match="dusknet imports"):
        dusknet.Model.load(ultralytics(name, nms=True))


@pytest.mark.parametrize("options", [{"dynamo": True}, {"dynamo": False}, {"dynamo": False, "opset_version": 12}])
@pytest.mark.parametrize("conv_mlp", [True, False])
def test_convnext(conv_mlp, options, tmp_path):
    """The smallest ones mix channels with 1x1 convolutions, and the rest with linear layers."""
    network = pytest.importorskip("timm").create_model("convnext_atto", conv_mlp=conv_mlp, depths=(1, 1, 2, 1))
    for parameter in network.parameters():
        if parameter.ndim == 1:
            parameter.data.uniform_(0.5, 1.5)
    check_against_runtime(exported(network, tmp_path / "a.onnx", **options), "imagenet")


class UNet(nn.Module):
    def __init__(self, way, classes):
        super().__init__()
        self.way = way
        self.first, self.down, self.up = self.block(3, 8), self.block(8, 16), self.block(24, 8)
        self.deconvolution, self.last = nn.ConvTranspose2d(16, 16, 2, 2), nn.Conv2d(8, classes, 1)

    @staticmethod
    def block(channels, filters):
        return nn.Sequential(nn.Conv2d(channels, filters, 3, padding=1), nn.BatchNorm2d(filters), nn.ReLU())

    def forward(self, x):
        skip = self.first(x)
        x = self.down(nn.functional.max_pool2d(skip, 2))
        if self.way == "deconvolution":
            x = self.deconvolution(x)
        elif self.way == "to_size":
            x = nn.functional.interpolate(x, skip.shape[2:], mode="bilinear")
        else:
            corners = {"align_corners": True, "mode": "bilinear"} if self.way == "aligned" else {"mode": self.way}
            x = nn.functional.interpolate(x, scale_factor=2, **corners)
        return self.last(self.up(torch.cat([skip, x], 1)))


@pytest.mark.parametrize("dynamo", [True, False])
@pytest.mark.parametrize("way", ["deconvolution", "nearest", "bilinear", "aligned", "to_size"])
def test_a_unet_is_a_segmenter(way, dynamo, build, folder, tmp_path):
    network = with_real_statistics(UNet(way, classes=3 if dynamo else 1))
    path = exported(network, tmp_path / "a.onnx", side=45 if way == "to_size" else 40, dynamo=dynamo)
    assert check_against_runtime(path, "imagenet").task == "segment"
    found = json.loads(run(build / "dusknet", "predict", path, folder / "data/valid/33.ppm", "--json"))[0]["objects"]
    assert sum(each["share"] for each in found) == pytest.approx(1, abs=1e-3)


def test_a_pixel_with_no_likely_tag_is_background(build, folder, tmp_path):
    def classes(biases):
        g = Graph()
        path = g.save(tmp_path / "a.onnx", g("Sigmoid", g("Conv", "x", np.zeros((2, 3, 1, 1)), biases)), names="[a, b]")
        found = json.loads(run(build / "dusknet", "predict", path, folder / "data/valid/33.ppm", "--json"))
        return [each["name"] for each in found[0]["objects"]]

    assert (classes([-2.0, -1.0]), classes([-2.0, 1.0])) == (["background"], ["b"])


class SelfAttention(nn.Module):
    """Tokens first, with one product for the queries, keys and values, or with three."""

    def __init__(self, fused):
        super().__init__()
        self.fused, self.patches, self.last = fused, nn.Conv2d(3, 12, 16, 16), nn.Linear(12, 5)
        self.parts = nn.ModuleList([nn.Linear(12, 36)] if fused else [nn.Linear(12, 12) for _ in range(3)])

    def forward(self, x):
        x = self.patches(x).flatten(2).transpose(1, 2)
        if self.fused:
            q, k, v = self.parts[0](x).reshape(1, 16, 3, 2, 6).permute(2, 0, 3, 1, 4).unbind(0)
        else:
            q, k, v = (part(x).reshape(1, 16, 2, 6).transpose(1, 2) for part in self.parts)
        x = x + nn.functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(1, 16, 12)
        return self.last(x.transpose(1, 2).reshape(1, 12, 4, 4).mean((2, 3)))


@pytest.mark.parametrize("fused", [True, False])
def test_pytorchs_own_attention(fused, tmp_path):
    check_against_runtime(exported(SelfAttention(fused), tmp_path / "a.onnx"), "imagenet")


def test_dinov2_gives_the_outputs_of_transformers_at_any_size():
    transformers, hub = pytest.importorskip("transformers"), pytest.importorskip("huggingface_hub")
    network = dusknet.Network.from_file(Path(__file__).parents[2] / "cfg/dinov2-small.cfg")
    (classifier,) = network.load_weights(hub.hf_hub_download("facebook/dinov2-small", "model.safetensors"))
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small").eval()
    for size in [(224, 224), (112, 182)]:
        x = np.random.default_rng(0).random((2, 3, *size), np.float32)
        network.forward(x)
        with torch.no_grad():
            tokens = model(torch.tensor((x - MEAN) / DEVIATION)).last_hidden_state.numpy()
        bound = 1e-4 * np.abs(tokens).max()
        assert np.abs(network.output(classifier - 6)[:, :, 0].transpose(0, 2, 1) - tokens).max() < bound
        joined = np.concatenate([tokens[:, 0], tokens[:, 1:].mean(1)], 1)
        assert np.abs(network.output(classifier - 1).reshape(2, -1) - joined).max() < bound


ENDS = {
    "sigmoid, then enlarged": lambda x: nn.functional.interpolate(x[:, :1].sigmoid(), scale_factor=2, mode="bilinear"),
    "one class of a softmax": lambda x: x.softmax(1)[:, 1:2],
    "squeezed": lambda x: x[:, :1].sigmoid().squeeze(1),
    "cut at a half": lambda x: x[:, :1].sigmoid() > 0.5,
    "softmax": lambda x: x.softmax(1),
    "channels last": lambda x: x.permute(0, 2, 3, 1),
    "the best class": lambda x: x.argmax(1, keepdim=True).int(),
    "a gate and a leak": lambda x: nn.functional.leaky_relu(x * x[:, :1].sigmoid(), 0.2),
}


@pytest.mark.parametrize("end", ENDS)
def test_a_segmenter_may_end_in_many_ways(end, tmp_path):
    class Segmenter(nn.Conv2d):
        def forward(self, x):
            return ENDS[end](super().forward(x))

    torch.manual_seed(0)
    network = Segmenter(3, 2, 1, stride=2 if "enlarged" in end else 1)
    x = torch.rand(1, 3, 16, 16)
    network.bias.data = -network.weight.data.sum((1, 2, 3)) / 2  # so that both classes are found
    path = exported(network, tmp_path / "a.onnx", side=16, dynamo=False, opset_version=12)
    theirs = network(x).detach()
    theirs = theirs.permute(0, 3, 1, 2) if end == "channels last" else theirs.reshape(1, -1, 16, 16)
    expected = (theirs[0].argmax(0) if theirs.shape[1] > 1 else theirs[0, 0] > 0.5).numpy()
    ours = dusknet.Model.load(path, normalization="unit").forward(x.numpy())[0][0]
    assert 0 < expected.mean() < 1 and ((ours.argmax(0) if len(ours) > 1 else ours[0] > 0.5) == expected).all()


def test_our_own_regressor_still_gives_numbers_once_it_is_edited(tmp_path):
    (tmp_path / "a.cfg").write_text(
        cfg_text("[net] width=4 height=4 channels=3 [connected] output=2 activation=linear [cost]")
    )
    dusknet.Network.from_file(tmp_path / "a.cfg").save_weights(tmp_path / "a.weights")
    dusknet.Model.load(tmp_path).export_onnx(tmp_path / "a.onnx")
    edited = onnx.load(tmp_path / "a.onnx")
    edited.graph.name = "another tool has been here"
    onnx.save(edited, tmp_path / "a.onnx")
    assert dusknet.Model.load(tmp_path / "a.onnx").task == "regress"

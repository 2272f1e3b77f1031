"""PyTorch as an independent reference. It is a large download, so these run only where it is installed."""

import sys
from pathlib import Path

import dusknet
import numpy as np
import pytest
from conftest import cfg_text

torch = pytest.importorskip("torch")
F = torch.nn.functional


def test_three_training_steps(tmp_path):
    sys.path.append(str(Path(__file__).parents[2] / "bench"))
    from twin import Twin

    cfg = tmp_path / "net.cfg"
    conv = "[convolutional] filters=16 size=3 pad=1 batch_normalize=1 activation="
    cfg.write_text(
        cfg_text(
            f"[net] width=13 height=10 channels=3 learning_rate=.05 momentum=.9 decay=.01 "
            f"{conv}leaky [maxpool] size=2 stride=2 "
            f"{conv}mish {conv}swish groups=16 [shortcut] from=1 [connected] output=5 activation=linear [softmax]"
        )
    )
    torch.manual_seed(0)
    twin, network = Twin(cfg).train(), dusknet.Network.from_file(cfg)
    twin.save_weights(tmp_path / "start")
    assert network.load_weights(tmp_path / "start") == []
    for module in twin.modules():
        module.momentum = 0.01
    groups = [{"params": [p], "weight_decay": 0.01 * (p.ndim > 1)} for p in twin.parameters()]
    optimizer = torch.optim.SGD(groups, lr=0.05, momentum=0.9)
    for _ in range(3):
        x, classes = torch.rand(6, 3, 10, 13), torch.randint(5, [6])
        optimizer.zero_grad()
        loss = F.nll_loss(twin(x)[0].log(), classes)
        loss.backward()
        optimizer.step()
        network.forward(x.numpy(), training=True)
        assert network.backward_from_targets(np.eye(5)[classes]) == pytest.approx(loss.item(), rel=1e-4)
        network.update()
    twin.save_weights(tmp_path / "theirs")
    network.save_weights(tmp_path / "ours")
    ours, theirs = (np.fromfile(tmp_path / name, "<f4", offset=20) for name in ("ours", "theirs"))
    assert np.abs(ours - theirs).max() < 1e-5


def test_random_pooling_and_padding():
    random = np.random.default_rng(0)
    for _ in range(4000):
        rank, kind = (
            int(random.integers(1, 4)),
            random.choice(["max", "avg", "constant", "replicate", "reflect", "circular"], p=[0.3, 0.3] + [0.1] * 4),
        )
        x = random.integers(-9, 9, [2, 3, *random.integers(4, 10, rank)]).astype(np.float64)  # with ties
        theirs = torch.tensor(x, requires_grad=True)
        if kind in ("max", "avg"):
            size, stride = random.integers(1, 5, (2, rank)).tolist()
            pad, (ceil, padded) = (
                [int(random.integers(side // 2 + 1)) for side in size],
                (random.random(2) < 0.5).tolist(),
            )
            how = dusknet.Pooling(size, stride=stride, before=pad, ceil_mode=ceil, count_include_pad=padded)
            more = {"return_indices": True} if kind == "max" else {"count_include_pad": padded}
            expected = getattr(F, f"{kind}_pool{rank}d")(theirs, size, stride, pad, ceil_mode=ceil, **more)
        else:
            amounts = random.integers(0, 4, (rank, 2))
            how = dusknet.Padding(amounts[:, 0].tolist(), amounts[:, 1].tolist(), mode=str(kind))
            expected = F.pad(theirs, amounts[::-1].ravel().tolist(), str(kind))
        expected, indices = expected if kind == "max" else (expected, None)
        dy = random.normal(size=expected.shape)
        expected.backward(torch.tensor(dy))
        if kind == "max":
            y, winners = dusknet.max_pool(x, how)
            assert np.array_equal(winners, indices)
            dx = dusknet.max_pool_backward(dy, winners, x.shape, how)
        elif kind == "avg":
            y, dx = dusknet.average_pool(x, how), dusknet.average_pool_backward(dy, x.shape, how)
        else:
            y, dx = dusknet.pad(x, how), dusknet.pad_backward(dy, x.shape, how)
        np.testing.assert_allclose(y, expected.detach(), atol=1e-12, strict=True, equal_nan=False)
        np.testing.assert_allclose(dx, theirs.grad, atol=1e-12, equal_nan=False)

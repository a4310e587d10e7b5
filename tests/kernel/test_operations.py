"""What the random programs do not reach: elementary functions, scatters, appends and float sums."""

import numpy as np
import pytest
from devices import APIS, device_for

from crunchmark.kernel import F32, U32
from crunchmark.kernel.functions import exp, log


def run(device, kernel, items, *arrays):
    buffers = [device.upload(array) for array in arrays]
    device.compile(kernel, *buffers)(items // device.group_sizes(U32)[0])
    return [device.download(buffer) for buffer in buffers]


def units_off(actual, expected):
    return abs(actual - expected) / np.spacing(abs(expected).astype(F32))


def test_exp_and_log_keep_their_stated_error(device):
    def kernel(k, xs, ys):
        xs[k.item], ys[k.item] = exp(xs[k.item]), log(ys[k.item])

    count = 1 << 16
    xs = np.linspace(-87, 88, count).astype(F32)
    ys = np.concatenate([np.geomspace(1e-37, 1e38, count // 2), np.linspace(0.5, 2, count // 2)]).astype(F32)
    powers, logarithms = run(device, kernel, count, xs, ys)
    assert (units_off(powers, np.exp(xs.astype(float))) <= 4 + abs(xs) * (device.spec.api == "vulkan")).all()
    assert units_off(logarithms, np.log(ys.astype(float))).max() <= 4


def test_only_active_items_scatter_and_append(device):
    def kernel(k, target, records, places):
        places.prefetch(k.group + (1 << 30))
        with k.when(k.item % 3 == 0):
            target[places[k.item]] = k.item
            records.append(k.item, places[k.item])

    places = np.random.default_rng(0).permutation(512).astype(U32)
    target, records, _ = run(device, kernel, 512, np.full(512, 999, U32), np.zeros(401, U32), places)
    active = range(0, 512, 3)
    assert target[places].tolist() == [item if item in active else 999 for item in range(512)]
    assert records[0] == len(active)
    assert sorted(records[1:].reshape(-1, 2)[: len(active)].tolist()) == [[i, places[i]] for i in active]


def test_every_item_gets_its_groups_sum(device):
    def kernel(k, values):
        values[k.item] = k.group_sum(values[k.item])

    values, size = np.arange(512).astype(F32), device.group_sizes(U32)[0]
    assert (run(device, kernel, 512, values)[0] == values.reshape(-1, size).sum(axis=1).repeat(size)).all()


@pytest.mark.parametrize("api", APIS[1:])
@pytest.mark.parametrize("every", [4, 64])
def test_a_sum_can_take_every_nth_item(api, every):
    def kernel(k, values):
        values[k.item] = k.group_sum(values[k.item], every)

    values = np.arange(512).astype(F32).reshape(2, -1, every)
    (sums,) = run(device_for(api), kernel, 512, values.ravel())
    assert (sums.reshape(values.shape) == values.sum(axis=1, keepdims=True)).all()


@pytest.mark.parametrize("wide", [False, True])
def test_both_of_wgsls_rotations_are_right(monkeypatch, wide):
    def kernel(k, words):
        words[k.item] = k.rotate(k.rotate(words[k.item], k.item), 3)

    monkeypatch.setattr(device := device_for("vulkan"), "wide_rotate", wide)
    words = np.random.default_rng(0).integers(1 << 32, size=256).astype(U32)
    expected = [(word * (1 << 32 | 1) << (n + 3) % 32 >> 32) % 2**32 for n, word in enumerate(words.tolist())]
    assert run(device, kernel, 256, words)[0].tolist() == expected

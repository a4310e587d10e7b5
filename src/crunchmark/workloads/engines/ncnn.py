"""ncnn: the time of one inference, for the networks of its own benchmark, with seeded weights."""

from __future__ import annotations

import math
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crunchmark.errors import Failed
from crunchmark.workloads.base import MILLISECONDS, Job, Setup, Values, Workload
from crunchmark.workloads.engines.assets import Asset
from crunchmark.workloads.engines.inprocess import (
    Arrays,
    Reference,
    expect_close,
    fixed_random,
    needs,
    refuse_isa,
)

if TYPE_CHECKING:
    from crunchmark.backends.spec import Spec
    from crunchmark.results.model import Params

REVISION = 1
GENERATED = "generated"
APIS = ("cpu", "vulkan")
TOLERANCE = 0.05
"""ncnn's defaults multiply and add in fp16 wherever the hardware can."""
_SOURCE = "https://raw.githubusercontent.com/Tencent/ncnn/e54f7b1f88434e1d844ea0551b880a1cfb079ce1"
_HALF_FLOATS = (0x01306B47).to_bytes(4, "little")
_PERIOD = 1_000_003  # a prime, so that no row of a large matrix repeats another
_WEIGHTED = ("Convolution", "Deconvolution", "InnerProduct", "Gemm", "MultiHeadAttention")


@dataclass(frozen=True)
class Gains:
    """What the deviations of seeded weights are multiplied by."""

    inner: float = 1
    """Keeps the picture from fading out, or the values from outgrowing fp16."""
    last: float = 1
    """Keeps a softmax from saturating, and a detector from finding boxes in noise."""


@dataclass(frozen=True)
class Published:
    """A network of ncnn's `benchmark/models`, at release 20260526."""

    side: int
    size: int
    sha256: str
    gains: Gains


NETWORKS = {
    "mobilenet": Published(
        224, 4463, "dfc2f99705068690453dbf9f9fb55aa04d3504fd5c22b768852058d7619b2d53", Gains(last=3)
    ),
    "mobilenet_v2": Published(
        224, 12648, "0da0b999a7c2c8332c639eee659864c13aa18132792540a72feaaa94a64729e2", Gains(0.9, 3)
    ),
    "mobilenet_v3": Published(
        224, 14794, "4643a84eaa2d6244ce1819b37819c19b3425c653f5095dd6da447ed3b4efea1a", Gains(1.22, 0.25)
    ),
    "shufflenet_v2": Published(
        224, 15815, "462613429fdc450c7596c3b552ab37f1d1e55b2e5978a89d88a3e665118dcb96", Gains()
    ),
    "mnasnet": Published(
        224, 9965, "022d844b99a6cfbcc4ea96b4e4d8afd3972525266f62f24ade38b8973ba41fc5", Gains(0.9, 3)
    ),
    "efficientnet_b0": Published(
        224, 20213, "ee671281be7329e0a008bd5dda5408e78aa499d554842104a9033ca507834d56", Gains(1.6, 10)
    ),
    "blazeface": Published(
        128, 9327, "94332ed5c58b6e121437f132f2f8425cfba48dbbc5c254f78d6ef06f9320324f", Gains(inner=0.9)
    ),
    "googlenet": Published(
        224, 17254, "4bdc89dc5f5335b0973305e3b8b7aa42775e0ca72dbf7180cced157bf5e21e30", Gains(last=0.3)
    ),
    "vgg16": Published(
        224, 2814, "f48d4ef4908edce94dd88e0c81946ac7532dc2210c9d2d23198223d05ca2359d", Gains(last=0.25)
    ),
    "resnet18": Published(
        224, 7157, "e01ce18ed0a8faa7d2615612d95db546236430edfc9971dd1346a03d7a0d5f37", Gains(last=0.2)
    ),
    "alexnet": Published(
        227, 1684, "4b9e7d95dc93424c25fe619869bc0fad5b10ccf91bc4e135669dd06df21d777a", Gains(last=0.3)
    ),
    "resnet50": Published(
        224, 15849, "fd5882c2e3816507712189820097996b3821db33d6a6aa06045c9cdf9687dac9", Gains(inner=0.8)
    ),
    "yolov4-tiny": Published(
        416, 6544, "69f1e3d07602445ee820e366900d1d29d16d1af987de63d4933ff2c8a636f560", Gains(last=0.02)
    ),
    "squeezenet_ssd": Published(
        300, 19907, "f674942b1aa2f533fed02c13c457d8a2529d1d466b3d3fdf78cbf73f5c129260", Gains(last=0.2)
    ),
    "regnety_400m": Published(
        224, 19703, "f69c2ac3da6634b0a6d2d8579b3173ee2f62320a59f8d0c42b8caae9ee41dba6", Gains()
    ),
    "vision_transformer": Published(
        384, 15196, "86b78d163981963e74f0eb4d818d6ad722d7e42e90b2b46fc3abaf78ff8df247", Gains()
    ),
    "FastestDet": Published(
        352, 12398, "6c91541f5264cc4889880d207a9e8de6f451430a9c7e1ea3658ce53690c7efd2", Gains()
    ),
}


@dataclass(frozen=True)
class Layer:
    """A line of a `.param` file."""

    kind: str
    inputs: list[str]
    outputs: list[str]
    settings: dict[str, str]

    def number(self, key: int, default: int = 0) -> int:
        return int(self.settings.get(str(key), default))


class Network:
    """A loaded network. With no `spec` it is the reference: fp32 on the CPU, without Winograd's shortcut."""

    def __init__(self, param: str, weights: Path, spec: Spec | None, *, fp16_arithmetic: bool = True) -> None:
        import ncnn

        self.net = net = ncnn.Net()
        self._pools = ncnn.UnlockedPoolAllocator(), ncnn.PoolAllocator()
        options, vulkan = net.opt, spec is not None and spec.api == "vulkan"
        options.num_threads = min(4, ncnn.get_cpu_count()) if spec is None or vulkan else spec.units
        options.use_fp16_arithmetic = fp16_arithmetic and spec is not None
        if spec is None:
            options.use_fp16_packed = options.use_fp16_storage = options.use_winograd_convolution = False
            options.use_bf16_packed = options.use_bf16_storage = False
        for pool in self._pools:  # as ncnn's own benchmark does
            pool.set_size_compare_ratio(0)
        options.blob_allocator, options.workspace_allocator = self._pools
        if spec and vulkan:
            options.use_vulkan_compute = True
            net.set_vulkan_device(_gpu_index(spec))
        if net.load_param_mem(param) or net.load_model(str(weights)):
            raise Failed("ncnn cannot load the network")
        self.details: Params = {"engine": f"ncnn {ncnn.__version__}"}
        if vulkan:
            on_cpu = [layer.type for layer in net.layers() if not layer.support_vulkan]
            if not net.opt.use_vulkan_compute or any(kind.startswith(_WEIGHTED) for kind in on_cpu):
                raise Failed(
                    f"ncnn fell back to the CPU, for {', '.join(sorted(set(on_cpu))) or 'everything'}"
                )
            self.details["layers_on_cpu"] = len(on_cpu)
        self._input, self._empty = net.input_indexes()[0], ncnn.Mat
        self._indexes = {blob.name: index for index, blob in enumerate(net.blobs())}

    def run(self, picture: Any, blobs: Sequence[str]) -> list[Any]:
        """The named blobs, as Mats that are valid until `close`."""
        extractor, outputs = self.net.create_extractor(), []
        extractor.input(self._input, picture)
        for blob in blobs:
            outputs.append(self._empty())
            if code := extractor.extract(self._indexes[blob], outputs[-1]):
                raise Failed(f"ncnn returned error {code}" + (": out of memory" if code == -100 else ""))
        return outputs

    def close(self, outputs: list[Any]) -> None:
        """Its outputs go first, since their memory is its pool's."""
        outputs.clear()
        self.net.clear()


def _gpu_index(spec: Spec) -> int:
    """ncnn lists devices in the Vulkan loader's order, and `spec.index` counts among those of one name."""
    import ncnn

    alike = [i for i in range(ncnn.get_gpu_count()) if ncnn.get_gpu_info(i).device_name() == spec.name]
    if spec.index >= len(alike):
        raise Failed(f"ncnn does not find {spec.name} among its Vulkan devices")
    return alike[spec.index]


def as_mat(array: NDArray[Any]) -> Any:
    import ncnn

    floats = np.ascontiguousarray(array, np.float32)
    return ncnn.Mat(floats).clone()


def parse(param: str) -> list[Layer]:
    layers = []
    for kind, _, count_in, count_out, *rest in filter(None, map(str.split, param.splitlines()[2:])):
        ins, blobs = int(count_in), int(count_in) + int(count_out)
        layers.append(Layer(kind, rest[:ins], rest[ins:blobs], dict(s.split("=") for s in rest[blobs:])))
    return layers


def compose(lines: Sequence[str]) -> str:
    """A `.param` file, from lines of `Kind inputs... > outputs... settings...`."""
    rows, blobs = [], 0
    for number, line in enumerate(lines):
        (kind, *inputs), rest = (part.split() for part in line.split(">"))
        outputs = [word for word in rest if "=" not in word]
        rows.append(" ".join([kind, f"layer{number}", str(len(inputs)), str(len(outputs)), *inputs, *rest]))
        blobs += len(outputs)
    return "\n".join(["7767517", f"{len(rows)} {blobs}", *rows, ""])


@contextmanager
def seeded_weights(param: str, gains: Gains) -> Iterator[Path]:
    """A weights file under which values keep their size from layer to layer. Zeros would check nothing."""
    layers, random = parse(param), fixed_random()
    noise = random.standard_normal(_PERIOD).astype(np.float32)
    inner: set[str] = set()  # blobs that reach a later weighted layer
    for layer in reversed(layers):
        if layer.kind.startswith(_WEIGHTED) or inner.intersection(layer.outputs):
            inner.update(layer.inputs)
    with tempfile.TemporaryDirectory(prefix="crunchmark-") as folder:
        path = Path(folder, "weights.bin")
        with path.open("wb") as stream:
            for layer in layers:
                last = layer.kind.startswith(_WEIGHTED) and not inner.intersection(layer.outputs)
                gain = gains.last if last else gains.inner
                for count, mean, deviation, tagged in _tensors(layer):
                    length = min(count, _PERIOD)
                    first = random.randint(_PERIOD - length + 1)
                    values = (
                        noise[first : first + length]
                        * np.float32(deviation * (gain if tagged or last else 1))
                        + mean
                    )
                    content = values.astype("<f2" if tagged else "<f4")
                    stream.write(_HALF_FLOATS * tagged)
                    for done in range(0, count, length):
                        stream.write(content[: count - done].data)
                    stream.write(bytes(-stream.tell() % 4))
        yield path


def _tensors(layer: Layer) -> list[tuple[int, float, float, bool]]:
    """What the layer reads from a weights file: how many values, their mean and deviation, and if tagged."""
    number, width = layer.number, layer.number(0) if layer.kind.startswith(_WEIGHTED[:3]) else 0
    small = 0.05

    def matrix(count: int, rows: int) -> tuple[int, float, float, bool]:
        rectified = number(9) in (1, 2, 3) and width > 0
        return count, 0, math.sqrt((2 if rectified else 1) * rows / count), True

    def vector(count: int, mean: float = 0) -> tuple[int, float, float, bool]:
        return count, mean, small, False

    match layer.kind:
        case "Convolution" | "ConvolutionDepthWise":
            return [matrix(number(6), width)] + [vector(width)] * number(5)
        case "InnerProduct":
            return [matrix(number(2), width)] + [vector(width)] * number(1)
        case "Gemm":
            return [matrix(number(8) * number(9), number(8)), (number(8), 0, small, True)]
        case "MultiHeadAttention":
            return [matrix(number(2), number(0)), vector(number(0))] * 4
        case "BatchNorm":
            return [vector(number(0), mean) for mean in (1, 0, 1, 0)]
        case "LayerNorm":
            return [vector(number(0), mean) for mean in (1, 0)]
        case "MemoryData":
            return [vector(number(0) * number(1, 1))]
    return []


def generate(widths: Sequence[int] = (32, 64, 128, 256)) -> str:
    """A small residual classifier, with plain and depthwise convolutions."""
    lines = ["Input > stage0"]
    for i, (before, width) in enumerate(zip([3, *widths], widths, strict=False)):
        lines += [
            f"Convolution stage{i} > halved{i} 0={width} 1=3 3=2 4=1 5=1 6={9 * before * width} 9=1",
            f"Split halved{i} > kept{i} changed{i}",
            f"ConvolutionDepthWise changed{i} > apart{i} 0={width} 1=3 4=1 5=1 6={9 * width} 7={width} 9=1",
            f"Convolution apart{i} > mixed{i} 0={width} 1=3 4=1 5=1 6={9 * width * width}",
            f"BinaryOp kept{i} mixed{i} > stage{i + 1} 0=0",
        ]
    lines += [
        f"Pooling stage{len(widths)} > pooled 0=1 4=1",
        f"InnerProduct pooled > classes 0=1000 1=1 2={1000 * widths[-1]}",
    ]
    return compose(lines)


def noisy_picture(side: int) -> NDArray[Any]:
    """Each colour has a mean of its own, since pooling would average plain noise away."""
    return fixed_random().normal(np.reshape([1, -0.5, 0.25], (3, 1, 1)), 0.5, (3, side, side))


def assets(params: Values) -> list[Asset]:
    if (network := NETWORKS.get(params["network"])) is None:
        return []
    file = f"{params['network']}.param"
    url = f"{_SOURCE}/benchmark/models/{file}"
    return [Asset(name=f"ncnn/{file}", url=url, size=network.size, sha256=network.sha256)]


def prepare(setup: Setup) -> Job:
    refuse_isa(setup.device.spec, "ncnn")
    if published := NETWORKS.get(setup.params["network"]):
        file = assets(setup.params)[0].get()
        return network_job(setup, file.path.read_text("utf-8"), published.side, published.gains, file.sha256)
    return network_job(setup, generate(), 224, Gains())


def network_job(setup: Setup, param: str, side: int, gains: Gains, sha256: str | None = None) -> Job:
    # The area of SSD's largest default box overflows fp16. This mask keeps the layer's arithmetic in fp32.
    param = re.sub(r"(?m)^PriorBox .*\S", r"\g<0> 31=1", param)
    picture, layers = as_mat(noisy_picture(side)), parse(param)
    # A list of boxes changes with rounding, and the transformer's softmax, across a single row, is all ones.
    last = layers[-1]
    telling = not (
        last.kind.endswith("DetectionOutput") or (layers[-2].kind, last.kind) == ("Gemm", "Softmax")
    )
    checked = last.outputs if telling else last.inputs
    blobs = list(dict.fromkeys(checked + last.outputs))
    outputs: list[Any] = []

    def on_cpu() -> Arrays:
        with seeded_weights(param, gains) as weights:
            exact = Network(param, weights, None)
        return [np.array(mat) for mat in exact.run(picture, checked)]

    with seeded_weights(param, gains) as weights:
        network = Network(param, weights, setup.device.spec)
    reference = Reference(on_cpu, "ncnn", REVISION, param, side, gains, network.details["engine"])

    def launch(count: int) -> None:
        for _ in range(count):
            outputs[:] = network.run(picture, blobs)

    def check() -> None:
        actual = [np.array(mat) for mat in outputs[: len(checked)]]
        network.details["error"] = reference.check(lambda arrays: expect_close(actual, arrays, TOLERANCE))

    return Job(
        launch=launch,
        work=1,
        check=check,
        reset=outputs.clear,
        details=network.details,
        input=sha256,
        blocking=True,
        close=lambda: network.close(outputs),
    )


WORKLOADS = [
    Workload(
        name="ncnn",
        summary="ncnn inference",
        suite="apps",
        revision=REVISION,
        unit=MILLISECONDS,
        prepare=prepare,
        params={"network": [GENERATED, *NETWORKS]},
        apis=APIS,
        assets=assets,
        missing=needs("ncnn"),
        deadline_seconds=600,
    )
]

"""ONNX Runtime: inferences a second, on a generated model, the model zoo's, the hub's or the user's own."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crunchmark import install
from crunchmark.backends import backend, cache
from crunchmark.errors import BadInput, Failed, Skipped, Unsupported
from crunchmark.workloads.base import Job, Setup, Unit, Values, Workload
from crunchmark.workloads.engines.assets import Asset, combined, local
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

Feeds = dict[str, NDArray[Any]]

REVISION = 1
GENERATED = "generated"
PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "vulkan": "WebGpuExecutionProvider",
}
TOLERANCES = {"fp32": 1e-3, "tf32": 2e-2, "fp16": 5e-2, "fused int8": 5e-2, "int8": 0.25}
SEQUENCE, SIDE = 128, 224
"""The lengths of axes that a model leaves open: of tokens, and of pictures."""
_HEAVY = re.compile("Conv|MatMul|Gemm|Attention|LSTM|GRU|RNN|Einsum")
_QUANTISED = re.compile("[Qq]uantize|QLinear|Integer|NBits")
_HUB_ID = re.compile(r"(\w[\w.-]*/\w[\w.-]*)((?:/\w[\w.-]*)+\.onnx)?", re.ASCII)


@dataclass(frozen=True)
class Zoo:
    """A model of the ONNX Model Zoo. Size and checksum are from the zoo's ONNX_HUB_MANIFEST.json."""

    stem: str
    size: int
    sha256: str
    shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    pixels: float = 1
    """The scale of its input."""


ZOO = {
    "gpt-2": Zoo(
        "gpt2-10",
        548227537,
        "a4b41071a9fd8fd5591d74d6c7e3a850feaf161f7289148a3b845c84f75c55e0",
        {"input1": (1, 1, 8)},
    ),
    "yolov4": Zoo("yolov4", 257470589, "1881fe9c506c970d7866cb4bfc33bda791ce46951a3c39c45ace2ff2b9daf369"),
    "t5-encoder": Zoo(
        "t5-encoder-12", 438549611, "4523122d7cf0f50905694d84995633c8a0cc223da762d3eb2aaffa17251a6f60"
    ),
    "bertsquad-12": Zoo(
        "bertsquad-12", 435852736, "5f0d96a9e6b8a4a2e59f9636f8bbad09ee8a0c58c8212027cc17c5fcc9659e55"
    ),
    "caffenet-12-int8": Zoo(
        "caffenet-12-int8",
        60984071,
        "ee44f74d2582aa4ca7131929cd28b2a07f5f39f951d8d4f997fffcbed42aa61d",
        pixels=128,
    ),
    "fcn-resnet101-11": Zoo(
        "fcn-resnet101-11",
        217069155,
        "fd63d026cf4b2e54ef2bffb766914ddbffef9bd7a67eba0e67dbf1514bcf539d",
        {"input": (1, 3, 520, 520)},
    ),
    "arcface-resnet-100": Zoo(
        "arcfaceresnet100-8",
        261036388,
        "f3a6bc281e72f88862f5748b53be3d76b3b48f8f1ab1f4a537941bdc4e1b01da",
        pixels=255,
    ),
    "resnet50-v1-12-int8": Zoo(
        "resnet50-v1-12-int8", 25816052, "c234f30975989788b4405f25253275aae247ab6dbdd34aaa69ab0a59ff76f6d0"
    ),
    "super-resolution-10": Zoo(
        "super-resolution-10", 240078, "85f36ff88cc504a24af5e0602148bc56a8aa09a58eca8c0da2756f3e8186035e"
    ),
    "faster-rcnn-12-int8": Zoo(
        "FasterRCNN-12-int8",
        44631113,
        "95f67f5f6249f4804f1302367dd88cee32bf47713b9858cc6d8ba835548f9b8e",
        {"image": (3, 800, 1088)},
        pixels=128,
    ),
}


@dataclass(frozen=True)
class Model:
    source: str | bytes
    """A path, or the model itself."""
    precision: str = "fp32"
    sha256: str | None = None
    samples: list[Path] = field(default_factory=list)
    """The inputs that came with it."""


def assets(params: Values) -> list[Asset]:
    name, hub = params["model"], os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    if zoo := ZOO.get(name):
        url = f"{hub}/onnxmodelzoo/{zoo.stem}/resolve/main/{zoo.stem}.onnx"
        return [Asset(name=f"onnx/{zoo.stem}.onnx", url=url, size=zoo.size, sha256=zoo.sha256)]
    if name == GENERATED or os.path.isfile(os.path.expanduser(name)):  # noqa: PTH111, PTH113 (these never raise)
        return []
    # A mistyped path must not be sent to the hub, so an id with a file in it takes a prefix.
    found = _HUB_ID.fullmatch(name.removeprefix("hf:"))
    if not found or not (name.startswith("hf:") or not name.endswith(".onnx")):
        raise BadInput(
            f"onnx: model={name} is no file, hub id (OWNER/NAME, hf:OWNER/NAME/FILE.onnx) or listed model "
            "(see `crunchmark list`)"
        )
    repository = found[1]
    owner, stem = repository.split("/")
    file = found[2] or (f"/{stem}.onnx" if owner == "onnxmodelzoo" else "/onnx/model.onnx")
    return [Asset(name=f"hub/{repository}{file}", url=f"{hub}/{repository}/resolve/main{file}")]


def prepare(setup: Setup) -> Job:
    spec, zoo = setup.device.spec, ZOO.get(setup.params["model"])
    refuse_isa(spec, "ONNX Runtime")
    runtime = import_runtime()
    model = find_model(setup.params)
    session = open_session(model, spec, setup.params["executor"])
    feeds = make_feeds(session, model, zoo)
    names = [output.name for output in session.get_outputs()]
    details: Params = {
        "engine": f"ONNX Runtime {runtime.__version__}",
        "provider": PROVIDERS[spec.api],
        "precision": "tf32" if spec.api == "cuda" and model.precision == "fp32" else model.precision,
        "inputs": " ".join("x".join(map(str, feed.shape)) or "1" for feed in feeds.values()),
    }
    if spec.api != "cpu":
        details["nodes_on_cpu"] = _require_placement(session, PROVIDERS[spec.api])
    # Fused and unfused 8-bit operators round differently, by up to a third of the output's spread. The CPU
    # fuses them, so its reference does too.
    fused = model.precision == "int8" and spec.api == "cpu"
    tolerance = TOLERANCES["fused int8" if fused else str(details["precision"])]
    reference = Reference(
        lambda: _numbers(_reference_run(model, feeds, optimised=fused)),
        "onnx",
        REVISION,
        fused,
        model.sha256,
        details["inputs"],
        runtime.__version__,
    )
    sessions, outputs = [session], list[Any]()

    def launch(count: int) -> None:
        run = sessions[0].run
        for _ in range(count):
            outputs[:] = run(names, feeds)

    def check() -> None:
        details["error"] = reference.check(lambda arrays: expect_close(_numbers(outputs), arrays, tolerance))

    telling = any(np.any(np.isfinite(array) & (array != 0)) for array in reference.arrays)
    return Job(
        launch=launch,
        work=1,
        check=check if telling else None,
        reset=outputs.clear,
        details=details,
        input=model.sha256,
        blocking=True,
        percentiles=True,
        close=sessions.clear,
    )


def import_runtime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it reports from the moment it is imported
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows builds ignore the variable
    return onnxruntime


def find_model(params: Values) -> Model:
    if params["model"] == GENERATED:
        return Model(cache.remembered(generate, "onnx", REVISION))
    downloads = assets(params)
    file = downloads[0].get() if downloads else local(params["model"])
    precision, parts = json.loads(
        cache.remembered(lambda: _inspect(file.path), "onnx", REVISION, file.sha256)
    )
    if absent := [part for part in parts if not (file.path.parent / part).is_file()]:
        raise Skipped(f"{file.path.name} keeps its weights in {absent[0]}: put that in {file.path.parent}")
    samples = sorted(file.path.parent.glob("test_data_set_0/input_*.pb"), key=lambda p: (len(p.name), p))
    others = [local(path).sha256 for path in [*(file.path.parent / part for part in parts), *samples]]
    return Model(str(file.path), precision, combined([file.sha256, *others]), samples)


def _inspect(path: Path) -> bytes:
    """A model's coarsest arithmetic, and the other files that hold its weights."""
    import onnx
    from google.protobuf.message import DecodeError

    try:
        graph = onnx.load(path, format="protobuf", load_external_data=False).graph
    except DecodeError:
        graph = None
    if not (graph and graph.output):
        raise Failed(f"{path.name} is not an ONNX model")
    graphs = list(_graphs(graph))
    nodes = [node for each in graphs for node in each.node]
    tensors = [tensor for each in graphs for tensor in each.initializer]
    tensors += [attribute.t for node in nodes for attribute in node.attribute if attribute.HasField("t")]
    halves = any("FLOAT16" in onnx.TensorProto.DataType.Name(tensor.data_type) for tensor in tensors)
    quantised = any(_QUANTISED.search(node.op_type) for node in nodes)
    precision = "int8" if quantised else "fp16" if halves else "fp32"
    parts = {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}
    if outside := [part for part in parts if Path(part).anchor or ".." in Path(part).parts]:
        raise Failed(f"{path.name} is refused: it reads {outside[0]}, which is outside its folder")
    return json.dumps([precision, sorted(parts)]).encode()


def _graphs(graph: Any) -> Iterator[Any]:
    """It, and the bodies of its loops and branches."""
    yield graph
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        if attribute.HasField("g"):
            yield from _graphs(attribute.g)


def open_session(model: Model, spec: Spec, executor: str) -> Any:
    runtime = import_runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = (
        (spec.units or 1) if spec.api == "cpu" else 1
    )
    if executor == "parallel":
        if spec.api != "cpu":
            raise Unsupported("ONNX Runtime's parallel executor runs only on the CPU")
        options.execution_mode = runtime.ExecutionMode.ORT_PARALLEL
    providers: list[Any] | None = [PROVIDERS["cpu"]]
    if spec.api != "cpu":
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        providers = _GPU_PROVIDERS[spec.api](runtime, spec, options)
    return runtime.InferenceSession(model.source, options, providers, enable_fallback=False)


def _cuda(runtime: Any, spec: Spec, options: Any) -> list[Any]:
    if PROVIDERS["cuda"] not in runtime.get_available_providers():
        raise Skipped(
            f"this ONNX Runtime has no CUDA: {install.pip('uninstall', 'onnxruntime')}, "
            f"then {install.pip('install', 'onnxruntime-gpu[cuda,cudnn]')}"
        )
    runtime.preload_dlls()
    return [(PROVIDERS["cuda"], {"device_id": spec.index})]


def _webgpu(runtime: Any, spec: Spec, options: Any) -> None:
    if spec.is_cpu:
        raise Unsupported("ONNX Runtime's WebGPU provider needs a real GPU")
    if find_spec("onnxruntime_ep_webgpu") is None:
        command = install.pip("install", "onnxruntime-ep-webgpu")
        raise Skipped(f"needs ONNX Runtime's WebGPU provider: {command}")
    import onnxruntime_ep_webgpu as plugin

    # The provider picks an adapter by itself, and does not say which.
    if sum(not other.is_cpu for other in backend("vulkan").find()) > 1:
        raise Unsupported("ONNX Runtime's WebGPU provider cannot be held to one of several GPUs")
    os.environ["VK_LOADER_DRIVERS_DISABLE"] = "*lvp*,*swiftshader*"

    def devices() -> list[Any]:
        return [device for device in runtime.get_ep_devices() if device.ep_name == plugin.get_ep_name()]

    if not devices():
        runtime.register_execution_provider_library("webgpu", plugin.get_library_path())
    if not devices():
        raise Failed("ONNX Runtime's WebGPU provider finds no GPU")
    options.add_provider_for_devices(devices()[:1], {})


_GPU_PROVIDERS: dict[str, Callable[[Any, Spec, Any], list[Any] | None]] = {"cuda": _cuda, "vulkan": _webgpu}


def _require_placement(session: Any, provider: str) -> int:
    """How many nodes stay on the CPU. Arithmetic on shapes always does; the model's real work must not."""
    parts = session.get_provider_graph_assignment_info()
    if all(part.ep_name != provider for part in parts):
        raise Failed(f"ONNX Runtime fell back to the CPU: {provider} did not start, or took no node")
    on_cpu = [node.op_type for part in parts if part.ep_name != provider for node in part.get_nodes()]
    if heavy := sorted({operator for operator in on_cpu if _HEAVY.search(operator)}):
        raise Failed(f"ONNX Runtime fell back to the CPU: {provider} cannot run this {', '.join(heavy)}")
    return len(on_cpu)


def make_feeds(session: Any, model: Model, zoo: Zoo | None = None) -> Feeds:
    """The model's own sample, or seeded values in a batch of one."""
    inputs, random = session.get_inputs(), fixed_random()
    if model.samples:
        import onnx

        tensors = [onnx.load_tensor(path) for path in model.samples]
        names = [each.name for each in inputs]
        named = {tensor.name for tensor in tensors} == set(names)
        if len(tensors) != len(names):
            raise Failed(f"test_data_set_0 has {len(tensors)} inputs, and the model takes {len(names)}")
        pairs = zip(names, tensors, strict=True)
        return {tensor.name if named else name: onnx.numpy_helper.to_array(tensor) for name, tensor in pairs}
    feeds: Feeds = {}
    for each in inputs:
        found = re.fullmatch(r"tensor\((float|double|float16|bool|u?int(?:8|16|32|64))\)", each.type)
        if not found:
            raise Skipped(f"cannot make up the input {each.name}, a {each.type}: supply a test_data_set_0")
        dtype = np.dtype("float32" if found[1] == "float" else found[1])
        shape = (zoo and zoo.shapes.get(each.name)) or _shape(each.shape)
        if re.search("mask", each.name):
            values: Any = np.ones(shape)
        elif re.search("type_ids|segment|use_cache", each.name):
            values = np.zeros(shape)
        elif dtype.kind == "f":
            values = random.random_sample(shape) * (zoo.pixels if zoo else 1)
        else:
            values = random.randint(2 if dtype.kind == "b" else 100, size=shape)
        feeds[each.name] = np.asarray(values, dtype)
    return feeds


def _shape(axes: list[int | str | None]) -> tuple[int, ...]:
    def guess(place: int, name: str) -> int:
        if place == 0 or "batch" in name:
            return 1
        if "past" in name and "+" not in name:
            return 0
        return 3 if "channel" in name else SIDE if len(axes) > 3 else SEQUENCE

    return tuple(a if isinstance(a, int) else guess(place, str(a).lower()) for place, a in enumerate(axes))


def _reference_run(model: Model, feeds: Feeds, *, optimised: bool) -> list[Any]:
    if isinstance(model.source, bytes):
        from onnx.reference import ReferenceEvaluator

        return list(ReferenceEvaluator(model.source).run(None, feeds))
    runtime = import_runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimised:
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return list(runtime.InferenceSession(model.source, options, [PROVIDERS["cpu"]]).run(None, feeds))


def _numbers(outputs: list[Any]) -> Arrays:
    return [each for each in outputs if isinstance(each, np.ndarray) and each.dtype.kind in "fiub"]


def generate(layers: int = 4, width: int = 256, heads: int = 4, patch: int = 16) -> bytes:
    """A small vision transformer with seeded weights."""
    import onnx
    from onnx import helper

    random, nodes, tensors = fixed_random(), list[Any](), list[Any]()

    def node(operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = []
        for each in inputs:
            if not isinstance(each, str):
                tensors.append(onnx.numpy_helper.from_array(each, f"constant{len(tensors)}"))
            names.append(each if isinstance(each, str) else tensors[-1].name)
        nodes.append(helper.make_node(operator, names, [f"value{len(nodes)}"], **attributes))
        return str(nodes[-1].output[0])

    def weights(fan_in: int, *shape: int) -> NDArray[Any]:
        return np.asarray(random.standard_normal(shape) * fan_in**-0.5, np.float32)

    def dense(value: str, fan_in: int = width, fan_out: int = width) -> str:
        return node("Add", node("MatMul", value, weights(fan_in, fan_in, fan_out)), weights(100, fan_out))

    def reshaped(value: str, *shape: int) -> str:
        return node("Reshape", value, np.array(shape, np.int64))

    def normalised(value: str) -> str:
        return node("LayerNormalization", value, 1 + weights(100, width), weights(100, width))

    def by_head(value: str, *order: int) -> str:
        return node("Transpose", reshaped(dense(value), 1, -1, heads, width // heads), perm=order)

    patches = node("Conv", "picture", weights(3 * patch**2, width, 3, patch, patch), strides=[patch] * 2)
    tokens = node("Transpose", reshaped(patches, 1, width, -1), perm=(0, 2, 1))
    tokens = node("Add", tokens, weights(1, (SIDE // patch) ** 2, width))
    for _ in range(layers):
        seen = normalised(tokens)
        scores = node("MatMul", by_head(seen, 0, 2, 1, 3), by_head(seen, 0, 2, 3, 1))
        shares = node("Softmax", node("Mul", scores, np.array((width // heads) ** -0.5, np.float32)))
        mixed = node("Transpose", node("MatMul", shares, by_head(seen, 0, 2, 1, 3)), perm=(0, 2, 1, 3))
        tokens = node("Add", tokens, dense(reshaped(mixed, 1, -1, width)))
        hidden = node("Relu", dense(normalised(tokens), fan_out=4 * width))
        tokens = node("Add", tokens, dense(hidden, fan_in=4 * width))
    picture = helper.make_tensor_value_info("picture", onnx.TensorProto.FLOAT, (1, 3, SIDE, SIDE))
    output = helper.make_tensor_value_info(tokens, onnx.TensorProto.FLOAT, (1, (SIDE // patch) ** 2, width))
    graph = helper.make_graph(nodes, GENERATED, [picture], [output], tensors)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return bytes(model.SerializeToString())


WORKLOADS = [
    Workload(
        name="onnx",
        summary="ONNX Runtime inference",
        suite="apps",
        revision=REVISION,
        unit=Unit("inferences/s"),
        prepare=prepare,
        params={"model": [GENERATED, *ZOO], "executor": ["standard", "parallel"]},
        open_params=["model"],
        path_params=["model"],
        apis=list(PROVIDERS),
        assets=assets,
        missing=needs("onnxruntime", "onnx"),
        untested="the model zoo's ten files; the CUDA and WebGPU providers",
        runs_commands=True,
        deadline_seconds=600,
    )
]

"""A wgpu device. A buffer's handle is a `GPUBuffer`. Commands gather in an encoder until the next mark."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import wgpu
from numpy.typing import NDArray

from crunchmark.backends.base import Buffer, Device, Launch, Receiver, as_bytes, scalar_layout
from crunchmark.backends.spec import Spec
from crunchmark.backends.vulkan import native
from crunchmark.errors import OutOfMemory, Unsupported
from crunchmark.kernel import F16, F64, U16, Program, Type, wgsl

_FEATURES = {F16: "shader-f16", F64: "shader-f64"}
_INT64, _NVIDIA = "shader-int64", 0x10DE
_NEEDED = {"immediates", "timestamp-query", "mappable-primary-buffers"}
_ROW = 65535  # groups in one dimension of a dispatch
_TIMESTAMP_BYTES = 8


class _Stamp:
    """What it takes to read one timestamp. Marks reuse them."""

    def __init__(self, gpu: Any) -> None:
        self.query = gpu.create_query_set(type="timestamp", count=1)
        self.resolved = gpu.create_buffer(size=_TIMESTAMP_BYTES, usage="QUERY_RESOLVE|COPY_SRC")
        self.readback = native.Readback(gpu, _TIMESTAMP_BYTES)


class _Mark:
    def __init__(self, device: "VulkanDevice") -> None:
        self._device = device
        self._stamp = stamp = device.spare_stamps.pop() if device.spare_stamps else _Stamp(device.gpu)
        stamp.readback.release()
        encoder = device.encoder()
        encoder.begin_compute_pass(
            timestamp_writes={"query_set": stamp.query, "end_of_pass_write_index": 0}
        ).end()
        encoder.resolve_query_set(stamp.query, 0, 1, stamp.resolved, 0)
        encoder.copy_buffer_to_buffer(stamp.resolved, 0, stamp.readback.buffer, 0, _TIMESTAMP_BYTES)
        self._submission = device.submit()

    def __del__(self) -> None:
        if hasattr(self, "_submission"):
            self._device.spare_stamps.append(self._stamp)

    def reached(self) -> bool:
        return self._stamp.readback.ready()

    def wait(self) -> None:
        native.poll(self._device.gpu, self._submission)

    def seconds_since(self, earlier: "_Mark") -> float:
        ticks = [int(mark._stamp.readback.array().view(np.uint64)[0]) for mark in (earlier, self)]
        return (ticks[1] - ticks[0]) * self._device.tick_seconds


class VulkanDevice(Device):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        namesakes = [adapter for adapter in native.adapters() if adapter.info["device"] == spec.name]
        if spec.index >= len(namesakes) or not set(namesakes[spec.index].features) >= _NEEDED:
            raise Unsupported("this Vulkan driver is too old for wgpu, or has no timestamps")
        adapter = namesakes[spec.index]
        features = _NEEDED | {*_FEATURES.values(), _INT64} & set(adapter.features)
        self.wide_rotate = _INT64 in features and adapter.info["vendor_id"] == _NVIDIA
        self.gpu = adapter.request_device_sync(
            required_features=sorted(features), required_limits=adapter.limits
        )
        self.largest_buffer = min(
            adapter.limits[f"max-{n}-size"] for n in ("buffer", "storage-buffer-binding")
        )
        self.tick_seconds = native.tick_seconds(self.gpu)
        self.spare_stamps: list[_Stamp] = []
        self._encoder: Any = None
        self._pass: Any = None
        self._pipelines: dict[str, tuple[Any, Any]] = {}

    def lacks(self, type: Type) -> str | None:
        if type == U16:
            return "WGSL has no 16-bit integers"
        if type in _FEATURES and _FEATURES[type] not in self.gpu.features:
            return f"this Vulkan driver has no fp{type.bits} arithmetic"
        return None

    def encoder(self) -> Any:
        """The open encoder, outside any compute pass."""
        if self._pass is not None:
            self._pass.end()
            self._pass = None
        self._encoder = self._encoder or self.gpu.create_command_encoder()
        return self._encoder

    def submit(self) -> int:
        commands, self._encoder = self.encoder().finish(), None
        return native.submit(self.gpu, commands)

    def finish(self) -> None:
        native.poll(self.gpu, self.submit())

    def allocate(self, size: int, usage: str = "STORAGE|COPY_SRC|COPY_DST") -> Any:
        try:
            handle = self.gpu.create_buffer(size=size + -size % 4, usage=usage)
        except wgpu.GPUError as error:
            raise OutOfMemory.for_buffer(size) from error
        self.resources.callback(handle.destroy)
        return handle

    def write(self, buffer: Buffer, array: NDArray[Any], offset: int = 0) -> None:
        # wgpu runs a write before the next submission, and keeps its own copy of the data until then.
        self.finish() if array.nbytes > 1 << 20 else self.submit()
        self.gpu.queue.write_buffer(buffer.handle, offset, as_bytes(array))

    def read(self, buffer: Buffer, array: NDArray[Any], offset: int = 0) -> None:
        readback = native.Readback(self.gpu, array.nbytes)
        self.encoder().copy_buffer_to_buffer(buffer.handle, offset, readback.buffer, 0, array.nbytes)
        self.finish()
        as_bytes(array)[:] = readback.array()
        readback.buffer.destroy()

    def copy(self, target: Buffer, source: Buffer) -> None:
        self.encoder().copy_buffer_to_buffer(source.handle, 0, target.handle, 0, source.size)

    def sender(self, buffer: Buffer, array: NDArray[Any]) -> Callable[[], object]:
        # wgpu puts a buffer that the host may write in the card's own memory, where there is a large BAR.
        # One that the host may only read stays in the host's.
        pinned = replace(buffer, handle=self.allocate(array.nbytes, "MAP_READ|COPY_SRC|COPY_DST"))
        self.write(pinned, array)
        return lambda: self.copy(buffer, pinned)

    def receiver(self, buffer: Buffer) -> Receiver:
        readback = native.Readback(self.gpu, buffer.size)
        self.resources.callback(readback.buffer.destroy)

        def start() -> None:
            readback.release()
            self.copy(Buffer(buffer.type, buffer.count, readback.buffer), buffer)

        return Receiver(start, lambda: readback.array().view(buffer.type.dtype))

    def bind(self, program: Program, buffers: Sequence[Buffer]) -> Launch:
        scalars_layout = scalar_layout(program, "II")
        scalar_bytes = (
            scalars_layout.size + -scalars_layout.size % 8
        )  # a structure is padded to its widest field
        source = wgsl.emit(program, wide_rotate=self.wide_rotate)
        if source not in self._pipelines:
            self._pipelines[source] = self._pipeline(program, source, scalar_bytes)
        pipeline, layout = self._pipelines[source]
        entries = [{"binding": place, "resource": {"buffer": b.handle}} for place, b in enumerate(buffers)]
        bindings = self.gpu.create_bind_group(layout=layout, entries=entries)

        def launch(groups: int, *scalars: float, repeat: int = 1) -> None:
            rows = math.ceil(groups / _ROW)
            row = math.ceil(groups / rows)
            self._pass = self._pass or self.encoder().begin_compute_pass()
            self._pass.set_pipeline(pipeline)
            self._pass.set_bind_group(0, bindings)
            immediates = scalars_layout.pack(groups, row, *scalars)
            self._pass.set_immediates(0, immediates.ljust(scalar_bytes, b"\0"), 0, scalar_bytes)
            self._pass.dispatch_workgroups(row, rows, repeat)

        return launch

    def mark(self) -> _Mark:
        return _Mark(self)

    def _pipeline(self, program: Program, source: str, scalar_bytes: int) -> tuple[Any, Any]:
        entries = [
            {
                "binding": place,
                "visibility": wgpu.ShaderStage.COMPUTE,
                "buffer": {"type": "storage" if array.written else "read-only-storage"},
            }
            for place, array in enumerate(program.buffers)
        ]
        layout = self.gpu.create_bind_group_layout(entries=entries)
        pipeline = self.gpu.create_compute_pipeline(
            layout=self.gpu.create_pipeline_layout(bind_group_layouts=[layout], immediate_size=scalar_bytes),
            compute={"module": native.trusted_module(self.gpu, source), "entry_point": "run"},
        )
        return pipeline, layout

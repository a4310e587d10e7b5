"""Enlarge a picture with a neural network, on ncnn: RealSR, waifu2x, or a generated network."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crunchmark.errors import BadInput, OutOfMemory, Wrong
from crunchmark.machine import memory
from crunchmark.workloads.base import SECONDS, Job, Setup, Values, Workload
from crunchmark.workloads.engines import ncnn
from crunchmark.workloads.engines.assets import Asset, combined
from crunchmark.workloads.engines.inprocess import Arrays, Reference, fixed_random, needs, refuse_isa

Picture = NDArray[Any]
"""Colour, row, column; from 0 to 1."""

REVISION = 1
SIZE, MOST_SIZE = 200, 2000
LEAST_DB_TO_ORIGINAL = 25
_CORNER = 24
"""The side of the corner that the CPU enlarges too, in fp32. All of it would take minutes."""
_CONTEXT = 16


@dataclass(frozen=True)
class Upscaler:
    """`margin` and `tile` are those of the authors' programs."""

    scale: int
    margin: int
    tile: int
    border: Any
    files: Sequence[Asset] = ()
    """Its `.param` and its `.bin`."""
    least_db: float = 50
    """The PSNR that it must reach against the CPU's corner."""


_REALSR = (
    "https://raw.githubusercontent.com/nihui/realsr-ncnn-vulkan/"
    "b7f890ee2704ccea76c73d9fd4d5b3298dd1beca/models/models-DF2K/x4"
)
_WAIFU2X = (
    "https://raw.githubusercontent.com/nihui/waifu2x-ncnn-vulkan/"
    "64914665c45893135c9e50c1c296170a121b9f77/models/models-cunet/noise3_scale2.0x_model"
)


def _files(name: str, url: str, **records: tuple[int, str]) -> list[Asset]:
    return [
        Asset(name=f"upscale/{name}.{suffix}", url=f"{url}.{suffix}", size=size, sha256=sha256)
        for suffix, (size, sha256) in records.items()
    ]


UPSCALERS = {
    ncnn.GENERATED: Upscaler(scale=2, margin=4, tile=200, border="reflect"),
    "realsr": Upscaler(
        scale=4,
        margin=10,
        tile=200,
        border="reflect",
        files=_files(
            "realsr",
            _REALSR,
            param=(115993, "a7f31e75518ad279c179202bf77da9eca3141124a67e5261d97235849e6cc323"),
            bin=(33424520, "a3f5eb53906ef54d5c5d125b2c9dd5f570d9dbb779e3d934df14b5375fd923c1"),
        ),
    ),
    "waifu2x": Upscaler(
        scale=2,
        margin=18,
        tile=400,
        border="edge",
        least_db=40,  # it pools over the whole tile, so a corner alone comes out a little different
        files=_files(
            "waifu2x",
            _WAIFU2X,
            param=(7249, "ccc3b2f1c9fad829ecdda40cac8dc853fcddf14917170efba888b256fbf9074a"),
            bin=(2776400, "f42c18610fecb14a40f75cca9b9276a6889689d5937a4f75f0c2b21bde7e49ed"),
        ),
    ),
}


class Tiling:
    """A picture cut into the network's inputs. With TTA, each tile goes in all eight orientations."""

    def __init__(self, picture: Picture, upscaler: Upscaler, *, tta: bool) -> None:
        self._upscaler, self._size, margin = upscaler, picture.shape[-1], upscaler.margin
        self._side = side = min(upscaler.tile, self._size + self._size % 2)  # waifu2x halves its input
        edges = (margin, margin + -self._size % side)
        padded = np.pad(picture, [(0, 0), edges, edges], upscaler.border)
        starts, self._turns = range(0, self._size, side), 8 if tta else 1
        self._places = [(top, left, turn) for top in starts for left in starts for turn in range(self._turns)]
        span, self.inputs = side + 2 * margin, []
        for top, left, turn in self._places:
            tile = padded[:, top : top + span, left : left + span]
            self.inputs.append(ncnn.as_mat(np.rot90(tile[..., ::-1] if turn >= 4 else tile, turn, (1, 2))))

    def join(self, outputs: Sequence[Any]) -> Picture:
        if len(outputs) != len(self._places):
            raise Wrong(f"{len(outputs)} of {len(self._places)} tiles were enlarged")
        scale = self._upscaler.scale
        size, side = self._size * scale, self._side * scale
        whole = np.zeros((3, size + -size % side, size + -size % side), np.float32)
        for (top, left, turn), output in zip(self._places, outputs, strict=True):
            tile = np.rot90(np.array(output), -turn, (1, 2))
            inner = slice((tile.shape[-1] - side) // 2, (tile.shape[-1] + side) // 2)
            tile = (tile[..., ::-1] if turn >= 4 else tile)[:, inner, inner]
            whole[:, top * scale :, left * scale :][:, :side, :side] += tile / self._turns
        return whole[:, :size, :size]


def original(size: int, scale: int) -> Picture:
    """Soft-edged waves of colour, at the size that an upscaler should restore."""
    random, places = fixed_random(), (np.arange(size * scale) + 0.5) / scale
    down, across = (
        random.uniform(-0.25, 0.25, (3, 12, 1)) * places + random.uniform(0, 7, (3, 12, 1)) for _ in "yx"
    )
    waves = np.cos(down).swapaxes(1, 2) @ np.cos(across) - np.sin(down).swapaxes(1, 2) @ np.sin(across)
    return np.asarray(0.5 + 0.4 * np.tanh(waves / 3), np.float32)


def generate(width: int = 32) -> str:
    """Bilinear enlargement, plus the detail that four convolutions add."""
    layer = "1=3 4=1 5=1"
    return ncnn.compose(
        [
            "Input > small",
            "Split small > plain rich0",
            "Interp plain > smooth 0=2 1=2.0 2=2.0",
            f"Convolution rich0 > rich1 0={width} {layer} 6={27 * width} 9=1",
            f"Convolution rich1 > rich2 0={width} {layer} 6={9 * width * width} 9=1",
            f"Convolution rich2 > rich3 0={width} {layer} 6={9 * width * width} 9=1",
            f"Convolution rich3 > quarters 0=12 {layer} 6={108 * width}",
            "PixelShuffle quarters > detail 0=2",
            "BinaryOp smooth detail > large 0=0",
        ]
    )


@contextmanager
def network_files(upscaler: Upscaler) -> Iterator[tuple[str, Path]]:
    if upscaler.files:
        param, weights = (file.get().path for file in upscaler.files)
        yield param.read_text("utf-8"), weights
    else:
        with ncnn.seeded_weights(generate(), ncnn.Gains(last=0.05)) as weights:
            yield generate(), weights


def prepare(setup: Setup) -> Job:
    refuse_isa(setup.device.spec, "ncnn")
    upscaler, size, tta = UPSCALERS[setup.params["model"]], setup.params["size"], setup.params["tta"] == "yes"
    downloads = assets(setup.params)
    kept_bytes = 3 * 4 * ((size + upscaler.tile) * upscaler.scale) ** 2 * (12 if tta else 5)
    if kept_bytes > memory.available_bytes() // 2:
        raise OutOfMemory.for_buffer(kept_bytes)
    scale, outputs = upscaler.scale, list[Any]()
    sha256 = combined([file.get().sha256 for file in downloads]) if downloads else None
    with network_files(upscaler) as (param, weights):
        network = ncnn.Network(param, weights, setup.device.spec, fp16_arithmetic=False)
    blobs, large = ncnn.parse(param)[-1].outputs, original(size, scale)
    small = large.reshape(3, size, scale, size, scale).mean(axis=(2, 4))
    tiling, corner = Tiling(small, upscaler, tta=tta), np.s_[:, : _CORNER * scale, : _CORNER * scale]

    def on_cpu() -> Arrays:
        with network_files(upscaler) as files:
            exact = ncnn.Network(*files, None)
        part = Tiling(small[:, : _CORNER + _CONTEXT, : _CORNER + _CONTEXT], upscaler, tta=tta)
        return [part.join([np.array(exact.run(tile, blobs)[0]) for tile in part.inputs])[corner]]

    reference = Reference(on_cpu, "upscale", REVISION, param, sha256, tta, network.details["engine"])

    def launch(count: int) -> None:
        for _ in range(count):
            outputs.clear()
            outputs.extend(network.run(tile, blobs)[0] for tile in tiling.inputs)

    def check() -> None:
        actual = tiling.join(outputs)
        network.details["psnr_db"] = _expect_psnr(actual, large, LEAST_DB_TO_ORIGINAL, "the original")
        network.details["reference_psnr_db"] = reference.check(
            lambda arrays: _expect_psnr(actual[corner], arrays[0], upscaler.least_db, "the CPU's result")
        )

    return Job(
        launch=launch,
        work=1,
        check=check,
        reset=outputs.clear,
        warm_up=lambda: network.run(tiling.inputs[0], blobs),
        details=network.details,
        input=sha256,
        blocking=True,
        close=lambda: network.close(outputs),
    )


def _expect_psnr(actual: Picture, expected: Picture, least_db: float, what: str) -> float:
    error = float(np.mean((actual - expected) ** 2, dtype=np.float64))
    decibels = -10 * math.log10(error + 1e-15)
    if not decibels >= least_db:
        raise Wrong(f"the picture's PSNR against {what} is {decibels:.1f} dB; at least {least_db} is needed")
    return round(decibels, 1)


def assets(params: Values) -> Sequence[Asset]:
    if not _CORNER + _CONTEXT <= params["size"] <= MOST_SIZE:  # this runs before anything is measured
        raise BadInput(f"upscale: size={params['size']} must be {_CORNER + _CONTEXT} to {MOST_SIZE} pixels")
    return UPSCALERS[params["model"]].files


WORKLOADS = [
    Workload(
        name="upscale",
        summary="Enlarge a picture with RealSR (4x) or waifu2x (2x), on ncnn",
        suite="apps",
        revision=REVISION,
        unit=SECONDS,
        prepare=prepare,
        params={"model": list(UPSCALERS), "tta": ["no", "yes"], "size": [SIZE]},
        open_params=["size"],
        apis=ncnn.APIS,
        assets=assets,
        missing=needs("ncnn"),
        untested="realsr on a real GPU",
        deadline_seconds=3600,
    )
]

"""A row-major matrix times a vector: y = A x, or y = Aᵀ x."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from crunchmark.kernel import TYPES, Array, Kernel
from crunchmark.workloads.base import GBPS, Job, Setup, Values, Workload
from crunchmark.workloads.blas import DTYPES, rounding_bound, streamed, uniform, wide
from crunchmark.workloads.ladder import Ladder, calls
from crunchmark.workloads.patterns import PERIOD
from crunchmark.workloads.periodic import expect_close, repeated, spoiler
from crunchmark.workloads.reduction import pairwise, publish, strided_sum
from crunchmark.workloads.streaming import MIB

if TYPE_CHECKING:
    from crunchmark.backends.base import Buffer, Device

LADDER = Ladder("mib", (128, 4096), seconds=0.025)
COLUMNS = 8192
_UNROLL = 4


def by_rows(k: Kernel, y: Array, matrix: Array, x: Array, *, rows: int) -> None:
    """A group multiplies `rows` distant rows, which share each load of x."""
    places = [k.group + first for first in range(0, y.count, y.count // rows)]
    sums = [k.variable(0, x.type) for _ in places]
    for turn in k.loop(x.count // (_UNROLL * k.size)):
        columns = [(turn * _UNROLL + step) * k.size + k.local for step in range(_UNROLL)]
        factors = [x[column] for column in columns]
        for place, each in zip(places, sums, strict=True):
            elements = [matrix[place * x.count + column] for column in columns]
            each.value += pairwise([a * b for a, b in zip(elements, factors, strict=True)])
    for place, each in zip(places, sums, strict=True):
        publish(k, y, place, each.value)


def by_slabs(k: Kernel, parts: Array, matrix: Array, x: Array, *, rows: int, span: int) -> None:
    """A group adds up `span` group-widths of columns over one slab of the rows, `rows` of them at a time."""
    pitch, blocks = matrix.count // x.count, x.count // rows
    slabs, across = parts.count // pitch, pitch // (span * k.size)
    slab, left = k.group // across, k.group % across * (span * k.size) + k.local
    first, last = slab * blocks // slabs, (slab + 1) * blocks // slabs
    for step in k.loop(span):
        parts[slab * pitch + left + step * k.size] = 0
    for block in k.loop(last - first):
        places = [first + block + part * blocks for part in range(rows)]
        factors = [x[place] for place in places]
        for step in k.loop(span):
            column = left + step * k.size
            terms = [matrix[place * pitch + column] * f for place, f in zip(places, factors, strict=True)]
            parts[slab * pitch + column] += pairwise(terms)


def add_slabs(k: Kernel, y: Array, parts: Array) -> None:
    y[k.item] = strided_sum(k, parts, k.item, y.count, parts.count // y.count)


def by_strips(k: Kernel, y: Array, matrix: Array, x: Array, *, rows: int, strip: int) -> None:
    """A group adds up `strip` elements of every row, so that one launch is enough."""
    column, top, down = k.group * strip + k.local % strip, k.local // strip, k.size // strip
    total = k.variable(0, y.type)
    turns, rest = divmod(x.count, rows * down)
    for turn in k.loop(turns) if turns else ():
        places = [top + (turn * rows + step) * down for step in range(rows)]
        total.value += pairwise([matrix[place * y.count + column] * x[place] for place in places])
    for place in (top + first for first in range(x.count - rest, x.count, down)):
        with k.when(place < x.count):
            total.value += matrix[place * y.count + column] * x[place]
    sums = [k.group_sum(total.value[element], strip) for element in range(y.type.width)]
    with k.when(top == 0):
        y[column] = k.vector(*sums)


def reference(period: Any, x: Any, rows: int, transposed: bool) -> Any:
    """Each row is a window on the repeated array, so either product is one correlation."""
    starts = np.arange(rows) * COLUMNS % PERIOD
    weights = np.bincount(starts, x) if transposed else x.astype(np.float64)
    length = 1 << (2 * PERIOD).bit_length()
    spectrum = (
        np.fft.rfft(np.tile(period.astype(np.float64), 2), length) * np.fft.rfft(weights, length).conj()
    )
    correlation = np.fft.irfft(spectrum)
    return correlation[:COLUMNS] if transposed else correlation[starts]


def prepare(setup: Setup) -> Job:
    device, type, transposed = setup.device, TYPES[setup.params["dtype"]], setup.params["trans"] == "T"
    device.require(type)
    LADDER.admit(setup, prepare, size := setup.params["mib"] * MIB)
    rows = size // type.size // COLUMNS
    period, xs = uniform(setup), uniform(setup, rows if transposed else COLUMNS)
    matrix, x = wide(device, repeated(device, period, rows * COLUMNS)), device.upload(xs)
    y = device.empty(type, COLUMNS if transposed else rows)
    plan = _plain if not transposed else _strips if setup.knobs.get("strip") else _slabs
    call, written = plan(device, setup.knobs, y, matrix, x)

    def check() -> None:
        expected = reference(period, xs, rows, transposed)
        expect_close(device.download(y), expected, rounding_bound(type, x.count))

    job = Job(
        **calls(call, len(written)),
        work=size + x.size + y.size,
        check=check,
        reset=spoiler(device, *written),
    )
    return streamed(setup, 2 * rows * COLUMNS, job)


def _plain(
    device: Device, knobs: Values, y: Buffer, matrix: Buffer, x: Buffer
) -> tuple[Callable[[], None], list[Buffer]]:
    kernel = partial(by_rows, rows=knobs["rows"])
    run = device.compile(kernel, y, matrix, wide(device, x), group=knobs["group"])
    return partial(run, y.count // knobs["rows"]), [y]


def _strips(
    device: Device, knobs: Values, y: Buffer, matrix: Buffer, x: Buffer
) -> tuple[Callable[[], None], list[Buffer]]:
    kernel, target = partial(by_strips, rows=knobs["rows"], strip=knobs["strip"]), wide(device, y)
    run = device.compile(kernel, target, matrix, x, group=knobs["strip"] * knobs["down"])
    return partial(run, target.count // knobs["strip"]), [y]


def _slabs(
    device: Device, knobs: Values, y: Buffer, matrix: Buffer, x: Buffer
) -> tuple[Callable[[], None], list[Buffer]]:
    group, rows, slabs = knobs["group"], knobs["rows"], min(knobs["slabs"], x.count // knobs["rows"])
    widths = COLUMNS // (group * matrix.type.width)
    # A CPU's prefetcher wants whole rows. A GPU wants many groups, whose sums stay in registers.
    span = widths if device.lockstep else 1
    parts = device.empty(y.type, slabs * COLUMNS)
    kernel = partial(by_slabs, rows=rows, span=span)
    multiply = device.compile(kernel, wide(device, parts), matrix, x, group=group)
    add = device.compile(add_slabs, y, parts, group=group)

    def call() -> None:
        multiply(slabs * widths // span)
        add(COLUMNS // group)

    return call, [y, parts]


def choices(device: Device, params: Values) -> Mapping[str, Sequence[int]]:
    group = device.group_sizes(TYPES[params["dtype"]])
    if params["trans"] == "N":
        return {"group": group, "rows": (4, 8, 2) if device.lockstep else (2, 4, 1)}
    if device.lockstep:
        return {"group": group, "rows": (4, 2), "slabs": [device.filling_groups(group[0]) // 8]}
    down = (64, 32) if device.spec.api == "cuda" else (group[0] // 16,)  # only CUDA promises 1,024 items
    return {"rows": (16,), "group": group[:1], "slabs": (64,), "down": down, "strip": (16, 8, 0)}


WORKLOADS = [
    Workload(
        name="blas.gemv",
        summary="A large matrix, or its transpose, times a vector",
        suite="numeric",
        unit=GBPS,
        params={"dtype": DTYPES, "trans": ("N", "T"), "mib": LADDER.rungs},
        open_params=["mib"],
        knobs=choices,
        prepare=prepare,
    )
]

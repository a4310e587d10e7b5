"""Enlarge an image to twice its height and width: transform it, pad its spectrum, and transform back."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from crunchmark.backends import vendor
from crunchmark.backends.vendor.base import Fft, Plan
from crunchmark.kernel import TYPES, U32, Array, Kernel, Value
from crunchmark.workloads.base import MILLISECONDS, Job, Setup, Workload
from crunchmark.workloads.grids import Grid, fill
from crunchmark.workloads.ladder import Ladder
from crunchmark.workloads.planned import fourier_tolerance, planned_job

if TYPE_CHECKING:
    from numpy.typing import NDArray

LADDER = Ladder("height", (540, 2160), power=2, least=2)
_NUMBERS_PER_PIXEL = 10  # the image and its spectrum, and both at four times the size


def pad(k: Kernel, padded: Array, spectrum: Array, height: Value, width: Value, scale: Value) -> None:
    """A group writes one row of the large spectrum, whose real and imaginary parts alternate."""

    def weight(frequency: Value, length: Value) -> Value:
        # The highest frequency of an even length stands for both signs, so each gets half.
        return k.select(2 * frequency == length, k.constant(0.5, padded.type), 1)

    length, frequency = 2 * (width + 1), k.minimum(k.group, 2 * height - k.group)
    known = 2 * (width // 2 + 1)
    kept = k.select(2 * frequency <= height, known, 0)
    row_scale = scale * weight(frequency, height)
    for step in k.loop((length + k.size - 1) // k.size):
        place = step * k.size + k.local
        with k.when(place < kept):
            number = spectrum[k.group % height * known + place]
            padded[k.group * length + place] = number * row_scale * weight(place >> 1, width)
        with k.when((place >= kept) & (place < length)):
            padded[k.group * length + place] = 0


def enlarged(line: NDArray[Any]) -> NDArray[Any]:
    """The reference, in one dimension: each sample, then the same signal half a sample later."""
    shift = np.exp(1j * np.pi * np.fft.fftfreq(line.size))
    between = np.fft.ifft(np.fft.fft(line.astype(np.float64)) * shift).real
    return np.stack([line, between.astype(line.dtype)], axis=1).ravel()


def prepare(setup: Setup) -> Job:
    device, height, type = setup.device, setup.params["height"], TYPES[setup.params["dtype"]]
    library, width = vendor.fourier(device, type.name), height * 16 // 9
    LADDER.admit(setup, prepare, _NUMBERS_PER_PIXEL * height * width * type.size)

    # The image is a random column times a random row. Its spectrum is dense, and it enlarges line by line.
    column, row = (setup.random.uniform(-1, 1, (length,)).astype(type.dtype) for length in (height, width))
    counts = (height * width, height * 2 * (width // 2 + 1), 4 * height * (width + 1), 4 * height * width)
    image, spectrum, padded, large = (device.empty(type, count) for count in counts)
    fill(device, image, Grid.outer(column, row))
    forward = library.fft(Fft("from-real", (height, width)), image, spectrum)
    inverse = library.fft(Fft("to-real", (2 * height, 2 * width)), padded, large)
    spread = device.compile(pad, padded, spectrum, U32, U32, type)

    def run() -> None:
        forward.run()
        forward.settle()
        spread(2 * height, height, width, 1 / image.count)
        inverse.run()

    return planned_job(
        device,
        Plan(run, inverse.settle),
        large,
        Grid.outer(enlarged(column), enlarged(row)),
        fourier_tolerance(type, large.count),
        work=1,
        details=library.details | {"width": width},
    )


WORKLOADS = [
    Workload(
        name="resample",
        summary="Enlarge a 16:9 image 2x through its spectrum",
        suite="numeric",
        unit=MILLISECONDS,
        params={"dtype": ("f32", "f64"), "height": LADDER.rungs},
        open_params=["height"],
        prepare=prepare,
    )
]

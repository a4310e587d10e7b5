"""A sweep of complex FFTs in one, two and three dimensions, on the vendors' libraries."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from crunchmark.backends import vendor
from crunchmark.backends.vendor.base import Fft
from crunchmark.errors import Unsupported
from crunchmark.kernel import TYPES
from crunchmark.workloads.base import GFLOPS, Job, Setup, Workload
from crunchmark.workloads.grids import Grid, fill
from crunchmark.workloads.ladder import Ladder
from crunchmark.workloads.planned import fourier_tolerance, planned_job

LADDER = Ladder("megapoints", (1, 32))
SWEEP = ((1, 1000), (1, 1024), (1, 4093), (1, 262144), (2, 512), (2, 720), (3, 60), (3, 64))
"""Dimensions and side: powers of two, products of small primes, and a prime."""
SHORT_SWEEP = ((1, 1024), (2, 512), (3, 64))
"""Enough to show what double precision costs."""
MOST_POINTS = 1 << 25


def prepare(setup: Setup) -> Job:
    device, params, type = setup.device, setup.params, TYPES[setup.params["dtype"]]
    library, shape = vendor.fourier(device, type.name), (params["n"],) * params["dims"]
    if not 2 <= (points := math.prod(shape)) <= MOST_POINTS:
        raise Unsupported(f"a transform has 2 to {MOST_POINTS:,} points: choose another n")
    problem = Fft("forward", shape, max(1, (params["megapoints"] << 20) // points))
    count = 2 * points * problem.batch
    LADDER.admit(setup, prepare, 2 * count * type.size)

    # Each array of the batch is one random signal times a gain of its own, so one reference serves all.
    signal = setup.random.standard_normal(2 * points, type.dtype)
    gains = setup.random.uniform(0.5, 1, problem.batch).astype(type.dtype)
    spectrum = np.fft.fftn(signal.astype(np.float64).view(np.complex128).reshape(shape))
    source, target = device.empty(type, count), device.empty(type, count)
    fill(device, source, Grid.outer(gains, signal))
    job = planned_job(
        device,
        library.fft(problem, source, target),
        target,
        Grid.outer(gains, spectrum.ravel().view(np.float64).astype(type.dtype)),
        fourier_tolerance(type, points),
        work=5 * points * math.log2(points) * problem.batch,
        details=library.details | {"batch": problem.batch},
    )
    return replace(job, arithmetic=(type.name, job.work, source.size + target.size))


WORKLOADS = [
    Workload(
        name="fft",
        summary="Complex FFTs in 1-D, 2-D and 3-D, on SciPy, cuFFT or VkFFT",
        suite="numeric",
        unit=GFLOPS,
        params={
            "dtype": ("f32", "f64"),
            "dims": (1, 2, 3),
            "n": sorted({n for _, n in SWEEP}),
            "megapoints": LADDER.rungs,
        },
        open_params=["n", "megapoints"],
        defaults=[
            {"dtype": dtype, "dims": dims, "n": n, "megapoints": megapoints}
            for dtype, sweep in (("f32", SWEEP), ("f64", SHORT_SWEEP))
            for megapoints in LADDER.rungs
            for dims, n in sweep
        ],
        prepare=prepare,
    )
]

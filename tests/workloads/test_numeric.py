"""Each kernel workload of the numeric suite passes its own check, and fails it once a kernel is broken."""

import numpy as np
import pytest
from devices import APIS, device_for, exercise, job_for
from scipy.ndimage import convolve

from crunchmark.errors import Wrong
from crunchmark.kernel import F32, Array
from crunchmark.workloads import blas, blas_gemv, mandelbrot, particle_filter, roofline
from crunchmark.workloads.base import Setup
from crunchmark.workloads.patterns import PERIOD

# At sizes that are no multiple of any group, with each one's kernels.
CASES = {
    "blas.copy:dtype=f64,mib=1": ["copy"],
    "blas.axpy:dtype=f32,mib=3": ["axpy"],
    "blas.dot:dtype=f32,mib=3": ["dot", "finish_dot"],
    "blas.gemv:dtype=f32,trans=N,mib=3": ["by_rows"],
    "blas.gemv:dtype=f64,trans=T,mib=5": ["by_slabs", "add_slabs"],
    "cg:edge=13": ["start", "turn_direction", "descend"],
    "particle-filter:particles=5001": ["match", "advance", "add_parts"],
    "mandelbrot:edge=301": ["draw"],
    "black-scholes:millions=1": ["price"],
    "video-denoise:height=151": ["denoise"],
    "roofline:dtype=u32,intensity=16": ["transform"],
    "memory.levels:measure=bandwidth,kib=1024": ["read"],
    "memory.levels:measure=latency,kib=64": ["chase"],
}
KERNELS = [(selector, kernel) for selector, kernels in CASES.items() for kernel in kernels]
OTHER_TYPES = [
    "blas.axpy:dtype=f64,mib=1",
    "blas.dot:dtype=f64,mib=1",
    "blas.gemv:dtype=f64,trans=N,mib=1",
    "blas.gemv:dtype=f32,trans=T,mib=1",
    "roofline:dtype=f32,intensity=0.25",
    "roofline:dtype=f64,intensity=1024",
    "memory.levels:measure=bandwidth,kib=16",
]


@pytest.fixture(autouse=True)
def _small_roofline(monkeypatch):
    monkeypatch.setattr(
        roofline, "uncached_buffers", lambda d, type, n: [d.empty(type, 3 << 17) for _ in "ab"]
    )


def sabotaged(monkeypatch, name, *, stores=lambda value: value, groups=lambda count: count):
    """The CPU, with the kernel of this name storing other values or running other groups."""
    device, honest = device_for("cpu"), Array.store
    compile = device.compile

    def store(array, index, value, **options):
        honest(array, index, stores(array.kernel.coerce(value, array.type)), **options)

    def compile_broken(function, *parameters, **options):
        with monkeypatch.context() as patch:
            if chosen := getattr(function, "func", function).__name__ == name:
                patch.setattr(Array, "store", store)
            run = compile(function, *parameters, **options)
        return (
            (lambda count, *args, **kwargs: groups(count) and run(groups(count), *args, **kwargs))
            if chosen
            else run
        )

    monkeypatch.setattr(device, "compile", compile_broken)
    return device


@pytest.mark.parametrize("selector", CASES)
def test_output_is_right_and_only_after_a_launch(device, selector):
    with job_for(device, selector) as job:
        exercise(job, 3)
        if not any(name in selector for name in ("axpy", "latency")):  # these count their launches
            job.reset()
            with pytest.raises(Wrong):
                job.check()


@pytest.mark.parametrize("selector", [*CASES, *OTHER_TYPES])
def test_four_lanes_are_right_too(selector):
    with job_for(device_for("cpu:sse2"), selector) as job:
        exercise(job, 2)


@pytest.mark.parametrize(("selector", "kernel"), KERNELS)
def test_a_kernel_that_is_slightly_off_is_wrong(monkeypatch, selector, kernel):
    def off(value):
        return value * 1.002 + 0.002 if value.type.kind == "f" else value ^ 1

    with pytest.raises(Wrong), job_for(sabotaged(monkeypatch, kernel, stores=off), selector) as job:
        exercise(job, 2)


@pytest.mark.parametrize(("selector", "kernel"), KERNELS)
def test_a_kernel_that_loses_its_last_group_is_wrong(monkeypatch, selector, kernel):
    device = sabotaged(monkeypatch, kernel, groups=lambda count: count - 1)
    with pytest.raises(Wrong), job_for(device, selector) as job:
        exercise(job, 2)


@pytest.mark.parametrize("api", APIS[1:])
@pytest.mark.parametrize("size", ["dtype=f32,mib=21", "dtype=f64,mib=1", "dtype=f64,mib=35"])
def test_gemv_by_strips_is_right(api, size):
    with job_for(device_for(api), f"blas.gemv:trans=T,{size}", strip=8) as job:
        exercise(job, 2)


def test_axpy_stays_exact_however_long_it_runs(monkeypatch):
    monkeypatch.setattr(blas, "_SWING", 4)
    with job_for(device_for("cpu"), "blas.axpy:dtype=f32,mib=1") as job:
        for count in range(1, 12):
            exercise(job, count)


def test_a_roofline_launch_goes_on_where_the_last_one_ended():
    with job_for(device_for("cpu"), "roofline:dtype=f32,intensity=2") as job:
        job.reset()
        for slices in (1, 40, 150):
            job.launch(slices)
            job.check()


@pytest.mark.parametrize("transposed", [False, True])
def test_the_gemv_reference_is_the_matrix_product(transposed):
    random, rows = np.random.default_rng(0), 24
    period, x = random.random(PERIOD), random.random(rows if transposed else blas_gemv.COLUMNS)
    matrix = np.resize(period, (rows, blas_gemv.COLUMNS))
    expected = (matrix.T if transposed else matrix) @ x
    np.testing.assert_allclose(blas_gemv.reference(period, x, rows, transposed), expected, rtol=1e-12)


def test_the_mandelbrot_check_covers_most_pixels_and_the_slow_ones_too():
    rows, columns = np.indices((64, 64)).reshape(2, -1) * 16
    steps, certain = mandelbrot.reference(rows, columns, 1024)
    assert certain.mean() > 0.95
    assert certain[steps == mandelbrot.MOST_STEPS].mean() > 0.85


def test_the_particle_filter_agrees_with_the_exact_filter_on_a_grid():
    edge, step = particle_filter.EDGE, np.exp(-0.5 * (np.arange(-5, 6) / 1.2) ** 2)
    belief, means = np.zeros((edge, edge)), []
    belief[edge // 2 - 1 : edge // 2 + 1, edge // 2 - 1 : edge // 2 + 1] = 1
    for likelihood in particle_filter.expected_likelihoods():
        belief = convolve(belief, np.outer(step, step)) * likelihood
        means.append([np.average(np.arange(edge), weights=belief.sum(axis=other)) for other in (1, 0)])
    device = device_for("cpu")
    with device.scope():
        knobs = {"group": device.group_sizes(F32)[0], "turns": 4}
        tracker = particle_filter.Filter(
            Setup(device, {"particles": 50_000}, knobs, np.random.default_rng(0))
        )
        tracker.track()
        assert np.hypot(*(tracker.estimates() - means).T).mean() < 0.25


def test_results_record_what_the_work_achieved():
    details = {}
    for selector in ("cg:edge=13", "video-denoise:height=151", "particle-filter:particles=5001"):
        with job_for(device_for("cpu"), selector) as job:
            exercise(job)
            details |= job.details
    assert details["residual"] <= 1.25e-5 and 30 < details["iterations"] < 80
    assert details["psnr_after"] > details["psnr_before"] + 10
    assert details["miss_pixels"] < 1

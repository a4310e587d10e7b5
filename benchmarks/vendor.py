"""GEMM, FFT and resampling beside the same library called directly, at a default size and two others.

    python benchmarks/vendor.py cpu                   NumPy and SciPy
    python benchmarks/vendor.py gpu0:cuda             cuBLAS and cuFFT, through PyTorch
    python benchmarks/vendor.py gpu0:opencl fft       CLBlast and pyvkfft; here, only selectors with "fft"

The two sides take turns in one process, and each figure is the median of its turns. Ours comes from the
code that `crunchmark run` uses, checks included. Exits with 1 if a ratio is under 98%.
"""

import argparse
import ctypes
import ctypes.util
import math
import statistics
import sys
import time
from functools import partial

import numpy as np

from crunchmark.errors import CaseError
from crunchmark.measure.child import opened
from crunchmark.measure.effort import DEFAULT
from crunchmark.measure.observe import Request, observe
from crunchmark.measure.selectors import select
from crunchmark.measure.targets import Choice, find_targets

TARGET = 0.98
REST_SECONDS = 0.1  # lets idle threads stop spinning, and gives both sides the same start under a power cap
TYPES = {"f32": (np.float32, np.complex64), "f64": (np.float64, np.complex128)}
ON_CPUS = [
    *(
        f"blas.gemm:dtype={d},trans={t},n={n}"
        for d in TYPES
        for t, n in (("NN", 1024), ("NT", 300), ("TN", 1500))
    ),
    *(f"fft:dtype=f32,dims={d},n={n},megapoints=1" for d, n in ((1, 1024), (2, 300), (3, 48))),
    "resample:dtype=f32,height=540",
]
ON_GPUS = [
    *(f"tensor.gemm:dtype=bf16,n={n}" for n in (8192, 5120, 12288)),
    *(f"tensor.gemm:dtype={dtype},n=8192" for dtype in ("tf32", "f16", "f8", "i8")),
    *(
        f"blas.gemm:dtype={d},trans={t},n={n}"
        for d in TYPES
        for t, n in (("NN", 4096), ("NT", 1500), ("TN", 6000))
    ),
    *(f"fft:dtype=f32,dims={d},n={n},megapoints=32" for d, n in ((1, 1024), (2, 300), (3, 48))),
    "resample:dtype=f32,height=2160",
]


def normal(shape, dtype):
    numbers = np.random.default_rng(0).standard_normal((*shape, 2), np.finfo(dtype).dtype)
    return numbers.view(dtype)[..., 0].copy()


def fft_shape(params):
    shape = (params["n"],) * params["dims"]
    return (max(1, (params["megapoints"] << 20) // math.prod(shape)), *shape)


def operands(a, b, trans):
    """Row-major libraries compute the transposed product, which is the same call to BLAS."""
    return b.T if trans[1] == "T" else b, a.T if trans[0] == "T" else a


def enlarge(fft, image, padded):
    """The usual array code, which leaves the highest frequencies unsplit."""
    spectrum, half = fft.rfft2(image), len(image) // 2
    padded[:half, : spectrum.shape[1]], padded[-half:, : spectrum.shape[1]] = (
        spectrum[:half],
        spectrum[-half:],
    )
    return fft.irfft2(padded)


def direct_cpu(device, name, params):
    import scipy.fft

    real, pair = TYPES[params["dtype"]]
    if name == "blas.gemm":
        a, b, c = (normal((params["n"],) * 2, real) for _ in range(3))
        return partial(np.matmul, *operands(a, b, params["trans"]), out=c)
    if name == "fft":
        signal = normal(fft_shape(params), pair)
        return partial(scipy.fft.fftn, signal, axes=range(1, signal.ndim), workers=device.spec.units)
    height, width = params["height"], params["height"] * 16 // 9
    run = partial(enlarge, scipy.fft, normal((height, width), real), np.zeros((2 * height, width + 1), pair))
    return scipy.fft.set_workers(device.spec.units)(run)


def direct_cuda(device, name, params):
    import torch

    dtype, random = params["dtype"], partial(torch.randn, device="cuda")
    torch.backends.cuda.matmul.allow_tf32 = dtype == "tf32"
    real, pair = (torch.float64, torch.complex128) if dtype == "f64" else (torch.float32, torch.complex64)
    if name == "fft":
        signal = random(fft_shape(params), dtype=pair)
        return partial(torch.fft.fftn, signal, dim=tuple(range(1, signal.ndim)))
    if name == "resample":
        height, width = params["height"], params["height"] * 16 // 9
        padded = torch.zeros((2 * height, width + 1), dtype=pair, device="cuda")
        return partial(enlarge, torch.fft, random((height, width), dtype=real), padded)
    short = {"f16": torch.float16, "bf16": torch.bfloat16, "f8": torch.float8_e4m3fn}
    # Drawn in full precision: numbers that end in zeros take less power, and so run at a higher clock.
    a, b = (random((params["n"],) * 2, dtype=real).to(short.get(dtype, real)) for _ in range(2))
    if dtype == "i8":
        a, b = (torch.randint_like(each, -127, 128).to(torch.int8) for each in (a, b))
    pair = operands(a, b, params.get("trans", "TN"))
    if dtype == "f8":
        one = torch.ones((), device="cuda")
        return partial(torch._scaled_mm, *pair, one, one, out_dtype=torch.bfloat16)
    return (
        partial(torch._int_mm, *pair) if dtype == "i8" else partial(torch.mm, *pair, out=torch.empty_like(a))
    )


def direct_opencl(device, name, params):
    from pyopencl.array import empty_like, to_device

    real, pair = TYPES[params["dtype"]]
    if name == "fft":
        from pyvkfft.opencl import VkFFTApp

        signal = to_device(device.queue, normal(fft_shape(params), pair))
        application = VkFFTApp(signal.shape, pair, device.queue, ndim=params["dims"], inplace=False, norm=0)
        return partial(application.fft, signal, empty_like(signal))
    if name != "blas.gemm":
        return None
    library, scalar = ctypes.CDLL(ctypes.util.find_library("clblast")), np.ctypeslib.as_ctypes_type(real)
    gemm, n = (
        library.CLBlastSgemm if real is np.float32 else library.CLBlastDgemm,
        ctypes.c_size_t(params["n"]),
    )
    matrices = [to_device(device.queue, normal((n.value,) * 2, real)) for _ in range(3)]
    head = (102, *(111 + (letter == "T") for letter in params["trans"]), n, n, n, scalar(1))
    queue = ctypes.byref(ctypes.c_void_p(device.queue.int_ptr))

    def run():
        a, b, c = ((ctypes.c_void_p(each.data.int_ptr), ctypes.c_size_t(0), n) for each in matrices)
        if status := gemm(*head, *a, *b, scalar(0), *c, queue, None):
            raise RuntimeError(f"CLBlast returned {status}")

    return run


def seconds_each(call, finish, count):
    """Sampled as the harness does: a warm-up, then the median of three launches."""
    times = []
    for _ in range(1 + DEFAULT.samples):
        began = time.perf_counter()
        for _ in range(count):
            call()
        finish()
        times.append((time.perf_counter() - began) / count)
    return statistics.median(times[1:])


def work(name, params):
    if name == "fft":
        batch, *shape = fft_shape(params)
        return 5 * batch * math.prod(shape) * math.log2(math.prod(shape))
    return 1 if name == "resample" else 2 * params["n"] ** 3


def ratio(target, selector, turns):
    (case,) = select([selector])
    device, name, unit = opened(target.spec), case.entry.name, case.workload.unit_of(case.params)
    measure = partial(Request, case=case, target=target, effort=DEFAULT, first_in_process=False)
    seen = observe(measure(seed=0))
    direct = {"cpu": direct_cpu, "cuda": direct_cuda, "opencl": direct_opencl}[target.spec.api]
    if (call := direct(device, name, case.params)) is None:
        return None
    finish = sys.modules["torch"].cuda.synchronize if direct is direct_cuda else device.finish
    call()
    ours, theirs = [], []
    for turn in range(turns):
        time.sleep(REST_SECONDS)
        theirs.append(unit.value(work(name, case.params), seconds_each(call, finish, seen.size.count)))
        time.sleep(REST_SECONDS)
        ours.append(statistics.median(observe(measure(seed=turn, size=seen.size)).samples))
    ours, theirs = statistics.median(ours), statistics.median(theirs)
    share = ours / theirs if unit.better == "higher" else theirs / ours
    library = f"{seen.details['library']} {seen.details['library_version']}"
    print(f"{selector:44}{ours:11.5g}{theirs:11.5g} {unit.name:7}{share:7.1%}  {library}", flush=True)
    return share


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("device")
    parser.add_argument("only", nargs="?", default="")
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()
    target, shares = find_targets(Choice(devices=[options.device]))[1][0], []
    print(f"{target.spec.name:44}{'ours':>11}{'direct':>11}")
    for selector in ON_CPUS if target.spec.is_cpu else ON_GPUS:
        try:
            shares += [ratio(target, selector, options.turns)] if options.only in selector else []
        except CaseError as error:
            print(f"{selector:44}{error.status}: {error}", flush=True)
            shares += [0] if error.status in ("failed", "wrong") else []
    return any(share is not None and share < TARGET for share in shares)


if __name__ == "__main__":
    sys.exit(main())

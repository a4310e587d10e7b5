"""The numeric suite's own kernels beside their peers, timed in turns. A ratio is the median of the rounds.

    python benchmarks/numeric.py cpu [NAME...]    OpenBLAS, ViennaCL, SciPy and Numba
    python benchmarks/numeric.py gpu0 [NAME...]   cuBLAS, ViennaCL, CuPy and plain CUDA kernels

A NAME is the start of a workload's name. A size that is no rung of the ladder is not tuned: it takes the
knobs of the rung before it in the list. Numba or CuPy must be installed; ViennaCL may be missing.
"""

import argparse
import statistics
import time
from contextlib import contextmanager
from functools import cache
from importlib import import_module

from numeric_peers import viennacl

from crunchmark.errors import Skipped
from crunchmark.measure.child import opened
from crunchmark.measure.selectors import select
from crunchmark.measure.targets import Choice, find_targets
from crunchmark.measure.tuning import prepared, tuned

# The parameter, then its values on a CPU and on a GPU.
SIZES = {
    "blas.copy": ("mib", (256, 150, 500), (256, 600, 4096, 1500)),
    "blas.axpy": ("mib", (256, 150, 500), (256, 600, 4096, 1500)),
    "blas.dot": ("mib", (256, 150, 500), (256, 600, 4096, 1500)),
    "blas.gemv": ("mib", (128, 200, 500), (128, 600, 4096, 1500)),
    "cg": ("edge", (64, 41, 75), (64, 100, 192, 150)),
    "black-scholes": ("millions", (8, 1, 19), (8, 19, 256, 100)),
    "mandelbrot": ("edge", (1024, 500, 2500), (1024, 2500, 8192, 5000)),
    "particle-filter": ("particles", (262144, 50_000, 600_000), (262144, 10**6, 8388608, 5 * 10**6)),
    "video-denoise": ("height", (1080, 480, 1440), (1080, 480, 4320, 2160)),
}
MEMORY = {
    "blas.copy": "memory.copy",
    "blas.axpy": "memory.triad",
    "blas.dot": "memory.read",
    "blas.gemv": "memory.read",
}
PEAKS = {"f32": "fp32", "f64": "fp64", "u32": "int32"}


def stopwatch(launch, finish, most=1 << 30):
    """A function that times one repetition, as the better of two launches of about 10 ms."""

    def timed(count):
        finish()
        began = time.perf_counter()
        launch(count)
        finish()
        return (time.perf_counter() - began) / count

    if (seconds := timed(1)) > 0.1:
        return cache(lambda: timed(1))
    for _ in range(2):
        seconds = timed(count := min(most, max(1, round(0.01 / seconds))))
    return lambda: min(timed(count), timed(count))


def repeating(call):
    def launch(count):
        for _ in range(count):
            call()

    return launch


class Bench:
    def __init__(self, options):
        self.options, self.knobs = options, {}
        self.device = opened(find_targets(Choice(devices=[options.device]))[1][0].spec)
        self.peers = import_module(f"numeric_peers.{'cpu' if self.device.spec.is_cpu else 'gpu'}")

    @contextmanager
    def ours(self, selector):
        """The case, its work and its stopwatch. Its output is checked at the end."""
        (case,) = select([selector])
        if case.params in case.workload.cases():
            self.knobs[case.entry] = tuned(self.device, case)
        with prepared(self.device, case, self.knobs[case.entry]) as job:
            yield case, job.work, stopwatch(job.launch, self.device.finish, job.most)
            job.check()

    def duel(self, ours, theirs):
        """Our seconds and theirs, in turns: on a shared machine the memory's speed changes by the second."""
        rounds = []
        for _ in range(self.options.tries):
            rounds.append((ours(), theirs()))
            self.peers.rest()
        return min(mine for mine, _ in rounds), statistics.median(other / mine for mine, other in rounds)

    def compare(self, selector, yardstick=None, scale=1):
        """`scale` turns the case's work into the yardstick's."""
        with self.ours(selector) as (case, work, ours):
            name, duels = case.entry.name, {}
            if yardstick := yardstick or MEMORY.get(name):
                with self.ours(yardstick) as (_, their_work, theirs):
                    duels[yardstick] = self.duel(ours, lambda: theirs() * work * scale / their_work)
            server = name in MEMORY and viennacl.server(self.device.spec.is_cpu, self.options.viennacl)
            if server and viennacl.fits(name, case.params):
                duels["ViennaCL"] = self.duel(ours, viennacl.stopwatch(server, name, case.params))
            for peer, call in self.peers.PEERS[name](name, **case.params) if name in SIZES else ():
                call()  # it may compile
                duels[peer] = self.duel(ours, stopwatch(repeating(call), self.peers.finish))
            seconds = min([ours(), *(seconds for seconds, _ in duels.values())])
        unit, label = case.workload.unit_of(case.params), " ".join(map(str, [name, *case.params.values()]))
        against = ", ".join(f"{ratio:.2f}x {peer.partition(':')[0]}" for peer, (_, ratio) in duels.items())
        knobs = f"  {self.knobs[case.entry]}" if self.options.knobs else ""
        print(f"{label:26}{unit.value(work, seconds):10.5g} {unit.name:13}{against}{knobs}", flush=True)

    def ends(self, dtype):
        self.compare(f"roofline:dtype={dtype},intensity=0.25", "memory.copy", 4)
        self.compare(f"roofline:dtype={dtype},intensity=512", f"peak.{PEAKS[dtype]}:width=scalar")


def selectors(name, is_cpu):
    param, on_cpu, on_gpu = SIZES[name]
    kinds = dict.fromkeys(
        "".join(f"{key}={value}," for key, value in case.params.items() if key != param)
        for case in select([name])
    )
    return [f"{name}:{kind}{param}={size}" for kind in kinds for size in (on_cpu if is_cpu else on_gpu)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("device")
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--tries", type=int, default=5)
    parser.add_argument("--knobs", action="store_true", help="print the tuner's choices too")
    parser.add_argument("--viennacl", help="ViennaCL's program, if it was built elsewhere")
    arguments = parser.parse_args()
    bench = Bench(arguments)
    for workload in filter(lambda name: name.startswith(tuple(arguments.names)), [*SIZES, "roofline"]):
        is_curve = workload == "roofline"
        for each in PEAKS if is_curve else selectors(workload, bench.device.spec.is_cpu):
            try:
                bench.ends(each) if is_curve else bench.compare(each)
            except Skipped as reason:
                print(f"{each}: {reason}", flush=True)

"""The core suite beside its peers, in one sitting. A peer that is not installed is left out.

python benchmarks/core.py cpu [--rc5 PROGRAM]  likwid-bench; an RC5-72 yardstick that prints keys a second
python benchmarks/core.py gpu [--results FILE] clpeak, vkpeak, plain RC5-72, and each API against CUDA
python benchmarks/core.py cost --device cpu    the time and memory of `crunchmark run`

FILE, from `crunchmark run --device gpu0 --api all`, saves measuring that again.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import plain_rc5
import psutil

from crunchmark.api.results import load
from crunchmark.api.run import run
from crunchmark.machine.cpu import topology
from crunchmark.measure.targets import Choice, find_targets
from crunchmark.results.rows import label
from crunchmark.results.stats import summarize

LIKWID = {
    "peak.fp32 width=scalar": ("MFlops/s", "peakflops_sp_{}_fma"),
    "peak.fp64 width=scalar": ("MFlops/s", "peakflops_{}_fma"),
    "memory.read": ("MByte/s", "load_{}", "sum_{}", "load_mem"),
    "memory.write": ("MByte/s", "store_{}", "store_mem_{}"),
    "memory.copy": ("MByte/s", "copy_{}", "copy_mem_{}"),
    "memory.triad": ("MByte/s", "stream_{}_fma", "stream_mem_{}"),
}
CLPEAK = {
    "peak.fp32 width=scalar": r"Single-precision compute.*?\n\n",
    "peak.fp64 width=scalar": r"Double-precision compute.*?\n\n",
    "peak.int32 width=scalar": r"Integer compute \(.*?\n\n",
    "memory.read": r"Global memory bandwidth.*?\n\n",
    "transfer.to-device memory=pinned": r"enqueueWriteBuffer .*?\n",
    "transfer.to-host memory=pinned": r"enqueueReadBuffer .*?\n",
    "latency.launch": r"Kernel launch latency.*?\n",
}
VKPEAK = {f"{type}-vec4": f"peak.{type} width=vec4" for type in ("fp16", "fp32", "fp64", "int32")}


def measured(selectors, effort="default", **choice):
    with tempfile.TemporaryDirectory() as folder:
        outcome = run(selectors, Choice(**choice), effort=effort, output=Path(folder, "run.json"))
    return outcome.runs[0].results


def by_label(results, api):
    return {label(result): result for result in results if result.status == "ok" and result.api == api}


def report(name, result, peer, figure):
    score = summarize(result)
    share = f"{score.value / result.limit:6.1%} of limit" if result.limit else ""
    line = f"{name:34}{score.value:10.1f} {result.unit:8}"
    ratio = score.value / figure if result.better == "higher" else figure / score.value
    print(f"{line}{peer:26}{figure:10.1f}{ratio:6.2f}x {share}", flush=True)


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def timed_output(program, *arguments):
    """Nothing, where the program is not installed."""
    if not shutil.which(program):
        return ""
    began, text = time.monotonic(), output_of(program, *arguments)
    print(f"{program} took {time.monotonic() - began:.1f} s")
    return text


def likwid(kernel, field, ours):
    """On as much memory as `ours` used, or else within the first cache."""
    threads, mib = topology().usable, ours.details.get("mib")
    kilobytes, iterations = (mib * 2**20 // 1000, 30) if mib else (16 * threads, 100_000)
    group = f"N:{kilobytes}kB:{threads}"
    text = output_of("likwid-bench", "-t", kernel, "-w", group, "-i", str(iterations))
    found = re.search(rf"{field}:\s+([\d.]+)", text)
    return float(found[1]) / 1000 if found else 0


def duel(name, peers, rounds, **choice):
    """One process of ours, then the fastest peer, in turns: a shared host's speed changes by the second."""
    pairs = []
    for _ in range(rounds):
        (result,) = measured([name.replace(" ", ":")], "quick", devices=["cpu"], **choice)
        figure, best = max((peers[peer](result), peer) for peer in peers)
        if not figure:
            sys.exit(f"{best} printed no score: run the peer by hand to see why")
        pairs.append((summarize(result).value, figure, best, result))
    _, figure, best, result = sorted(pairs, key=lambda pair: pair[0] / pair[1])[rounds // 2]
    ratios = [pair[0] / pair[1] for pair in pairs]
    report(" ".join([name, *map(str, choice.values())]), result, best, figure)
    print(f"  ratios from {min(ratios):.2f} to {max(ratios):.2f}; {result.knobs}")


def cpu(options):
    wide = "avx512" in Path("/proc/cpuinfo").read_text()
    for name, (field, *patterns) in LIKWID.items() if shutil.which("likwid-bench") else ():
        kernels = [pattern.format("avx512" if wide else "avx") for pattern in patterns]
        duel(name, {kernel: partial(likwid, kernel, field) for kernel in kernels}, options.rounds)
    yardstick = {"yardstick": lambda _: float(output_of(options.rc5, "1")) / 1e6}
    for isa in ("avx512", "avx2")[not wide :] if options.rc5 else ():
        duel("rc5", yardstick, options.rounds, threads=1, isa=isa)


def gpu(options):
    results = (
        load(options.results)[0].results if options.results else measured([], devices=["gpu0"], api="all")
    )
    by_api = {api: by_label(results, api) for api in ("cuda", "opencl", "vulkan")}
    for api in ("opencl", "vulkan"):
        for name, result in by_api[api].items():
            report(f"{api} {name}"[:33], result, "the same on CUDA", summarize(by_api["cuda"][name]).value)
    (target,) = find_targets(Choice(devices=["gpu0:opencl"]))[1]
    report("rc5", by_api["cuda"]["rc5"], "plain OpenCL C", plain_rc5.sustained(target.spec, 1)[0])
    if text := timed_output("clpeak", "--platform", "0", "--device", "0"):
        print("on", re.search("Device: (.*)", text)[1])
        for name, pattern in CLPEAK.items():
            figures = re.findall(r": +([\d.]+)", "".join(re.findall(pattern, text, re.DOTALL)))
            report(name, by_api["cuda"][name], "clpeak", max(map(float, figures)))
    for test, figure in re.findall(r"(\S+) += ([\d.]+)", timed_output("vkpeak", "0", ",".join(VKPEAK))):
        if result := by_api["vulkan"].get(VKPEAK[test]):
            report(f"vulkan {VKPEAK[test]}", result, "vkpeak", float(figure))


def cost(options):
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"CRUNCHMARK_CACHE": folder, "CRUNCHMARK_DATA": folder, "CUDA_CACHE_PATH": folder}
        for name, extra in (("cold", []), ("warm", []), ("--quick", ["--quick"])):
            command = [sys.executable, "-m", "crunchmark", "run", "--device", options.device, *extra]
            began, peak = time.monotonic(), 0
            process = psutil.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            while process.poll() is None:
                try:
                    peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children()]))
                except psutil.Error:  # a worker has just ended
                    continue
                time.sleep(0.05)
            print(
                f"{name:8}{time.monotonic() - began:6.1f} s {peak / 1e6:6.0f} MB  exit {process.returncode}",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["cpu", "gpu", "cost"])
    parser.add_argument("--rc5")
    parser.add_argument("--rounds", type=int, default=5, help="of `cpu`; the median ratio is shown")
    parser.add_argument("--results")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    {"cpu": cpu, "gpu": gpu, "cost": cost}[arguments.part](arguments)

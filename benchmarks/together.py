"""Co-runs, the RC5 bench and burn-in against their targets. All but `bench` need a GPU.

python benchmarks/together.py corun    its time, and what the CPU and the GPU keep of their rates
python benchmarks/together.py bench    its time on one device
python benchmarks/together.py joules   keys a joule, against plain OpenCL C and our plain kernel, with `spin`
python benchmarks/together.py burn     the share of the power limit in the heaviest phase
"""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import plain_rc5

from crunchmark.measure.effort import DEFAULT
from crunchmark.measure.targets import Choice, find_targets
from crunchmark.measure.together.rounds import Rounds
from crunchmark.measure.together.settings import Setting, assign_cases, bench_settings
from crunchmark.results import burn, corun, file, rows, stats


def report(name, figure, target, met):
    print(f"{name:52}{figure:>12}   target {target:10}{'met' if met else 'MISSED'}", flush=True)


def measured(options, *command):
    """The run that a command saves, and its seconds from start to end."""
    path, began = options.folder / f"{options.what}.json", time.perf_counter()
    subprocess.run([sys.executable, "-m", "crunchmark", *command, "-o", path, "--force"], check=True)
    return file.read(path).runs[0], time.perf_counter() - began


def time_corun(options):
    run, seconds = measured(options, "corun", "--device", "cpu", "--device", options.device)
    report("corun on a CPU and a GPU", f"{seconds:.1f} s", "60 s", seconds <= 60)
    alone = corun.best_alone(run.results)
    for result in run.results:
        if result.sharing.setting == "together auto":
            kept = 1 - corun.lost(result, alone)
            report(
                f"{rows.place(result)} keeps, under auto, with every thread",
                f"{kept:.1%}",
                "98%",
                kept >= 0.98,
            )


def time_bench(options):
    _, seconds = measured(options, "rc5", "bench", "--device", options.device)
    report(f"rc5 bench on {options.device}", f"{seconds:.1f} s", "40 s", seconds <= 40)


def keys_per_joule(options):
    def arrange(loads):
        ours, theirs = loads
        plain = next(each for each in bench_settings([theirs]) if each.name == "plain spin")
        return [Setting("default", {ours: "auto"}), plain]

    _, targets = find_targets(Choice(devices=[options.device, f"{options.device}:opencl"]))
    rounds = Rounds(
        assign_cases([], targets), arrange, replace(DEFAULT, processes=1), 0, lambda progress: None
    )
    rounds.run(lambda: "use", lambda: None)
    figures = {
        f"{rows.place(result)} {result.sharing.setting}": (stats.value_of(result), stats.watts(result))
        for result in rounds.results()
    } | {"plain OpenCL C": plain_rc5.sustained(targets[1].spec)}
    for name, (rate, watts) in figures.items():
        print(f"{name}: {rate:,.0f} Mkeys/s, {watts:.0f} W, {rate / watts:.1f} Mkeys/J")
    ours, _, theirs = (rate / watts for rate, watts in figures.values())
    report("keys a joule, over plain OpenCL C", f"{ours / theirs:.2f}x", "1.2x", ours / theirs >= 1.2)


def burn_power(options):
    run, _ = measured(options, "burn", "--for", options.time)
    on_gpu = [result for result in run.results if result.device == options.device]
    heaviest = max(on_gpu, key=lambda result: burn.share_of_power_limit(result) or 0)
    share = burn.share_of_power_limit(heaviest) or 0
    report(f"share of the power limit in {heaviest.workload}", f"{share:.1%}", "95%", share >= 0.95)


if __name__ == "__main__":
    parts = {"corun": time_corun, "bench": time_bench, "joules": keys_per_joule, "burn": burn_power}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=parts)
    parser.add_argument("--device", default="gpu0")
    parser.add_argument("--for", dest="time", default="1m", help="how long to burn")
    parser.add_argument("--folder", type=Path, help="keep the result file here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.folder = options.folder or Path(scratch)
        parts[options.what](options)

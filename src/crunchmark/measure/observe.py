"""One case in one worker process: prepare, tune, time and verify."""

from __future__ import annotations

import math
import statistics
import time
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from crunchmark.errors import Skipped, Wrong
from crunchmark.kernel import TYPES
from crunchmark.machine.processor import is_virtual
from crunchmark.machine.sensors import Metered, Sensors, open_sensors
from crunchmark.measure import child, storable
from crunchmark.measure.effort import Effort
from crunchmark.measure.host import HostCpu
from crunchmark.measure.targets import Target
from crunchmark.measure.timing import LAUNCH_SECONDS, LONG_CALL_SECONDS, Size, Timer
from crunchmark.measure.tuning import Memory, prepared, restored, tuned
from crunchmark.measure.waiting import Feeder
from crunchmark.results.model import Arithmetic, Params
from crunchmark.workloads.base import Job, Unit
from crunchmark.workloads.catalog import Case

if TYPE_CHECKING:
    from crunchmark.backends.base import Device

_IMPOSSIBLE = 1.25  # times the limit
_CLOCK_RAMP_SECONDS = 0.1
_PERCENTILES = (50, 90, 99)
_LOW_CLOCK = (
    "The GPU ran at under half its top clock. Unless that is your setting, the work is too light to raise "
    "it, and the score depends on what ran before: hold the clock with `nvidia-smi --lock-gpu-clocks`."
)


@dataclass(frozen=True, kw_only=True)
class Request:
    case: Case
    target: Target
    effort: Effort
    seed: int
    first_in_process: bool = True
    meter: bool = False
    tuning: Memory = "use"
    knobs: Params | None = None
    size: Size | None = None
    """With `knobs`, what an earlier process found out."""


@dataclass(kw_only=True)
class Observation:
    knobs: Params
    samples: list[float] = field(default_factory=list)
    size: Size | None = None
    verified: bool = False
    input: str | None = None
    limit: float | None = None
    host_cpu: float | None = None
    metered: Metered | None = None
    arithmetic: Arithmetic | None = None
    details: Params = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    once_seconds: float = 0
    """Time spent on what later processes need not repeat."""


@cache
def sensors_of(device: str, pci: str | None) -> Sensors:
    return open_sensors({} if device == "cpu" else {device: pci})


def observe(request: Request) -> Observation:
    case, began = request.case, time.monotonic()
    if missing := case.workload.missing():
        raise Skipped(missing)
    device = child.opened(request.target.spec)
    if request.knobs is None:
        seen = Observation(knobs=tuned(device, case, request.tuning))
    else:
        seen = Observation(knobs=restored(device, case, request.knobs))
    seen.once_seconds = time.monotonic() - began
    unit = case.workload.unit_of(case.params)
    with prepared(device, case, seen.knobs, request.seed) as job:
        if job.score:
            _ask_engine(job, request, seen)
        else:
            _time(Timer(device, job), unit, request, seen)
        seen.verified, seen.input = job.check is not None, job.input
        seen.details = storable.details(job.details | seen.details)
        if job.arithmetic:
            dtype, operations, size = job.arithmetic
            per_second = 1 / unit.value(job.work, 1) if unit.better == "higher" else unit.value(job.work, 1)
            seen.arithmetic = Arithmetic(
                dtype=dtype, operations=float(operations * per_second), bytes=float(size * per_second)
            )
    seen.samples = [storable.sample(each) for each in seen.samples]
    return seen


def _ask_engine(job: Job, request: Request, seen: Observation) -> None:
    assert job.score
    began = time.monotonic()
    while len(seen.samples) < request.effort.samples and time.monotonic() - began < LONG_CALL_SECONDS:
        job.reset()
        job.launch(1)
        seen.samples.append(job.score())
        _check(job)


def _time(timer: Timer, unit: Unit, request: Request, seen: Observation) -> None:
    device, job, effort = timer.device, timer.job, request.effort
    sensors = sensors_of(request.target.device, device.spec.pci)
    seen.size = size = timer.ready(request.size, _CLOCK_RAMP_SECONDS if request.first_in_process else 0)
    if request.size is None:
        timer.check_scaling(size)
    earlier_clock_hz = device.clock_hz()  # a neighbour on the same core can only lower a reading
    job.reset()
    device.finish()
    with HostCpu() as host:
        seconds = timer.samples(size, effort.sample_seconds, effort.samples, effort.most_samples)
    own_clock_hz = max(device.clock_hz() or 0, earlier_clock_hz or 0)
    status = sensors.status(request.target.device)
    clock_hz = own_clock_hz or status.clock_hz
    _check(job)
    seen.samples = [unit.value(job.work, each) for each in seconds]
    try:
        seen.limit = _limit(device, job, unit, clock_hz, statistics.median(seen.samples))
    except Wrong:  # had this process been paused after its samples, the clock would have read as idle
        timer.warm_up(size, _CLOCK_RAMP_SECONDS)
        clock_hz = device.clock_hz() or sensors.status(request.target.device).clock_hz or clock_hz
        seen.limit = _limit(device, job, unit, clock_hz, statistics.median(seen.samples))
    if request.meter and (window := sensors.window_seconds(request.target.device)):
        began = time.monotonic()
        seen.metered, host = _meter(timer, size, sensors, window)
        seen.once_seconds += time.monotonic() - began
    if job.percentiles:
        seen.details |= _percentiles(timer, size, effort)
    seen.host_cpu = None if device.spec.is_cpu else host.cores
    facts = {
        "clock_mhz": clock_hz and round(clock_hz / 1e6),
        "celsius": status.celsius,
        "link": status.pcie_link,
    }
    seen.details |= {name: value for name, value in facts.items() if value}
    throttles = [reason for reason in status.throttles if reason != "power cap"]  # that one is normal
    seen.warnings = timer.warnings + [
        f"The device was throttled ({why}): check its cooling." for why in throttles
    ]
    if sensors.is_dozing(request.target.device, status):
        seen.warnings.append(_LOW_CLOCK)


def _check(job: Job) -> None:
    if job.check:
        job.check()


def _limit(device: Device, job: Job, unit: Unit, clock_hz: float | None, value: float) -> float | None:
    if job.limit == "memory":
        per_second = device.spec.bytes_per_second
    else:
        per_cycle = device.operations_per_cycle(TYPES[job.limit]) if job.limit else None
        per_second = per_cycle and clock_hz and per_cycle * clock_hz
    if not per_second:
        return None
    limit = unit.value(per_second, 1)
    # A virtual machine may name an older processor than it has, and its sibling threads may be whole cores.
    if value > limit * _IMPOSSIBLE * (4 if device.spec.is_cpu and is_virtual() else 1):
        raise Wrong(f"{value:,.0f} {unit.name} is beyond the hardware's limit of {limit:,.0f}")
    return limit if value <= limit * _IMPOSSIBLE else None


def _meter(timer: Timer, size: Size, sensors: Sensors, window: float) -> tuple[Metered, HostCpu]:
    """Power and host CPU under long launches, as in real use."""
    scale = max(1, Feeder(timer.device).launch_seconds / max(size.seconds, LAUNCH_SECONDS))
    count = min(timer.job.most, int(size.count * scale))
    long = Size(count, size.seconds * count / size.count)
    timer.job.reset()
    meter = sensors.meter()
    ends = time.monotonic() + window * 1.02
    with HostCpu() as host:
        for _ in timer.launches(long, lambda: time.monotonic() < ends):
            with host.aside():
                meter.sample()
    metered = meter.stop()
    _check(timer.job)
    return metered, host


def _percentiles(timer: Timer, size: Size, effort: Effort) -> Params:
    """Of single repetitions. Each needs enough of them to lie within the data."""
    calls = min(1000, int(25 * effort.sample_seconds * size.count / size.seconds))
    times = sorted(timer.once(1) for _ in range(calls))
    known = [rank for rank in _PERCENTILES if calls * (100 - rank) >= 100]
    return {f"p{rank}_ms": times[math.ceil(calls * rank / 100) - 1] * 1e3 for rank in known}

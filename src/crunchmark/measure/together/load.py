"""A job as the load on a device, from inside its worker."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import count as count_up
from random import getrandbits
from typing import TYPE_CHECKING

from crunchmark.errors import CaseError, Skipped, Unsupported
from crunchmark.measure import child, storable
from crunchmark.measure.host import HostCpu
from crunchmark.measure.targets import Target
from crunchmark.measure.timing import Timer
from crunchmark.measure.tuning import Memory, prepared, tuned
from crunchmark.measure.waiting import SHORT_SECONDS, Feeder, Finished, Launch
from crunchmark.results.model import Params, Result
from crunchmark.workloads.base import Job
from crunchmark.workloads.catalog import Case, all_recorded

if TYPE_CHECKING:
    from crunchmark.backends.base import Device

MOST_UNCHECKED_LAUNCHES = 1000
"""RC5 reports its planted keys through a ring, which must be read before it is full."""


@dataclass(frozen=True)
class Load:
    """One variant of a case, on one target."""

    target: Target
    case: Case = field(hash=False)
    knobs: Params = field(default_factory=dict, hash=False)

    def result(self, params: Params, error: CaseError | None = None) -> Result:
        """Its row before any sample. `params` tell it from the rows of a plain run."""
        workload = self.case.workload
        unit = workload.unit_of(self.case.params)
        return Result(
            workload=workload.name,
            params=self.case.recorded_params | params,
            revision=workload.revision,
            device=self.target.device,
            api=self.target.spec.api,
            status=error.status if error else "ok",
            reason=str(error) if error else None,
            log=error.log if error else None,
            unit=unit.name,
            better=unit.better,
            knobs=all_recorded(self.knobs),
        )


@dataclass(frozen=True, kw_only=True)
class Stretch:
    """What a device did within a window."""

    rate: float
    host_cpu: float
    verified: bool
    input: str | None
    details: Params


@dataclass
class Held:
    """A job that stays prepared until its process ends."""

    device: Device
    job: Job
    seconds_each: float


_held: dict[Load, Held] = {}
_until_exit = ExitStack()


def tune(target: Target, case: Case, memory: Memory) -> Load:
    """Raises where the case cannot be a load on this target."""
    if missing := case.workload.missing():
        raise Skipped(missing)
    load = Load(target, case, tuned(child.opened(target.spec), case, memory))
    hold(load)
    return load


def hold(load: Load) -> Held:
    if load not in _held:
        device = child.opened(load.target.spec)
        job = _until_exit.enter_context(prepared(device, load.case, load.knobs, getrandbits(32)))
        if job.score:
            raise Unsupported("it times itself, so it cannot be held to a common window")
        size = Timer(device, job).calibrate(SHORT_SECONDS)
        _held[load] = Held(device, job, size.seconds / size.count)
    return _held[load]


def release() -> None:
    """An engine's job may hold files, which would outlast the process."""
    _held.clear()
    _until_exit.close()


def make_ready(load: Load) -> float:
    """Returns the seconds of one repetition, which is the shortest launch."""
    held = hold(load)
    held.job.reset()
    held.device.finish()
    return held.seconds_each


def crunch(load: Load, mode: str, begin: float, end: float) -> None:
    """Post a `Stretch` for the window, whose times are on `perf_counter`, a clock that processes share.

    The device also works before the window, and after it until the parent's note says that all are through,
    so that no counted launch has the machine to itself. Only a return vouches for the output.
    """
    held = hold(load)
    _fill(held, mode, lambda: time.perf_counter() < begin)
    child.post(_count(held, load, mode, end, longest=(end - begin) / 2))
    notes: list[object] = []

    def awaited() -> bool:
        if note := child.take(wait=False):
            notes.append(note)
        return not notes

    _fill(held, mode, awaited)
    if not notes:
        child.take()
    if held.job.check:
        held.job.check()


def _fill(held: Held, mode: str, more: Callable[[], bool]) -> None:
    """Short launches, which stop promptly and show how fast the device is now."""
    short = max(1, min(held.job.most, round(SHORT_SECONDS / held.seconds_each)))
    launch, started = Launch(short, partial(held.job.launch, short)), count_up()
    feeder = Feeder(held.device, mode, most=short, seconds_each=held.seconds_each)
    done = list(feeder.run(lambda _: launch if next(started) < MOST_UNCHECKED_LAUNCHES and more() else None))
    if done:
        held.seconds_each = sum(each.seconds for each in done) / (short * len(done))


def _count(held: Held, load: Load, mode: str, end: float, longest: float) -> Stretch:
    job, began = held.job, time.perf_counter()
    feeder = Feeder(held.device, mode, most=job.most, seconds_each=held.seconds_each)
    counts: list[int] = []
    done: list[Finished[object]] = []

    def supply(wanted: int) -> Launch[object] | None:
        each = feeder.seconds_each or held.seconds_each
        left = end - time.perf_counter() - sum(counts[len(done) :]) * each
        if len(counts) < 2:  # it takes two launches to show the gap between them
            left = longest
        elif left < max(each, SHORT_SECONDS) / 2:
            return None
        counts.append(max(1, min(wanted, round(min(left, longest) / each))))
        return Launch(counts[-1], partial(job.launch, counts[-1]))

    with HostCpu() as host:
        for finished in feeder.run(supply):
            done.append(finished)
    wall = time.perf_counter() - began
    seconds = wall if job.blocking else steady_seconds(done, wall)
    unit = load.case.workload.unit_of(load.case.params)
    waited = feeder.mode if mode == "auto" and held.device.queued else None
    return Stretch(
        rate=storable.sample(unit.value(sum(counts) * job.work, seconds)),
        host_cpu=host.cores,
        verified=job.check is not None,
        input=job.input,
        details=storable.details({**job.details, "waited": waited}),
    )


def steady_seconds(done: list[Finished[object]], wall: float) -> float:
    """What these launches take in an endless series: each its own time, and one gap.

    The wall clock would add the sleep after the last launch, so it serves only to check the device's.
    """
    busy, idle = sum(each.seconds for each in done), sum(each.idle_seconds for each in done)
    if not wall / 1.5 <= busy + idle <= wall * 1.02:
        return wall
    return busy + idle * len(done) / (len(done) - 1)

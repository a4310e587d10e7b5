"""Pick a workload's knobs for a device, and remember the choice."""

from __future__ import annotations

import inspect
import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import llvmlite
import numpy as np

from crunchmark.backends import cache
from crunchmark.errors import Unsupported
from crunchmark.measure import storable
from crunchmark.measure.timing import Timer
from crunchmark.results.model import Params, Scalar
from crunchmark.workloads.base import Job, Setup
from crunchmark.workloads.catalog import Case, recorded

if TYPE_CHECKING:
    from crunchmark.backends.base import Device
    from crunchmark.machine.conditions import Watch

Memory = Literal["use", "read", "renew"]
"""What to do with the cache: read and write it, only read it, or only write it."""

BUDGET_SECONDS = 4.0
_TRIAL_SECONDS = 0.008
_TRIAL_LAUNCHES = 3
_WORTHWHILE = 1.005
_BUSY_CORES = 0.5


def tuning_memory(watch: Watch) -> Memory:
    """A choice that was made beside a busy neighbour would outlive the neighbour."""
    return "read" if watch.other_load() > _BUSY_CORES else "use"


@contextmanager
def prepared(device: Device, case: Case, knobs: Params, seed: int = 0) -> Iterator[Job]:
    """A job that has run once, so that nothing is left to compile. Its memory is freed at the end."""
    apis = case.workload.apis
    if apis and device.spec.api not in apis:
        raise Unsupported(f"{case.workload.name} runs only through {', '.join(apis)}: see --device and --api")
    with device.scope():
        job = case.workload.prepare(Setup(device, case.arguments, knobs, np.random.default_rng(seed)))
        try:
            job.reset()
            job.warm_up() if job.warm_up else job.launch(1)
            yield job
        finally:
            job.close()


def tuned(device: Device, case: Case, memory: Memory = "use") -> Params:
    if not (space := _space(device, case)):
        return {}
    identity = replace(device.spec, index=0, uuid=None, pci=None)  # like cards share a choice
    key = (
        case.entry.name,
        case.workload.revision,
        _source(case),
        case.params,
        space,
        identity,
        llvmlite.__version__,
    )
    if memory != "renew" and (stored := cache.load(*key)):
        return json.loads(stored)  # type: ignore[no-any-return]
    rates: list[float] = []
    knobs = search(space, lambda knobs: _rate(device, case, knobs, rates))
    if memory != "read":
        cache.store(json.dumps(knobs).encode(), *key)
    return knobs


def restored(device: Device, case: Case, knobs: Params) -> Params:
    """The choices that a result records, with each path as the workload offers it."""
    texts = {name: value for name, value in knobs.items() if isinstance(value, str)}
    space = _space(device, case) if texts else {}
    return knobs | {
        name: next((each for each in space.get(name, ()) if recorded(each) == text), text)
        for name, text in texts.items()
    }


def search(
    space: Mapping[str, Sequence[Scalar]], rate: Callable[[Params], float], seconds: float = BUDGET_SECONDS
) -> Params:
    """Vary one knob at a time from the best variant so far, until all are tried or time is up."""
    best = {name: values[0] for name, values in space.items()}
    trials = [(name, value) for name, values in space.items() for value in values[1:]]
    deadline, best_rate = time.monotonic() + seconds, rate(best) if trials else 0
    for name, value in trials:
        if time.monotonic() > deadline:
            break
        if (trial_rate := rate(best | {name: value})) > best_rate * _WORTHWHILE:
            best, best_rate = best | {name: value}, trial_rate
    return best


def _space(device: Device, case: Case) -> dict[str, list[Scalar]]:
    offered = case.workload.knobs(device, case.params) if case.workload.knobs else {}
    return {name: [*map(storable.knob, values)] for name, values in offered.items()}


def _rate(device: Device, case: Case, knobs: Params, earlier: list[float]) -> float:
    with prepared(device, case, knobs) as job:
        timer = Timer(device, job)
        guess = round(earlier[-1] * _TRIAL_SECONDS / job.work) if earlier else 1
        size = timer.calibrate(_TRIAL_SECONDS, max(1, guess))
        if not earlier:
            timer.warm_up(size)
        earlier.append(job.work * size.count / min(timer.once(size.count) for _ in range(_TRIAL_LAUNCHES)))
        return earlier[-1]


def _source(case: Case) -> bytes:
    """The files that define the workload, so that an edited kernel is tuned again."""
    function = getattr(case.workload.prepare, "func", case.workload.prepare)
    path = Path(inspect.getfile(function))
    paths = sorted(path.parent.glob("*.py")) if path.name == "__init__.py" else [path]
    return b"".join(path.read_bytes() for path in paths if path.is_file())

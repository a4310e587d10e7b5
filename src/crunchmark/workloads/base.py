"""What a workload declares, and what it hands to the harness."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import numpy as np

    from crunchmark.backends.base import Buffer, Device
    from crunchmark.results.model import Params, Scalar
    from crunchmark.workloads.engines.assets import Asset

Values = Mapping[str, Any]
"""A case's parameters, or a variant's knobs."""


@dataclass(frozen=True)
class Unit:
    """A rate is work per second over `scale`. A duration is seconds per work over `scale`."""

    name: str
    scale: float = 1.0
    better: Literal["higher", "lower"] = "higher"

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or self.better not in ("higher", "lower"):
            raise ValueError('a Unit takes a name, a scale, and "higher" or "lower"')

    def value(self, work: float, seconds: float) -> float:
        return (work / seconds if self.better == "higher" else seconds / work) / self.scale


GFLOPS = Unit("GFLOPS", 1e9)
GIOPS = Unit("GIOPS", 1e9)
GBPS = Unit("GB/s", 1e9)
MKEYS = Unit("Mkeys/s", 1e6)
SECONDS = Unit("s", 1, "lower")
MILLISECONDS = Unit("ms", 1e-3, "lower")
MICROSECONDS = Unit("us", 1e-6, "lower")
NANOSECONDS = Unit("ns", 1e-9, "lower")


@dataclass(frozen=True)
class Setup:
    """What a workload is given to prepare one case."""

    device: Device
    params: Values
    knobs: Values
    random: np.random.Generator


@dataclass(frozen=True, kw_only=True)
class Job:
    """A prepared case. The harness calls `reset`, times calls of `launch`, then calls `check`."""

    launch: Callable[[int], object]
    """Start `count` repetitions of the work. It need not wait for them."""
    work: float
    """What one repetition counts for in the workload's unit: operations, bytes or items."""
    check: Callable[[], None] | None
    """Raise `Wrong` unless the launches since `reset` wrote the right output. None: unverified."""
    reset: Callable[[], object] = lambda: None
    """Restore the inputs and spoil the outputs, so that only later launches can satisfy `check`."""
    outputs: Sequence[Buffer] = ()
    """Buffers that come out bit for bit the same from every `reset` and launch of one count."""
    most: int = 1 << 30
    """The largest count that one launch takes."""
    limit: str | None = None
    """What bounds the rate: `memory`, or the multiply-adds of a type such as `f32`."""
    arithmetic: tuple[str, float, float] | None = None
    """The type, operations and bytes of one repetition, which place it on the roofline."""
    details: Params = field(default_factory=dict)
    """Facts to record, read after `check`: sizes, a library's version, an error norm."""
    input: str | None = None
    """The SHA-256 of an outside input."""
    blocking: bool = False
    """`launch` waits for its own work, which is not on the device's queue: use the wall clock."""
    score: Callable[[], float] | None = None
    """An engine's own figure for the last launch. Each launch is then one sample, and is checked."""
    warm_up: Callable[[], object] | None = None
    """A cheaper first call that compiles what `launch` needs, for work that takes seconds."""
    percentiles: bool = False
    """Time each repetition too, and record the percentiles."""
    close: Callable[[], object] = lambda: None
    """Release what the device does not track: files, sessions, library plans."""


@dataclass(frozen=True, kw_only=True)
class Workload:
    """Something to measure. Raise `revision` whenever scores stop being comparable."""

    name: str
    summary: str
    unit: Unit | Callable[[Values], Unit]
    prepare: Callable[[Setup], Job]
    """Raises `Unsupported` or `Skipped` where the case cannot run."""
    suite: str | None = None
    revision: int = 1
    params: Mapping[str, Sequence[Scalar]] = field(default_factory=dict)
    """Every parameter, with the values that a selector may give it."""
    open_params: Sequence[str] = ()
    """Parameters that also take unlisted values of their type, such as a path or a size."""
    path_params: Sequence[str] = ()
    """Those whose unlisted values name a file, which a suite looks for in its own folder."""
    defaults: Sequence[Params] | None = None
    """The cases that the bare name selects. None: every combination of `params`."""
    knobs: Callable[[Device, Values], Mapping[str, Sequence[Scalar]]] | None = None
    """The choices that the tuner tries on a device, each knob's best guess first."""
    assets: Callable[[Values], Sequence[Asset]] = lambda params: ()
    """The downloads that a case needs."""
    apis: Sequence[str] = ()
    """The APIs that it can use, if not all. Unless the user names one, a GPU gets the fastest of these."""
    missing: Callable[[], str | None] = lambda: None
    """What must be installed first, with the command. It must be quick, and import nothing heavy."""
    untested: str | None = None
    """The part that has never met the real program, input or hardware."""
    metered: bool = False
    """Measure its power in a default run too, which takes seconds."""
    isolated: bool = False
    """Give each case a process of its own."""
    environment: Callable[[], Mapping[str, str]] = dict
    """Variables for the process of an isolated case."""
    runs_commands: bool = False
    """Parameters reach a program or an interpreter, so a result file may repeat only listed values."""
    deadline_seconds: float = 60
    """How long one process may spend on one case."""

    def cases(self) -> list[Params]:
        if self.defaults is not None:
            return [dict(params) for params in self.defaults]
        return [dict(zip(self.params, values, strict=True)) for values in product(*self.params.values())]

    def unit_of(self, params: Values) -> Unit:
        return self.unit if isinstance(self.unit, Unit) else self.unit(params)

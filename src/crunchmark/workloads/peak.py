"""Peak arithmetic: independent chains of `x = a * x + b`, exact in their type.

The chains carry on from launch to launch, and a closed form says where they must be after all of them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from crunchmark.kernel import F16, F32, F64, U16, U32, Array, Kernel, Type, Value
from crunchmark.workloads.base import GFLOPS, GIOPS, Job, Setup, Values, Workload
from crunchmark.workloads.patterns import expect_equal, new_seed

if TYPE_CHECKING:
    from crunchmark.backends.base import Device

WIDTHS = {"scalar": 1, "vec4": 4}
LAP = 1008
"""Steps between two wraps of a float chain: as many as fp16 can count exactly."""
_MOST_LAPS = 2000  # lavapipe ends a shader's loops after 65,535 iterations in all


class Counter:
    """Floats count up in whole numbers and wrap at an odd modulus, so they never round and never settle."""

    def __init__(self, type: Type, random: np.random.Generator) -> None:
        self.half = {F16: 1 << 10, F32: 1 << 23, F64: 1 << 39}[type]
        self.modulus = 2 * self.half - 9
        self.a, self.b = 1, int(random.integers(self.half // LAP)) + 1
        self.lowest, self.highest = -self.half, self.modulus - self.half - 1

    def wrap(self, k: Kernel, x: Value) -> Value:
        return k.select(x > self.highest, x - self.modulus, x)

    def after(self, start: Any, steps: int) -> Any:
        x = start + self.b * steps % self.modulus
        return np.where(x > self.highest, x - self.modulus, x)


class Congruence:
    """Integers follow a linear congruential generator of full period."""

    def __init__(self, type: Type, random: np.random.Generator) -> None:
        self.modulus = 1 << type.bits
        self.a, self.b = new_seed(random) & ~7 | 5, new_seed(random) | 1
        self.lowest, self.highest = 0, self.modulus - 1

    def wrap(self, k: Kernel, x: Value) -> Value:
        return x

    def after(self, start: Any, steps: int) -> Any:
        power = pow(self.a, steps, self.modulus * (self.a - 1))
        series = (power - 1) // (self.a - 1) * self.b  # b (1 + a + a² + ...)
        return (start * (power % self.modulus) + series % self.modulus) & self.highest


def run_chains(
    k: Kernel, state: Array, laps: Value, a: Value, b: Value, *, rule: Counter | Congruence, knobs: Values
) -> None:
    count = knobs["chains"]
    a, b = _spread(k, a, b, state.type)
    places = [(k.group * count + chain) * k.size + k.local for chain in range(count)]
    chains = [k.variable(state[place]) for place in places]
    for _ in k.loop(laps):
        for _ in k.loop(LAP // knobs["unroll"]):
            xs = [chain.value for chain in chains]
            for _ in range(knobs["unroll"]):
                xs = [k.fma(x, a, b) for x in xs]
            for chain, x in zip(chains, xs, strict=True):
                chain.value = x
        for chain in chains:
            chain.value = rule.wrap(k, chain.value)
    for place, chain in zip(places, chains, strict=True):
        state[place] = chain.value


def _spread(k: Kernel, a: Value, b: Value, type: Type) -> tuple[Value, Value]:
    if type != F16.vector(4):
        return a.astype(type), b.astype(type)
    # NVIDIA's second fp16 unit cannot broadcast half a register. As a <= b, this pair is equal, unseen.
    pair = [half.astype(F16) for half in (a, k.minimum(a, b))]
    # An fp16 counter can only step by one. As a constant, that saves a register read, which bounds the rate.
    return k.vector(*pair * 2), k.constant(1, F16).astype(type)


def prepare(type: Type, setup: Setup) -> Job:
    device, knobs, width = setup.device, setup.knobs, WIDTHS[setup.params["width"]]
    device.require(type)
    rule = (Counter if type.kind == "f" else Congruence)(type, setup.random)
    groups = device.filling_groups(knobs["group"])
    count = groups * knobs["group"] * knobs["chains"] * width
    # Every group starts from the same random values, so the host works out one group's answer.
    start = setup.random.integers(rule.lowest, rule.highest, count // groups, endpoint=True)
    initial = device.upload(np.tile(start.astype(type), groups))
    state = device.empty(type, count)
    scalar = F32 if type == F16 else U32 if type == U16 else type
    kernel = partial(run_chains, rule=rule, knobs=knobs)
    run = device.compile(kernel, state.view(type.vector(width)), U32, scalar, scalar, group=knobs["group"])
    launched: list[int] = []

    def reset() -> None:
        device.copy(state, initial)
        launched.clear()

    def launch(laps: int) -> None:
        run(groups, laps, rule.a, rule.b)
        launched.append(laps)

    def check() -> None:
        expected, bits = rule.after(start, sum(launched) * LAP).astype(type), f"u{type.size}"
        expect_equal(device.download(state).view(bits).reshape(groups, -1), expected.view(bits))

    work = 2 * LAP * count
    return Job(
        launch=launch, work=work, check=check, reset=reset, outputs=[state], most=_MOST_LAPS, limit=type.name
    )


def choices(type: Type, device: Device, params: Values) -> Mapping[str, Sequence[int]]:
    # A CPU hides latency with as many chains as its registers hold. A GPU has other items for that.
    width = WIDTHS[params["width"]]
    packed = 2 if type == F16 and width > 1 else 1  # values in one of a GPU's registers
    chains = [values // width for values in ((12, 16) if device.lockstep else (12 * packed,))]
    return {"chains": chains, "unroll": [84], "group": device.group_sizes(type)[:1]}


WORKLOADS = [
    Workload(
        name=f"peak.{name}",
        summary=f"Multiply-adds on {type.bits}-bit {'floats' if type.kind == 'f' else 'integers'}",
        suite="core",
        unit=GFLOPS if type.kind == "f" else GIOPS,
        params={"width": tuple(WIDTHS)},
        knobs=partial(choices, type),
        prepare=partial(prepare, type),
    )
    for name, type in {"fp16": F16, "fp32": F32, "fp64": F64, "int16": U16, "int32": U32}.items()
]

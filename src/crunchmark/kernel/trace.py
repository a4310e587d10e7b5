"""Tracing: run a Python function once, and record what it does to symbolic values."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from crunchmark.kernel.types import BOOL, U32, Type
from crunchmark.kernel.values import COMPARISONS, Operand, Value


@dataclass(eq=False)
class Array:
    """A buffer as a kernel sees it. Nothing checks an index, which must be below `count` and 2**31."""

    kernel: Kernel
    name: str
    type: Type
    count: int
    shared: bool = False
    written: bool = False
    atomic: bool = False

    def __getitem__(self, index: Operand) -> Value:
        return self.kernel.record("load", self.type, self._index(index), detail=self)

    def __setitem__(self, index: Operand, value: Operand) -> None:
        self.store(index, value)

    def store(self, index: Operand, value: Operand, *, streaming: bool = False) -> None:
        """A streaming store bypasses a CPU's caches, so the line is not read before it is written."""
        self.written = True
        code = "stream" if streaming else "store"
        self.kernel.record(
            code, self.type, self._index(index), self.kernel.coerce(value, self.type), detail=self
        )

    def prefetch(self, index: Value) -> None:
        """Ask a CPU to cache the line of the first item's element. It may lie outside the buffer."""
        if index.stride is None:
            raise TypeError("a prefetch's index must be the same or adjacent across a group")
        if self.kernel.lockstep:  # a GPU hides the wait behind other groups
            self.kernel.record("prefetch", BOOL, self._index(index), detail=self)

    def append(self, *words: Operand) -> None:
        """Add a record atomically. Word 0 counts the records; the other words hold the latest, in a ring."""
        self.atomic = self.written = True
        number = self.kernel.record("claim", U32, detail=self)
        first = number % ((self.count - 1) // len(words)) * len(words) + 1
        for offset, word in enumerate(words):
            self[first + offset] = word

    def _index(self, index: Operand) -> Value:
        if isinstance(index, Value) and index.type == Type("i", 32):
            return index.astype(U32)
        return self.kernel.coerce(index, U32)


class Variable:
    """A value that a loop or a condition can change, through `.value`."""

    def __init__(self, initial: Value) -> None:
        self._slot = initial.kernel.record("variable", initial.type, initial)

    @property
    def value(self) -> Value:
        return self._slot.kernel.record("get", self._slot.type, self._slot)

    @value.setter
    def value(self, value: Operand) -> None:
        kernel, type = self._slot.kernel, self._slot.type
        kernel.record("set", type, self._slot, kernel.coerce(value, type))


class Kernel:
    """The first argument of a kernel function, by convention `k`.

    A launch runs `groups` groups of `size` work items. This one is number `local` of group `group`, and
    number `item` of all.
    """

    def __init__(self, size: int, lockstep: bool) -> None:
        self.size, self.lockstep = size, lockstep
        self.operations: list[Value] = []
        self.blocks: list[Value] = []
        self.arrays: list[Array] = []
        self.group = self.record("group", U32)
        self.local = self.record("local", U32)
        self.item = self.group * size + self.local

    def constant(self, number: float, type: Type) -> Value:
        if type.kind == "f" and not math.isfinite(number):
            raise TypeError(f"a constant must be finite, not {number}")
        if type.kind != "f":
            if number != int(number):
                raise TypeError(f"{number} is not of type {type}")
            lowest = -(1 << type.bits - 1) if type.kind == "i" else 0
            number = (int(number) - lowest) % (1 << type.bits) + lowest
        return self.coerce(self.record("constant", type.scalar, detail=number), type)

    def variable(self, initial: Operand, type: Type | None = None) -> Variable:
        return Variable(self.coerce(initial, type or _common_type([initial])))

    def vector(self, *elements: Operand) -> Value:
        type = _common_type(elements).scalar
        values = [self.coerce(element, type) for element in elements]
        return values[0] if len(values) == 1 else self.record("vector", type.vector(len(values)), *values)

    def fma(self, a: Operand, b: Operand, c: Operand) -> Value:
        """`a * b + c`, as one instruction where the device has it, for integers too."""
        return self.apply("fma", "fui", a, b, c)

    def rotate(self, word: Operand, amount: Operand) -> Value:
        """Rotate a u32 left, by `amount` modulo 32."""
        return self.apply("rotate", "u", self.coerce(word, U32), self.coerce(amount, U32))

    def minimum(self, a: Operand, b: Operand) -> Value:
        return self.apply("min", "fui", a, b)

    def maximum(self, a: Operand, b: Operand) -> Value:
        return self.apply("max", "fui", a, b)

    def sqrt(self, value: Value) -> Value:
        return self.apply("sqrt", "f", value)

    def select(self, condition: Value, yes: Operand, no: Operand) -> Value:
        type = _common_type([yes, no])
        test = self.coerce(condition, type.truth)
        return self.record("select", type, test, self.coerce(yes, type), self.coerce(no, type))

    def loop(self, count: Operand) -> Iterator[Value]:
        """`for i in k.loop(count)` makes a real loop, where `range` unrolls. A group shares one `count`."""
        limit = self.coerce(count, U32)
        if limit.stride != 0:
            raise TypeError("a loop's count must be the same across a group: end it early with k.leave")
        with self._block("loop", limit) as loop:
            yield self.record("index", U32, detail=loop)

    def leave(self, condition: Value) -> None:
        """End the enclosing loop for the items where `condition` holds."""
        if not self.blocks or self.blocks[-1].code != "loop":
            raise TypeError("k.leave must stand directly in a k.loop")
        since = self.operations[int(self.blocks[-1].name[1:]) :]
        if any(operation.code in ("sum", "barrier") for operation in since):
            raise TypeError("items cannot leave a loop that holds a k.group_sum")
        self.blocks[-1].detail = "masked"
        self.record("leave", BOOL, self.coerce(condition, BOOL), detail=self.blocks[-1])

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        with self._block("when", self.coerce(condition, BOOL)):
            yield

    def group_sum(self, value: Value, every: int = 1) -> Value:
        """The sum of a scalar over the items with the same `local % every`. All of a group must reach it."""
        if value.type.width > 1 or any(block.stride != 0 or block.detail for block in self.blocks):
            raise TypeError("k.group_sum takes a scalar, outside any k.when or loop that items leave")
        if every < 1 or self.size % every or (self.lockstep and every > 1):
            raise TypeError("k.group_sum's `every` must divide the group's size, and be 1 in lockstep")
        if self.lockstep:
            return self.record("sum", value.type, value)
        rows = max(every, 1 << (self.size.bit_length() // 2))
        parts, totals = (self.array(value.type, count, shared=True) for count in (self.size, rows))
        parts[self.local] = value
        self.record("barrier", BOOL)
        with self.when(self.local < rows):
            totals[self.local] = sum(parts[self.local + first] for first in range(0, self.size, rows))
        self.record("barrier", BOOL)
        own = self.local % every if every > 1 else 0
        return self.coerce(sum(totals[own + row] for row in range(0, rows, every)), value.type)

    def array(self, type: Type, count: int, *, shared: bool = False) -> Array:
        self.arrays.append(Array(self, f"a{len(self.arrays)}", type, count, shared))
        return self.arrays[-1]

    def coerce(self, operand: Operand, type: Type) -> Value:
        """A number becomes a constant and a scalar fills a vector. Nothing else converts silently."""
        if not isinstance(operand, Value):
            return self.constant(operand, type)
        if operand.type == type:
            return operand
        if operand.type == type.scalar:
            return self.record("vector", type, *[operand] * type.width)
        raise TypeError(f"expected {type}, not {operand.type}: convert it with .astype")

    def apply(self, code: str, kinds: str, *operands: Operand) -> Value:
        type = _common_type(operands)
        if type.kind not in kinds:
            raise TypeError(f"{code} does not apply to {type}")
        values = [self.coerce(operand, type) for operand in operands]
        if code in ("div", "rem") and type.kind == "u" and values[1].stride != 0:
            raise TypeError("an integer divisor must be the same across a group")
        return self.record(code, type.truth if code in COMPARISONS else type, *values)

    def record(self, code: str, type: Type, *args: Value, detail: Any = None) -> Value:
        for arg in args:
            if arg.block is not None and not any(arg.block is block for block in self.blocks):
                raise TypeError("a value was used after its k.loop or k.when ended: keep it in a k.variable")
        self.operations.append(Value(self, code, type, args, detail))
        return self.operations[-1]

    @contextmanager
    def _block(self, code: str, argument: Value) -> Iterator[Value]:
        self.blocks.append(self.record(code, argument.type, argument))
        yield self.blocks[-1]
        self.record("end", BOOL, detail=self.blocks.pop())


def _common_type(operands: Sequence[Operand]) -> Type:
    types = [operand.type for operand in operands if isinstance(operand, Value)]
    if not types:
        raise TypeError("plain numbers have no type: make one of them with k.constant")
    return max(types, key=lambda type: type.width)


@dataclass(frozen=True)
class Program:
    """A traced kernel. A launch passes its buffers first, then its scalars."""

    size: int
    buffers: list[Array]
    shared: list[Array]
    scalars: list[Value]
    operations: list[Value]

    @property
    def types(self) -> set[Type]:
        return {value.type.scalar for value in self.operations if value.type.kind != "b"}


def trace(
    function: Callable[..., None],
    parameters: Sequence[Type | tuple[Type, int]],
    *,
    size: int,
    lockstep: bool = False,
) -> Program:
    """Trace `function(k, *parameters)`. A parameter is a scalar's type, or a buffer's type and length.

    With `lockstep` a group is one SIMD vector, as on a CPU.
    """
    if size < 2 or size & (size - 1):
        raise TypeError(f"a group's size must be a power of two above 1, not {size}")
    k = Kernel(size, lockstep)
    arguments = [k.record("scalar", p) if isinstance(p, Type) else k.array(*p) for p in parameters]
    scalars = [argument for argument in arguments if isinstance(argument, Value)]
    if any(scalar.type.size < 4 or scalar.type.width > 1 for scalar in scalars):
        raise TypeError("a scalar parameter has 32 or 64 bits: convert it in the kernel")
    function(k, *arguments)
    if k.blocks:
        raise TypeError("Python's break or return left a k.loop: use k.leave")
    buffers, shared = ([a for a in k.arrays if a.shared == wanted] for wanted in (False, True))
    return Program(size, buffers, shared, scalars, k.operations)

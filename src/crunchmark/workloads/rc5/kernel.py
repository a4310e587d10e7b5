"""The RC5-72 kernel. An item tries one block: the 256 keys that differ in their last byte."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING

from crunchmark.kernel import U32, Array, Kernel, Value
from crunchmark.workloads.base import Values

if TYPE_CHECKING:
    from crunchmark.backends.base import Device

BLOCK_KEYS = 256
_WORDS = 26
_STEPS = 3 * _WORDS - 1  # the first cipher word does not need the table's last word
_SHARED_STEPS = 2  # these come before the key's last byte is mixed in
_P, _Q = 0xB7E15163, 0x9E3779B9


def choices(device: Device, params: Values) -> Mapping[str, Sequence[int]]:
    """`chains` keys advance side by side. For `moved`, see `Adder`."""
    if device.lockstep or device.spec.is_cpu:
        return {"chains": (4, 3, 6, 8, 2), "moved": (0,), "group": device.group_sizes(U32)[:1]}
    return {"moved": (18, 0, 14, 25, 28, 51), "chains": (1, 2), "group": device.group_sizes(U32)}


class Adder:
    """Shares additions between a GPU's integer unit, which must also rotate, and its idle multiplier.

    `a * one + b` runs on the multiplier, because no compiler knows that `one` is 1. With `moved` above zero,
    every two-way sum goes there, and so do that many of the three-way sums after the first pass, whose table
    is constants. Each move costs one more register read, and reads are what bounds NVIDIA's Hopper.
    """

    def __init__(self, one: Value, moved: int) -> None:
        self.one, self.moved = one, moved

    def two(self, a: Value, b: Value) -> Value:
        return a.kernel.fma(a, self.one, b) if self.moved else a + b

    def three(self, step: int, a: Value, b: Value, c: Value) -> Value:
        movable = _STEPS - _WORDS
        if step >= _WORDS and (step - _WORDS + 1) * self.moved % movable < self.moved:
            return self.two(c, self.two(b, a))
        return a + b + c


class Chain:
    """One key's schedule and encryption, a step at a time."""

    def __init__(self, k: Kernel, adder: Adder, key: list[Value], text: list[Value]) -> None:
        self.k, self.adder, self.key, self.text = k, adder, key, text
        self.table = [k.constant(_P + word * _Q, U32) for word in range(_WORDS)]
        self.a = self.b = k.constant(0, U32)

    def fork(self, last_byte: Value) -> Chain:
        chain = copy(self)
        chain.key, chain.table, chain.text = [*self.key, last_byte], [*self.table], [*self.text]
        return chain

    def mix(self, step: int) -> None:
        word, part, add = step % _WORDS, step % 3, self.adder
        self.a = self.table[word] = self.k.rotate(add.three(step, self.table[word], self.a, self.b), 3)
        amount = add.two(self.a, self.b)
        self.b = self.key[part] = self.k.rotate(add.two(amount, self.key[part]), amount)

    def encrypt(self, word: int) -> None:
        half, other = self.text[word % 2], self.text[1 - word % 2]
        mixed = half if word < 2 else self.k.rotate(half ^ other, other)
        self.text[word % 2] = self.adder.two(self.table[word], mixed)


def scan(
    k: Kernel,
    hits: Array,
    serial: Value,
    high: Value,
    low: Value,
    plain_a: Value,
    plain_b: Value,
    cipher: Value,
    planted: Value,
    one: Value,
    *,
    knobs: Values,
) -> None:
    """Append (serial, item, last byte, is `cipher`) where a first cipher word is `cipher` or `planted`.

    Item 0 has the block whose number is `high` and `low`. The last byte is the first chain's.
    With the knob `plain`, encryption waits for the whole schedule, as in the textbook.
    """
    own_low = low + k.item
    own_high = high + (own_low < low).astype(U32)
    shared = Chain(k, Adder(one, knobs["moved"]), [_swap(k, own_high), _swap(k, own_low)], [plain_a, plain_b])
    for step in range(_SHARED_STEPS):
        shared.mix(step)
    count, last_pass = knobs["chains"], 2 * _WORDS
    for turn in k.loop(-(-BLOCK_KEYS // count)):
        first = turn * count
        chains = [shared.fork(first + chain) for chain in range(count)]
        for step in range(_SHARED_STEPS, _STEPS):
            for chain in chains:
                chain.mix(step)
                if step >= last_pass and not knobs.get("plain"):
                    chain.encrypt(step - last_pass)
        for word in range(_STEPS - last_pass) if knobs.get("plain") else ():
            for chain in chains:
                chain.encrypt(word)
        sought, decoy = (reduce(or_, [c.text[0] == word for c in chains]) for word in (cipher, planted))
        with k.when(sought | decoy):
            hits.append(serial, k.item, first, sought.astype(U32))


def _swap(k: Kernel, word: Value) -> Value:
    """Keys count as big-endian numbers, and the cipher reads little-endian words."""
    return k.rotate(word, 8) & 0x00FF00FF | k.rotate(word, 24) & 0xFF00FF00

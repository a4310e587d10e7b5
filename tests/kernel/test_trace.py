"""What the tracer refuses, and what it knows of a value."""

import math

import pytest

from crunchmark.kernel import F16, F32, I32, U32, trace


def traced(function):
    return trace(function, [(U32, 64), (F32, 64), U32], size=8)


def escapes(k, words, floats, n):
    for index in k.loop(n):
        inner = index + 1
    words[0] = inner


def breaks(k, words, floats, n):
    loop = k.loop(n)
    next(loop)
    k.kept = loop


def sums_under_a_condition(k, words, floats, n):
    with k.when(k.local < n):
        k.group_sum(n)


def leaves_from_a_condition(k, words, floats, n):
    for _ in k.loop(n):
        with k.when(n > 1):
            k.leave(n > 2)


def leaves_after_a_sum(k, words, floats, n):
    for _ in k.loop(n):
        k.leave(k.group_sum(n) > k.local)


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (lambda k, words, floats, n: words[0] + floats[0], "astype"),
        (lambda k, words, floats, n: words[floats[0]], "astype"),
        (lambda k, words, floats, n: n * 0.5, "not of type u32"),
        (lambda k, words, floats, n: n / 2, "does not apply"),
        (lambda k, words, floats, n: n.view(I32) >> 1, "does not apply"),
        (lambda k, words, floats, n: floats[0] + math.inf, "finite"),
        (lambda k, words, floats, n: 1 if n > 0 else 2, "k.when"),
        (lambda k, words, floats, n: n // k.local, "divisor"),
        (lambda k, words, floats, n: list(k.loop(k.local)), "k.leave"),
        (lambda k, words, floats, n: k.select(n > 0, 1, 2), "k.constant"),
        (lambda k, words, floats, n: k.vector(n, n, n), "2 or 4"),
        (lambda k, words, floats, n: n.view(F16), "32-bit"),
        (lambda k, words, floats, n: words.prefetch(k.item * 2), "adjacent"),
        (lambda k, words, floats, n: k.group_sum(n, every=3), "must divide"),
        (escapes, "k.variable"),
        (breaks, "k.leave"),
        (sums_under_a_condition, "group_sum"),
        (leaves_from_a_condition, "directly"),
        (leaves_after_a_sum, "group_sum"),
    ],
)
def test_a_mistake_is_refused_with_advice(function, advice):
    with pytest.raises(TypeError, match=advice):
        traced(function)


@pytest.mark.parametrize("size", [0, 1, 24])
def test_a_group_is_a_power_of_two(size):
    with pytest.raises(TypeError, match="power of two"):
        trace(lambda k: None, [], size=size)


@pytest.mark.parametrize(
    ("index", "stride", "aligned"),
    [
        (lambda k, n: k.group * 8 + n, 0, False),
        (lambda k, n: k.item + 16, 1, True),
        (lambda k, n: k.item + 4, 1, False),
        (lambda k, n: n * 8 + k.local, 1, True),
        (lambda k, n: k.item - n, 1, False),
        (lambda k, n: n - k.item, None, False),
        (lambda k, n: k.item + k.local, None, True),
        (lambda k, n: k.variable(n).value, None, False),
    ],
)
def test_only_adjacent_indexes_are_taken_for_adjacent(index, stride, aligned):
    last = traced(lambda k, words, floats, n: index(k, n)).operations[-1]
    assert (last.stride, last.multiple % 8 == 0) == (stride, aligned)

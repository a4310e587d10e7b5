"""Turn what a workload reports into what a result file can hold. One odd value must not spoil the file."""

import math
from collections.abc import Mapping
from enum import Enum
from typing import Any, SupportsFloat

import numpy as np

from crunchmark.errors import Failed
from crunchmark.machine.privacy import scrub
from crunchmark.results.limits import LARGEST_SAMPLE, SMALLEST_SAMPLE
from crunchmark.results.model import Params, Scalar


def sample(score: SupportsFloat) -> float:
    if not SMALLEST_SAMPLE <= (number := float(score)) <= LARGEST_SAMPLE:
        raise Failed(
            f"the score {number:g} is not a positive number from {SMALLEST_SAMPLE:g} to {LARGEST_SAMPLE:g}"
        )
    return number


def details(reported: Mapping[str, Any]) -> Params:
    """None is left out, and whatever is not a finite number becomes its text."""
    kept = {scrub(str(name)): _plain(value) for name, value in reported.items() if value is not None}
    return {name: value if _is_number(value) else scrub(str(value)) for name, value in kept.items()}


def knob(value: Any) -> Scalar:
    """Later processes get their knobs from the result, so a knob must be of a type that it holds."""
    if not (type(value := _plain(value)) is str or _is_number(value)):
        raise Failed(f"a knob's value must be a string, a number or a boolean, not {value!r}")
    return value  # type: ignore[no-any-return]


def _plain(value: Any) -> Any:
    value = value.value if isinstance(value, Enum) else value
    return value.item() if isinstance(value, np.generic) else value


def _is_number(value: Any) -> bool:
    return type(value) in (int, bool) or (type(value) is float and math.isfinite(value))

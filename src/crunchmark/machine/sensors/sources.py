"""What each driver hands over: functions that read a value, and return None when they cannot."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from crunchmark.machine.sysfs import read_int

Reader = Callable[[], float | None]

MINIMUM_PERIODS = 20


def unknown() -> None:
    return None


def file_reader(path: Path, scale: float) -> Reader:
    return lambda: None if (value := read_int(path)) is None else value * scale


@dataclass(frozen=True, kw_only=True)
class PowerSensor:
    """Has a counter of joules, a gauge of watts, or both."""

    name: str
    covers: str
    devices: tuple[str, ...]
    """Those whose power it includes. The first is the one that it is reported for."""
    period_seconds: float
    inside: str | None = None
    """A sensor that includes this one. The platform's includes all others, and need not be named."""
    joules: Reader | None = None
    watts: Reader | None = None
    wraps_at_joules: float | None = None
    ticks_slowly: bool = False
    """The counter moves in steps so far apart that a window must be aligned to them."""

    @property
    def device(self) -> str | None:
        return self.devices[0] if self.devices else None

    @property
    def window_seconds(self) -> float:
        return MINIMUM_PERIODS * self.period_seconds


@dataclass(frozen=True, kw_only=True)
class Probes:
    """One device's state."""

    clock_hz: Reader = unknown
    top_clock_hz: Reader = unknown
    celsius: Reader = unknown
    throttles: Callable[[], tuple[str, ...]] = tuple
    power_limit_watts: Reader = unknown
    pcie_link: Callable[[], str | None] = unknown

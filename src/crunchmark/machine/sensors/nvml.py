"""NVIDIA's GPUs, through the management library that comes with the driver."""

from functools import partial
from typing import Any

from crunchmark.machine.sensors.sources import PowerSensor, Probes, Reader

_PERIOD_SECONDS = 0.1
_THROTTLES = {0x04: "power cap", 0x08: "hardware slowdown", 0x20 | 0x40: "thermal", 0x80: "power brake"}
"""Bits of nvmlClocksEventReasons. The others say that the GPU is idle, or that a user chose its clock."""


class NvmlUnavailable(Exception):
    """The library cannot be loaded, or does not know the GPU."""


def busy_percent(address: str) -> int:
    try:
        return NvidiaGpu(address).busy_percent()
    except NvmlUnavailable:
        return 0


class NvidiaGpu:
    def __init__(self, address: str) -> None:
        try:
            import pynvml
        except ImportError as error:
            raise NvmlUnavailable("nvidia-ml-py is not installed") from error
        try:
            pynvml.nvmlInit()
            self._handle = pynvml.nvmlDeviceGetHandleByPciBusId(address)
        except pynvml.NVMLError as error:
            raise NvmlUnavailable(str(error)) from error
        self._nvml = pynvml

    def power_sensor(self, device: str) -> PowerSensor | None:
        """Cards before Volta have only the gauge, and a partitioned or virtual one may have neither."""
        joules = self._reader(1e-3, "TotalEnergyConsumption")
        watts = self._reader(1e-3, "PowerUsage")
        counts, gauges = joules() is not None, watts() is not None
        if not counts and not gauges:
            return None
        return PowerSensor(
            name=f"nvml:{device}",
            covers="the whole card",
            devices=(device,),
            period_seconds=_PERIOD_SECONDS,
            joules=joules if counts else None,
            watts=watts if gauges else None,
            ticks_slowly=counts,
        )

    def probes(self) -> Probes:
        return Probes(
            clock_hz=self._reader(1e6, "ClockInfo", self._nvml.NVML_CLOCK_SM),
            top_clock_hz=self._reader(1e6, "MaxClockInfo", self._nvml.NVML_CLOCK_SM),
            celsius=self._celsius,
            throttles=self._throttles,
            power_limit_watts=self._reader(1e-3, "EnforcedPowerLimit"),
            pcie_link=self._pcie_link,
        )

    def busy_percent(self) -> int:
        """0 once no program computes on it, though the driver's figure lags by up to a second."""
        rates = self._get("ComputeRunningProcesses") and self._get("UtilizationRates")
        return int(rates.gpu) if rates else 0

    def _celsius(self) -> float | None:
        # Each of these pairs is a new call and the one that it replaces: a driver may have only one.
        get = partial(self._get, arguments=(self._nvml.NVML_TEMPERATURE_GPU,))
        celsius = get("TemperatureV") or get("Temperature")
        return float(celsius) if celsius else None

    def _throttles(self) -> tuple[str, ...]:
        reasons = self._get("CurrentClocksEventReasons")
        if reasons is None:
            reasons = self._get("CurrentClocksThrottleReasons") or 0
        return tuple(name for bits, name in _THROTTLES.items() if reasons & bits)

    def _pcie_link(self) -> str | None:
        generation, lanes = self._get("CurrPcieLinkGeneration"), self._get("CurrPcieLinkWidth")
        return f"PCIe {generation}.0 x{lanes}" if generation and lanes else None

    def _reader(self, scale: float, fact: str, *arguments: int) -> Reader:
        return lambda: None if (value := self._get(fact, arguments)) is None else value * scale

    def _get(self, fact: str, arguments: tuple[int, ...] = ()) -> Any:
        function = getattr(self._nvml, f"nvmlDeviceGet{fact}", None)
        try:
            return function(self._handle, *arguments) if function else None
        except self._nvml.NVMLError:
            return None

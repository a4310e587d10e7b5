"""Find the sensors of the CPU and of some GPUs, and say which are missing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from crunchmark.machine import pci
from crunchmark.machine.cpu import topology
from crunchmark.machine.sensors import hwmon, processor, rapl
from crunchmark.machine.sensors.meter import Meter
from crunchmark.machine.sensors.nvml import NvidiaGpu, NvmlUnavailable
from crunchmark.machine.sensors.sources import PowerSensor, Probes
from crunchmark.machine.sysfs import ROOT, read_int

_INTEL_INTEGRATED_GPU = "0000:00:02.0"
_RAPL_LOCKED = (
    "The CPU's energy counters (RAPL) are readable only by root. To open them until the next boot: "
    "sudo chmod a+r /sys/class/powercap/intel-rapl*/energy_uj"
)


@dataclass(frozen=True)
class Status:
    clock_hz: float | None = None
    celsius: float | None = None
    throttles: tuple[str, ...] = ()
    """Of `power cap`, `thermal`, `hardware slowdown` and `power brake`."""
    power_limit_watts: float | None = None
    pcie_link: str | None = None


@dataclass(frozen=True)
class Sensors:
    power_sensors: list[PowerSensor] = field(default_factory=list)
    probes: dict[str, Probes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """Locked sensors and how to open them, and what a total leaves out."""

    def window_seconds(self, device: str | None = None) -> float | None:
        """The shortest window in which every power sensor that covers `device` gives a figure."""
        covering = [sensor for sensor in self.power_sensors if device is None or device in sensor.devices]
        return max((sensor.window_seconds for sensor in covering), default=None)

    def status(self, device: str) -> Status:
        probes = self.probes.get(device, Probes())
        return Status(
            probes.clock_hz(),
            probes.celsius(),
            probes.throttles(),
            probes.power_limit_watts(),
            probes.pcie_link(),
        )

    def is_dozing(self, device: str, status: Status) -> bool:
        """Under half its top clock, though nothing holds it back."""
        top = self.probes.get(device, Probes()).top_clock_hz()
        return bool(top and status.clock_hz and status.clock_hz < top / 2 and not status.throttles)

    def meter(self) -> Meter:
        """A window that starts as this returns."""
        return Meter(self.power_sensors, self.probes)


def open_sensors(gpus: Mapping[str, str | None], root: Path = ROOT) -> Sensors:
    """`gpus` gives each device's PCI address, where it is known. The CPU's sensors are always opened."""
    cards = {device: root / pci.DEVICES / address.lower() for device, address in gpus.items() if address}
    zones = rapl.find_zones(root)
    integrated = tuple(device for device, card in cards.items() if _is_integrated(card))
    counters = [rapl.power_sensor(zone, integrated) for zone in zones]
    sensors = Sensors(
        power_sensors=list(filter(None, counters)),
        probes={"cpu": processor.probes(topology().cpus, zones, root)},
        notes=[] if all(counters) else [_RAPL_LOCKED],
    )
    for device, card in cards.items():
        _add_gpu(sensors, device, card)
    sensors.notes.append(_coverage_note(sensors, list(gpus)))
    return sensors


def _is_integrated(card: Path) -> bool:
    is_intel = read_int(card / "vendor", 16) == pci.INTEL
    return card.name == _INTEL_INTEGRATED_GPU if is_intel else hwmon.is_apu(card)


def _add_gpu(sensors: Sensors, device: str, card: Path) -> None:
    power, sensors.probes[device] = hwmon.power_sensor(device, card), hwmon.probes(card)
    vendor = read_int(card / "vendor", 16)
    if vendor in (pci.NVIDIA, None):  # Windows and some sandboxes do not say whose card it is
        try:
            gpu = NvidiaGpu(card.name)
            power, sensors.probes[device] = gpu.power_sensor(device), gpu.probes()
        except NvmlUnavailable as error:
            if vendor:
                sensors.notes.append(
                    f"{device}'s sensors cannot be read (NVML: {error}). Install NVIDIA's driver utilities; "
                    "in a container, add `utility` to NVIDIA_DRIVER_CAPABILITIES."
                )
    if power:
        sensors.power_sensors.append(power)


def _coverage_note(sensors: Sensors, gpus: list[str]) -> str:
    names = [sensor.name for sensor in sensors.power_sensors]
    if not names:
        return "No power sensor can be read, so watts are left out."
    if rapl.PLATFORM in names:
        return "Total watts leave out the power supply, and whatever bypasses the platform's counter."
    missing = [
        "the CPU" if device == "cpu" else device
        for device in ("cpu", *gpus)
        if sensors.window_seconds(device) is None
    ]
    if not any(name.endswith(":dram") for name in names):
        missing.append("main memory")
    return (
        f"Total watts leave out {', '.join([*missing, 'the board', 'disks', 'fans'])} and the power supply."
    )

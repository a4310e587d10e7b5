"""Describe this machine, as the head of a run."""

from collections.abc import Sequence
from datetime import UTC, datetime

from crunchmark import __version__
from crunchmark.errors import CaseError
from crunchmark.machine.drivers import missing_api_hints
from crunchmark.machine.pci import display_cards
from crunchmark.machine.sensors import open_sensors
from crunchmark.machine.system import ROWS, system_table
from crunchmark.measure.hardware import DEADLINE_SECONDS, Hardware, Inventory
from crunchmark.measure.targets import Target
from crunchmark.measure.worker import Worker
from crunchmark.results import store
from crunchmark.results.model import DeviceRecord, Params, Run

_API_ROWS = {"opencl": "OpenCL", "vulkan": "Vulkan"}
_NO_GPU = (
    "No GPU was found. If there is one, install its driver, and pass it into any container or virtual "
    "machine (docker --gpus all)."
)


def new_run(
    name: str | None, inventory: Inventory, targets: Sequence[Target] = (), settings: Params | None = None
) -> Run:
    """A run with no results yet."""
    rows, notes = system_table()
    if gpus := [_graphics(device) for device in inventory.devices if device.id != "cpu"]:
        counted = (
            gpu if gpus.count(gpu) == 1 else f"{gpus.count(gpu)} x {gpu}" for gpu in dict.fromkeys(gpus)
        )
        rows["Graphics"] = " + ".join(counted)
    for api, row in _API_ROWS.items():
        drivers = (device.specs[api].driver for device in inventory.devices if api in device.specs)
        rows[row] = " + ".join(dict.fromkeys(drivers))
    return Run(
        name=name or store.default_name(),
        results=[],
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        version=__version__,
        settings=(settings or {}) | _cpu_settings(targets),
        system={row: rows[row] for row in ROWS if rows.get(row)},
        notes=notes,
        devices=[_record(device) for device in inventory.devices],
        warnings=list(inventory.problems),
    )


def _cpu_settings(targets: Sequence[Target]) -> Params:
    """How the CPU is used, if it is."""
    cpu = next((target.spec for target in targets if target.spec.is_cpu), None)
    if cpu is None:
        return {}
    return {"threads": cpu.units or 1} | ({"isa": cpu.instruction_set} if cpu.instruction_set else {})


def hints(inventory: Inventory) -> list[str]:
    """Cards that some API does not reach and sensors that cannot be read, each with its remedy."""
    apis = {device.native.pci: device.specs.keys() for device in inventory.devices if device.native.pci}
    found = missing_api_hints(display_cards(), apis)
    if not (gpus := {device.id: device.native.pci for device in inventory.devices if device.id != "cpu"}):
        return (found or [_NO_GPU]) + _sensor_notes({})
    try:
        with Worker() as worker:  # a GPU's sensors are read through its driver
            return found + worker.call(_sensor_notes, gpus, seconds=DEADLINE_SECONDS)
    except CaseError as error:
        return [*found, f"The sensors could not be read ({error}): repair the GPU's driver."]


def _sensor_notes(gpus: dict[str, str | None]) -> list[str]:
    return open_sensors(gpus).notes


def _graphics(device: Hardware) -> str:
    spec = device.native
    named = spec.integrated or not spec.memory_bytes or "GB" in spec.name
    return spec.name if named else f"{spec.name} {round((spec.memory_bytes or 0) / 2**30)}GB"


def _record(device: Hardware) -> DeviceRecord:
    spec = device.native
    details = {
        "threads" if spec.is_cpu else "units": spec.units,
        "memory_mib": spec.memory_bytes and spec.memory_bytes >> 20,
        "cache_mib": spec.cache_bytes and round(spec.cache_bytes / 2**20, 2),
        "capability": spec.capability and "{}.{}".format(*spec.capability),
    }
    return DeviceRecord(
        id=device.id,
        name=spec.name,
        apis={api: each.driver for api, each in device.specs.items()},
        details={name: value for name, value in details.items() if value},
    )

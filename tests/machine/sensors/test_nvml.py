"""The real pynvml runs here, over a stand-in for the driver's C library."""

import math
import sys

import pynvml
import pytest

from crunchmark.machine.pci import AMD, NVIDIA
from crunchmark.machine.sensors import Status, open_sensors
from crunchmark.measure.hardware import neighbours

ADDRESS = "0000:3b:00.0"


class Driver:
    """A card that draws 400 W until `stops`, then 70 W. Its counter takes 4 ms to read."""

    def __init__(self, clock):
        self.clock, self.period, self.stops = clock, 0.1, math.inf
        self.facts = {
            "TotalEnergyConsumption": self.millijoules,
            "PowerUsage": lambda: 399_000,
            "ClockInfo": lambda: 1980,
            "Temperature": lambda: 61,
            "CurrentClocksThrottleReasons": lambda: pynvml.nvmlClocksEventReasonGpuIdle,
            "EnforcedPowerLimit": lambda: 700_000,
            "CurrPcieLinkGeneration": lambda: 5,
            "CurrPcieLinkWidth": lambda: 16,
        }

    def millijoules(self):
        self.clock.advance(0.004)
        tick = self.clock.now // self.period * self.period
        return round(400_000 * min(tick, self.stops) + 70_000 * max(0, tick - self.stops))

    def function(self, name):
        def call(*arguments):
            if name == "nvmlDeviceGetHandleByPciBusId_v2":
                return 0 if arguments[0].value == ADDRESS.encode() else pynvml.NVML_ERROR_NOT_FOUND
            if (fact := self.facts.get(name.removeprefix("nvmlDeviceGet"))) is None:
                return pynvml.NVML_ERROR_NOT_SUPPORTED
            arguments[-1]._obj.value = fact()
            return 0

        return call


@pytest.fixture
def driver(tree, clock, monkeypatch):
    driver = Driver(clock)
    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer", driver.function)
    tree.pci(ADDRESS, NVIDIA)
    return driver


def run_for(seconds, tree, clock, driver):
    meter = open_sensors({"gpu0": ADDRESS}, tree.root).meter()
    for _ in range(8):
        clock.advance(seconds / 8)
        meter.sample()
    driver.stops = clock.now
    return meter.stop()


@pytest.mark.parametrize("period", [0.1, 0.02])
@pytest.mark.parametrize("seconds", [2.001, 2.03, 2.085, 2.09, 2.094, 2.099])
def test_watts_are_right_wherever_the_window_ends_between_ticks(tree, clock, driver, period, seconds):
    driver.period = period
    (power,) = run_for(seconds, tree, clock, driver).power
    assert (power.sensor, power.device, power.inside) == ("nvml:gpu0", "gpu0", None)
    assert power.watts == pytest.approx(400, rel=0.008)
    assert power.seconds == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("mhz", "reasons", "top", "dozing"),
    [(345, 0x01, 1980, True), (1485, 0, 1980, False), (585, 0x04, 1590, False), (345, 0x01, None, False)],
    ids=["light work", "usual", "power cap", "top unknown"],
)
def test_a_card_that_stays_near_its_idle_clock(tree, driver, mhz, reasons, top, dozing):
    driver.facts |= {"ClockInfo": lambda: mhz, "CurrentClocksThrottleReasons": lambda: reasons}
    driver.facts["MaxClockInfo"] = top and (lambda: top)
    sensors = open_sensors({"gpu0": ADDRESS}, tree.root)
    assert sensors.is_dozing("gpu0", sensors.status("gpu0")) is dozing


def test_a_short_window_has_series_but_no_mean(tree, clock, driver):
    metered = run_for(1.9, tree, clock, driver)
    assert metered.power == []
    assert {(series.name, series.unit, *series.values) for series in metered.series} == {
        ("power", "W", *[399] * 8),
        ("temperature", "°C", *[61] * 8),
        ("clock", "MHz", *[1980] * 8),
    }


def test_a_card_without_the_counter_uses_its_gauge(tree, clock, driver):
    del driver.facts["TotalEnergyConsumption"]
    assert run_for(2.1, tree, clock, driver).power[0].watts == pytest.approx(399)


def test_a_counter_that_stands_still_gives_nothing(tree, clock, driver):
    driver.facts["TotalEnergyConsumption"] = lambda: 5
    assert run_for(2.1, tree, clock, driver).power == []


def test_status(tree, driver):
    sensors = open_sensors({"gpu0": ADDRESS.upper()}, tree.root)
    assert sensors.status("gpu0") == Status(1.98e9, 61, (), 700, "PCIe 5.0 x16")
    assert (sensors.window_seconds("gpu0"), sensors.window_seconds("cpu")) == (2, None)
    assert sensors.notes == [
        "Total watts leave out the CPU, main memory, the board, disks, fans and the power supply."
    ]
    driver.facts = {}
    assert sensors.status("gpu0") == sensors.status("gpu9") == Status()


@pytest.mark.parametrize(
    ("reason", "name"),
    [
        ("SwPowerCap", "power cap"),
        ("HwSlowdown", "hardware slowdown"),
        ("SwThermalSlowdown", "thermal"),
        ("HwThermalSlowdown", "thermal"),
        ("HwPowerBrakeSlowdown", "power brake"),
    ],
)
def test_throttles(tree, driver, reason, name):
    driver.facts["CurrentClocksEventReasons"] = lambda: getattr(pynvml, f"nvmlClocksEventReason{reason}")
    assert open_sensors({"gpu0": ADDRESS}, tree.root).status("gpu0").throttles == (name,)


def test_a_card_that_nvml_does_not_know_is_noted(tree, driver):
    tree.pci("0000:5e:00.0", NVIDIA)
    sensors = open_sensors({"gpu0": ADDRESS, "gpu1": "0000:5e:00.0", "gpu2": None}, tree.root)
    assert sensors.notes[0].startswith("gpu1's sensors cannot be read (NVML: Not Found)")
    assert "the CPU, gpu1, gpu2," in sensors.notes[1]


def test_nvml_is_wanted_only_for_nvidias_cards(tree, monkeypatch):
    monkeypatch.setitem(sys.modules, "pynvml", None)
    tree.pci(ADDRESS, NVIDIA)
    tree.pci("0000:03:00.0", AMD)
    assert len(open_sensors({"gpu0": "0000:03:00.0"}, tree.root).notes) == 1
    assert "nvidia-ml-py is not installed" in open_sensors({"gpu0": ADDRESS}, tree.root).notes[0]


@pytest.mark.parametrize(("programs", "percent", "warned"), [(1, 97, True), (1, 2, False), (0, 97, False)])
def test_another_programs_load_on_a_card_is_a_warning(driver, monkeypatch, programs, percent, warned):
    monkeypatch.setattr(pynvml, "nvmlDeviceGetComputeRunningProcesses", lambda handle: [object()] * programs)
    monkeypatch.setattr(
        pynvml, "nvmlDeviceGetUtilizationRates", lambda _: pynvml.c_nvmlUtilization_t(percent)
    )
    found = neighbours({"gpu0": ADDRESS, "gpu1": "0000:01:00.0"})
    assert ["gpu0 97% busy" in warning for warning in found] == [True] * warned

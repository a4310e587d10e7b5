import pytest

from crunchmark.machine.sensors import Sensors
from crunchmark.machine.sensors.sources import Probes
from crunchmark.measure import child
from crunchmark.measure.effort import QUICK
from crunchmark.measure.observe import Request, observe
from crunchmark.measure.selectors import select
from crunchmark.measure.targets import Choice, find_targets


@pytest.mark.parametrize("readings", [[9e9, 8e9], [8e9, 9e9]])
def test_one_low_reading_of_a_cpus_clock_does_not_count(readings, monkeypatch):
    (case,), (target,) = select(["latency.launch"]), find_targets(Choice(devices=["cpu"]))[1]
    monkeypatch.setattr(child.opened(target.spec), "clock_hz", iter(readings).__next__)
    seen = observe(Request(case=case, target=target, effort=QUICK, seed=0, first_in_process=False))
    assert seen.details["clock_mhz"] == 9000


@pytest.mark.parametrize(("clock_hz", "warned"), [(345e6, True), (1980e6, False)])
def test_a_score_at_a_low_clock_is_flagged(clock_hz, warned, monkeypatch):
    (case,), (target,) = select(["latency.launch"]), find_targets(Choice(devices=["cpu"]))[1]
    sensors = Sensors(probes={"cpu": Probes(clock_hz=lambda: clock_hz, top_clock_hz=lambda: 1980e6)})
    monkeypatch.setattr("crunchmark.measure.observe.sensors_of", lambda *_: sensors)
    seen = observe(Request(case=case, target=target, effort=QUICK, seed=0, first_in_process=False))
    assert any("top clock" in warning for warning in seen.warnings) is warned

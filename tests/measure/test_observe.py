import pytest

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

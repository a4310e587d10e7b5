import os
from pathlib import Path

import psutil
import pytest
from misbehaving import WORKLOADS, selection

from crunchmark.api.run import run
from crunchmark.measure.targets import Choice

CPU = Choice(devices=["cpu"])


@pytest.fixture(scope="module")
def bad_day(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bad-day")
    names = [workload.name for workload in WORKLOADS if workload.name not in ("crowded-out", "alone")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PID_FILE", str(folder / "pids"))
        outcome = run(selection(*names), CPU, effort="quick", output=folder / "run.json")
    return outcome, {result.workload: result for result in outcome.runs[0].results}, folder


@pytest.mark.parametrize(
    ("name", "status", "reason"),
    [
        ("crash", "failed", "killed by segmentation fault"),
        ("hang", "failed", "no answer within 4 s"),
        ("killed", "failed", "for want of memory"),
        ("latin-1", "unsupported", "no caf"),
        ("bug", "failed", "KeyError"),
        ("nonsense", "failed", "nan is not a positive number"),
        ("unable", "unsupported", "no such unit"),
        ("mistaken", "wrong", "3 values differ"),
        ("optimised-away", "wrong", "twice the work"),
        ("too-fast", "wrong", "beyond the hardware's limit"),
    ],
)
def test_a_case_that_ends_badly_has_a_reason_and_no_score(bad_day, name, status, reason):
    result = bad_day[1][name]
    assert (result.status, result.samples) == (status, [])
    assert reason in result.reason


def test_the_other_cases_are_measured_all_the_same(bad_day):
    outcome, results, _ = bad_day
    assert outcome.faulty
    assert [(results[n].status, results[n].verified) for n in ("fine", "unchecked")] == [
        ("ok", True),
        ("ok", False),
    ]


def test_a_crash_keeps_its_log_without_the_home_path(bad_day):
    outcome, results, _ = bad_day
    assert "the driver's last words" in results["crash"].log
    assert "secret" in results["bug"].reason
    assert f"{Path.home()}{os.sep}" not in outcome.path.read_text()


def test_a_hung_worker_and_its_children_are_ended(bad_day):
    for pid in map(int, (bad_day[2] / "pids").read_text().split()):
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_a_case_over_its_budget_gets_fewer_processes_and_says_so():
    outcome = run(selection("fine"), CPU, budget_seconds=0.01)
    (result,) = outcome.runs[0].results
    assert len(result.samples) == 1
    assert "only 1 of 5 fit the budget" in result.warnings[0]
    (result,) = run(selection("fine"), CPU, output=outcome.path, resume=True).runs[0].results
    assert (len(result.samples), result.warnings) == (5, [])


def test_a_case_that_loses_its_memory_to_a_neighbour_keeps_its_samples(tmp_path, monkeypatch):
    monkeypatch.setenv("PID_FILE", str(tmp_path / "mark"))
    (result,) = run(selection("crowded-out"), CPU).runs[0].results
    assert (result.status, len(result.samples)) == ("ok", 1)
    assert "no room for a buffer" in result.warnings[0]


def test_a_worker_has_ended_before_the_next_one_starts_a_case(monkeypatch):
    before = psutil.Process().children()
    monkeypatch.setenv("OTHER_CHILDREN", str(len(before)))
    (result,) = run(selection("alone"), CPU).runs[0].results
    assert (result.status, len(result.samples)) == ("ok", 5)
    assert psutil.Process().children() == before

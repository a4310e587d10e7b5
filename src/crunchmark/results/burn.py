"""How a burn is stored, and the verdict on each of its devices."""

from collections import defaultdict
from typing import Literal

from msgspec import Struct

from crunchmark.results import rows, stats
from crunchmark.results.model import Event, Params, Result, Run

COMMAND = "burn"
MARK: Params = {"burn": True}
"""Among a row's parameters. Its rate includes the comparisons, so it must never meet a plain run's."""
PLANNED, BURNED = "seconds", "burned_seconds"
"""Settings of the run."""
HOTTEST = "hottest_celsius"
"""A detail of a device."""
LAUNCHES, WRONG_LAUNCHES = "launches", "wrong_launches"
FIRST_RATE, POWER_LIMIT = "first_rate", "power_limit_watts"
"""Details of a row."""
RATE, THROTTLE = "rate of ", "throttled by "
"""How the names of some series begin."""
SLOWED = 0.9
"""A device that keeps less than this of a first rate has slowed."""

State = Literal["wrong", "too hot", "failed", "not run", "unfinished", "slowed", "passed"]


class Verdict(Struct, frozen=True, kw_only=True):
    place: str
    state: State
    results: list[Result]
    faults: list[Event]
    throttles: list[Event]
    launches: int
    weakest: Result | None
    """The kernel that kept the least of its first rate."""
    hottest_celsius: float | None


def is_burned(run: Run, result: Result) -> bool:
    """The mark alone will not do: a user's workload may have a parameter of that name."""
    return run.settings.get("command") == COMMAND and MARK.items() <= result.params.items()


def verdicts(run: Run) -> list[Verdict]:
    places = defaultdict(list)
    for result in run.results:
        if is_burned(run, result):
            places[rows.place(result)].append(result)
    return [_verdict(run, place, results) for place, results in places.items()]


def kept(result: Result) -> float | None:
    """The sustained rate over that of the first seconds."""
    value, first = stats.value_of(result), figure(result.details, FIRST_RATE)
    return value / first if value and first else None


def share_of_power_limit(result: Result) -> float | None:
    watts, limit = stats.watts(result), figure(result.details, POWER_LIMIT)
    return watts / limit if watts and limit else None


def figure(facts: Params, name: str) -> float | None:
    """A file may hold text, or nonsense, where a number belongs."""
    value = facts.get(name)
    return float(value) if not isinstance(value, str | None) and 1e-15 <= value <= 1e18 else None


def _verdict(run: Run, place: str, results: list[Result]) -> Verdict:
    device = results[0].device
    events = [event for event in run.events if event.device == device]
    statuses = {result.status for result in results}
    weakest = min(filter(kept, results), key=lambda result: kept(result) or 0, default=None)
    planned, burned = (figure(run.settings, name) or 0 for name in (PLANNED, BURNED))
    states: dict[State, object] = {
        "wrong": "wrong" in statuses,
        "too hot": any(event.kind == "too-hot" for event in events),
        "failed": "failed" in statuses,
        "not run": "ok" not in statuses,
        "unfinished": burned < planned - 0.1,
        "slowed": weakest and (kept(weakest) or 0) < SLOWED,
        "passed": True,
    }
    return Verdict(
        place=place,
        state=next(state for state, holds in states.items() if holds),
        results=results,
        faults=[event for event in events if event.kind != "throttle"],
        throttles=[event for event in events if event.kind == "throttle"],
        launches=round(sum(figure(result.details, LAUNCHES) or 0 for result in results)),
        weakest=weakest,
        hottest_celsius=next(
            (figure(each.details, HOTTEST) for each in run.devices if each.id == device), None
        ),
    )

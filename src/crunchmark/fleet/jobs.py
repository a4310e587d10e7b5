"""What a node does for `fleet run` and `fleet burn`, in a process of its own."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Protocol

from msgspec.structs import replace

from crunchmark.errors import BadInput
from crunchmark.fleet.turns import my_turn
from crunchmark.measure import child, session
from crunchmark.measure.effort import Effort
from crunchmark.measure.output import Outcome, Output
from crunchmark.measure.schedule import Progress
from crunchmark.measure.targets import Choice
from crunchmark.results.model import NATIVE_ISA, Result, Run, Series
from crunchmark.results.rows import params_key
from crunchmark.workloads.catalog import Case

_REPORTS_A_SECOND = 50  # from the whole fleet
_FASTEST_REPORT_SECONDS = 0.5
_POINTS_IN_A_FLEET = 20_000  # of each series, over all nodes: the file must stay readable
_FEWEST_POINTS = 4


@dataclass(frozen=True)
class Refusal:
    """The options do not suit this node, which may lack the device."""

    reason: str


@dataclass(frozen=True)
class Snapshot:
    """What has changed since the last one."""

    progress: Progress | None = None
    run: Run | None = None


class Relay(Output):
    """Saves to the client, so that a node that dies leaves what it had finished."""

    def __init__(self) -> None:
        self.outcome = Outcome([], None)
        self.latest = Snapshot()

    def save(self, runs: Sequence[Run]) -> None:
        self.latest = Snapshot(self.latest.progress, runs[0])

    def show(self, progress: Progress) -> None:
        self.latest = Snapshot(progress, self.latest.run)

    @contextlib.contextmanager
    def saving(self, runs: Callable[[], list[Run]]) -> Iterator[None]:
        yield
        self.outcome = Outcome(runs(), None)


class Job(Protocol):
    def settings(self) -> dict[str, object]:
        """What a resumed run must have been measured with."""

    def lacks(self, earlier: Run) -> bool:
        """Whether the client can tell that `earlier` is incomplete."""

    def resumes(self, earlier: Run) -> bool:
        """Whether its node is to be given `earlier` to go on with."""

    def measure(self, name: str, earlier: Run | None, relay: Relay) -> Run:
        """On the node."""


@dataclass(frozen=True)
class RunJob:
    cases: Sequence[Case]
    choice: Choice
    effort: Effort
    retune: bool = False
    supply: Callable[[Sequence[Case]], object] | None = None
    """Fetches the cases' inputs, on the node."""

    def settings(self) -> dict[str, object]:
        isa = self.choice.isa or NATIVE_ISA
        return {"effort": self.effort.name, "threads": self.choice.threads, "isa": isa}

    def lacks(self, earlier: Run) -> bool:
        held = {(result.workload, params_key(result.params)) for result in earlier.results}
        return any((case.entry.name, params_key(case.recorded_params)) not in held for case in self.cases)

    def resumes(self, earlier: Run) -> bool:
        return True  # only the node knows its devices, and so its rows

    def measure(self, name: str, earlier: Run | None, relay: Relay) -> Run:
        if self.supply:
            relay.show(Progress("downloading", 0, 1, 0))
            self.supply(self.cases)
        plan = session.plan(self.cases, self.choice, self.effort, name)
        if earlier and earlier.results:
            try:
                plan = session.resumed(plan, replace(earlier, lost=None))
            except BadInput:
                if not earlier.lost or _wrong(earlier.results):
                    raise  # otherwise it was repaired, and starts afresh with its new card or driver
        if not any(row.remaining(self.effort) for lane in plan.lanes for row in lane):
            return replace(earlier, lost=None) if earlier else plan.run()
        return session.measure([plan], self.effort, output=relay, retune=self.retune, on_progress=relay.show)[
            0
        ]


@dataclass(frozen=True)
class BurnJob:
    seconds: float
    choice: Choice
    max_celsius: float | None = None

    def settings(self) -> dict[str, object]:
        from crunchmark.results.burn import COMMAND, PLANNED

        return {"command": COMMAND, PLANNED: self.seconds}

    def lacks(self, earlier: Run) -> bool:
        return False

    def resumes(self, earlier: Run) -> bool:
        """A burn that broke off begins again, unless it had already found a wrong result."""
        return earlier.lost is not None and not _wrong(earlier.results)

    def measure(self, name: str, earlier: Run | None, relay: Relay) -> Run:
        from crunchmark.measure.burn.session import burn

        return burn(
            self.seconds,
            self.choice,
            max_celsius=self.max_celsius,
            name=name,
            output=relay,
            on_progress=relay.show,
        )


def perform(job: Job, name: str, earlier: Run | None, fleet_size: int) -> Run | Refusal:
    relay = Relay()
    waiting = Progress("waits for another fleet job on its machine", 0, 1, 0)
    with _reporting(relay, fleet_size), my_turn(lambda: relay.show(waiting)):
        try:
            return _thinned(job.measure(name, earlier, relay), fleet_size)
        except BadInput as error:
            return Refusal(str(error))


@contextlib.contextmanager
def _reporting(relay: Relay, fleet_size: int) -> Iterator[None]:
    ended = threading.Event()

    def report() -> None:
        sent = relay.latest
        while not ended.wait(max(_FASTEST_REPORT_SECONDS, fleet_size / _REPORTS_A_SECOND)):
            if (now := relay.latest) is not sent:
                run = _thinned(now.run, fleet_size) if now.run and now.run is not sent.run else None
                child.post(Snapshot(now.progress, run))
                sent = now

    thread = threading.Thread(target=report, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _wrong(results: Sequence[Result]) -> bool:
    return any(result.status == "wrong" for result in results)


def _thinned(run: Run, fleet_size: int) -> Run:
    """In a large fleet, only a node to which something happened keeps its curves at full detail."""
    if any(event.kind != "throttle" for event in run.events):
        return run
    points = max(_FEWEST_POINTS, _POINTS_IN_A_FLEET // fleet_size)
    return replace(run, series=[_averaged(series, points) for series in run.series])


def _averaged(series: Series, points: int) -> Series:
    step = -(-len(series.values) // points)
    if step <= 1:
        return series

    def means(numbers: list[float]) -> list[float]:
        return [float(f"{fmean(numbers[at : at + step]):.5g}") for at in range(0, len(numbers), step)]

    return replace(series, values=means(series.values), seconds=means(series.seconds))

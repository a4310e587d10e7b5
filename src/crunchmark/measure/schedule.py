"""Give every case its processes, a round at a time, and gather what they see into results."""

import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from random import Random

from msgspec.structs import replace

from crunchmark.errors import CaseError, Skipped
from crunchmark.measure.effort import Effort
from crunchmark.measure.observe import Observation, Request, observe
from crunchmark.measure.targets import Target
from crunchmark.measure.tuning import Memory
from crunchmark.measure.worker import Worker
from crunchmark.results.model import Result
from crunchmark.results.rows import format_params
from crunchmark.workloads.catalog import Case, all_recorded

_GUESSED_SECONDS = 0.3
_TOO_FEW = "Too few processes: "


@dataclass(frozen=True)
class Progress:
    label: str
    done: int
    total: int
    seconds_left: float


@dataclass
class Row:
    """A case on a target, and its result so far."""

    case: Case
    target: Target
    result: Result | None = None
    latest: Observation | None = None
    seconds: list[float] = field(default_factory=list)
    """What each of its processes took, less the work that is done only once."""
    cut_short: bool = False

    @property
    def processes(self) -> int:
        return len(self.result.samples) if self.result else 0

    def remaining(self, effort: Effort) -> int:
        if self.cut_short or (self.result and self.result.status != "ok"):
            return 0
        affordable = (
            int(effort.case_seconds / statistics.fmean(self.seconds)) if self.seconds else effort.processes
        )
        return max(0, min(effort.processes, affordable) - self.processes)

    def add(self, seen: Observation) -> None:
        old, self.latest = self.result or self._blank(), seen
        if old.samples and old.input != seen.input:
            self.cut_short = True
            self.lacks_processes(
                "its input has changed since the first ones; hold it still, and use a new file."
            )
            return
        standing = [each for each in old.warnings if not each.startswith(_TOO_FEW)]  # it has been resumed

        def mean(earlier: float | None, new: float | None) -> float | None:
            return earlier + (new - earlier) / (self.processes + 1) if earlier and new else earlier or new

        self.result = replace(
            old,
            samples=[*old.samples, seen.samples],
            verified=seen.verified,
            input=seen.input,
            limit=mean(old.limit, seen.limit),
            # The metered window is far longer than a process's samples, so its figure stands.
            host_cpu=old.host_cpu if old.power else mean(old.host_cpu, seen.host_cpu),
            power=seen.metered.power if seen.metered else old.power,
            series=seen.metered.series if seen.metered else old.series,
            arithmetic=seen.arithmetic,
            knobs=all_recorded(seen.knobs),
            details=old.details | seen.details,
            warnings=list(dict.fromkeys(standing + seen.warnings)),
        )

    def fail(self, error: CaseError) -> None:
        """A case that went wrong once keeps no score. One that has only run out of room keeps what it has."""
        if isinstance(error, Skipped) and self.processes:
            self.cut_short = True
            self.lacks_processes(f"the later ones were skipped ({error}); add them with --resume.")
        else:
            self.result = replace(self._blank(), status=error.status, reason=str(error), log=error.log)

    def lacks_processes(self, why: str) -> None:
        assert self.result
        warnings = dict.fromkeys([*self.result.warnings, _TOO_FEW + why])
        self.result = replace(self.result, warnings=list(warnings))

    def _blank(self) -> Result:
        workload = self.case.workload
        unit = workload.unit_of(self.case.params)
        return Result(
            workload=workload.name,
            params=self.case.recorded_params,
            revision=workload.revision,
            device=self.target.device,
            api=self.target.spec.api,
            status="ok",
            unit=unit.name,
            better=unit.better,
            suite=workload.suite,
        )


@dataclass
class Schedule:
    """Each round starts a fresh process for each lane, in shuffled order, so drift falls on all alike."""

    lanes: Sequence[Sequence[Row]]
    """The rows of a lane share a target, and so a process."""
    effort: Effort
    on_result: Callable[[], object] = lambda: None
    on_progress: Callable[[Progress], object] = lambda progress: None
    tuning: Callable[[], Memory] = lambda: "use"
    random: Random = field(default_factory=Random)
    _worker: Worker | None = field(default=None, init=False)

    def run(self) -> None:
        try:
            while lanes := [
                due for lane in self.lanes if (due := [row for row in lane if row.remaining(self.effort)])
            ]:
                for lane in self.random.sample(lanes, len(lanes)):
                    self._serve(self.random.sample(lane, len(lane)))
        finally:
            if self._worker:
                self._worker.close()

    def _serve(self, rows: Sequence[Row]) -> None:
        reusable = False
        for row in rows:
            self._report(row)
            isolated = row.case.workload.isolated
            fresh = isolated or not reusable
            worker = self._worker if self._worker and not fresh else self._next_worker(row)
            # After a failure the driver's state is unknown.
            reusable = self._visit(worker, row, fresh) and not isolated
            self.on_result()

    def _next_worker(self, row: Row) -> Worker:
        """It imports while the last one's driver shuts down, and opens no device until that has ended."""
        with self._worker or nullcontext():
            self._worker = Worker({**row.target.env, **row.case.workload.environment()})
            self._worker.preload(observe.__module__)
        return self._worker

    def _visit(self, worker: Worker, row: Row, fresh: bool) -> bool:
        workload, effort, began = row.case.workload, self.effort, time.monotonic()
        metered = effort.meters == "all" or (effort.meters == "metered" and workload.metered)
        request = Request(
            case=row.case,
            target=row.target,
            effort=effort,
            seed=self.random.getrandbits(32),
            first_in_process=fresh,
            meter=metered and not row.processes,
            tuning=self.tuning(),
            knobs=row.result.knobs if row.result else None,
            size=row.latest.size if row.latest else None,
        )
        try:
            seen = worker.call(observe, request, seconds=workload.deadline_seconds)
        except CaseError as error:
            row.fail(error)
            return error.status in ("unsupported", "skipped")
        row.add(seen)
        row.seconds.append(time.monotonic() - began - seen.once_seconds)
        if not (row.cut_short or row.remaining(effort)) and row.processes < effort.processes:
            row.lacks_processes(
                f"only {row.processes} of {effort.processes} fit the budget of "
                f"{effort.case_seconds:g} s a case: raise it with --budget."
            )
        return True

    def _report(self, current: Row) -> None:
        rows = [row for lane in self.lanes for row in lane]
        usual = statistics.fmean([row.seconds[-1] for row in rows if row.seconds] or [_GUESSED_SECONDS])
        remaining = [row.remaining(self.effort) for row in rows]
        left = sum(count * (row.seconds or [usual])[-1] for count, row in zip(remaining, rows, strict=True))
        done = sum(row.processes for row in rows)
        label = (
            f"{current.target.label} {current.case.entry.name} {format_params(current.case.params)}".strip()
        )
        self.on_progress(Progress(label, done, done + sum(remaining), left))

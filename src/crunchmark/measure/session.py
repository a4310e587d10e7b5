"""A measurement from start to end: one run, or several whose processes are interleaved."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product

from msgspec.structs import replace

from crunchmark.errors import BadInput
from crunchmark.machine.conditions import Watch
from crunchmark.measure.effort import Effort
from crunchmark.measure.output import Output
from crunchmark.measure.record import new_run
from crunchmark.measure.schedule import Progress, Row, Schedule
from crunchmark.measure.targets import Choice, find_targets
from crunchmark.measure.tuning import Memory, tuning_memory
from crunchmark.results.model import Params, Result, Run
from crunchmark.results.rows import params_key
from crunchmark.workloads.catalog import Case, all_recorded


@dataclass
class Plan:
    """One run: its head, and a lane of rows for each target."""

    head: Run
    lanes: list[list[Row]]
    kept: list[Result] = field(default_factory=list)
    """Results of a resumed run that no row adds to."""

    def run(self, warnings: Sequence[str] = ()) -> Run:
        results = self.kept + [row.result for lane in self.lanes for row in lane if row.result]
        return replace(
            self.head, results=results, warnings=list(dict.fromkeys([*self.head.warnings, *warnings]))
        )


def plan(
    cases: Sequence[Case],
    choice: Choice,
    effort: Effort,
    name: str | None,
    env: dict[str, str] | None = None,
    command: str | None = None,
) -> Plan:
    inventory, targets = find_targets(choice)
    lanes: dict[str, list[Row]] = {target.label: [] for target in targets}
    for target, case in product(targets, cases):
        own = dataclasses.replace(target.through(case.workload.apis), env={**target.env, **(env or {})})
        if all(row.case != case for row in lanes.setdefault(own.label, [])):
            lanes[own.label].append(Row(case, own))
    settings: Params = {"command": command} if command else {}
    settings["effort"] = effort.name
    return Plan(new_run(name, inventory, targets, settings), list(lanes.values()))


def resumed(fresh: Plan, earlier: Run) -> Plan:
    """Go on with `earlier`. Scores and wrong results stand; what failed or was skipped is tried again."""
    then, now = _circumstances(earlier), _circumstances(fresh.head)
    for fact in sorted(then.keys() & now.keys()):
        if then[fact] != now[fact]:
            raise BadInput(
                f"--resume: '{earlier.name}' has {fact} {then[fact]}, and this run has {now[fact]}; "
                "repeat its options on its machine, or choose another file"
            )
    rows = {
        (
            row.case.entry.name,
            params_key(row.case.recorded_params),
            row.target.device,
            row.target.spec.api,
        ): row
        for lane in fresh.lanes
        for row in lane
    }
    kept = []
    for result in earlier.results:
        params = all_recorded(result.params)
        row = rows.get((result.workload, params_key(params), result.device, result.api))
        if row is None or row.result or result.sharing:
            kept.append(result)
        elif result.status not in ("failed", "skipped"):
            if result.revision != row.case.workload.revision:
                raise BadInput(
                    f"--resume: '{earlier.name}' has {result.workload} at revision {result.revision}, and it "
                    f"is now at {row.case.workload.revision}; choose another file"
                )
            row.result = result
    new_devices = [
        device for device in fresh.head.devices if device.id not in {d.id for d in earlier.devices}
    ]
    return Plan(replace(earlier, devices=earlier.devices + new_devices), fresh.lanes, kept)


def _circumstances(run: Run) -> Params:
    held = {"isa": run.settings.get("isa", "native")} if "threads" in run.settings else {}
    drivers = {f"{device.id}:{api}": driver for device in run.devices for api, driver in device.apis.items()}
    return run.settings | held | drivers | {device.id: device.name for device in run.devices}


def measure(
    plans: Sequence[Plan],
    effort: Effort,
    *,
    output: Output | None = None,
    around: Callable[[list[Run]], list[Run]] = list,
    retune: bool = False,
    on_progress: Callable[[Progress], object] = lambda progress: None,
) -> list[Run]:
    """Measure every row, saving after each. `around` puts the runs among the file's other runs."""
    watch = Watch()

    def runs() -> list[Run]:
        warnings = watch.warnings()  # at every save, since any may be the last
        return around([each.run(warnings) for each in plans])

    def tuning() -> Memory:
        return "renew" if retune else tuning_memory(watch)

    lanes = [lane for each in plans for lane in each.lanes]
    if output is None:
        Schedule(lanes, effort, on_progress=on_progress, tuning=tuning).run()
        return runs()
    with output.saving(runs):
        Schedule(lanes, effort, lambda: output.save(runs()), on_progress, tuning).run()
    return output.outcome.runs

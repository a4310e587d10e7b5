"""Measure what sharing the machine costs, and which RC5 kernel and wait mode suit each device."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from crunchmark.api.arguments import Texts, choice_of, texts
from crunchmark.api.run import OnProgress, effort_of
from crunchmark.machine.conditions import Watch
from crunchmark.measure.output import Outcome, Output
from crunchmark.measure.record import new_run
from crunchmark.measure.targets import Choice, find_targets
from crunchmark.measure.together import settings
from crunchmark.measure.together.rounds import Rounds
from crunchmark.measure.tuning import tuning_memory
from crunchmark.results import store
from crunchmark.results.model import POWER_NOTE, Run

__all__ = ["corun", "rc5_bench"]

_CORUN_SECONDS = 50
"""For two devices. Each further one adds half."""
_BENCH_SECONDS = 32
"""For each device."""
_SCALES = {"quick": 0, "default": 1, "thorough": 4}


def corun(
    workloads: Texts = (),
    choice: Choice | None = None,
    *,
    waits: Sequence[str] = (),
    effort: str = "default",
    budget_seconds: float | None = None,
    name: str | None = None,
    output: str | Path | None = None,
    force: bool = False,
    on_progress: OnProgress = lambda progress: None,
) -> Outcome:
    """Measure each device alone and all together, saving as `run` does.

    A workload is `[DEVICE=]SELECTOR`, by default `rc5`. A wait is `[DEVICE=]MODE`, by default every mode.
    """
    level, title = effort_of(effort, budget_seconds), name or store.default_name()
    destination = Output(output, title, force=force)
    inventory, targets = find_targets(choice_of(choice))
    cases = settings.assign_cases(texts(workloads), targets)
    arrange = partial(settings.corun_settings, plans=settings.wait_plans(texts(waits), targets))
    seconds = budget_seconds or _CORUN_SECONDS * _SCALES[effort] * max(1, len(targets) / 2)
    head = new_run(title, inventory, targets, {"command": "corun", "effort": effort})
    return _measure(head, [Rounds(cases, arrange, level, seconds, on_progress)], destination)


def rc5_bench(
    choice: Choice | None = None,
    *,
    effort: str = "default",
    budget_seconds: float | None = None,
    name: str | None = None,
    output: str | Path | None = None,
    force: bool = False,
    on_progress: OnProgress = lambda progress: None,
) -> Outcome:
    """Measure every RC5 kernel in every wait mode, on one device after another, saving as `run` does."""
    level, title = effort_of(effort, budget_seconds), name or store.default_name()
    destination = Output(output, title, force=force)
    inventory, targets = find_targets(choice_of(choice))
    seconds = budget_seconds or _BENCH_SECONDS * _SCALES[effort]
    parts = [
        Rounds({target: case}, settings.bench_settings, level, seconds, on_progress)
        for target, case in settings.assign_cases(["rc5"], targets).items()
    ]
    head = new_run(title, inventory, targets, {"command": "rc5 bench", "effort": effort})
    return _measure(head, parts, destination)


def _measure(head: Run, parts: Sequence[Rounds], destination: Output) -> Outcome:
    watch = Watch()

    def runs() -> list[Run]:
        power = " ".join(dict.fromkeys(note for part in parts for note in part.notes))
        run = replace(
            head,
            results=[result for part in parts for result in part.results()],
            notes=head.notes | ({POWER_NOTE: power} if power else {}),
            warnings=head.warnings + watch.warnings(),
        )
        return [run]

    with destination.saving(runs):
        for part in parts:
            part.run(partial(tuning_memory, watch), lambda: destination.save(runs()))
    return destination.outcome

"""Measure this machine."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from crunchmark.api.arguments import Texts, choice_of, texts
from crunchmark.api.selection import Selection, select
from crunchmark.errors import BadInput
from crunchmark.measure import session
from crunchmark.measure.effort import EFFORTS, Effort
from crunchmark.measure.output import Interrupted, Outcome, Output
from crunchmark.measure.schedule import Progress
from crunchmark.measure.targets import Choice
from crunchmark.results import store
from crunchmark.results.model import Run
from crunchmark.workloads.catalog import Case

__all__ = [
    "BadInput",
    "Choice",
    "Interrupted",
    "OnProgress",
    "Outcome",
    "Progress",
    "Selection",
    "cases_of",
    "effort_of",
    "run",
    "select",
]

OnProgress = Callable[[Progress], object]


def run(
    selection: Selection | Texts = (),
    choice: Choice | None = None,
    *,
    effort: str = "default",
    budget_seconds: float | None = None,
    name: str | None = None,
    output: str | Path | None = None,
    force: bool = False,
    resume: bool = False,
    retune: bool = False,
    on_progress: OnProgress = lambda progress: None,
) -> Outcome:
    """Measure, saving after every case: to `output`, or else under the user's data folder.

    `effort` is `quick`, `default` or `thorough`. Ctrl-C raises `Interrupted`, which holds what had finished.
    """
    cases, level = cases_of(selection), effort_of(effort, budget_seconds)
    title = name or store.default_name()
    destination = Output(output, title, force=force, resume=resume)
    plan, before, after = session.plan(cases, choice_of(choice), level, title), [], []
    if earlier := destination.earlier:
        places = [place for place, each in enumerate(earlier) if name in (None, each.name)]
        if not places:
            raise BadInput(f"--resume: {destination.path} has no run named '{name}'; leave --name out")
        before, own, after = earlier[: places[-1]], earlier[places[-1]], earlier[places[-1] + 1 :]
        if maker := _other_maker(own):
            raise BadInput(f"--resume: '{own.name}' is a run of {maker}; choose another file")
        plan = session.resumed(plan, own)
    session.measure(
        [plan],
        level,
        output=destination,
        around=lambda runs: before + runs + after,
        retune=retune,
        on_progress=on_progress,
    )
    return destination.outcome


def _other_maker(earlier: Run) -> str | None:
    """Where rows from here would pass for another machine's, or another setting's."""
    if earlier.imported or any(result.imported for result in earlier.results):
        return "Phoronix Test Suite"
    if earlier.node:
        return "`crunchmark fleet`"
    return "`crunchmark ab`" if earlier.settings.get("command") == "ab" else None


def cases_of(selection: Selection | Texts) -> list[Case]:
    if isinstance(selection, Selection):
        return selection.cases
    return select(*texts(selection)).cases


def effort_of(name: str, budget_seconds: float | None = None) -> Effort:
    if name not in EFFORTS:
        raise BadInput(f"effort {name}: choose one of {', '.join(EFFORTS)}")
    if budget_seconds is not None and not budget_seconds > 0:
        raise BadInput(f"--budget {budget_seconds:g}: give a positive number of seconds")
    return replace(EFFORTS[name], case_seconds=min(budget_seconds or EFFORTS[name].case_seconds, 1e9))

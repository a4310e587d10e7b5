"""Measure two settings in interleaved processes, so that drift falls on both alike."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from crunchmark.api.arguments import Texts, choice_of, texts
from crunchmark.api.run import OnProgress, Selection, cases_of, effort_of
from crunchmark.errors import BadInput
from crunchmark.machine.cpu import topology
from crunchmark.machine.privacy import scrub
from crunchmark.measure import session
from crunchmark.measure.output import Outcome, Output
from crunchmark.measure.targets import Choice
from crunchmark.results import store
from crunchmark.results.compare import INTERLEAVED_FLOOR, Comparison, compare, devices_differ
from crunchmark.results.model import Run

_OPTIONS = ("threads", "api", "device", "isa")
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
"""Workloads set these from the run's threads, so by themselves they would change nothing."""


def ab(
    selection: Selection | Texts,
    a: Sequence[str],
    b: Sequence[str],
    choice: Choice | None = None,
    *,
    effort: str = "default",
    budget_seconds: float | None = None,
    output: str | Path | None = None,
    force: bool = False,
    on_progress: OnProgress = lambda progress: None,
) -> Outcome:
    """A setting is `threads=N`, `api=API`, `device=DEVICE`, `isa=SET`, or `NAME=value` in the environment.

    The outcome has two runs. `compare_sides` judges them.
    """
    cases, level = cases_of(selection), effort_of(effort, budget_seconds)
    a, b = texts(a), texts(b)
    sides = {side: _apply(side, settings, choice_of(choice)) for side, settings in (("a", a), ("b", b))}
    destination = Output(output, store.default_name(), force=force)
    plans = [
        session.plan(cases, own, level, scrub(f"{side}: {' '.join(settings) or 'defaults'}"), env, "ab")
        for (side, (own, env)), settings in zip(sides.items(), (a, b), strict=True)
    ]
    plans[0].head = structs.replace(plans[0].head, started=plans[1].head.started)
    session.measure(plans, level, output=destination, on_progress=on_progress)
    return destination.outcome


def compare_sides(runs: Sequence[Run]) -> Comparison:
    return compare(runs, INTERLEAVED_FLOOR, any_device=devices_differ(runs))


def _apply(side: str, settings: Sequence[str], choice: Choice) -> tuple[Choice, dict[str, str]]:
    env = {}
    for setting in settings:
        name, equals, value = setting.removeprefix("env:").partition("=")
        is_option = name in _OPTIONS and not setting.startswith("env:")
        if not equals or not (
            is_option or setting.startswith("env:") or re.fullmatch(r"[A-Z_][A-Za-z0-9_]*", name)
        ):
            raise BadInput(
                f"--{side} {setting}: write {', '.join(f'{option}=…' for option in _OPTIONS)}, or an "
                "environment variable as NAME=value (env:name=value if it is lower-case)"
            )
        if not is_option:
            env[name] = value
        elif name == "threads":
            if not value.isdecimal():
                raise BadInput(f"--{side} {setting}: the number of threads must be a whole number")
            choice = replace(choice, threads=int(value))
        else:
            choice = replace(choice, **({"devices": [value]} if name == "device" else {name: value}))
    counts = [int(env[name]) for name in _THREAD_VARIABLES if env.get(name, "").isdecimal()]
    if counts and not any(setting.startswith("threads=") for setting in settings):
        choice = replace(choice, threads=min(*counts, topology().usable) or None)
    return choice, env

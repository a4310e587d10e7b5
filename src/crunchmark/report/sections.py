"""What a report holds, and in what order."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from crunchmark.report import burn, changes, corun, fleet, problems, scores, systems
from crunchmark.report.tables import Section
from crunchmark.results.burn import is_burned
from crunchmark.results.model import Result, Run

Builder = Callable[[Sequence[Run]], list[Section]]
"""Returns nothing for runs that have nothing of its kind."""


def plain_results(run: Run) -> list[Result]:
    """All but the rows of a co-run or a burn."""
    return [each for each in run.results if not (each.sharing or is_burned(run, each))]


def plain_sections(runs: Sequence[Run]) -> list[Section]:
    """The tables of scores, less the rows that have tables of their own."""
    shown = []
    for run in runs:
        plain = plain_results(run)
        if len(plain) == len(run.results) or any(each.status == "ok" for each in plain):
            shown.append(replace(run, results=plain))
    return scores.device_sections(shown)


MEASUREMENTS: list[Builder] = [
    plain_sections,
    corun.corun_sections,
    burn.burn_sections,
    problems.failure_sections,
    problems.warning_sections,
]
"""What a command prints when it has measured. A new kind of measurement adds its builder here."""

REPORT: list[Builder] = [
    systems.system_sections,
    scores.overview_sections,
    *MEASUREMENTS,
    changes.change_sections,
    systems.note_sections,
]


def sections(runs: Sequence[Run], builders: Sequence[Builder] = REPORT) -> list[Section]:
    if scores.is_fleet(runs):
        return fleet.sections(runs, full=builders is REPORT)
    return [section for build in builders for section in build(runs)]

"""Compare runs with the first, and with the repeats that share its name."""

import shlex
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct

from crunchmark.errors import BadInput
from crunchmark.results import matching, stats, systems
from crunchmark.results.change import pooled_drift
from crunchmark.results.means import Mean, means, shared_keys
from crunchmark.results.model import Result, Run
from crunchmark.results.rows import Key, distinct_names
from crunchmark.results.verdicts import Row, Verdict, judge_rows

DEFAULT_FLOOR = 0.05
LEAST_FLOOR = 0.02
INTERLEAVED_FLOOR = 0.02
"""For the sides of `ab`. Lower than between two runs, which drift apart."""
DRIFTS_IN_FLOOR = 3
_POSITIONS = " (a position also counts the runs that --run leaves out)"


class NothingToCompare(BadInput):
    """There is no second run, or no row in common."""


class Contrast(Struct, frozen=True, kw_only=True):
    """One run against the baseline."""

    run: Run
    name: str
    """The run's name, numbered if another has it too."""
    rows: list[Row]
    means: list[Mean]
    differences: dict[str, list[str | None]]
    """Each fact about the system that differs: the baseline's value, then this run's."""

    @property
    def tally(self) -> Counter[Verdict]:
        return Counter(row.verdict for row in self.rows)


class Comparison(Struct, frozen=True, kw_only=True):
    baseline: list[Run]
    floor: float
    """The smallest change that counts, as a share of the baseline's value."""
    drift: float | None
    """The standard deviation between the baseline's repeats."""
    contrasts: list[Contrast]


def compare(runs: Sequence[Run], threshold: float | None = None, *, any_device: bool = False) -> Comparison:
    """Judge each row of every later run.

    `threshold` replaces the floor: 0.03 is 3%. With `any_device`, rows match whichever device they ran on.
    """
    if threshold is not None and not 0 <= threshold < 1:
        raise BadInput(f"the threshold {threshold:.0%} is out of range; give at least 0% and under 100%")
    repeats, others = _sides(runs)
    if _are_interleaved(runs):
        threshold = INTERLEAVED_FLOOR if threshold is None else threshold
        any_device = any_device or devices_differ(runs)
    baseline = matching.baseline_rows(repeats)
    drift = _drift(baseline)
    floor, steady = (floor_for(drift), DEFAULT_FLOOR) if threshold is None else (threshold, threshold)
    judged = [
        judge_rows(matching.pairs(baseline, run, any_device=any_device), floor, steady) for run in others
    ]
    if not any(_has_common_score(row) for rows in judged for row in rows):
        raise NothingToCompare(
            f"nothing to compare: no other run shares a scored row with '{runs[0].name}'; "
            "measure the same workloads in each"
        )
    shared = shared_keys(judged)
    contrasts = [
        Contrast(
            run=run,
            name=name,
            rows=rows,
            means=means(rows, shared),
            differences=systems.differences([repeats[0], run]),
        )
        for run, name, rows in zip(others, distinct_names(others), judged, strict=True)
    ]
    return Comparison(baseline=repeats, floor=floor, drift=drift, contrasts=contrasts)


def floor_for(drift: float | None) -> float:
    return DEFAULT_FLOOR if drift is None else LEAST_FLOOR + DRIFTS_IN_FLOOR * drift


def try_compare(runs: Sequence[Run]) -> Comparison | None:
    """`compare`, for a report that does without when there is nothing to compare."""
    try:
        return compare(runs)
    except NothingToCompare:
        return None


def devices_differ(runs: Sequence[Run]) -> bool:
    return len({frozenset(result.device for result in run.results) for run in runs}) > 1


def _are_interleaved(runs: Sequence[Run]) -> bool:
    """The two sides of one `ab` share their start."""
    return len(runs) == 2 and all(
        run.settings.get("command") == "ab" and run.started == runs[0].started for run in runs
    )


def _sides(runs: Sequence[Run]) -> tuple[list[Run], list[Run]]:
    if len(runs) < 2:
        raise NothingToCompare(
            "nothing to compare: there is one run; give another file, or compare its devices with --device"
        )
    name = runs[0].name
    others = [run for run in runs if run.name != name]
    if not others:
        raise NothingToCompare(
            f"nothing to compare: every run is named '{name}', so all are repeats of the baseline; "
            f"name one apart with --rename {len(runs)}=NAME{_POSITIONS}"
        )
    repeats = [run for run in runs if run.name == name]
    if runs[0].node and len(repeats) > 1 and any(run.node not in (None, runs[0].node) for run in others):
        later = max(place for place, run in enumerate(runs, 1) if run.name == name)
        raise NothingToCompare(
            "nothing to compare: these are several runs of a fleet, and a node's later run would count as a "
            f"repeat of its first; compare one node, with --run {shlex.quote(name)} "
            f"--rename {later}=later{_POSITIONS}"
        )
    return repeats, others


def _drift(baseline: dict[Key, list[Result]]) -> float | None:
    repeated = [results for results in baseline.values() if len(results) > 1]
    return pooled_drift(
        [fmean(logs) for logs in map(stats.process_logs, results) if logs] for results in repeated
    )


def _has_common_score(row: Row) -> bool:
    return row.before is not None and row.after is not None and row.has_score

"""The verdict on each row of one run against the baseline."""

import math
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from crunchmark.results import stats
from crunchmark.results.change import SIGNIFICANCE, Change, holm_cutoff, own_drift, welch
from crunchmark.results.matching import Pair, obstacle
from crunchmark.results.model import Result
from crunchmark.results.rows import Key

Verdict = Literal["better", "worse", "same", "inconclusive", "missing", "incomparable"]

ENOUGH_PROCESSES = 5
PRACTICAL_PROCESSES = 100
STEADY_DRIFT = 0.02
_STEADY = "inside the pooled floor, but far beyond its own drift"
_REPEAT = "beyond its own drift, as far as that is known; more repeats of the baseline would settle it"


class Row(Struct, frozen=True, kw_only=True):
    key: Key
    before: Result | None
    """The first of the baseline's repeats."""
    after: Result | None
    verdict: Verdict
    note: str = ""
    """Why there is no ratio, what would settle an inconclusive row, or why a lower floor applied."""
    baseline_value: float | None = None
    value: float | None = None
    ratio: float | None = None
    """This run's value over the baseline's, whichever way is better."""
    low: float | None = None
    high: float | None = None
    processes: int = 0
    """On the side that has fewer."""
    per_watt_ratio: float | None = None
    floor: float | None = None
    """Set where it is lower than the comparison's."""

    @property
    def result(self) -> Result:
        """Whichever side has the row."""
        result = self.after or self.before
        assert result is not None
        return result

    @property
    def has_score(self) -> bool:
        return any(side is not None and side.status == "ok" for side in (self.before, self.after))


def judge_rows(pairs: Sequence[Pair], floor: float, steady_floor: float) -> list[Row]:
    """A change that a row's own drift cannot explain need pass only `steady_floor`, if that is lower."""
    measured = [(pair, *_measure(pair)) for pair in pairs if _was_attempted(pair)]
    cutoff = holm_cutoff(change.p for *_, change in measured if change)

    def decided(pair: Pair, row: Row, change: Change | None) -> Row:
        lenient = _decide(row, change, floor, cutoff) if change else row
        if not (pair.after and row.ratio and steady_floor < abs(row.ratio - 1) <= floor):
            return lenient
        if len(repeats := [*filter(None, map(stats.process_logs, pair.before))]) < 2:
            return lenient
        drift, p = own_drift(repeats, stats.process_logs(pair.after))
        if change and p < SIGNIFICANCE / len(measured):
            strict = _decide(row, change, steady_floor, cutoff)
            return replace(strict, note=strict.note or _STEADY, floor=steady_floor)
        if p < SIGNIFICANCE and drift < STEADY_DRIFT:
            return replace(
                lenient, verdict="inconclusive", note=row.note if not change else _REPEAT, floor=steady_floor
            )
        return lenient

    return [decided(*each) for each in measured]


def _was_attempted(pair: Pair) -> bool:
    sides = (*pair.before, pair.after)
    return any(side and side.status not in ("unsupported", "skipped") for side in sides)


def _measure(pair: Pair) -> tuple[Row, Change | None]:
    """A row's figures, and its verdict if that needs no test."""
    before, after = pair.before[0] if pair.before else None, pair.after
    ours = [log for result in pair.before for log in stats.process_logs(result)]
    row = Row(
        key=pair.key,
        before=before,
        after=after,
        verdict="missing",
        baseline_value=_baseline_value(pair.before, ours),
        value=stats.value_of(after) if after else None,
    )
    if before is None or after is None or before.status != "ok" or after.status != "ok":
        return replace(row, note=_absence(before, after)), None
    if cause := obstacle(before, after):
        return replace(row, verdict="incomparable", note=cause), None
    theirs = stats.process_logs(after)
    if not (ours and theirs and row.value and row.baseline_value):
        return _without_ratio(row, before, after), None
    row = replace(
        row,
        verdict="inconclusive",
        note=f"one sample cannot decide; measure {ENOUGH_PROCESSES} processes a side, as a default run does",
        ratio=row.value / row.baseline_value,
        processes=min(len(ours), len(theirs)),
        per_watt_ratio=_per_watt_ratio(pair.before, after),
    )
    return row, welch(ours, theirs)


def _baseline_value(repeats: list[Result], logs: list[float]) -> float | None:
    if len(repeats) > 1 and logs:
        return math.exp(math.fsum(logs) / len(logs))
    return stats.value_of(repeats[0]) if repeats else None


def _absence(before: Result | None, after: Result | None) -> str:
    side, result = ("this run", after) if after is None or after.status != "ok" else ("the baseline", before)
    if result is None:
        return f"not in {side}"
    return f"{result.status} in {side}" + (f" ({result.reason})" if result.reason else "")


def _without_ratio(row: Row, before: Result, after: Result) -> Row:
    """Imported results can be text, or zero."""
    texts = [result.imported and result.imported.text for result in (before, after)]
    if texts[0] != texts[1]:
        return replace(row, verdict="incomparable", note="the text differs")
    if row.value != row.baseline_value:
        return replace(row, verdict="incomparable", note="a value that is not positive has no ratio")
    return replace(row, verdict="same")


def _per_watt_ratio(repeats: list[Result], after: Result) -> float | None:
    ours = [rate for result in repeats if (rate := stats.per_watt(result))]
    theirs = stats.per_watt(after)
    return theirs / stats.geometric_mean(ours) if ours and theirs else None


def _decide(row: Row, change: Change, floor: float, cutoff: float) -> Row:
    ratio, direction = row.ratio, row.result.better
    assert ratio is not None
    low, high = ratio * math.exp(-change.reach), ratio * math.exp(change.reach)
    row = replace(row, low=low, high=high, note="")
    if 1 - floor <= low and high <= 1 + floor:
        return replace(row, verdict="same")
    if direction is None:
        return replace(row, note="the test does not say whether higher or lower is better")
    if abs(ratio - 1) > floor and change.p <= cutoff:
        return replace(row, verdict="better" if (ratio > 1) == (direction == "higher") else "worse")
    return replace(row, note=_remedy(row.processes, ratio, change, floor))


def _remedy(processes: int, ratio: float, change: Change, floor: float) -> str:
    """How many processes would settle a row, if its estimate and its noise stayed as they are."""
    # Past the floor, the estimate must stand about 3.5 errors from zero to survive Holm's correction on
    # some tens of rows. Inside it, the interval, about 2.2 errors to a side, must clear the floor.
    room = floor - abs(ratio - 1)
    error_needed = abs(change.log_ratio) / 3.5 if room < 0 else room / 2.2
    if change.error >= error_needed * math.sqrt(PRACTICAL_PROCESSES / processes):
        return "too noisy or too near the floor for more processes to settle; quiet the machine"
    needed = max(processes * (change.error / error_needed) ** 2, processes + 1)
    if needed <= ENOUGH_PROCESSES:
        return f"{ENOUGH_PROCESSES} processes a side, as in a default run, should settle it"
    rounded = math.ceil(needed / 10) * 10
    return f"about {rounded} processes a side should settle it" + (" (--thorough)" if rounded == 10 else "")

"""Whether a comparison may pass in CI. It never passes undecided."""

from typing import Literal

from msgspec import Struct

from crunchmark.results.compare import Comparison, Contrast, floor_for
from crunchmark.results.verdicts import ENOUGH_PROCESSES, Row

Outcome = Literal["pass", "regression", "undecided"]

GROSS_LOSS = 0.15
"""If a loss this large is still inconclusive, the processes are too few for their noise, however many."""
BLIND_FLOOR = 0.5


class Objection(Struct, frozen=True, kw_only=True):
    run: str
    row: Row | None
    """None when the objection is to the run as a whole."""
    outcome: Outcome
    cause: str


class Judgement(Struct, frozen=True):
    objections: list[Objection]

    @property
    def outcome(self) -> Outcome:
        if any(objection.outcome == "undecided" for objection in self.objections):
            return "undecided"
        return "regression" if self.objections else "pass"


def judge(comparison: Comparison) -> Judgement:
    objections = []
    for contrast in comparison.contrasts:
        found = [
            Objection(
                run=contrast.name,
                row=row,
                outcome="regression" if row.verdict == "worse" else "undecided",
                cause=cause,
            )
            for row in contrast.rows
            if (cause := _cause(row, row.floor or comparison.floor))
        ]
        if not found and (cause := _blindness(comparison, contrast)):
            found = [Objection(run=contrast.name, row=None, outcome="undecided", cause=cause)]
        objections += found
    return Judgement(objections)


def _blindness(comparison: Comparison, contrast: Contrast) -> str | None:
    """Why no row of this run could have shown a loss."""
    if all(row.verdict == "missing" for row in contrast.rows):
        return "no row has two scores"
    # Both must be high: a user's threshold may replace the floor that the drift gives.
    if min(comparison.floor, floor_for(comparison.drift)) >= BLIND_FLOOR:
        return "the baseline's runs differ too much to show a loss"
    return None


def _cause(row: Row, floor: float) -> str | None:
    if row.verdict == "worse":
        return "worse"
    if row.verdict == "incomparable":
        return f"incomparable, as {row.note}"
    if row.verdict == "missing" and row.before is not None and row.before.status == "ok":
        return f"ok in the baseline, but {row.note}"
    if row.verdict == "inconclusive" and (loss := _loss(row)) > floor:
        too_few = row.processes < ENOUGH_PROCESSES or loss > GROSS_LOSS
        evidence = "repeats or processes" if row.floor else "processes"
        return f"looks worse, with too few {evidence} to tell" if too_few else None
    return None


def _loss(row: Row) -> float:
    rise = (row.ratio or 1) - 1
    return {"higher": -rise, "lower": rise, None: abs(rise)}[row.result.better]

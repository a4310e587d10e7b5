"""A comparison and its gate, as sections."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from crunchmark.report import cells, text
from crunchmark.report.scores import device_heading, is_fleet
from crunchmark.report.tables import Cell, Column, Section, table
from crunchmark.results import rows, stats
from crunchmark.results.compare import Comparison, Contrast, try_compare
from crunchmark.results.gate import Judgement, Objection
from crunchmark.results.means import Mean
from crunchmark.results.model import Run
from crunchmark.results.verdicts import Row

ROW_COLUMNS = [
    Column("Workload"),
    Column("Baseline", "right"),
    Column("Value", "right"),
    Column("Unit"),
    Column("Change", "right"),
    Column("95%", "right"),
    Column("Verdict"),
]
MEAN_COLUMNS = [
    Column("Run"),
    Column("Suite"),
    Column("Rows", "right"),
    Column("Speed", "right"),
    Column("95%", "right"),
    Column("Per watt", "right"),
]


def change_sections(runs: Sequence[Run]) -> list[Section]:
    comparison = None if is_fleet(runs) else try_compare(runs)
    return comparison_sections(comparison) if comparison else []


def comparison_sections(comparison: Comparison) -> list[Section]:
    sections = []
    for contrast in comparison.contrasts:
        sections += _row_sections(comparison, contrast)
        sections += _per_watt_sections(contrast)
        sections += _difference_sections(comparison, contrast)
    return [*sections, _summary_section(comparison)]


def _row_sections(comparison: Comparison, contrast: Contrast) -> list[Section]:
    places = defaultdict(list)
    for row in contrast.rows:
        places[rows.place(row.result)].append(row)
    return [_row_section(comparison.baseline[0], contrast, found) for found in places.values()]


def _row_section(baseline: Run, contrast: Contrast, found: list[Row]) -> Section:
    heading = device_heading(contrast.run if any(row.after for row in found) else baseline, found[0].result)
    earlier = {device_heading(baseline, row.before) for row in found if row.before} - {heading}
    return Section(
        title=": ".join(filter(None, [f"{contrast.name} against {baseline.name}", heading])),
        kind="comparison",
        paragraphs=[Cell(f"The baseline ran on {text.some(sorted(earlier))}.")] if earlier else [],
        table=table(ROW_COLUMNS, [_line(row) for row in found if row.has_score]),
        notes=_notes(found),
    )


def _line(row: Row) -> list[Cell | str]:
    tone = cells.VERDICT_TONES[row.verdict]
    return [
        cells.workload(row.result),
        cells.value(row.before) if row.baseline_value is None else cells.number(row.baseline_value),
        cells.value(row.after),
        row.result.unit,
        cells.change(row.ratio, tone if row.verdict in ("better", "worse") else "plain"),
        cells.margin(row.high / row.ratio - 1 if row.high and row.ratio else None),
        Cell(row.verdict, tone),
    ]


def _notes(found: list[Row]) -> list[Cell]:
    causes = defaultdict(list)
    for row in found:
        if row.note:
            causes[row.verdict, row.note].append(cells.name(row.result))
    notes = []
    for (verdict, note), names in causes.items():
        subject = f"all {len(names)} rows" if len(names) == len(found) > 1 else text.some(names)
        notes.append(Cell(f"{verdict}:", cells.VERDICT_TONES[verdict], f"{subject}: {note}"))
    return notes


def _per_watt_sections(contrast: Contrast) -> list[Section]:
    lines: list[list[Cell | str]] = [
        [
            cells.workload(row.result),
            rows.place(row.result),
            cells.number(rate / row.per_watt_ratio),
            cells.number(rate),
            f"{row.result.unit}/W",
            cells.change(row.per_watt_ratio),
        ]
        for row in contrast.rows
        if row.per_watt_ratio and (rate := stats.per_watt(row.result))
    ]
    metered = table(["Workload", "Device", *ROW_COLUMNS[1:5]], lines)
    return (
        [Section(title=f"Speed per watt in {contrast.name}", kind="per-watt", table=metered)]
        if metered
        else []
    )


def _difference_sections(comparison: Comparison, contrast: Contrast) -> list[Section]:
    lines = [
        [fact, *(value or "not recorded" for value in values)]
        for fact, values in contrast.differences.items()
    ]
    differing = table(["Item", comparison.baseline[0].name, contrast.name], lines)
    return (
        [Section(title=f"What differs in {contrast.name}", kind="differences", table=differing)]
        if lines
        else []
    )


def _summary_section(comparison: Comparison) -> Section:
    lines = [
        _mean_line(contrast, mean) for contrast in comparison.contrasts for mean in _distinct(contrast.means)
    ]
    notes = [Cell(_floor(comparison), "muted")]
    if lines:
        meaning = "Speed: the geometric mean of the rows that all runs share. Above 0 is faster."
        notes.insert(0, Cell(meaning, "muted"))
    return Section(
        title=f"Summary against {comparison.baseline[0].name}",
        kind="means",
        paragraphs=[_tally(contrast) for contrast in comparison.contrasts],
        table=table(MEAN_COLUMNS, lines),
        notes=notes,
    )


def _distinct(means: list[Mean]) -> list[Mean]:
    """A suite that holds every row would repeat the overall mean."""
    return [mean for mean in means if mean.suite is None or replace(mean, suite=None) != means[-1]]


def _mean_line(contrast: Contrast, mean: Mean) -> list[Cell | str]:
    return [
        contrast.name,
        mean.suite or "overall",
        Cell(str(mean.rows), order=mean.rows),
        cells.change(mean.speed, "plain" if mean.suite else "strong"),
        cells.margin(mean.high / mean.speed - 1 if mean.high else None),
        cells.change(mean.per_watt),
    ]


def _tally(contrast: Contrast) -> Cell:
    tally = contrast.tally
    counts = ", ".join(f"{tally[verdict]} {verdict}" for verdict in cells.VERDICT_TONES if tally[verdict])
    return Cell(f"{contrast.name}: {counts}", "bad" if tally["worse"] else "plain")


def _floor(comparison: Comparison) -> str:
    sentence = f"A change counts when it is significant and larger than {comparison.floor:.1%}."
    if comparison.drift is None:
        return sentence
    lower = next((row.floor for each in comparison.contrasts for row in each.rows if row.floor), None)
    steady = f" Beyond a row's own drift, {lower:.1%} is enough." if lower else ""
    return f"{sentence} The {len(comparison.baseline)} baseline runs drift by {comparison.drift:.1%}.{steady}"


def gate_section(judgement: Judgement) -> Section:
    titles = {
        "pass": "Gate passed",
        "regression": "Gate failed: regression",
        "undecided": "Gate failed: undecided",
    }
    return Section(
        title=titles[judgement.outcome], kind="gate", notes=[*map(_objection, judgement.objections)]
    )


def _objection(objection: Objection) -> Cell:
    subject, row = objection.run, objection.row
    if row is not None:
        amount = f" ({text.change(row.ratio)})" if row.ratio else ""
        subject = f"{cells.name_and_place(row.result)} in {subject}{amount}"
    return Cell(f"{subject}: {objection.cause}", "bad")

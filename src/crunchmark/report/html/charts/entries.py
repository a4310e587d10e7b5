"""Gather the results that share a chart, and say what that chart is of."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from crunchmark.report import cells, text
from crunchmark.report.html.charts.drawing import Chart, Drawing
from crunchmark.report.scores import device_heading
from crunchmark.results import rows
from crunchmark.results.model import Result, Run

HARDWARE_GROUPS = 6
DIRECTIONS = {"higher": "higher is better", "lower": "lower is better", None: "no direction given"}


class Entry(Struct, frozen=True):
    """A result, and the run that holds it."""

    result: Result
    run: Run
    name: str
    """Empty when the report has one run."""
    style: int
    """The run's colour and dash, which are the same in every chart."""


def run_entries(runs: Sequence[Run]) -> list[Entry]:
    names = rows.distinct_names(runs) if len(runs) > 1 else [""] * len(runs)
    return [
        Entry(result, run, name, style)
        for style, (run, name) in enumerate(zip(runs, names, strict=True))
        for result in run.results
    ]


def node_entries(runs: Sequence[Run]) -> list[Entry]:
    """Each entry is named and styled after its hardware, so that like is pooled with like."""
    found = [(result, run) for run in runs if not run.lost for result in run.results]
    names = [rows.device_name(run, result.device) or result.device for result, run in found]
    kinds: defaultdict[str, dict[str, int]] = defaultdict(dict)
    entries = []
    for (result, run), name in zip(found, names, strict=True):
        entries.append(Entry(result, run, *hardware_group(name, kinds[result.device])))
    return entries


def hardware_group(name: str, styles: dict[str, int]) -> tuple[str, int]:
    """A name and a style for a kind of device. Past a few kinds, the rest share one."""
    if name not in styles and len(styles) >= HARDWARE_GROUPS:
        return "other hardware", HARDWARE_GROUPS
    return name, styles.setdefault(name, len(styles))


def by_row(entries: Iterable[Entry]) -> list[list[Entry]]:
    """One list for each workload on each device. Its runs, APIs and co-run settings stand side by side."""
    found = defaultdict(list)
    for entry in entries:
        result = entry.result
        arguments = result.imported.test.get("Arguments") if result.imported else None
        identity = (result.workload, rows.params_key(result.params), arguments, result.device, result.unit)
        found[identity, result.better, result.sharing is None].append(entry)
    return list(found.values())


def labels(entries: Sequence[Entry]) -> list[str]:
    """What tells each entry of one chart from the others."""
    several_apis = len({entry.result.api for entry in entries}) > 1
    found = []
    for entry in entries:
        result = entry.result
        parts = [
            entry.name,
            result.api if several_apis else "",
            result.sharing.setting if result.sharing else "",
        ]
        name = " · ".join(filter(None, parts))
        found.append(name or entry.run.name)
    return found


def places(entries: Iterable[Entry]) -> str:
    """The device by name if it is one device throughout, and otherwise by its place."""
    found = {device_heading(entry.run, entry.result): rows.place(entry.result) for entry in entries}
    return text.some(found if len(found) == 1 else found.values())


def row_chart(entries: Sequence[Entry], drawing: Drawing, *, directed: bool = True) -> Chart:
    result = entries[0].result
    heading = cells.workload(replace(result, sharing=None))
    version = result.imported.test.get("AppVersion") if result.imported else None
    scale = ", ".join(filter(None, [result.unit, DIRECTIONS[result.better]])) if directed else ""
    parts = [places(entries), version and f"version {version}", "co-run" if result.sharing else "", scale]
    return Chart(
        title=heading.text, detail=heading.detail, subtitle=" · ".join(filter(None, parts)), drawing=drawing
    )

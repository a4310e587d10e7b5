"""A fleet's report. It is short for any number of nodes: like hardware and like causes share a line."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from crunchmark.report import burn, cells, systems, text
from crunchmark.report.scores import API_NAMES
from crunchmark.report.tables import Cell, Column, Section, Tone, table
from crunchmark.results import rows
from crunchmark.results.model import Run
from crunchmark.results.outliers import Findings, Outlier, as_nodes, find_outliers
from crunchmark.results.peers import Group
from crunchmark.results.traits import Kind

LINES_ON_A_SCREEN = 20
KINDS_FOR_EACH_LINE = 0.4
NAMED_NODES = 8
NAMED_DIFFERENCES = 5
_NUMBER = re.compile(r"\b\d[\d.,]*\b")
_REPEAT = "a node's later run, which counts as another node in the scores and outliers; give one run a node"
_UNMATCHED = (
    "not compared in a workload that like devices ran: it has no score, or another API, input or revision. "
    "See `crunchmark show FILE --run NODE`"
)
_SCORE_COLUMNS: list[Column | str] = [
    "Workload",
    Column("Median", "right"),
    "Unit",
    *(Column(title, "right") for title in ("Worst", "Best", "Spread", "Behind")),
]
_OUTLIER_COLUMNS: list[Column | str] = [
    "Node",
    "Device",
    Column("Behind", "right"),
    "Worst in",
    Column("Rows", "right"),
]


def sections(
    runs: Sequence[Run],
    findings: Findings | None = None,
    *,
    full: bool = False,
    most: int = LINES_ON_A_SCREEN,
) -> list[Section]:
    """The verdict comes last, where a terminal stops. No list has more than `most` lines."""
    findings = findings or find_outliers(runs)
    runs = as_nodes(runs)
    heard = [run for run in runs if run.results or not run.lost]
    return [
        *(systems.system_sections(heard) + systems.note_sections(heard) if full else []),
        *_score_sections(findings, round(most * KINDS_FOR_EACH_LINE)),
        *_remarks("No score", "failures", _unscored(heard), "muted", most),
        *_remarks("Warnings", "warnings", _warnings(heard), "warn", most),
        *burn.burn_sections(runs),
        *verdict_sections(runs, findings, most),
    ]


def verdict_sections(runs: Sequence[Run], findings: Findings, most: int = LINES_ON_A_SCREEN) -> list[Section]:
    return [_node_section(runs, findings, most), _outlier_section(findings, most)]


def kind_names(groups: Iterable[Group]) -> dict[Kind, str]:
    """A device's name, and what else tells its kind from another of that name."""
    namesakes = defaultdict(list)
    for kind in dict.fromkeys(group.kind for group in groups):
        namesakes[kind.name].append(kind)
    names = {}
    for name, kinds in namesakes.items():
        sizes, hosts = {kind.size for kind in kinds}, {kind.host for kind in kinds}
        for kind in kinds:
            size = f", {kind.size} {'units' if kind.host else 'threads'}" * (len(sizes) > 1)
            names[kind] = name + size + f", on {kind.host}" * (len(hosts) > 1)
    return names


def _score_sections(findings: Findings, most: int) -> list[Section]:
    names, places = kind_names(findings.groups), defaultdict(list)
    for group in findings.groups:
        places[group.kind, group.middle.result.api].append(group)
    behind: dict[Group, int] = defaultdict(int)
    for lag in (lag for outlier in findings.outliers for lag in outlier.lags):
        behind[lag.group] += 1
    found = []
    largest = sorted(places.items(), key=lambda item: -max(len(group.members) for group in item[1]))
    for (kind, api), groups in largest[:most]:
        devices = {member.at for group in groups for member in group.members}
        nodes = sorted({node for node, _ in devices})
        where = text.count(len(nodes), "node") if len(nodes) > 2 else " and ".join(nodes)
        counted = f"{len(devices):,} on {where}" if len(devices) > len(nodes) else where
        found.append(
            Section(
                title=names[kind]
                + (f" ({API_NAMES.get(api, api)})" if api not in ("cpu", "") else "")
                + f": {counted}",
                kind="fleet-scores",
                table=table(_SCORE_COLUMNS, (_score_line(group, behind[group]) for group in groups)),
                notes=_legend(groups),
            )
        )
    if len(largest) > most:
        rest = f"And {text.count(len(largest) - most, 'rarer kind')} of hardware; the CSV export has all."
        found[-1] = replace(found[-1], notes=[*found[-1].notes, Cell(rest, "muted")])
    return found


def _score_line(group: Group, behind: int) -> list[Cell | str]:
    middle, several = group.middle, len(group.members) > 1
    worst, best = group.members[0].value / middle.value, group.members[-1].value / middle.value
    return [
        cells.workload(middle.result),
        cells.number(middle.value, "strong"),
        middle.result.unit,
        cells.change(worst if several else None, "bad" if behind else "plain"),
        cells.change(best if len(group.members) > 2 else None),
        cells.percent(group.spread if len(group.members) > 2 else None),
        Cell(f"{behind:,}", "bad", order=behind) if behind else "",
    ]


def _legend(groups: list[Group]) -> list[Cell]:
    results = [group.middle.result for group in groups]
    unverified = [g.middle.result.workload for g in groups if not all(m.result.verified for m in g.members)]
    parts = [f"Unverified: {text.some(unverified)}." if unverified else "Every score is verified."]
    if lower := [result.unit for result in results if result.better == "lower"]:
        parts.append(f"Lower is better in {text.some(lower)}.")
    return [Cell(" ".join(parts), "muted")]


def _node_section(runs: Sequence[Run], findings: Findings, most: int) -> Section:
    absent, faults = findings.left_out, findings.faults
    failures = (
        (node, f"{cells.name_and_place(result)} is {result.status}: {result.reason}")
        for node, results in faults.items()
        for result in results
    )
    short = (
        (node, f"it has {own} {name}, and most like nodes have {usual}")
        for node, (name, own, usual) in findings.short.items()
    )
    counts = [
        f"{len(runs) - len(absent):,} reported",
        f"{len(absent):,} lost or not compared" * bool(absent),
        f"{len(faults):,} with a wrong or failed result" * bool(faults),
    ]
    resume = [Cell("Repeat the command with --resume to run only what is missing.", "muted")]
    size = text.count(len(runs) - len(findings.repeats), "node")
    return Section(
        title=f"{len(runs):,} runs of " * bool(findings.repeats)
        + f"{size}: {', '.join(filter(None, counts))}",
        kind="fleet-nodes",
        notes=_by_cause(failures, "bad", most)
        + _by_cause(((node, f"lost: {reason}") for node, reason in absent.items()), "bad", most, exact=True)
        + _by_cause(short, "warn", most, exact=True)
        + _by_cause(((name, _REPEAT) for name in findings.repeats), "warn", most)
        + resume * any(run.lost for run in runs),
    )


def _outlier_section(findings: Findings, most: int) -> Section:
    outliers, listed = findings.outliers, findings.outliers[:most]
    compared = {m.at for g in findings.groups if len(g.members) > 1 for m in g.members}
    title = "No device has a like one to be compared with"
    if outliers:
        nodes = text.count(len({outlier.node for outlier in outliers}), "node")
        title = f"Outliers: {len(outliers):,} of {len(compared):,} devices, on {nodes}"
    elif findings.doubtful:
        title = f"Too noisy to name outliers among {len(compared):,} devices"
    elif compared:
        title = f"No outliers among {len(compared):,} devices"
    if findings.incomplete:
        title += f"; a GPU is missing from {text.some(findings.incomplete, NAMED_NODES)}"
    notes = _by_cause(
        ((_device(o.node, o.device), _differences(o)) for o in listed), "warn", most, exact=True
    )
    if rest := outliers[most:]:
        others = _devices((outlier.node, outlier.device) for outlier in rest)
        notes.append(Cell(f"Also behind: {others}. `crunchmark fleet outliers FILE --json` lists them all."))
    if findings.doubtful:
        doubtful = _devices(findings.doubtful)
        notes.append(
            Cell(f"{doubtful}:", "warn", "below half the median, in noise; stop other work and repeat")
        )
    if findings.unmatched:
        unmatched = _devices(findings.unmatched)
        notes.append(Cell(f"{unmatched}:", "warn", _UNMATCHED))
    if findings.alone and compared:
        alone = _devices(findings.alone)
        notes.append(Cell(f"Not compared, for want of like hardware: {alone}.", "muted"))
    return Section(
        title=title, kind="outliers", table=table(_OUTLIER_COLUMNS, map(_outlier_line, listed)), notes=notes
    )


def _device(node: str, device: str) -> str:
    """An imported result has no device."""
    return f"{node} {device}" if device else node


def _devices(places: Iterable[tuple[str, str]]) -> str:
    return text.some((_device(*each) for each in places), NAMED_NODES)


def _outlier_line(outlier: Outlier) -> list[Cell | str]:
    worst = outlier.lags[0]
    return [
        Cell(outlier.node, "strong"),
        rows.place(worst.member.result),
        Cell(text.percent(worst.loss), "bad", order=worst.loss),
        cells.workload(worst.member.result),
        Cell(f"{len(outlier.lags)} of {outlier.rows}", order=len(outlier.lags)),
    ]


def _differences(outlier: Outlier) -> str:
    found = [f"{each.fact} {each.own} (others: {each.usual})" for each in outlier.differences]
    return text.some(found, NAMED_DIFFERENCES) or "nothing else that was recorded differs"


def _unscored(runs: Sequence[Run]) -> Iterable[tuple[str, str]]:
    for run in runs:
        causes = defaultdict(list)
        for result in run.results:
            if result.status in ("unsupported", "skipped"):
                causes[result.status, result.reason].append(result.workload)
        for (status, reason), workloads in causes.items():
            yield run.name, f"{text.some(workloads)} {status}: {reason}"


def _warnings(runs: Sequence[Run]) -> Iterable[tuple[str, str]]:
    for run in runs:
        for warning in (*run.warnings, *(each for result in run.results for each in result.warnings)):
            yield run.name, warning


def _remarks(title: str, kind: str, said: Iterable[tuple[str, str]], tone: Tone, most: int) -> list[Section]:
    notes = _by_cause(said, tone, most)
    return [Section(title=title, kind=kind, notes=notes)] if notes else []


def _by_cause(said: Iterable[tuple[str, str]], tone: Tone, most: int, *, exact: bool = False) -> list[Cell]:
    """A line for each remark, with its nodes. Unless `exact`, remarks that differ only in figures are one."""
    causes: dict[str, dict[str, str]] = defaultdict(dict)
    for node, remark in said:
        causes[remark if exact else _NUMBER.sub("#", remark)].setdefault(node, remark)
    lines = []
    for remarks in list(causes.values())[:most]:
        first, remark = next(iter(remarks.items()))
        source = f" (Figures from {first}.)" * (len(set(remarks.values())) > 1)
        lines.append(Cell(f"{text.some(remarks, NAMED_NODES)}:", tone, remark + source))
    if rest := list(causes.values())[most:]:
        nodes = text.some((node for remarks in rest for node in remarks), NAMED_NODES)
        lines.append(
            Cell(f"{nodes}:", tone, f"{text.count(len(rest), 'other cause')}, which the result file holds")
        )
    return lines

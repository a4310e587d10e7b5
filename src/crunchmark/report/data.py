"""Results, comparisons and outliers for programs: CSV and JSON, at full precision."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import msgspec

from crunchmark.report.text import visible
from crunchmark.results import rows, stats
from crunchmark.results.compare import Comparison, Contrast
from crunchmark.results.gate import Judgement
from crunchmark.results.model import FORMAT, Result, Run
from crunchmark.results.store import Saved
from crunchmark.results.verdicts import Row

if TYPE_CHECKING:
    from crunchmark.results.outliers import Findings

CSV_COLUMNS = [
    *("run", "workload", "params", "device", "api", "status", "value", "low", "high", "unit", "better"),
    *("verified", "watts", "host_cpu", "share_of_limit", "processes", "reason", "setting"),
]
FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")
CONTROLS_THAT_JSON_ALLOWS = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def results_csv(runs: Sequence[Run]) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(CSV_COLUMNS)
    for run in runs:
        for result in run.results:
            line = _csv_line(run, result)
            writer.writerow(_csv_cell(line[column]) for column in CSV_COLUMNS)
    return stream.getvalue()


def _csv_line(run: Run, result: Result) -> dict[str, object]:
    line = msgspec.structs.asdict(result) | _figures(result)
    line |= {"run": run.name, "params": rows.params_text(result), "setting": None}
    if result.sharing:
        line["setting"] = result.sharing.setting
    if result.imported:
        line["setting"] = result.imported.test.get("Arguments")
        line["value"] = result.imported.text or line["value"]
    return line


def _csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return ("'" if FORMULA.match(value) else "") + "\n".join(map(visible, value.split("\n")))
    return value


def _figures(result: Result) -> dict[str, object]:
    summary = stats.summarize(result)
    return {
        **{name: getattr(summary, name, None) for name in ("value", "low", "high", "processes")},
        "verified": result.verified,
        "watts": stats.watts(result),
        "host_cpu": result.host_cpu,
        "share_of_limit": stats.share_of_limit(result),
    }


def results_json(runs: Sequence[Run]) -> str:
    """A result file that also holds each result's derived figures. Reading it ignores them."""
    documents = msgspec.to_builtins(list(runs))
    for run, document in zip(runs, documents, strict=True):
        for result, fields in zip(run.results, document["results"], strict=True):
            fields |= _figures(result)
    return to_json({"format": FORMAT, "runs": documents})


def comparison_json(comparison: Comparison, judgement: Judgement | None = None) -> str:
    return to_json(
        {
            "rows": [_row(contrast, row) for contrast in comparison.contrasts for row in contrast.rows],
            "baseline": comparison.baseline[0].name,
            "floor": comparison.floor,
            "drift": comparison.drift,
            "runs": [
                {
                    "run": each.name,
                    "verdicts": {**each.tally},
                    "means": each.means,
                    "differences": each.differences,
                }
                for each in comparison.contrasts
            ],
            "gate": judgement and judgement.outcome,
        }
    )


def _row(contrast: Contrast, row: Row) -> dict[str, object]:
    figures = ("ratio", "low", "high", "verdict", "baseline_value", "value", "per_watt_ratio")
    return {
        "workload": row.result.workload,
        "params": row.result.params,
        "device": row.result.device or None,
        "api": row.result.api or None,
        "unit": row.result.unit,
        "run": contrast.name,
        "setting": row.result.sharing.setting if row.result.sharing else None,
        **{name: getattr(row, name) for name in figures},
        "better": row.result.better,
        "note": row.note or None,
    }


def outliers_document(findings: "Findings") -> dict[str, object]:
    """For `--json`: everything, with no list cut short."""
    return {
        "outcome": findings.outcome,
        "outliers": [
            {
                "node": outlier.node,
                "device": outlier.device,
                "loss": outlier.lags[0].loss,
                "differences": [each._asdict() for each in outlier.differences],
                "rows": [
                    {
                        **{
                            name: getattr(lag.member.result, name)
                            for name in ("workload", "params", "api", "unit")
                        },
                        **{"value": lag.member.value, "median": lag.group.middle.value, "loss": lag.loss},
                    }
                    for lag in outlier.lags
                ],
            }
            for outlier in findings.outliers
        ],
        "lost": findings.left_out,
        "faulty": list(findings.faults),
        "short": [
            {"node": node, "name": name, "count": count, "usual": usual}
            for node, (name, count, usual) in findings.short.items()
        ],
        "incomplete": findings.incomplete,
        "alone": [{"node": node, "device": device} for node, device in findings.alone],
        "unmatched": [{"node": node, "device": device} for node, device in findings.unmatched],
        "doubtful": [{"node": node, "device": device} for node, device in findings.doubtful],
    }


def saved_json(entries: Iterable[Saved]) -> str:
    listed = [
        {
            "id": saved.id,
            "path": str(saved.path),
            "runs": [run.name for run in saved.runs],
            "error": saved.error,
        }
        for saved in entries
    ]
    return to_json({"results": listed})


def to_json(document: object) -> str:
    text = msgspec.json.format(msgspec.json.encode(document), indent=2).decode()
    return CONTROLS_THAT_JSON_ALLOWS.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"

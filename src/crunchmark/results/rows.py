"""What identifies a row, and how it is named."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from crunchmark.results.model import Params, Result, Run, Scalar


class Key(NamedTuple):
    """Rows of different runs with equal keys measure the same thing."""

    workload: str
    params: str
    device: str
    api: str
    variant: tuple[str, ...]
    """A co-run's setting, or the scale and arguments that tell two imported tests apart."""
    repeat: int = 0
    """Counts up when one run holds the same row again."""


def format_params(params: Params) -> str:
    """Sorted `k=v,k=v`."""
    return ",".join(f"{name}={_format_scalar(value)}" for name, value in sorted(params.items()))


def params_key(params: Params) -> str:
    return format_params({name: value_key(value) for name, value in params.items()})


def value_key(value: Scalar) -> str:
    """The same for 1 and 1.0, which tools such as jq do not keep apart."""
    return _format_scalar(int(value) if isinstance(value, float) and value.is_integer() else value)


def _format_scalar(value: Scalar) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def params_text(result: Result) -> str:
    """The formatted parameters, or an imported result's description."""
    return str(result.params.get("description", "")) if result.imported else format_params(result.params)


def label(result: Result) -> str:
    """`peak.fp32 width=vec4`, or `Stream - Type: Copy`."""
    return (" - " if result.imported else " ").join(filter(None, [result.workload, params_text(result)]))


def place(result: Result) -> str:
    """`cpu` or `gpu0:cuda`, as `--device` spells it. An imported result has none."""
    return result.device if result.api in ("", result.device) else f"{result.device}:{result.api}"


def device_name(run: Run, device: str) -> str | None:
    return next((record.name for record in run.devices if record.id == device), None)


def keyed(results: Iterable[Result]) -> dict[Key, Result]:
    """Every result under a key of its own, in order."""
    rows: dict[Key, Result] = {}
    seen: Counter[Key] = Counter()
    for result in results:
        key = Key(result.workload, params_key(result.params), result.device, result.api, variant(result))
        rows[key._replace(repeat=seen[key])] = result
        seen[key] += 1
    return rows


def variant(result: Result) -> tuple[str, ...]:
    if result.imported:
        return (result.unit, result.imported.test.get("Arguments", ""))
    return (result.sharing.setting,) if result.sharing else ()


def aligned(runs: Sequence[Run]) -> dict[Key, list[Result | None]]:
    """Each row of any run, with its result in every run."""
    tables = [keyed(run.results) for run in runs]
    keys = dict.fromkeys(key for table in tables for key in table)
    return {key: [table.get(key) for table in tables] for key in keys}


def distinct_names(runs: Sequence[Run]) -> list[str]:
    """The runs' names, for where each needs its own: `before`, `before (2)`."""
    taken = {run.name for run in runs}
    counts: Counter[str] = Counter()
    names = []
    for run in runs:
        name = run.name
        counts[run.name] += 1
        while counts[run.name] > 1 and (name := f"{run.name} ({counts[run.name]})") in taken:
            counts[run.name] += 1
        names.append(name)
    return names

"""Users' own workloads: a Python file, a TOML profile, or an installed package's entry point."""

import contextlib
import math
import re
import sys
import traceback
import types
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

from crunchmark.errors import BadInput
from crunchmark.workloads import toml_files
from crunchmark.workloads.base import Unit, Workload

ENTRY_POINTS = "crunchmark.workloads"


def from_file(path: Path) -> list[Workload]:
    if path.suffix.lower() == ".toml":
        from crunchmark.workloads.programs import command, profile

        return [command.workload_of(profile.parse(path, toml_files.read(path)), path.parent)]
    source = toml_files.source_of(path)
    module = types.ModuleType(f"crunchmark_workloads_{zlib.crc32(bytes(path)):08x}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # last, so that its neighbours hide no installed package

    def load() -> object:
        exec(compile(source, path, "exec", dont_inherit=True), module.__dict__)
        return module

    return _declared(str(path), load)


def from_entry_point(value: str) -> list[Workload]:
    """`value` is `module`, or `module:attribute`."""
    from importlib.metadata import EntryPoint

    return _declared(value, EntryPoint(value, value, ENTRY_POINTS).load)


def installed() -> list[str]:
    from importlib.metadata import entry_points

    return sorted({point.value for point in entry_points(group=ENTRY_POINTS)})


def _declared(origin: str, load: Callable[[], object]) -> list[Workload]:
    try:
        with contextlib.redirect_stdout(sys.stderr):  # standard output may be a result
            found = load()
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == origin
        ]
        cause = f"{type(error).__name__}: {next(iter(str(error).splitlines()), '')}"
        raise BadInput(f"{origin}: {f'line {lines[-1]}: ' if lines else ''}{cause}") from error
    found = getattr(found, "WORKLOADS", found)
    workloads = [found] if isinstance(found, Workload) else found
    if not (
        isinstance(workloads, list | tuple) and workloads and all(type(w) is Workload for w in workloads)
    ):
        raise BadInput(f"{origin}: set WORKLOADS to a list of crunchmark.api.authoring.Workload")
    names = [workload.name for workload in workloads]
    for workload in workloads:
        if fault := "two workloads have this name" if names.count(workload.name) > 1 else _mistake(workload):
            raise BadInput(f"{origin}: {workload.name}: {fault}")
    return list(workloads)


def _mistake(workload: Workload) -> str | None:
    if not (isinstance(workload.name, str) and re.fullmatch(toml_files.NAME, workload.name)):
        return f"the name {toml_files.NAME_RULE}"
    if type(workload.revision) is not int:
        return "revision must be a whole number"
    if not isinstance(workload.suite, str | None):
        return "suite must be one name"
    for name, values in workload.params.items():
        listed = isinstance(values, Sequence) and not isinstance(values, str) and len(values) > 0
        if not (listed and all(map(_is_storable, values))):
            return f"params[{name!r}] must be a list of strings, numbers or booleans"
    if not all(_is_storable(value) for case in workload.defaults or () for value in case.values()):
        return "the values in defaults must be strings, numbers or booleans"
    return None if _has_units(workload) else 'unit must be a Unit, such as GBPS or Unit("frames/s")'


def _has_units(workload: Workload) -> bool:
    """`unit` may be a function of the parameters."""
    try:
        return isinstance(workload.unit, Unit) or all(
            isinstance(workload.unit_of(params), Unit) for params in workload.cases()
        )
    except Exception:
        return False


def _is_storable(value: object) -> bool:
    return math.isfinite(value) if type(value) is float else type(value) in (str, int, bool)

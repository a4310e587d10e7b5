"""Every workload by name. A module of this package, or of `engines`, lists its own in `WORKLOADS`."""

import os
import pkgutil
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path

from crunchmark.errors import BadInput
from crunchmark.machine.privacy import scrub_path
from crunchmark.results.model import Params, Scalar
from crunchmark.workloads.base import Workload

DEFAULT_SUITE = "core"
SUITES = {
    "core": "Peaks, memory, transfers, launch latency and RC5-72",
    "numeric": "BLAS, tensor cores, FFT, solvers, simulation and rooflines",
    "apps": "Real applications",
}
_PACKAGES = ("crunchmark.workloads", "crunchmark.workloads.engines")
_LEADING = ("peak", "memory", "transfer", "latency", "rc5")

_loaded: dict[str, dict[str, Workload]] = {}


@dataclass(frozen=True)
class Entry:
    """A workload, as a worker process can find it again without loading all the others."""

    origin: str
    """A module of ours, an entry point's value, or a file's absolute path."""
    name: str

    @property
    def built_in(self) -> bool:
        return _is_built_in(self.origin)

    @property
    def workload(self) -> Workload:
        if self.name not in (found := _workloads_of(self.origin)):
            raise BadInput(f"{self.origin} no longer has the workload {self.name}")
        return found[self.name]


@dataclass(frozen=True)
class Case:
    entry: Entry
    params: Params
    files: Params = field(default_factory=dict)
    """Where a suite found the files that some of `params` name."""

    @property
    def workload(self) -> Workload:
        return self.entry.workload

    @property
    def recorded_params(self) -> Params:
        return all_recorded(self.params)

    @property
    def arguments(self) -> Params:
        """What the workload gets: `params`, with each path written out."""
        paths = {n: v for n, v in self.params.items() if isinstance(v, str) and v.startswith(f"~{os.sep}")}
        full = {name: os.path.expanduser(path) for name, path in paths.items()}  # noqa: PTH111
        return self.params | full | self.files


@dataclass(frozen=True)
class Plugins:
    """What installed packages add. One that is broken hides no other."""

    entries: dict[str, Entry]
    problems: list[str]


def recorded(value: Scalar) -> Scalar:
    """A parameter's or knob's value as a result holds it. People share those, so a path names no user."""
    return scrub_path(value) if isinstance(value, str) and os.sep in value else value


def all_recorded(values: Params) -> Params:
    return {name: recorded(value) for name, value in values.items()}


@cache
def entries() -> dict[str, Entry]:
    """The built-in workloads, in the order that results are shown."""

    def of(modules: list[str]) -> dict[str, Entry]:
        return {name: Entry(module, name) for module in modules for name in _workloads_of(module)}

    found = of([f"{_PACKAGES[0]}.{name}" for name in _LEADING])
    for package in _PACKAGES:
        modules = pkgutil.iter_modules(import_module(package).__path__, f"{package}.")
        found |= sorted(of([module.name for module in modules]).items())
    return found


@cache
def plugins() -> Plugins:
    from crunchmark.workloads import outside

    found = Plugins({}, [])
    for origin in outside.installed():
        try:
            found.entries.update({entry.name: entry for entry in _outside_entries(origin, found.entries)})
        except BadInput as error:
            found.problems.append(str(error))
    return found


def file_entries(path: Path) -> list[Entry]:
    """The workloads of a user's Python or TOML file, as it is now."""
    origin = str(path.absolute())
    _loaded.pop(origin, None)
    return _outside_entries(origin, {})


def _outside_entries(origin: str, others: dict[str, Entry]) -> list[Entry]:
    """A result names a workload and not its file, so nothing may pass for one of ours."""
    from crunchmark.workloads import suites

    workloads, our_suites = _workloads_of(origin), {*SUITES, *suites.built_in()}
    for name, workload in workloads.items():
        if name in entries() or name in our_suites or name in others:
            raise BadInput(f"{origin}: name: {name} is taken; choose another")
        if workload.suite in our_suites:
            raise BadInput(f"{origin}: {name}: the suite {workload.suite} is built in; choose another")
    return [Entry(origin, name) for name in workloads]


def _is_built_in(origin: str) -> bool:
    return origin.startswith(f"{_PACKAGES[0]}.")


def _workloads_of(origin: str) -> dict[str, Workload]:
    if origin not in _loaded:
        if _is_built_in(origin):
            workloads = getattr(import_module(origin), "WORKLOADS", ())
        else:
            from crunchmark.workloads import outside

            path = Path(origin)
            workloads = outside.from_file(path) if path.is_absolute() else outside.from_entry_point(origin)
        _loaded[origin] = {workload.name: workload for workload in workloads}
    return _loaded[origin]

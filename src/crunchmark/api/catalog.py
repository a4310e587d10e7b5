"""What can be measured, and what each workload still needs on this machine."""

import contextlib
import os
import re
import sys
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec
from msgspec import Struct

from crunchmark import storage
from crunchmark.results.model import Params, Scalar

if TYPE_CHECKING:
    from crunchmark.workloads.catalog import Case

__all__ = ["Listing", "SuiteInfo", "WorkloadInfo", "listing"]

State = Literal["ready", "partly ready", "needs download", "not installed"]

_SETTINGS = re.compile("PATH|HOME|PREFIX|CRUNCHMARK")


class Download(Struct, frozen=True):
    name: str
    size: int | None
    present: bool


class WorkloadInfo(Struct, frozen=True, kw_only=True):
    name: str
    suite: str | None
    summary: str
    revision: int
    unit: str
    params: dict[str, list[Scalar]]
    open_params: list[str]
    """These also take values that are not listed."""
    cases: list[Params]
    state: State
    """`partly ready`: some cases run now, and the others after a download."""
    missing: str | None
    """What must be installed, with the command."""
    downloads: list[Download]
    untested: str | None


class SuiteTest(Struct, frozen=True):
    title: str
    selector: str
    state: State


class SuiteInfo(Struct, frozen=True):
    name: str
    summary: str
    workloads: list[str]
    tests: list[SuiteTest]
    """For a suite that is a list of selectors."""


class Listing(Struct, frozen=True):
    suites: list[SuiteInfo]
    workloads: list[WorkloadInfo]
    problems: list[str]
    """Installed packages whose workloads did not load."""


class _Kept(Struct):
    listing: Listing
    stamps: dict[str, str]


def listing(*selectors: str) -> Listing:
    """The workloads that the selectors name or, with none, every workload and suite.

    Importing them all is slow, so the answer is kept until a file or folder that it rests on changes.
    """
    if selectors:
        return _selected(selectors)
    settings = sorted(item for item in os.environ.items() if _SETTINGS.search(item[0]))
    path = (
        storage.cache_folder()
        / "listings"
        / f"{zlib.crc32(ascii([__file__, sys.path, settings]).encode()):08x}"
    )
    with contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
        kept = msgspec.json.decode(path.read_bytes(), type=_Kept)
        if kept.stamps == _stamps(kept.stamps):
            return kept.listing
    from crunchmark.workloads import catalog

    stamps, found = _stamps(_watched()), _everything()
    if not (catalog.plugins().entries or found.problems):  # nobody knows what a package's workloads rest on
        with contextlib.suppress(OSError, UnicodeError):
            path.parent.mkdir(parents=True, exist_ok=True)
            storage.replace_file(path, msgspec.json.encode(_Kept(found, stamps)), durable=False)
    return found


def _stamps(paths: Iterable[str]) -> dict[str, str]:
    stamps = dict.fromkeys(paths, "")
    for path in stamps:
        with contextlib.suppress(OSError):
            status = os.stat(path)  # noqa: PTH116 - Path takes several times as long
            stamps[path] = f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size}"
    return stamps


def _watched() -> list[str]:
    """Our own declarations, and every place where a package, program, library or download can appear."""
    from crunchmark.workloads import catalog
    from crunchmark.workloads.programs.locations import engines_folder

    ours, engines = Path(catalog.__file__).parent, engines_folder()
    paths = [
        Path(__file__),
        ours,
        engines,
        *engines.glob("*"),
        *engines.glob("*/bin"),
        *engines.glob("*/lib"),
    ]
    paths += [path for path in ours.rglob("*") if "__pycache__" not in path.parts]
    for workload in (entry.workload for entry in catalog.entries().values()):
        paths += [asset.path for params in workload.cases() for asset in workload.assets(params)]
    return [*map(str, paths), *sys.path, *os.get_exec_path()]


def _everything() -> Listing:
    from crunchmark.workloads import catalog, suites

    entries = catalog.entries() | catalog.plugins().entries
    workloads = [
        _workload([catalog.Case(entry, params) for params in entry.workload.cases() or [{}]])
        for entry in entries.values()
    ]
    groups = dict.fromkeys([*catalog.SUITES, *filter(None, (workload.suite for workload in workloads))])
    found = [
        SuiteInfo(name, catalog.SUITES.get(name, ""), [w.name for w in workloads if w.suite == name], [])
        for name in groups
    ]
    return Listing(found + _listed(list(suites.built_in())), workloads, catalog.plugins().problems)


def _selected(names: Sequence[str]) -> Listing:
    from crunchmark.api.selection import select

    by_name: dict[str, list[Case]] = {}
    for case in select(*names).cases:
        by_name.setdefault(case.entry.name, []).append(case)
    return Listing(_listed(names), [_workload(cases) for cases in by_name.values()], [])


def _listed(names: Sequence[str]) -> list[SuiteInfo]:
    from crunchmark.measure import selectors

    found = []
    for suite in filter(None, map(selectors.suite_named, (name for name in names if "=" not in name))):
        titled = selectors.titled_cases(suite)
        tests = [SuiteTest(title, suite.selectors[title], _state(cases)) for title, cases in titled.items()]
        members = dict.fromkeys(case.entry.name for cases in titled.values() for case in cases)
        found.append(SuiteInfo(suite.name, suite.summary, list(members), tests))
    return found


def _workload(cases: Sequence["Case"]) -> WorkloadInfo:
    workload = cases[0].workload
    assets = {asset.name: asset for case in cases for asset in workload.assets(case.arguments)}
    return WorkloadInfo(
        name=workload.name,
        suite=workload.suite,
        summary=workload.summary,
        revision=workload.revision,
        unit=", ".join(dict.fromkeys(workload.unit_of(case.params).name for case in cases)),
        params={name: list(values) for name, values in workload.params.items()},
        open_params=list(workload.open_params),
        cases=[case.params for case in cases],
        state=_state(cases),
        missing=workload.missing(),
        downloads=[Download(asset.name, asset.size, asset.present) for asset in assets.values()],
        untested=workload.untested,
    )


def _state(cases: Sequence["Case"]) -> State:
    installed = {entry: not entry.workload.missing() for entry in {case.entry for case in cases}}
    ready = [
        installed[c.entry] and all(asset.present for asset in c.workload.assets(c.arguments)) for c in cases
    ]
    if any(ready):
        return "ready" if all(ready) else "partly ready"
    return "needs download" if all(installed.values()) else "not installed"

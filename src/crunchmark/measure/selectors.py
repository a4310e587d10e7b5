"""Turn selectors into cases."""

import difflib
import math
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from crunchmark.errors import BadInput
from crunchmark.results import burn
from crunchmark.results.model import Params, Result, Run, Scalar
from crunchmark.results.rows import format_params, value_key
from crunchmark.workloads import catalog, suites, toml_files
from crunchmark.workloads.base import Workload
from crunchmark.workloads.catalog import Case, Entry
from crunchmark.workloads.suites import Suite

MOST_NESTED_SUITES = 16

_FILE = re.compile(r"((?:[A-Za-z]:)?[^:\0]*\.(?:py|toml))\s*(?::(.*))?", re.IGNORECASE | re.DOTALL)

Members = dict[Entry, list[Case]]
"""Workloads, each with the cases that a name selects of it."""


def select(selectors: Iterable[str]) -> list[Case]:
    """A selector is a suite, a workload, a prefix or a file, each with optional `:name=value,...`."""
    return distinct(case for selector in selectors for case in _cases_of(selector, ()))


def names_workloads(selector: str) -> bool:
    """Whether it is anything but a result file. No user's file is read."""
    name = _split(selector)[0]
    return bool(_FILE.fullmatch(name) or name in suites.built_in() or _entries_named(name))


def suite_named(name: str) -> Suite | None:
    """A built-in list of selectors, or a suite file."""
    if name in suites.built_in():
        return suites.built_in()[name]
    table = toml_files.read(Path(name)) if _FILE.fullmatch(name) and name.lower().endswith(".toml") else {}
    is_suite = "command" not in table and any(key.startswith("select") for key in table)
    return suites.parse(Path(name), table) if is_suite else None


def titled_cases(suite: Suite, within: tuple[Suite, ...] = ()) -> dict[str, list[Case]]:
    if len(within) >= MOST_NESTED_SUITES or any(suite.path.samefile(outer.path) for outer in within):
        raise BadInput(f"{suite.path} selects itself, or lies within {MOST_NESTED_SUITES} other suites")
    try:
        return {title: _cases_of(selector, (*within, suite)) for title, selector in suite.selectors.items()}
    except BadInput as error:
        raise toml_files.mistake(suite.path, "select", str(error)) from error


def distinct(cases: Iterable[Case]) -> list[Case]:
    by_row: dict[tuple[object, ...], Case] = {}
    for case in cases:
        first = by_row.setdefault((case.entry, *sorted(map(str, case.recorded_params.items()))), case)
        if first is not case and _files_read(first) != _files_read(case):
            raise BadInput(
                f"{case.entry.name}:{format_params(case.params)} is selected twice, for different files; "
                "give each file a name of its own"
            )
    found = list(by_row.values())
    origins: dict[str, str] = {}
    for entry in (case.entry for case in found):
        if (origin := origins.setdefault(entry.name, entry.origin)) != entry.origin:
            raise BadInput(f"{origin} and {entry.origin} both have a workload {entry.name}; rename one")
    return found


def _files_read(case: Case) -> set[str]:
    paths = (value for name, value in case.arguments.items() if name in case.workload.path_params)
    return {os.path.realpath(str(path)) for path in paths}


def repeat(runs: Sequence[Run], named: Sequence[Entry] = ()) -> tuple[list[Case], list[str]]:
    """The cases of someone's results, and why any of them cannot be repeated.

    A result file is data: it picks among the installed workloads and those that the user has `named`.
    It loads no file, and gives no program an argument.
    """
    cases, left_out, known = [], [], catalog.entries() | {entry.name: entry for entry in named}
    for run, result in ((each, result) for each in runs for result in each.results):
        try:
            if result.sharing or burn.is_burned(run, result):
                command = run.settings.get("command", "corun")
                raise BadInput(f"{result.workload} was measured by `crunchmark {command}`; run that again")
            cases += _repeated(result, known)
        except BadInput as error:
            left_out.append(str(error))
    return distinct(cases), list(dict.fromkeys(left_out))


def _repeated(result: Result, known: dict[str, Entry]) -> list[Case]:
    entry = known.get(result.workload) or catalog.plugins().entries.get(result.workload)
    if result.imported:
        raise BadInput(f"{result.workload} is from Phoronix Test Suite's format, which names no case to run")
    if entry is None:
        raise BadInput(f"{result.workload} is no workload of `crunchmark run` here")
    workload = entry.workload
    values = {name: _value(workload, name, str(value)) for name, value in result.params.items()}
    for name, value in values.items():
        # Nobody has checked what a user's workload does with a text.
        guarded = workload.runs_commands or (isinstance(value, str) and not entry.built_in)
        if guarded and value not in workload.params[name]:
            raise BadInput(f"{workload.name}: a result file cannot set {name}={value}; give it as a selector")
    defaults = _defaults(entry)
    return [Case(entry, values)] if Case(entry, values) in defaults else _narrowed(defaults, values, {})


def _split(selector: str) -> tuple[str, str]:
    if file := _FILE.fullmatch(selector.strip()):
        return file[1], (file[2] or "").strip()
    name, _, settings = selector.partition(":")
    return name.strip(), settings.strip()


def _cases_of(selector: str, within: tuple[Suite, ...]) -> list[Case]:
    """Where a name selects several workloads, parameters keep those that can have these values."""
    name, settings = _split(selector)
    members, given = _members(name, within), _parse(selector, settings)
    cases, refusals = [], []
    fitting = [entry for entry in members if given.keys() <= entry.workload.params.keys()]
    for entry in fitting or members:
        try:
            values = {key: _value(entry.workload, key, text) for key, text in given.items()}
            files = _beside(within[-1], entry.workload, values) if within else {}
            cases += _narrowed(members[entry], values, files)
        except BadInput as refusal:
            refusals.append(refusal)
    if not cases:
        raise refusals[0]
    return cases


def _beside(suite: Suite, workload: Workload, values: Params) -> Params:
    """The files in the suite's folder that values name. Any other value may be a model's id."""
    own = (key for key in workload.path_params if key in values and values[key] not in workload.params[key])
    paths = {key: suite.path.absolute().parent / str(values[key]) for key in own}
    return {key: str(path) for key, path in paths.items() if os.path.isfile(path)}  # noqa: PTH113


def _members(name: str, within: tuple[Suite, ...]) -> Members:
    if is_file := bool(_FILE.fullmatch(name)):
        path = Path(os.path.expanduser(name))  # noqa: PTH111 - Path's raises on an unknown user
        name = str(within[-1].path.parent / path if within else path)
    if suite := suite_named(name):
        members: Members = {}
        for case in distinct(case for cases in titled_cases(suite, within).values() for case in cases):
            members.setdefault(case.entry, []).append(case)
        return members
    entries = catalog.file_entries(Path(name).resolve()) if is_file else _entries_named(name)
    if not entries:
        raise _unknown(name)
    return {entry: _defaults(entry) for entry in entries}


def _entries_named(name: str) -> list[Entry]:
    def among(entries: dict[str, Entry]) -> list[Entry]:
        if name in entries:
            return [entries[name]]
        return [e for e in entries.values() if e.workload.suite == name or e.name.startswith(f"{name}.")]

    # Installed packages are slow to find, and never change what one of our names selects.
    return among(catalog.entries()) or among(catalog.plugins().entries)


def _unknown(name: str) -> BadInput:
    plugins = catalog.plugins()
    entries = catalog.entries() | plugins.entries
    known = {*catalog.SUITES, *suites.built_in(), *entries, *(each.partition(".")[0] for each in entries)}
    known |= {entry.workload.suite for entry in plugins.entries.values() if entry.workload.suite}
    nearest = sorted(each for each in known if name.lower() in each.split(".")[1:])
    nearest += difflib.get_close_matches(name.lower()[:100], known - {name}, n=3, cutoff=0)
    broken = f"; an installed package did not load: {plugins.problems[0]}" if plugins.problems else ""
    return BadInput(
        f"{name or repr(name)}: no such suite, workload or file; the nearest are "
        f"{', '.join(list(dict.fromkeys(nearest))[:3])} (see `crunchmark list`){broken}"
    )


def _parse(selector: str, settings: str) -> dict[str, str]:
    given: dict[str, str] = {}
    for setting in re.split(r",(?=\s*[\w-]+\s*=)", settings) if settings else ():
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not (name and equals and value) or name in given:
            raise BadInput(f"{selector}: write each parameter once, as name=value, with commas between")
        given[name] = value
    return given


def _defaults(entry: Entry) -> list[Case]:
    first = {name: listed[0] for name, listed in entry.workload.params.items()}
    return [Case(entry, params) for params in entry.workload.cases() or [first]]


def _narrowed(cases: list[Case], values: Params, files: Params) -> list[Case]:
    """The cases that have these values or, if none has, the closest ones changed to have them."""
    if exact := [case for case in cases if values.items() <= case.params.items()]:
        return [replace(case, files=case.files | files) for case in exact]
    for name, value in values.items():
        cases = [case for case in cases if case.params.get(name) == value] or cases
    return distinct(
        Case(
            case.entry, case.params | values, {n: f for n, f in case.files.items() if n not in values} | files
        )
        for case in cases
    )


def _value(workload: Workload, name: str, text: str) -> Scalar:
    if name not in workload.params:
        raise BadInput(
            f"{workload.name} has no parameter {name}; it has {', '.join(workload.params) or 'none'}"
        )
    listed = workload.params[name]
    for value in sorted(listed, key=lambda value: str(value) != text):
        spellings = (str(value), str(catalog.recorded(value)), value_key(value))
        if text.lower() in map(str.lower, spellings):
            return value
    if name not in workload.open_params:
        raise BadInput(f"{workload.name}: {name}={text} is not one of {', '.join(map(str, listed))}")
    if isinstance(listed[0], str):
        # The value goes into the result, which people share.
        home = os.path.expanduser("~").rstrip(os.sep)  # noqa: PTH111 - Path.home raises when there is none
        return f"~{text.removeprefix(home)}" if home and text.startswith(home + os.sep) else text
    try:
        if 0 < (number := type(listed[0])(text)) < math.inf:
            return number
    except ValueError:
        pass
    raise BadInput(f"{workload.name}: {name}={text} must be a positive number like {listed[0]}")

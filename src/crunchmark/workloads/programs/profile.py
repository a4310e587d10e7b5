"""The TOML file that makes a workload of a command: its keys, its placeholders and their checks."""

import re
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal

from msgspec import Meta, field
from msgspec.structs import replace

from crunchmark.errors import BadInput
from crunchmark.results.model import Better, Scalar
from crunchmark.workloads.engines.assets import Asset
from crunchmark.workloads.programs import scores
from crunchmark.workloads.toml_files import Declared, Name, Sha256, mistake, typed

MOST_CASES = 10_000
DEVICES = ("cpu", "gpu", "cuda", "opencl", "vulkan")
FACTS = ("threads", "device", "scratch", "here", "installed", "python")
"""The placeholders that every profile has, beside its parameters."""
ARGUMENTS = "{arguments}"

_PLACEHOLDER = re.compile(r"\{(\{[A-Za-z_]\w*\}|[A-Za-z_]\w*)\}")
_GROUPS = {
    "score": f"(?P<score>{scores.NUMBER})",
    "unit": f"(?P<unit>{scores.UNIT})",
    "number": scores.NUMBER,
}

Words = Annotated[list[str], Meta(min_length=1)]


class Score(Declared, frozen=True, kw_only=True):
    """With no pattern, the score is the command's wall time."""

    pattern: str | None = None
    file: str | None = None
    unit: Annotated[str, Meta(min_length=1, max_length=40)] = "s"
    better: Better | None = None
    take: Literal["only", "first", "last", "mean"] = "only"
    decimal: scores.Decimal | None = None
    least: float = 0
    most: float = float("inf")


class Check(Declared, frozen=True, kw_only=True):
    """Looks at the output of `command`, else at `file`, else at the timed program's output."""

    command: Words | None = None
    file: str | None = None
    pattern: str | None = None
    sha256: Sha256 | None = None
    value: float | None = None
    steady: bool = False
    within: Annotated[float, Meta(ge=0)] = 0


class OnDevice(Declared, frozen=True, kw_only=True):
    arguments: list[str] = field(default_factory=list)
    expect: str | None = None


class Download(Declared, frozen=True, kw_only=True):
    url: str
    size: Annotated[int, Meta(gt=0)] | None = None
    sha256: Sha256 | None = None
    member: str | None = None
    """The file to use, in a zip or tar archive."""


class Profile(Declared, frozen=True, kw_only=True):
    name: Name
    command: Words
    summary: str = ""
    revision: Annotated[int, Meta(ge=1)] = 1
    deadline: Annotated[float, Meta(gt=0, le=7 * 86400)] = 600
    warm_up: bool = True
    network: bool = True
    folder: str = "{here}"
    stdin: str = ""
    version: str | None = None
    install: str | None = None
    untested: str | None = None
    score: Score = field(default_factory=Score)
    check: Check | None = None
    # `parse` types the values of these tables one by one, since msgspec's errors leave out a table's keys.
    env: dict[str, Any] = field(default_factory=dict)
    write: dict[str, Any] = field(default_factory=dict)
    params: dict[str, Any] = field(default_factory=dict)
    files: dict[str, Any] = field(default_factory=dict)
    devices: dict[str, Any] = field(default_factory=lambda: {"cpu": {}})

    def asset(self, param: str, value: str) -> Asset | None:
        if not isinstance(source := self.files[param].get(value), Download):
            return None
        # With no checksum, only the address tells a new file from the one in the cache.
        mark = "" if source.sha256 else f"-{zlib.crc32(source.url.encode()):08x}"
        return Asset(
            name=f"{self.name}/{param}-{value}{mark}",
            url=source.url,
            size=source.size,
            sha256=source.sha256,
            unpack=source.member is not None,
        )


def parse(path: Path, table: dict[str, Any]) -> Profile:
    def each(key: str, values: object, kind: Any) -> dict[str, Any]:
        found = typed(path, values, dict[str, Any], key)
        return {name: typed(path, value, kind, f"{key}.{name}") for name, value in found.items()}

    raw = typed(path, table, Profile)
    profile = replace(
        raw,
        env=each("env", raw.env, str),
        write=each("write", raw.write, str),
        params=each("params", raw.params, Annotated[list[Scalar], Meta(min_length=1)]),
        files={param: each(f"files.{param}", named, str | Download) for param, named in raw.files.items()},
        devices=each("devices", raw.devices, OnDevice),
    )
    for rules in (_bad_params, _bad_places, _bad_score, _bad_check, _bad_placeholders):
        for key, cause in rules(profile):
            raise mistake(path, key, cause)
    return profile


def fill(text: str, values: Mapping[str, str]) -> str:
    """Replace each `{name}`, once. `{{name}}` gives `{name}`, and other braces stay as they are."""
    return _PLACEHOLDER.sub(lambda found: found[1] if found[1][0] == "{" else values[found[1]], text)


def pattern_of(text: str, values: Mapping[str, str]) -> re.Pattern[str]:
    """A placeholder's value matches as plain text."""
    escaped = {name: re.escape(value) for name, value in values.items()}
    return re.compile(fill(text, escaped | _GROUPS), re.MULTILINE)


Mistakes = Iterator[tuple[str, str]]


def _bad_params(profile: Profile) -> Mistakes:
    cases, taken = 1, {*FACTS, *_GROUPS, "arguments"}
    for table, params in (("params", profile.params), ("files", profile.files)):
        for name, values in params.items():
            if name in taken or not re.fullmatch(r"[A-Za-z_]\w*", name):
                yield f"{table}.{name}", "a parameter needs a name of its own, in letters, digits and _"
            if not values:
                yield f"{table}.{name}", "name at least one file"
            if any(isinstance(value, float) and not abs(value) < float("inf") for value in values):
                yield f"{table}.{name}", "a number must be finite"
            if (cases := cases * len(values)) > MOST_CASES:
                yield f"{table}.{name}", f"the parameters combine into more than {MOST_CASES:,} cases"
            taken.add(name)


def _bad_places(profile: Profile) -> Mistakes:
    if not profile.devices:
        yield "devices", f"name at least one of {', '.join(DEVICES)}"
    for name in profile.devices.keys() - DEVICES:
        yield f"devices.{name}", f"no such device; choose from {', '.join(DEVICES)}"
    inside = {f"write.{name}": name for name in profile.write}
    inside |= {"score.file": profile.score.file or "", "check.file": (profile.check or Check()).file or ""}
    for key, name in inside.items():
        if PurePath(name).anchor or ".." in PurePath(name).parts:
            yield key, "must be a relative path, since the file is in {scratch}"
    for param, named in profile.files.items():
        for value in named:
            try:
                profile.asset(param, value)
            except BadInput as error:
                yield f"files.{param}.{value}", str(error)


def _bad_score(profile: Profile) -> Mistakes:
    score = profile.score
    if not scores.is_duration(score.unit):
        if not score.pattern:
            yield "score.pattern", f"this key is required: a wall time cannot be given in {score.unit}"
        if not score.better:
            yield "score.better", f'say whether "higher" or "lower" is better in {score.unit}'
    if score.file and not score.pattern:
        yield "score.pattern", "this key is required with score.file"
    if not score.least <= score.most:
        yield "score.most", "is below score.least"


def _bad_check(profile: Profile) -> Mistakes:
    if (check := profile.check) is None:
        return
    if not (check.command or check.pattern or check.sha256):
        yield "check", "give a command, a pattern or a sha256, or remove the table"
    if check.sha256 and not check.file:
        yield "check.file", "this key is required with check.sha256"
    if (check.value is not None or check.steady) and not check.pattern:
        yield "check.pattern", "this key is required with check.value or check.steady"


def _bad_placeholders(profile: Profile) -> Mistakes:
    check, values = profile.check or Check(), dict.fromkeys([*FACTS, *profile.params, *profile.files], "x")
    commands = {"command": profile.command, "check.command": check.command or []}
    commands |= {f"devices.{name}.arguments": on.arguments for name, on in profile.devices.items()}
    texts = {f"{key}[{place}]": word for key, words in commands.items() for place, word in enumerate(words)}
    texts = {key: word for key, word in texts.items() if word != ARGUMENTS or key.startswith("devices")}
    texts |= {"folder": profile.folder, "stdin": profile.stdin}
    texts |= {"score.file": profile.score.file or "", "check.file": check.file or ""}
    texts |= {f"env.{name}": text for name, text in profile.env.items()}
    texts |= {f"write.{name}": text for name, text in profile.write.items()}
    patterns = {"score.pattern": profile.score.pattern, "check.pattern": check.pattern}
    patterns |= {f"devices.{name}.expect": on.expect for name, on in profile.devices.items()}
    patterns |= {"version": profile.version}
    numeric = ["score.pattern", "version", *["check.pattern"] * (check.value is not None or check.steady)]
    for key, text in (texts | {key: text for key, text in patterns.items() if text}).items():
        try:
            if key in texts:
                fill(text, values)
                continue
            compiled = pattern_of(text, values)
            catches = "score" in compiled.groupindex or compiled.groups > len(compiled.groupindex)
            if key in numeric and not catches:
                yield key, "must catch a value, with {score} or a (group)"
        except KeyError as error:
            yield key, f"no placeholder {{{error.args[0]}}}; there are {', '.join(values)}"
        except (re.error, OverflowError, RecursionError) as error:
            yield key, f"not a regular expression: {error}"
    for key in ("command", "check.command"):
        for first in commands[key][:1]:
            if not first or set(_PLACEHOLDER.findall(first)) - {"here", "python"}:
                yield f"{key}[0]", "must name a program, with no placeholder but {here} or {python}"

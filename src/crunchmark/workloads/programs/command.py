"""A workload that runs a command, as a TOML profile declares it."""

import math
import os
import re
import shutil
import statistics
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from crunchmark.errors import Failed, Unsupported, Wrong
from crunchmark.results.model import Params
from crunchmark.workloads.base import Job, Setup, Unit, Values, Workload
from crunchmark.workloads.engines import assets
from crunchmark.workloads.programs import scores
from crunchmark.workloads.programs.locations import confining, find_program, require_native_cpu, threads_of
from crunchmark.workloads.programs.profile import ARGUMENTS, Check, OnDevice, Profile, fill, pattern_of
from crunchmark.workloads.programs.runner import (
    MOST_OUTPUT_BYTES,
    Output,
    as_text,
    run_program,
    scratch_folder,
)


def workload_of(profile: Profile, here: Path, suite: str | None = None) -> Workload:
    """`here` is the folder of the profile's file."""
    score, params = (
        profile.score,
        profile.params | {name: list(named) for name, named in profile.files.items()},
    )

    def downloads(values: Values) -> list[assets.Asset]:
        return [asset for name in profile.files if (asset := profile.asset(name, values[name]))]

    def missing() -> str | None:
        for words in filter(None, (profile.command, (profile.check or Check()).command)):
            if not _program(words[0], profile, here):
                return f"{words[0]} is not installed: {profile.install or 'install it, and put it on PATH'}"
        return None

    return Workload(
        name=profile.name,
        summary=profile.summary or " ".join(profile.command),
        suite=suite,
        revision=profile.revision,
        unit=Unit(score.unit, better=score.better or "lower"),
        params=params,
        open_params=[name for name, values in params.items() if not isinstance(values[0], bool)],
        path_params=list(profile.files),
        prepare=partial(_prepare, profile, here),
        assets=downloads,
        apis=() if "gpu" in profile.devices else list(profile.devices),
        missing=missing,
        untested=profile.untested,
        runs_commands=True,
        # A warm-up, a timed run and a check each have the program's own deadline, which speaks first.
        deadline_seconds=3 * profile.deadline + 300,
    )


def _prepare(profile: Profile, here: Path, setup: Setup) -> Job:
    command = _Command(profile, here, setup)
    return Job(
        launch=lambda count: command.launch(),
        work=1,
        score=command.score,
        check=partial(command.check, profile.check) if profile.check else None,
        warm_up=None if profile.warm_up else lambda: None,
        details=command.details,
        input=assets.combined(command.checksums) if command.checksums else None,
    )


def _program(word: str, profile: Profile, here: Path) -> Path | None:
    name = fill(word, {"here": str(here), "python": sys.executable})
    return find_program(str(here / name) if os.sep in name or "/" in name else name, profile.name)


class _Command:
    """One case of a profile, on one device."""

    output: Output

    def __init__(self, profile: Profile, here: Path, setup: Setup) -> None:
        self.profile, self.here, self.spec = profile, here, setup.device.spec
        self.on_device = self._on_device()
        self.scratch = setup.device.resources.enter_context(scratch_folder()) / "files"
        self.details: Params = {}
        self.checksums: list[str] = []
        self.values = {n: str(v).lower() if isinstance(v, bool) else str(v) for n, v in setup.params.items()}
        self.values |= {name: str(self._file(name, self.values[name])) for name in profile.files}
        self.values |= {
            "threads": str(threads_of(self.spec)),
            "device": self.spec.name,
            "scratch": str(self.scratch),
            "here": str(here),
            "installed": str(self._locate(profile.command[0]).resolve().parent),
            "python": sys.executable,
        }

    def launch(self) -> None:
        # What an earlier run wrote must not pass for this one's.
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir()
        for name, text in self.profile.write.items():
            (self.scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (self.scratch / name).write_text(fill(text, self.values), "utf-8")
        words = self.profile.command
        self.output = self._run(words if ARGUMENTS in words else [*words, ARGUMENTS])
        if (expect := self.on_device.expect) and not self._matches(expect, self.output.text):
            raise self.output.error(Failed, f"did not say that it ran on {self.spec.name} ({expect})")
        if self.profile.version and (found := self._matches(self.profile.version, self.output.text)):
            self.details["version"] = (found[0][_group(found[0])] or "")[:100]

    def score(self) -> float:
        score = self.profile.score
        try:
            if score.pattern:
                value = self._printed(score.pattern)
            else:
                value = scores.convert(self.output.seconds, "s", score.unit)
        except ValueError as error:
            raise self.output.error(Failed, f"gave no usable score: {error}") from error
        if not (0 < value < math.inf and score.least <= value <= score.most):
            bounds = (
                f"above 0, from {score.least:g} to {score.most:g}" if 0 < value < math.inf else "positive"
            )
            raise self.output.error(Failed, f"gave {value:g} {score.unit}, and a score must be {bounds}")
        return value

    def check(self, check: Check) -> None:
        output = self.output
        if check.file and not self._written(check.file).is_file():
            raise output.error(Wrong, f"did not write {check.file}")
        if check.file and check.sha256:
            found = assets.file_sha256(self._written(check.file))
            if found != check.sha256.lower():
                raise output.error(Wrong, f"wrote a {check.file} with SHA-256 {found}, not {check.sha256}")
        if check.command:
            try:
                output = self._run(check.command)
            except Failed as error:
                wrong = Wrong(f"the check failed: {error}")
                wrong.log = error.log
                raise wrong from error
        if check.pattern:
            try:
                text = self._read(check.file) if check.file and not check.command else output.text
                self._compare(check, self._matches(check.pattern, text))
            except ValueError as error:
                raise output.error(Wrong, f"failed its check: {error}") from error

    def _compare(self, check: Check, matches: Sequence[re.Match[str]]) -> None:
        if len(matches) < 1 + check.steady:
            raise ValueError(f"{'only one line' if matches else 'nothing'} matches {check.pattern}")
        if check.value is None and not check.steady:
            return
        numbers = [scores.number_in(match, _group(match), self.profile.score.decimal) for match in matches]
        expected = numbers[0] if check.value is None else check.value
        for number in numbers:
            if not abs(number - expected) <= check.within * abs(expected):
                raise ValueError(f"{number:.10g} is not within {check.within * 100:g}% of {expected:.10g}")

    def _printed(self, pattern: str) -> float:
        score = self.profile.score
        matches = self._matches(pattern, self._read(score.file) if score.file else self.output.text)
        if not matches:
            raise ValueError(f"nothing matches {pattern}")
        values = []
        for match in {"first": matches[:1], "last": matches[-1:]}.get(score.take, matches):
            unit = match.groupdict().get("unit") or score.unit
            number = scores.number_in(match, _group(match), score.decimal, is_time=scores.is_duration(unit))
            values.append(scores.convert(number, unit, score.unit))
        if score.take == "only" and len(set(values)) > 1:
            raise ValueError(f'{len(values)} lines match; set score.take to "first", "last" or "mean"')
        return min(values) if min(values) <= 0 else statistics.fmean(values)

    def _matches(self, pattern: str, text: str) -> list[re.Match[str]]:
        return list(pattern_of(pattern, self.values).finditer(text))

    def _written(self, name: str) -> Path:
        return self.scratch / fill(name, self.values)

    def _read(self, name: str) -> str:
        try:
            with self._written(name).open("rb") as stream:
                content = stream.read(MOST_OUTPUT_BYTES + 1)
        except OSError as error:
            raise ValueError(f"cannot read {name} in {{scratch}}: {error.strerror}") from error
        if len(content) > MOST_OUTPUT_BYTES:
            raise ValueError(f"{name} is larger than {MOST_OUTPUT_BYTES >> 20} MiB")
        return as_text(content)

    def _run(self, words: Sequence[str]) -> Output:
        profile, values = self.profile, self.values
        rest = [
            each for word in words[1:] for each in (self.on_device.arguments if word == ARGUMENTS else [word])
        ]
        if not (folder := self.here / fill(profile.folder, values)).is_dir():
            raise Failed(f"the folder {folder} does not exist")
        return run_program(
            [self._locate(words[0]), *(fill(word, values) for word in rest)],
            deadline_seconds=profile.deadline,
            folder=folder,
            env={"OMP_NUM_THREADS": values["threads"]}
            | confining(self.spec)
            | {name: fill(text, values) for name, text in profile.env.items()},
            stdin=fill(profile.stdin, values),
            network=profile.network,
        )

    def _locate(self, word: str) -> Path:
        if not (program := _program(word, self.profile, self.here)):
            raise Failed(f"{word} is not installed")
        return program

    def _on_device(self) -> OnDevice:
        spec, devices = self.spec, self.profile.devices
        require_native_cpu(spec, self.profile.name)
        for name in ["cpu"] if spec.is_cpu else [spec.api, "gpu"]:
            if name in devices:
                return devices[name]  # type: ignore[no-any-return]
        raise Unsupported(f"{self.profile.name} runs only on {', '.join(devices)}")

    def _file(self, param: str, value: str) -> Path:
        named = self.profile.files[param]
        if asset := self.profile.asset(param, value):
            found, member = asset.get(), named[value].member
        else:
            found, member = assets.local(self.here / named[value] if value in named else value), None
        self.checksums.append(found.sha256)
        return assets.local(found.path / member).path if member else found.path


def _group(match: re.Match[str]) -> int | str:
    named = match.re.groupindex
    return "score" if "score" in named else min(set(range(1, match.re.groups + 1)) - set(named.values()))

"""Run a program from an argument list, under a deadline. Its log is kept, and nothing of it stays running."""

import contextlib
import ctypes
import inspect
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

from crunchmark.errors import CaseError, Failed
from crunchmark.machine.offline import offline
from crunchmark.storage import data_folder

E = TypeVar("E", bound=CaseError)

MOST_OUTPUT_BYTES = 64 << 20
KEPT_LOGS = 500
KEPT_LOG_BYTES = 256 << 20
_TAIL_CHARACTERS = 4000
_SET_CHILD_SUBREAPER = 36
_SCRATCH = "crunchmark-scratch-"
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# Numbers then have a decimal point and no grouping, and messages are in English.
_LOCALE = {"LC_ALL": "C.UTF-8" if sys.platform == "linux" else "C", "LANGUAGE": "C"}


@dataclass(frozen=True)
class Output:
    """What a program wrote to standard output and standard error, and how long it ran."""

    program: str
    text: str
    seconds: float
    log: Path

    def error(self, kind: type[E], what: str) -> E:
        """`what` follows the program's name, as in `printed no score`."""
        error = kind(f"{self.program} {what}; see {self.log}")
        error.log = self.text[-_TAIL_CHARACTERS:]
        return error


def run_program(
    arguments: Sequence[object],
    *,
    deadline_seconds: float,
    folder: Path | None = None,
    env: Mapping[str, str | None] | None = None,
    stdin: str = "",
    name: str | None = None,
    network: bool = True,
) -> Output:
    """Run a program to its end, with no shell. Raises `Failed` unless it exits with 0 in time.

    `env` is added to this process's environment; None removes a variable.
    """
    words = [str(argument) for argument in arguments]
    name = name or Path(words[0]).name
    with _new_log(name) as (path, log), tempfile.TemporaryFile() as feed, _stopping_children():
        feed.write(stdin.encode())
        feed.seek(0)
        # A shell would set PWD, and some programs rely on it.
        merged = {**os.environ, **_LOCALE, "PWD": str((folder or Path()).absolute()), **(env or {})}
        environment = {key: value for key, value in merged.items() if value is not None}
        # It stays in the worker's process group, which ends with the worker however that dies.
        start = partial(
            subprocess.Popen, words, stdin=feed, stdout=log, stderr=log, cwd=folder, env=environment
        )
        began = time.perf_counter()
        try:
            process = start() if network else offline(start)
        except (OSError, ValueError) as error:
            raise Failed(f"cannot start {words[0]}: {getattr(error, 'strerror', None) or error}") from error
        problem = _await(process, log, deadline_seconds)
        seconds = time.perf_counter() - began
        log.seek(0)
        output = Output(name, as_text(log.read(MOST_OUTPUT_BYTES)), seconds, path)
    if problem:
        raise output.error(Failed, problem)
    return output


def as_text(output: bytes) -> str:
    """Without colours, and with every kind of line end as a newline."""
    text = _COLOUR.sub("", output.decode("utf-8-sig", errors="replace"))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def script(folder: Path, function: Callable[..., object], **arguments: object) -> Path:
    """A file that calls a self-contained function, for an engine's own interpreter to run."""
    path = folder / "script.py"
    call = f"{function.__name__}(**__import__('json').loads({json.dumps(arguments, default=str)!r}))"
    path.write_text(f"from __future__ import annotations\n{inspect.getsource(function)}\n{call}\n", "utf-8")
    return path


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """An empty folder for a program's files. A killed worker leaves its own, and the next one removes it."""
    import psutil

    for old in Path(tempfile.gettempdir()).glob(f"{_SCRATCH}*"):
        with contextlib.suppress(ValueError, OverflowError):
            if not psutil.pid_exists(int(old.name.removeprefix(_SCRATCH).partition("-")[0])):
                shutil.rmtree(old, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=f"{_SCRATCH}{os.getpid()}-", ignore_cleanup_errors=True) as name:
        yield Path(name)


def logs_folder() -> Path:
    return data_folder() / "logs"


def _await(process: subprocess.Popen[Any], log: IO[bytes], deadline_seconds: float) -> str | None:
    """What went wrong. A wait with a timeout would poll, and so add to the measured time."""
    ended, deadline, stopped = threading.Event(), time.monotonic() + deadline_seconds, list[str]()

    def overran() -> bool:
        return os.fstat(log.fileno()).st_size > MOST_OUTPUT_BYTES

    def watch() -> None:
        while not ended.wait(0.1):
            if overran() or time.monotonic() > deadline:
                stopped.append(f"did not finish within {deadline_seconds:g} s, and was stopped")
                process.kill()
                return

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        code = process.wait()
    finally:
        ended.set()
        watcher.join()
    if overran():
        log.truncate(MOST_OUTPUT_BYTES)
        return f"printed more than {MOST_OUTPUT_BYTES >> 20} MiB: send its data to a file"
    if stopped:
        return stopped[0]
    if code < 0:
        return f"was ended by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with {code}" if code else None


@contextlib.contextmanager
def _stopping_children() -> Iterator[None]:
    """On Linux, orphans become this process's children meanwhile, so not even a daemon escapes."""
    import psutil

    def adopt_orphans(on: bool) -> None:
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (on, 0, 0, 0)))

    earlier = set(psutil.Process().children())
    adopt_orphans(True)
    try:
        yield
    finally:
        for _ in range(10):  # one may fork just before it is killed
            if not (new := set(psutil.Process().children()) - earlier):
                break
            for child in list(new):
                with contextlib.suppress(psutil.Error):
                    new.update(child.children(recursive=True))
            for process in new:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            psutil.wait_procs(list(new), timeout=1)
        adopt_orphans(False)


@contextlib.contextmanager
def _new_log(program: str) -> Iterator[tuple[Path, IO[bytes]]]:
    folder, safe = logs_folder(), re.sub(r"[^\w.-]", "-", program)[:40]
    path = folder / f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{safe}.{os.urandom(3).hex()}.log"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _prune(folder)
        stream = path.open("x+b", buffering=0)
    except OSError as error:
        raise Failed(f"cannot keep a log in {folder}: {error.strerror}; set CRUNCHMARK_DATA") from error
    with stream:
        yield path, stream


def _prune(folder: Path) -> None:
    total = 0
    for count, path in enumerate(sorted(folder.glob("????-??-??_??-??-??_*.??????.log"), reverse=True), 1):
        with contextlib.suppress(OSError):
            total += path.stat().st_size
            if count >= KEPT_LOGS or total > KEPT_LOG_BYTES:
                path.unlink()

"""Where a measurement's runs are saved, from before its first case to after its last."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from crunchmark import storage
from crunchmark.errors import BadInput
from crunchmark.results import file, store
from crunchmark.results.model import Run


@dataclass(frozen=True)
class Outcome:
    runs: list[Run]
    path: Path | None
    """None if it could be saved nowhere."""
    problem: str | None = None
    """Why it is not where it was meant to be."""
    notice: str | None = None
    """Why a run that was given no path is not in the data folder."""

    @property
    def faulty(self) -> bool:
        return any(result.status in ("wrong", "failed") for run in self.runs for result in run.results)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM ended a measurement. What had finished is in `outcome`, and is saved."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__()
        self.outcome = outcome


class Output:
    """Making one refuses a path that is taken or cannot be written, before any time is spent."""

    def __init__(
        self, path: str | Path | None, name: str, *, force: bool = False, resume: bool = False
    ) -> None:
        if resume and (force or path is None):
            raise BadInput("--resume needs -o FILE, and cannot go with --force")
        if name.encode(errors="replace").decode() != name:
            raise BadInput(f"--name {name}: not text in this locale; use ASCII, or a UTF-8 locale")
        self._chosen = path is not None
        self.path, self._notice = _default_path(name) if path is None else (storage.file_path(path), None)
        self._version = _version(self.path)
        if self._version and not (force or resume):
            raise BadInput(f"{self.path} exists; choose another path, or give --force to replace it")
        storage.require_writable(self.path)
        self._is_stream = self.path.exists() and not self._version
        self.earlier = file.read(self.path).runs if self._version and resume else []
        self.outcome = Outcome([], None)

    def save(self, runs: Sequence[Run]) -> None:
        """A disk that fills up does not end the measurement: `saving` tries again, and elsewhere."""
        if not self._is_stream:  # a pipe gets one document, at the end
            with contextlib.suppress(BadInput):
                file.write(self.path, runs)

    @contextlib.contextmanager
    def saving(self, runs: Callable[[], list[Run]]) -> Iterator[None]:
        """Keep other runs off the path. However the block ends, save `runs()` and set `outcome`."""
        with storage.claimed(self.path) if self._chosen and not self._is_stream else contextlib.nullcontext():
            if _version(self.path) != self._version:
                raise BadInput(f"{self.path}: another process has just written it; choose another path")
            try:
                yield
                self._finish(runs())
            except KeyboardInterrupt:
                raise Interrupted(self._finish(runs())) from None
            except BaseException:
                self._finish(runs())
                raise

    def _finish(self, runs: list[Run]) -> Outcome:
        self.outcome = Outcome(runs, None)
        if not any(run.results or run.lost for run in runs):  # never replace a file with nothing
            return self.outcome
        try:
            file.write(self.path, runs)
            self.outcome = Outcome(runs, self.path, notice=self._notice)
        except (BadInput, BrokenPipeError) as error:
            self.outcome = Outcome(runs, _rescue(runs), str(error))
        return self.outcome


def _version(path: Path) -> tuple[int, int] | None:
    """Changes whenever the file is saved. None if `path` is no plain file."""
    with contextlib.suppress(OSError):
        if path.is_file():
            return path.stat().st_ino, path.stat().st_mtime_ns
    return None


def _default_path(name: str) -> tuple[Path, str | None]:
    try:
        storage.require_writable(path := store.new_path(name))
    except BadInput:
        notice = f"{store.folder()} cannot be written: move the file to keep it, and next time give -o FILE."
        return _temporary_path(), notice
    return path, None


def _temporary_path() -> Path:
    try:
        return Path(tempfile.gettempdir(), f"crunchmark-{os.urandom(6).hex()}.json")
    except OSError as error:
        raise BadInput(f"cannot write in {store.folder()} or a temporary folder; give -o FILE") from error


def _rescue(runs: list[Run]) -> Path | None:
    for place in (lambda: store.new_path(runs[-1].name), _temporary_path):
        with contextlib.suppress(BadInput):
            file.write(path := place(), runs)
            return path
    return None

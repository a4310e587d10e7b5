"""A worker process, from the inside."""

import contextlib
import faulthandler
import os
import pickle
import queue
import signal
import sys
import sysconfig
import threading
import traceback
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NoReturn

from crunchmark.backends import backend
from crunchmark.backends.spec import Spec
from crunchmark.errors import BadInput, CaseError, Failed, OutOfMemory

if TYPE_CHECKING:
    from crunchmark.backends.base import Device

_inboxes: dict[str, queue.SimpleQueue[Any]] = {"call": queue.SimpleQueue(), "note": queue.SimpleQueue()}
_outbox: list[IO[bytes]] = []


def post(note: object) -> None:
    """Send the parent a note, in the middle of a call."""
    _send("note", note)


def take(*, wait: bool = True) -> Any:
    """The parent's next note. Without `wait`, None if there is none yet."""
    try:
        return _inboxes["note"].get(block=wait)
    except queue.Empty:
        return None


@cache
def opened(spec: Spec) -> "Device":
    """The device, opened once in this process."""
    return backend(spec.api).open_device(spec)  # type: ignore[no-any-return]


def serve() -> NoReturn:
    # Drivers and engines print. They get the log; only messages get the real pipes.
    calls = os.fdopen(os.dup(0), "rb")
    _outbox.append(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    faulthandler.enable()
    threading.Thread(target=_listen, args=(calls,), daemon=True).start()
    while True:
        function, args = _inboxes["call"].get()
        try:
            _send("return", function(*args))
        except Exception as error:
            _send("error", _as_case_error(error))


def _as_case_error(error: Exception) -> CaseError:
    if isinstance(error, CaseError):
        return error
    if isinstance(error, MemoryError):
        return OutOfMemory("the host ran out of memory: free some, or raise the container's limit")
    lines = str(error).strip().splitlines() or [""]
    failure = Failed(
        lines[0] if isinstance(error, BadInput) else f"{type(error).__name__}: {lines[0]}{_users_line(error)}"
    )
    failure.log = "".join(traceback.format_exception(error))
    return failure


def _users_line(error: BaseException) -> str:
    """The innermost line outside crunchmark, Python and its libraries."""
    known = (str(Path(__file__).parents[1]), *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if Path(frame.filename).is_absolute() and not frame.filename.startswith(known):
            return f" ({Path(frame.filename).name}, line {frame.lineno})"
    return ""


def _send(kind: str, value: object) -> None:
    try:
        _outbox[0].write(pickle.dumps((kind, value)))
        _outbox[0].flush()
    except BrokenPipeError:
        _leave()


def _listen(calls: IO[bytes]) -> None:
    try:
        with contextlib.suppress(EOFError):
            while True:
                kind, value = pickle.load(calls)
                if kind == "import":
                    import_module(value)
                else:
                    _inboxes[kind].put(value)
    except Exception:
        traceback.print_exc()
    finally:
        _leave()


def _leave() -> NoReturn:
    """The parent is gone, perhaps by kill -9: leave nothing behind."""
    try:
        kill_descendants(os.getpid())
    finally:
        if sys.platform != "win32":
            os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(1)


def kill_descendants(pid: int) -> None:
    """Those too that have left the process group, as a program's daemon does."""
    import psutil

    with contextlib.suppress(psutil.Error):
        for descendant in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                descendant.kill()

"""Worker processes, from the parent's side. A crash or a hang in one costs a call, and leaves its log."""

import atexit
import contextlib
import json
import math
import os
import pickle
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any, Literal, Self, TypeVar

from crunchmark import storage
from crunchmark.errors import CaseError, Failed
from crunchmark.machine.privacy import scrub
from crunchmark.measure.child import kill_descendants

T = TypeVar("T")

_START = (
    "import sys, json; sys.path[:] = json.loads(sys.argv[1]); import crunchmark.measure.child as c; c.serve()"
)
_LOG_LINES = 60
_LINE_BYTES = 400
_STEP_SECONDS = 1


@dataclass(frozen=True)
class Message:
    """What a worker sent: a `note` during a call, then its `return` value or its `error`."""

    worker: "Worker"
    kind: Literal["note", "return", "error"]
    value: Any


class Worker:
    """Runs one module-level function at a time. Several workers can share one `inbox`."""

    def __init__(
        self, env: Mapping[str, str] | None = None, inbox: queue.Queue[Message] | None = None
    ) -> None:
        self.inbox = queue.Queue[Message]() if inbox is None else inbox
        self._lines: deque[bytes] = deque(maxlen=_LOG_LINES)
        self._closed = False
        # A process group of its own keeps Ctrl-C for the parent, and lets one signal end all that it started.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, json.dumps(sys.path, default=str)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**_driver_cache(), **os.environ, **(env or {})},
            process_group=0,
        )
        self._logger = threading.Thread(target=self._keep_log, args=(self._process.stderr,), daemon=True)
        self._logger.start()
        threading.Thread(target=self._listen, args=(self._process.stdout,), daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def pid(self) -> int:
        return self._process.pid

    def call(self, function: Callable[..., T], *args: object, seconds: float) -> T:
        self.start(function, *args)
        return self.result(seconds)  # type: ignore[no-any-return]

    def start(self, function: Callable[..., object], *args: object) -> None:
        self._send(("call", (function, args)))

    def preload(self, module: str) -> None:
        """Have it import a module ahead of its next call. There is no answer."""
        self._send(("import", module))

    def post(self, note: object) -> None:
        """The running function gets this from `child.take`."""
        self._send(("note", note))

    def result(self, seconds: float) -> Any:
        """The next note or return value, for a worker with an inbox of its own. Raises its error."""
        # In steps, so that the time which the run spends suspended, as by Ctrl-Z, is not taken for a hang.
        steps = max(1, math.ceil(seconds / _STEP_SECONDS))
        for _ in range(steps):
            try:
                message = self.inbox.get(timeout=seconds / steps)
            except queue.Empty:
                continue
            if message.kind == "error":
                raise message.value
            return message.value
        raise self.give_up(seconds)

    def give_up(self, seconds: float) -> CaseError:
        """End a worker that missed its deadline."""
        self.close()
        return self._logged(Failed(f"no answer within {seconds:.0f} s: the driver or program hung"))

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        kill_descendants(self.pid)
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(self.pid, signal.SIGKILL)
        self._process.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):  # one stuck in a driver cannot be killed
            self._process.wait(10)
        with contextlib.suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # the listener reports a worker that has died
            self._process.stdin.write(pickle.dumps(message))
            self._process.stdin.flush()

    def _listen(self, stream: IO[bytes]) -> None:
        with stream, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                kind, value = pickle.load(stream)
                self.inbox.put(Message(self, kind, self._logged(value) if kind == "error" else value))
        code = self._process.wait()
        if not self._closed:
            self._logger.join(1)
            self.inbox.put(
                Message(self, "error", self._logged(Failed(f"the worker process {_ending(code)}")))
            )

    def _keep_log(self, stream: IO[bytes]) -> None:
        with stream:
            self._lines.extend(iter(lambda: stream.readline(_LINE_BYTES), b""))

    def _logged(self, error: CaseError) -> CaseError:
        if error.status in ("failed", "wrong"):
            output = b"".join(self._lines.copy()).decode(errors="replace") + (error.log or "")
            error.log = scrub(output.strip()[-_LOG_LINES * _LINE_BYTES :]) or None
        error.args = (scrub(str(error)),)
        return error


@cache
def _driver_cache() -> dict[str, str]:
    """Without a cache that they can write, PoCL lists no device and PyOpenCL runs no kernel."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    if sys.platform != "linux" or storage.has_room(usual):
        return {}
    env = {"PYOPENCL_NO_CACHE": "1"}
    with contextlib.suppress(OSError):
        env["POCL_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="crunchmark-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return env


def _ending(code: int) -> str:
    if code >= 0:
        return f"exited with {code}"
    if -code == signal.SIGKILL:
        return "was killed, most likely for want of memory: free some, or raise the container's limit"
    return f"was killed by {signal.strsignal(-code)}".lower()

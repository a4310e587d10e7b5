"""Workloads that end badly in a worker process."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

from crunchmark.api.run import Selection
from crunchmark.errors import OutOfMemory, Unsupported, Wrong
from crunchmark.workloads.base import GFLOPS, Job, Workload
from crunchmark.workloads.catalog import Case, Entry


def _nap(count):
    time.sleep(count / 1000)


def _job(launch=_nap, check=lambda: None, work=1e6, **rest):
    return Job(launch=launch, work=work, check=check, blocking=True, **rest)


def _crash(setup):
    print("the driver's last words", flush=True)
    ctypes.string_at(0)


def _hang(setup):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"], start_new_session=True)
    Path(os.environ["PID_FILE"]).write_text(f"{os.getpid()} {child.pid}")
    time.sleep(100)


def _crowded_out(setup):
    if (mark := Path(os.environ["PID_FILE"])).exists():
        raise OutOfMemory.for_buffer(1 << 30)
    mark.touch()
    return _job()


def _alone(setup):
    if len(others := psutil.Process().parent().children()) > int(os.environ["OTHER_CHILDREN"]) + 1:
        raise Wrong(f"{len(others)} processes")
    return _job()


def _raising(error):
    def raises(*args):
        raise error

    return raises


_PREPARE = {
    "fine": lambda setup: _job(),
    "crash": _crash,
    "hang": _hang,
    "killed": lambda setup: os.kill(os.getpid(), signal.SIGKILL),
    "crowded-out": _crowded_out,
    "alone": _alone,
    "latin-1": _raising(Unsupported(os.fsdecode(b"no caf\xe9.onnx"))),
    "bug": _raising(KeyError(str(Path.home() / "secret"))),
    "unable": _raising(Unsupported("no such unit")),
    "mistaken": lambda setup: _job(check=_raising(Wrong("3 values differ"))),
    "optimised-away": lambda setup: _job(lambda count: time.sleep(0.02)),
    "too-fast": lambda setup: _job(work=1e15, limit="f32"),
    "unchecked": lambda setup: _job(check=None),
    "nonsense": lambda setup: _job(score=lambda: float("nan")),
}
WORKLOADS = [
    Workload(
        name=name, summary="", unit=GFLOPS, prepare=prepare, deadline_seconds=4 if name == "hang" else 60
    )
    for name, prepare in _PREPARE.items()
]


def selection(*names):
    return Selection([Case(Entry(__name__, name), {}) for name in names], [], [])

"""Start a program that cannot open IP sockets. On Linux, a seccomp filter does that without root."""

import ctypes
import errno
import os
import platform
import struct
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

# The audit code of the architecture, and its numbers for the calls `socket` and `seccomp`.
_CALLS = {"x86_64": (0xC000003E, 41, 317), "aarch64": (0xC00000B7, 198, 277)}
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_CALL, _ARCHITECTURE, _FAMILY = 0, 4, 16  # offsets in `struct seccomp_data`
_INET, _INET6 = 2, 10
_ALLOW, _REFUSE = 0x7FFF0000, 0x50000 | errno.EACCES
_SET_NO_NEW_PRIVS, _SET_MODE_FILTER = 38, 1
_SPEC_ALLOW = 4  # or kernels before 5.16 turn on mitigations that slow the program


def offline(start: Callable[[], T]) -> T:
    """Call `start` in a thread of its own, since a filter binds a thread and what it starts for good."""

    def filtered() -> T:
        if sys.platform == "linux" and platform.machine() in _CALLS:
            _refuse_ip_sockets(*_CALLS[platform.machine()])
        return start()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(filtered).result()


def _refuse_ip_sockets(architecture: int, socket: int, seccomp: int) -> None:
    # Each step is an operation, the steps to skip if true and if false, and an operand.
    steps = [
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_JUMP_IF_EQUAL, 0, 6, architecture),
        (_LOAD, 0, 0, _CALL),
        (_JUMP_IF_EQUAL, 0, 4, socket),
        (_LOAD, 0, 0, _FAMILY),
        (_JUMP_IF_EQUAL, 1, 0, _INET),
        (_JUMP_IF_EQUAL, 0, 1, _INET6),
        (_RETURN, 0, 0, _REFUSE),
        (_RETURN, 0, 0, _ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program, libc = struct.pack("HP", len(steps), ctypes.addressof(code)), ctypes.CDLL(None, use_errno=True)
    libc.prctl(_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    if libc.syscall(*map(ctypes.c_long, (seccomp, _SET_MODE_FILTER, _SPEC_ALLOW)), program):
        raise OSError(f"this kernel cannot keep it off the network ({os.strerror(ctypes.get_errno())})")

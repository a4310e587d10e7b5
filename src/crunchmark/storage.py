"""Where crunchmark keeps files, and how it writes them."""

import os
import stat
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from crunchmark.errors import BadInput


def cache_folder() -> Path:
    """Compiled kernels, tuning choices and downloads: all of it can be made again."""
    import platformdirs

    return Path(os.environ.get("CRUNCHMARK_CACHE") or platformdirs.user_cache_dir("crunchmark"))


def data_folder() -> Path:
    """Saved results and logs."""
    import platformdirs

    return Path(os.environ.get("CRUNCHMARK_DATA") or platformdirs.user_data_dir("crunchmark"))


def file_path(typed: str | Path) -> Path:
    """A file to write. `Path` alone would take `out/` for a file named `out`."""
    if typed == "-":
        raise BadInput("-: give a file; only `crunchmark export` writes to standard output")
    if str(typed).endswith(("/", os.sep)):
        raise BadInput(f"{typed} names a folder; add a file's name")
    return Path(typed)


def replace_file(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Write `path` so that a reader, or a crash, sees the old content or the new and nothing between."""
    if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout, must not be replaced
        path.write_bytes(content)
        return
    path = path.resolve()
    draft = path.with_name(f".crunchmark-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            if path.exists():
                draft.chmod(stat.S_IMODE(path.stat().st_mode))
            stream.write(content)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def save(path: Path, content: bytes) -> None:
    """`replace_file`, for a path that the user chose."""
    with _explaining(path):
        replace_file(path, content)


def require_writable(path: Path) -> None:
    """Refuse now a path that `save` would refuse later. Nothing at `path` changes."""
    with _explaining(path):
        if path.is_dir() or path.is_file():
            path.open("ab").close()
        if path.is_file() or not path.exists():
            _probe(path.resolve().parent)


def has_room(folder: Path) -> bool:
    """Whether files can be written in `folder`, which is made if need be."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _probe(folder)
    except OSError:
        return False
    return True


def _probe(folder: Path) -> None:
    with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
        probe.write(bytes(4096))


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Refuse `path` while another process has claimed it. Any end of that process frees it."""
    import filelock

    # Saving replaces the file, so the lock is on one beside it.
    real = path.resolve()
    lock = real.with_name(f".crunchmark-{zlib.crc32(os.fsencode(real.name)):08x}.lock")
    with ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(lock).acquire(blocking=False))
        except filelock.Timeout:
            raise BadInput(f"{path}: another process is using it; wait, or choose another path") from None
        except (OSError, NotImplementedError):
            pass  # a file system with no locks
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}; choose another path or make room") from error

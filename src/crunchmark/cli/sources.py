"""The arguments of every command that reads results."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from crunchmark.api.results import load
from crunchmark.errors import BadInput
from crunchmark.results import selection
from crunchmark.results.model import Run


def reads_runs(command: Callable[..., int | None]) -> Callable[..., int | None]:
    """Give a command FILE..., --run and --rename, and call it with the runs that they name."""

    @click.argument("files", metavar="FILE...", nargs=-1, required=True)
    @click.option("--run", "select", metavar="RUN", multiple=True, help="Keep these runs, in this order.")
    @click.option("--rename", metavar="RUN=NAME", multiple=True, help="RUN is a name, or a position from 1.")
    @wraps(command)
    def loading(
        files: tuple[str, ...], select: tuple[str, ...], rename: tuple[str, ...], **options: Any
    ) -> int | None:
        runs = load(*files)
        names = dict(_renaming(text, runs) for text in rename)
        return command(selection.select(runs, select, names), **options)

    return loading


def _renaming(text: str, runs: list[Run]) -> tuple[str, str]:
    """Either name may hold a `=`, as those of `ab` do."""
    known = [run.name for run in runs if text.startswith(f"{run.name}=")]
    old = max(known, key=len, default=text.partition("=")[0])
    new = text[len(old) + 1 :]
    if not (old and new and new.isprintable()):
        raise BadInput(f"--rename {text}: expected RUN=NAME, such as 2=after")
    return old, new

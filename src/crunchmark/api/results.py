"""Read, compare, merge and export results. Nothing here opens a device."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from crunchmark import storage
from crunchmark.api.arguments import texts
from crunchmark.errors import BadInput
from crunchmark.report import formats
from crunchmark.results import compare as comparing
from crunchmark.results import file, selection, store
from crunchmark.results.compare import Comparison
from crunchmark.results.gate import judge
from crunchmark.results.model import Run
from crunchmark.results.stats import summarize
from crunchmark.results.store import saved_results

__all__ = ["compare", "export", "judge", "load", "merge", "render", "saved_results", "summarize"]


def load(
    *sources: str | Path, select: Sequence[str] = (), rename: Mapping[str, str] | None = None
) -> list[Run]:
    """The runs in result files, PTS files or saved results.

    `select` and `rename` refer to a run by its name, or by its position counted from "1".
    """
    runs = [run for source in sources for path in store.locate_all(source) for run in file.read(path).runs]
    if not runs:
        raise BadInput(f"{', '.join(map(str, sources))}: $.runs is empty; give a file that holds a run")
    return selection.select(runs, texts(select), rename)


def compare(runs: Sequence[Run], *, threshold: float | None = None, places: Sequence[str] = ()) -> Comparison:
    """Compare runs with the first. `threshold` replaces the floor: 0.03 is 3%.

    One place (`gpu0`, `cuda` or `gpu0:cuda`) keeps only its rows. Several are compared within a single run.
    """
    places = texts(places)
    if len(places) < 2:
        return comparing.compare(
            [selection.narrow(run, places[0]) for run in runs] if places else runs, threshold
        )
    if len(runs) != 1:
        raise BadInput(
            f"{' and '.join(places)} are compared within one run, not {len(runs)}; choose it with --run"
        )
    parts = selection.split(runs[0], places)
    try:
        return comparing.compare(parts, threshold, any_device=True)
    except comparing.NothingToCompare:
        for part in parts:
            if len(covered := sorted({f"{each.device}:{each.api}" for each in part.results})) > 1:
                raise comparing.NothingToCompare(
                    f"nothing to compare: {part.name} stands for {', '.join(covered)}; name one with --device"
                ) from None
        raise


def render(runs: Sequence[Run], to: str) -> bytes:
    """The runs as `csv`, `json`, `markdown`, `html`, `pdf` or `pts`."""
    return formats.render(runs, to)


def export(runs: Sequence[Run], to: str, path: str | Path, *, force: bool = False) -> None:
    """Write `render`'s output. If that fails, a file already at `path` stays as it was."""
    _refuse_existing(path, force)
    storage.save(storage.file_path(path), render(runs, to))


def merge(runs: Sequence[Run], path: str | Path, *, force: bool = False) -> None:
    """Write runs to one result file. Runs that share a name all keep it, and compare as repeats."""
    _refuse_existing(path, force)
    file.write(storage.file_path(path), runs)


def _refuse_existing(path: str | Path, force: bool) -> None:
    if not force and os.path.isfile(path):  # noqa: PTH113 (Path's raises on an overlong name)
        raise BadInput(f"{path} exists; choose another path, or give --force to replace it")

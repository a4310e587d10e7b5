"""Files of every released format, as real runs saved them. They are never rewritten."""

import json
from pathlib import Path

import pytest

from crunchmark.api.results import load, merge, render

FIGURES = {
    "example": "62,500",
    "corun": "64,799",
    "burn": "639,241",
    "review": "131,654",
    "reference": "202,435",
    "ab": "66,078",
}
FILES = [Path(__file__).parents[2] / "examples" / "results" / f"{name}.json" for name in FIGURES]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_released_file_opens_whole(path, tmp_path):
    merge(load(path), tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_bytes())["runs"] == json.loads(path.read_bytes())["runs"]


@pytest.mark.parametrize("to", ["markdown", "html"])
@pytest.mark.parametrize(("path", "figure"), [*zip(FILES, FIGURES.values(), strict=True)])
def test_a_released_file_shows_the_same_figures(path, figure, to):
    assert figure in render(load(path), to).decode()

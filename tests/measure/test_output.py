import pytest

from crunchmark.errors import BadInput
from crunchmark.measure import output
from crunchmark.results import file, store
from crunchmark.results.model import Run

RUNS = [Run(name="a", results=[], lost="unplugged")]


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    return folder


def save(destination):
    with destination.saving(lambda: RUNS):
        destination.save(RUNS)
    return destination.outcome


@pytest.mark.parametrize("full", [1, 2, 3])
def test_results_that_no_longer_fit_their_disk_go_to_the_next_with_room(
    tmp_path, monkeypatch, temporary, full
):
    disks, write = [tmp_path, store.folder(), temporary], file.write

    def write_if_room(path, runs):
        if path.parent in disks[:full]:
            raise BadInput("No space left on device")
        write(path, runs)

    monkeypatch.setattr(file, "write", write_if_room)
    outcome = save(output.Output(tmp_path / "run.json", "a"))
    assert (outcome.problem, outcome.runs) == ("No space left on device", RUNS)
    assert [path for disk in disks for path in disk.glob("*.json")] == [outcome.path] * (full < 3)
    if full < 3:
        assert (outcome.path.parent, file.read(outcome.path).runs) == (disks[full], RUNS)


def test_without_a_data_folder_a_run_is_saved_in_the_temporary_one(tmp_path, monkeypatch, temporary):
    (tmp_path / "home").touch()
    monkeypatch.setenv("CRUNCHMARK_DATA", str(tmp_path / "home" / "data"))
    outcome = save(output.Output(None, "a"))
    assert (outcome.path.parent, outcome.problem) == (temporary, None)
    assert "cannot be written" in outcome.notice


@pytest.mark.parametrize("force", [False, True])
def test_of_two_runs_that_start_on_one_path_the_second_is_refused(tmp_path, force):
    first, second = (output.Output(tmp_path / "run.json", "a", force=force) for _ in range(2))
    with first.saving(lambda: RUNS), pytest.raises(BadInput, match="another process is using it"):
        save(second)
    with pytest.raises(BadInput, match="has just written it"):
        save(second)
    assert [path.name for path in tmp_path.iterdir()] == ["run.json"]


@pytest.mark.parametrize(
    ("path", "name", "message"), [("-", "a", "give a file"), (None, "caf\udce9", "--name")]
)
def test_what_could_not_be_saved_is_refused_first(path, name, message):
    with pytest.raises(BadInput, match=message):
        output.Output(path, name)


def test_a_run_interrupted_before_its_first_result_replaces_nothing(tmp_path):
    (path := tmp_path / "run.json").write_text("precious")
    destination = output.Output(path, "a", force=True)
    with pytest.raises(output.Interrupted), destination.saving(lambda: [Run(name="a", results=[])]):
        raise KeyboardInterrupt
    assert path.read_text() == "precious"

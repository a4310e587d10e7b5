"""One search from start to end, on any crew: resume, coordinate, save and sum up."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

from crunchmark.errors import BadInput
from crunchmark.search.checkpoint import Checkpoint, State
from crunchmark.search.coordinator import Coordinator
from crunchmark.search.crew import Crew, Fault
from crunchmark.search.ranges import size
from crunchmark.search.task import Task
from crunchmark.storage import file_path

_SAVE_SECONDS = 3.5  # this and two reports' intervals stay under the ten seconds that a kill may cost
_PROGRESS_SECONDS = 0.5


@dataclass(frozen=True)
class Share:
    """What one cruncher has searched in this process."""

    keys: int
    keys_per_second: float
    """Its latest speed, or 0 once it is dropped."""
    seconds: float = 0
    """By the wall clock, from when it was ready to its last report."""


@dataclass(frozen=True, kw_only=True)
class SearchStatus:
    """Where a search stands, or how it ended."""

    found: Sequence[int]
    searched: int
    """Every key once, with a checkpoint's share."""
    total: int
    seconds: float = 0
    shares: Mapping[str, Share] = field(default_factory=dict)
    dropped: Sequence[Fault] = ()
    problem: str | None = None
    """Why the checkpoint is out of date."""

    @property
    def finished(self) -> bool:
        return bool(self.found) or self.searched == self.total

    @property
    def keys_per_second(self) -> float:
        return sum(share.keys_per_second for share in self.shares.values())

    @property
    def seconds_left(self) -> float | None:
        return (self.total - self.searched) / self.keys_per_second if self.keys_per_second else None


class SearchInterrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM ended a search. Its checkpoint is saved."""

    def __init__(self, status: SearchStatus) -> None:
        super().__init__()
        self.status = status


OnStatus = Callable[[SearchStatus], object]


def run_search(
    task: Task,
    start_crew: Callable[[int], AbstractContextManager[Crew]],
    checkpoint: str | Path | None = None,
    on_progress: OnStatus = lambda status: None,
) -> SearchStatus:
    """Search until the first match, the last key, or the loss of the last cruncher.

    `start_crew` is told how many keys are left. It is not called for a checkpoint that is finished.
    """
    file = Checkpoint(None if checkpoint is None else file_path(checkpoint), task)
    with file.held() as state:
        status = _status_of(task, state)
        if status.finished:
            return status
        with start_crew(status.total - status.searched) as crew:
            file.save(state)
            session = _Session(task, file, Coordinator(task, state.unsearched, crew))
            try:
                session.run(on_progress)
            except KeyboardInterrupt:
                session.save()
                raise SearchInterrupted(session.status()) from None
            return session.status()


class _Session:
    def __init__(self, task: Task, file: Checkpoint, coordinator: Coordinator) -> None:
        self._task, self._file, self._coordinator = task, file, coordinator
        self._problem: str | None = None

    def run(self, on_progress: OnStatus) -> None:
        coordinator = self._coordinator
        saved_at = shown_at = 0.0
        while not coordinator.ended:
            dropped = len(coordinator.dropped)
            coordinator.step()
            urgent = len(coordinator.dropped) > dropped
            due = saved_at + min(
                _SAVE_SECONDS, saved_at + _PROGRESS_SECONDS
            )  # sooner while the search is young
            if urgent or coordinator.ended or coordinator.seconds >= due:
                saved_at = coordinator.seconds
                self.save()
            if urgent or (not coordinator.ended and coordinator.seconds - shown_at >= _PROGRESS_SECONDS):
                shown_at = coordinator.seconds
                on_progress(self.status())

    def save(self) -> None:
        """A disk that fills up does not end the search: the next save tries again."""
        try:
            self._file.save(self._state())
            self._problem = None
        except BadInput as error:
            self._problem = str(error)

    def status(self) -> SearchStatus:
        coordinator = self._coordinator
        return replace(
            _status_of(self._task, self._state()),
            seconds=coordinator.seconds,
            shares={
                name: Share(coordinator.ledger.searched(name), coordinator.rates.get(name, 0), last - first)
                for name, (first, last) in sorted(coordinator.spans.items())
            },
            dropped=list(coordinator.dropped.values()),
            problem=self._problem,
        )

    def _state(self) -> State:
        return State(list(self._coordinator.ledger.unsearched), sorted(self._coordinator.found))


def _status_of(task: Task, state: State) -> SearchStatus:
    total = size(task.keys)
    return SearchStatus(found=state.found, searched=total - sum(map(size, state.unsearched)), total=total)

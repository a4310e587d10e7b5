"""A burn from start to end: give the orders, watch the temperature, and keep the record."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext

from msgspec.structs import replace

from crunchmark.errors import BadInput, CaseError, Failed, Skipped, Unsupported
from crunchmark.machine.conditions import Watch
from crunchmark.measure.burn import burner
from crunchmark.measure.burn.burner import Order
from crunchmark.measure.burn.climate import Climate
from crunchmark.measure.burn.ledger import Account, Ledger
from crunchmark.measure.burn.phases import Phase, standard_phases, turns
from crunchmark.measure.output import Output
from crunchmark.measure.record import new_run
from crunchmark.measure.schedule import Progress
from crunchmark.measure.targets import Choice, Target, find_targets
from crunchmark.measure.together.crew import Crew
from crunchmark.measure.together.load import Load
from crunchmark.measure.together.window import sensors_for
from crunchmark.results import burn as records
from crunchmark.results.model import Run

SHORTEST_SECONDS, LONGEST_SECONDS = 1, 30 * 86400
SILENT_SECONDS = 60
"""A device that finishes no launch for this long has hung."""
_TICK_SECONDS = 0.25
_LEASE_SECONDS = 2
_SAVE_SECONDS = 5
_NOT_HERE = (Skipped, Unsupported)


def burn(
    seconds: float,
    choice: Choice,
    *,
    max_celsius: float | None = None,
    name: str | None = None,
    output: Output | None = None,
    on_progress: Callable[[Progress], object] = lambda progress: None,
    phases: Sequence[Phase] | None = None,
) -> Run:
    """With `output`, it saves as it goes, since the machine may not survive."""
    check_limits(seconds, max_celsius)
    inventory, targets = find_targets(choice)
    head = new_run(name, inventory, targets, {"command": records.COMMAND, records.PLANNED: seconds})
    climate = Climate(sensors_for(targets), [target.device for target in targets], max_celsius)
    session = Session(targets, climate, on_progress)
    with output.saving(lambda: [session.run(head)]) if output else nullcontext(), Crew() as crew:
        session.light(crew, phases or standard_phases(), seconds)
        session.burn(crew, seconds, lambda: output.save([session.run(head)]) if output else None)
    return output.outcome.runs[0] if output else session.run(head)


def check_limits(seconds: float, max_celsius: float | None) -> None:
    if not SHORTEST_SECONDS <= seconds <= LONGEST_SECONDS:
        raise BadInput(f"--for {seconds:g}s: a burn lasts from {SHORTEST_SECONDS} second to 30 days")
    if max_celsius is not None and not 20 <= max_celsius <= 120:
        raise BadInput(f"--max-temp {max_celsius:g}: give 20 to 120, in degrees Celsius")


class Session:
    def __init__(
        self, targets: Sequence[Target], climate: Climate, on_progress: Callable[[Progress], object]
    ) -> None:
        self._ledgers = {target: Ledger(target) for target in targets}
        self._climate, self._on_progress, self._watch = climate, on_progress, Watch()
        self._burning: dict[Target, Ledger] = {}
        self._silences: dict[Target, float] = {}
        self._began = self._due = self._burned = 0.0
        self._stopped = False

    def run(self, head: Run) -> Run:
        """The record so far."""
        ledgers, climate = self._ledgers.values(), self._climate
        events = [*climate.events, *(each for ledger in ledgers for each in ledger.events())]
        return replace(
            head,
            settings=head.settings | {records.BURNED: round(self._burned, 1)},
            devices=[replace(each, details=each.details | climate.details(each.id)) for each in head.devices],
            results=[result for ledger in ledgers for result in ledger.results()],
            series=[each for ledger in ledgers for each in ledger.series()] + climate.series(),
            events=sorted(events, key=lambda each: each.seconds),
            warnings=head.warnings + self._watch.warnings() + climate.warnings(),
        )

    def light(self, crew: Crew, phases: Sequence[Phase], seconds: float) -> None:
        """Prepare and verify every kernel, on all devices at once."""
        for number, phase in enumerate(phases):
            refusals: dict[Target, tuple[Load, CaseError]] = {}
            waiting = [target for target, ledger in self._ledgers.items() if not ledger.error]
            for case in phase.cases:
                self._on_progress(Progress(f"verifying {case.entry.name}", 0, 1, seconds))
                for target in waiting:
                    crew.start(target, burner.light, target, case, phase.carries_on)
                for target, answer in crew.gather(waiting, case.workload.deadline_seconds).items():
                    if isinstance(answer, CaseError):
                        refusals[target] = Load(target, case), answer
                    else:
                        refusals.pop(target, None)
                        self._ledgers[target].open(number, answer)
                waiting = [each for each, (_, error) in refusals.items() if isinstance(error, _NOT_HERE)]
            for target, (load, error) in refusals.items():
                self._ledgers[target].refuse(load, error)

    def burn(self, crew: Crew, seconds: float, save: Callable[[], object]) -> None:
        lit = [ledger for ledger in self._ledgers.values() if ledger.accounts and not ledger.error]
        if not lit:
            return
        for ledger in lit:
            self._burning[ledger.target] = ledger
            crew.start(ledger.target, burner.burn, {n: each.load for n, each in ledger.accounts.items()})
        phases, saved = sorted({phase for ledger in lit for phase in ledger.accounts}), 0.0
        self._began = self._due = time.perf_counter()
        self._look(crew, {})
        for turn, (place, length) in enumerate(turns(seconds, len(phases))):
            if self._stopped or not self._burning:
                break
            self._turn(crew, Order(turn, phases[place], length + _LEASE_SECONDS), length, seconds)
            if self._burned - saved >= _SAVE_SECONDS:
                saved = self._burned
                save()
        self._end(crew, burner.FINISH)
        self._listen(crew, time.perf_counter() + SILENT_SECONDS)
        for target in list(self._burning):
            self._drop(target, crew.give_up(target, SILENT_SECONDS))

    def _turn(self, crew: Crew, order: Order, length: float, total: float) -> None:
        """A device with no kernel for the phase runs its first, so that none rests."""
        self._due = max(self._due + length, time.perf_counter() + length / 2)
        accounts = {}
        for target, ledger in self._burning.items():
            phase = order.phase if order.phase in ledger.accounts else min(ledger.accounts)
            crew.post(target, Order(order.turn, phase, order.seconds))
            accounts[target] = ledger.accounts[phase]
            self._silences[target] = self._silences.get(target, 0) + length
        names = ", ".join(dict.fromkeys(account.load.case.entry.name for account in accounts.values()))
        self._listen(crew, min(self._due, time.perf_counter() + burner.DRAIN_SECONDS))
        with self._climate.metering(self._began) as power:
            while self._look(crew, accounts) and time.perf_counter() < self._due:
                self._report(names, total)
                self._listen(crew, min(self._due, time.perf_counter() + _TICK_SECONDS))
        for target, account in accounts.items():
            account.power = [each for each in power if each.device == target.device] or account.power
            if target in self._burning and self._silences[target] >= SILENT_SECONDS:
                self._drop(target, crew.give_up(target, SILENT_SECONDS))

    def _look(self, crew: Crew, accounts: Mapping[Target, Account]) -> bool:
        """Read the sensors, and say whether to go on. One hot device stops all, since they share the air."""
        self._burned = time.perf_counter() - self._began
        statuses = self._climate.read(self._burned)
        for target, account in accounts.items():
            account.status = statuses[target.device]
        for target, ledger in self._burning.items():
            if reason := self._climate.too_hot(target.device):
                ledger.end(Failed(reason), "too-hot", self._burned)
                self._end(crew, burner.STOP)
        return bool(self._burning) and not self._stopped

    def _listen(self, crew: Crew, until: float) -> None:
        while self._burning and (left := until - time.perf_counter()) > 0:
            if not (heard := crew.receive(left)):
                return
            target, message = heard
            if message.kind == "note":
                self._silences[target] = 0
                account = self._ledgers[target].accounts[message.value.order.phase]
                account.add(message.value, message.value.ended - self._began)
            elif message.kind == "error":
                self._drop(target, message.value)
            else:
                del self._burning[target]

    def _end(self, crew: Crew, order: Order) -> None:
        self._stopped = True
        for target in self._burning:
            crew.post(target, order)

    def _drop(self, target: Target, error: CaseError) -> None:
        # Whatever the error, a device that stops in the middle of a burn has not passed it.
        failure = Failed(str(error))
        failure.log = error.log
        self._burning.pop(target).end(failure, "failed", time.perf_counter() - self._began)

    def _report(self, names: str, total: float) -> None:
        faults = [f"FAULT on {each.target.label}" for each in self._ledgers.values() if each.is_faulty]
        label = "  ".join([*faults, names, self._climate.news()]).strip()
        left = max(0.0, total - self._burned)
        self._on_progress(Progress(label, round(1000 * (1 - left / total)), 1000, left))

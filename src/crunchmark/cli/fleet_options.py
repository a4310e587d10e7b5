"""What the commands that use a fleet share: their options, and how they end."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from crunchmark.cli import status
from crunchmark.cli.measuring import Command, conclude, saves

if TYPE_CHECKING:
    from crunchmark.measure.output import Outcome
    from crunchmark.results.outliers import Findings

_FLEET_OPTIONS = ("scheduler", "local", "certs", "insecure", "wait_for", "lost_after")

certs_option = click.option(
    "--certs", metavar="FOLDER", help="Certificates for mutual TLS, from `crunchmark fleet certs`."
)
gate_option = click.option(
    "--gate", is_flag=True, help="Exit with 1 if a device falls behind its like, or a GPU is missing."
)


def chooses_fleet(function: Command) -> Command:
    """Adds the options that name a fleet, and passes them as `fleet`."""

    @click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler, such as tls://head:8786.")
    @click.option("--local", type=int, metavar="N", help="Instead, start N stand-in nodes on this machine.")
    @certs_option
    @click.option("--insecure", is_flag=True, help="Accept a tcp:// scheduler that is not on loopback.")
    @click.option("--wait-for", type=int, metavar="N", help="Begin when N nodes have joined.")
    @click.option(
        "--lost-after",
        type=float,
        metavar="SECONDS",
        help="Give up on a silent node. Default: 30, or 0.03 a node if that is more.",
    )
    @wraps(function)
    def command(**options: Any) -> int | None:
        from crunchmark.api.fleet import Fleet

        return function(fleet=Fleet(**{name: options.pop(name) for name in _FLEET_OPTIONS}), **options)

    return command


def gathers(function: Command) -> Command:
    """Adds --name, -o, --force, --resume and --gate."""
    resume = click.option("--resume", is_flag=True, help="Run only what FILE lacks.")
    name = click.option("--name", help="The name to save it under. Default: its date and time.")
    return name(saves(resume(gate_option(function))))


def conclude_fleet(gather: Callable[..., "Outcome"], *, gate: bool, **options: Any) -> int:
    from crunchmark.cli.progress import ProgressLine
    from crunchmark.report.fleet import sections
    from crunchmark.report.terminal import print_sections
    from crunchmark.results.outliers import find_outliers

    verdict = status.FINE

    def measure() -> "Outcome":
        with ProgressLine() as progress:
            return gather(on_progress=progress, **options)

    def show(outcome: "Outcome") -> None:
        nonlocal verdict
        findings = find_outliers(outcome.runs)
        verdict = status.FAULT if findings.left_out else gate_status(findings) if gate else status.FINE
        print_sections(sections(outcome.runs, findings))

    return conclude(measure, show) or verdict


def gate_status(findings: "Findings") -> int:
    return {"pass": status.FINE, "outliers": status.NEGATIVE, "undecided": status.FAULT}[findings.outcome]

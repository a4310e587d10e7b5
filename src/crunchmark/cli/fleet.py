from typing import Any

import click

from crunchmark.cli import fleet_setup, status
from crunchmark.cli.burn import burns
from crunchmark.cli.fleet_options import chooses_fleet, conclude_fleet, gate_option, gate_status, gathers
from crunchmark.cli.measuring import chooses_devices, chooses_effort
from crunchmark.cli.searching import conclude_search, searches, warn
from crunchmark.errors import BadInput


@click.group(
    commands=[fleet_setup.certs, fleet_setup.scheduler, fleet_setup.worker],
    epilog="""\b
Examples:
  crunchmark fleet run peak --quick --local 3
  crunchmark fleet certs certs
  crunchmark fleet run --scheduler tls://head:8786 --certs certs --gate""",
)
def command() -> None:
    """Run, burn or search on many machines, through a Dask scheduler."""


@command.command(
    epilog="""\b
Examples:
  crunchmark fleet run peak --quick --local 3
  crunchmark fleet run --scheduler head --certs certs -o fleet.json --gate
  crunchmark fleet run --scheduler head --certs certs -o fleet.json --resume"""
)
@click.argument("selectors", metavar="[SELECTOR]...", nargs=-1)
@chooses_fleet
@chooses_devices
@chooses_effort
@gathers
@click.option("--retune", is_flag=True, help="Tune again, whatever the nodes' caches hold.")
@click.option("--download", is_flag=True, help="Let each node fetch the models and scenes needed.")
def run(selectors: tuple[str, ...], **options: Any) -> int:
    """Measure every machine, and name the slow ones.

    A SELECTOR is as for `crunchmark run`. Each machine is measured once, however many workers it has.
    The exit status is 3 if a node is lost, or has a wrong or failed result.
    """
    from crunchmark.api.fleet import fleet_run
    from crunchmark.api.run import select

    selection = select(*selectors)
    for reason in selection.left_out:
        warn(f"not repeated: {reason}")
    return conclude_fleet(fleet_run, selection=selection, **options)


@command.command(
    epilog="""\b
Examples:
  crunchmark fleet burn --for 10s --local 2
  crunchmark fleet burn --for 2h --scheduler head --certs certs -o burn.json"""
)
@chooses_fleet
@burns
@chooses_devices
@gathers
def burn(**options: Any) -> int:
    """Burn every machine in, and name the faulty ones.

    The exit status is 3 if a node is lost, or after a wrong result, a crash, a hang or too much heat.
    """
    from crunchmark.api.fleet import fleet_burn

    return conclude_fleet(fleet_burn, **options)


@command.command(
    epilog="""\b
Examples:
  crunchmark fleet search --local 2 --challenge rc5-72-test \\
      --start c90c0353c0d0000000 --count 2^28
  crunchmark fleet search --scheduler head --certs certs \\
      --challenge rc5-72 --count 2^56 --checkpoint keys.json"""
)
@chooses_fleet
@searches
@chooses_devices
def search(*, as_json: bool, **options: Any) -> int:
    """Search RC5-72 keys on every machine.

    The options, the checkpoint and the exit status are those of `crunchmark rc5 search`. A lost node's
    keys go to the others.
    """
    from crunchmark.api.fleet import fleet_search

    return conclude_search(
        lambda show: fleet_search(on_progress=show, on_warning=warn, **options), as_json=as_json
    )


@command.command(
    epilog="""\b
Examples:
  crunchmark fleet outliers fleet.json --gate
  crunchmark fleet outliers rack1.json rack2.json --json"""
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@gate_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every outlier.")
def outliers(files: tuple[str, ...], gate: bool, as_json: bool) -> int:
    """Name the slow machines in saved results.

    Each run is one machine: a fleet's node, or a `crunchmark run --name NODE`.
    """
    import json
    from collections import Counter

    from crunchmark.api.results import load
    from crunchmark.report.data import outliers_document
    from crunchmark.report.fleet import verdict_sections
    from crunchmark.report.terminal import print_sections
    from crunchmark.results.outliers import find_outliers
    from crunchmark.results.peers import node_name

    runs = load(*files)
    name, count = Counter(map(node_name, runs)).most_common(1)[0]
    if count > 1:
        raise BadInput(f"{name} has {count} runs; give each machine once, or use `crunchmark compare`")
    findings = find_outliers(runs)
    if as_json:
        click.echo(json.dumps(outliers_document(findings)))
    else:
        print_sections(verdict_sections(runs, findings))
    return gate_status(findings) if gate else status.FINE

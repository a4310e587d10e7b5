"""Which of a fleet's nodes have fewer GPUs than most that have their processor."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct

from crunchmark.results.model import Run

_OWN_BUILD, _OWN_BUILD_SHARE = 3, 0.1
"""So many nodes with the same GPUs, and such a share of those with their processor, were built that way."""


class Shortfall(Struct, frozen=True):
    node: str
    card: str
    count: int
    usual: int
    rare: bool
    """Too few nodes have just its GPUs, so it has probably lost one."""


def shortfalls(nodes: Sequence[Run]) -> list[Shortfall]:
    """Each run has its node's name."""
    hosts: dict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
    for run in nodes:
        if not run.lost:
            names = {device.id: device.name for device in run.devices}
            processor = names.pop("cpu", "")
            hosts[processor][run.name] = tuple(sorted(names.values()))
    found = []
    for peers in hosts.values():
        builds = Counter(peers.values())
        usual, count = builds.most_common(1)[0]
        for node, cards in peers.items() if 2 * count > len(peers) else ():
            if len(cards) < len(usual):
                card = next(iter(Counter(usual) - Counter(cards)))
                rare = builds[cards] < max(_OWN_BUILD, _OWN_BUILD_SHARE * len(peers))
                found.append(Shortfall(node, card, cards.count(card), usual.count(card), rare))
    return found

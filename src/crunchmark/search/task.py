"""What to search, and how users spell it."""

import re
from dataclasses import dataclass

from crunchmark.errors import BadInput
from crunchmark.workloads.rc5.reference import CHALLENGE, KEY_BYTES, KEYS, SOLVED, Puzzle

CHALLENGES = {"rc5-72": CHALLENGE, "rc5-72-test": SOLVED}
_BLOCK_BYTES = 8
_POWER = re.compile(r"([0-9]{1,30}) *(?:\^|\*\*) *([0-9]{1,3})")
_DECIMAL = re.compile(r"[0-9]{1,99}|[0-9]{1,3}(?:[,_ ][0-9]{3}){1,32}")


@dataclass(frozen=True)
class Task:
    puzzle: Puzzle
    keys: range

    def __post_init__(self) -> None:
        start, stop = self.keys.start, self.keys.stop
        if not 0 <= start < KEYS or self.keys.step != 1:
            raise BadInput("--start: give a key of 72 bits, from which the search counts upward")
        if stop <= start:
            raise BadInput(f"--count {stop - start}: the range is empty; give 1 or more")
        if stop > KEYS:
            raise BadInput(
                f"--count: the range runs past the last key; from --start {key_text(start)}, "
                f"give at most {KEYS - start}"
            )


def key_text(key: int) -> str:
    return key.to_bytes(KEY_BYTES, "big").hex()


def parse_task(
    *,
    plain: str | None = None,
    iv: str | None = None,
    cipher: str | None = None,
    start: str | None = None,
    count: str | int | None = None,
    challenge: str | None = None,
) -> Task:
    """From the command line's options. A challenge's range defaults to all keys from `start` on."""
    texts = {"--plain": plain, "--iv": iv, "--cipher": cipher}
    if challenge is None:
        if missing := [
            o for o, text in {**texts, "--start": start, "--count": count}.items() if text is None
        ]:
            raise BadInput(f"missing {', '.join(missing)}: give a message and a range, or --challenge rc5-72")
        puzzle = Puzzle(*(_parse_hex(option, text or "", _BLOCK_BYTES) for option, text in texts.items()))
    elif given := [option for option, text in texts.items() if text is not None]:
        raise BadInput(f"--challenge and {given[0]} exclude each other; give one")
    elif challenge.lower() not in CHALLENGES:
        raise BadInput(f"--challenge {challenge}: choose one of {', '.join(CHALLENGES)}")
    else:
        puzzle = CHALLENGES[challenge.lower()]
    first = 0 if start is None else int.from_bytes(_parse_hex("--start", start, KEY_BYTES), "big")
    return Task(puzzle, range(first, KEYS if count is None else first + _parse_count(str(count))))


def _parse_hex(option: str, text: str, length: int) -> bytes:
    digits = "".join(group.removeprefix("0x") for group in text.lower().replace(":", " ").split())
    if stray := re.search("[^0-9a-f]", digits):
        raise BadInput(f"{option}: '{stray[0]}' is not a hex digit; give {length} bytes in hex")
    if len(digits) != 2 * length:
        raise BadInput(
            f"{option}: the length is {len(digits)}; give {2 * length} hex digits ({length} bytes)"
        )
    return bytes.fromhex(digits)


def _parse_count(text: str) -> int:
    if power := _POWER.fullmatch(text.strip()):
        return int(int(power[1]) ** int(power[2]))
    if _DECIMAL.fullmatch(text.strip()):
        return int(re.sub("[^0-9]", "", text))
    raise BadInput(f"--count {text[:40]}: give a positive whole number, such as 1000000 or 2^40")

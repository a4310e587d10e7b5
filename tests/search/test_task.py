import pytest

from crunchmark.errors import BadInput
from crunchmark.search.task import Task, parse_task
from crunchmark.workloads.rc5.reference import KEYS, SOLUTION, SOLVED

GOOD = {
    "plain": "54686520756e6b6e",
    "iv": "07ce591f86149a41",
    "cipher": "5a282d562a85b72f",
    "start": "c90c0353c0d4e1fe85",
    "count": "1024",
}


@pytest.mark.parametrize(
    "change",
    [
        {"start": "C90C0353C0D4E1FE85"},
        {"count": 1024},
        {"start": "0XC9:0C0353C0:D4E1FE85"},
        {"iv": " 07 ce 59 1f\t86\u00a014 9a 41\r\n"},
        {"iv": "0x07 0xCE 0x59 0x1f 0x86 0x14 0x9a 0x41"},
        {"count": "2^10"},
        {"count": " 2 ** 10 "},
        {"count": "1,024"},
        {"plain": None, "iv": None, "cipher": None, "challenge": "RC5-72-test"},
    ],
)
def test_every_spelling_is_one_value(change):
    assert parse_task(**GOOD | change) == Task(SOLVED, range(SOLUTION, SOLUTION + 1024))


@pytest.mark.parametrize(
    ("option", "text"),
    [
        ("plain", "54686520756e6b"),
        ("plain", None),
        ("iv", "07ce591f86149a410"),
        ("iv", ""),
        ("cipher", "5a282d562a85b72g"),
        ("cipher", "5a282d562a85b72\u0663"),
        ("start", "c90c0353c0d4e1fe"),
        ("start", "-90c0353c0d4e1fe85"),
        ("count", "0"),
        ("count", "-5"),
        ("count", "1.5"),
        ("count", "1,5"),
        ("count", "2^72"),
        ("count", "9" * 30 + "^999"),
        ("count", "9^99999999999"),
        pytest.param("count", "9" * 5000, id="endless"),
        ("challenge", "rc5-72"),
    ],
)
def test_bad_input_names_its_option(option, text):
    with pytest.raises(BadInput, match=f"^(missing )?--{option}") as error:
        parse_task(**GOOD | {option: text})
    assert len(str(error.value)) < 160


def test_a_range_may_end_at_the_last_key_and_no_later():
    assert parse_task(**GOOD | {"start": "ff" * 9, "count": "1"}).keys == range(KEYS - 1, KEYS)
    with pytest.raises(BadInput, match=r"past the last key.*at most 1$"):
        parse_task(**GOOD | {"start": "ff" * 9, "count": "2"})


def test_the_open_challenge_has_a_name_and_defaults_to_every_key():
    task = parse_task(challenge="rc5-72")
    assert (task.puzzle.iv.hex(), task.puzzle.cipher.hex()) == ("41d5974c007af5f6", "e7affcbe5f74eca6")
    assert task.keys == range(KEYS)
    with pytest.raises(BadInput, match="choose one of rc5-72, "):
        parse_task(challenge="rc5-64")

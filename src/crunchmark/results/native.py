"""Read and check crunchmark's own JSON."""

import gc
import json
import math
import re
from collections import Counter

import msgspec

from crunchmark.results.limits import MAX_DEPTH, Malformed, check_sample
from crunchmark.results.model import FORMAT, Result, ResultFile, Scalar

NOT_A_RESULT_FILE = "not a result file; give crunchmark's JSON or a Phoronix Test Suite composite.xml"
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels, so it is {NOT_A_RESULT_FILE}"
_DEVICE = re.compile(r"cpu|gpu[0-9]+"), "cpu or gpuN"
_API = re.compile(r"[a-z][a-z0-9-]*"), "an API's name in lower case, such as cuda"


def parse(content: bytes) -> ResultFile:
    # A fleet's file makes millions of objects and no cycle. Looking for one would double the time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return _parse(content)
    finally:
        if collecting:
            gc.enable()


def _parse(content: bytes) -> ResultFile:
    file = _as_written(content) or _convert(_load(content))
    for run_index, run in enumerate(file.runs):
        for index, device in enumerate(run.devices):
            _check_name(device.id, f"$.runs[{run_index}].devices[{index}].id", *_DEVICE)
        for index, result in enumerate(run.results):
            _check_result(result, f"$.runs[{run_index}].results[{index}]")
    return file


def _as_written(content: bytes) -> ResultFile | None:
    """A file that is byte for byte what crunchmark writes can hide nothing, and is read far faster."""
    try:
        file = msgspec.json.decode(content, type=ResultFile)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None
    return file if file.format == FORMAT and content.startswith(msgspec.json.encode(file)) else None


def _convert(document: object) -> ResultFile:
    if not isinstance(document, dict) or not {"format", "runs"} & document.keys():
        raise Malformed(f"it has no `format` and no `runs`, so it is {NOT_A_RESULT_FILE}")
    _check_format(document.get("format"))
    _check_values(document, ())
    try:
        return msgspec.convert(document, ResultFile)
    except msgspec.ValidationError as error:
        raise Malformed(f"{error}; correct the file or measure again") from error


def _load(content: bytes) -> object:
    # Unlike msgspec's decoder, the standard one accepts a byte-order mark and reports lines.
    try:
        return json.loads(content, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        if not error.doc.lstrip().startswith("{"):
            raise Malformed(f"{place}: {NOT_A_RESULT_FILE}") from error
        cause = error.msg.removesuffix(" at").lower()
        raise Malformed(f"{place}: truncated or damaged JSON ({cause}); copy the file again") from error
    except UnicodeDecodeError as error:
        raise Malformed(f"byte {error.start}: not UTF-8 text, so it is {NOT_A_RESULT_FILE}") from error
    except RecursionError as error:
        raise Malformed(TOO_DEEP) from error
    except ValueError as error:
        raise Malformed(f"a number has thousands of digits, so it is {NOT_A_RESULT_FILE}") from error


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(found := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise Malformed(f"an object has the key {key[:40]!r} twice; remove one")
    return found


def _check_format(version: object) -> None:
    if type(version) is not int or version < 1:
        found = json.dumps(version)[:20] if isinstance(version, Scalar) else "no number"
        raise Malformed(f"$.format: expected the whole number {FORMAT}, got {found}; correct it")
    if version > FORMAT:
        raise Malformed(f"$.format: format {version} is newer than format {FORMAT}; upgrade crunchmark")


def _check_values(value: object, path: tuple[str | int, ...]) -> None:
    """Refuse what Python's decoder lets through: NaN, infinities, half characters and deep nesting."""
    if isinstance(value, dict | list):
        if len(path) >= MAX_DEPTH:
            raise Malformed(f"{_place(path[:4])}: {TOO_DEEP}")
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(key, str) and not key.isascii():
                _check_values(key, path)
            if type(item) is not float or not math.isfinite(item):
                _check_values(item, (*path, key))
    elif isinstance(value, float):
        name = "NaN" if math.isnan(value) else "infinity"
        raise Malformed(f"{_place(path)}: {name} is not a finite number; correct it or measure again")
    elif isinstance(value, str) and not value.isascii() and any("\ud800" <= c <= "\udfff" for c in value):
        raise Malformed(f"{_place(path)}: the text holds half of a surrogate pair; correct it")


def _place(path: tuple[str | int, ...]) -> str:
    return "$" + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)


def _check_name(name: str, place: str, spelling: re.Pattern[str], expected: str) -> None:
    """Rows are matched by these names, so another spelling would pass for other hardware."""
    if not spelling.fullmatch(name):
        raise Malformed(f"{place}: {name[:40]!r} is not {expected}; correct it")


def _check_result(result: Result, place: str) -> None:
    imported = result.imported
    if imported is None:
        _check_name(result.device, f"{place}.device", *_DEVICE)
        _check_name(result.api, f"{place}.api", *_API)
    for process, samples in enumerate(result.samples):
        if not samples and result.status == "ok":
            raise Malformed(f"{place}.samples[{process}]: a process has no samples; remove the empty list")
        for index, sample in enumerate(samples):
            check_sample(sample, f"{place}.samples[{process}][{index}]", zero_allowed=imported is not None)
    if imported is not None:
        if imported.value is not None and not result.series:
            check_sample(imported.value, f"{place}.imported.value", zero_allowed=True)
    elif result.status == "ok" and not result.samples:
        raise Malformed(f"{place}.samples: an `ok` result has no samples; correct it or measure again")
    elif result.status == "ok" and result.better is None:
        raise Malformed(f"{place}.better: expected `higher` or `lower`; correct it")

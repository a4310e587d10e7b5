"""Keep what identifies a person or a machine out of files that people share."""

import getpass
import os
import platform
import re
import zlib
from contextlib import suppress

_UUID = re.compile(r"(?<![0-9a-f])[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(?![0-9a-f])", re.IGNORECASE)
_END = r"(?![\w-]|\.\w)"
"""The end of a path's part: a full stop may close the sentence, but not start a suffix."""


def scrub(text: str) -> str:
    """Replace the home path, the user's name in paths and addresses, the host's name and UUIDs."""
    text = _UUID.sub("<uuid>", text)
    home = os.path.expanduser("~").rstrip("/\\")  # noqa: PTH111 - Path.home raises when there is none
    if len(home) > 1:
        text = re.sub(rf"(?<![\w.-]){re.escape(home)}{_END}", "~", text)
    with suppress(KeyError, OSError):  # a container's user may have no name
        user = re.escape(getpass.getuser())
        text = re.sub(
            rf"(?:(?<=[\w.][/\\])|(?<=-of-)|(?<=~)){user}{_END}|(?<![\w.-]){user}(?=@)", "<user>", text
        )
    # A path's bytes that are not text in this locale cannot go into JSON as they are.
    return _scrub_host(text, platform.node()).encode(errors="backslashreplace").decode()


def scrub_path(path: str) -> str:
    """`scrub`, but paths that differ only in a UUID stay apart."""
    return scrub(_UUID.sub(lambda found: f"<uuid-{zlib.crc32(found[0].encode()):08x}>", path))


def _scrub_host(text: str, host: str) -> str:
    short = host.partition(".")[0]
    if not short or short == "localhost":
        return text
    names = f"(?:{re.escape(host)}|{re.escape(short)})"
    if not re.fullmatch(r"[a-z]+|gpu\d+", short, re.IGNORECASE):
        return re.sub(rf"(?<![\w-]){names}(?![\w-])", "<host>", text)
    # A host called `build` or `gpu0` is also a word, so it goes only where a host's name would stand.
    before = r"(@|//|\[|\b(?i:host|hostname|node)[ :=]+['\"]?)"
    text = re.sub(rf"{before}{names}{_END}", r"\1<host>", text)
    unmistakable = re.escape(host) if host != short else rf"{names}(?=:\d{{2,}}|\.local\b)"
    return re.sub(rf"(?<![\w./-]){unmistakable}", "<host>", text)

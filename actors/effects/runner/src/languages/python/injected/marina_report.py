"""Writes the report that `output/account.rs` reads, and knows which tests are wanted."""
from __future__ import annotations

import os
import re
import sys

KEEP_GOING = bool(os.environ.get("MARINA_KEEP_GOING"))
PARTIAL = bool(os.environ.get("MARINA_PARTIAL"))
_HERE = os.path.dirname(__file__)
_START = os.getcwd()
_ROOT = os.environ.get("MARINA_ROOT", _START)
# Opened and bound now: tests replace `open`, and some the whole file system.
_FILE = os.open(os.path.join(_HERE, "python-report"), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
_write, _getpid = os.write, os.getpid
_VOLATILE = re.compile(r"(?<= at )0x[0-9a-f]+|(?<=id=')[0-9]+|(?<=/tmp)[a-z0-9_]{8}\b|(?<=/pytest-)[0-9]+")
_process: int | None = None


def _read_wanted() -> set[str] | None:
    """Files, and tests without their parameters or subtests, which may be spelt otherwise than in an id."""
    try:
        with open(os.path.join(_HERE, "wanted"), encoding="utf-8") as file:
            return set(map(_bare, file.read().splitlines()))
    except FileNotFoundError:
        return None


def _bare(test: str) -> str:
    path, separator, rest = test.partition("::")
    return path + separator + re.split(r"[\[ ]", rest)[0]


WANTED = _read_wanted()


def is_wanted(test: str) -> bool:
    parts = _bare(test).split("::")
    return WANTED is None or any("::".join(parts[: end + 1]) in WANTED for end in range(len(parts)))


def may_hold_wanted(path: str) -> bool:
    return WANTED is None or any(test.partition("::")[0] == path for test in WANTED)


def claim() -> None:
    """Makes this the process that reports, so that a runner which its tests start does not."""
    global _process
    _process = _getpid()
    for name in "MARINA_RUNNER", "MARINA_KEEP_GOING", "MARINA_PARTIAL":
        os.environ.pop(name, None)


def say(word: str, test: str = "") -> None:
    if _getpid() == _process:
        _write(_FILE, (word + " " + test.replace("\n", "\\n") + "\n").encode("utf-8", "backslashreplace"))


def start(test: str) -> None:
    """Tells `marina_reach`, if lines are watched, which test runs from now on."""
    if "marina_reach" in sys.modules:
        sys.modules["marina_reach"].start(test)


def relative(path: str) -> str:
    return os.path.relpath(os.path.join(_START, path), _ROOT)


def subtest(test: str, description: str) -> str:
    """Addresses and temporary names differ from run to run."""
    return test + " " + _VOLATILE.sub("", description)
